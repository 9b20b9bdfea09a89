/*
 * What a reload must know about two configurations, both from config_load(). The work grows as
 * n log n with their links, peers and ports, in whatever order the files list them.
 */
#ifndef MACSECD_CONFIG_CHANGES_H
#define MACSECD_CONFIG_CHANGES_H

#include "src/config/config.h"

/**
 * The port of @p config on the same device as @p like, which belongs to another config; or NULL.
 * It may use the device in another way: iface eth0 matches tap eth0, and clear matches secure.
 * Files and sockets match by their full paths, and a port on /dev/null by its link's name and side.
 */
const struct port_config *config_find_port(const struct config *config,
					   const struct port_config *like);

/**
 * Writes a line to @p report for each difference that only a restart can apply: any in [daemon],
 * opening or closing a pci, xdp, vdev or pcap port, using an open device in another way, a new
 * crypto device, and a change of config_inputs_are_files().
 * @return Whether there was one.
 */
bool config_needs_restart(const struct config *running, const struct config *next, FILE *report);

/**
 * Renumbers the links of @p next that give no sci, so that adding or removing a link changes the
 * SCI of no other. A link that stays on its secure port keeps its number. Any other gets one that
 * is free on its port: the one it runs with, else that of a fresh start, else the lowest.
 */
void config_keep_default_scis(const struct config *running, struct config *next);

/**
 * Calls @p note for each difference between the links, which are paired by name; removed links
 * come first. The text never holds a key, and lasts only for the call. [daemon] is not compared.
 * @return How many differences there were.
 */
size_t config_changes(const struct config *before, const struct config *after,
		      void (*note)(void *context, const char *link, const char *text),
		      void *context);

#endif
