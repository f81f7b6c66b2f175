#include "source/thread/task_list.h"

#include "machine/cgroups.h"

#include <unistd.h>

#define MANY_THREADS 500 /* from which on a look at each would cost more than opening its group */

/* One that is gone stays until it has been read, beside any that has taken over its id. */
static struct process *find_process(const struct task_list *task_list, size_t among, pid_t pid)
{
	struct process *all = task_list->processes.at;
	struct process *found = among ? bsearch(&pid, all, among, sizeof(struct process), pid_compare) : NULL;

	while (found && found > all && found[-1].pid == pid)
		found--;
	for (; found && found < all + among && found->pid == pid; found++)
		if (!found->gone)
			return found;
	return NULL;
}

static uint32_t find_start(const struct task_list *task_list, pid_t pid, pid_t tid)
{
	const struct source_context *context = task_list->context;

	if (!task_list->started)
		return task_names_older(context->task_names, pid, tid).tid_start;

	int64_t start = scope_read_start(context->setup.scope, pid, tid);

	return start >= 0 ? (uint32_t)start : scope_start(context->setup.scope, procfs_ticks_now());
}

/* Whether the folder is still that of the task with this start. */
static bool is_same_task(const struct task_list *task_list, pid_t pid, const struct proc_folder *folder,
                         uint64_t *inode, uint32_t start)
{
	struct task_id id = { .pid = pid, .tid = folder->id, .tid_start = start };

	if (folder->inode != *inode && task_is_replaced(task_list->context->setup.scope, id))
		return false;
	*inode = folder->inode;
	return true;
}

static struct place read_place(const struct task_list *task_list, pid_t pid, pid_t tid, struct place last)
{
	const struct source_context *context = task_list->context;
	char *path = context->cgroups ? cgroups_of_thread(pid, tid) : NULL;
	int admitted = scope_admits(context->setup.scope, pid, path);
	struct place place = { cgroup_table_id(context->cgroups, path), admitted > 0, false };

	/* It has ended, or is a zombie whose cgroup was removed. */
	if (admitted < 0 || (context->cgroups && (!path || (*path && !place.cgroup))))
		place = (struct place){ last.cgroup, admitted < 0 ? last.in_scope : admitted, true };
	free(path);
	return place;
}

void task_list_place_leader(const struct task_list *task_list, struct process *process)
{
	process->place = read_place(task_list, process->pid, process->pid, process->place);
}

struct place task_list_place(const struct task_list *task_list, const struct process *process,
                             const struct thread *thread)
{
	if (process->gone || (thread->gone && task_list->context->cgroups))
		return (struct place){ thread->place.cgroup, thread->place.in_scope, true };
	if (thread->tid == process->pid || !task_list->context->cgroups)
		return process->place;
	return read_place(task_list, process->pid, thread->tid, thread->place);
}

/*
 * A thread that was `born` since the start has all its time ahead of it; an older one's past is left out. In a
 * great many most will never run, so /proc is asked about them only when they do.
 */
static void add_thread(struct task_list *task_list, struct process *process, const struct proc_folder *folder,
                       bool born, bool many)
{
	struct thread *thread = vec_push(&process->threads);
	struct proc_schedstat schedstat;

	*thread = (struct thread){ .tid = folder->id,
		                   .inode = folder->inode,
		                   .place = process->place,
		                   .is_newborn = born,
		                   .run_ns = born ? 0 : COUNT_UNKNOWN };
	thread->start = thread->tid == process->pid ? process->start : find_start(task_list, process->pid, thread->tid);
	if (!many || !process->place.in_scope)
		thread->place = task_list_place(task_list, process, thread);
	if (!born && !many && procfs_schedstat(process->pid, thread->tid, &schedstat) == 0) {
		thread->run_ns = schedstat.run_ns;
		thread->time_slices = schedstat.time_slices;
	}
	if (thread->place.in_scope && (born || !many || task_list->context->setup.detailed))
		task_names_meet(task_list->context->task_names, thread_id(process, thread));
	if (thread->place.in_scope && thread->tid == process->pid && task_list->context->setup.is_stored)
		task_names_read_user(task_list->context->task_names, thread_id(process, thread));
	task_list->has_new = true;
	task_list->births += born && thread->tid != process->pid;
}

static bool is_named(const struct task_list *task_list, pid_t pid, pid_t tid)
{
	const struct scope *scope = task_list->context->setup.scope;

	return pid_list_has(&scope->tids, tid) &&
	       task_is_there(scope, (struct task_id){ pid, tid, 0, scope->named_start });
}

static void list_threads(struct task_list *task_list, struct process *process, bool born)
{
	size_t had = process->threads.n, at = 0;
	proc_folders folders = { 0 };

	procfs_folders(process->pid, &folders);
	vec_each(folder, &folders) {
		bool known = false;

		for (; at < had && process->threads.at[at].tid <= folder->id; at++) {
			struct thread *thread = &process->threads.at[at];

			if (thread->gone)
				continue;
			/* A listing can skip a living thread while others exit. */
			if (thread->tid < folder->id)
				thread->gone = task_has_exited(process->pid, thread->tid);
			else
				thread->gone =
					!is_same_task(task_list, process->pid, folder, &thread->inode, thread->start);
			known |= thread->tid == folder->id && !thread->gone;
		}
		if (!known && (!process->partly || is_named(task_list, process->pid, folder->id)))
			add_thread(task_list, process, folder, born, folders.n >= MANY_THREADS && !process->partly);
	}
	for (; at < had; at++)
		process->threads.at[at].gone |= task_has_exited(process->pid, process->threads.at[at].tid);
	if (process->threads.n > had)
		vec_sort(&process->threads, pid_compare);
	vec_free(&folders);
}

/* A threaded cgroup holds single threads, and a leader that has exited does not move with the rest. */
static bool has_thread_in_scope(const struct task_list *task_list, const struct process *process)
{
	const struct scope *scope = task_list->context->setup.scope;
	pid_list tids = { 0 };
	bool found = false;

	if (!scope->cgroup || procfs_thread_count(process->pid) < 2 ||
	    (procfs_has_memory(process->pid) && !cgroups_is_threaded(scope->cgroup)))
		return false;
	procfs_threads(process->pid, &tids);
	vec_each(tid, &tids)
		found = found || read_place(task_list, process->pid, *tid, (struct place){ 0 }).in_scope;
	vec_free(&tids);
	return found;
}

/* Looks at its user and cgroup. */
static void judge(struct task_list *task_list, struct process *process, bool born)
{
	bool was_in_scope = process->in_scope;

	task_list_place_leader(task_list, process);
	process->in_scope = process->place.in_scope || has_thread_in_scope(task_list, process);
	if (!process->in_scope || was_in_scope)
		return;
	list_threads(task_list, process, born);
	/* After its threads' baselines, so that the difference never looks like time that was missed. */
	process->clock_ns = born ? 0 : procfs_cpu_time(process->pid);
	process->unexplained_ns = 0;
}

/* The past of a process that was there at the start is left out. */
static void take_baseline(struct process *process)
{
	struct proc_stat stat;

	if (procfs_stat(process->pid, process->pid, &stat) == 0) {
		process->reaped_ns = stat.reaped_user_ns + stat.reaped_system_ns;
		process->reaped_faults = stat.reaped_faults;
	}
}

static void choose_by_id(struct task_list *task_list)
{
	const struct scope *scope = task_list->context->setup.scope;
	pid_list whole = scope_processes(scope);
	scope_threads named = scope_named_threads(scope);
	struct process *process;

	vec_each(thread, &named)
		if ((process = find_process(task_list, task_list->processes.n, thread->pid)))
			process->chosen = process->partly = true;
	vec_each(pid, &whole) {
		if ((process = find_process(task_list, task_list->processes.n, *pid))) {
			process->chosen = true;
			process->partly = false;
		}
	}
	vec_free(&whole);
	vec_free(&named);
}

/* Children of chosen processes are chosen too. Ids wrap round, so a child may come before its parent. */
static void choose_by_descent(struct task_list *task_list, const pid_list *born)
{
	pid_t *parents = mem_alloc(born->n, sizeof(pid_t));
	pid_t adopter = task_list->context->setup.scope->command ? getpid() : -1;
	struct proc_stat stat;

	for (size_t i = 0; i < born->n; i++)
		parents[i] = procfs_stat(born->at[i], born->at[i], &stat) == 0 ? stat.ppid : 0;
	for (bool grew = true; grew;) {
		grew = false;
		for (size_t i = 0; i < born->n; i++) {
			const struct process *parent = find_process(task_list, task_list->processes.n, parents[i]);
			struct process *child = find_process(task_list, task_list->processes.n, born->at[i]);

			bool adopted = parents[i] == adopter;

			if (child && !child->chosen && (adopted || (parent && parent->chosen && !parent->partly)))
				grew = child->chosen = true;
		}
	}
	free(parents);
}

static void list_processes(struct task_list *task_list)
{
	bool narrow = scope_names_tasks(task_list->context->setup.scope);
	size_t had = task_list->processes.n;
	proc_folders folders = { 0 };
	pid_list born = { 0 };

	procfs_folders(0, &folders);
	vec_each(process, &task_list->processes) {
		const struct proc_folder *folder =
			folders.n ? bsearch(&process->pid, folders.at, folders.n, sizeof(*folder), pid_compare) : NULL;

		process->gone = process->gone || !folder ||
		                !is_same_task(task_list, process->pid, folder, &process->inode, process->start);
	}
	vec_each(folder, &folders) {
		if (find_process(task_list, had, folder->id))
			continue;
		*vec_push(&task_list->processes) =
			(struct process){ .pid = folder->id,
			                  .start = find_start(task_list, folder->id, folder->id),
			                  .inode = folder->inode,
			                  .is_newborn = task_list->started,
			                  .chosen = !narrow };
		*vec_push(&born) = folder->id;
		task_list->births += task_list->started;
	}
	vec_sort(&task_list->processes, pid_compare);
	if (narrow && task_list->started)
		choose_by_descent(task_list, &born);
	else if (narrow)
		choose_by_id(task_list);
	vec_each(pid, &born) {
		struct process *process = find_process(task_list, task_list->processes.n, *pid);

		if (!process || !process->chosen)
			continue;
		judge(task_list, process, task_list->started);
		if (!task_list->started)
			take_baseline(process);
	}
	vec_free(&folders);
	vec_free(&born);
}

/* A birth and a death leave the number as it was; the next reading finds the dead one, and calls task_list_relist. */
static bool has_other_count(const struct process *process)
{
	int living = 0;

	vec_each(thread, &process->threads)
		living += !thread->gone;
	return procfs_thread_count(process->pid) != living;
}

void task_list_relist(struct task_list *task_list, struct process *process)
{
	list_threads(task_list, process, true);
}

bool task_list_scan(struct task_list *task_list)
{
	long last_pid = procfs_last_pid();

	/* An id is given out a moment before its task shows in /proc, so each birth is worth two looks. */
	if (last_pid != task_list->last_pid || last_pid < 0)
		task_list->scans_owed = 2;
	/* The same id can be given out twice running. */
	else if (task_list->forks != task_list->context->forks)
		task_list->scans_owed = MAX(task_list->scans_owed, 1);
	task_list->last_pid = last_pid;
	task_list->forks = task_list->context->forks;
	if (!task_list->scans_owed)
		return false;
	task_list->scans_owed--;
	list_processes(task_list);
	vec_each(process, &task_list->processes)
		if (task_list->started && process->in_scope && !process->gone && !process->partly &&
		    has_other_count(process))
			list_threads(task_list, process, true);
	task_list->started = true;
	return true;
}

void task_list_review(struct task_list *task_list, struct process *process)
{
	judge(task_list, process, false);
	if (process->in_scope && has_other_count(process))
		list_threads(task_list, process, true);
}

void task_list_sweep(struct task_list *task_list, struct counters_plan *plan)
{
	size_t processes = 0;

	vec_each(process, &task_list->processes) {
		size_t threads = 0;

		vec_each(thread, &process->threads) {
			thread->is_newborn = false;
			if (thread->done || process->gone || !process->in_scope)
				thread_counters_close(&thread->counters, plan);
			else if (thread != &process->threads.at[threads++])
				process->threads.at[threads - 1] = *thread;
		}
		process->threads.n = threads;
		process->is_newborn = false;
		if (process->gone)
			vec_free(&process->threads);
		else
			task_list->processes.at[processes++] = *process;
	}
	task_list->processes.n = processes;
}

void task_list_free(struct task_list *task_list, struct counters_plan *plan)
{
	vec_each(process, &task_list->processes)
		process->gone = true;
	task_list_sweep(task_list, plan);
	vec_free(&task_list->processes);
}
