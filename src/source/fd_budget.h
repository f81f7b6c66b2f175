/* Decides which of a crowd's threads are watched: all, or the busiest when descriptors run short. */
#pragma once

#include "source/task_list.h"

struct staffing {
	size_t threads, watched, denied;
	size_t waiting; /* for descriptors */
	int refusal;    /* of a thread that is neither watched nor waiting, or 0 */
};

/* Opens and starts watches. With `may_evict`, which is safe just after a read, idler threads give theirs up. */
struct staffing staffing_update(struct crowd *crowd, struct watch_plan *plan, bool may_evict);
