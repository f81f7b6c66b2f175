/* The tasks whose end ends a run: those of -p and -t, and the command. */
#pragma once

#include "machine/machine.h"
#include "scope/scope.h"

struct target {
	pid_t id;
	bool is_thread, gone;
	uint64_t start_ticks;
};

struct targets {
	VEC(struct target) all;
	VEC(int) fds; /* for each, what to poll; -1 where the kernel has no pidfd for it, or once it is gone */
};

/* Checks that what the scope names is there. */
int targets_check(const struct scope *scope, const struct machine *machine, struct error *error);
void targets_add(struct targets *targets, pid_t id, bool is_thread);
/* Whether the target at this place has exited, reaped or not. */
bool targets_is_gone(struct targets *targets, size_t at);
void targets_free(struct targets *targets);

/* Appends all processes, but ours, whose name or whose program's is this. Fails if there is none. */
int targets_find_named(pid_list *pids, const char *name, struct error *error);
