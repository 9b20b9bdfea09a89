/* The sorted lists of a config, which find its counterparts in another without a linear search. */
#ifndef MACSECD_CONFIG_INDEX_H
#define MACSECD_CONFIG_INDEX_H

#include "src/config/reader.h"

/** Fills in every sorted list. The site must have been read without a fault. */
void index_build(struct reader *reader);

/** Whether some link offloads to @p device. */
bool uses_crypto_device(const struct config *config, const char *device);

/** Whether two configs give one PCI port different driver's arguments or descriptors. */
bool pci_settings_differ(const struct port_config *a, const struct port_config *b);

/** Whether two ports, of different configs, open the same device in the same way. */
bool same_port_use(const struct port_config *a, const struct port_config *b);

/** What a message adds to a port's name, which leaves this setting out. */
static inline const char *gro_text(const struct port_config *port)
{
	return port->gro ? " with gro" : "";
}

#endif
