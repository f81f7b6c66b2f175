/*
 * The usage_usec of the scope's cgroup, which is the sum of the scheduler's clocks of all that ran there. What the
 * per-thread source does not explain of it was run by tasks that it never found.
 */
#pragma once

#include "scope/scope.h"

struct cgroup_clock {
	const char *path; /* NULL: the scope is not just a cgroup, or that is the root, which has no such clock */
	int mount;
	uint64_t id, ns;
	int64_t unexplained_ns; /* the source takes off what it saw */
	bool is_unknown;
};

/* After the threads' baselines. Borrows the scope. */
void cgroup_clock_open(struct cgroup_clock *clock, const struct scope *scope);
/* Before the threads are read, so that it is never ahead only by being later. */
void cgroup_clock_read(struct cgroup_clock *clock);
/* After them: the time that ran unseen, and 1 where some may have. The threads may be ahead by `lag_ns`. */
uint64_t cgroup_clock_settle(struct cgroup_clock *clock, uint64_t lag_ns, bool has_unseen_births);
void cgroup_clock_close(struct cgroup_clock *clock);
