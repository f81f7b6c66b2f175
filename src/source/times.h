/* user_time, system_time and runqueue_time: members that come from /proc rather than from perf events. */
#pragma once

#include "scope/task_names.h"
#include "source/source.h"

struct task_times {
	uint64_t user_ns, system_ns, wait_ns; /* each may be COUNT_UNKNOWN */
};

struct times;

/* NULL if the layout has no such member. */
struct times *times_new(const struct source_setup *setup, enum source_kind kind, struct task_names *names);
/* Gives each task in the frame its times. */
void times_fill(struct times *times, struct frame *frame);
/* Adds the times to a slice with this key. */
void times_add(struct frame *frame, struct slice_key key, struct task_times change);
void times_free(struct times *times);
