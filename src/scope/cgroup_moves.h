/*
 * Tasks that were moved between cgroups, as inotify tells of writes to cgroup.procs and cgroup.threads. It says where
 * to and not who. That is enough to know when a look before and a look after do not tell where a thread was.
 */
#pragma once

#include "scope/scope.h"

enum detour {
	DETOUR_NONE,
	DETOUR_INSIDE,  /* it may have been in another cgroup */
	DETOUR_OUTSIDE, /* and that may be outside the scope's */
};

struct cgroup_moves;

/* Watches the whole mount. NULL where it cannot; the rest then know of no move. Borrows the scope. */
struct cgroup_moves *cgroup_moves_new(const struct scope *scope);
/* At the start of each reading: forgets the moves from before the last. Returns whether there are any since. */
bool cgroup_moves_next(struct cgroup_moves *moves);
/* For a thread that has just been seen in this cgroup; with 0, for one that can no longer be seen. */
enum detour cgroup_moves_detour(struct cgroup_moves *moves, uint64_t cgroup);
/* Whether any task was moved into this cgroup. */
bool cgroup_moves_into(const struct cgroup_moves *moves, uint64_t cgroup);
void cgroup_moves_free(struct cgroup_moves *moves);
