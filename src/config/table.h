/* The tables of a site file, and which keys each may hold. Names match in either case. */
#ifndef MACSECD_CONFIG_TABLE_H
#define MACSECD_CONFIG_TABLE_H

#include "src/config/reader.h"

enum table_kind {
	TABLE_TOP,
	TABLE_DAEMON,
	TABLE_LINK,
	TABLE_PORT,
	TABLE_OFFLOAD,
	TABLE_TX,
	TABLE_RX,
	TABLE_SA,
	TABLE_MKA,
	TABLE_CAK,
	TABLE_TLS,
};

/** Whether @p node is a table; if it is something else, or has unknown keys, that is reported. */
bool table_open(struct reader *reader, const struct node *node, enum table_kind kind);

/** NULL if @p table is NULL, is no table or lacks @p name. */
const struct node *table_get(const struct node *table, const char *name);

/** Likewise, but reports a missing key, with @p example as the fix. */
const struct node *table_require(struct reader *reader, const struct node *table, const char *name,
				 const char *example);

/** The length of an array, 1 for a lone value, and 0 for NULL or, reported, one above @p limit. */
size_t list_count(struct reader *reader, const struct node *list, size_t limit);

const struct node *list_at(const struct node *list, size_t index);

#endif
