/*
 * The per-thread source: groups on each thread that /proc lists. It cannot catch every thread, so it measures what it
 * missed against the process's CPU clock, the time of the children that were reaped, and the cgroup's clock.
 */
#include "frame/task_stats.h"
#include "source/thread/state.h"

#include <errno.h>

#define TEND_EVERY_NS (25 * NS_PER_MS)       /* while threads are being born, since each is missed until it is found */
#define TEND_IDLE_EVERY_NS (100 * NS_PER_MS) /* otherwise, when a look mostly finds nothing */
#define TEND_COST_SHARE 400                  /* looking for new threads may take this fraction of one CPU */

static void update_budget(struct thread_source *source, bool may_evict)
{
	struct fd_budget *budget = &source->budget;

	*budget = fd_budget_update(&source->task_list, &source->plan, may_evict);
	source->context->refusal = 0;
	if (budget->threads && !budget->watched)
		source->context->refusal = budget->refusal ?: -EMFILE;
}

static int thread_open(void **state, struct source_context *context, struct error *error)
{
	struct thread_source *source = *state = mem_alloc(1, sizeof(*source));

	(void)error;
	source->context = source->task_list.context = context;
	counters_plan_init(&source->plan, &context->setup);
	context->by_cpu = source->plan.by_cpu;
	source->moves = context->cgroups ? cgroup_moves_new(context->setup.scope) : NULL;
	task_list_scan(&source->task_list);
	update_budget(source, false);
	if (source->plan.has_slots && !source->budget.waiting)
		inherited_clock_open(context->setup.inherited, context->setup.scope);
	context->started = moment_now();
	source->forks = context->forks;
	vec_each(process, &source->task_list.processes) {
		vec_each(thread, &process->threads)
			thread_counters_rebase(&thread->counters, &source->plan);
		/* What ran while the groups were being opened is before the start, and so was not missed. */
		if (process->chosen)
			process->clock_ns = procfs_cpu_time(process->pid);
	}
	orphans_find_older(&source->task_list);
	cgroup_clock_open(&source->cgroup_clock, context->setup.scope);
	if (!source->cgroup_clock.path)
		source->hidden = scope_hidden_tasks(context->setup.scope);
	return 0;
}

static uint64_t thread_tend(void *state)
{
	struct thread_source *source = state;
	uint64_t now = clock_now();

	if (now >= source->next_tend) {
		uint64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);

		bool births = task_list_scan(&source->task_list);

		/* A target that is reaped at once gives no last reading. */
		vec_each(process, &source->task_list.processes)
			if (births && process->in_scope && !process->partly &&
			    scope_names_tasks(source->context->setup.scope))
				reaping_read(&source->reaping, process);

		uint64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - before;

		source->next_tend = now + MAX(source->task_list.has_new ? TEND_EVERY_NS : TEND_IDLE_EVERY_NS,
		                              TEND_COST_SHARE * cost);
		if (source->task_list.has_new)
			update_budget(source, false);
	}
	if (topdown_reset_begin(&source->topdown_reset, &source->plan)) {
		vec_each(process, &source->task_list.processes)
			vec_each(thread, &process->threads)
				topdown_reset_counters(&thread->counters, &source->plan);
		topdown_reset_end(&source->topdown_reset);
	}
	return MIN(source->next_tend, source->topdown_reset.due);
}

/* Whether the machine has started more tasks since the last reading than were found. */
static bool take_unseen_births(struct thread_source *source)
{
	uint64_t before = source->forks;

	source->forks = source->context->forks - source->task_list.births;
	return source->forks != before || !source->context->forks;
}

static bool has_ended(const struct process *process)
{
	return process->gone || process->is_exiting;
}

static bool may_hide_a_task(const struct process *process, bool has_unseen_births)
{
	return process->in_scope && (has_ended(process) || (process->thread_ended && has_unseen_births));
}

static bool any_may_hide_a_birth(const struct task_list *task_list)
{
	vec_each(process, &task_list->processes)
		if (may_hide_a_task(process, true))
			return true;
	return false;
}

/* What has ended has no clock left to tell whether the groups saw all that its process ran. */
static void doubt_ended(struct thread_source *source, bool has_unseen_time, bool has_unseen_births)
{
	struct inherited_clock *inherited = source->context->setup.inherited;
	bool has_clock = source->cgroup_clock.path || inherited->dummies.n;

	if (has_unseen_births && any_may_hide_a_birth(&source->task_list))
		has_unseen_time |= inherited_clock_may_be_ahead(inherited, source->frame);
	vec_each(process, &source->task_list.processes) {
		struct task_id id = { .pid = process->pid, .pid_start = process->start };
		bool is_over = has_ended(process), doubt = may_hide_a_task(process, has_unseen_births);

		process->is_exiting = process->thread_ended = false;
		if (!doubt || (has_clock && !has_unseen_time) || process->partly ||
		    (!source->plan.has_slots && !task_stats_wanted(source->frame->layout)))
			continue;
		thread_source_add_missed(source, task_slice(id), 1, 0);
		/* A setuid program would have run under its leader's id. */
		if (is_over)
			thread_source_add_missed(source, task_slice(task_leader(id)), 1, 0);
		notices_add(&source->frame->notices, NOTICE_INFO,
		            "where a process or a thread ended between two looks into /proc, a new thread or a setuid "
		            "program may have run unseen");
	}
}

static void doubt_orphans(struct thread_source *source, struct frame *frame)
{
	bool has_unwatched_time =
		inherited_clock_is_ahead(source->context->setup.inherited) || frame_has_unwatched_time(frame);

	if (!orphans_may_have_run(&source->orphans, &source->task_list, has_unwatched_time))
		return;
	thread_source_add_missed(source, task_slice((struct task_id){ 0 }), 1, 0);
	notices_add(&frame->notices, NOTICE_INFO,
	            "a process ran briefly that may be a descendant whose parent ended; the BPF source sees them all");
}

/* Time that is on no process that was found. */
static void add_unseen(struct thread_source *source, struct frame *frame)
{
	struct inherited_clock *inherited = source->context->setup.inherited;
	struct slice_key key = task_slice((struct task_id){ 0 });
	uint64_t lag_ns = (uint64_t)source->busy * (CLOCK_LAG_NS + clock_now() - source->read_at);
	bool has_unseen_births = take_unseen_births(source);
	bool has_reaped_unseen_child = source->reaping.reaped && !source->reaping.ended;
	uint64_t reaped_ns = reaping_settle(&source->reaping);
	uint64_t unseen_ns = cgroup_clock_settle(&source->cgroup_clock, lag_ns, has_unseen_births);

	/* A clock for the whole scope knows better how long, but may miss a very short time. */
	unseen_ns = MAX(unseen_ns, source->cgroup_clock.path ? has_reaped_unseen_child : reaped_ns);
	doubt_ended(source, unseen_ns || inherited_clock_is_ahead(inherited), has_unseen_births);
	inherited->unexplained_ns -= (int64_t)unseen_ns;
	if (unseen_ns)
		thread_source_add_missed(source, key, unseen_ns, source->context->refusal);
	/* It may be that of a task which has a row in another interval. */
	if (unseen_ns && source->cgroup_clock.path && cgroup_moves_detour(source->moves, 0) == DETOUR_OUTSIDE)
		frame->gaps |= GAP_TASKS;
	if (unseen_ns && source->plan.has_slots)
		notices_add(
			&frame->notices, NOTICE_INFO,
			"processes came and went between two looks into /proc%s, so the total may be short; the BPF "
			"source sees them all",
			source->cgroup_clock.path && !procfs_in_first_pid_namespace()
				? ", or are outside this PID namespace"
				: "");
	if (!source->hidden)
		return;
	frame->gaps |= GAP_TOTAL | GAP_CGROUPS | GAP_CPUS;
	notices_add(&frame->notices, NOTICE_PROBLEM, "the total is short: %s", source->hidden);
}

static void add_notices(const struct thread_source *source, struct frame *frame)
{
	const struct fd_budget *budget = &source->budget;

	if (budget->waiting)
		notices_add(
			&frame->notices, NOTICE_PROBLEM,
			"%zu of %zu monitored: the busiest threads, as many as the descriptor limit allows. Each takes "
			"%ld: count fewer events or tasks, have root raise the hard limit, or use the BPF source.",
			budget->watched, budget->threads, source->plan.cost);
	if (!source->moves && source->context->cgroups &&
	    (source->context->setup.scope->cgroup || source->context->setup.view == VIEW_CGROUP))
		notices_add(&frame->notices, NOTICE_PROBLEM,
		            "a task that leaves its cgroup and returns between two looks goes unnoticed: raise the "
		            "limits in /proc/sys/fs/inotify");
	if (source->context->refusal)
		return;
	if (budget->denied)
		notices_add(&frame->notices, NOTICE_INFO,
		            "some processes may not be counted: other users' and privileged ones take root, or "
		            "CAP_PERFMON and CAP_BPF");
	else if (budget->refusal)
		notices_add(&frame->notices, NOTICE_PROBLEM, "some threads are not counted: %s",
		            strerror(-budget->refusal));
}

static void thread_read(void *state, struct frame *frame)
{
	struct thread_source *source = state;

	task_list_scan(&source->task_list);
	source->read_at = clock_now();
	source->frame = frame;
	source->outside = frame_new(frame->layout, SOURCE_THREAD);
	source->busy = 0;
	source->has_moves = cgroup_moves_next(source->moves);
	cgroup_clock_read(&source->cgroup_clock);
	thread_source_read_processes(source);
	topdown_reset_next_interval(&source->topdown_reset);
	add_unseen(source, frame);
	doubt_orphans(source, frame);
	notices_extend(&frame->notices, &source->outside->notices);
	frame_unref(source->outside);
	task_list_sweep(&source->task_list, &source->plan);
	if (source->task_list.has_new || source->budget.waiting)
		update_budget(source, true);
	add_notices(source, frame);
}

static void thread_rotate(void *state, const struct rotation_step *step)
{
	struct thread_source *source = state;

	vec_each(process, &source->task_list.processes)
		vec_each(thread, &process->threads)
			thread_counters_rotate(&thread->counters, &source->plan, step);
}

static void thread_close(void *state)
{
	struct thread_source *source = state;

	task_list_free(&source->task_list, &source->plan);
	counters_plan_free(&source->plan);
	cgroup_clock_close(&source->cgroup_clock);
	cgroup_moves_free(source->moves);
	free(source);
}

const struct driver thread_driver = {
	.open = thread_open, .read = thread_read, .tend = thread_tend, .rotate = thread_rotate, .close = thread_close
};
