#include "frame/wait_chain.h"

/* Of the interval: a wait that began earlier and is this long has filled it. */
#define WHOLE_PERCENT 99

static bool is_asleep(const struct frame *frame, const struct breakdown *wait)
{
	return wait->key.what == CAUSE_WAITING && !wait->tid && wait->began_earlier &&
	       wait->ns >= frame->interval_ns / 100 * WHOLE_PERCENT;
}

static bool is_on_futex(const struct frame *frame, const struct breakdown *wait)
{
	const struct frame_object *object = frame_object(frame, wait->key.object);

	return object && object->kind >= OBJECT_LOCK;
}

/* A thread's waits on one futex. */
struct futex_waits {
	struct futex_waits_key {
		struct task_id id;
		uint64_t object;
	} key;
	uint64_t wakeups; /* by tasks */
	struct breakdown timeouts;
};

typedef KEYED(struct futex_waits, key) futex_waits_list;

static struct futex_waits_key futex_key(const struct breakdown *wait)
{
	return (struct futex_waits_key){ wait->key.id, wait->key.object };
}

static futex_waits_list sum_by_futex(const struct frame *frame, const breakdowns *waits)
{
	futex_waits_list futexes = { 0 };

	vec_each(wait, waits) {
		if (!is_on_futex(frame, wait))
			continue;

		struct futex_waits *futex = keyed_add(&futexes, futex_key(wait));

		if (breakdown_is_of_task(wait))
			futex->wakeups += wait->count;
		else if (wait->key.what == CAUSE_TIMER)
			breakdown_merge(&futex->timeouts, wait);
	}
	return futexes;
}

/*
 * Python's threads ask for the GIL only once a wait for it has timed out, so nearly all their time ends in a timer.
 * Each wakeup by a task gets an equal part of that time. Gives false for the timeouts that are shared out so.
 */
static bool link_of(const futex_waits_list *futexes, const struct breakdown *wait, struct wait_link *link)
{
	const struct futex_waits *futex = keyed_find(futexes, futex_key(wait));
	bool is_woken = futex && futex->wakeups;

	*link = (struct wait_link){ .waits = *wait, .threads = 1 };
	if (is_woken && breakdown_is_of_task(wait)) {
		link->timed_out_ns =
			(uint64_t)((double)futex->timeouts.ns * (double)wait->count / (double)futex->wakeups);
		link->waits.ns += link->timed_out_ns;
		link->waits.is_estimate |= futex->timeouts.is_estimate;
	} else if (wait->key.what == CAUSE_WAITING && wait->tid) {
		link->waits.key.what = (uint32_t)wait->tid;
		link->is_held = true;
	}
	return !is_woken || wait->key.what != CAUSE_TIMER;
}

static bool says_nothing(const struct breakdown *waits)
{
	return waits->key.what == CAUSE_OTHER && !waits->key.object;
}

static int compare_times(const void *left, const void *right)
{
	const struct breakdown *a = &((const struct wait_link *)left)->waits,
			       *b = &((const struct wait_link *)right)->waits;

	return COMPARE(says_nothing(a), says_nothing(b)) ?: COMPARE(b->ns, a->ns) ?: COMPARE(a->key.what, b->key.what) ?: COMPARE(a->key.object, b->key.object);
}

static int compare_tasks_first(const void *left, const void *right)
{
	const struct wait_link *a = left, *b = right;

	return COMPARE(breakdown_is_of_task(&b->waits), breakdown_is_of_task(&a->waits)) ?: compare_times(a, b);
}

static void add_link(wait_links *links, struct index *by_key, struct index *by_thread, struct wait_link link)
{
	struct breakdown_key key = { .what = link.waits.key.what, .object = link.waits.key.object };
	size_t at = index_add(by_key, &key, sizeof(key), links->n), known = by_thread->n;

	key.id = link.waits.key.id;
	index_add(by_thread, &key, sizeof(key), 0);
	if (!links->at || at == links->n) {
		*vec_push(links) = link;
		return;
	}
	breakdown_merge(&links->at[at].waits, &link.waits);
	links->at[at].threads += by_thread->n > known;
	links->at[at].is_held |= link.is_held;
	links->at[at].timed_out_ns += link.timed_out_ns;
}

wait_links wait_links_of(const struct frame *frame, breakdowns waits)
{
	futex_waits_list futexes = sum_by_futex(frame, &waits);
	struct index by_key = { 0 }, by_thread = { 0 };
	bool any_is_awake = false, has_several = false;
	wait_links links = { 0 };

	vec_each(wait, &waits) {
		any_is_awake |= !is_asleep(frame, wait) && wait->key.what != CAUSE_OTHER;
		has_several |= wait->key.id.tid != waits.at->key.id.tid;
	}
	vec_each(wait, &waits) {
		struct wait_link link;

		if ((!any_is_awake || !is_asleep(frame, wait)) && link_of(&futexes, wait, &link))
			add_link(&links, &by_key, &by_thread, link);
	}
	vec_sort(&links, has_several ? compare_tasks_first : compare_times);
	index_free(&by_key);
	index_free(&by_thread);
	keyed_free(&futexes);
	vec_free(&waits);
	return links;
}

wait_links wait_links_of_row(const struct report *report, const struct row *row)
{
	return wait_links_of(report->frame, breakdown_of_threads(report, row, BREAKDOWN_WAKER));
}

wait_links wait_links_of_thread(const struct frame *frame, struct task_id id)
{
	breakdowns waits = { 0 };

	vec_each(each, &frame->breakdowns)
		if (each->key.kind == BREAKDOWN_WAKER && each->ns && memcmp(&each->key.id, &id, sizeof(id)) == 0)
			*vec_push(&waits) = *each;
	return wait_links_of(frame, waits);
}

uint64_t wait_links_time(const wait_links *links, enum wait_cause cause)
{
	uint64_t ns = 0;

	vec_each(link, links)
		ns += link->waits.key.what == cause ? link->waits.ns : 0;
	return ns;
}

const struct task *wait_link_task(const struct frame *frame, const struct wait_link *link)
{
	const struct task *found = NULL;

	vec_each(task, &frame->tasks)
		if (link->waits.tid && task->id.tid == link->waits.tid &&
		    (!found || task->id.tid_start > found->id.tid_start))
			found = task;
	return found;
}
