/* Names in the vendors' formulas that perf takes for events, and that are something else here. */
#pragma once

#include "machine/machine.h"

/* The formula that stands for such a name on a core type, to be freed. NULL for any other name. */
char *vendor_input_formula(const struct machine *machine, int type, const char *name);
