/*
 * Tells contended locks from the places where threads wait for work, which make the same system calls.
 *
 * A lock's users are the threads that wait for it, and those that end their waits. It can be waited for only while one
 * of them has it, so where it holds threads up, its users are at work for about as long as the others wait. In an idle
 * pool they are not: whoever has the queue's mutex waits for work too.
 */
#include "finding/inputs.h"

#include "base/clock.h"

#define HELD_SHARE_LEAST 0.5 /* of the longest wait for it */
/* A condition variable or a semaphore serves as a lock where those who wait also wake, and one at a time is at work. */
#define OWN_WAIT_LEAST 0.05 /* of the interval */
#define ENDED_BY_WAITERS_LEAST 0.8
#define AT_WORK_LEAST 0.7 /* threads, on average */
#define AT_WORK_MOST 1.3
/* One user is the holder if it ends so many times the waiting that it does itself, and leads all others as much. */
#define HOLDER_LEAD 2

struct user {
	struct user_key {
		uint64_t object;
		int64_t tid;
	} key;
	size_t joined_to; /* processes may each have a lock of one name, so users are joined by who wakes whom */
	const struct row *thread; /* NULL outside the scope */
	struct breakdown waits, ended;
	/* Of the one that all others are joined to: */
	double held_ns, queued_ns, longest_wait_ns, waited_ns, ended_by_waiters_ns;
	double first_ns, second_ns; /* the most that any two users kept others waiting */
	size_t first;
	bool is_deadlocked;
	size_t lock; /* its place among the contended ones, plus one */
};

typedef KEYED(struct user, key) users;

static bool is_connection(const struct frame_object *object)
{
	return object && object->kind == OBJECT_SOCKET && strstr(object->name, "->");
}

static bool is_condition(const struct frame_object *object)
{
	return object && (object->kind == OBJECT_CONDITION || object->kind == OBJECT_FUTEX);
}

bool locks_is_wait_for_work(const struct analysis *analysis, const struct wait_link *link)
{
	return is_condition(frame_object(analysis->frame, link->waits.key.object));
}

/* NaN where the kernel does not tell why a thread is blocked. */
static double time_of_kind(const struct analysis *analysis, const struct row *thread, enum member_kind kind)
{
	return input_of_kind(analysis, thread, kind).bounds.value;
}

static bool is_regular_file(const struct frame_object *object)
{
	return object && object->kind == OBJECT_FILE && *object->name == '/' &&
	       strncmp(object->name, "/dev/", strlen("/dev/")) != 0;
}

/* A wait on a file is for flock or fcntl, unless the thread's reasons say otherwise. */
static bool may_be_lock(const struct analysis *analysis, const struct row *thread, const struct breakdown *waits)
{
	const struct frame_object *object = frame_object(analysis->frame, waits->key.object);
	double locked_ns = time_of_kind(analysis, thread, MEMBER_FUTEX_TIME);

	if (!object || object->kind != OBJECT_FILE)
		return object && object->kind >= OBJECT_LOCK;
	return isnan(locked_ns) ? is_regular_file(object) && waits->key.what != CAUSE_DISK
	                        : 2 * locked_ns > (double)waits->ns;
}

/* Where the reasons are not known: all the waits that are not plainly for something else. */
static double guess_input_time(const struct analysis *analysis, const wait_links *links)
{
	double ns = 0;

	vec_each(link, links) {
		const struct frame_object *object = frame_object(analysis->frame, link->waits.key.object);
		bool is_timed = link->waits.key.what == CAUSE_TIMER && !object;

		if (!is_timed && link->waits.key.what != CAUSE_DISK && !is_regular_file(object) &&
		    (!object || object->kind < OBJECT_LOCK))
			ns += (double)link->waits.ns;
	}
	return ns;
}

static size_t user_at(users *all, const struct analysis *analysis, uint64_t object, int32_t tid)
{
	size_t before = all->n;
	struct user *user = keyed_add(all, ((struct user_key){ object, tid }));

	if (all->n > before) {
		user->joined_to = before;
		user->thread = analysis_thread(analysis, tid);
	}
	return (size_t)(user - all->at);
}

static struct user *root_of(const users *all, size_t at)
{
	while (all->at[at].joined_to != at)
		at = all->at[at].joined_to = all->at[all->at[at].joined_to].joined_to;
	return &all->at[at];
}

static void add_waiter(users *all, const struct analysis *analysis, const struct row *thread)
{
	wait_links links = analysis_links(analysis, thread);

	vec_each(link, &links) {
		const struct breakdown *waits = &link->waits;

		if (!may_be_lock(analysis, thread, waits))
			continue;

		size_t waiter = user_at(all, analysis, waits->key.object, (int32_t)thread->key.id);

		breakdown_merge(&all->at[waiter].waits, waits);
		if (!breakdown_is_of_task(waits))
			continue;

		size_t waker = user_at(all, analysis, waits->key.object, waits->tid ?: (int32_t)waits->key.what);

		breakdown_merge(&all->at[waker].ended, waits);
		root_of(all, waiter)->joined_to = root_of(all, waker)->joined_to;
	}
	vec_free(&links);
}

/* All of its time but that in which it waited for work, or for this lock. An answer from a peer is no new work. */
static double time_at_work(const struct analysis *analysis, const struct user *user)
{
	wait_links links = analysis_links(analysis, user->thread);
	double ns = input_life(analysis, user->thread).value;
	double input_ns = time_of_kind(analysis, user->thread, MEMBER_INPUT_TIME);

	if (isnan(input_ns))
		input_ns = guess_input_time(analysis, &links);
	vec_each(link, &links) {
		if (link->waits.key.object == user->key.object || locks_is_wait_for_work(analysis, link))
			ns -= (double)link->waits.ns;
		else if (is_connection(frame_object(analysis->frame, link->waits.key.object)))
			input_ns -= (double)link->waits.ns;
	}
	vec_free(&links);
	return fmax(ns - fmax(input_ns, 0), 0);
}

/* At the most: it cannot have had the lock for longer than it was at work, or than those waited whom it woke. */
static double time_held(const struct analysis *analysis, const struct user *user)
{
	return user->thread && user->ended.ns ? fmin((double)user->ended.ns, time_at_work(analysis, user))
	                                      : (double)user->ended.ns;
}

static void add_to_root(const users *all, const struct analysis *analysis, size_t at)
{
	const struct user *user = &all->at[at];
	struct user *root = root_of(all, at);
	double held_ns = time_held(analysis, user);
	/* In a convoy each waiter wakes the next, and so ends about as much waiting as it does. */
	double kept_waiting_ns = fmin(held_ns, (double)since(user->ended.ns, user->waits.ns));

	root->held_ns += held_ns;
	if (user->thread)
		root->queued_ns += fmin(held_ns, time_of_kind(analysis, user->thread, MEMBER_RUNQUEUE_TIME));
	root->waited_ns += (double)user->waits.ns;
	root->longest_wait_ns = fmax(root->longest_wait_ns, (double)user->waits.ns);
	root->is_deadlocked |= user->waits.is_deadlocked;
	if ((double)user->waits.ns >= OWN_WAIT_LEAST * (double)analysis->frame->interval_ns)
		root->ended_by_waiters_ns += (double)user->ended.ns;
	if (user->ended.ns && kept_waiting_ns >= root->first_ns) {
		root->second_ns = root->first_ns;
		root->first_ns = kept_waiting_ns;
		root->first = at;
	} else {
		root->second_ns = fmax(root->second_ns, kept_waiting_ns);
	}
}

static bool is_contended(const struct analysis *analysis, const struct user *root)
{
	double at_work = root->held_ns / (double)analysis->frame->interval_ns;
	/* One that is ready may have the lock, or may have woken only to find it taken. */
	double surely_at_work = at_work - root->queued_ns / (double)analysis->frame->interval_ns;

	if (!is_condition(frame_object(analysis->frame, root->key.object)))
		return root->is_deadlocked ||
		       (root->held_ns > 0 && root->held_ns >= HELD_SHARE_LEAST * root->longest_wait_ns);
	return root->ended_by_waiters_ns >= ENDED_BY_WAITERS_LEAST * root->waited_ns && at_work >= AT_WORK_LEAST &&
	       surely_at_work <= AT_WORK_MOST;
}

static void add_lock(struct analysis *analysis, const users *all, struct user *root)
{
	const struct user *first = &all->at[root->first];
	bool has_holder =
		first->ended.ns >= HOLDER_LEAD * first->waits.ns && root->first_ns >= HOLDER_LEAD * root->second_ns;

	*vec_push(&analysis->locks) = (struct contended_lock){
		.object = root->key.object,
		.holder = first->ended,
		.is_shared_evenly = !root->is_deadlocked && !has_holder,
		.is_deadlocked = root->is_deadlocked,
	};
	root->lock = analysis->locks.n;
}

void locks_find(struct analysis *analysis)
{
	users all = { 0 };

	analysis->lock_waits = mem_alloc(analysis->threads->rows.n + 1, sizeof(struct lock_wait));
	vec_each(thread, &analysis->threads->rows)
		if (thread == analysis_thread(analysis, (int32_t)thread->key.id))
			add_waiter(&all, analysis, thread);
	for (size_t at = 0; at < all.n; at++)
		add_to_root(&all, analysis, at);
	for (size_t at = 0; at < all.n; at++)
		if (all.at[at].joined_to == at && is_contended(analysis, &all.at[at]))
			add_lock(analysis, &all, &all.at[at]);
	vec_each(user, &all) {
		size_t lock = root_of(&all, (size_t)(user - all.at))->lock;
		struct lock_wait *wait =
			user->thread ? &analysis->lock_waits[user->thread - analysis->threads->rows.at] : NULL;

		if (lock && wait && user->waits.ns > wait->ns)
			*wait = (struct lock_wait){ user->waits.ns, user->waits.is_estimate, lock - 1 };
	}
	keyed_free(&all);
}

char *locks_name(const struct analysis *analysis, uint64_t object)
{
	static const char *const kinds[OBJECT_KINDS] = { [OBJECT_FILE] = "the lock on ",
		                                         [OBJECT_LOCK] = "the lock ",
		                                         [OBJECT_CONDITION] = "a turn on the condition ",
		                                         [OBJECT_FUTEX] = "a turn on the futex " };
	const struct frame_object *found = frame_object(analysis->frame, object);

	return mem_printf("%s%s", kinds[found->kind] ?: "", found->name);
}

const struct contended_lock *locks_of_thread(const struct analysis *analysis, const struct row *row)
{
	if (!analysis->lock_waits || row->key.view != VIEW_THREAD || row->key.kind != ROW_PLAIN)
		return NULL;

	struct lock_wait wait = analysis->lock_waits[row - analysis->threads->rows.at];

	return wait.ns ? &analysis->locks.at[wait.lock] : NULL;
}
