/* Whether a thread is at work, or waits for some to arrive. Its waits make the same system calls either way. */
#pragma once

#include "finding/inputs.h"

/* A thread's life in nanoseconds, less its waits on one object. */
struct work_time {
	double at_work; /* running, ready, or blocked for something that a job needs */
	double idle;
};

struct work_time work_time_of(const struct analysis *analysis, const struct row *thread, uint64_t object);
/* A condition variable, a semaphore, or a futex that may be one. */
bool work_is_condition(const struct frame_object *object);
/* Whether a thread's waits on an object may be for a lock. */
bool work_may_be_lock(const struct analysis *analysis, const struct row *thread, const struct breakdown *waits);
