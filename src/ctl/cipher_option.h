#ifndef MACSECD_CTL_CIPHER_OPTION_H
#define MACSECD_CTL_CIPHER_OPTION_H

#include <macsec/suite.h>

#include "src/ctl/command.h"

/** The suite that --cipher names, or the default one; or NULL, after saying that it is unknown. */
const struct macsec_suite *cipher_option(const struct command_line *line);

#endif
