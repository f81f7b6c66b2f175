/*
 * A task is known by its id and its start, which a run counts from its own beginning. In a folder all the runs of one
 * boot count from the beginning of the first, so that a task stays the same one when the recorder is restarted.
 */
#pragma once

#include "frame/frame.h"

struct earlier_task {
	int32_t tid;
	uint32_t start;
};

/* Zeroed is empty. */
struct task_starts {
	KEYED(struct earlier_task, tid) earlier; /* than this run, and so at 0 in its frames */
};

/* Replaces the frame with one whose starts count from another origin. Both are in clock ticks since the boot. */
void task_starts_shift(struct task_starts *starts, struct frame **frame, uint64_t run_origin, uint64_t origin);
void task_starts_free(struct task_starts *starts);
