#include "source/times.h"

#include "machine/procfs.h"

struct timed_task {
	pid_t tid;
	struct task_times last;
	unsigned interval; /* the last in which it was read */
};

struct times {
	const struct source_setup *setup;
	enum source_kind kind;
	bool wants_modes, wants_wait;
	unsigned interval;
	VEC(struct timed_task) tasks;
	struct index index;
	size_t sweep_at;
};

static const struct task_times unknown = { COUNT_UNKNOWN, COUNT_UNKNOWN, COUNT_UNKNOWN };

/* A launched command's row stands for its descendants too, whose times arrive as they are reaped. */
static struct task_times read_times(const struct times *times, pid_t pid, pid_t tid)
{
	struct task_times now = unknown;
	bool whole = times->kind == SOURCE_LAUNCH;
	struct proc_schedstat schedstat;
	struct proc_stat stat;

	if (times->wants_modes && procfs_stat(pid, whole ? 0 : tid, &stat) == 0) {
		now.user_ns = stat.user_ns + (whole ? stat.reaped_user_ns : 0);
		now.system_ns = stat.system_ns + (whole ? stat.reaped_system_ns : 0);
	}
	if (times->wants_wait && !whole && procfs_schedstat(pid, tid, &schedstat) == 0)
		now.wait_ns = schedstat.wait_ns;
	return now;
}

/* One that is not known was born after the start, with no time behind it. */
static struct timed_task *find_or_add(struct times *times, pid_t tid)
{
	size_t at = index_add(&times->index, &tid, sizeof(tid), times->tasks.n);

	if (at == times->tasks.n)
		vec_push(&times->tasks)->tid = tid;
	return &times->tasks.at[at];
}

static void take_baselines(struct times *times)
{
	const struct scope *scope = times->setup->scope;

	if (scope->before_exec)
		return;
	if (times->kind == SOURCE_LAUNCH) {
		find_or_add(times, scope->command)->last = read_times(times, scope->command, scope->command);
		return;
	}

	/* Of all candidates, since one may be admitted later. */
	scope_threads threads = scope_list_threads(scope, false);

	vec_each(thread, &threads)
		find_or_add(times, thread->tid)->last = read_times(times, thread->pid, thread->tid);
	vec_free(&threads);
}

struct times *times_new(const struct source_setup *setup, enum source_kind kind)
{
	struct times wish = { .setup = setup, .kind = kind };

	vec_each(member, &setup->layout->members) {
		wish.wants_modes |= member->kind == MEMBER_USER_TIME || member->kind == MEMBER_SYSTEM_TIME;
		wish.wants_wait |= member->kind == MEMBER_RUNQUEUE_TIME;
	}
	if (!wish.wants_modes && !wish.wants_wait)
		return NULL;

	struct times *times = mem_alloc(1, sizeof(*times));

	*times = wish;
	if (kind != SOURCE_CPU)
		take_baselines(times);
	return times;
}

void times_add(struct frame *frame, struct slice_key key, struct task_times change)
{
	for (size_t m = 0; m < frame->layout->members.n; m++) {
		enum member_kind kind = frame->layout->members.at[m].kind;
		uint64_t ns = kind == MEMBER_USER_TIME     ? change.user_ns
		              : kind == MEMBER_SYSTEM_TIME ? change.system_ns
		                                           : change.wait_ns;
		struct slice_key own = key;

		if (kind == MEMBER_COUNTER || kind == MEMBER_DURATION)
			continue;
		/* In a slice of its own, so that a sum of intervals keeps what is known. */
		own.flags = ns == COUNT_UNKNOWN ? SLICE_MISSED : 0;
		slice_counts(frame, frame_add_slice(frame, own))[m] = ns;
	}
}

static uint64_t advance(uint64_t *last, uint64_t now)
{
	/* A time that went back is that of another thread with the same id. */
	uint64_t change = now == COUNT_UNKNOWN || now < *last ? COUNT_UNKNOWN : now - *last;

	*last = now;
	return change;
}

static void sweep(struct times *times)
{
	size_t kept = 0;

	index_free(&times->index);
	vec_each(task, &times->tasks) {
		if (!procfs_exists(task->tid))
			continue;
		index_add(&times->index, &task->tid, sizeof(task->tid), kept);
		times->tasks.at[kept++] = *task;
	}
	times->tasks.n = kept;
	times->sweep_at = kept + kept / 4;
}

void times_fill(struct times *times, struct frame *frame)
{
	size_t n_slices = frame->slices.n;

	times->interval++;
	if (times->wants_wait &&
	    (times->kind == SOURCE_LAUNCH || times->kind == SOURCE_CPU || times->setup->scope->has_cpus))
		notices_add(&frame->notices, NOTICE_PROBLEM,
		            "runqueue_time is known only thread by thread, on all CPUs: use --view thread");
	for (size_t i = 0; i < n_slices; i++) {
		struct slice_key key = frame->slices.at[i].key;
		struct task_times change = unknown;

		if (key.kind != SLICE_TASK && key.kind != SLICE_OTHER)
			continue;
		/* /proc does not say on which CPU the time was spent. */
		if (key.kind == SLICE_TASK && !times->setup->scope->has_cpus) {
			struct timed_task *task = find_or_add(times, key.tid);

			if (task->interval == times->interval)
				continue;

			struct task_times now = read_times(times, key.pid, key.tid);

			task->interval = times->interval;
			change.user_ns = advance(&task->last.user_ns, now.user_ns);
			change.system_ns = advance(&task->last.system_ns, now.system_ns);
			change.wait_ns = advance(&task->last.wait_ns, now.wait_ns);
			key.cpu = -1;
		}
		times_add(frame, key, change);
	}
	if (times->tasks.n > times->sweep_at)
		sweep(times);
}

void times_free(struct times *times)
{
	if (!times)
		return;
	vec_free(&times->tasks);
	index_free(&times->index);
	free(times);
}
