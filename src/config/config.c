/* A whole site file: loading it, asking about it and freeing it. */
#include "src/config/config.h"

#include <stdlib.h>
#include <string.h>

#include "src/common/key_traces.h"
#include "src/config/file.h"
#include "src/config/index.h"
#include "src/config/sections.h"
#include "src/config/table.h"

struct loaded_config {
	struct config config; /* First, so that config_free() finds the rest. */
	struct arena arena;
};

static void read_links(struct reader *reader, const struct node *root)
{
	const struct node *list = table_get(root, "link");
	struct config *config = reader->config;

	if (!list || (list->type == NODE_ARRAY && !list->count))
		reader_fault(reader, root->at,
			     "the file has no [[link]]; add one, or start from `macsecctl init`");
	config->link_count = list_count(reader, list, CONFIG_MAX_LINKS);
	config->links = reader_keep(reader, config->link_count, sizeof(*config->links));
	config->ports = reader_keep(reader, 2 * config->link_count, sizeof(*config->ports));
	for (size_t i = 0; i < config->link_count; i++)
		read_link(reader, list_at(list, i), &config->links[i]);
}

static void read_site(struct reader *reader)
{
	const char *home = reader->options.future_path ?: reader->path;
	const char *slash = strrchr(home, '/');
	const struct node *root = read_document(reader);

	if (!table_open(reader, root, TABLE_TOP))
		return;
	reader->folder =
		reader_scratch_text(reader, "%.*s", slash ? (int)(slash + 1 - home) : 0, home);
	file_claim(reader, root, home, false);
	read_links(reader, root);
	read_daemon(reader, table_get(root, "daemon"));
	if (reader->fault_count)
		return;
	index_build(reader);
	number_default_scis(reader->config);
	tell_ports_of_failover(reader->config);
}

/* False if memory ran out. */
static bool try_read_site(struct reader *reader)
{
	if (setjmp(reader->out_of_memory))
		return false;
	read_site(reader);
	return true;
}

struct config *config_load(const char *path, FILE *report)
{
	return config_load_with(path, (struct config_options){0}, report);
}

struct config *config_load_with(const char *path, struct config_options options, FILE *report)
{
	struct loaded_config *loaded = calloc(1, sizeof(*loaded));
	struct reader reader = {.path = path, .options = options};
	bool finished = false;

	if (loaded) {
		reader.config = &loaded->config;
		reader.kept = &loaded->arena;
		finished = try_read_site(&reader);
	}
	reader_finish(&reader, report);
	key_traces_wipe();
	if (!finished)
		fprintf(report, "%s:1:1: there is not enough memory to read this file; free some\n",
			path);
	if (finished && !reader.fault_count)
		return reader.config;
	config_free(reader.config);
	return NULL;
}

void config_free(struct config *config)
{
	struct loaded_config *loaded = (struct loaded_config *)config;

	if (!loaded)
		return;
	for (size_t i = 0; config->links && i < config->link_count; i++)
		if (config->links[i].mka && config->links[i].mka->tls)
			credentials_release(config->links[i].mka->tls->credentials);
	arena_free(&loaded->arena);
	free(loaded);
}

bool config_inputs_are_files(const struct config *config)
{
	for (size_t i = 0; i < config->port_count; i++)
		if (config->ports[i].kind != PORT_PCAP)
			return false;
	return true;
}
