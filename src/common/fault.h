/* Why something failed, in words for the operator: what is wrong, and the fix. */
#ifndef MACSECD_COMMON_FAULT_H
#define MACSECD_COMMON_FAULT_H

#include <stdbool.h>

struct fault {
	char text[1024];
};

/** Sets the text. @return false, so that a failing function can end with `return fault_set()`. */
bool fault_set(struct fault *fault, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
