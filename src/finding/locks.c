/*
 * Tells contended locks from the places where threads wait for work.
 *
 * A lock's users are the threads that wait for it, and those that end their waits. In an idle pool the others wait for
 * the queue's mutex, while whoever has it waits for work. So a lock is contended only if one of these holds:
 *
 * - One user keeps the others waiting time and again, and they pass it on among themselves: a convoy.
 * - Its users are at work for about as long as it is waited for, and their waits for work do not explain that as well.
 *
 * A condition variable or a semaphore takes more, since there a thread that is at work wakes those that are idle.
 */
#include "finding/work.h"

#include "base/clock.h"

/* One user is the holder if it ends so many times the waiting that it does itself, and leads all others as much. */
#define HOLDER_LEAD 2
#define KEPT_LEAST 0.4      /* of the longest wait: one that keeps the others waiting for less is a bystander */
#define AS_LONG_LEAST 0.5   /* of the longest wait: one that waits so long takes its turn like the rest */
#define OWN_WAIT_LEAST 0.05 /* of the interval: a user that waits for so long is a waiter */
/* Of all the waiting, the part that waiters end: */
#define PASSED_ON_LEAST 0.4 /* in a convoy */
#define IN_TURNS_LEAST 0.8  /* where they take turns on a condition */
#define HOLDS_LEAST 4       /* a convoy's holder ends so many times as much waiting as its longest hold caused */
#define EXPLAINED_LEAST 0.6 /* of the longest wait for the lock: the time that explains it */
/* In threads, on average: what is done under a lock is done by one at a time. */
#define ONE_LEAST 0.7
#define ONE_MOST 1.3

struct user {
	struct user_key {
		uint64_t object;
		int64_t tid;
	} key;
	size_t joined_to; /* processes may each have a lock of one name, so users are joined by who wakes whom */
	const struct row *thread; /* NULL outside the scope */
	struct breakdown waits, ended;
	uint64_t timed_out_ns; /* of its waits */
	bool wakes_again;      /* a waiter that it has woken before, which a broadcast or an exit does not */
	/* Of the one that all others are joined to: */
	uint64_t wakeups;
	double all_timed_out_ns;
	size_t n_releasers;      /* that are no waiters, and end waits time and again */
	double held_ns, idle_ns; /* the most that its users can have had it at work, and while waiting for work */
	double queued_ns;        /* of the first of those, ready and without a CPU */
	double longest_wait_ns, waited_ns, ended_by_waiters_ns;
	double first_ns, second_ns; /* the most that any two users kept others waiting */
	size_t first;
	const struct user *busiest; /* that can have had it at work for longest; a waiter, if any has */
	double busiest_ns;
	bool is_deadlocked;
	size_t lock; /* its place among the contended ones, plus one */
};

typedef KEYED(struct user, key) users;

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

		if (!work_may_be_lock(analysis, thread, waits))
			continue;

		size_t waiter = user_at(all, analysis, waits->key.object, (int32_t)thread->key.id);

		breakdown_merge(&all->at[waiter].waits, waits);
		all->at[waiter].timed_out_ns += waits->key.what == CAUSE_TIMER ? waits->ns : link->timed_out_ns;
		if (!breakdown_is_of_task(waits))
			continue;

		size_t waker = user_at(all, analysis, waits->key.object, waits->tid ?: (int32_t)waits->key.what);

		breakdown_merge(&all->at[waker].ended, waits);
		all->at[waker].ended.ns -= link->timed_out_ns;
		all->at[waker].wakes_again |= waits->count > 1;
		root_of(all, waiter)->joined_to = root_of(all, waker)->joined_to;
	}
	vec_free(&links);
}

static bool is_waiter(const struct analysis *analysis, const struct user *user)
{
	return (double)user->waits.ns >= OWN_WAIT_LEAST * (double)analysis->frame->interval_ns;
}

/*
 * One that gets the lock just after a timeout is not woken, so its own wakers do not tell who kept it waiting. The
 * timeouts of all users are put down to each by how many waits it ends.
 */
static void share_timeouts(const users *all)
{
	vec_each(user, all) {
		struct user *root = root_of(all, (size_t)(user - all->at));

		root->wakeups += user->ended.count;
		root->all_timed_out_ns += (double)user->timed_out_ns;
	}
	vec_each(user, all) {
		const struct user *root = root_of(all, (size_t)(user - all->at));

		if (user->ended.count)
			user->ended.ns +=
				(uint64_t)(root->all_timed_out_ns * (double)user->ended.count / (double)root->wakeups);
	}
}

/* At most. One of the waiters may have had few turns but long ones, and caused all the others' timeouts. */
static double ran_during_timeouts(const struct analysis *analysis, const struct user *root, const struct user *user)
{
	if (!user->thread || !user->ended.count || !is_waiter(analysis, user))
		return 0;
	return fmin((double)user->thread->cpu_ns, root->all_timed_out_ns - (double)user->timed_out_ns);
}

static void note_if_busiest(const struct analysis *analysis, struct user *root, const struct user *user, double held_ns)
{
	if (!user->ended.ns)
		return;
	if (root->busiest && (COMPARE(is_waiter(analysis, user), is_waiter(analysis, root->busiest))
	                              ?: COMPARE(held_ns, root->busiest_ns)) <= 0)
		return;
	root->busiest = user;
	root->busiest_ns = held_ns;
}

/* A user cannot have had the lock for longer than those waited whom it woke. Outside the scope it is taken to work. */
static void add_to_root(const users *all, const struct analysis *analysis, size_t at)
{
	const struct user *user = &all->at[at];
	struct user *root = root_of(all, at);
	double ended_ns = (double)user->ended.ns;
	struct work_time work = { ended_ns, 0 };

	if (user->thread && user->ended.ns) {
		work = work_time_of(analysis, user->thread, user->key.object);
		root->queued_ns += fmin(fmin(ended_ns, work.at_work),
		                        input_of_kind(analysis, user->thread, MEMBER_RUNQUEUE_TIME).bounds.value);
	}

	double held_ns = fmax(fmin(ended_ns, work.at_work), ran_during_timeouts(analysis, root, user));
	/* In a convoy each waiter wakes the next, and so ends about as much waiting as it does. */
	double kept_waiting_ns = (double)since(user->ended.ns, user->waits.ns);

	root->held_ns += held_ns;
	root->idle_ns += fmin(ended_ns, work.idle);
	root->waited_ns += (double)user->waits.ns;
	root->longest_wait_ns = fmax(root->longest_wait_ns, (double)user->waits.ns);
	root->is_deadlocked |= user->waits.is_deadlocked;
	root->ended_by_waiters_ns += is_waiter(analysis, user) ? ended_ns : 0;
	root->n_releasers += !is_waiter(analysis, user) && user->wakes_again && user->ended.count >= HOLDS_LEAST;
	note_if_busiest(analysis, root, user, held_ns);
	if (user->ended.ns && kept_waiting_ns >= root->first_ns) {
		root->second_ns = root->first_ns;
		root->first_ns = kept_waiting_ns;
		root->first = at;
	} else {
		root->second_ns = fmax(root->second_ns, kept_waiting_ns);
	}
}

static bool first_matters(const struct user *root)
{
	return root->first_ns > 0 && root->first_ns >= KEPT_LEAST * root->longest_wait_ns;
}

/* Timeouts were shared by count, which does not tell which of two users has the lock for longer. */
static bool is_first_in_doubt(const struct user *root)
{
	return 2 * root->all_timed_out_ns > root->waited_ns && root->n_releasers > 1;
}

/* NULL where its users have it for much the same time. */
static const struct user *holder_of(const users *all, const struct user *root)
{
	const struct user *first = &all->at[root->first];
	bool leads =
		first->ended.ns >= HOLDER_LEAD * first->waits.ns && root->first_ns >= HOLDER_LEAD * root->second_ns;

	return first_matters(root) && leads ? first : NULL;
}

static bool is_convoy(const struct analysis *analysis, const struct user *root, const struct user *holder)
{
	if (!holder || holder->ended.ns < HOLDS_LEAST * holder->ended.longest_ns || holder->ended.count < HOLDS_LEAST)
		return false;

	double passed_on_ns = root->ended_by_waiters_ns - (is_waiter(analysis, holder) ? (double)holder->ended.ns : 0);

	return passed_on_ns >= PASSED_ON_LEAST * root->waited_ns;
}

static bool is_contended(const struct analysis *analysis, const users *all, const struct user *root)
{
	const struct frame_object *object = frame_object(analysis->frame, root->key.object);
	const struct user *holder = holder_of(all, root);
	double interval_ns = (double)analysis->frame->interval_ns, enough_ns = EXPLAINED_LEAST * root->longest_wait_ns;
	bool is_held_idle = root->idle_ns >= enough_ns && root->idle_ns <= ONE_MOST * interval_ns;
	bool is_held_at_work = root->held_ns > 0 && root->held_ns >= enough_ns && !is_held_idle;

	if (!work_is_condition(object))
		return root->is_deadlocked || is_convoy(analysis, root, holder) || is_held_at_work;
	/* Those that a producer wakes may wake each other too. But it never waits on their semaphore. */
	if (is_convoy(analysis, root, holder) && (object->kind == OBJECT_FUTEX || holder->waits.count))
		return is_held_at_work;
	/* One that is ready may have the lock, or may have woken only to find it taken. */
	return is_held_at_work && root->ended_by_waiters_ns >= IN_TURNS_LEAST * root->waited_ns &&
	       root->held_ns >= ONE_LEAST * interval_ns && root->held_ns - root->queued_ns <= ONE_MOST * interval_ns;
}

/*
 * Who wakes whom may fall into a pattern, in which one of several equals ends most of the waiting. At best it has every
 * other turn, and so it still waits half of the time.
 */
static bool is_shared_evenly(const users *all, const struct user *root)
{
	const struct user *holder = is_first_in_doubt(root) ? NULL : holder_of(all, root);

	return !root->is_deadlocked && (!holder || (double)holder->waits.ns >= AS_LONG_LEAST * root->longest_wait_ns);
}

static const struct user *user_to_name(const users *all, const struct user *root)
{
	if (first_matters(root) && !is_first_in_doubt(root))
		return &all->at[root->first];
	return root->busiest ?: root;
}

static void add_lock(struct analysis *analysis, const users *all, struct user *root)
{
	*vec_push(&analysis->locks) = (struct contended_lock){
		.object = root->key.object,
		.holder = user_to_name(all, root)->ended,
		.is_shared_evenly = is_shared_evenly(all, root),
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
	share_timeouts(&all);
	for (size_t at = 0; at < all.n; at++)
		add_to_root(&all, analysis, at);
	for (size_t at = 0; at < all.n; at++)
		if (all.at[at].joined_to == at && is_contended(analysis, &all, &all.at[at]))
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
	if (!analysis->lock_waits || row->key.view != VIEW_THREAD || !analysis_judges(row))
		return NULL;

	struct lock_wait wait = analysis->lock_waits[row - analysis->threads->rows.at];

	return wait.ns ? &analysis->locks.at[wait.lock] : NULL;
}
