/* Finds out about processes that came and went between two looks into /proc, from what their parents reaped. */
#pragma once

#include "source/thread/task_list.h"

struct reaping {
	/* CPU time of reaped children, less that of processes seen to end: for parents in the scope, and outside. */
	int64_t own_ns, foreign_ns;
	bool reaped, ended;                 /* in the scope, in this interval */
	bool foreign_reaped, foreign_ended; /* outside it */
	bool uncertain;
};

void reaping_read(struct reaping *reaping, struct process *process);
/* For a process that is gone, having run so long in all. */
void reaping_end(struct reaping *reaping, const struct process *process, int64_t cpu_ns);
/* Ends an interval. The time that was missed: 0 for none, and 1 where some may have been but it cannot be measured. */
uint64_t reaping_settle(struct reaping *reaping);
