#include "scope/tasks.h"

#include "machine/cgroups.h"

static void add_children(pid_list *pids, pid_t pid)
{
	pid_list tids = { 0 };

	procfs_threads(pid, &tids);
	vec_each(tid, &tids)
		procfs_children(pid, *tid, pids);
	vec_free(&tids);
}

pid_list scope_processes(const struct scope *scope)
{
	pid_list pids = { 0 };
	size_t kept = 0;

	if (!scope_names_tasks(scope)) {
		procfs_processes(&pids);
		return pids;
	}
	/* A command has all its descendants, and -p only those that were born since the start. */
	if (scope->command)
		*vec_push(&pids) = scope->command;
	for (size_t i = 0; i < pids.n; i++)
		add_children(&pids, pids.at[i]);
	pid_list_extend(&pids, &scope->pids);
	pid_list_extend(&pids, &scope->descendants);
	vec_sort(&pids, pid_compare);
	vec_each(pid, &pids)
		if (!kept || *pid != pids.at[kept - 1])
			pids.at[kept++] = *pid;
	pids.n = kept;
	return pids;
}

int scope_admits(const struct scope *scope, pid_t pid, const char *cgroup)
{
	struct proc_status status;

	if ((scope->cgroup && !cgroup) || (scope->has_user && procfs_status(pid, &status) < 0))
		return -1;
	return (!scope->has_user || status.uid == scope->user) &&
	       (!scope->cgroup || cgroups_contains(scope->cgroup, cgroup));
}

static bool admits_thread(const struct scope *scope, pid_t pid, pid_t tid)
{
	char *cgroup = scope->cgroup ? procfs_cgroup(pid, tid) : NULL;
	bool admitted = scope_admits(scope, pid, cgroup) > 0;

	free(cgroup);
	return admitted;
}

scope_threads scope_list_threads(const struct scope *scope, bool admitted)
{
	pid_list pids = scope_processes(scope), tids = { 0 };
	scope_threads list = { 0 };
	struct proc_status status;

	vec_each(pid, &pids) {
		/* The user goes by process, and spares a look at each thread. */
		if (admitted && scope_admits(scope, *pid, scope->cgroup) <= 0)
			continue;
		procfs_threads(*pid, &tids);
		vec_each(tid, &tids)
			if (!admitted || !scope->cgroup || admits_thread(scope, *pid, *tid))
				*vec_push(&list) =
					(struct scope_thread){ *pid, *tid,
					                       scope->pids.n ? INHERIT_THREADS : INHERIT_ALL, 0 };
	}
	vec_each(tid, &scope->tids)
		if (procfs_status(*tid, &status) == 0 && !pid_list_has(&pids, status.pid) &&
		    (!admitted || admits_thread(scope, status.pid, *tid)))
			*vec_push(&list) = (struct scope_thread){ status.pid, *tid, INHERIT_NONE, 0 };
	vec_free(&pids);
	vec_free(&tids);
	return list;
}

void scope_note_descendants(struct scope *scope, const struct frame *frame)
{
	scope->descendants.n = 0;
	vec_each(task, &frame->tasks) {
		bool descends = (scope->pids.n || scope->command) && task->pid == task->tid && !task->exited;

		/* A leader may be listed only to name the process of a thread of -t. */
		vec_each(tid, &scope->tids)
			descends &= !frame_task(frame, task->pid, *tid);
		if (descends)
			*vec_push(&scope->descendants) = task->pid;
	}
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
