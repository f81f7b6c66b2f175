/*
 * With -p, a descendant whose parent ended before it was found cannot be told from a stranger in /proc. The inherited
 * clock shows that it ran, but not for a run shorter than that clock's own doubt. So the processes that may be such
 * orphans are watched by their own CPU clocks.
 */
#pragma once

#include "source/thread/task_list.h"

/* Zeroed is empty. */
struct orphans {
	bool had_unwatched_time; /* the interval before */
};

/* When the source opens. One that was in use before it may have missed descendants that still live. */
void orphans_find_older(struct task_list *task_list);
/*
 * After each reading. `has_unwatched_time`: the scope ran in a way that no group saw, as the parent of such an orphan
 * would. Returns whether one of them may have run although the inherited clock does not show it.
 */
bool orphans_may_have_run(struct orphans *orphans, struct task_list *task_list, bool has_unwatched_time);
