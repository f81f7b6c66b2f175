#include "source/bpf/causes.h"

#if HAVE_BPF

#include "base/clock.h"
#include "frame/breakdown.h"
#include "machine/privilege.h"
#include "source/bpf/holders.h"
#include "source/bpf/thread_list.h"
#include "source/bpf/wait_objects.h"

#include <stdio.h>
#include <unistd.h>

#define NAMING_EVERY_NS (50 * NS_PER_MS)
#define HOLDER_SOUGHT_AFTER_NS (10 * NS_PER_MS)

/* What one thread's lists have so far. */
struct listed_times {
	struct task_id id;
	uint64_t blocked_ns, runqueue_ns;
	double blocked_scale, runqueue_scale;
};

struct bpf_causes {
	struct bpf_waits *waits;
	struct causes_load *load;
	struct wait_objects objects;
	uint64_t opened_at, named_at, lost_parts;
	size_t last_breakdowns;
	/* During a reading: */
	KEYED(struct listed_times, id) listed;
	lock_waits lock_waits;
};

static bool is_blocked(enum wait_state state)
{
	return state < WAIT_RUNQUEUE;
}

static bool has_numbers(const struct bpf_causes *causes, const struct followed_thread *thread)
{
	return thread->is_whole && thread->seen_at == causes->waits->now.reading;
}

static bool follows_wakers(const struct bpf_causes *causes)
{
	return causes_load_config(causes->load)->follows_wakers;
}

/* The programs know tasks by address, which only the kernel's list has for those that they have not met. */
static void meet_waiting_threads(const struct bpf_causes *causes)
{
	struct bpf_waits *waits = causes->waits;
	kernel_threads listed = { 0 };
	struct index by_tid = { 0 };

	vec_each(thread, &waits->threads)
		if (!thread->has_exited)
			index_add(&by_tid, &thread->id.tid, sizeof(pid_t), (size_t)(thread - waits->threads.at));
	if (by_tid.n)
		bpf_list_threads(&bpf_load_config(waits->source->load)->offsets, &listed);
	vec_each(each, &listed) {
		size_t at = index_find(&by_tid, &each->tid, sizeof(pid_t));

		if (at == INDEX_NONE)
			continue;
		waits->threads.at[at].address = each->task;
		if (!each->state)
			causes_load_meet_runnable(causes->load, each->task, causes->opened_at);
		else if (follows_wakers(causes))
			causes_load_meet_sleeper(causes->load, each->task, (pid_t)each->tid, causes->opened_at);
	}
	vec_free(&listed);
	index_free(&by_tid);
}

static uint64_t kernel_time(void)
{
	return clock_now() - (uint64_t)procfs_clock_offset("monotonic");
}

struct bpf_causes *bpf_causes_open(struct bpf_waits *waits)
{
	struct causes_load *load = causes_load_open(waits->source->load, &waits->source->context->setup,
	                                            waits->members & MEMBERS_OF_BLOCKING);

	if (!load)
		return NULL;

	struct bpf_causes *causes = mem_alloc(1, sizeof(*causes));

	bpf_load_shared(waits->source->load)->wants_breakdown = true;
	*causes = (struct bpf_causes){ .waits = waits, .load = load, .opened_at = kernel_time() };
	meet_waiting_threads(causes);
	return causes;
}

/* A command may well end before the first reading. */
uint64_t bpf_causes_tend(struct bpf_causes *causes)
{
	if (!causes->waits->source->context->setup.scope->command || !causes_load_config(causes->load)->finds_objects)
		return UINT64_MAX;
	if (clock_now() >= causes->named_at + NAMING_EVERY_NS) {
		wait_objects_name_new_locks(&causes->objects, causes->load);
		causes->named_at = clock_now();
	}
	return causes->named_at + NAMING_EVERY_NS;
}

/* File capabilities must not show a user which files and sockets others have open. */
static bool may_see_objects(const struct bpf_causes *causes, pid_t pid)
{
	char path[32];

	if (!privilege_is_borrowed() || causes->waits->source->context->setup.scope->command)
		return true;
	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	return access(path, R_OK) == 0;
}

static const struct named_object *find_object(struct bpf_causes *causes, const struct followed_thread *thread,
                                              uint64_t key)
{
	return key && may_see_objects(causes, thread->id.pid) ? wait_objects_find(&causes->objects, causes->load, key)
	                                                      : NULL;
}

/* `more` has its kind and `what`. Gives its place in the frame. */
static size_t add(struct bpf_causes *causes, const struct followed_thread *thread, struct breakdown more,
                  const struct named_object *object)
{
	struct frame *frame = causes->waits->source->frame;

	more.key.cgroup = thread->place.cgroup;
	more.key.id = thread->id;
	more.key.object = object ? frame_add_object(frame, object->kind, object->name) : 0;
	if (more.key.kind == BREAKDOWN_WAKER)
		keyed_add(&causes->listed, thread->id)->blocked_ns += more.ns;
	if (more.key.kind == BREAKDOWN_PREEMPTOR)
		keyed_add(&causes->listed, thread->id)->runqueue_ns += more.ns;

	struct breakdown *into = frame_add_breakdown(frame, more.key);

	breakdown_merge(into, &more);
	into->began_earlier |= more.began_earlier;
	return (size_t)(into - frame->breakdowns.at);
}

static void take_part(struct bpf_causes *causes, const struct followed_thread *thread,
                      const struct task_causes_key *key, const struct task_causes_part *part)
{
	bool is_waker = key->kind == TASK_CAUSES_WAKER;
	struct breakdown bucket = { .key = { .kind = is_waker ? BREAKDOWN_BLOCKED : BREAKDOWN_RUNQUEUE,
		                             .what = key->bucket },
		                    .count = part->waits,
		                    .ns = part->waits_ns };
	struct breakdown cause = { .key = { .kind = is_waker ? BREAKDOWN_WAKER : BREAKDOWN_PREEMPTOR,
		                            .what = key->what },
		                   .count = part->count,
		                   .ns = part->ns,
		                   .longest_ns = part->longest_ns,
		                   .began_earlier = part->began_earlier,
		                   .is_estimate = thread->latest.is_sampled };

	if (breakdown_is_of_task(&cause)) {
		cause.pid = (int32_t)part->task.pid;
		cause.tid = (int32_t)part->task.tid;
		memcpy(cause.name, part->task.name, TASK_NAME_SIZE - 1);
	}
	if (part->waits)
		add(causes, thread, bucket, NULL);
	if (key->what)
		add(causes, thread, cause, find_object(causes, thread, key->object));
}

static void index_thread(struct index *by_key, const struct bpf_waits *waits, const struct followed_thread *thread)
{
	uint64_t key = task_causes_thread_key(thread->key.task, thread->key.first_at);

	index_add(by_key, &key, sizeof(key), (size_t)(thread - waits->threads.at));
}

static void take_parts(struct bpf_causes *causes)
{
	const struct bpf_waits *waits = causes->waits;
	struct walk walk = causes_load_walk_parts(causes->load, waits->full);
	struct index by_key = { 0 };

	vec_each(thread, &waits->threads)
		if (has_numbers(causes, thread))
			index_thread(&by_key, waits, thread);
	for (const struct task_causes_part *part; (part = walk_on(&walk));) {
		size_t at = index_find(&by_key, &walk.key.cause.thread, sizeof(uint64_t));

		if (at != INDEX_NONE)
			take_part(causes, &waits->threads.at[at], &walk.key.cause, part);
	}
	index_free(&by_key);
}

/* The programs charge only what lies after the reading. */
static struct task_causes_part from_interval_start(const struct bpf_waits *waits, struct task_causes_part part)
{
	uint64_t interval_ns = waits->now.reading - waits->before.reading;
	uint64_t earlier_ns = part.began_earlier ? since(part.longest_ns, part.ns) : 0;

	part.ns += MIN(earlier_ns, interval_ns);
	part.began_earlier = earlier_ns >= interval_ns;
	return part;
}

/* A thread that exits during a reading has all its times in this interval, but its last parts in the next's table. */
static void take_parts_of_late_exits(struct bpf_causes *causes)
{
	const struct bpf_waits *waits = causes->waits;
	struct walk walk = causes_load_walk_parts(causes->load, !waits->full);
	struct index by_key = { 0 };

	walk.empties = false;
	vec_each(thread, &waits->threads)
		if (has_numbers(causes, thread) && thread->ended_at > waits->now.reading)
			index_thread(&by_key, waits, thread);
	for (const struct task_causes_part *part; by_key.n && (part = walk_on(&walk));) {
		size_t at = index_find(&by_key, &walk.key.cause.thread, sizeof(uint64_t));

		if (at == INDEX_NONE)
			continue;

		struct task_causes_part whole = from_interval_start(waits, *part);

		take_part(causes, &waits->threads.at[at], &walk.key.cause, &whole);
	}
	index_free(&by_key);
}

/* That which it was in at the reading. One that began while it was sampled is looked at now. */
static struct task_causes_wait find_wait(const struct bpf_causes *causes, const struct followed_thread *thread,
                                         bool is_of_whole_interval)
{
	uint64_t task = thread->key.task ?: thread->address, reading = causes->waits->now.reading;
	struct task_causes_thread known = { 0 };

	causes_load_thread(causes->load, task, &known);
	if (task && is_of_whole_interval && !task_causes_wait_at(&known, reading)->since) {
		causes_load_meet_sleeper(causes->load, task, thread->id.tid, causes->waits->before.reading);
		causes_load_thread(causes->load, task, &known);
	}

	const struct task_causes_wait *wait = task_causes_wait_at(&known, reading);

	return wait->is_blocked && wait->since && wait->since < reading ? *wait : (struct task_causes_wait){ 0 };
}

static void add_wait_that_goes_on(struct bpf_causes *causes, const struct followed_thread *thread)
{
	const struct bpf_waits *waits = causes->waits;
	const struct latest_waits *latest = &thread->latest;
	bool began_earlier = latest->since <= waits->before.reading;
	uint64_t ns = MIN(began_earlier ? UINT64_MAX : since(waits->now.reading, latest->since), latest->blocked_ns);
	struct task_causes_wait wait = find_wait(causes, thread, began_earlier);
	const struct named_object *object = find_object(causes, thread, wait.object);
	size_t place = add(causes, thread,
	                   (struct breakdown){ .key = { .kind = BREAKDOWN_WAKER, .what = CAUSE_WAITING },
	                                       .ns = ns,
	                                       .began_earlier = began_earlier },
	                   object);

	if (object && ns >= MIN(HOLDER_SOUGHT_AFTER_NS, latest->blocked_ns) &&
	    (object->kind == OBJECT_LOCK || wait.target == TARGET_FILE_LOCK))
		*vec_push(&causes->lock_waits) = (struct lock_wait){ .tid = thread->id.tid,
			                                             .place = place,
			                                             .task = thread->key.task ?: thread->address,
			                                             .since = wait.since,
			                                             .is_on_file = object->kind != OBJECT_LOCK,
			                                             .number = object->number };
}

/* The programs charge a wait only when its thread has a CPU again. */
static void add_pending_wait(struct bpf_causes *causes, const struct followed_thread *thread)
{
	const struct bpf_waits *waits = causes->waits;
	const struct latest_waits *latest = &thread->latest;
	uint64_t task = thread->key.task ?: thread->address;
	bool sleeps_unfollowed = latest->state == WAIT_UNFOLLOWED && latest->since <= waits->before.reading &&
	                         latest->blocked_ns + 1 >= waits->now.reading - waits->before.reading - 1;

	if (latest->state == WAIT_RUNQUEUE && task)
		causes_load_charge_runnable(causes->load, task, thread->key, latest->since, waits->before.reading,
		                            waits->now.reading);
	else if (follows_wakers(causes) && latest->blocked_ns && (is_blocked(latest->state) || sleeps_unfollowed))
		add_wait_that_goes_on(causes, thread);
}

/* Raising capabilities costs more than each thread's lookup. File capabilities are raised for no more than that. */
static void add_pending_waits(struct bpf_causes *causes)
{
	if (!privilege_is_borrowed())
		privilege_raise();
	vec_each(thread, &causes->waits->threads)
		if (has_numbers(causes, thread))
			add_pending_wait(causes, thread);
	if (!privilege_is_borrowed())
		privilege_lower();
}

/* Returns what a list's times are to be multiplied by, which is below 1 only for a sample or a late reading. */
static double add_rest(struct bpf_causes *causes, const struct followed_thread *thread, enum breakdown_kind kind,
                       uint64_t listed_ns, uint64_t whole_ns)
{
	if (listed_ns > whole_ns)
		return (double)whole_ns / (double)listed_ns;
	if (listed_ns < whole_ns)
		add(causes, thread,
		    (struct breakdown){ .key = { .kind = kind, .what = CAUSE_OTHER },
		                        .ns = whole_ns - listed_ns,
		                        .is_estimate = thread->latest.is_sampled },
		    NULL);
	return 1;
}

/* After an exec two threads may have one id. */
static void make_lists_add_up(struct bpf_causes *causes)
{
	KEYED(struct listed_times, id) whole = { 0 };

	vec_each(thread, &causes->waits->threads) {
		if (!has_numbers(causes, thread))
			continue;

		struct listed_times *times = keyed_add(&whole, thread->id);

		times->blocked_ns += follows_wakers(causes) ? thread->latest.blocked_ns : 0;
		times->runqueue_ns += thread->latest.runqueue_ns;
	}
	vec_each(thread, &causes->waits->threads) {
		const struct listed_times *times = has_numbers(causes, thread) ? keyed_find(&whole, thread->id) : NULL;

		if (!times)
			continue;

		struct listed_times *listed = keyed_add(&causes->listed, thread->id);

		listed->blocked_scale =
			add_rest(causes, thread, BREAKDOWN_WAKER, listed->blocked_ns, times->blocked_ns);
		listed->runqueue_scale =
			add_rest(causes, thread, BREAKDOWN_PREEMPTOR, listed->runqueue_ns, times->runqueue_ns);
	}
	vec_each(each, &causes->waits->source->frame->breakdowns) {
		const struct listed_times *listed =
			breakdown_is_cause(each) ? keyed_find(&causes->listed, each->key.id) : NULL;

		if (listed)
			each->ns = (uint64_t)((double)each->ns * (each->key.kind == BREAKDOWN_WAKER
			                                                  ? listed->blocked_scale
			                                                  : listed->runqueue_scale));
	}
	keyed_free(&whole);
}

static void add_throttled_time(const struct bpf_causes *causes)
{
	struct frame *frame = causes->waits->source->frame;
	bool is_unsure = !causes_load_config(causes->load)->offsets.cfs_rq || frame->breakdown_is_short;

	vec_each(each, &frame->breakdowns) {
		struct slice_key key = task_slice(each->key.id);
		struct task_stats stats = { .lacking = is_unsure ? MEMBER_BIT(MEMBER_THROTTLED_TIME) : 0 };

		if (each->key.kind != BREAKDOWN_PREEMPTOR)
			continue;
		key.cgroup = each->key.cgroup;
		stats.of[MEMBER_THROTTLED_TIME] =
			each->key.what == CAUSE_THROTTLED && !each->is_estimate ? each->ns : 0;
		frame_add_stats(frame, key, &stats);
	}
}

void bpf_causes_fill(struct bpf_causes *causes)
{
	struct bpf_waits *waits = causes->waits;
	struct frame *frame = waits->source->frame;
	uint64_t lost_before = causes->lost_parts;

	frame->has_causes = true;
	frame->breakdown_ns = causes->opened_at <= waits->before.reading
	                              ? frame->interval_ns
	                              : MIN(since(waits->now.reading, causes->opened_at), frame->interval_ns);
	index_reserve(&frame->breakdown_index, sizeof(struct breakdown_key), causes->last_breakdowns);
	add_pending_waits(causes);
	take_parts(causes);
	take_parts_of_late_exits(causes);
	causes->last_breakdowns = frame->breakdowns.n;
	causes->lost_parts = causes_load_shared(causes->load)->lost_parts;
	if (causes->lost_parts != lost_before) {
		frame->breakdown_is_short = true;
		notices_add(&frame->notices, NOTICE_PROBLEM,
		            "there are more kinds of wait than the BPF tables hold, so some are under (other). Raise "
		            "--bpf-entries.");
	}
	make_lists_add_up(causes);
	add_throttled_time(causes);
	holders_add(frame, causes->load, &causes->lock_waits);
	wait_objects_end_interval(&causes->objects);
	keyed_free(&causes->listed);
}

void bpf_causes_close(struct bpf_causes *causes)
{
	if (!causes)
		return;
	bpf_load_shared(causes->waits->source->load)->wants_breakdown = false;
	causes_load_close(causes->load);
	wait_objects_free(&causes->objects);
	free(causes);
}

#endif
