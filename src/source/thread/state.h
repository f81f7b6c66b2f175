/* The per-thread source's insides, shared by thread/driver.c and thread/read.c. */
#pragma once

#include "scope/cgroup_moves.h"
#include "source/shared/topdown_reset.h"
#include "source/thread/cgroup_clock.h"
#include "source/thread/fd_budget.h"
#include "source/thread/orphans.h"
#include "source/thread/reaping.h"

#define CLOCK_LAG_NS (10 * NS_PER_MS) /* a tick at the slowest rate */

struct thread_source {
	struct source_context *context;
	struct counters_plan plan;
	struct topdown_reset topdown_reset;
	struct task_list task_list;
	struct fd_budget budget;
	struct reaping reaping;
	struct orphans orphans;
	struct cgroup_clock cgroup_clock;
	struct cgroup_moves *moves;
	uint64_t forks;     /* the machine's, less those that were found, at the last reading */
	const char *hidden; /* why some tasks cannot be seen at all */
	uint64_t next_tend, read_at;
	/* In the reading under way: */
	struct frame *frame;
	struct frame *outside; /* takes one thread's counts until they are known to be the scope's */
	int64_t busy;          /* threads that ran */
	bool skips_idle;       /* else this is a second look, at every thread */
	bool has_moves;
};

/* Reads every thread that ran into the source's frame, and adds what each process's clock says was missed. */
void thread_source_read_processes(struct thread_source *source);
/* Time that no group watched. The refusal, which may be 0, says why. */
void thread_source_add_missed(const struct thread_source *source, struct slice_key key, uint64_t ns, int refusal);
