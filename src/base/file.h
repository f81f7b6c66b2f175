/* Small files and folders, as /sys and /proc have them. Failures are negative errno. */
#pragma once

#include "base/mem.h"

#include <sys/types.h>

/* One read into a NUL-terminated buffer, less one final newline. The path is relative to dir, or AT_FDCWD. */
ssize_t file_read(int dir, char *buffer, size_t size, const char *path_format, ...) PRINTF(4);
int file_read_long(int dir, long *value, const char *path_format, ...) PRINTF(3);
/* The whole file, to be freed; -EFBIG past the limit. */
ssize_t file_slurp(int dir, const char *path, size_t limit, char **text);
/* A file with no name, for appending: on disk where it can be. A descriptor, or -1 and errno. */
int file_open_temporary(void);
/* Closes *fd if it is open, and marks it closed. */
void file_close(int *fd);

/* Sorted with numbers in their order, less those that start with a dot. Empty where the folder cannot be read. */
strings folder_list(int dir, const char *path);
/* Whether a name from the user can stand for one entry of a folder, and for nothing outside it. */
bool folder_name_is_plain(const char *name);
