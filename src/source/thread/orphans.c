#include "source/thread/orphans.h"

#include "source/thread/state.h"

/* An orphan goes to init, or to an ancestor that has asked for it. */
static bool may_adopt(const struct scope *scope, pid_t parent)
{
	struct proc_stat stat;

	vec_each(pid, &scope->pids)
		for (pid_t each = *pid; each > INIT_PID && procfs_stat(each, each, &stat) == 0; each = stat.ppid)
			if (stat.ppid == parent)
				return true;
	return parent <= INIT_PID || !procfs_exists(scope->pids.at[0]);
}

static bool may_be_orphan(const struct scope *scope, const struct process *process)
{
	struct proc_stat stat;

	return procfs_stat(process->pid, process->pid, &stat) == 0 && !stat.is_kernel && may_adopt(scope, stat.ppid);
}

void orphans_find_older(struct task_list *task_list)
{
	const struct source_setup *setup = &task_list->context->setup;

	if (!setup->scope->pids.n || !setup->inherited->has_missed_any)
		return;
	vec_each(process, &task_list->processes) {
		process->may_be_orphan = process->start && !process->chosen && may_be_orphan(setup->scope, process);
		if (process->may_be_orphan)
			process->clock_ns = procfs_cpu_time(process->pid);
	}
}

bool orphans_may_have_run(struct orphans *orphans, struct task_list *task_list, bool has_unwatched_time)
{
	const struct source_setup *setup = &task_list->context->setup;
	/* A process is found up to an interval after its parent ran. */
	bool may_have_orphans = has_unwatched_time || orphans->had_unwatched_time, may_have_run = false;

	if (!setup->scope->pids.n || !setup->inherited->dummies.n)
		return false;
	orphans->had_unwatched_time = has_unwatched_time;
	vec_each(process, &task_list->processes) {
		if (process->is_newborn && !process->chosen && may_have_orphans)
			process->may_be_orphan = may_be_orphan(setup->scope, process);
		if (!process->may_be_orphan)
			continue;

		uint64_t clock_ns = process->gone ? 0 : procfs_cpu_time(process->pid);
		uint64_t ran_ns = since(clock_ns, process->clock_ns);
		/* So long a run of a descendant would have shown. */
		bool is_stranger = ran_ns > CLOCK_LAG_NS && !may_have_orphans, has_ended = !clock_ns;

		process->clock_ns += ran_ns;
		may_have_run |= has_ended || (ran_ns && !is_stranger);
		process->may_be_orphan = !is_stranger && !has_ended;
	}
	return may_have_run && !has_unwatched_time;
}
