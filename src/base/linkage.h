/* How the program was linked. `make static` links linkage_static.c in place of linkage.c. */
#pragma once

#include <stdbool.h>

/* A static program must load no shared object: that would bring in a second C library, perhaps of another version. */
extern const bool linkage_is_static;
