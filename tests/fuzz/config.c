/* Any bytes as a site file: it loads into something that a SecY accepts, or a message says why. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/config/changes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void check_link(const struct config *config, const struct link_config *link)
{
	struct macsec_secy *secy = macsec_secy_create(&link->secy);

	require(secy);
	require(!config->ports[link->clear.port].secure && config->ports[link->secure.port].secure);
	for (size_t i = 0; i < link->tx.sa_count; i++)
		require(macsec_secy_add_tx_sa(secy, &link->tx.sas[i]) == 0);
	for (const struct sc_config *sc = link->rx; sc && sc < link->rx + link->rx_count; sc++)
		for (size_t i = 0; i < sc->sa_count; i++)
			require(macsec_secy_add_rx_sa(secy, sc->sci, &sc->sas[i]) == 0);
	macsec_secy_destroy(secy);
}

static void refuse_change(void *context, const char *link, const char *text)
{
	(void)context, (void)link, (void)text;
	abort();
}

/* Reloading a file that has not changed must change nothing. */
static void check_reload(const struct config *config, FILE *report)
{
	require(!config_needs_restart(config, config, report));
	config_changes(config, config, refuse_change, NULL);
	for (size_t i = 0; i < config->port_count; i++)
		require(config_find_port(config, &config->ports[i]) == &config->ports[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("site", 0);
	char path[32], *text;
	size_t text_bytes;
	FILE *report = open_memstream(&text, &text_bytes);

	require(write(fd, data, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	struct config *config = config_load(path, report);

	if (config)
		check_reload(config, report);
	fclose(report);
	require(config || text_bytes > 0);
	for (size_t i = 0; config && i < config->link_count; i++)
		check_link(config, &config->links[i]);
	config_free(config);
	free(text);
	close(fd);
	return 0;
}
