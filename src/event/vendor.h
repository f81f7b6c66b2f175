/* The vendors' own event names, through libpfm4, which is set up by the first call that needs it. */
#pragma once

#include "base/error.h"

#include <linux/perf_event.h>

struct vendor_event {
	struct perf_event_attr attr;
	char *name; /* "INST_RETIRED:ANY_P", whatever the spelling was */
	bool core;  /* from a table of core events */
};

typedef VEC(struct vendor_event) vendor_events;

/*
 * One encoding for each table of this CPU that has the event: several only on a hybrid CPU. -ENOENT for an unknown
 * name; -EINVAL, with a static text in *why, for a known one that is used wrongly.
 */
int vendor_encode(vendor_events *found, const char *name, const char **why);
void vendor_events_free(vendor_events *found);
/* How many tables of core events libpfm4 has for this CPU, besides the few events of every x86. 0: it is too new. */
int vendor_count_tables(void);
/* Whether the text after a name's last colon is libpfm4's to read, although it looks like perf's modifiers. */
bool vendor_claims_suffix(const char *name, const char *suffix);
/* The name of a table for another CPU that has this event, or NULL. */
const char *vendor_other_table(const char *name);

typedef void vendor_visit(void *context, const char *name, const char *description);

/* Every event of this CPU, once for each of its unit masks. */
void vendor_each(vendor_visit *visit, void *context);
