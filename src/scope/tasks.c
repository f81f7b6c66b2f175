#include "scope/tasks.h"

#include "base/clock.h"
#include "machine/cgroups.h"

#include <unistd.h>

void scope_begin(struct scope *scope)
{
	scope->origin = scope->origin ?: procfs_ticks_now();
}

uint32_t scope_start(const struct scope *scope, uint64_t start_ticks)
{
	return scope->origin ? (uint32_t)since(start_ticks, scope->origin) : 0;
}

int64_t scope_read_start(const struct scope *scope, pid_t pid, pid_t tid)
{
	struct proc_stat stat;

	return procfs_stat(pid, tid, &stat) < 0 ? -1 : (int64_t)scope_start(scope, stat.start_ticks);
}

static bool is_named_task(const struct scope *scope, pid_t pid, pid_t tid)
{
	return task_is_there(scope, (struct task_id){ .pid = pid, .tid = tid, .tid_start = scope->named_start });
}

scope_threads scope_named_threads(const struct scope *scope)
{
	scope_threads list = { 0 };
	struct proc_status status;

	vec_each(tid, &scope->tids)
		if (procfs_status(*tid, &status) == 0 && is_named_task(scope, status.pid, *tid))
			*vec_push(&list) = (struct scope_thread){ status.pid, *tid, INHERIT_NONE, 0 };
	return list;
}

const char *scope_hidden_tasks(const struct scope *scope)
{
	if (scope_names_tasks(scope) || (scope->has_user && scope->user == getuid()))
		return NULL;
	if (procfs_hides_processes())
		return "/proc is mounted with hidepid, which hides other users' processes";
	/* With no scope given, it is all that may be seen. */
	if (!procfs_in_first_pid_namespace() && (scope->all || scope->has_cpus || scope->cgroup) && !scope->has_user)
		return "tasks outside this PID namespace cannot be seen from it";
	return NULL;
}

static void add_once(pid_list *pids, struct index *seen, pid_t pid)
{
	if (index_add(seen, &pid, sizeof(pid), pids->n) == pids->n)
		*vec_push(pids) = pid;
}

/* A command has all its descendants, and -p only those that were born since the run began. */
static void add_children(pid_list *pids, struct index *seen, const struct scope *scope, pid_t pid)
{
	pid_list tids = { 0 }, children = { 0 };

	if (!scope->command && (!scope->origin || scope->childless))
		return;
	procfs_threads(pid, &tids);
	vec_each(tid, &tids)
		procfs_children(pid, *tid, &children);
	vec_each(child, &children)
		if ((scope->command && !pid_list_has(&scope->strangers, *child)) ||
		    scope_read_start(scope, *child, *child) > 0)
			add_once(pids, seen, *child);
	vec_free(&tids);
	vec_free(&children);
}

pid_list scope_processes(const struct scope *scope)
{
	pid_list pids = { 0 };
	struct index seen = { 0 };

	if (!scope_names_tasks(scope)) {
		procfs_processes(&pids);
		return pids;
	}
	if (scope->command && procfs_exists(scope->command))
		add_once(&pids, &seen, scope->command);
	/* A command's orphans become our children. */
	if (scope->command && !scope->before_exec)
		add_children(&pids, &seen, scope, getpid());
	vec_each(pid, &scope->pids)
		if (is_named_task(scope, *pid, *pid))
			add_once(&pids, &seen, *pid);
	vec_each(id, &scope->descendants)
		if (task_is_there(scope, *id))
			add_once(&pids, &seen, id->pid);
	for (size_t i = 0; i < pids.n; i++)
		add_children(&pids, &seen, scope, pids.at[i]);
	vec_sort(&pids, pid_compare);
	index_free(&seen);
	return pids;
}

int scope_admits(const struct scope *scope, pid_t pid, const char *cgroup)
{
	struct proc_status status;

	if ((scope->cgroup && !cgroup) || (scope->has_user && procfs_status(pid, &status) < 0))
		return -1;
	return (!scope->has_user || status.uid == scope->user) &&
	       (!scope->cgroup || (*cgroup && cgroups_contains(scope->cgroup, cgroup)));
}

static bool admits_thread(const struct scope *scope, pid_t pid, pid_t tid)
{
	char *cgroup = scope->cgroup ? cgroups_of_thread(pid, tid) : NULL;
	bool admitted = scope_admits(scope, pid, cgroup) > 0;

	free(cgroup);
	return admitted;
}

scope_threads scope_list_threads(const struct scope *scope, bool admitted)
{
	pid_list pids = scope_processes(scope), tids = { 0 };
	scope_threads list = { 0 }, named = scope_named_threads(scope);

	vec_each(pid, &pids) {
		/* The user goes by process, and spares a look at each thread. */
		if (admitted && scope_admits(scope, *pid, scope->cgroup) <= 0)
			continue;
		procfs_threads(*pid, &tids);
		vec_each(tid, &tids)
			if (!admitted || !scope->cgroup || admits_thread(scope, *pid, *tid))
				*vec_push(&list) =
					(struct scope_thread){ *pid, *tid,
					                       scope->childless ? INHERIT_THREADS : INHERIT_ALL, 0 };
	}
	vec_each(thread, &named)
		if (!pid_list_has(&pids, thread->pid) && (!admitted || admits_thread(scope, thread->pid, thread->tid)))
			*vec_push(&list) = *thread;
	vec_free(&named);
	vec_free(&pids);
	vec_free(&tids);
	return list;
}

void scope_note_descendants(struct scope *scope, const struct frame *frame)
{
	scope->descendants.n = 0;
	/* An older leader may be listed only to name the process of a thread of -t. */
	vec_each(task, &frame->tasks)
		if ((scope->pids.n || scope->command) && task->id.pid == task->id.tid && !task->exited &&
		    (!scope->tids.n || task->id.pid_start))
			*vec_push(&scope->descendants) = task->id;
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
