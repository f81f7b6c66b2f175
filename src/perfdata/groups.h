/* perf's events as groups and members. Those that it opened once for each core type are one group again. */
#pragma once

#include "perfdata/facts.h"
#include "profile/header.h"

/* One of perf's groups, or an event that is in none. Its config's group is -1 if it counts nothing. */
struct recorded_group {
	struct sample_config config; /* a slot for each event, and perhaps a last one for the weight */
	size_t n_events;
	int type;   /* TYPE_ALL: it may count on any */
	int weight; /* the member that adds up the samples' weights; or -1 */
};

/* Where an event is. */
struct event_place {
	size_t group; /* or INDEX_NONE */
	size_t slot;
};

struct perf_groups {
	struct profile_header header;
	VEC(struct recorded_group) all;
	VEC(struct event_place) places; /* by event */
	int unknown_type;               /* for a sample that does not say on which it was taken; or TYPE_ALL */
	bool reads_groups;              /* in all samples, so that a lost one takes nothing from the totals */
};

/* The header's layout has no groups where the file has none to show. -E2BIG past a layout's limits. Free it always. */
int perf_groups_build(struct perf_groups *groups, const struct perf_facts *facts, const char *scope);
/* That of a CPU, which may be -1. */
int perf_groups_type(const struct perf_groups *groups, const struct perf_facts *facts, int cpu);
void perf_groups_free(struct perf_groups *groups);
