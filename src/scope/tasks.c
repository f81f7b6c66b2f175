#include "scope/tasks.h"

#include "machine/cgroups.h"
#include "machine/procfs.h"

#include <unistd.h>

static bool in_cgroup(const struct scope *scope, pid_t pid, pid_t tid)
{
	if (!scope->cgroup)
		return true;

	char *path = procfs_cgroup(pid, tid);
	bool inside = path && cgroups_contains(scope->cgroup, path);

	free(path);
	return inside;
}

/* The process that a pid or tid belongs to; 0 if it is gone, or another user's. */
static pid_t process_of(const struct scope *scope, pid_t id)
{
	struct proc_status status;

	return procfs_status(id, &status) == 0 && (!scope->has_user || status.uid == scope->user) ? status.pid : 0;
}

/* Where `children` is given, the process's children are added to it. */
static void add_process(scope_threads *list, const struct scope *scope, pid_t id, enum heirs heirs, pid_list *children)
{
	pid_t pid = process_of(scope, id);
	pid_list tids = { 0 };

	if (pid)
		procfs_threads(pid, &tids);
	vec_each(tid, &tids) {
		if (in_cgroup(scope, pid, *tid))
			*vec_push(list) = (struct scope_thread){ pid, *tid, heirs, 0 };
		if (children)
			procfs_children(pid, *tid, children);
	}
	vec_free(&tids);
}

scope_threads scope_list_threads(const struct scope *scope)
{
	scope_threads list = { 0 };
	pid_list pids = { 0 };

	if (scope->command)
		*vec_push(&pids) = scope->command;
	else if (!scope_names_tasks(scope))
		procfs_processes(&pids);
	/* Samples of the profiler would only give it more to do. */
	for (size_t i = 0; i < pids.n; i++)
		if (pids.at[i] != getpid())
			add_process(&list, scope, pids.at[i], HEIRS_ALL, scope->command ? &pids : NULL);
	vec_free(&pids);
	vec_each(pid, &scope->pids)
		add_process(&list, scope, *pid, HEIRS_THREADS, NULL);
	vec_each(tid, &scope->tids) {
		pid_t pid = process_of(scope, *tid);

		if (pid && in_cgroup(scope, pid, *tid))
			*vec_push(&list) = (struct scope_thread){ pid, *tid, HEIRS_NONE, 0 };
	}
	return list;
}

static int by_time_run(const void *a, const void *b)
{
	return COMPARE(((const struct scope_thread *)b)->run_ns, ((const struct scope_thread *)a)->run_ns);
}

void scope_threads_sort_by_time(scope_threads *list)
{
	struct proc_schedstat schedstat;

	vec_each(thread, list)
		if (procfs_schedstat(thread->pid, thread->tid, &schedstat) == 0)
			thread->run_ns = schedstat.run_ns;
	vec_sort(list, by_time_run);
}
