/*
 * The per-thread source: groups on each thread that /proc lists. It cannot catch every thread, so it measures what it
 * missed against the process's CPU clock, and against the time of the children that were reaped.
 */
#include "base/clock.h"
#include "source/fd_budget.h"
#include "source/idle_skip.h"
#include "source/reaping.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define TEND_EVERY_NS (25 * NS_PER_MS)
#define TEND_IDLE_EVERY_NS (100 * NS_PER_MS)
#define TEND_COST_SHARE 400           /* looking for new threads may take this fraction of one CPU */
#define EXIT_COST_NS 500000           /* a thread runs on for a while after its events are taken away */
#define CLOCK_LAG_NS (10 * NS_PER_MS) /* a tick at the slowest rate */

struct thread_source {
	struct source_context *context;
	struct counters_plan plan;
	struct task_list task_list;
	struct fd_budget budget;
	struct reaping reaping;
	uint64_t next_tend, read_at;
};

static void update_budget(struct thread_source *source, bool may_evict)
{
	struct fd_budget *budget = &source->budget;

	*budget = fd_budget_update(&source->task_list, &source->plan, may_evict);
	source->context->refusal = budget->watched || !budget->threads ? 0 : budget->refusal ?: -EMFILE;
}

static int thread_open(void **state, struct source_context *context, struct error *error)
{
	struct thread_source *source = *state = mem_alloc(1, sizeof(*source));

	(void)error;
	source->context = source->task_list.context = context;
	counters_plan_init(&source->plan, &context->setup);
	context->by_cpu = source->plan.by_cpu;
	/* A daemon whose parent has exited could not be told from a stranger, unless it comes to us. */
	prctl(PR_SET_CHILD_SUBREAPER, context->setup.scope->command != 0);
	task_list_scan(&source->task_list);
	update_budget(source, false);
	context->started_at = clock_now();
	vec_each(process, &source->task_list.processes) {
		vec_each(thread, &process->threads)
			thread_counters_rebase(&thread->counters, &source->plan);
		/* What ran while the groups were being opened is before the start, and so was not missed. */
		if (process->chosen)
			process->clock_ns = procfs_cpu_time(process->pid);
	}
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
	return source->next_tend;
}

static struct slice_key key_of(const struct process *process, pid_t tid)
{
	return (struct slice_key){
		process->cgroup, process->pid, tid, -1, TYPE_ALL, tid ? SLICE_TASK : SLICE_OTHER, 0
	};
}

/* Moves the thread's scheduler clock on, and sets that against its process's. Without one, `ran` stands in. */
static uint64_t account(struct process *process, struct thread *thread, uint64_t ran)
{
	struct proc_schedstat schedstat;
	bool readable = procfs_schedstat(process->pid, thread->tid, &schedstat) == 0;

	if (readable && thread->run_ns != COUNT_UNKNOWN)
		ran = since(schedstat.run_ns, thread->run_ns);
	else if (ran)
		ran += (readable ? CLOCK_LAG_NS : EXIT_COST_NS) + ran / 50;
	thread->run_ns = readable ? schedstat.run_ns : COUNT_UNKNOWN;
	process->unexplained_ns -= (int64_t)ran;
	process->lost_thread |= !readable && !thread->gone;
	return ran;
}

static void add_unwatched(const struct thread_source *source, struct frame *frame, const struct process *process,
                          const struct thread *thread, uint64_t ns)
{
	const struct source_setup *setup = &source->context->setup;
	struct slice_key key = key_of(process, thread->tid);
	struct proc_stat stat;

	if (source->plan.has_slots)
		key.flags = perf_is_denial(thread->refusal) ? SLICE_DENIED : SLICE_MISSED;
	/* With no counters at all, where it ran last is the best there is. A gap in counts stays of unknown type. */
	if (key.flags != SLICE_MISSED && (setup->machine->n_types > 1 || source->plan.by_cpu) &&
	    procfs_stat(process->pid, thread->tid, &stat) == 0 && cpuset_has(&setup->machine->online, stat.cpu)) {
		if (!scope_has_cpu(setup->scope, stat.cpu))
			return;
		key.type = (int8_t)setup->machine->cpus[stat.cpu].type;
		key.cpu = source->plan.by_cpu ? stat.cpu : -1;
	}
	frame_add_unwatched(frame, key, ns);
	task_names_note(source->context->task_names, process->pid, thread->tid);
}

/* Returns how many ran. */
static int64_t read_watched(struct thread_source *source, struct frame *frame, struct process *process)
{
	bool only_hot_ran = !process->gone && idle_skip_check(process);
	int64_t busy = 0;

	vec_each(thread, &process->threads) {
		if (only_hot_ran && !thread->hot && !thread->missed_ns && !thread->gone)
			continue;
		if (thread->counters.groups && (thread->recent_ns || !counter_is_idle(thread->counters.groups)))
			thread->recent_ns = thread_counters_read(&thread->counters, &source->plan, frame,
			                                         key_of(process, thread->tid));
		else
			thread->recent_ns = 0;
		if (thread->missed_ns) {
			add_unwatched(source, frame, process, thread, thread->missed_ns);
			process->unexplained_ns -= (int64_t)thread->missed_ns;
			thread->missed_ns = 0;
		}
		if (thread->recent_ns) {
			account(process, thread, thread->recent_ns);
			task_names_note(source->context->task_names, process->pid, thread->tid);
			busy++;
		}
	}
	return busy;
}

/* Likewise. */
static int64_t read_unwatched(struct thread_source *source, struct frame *frame, struct process *process)
{
	int64_t busy = 0;

	vec_each(thread, &process->threads) {
		if (thread->counters.groups)
			continue;
		thread->recent_ns = account(process, thread, 0);
		if (thread->recent_ns)
			add_unwatched(source, frame, process, thread, thread->recent_ns);
		busy += thread->recent_ns > 0;
	}
	return busy;
}

static void add_other(const struct thread_source *source, struct frame *frame, struct slice_key key, int64_t ns,
                      int refusal)
{
	if (source->plan.has_slots)
		key.flags = perf_is_denial(refusal) ? SLICE_DENIED : SLICE_MISSED;
	frame_add_unwatched(frame, key, (uint64_t)ns);
}

/* A thread that execs takes over the leader's id, and a setuid exec takes the events away: either way they are dead. */
static void rewatch_if_alone(struct thread_source *source, struct process *process)
{
	struct thread *alone = NULL;

	vec_each(thread, &process->threads) {
		if (thread->gone)
			continue;
		if (alone)
			return;
		alone = thread;
	}
	if (!alone || !alone->counters.groups || alone->recent_ns)
		return;
	thread_counters_close(&alone->counters, &source->plan);
	alone->run_ns = COUNT_UNKNOWN;
	source->task_list.has_new = true;
}

/* The process's clock was read before its threads', so it is ahead of them only by what they do not explain. */
static void read_process(struct thread_source *source, struct frame *frame, struct process *process, uint64_t clock_ns)
{
	process->unexplained_ns += (int64_t)since(clock_ns, process->clock_ns);
	process->clock_ns = MAX(clock_ns, process->clock_ns);

	int64_t busy = read_watched(source, frame, process);

	if (process->unexplained_ns > 0)
		busy += read_unwatched(source, frame, process);
	idle_skip_update(process);
	if (process->lost_thread)
		task_list_relist(&source->task_list, process);
	process->lost_thread = false;
	if (process->partly) {
		process->unexplained_ns = 0;
		return;
	}
	if (process->unexplained_ns > 0) {
		add_other(source, frame, key_of(process, 0), process->unexplained_ns,
		          process->threads.n ? process->threads.at[0].refusal : 0);
		task_names_note(source->context->task_names, process->pid, process->pid);
		rewatch_if_alone(source, process);
		process->unexplained_ns = 0;
	}
	if (process->gone)
		reaping_end(&source->reaping, process, (int64_t)process->clock_ns - process->unexplained_ns);
	else
		reaping_read(&source->reaping, process);
	/* The threads may be ahead by what they ran since the clock was read. Any more would hide later gaps. */
	process->unexplained_ns =
		MAX(process->unexplained_ns, -busy * (int64_t)(CLOCK_LAG_NS + clock_now() - source->read_at));
}

static void visit(struct thread_source *source, struct frame *frame, struct process *process)
{
	uint64_t clock_ns = procfs_cpu_time(process->pid);
	bool was_in_scope = process->in_scope;

	/* A clock that went back is that of another process with the same id. */
	process->gone |= clock_ns ? clock_ns < process->clock_ns : !procfs_exists(process->pid);
	if (clock_ns == process->clock_ns && !process->gone && !process->was_busy)
		return;
	/* The clock lags a running thread, so one that ran is read once more before it is left alone. */
	process->was_busy = clock_ns != process->clock_ns;
	if (!process->gone)
		task_list_review(&source->task_list, process);
	if (was_in_scope) {
		read_process(source, frame, process, clock_ns);
	} else if (process->gone) {
		reaping_end(&source->reaping, process, (int64_t)process->clock_ns);
	} else if (process->in_scope) {
		/* It came into the scope at some time since the last look. */
		source->reaping.uncertain = true;
	} else {
		process->clock_ns = clock_ns;
		reaping_read(&source->reaping, process);
	}
	/* Orphans of a command are ours to reap, now that they have been read. */
	if (source->context->setup.scope->command && process->pid != source->context->setup.scope->command)
		waitpid(process->pid, NULL, WNOHANG);
}

static void add_notices(const struct thread_source *source, struct frame *frame)
{
	const struct fd_budget *budget = &source->budget;

	if (budget->waiting)
		notices_add(&frame->notices, NOTICE_PROBLEM,
		            "%zu of %zu monitored: the busiest threads, as many as the descriptor limit allows. Raise "
		            "it with ulimit -Hn, or use the BPF source.",
		            budget->watched, budget->threads);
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
	vec_each(process, &source->task_list.processes)
		if (process->chosen)
			visit(source, frame, process);

	uint64_t unseen_ns = reaping_settle(&source->reaping);

	if (unseen_ns)
		add_other(source, frame, (struct slice_key){ .cpu = -1, .type = TYPE_ALL, .kind = SLICE_OTHER },
		          (int64_t)unseen_ns, source->context->refusal);
	if (unseen_ns && source->plan.has_slots)
		notices_add(&frame->notices, NOTICE_INFO,
		            "processes came and went between two looks into /proc, so the total may be short; the BPF "
		            "source sees them all");
	task_list_sweep(&source->task_list, &source->plan);
	if (source->task_list.has_new || source->budget.waiting)
		update_budget(source, true);
	add_notices(source, frame);
}

static void thread_close(void *state)
{
	struct thread_source *source = state;

	prctl(PR_SET_CHILD_SUBREAPER, 0);
	task_list_free(&source->task_list, &source->plan);
	counters_plan_free(&source->plan);
	free(source);
}

const struct driver thread_driver = {
	.open = thread_open, .read = thread_read, .tend = thread_tend, .close = thread_close
};
