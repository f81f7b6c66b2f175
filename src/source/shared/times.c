/*
 * /proc has a task's times since its birth, wherever it spent them. So a change in them stands only as far as it agrees
 * with how long the source saw the task run in the scope: whatever is more, it brought with it.
 */
#include "source/shared/times.h"

#include "base/clock.h"
#include "base/keyed.h"
#include "frame/check.h"
#include "frame/task_stats.h"
#include "machine/cgroups.h"
#include "machine/thread_wait.h"
#include "source/shared/proc_times.h"
#include "source/shared/tick_check.h"

/* User and system time are each rounded down to a tick. */
#define GRAIN_NS (20 * NS_PER_MS)

struct timed_task {
	struct task_id id;
	struct proc_times
		last; /* its times as far as they have been shown or written off; zero for one not seen before */
	enum wait_state reason; /* why it has been blocked since it last ran; WAIT_RUNNING until that is looked up */
	bool is_known;          /* it was in the scope at the last reading */
	bool migrated_before;   /* in the last interval in which it ran, at whose end it slept */
	/* In the interval under way: */
	struct slice_key key;
	uint64_t ran_ns;
	uint64_t unsplit_ns; /* of a command: by so much its user and system time differ from their true sum */
	bool ran, moved;
	bool has_gap;         /* of unknown length */
	bool may_be_replaced; /* of a leader: a thread has gone, perhaps by an exec that took this id */
};

struct times {
	const struct source_setup *setup;
	const struct source_context *context;
	enum source_kind kind;
	unsigned members;
	struct proc_times_reader reader;
	KEYED(struct timed_task, id) tasks;
	size_t n_after_sweep;
	struct tick_check tick_check;
};

static struct timed_task *find_or_add(struct times *times, struct task_id id)
{
	struct timed_task *task = keyed_find(&times->tasks, id);

	if (task)
		return task;
	task = keyed_add(&times->tasks, id);
	task->key = task_slice(id);
	task->reason = WAIT_RUNNING;
	return task;
}

/* Later on, for threads that have entered the scope in their sleep. */
static void take_baselines(struct times *times, bool at_start)
{
	const struct scope *scope = times->setup->scope;
	scope_threads threads = scope_list_threads(scope, true);

	vec_each(thread, &threads) {
		struct task_id id = task_names_older(times->context->task_names, thread->pid, thread->tid);

		if (!at_start && task_is_replaced(scope, id))
			continue;

		size_t known = times->tasks.n;
		struct timed_task *task = find_or_add(times, id);

		if (times->tasks.n > known)
			task->is_known = proc_times_read(&times->reader, task->id, true, &task->last) && at_start;
		if (at_start && (times->members & MEMBERS_OF_MODES))
			tick_check_start(&times->tick_check, id.pid);
	}
	vec_free(&threads);
}

struct times *times_new(const struct source_context *context, enum source_kind kind)
{
	const struct source_setup *setup = &context->setup;
	unsigned members = task_stats_wanted(setup->layout) & ~context->served;

	if (!members)
		return NULL;

	struct times *times = mem_alloc(1, sizeof(*times));

	*times = (struct times){ .setup = setup, .context = context, .kind = kind, .members = members };
	times->reader = proc_times_reader_new(setup->scope, members, kind == SOURCE_LAUNCH);
	if (kind != SOURCE_CPU && !setup->scope->before_exec && !setup->scope->has_cpus)
		take_baselines(times, true);
	return times;
}

/* Gives lower bounds, and returns whether they are exact. */
static bool share_modes(const struct times *times, const struct frame *frame, struct timed_task *task,
                        const struct proc_times *now, struct task_stats *stats)
{
	uint64_t *change = stats->of;
	struct proc_stat *last = &task->last.stat;
	uint64_t user = since(now->stat.user_ns, last->user_ns), system = since(now->stat.system_ns, last->system_ns);
	uint64_t slack = GRAIN_NS + frame_check_slack(task->ran_ns) + (now->is_running ? frame->skew_ns : 0);
	bool is_family = times->kind == SOURCE_LAUNCH;
	uint64_t most = is_family ? UINT64_MAX : frame->interval_ns;
	uint64_t used = is_family ? since(now->used_ns, task->last.used_ns) : user + system;
	/* The scheduler leaves out interrupts and stolen time, and a command's groups the ends of its processes. */
	bool agrees = used <= (is_family ? 2 * task->ran_ns : task->ran_ns) + slack && used + slack >= task->ran_ns / 2;
	/* They are another thread's, which has taken over the id by an exec; or a command has lost an orphan's. */
	bool went_back =
		now->stat.user_ns + now->stat.system_ns + (is_family ? slack : 0) < last->user_ns + last->system_ns;

	if (!agrees || went_back || task->has_gap) {
		uint64_t brought = since(user + system, went_back ? 0 : task->ran_ns);

		change[MEMBER_USER_TIME] = MIN(since(user, brought), most);
		change[MEMBER_SYSTEM_TIME] = MIN(since(system, brought), most - change[MEMBER_USER_TIME]);
		last->user_ns = now->stat.user_ns;
		last->system_ns = now->stat.system_ns;
		task->last.used_ns = now->used_ns;
		return false;
	}

	/* Rounded down to /proc's steps, the times of many tasks that ran briefly would add up to nothing. */
	task_stats_split_run_time(stats, is_family ? used : MIN(task->ran_ns, most),
	                          (struct mode_times){ user, system },
	                          (struct mode_times){ now->stat.user_ns, now->stat.system_ns }, now->stat.is_kernel);
	task->unsplit_ns = MAX(used, user + system) - MIN(used, user + system);
	task->last.used_ns = MAX(task->last.used_ns, now->used_ns);
	last->user_ns += user;
	last->system_ns += system;
	return true;
}

static bool never_slept_between(const struct proc_times *last, const struct proc_times *now)
{
	return last->runnable && now->runnable && last->sleeps == now->sleeps;
}

/* Likewise. The kernel adds a wait up only when it ends, but a task that never slept has waited whenever it did not
 * run. */
static bool share_wait(const struct frame *frame, struct timed_task *task, const struct proc_times *now,
                       uint64_t *change)
{
	struct proc_times *last = &task->last;
	uint64_t slack = frame_check_slack(frame->interval_ns), ran = since(now->run_ns, last->run_ns);
	uint64_t ended = since(now->wait_ns, last->wait_ns), span = MAX(now->read_at - last->read_at, 1);
	/* /proc is read a little after the counters, so this is a share of the interval. */
	uint64_t rest = (uint64_t)((double)since(span, ran) / (double)span * (double)frame->interval_ns);
	/* The last reading was held up, and took a part of this interval with it. */
	bool starts_late = span + slack + frame->skew_ns < frame->interval_ns;
	bool stayed = ran <= task->ran_ns + slack + frame->skew_ns && last->wait_ns != COUNT_UNKNOWN && !starts_late &&
	              !task->has_gap;
	bool never_slept = never_slept_between(last, now);

	if (now->wait_ns == COUNT_UNKNOWN)
		return false;
	if (stayed && never_slept && (ended > rest + slack || rest > ended + slack))
		*change = rest;
	else if (stayed && ended <= since(frame->interval_ns, task->ran_ns) + slack + frame->skew_ns)
		*change = MIN(ended, frame->interval_ns);
	else
		stayed = false;
	last->read_at = now->read_at;
	last->wait_ns = now->runnable && stayed ? MAX(last->wait_ns + *change, now->wait_ns) : now->wait_ns;
	last->run_ns = now->run_ns;
	/* One that woke and has yet to run has waited for some unknown part of the interval. */
	return stayed && (never_slept || task->ran);
}

/* `whole`: the task's CPU time says that it was in the scope all along. */
static bool share_io(struct timed_task *task, const struct proc_times *now, bool whole, uint64_t *change)
{
	struct proc_times *last = &task->last;

	whole &= !now->lacks_io && !last->lacks_io && now->read_bytes >= last->read_bytes &&
	         now->write_bytes >= last->write_bytes;
	whole &= !task->may_be_replaced ||
	         (now->read_bytes == last->read_bytes && now->write_bytes == last->write_bytes);
	change[MEMBER_READ_BYTES] = whole ? now->read_bytes - last->read_bytes : 0;
	change[MEMBER_WRITE_BYTES] = whole ? now->write_bytes - last->write_bytes : 0;
	last->read_bytes = now->read_bytes;
	last->write_bytes = now->write_bytes;
	last->lacks_io = now->lacks_io;
	return whole;
}

static uint64_t age_ns_of(const struct proc_times *now)
{
	return (procfs_ticks_now() - now->stat.start_ticks) * procfs_tick_ns();
}

/* It was born before the interval and was not in the scope at its start, so its totals are in part from outside. */
static bool has_entered(const struct times *times, const struct frame *frame, const struct timed_task *task,
                        const struct proc_times *now)
{
	return scope_can_be_entered(times->setup->scope) && !task->is_known &&
	       age_ns_of(now) > frame->interval_ns + frame->skew_ns;
}

/* The rest of its life in the interval it was blocked. /proc says what for only of the wait that is under way. */
static void share_blocked(const struct frame *frame, const struct timed_task *task, const struct proc_times *now,
                          struct task_stats *stats)
{
	uint64_t age_ns = age_ns_of(now);

	if ((!task->is_known && age_ns > frame->interval_ns + frame->skew_ns) || now->stat.is_exiting)
		return;
	stats->lacking &= ~MEMBERS_OF_BLOCKING;
	if (!never_slept_between(&task->last, now))
		task_stats_add_wait(
			stats, WAIT_UNSURE,
			since(MIN(age_ns, frame->interval_ns), task->ran_ns + stats->of[MEMBER_RUNQUEUE_TIME]));
}

static void add_stats(const struct times *times, struct frame *frame, struct slice_key key, struct task_stats stats)
{
	/* Where it could not be known of any task, times_fill says so. */
	unsigned knowable = MEMBERS_OF_MODES | MEMBERS_OF_IO | (times->kind == SOURCE_LAUNCH ? 0 : MEMBERS_OF_WAITS);

	task_stats_keep(&stats, times->members);
	frame_add_stats(frame, key, &stats);
	if (stats.lacking & knowable & (MEMBERS_OF_REASONS | MEMBER_BIT(MEMBER_RUNQUEUE_MAX)))
		notices_add(&frame->notices, NOTICE_INFO,
		            "%s, the reason for a wait is known only if it lasts the whole interval%s",
		            times->context->why_unserved ?: "without BPF",
		            times->members & MEMBER_BIT(MEMBER_RUNQUEUE_MAX) ? ", and runqueue_max is not" : "");
	if (stats.lacking & knowable & MEMBER_BIT(MEMBER_THROTTLED_TIME))
		notices_add(&frame->notices, NOTICE_INFO, "throttled_time is known only with BPF");
	if (stats.lacking & knowable & ~(MEMBERS_OF_REASONS | MEMBERS_OF_SINGLE_WAITS))
		notices_add(&frame->notices, NOTICE_INFO,
		            "times from /proc are incomplete for tasks that exited, entered the scope or began a long "
		            "wait in "
		            "the interval");
}

/* For a task that did not run, and so has no slice to say where it is. */
static bool locate(const struct times *times, struct frame *frame, struct timed_task *task)
{
	const struct scope *scope = times->setup->scope;
	char *path = scope->cgroup || times->context->cgroups ? cgroups_of_thread(task->id.pid, task->id.tid) : NULL;
	bool admitted = scope_admits(scope, task->id.pid, path) > 0;
	uint64_t cgroup = cgroup_table_id(times->context->cgroups, path);

	task->moved = task->is_known && (!admitted || (task->key.cgroup && task->key.cgroup != cgroup));
	if (task->moved)
		add_stats(times, frame, task->key, (struct task_stats){ .lacking = MEMBERS_OF_WAITS });
	task->key.cgroup = cgroup;
	free(path);
	return admitted;
}

/* /proc is read after the interval, so the wait that it shows is that one only if the thread has still not run. */
static enum wait_state read_reason(const struct timed_task *task, const struct proc_times *now)
{
	enum wait_state reason = thread_wait_read(task->id.pid, task->id.tid, &now->stat).state;
	struct proc_schedstat clocks;
	bool has_run = task->is_known && procfs_schedstat(task->id.pid, task->id.tid, &clocks) == 0 &&
	               clocks.run_ns != task->last.run_ns;

	return has_run ? WAIT_RUNNING : reason;
}

/* It is as it was when it last ran. */
static struct task_stats stats_of_sleeper(const struct times *times, const struct frame *frame, struct timed_task *task,
                                          const struct proc_times *now)
{
	struct task_stats stats = { .lacking = task->is_known ? 0 : MEMBERS_OF_BLOCKING };

	if (task->reason == WAIT_RUNNING && (times->members & MEMBERS_OF_REASONS))
		task->reason = read_reason(task, now);
	if (task->is_known)
		task_stats_add_wait(&stats, MIN(task->reason, WAIT_UNSURE), frame->interval_ns);
	if (task->reason >= WAIT_RUNQUEUE)
		task->reason = WAIT_RUNNING;
	return stats;
}

static struct task_stats stats_of_runner(const struct times *times, const struct frame *frame, struct timed_task *task,
                                         const struct proc_times *now)
{
	struct task_stats stats = { .lacking = MEMBERS_OF_TASKS };
	bool whole = share_modes(times, frame, task, now, &stats);

	task->reason = WAIT_RUNNING;
	stats.lacking &= whole ? ~MEMBERS_OF_MODES : ~0;
	if (!task->ran || share_io(task, now, whole && !has_entered(times, frame, task, now), stats.of))
		stats.lacking &= ~MEMBERS_OF_IO;
	if (now->lacks_children)
		stats.lacking |= MEMBERS_OF_MODES | MEMBERS_OF_IO;
	if (!share_wait(frame, task, now, &stats.of[MEMBER_RUNQUEUE_TIME]))
		return stats;
	stats.lacking &= ~(stats.of[MEMBER_RUNQUEUE_TIME] ? MEMBER_BIT(MEMBER_RUNQUEUE_TIME) : MEMBERS_OF_RUNQUEUE);
	if (whole)
		share_blocked(frame, task, now, &stats);
	return stats;
}

/* A move in one interval may spoil a sleep that ends in the next. */
static void doubt_waits(const struct times *times, struct frame *frame, struct timed_task *task,
                        const struct proc_times *now, const struct task_stats *stats)
{
	unsigned spoilt =
		MEMBER_BIT(MEMBER_RUNQUEUE_TIME) | MEMBER_BIT(MEMBER_BLOCKED_TIME) | MEMBER_BIT(MEMBER_OTHER_TIME);
	bool migrated = now->migrations != task->last.migrations || now->migrations == COUNT_UNKNOWN;

	if ((migrated || task->migrated_before) && !never_slept_between(&task->last, now))
		frame_add_error(frame, task->key, spoilt & times->members, stats->of[MEMBER_RUNQUEUE_TIME]);
	task->last.migrations = now->migrations;
	task->migrated_before = migrated && !now->runnable;
}

/* /proc hides how many ticks met a thread, so it is in doubt as far as its process is. */
static void doubt_modes(struct times *times, struct frame *frame, const struct timed_task *task,
                        const struct task_stats *stats)
{
	unsigned modes = times->members & MEMBERS_OF_MODES & ~stats->lacking;
	/* One process's rounding is in the frame's grain. */
	uint64_t doubted_ns = task->unsplit_ns > GRAIN_NS ? task->unsplit_ns : 0;
	pid_list pids = { 0 };

	if (!modes)
		return;
	if (times->kind == SOURCE_LAUNCH)
		pids = scope_processes(times->setup->scope);
	else
		*vec_push(&pids) = task->id.pid;
	vec_each(pid, &pids)
		doubted_ns += tick_check_in_step_ns(&times->tick_check, frame, *pid);
	vec_free(&pids);
	frame_add_error(frame, task->key, modes,
	                MIN(doubted_ns, stats->of[MEMBER_USER_TIME] + stats->of[MEMBER_SYSTEM_TIME]));
}

static void add_task(struct times *times, struct frame *frame, struct timed_task *task)
{
	struct task_stats stats = { .lacking = MEMBERS_OF_TASKS };
	struct proc_times now;
	bool readable = proc_times_read(&times->reader, task->id, task->ran, &now);
	bool sleeps = readable && !task->ran && !now.runnable && now.stat.state != 'Z' && times->kind != SOURCE_LAUNCH;
	bool counts = task->ran || ((now.runnable || (sleeps && (times->members & MEMBERS_OF_BLOCKING))) &&
	                            locate(times, frame, task));

	if (counts && readable)
		stats = sleeps ? stats_of_sleeper(times, frame, task, &now) : stats_of_runner(times, frame, task, &now);
	if (counts && readable && !sleeps && !task->moved && now.wait_ns != COUNT_UNKNOWN)
		doubt_waits(times, frame, task, &now, &stats);
	task->last.runnable = counts && now.runnable;
	task->last.sleeps = now.sleeps;
	task->is_known = counts || (task->is_known && !(times->members & MEMBERS_OF_BLOCKING));
	if (!counts)
		return;
	if (!task->ran)
		task_names_list(times->context->task_names, task->id, now.runnable);
	if (task->moved)
		stats = (struct task_stats){ .lacking = MEMBERS_OF_TASKS };
	if (task->ran)
		doubt_modes(times, frame, task, &stats);
	stats.lacking |= MEMBERS_OF_SYSCALLS | MEMBERS_OF_LIFE;
	add_stats(times, frame, task->key, stats);
}

static bool is_alive(void *item, void *unused)
{
	const struct timed_task *task = item;

	(void)unused;
	return !task_has_exited(task->id.pid, task->id.tid);
}

/* Such a gap is noted as a nanosecond. That of a move has no cgroup, and may have been added to other missed time. */
static bool is_gap_of_unknown_length(const struct times *times, const struct slice *slice)
{
	return slice->key.flags && slice->cpu_ns &&
	       (slice->cpu_ns < NS_PER_US || (scope_can_be_entered(times->setup->scope) && !slice->key.cgroup));
}

/* /proc does not say on which CPU the time was spent, nor in which of two cgroups. */
static void note_slice(struct times *times, struct frame *frame, struct slice slice)
{
	if (slice.key.kind == SLICE_OTHER || times->setup->scope->has_cpus) {
		add_stats(times, frame, slice.key, (struct task_stats){ .lacking = MEMBERS_OF_TASKS });
		return;
	}

	struct timed_task *task = find_or_add(times, slice_task(&slice.key));

	slice.key.cpu = -1;
	if (task->ran && task->key.cgroup != slice.key.cgroup) {
		task->moved = true;
		add_stats(times, frame, slice.key, (struct task_stats){ .lacking = MEMBERS_OF_TASKS });
	}
	task->key = task->ran ? task->key : slice.key;
	task->ran = true;
	task->has_gap |= is_gap_of_unknown_length(times, &slice);
	task->ran_ns += slice.cpu_ns;
}

/* A thread that has gone may have made an exec, by which it takes over its leader's id and brings its own totals. */
static void warn_leader(struct times *times, const struct timed_task *task)
{
	struct task_id id = task->id;
	struct timed_task *leader = id.tid == id.pid ? NULL : keyed_find(&times->tasks, task_leader(id));

	if (leader && (!leader->ran || (times->members & MEMBERS_OF_IO)) && task_has_exited(id.pid, id.tid))
		leader->may_be_replaced = true;
}

/* True if the task ran in this slice. The other slices hold only waits. */
static bool is_of_running(const struct frame *frame, size_t at)
{
	for (size_t g = 0; g < frame->layout->groups.n; g++)
		if (slice_times(frame, &frame->slices.at[at])[g].enabled)
			return true;
	return frame->slices.at[at].cpu_ns;
}

void times_fill(struct times *times, struct frame *frame)
{
	size_t n_slices = frame->slices.n;

	/* /proc has the times in coarser steps than the kernel. */
	if (times->members & MEMBERS_OF_MODES)
		frame->grain.tick_ns = MAX(frame->grain.tick_ns, procfs_tick_ns());
	if ((times->members & MEMBERS_OF_WAITS) &&
	    (times->kind == SOURCE_LAUNCH || times->kind == SOURCE_CPU || times->setup->scope->has_cpus))
		notices_add(&frame->notices, NOTICE_INFO,
		            "runqueue_time and blocked_time are known only thread by thread, on all CPUs: use --view "
		            "thread");
	if (times->members & MEMBERS_OF_LIFE) {
		frame_add_lacking(frame, task_slice((struct task_id){ 0 }), MEMBERS_OF_LIFE);
		notices_add(&frame->notices, NOTICE_INFO,
		            "elapsed_time and weighted_time are known only from the BPF source, on all CPUs");
	}
	if (times->members & MEMBERS_OF_SYSCALLS) {
		frame_add_lacking(frame, task_slice((struct task_id){ 0 }), MEMBERS_OF_SYSCALLS);
		if (times->context->why_unserved && !times->setup->scope->has_cpus)
			notices_add(&frame->notices, NOTICE_PROBLEM, "%s, system calls cannot be followed",
			            times->context->why_unserved);
		else
			notices_add(&frame->notices, NOTICE_PROBLEM,
			            "system calls are followed only by the BPF source, on all CPUs");
	}
	for (size_t i = 0; i < n_slices; i++)
		if ((frame->slices.at[i].key.kind == SLICE_TASK || frame->slices.at[i].key.kind == SLICE_OTHER) &&
		    is_of_running(frame, i))
			note_slice(times, frame, frame->slices.at[i]);
	if ((times->members & MEMBERS_OF_BLOCKING) && times->setup->scope->cgroup && !times->setup->scope->has_cpus)
		take_baselines(times, false);
	vec_each(task, &times->tasks)
		if (task->ran)
			warn_leader(times, task);
	vec_each(task, &times->tasks)
		if (task->ran || (times->members & MEMBERS_OF_WAITS))
			add_task(times, frame, task);
	vec_each(task, &times->tasks)
		if (task->may_be_replaced && !task->ran)
			proc_times_read(&times->reader, task->id, true, &task->last);
	tick_check_next(&times->tick_check);
	vec_each(task, &times->tasks) {
		task->ran = task->moved = task->has_gap = task->may_be_replaced = false;
		task->ran_ns = task->unsplit_ns = 0;
	}
	if (task_sweep_is_due(times->tasks.n, times->n_after_sweep)) {
		keyed_sweep(&times->tasks, is_alive, NULL);
		times->n_after_sweep = times->tasks.n;
	}
}

void times_free(struct times *times)
{
	if (!times)
		return;
	keyed_free(&times->tasks);
	tick_check_free(&times->tick_check);
	free(times);
}
