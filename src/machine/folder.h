/* The names in a folder of /sys or tracefs. */
#pragma once

#include "base/mem.h"

/* Sorted with numbers in their order, less those that start with a dot. Empty where the folder cannot be read. */
strings folder_list(int dir, const char *path);
/* Whether a name from the user can stand for one entry of a folder, and for nothing outside it. */
bool folder_name_is_plain(const char *name);
