/* What has been sampled: costs by call stack and by address, records by branch, and the time that each group had. */
#pragma once

#include "frame/layout.h"
#include "profile/hist.h"
#include "sample/streams.h"
#include "symbol/stack.h"

#define STACKS_MAX 200000
#define LOST_NAME "[lost]"
#define TASK_UNKNOWN (-1)

/* Whose a stack is, and what sampled it. */
struct sample_origin {
	int group, type;
	int32_t pid, tid; /* 0 for what no sample stands for; TASK_UNKNOWN where they could be another's */
	int64_t cpu;      /* -1: on none */
	uint64_t program; /* the process's name, as a function's id; or 0 */
};

/* The words of an entry in `stacks`, where that is by task. Otherwise they are functions' ids, innermost first. */
struct task_stack {
	struct sample_origin origin;
	struct location frames[STACK_DEPTH_MAX];
};

/* Those in `addresses`. A function that is in a stack more than once is there by its innermost frame. */
struct address_key {
	struct location location;
	uint64_t is_self;
};

/* An entry's values, in both. */
enum stack_value {
	STACK_SAMPLES,
	STACK_NS,
	STACK_COUNTS, /* and on, by member of the group */
};

/* One member, or a group's running time, on one core type. */
struct balance {
	double counted, charged; /* in the interval under way: by reads of the group, and by its samples */
	double lost;             /* as much of that as was charged to [lost] */
	double estimated;        /* what the samples added for throttled time, besides */
	bool is_stopped_by_throttle;
	bool is_unknown;  /* those cannot be compared */
	double unsampled; /* what no sample stands for; it ages with the hists */
};

/* Zeroed but for its layout, it is empty. */
struct profile {
	const struct layout *layout; /* borrowed */
	bool by_task;                /* for a recording: stacks are kept whole, and apart by thread and CPU */
	bool skips_lines;            /* when it is stored */
	bool adds_comm;              /* a stack's outermost frame is the name of its process */
	bool has_wakers;
	struct open_waits *open_waits;
	struct resolver resolver;
	struct hist stacks, addresses, branches;
	struct balance *balances; /* by core type, then group, then the values of a stack */
	bool overflowed;          /* a hist was full */
	/* These age with the hists: */
	double elapsed_ns;
	double gaps;      /* 1 for each interval in which some of the scope was not sampled */
	double throttles; /* 1 for each in which the kernel throttled sampling */
	double resident_ns[TYPES_MAX];
	double missed_ns[GROUPS_MAX][TYPES_MAX];
};

static inline size_t profile_values(const struct profile *profile, int group)
{
	return STACK_COUNTS + (size_t)profile->layout->groups.at[group].n_members;
}

static inline size_t task_stack_depth(const struct hist_entry *entry)
{
	return (entry->n_words * sizeof(uint64_t) - sizeof(struct sample_origin)) / sizeof(struct location);
}

/* The origin of a sample that was taken just now. */
struct sample_origin profile_origin(struct profile *profile, const struct charge *charge);
/* Adds to the interval under way. The frames are innermost first, and the values by enum stack_value. */
void profile_add(struct profile *profile, const struct sample_origin *origin, const struct location *frames,
                 size_t depth, const double *values);
/* The same for costs that are only moved, which may be negative. */
void profile_add_costs(struct profile *profile, const struct sample_origin *origin, const struct location *frames,
                       size_t depth, const double *values);
/* The values that the interval under way adds under a label such as [lost], which is no task's. */
double *profile_pending_of(struct profile *profile, const char *name, int group, int type);
/* Hooks of the sampler, whose context is the profile. */
void profile_charge(void *context, const struct charge *charge);
void profile_count(void *context, const struct charge *total);
void profile_preview(void *context, const struct perf_event_header *record);
void profile_follow(void *context, const struct perf_event_header *record);
void profile_attach(void *context, pid_t pid, pid_t tid);
/* Multiplies all that was there by the factor, and adds an interval. */
void profile_settle(struct profile *profile, double factor, uint64_t elapsed_ns, const struct sample_times *times);
/* As resolver_sweep, sparing the files that its addresses are in. */
void profile_sweep(struct profile *profile);
/* Whether its costs are lower bounds. */
bool profile_has_gap(const struct profile *profile);
/* Whether its totals hold estimates of what was not counted while sampling was throttled. */
bool profile_was_throttled(const struct profile *profile);
/* With a gap the totals are lower bounds, so they must not have the estimates that stand under [lost]. */
bool profile_leaves_out(const struct profile *profile, const struct hist_entry *stack);
/* Whether so much of a group's cost stands under [lost] that those of functions are lower bounds. */
bool profile_has_losses(const struct profile *profile, int group, int type);
/* The share of its time on a core type for which a group was on the PMU: from 0 to 1. */
double profile_coverage(const struct profile *profile, int group, int type);
/* A cost as a whole number, scaled for the time that its group missed. */
uint64_t cost_scaled(double cost, double coverage);
/* Forgets the costs, and keeps the symbols. */
void profile_clear(struct profile *profile);
void profile_free(struct profile *profile);
