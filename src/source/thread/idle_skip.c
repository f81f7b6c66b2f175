#include "source/thread/idle_skip.h"

/* A hot thread costs two files each interval, and a sleeping one a read(): this many sleepers make up for it. */
#define THREADS_PER_HOT 16
#define TRIES 4
/* Some kernels bring those clocks up to date at every reading. There the attempt fails each time, at a cost. */
#define INTERVALS_OF_REST 16

/* 0 if one of them cannot be read. */
static uint64_t hot_time(const struct process *process)
{
	struct proc_schedstat schedstat;
	uint64_t ns = 1;

	vec_each(thread, &process->threads) {
		if (!thread->hot)
			continue;
		if (thread->gone || procfs_schedstat(process->pid, thread->tid, &schedstat) < 0)
			return 0;
		ns += schedstat.run_ns;
	}
	return ns;
}

/*
 * The process's clock is the sum of its threads', and those move only at a tick or a switch. So where the hot ones
 * read the same before and after it, the difference is the others' time to the nanosecond. 0 if that never happens.
 */
static uint64_t cold_time(const struct process *process)
{
	uint64_t before = hot_time(process);

	for (int tries = 0; before && tries < TRIES; tries++) {
		/* The process's clock costs a visit to every thread, so it waits until the others stand still. */
		uint64_t again = hot_time(process), all = again == before ? procfs_cpu_time(process->pid) : 0;
		uint64_t after = again == before ? hot_time(process) : again;

		if (after == before)
			return all > after ? all - after : 0;
		before = after;
	}
	return 0;
}

bool idle_skip_check(struct process *process)
{
	bool pays = process->n_hot && process->n_hot * THREADS_PER_HOT <= process->threads.n;
	uint64_t before = process->cold_ns;

	process->rest -= process->rest > 0;
	if (!pays || process->rest)
		return false;

	uint64_t now = cold_time(process);

	process->rest = now ? 0 : INTERVALS_OF_REST;
	process->cold_ns = now ?: before;
	return now && now == before;
}

void idle_skip_update(struct process *process)
{
	/* Once there are too many, only those that still run stay hot. */
	bool keeps = process->n_hot * THREADS_PER_HOT <= process->threads.n;

	process->n_hot = 0;
	vec_each(thread, &process->threads) {
		bool hot = !thread->gone && (thread->recent_ns || (keeps && thread->hot));

		if (hot != thread->hot)
			process->cold_ns = 0;
		thread->hot = hot;
		process->n_hot += hot;
	}
}
