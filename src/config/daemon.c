/* [daemon], and its defaults. */
#include <pwd.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/config/sections.h"
#include "src/config/table.h"
#include "src/config/value.h"

static char *joined(const char *folder, const char *rest)
{
	char *path;

	return asprintf(&path, "%s%s", folder, rest) < 0 ? NULL : path;
}

/* The XDG base directory specification has relative paths ignored. */
static const char *folder_from(const char *variable)
{
	const char *folder = getenv(variable);

	return folder && folder[0] == '/' ? folder : NULL;
}

static uid_t pinned_user = (uid_t)-1;

void config_pin_defaults(void)
{
	pinned_user = geteuid();
}

static uid_t first_user(void)
{
	return pinned_user != (uid_t)-1 ? pinned_user : geteuid();
}

static const char *home_folder(void)
{
	const char *home = folder_from("HOME");
	const struct passwd *user = home ? NULL : getpwuid(first_user());

	return home ?: user ? user->pw_dir : "";
}

static char *default_state_dir(struct reader *reader)
{
	const char *state = folder_from("XDG_STATE_HOME");

	if (first_user() == 0)
		state = "/var/lib";
	if (state)
		return reader_keep_text(reader, "%s/macsecd", state);
	return reader_keep_text(reader, "%s/.local/state/macsecd", home_folder());
}

char *config_default_control(void)
{
	const char *runtime = first_user() == 0 ? "/run" : folder_from("XDG_RUNTIME_DIR");

	if (runtime)
		return joined(runtime, "/macsecd/control.sock");
	return joined(home_folder(), "/.local/state/macsecd/control.sock");
}

static void read_control(struct reader *reader, const struct node *node, struct config *config)
{
	config->control_is_default = !node;
	if (node) {
		read_path(reader, node, &config->control);
		return;
	}

	char *path = config_default_control();

	config->control = path ? arena_alloc(reader->kept, strlen(path) + 1) : NULL;
	if (config->control)
		stpcpy(config->control, path);
	free(path);
	if (!config->control)
		longjmp(reader->out_of_memory, 1);
}

static void read_workers(struct reader *reader, const struct node *list, struct config *config)
{
	/* A lone number could be a count as well as a CPU. */
	if (list && (list->type != NODE_ARRAY || !list->count)) {
		reader_fault(reader, list->at,
			     "workers lists the CPUs to run on; write it as [2, 3]");
		return;
	}
	config->worker_count = list_count(reader, list, CONFIG_MAX_WORKERS);
	for (size_t i = 0; i < config->worker_count; i++) {
		const struct node *node = list_at(list, i);

		if (read_u32(reader, node, 0, CPU_SETSIZE - 1, &config->workers[i]) &&
		    reader_claim(reader, node, "cpu %u", config->workers[i]))
			reader_fault(reader, node->at,
				     "CPU %u is listed twice; give each worker its own",
				     config->workers[i]);
	}
}

static void read_idle(struct reader *reader, const struct node *node, struct config *config)
{
	int sleeps = true;

	for (size_t i = 0; i < config->port_count; i++)
		if (config->ports[i].kind == PORT_PCI)
			sleeps = false;
	read_choice(reader, node, WORDS("poll", "sleep"), &sleeps);
	config->idle_sleep = sleeps;
}

static void read_eal(struct reader *reader, const struct node *list, struct config *config)
{
	config->eal_count = list_count(reader, list, CONFIG_MAX_EAL_ARGUMENTS);
	config->eal = reader_keep(reader, config->eal_count + 1, sizeof(*config->eal));
	for (size_t i = 0; i < config->eal_count; i++)
		read_text(reader, list_at(list, i), &config->eal[i]);
}

static void read_user(struct reader *reader, const struct node *node, struct config *config)
{
	if (read_text(reader, node, &config->user) && !getpwnam(config->user))
		reader_fault(reader, node->at,
			     "this machine has no user \"%s\"; add it with useradd --system, or "
			     "name another",
			     reader_shown(reader, config->user));
}

void read_daemon(struct reader *reader, const struct node *table)
{
	struct config *config = reader->config;

	table_open(reader, table, TABLE_DAEMON);
	read_workers(reader, table_get(table, "workers"), config);
	if (!read_path(reader, table_get(table, "state_dir"), &config->state_dir))
		config->state_dir = default_state_dir(reader);
	read_control(reader, table_get(table, "control"), config);
	read_endpoint(reader, table_get(table, "metrics"), 1,
		      "\"127.0.0.1:9469\" or \"[::1]:9469\"", &config->metrics);
	read_idle(reader, table_get(table, "idle"), config);
	read_eal(reader, table_get(table, "eal"), config);
	read_user(reader, table_get(table, "user"), config);
}
