#include "finding/work.h"

static bool is_connection(const struct frame_object *object)
{
	return object && object->kind == OBJECT_SOCKET && strstr(object->name, "->");
}

bool work_is_condition(const struct frame_object *object)
{
	return object && (object->kind == OBJECT_CONDITION || object->kind == OBJECT_FUTEX);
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
bool work_may_be_lock(const struct analysis *analysis, const struct row *thread, const struct breakdown *waits)
{
	const struct frame_object *object = frame_object(analysis->frame, waits->key.object);
	double locked_ns = time_of_kind(analysis, thread, MEMBER_FUTEX_TIME);

	if (!object || object->kind != OBJECT_FILE)
		return object && object->kind >= OBJECT_LOCK;
	return isnan(locked_ns) ? is_regular_file(object) && waits->key.what != CAUSE_DISK
	                        : 2 * locked_ns > (double)waits->ns;
}

/* Where the reasons are not known: all the waits that are not plainly for something else. */
static double guess_input_time(const struct analysis *analysis, const struct row *thread, const wait_links *links)
{
	double ns = 0;

	vec_each(link, links) {
		const struct frame_object *object = frame_object(analysis->frame, link->waits.key.object);
		const struct row *waker = analysis_thread(analysis, link->waits.tid);
		bool is_for_child =
			waker && waker->exited && waker->parent == (uint32_t)thread->pid && waker->pid != thread->pid;
		bool is_asleep = !object && (link->waits.key.what == CAUSE_TIMER || is_for_child);

		if (!is_asleep && link->waits.key.what != CAUSE_DISK && !is_regular_file(object) &&
		    (!object || object->kind < OBJECT_LOCK))
			ns += (double)link->waits.ns;
	}
	return ns;
}

/* An answer from a peer is no new work. */
struct work_time work_time_of(const struct analysis *analysis, const struct row *thread, uint64_t object)
{
	wait_links links = analysis_links(analysis, thread);
	double ns = input_life(analysis, thread).value, idle_ns = 0;
	double input_ns = time_of_kind(analysis, thread, MEMBER_INPUT_TIME);

	if (isnan(input_ns))
		input_ns = guess_input_time(analysis, thread, &links);
	vec_each(link, &links) {
		const struct frame_object *waited_on = frame_object(analysis->frame, link->waits.key.object);

		if (link->waits.key.object == object)
			ns -= (double)link->waits.ns;
		else if (work_is_condition(waited_on))
			idle_ns += (double)link->waits.ns;
		else if (is_connection(waited_on))
			input_ns -= (double)link->waits.ns;
	}
	vec_free(&links);
	idle_ns += fmax(input_ns, 0);
	return (struct work_time){ fmax(ns - idle_ns, 0), idle_ns };
}
