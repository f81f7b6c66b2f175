#include "source/fd_budget.h"

#include "base/clock.h"
#include "machine/privilege.h"

#include <errno.h>

struct post {
	struct process *process;
	struct thread *thread;
};

typedef VEC(struct post) posts;

static int busiest_first(const void *a, const void *b)
{
	const struct thread *left = ((const struct post *)a)->thread, *right = ((const struct post *)b)->thread;

	return COMPARE(right->recent_ns, left->recent_ns) ?: COMPARE(left->tid, right->tid);
}

static posts gather(struct crowd *crowd, bool watched)
{
	posts found = { 0 };

	vec_each(process, &crowd->processes)
		vec_each(thread, &process->threads)
			if (!thread->gone && !thread->refusal && (thread->watch.counters != NULL) == watched)
				*vec_push(&found) = (struct post){ process, thread };
	return found;
}

/* Before there has been an interval, a thread's whole past says how busy it is. */
static void rank_by_past(const posts *waiting)
{
	struct proc_schedstat schedstat;

	vec_each(post, waiting)
		if (procfs_schedstat(post->process->pid, post->thread->tid, &schedstat) == 0)
			post->thread->recent_ns = post->thread->run_ns = schedstat.run_ns;
}

static int open_watch(const struct post *post, struct watch_plan *plan, bool at_start)
{
	const struct source_setup *setup = plan->setup;
	struct perf_target target = { .pid = post->thread->tid };

	target.on_exec = at_start && setup->scope->before_exec && target.pid == setup->scope->command;

	int status = watch_open(&post->thread->watch, plan, target);

	post->thread->starting = !status;
	if (status == -EMFILE || status == -ENFILE)
		plan->budget = MIN(plan->budget, plan->cost - 1);
	else
		post->thread->refusal = status;
	/* Permission goes by process. */
	if (perf_is_denial(status))
		vec_each(sibling, &post->process->threads)
			if (!sibling->watch.counters)
				sibling->refusal = status;
	return status;
}

/* Nothing is enabled until all is open, so that a first interval starts at once for every thread. */
static void start_watches(const posts *opened, struct watch_plan *plan, bool at_start)
{
	struct proc_schedstat schedstat;

	vec_each(post, opened)
		if (post->thread->starting && scope_names_tasks(plan->setup->scope))
			watch_add_probes(&post->thread->watch, plan);
	vec_each(post, opened) {
		struct thread *thread = post->thread;

		if (!thread->starting)
			continue;
		thread->starting = false;
		watch_enable(&thread->watch, plan);
		if (!at_start && procfs_schedstat(post->process->pid, thread->tid, &schedstat) == 0) {
			/* The scheduler's clock lags a running thread by up to a tick, and it certainly ran. */
			thread->missed_ns += MAX(since(schedstat.run_ns, thread->run_ns), thread->run_ns == 0);
			thread->run_ns = schedstat.run_ns;
		}
	}
}

static struct staffing take_stock(const struct crowd *crowd)
{
	struct staffing stock = { 0 };

	vec_each(process, &crowd->processes) {
		vec_each(thread, &process->threads) {
			/* A zombie cannot be watched, and has nothing more to count. */
			if (thread->gone || thread->refusal == -ESRCH)
				continue;
			stock.threads++;
			stock.watched += thread->watch.counters != NULL;
			stock.denied += perf_is_denial(thread->refusal);
			stock.waiting += !thread->watch.counters && !thread->refusal;
			stock.refusal = stock.refusal ?: thread->refusal;
		}
	}
	return stock;
}

struct staffing staffing_update(struct crowd *crowd, struct watch_plan *plan, bool may_evict)
{
	bool at_start = !crowd->staffed;

	crowd->staffed = true;
	crowd->has_new = false;
	if (!plan->has_slots)
		return (struct staffing){ 0 };

	posts waiting = gather(crowd, false), watched = { 0 };

	if ((long)waiting.n * plan->cost > plan->budget) {
		if (at_start)
			rank_by_past(&waiting);
		vec_sort(&waiting, busiest_first);
		if (may_evict && waiting.n && waiting.at[0].thread->recent_ns)
			watched = gather(crowd, true);
		vec_sort(&watched, busiest_first);
	}
	privilege_raise();
	vec_each(post, &waiting) {
		/* Twice as busy, so that equals do not take turns. */
		while (plan->budget < plan->cost && watched.n &&
		       2 * watched.at[watched.n - 1].thread->recent_ns < post->thread->recent_ns)
			watch_close(&watched.at[--watched.n].thread->watch, plan);
		if (plan->budget < plan->cost)
			break;
		if (!post->thread->refusal)
			open_watch(post, plan, at_start);
	}
	privilege_lower();
	start_watches(&waiting, plan, at_start);
	vec_free(&waiting);
	vec_free(&watched);
	return take_stock(crowd);
}
