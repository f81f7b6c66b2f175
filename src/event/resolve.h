/* Looks up one event: among the generic names, in sysfs, tracefs, the vendors' tables and libpfm4, in that order. */
#pragma once

#include "event/encode.h"
#include "event/resolved.h"

/* For one -e list. */
struct resolver {
	const struct machine *machine;
	const struct plan_request *request;
	struct error *error;
	bool tracefs_tried;
	int tracefs; /* a descriptor or negative errno, once tried */
};

/* Appends the event, or one for each tracepoint that its wildcards match. No modifier is applied yet. */
int resolve_event(struct resolver *resolver, const struct event_spec *event, resolved_events *out);
void resolver_close(struct resolver *resolver);

/* The rest is shared by the resolve*.c files. */

struct lookup {
	struct resolver *resolver;
	const struct machine *machine;
	const struct event_spec *spec;
	resolved_events *out;
	struct resolved *event; /* the last of `out`, being filled in */
};

/* Each returns 0, LOOKUP_NOT_MINE, -ENOENT for a name that it should know and does not, or -EINVAL. */
#define LOOKUP_NOT_MINE 1

int lookup_pmu(struct lookup *lookup);        /* cpu/event=0x3c/ */
int lookup_alias(struct lookup *lookup);      /* topdown-retiring */
int lookup_catalog(struct lookup *lookup);    /* mem_load_retired.l3_miss */
int lookup_breakpoint(struct lookup *lookup); /* mem:0x1000/8:w */
int lookup_tracepoint(struct lookup *lookup); /* sched:sched_switch */
int lookup_uprobe(struct lookup *lookup);     /* uprobe:/bin/ls:main */
int lookup_vendor(struct lookup *lookup);     /* INST_RETIRED:ANY_P */
/* The last resort: says why the name is unknown, and what was perhaps meant. */
int lookup_unknown(struct lookup *lookup);
/* Adds to the error what is wrong with the tables, if they should have had the name. */
void lookup_advise_tables(struct lookup *lookup);

/* Starts another event in `out`. */
void lookup_begin(struct lookup *lookup, const char *text, const char *canonical);
/* Adds the event's terms, less `skip`, for this PMU or for none. */
int lookup_encode(struct lookup *lookup, const char *pmu, const struct term *skip, struct encoding *encoding);
/* Places the event on one PMU, and takes over the encoding's label, alias, scale and unit. */
void lookup_place(struct lookup *lookup, const char *pmu, const struct encoding *encoding);
/* Adds the terms, and places the event wherever attr.type leads: on every core PMU if it is generic or raw. */
int lookup_place_by_type(struct lookup *lookup, struct perf_event_attr attr);
/* What tracefs_open gave. */
int lookup_tracefs(struct lookup *lookup);
bool lookup_may_be_tracepoint(const struct lookup *lookup);
/* Leaves the event with no placement, because tracefs gave this error. */
void lookup_deny_tracepoint(struct lookup *lookup, int code);
int lookup_fail(struct lookup *lookup, int code, const char *hint, const char *format, ...) PRINTF(4);
