/* Memory for keys. */
#include "ciphers/secret.h"

#include <stdio.h>
#include <string.h>

#include <sodium.h>

#include "tests/unit/unit.h"

enum {
	BLOCKS = 700
};

static size_t size_of(size_t block)
{
	return block * block * 31 % 9000;
}

TEST(blocks_are_aligned_apart_and_zero_even_when_reused)
{
	static uint8_t *blocks[BLOCKS];

	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < BLOCKS; i++) {
			blocks[i] = secret_alloc(size_of(i));
			assert_int_equal((uintptr_t)blocks[i] % 64, 0);
			assert_true(sodium_is_zero(blocks[i], size_of(i)));
			memset(blocks[i], (int)(i % 255 + 1), size_of(i));
		}
		for (size_t i = 0; i < BLOCKS; i++) {
			for (size_t j = 0; j < size_of(i); j++)
				if (blocks[i][j] != i % 255 + 1)
					fail_msg("block %zu was overwritten", i);
			secret_free(blocks[i]);
		}
	}
}

TEST(a_key_is_wiped_when_it_is_freed)
{
	uint8_t *key = memset(secret_alloc(32), 0xa5, 32);

	secret_free(key);
	assert_true(sodium_is_zero(key, 32)); /* Its slab stays mapped. */
}

/* Whether the kernel shows @p flag among the VmFlags of the mapping that holds @p address. */
static bool mapping_has(const void *address, const char *flag)
{
	FILE *maps = fopen("/proc/self/smaps", "r");
	bool inside = false, found = false;
	unsigned long start, end;
	char line[512];

	while (!found && fgets(line, sizeof(line), maps)) {
		if (sscanf(line, "%lx-%lx", &start, &end) == 2)
			inside = start <= (uintptr_t)address && (uintptr_t)address < end;
		found = inside && strncmp(line, "VmFlags:", 8) == 0 && strstr(line, flag);
	}
	fclose(maps);
	return found;
}

TEST(small_and_large_blocks_stay_out_of_swap_and_core_dumps)
{
	if (EMULATED)
		skip();
	for (size_t bytes = 32; bytes < 100000; bytes *= 1000) {
		void *block = secret_alloc(bytes);

		assert_true(mapping_has(block, " dd"));
#ifndef __SANITIZE_ADDRESS__ /* ASan makes mlock() do nothing. */
		assert_true(mapping_has(block, " lo"));
#endif
		secret_free(block);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blocks_are_aligned_apart_and_zero_even_when_reused),
		cmocka_unit_test(a_key_is_wiped_when_it_is_freed),
		cmocka_unit_test(small_and_large_blocks_stay_out_of_swap_and_core_dumps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
