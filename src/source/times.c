/*
 * /proc has a task's times since its birth, wherever it spent them. So a change in them stands only as far as it agrees
 * with how long the source saw the task run in the scope: whatever is more, it brought with it.
 */
#include "source/times.h"

#include "base/clock.h"
#include "frame/check.h"
#include "machine/cgroups.h"

/* User and system time are each rounded down to a tick. */
#define GRAIN_NS (20 * NS_PER_MS)

struct proc_times {
	struct task_times times;
	uint64_t run_ns; /* by the scheduler's clock */
	uint64_t read_at;
	bool is_running; /* or ready to */
	bool runnable;   /* the same, where waits are wanted */
	uint64_t sleeps; /* while it is runnable: its voluntary switches */
};

struct timed_task {
	struct task_id id;
	struct proc_times
		last; /* its times as far as they have been shown or written off; zero for one not seen before */
	/* In the interval under way: */
	struct slice_key key;
	uint64_t ran_ns;
	bool ran, moved;
	bool has_gap; /* of unknown length */
};

struct times {
	const struct source_setup *setup;
	struct task_names *names;
	enum source_kind kind;
	bool wants_modes, wants_wait;
	VEC(struct timed_task) tasks;
	struct index index;
	size_t sweep_at;
};

static const struct task_times unknown = { COUNT_UNKNOWN, COUNT_UNKNOWN, COUNT_UNKNOWN };

/* A launched command's row stands for its descendants too, living and reaped. */
static bool read_family(const struct times *times, struct proc_times *now)
{
	pid_list pids = scope_processes(times->setup->scope);
	struct proc_stat stat;
	bool any = false;

	vec_each(pid, &pids) {
		if (procfs_stat(*pid, 0, &stat) < 0)
			continue;
		now->times.user_ns += stat.user_ns + stat.reaped_user_ns;
		now->times.system_ns += stat.system_ns + stat.reaped_system_ns;
		now->is_running |= stat.state == 'R';
		any = true;
	}
	vec_free(&pids);
	return any;
}

/* False if the task is gone. Of one that sleeps and did not run, only that is found out. */
static bool read_task(const struct times *times, struct task_id id, bool ran, struct proc_times *now)
{
	struct proc_schedstat schedstat;
	struct proc_stat stat;

	*now = (struct proc_times){ .times.wait_ns = COUNT_UNKNOWN };
	if (times->kind == SOURCE_LAUNCH)
		return read_family(times, now);
	if (procfs_stat(id.pid, id.tid, &stat) < 0 || scope_start(times->setup->scope, stat.start_ticks) > id.tid_start)
		return false;
	now->times.user_ns = stat.user_ns;
	now->times.system_ns = stat.system_ns;
	now->is_running = stat.state == 'R';
	now->runnable = times->wants_wait && stat.state == 'R' && procfs_voluntary_switches(id.tid, &now->sleeps) == 0;
	if (times->wants_wait && (ran || now->runnable) && procfs_schedstat(id.pid, id.tid, &schedstat) == 0) {
		now->times.wait_ns = schedstat.wait_ns;
		now->run_ns = schedstat.run_ns;
		now->read_at = clock_now();
	}
	return true;
}

static struct timed_task *find_or_add(struct times *times, struct task_id id)
{
	size_t at = index_add(&times->index, &id, sizeof(id), times->tasks.n);

	if (at == times->tasks.n)
		*vec_push(&times->tasks) = (struct timed_task){ .id = id, .key = task_slice(id) };
	return &times->tasks.at[at];
}

static void take_baselines(struct times *times)
{
	scope_threads threads = scope_list_threads(times->setup->scope, true);

	vec_each(thread, &threads) {
		struct timed_task *task = find_or_add(times, task_names_older(times->names, thread->pid, thread->tid));

		read_task(times, task->id, true, &task->last);
	}
	vec_free(&threads);
}

struct times *times_new(const struct source_setup *setup, enum source_kind kind, struct task_names *names)
{
	struct times wish = { .setup = setup, .kind = kind, .names = names };

	vec_each(member, &setup->layout->members) {
		wish.wants_modes |= member->kind == MEMBER_USER_TIME || member->kind == MEMBER_SYSTEM_TIME;
		wish.wants_wait |= member->kind == MEMBER_RUNQUEUE_TIME;
	}
	if (!wish.wants_modes && !wish.wants_wait)
		return NULL;

	struct times *times = mem_alloc(1, sizeof(*times));

	*times = wish;
	if (kind != SOURCE_CPU && !setup->scope->before_exec && !setup->scope->has_cpus)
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

		if (!member_is_task_time(&frame->layout->members.at[m]) || !ns)
			continue;
		/* In a slice of its own, so that a sum of intervals keeps what is known. */
		own.flags = ns == COUNT_UNKNOWN ? SLICE_MISSED : 0;
		slice_counts(frame, frame_add_slice(frame, own))[m] = ns;
	}
}

/* Gives lower bounds, and returns whether they are exact. */
static bool share_modes(const struct times *times, const struct frame *frame, struct timed_task *task,
                        const struct proc_times *now, struct task_times *change)
{
	struct task_times *last = &task->last.times;
	uint64_t user = since(now->times.user_ns, last->user_ns), system = since(now->times.system_ns, last->system_ns);
	uint64_t slack = GRAIN_NS + frame_check_slack(task->ran_ns) + (now->is_running ? frame->skew_ns : 0);
	bool is_family = times->kind == SOURCE_LAUNCH;
	uint64_t most = is_family ? UINT64_MAX : frame->interval_ns;
	/* The scheduler leaves out interrupts and stolen time, and a command's groups the ends of its processes. */
	bool agrees = user + system <= (is_family ? 2 * task->ran_ns : task->ran_ns) + slack &&
	              user + system + slack >= task->ran_ns / 2;
	/* They are another thread's, which has taken over the id by an exec; or a command has lost an orphan's. */
	bool went_back =
		now->times.user_ns + now->times.system_ns + (is_family ? slack : 0) < last->user_ns + last->system_ns;

	if (!agrees || went_back || task->has_gap) {
		uint64_t brought = since(user + system, went_back ? 0 : task->ran_ns);

		change->user_ns = MIN(since(user, brought), most);
		change->system_ns = MIN(since(system, brought), most - change->user_ns);
		last->user_ns = now->times.user_ns;
		last->system_ns = now->times.system_ns;
		return false;
	}

	/* What rounding puts past the end of the interval waits for the next. */
	change->user_ns = MIN(user, most);
	change->system_ns = MIN(system, most - change->user_ns);
	last->user_ns += change->user_ns;
	last->system_ns += change->system_ns;
	return true;
}

/* Likewise. The kernel adds a wait up only when it ends, but a task that never slept has waited whenever it did not
 * run. */
static bool share_wait(const struct frame *frame, struct timed_task *task, const struct proc_times *now,
                       uint64_t *change)
{
	struct proc_times *last = &task->last;
	uint64_t slack = frame_check_slack(frame->interval_ns), ran = since(now->run_ns, last->run_ns);
	uint64_t ended = since(now->times.wait_ns, last->times.wait_ns), span = MAX(now->read_at - last->read_at, 1);
	/* /proc is read a little after the counters, so this is a share of the interval. */
	uint64_t rest = (uint64_t)((double)since(span, ran) / (double)span * (double)frame->interval_ns);
	bool stayed = ran <= task->ran_ns + slack + frame->skew_ns && last->times.wait_ns != COUNT_UNKNOWN;
	bool never_slept = last->runnable && now->runnable && last->sleeps == now->sleeps;

	if (now->times.wait_ns == COUNT_UNKNOWN)
		return false;
	if (stayed && never_slept && (ended > rest + slack || rest > ended + slack))
		*change = rest;
	else if (stayed && ended <= since(frame->interval_ns, task->ran_ns) + slack + frame->skew_ns)
		*change = MIN(ended, frame->interval_ns);
	else
		stayed = false;
	last->read_at = now->read_at;
	last->times.wait_ns =
		now->runnable && stayed ? MAX(last->times.wait_ns + *change, now->times.wait_ns) : now->times.wait_ns;
	last->run_ns = now->run_ns;
	/* One that woke and has yet to run has waited for some unknown part of the interval. */
	return stayed && (never_slept || task->ran);
}

static void explain_unknown(struct frame *frame)
{
	notices_add(&frame->notices, NOTICE_INFO,
	            "times from /proc are incomplete for tasks that exited, entered the scope or began a long wait in "
	            "the interval");
}

static bool is_in_scope(const struct times *times, struct timed_task *task)
{
	const struct scope *scope = times->setup->scope;
	char *path = cgroups_of_thread(task->id.pid, task->id.tid);
	bool admitted = scope_admits(scope, task->id.pid, path) > 0;

	free(path);
	return admitted;
}

static void add_task(struct times *times, struct frame *frame, struct timed_task *task)
{
	struct task_times change = { 0 }, lacking = unknown;
	struct proc_times now;
	bool readable = read_task(times, task->id, task->ran, &now);

	if (!task->ran && !(readable && now.runnable && is_in_scope(times, task))) {
		task->last.runnable = false;
		return;
	}
	if (!task->ran)
		task_names_note(times->names, task->id);
	if (readable && share_modes(times, frame, task, &now, &change))
		lacking.user_ns = lacking.system_ns = 0;
	if (readable && share_wait(frame, task, &now, &change.wait_ns))
		lacking.wait_ns = 0;
	task->last.runnable = now.runnable;
	task->last.sleeps = now.sleeps;
	if (task->moved)
		lacking = unknown;
	else
		times_add(frame, task->key, change);
	times_add(frame, task->key, lacking);
	if ((times->wants_modes && lacking.user_ns) ||
	    (times->wants_wait && lacking.wait_ns && times->kind != SOURCE_LAUNCH))
		explain_unknown(frame);
}

static void sweep(struct times *times)
{
	size_t kept = 0;

	index_free(&times->index);
	vec_each(task, &times->tasks) {
		if (!procfs_has_thread(task->id.pid, task->id.tid))
			continue;
		index_add(&times->index, &task->id, sizeof(task->id), kept);
		times->tasks.at[kept++] = *task;
	}
	times->tasks.n = kept;
	times->sweep_at = kept + kept / 4;
}

/* /proc does not say on which CPU the time was spent, nor in which of two cgroups. */
static void note_slice(struct times *times, struct frame *frame, struct slice slice)
{
	if (slice.key.kind == SLICE_OTHER || times->setup->scope->has_cpus) {
		times_add(frame, slice.key, unknown);
		explain_unknown(frame);
		return;
	}

	struct timed_task *task = find_or_add(times, slice_task(&slice.key));

	slice.key.cpu = -1;
	if (task->ran && task->key.cgroup != slice.key.cgroup) {
		task->moved = true;
		times_add(frame, slice.key, unknown);
	}
	task->key = task->ran ? task->key : slice.key;
	task->ran = true;
	task->has_gap |= slice.key.flags && slice.cpu_ns && slice.cpu_ns < NS_PER_US;
	task->ran_ns += slice.cpu_ns;
}

/* A thread that execs takes over its leader's id, and brings its own times. */
static void rebase_leader(struct times *times, struct task_id id)
{
	size_t at = index_find(&times->index, &(struct task_id[]){ task_leader(id) }, sizeof(id));

	if (id.tid != id.pid && at != INDEX_NONE && !times->tasks.at[at].ran && !procfs_has_thread(id.pid, id.tid))
		read_task(times, task_leader(id), true, &times->tasks.at[at].last);
}

void times_fill(struct times *times, struct frame *frame)
{
	size_t n_slices = frame->slices.n;

	if (times->wants_wait &&
	    (times->kind == SOURCE_LAUNCH || times->kind == SOURCE_CPU || times->setup->scope->has_cpus))
		notices_add(&frame->notices, NOTICE_PROBLEM,
		            "runqueue_time is known only thread by thread, on all CPUs: use --view thread");
	for (size_t i = 0; i < n_slices; i++)
		if (frame->slices.at[i].key.kind == SLICE_TASK || frame->slices.at[i].key.kind == SLICE_OTHER)
			note_slice(times, frame, frame->slices.at[i]);
	vec_each(task, &times->tasks)
		if (task->ran || times->wants_wait)
			add_task(times, frame, task);
	vec_each(task, &times->tasks)
		if (task->ran)
			rebase_leader(times, task->id);
	vec_each(task, &times->tasks) {
		task->ran = task->moved = task->has_gap = false;
		task->ran_ns = 0;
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
