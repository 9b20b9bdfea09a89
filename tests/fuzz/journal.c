/* Whatever loads must be written back byte for byte, or if it is of format 1, so that it loads. */
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "src/journal/records.h"

enum {
	VERSION_END = 20
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void load(const uint8_t *bytes, size_t length)
{
	struct records records = {0};
	struct fault fault;
	size_t written_length;

	if (!records_decode(&records, bytes, length, &fault))
		return;

	uint8_t *written = records_encode(&records, &written_length);

	if (memcmp(written, bytes, VERSION_END) != 0) {
		records_clear(&records);
		if (!records_decode(&records, written, written_length, &fault))
			abort();
	} else if (written_length != length || memcmp(written, bytes, length) != 0) {
		abort();
	}
	free(written);
	records_clear(&records);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *sealed = malloc(size + crypto_generichash_BYTES);

	load(data, size);
	/* With a right checksum, the records themselves are reached. */
	memcpy(sealed, data, size);
	crypto_generichash(sealed + size, crypto_generichash_BYTES, data, size, NULL, 0);
	load(sealed, size + crypto_generichash_BYTES);
	free(sealed);
	return 0;
}
