/* The commands of macsecctl that talk to a running daemon. */
#ifndef MACSECD_CTL_CLIENT_H
#define MACSECD_CTL_CLIENT_H

/**
 * Runs show [--json], watch [--interval SECONDS] [--count N], reload, rekey LINK or reset-rx LINK,
 * which is argv[0] on.
 * @return The exit status: 0, 1 for a failure, or 2 for a bad command line or site file.
 */
int client_run(const char *socket_path, int argc, char **argv);

#endif
