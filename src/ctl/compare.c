/* macsecctl compare: pairs the links of two site files, and names what does not match. */
#include "src/ctl/command.h"
#include "src/ctl/mismatch.h"

struct site {
	const char *path;
	struct config *config;
};

static const struct link_config *closest(const struct link_config *link,
					 const struct config *config)
{
	const struct link_config *best = NULL;
	unsigned int most = 0;

	for (size_t i = 0; i < config->link_count; i++) {
		unsigned int score = kinship(link, &config->links[i]);

		if (score > most) {
			most = score;
			best = &config->links[i];
		}
	}
	return best;
}

/* Two links are ends of one if each is the other's closest, or if there are no others. */
static const struct link_config *other_end(const struct link_config *link, const struct site *here,
					   const struct site *there)
{
	if (here->config->link_count == 1 && there->config->link_count == 1)
		return &there->config->links[0];

	const struct link_config *other = closest(link, there->config);

	return other && closest(other, here->config) == link ? other : NULL;
}

static size_t print_lone(const struct link_config *link, const struct site *here,
			 const struct site *there)
{
	printf("link \"%s\": it is in %s, but has no other end in %s; add one, or compare a single "
	       "link with --link\n",
	       link->name, here->path, there->path);
	return 1;
}

static size_t compare_link(const struct link_config *link, const struct site *here,
			   const struct site *there)
{
	const struct link_config *other = other_end(link, here, there);

	if (!other)
		return print_lone(link, here, there);
	return print_mismatches((struct link_end){here->path, link},
				(struct link_end){there->path, other});
}

static size_t compare_all(const struct site *a, const struct site *b)
{
	size_t count = 0;

	for (size_t i = 0; i < a->config->link_count; i++)
		count += compare_link(&a->config->links[i], a, b);
	for (size_t i = 0; i < b->config->link_count; i++)
		if (!other_end(&b->config->links[i], b, a))
			count += print_lone(&b->config->links[i], b, a);
	return count;
}

static int compare(const struct site *a, const struct site *b, const char *name)
{
	const struct link_config *link = name ? config_find_link(a->config, name) : NULL;

	if (name && !link)
		return command_fail(EXIT_USAGE, "%s has no link \"%s\"", a->path, name);
	if (link ? compare_link(link, a, b) : compare_all(a, b))
		return EXIT_FAILURE;
	printf("%s and %s match\n", a->path, b->path);
	return EXIT_SUCCESS;
}

int offline_compare(int argc, char **argv)
{
	static const struct option options[] = {{"link", required_argument, NULL, 0}, {0}};
	const char *name = NULL;

	if (!command_parse(argc, argv, options, &name, 2, 2))
		return EXIT_USAGE;

	struct site a = {argv[optind], config_load(argv[optind], stderr)};
	struct site b = {argv[optind + 1], config_load(argv[optind + 1], stderr)};
	int status = a.config && b.config ? compare(&a, &b, name) : EXIT_USAGE;

	config_free(a.config);
	config_free(b.config);
	return status;
}
