/* One open instance of a group: a descriptor for each slot, and one read() for them all. */
#pragma once

#include "event/perf.h"
#include "frame/frame.h"

#include <sys/types.h>

/* Members, with room for a helper such as `slots` and for the hidden clock. */
#define COUNTER_SLOTS_MAX (GROUP_MEMBERS_MAX + 2)

/* Zeroed is closed. */
struct counter {
	const struct plan_instance *instance; /* NULL for a dummy */
	perf_group fds;
	int implied;         /* the slot that has no descriptor, since it is the running time; or -1 */
	uint64_t *last;      /* enabled, running, values */
	struct split *split; /* NULL until it is first read within an interval */
	void *page;          /* the leader's mapping, where counter_has_hung_up has kept it */
};

/* The change since the last read. */
struct reading {
	struct group_time time; /* as the kernel has it */
	uint64_t values[COUNTER_SLOTS_MAX];
};

/*
 * Opens it disabled, whole or not at all. With no instance it is a dummy event that only tells the time.
 * `clock` adds a hidden task-clock as the last member, which is the group's running time. cpu-clock is not: x86 starts
 * every member before it finds that the group does not fit, and that clock ticks meanwhile.
 */
int counter_open(struct counter *counter, const struct plan_instance *instance, struct perf_target target, bool clock);
/* The descriptors that it takes on one thread. */
int counter_cost(const struct plan_instance *instance);
/*
 * On failure the reading's times are 0. -EBUSY: a pinned group had lost its counters, and was enabled again.
 * -ENODEV: its CPU went offline, and it will never count again.
 */
int counter_read(struct counter *counter, struct reading *reading);
/* Reads it within the interval, for the subintervals alone; the one with this number begins. Returns the change. */
struct group_time counter_split(struct counter *counter, unsigned subinterval);
/*
 * For a thread's own group: true only if the thread has not run since the last read. One member's enabled time tells
 * that, and costs less to read than the whole group.
 */
bool counter_is_idle(const struct counter *counter);
/* Whether the kernel has taken it off its thread, as it does at an exit or a setuid exec. Not if it is inherited. */
bool counter_has_hung_up(struct counter *counter);
/* What the last read gave for a slot, with no baseline taken off. Not on a thread. */
uint64_t counter_total(const struct counter *counter, int slot);
/* Adds the reading's values to the members of its group. */
void counter_credit(const struct counter *counter, const struct reading *reading, uint64_t *members);
/* Adds the subintervals of the last reading to the slice, where it is group g. */
void counter_credit_subintervals(const struct counter *counter, struct frame *frame, struct slice *slice, size_t g);
void counter_close(struct counter *counter);
