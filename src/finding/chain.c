/* Follows the waits from a lock to the thread that waits for no other, and says what each on the way does most. */
#include "finding/work.h"

#include <stdio.h>

#define CHAIN_MAX 8
#define ACTIVITIES_MAX 64       /* the longest come first, and the rest can only add to those */
#define FIRST_SHARE_LEAST 0.1   /* of its time: any less says nothing of a thread */
#define SECOND_SHARE_LEAST 0.25 /* of its time: the lock may as well be held in what a thread does second most */

enum activity_kind {
	ACTIVITY_RUNNING,
	ACTIVITY_QUEUED,
	ACTIVITY_BLOCKED,
};

struct activity {
	enum activity_kind kind;
	struct bounds time;
	double rank;            /* running and being ready for it count together */
	struct breakdown waits; /* on one object, or for tasks of one name; as those of the one who ended most */
	unsigned n_tasks;       /* of that name */
};

typedef VEC(struct activity) activities;

struct walk {
	const struct analysis *analysis;
	struct chain chain;
	bool takes_turns;  /* so the first thread's waits on conditions are most likely outside the lock */
	bool has_said_one; /* activity of the thread at hand */
	uint64_t object;   /* that the thread before waits on */
};

static bool has_met(const struct chain *chain, const struct row *thread)
{
	vec_each(each, &chain->threads)
		if (*each == thread)
			return true;
	return false;
}

static void add_task(struct walk *walk, const struct breakdown *task)
{
	char *name = analysis_task_name(task->name, task->tid);

	mem_append(&walk->chain.words, "%s", name);
	free(name);
}

static void add_share(struct walk *walk, const struct row *thread, struct bounds time, const char *activity)
{
	char *share = sentence_percent(bounds_apply('/', time, input_life(walk->analysis, thread)));

	mem_append(&walk->chain.words, walk->has_said_one ? " and %s %s" : "spends %s of its time %s", share, activity);
	walk->has_said_one = true;
	free(share);
}

static void add_function(struct walk *walk, const struct row *thread, bool blocked)
{
	const char *function = cause_function(walk->analysis, thread, blocked);

	if (function)
		mem_append(&walk->chain.words, " (mostly in %s)", function);
}

static void add_cause(struct walk *walk, const struct row *thread, enum cause_kind kind, const char *before)
{
	struct cause cause = cause_of(walk->analysis, kind, thread);

	if (cause.words)
		mem_append(&walk->chain.words, "%s%s", before, cause.words);
	cause_free(&cause);
}

static void add_run_queue(struct walk *walk, const struct row *thread, struct bounds queued)
{
	breakdowns preemptors = analysis_preemptors(walk->analysis, thread);
	bool is_throttled = preemptors.n && preemptors.at->key.what == CAUSE_THROTTLED;

	add_share(walk, thread, queued, "waiting for a CPU");
	if (is_throttled)
		add_cause(walk, thread, CAUSED_BY_CPU_LIMIT, " under the limit of ");
	else
		add_cause(walk, thread, CAUSED_BY_PREEMPTOR, " behind ");
	vec_free(&preemptors);
}

static bool are_alike(const struct breakdown *a, const struct breakdown *b)
{
	if (a->key.object || b->key.object)
		return a->key.object == b->key.object;
	return breakdown_is_of_task(a) && breakdown_is_of_task(b) && strcmp(a->name, b->name) == 0;
}

/* A waker goes by the name that it has now, and not by the one before its exec. */
static struct breakdown with_last_name(const struct analysis *analysis, struct breakdown waits)
{
	const struct row *thread = waits.tid ? analysis_thread(analysis, waits.tid) : NULL;

	if (thread)
		snprintf(waits.name, sizeof(waits.name), "%s", thread->name);
	return waits;
}

static void add_waits(activities *list, struct breakdown waits)
{
	double ns = (double)waits.ns;
	struct bounds time = { ns, waits.is_estimate ? 0 : ns, ns };

	vec_each(known, list) {
		if (known->kind == ACTIVITY_BLOCKED && are_alike(&known->waits, &waits)) {
			known->time = bounds_apply('+', known->time, time);
			known->rank += ns;
			known->n_tasks += !waits.key.object;
			return;
		}
	}
	if (list->n < ACTIVITIES_MAX)
		*vec_push(list) = (struct activity){ ACTIVITY_BLOCKED, time, ns, waits, 1 };
}

static int compare_times(const void *left, const void *right)
{
	const struct activity *a = left, *b = right;

	return COMPARE(b->rank, a->rank) ?: COMPARE(b->time.value, a->time.value) ?: COMPARE(a->kind, b->kind);
}

/* The most time first. Waits for the lock at hand are no part of holding it. */
static activities list_activities(const struct walk *walk, const struct row *thread)
{
	wait_links links = analysis_links(walk->analysis, thread);
	struct bounds ran = bounds_exact((double)thread->cpu_ns);
	struct bounds queued = input_of_kind(walk->analysis, thread, MEMBER_RUNQUEUE_TIME).bounds;
	double runnable_ns = ran.value + fmax(queued.value, 0);
	activities list = { 0 };

	*vec_push(&list) = (struct activity){ .kind = ACTIVITY_RUNNING, .time = ran, .rank = runnable_ns };
	if (queued.value > 0)
		*vec_push(&list) = (struct activity){ .kind = ACTIVITY_QUEUED,
			                              .time = queued,
			                              .rank = queued.value > ran.value ? runnable_ns : queued.value };
	vec_each(link, &links) {
		const struct breakdown *waits = &link->waits;
		bool is_for_same = walk->object && waits->key.object == walk->object;
		bool is_idle =
			walk->takes_turns && work_is_condition(frame_object(walk->analysis->frame, waits->key.object));

		if (waits->is_deadlocked || (!is_for_same && !is_idle))
			add_waits(&list, with_last_name(walk->analysis, *waits));
	}
	vec_free(&links);
	vec_sort(&list, compare_times);
	return list;
}

static bool can_be_for(const struct breakdown *waits, enum member_kind reason)
{
	if (waits->key.what == CAUSE_DISK)
		return reason == MEMBER_DISK_TIME || reason == MEMBER_MEMORY_TIME;
	if (waits->key.what == CAUSE_NETWORK)
		return reason == MEMBER_INPUT_TIME;
	if (reason == MEMBER_FUTEX_TIME)
		return waits->key.object;
	return waits->key.what != CAUSE_TIMER || reason != MEMBER_DISK_TIME;
}

/* Where no reason fits. */
static const char *words_for_waker(uint32_t waker)
{
	if (waker == CAUSE_DISK)
		return "waiting for the disk";
	return waker == CAUSE_TIMER ? "waiting for a timer" : "blocked";
}

/* Where no task ends the wait. */
static void add_blocked(struct walk *walk, const struct row *thread, const struct activity *activity)
{
	static const struct {
		enum member_kind kind;
		const char *words;
	} reasons[] = { { MEMBER_DISK_TIME, "waiting for the disk" },
		        { MEMBER_MEMORY_TIME, "waiting for memory" },
		        { MEMBER_SLEEP_TIME, "asleep" },
		        { MEMBER_INPUT_TIME, "waiting for input" },
		        { MEMBER_FUTEX_TIME, "waiting for a lock" } };
	const struct frame_object *object = frame_object(walk->analysis->frame, activity->waits.key.object);
	const char *words = words_for_waker(activity->waits.key.what);
	double nearest_ns = activity->time.value / 2;

	/* Waits are not kept by reason, so it is the reason that has about as much time as they have. */
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		double ns = input_of_kind(walk->analysis, thread, reasons[i].kind).bounds.value;

		if (can_be_for(&activity->waits, reasons[i].kind) && fabs(ns - activity->time.value) < nearest_ns) {
			words = reasons[i].words;
			nearest_ns = fabs(ns - activity->time.value);
		}
	}
	add_share(walk, thread, activity->time, words);
	if (object)
		mem_append(&walk->chain.words, " on %s", object->name);
	add_function(walk, thread, true);
}

/* Gives the waits as those for the task that it waits for; or none, where there are several. */
static struct breakdown add_wait_for_task(struct walk *walk, const struct row *thread, const struct activity *activity)
{
	const struct contended_lock *lock = locks_of_thread(walk->analysis, thread);
	const struct frame_object *object = frame_object(walk->analysis->frame, activity->waits.key.object);
	struct breakdown waits = activity->waits;

	walk->object = waits.key.object;
	if (lock && lock->object == waits.key.object && lock->holder.tid != (int32_t)thread->key.id)
		waits = lock->holder;
	add_share(walk, thread, activity->time, "waiting for ");
	if (activity->n_tasks > 1) {
		mem_append(&walk->chain.words, "%u tasks called %s", activity->n_tasks, waits.name);
		add_function(walk, thread, true);
		return (struct breakdown){ 0 };
	}
	add_task(walk, &waits);
	if (object)
		mem_append(&walk->chain.words, " on %s", object->name);
	return waits;
}

static bool leads_on(const struct activity *activity)
{
	return activity->kind == ACTIVITY_BLOCKED && breakdown_is_of_task(&activity->waits);
}

static struct breakdown add_activity(struct walk *walk, const struct row *thread, const struct activity *activity)
{
	if (leads_on(activity))
		return add_wait_for_task(walk, thread, activity);
	if (activity->kind == ACTIVITY_BLOCKED) {
		add_blocked(walk, thread, activity);
	} else if (activity->kind == ACTIVITY_QUEUED) {
		add_run_queue(walk, thread, activity->time);
	} else {
		add_share(walk, thread, activity->time, "running");
		add_function(walk, thread, false);
	}
	return (struct breakdown){ 0 };
}

/* Says what the thread does most, after the words that lead to it. Gives the waits for the task that it waits for. */
static struct breakdown add_thread(struct walk *walk, const struct row *thread, const char *lead)
{
	activities list = list_activities(walk, thread);
	double life_ns = input_life(walk->analysis, thread).value;
	struct breakdown next = { 0 };

	if (list.at->rank >= FIRST_SHARE_LEAST * life_ns) {
		*vec_push(&walk->chain.threads) = thread;
		mem_append(&walk->chain.words, "%s", lead);
		walk->has_said_one = walk->takes_turns = false;
		walk->chain.ends_running = list.at->kind != ACTIVITY_BLOCKED;
		next = add_activity(walk, thread, list.at);
		if (!next.ns && list.n > 1 && list.at[1].time.value >= SECOND_SHARE_LEAST * life_ns)
			next = add_activity(walk, thread, &list.at[1]);
	}
	vec_free(&list);
	return next;
}

/* Gives the waits for the task that the lock's chief user waits for; else none. */
static struct breakdown add_first(struct walk *walk, const struct contended_lock *lock)
{
	struct breakdown holder = with_last_name(walk->analysis, lock->holder);
	const struct row *thread = analysis_thread(walk->analysis, holder.tid);
	char *name = analysis_task_name(holder.name, holder.tid), *lead = mem_printf(". One of them, %s, ", name);
	struct breakdown next = { 0 };

	if (!lock->is_shared_evenly)
		walk->chain.words = mem_printf("%s %s it%s", name, holder.count ? "releases" : "holds",
		                               thread ? "" : ", and is outside the scope");
	else
		walk->chain.words =
			mem_strdup(thread ? "Its users take turns" : "Those who release it are outside the scope");
	if (thread)
		next = add_thread(walk, thread, lock->is_shared_evenly ? lead : ", and ");
	free(name);
	free(lead);
	return next;
}

struct chain chain_from_lock(const struct analysis *analysis, const struct contended_lock *lock)
{
	struct walk walk = { .analysis = analysis, .object = lock->object, .takes_turns = lock->is_shared_evenly };

	for (struct breakdown next = add_first(&walk, lock); next.ns && walk.chain.threads.n < CHAIN_MAX;) {
		const struct row *thread = analysis_thread(analysis, next.tid);

		if (!thread)
			mem_append(&walk.chain.words, ", which is outside the scope");
		if (!thread || has_met(&walk.chain, thread))
			break;
		next = add_thread(&walk, thread, ", which ");
	}
	mem_append(&walk.chain.words, ".%s", lock->is_deadlocked ? " This is a deadlock." : "");
	return walk.chain;
}

void chain_free(struct chain *chain)
{
	free(chain->words);
	vec_free(&chain->threads);
}
