#include "source/bpf/waits_state.h"

#if HAVE_BPF

#include "source/bpf/causes.h"
#include "source/bpf/thread_list.h"

#define LONG_WAIT_NS (100 * NS_PER_MS) /* for a CPU: rare enough to be worth checking in /proc */
#define STATE_MASK ((1U << TASK_WAITS_STATE_BITS) - 1)

_Static_assert(TASK_WAITS_COMPAT == SYSCALL_COMPAT, "shared values");

/* For a thread that /proc has told of, and the programs have not. */
static struct task_waits_key unseen_key(pid_t tid)
{
	return (struct task_waits_key){ .task = 0, .first_at = (uint32_t)tid };
}

static struct followed_thread *add_thread(struct bpf_waits *waits, struct followed_thread thread)
{
	struct followed_thread *added = keyed_add(&waits->threads, thread.key);

	*added = thread;
	return added;
}

static bpf_load_visit_calls take_calls;

/* Threads that sleep matter only for their blocked time and their calls. */
static scope_threads list_first_threads(const struct bpf_waits *waits)
{
	const struct scope *scope = waits->source->context->setup.scope;
	scope_threads runnable = { 0 }, chosen = { 0 };
	kernel_threads listed = { 0 };
	struct index tids = { 0 };
	bool is_listed = !(waits->members & ~MEMBERS_OF_RUNQUEUE) &&
	                 bpf_list_threads(&bpf_load_config(waits->source->load)->offsets, &listed);

	vec_each(thread, &listed)
		if (is_listed && !thread->state)
			*vec_push(&runnable) =
				(struct scope_thread){ .pid = (pid_t)thread->pid, .tid = (pid_t)thread->tid };
	vec_free(&listed);
	if (!is_listed)
		return scope_list_threads(scope, false);
	if (!scope_names_tasks(scope))
		return runnable;

	scope_threads all = scope_list_threads(scope, false);

	vec_each(thread, &runnable)
		index_add(&tids, &thread->tid, sizeof(thread->tid), 0);
	vec_each(thread, &all)
		if (index_find(&tids, &thread->tid, sizeof(thread->tid)) != INDEX_NONE)
			*vec_push(&chosen) = *thread;
	index_free(&tids);
	vec_free(&all);
	vec_free(&runnable);
	return chosen;
}

struct bpf_waits *bpf_waits_new(struct bpf_source *source)
{
	struct bpf_waits *waits = mem_alloc(1, sizeof(*waits));
	const struct scope *scope = source->context->setup.scope;
	struct proc_stat stat;

	waits->source = source;
	waits->members = source->context->served & MEMBERS_OF_THREAD_STATES;
	waits->now = *bpf_load_shared(source->load);
	waits->hidden = waits->members & ~MEMBERS_OF_RUNQUEUE ? scope_hidden_tasks(scope) : NULL;

	scope_threads threads = scope->before_exec ? (scope_threads){ 0 } : list_first_threads(waits);

	vec_each(thread, &threads) {
		if (procfs_stat(thread->pid, thread->tid, &stat) < 0 || stat.state == 'Z' || stat.state == 'X')
			continue;

		struct thread_wait wait = { stat.state == 'R' ? WAIT_RUNQUEUE : WAIT_UNSURE, SYSCALL_NONE, FACT_UNSEEN,
			                    CALL_UNKNOWN };

		if (waits->members & (MEMBERS_OF_REASONS | MEMBERS_OF_SYSCALLS))
			wait = thread_wait_read(thread->pid, thread->tid, &stat);
		if (wait.state == WAIT_RUNQUEUE || waits->members & ~MEMBERS_OF_RUNQUEUE)
			add_thread(waits, (struct followed_thread){ .key = unseen_key(thread->tid),
			                                            .id = task_names_older(source->context->task_names,
			                                                                   thread->pid, thread->tid),
			                                            .earlier = wait,
			                                            .parent = stat.ppid,
			                                            .waited_longer = wait.state == WAIT_RUNQUEUE });
	}
	vec_free(&threads);
	/* Those from before the first flush are of no thread that is known yet, and so are dropped. */
	bpf_load_drain_calls(source->load, !source->side, take_calls, waits);
	bpf_waits_want_breakdown(waits, source->context->setup.wants_breakdown);
	return waits;
}

/* An exit is taken after the living, so a thread that is in both has its last state. */
static void take_snapshot(void *context, const struct task_waits_key *key, const struct task_waits *copy)
{
	struct bpf_waits *waits = context;

	keyed_add(&waits->snapshots, *key)->waits = *copy;
}

static void add_calls(struct bpf_waits *waits, const struct followed_thread *thread, uint32_t number,
                      const struct task_waits_calls *calls)
{
	struct frame *frame = waits->source->frame;
	struct breakdown *into = frame_add_breakdown(
		frame, (struct breakdown_key){ thread->place.cgroup, thread->id, BREAKDOWN_SYSCALL, number, 0 });

	/* With a return missed and not known to be, a call would seem to last until the next. */
	uint64_t ns = waits->source->losses & BPF_LOSS_CALLS ? 0 : calls->ns;

	into->count += calls->count;
	into->ns += ns;
	syscall_name(into->name, (int)number);
	frame_add_stats(
		frame, bpf_waits_key(thread, thread->place),
		&(struct task_stats){ .of = { [MEMBER_SYSCALL_COUNT] = calls->count, [MEMBER_SYSCALL_TIME] = ns } });
	task_names_list(waits->source->context->task_names, thread->id, false);
}

/* The system call that was under way at the reading, if any, and when it began. */
static int call_at_reading(const struct bpf_waits *waits, const struct followed_thread *thread,
                           const struct task_waits *known, uint64_t *began)
{
	*began = 0;
	if (!(waits->members & MEMBERS_OF_SYSCALLS))
		return SYSCALL_NONE;
	if (known && known->crossed_reading == waits->now.reading) {
		*began = known->crossed_since;
		return known->crossed_call;
	}
	if (!known || known->call == TASK_WAITS_EARLIER_CALL)
		return thread->has_exited ? SYSCALL_NONE : thread->earlier.syscall;
	*began = known->call_since;
	return known->call >= 0 && !thread->has_exited ? known->call : SYSCALL_NONE;
}

static bool may_have_skipped_calls(const struct bpf_waits *waits, const struct task_waits *known)
{
	return known->call == TASK_WAITS_SKIPPED_CALL || known->skipped_at > waits->before.reading ||
	       (waits->source->losses & BPF_LOSS_CALLS);
}

static void note_skipped_calls(const struct bpf_waits *waits, struct slice_key key)
{
	struct frame *frame = waits->source->frame;

	frame_add_lacking(frame, key, waits->members & MEMBERS_OF_SYSCALLS);
	notices_add(&frame->notices, NOTICE_PROBLEM,
	            "some system calls may be missing: the kernel skips a BPF program's runs while another task on "
	            "that CPU is preempted inside it");
}

static void add_thread_stats(struct bpf_waits *waits, struct followed_thread *thread, struct task_stats *stats,
                             const struct task_waits *known, bool ran)
{
	uint64_t began;
	int call = call_at_reading(waits, thread, known, &began);
	uint64_t ns = call >= 0 ? since(waits->now.reading, MAX(began, waits->before.reading)) : 0;

	thread->earlier.syscall = call;
	thread->latest.blocked_ns = stats->of[MEMBER_BLOCKED_TIME];
	thread->latest.runqueue_ns = stats->of[MEMBER_RUNQUEUE_TIME];
	stats->lacking |= call == SYSCALL_UNKNOWN ? MEMBERS_OF_SYSCALLS : 0;
	stats->lacking |= thread->waited_longer ? MEMBER_BIT(MEMBER_RUNQUEUE_MAX) : 0;
	bpf_waits_place(waits, thread, stats, ran && known->moves ? known : NULL,
	                known && known->before == TASK_WAITS_BORN);
	if (known && thread->is_whole && may_have_skipped_calls(waits, known))
		note_skipped_calls(waits, bpf_waits_key(thread, thread->place));
	if (ns && thread->is_whole)
		add_calls(waits, thread, (uint32_t)call, &(struct task_waits_calls){ .ns = ns });
	thread->seen_at = waits->now.reading;
}

/* Its first event tells whether it was blocked, and a wake-up has the facts that /proc could not see. */
static enum wait_state state_before(const struct task_waits *known, const struct followed_thread *unseen)
{
	bool was_runnable = unseen && unseen->earlier.state == WAIT_RUNQUEUE;

	if (known->before == WAIT_RUNNING || was_runnable != (known->before == WAIT_RUNQUEUE))
		return WAIT_UNREPORTED;
	if (was_runnable)
		return WAIT_RUNQUEUE;
	if (!unseen)
		return wait_reason(known->facts_before | FACT_UNSEEN, CALL_UNKNOWN);
	return wait_reason((unseen->earlier.facts & ~FACT_UNSEEN) | known->facts_before, unseen->earlier.call);
}

static struct followed_thread *meet_thread(struct bpf_waits *waits, const struct snapshot *snapshot,
                                           struct task_stats *stats)
{
	const struct task_waits *known = &snapshot->waits;
	struct followed_thread *unseen = known->before == TASK_WAITS_BORN
	                                         ? NULL
	                                         : keyed_find(&waits->threads, unseen_key((pid_t)known->first_tid));
	struct followed_thread thread =
		unseen ? *unseen : (struct followed_thread){ .earlier.syscall = SYSCALL_UNKNOWN };

	if (known->before != TASK_WAITS_BORN)
		task_stats_add_wait(stats, state_before(known, unseen), since(known->first_at, waits->before.reading));
	if (stats->of[MEMBER_RUNQUEUE_TIME])
		stats->of[MEMBER_RUNQUEUE_MAX] = thread.waiting_ns + stats->of[MEMBER_RUNQUEUE_TIME];
	if (unseen)
		unseen->has_exited = true;
	thread.key = snapshot->key;
	thread.long_wait = WAIT_RUNNING;
	thread.has_exited = false;
	thread.born_at = known->before == TASK_WAITS_BORN ? known->first_at : 0;
	thread.parent = known->ppid ? (pid_t)known->ppid : thread.parent;
	thread.id = bpf_source_identify(waits->source, known->pid, known->first_tid, known->pid_start, known->start);
	return add_thread(waits, thread);
}

/* Of those that ended in the interval. */
static uint64_t longest_wait(const struct bpf_waits *waits, const struct task_waits *known, uint64_t most)
{
	bool any = known->longest_reading[waits->full] == (uint32_t)waits->before.reading;

	return any ? MIN(known->longest[waits->full], most) : 0;
}

/* Where a kernel reports a wake-up and not the switches that follow, a thread would seem to wait for ever. */
static bool is_still_waiting(const struct followed_thread *thread, uint64_t waiting_ns)
{
	struct proc_stat stat;

	return waiting_ns < LONG_WAIT_NS || procfs_stat(thread->id.pid, thread->id.tid, &stat) < 0 || stat.state == 'R';
}

/* /proc is read after the interval, so the wait that it shows is that one only if the thread has still not moved. */
static enum wait_state read_long_wait(const struct bpf_waits *waits, const struct followed_thread *thread)
{
	struct proc_stat stat;
	struct task_waits current;

	if (procfs_stat(thread->id.pid, thread->id.tid, &stat) < 0 || stat.state == 'R')
		return WAIT_RUNNING;

	enum wait_state reason = thread_wait_read(thread->id.pid, thread->id.tid, &stat).state;
	bool is_same = bpf_load_current_waits(waits->source->load, thread->key.task, &current) == 0 &&
	               current.times.since >> TASK_WAITS_STATE_BITS <= waits->before.reading;

	return is_same ? reason : WAIT_RUNNING;
}

/* Where the programs cannot look at a blocked thread, /proc has the reason for a wait that lasts a whole interval. */
static void explain_long_wait(const struct bpf_waits *waits, struct followed_thread *thread,
                              bool was_blocked_throughout, struct task_stats *stats)
{
	uint64_t ns = stats->of[MEMBER_BLOCKED_TIME];

	if (!was_blocked_throughout) {
		thread->long_wait = WAIT_RUNNING;
		return;
	}
	if (thread->long_wait == WAIT_RUNNING)
		thread->long_wait = read_long_wait(waits, thread);
	*stats = (struct task_stats){ 0 };
	task_stats_add_wait(stats, MIN(thread->long_wait, WAIT_UNSURE), ns);
}

static void add_changes(struct followed_thread *thread, const uint64_t *totals, struct task_stats *stats)
{
	for (enum wait_state each = 0; each < WAIT_STATES; each++) {
		task_stats_add_wait(stats, each, since(totals[each], thread->shown[each]));
		thread->shown[each] = MAX(thread->shown[each], totals[each]);
	}
}

static void take_thread(struct bpf_waits *waits, const struct snapshot *snapshot)
{
	const struct task_waits *known = &snapshot->waits;
	struct task_stats stats = { 0 };
	struct followed_thread *thread =
		keyed_find(&waits->threads, snapshot->key) ?: meet_thread(waits, snapshot, &stats);
	uint64_t ran_ns = thread->shown[WAIT_RUNNING];

	thread->has_exited = (known->times.since & STATE_MASK) == TASK_WAITS_DEAD;

	const struct task_waits_times *times =
		thread->has_exited ? &known->times : task_waits_times_at(known, waits->now.reading);
	/* The reading's lowest bit is not of the clock. */
	uint64_t pending = thread->has_exited
	                           ? 0
	                           : since(waits->now.reading & ~UINT64_C(1), times->since >> TASK_WAITS_STATE_BITS);
	enum wait_state state = pending ? times->since & STATE_MASK : WAIT_STATES;

	/* The flush has seen all that run. One that it missed has left unreported, or left -t's scope by an exec. */
	if (state == WAIT_RUNNING && known->times.ns[WAIT_RUNNING] == times->ns[WAIT_RUNNING])
		state = task_has_exited(thread->id.pid, (pid_t)known->tid) ? WAIT_STATES : WAIT_UNREPORTED;

	bool was_sampled = bpf_waits_were_sampled(thread, times, state);
	bool was_blocked_throughout =
		state == WAIT_UNSURE && times->since >> TASK_WAITS_STATE_BITS <= waits->before.reading;
	struct task_stats errors = { 0 };
	uint64_t totals[WAIT_STATES];

	for (enum wait_state each = 0; each < WAIT_STATES; each++)
		totals[each] = times->ns[each] + (each == state ? pending : 0);
	if (was_sampled)
		was_blocked_throughout = bpf_waits_estimate(waits, thread, known, totals,
		                                            state == WAIT_UNFOLLOWED ? pending : 0, &stats, &errors);
	else
		add_changes(thread, totals, &stats);

	uint64_t waited = stats.of[MEMBER_RUNQUEUE_TIME],
		 ended = longest_wait(waits, known, waited ? waited + thread->waiting_ns : 0);

	thread->waiting_ns = state == WAIT_RUNQUEUE ? pending : 0;
	stats.of[MEMBER_RUNQUEUE_MAX] = MAX(stats.of[MEMBER_RUNQUEUE_MAX], MAX(ended, thread->waiting_ns));
	if (!is_still_waiting(thread, thread->waiting_ns)) {
		stats = (struct task_stats){ .lacking = MEMBERS_OF_WAITS };
		thread->waiting_ns = 0;
	}
	if (waits->source->lacks_reasons || (was_sampled && (waits->members & MEMBERS_OF_REASONS)))
		explain_long_wait(waits, thread, was_blocked_throughout, &stats);
	if ((stats.lacking & MEMBER_BIT(MEMBER_RUNQUEUE_TIME)) && !thread->has_exited)
		unreported_waits_read(&thread->unreported, thread->id, waits->before.reading, waits->now.reading,
		                      waits->members, &stats);
	thread->ended_at = thread->has_exited ? times->since >> TASK_WAITS_STATE_BITS : 0;
	thread->latest = (struct latest_waits){ .state = state,
		                                .since = times->since >> TASK_WAITS_STATE_BITS,
		                                .is_sampled = was_sampled };
	add_thread_stats(waits, thread, &stats, known, thread->shown[WAIT_RUNNING] > ran_ns);
	bpf_waits_add_errors(waits, thread, &errors);
	thread->waited_longer = false;
	/* What it ran after an exec is under its leader's id already. */
	if (!thread->is_whole && (pid_t)known->tid != thread->id.tid)
		index_add(&waits->not_whole, &(struct task_id[]){ task_leader(thread->id) }, sizeof(thread->id), 0);
}

/* One of which the programs have nothing: it is as it was at the start, unless they had no room for it. */
static void take_unseen(struct bpf_waits *waits, struct followed_thread *thread)
{
	struct task_stats stats = { 0 };

	if (thread->key.task || waits->now.untracked) {
		stats.lacking = waits->members;
		thread->has_exited = thread->key.task || task_has_exited(thread->id.pid, thread->id.tid);
	} else {
		task_stats_add_wait(&stats, thread->earlier.state, waits->now.reading - waits->before.reading);
		stats.of[MEMBER_RUNQUEUE_MAX] = thread->waiting_ns += stats.of[MEMBER_RUNQUEUE_TIME];
	}
	thread->latest = (struct latest_waits){ .state = stats.lacking == waits->members ? WAIT_UNREPORTED
		                                                                         : thread->earlier.state };
	add_thread_stats(waits, thread, &stats, NULL, false);
}

static void take_calls(void *context, const struct task_waits_call_key *key, const struct task_waits_calls *calls)
{
	struct bpf_waits *waits = context;
	const struct followed_thread *thread = keyed_find(&waits->threads, key->of);

	if (thread && thread->is_whole)
		add_calls(waits, thread, (uint32_t)key->number, calls);
}

/* A thread that has exited stays for one more reading, which may have the last parts of its breakdown. */
static bool is_still_needed(void *item, void *context)
{
	const struct followed_thread *thread = item;
	const struct bpf_waits *waits = context;

	return !thread->has_exited || (thread->key.task && thread->seen_at == waits->now.reading);
}

static void note_overflow(struct bpf_waits *waits)
{
	struct frame *frame = waits->source->frame;
	bool lost_threads =
		waits->now.untracked != waits->before.untracked || waits->now.lost_exits != waits->before.lost_exits;
	unsigned lacking =
		waits->now.untracked || lost_threads || waits->source->old_top || waits->hidden ? waits->members : 0;

	frame->breakdown_is_short = lost_threads || waits->now.lost_calls != waits->before.lost_calls;
	waits->all_lack = frame->breakdown_is_short ? MEMBERS_OF_SYSCALLS : 0;
	waits->lacking = lacking;
	waits->lacks_threads = lost_threads || waits->now.untracked;
	for (size_t at = 0, n = lost_threads ? frame->slices.n : 0; at < n; at++)
		if (frame->slices.at[at].key.kind == SLICE_TASK)
			frame_add_lacking(frame, frame->slices.at[at].key, waits->members);
	frame_add_lacking(frame, task_slice((struct task_id){ 0 }), lacking);
	if (waits->hidden)
		notices_add(&frame->notices, NOTICE_PROBLEM, "the total's waits are short: %s", waits->hidden);
	if (waits->now.untracked || frame->breakdown_is_short)
		notices_add(&frame->notices, NOTICE_PROBLEM,
		            "there are more threads, or kinds of wait and call, than the BPF tables hold. Raise "
		            "--bpf-entries.");
}

static void explain_what_lacks(const struct bpf_waits *waits)
{
	notices *list = &waits->source->frame->notices;
	unsigned lacking = waits->lacking & waits->members;

	if (lacking & ~MEMBERS_OF_KNOWN_REASONS)
		notices_add(list, NOTICE_INFO,
		            "some waits are incomplete: they began before counting did, their thread changed cgroup or "
		            "user, or the kernel did not report a switch");
	if (lacking && waits->source->lacks_reasons)
		notices_add(list, NOTICE_INFO, "%s, the reason for a wait is known only if it lasts the whole interval",
		            waits->source->context->why_unserved);
	else if (lacking && !(lacking & ~MEMBERS_OF_KNOWN_REASONS))
		notices_add(list, NOTICE_INFO,
		            "the reason for some waits is not known, and they are under other: they are in io_uring, "
		            "AIO or a 32-bit call, or began before counting did");
}

void bpf_waits_want_breakdown(struct bpf_waits *waits, bool wanted)
{
	wanted =
		(wanted && (waits->members & MEMBERS_OF_WAITS)) || (waits->members & MEMBER_BIT(MEMBER_THROTTLED_TIME));
	if (wanted == waits->wants_causes)
		return;
	waits->wants_causes = wanted;
	bpf_causes_close(waits->causes);
	waits->causes = wanted ? bpf_causes_open(waits) : NULL;
}

uint64_t bpf_waits_tend(struct bpf_waits *waits)
{
	return waits && waits->causes ? bpf_causes_tend(waits->causes) : UINT64_MAX;
}

static void add_causes(struct bpf_waits *waits)
{
	struct frame *frame = waits->source->frame;

	if (waits->causes) {
		bpf_causes_fill(waits->causes);
		return;
	}
	notices_add(&frame->notices, NOTICE_PROBLEM,
	            "this kernel refuses the BPF programs that find who and what a thread waits for");
	for (size_t at = 0, n = frame->slices.n; at < n; at++)
		if (frame->slices.at[at].key.kind == SLICE_TASK)
			frame_add_lacking(frame, frame->slices.at[at].key, MEMBER_BIT(MEMBER_THROTTLED_TIME));
}

void bpf_waits_fill(struct bpf_waits *waits, unsigned full)
{
	struct bpf_load *load = waits->source->load;

	waits->full = full;
	bpf_load_copy_waits(load, take_snapshot, waits);
	waits->before = waits->now;
	waits->now = *bpf_load_shared(load);
	note_overflow(waits);
	vec_each(snapshot, &waits->snapshots)
		take_thread(waits, snapshot);
	vec_each(thread, &waits->threads)
		if (thread->seen_at != waits->now.reading && !thread->has_exited)
			take_unseen(waits, thread);
	bpf_waits_mark_places_passed_through(waits);
	bpf_load_drain_calls(load, full, take_calls, waits);
	if (waits->wants_causes)
		add_causes(waits);
	if (waits->members & MEMBERS_OF_LIFE)
		bpf_waits_add_lives(waits);
	/* A thread that execs has its leader's id from the next interval. */
	vec_each(snapshot, &waits->snapshots) {
		const struct task_waits *known = &snapshot->waits;

		if (known->tid == known->pid)
			keyed_add(&waits->threads, snapshot->key)->id = bpf_source_identify(
				waits->source, known->pid, known->tid, known->pid_start, known->start);
	}
	keyed_sweep(&waits->threads, is_still_needed, waits);
	keyed_free(&waits->snapshots);
	keyed_free(&waits->run_times);
	explain_what_lacks(waits);
}

void bpf_waits_free(struct bpf_waits *waits)
{
	if (!waits)
		return;
	bpf_causes_close(waits->causes);
	keyed_free(&waits->threads);
	free(waits);
}

#endif
