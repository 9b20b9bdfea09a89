/* Memory for keys: locked against swapping where the limit allows, and kept out of core dumps. */
#ifndef MACSEC_CIPHERS_SECRET_H
#define MACSEC_CIPHERS_SECRET_H

#include <stdbool.h>
#include <stddef.h>

/** @return Zeroed memory aligned to 64 bytes, or NULL. */
void *secret_alloc(size_t bytes);

/** As realloc(), for @p secret from secret_alloc() or NULL. */
void *secret_realloc(void *secret, size_t bytes);

/** Locks memory that came from elsewhere, for good. */
void secret_lock(void *memory, size_t bytes);

/** The memory that secret_alloc() takes for @p bytes. */
size_t secret_footprint(size_t bytes);

/** Wipes and frees @p secret, which may be NULL. */
void secret_free(void *secret);

/** False once any block could not be locked, which RLIMIT_MEMLOCK causes. */
bool secret_all_locked(void);

#endif
