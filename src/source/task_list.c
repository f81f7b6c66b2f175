#include "source/task_list.h"

#include <unistd.h>

#define MANY_THREADS 500

static struct process *find_process(const struct task_list *task_list, size_t among, pid_t pid)
{
	return among ? bsearch(&pid, task_list->processes.at, among, sizeof(struct process), pid_compare) : NULL;
}

/*
 * A thread that was `born` since the start has all its time ahead of it; an older one's past is left out. In a
 * great many most will never run, so /proc is asked about them only when they do.
 */
static void add_thread(struct task_list *task_list, struct process *process, pid_t tid, bool born, bool many)
{
	struct thread *thread = vec_push(&process->threads);
	struct proc_schedstat schedstat;

	*thread = (struct thread){ .tid = tid, .run_ns = born ? 0 : COUNT_UNKNOWN };
	if (!born && !many && procfs_schedstat(process->pid, tid, &schedstat) == 0)
		thread->run_ns = schedstat.run_ns;
	if (born || !many || task_list->context->setup.detailed)
		task_names_meet(task_list->context->task_names, process->pid, tid);
	task_list->has_new = true;
}

static void list_threads(struct task_list *task_list, struct process *process, bool born)
{
	const struct scope *scope = task_list->context->setup.scope;
	size_t had = process->threads.n, at = 0;
	pid_list tids = { 0 };

	procfs_threads(process->pid, &tids);
	vec_each(tid, &tids) {
		for (; at < had && process->threads.at[at].tid < *tid; at++)
			process->threads.at[at].gone = !procfs_exists(process->threads.at[at].tid);
		if (at < had && process->threads.at[at].tid == *tid)
			at++;
		else if (!process->partly || pid_list_has(&scope->tids, *tid))
			add_thread(task_list, process, *tid, born, tids.n >= MANY_THREADS && !process->partly);
	}
	/* A listing can skip a living thread while others exit. */
	for (; at < had; at++)
		process->threads.at[at].gone = !procfs_exists(process->threads.at[at].tid);
	if (process->threads.n > had)
		vec_sort(&process->threads, pid_compare);
	vec_free(&tids);
}

/* Looks at its user and cgroup. One that cannot be read any more stays as it was. */
static void judge(struct task_list *task_list, struct process *process, bool born)
{
	const struct source_context *context = task_list->context;
	const struct scope *scope = context->setup.scope;
	char *path = scope->cgroup || context->cgroups ? procfs_cgroup(process->pid, process->pid) : NULL;
	int admitted = scope_admits(scope, process->pid, path);
	bool was_in_scope = process->in_scope;

	if (admitted >= 0)
		process->in_scope = admitted;
	if (process->in_scope)
		process->cgroup = cgroup_table_id(context->cgroups, path) ?: process->cgroup;
	free(path);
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
	struct proc_status status;
	struct process *process;

	vec_each(tid, &scope->tids)
		if (procfs_status(*tid, &status) == 0 &&
		    (process = find_process(task_list, task_list->processes.n, status.pid)))
			process->chosen = process->partly = true;
	vec_each(pid, &whole) {
		if ((process = find_process(task_list, task_list->processes.n, *pid))) {
			process->chosen = true;
			process->partly = false;
		}
	}
	vec_free(&whole);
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
	pid_list pids = { 0 }, born = { 0 };

	procfs_processes(&pids);
	vec_each(process, &task_list->processes)
		process->gone |= !pids.n || !bsearch(&process->pid, pids.at, pids.n, sizeof(pid_t), pid_compare);
	vec_each(pid, &pids) {
		if (find_process(task_list, had, *pid))
			continue;
		*vec_push(&task_list->processes) = (struct process){ .pid = *pid, .chosen = !narrow };
		*vec_push(&born) = *pid;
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
	vec_free(&pids);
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
	task_list->last_pid = last_pid;
	if (!task_list->scans_owed)
		return false;
	task_list->scans_owed--;
	vec_each(process, &task_list->processes)
		if (process->in_scope && !process->partly && has_other_count(process))
			list_threads(task_list, process, true);
	list_processes(task_list);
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
			if (thread->gone || process->gone || !process->in_scope)
				thread_counters_close(&thread->counters, plan);
			else if (thread != &process->threads.at[threads++])
				process->threads.at[threads - 1] = *thread;
		}
		process->threads.n = threads;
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
