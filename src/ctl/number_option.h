/* An option whose value is a number. */
#ifndef MACSECD_CTL_NUMBER_OPTION_H
#define MACSECD_CTL_NUMBER_OPTION_H

#include "src/ctl/command.h"

/**
 * Leaves @p value alone if the option was not given. Only --interval takes a fraction.
 * @return false, after saying what is wrong.
 */
bool number_option(const struct command_line *line, enum option_id id, double least, double most,
		   double *value);

#endif
