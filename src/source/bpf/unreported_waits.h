/* The waits of a thread whose switches the kernel does not report, from the scheduler's own clocks in /proc. */
#pragma once

#include "frame/task_stats.h"
#include "machine/procfs.h"

/* Zeroed has not been read. */
struct unreported_waits {
	uint64_t read_for; /* the end of that interval */
	struct proc_schedstat clocks;
};

/* Completes the stats of the interval from `start` to `end`, if the clocks were read for the one before it too. */
void unreported_waits_read(struct unreported_waits *last, struct task_id id, uint64_t start, uint64_t end,
                           unsigned members, struct task_stats *stats);
