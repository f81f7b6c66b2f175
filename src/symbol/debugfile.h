/* Finds the separate debug file of a stripped binary, on this machine only. */
#pragma once

#if HAVE_DW
#include <elfutils/libdwfl.h>

/* By build id and by debug link, below root (unless -1) and then below our own. A descriptor, or -1. */
int debugfile_open(Elf *binary, int root, const char *path);
#endif
