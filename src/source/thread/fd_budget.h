/* Decides which threads get counters: all, or the busiest when descriptors run short. */
#pragma once

#include "source/thread/task_list.h"

struct fd_budget {
	size_t threads, watched, denied;
	size_t waiting; /* for descriptors */
	int refusal;    /* of a thread that is neither watched nor waiting, or 0 */
};

/* Opens and starts counters. With `may_evict`, which is safe just after a read, idler threads give theirs up. */
struct fd_budget fd_budget_update(struct task_list *task_list, struct counters_plan *plan, bool may_evict);
