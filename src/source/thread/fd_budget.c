#include "source/thread/fd_budget.h"

#include "base/clock.h"
#include "machine/privilege.h"

#include <errno.h>

struct thread_ref {
	struct process *process;
	struct thread *thread;
};

typedef VEC(struct thread_ref) thread_refs;

static int busiest_first(const void *a, const void *b)
{
	const struct thread *left = ((const struct thread_ref *)a)->thread,
			    *right = ((const struct thread_ref *)b)->thread;

	return COMPARE(right->recent_ns, left->recent_ns) ?: COMPARE(left->tid, right->tid);
}

static thread_refs gather(struct task_list *task_list, bool watched)
{
	thread_refs found = { 0 };

	vec_each(process, &task_list->processes)
		vec_each(thread, &process->threads)
			if (!thread->gone && !process->gone && !thread->refusal &&
			    (thread->counters.groups != NULL) == watched)
				*vec_push(&found) = (struct thread_ref){ process, thread };
	return found;
}

/* Before there has been an interval, a thread's whole past says how busy it is. */
static void rank_by_past(const thread_refs *waiting)
{
	struct proc_schedstat schedstat;

	vec_each(ref, waiting)
		if (procfs_schedstat(ref->process->pid, ref->thread->tid, &schedstat) == 0)
			ref->thread->recent_ns = ref->thread->run_ns = schedstat.run_ns;
}

static int open_counters(const struct thread_ref *ref, struct counters_plan *plan, bool at_start)
{
	const struct source_setup *setup = plan->setup;
	struct perf_target target = { .pid = ref->thread->tid };

	target.on_exec = at_start && setup->scope->before_exec && target.pid == setup->scope->command;

	int status = thread_counters_open(&ref->thread->counters, plan, target);

	/* Its id may have gone to another since it was listed, and that one will get counters of its own. */
	if (!status && !at_start && task_is_replaced(setup->scope, thread_id(ref->process, ref->thread))) {
		thread_counters_close(&ref->thread->counters, plan);
		status = -ESRCH;
	}
	ref->thread->starting = !status;
	if (status == -EMFILE || status == -ENFILE)
		plan->budget = MIN(plan->budget, plan->cost - 1);
	else
		ref->thread->refusal = status;
	/* Permission goes by process. */
	if (perf_is_denial(status))
		vec_each(sibling, &ref->process->threads)
			if (!sibling->counters.groups)
				sibling->refusal = status;
	return status;
}

/* Nothing is enabled until all is open, so that a first interval starts at once for every thread. */
static void start_counters(const thread_refs *opened, struct counters_plan *plan, bool at_start)
{
	struct proc_schedstat schedstat;

	vec_each(ref, opened)
		if (ref->thread->starting && scope_names_tasks(plan->setup->scope))
			thread_counters_add_dummies(&ref->thread->counters, plan);
	vec_each(ref, opened) {
		struct thread *thread = ref->thread;

		if (!thread->starting)
			continue;
		thread->starting = false;
		thread_counters_enable(&thread->counters, plan);
		if (!at_start && procfs_schedstat(ref->process->pid, thread->tid, &schedstat) == 0) {
			/* The scheduler's clock lags a running thread by up to a tick, and it certainly ran. */
			thread->missed_ns += MAX(since(schedstat.run_ns, thread->run_ns), thread->run_ns == 0);
			thread->run_ns = schedstat.run_ns;
		}
	}
}

static struct fd_budget count_threads(const struct task_list *task_list)
{
	struct fd_budget budget = { 0 };

	vec_each(process, &task_list->processes) {
		vec_each(thread, &process->threads) {
			/* A zombie cannot be watched, and has nothing more to count. */
			if (thread->gone || thread->refusal == -ESRCH)
				continue;
			budget.threads++;
			budget.watched += thread->counters.groups != NULL;
			budget.denied += perf_is_denial(thread->refusal);
			budget.waiting += !thread->counters.groups && !thread->refusal;
			budget.refusal = budget.refusal ?: thread->refusal;
		}
	}
	return budget;
}

struct fd_budget fd_budget_update(struct task_list *task_list, struct counters_plan *plan, bool may_evict)
{
	bool at_start = !task_list->opened;

	task_list->opened = true;
	task_list->has_new = false;
	if (!plan->has_slots)
		return (struct fd_budget){ 0 };

	thread_refs waiting = gather(task_list, false), watched = { 0 };

	if ((long)waiting.n * plan->cost > plan->budget) {
		if (at_start)
			rank_by_past(&waiting);
		vec_sort(&waiting, busiest_first);
		if (may_evict && waiting.n && waiting.at[0].thread->recent_ns)
			watched = gather(task_list, true);
		vec_sort(&watched, busiest_first);
	}
	privilege_raise();
	vec_each(ref, &waiting) {
		/* Twice as busy, so that equals do not evict each other. */
		while (plan->budget < plan->cost && watched.n &&
		       2 * watched.at[watched.n - 1].thread->recent_ns < ref->thread->recent_ns)
			thread_counters_close(&watched.at[--watched.n].thread->counters, plan);
		if (plan->budget < plan->cost)
			break;
		if (!ref->thread->refusal)
			open_counters(ref, plan, at_start);
	}
	privilege_lower();
	start_counters(&waiting, plan, at_start);
	vec_free(&waiting);
	vec_free(&watched);
	return count_threads(task_list);
}
