/* Every event name that this machine knows, for --list, the picker and completion. */
#pragma once

#include "machine/machine.h"

struct listing_entry {
	char *name;        /* valid -e text, or for a metric -M text */
	const char *kind;  /* "hardware", "software", "cache", "tool", "sysfs", "vendor", "tracepoint", "libpfm4" */
	char *description; /* may be empty */
	char *details;     /* more that a search looks through; or NULL */
	strings pmus;      /* of an entry of the vendors' tables: the PMUs that have it */
};

typedef VEC(struct listing_entry) listing;

listing listing_load(const struct machine *machine);
/* Takes over the description. */
void listing_add(listing *entries, const char *name, const char *kind, char *description);
/* Adds the entry, or this PMU to the one of that name. */
void listing_add_on(listing *entries, const char *name, const char *kind, const char *pmu, const char *summary,
                    const char *details);
/* Moves them over. */
void listing_take(listing *entries, listing *more);
/*
 * Case is ignored. A pattern with wildcards must match the name; any other is a kind, or part of name or description.
 * "vendor:", "metric:" or a core PMU's name and a colon before it keep to those entries.
 */
bool listing_matches(const struct listing_entry *entry, const char *pattern, const struct machine *machine);
/* The description, after the PMUs that have it where there is a choice. To be freed. */
char *listing_describe(const struct listing_entry *entry, const struct machine *machine);
/* Whether an event can be opened here. Quick enough for a screenful: it opens no tracepoint, whose close is slow. */
bool listing_can_open(const struct listing_entry *entry, const struct machine *machine);
void listing_free(listing *entries);
