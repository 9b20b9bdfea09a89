/*
 * toml++ copies inline keys from buffer to buffer and takes no allocator, so we replace `new`. A
 * large file makes millions of small pieces. They are cut from locked chunks, and a chunk goes back
 * to the system with its last piece.
 */
#include "src/config/toml_memory.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>

extern "C" {
#include "ciphers/secret.h"
}

namespace
{

constexpr size_t chunk_bytes = 64 << 10;

struct alignas(std::max_align_t) chunk {
	size_t used_bytes;
	size_t live_pieces;
};

/* Comes before the bytes that the caller gets. */
struct alignas(std::max_align_t) piece {
	chunk *owner; /* Null if it came from malloc(). */
	size_t bytes;
};

std::mutex lock;
chunk *current;
thread_local bool locking;

piece *cut_locked(size_t bytes)
{
	const std::lock_guard<std::mutex> held(lock);

	if (!current || current->used_bytes + bytes > chunk_bytes) {
		void *memory = secret_alloc(sizeof(chunk) + std::max(bytes, chunk_bytes));

		if (!memory)
			return nullptr;
		current = static_cast<chunk *>(memory);
	}

	auto *cut = reinterpret_cast<piece *>(reinterpret_cast<char *>(current + 1) +
					      current->used_bytes);

	*cut = {current, bytes};
	current->used_bytes += bytes;
	current->live_pieces++;
	return cut;
}

void release_locked(piece *cut)
{
	const std::lock_guard<std::mutex> held(lock);
	chunk *owner = cut->owner;

	explicit_bzero(cut, cut->bytes);
	if (--owner->live_pieces > 0)
		return;
	if (owner == current)
		current = nullptr;
	secret_free(owner);
}

} // namespace

locked_allocations::locked_allocations()
{
	locking = true;
}

locked_allocations::~locked_allocations()
{
	locking = false;
}

void *operator new(size_t wanted, const std::nothrow_t &) noexcept
{
	const size_t bytes = (wanted + 2 * sizeof(piece) - 1) / sizeof(piece) * sizeof(piece);

	if (bytes < wanted)
		return nullptr;

	piece *cut = locking ? cut_locked(bytes) : static_cast<piece *>(calloc(1, bytes));

	return cut ? cut + 1 : nullptr;
}

void *operator new(size_t bytes)
{
	if (void *memory = operator new(bytes, std::nothrow))
		return memory;
	throw std::bad_alloc();
}

void operator delete(void *memory) noexcept
{
	if (!memory)
		return;

	piece *cut = static_cast<piece *>(memory) - 1;

	if (cut->owner)
		release_locked(cut);
	else
		free(cut);
}

void operator delete(void *memory, size_t) noexcept
{
	operator delete(memory);
}
