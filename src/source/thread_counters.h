/* Every group of a plan on one thread, or on a command and its descendants. */
#pragma once

#include "source/counter.h"
#include "source/source.h"

/* Where a set of groups counts: on a core type, on one CPU, or anywhere. */
struct lane {
	int type, cpu;
	bool core, software; /* the kinds of group in it */
};

/* What all the watches of a source share. */
struct watch_plan {
	const struct source_setup *setup;
	VEC(struct lane) lanes;
	bool by_cpu;
	bool by_type;   /* hardware groups on several core types, so residency has to be found */
	bool has_slots; /* there is anything to open */
	bool clock;     /* no group can be relied on to tell whether the task ran */
	long cost;      /* descriptors for one watch, without the probes that can wait */
	long budget;    /* descriptors left */
	struct reading *readings;
	struct lane_time *lane_times;
	int *statuses;
};

/* Zeroed is closed. */
struct watch {
	struct perf_target target;
	struct counter *counters; /* by lane, then group */
	struct counter clock;
	struct counter *probes; /* by CPU; NULL until residency is needed */
	uint64_t *spans;        /* by lane: how long the last reading took */
	long descriptors;
};

void watch_plan_init(struct watch_plan *plan, const struct source_setup *setup);
void watch_plan_free(struct watch_plan *plan);

/* Opens the groups disabled, all or none. -EMFILE when the budget is spent. */
int watch_open(struct watch *watch, struct watch_plan *plan, struct perf_target target);
/* Adds a dummy event on each CPU, where residency matters and the budget allows. Disabled too. */
void watch_add_probes(struct watch *watch, struct watch_plan *plan);
void watch_enable(const struct watch *watch, const struct watch_plan *plan);
void watch_close(struct watch *watch, struct watch_plan *plan);

/*
 * Starts from a fresh reading if enabling was slow, as it is on a running thread: all groups then begin their first
 * interval as far apart as they will end it.
 */
void watch_rebase(struct watch *watch, struct watch_plan *plan);
/* Adds slices with this key, but for type, CPU and flags. Returns the time that the task ran. */
uint64_t watch_read(struct watch *watch, struct watch_plan *plan, struct frame *frame, struct slice_key key);
