/* Whom a row waits for, and on what: its wakers, with what is known of the waits that no task has ended. */
#pragma once

#include "frame/breakdown.h"

struct wait_link {
	struct breakdown waits; /* with the ids and the name of the task that is waited for, if it is one */
	unsigned threads;       /* that wait so */
	bool is_held;           /* that task has the lock now */
	uint64_t timed_out_ns;  /* of that time: the task's part of the waits that timed out and were begun again */
};

typedef VEC(struct wait_link) wait_links;

/*
 * The most time first, and the unexplained rest last. Of several threads, those that wait for a task come first, and
 * none that slept all the time is among them.
 */
wait_links wait_links_of_row(const struct report *report, const struct row *row);
wait_links wait_links_of_thread(const struct frame *frame, struct task_id id);
/* The same for a list of BREAKDOWN_WAKER, which it frees. */
wait_links wait_links_of(const struct frame *frame, breakdowns waits);
/* Of those that this ended. */
uint64_t wait_links_time(const wait_links *links, enum wait_cause cause);
/* NULL where it leads to no task, or to one outside the scope. */
const struct task *wait_link_task(const struct frame *frame, const struct wait_link *link);
