/* Every event name that this machine knows, for --list, the picker and completion. */
#pragma once

#include "machine/machine.h"

struct catalog_entry {
	char *name;        /* valid -e text */
	const char *kind;  /* "hardware", "software", "cache", "tool", "sysfs", "tracepoint", "libpfm4" */
	char *description; /* may be empty */
};

typedef VEC(struct catalog_entry) catalog;

catalog catalog_load(const struct machine *machine);
/* Case is ignored. A pattern with wildcards must match the name; any other is a kind, or part of name or description.
 */
bool catalog_matches(const struct catalog_entry *entry, const char *pattern);
/* Whether it can be opened here. Quick enough for a screenful: it does not open tracepoints, whose close is slow. */
bool catalog_can_open(const struct catalog_entry *entry, const struct machine *machine);
void catalog_free(catalog *entries);
