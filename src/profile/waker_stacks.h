/* The frames that go on top of a blocked thread's stack, to say who ended its wait. */
#pragma once

#include "base/keyed.h"
#include "symbol/stack.h"

#define STILL_WAITING_NAME "[waiting]"
#define UNKNOWN_WAKER_NAME "[woken unseen]"

struct waker_name {
	pid_t tid;
	char name[PROC_NAME_SIZE];
};

/* What has been read from /proc in this interval. Zeroed is nothing. */
struct waker_stacks {
	KEYED(struct waker_name, tid) names;
	struct index mapped; /* by pid */
};

/*
 * Innermost first: the waker's own code, and then "[woken by NAME]". Returns how many, from 1 to `room`. Records tell
 * of the mappings of a task that is in the scope, and of no other's.
 */
size_t waker_stack(struct waker_stacks *stacks, struct resolver *resolver, const struct sample *sample,
                   bool is_interrupt, bool is_in_scope, struct location *frames, size_t room);
/* At the end of each interval, and at last. */
void waker_stacks_forget(struct waker_stacks *stacks);
