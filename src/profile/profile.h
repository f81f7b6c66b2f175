/* What has been sampled: costs by call stack, records by branch, and the time that each group had. */
#pragma once

#include "frame/layout.h"
#include "profile/hist.h"
#include "sample/streams.h"
#include "symbol/resolver.h"

#define STACKS_MAX 200000

/* An entry's values, in `stacks`. Its words are function ids, innermost first. */
enum stack_value {
	STACK_SAMPLES,
	STACK_NS,
	STACK_COUNTS, /* and on, by member of the group */
};

/* One member, or a group's running time, on one core type. */
struct balance {
	double counted, charged; /* in the interval under way: by reads of the group, and by its samples */
	double lost;             /* as much of that as was charged to [lost] */
	bool is_unknown;         /* those cannot be compared */
	double unsampled;        /* what no sample stands for; it ages with the hists */
};

/* Zeroed but for its layout, it is empty. */
struct profile {
	const struct layout *layout; /* borrowed */
	struct resolver resolver;
	struct hist stacks, branches;
	struct balance *balances; /* by core type, then group, then the values of a stack */
	bool overflowed;          /* a hist was full */
	size_t functions_after_sweep;
	/* These age with the hists: */
	double elapsed_ns;
	double gaps; /* 1 for each interval in which some of the scope was not sampled */
	double resident_ns[TYPES_MAX];
	double missed_ns[GROUPS_MAX][TYPES_MAX];
};

/* Hooks of the sampler, whose context is the profile. */
void profile_charge(void *context, const struct charge *charge);
void profile_count(void *context, const struct charge *total);
/* Multiplies all that was there by the factor, and adds an interval. */
void profile_settle(struct profile *profile, double factor, uint64_t elapsed_ns, const struct sample_times *times);
/* Whether its costs are lower bounds. */
bool profile_has_gap(const struct profile *profile);
/* The share of its time on a core type for which a group was on the PMU: from 0 to 1. */
double profile_coverage(const struct profile *profile, int group, int type);
/* A cost as a whole number, scaled for the time that its group missed. */
uint64_t cost_scaled(double cost, double coverage);
/* Forgets the costs, and keeps the symbols. */
void profile_clear(struct profile *profile);
void profile_free(struct profile *profile);
