/* The release of the running kernel, for behaviour that cannot be probed. */
#pragma once

#include <stdbool.h>

/* Whether it is this release, such as "6.12", or a later one. */
bool kernel_is_at_least(const char *release);
