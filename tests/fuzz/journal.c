/* Whatever loads must be written back byte for byte, or if it is of format 1, so that it loads. */
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "src/journal/format.h"

enum {
	VERSION_END = 20
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void load(const uint8_t *bytes, size_t length)
{
	struct records records = {0};
	struct archive_summary archive;
	struct snapshot recent;
	struct fault fault;
	size_t written_length;

	if (!format_decode(&records, &archive, bytes, length, &fault))
		return;
	if (!snapshot_of_recent(&recent, &records))
		abort();

	uint8_t *written = format_encode(&recent, &archive, &written_length);

	if (memcmp(written, bytes, VERSION_END) != 0) {
		records_clear(&records);
		if (!format_decode(&records, &archive, written, written_length, &fault))
			abort();
	} else if (written_length != length || memcmp(written, bytes, length) != 0) {
		abort();
	}
	free(written);
	free(recent.records);
	records_clear(&records);
}

/* An archive's records are decoded before its checksum is known. */
static void load_as_archive(const uint8_t *bytes, size_t length)
{
	struct records records = {0};
	struct fault fault;

	format_decode_archived(&records, (const struct stored_record *)bytes,
			       length / sizeof(struct stored_record), &fault);
	records_clear(&records);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *sealed = malloc(size + crypto_generichash_BYTES);

	load(data, size);
	load_as_archive(data, size);
	/* With a right checksum, the records themselves are reached. */
	memcpy(sealed, data, size);
	crypto_generichash(sealed + size, crypto_generichash_BYTES, data, size, NULL, 0);
	load(sealed, size + crypto_generichash_BYTES);
	free(sealed);
	return 0;
}
