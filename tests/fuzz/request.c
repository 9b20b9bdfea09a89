/* A control request is understood whole, or refused in words that a reply can carry. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "src/control/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct request request;
	struct fault fault;
	json_t *parsed = request_parse((const char *)data, size, &request, &fault);
	bool needs_link =
		parsed && request.command != REQUEST_SHOW && request.command != REQUEST_RELOAD;
	json_t *text = json_string(!parsed ? fault.text : request.link ?: "");

	if (!text || (needs_link && !request.link) ||
	    (parsed && request.command == REQUEST_RELOAD && request.link))
		abort();
	json_decref(text);
	json_decref(parsed);
	return 0;
}
