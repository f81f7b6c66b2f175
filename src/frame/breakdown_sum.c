#include "frame/breakdown_sum.h"

#include "frame/breakdown.h"

/* Tasks and sockets come and go without end. Past this, new wakers go by their names, and new objects to (other). */
#define TOLD_APART_MAX 200000

static bool goes_on(const struct breakdown *breakdown)
{
	return breakdown->key.kind == BREAKDOWN_WAKER && breakdown->key.what == CAUSE_WAITING && breakdown->ns;
}

struct breakdown *breakdown_sum_add(struct frame *sum, const struct frame *from, const struct breakdown *breakdown,
                                    struct task_id id)
{
	struct breakdown_key key = breakdown->key;

	key.id = id;

	bool has_room = sum->breakdowns.n < TOLD_APART_MAX ||
	                index_find(&sum->breakdown_index, &key, sizeof(key)) != INDEX_NONE;
	bool goes_by_name = key.kind == BREAKDOWN_PREEMPTOR || (key.kind == BREAKDOWN_WAKER && !has_room);

	if (goes_by_name && key.what && breakdown_is_of_task(breakdown))
		key.what = (uint32_t)hash_bytes(breakdown->name, strlen(breakdown->name)) | TASKS_OF_A_NAME;
	key.object = has_room ? frame_copy_object(sum, from, key.object) : 0;

	struct breakdown *into = frame_add_breakdown(sum, key);
	bool went_on = goes_on(into);

	breakdown_merge(into, breakdown);
	if (sum->so_far.is_known && !went_on && goes_on(into))
		*vec_push(&sum->so_far.waiting) = (size_t)(into - sum->breakdowns.at);
	return into;
}

/* `next` is the rest of that wait; or NULL if it was not followed. */
static void hand_on(struct frame *sum, size_t place, const struct frame *frame, const struct breakdown *next)
{
	struct breakdown *waiting = &sum->breakdowns.at[place], was = *waiting;
	struct breakdown moved =
		next ? *next : (struct breakdown){ .key.kind = BREAKDOWN_WAKER, .key.what = CAUSE_OTHER };

	*waiting = (struct breakdown){ .key = was.key };
	moved.key.cgroup = was.key.cgroup;
	moved.key.object = was.key.object ?: frame_copy_object(sum, frame, moved.key.object);
	moved.count = 0;
	moved.ns = was.ns;
	breakdown_sum_add(sum, sum, &moved, was.key.id)->began_earlier |= was.began_earlier;
}

/* Whoever kills a thread ends its wait too, but it was the lock's holder that it waited for. */
static bool died_waiting(const struct frame *frame, const struct breakdown *waiting, const struct breakdown *next)
{
	const struct task *task = frame_task(frame, waiting->key.id);

	return waiting->tid && (!task || task->exited) && (!next || next->tid != waiting->tid);
}

static int by_place(const void *a, const void *b)
{
	return COMPARE(*(const size_t *)a, *(const size_t *)b);
}

static void hand_on_waits(struct frame *sum, const struct frame *frame)
{
	struct index continued = { 0 };
	__typeof__(sum->so_far.waiting) waiting = sum->so_far.waiting;

	memset(&sum->so_far.waiting, 0, sizeof(waiting));
	vec_sort(&waiting, by_place);
	vec_each(each, &frame->breakdowns)
		if (each->began_earlier)
			index_add(&continued, &each->key.id, sizeof(each->key.id),
			          (size_t)(each - frame->breakdowns.at));
	vec_each(place, &waiting) {
		size_t at = index_find(&continued, &sum->breakdowns.at[*place].key.id, sizeof(struct task_id));
		const struct breakdown *next = at == INDEX_NONE ? NULL : &frame->breakdowns.at[at];

		if (died_waiting(frame, &sum->breakdowns.at[*place], next))
			*vec_push(&sum->so_far.waiting) = *place;
		else
			hand_on(sum, *place, frame, next);
	}
	vec_free(&waiting);
	index_free(&continued);
}

void breakdown_sum_list_waiting(struct frame *sum)
{
	vec_each(each, &sum->breakdowns)
		if (goes_on(each))
			*vec_push(&sum->so_far.waiting) = (size_t)(each - sum->breakdowns.at);
}

void breakdown_sum_extend(struct frame *sum, const struct frame *frame)
{
	bool is_first = !sum->breakdowns.n;

	hand_on_waits(sum, frame);
	vec_each(each, &frame->breakdowns)
		breakdown_sum_add(sum, frame, each, each->key.id)->began_earlier |= is_first && each->began_earlier;
}
