#include "source/task_list.h"

#include <unistd.h>

#define THRONG_THREADS 500

static struct process *find_process(const struct crowd *crowd, size_t among, pid_t pid)
{
	return among ? bsearch(&pid, crowd->processes.at, among, sizeof(struct process), pid_compare) : NULL;
}

/*
 * A thread that was `born` since the start has all its time ahead of it; an older one's past is left out. In a
 * throng most will never run, so /proc is asked about them only when they do.
 */
static void add_thread(struct crowd *crowd, struct process *process, pid_t tid, bool born, bool throng)
{
	struct thread *thread = vec_push(&process->threads);
	struct proc_schedstat schedstat;

	*thread = (struct thread){ .tid = tid, .run_ns = born ? 0 : COUNT_UNKNOWN };
	if (!born && !throng && procfs_schedstat(process->pid, tid, &schedstat) == 0)
		thread->run_ns = schedstat.run_ns;
	if (born || !throng || crowd->context->setup.detailed)
		census_meet(crowd->context->census, process->pid, tid);
	crowd->has_new = true;
}

static void list_threads(struct crowd *crowd, struct process *process, bool born)
{
	const struct scope *scope = crowd->context->setup.scope;
	size_t had = process->threads.n, at = 0;
	pid_list tids = { 0 };

	procfs_threads(process->pid, &tids);
	vec_each(tid, &tids) {
		for (; at < had && process->threads.at[at].tid < *tid; at++)
			process->threads.at[at].gone = !procfs_exists(process->threads.at[at].tid);
		if (at < had && process->threads.at[at].tid == *tid)
			at++;
		else if (!process->partly || pid_list_has(&scope->tids, *tid))
			add_thread(crowd, process, *tid, born, tids.n >= THRONG_THREADS && !process->partly);
	}
	/* A listing can skip a living thread while others exit. */
	for (; at < had; at++)
		process->threads.at[at].gone = !procfs_exists(process->threads.at[at].tid);
	if (process->threads.n > had)
		vec_sort(&process->threads, pid_compare);
	vec_free(&tids);
}

/* Looks at its user and cgroup. One that cannot be read any more stays as it was. */
static void judge(struct crowd *crowd, struct process *process, bool born)
{
	const struct source_context *context = crowd->context;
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
	list_threads(crowd, process, born);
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

static void choose_by_id(struct crowd *crowd)
{
	const struct scope *scope = crowd->context->setup.scope;
	pid_list whole = scope_processes(scope);
	struct proc_status status;
	struct process *process;

	vec_each(tid, &scope->tids)
		if (procfs_status(*tid, &status) == 0 &&
		    (process = find_process(crowd, crowd->processes.n, status.pid)))
			process->chosen = process->partly = true;
	vec_each(pid, &whole) {
		if ((process = find_process(crowd, crowd->processes.n, *pid))) {
			process->chosen = true;
			process->partly = false;
		}
	}
	vec_free(&whole);
}

/* Children of chosen processes are chosen too. Ids wrap round, so a child may come before its parent. */
static void choose_by_descent(struct crowd *crowd, const pid_list *born)
{
	pid_t *parents = mem_alloc(born->n, sizeof(pid_t));
	pid_t adopter = crowd->context->setup.scope->command ? getpid() : -1;
	struct proc_stat stat;

	for (size_t i = 0; i < born->n; i++)
		parents[i] = procfs_stat(born->at[i], born->at[i], &stat) == 0 ? stat.ppid : 0;
	for (bool grew = true; grew;) {
		grew = false;
		for (size_t i = 0; i < born->n; i++) {
			const struct process *parent = find_process(crowd, crowd->processes.n, parents[i]);
			struct process *child = find_process(crowd, crowd->processes.n, born->at[i]);

			bool adopted = parents[i] == adopter;

			if (child && !child->chosen && (adopted || (parent && parent->chosen && !parent->partly)))
				grew = child->chosen = true;
		}
	}
	free(parents);
}

static void list_processes(struct crowd *crowd)
{
	bool narrow = scope_names_tasks(crowd->context->setup.scope);
	size_t had = crowd->processes.n;
	pid_list pids = { 0 }, born = { 0 };

	procfs_processes(&pids);
	vec_each(process, &crowd->processes)
		process->gone |= !pids.n || !bsearch(&process->pid, pids.at, pids.n, sizeof(pid_t), pid_compare);
	vec_each(pid, &pids) {
		if (find_process(crowd, had, *pid))
			continue;
		*vec_push(&crowd->processes) = (struct process){ .pid = *pid, .chosen = !narrow };
		*vec_push(&born) = *pid;
	}
	vec_sort(&crowd->processes, pid_compare);
	if (narrow && crowd->started)
		choose_by_descent(crowd, &born);
	else if (narrow)
		choose_by_id(crowd);
	vec_each(pid, &born) {
		struct process *process = find_process(crowd, crowd->processes.n, *pid);

		if (!process || !process->chosen)
			continue;
		judge(crowd, process, crowd->started);
		if (!crowd->started)
			take_baseline(process);
	}
	vec_free(&pids);
	vec_free(&born);
}

/* A birth and a death leave the number as it was; the next reading finds the dead one, and calls crowd_relist. */
static bool has_other_count(const struct process *process)
{
	int living = 0;

	vec_each(thread, &process->threads)
		living += !thread->gone;
	return procfs_thread_count(process->pid) != living;
}

void crowd_relist(struct crowd *crowd, struct process *process)
{
	list_threads(crowd, process, true);
}

bool crowd_scan(struct crowd *crowd)
{
	long last_pid = procfs_last_pid();

	/* An id is given out a moment before its task shows in /proc, so each birth is worth two looks. */
	if (last_pid != crowd->last_pid || last_pid < 0)
		crowd->scans_owed = 2;
	crowd->last_pid = last_pid;
	if (!crowd->scans_owed)
		return false;
	crowd->scans_owed--;
	vec_each(process, &crowd->processes)
		if (process->in_scope && !process->partly && has_other_count(process))
			list_threads(crowd, process, true);
	list_processes(crowd);
	crowd->started = true;
	return true;
}

void crowd_review(struct crowd *crowd, struct process *process)
{
	judge(crowd, process, false);
	if (process->in_scope && has_other_count(process))
		list_threads(crowd, process, true);
}

void crowd_sweep(struct crowd *crowd, struct watch_plan *plan)
{
	size_t processes = 0;

	vec_each(process, &crowd->processes) {
		size_t threads = 0;

		vec_each(thread, &process->threads) {
			if (thread->gone || process->gone || !process->in_scope)
				watch_close(&thread->watch, plan);
			else if (thread != &process->threads.at[threads++])
				process->threads.at[threads - 1] = *thread;
		}
		process->threads.n = threads;
		if (process->gone)
			vec_free(&process->threads);
		else
			crowd->processes.at[processes++] = *process;
	}
	crowd->processes.n = processes;
}

void crowd_free(struct crowd *crowd, struct watch_plan *plan)
{
	vec_each(process, &crowd->processes)
		process->gone = true;
	crowd_sweep(crowd, plan);
	vec_free(&crowd->processes);
}
