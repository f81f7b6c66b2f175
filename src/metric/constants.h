/* What formulas may ask about the machine: #smt_on, has_event(cycles) and the like. */
#pragma once

#include "machine/machine.h"

/* On a core type. NaN where there is no such constant, or the machine does not tell. */
double constant_value(const struct machine *machine, int type, const char *name);
bool constant_exists(const char *name);
/* Whether it counts something over the whole machine, of which a socket's row has only a part. */
bool constant_is_of_all_sockets(const struct machine *machine, const char *name);
void constants_offer(struct suggestion *suggestion);
