#ifndef MACSECD_COMMON_FOLDER_H
#define MACSECD_COMMON_FOLDER_H

#include "src/common/fault.h"

/**
 * Creates @p path with mode 0700, and any missing parent with 0755, so that they survive a power
 * cut. Whatever exists is left alone. @return false with errno set.
 */
bool folder_create(const char *path);

/**
 * Adds to @p fault the fix for EROFS in @p folder. The service's sandbox gives that error too, in
 * most folders. @return false.
 */
bool folder_advise_read_only(struct fault *fault, const char *folder);

/** Likewise for the folder that holds the file at @p path. */
void folder_advise_read_only_file(struct fault *fault, const char *path);

#endif
