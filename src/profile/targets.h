/* The threads that a scope comes to, for sampling that follows tasks. */
#pragma once

#include "source/scope.h"

/* Which of the tasks that a thread starts are in the scope too. */
enum heirs {
	HEIRS_NONE,
	HEIRS_THREADS,
	HEIRS_ALL,
};

struct target {
	pid_t pid, tid;
	enum heirs heirs;
	uint64_t run_ns;
};

typedef VEC(struct target) targets;

targets targets_list(const struct scope *scope);
void targets_sort_busiest_first(targets *list);

/* Whether the scope is a set of tasks that can all exit, rather than a rule that newcomers may meet. */
static inline bool scope_names_tasks(const struct scope *scope)
{
	return scope->pids.n || scope->tids.n || scope->command;
}
