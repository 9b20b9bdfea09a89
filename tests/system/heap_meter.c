/*
 * Preloaded into the daemon. Under ASan, resident memory grows with ASan's own free lists and stack
 * traces. So this keeps the bytes that the daemon has allocated in the file $HEAP_METER, as a long.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/*
 * Larger blocks are left out, since the queues of MKPDUs change by megabytes as links come and go.
 * A build without ASan shows any growth in those, by its resident memory.
 */
enum {
	LARGEST_COUNTED_BYTES = 128 << 10
};

typedef void malloc_hook(const volatile void *block, size_t bytes);
typedef void free_hook(const volatile void *block);

static atomic_long *allocated;
static size_t (*bytes_of)(const volatile void *block);

static void count_malloc(const volatile void *block, size_t bytes)
{
	(void)block;
	if (bytes <= LARGEST_COUNTED_BYTES)
		*allocated += (long)bytes;
}

static void count_free(const volatile void *block)
{
	const size_t bytes = bytes_of(block);

	if (bytes <= LARGEST_COUNTED_BYTES)
		*allocated -= (long)bytes;
}

__attribute__((constructor)) static void start_meter(void)
{
	int (*install)(malloc_hook *, free_hook *) =
		dlsym(RTLD_DEFAULT, "__sanitizer_install_malloc_and_free_hooks");
	const char *path = getenv("HEAP_METER");

	if (!install || !path)
		return;

	const int file = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);

	if (file < 0 || ftruncate(file, sizeof(*allocated)) != 0)
		abort();
	allocated = mmap(NULL, sizeof(*allocated), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	close(file);
	bytes_of = dlsym(RTLD_DEFAULT, "__sanitizer_get_allocated_size");
	if (allocated == MAP_FAILED || !install(count_malloc, count_free))
		abort();
}
