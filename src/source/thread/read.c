/* One reading of the per-thread source: each thread's counters, where it was, and its process's clock. */
#include "source/thread/idle_skip.h"
#include "source/thread/state.h"

#include <errno.h>
#include <sys/wait.h>

#define EXIT_COST_NS 500000  /* a thread runs on for a while after its events are taken away */
#define CLOCK_DRIFT_PARTS 50 /* the scheduler's clock may be ahead of perf's by one part in so many */

static struct slice_key key_of(const struct process *process, const struct thread *thread)
{
	struct slice_key key =
		task_slice(thread ? thread_id(process, thread)
	                          : (struct task_id){ .pid = process->pid, .pid_start = process->start });

	key.cgroup = thread ? thread->place.cgroup : 0;
	return key;
}

void thread_source_add_missed(const struct thread_source *source, struct slice_key key, uint64_t ns, int refusal)
{
	if (source->plan.has_slots)
		key.flags = perf_is_denial(refusal) ? SLICE_DENIED : SLICE_MISSED;
	frame_add_unwatched(source->frame, key, ns);
	if (key.pid)
		task_names_note(source->context->task_names,
		                key.tid ? slice_task(&key) : task_leader(slice_task(&key)));
}

static void explain_late_threads(const struct thread_source *source)
{
	notices_add(&source->frame->notices, NOTICE_INFO,
	            "a new thread is counted only from when it is found in /proc; the BPF source misses nothing");
}

/* How long it ran on which side of the move is unknown; any gap at all makes its row partial. */
static void add_move(const struct thread_source *source, struct slice_key key)
{
	key.cgroup = 0;
	thread_source_add_missed(source, key, 1, 0);
	notices_add(&source->frame->notices, NOTICE_INFO,
	            "a task that may have entered or left the scope between two looks into /proc is not counted in "
	            "that interval");
}

/* For a thread that ran. Gives its key, and returns whether it was in the scope all the time. */
static bool locate(const struct thread_source *source, struct process *process, struct thread *thread,
                   struct slice_key *key)
{
	/* Its process was looked at before its counters were read. */
	if (thread->tid == process->pid && !process->gone && cgroup_moves_detour(source->moves, 0) != DETOUR_NONE)
		task_list_place_leader(&source->task_list, process);

	struct place last = thread->place, now = task_list_place(&source->task_list, process, thread);
	enum detour detour = cgroup_moves_detour(source->moves, now.is_stale ? 0 : now.cgroup);
	bool stayed = now.in_scope && last.in_scope && detour != DETOUR_OUTSIDE;

	thread->place = now;
	*key = key_of(process, thread);
	if (now.cgroup != last.cgroup || detour != DETOUR_NONE)
		key->cgroup = 0;
	/* A detour may also have led into the scope and out again. */
	if (!stayed && (now.in_scope || last.in_scope || detour != DETOUR_NONE))
		add_move(source, *key);
	return stayed;
}

/* Moves the thread's scheduler clock on, and sets that against its process's. Without one, `ran` stands in. */
static uint64_t account(struct process *process, struct thread *thread, uint64_t ran)
{
	struct proc_schedstat schedstat;
	bool readable = !thread->gone && !process->gone && procfs_schedstat(process->pid, thread->tid, &schedstat) == 0;
	uint64_t seen = ran;

	if (readable && thread->run_ns != COUNT_UNKNOWN)
		ran = since(schedstat.run_ns, thread->run_ns);
	else if (ran)
		ran += EXIT_COST_NS + ran / CLOCK_DRIFT_PARTS;
	thread->surplus_ns = since(ran, seen + EXIT_COST_NS);
	thread->run_ns = readable ? schedstat.run_ns : COUNT_UNKNOWN;
	thread->time_slices = readable ? schedstat.time_slices : COUNT_UNKNOWN;
	process->unexplained_ns -= (int64_t)ran;
	process->lost_thread |= !readable && !thread->gone;
	return ran;
}

/* A thread that was never seen was where the one that started it was, unless it has been moved. */
static struct slice_key key_of_unseen(const struct thread_source *source, const struct process *process)
{
	struct slice_key key = key_of(process, NULL);

	key.cgroup = source->has_moves || !process->threads.n ? 0 : process->threads.at[0].place.cgroup;
	vec_each(thread, &process->threads)
		key.cgroup = thread->place.cgroup == key.cgroup ? key.cgroup : 0;
	return key;
}

/* Time in the scope that no group watched is on the scope's own clocks too. */
static void explain(struct thread_source *source, uint64_t ns)
{
	source->cgroup_clock.unexplained_ns -= (int64_t)ns;
	source->context->setup.inherited->unexplained_ns -= (int64_t)ns;
}

/* Whether a thread may have been born outside the scope's cgroup, and moved in before it was found. */
static bool may_have_entered(const struct thread_source *source, const struct thread *thread)
{
	return thread->is_newborn && source->context->setup.scope->cgroup &&
	       cgroup_moves_into(source->moves, thread->place.cgroup);
}

static void add_unwatched(struct thread_source *source, const struct thread *thread, struct slice_key key, uint64_t ns)
{
	const struct source_setup *setup = &source->context->setup;
	bool is_gap = source->plan.has_slots && !perf_is_denial(thread->refusal);
	struct proc_stat stat;

	if (may_have_entered(source, thread)) {
		add_move(source, key);
		return;
	}
	explain(source, ns);
	/* It may have run before it was first looked at. */
	key.cgroup = source->has_moves ? 0 : key.cgroup;
	/* With no counters at all, where it ran last is the best there is. A gap in counts stays of unknown type. */
	if (!is_gap && (setup->machine->n_types > 1 || source->plan.by_cpu) &&
	    procfs_stat(key.pid, key.tid, &stat) == 0 && cpuset_has(&setup->machine->online, stat.cpu)) {
		if (!scope_has_cpu(setup->scope, stat.cpu))
			return;
		key.type = (int8_t)setup->machine->cpus[stat.cpu].type;
		key.cpu = source->plan.by_cpu ? stat.cpu : -1;
	}
	thread_source_add_missed(source, key, ns, thread->refusal);
	if (is_gap && (!thread->refusal || thread->refusal == -ESRCH) && !source->budget.waiting)
		explain_late_threads(source);
}

/* Returns how long it ran. */
static uint64_t read_thread(struct thread_source *source, struct process *process, struct thread *thread)
{
	/* Where it may have moved, that has to be known before its counts are put anywhere. */
	bool can_move = source->context->cgroups || source->context->setup.scope->has_user;
	bool may_have_run = thread->counters.groups && (thread->recent_ns || !counter_is_idle(thread->counters.groups));
	struct slice_key key = key_of(process, thread);

	if (!may_have_run && !thread->missed_ns)
		return 0;

	frame_clear_slices(source->outside);

	uint64_t ran = may_have_run ? thread_counters_read(&thread->counters, &source->plan,
	                                                   can_move ? source->outside : source->frame, key)
	                            : 0;
	bool inside = !can_move || ((ran || thread->missed_ns) && locate(source, process, thread, &key));

	for (size_t at = 0; inside && at < source->outside->slices.n; at++) {
		struct slice_key own = source->outside->slices.at[at].key;

		own.cgroup = key.cgroup;
		frame_merge_slice(source->frame, own, source->outside, at);
	}
	if (inside && thread->missed_ns)
		add_unwatched(source, thread, key, thread->missed_ns);
	process->unexplained_ns -= (int64_t)thread->missed_ns;
	thread->missed_ns = 0;
	if (!ran)
		return 0;

	uint64_t slices_before = thread->time_slices, scheduled = account(process, thread, ran);

	topdown_reset_judge(&source->topdown_reset, source->frame, ran,
	                    thread->time_slices == COUNT_UNKNOWN ? COUNT_UNKNOWN
	                                                         : since(thread->time_slices, slices_before));
	source->context->setup.inherited->unexplained_ns -= (int64_t)counters_plan_time_in_scope(&source->plan, ran);
	if (inside) {
		source->cgroup_clock.unexplained_ns -= (int64_t)scheduled;
		task_names_note(source->context->task_names, slice_task(&key));
	}
	return ran;
}

/* Returns how many ran. */
static int64_t read_watched(struct thread_source *source, struct process *process)
{
	bool only_hot_ran = source->skips_idle && !process->gone && idle_skip_check(process);
	int64_t busy = 0;

	vec_each(thread, &process->threads) {
		if (only_hot_ran && !thread->hot && !thread->missed_ns && !thread->gone)
			continue;

		uint64_t ran = read_thread(source, process, thread);

		/* An exit goes on after its events have hung up. */
		if (!ran && thread->exits_last) {
			uint64_t rest = account(process, thread, 0);

			source->cgroup_clock.unexplained_ns -= thread->place.in_scope ? (int64_t)rest : 0;
		}
		thread->recent_ns = source->skips_idle ? ran : thread->recent_ns + ran;
		thread->done = thread->gone;
		process->lost_thread |= thread->gone;
		busy += ran > 0;
	}
	return busy;
}

/* Returns how many ran. Unless the process's clock is ahead of its threads', only newborns are looked at. */
static int64_t read_unwatched(struct thread_source *source, struct process *process, bool is_ahead)
{
	struct slice_key key;
	int64_t busy = 0;

	vec_each(thread, &process->threads) {
		/* What a newborn ran may be too little to show on its process's clock. */
		if (thread->counters.groups || (!is_ahead && (thread->run_ns || thread->refusal)))
			continue;

		/* It may have been born in the scope, and moved out before it was found. */
		bool may_have_left = !thread->run_ns && source->has_moves;
		bool is_unread = thread->is_newborn && !thread->run_ns;

		thread->recent_ns = account(process, thread, 0);
		/* It ended between being found and being read, and took its clock with it. */
		if (is_unread && thread->run_ns == COUNT_UNKNOWN && thread->place.in_scope)
			add_unwatched(source, thread, key_of(process, thread), 1);
		else if (thread->recent_ns && locate(source, process, thread, &key))
			add_unwatched(source, thread, key, thread->recent_ns);
		else if (thread->recent_ns && may_have_left)
			add_move(source, key);
		busy += thread->recent_ns > 0;
	}
	return busy;
}

/* The leader, if it runs on although its events have hung up, or did so for longer than an exit takes. */
static struct thread *find_shaken_off(const struct thread_source *source, struct process *process)
{
	struct thread *leader = NULL;
	struct proc_stat stat;

	vec_each(thread, &process->threads)
		if (thread->tid == process->pid && !thread->gone)
			leader = thread;
	if (!leader || (!leader->counters.groups && leader->refusal != -ESRCH) ||
	    !thread_counters_have_hung_up(&leader->counters, &source->plan))
		return NULL;
	/* It may still have its memory: newer kernels take the events away first. */
	if ((procfs_stat(process->pid, process->pid, &stat) == 0 && !stat.is_exiting) ||
	    (leader->recent_ns && leader->surplus_ns > CLOCK_LAG_NS))
		return leader;
	process->is_exiting = leader->recent_ns;
	leader->exits_last = procfs_thread_count(process->pid) == 1;
	return NULL;
}

/* A thread that execs takes over the leader's id, and brings its events along. A setuid exec takes them away. */
static void follow_exec(struct thread_source *source, struct process *process)
{
	struct thread *leader = find_shaken_off(source, process);
	struct proc_schedstat schedstat;

	if (!leader)
		return;
	/* The clock under its id may have been the other thread's already, with all its past. */
	process->unexplained_ns += leader->recent_ns ? (int64_t)leader->surplus_ns : 0;
	leader->run_ns = COUNT_UNKNOWN;
	leader->surplus_ns = 0;
	leader->recent_ns += read_thread(source, process, leader);
	process->unexplained_ns += (int64_t)leader->surplus_ns;
	thread_counters_close(&leader->counters, &source->plan);
	leader->refusal = 0;
	leader->run_ns =
		procfs_schedstat(process->pid, process->pid, &schedstat) == 0 ? schedstat.run_ns : COUNT_UNKNOWN;
	vec_each(thread, &process->threads) {
		if (thread->gone && !thread_counters_have_hung_up(&thread->counters, &source->plan)) {
			leader->counters = thread->counters;
			leader->counters.target.pid = process->pid;
			/* Where it was last seen under its old id may be out of date. */
			leader->place = thread->place;
			leader->place.cgroup = thread->place.cgroup == process->place.cgroup ? thread->place.cgroup : 0;
			leader->place.in_scope &= process->place.in_scope;
			thread->counters = (struct thread_counters){ 0 };
			return;
		}
	}
	leader->missed_ns = 1;
	add_unwatched(source, leader, key_of(process, leader), 1);
	source->task_list.has_new = true;
}

/*
 * For threads that were found gone after they had been read. One may live on under its leader's id, and be counted
 * there from now on. Returns how many ran.
 */
static int64_t read_last_of_gone(struct thread_source *source, struct process *process)
{
	int64_t busy = 0;

	vec_each(thread, &process->threads) {
		if (!thread->gone || thread->done || !thread->counters.groups)
			continue;
		busy += read_thread(source, process, thread) > 0;
		thread->done = true;
	}
	return busy;
}

/* The process's clock was read before its threads', so it is ahead of them only by what they do not explain. */
static void read_process(struct thread_source *source, struct process *process, uint64_t clock_ns)
{
	process->unexplained_ns += (int64_t)since(clock_ns, process->clock_ns);
	process->clock_ns = MAX(clock_ns, process->clock_ns);

	int64_t busy = read_watched(source, process);

	busy += read_unwatched(source, process, process->unexplained_ns > 0);
	idle_skip_update(process);
	if (!process->gone && process->in_scope &&
	    (process->lost_thread || (process->unexplained_ns > 0 && !process->partly) ||
	     (busy && find_shaken_off(source, process)))) {
		task_list_relist(&source->task_list, process);
		follow_exec(source, process);
		busy += read_last_of_gone(source, process);
		source->busy += read_unwatched(source, process, false);
		process->was_busy = true;
	}
	source->busy += busy;
	process->thread_ended |= process->lost_thread;
	process->lost_thread = false;
	if (process->partly) {
		process->unexplained_ns = 0;
		return;
	}
	if (process->unexplained_ns > 0 && process->threads.n && may_have_entered(source, process->threads.at)) {
		add_move(source, key_of(process, NULL));
		process->unexplained_ns = 0;
	}
	if (process->unexplained_ns > 0) {
		int refusal = process->threads.n ? process->threads.at[0].refusal : 0;

		thread_source_add_missed(source, key_of_unseen(source, process), (uint64_t)process->unexplained_ns,
		                         refusal);
		explain(source, (uint64_t)process->unexplained_ns);
		if (source->plan.has_slots && !perf_is_denial(refusal))
			explain_late_threads(source);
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

static void visit(struct thread_source *source, struct process *process)
{
	uint64_t clock_ns = process->gone ? 0 : procfs_cpu_time(process->pid);
	bool was_in_scope = process->in_scope, ran = clock_ns != process->clock_ns;

	/* A clock that went back is that of another process with the same id. */
	process->gone |= clock_ns ? clock_ns < process->clock_ns : task_has_exited(process->pid, process->pid);
	if (clock_ns == process->clock_ns && !process->gone && !process->was_busy && source->skips_idle &&
	    !source->has_moves)
		return;
	/* The clock lags a running thread, so one that ran is read once more before it is left alone. */
	process->was_busy = ran || !source->skips_idle;
	if (!process->gone)
		task_list_review(&source->task_list, process);
	if (was_in_scope) {
		read_process(source, process, clock_ns);
		/* Those that slept may have been moved too. */
		vec_each(thread, &process->threads)
			if (source->has_moves && !thread->recent_ns)
				thread->place = task_list_place(&source->task_list, process, thread);
	} else if (process->gone) {
		reaping_end(&source->reaping, process, (int64_t)process->clock_ns);
	} else if (process->in_scope) {
		vec_each(thread, &process->threads)
			if (ran && thread->place.in_scope)
				add_move(source, key_of(process, thread));
	} else {
		process->clock_ns = clock_ns;
		reaping_read(&source->reaping, process);
	}
	/* Orphans of a command are ours to reap, now that they have been read. */
	if (source->context->setup.scope->command && process->pid != source->context->setup.scope->command)
		waitpid(process->pid, NULL, WNOHANG);
}

void thread_source_read_processes(struct thread_source *source)
{
	source->skips_idle = true;
	vec_each(process, &source->task_list.processes)
		if (process->chosen)
			visit(source, process);
	/* A thread that has only just woken shows on perf's clocks, and not yet on the scheduler's. */
	source->skips_idle = false;
	vec_each(process, &source->task_list.processes)
		if (process->chosen && !process->gone && inherited_clock_is_ahead(source->context->setup.inherited))
			visit(source, process);
}
