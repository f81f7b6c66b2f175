/* Small files, as /sys and /proc have them. Failures are negative errno. */
#pragma once

#include "base/mem.h"

#include <sys/types.h>

/* One read into a NUL-terminated buffer, less one final newline. The path is relative to dir, or AT_FDCWD. */
ssize_t file_read(int dir, char *buffer, size_t size, const char *path_format, ...) PRINTF(4);
int file_read_long(int dir, long *value, const char *path_format, ...) PRINTF(3);
/* The whole file, to be freed; -EFBIG past the limit. */
ssize_t file_slurp(int dir, const char *path, size_t limit, char **text);
/* Closes *fd if it is open, and marks it closed. */
void file_close(int *fd);
