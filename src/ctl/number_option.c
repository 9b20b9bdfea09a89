#include "src/ctl/number_option.h"

#include "src/ctl/usage.h"

bool number_option(const struct command_line *line, enum option_id id, double least, double most,
		   double *value)
{
	const char *text = line->options[id];
	char *end;

	if (!text)
		return true;
	*value = strtod(text, &end);
	if (end != text && *end == '\0' && *value >= least && *value <= most &&
	    (id == OPTION_INTERVAL || *value == (double)(long long)*value))
		return true;
	usage_error(line->command, "%s needs a number from %.12g to %.12g", option_forms[id].name,
		    least, most);
	return false;
}
