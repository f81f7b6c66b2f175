/* Whose work is counted. Each part that is set narrows it; pids and tids add to each other. */
#pragma once

#include "base/cpuset.h"
#include "frame/frame.h"
#include "machine/procfs.h"

struct scope {
	pid_list pids, tids;
	bool has_user;
	uid_t user;
	char *cgroup; /* from the mount, with a leading slash; or NULL */
	bool has_cpus;
	struct cpuset cpus;
	bool all;                        /* -a was given */
	pid_t command;                   /* a launched command and its descendants, once it is forked; else 0 */
	bool before_exec;                /* that command is still held */
	VEC(struct task_id) descendants; /* of pids or the command, as far as they have been seen */
	struct cpuset visited;           /* the CPUs that its tasks have been seen on */
	pid_list strangers;              /* our own children from before the command */
	bool childless;                  /* pids stand for those processes alone, as a row does */
	uint64_t origin;                 /* when the run began, in clock ticks since boot; 0 before that */
	uint32_t named_start; /* a task that started later is a stranger, whatever its id is in pids or tids */
};

/* Whether the user gave any scope at all. */
bool scope_is_given(const struct scope *scope);
/* Whether it is a set of tasks that can all exit, rather than a rule that newcomers may meet. */
bool scope_names_tasks(const struct scope *scope);
/* Whether a living task can come into it and leave it, by a change of its user or its cgroup. */
bool scope_can_be_entered(const struct scope *scope);
/* Whether all that runs on the scope's CPUs is in it. */
bool scope_is_whole_cpus(const struct scope *scope);
bool scope_has_cpu(const struct scope *scope, int cpu);
bool scope_has_any_cpu(const struct scope *scope, const struct cpuset *cpus);
/* "all processes", "pid 4312, CPUs 0-3" */
char *scope_describe(const struct scope *scope);
struct scope scope_copy(const struct scope *scope);
void scope_free(struct scope *scope);
