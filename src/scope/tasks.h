/* The threads that a scope comes to, for sampling that follows tasks. */
#pragma once

#include "scope/scope.h"

/* Which of the tasks that a thread starts are in the scope too. */
enum heirs {
	HEIRS_NONE,
	HEIRS_THREADS,
	HEIRS_ALL,
};

struct scope_thread {
	pid_t pid, tid;
	enum heirs heirs;
	uint64_t run_ns;
};

typedef VEC(struct scope_thread) scope_threads;

scope_threads scope_list_threads(const struct scope *scope);
void scope_threads_sort_by_time(scope_threads *list);

/* Whether the scope is a set of tasks that can all exit, rather than a rule that newcomers may meet. */
static inline bool scope_names_tasks(const struct scope *scope)
{
	return scope->pids.n || scope->tids.n || scope->command;
}
