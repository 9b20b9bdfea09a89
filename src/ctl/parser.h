/* From the words of a command line to the function of its command. */
#ifndef MACSECD_CTL_PARSER_H
#define MACSECD_CTL_PARSER_H

/** Takes the arguments of main(), and reorders them. @return The exit status. */
int parse_and_run(int argc, char **argv);

#endif
