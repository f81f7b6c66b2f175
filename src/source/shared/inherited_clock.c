#include "source/shared/inherited_clock.h"

#include "base/clock.h"
#include "machine/privilege.h"

/* Each takes a descriptor, and a read in every interval. */
#define THREADS_MAX 256
#define BUDGET_SHARE 16
/* Events on one thread start and stop one after the other. */
#define SLACK_NS 50000

static bool is_small(const struct scope *scope)
{
	long threads = 0;

	vec_each(pid, &scope->pids)
		threads += MAX(procfs_thread_count(*pid), 0);
	return threads * MAX(cpuset_count(&scope->cpus), 1) <= MIN(THREADS_MAX, perf_fd_budget() / BUDGET_SHARE);
}

static void open_dummy(struct inherited_clock *clock, const struct scope *scope, const struct scope_thread *thread,
                       int cpu)
{
	struct perf_target target = { .pid = thread->tid,
		                      .cpu = cpu,
		                      .on_exec = scope->before_exec,
		                      .inherit = thread->inherit != INHERIT_NONE };
	struct counter dummy;

	if (counter_open(&dummy, NULL, target, false) < 0)
		return;
	if (!target.on_exec)
		perf_group_enable(&dummy.fds, true);
	*vec_push(&clock->dummies) = dummy;
}

void inherited_clock_open(struct inherited_clock *clock, const struct scope *scope)
{
	if (clock->dummies.n || (!scope->pids.n && !scope->command) || scope_can_be_entered(scope) || !is_small(scope))
		return;

	scope_threads threads = scope_list_threads(scope, false);

	privilege_raise();
	for (size_t i = 0; i < threads.n && threads.n <= THREADS_MAX; i++) {
		if (!scope->has_cpus)
			open_dummy(clock, scope, &threads.at[i], -1);
		cpuset_each(cpu, &scope->cpus)
			open_dummy(clock, scope, &threads.at[i], cpu);
	}
	privilege_lower();
	vec_free(&threads);
}

static void read_dummies(struct inherited_clock *clock)
{
	struct reading reading;

	vec_each(dummy, &clock->dummies)
		if (counter_read(dummy, &reading) == 0)
			clock->later_ns += reading.time.running;
}

void inherited_clock_read(struct inherited_clock *clock)
{
	clock->read_at = clock->dummies.n ? clock_now() : 0;
	read_dummies(clock);
	clock->unexplained_ns += (int64_t)clock->later_ns;
	clock->later_ns = 0;
}

bool inherited_clock_is_ahead(const struct inherited_clock *clock)
{
	return clock->dummies.n && clock->unexplained_ns > SLACK_NS;
}

bool inherited_clock_may_be_ahead(struct inherited_clock *clock, const struct frame *frame)
{
	read_dummies(clock);
	return clock->dummies.n &&
	       (clock->unexplained_ns + (int64_t)clock->later_ns > SLACK_NS || frame_has_unwatched_time(frame));
}

void inherited_clock_settle(struct inherited_clock *clock, struct frame *frame)
{
	/* The source may be ahead by what ran while it read. Any more would hide later gaps. */
	uint64_t ahead_ns = clock->dummies.n ? (clock_now() - clock->read_at) * frame->cpus.n : 0;
	struct slice_key key = task_slice((struct task_id){ 0 });

	if (inherited_clock_is_ahead(clock)) {
		clock->has_missed_any = true;
		key.flags = SLICE_MISSED;
		frame_add_unwatched(frame, key, (uint64_t)clock->unexplained_ns);
		notices_add(&frame->notices, NOTICE_INFO,
		            "descendants ran that were not found: they ended between two looks, or their parents did");
	}
	/* The length of a gap is an estimate. Whatever it fell short by would show later, as a gap that never was. */
	if (clock->dummies.n && frame_has_unwatched_time(frame))
		inherited_clock_rebase(clock);
	clock->unexplained_ns = MAX(clock->unexplained_ns, -(int64_t)ahead_ns);
}

void inherited_clock_rebase(struct inherited_clock *clock)
{
	inherited_clock_read(clock);
	clock->unexplained_ns = 0;
}

void inherited_clock_close(struct inherited_clock *clock)
{
	vec_each(dummy, &clock->dummies)
		counter_close(dummy);
	vec_free(&clock->dummies);
}
