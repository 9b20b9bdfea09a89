/*
 * Single values, in every spelling that has one meaning. Each read_*() stores the value and
 * returns true; or leaves it alone, because the node is NULL or because it reported a fault.
 */
#ifndef MACSECD_CONFIG_VALUE_H
#define MACSECD_CONFIG_VALUE_H

#include "src/config/reader.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/** Where @p word is among @p words, in either case, or -1. */
int word_index(const char *word, const char *const *words);

/** The fix for a word that is not among @p words: the nearest one, or the whole list. */
const char *fix_word(struct reader *reader, const char *word, const char *const *words);

bool read_flag(struct reader *reader, const struct node *node, bool *flag);
bool read_number(struct reader *reader, const struct node *node, uint64_t min, uint64_t max,
		 uint64_t *number);
bool read_u32(struct reader *reader, const struct node *node, uint32_t min, uint32_t max,
	      uint32_t *number);
bool read_choice(struct reader *reader, const struct node *node, const char *const *words,
		 int *index);
bool read_time(struct reader *reader, const struct node *node, int64_t *unix_time);

/** A numeric address and a port from @p least_port up. @p examples are for the message. */
bool read_endpoint(struct reader *reader, const struct node *node, unsigned int least_port,
		   const char *examples, struct endpoint *endpoint);

/** One line, neither empty nor a key. The copy lives as long as the config. */
bool read_text(struct reader *reader, const struct node *node, char **text);

/** Likewise, short, and the name of no other @p thing, such as "link", within @p scope. */
bool read_name(struct reader *reader, const struct node *node, const char *thing, const void *scope,
	       char **name);

/** As read_text(), and relative to the site file. */
bool read_path(struct reader *reader, const struct node *node, char **path);

#endif
