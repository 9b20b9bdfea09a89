/* The commands of macsecctl that need no daemon. Each takes its own name as argv[0]. */
#ifndef MACSECD_CTL_OFFLINE_H
#define MACSECD_CTL_OFFLINE_H

#include "src/common/exit_status.h"

int offline_init(int argc, char **argv);
int offline_keygen(int argc, char **argv);
int offline_ciphers(int argc, char **argv);
int offline_compare(int argc, char **argv);
int offline_export_linux(int argc, char **argv);

#endif
