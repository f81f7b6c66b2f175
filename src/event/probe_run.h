/* Runs groups for a moment on the calling thread, since a group can open and yet never get the counters. */
#pragma once

#include "event/plan.h"

enum run_outcome {
	RUN_COUNTED,
	RUN_FAILED,
	RUN_NOT_TRIED, /* this process may not run on the core type */
};

struct run_result {
	enum run_outcome result;
	char *reason; /* what it adds to the instance's own reason; owned, or NULL */
};

/* Beside the plan's pinned groups, as it would run in earnest. The plan must have been probed. */
struct run_result probe_run(const struct plan *plan, const struct plan_instance *instance,
                            const struct machine *machine);

struct capacity {
	int open, run; /* the largest group of `cycles` that opens, and that runs */
};

struct capacity probe_capacity(const struct machine *machine, int type);
