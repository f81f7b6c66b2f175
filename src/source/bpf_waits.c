#include "source/bpf_waits.h"

#if HAVE_BPF

#include "machine/cgroups.h"
#include "machine/syscalls.h"
#include "source/bpf_runnable.h"

#define LONG_WAIT_NS (100 * NS_PER_MS)
#define STATE_MASK ((1U << TASK_WAITS_STATE_BITS) - 1)

_Static_assert(TASK_WAITS_COMPAT == SYSCALL_COMPAT && (int)TASK_WAITS_SYSCALL == BREAKDOWN_SYSCALL, "shared values");

struct waiter_place {
	uint64_t cgroup;
	uint64_t moves; /* the machine's, when it was found; 0 before that */
	bool in_scope;
};

struct followed_thread {
	struct task_waits_key key; /* zero while the programs have not seen it */
	struct task_id id;
	struct thread_wait earlier; /* what /proc said before they did */
	uint64_t shown[WAIT_STATES];
	uint64_t waiting_ns; /* for a CPU, at the last reading */
	bool waited_longer;  /* and that wait began before the start */
	struct waiter_place place;
	uint64_t seen_at;          /* the last reading that had it */
	bool has_exited, is_whole; /* is_whole: it was in its place all through that interval */
};

struct snapshot {
	struct task_waits_key key;
	struct task_waits waits;
};

struct bpf_waits {
	struct bpf_source *source;
	unsigned members;
	VEC(struct followed_thread) threads;
	struct index by_key, unseen_by_tid;
	struct task_waits_shared before, now;
	uint64_t breakdown_since;
	const char *hidden; /* why /proc may not list every thread */
	/* During a reading: */
	VEC(struct snapshot) snapshots;
	struct index snapshot_index;
	struct index not_whole; /* by id, the threads that changed their cgroup or user, or seem outside the scope */
	unsigned full, all_lack, lacking;
};

static const struct scope *scope_of(const struct bpf_waits *waits)
{
	return waits->source->context->setup.scope;
}

static void index_thread(struct bpf_waits *waits, size_t at)
{
	const struct followed_thread *thread = &waits->threads.at[at];

	if (thread->key.task)
		index_add(&waits->by_key, &thread->key, sizeof(thread->key), at);
	else
		index_add(&waits->unseen_by_tid, &thread->id.tid, sizeof(thread->id.tid), at);
}

static struct followed_thread *add_thread(struct bpf_waits *waits, struct followed_thread thread)
{
	*vec_push(&waits->threads) = thread;
	index_thread(waits, waits->threads.n - 1);
	return &waits->threads.at[waits->threads.n - 1];
}

static bpf_load_visit_part take_part;

struct bpf_waits *bpf_waits_new(struct bpf_source *source)
{
	struct bpf_waits *waits = mem_alloc(1, sizeof(*waits));
	const struct scope *scope = source->context->setup.scope;
	scope_threads threads = scope->before_exec ? (scope_threads){ 0 } : scope_list_threads(scope, false);
	struct index runnable = { 0 };
	struct proc_stat stat;

	waits->source = source;
	waits->members = source->context->served & (MEMBERS_OF_WAITS | MEMBERS_OF_SYSCALLS);
	waits->now = *bpf_load_shared(source->load);
	bpf_waits_want_breakdown(waits, source->context->setup.wants_breakdown);
	waits->hidden = waits->members & ~MEMBERS_OF_RUNQUEUE ? scope_hidden_tasks(scope) : NULL;

	/* Threads that sleep matter only for their blocked time and their calls. */
	bool is_sifted = threads.n && !(waits->members & ~MEMBERS_OF_RUNQUEUE) &&
	                 bpf_list_runnable(bpf_load_offsets(source->load), &runnable);

	vec_each(thread, &threads) {
		if (is_sifted && index_find(&runnable, &thread->tid, sizeof(thread->tid)) == INDEX_NONE)
			continue;
		if (procfs_stat(thread->pid, thread->tid, &stat) < 0 || stat.state == 'Z' || stat.state == 'X')
			continue;

		struct thread_wait wait = { stat.state == 'R' ? WAIT_RUNQUEUE : WAIT_UNSURE, SYSCALL_NONE };

		if (waits->members & (MEMBERS_OF_REASONS | MEMBERS_OF_SYSCALLS))
			wait = syscall_thread_wait(thread->pid, thread->tid, &stat);
		if (wait.state == WAIT_RUNQUEUE || waits->members & ~MEMBERS_OF_RUNQUEUE)
			add_thread(waits, (struct followed_thread){ .id = task_names_older(source->context->task_names,
			                                                                   thread->pid, thread->tid),
			                                            .earlier = wait,
			                                            .waited_longer = wait.state == WAIT_RUNQUEUE });
	}
	vec_free(&threads);
	index_free(&runnable);
	/* Those from before the first flush are of no thread that is known yet, and so are dropped. */
	bpf_load_drain_parts(source->load, !source->side, take_part, waits);
	return waits;
}

/* An exit is taken after the living, so a thread that is in both has its last state. */
static void take_snapshot(void *context, const struct task_waits_key *key, const struct task_waits *copy)
{
	struct bpf_waits *waits = context;
	size_t at = index_add(&waits->snapshot_index, key, sizeof(*key), waits->snapshots.n);

	if (at == waits->snapshots.n)
		(void)vec_push(&waits->snapshots);
	waits->snapshots.at[at] = (struct snapshot){ *key, *copy };
}

/* `seen` is what the programs know of it if it ran. A move says nothing of who was moved, so then /proc is asked. */
static struct waiter_place find_place(const struct bpf_waits *waits, const struct followed_thread *thread,
                                      const struct task_waits *seen)
{
	const struct source_context *context = waits->source->context;
	const struct scope *scope = context->setup.scope;
	struct waiter_place place = { seen ? seen->cgroup : 0, waits->now.moves, seen && seen->admitted };

	if (!context->cgroups && !scope->cgroup && !scope->has_user)
		return (struct waiter_place){ 0, waits->now.moves, true };
	if (!waits->source->old_top &&
	    (seen ? seen->moves == (uint32_t)place.moves : thread->place.moves == place.moves))
		return seen ? place : thread->place;

	char *path = thread->has_exited ? NULL : cgroups_of_thread(thread->id.pid, thread->id.tid);
	int admitted = thread->has_exited ? -1 : scope_admits(scope, thread->id.pid, path);

	if (admitted >= 0 && (path || !context->cgroups))
		place = (struct waiter_place){ cgroup_table_id(context->cgroups, path), place.moves, admitted };
	else if (!seen)
		place = thread->place;
	if (!context->cgroups)
		place.cgroup = 0;
	free(path);
	return place;
}

static struct slice_key key_in(const struct followed_thread *thread, struct waiter_place place)
{
	struct slice_key key = task_slice(thread->id);

	key.cgroup = place.cgroup;
	return key;
}

static bool is_same_place(const struct bpf_waits *waits, struct waiter_place a, struct waiter_place b)
{
	return a.in_scope == b.in_scope && (!waits->source->context->cgroups || a.cgroup == b.cgroup);
}

/* How much of the interval a thread that has moved spent on which side is unknown. */
static void add_stats(struct bpf_waits *waits, struct followed_thread *thread, struct task_stats *stats,
                      const struct task_waits *seen, bool is_newborn)
{
	struct frame *frame = waits->source->frame;

	/* Where the programs cannot serve a member, /proc does. */
	task_stats_keep(stats, waits->members);
	stats->lacking |= waits->all_lack;
	thread->is_whole = false;
	if (!seen && !task_stats_say_anything(stats, waits->members) && thread->earlier.syscall < 0)
		return;

	struct waiter_place was = thread->place, place = find_place(waits, thread, seen);
	bool has_cgroups = waits->source->context->cgroups || scope_of(waits)->cgroup;

	/* It may have been moved since it last ran, which the programs have not seen. */
	if (seen && has_cgroups && (was.moves ? is_same_place(waits, was, place) : is_newborn))
		was = (struct waiter_place){ seen->cgroup, waits->now.moves, seen->admitted };

	bool moved = was.moves ? !is_same_place(waits, was, place)
	                       : has_cgroups && !is_newborn && waits->now.moves != waits->before.moves;

	/* By the time, since a copy that is taken late has the next interval's changes too. */
	moved |= seen && seen->changed_at > waits->before.reading;
	thread->place = place;
	thread->is_whole = place.in_scope && !moved;
	if (moved)
		*stats = (struct task_stats){ .lacking = waits->members };
	if (!thread->is_whole)
		index_add(&waits->not_whole, &thread->id, sizeof(thread->id), 0);
	if (moved && was.in_scope)
		frame_add_stats(frame, key_in(thread, was), stats);
	if (place.in_scope)
		frame_add_stats(frame, key_in(thread, place), stats);
	if ((!place.in_scope && !(moved && was.in_scope)) || !task_stats_say_anything(stats, waits->members))
		return;
	waits->lacking |= stats->lacking;
	task_names_list(waits->source->context->task_names, thread->id, stats->of[MEMBER_RUNQUEUE_TIME]);
}

static void add_breakdown(struct bpf_waits *waits, const struct followed_thread *thread, struct task_waits_part_key key,
                          const struct task_waits_part *part)
{
	struct frame *frame = waits->source->frame;
	struct breakdown *into = frame_add_breakdown(
		frame, (struct breakdown_key){ thread->place.cgroup, thread->id, key.kind, key.what });

	/* With a return missed and not known to be, a call would seem to last until the next. */
	uint64_t ns = key.kind == BREAKDOWN_SYSCALL && (waits->source->losses & BPF_LOSS_CALLS) ? 0 : part->ns;

	into->count += part->count;
	into->ns += ns;
	if (key.kind != BREAKDOWN_SYSCALL) {
		memcpy(into->name, part->name, TASK_WAITS_NAME_SIZE - 1);
		return;
	}
	syscall_name(into->name, (int)key.what);
	frame_add_stats(
		frame, key_in(thread, thread->place),
		&(struct task_stats){ .of = { [MEMBER_SYSCALL_COUNT] = part->count, [MEMBER_SYSCALL_TIME] = ns } });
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
	stats->lacking |= call == SYSCALL_UNKNOWN ? MEMBERS_OF_SYSCALLS : 0;
	stats->lacking |= thread->waited_longer ? MEMBER_BIT(MEMBER_RUNQUEUE_MAX) : 0;
	add_stats(waits, thread, stats, ran && known->moves ? known : NULL, known && known->before == TASK_WAITS_BORN);
	if (known && thread->is_whole && may_have_skipped_calls(waits, known))
		note_skipped_calls(waits, key_in(thread, thread->place));
	if (ns && thread->is_whole)
		add_breakdown(waits, thread,
		              (struct task_waits_part_key){ .kind = BREAKDOWN_SYSCALL, .what = (uint32_t)call },
		              &(struct task_waits_part){ .ns = ns });
	thread->seen_at = waits->now.reading;
}

/* Its first event tells whether it was blocked, and /proc may have told why. */
static enum wait_state state_before(const struct task_waits *known, const struct followed_thread *unseen)
{
	bool was_runnable = unseen && unseen->earlier.state == WAIT_RUNQUEUE;

	if (known->before == WAIT_RUNNING || was_runnable != (known->before == WAIT_RUNQUEUE))
		return WAIT_UNREPORTED;
	return unseen && known->before != WAIT_DISK ? unseen->earlier.state : known->before;
}

static struct followed_thread *meet_thread(struct bpf_waits *waits, const struct snapshot *snapshot,
                                           struct task_stats *stats)
{
	const struct task_waits *known = &snapshot->waits;
	size_t at = index_find(&waits->unseen_by_tid, &known->first_tid, sizeof(known->first_tid));
	struct followed_thread *unseen =
		at == INDEX_NONE || known->before == TASK_WAITS_BORN ? NULL : &waits->threads.at[at];
	struct followed_thread thread =
		unseen ? *unseen : (struct followed_thread){ .earlier.syscall = SYSCALL_UNKNOWN };

	if (known->before != TASK_WAITS_BORN)
		task_stats_add_wait(stats, state_before(known, unseen), since(known->first_at, waits->before.reading));
	if (stats->of[MEMBER_RUNQUEUE_TIME])
		stats->of[MEMBER_RUNQUEUE_MAX] = thread.waiting_ns + stats->of[MEMBER_RUNQUEUE_TIME];
	if (unseen)
		unseen->has_exited = true;
	thread.key = snapshot->key;
	thread.has_exited = false;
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

static void take_thread(struct bpf_waits *waits, const struct snapshot *snapshot)
{
	const struct task_waits *known = &snapshot->waits;
	size_t at = index_find(&waits->by_key, &snapshot->key, sizeof(snapshot->key));
	struct task_stats stats = { 0 };
	struct followed_thread *thread =
		at == INDEX_NONE ? meet_thread(waits, snapshot, &stats) : &waits->threads.at[at];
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
		state = procfs_has_thread(thread->id.pid, (pid_t)known->tid) ? WAIT_UNREPORTED : WAIT_STATES;
	for (enum wait_state each = 0; each < WAIT_STATES; each++) {
		uint64_t ns = times->ns[each] + (each == state ? pending : 0);

		task_stats_add_wait(&stats, each, since(ns, thread->shown[each]));
		thread->shown[each] = MAX(thread->shown[each], ns);
	}

	uint64_t waited = stats.of[MEMBER_RUNQUEUE_TIME],
		 ended = longest_wait(waits, known, waited ? waited + thread->waiting_ns : 0);

	thread->waiting_ns = state == WAIT_RUNQUEUE ? pending : 0;
	stats.of[MEMBER_RUNQUEUE_MAX] = MAX(stats.of[MEMBER_RUNQUEUE_MAX], MAX(ended, thread->waiting_ns));
	if (!is_still_waiting(thread, thread->waiting_ns))
		stats = (struct task_stats){ .lacking = MEMBERS_OF_WAITS };
	add_thread_stats(waits, thread, &stats, known, thread->shown[WAIT_RUNNING] > ran_ns);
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
		thread->has_exited = thread->key.task || !procfs_has_thread(thread->id.pid, thread->id.tid);
	} else {
		task_stats_add_wait(&stats, thread->earlier.state, waits->now.reading - waits->before.reading);
		stats.of[MEMBER_RUNQUEUE_MAX] = thread->waiting_ns += stats.of[MEMBER_RUNQUEUE_TIME];
	}
	add_thread_stats(waits, thread, &stats, NULL, false);
}

static void take_part(void *context, const struct task_waits_part_key *key, const struct task_waits_part *part)
{
	struct bpf_waits *waits = context;
	size_t at = index_find(&waits->by_key, &key->of, sizeof(key->of));

	if (at != INDEX_NONE && waits->threads.at[at].is_whole &&
	    (key->kind == BREAKDOWN_SYSCALL || waits->source->frame->breakdown_ns))
		add_breakdown(waits, &waits->threads.at[at], *key, part);
}

/* A thread may have run in the scope, or in a cgroup, in which it was at neither end of the interval. */
static void mark_places_passed_through(struct bpf_waits *waits)
{
	struct frame *frame = waits->source->frame;

	for (size_t at = 0, n = frame->slices.n; at < n; at++) {
		struct slice_key key = frame->slices.at[at].key;
		struct task_id id = slice_task(&key);

		if (key.kind != SLICE_TASK || index_find(&waits->not_whole, &id, sizeof(id)) == INDEX_NONE)
			continue;
		key = task_slice(id);
		key.cgroup = frame->slices.at[at].key.cgroup;
		frame_add_lacking(frame, key, waits->members);
		waits->lacking |= waits->members;
	}
	index_free(&waits->not_whole);
}

/* A thread that has exited stays for one more reading, which may have the last parts of its breakdown. */
static void forget_exited(struct bpf_waits *waits)
{
	size_t kept = 0;

	vec_each(thread, &waits->threads) {
		if (!thread->has_exited || (thread->key.task && thread->seen_at == waits->now.reading))
			waits->threads.at[kept++] = *thread;
	}
	if (kept == waits->threads.n)
		return;
	waits->threads.n = kept;
	index_free(&waits->by_key);
	index_free(&waits->unseen_by_tid);
	for (size_t at = 0; at < kept; at++)
		index_thread(waits, at);
}

static void note_overflow(struct bpf_waits *waits)
{
	struct frame *frame = waits->source->frame;
	bool lost_threads =
		waits->now.untracked != waits->before.untracked || waits->now.lost_exits != waits->before.lost_exits;
	unsigned lacking =
		waits->now.untracked || lost_threads || waits->source->old_top || waits->hidden ? waits->members : 0;

	frame->breakdown_is_short = lost_threads || waits->now.lost_parts != waits->before.lost_parts;
	waits->all_lack = frame->breakdown_is_short ? MEMBERS_OF_SYSCALLS : 0;
	waits->lacking = lacking;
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

void bpf_waits_want_breakdown(struct bpf_waits *waits, bool wanted)
{
	struct task_waits_shared *shared = bpf_load_shared(waits->source->load);

	waits->breakdown_since = shared->wants_breakdown ? waits->breakdown_since : clock_now();
	shared->wants_breakdown = wanted && (waits->members & MEMBERS_OF_WAITS);
}

void bpf_waits_fill(struct bpf_waits *waits, unsigned full)
{
	struct bpf_load *load = waits->source->load;

	waits->full = full;
	waits->snapshots.n = 0;
	bpf_load_copy_waits(load, take_snapshot, waits);
	waits->before = waits->now;
	waits->now = *bpf_load_shared(load);
	if (waits->now.wants_breakdown)
		waits->source->frame->breakdown_ns =
			MIN(clock_now() - waits->breakdown_since, waits->source->frame->interval_ns);
	note_overflow(waits);
	vec_each(snapshot, &waits->snapshots)
		take_thread(waits, snapshot);
	vec_each(thread, &waits->threads)
		if (thread->seen_at != waits->now.reading && !thread->has_exited)
			take_unseen(waits, thread);
	mark_places_passed_through(waits);
	bpf_load_drain_parts(load, full, take_part, waits);
	/* A thread that execs has its leader's id from the next interval. */
	vec_each(snapshot, &waits->snapshots) {
		const struct task_waits *known = &snapshot->waits;

		if (known->tid == known->pid)
			waits->threads.at[index_find(&waits->by_key, &snapshot->key, sizeof(snapshot->key))].id =
				bpf_source_identify(waits->source, known->pid, known->tid, known->pid_start,
			                            known->start);
	}
	forget_exited(waits);
	index_free(&waits->snapshot_index);
	if (waits->lacking & waits->members)
		notices_add(&waits->source->frame->notices, NOTICE_INFO,
		            "some waits are incomplete: they began before counting did, their thread changed cgroup or "
		            "user, "
		            "or the kernel did not report a switch");
}

void bpf_waits_free(struct bpf_waits *waits)
{
	if (!waits)
		return;
	vec_free(&waits->threads);
	vec_free(&waits->snapshots);
	index_free(&waits->by_key);
	index_free(&waits->unseen_by_tid);
	free(waits);
}

#endif
