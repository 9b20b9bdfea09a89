/* macsecctl export-linux for a link under MKA: the file for wpa_supplicant at the other end. */
#ifndef MACSECD_CTL_EXPORT_SUPPLICANT_H
#define MACSECD_CTL_EXPORT_SUPPLICANT_H

#include "src/config/config.h"

/** Why wpa_supplicant cannot be the peer of @p link, and the fix; or NULL. */
const char *supplicant_obstacle(const struct link_config *link);

/** For a link without an obstacle. */
void supplicant_print_file(const struct link_config *link);

#endif
