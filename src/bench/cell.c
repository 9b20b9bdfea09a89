#include "src/bench/cell.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "src/common/array.h"

static const uint16_t imix[] = {60, 60, 60, 60, 60, 60, 60, 590, 590, 590, 590, 1514};

static void choose_kernels(struct cell *cell)
{
	const char *name = cell->options->kernel;

	if (!cell->suite) {
		cell->kernel_count = 1;
	} else if (strcasecmp(name, "all") == 0) {
		while (cell->kernel_count < MAX_KERNELS &&
		       (cell->kernels[cell->kernel_count] =
				macsec_kernel_at(cell->suite, cell->kernel_count)))
			cell->kernel_count++;
	} else {
		cell->kernels[0] = macsec_kernel_find(cell->suite, name);
		cell->kernel_count = cell->kernels[0] != NULL;
	}
}

static struct cell *add_sizes(struct cell *next, struct cell cell, bool encrypt)
{
	const struct options *options = cell.options;

	cell.encrypt = encrypt;
	for (size_t i = 0; i < options->sizes.count; i++) {
		for (size_t j = 0; j < options->scs.count; j++) {
			cell.size = options->sizes.values[i];
			cell.scs = options->scs.values[j];
			*next++ = cell;
		}
	}
	return next;
}

struct cell *cells_list(const struct options *options, size_t *count, struct fault *fault)
{
	size_t most = 2 * options->suite_count * options->sizes.count * options->scs.count;
	struct cell *cells = calloc(most, sizeof(*cells)), *next = cells;

	if (!cells) {
		fault_set(fault, "out of memory");
		return NULL;
	}
	for (size_t i = 0; i < options->suite_count; i++) {
		struct cell cell = {.options = options, .suite = options->suites[i]};
		bool encrypts =
			cell.suite && cell.suite->standing != MACSEC_STANDING_INTEGRITY_ONLY;

		choose_kernels(&cell);
		if (cell.kernel_count > 0 && encrypts && options->encrypted)
			next = add_sizes(next, cell, true);
		if (cell.kernel_count > 0 && (!encrypts || options->integrity_only))
			next = add_sizes(next, cell, false);
	}
	*count = next - cells;
	if (*count > 0)
		return cells;
	free(cells);
	fault_set(fault,
		  "no chosen suite has a kernel \"%s\" that this CPU can use; "
		  "`macsecctl ciphers` lists them",
		  options->kernel);
	return NULL;
}

double cell_mean_bytes(const struct cell *cell)
{
	const size_t count = ARRAY_SIZE(imix);
	double total = 0;

	for (size_t i = 0; i < count; i++)
		total += imix[i];
	return cell->size == SIZE_IMIX ? total / (double)count : cell->size;
}

unsigned int cell_longest_bytes(const struct cell *cell)
{
	return cell->size == SIZE_IMIX ? imix[ARRAY_SIZE(imix) - 1] : cell->size;
}

void cell_deal(const struct cell *cell, uint16_t lengths[SET_FRAMES])
{
	for (size_t i = 0; i < SET_FRAMES; i++)
		lengths[i] = cell->size == SIZE_IMIX ? imix[i % ARRAY_SIZE(imix)] : cell->size;
	for (size_t i = SET_FRAMES - 1; cell->size == SIZE_IMIX && i > 0; i--) {
		size_t other = random() % (i + 1);
		uint16_t length = lengths[i];

		lengths[i] = lengths[other];
		lengths[other] = length;
	}
}

uint64_t cell_sender(unsigned int index, struct macsec_sa_params *params)
{
	*params = (struct macsec_sa_params){.ssci = index + 1, .pn = 1};
	for (size_t i = 0; i < sizeof(params->key); i++)
		params->key[i] = 37 * i + 1;
	for (size_t i = 0; i < sizeof(params->salt); i++)
		params->salt[i] = 59 * i + 2;
	memcpy(params->key, &index, sizeof(index));
	return UINT64_C(0x0200000000000001) | (uint64_t)(index + 1) << 16;
}
