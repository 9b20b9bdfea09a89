/* macsecctl compare: pairs the links of two site files, and names what does not match. */
#include "src/common/escape.h"
#include "src/ctl/command.h"
#include "src/ctl/fail.h"
#include "src/ctl/mismatch.h"
#include "src/ctl/pairing.h"

struct site {
	const char *path;
	struct config *config;
};

static size_t print_lone(const struct link_config *link, const struct site *here,
			 const struct site *there)
{
	printf("link \"%s\": it is in %s, but has no other end in %s; add one, or compare a single "
	       "link with --link\n",
	       escaped(link->name).text, here->path, there->path);
	return 1;
}

static size_t compare_link(const struct pairing *pairing, const struct link_config *link,
			   const struct site *a, const struct site *b)
{
	const struct link_config *other = pairing_other_end(pairing, a->config, link);

	if (!other)
		return print_lone(link, a, b);
	return print_mismatches(
		(struct link_end){a->path, link, &a->config->ports[link->secure.port]},
		(struct link_end){b->path, other, &b->config->ports[other->secure.port]});
}

static size_t compare_all(const struct pairing *pairing, const struct site *a, const struct site *b)
{
	size_t count = 0;

	for (size_t i = 0; i < a->config->link_count; i++)
		count += compare_link(pairing, &a->config->links[i], a, b);
	for (size_t i = 0; i < b->config->link_count; i++)
		if (!pairing_other_end(pairing, b->config, &b->config->links[i]))
			count += print_lone(&b->config->links[i], b, a);
	return count;
}

static int compare(const struct site *a, const struct site *b, const char *name)
{
	const struct link_config *link = name ? config_find_link(a->config, name) : NULL;

	if (name && !link)
		return fail(EXIT_USAGE, "%s has no link \"%s\"", a->path, name);

	struct pairing *pairing = pairing_create(a->config, b->config);

	if (!pairing)
		return fail(EXIT_FAILURE, "out of memory");

	size_t mismatches = link ? compare_link(pairing, link, a, b) : compare_all(pairing, a, b);

	pairing_free(pairing);
	if (mismatches)
		return EXIT_FAILURE;
	printf("%s and %s match\n", a->path, b->path);
	return EXIT_SUCCESS;
}

int run_compare(const struct command_line *line)
{
	struct site a = {line->arguments[0], config_load(line->arguments[0], stderr)};
	struct site b = {line->arguments[1], config_load(line->arguments[1], stderr)};
	int status =
		a.config && b.config ? compare(&a, &b, line->options[OPTION_LINK]) : EXIT_USAGE;

	config_free(a.config);
	config_free(b.config);
	return status;
}
