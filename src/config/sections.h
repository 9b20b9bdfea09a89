/*
 * The parts of a site file, each read by the file named beside it. A reader reports what is wrong
 * and carries on, so that one run shows every fault; link->secy.suite may then be NULL.
 */
#ifndef MACSECD_CONFIG_SECTIONS_H
#define MACSECD_CONFIG_SECTIONS_H

#include "src/config/reader.h"

/* document.c: the root table, or NULL. */
const struct node *read_document(struct reader *reader);

/* daemon.c: after the links, since a default depends on their ports. */
void read_daemon(struct reader *reader, const struct node *table);

/* link.c */
void read_link(struct reader *reader, const struct node *table, struct link_config *link);

/* protection.c: the suite, its kernel and the SecY's switches. */
void read_protection(struct reader *reader, const struct node *table, struct link_config *link);

/* port.c: adds the port to the config, unless another link has done so. */
void read_attachment(struct reader *reader, const struct node *table, bool secure,
		     struct link_config *link);

/* attachment.c: the link's own keys in a port's table. @return Whether all are valid. */
bool read_selector(struct reader *reader, const struct node *table, const struct port_config *port,
		   struct attachment_config *attachment);

/* Refuses a link that would take the same frames from its port as another. */
void claim_selector(struct reader *reader, const struct node *table,
		    const struct attachment_config *attachment);

/* carrier.c: after read_protection(), and before the ports, whose buffers depend on it. */
void read_carrier(struct reader *reader, const struct node *table, struct link_config *link);

/* channel.c: [link.tx] and [[link.rx]], from the link's table. */
void read_channels(struct reader *reader, const struct node *table, struct link_config *link);

/* failover.c: last, since probes depend on the link's ports, peers and rate. */
void read_failover(struct reader *reader, const struct node *table, struct link_config *link);

/* After a reading without a fault: sums those settings up for each clear port. */
void tell_ports_of_failover(struct config *config);

/* default_sci.c: after index_build(), for the links that give no sci. */
void number_default_scis(struct config *config);

/* mka.c */
void read_mka(struct reader *reader, const struct node *table, struct link_config *link);

/* After read_channels(): refuses two links that share both a CAK and an SCI. */
void check_shared_caks(struct reader *reader, const struct node *table,
		       const struct link_config *link);

/* tls.c */
void read_tls(struct reader *reader, const struct node *table, struct mka_config *mka);

/* ethertype.c */
void read_bypass(struct reader *reader, const struct node *list, struct link_config *link);
bool read_clear_ethertype(struct reader *reader, const struct node *node, uint16_t *ethertype);

#endif
