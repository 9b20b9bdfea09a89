/*
 * toml++ copies inline keys from buffer to buffer and takes no allocator, so all that C++ allocates
 * is locked, and wiped when freed. A large file makes millions of small pieces. They are cut from
 * chunks, and a chunk goes back to the system with its last piece.
 */
#include <algorithm>
#include <cstddef>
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
	chunk *owner;
	size_t bytes;
};

std::mutex lock;
chunk *current;

} // namespace

void *operator new(size_t wanted, const std::nothrow_t &) noexcept
{
	const size_t bytes = (wanted + 2 * sizeof(piece) - 1) / sizeof(piece) * sizeof(piece);
	const std::lock_guard<std::mutex> held(lock);

	if (bytes < wanted)
		return nullptr;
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
	return cut + 1;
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

	const std::lock_guard<std::mutex> held(lock);
	piece *cut = static_cast<piece *>(memory) - 1;
	chunk *owner = cut->owner;

	explicit_bzero(cut, cut->bytes);
	if (--owner->live_pieces > 0)
		return;
	if (owner == current)
		current = nullptr;
	secret_free(owner);
}

void operator delete(void *memory, size_t) noexcept
{
	operator delete(memory);
}
