/* Where a function lies in a program or a library, which is how the kernel wants a uprobe named. */
#pragma once

#include "base/error.h"

/* The absolute path of a file, of a program in PATH, or of a library such as "libc". To be freed; or NULL. */
char *uprobe_find_file(const char *name);
/* The offset in the file of a function, or of an address that begins with 0x. */
int uprobe_find_offset(const char *path, const char *symbol, uint64_t *offset, struct error *error);
