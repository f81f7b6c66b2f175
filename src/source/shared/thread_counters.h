/* Every group of a plan on one thread, or on a command and its descendants. */
#pragma once

#include "source/shared/counter.h"
#include "source/shared/rotation.h"

/* Where a set of groups counts: on a core type, on one CPU, or anywhere. */
struct cpumap {
	int type, cpu;
	bool core, software; /* the kinds of group in it */
};

/* What all the threads of a source share. */
struct counters_plan {
	const struct source_setup *setup;
	VEC(struct cpumap) cpumaps;
	bool by_cpu;
	bool by_type;   /* hardware groups on several core types, so residency has to be found */
	bool has_slots; /* there is anything to open */
	bool clock;     /* no group can be relied on to tell whether the task ran */
	long cost;      /* descriptors for one thread, without the dummy events that can wait */
	long budget;    /* descriptors left */
	struct reading *readings;
	struct cpumap_time *cpumap_times;
	int *statuses;
};

/* Zeroed is closed. */
struct thread_counters {
	struct perf_target target;
	struct counter *groups; /* by CPU map, then group */
	struct counter clock;
	struct counter *dummies; /* by CPU; NULL until residency is needed */
	uint64_t *spans;         /* by CPU map: how long the last reading took */
	long descriptors;
	struct dummy_groups *delays; /* by core type; NULL until the rotation is delayed on it */
	unsigned busy_types;         /* a bit for each on which it ran for a tick or so in the last subinterval */
	unsigned idle_splits;        /* how many have come since it was last seen to run */
};

void counters_plan_init(struct counters_plan *plan, const struct source_setup *setup);
/* As much of the time that the last thread_counters_read gave as was on the scope's CPUs. */
uint64_t counters_plan_time_in_scope(const struct counters_plan *plan, uint64_t ran);
void counters_plan_free(struct counters_plan *plan);

/* Opens the groups disabled, all or none. -EMFILE when the budget is spent. */
int thread_counters_open(struct thread_counters *counters, struct counters_plan *plan, struct perf_target target);
/* Adds a dummy event on each CPU, where residency matters and the budget allows. Disabled too. */
void thread_counters_add_dummies(struct thread_counters *counters, struct counters_plan *plan);
void thread_counters_enable(const struct thread_counters *counters, const struct counters_plan *plan);
void thread_counters_rotate(struct thread_counters *counters, struct counters_plan *plan,
                            const struct rotation_step *step);
bool thread_counters_have_hung_up(const struct thread_counters *counters, const struct counters_plan *plan);
/* After a reading: closes for good the inherited groups of offline CPUs, where perf_blocks_births. */
void thread_counters_leave_offline_cpus(struct thread_counters *counters, struct counters_plan *plan);
void thread_counters_close(struct thread_counters *counters, struct counters_plan *plan);

/*
 * Starts from a fresh reading if enabling was slow, as it is on a running thread: all groups then begin their first
 * interval as far apart as they will end it.
 */
void thread_counters_rebase(struct thread_counters *counters, struct counters_plan *plan);
/* Adds slices with this key, but for type, CPU and flags. Returns the time that the task ran. */
uint64_t thread_counters_read(struct thread_counters *counters, struct counters_plan *plan, struct frame *frame,
                              struct slice_key key);
