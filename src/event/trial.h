/*
 * Puts one group on its PMU for a moment, to learn what opening it does not tell. The group is pinned, so it either
 * gets the counters at once, ahead of all that is multiplexed, or it cannot get them at all.
 */
#pragma once

#include "event/perf.h"

typedef VEC(struct perf_event_attr) perf_attrs;

/* On the calling thread while it is on a core type, or else on one whole CPU. */
struct trial_place {
	const struct machine *machine;
	int type; /* the core type, or TYPE_ALL */
	int cpu;  /* -1 for the calling thread */
};

struct trial {
	perf_group group;
	struct cpuset affinity; /* to go back to, if is_moved */
	bool is_moved;
};

/* False if the group does not open, or this process may not run there. The trial is to be ended in any case. */
bool trial_start(struct trial *trial, struct trial_place place, const struct perf_event_attr *attrs, size_t n);
/* The leader's count so far. False if the group has not got the counters. */
bool trial_read(const struct trial *trial, uint64_t *count);
void trial_end(struct trial *trial);

/*
 * How many of a group's members, from the first on, get counters together. It is all of them if not even the first
 * does: then someone else holds the PMU, and the group's size is not the cause.
 */
size_t trial_count_running(struct trial_place place, const perf_attrs *attrs);
