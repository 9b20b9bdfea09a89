/* What a command of macsecctl is, and what its function is given. commands.c lists them all. */
#ifndef MACSECD_CTL_COMMAND_H
#define MACSECD_CTL_COMMAND_H

#include <stdbool.h>

#include "src/common/exit_status.h"

enum {
	COMMAND_LIMIT = 32,
	COMMAND_MAX_ARGUMENTS = 2,
	COMMAND_MAX_OPTIONS = 8,
};

enum option_id {
	OPTION_NONE, /**< Ends a command's list. */
	OPTION_BRIEF,
	OPTION_CERTIFICATES,
	OPTION_CIPHER,
	OPTION_CLEAR,
	OPTION_CLEAR_B,
	OPTION_COUNT,
	OPTION_DEV,
	OPTION_DRY_RUN,
	OPTION_ENCAPSULATE,
	OPTION_INTERVAL,
	OPTION_JSON,
	OPTION_LINK,
	OPTION_MKA,
	OPTION_NOW,
	OPTION_PEER,
	OPTION_SECURE,
	OPTION_SECURE_B,
	OPTION_SIDE,
	OPTION_SIZE,
	OPTION_WRITE,
	OPTION_LIMIT,
};

struct option_form {
	const char *name;  /**< With its two dashes. */
	const char *value; /**< What the help calls its value, or NULL if it takes none. */
	char letter;       /**< Its short form, or 0. */
	bool required;
};

/** A command as the user gave it. Whatever was left out is NULL. */
struct command_line {
	const struct command *command;
	const char *socket_path;
	const char *arguments[COMMAND_MAX_ARGUMENTS];
	char *const *rest; /**< The words of a last argument that ends in "...", then NULL. */
	const char *options[OPTION_LIMIT]; /**< Each one's value, or "" if it takes none. */
};

struct command {
	const char *name;
	const char *arguments[COMMAND_MAX_ARGUMENTS + 1]; /**< Optional ones last, in [brackets]. */
	enum option_id options[COMMAND_MAX_OPTIONS + 1];
	bool needs_daemon;
	const char *help;
	int (*run)(const struct command_line *line); /**< @return The exit status. */
};

extern const struct option_form option_forms[OPTION_LIMIT];

/** In the order of the help, and ended by one without a name. */
extern const struct command commands[];

/* Each is in the file of its name. */
int run_show(const struct command_line *line);
int run_watch(const struct command_line *line);
int run_reload(const struct command_line *line);
int run_link_request(const struct command_line *line);
int run_ping(const struct command_line *line);
int run_path_mtu(const struct command_line *line);
int run_capture(const struct command_line *line);
int run_init(const struct command_line *line);
int run_keygen(const struct command_line *line);
int run_compare(const struct command_line *line);
int run_export_linux(const struct command_line *line);
int run_ciphers(const struct command_line *line);

#endif
