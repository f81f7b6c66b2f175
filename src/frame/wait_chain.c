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

/* A thread and one of its futexes. */
struct signalled {
	struct signalled_key {
		struct task_id id;
		uint64_t object;
	} key;
	const struct breakdown *commonest; /* of the waits there that a task has ended */
};

typedef KEYED(struct signalled, key) signalled_futexes;

static signalled_futexes find_signalled(const struct frame *frame, const breakdowns *waits)
{
	signalled_futexes futexes = { 0 };

	vec_each(wait, waits) {
		if (!breakdown_is_of_task(wait) || !is_on_futex(frame, wait))
			continue;

		struct signalled *futex =
			keyed_add(&futexes, ((struct signalled_key){ wait->key.id, wait->key.object }));

		if (!futex->commonest || futex->commonest->count < wait->count)
			futex->commonest = wait;
	}
	return futexes;
}

/* Python's threads ask for the GIL only once a wait for it has timed out, so nearly all their time ends in a timer. */
static struct wait_link link_of(const signalled_futexes *futexes, const struct breakdown *wait)
{
	const struct signalled *futex = keyed_find(futexes, ((struct signalled_key){ wait->key.id, wait->key.object }));
	struct wait_link link = { .waits = *wait, .threads = 1 };

	if (wait->key.what == CAUSE_TIMER && futex) {
		link.waits = *futex->commonest;
		link.waits.count = 0;
		link.waits.ns = wait->ns;
		link.times_out = true;
	} else if (wait->key.what == CAUSE_WAITING && wait->tid) {
		link.waits.key.what = (uint32_t)wait->tid;
		link.is_held = true;
	}
	return link;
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
	links->at[at].times_out |= link.times_out;
}

wait_links wait_links_of(const struct frame *frame, breakdowns waits)
{
	signalled_futexes futexes = find_signalled(frame, &waits);
	struct index by_key = { 0 }, by_thread = { 0 };
	bool any_is_awake = false, has_several = false;
	wait_links links = { 0 };

	vec_each(wait, &waits) {
		any_is_awake |= !is_asleep(frame, wait) && wait->key.what != CAUSE_OTHER;
		has_several |= wait->key.id.tid != waits.at->key.id.tid;
	}
	vec_each(wait, &waits)
		if (!any_is_awake || !is_asleep(frame, wait))
			add_link(&links, &by_key, &by_thread, link_of(&futexes, wait));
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
