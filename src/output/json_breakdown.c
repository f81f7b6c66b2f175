/* A row's breakdowns, in JSON. */
#include "frame/breakdown.h"
#include "frame/grain.h"
#include "output/export.h"
#include "output/json.h"

#include <math.h>

static void put_ids(struct json *json, const struct breakdown *each)
{
	if (each->pid)
		json_uint(json, "pid", (uint32_t)each->pid);
	if (each->tid || !each->key.what)
		json_uint(json, "tid", (uint32_t)each->tid);
}

static void put_amounts(struct json *json, const struct breakdown *each)
{
	json_uint(json, "count", each->count);
	json_uint(json, "time_ns", each->ns);
	if (each->is_estimate)
		json_text(json, "state", count_state_name(COUNT_SCALED));
}

static void put_named(struct json *json, const char *key, const struct frame *frame, const breakdowns *list)
{
	json_open(json, key, '[');
	vec_each(each, list) {
		json_open(json, NULL, '{');
		json_text(json, "name", breakdown_name(each));
		if (each->key.kind != BREAKDOWN_SYSCALL && breakdown_is_of_task(each))
			put_ids(json, each);
		put_amounts(json, each);
		if (each->key.kind == BREAKDOWN_SYSCALL && grain_error_of_calls(frame, each->ns, each->count))
			json_uint(json, "error_ns", grain_error_of_calls(frame, each->ns, each->count));
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void put_holder(struct json *json, const struct breakdown *wait)
{
	json_open(json, "holder", '{');
	json_text(json, "name", wait->name);
	put_ids(json, wait);
	json_close(json, '}');
	if (wait->is_deadlocked)
		json_bool(json, "deadlock", true);
}

static void put_objects(struct json *json, const struct frame *frame, const breakdowns *waits)
{
	static const char *const kinds[OBJECT_KINDS] = { NULL, "file", "socket", "pipe", "lock", "condition", "futex" };
	breakdowns objects = breakdowns_sum(waits, GROUP_BY_OBJECT);
	struct index held = { 0 };

	vec_each(wait, waits)
		if (wait->key.what == CAUSE_WAITING && wait->tid)
			index_add(&held, &wait->key.object, sizeof(uint64_t), (size_t)(wait - waits->at));
	json_open(json, "waited_on", '[');
	vec_each(each, &objects) {
		const struct frame_object *object = frame_object(frame, each->key.object);
		size_t wait = object ? index_find(&held, &object->id, sizeof(uint64_t)) : INDEX_NONE;

		json_open(json, NULL, '{');
		json_text(json, "name", object ? object->name : "(other)");
		if (object)
			json_text(json, "kind", kinds[object->kind]);
		put_amounts(json, each);
		if (wait != INDEX_NONE)
			put_holder(json, &waits->at[wait]);
		json_close(json, '}');
	}
	json_close(json, ']');
	index_free(&held);
	vec_free(&objects);
}

static void put_histogram(struct json *json, const char *key, const breakdowns *buckets)
{
	json_open(json, key, '{');
	export_put_real(json_key(json, "p50_ns"), round(breakdown_percentile(buckets, 0.5)), "null");
	export_put_real(json_key(json, "p99_ns"), round(breakdown_percentile(buckets, 0.99)), "null");
	json_open(json, "buckets", '[');
	vec_each(bucket, buckets) {
		json_open(json, NULL, '{');
		json_uint(json, "from_ns", breakdown_bucket_ns(bucket->key.what));
		json_uint(json, "count", bucket->count);
		if (bucket->ns != COUNT_UNKNOWN)
			json_uint(json, "time_ns", bucket->ns);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

void json_put_breakdowns(struct json *json, const struct report *report, const struct breakdown_rows *rows,
                         const struct row *row)
{
	static const char *const keys[] = { [BREAKDOWN_RUNQUEUE] = "runqueue_waits",
		                            [BREAKDOWN_BLOCKED] = "blocked_waits",
		                            [BREAKDOWN_PREEMPTOR] = "preemptors",
		                            [BREAKDOWN_SYSCALL] = "syscalls",
		                            [BREAKDOWN_WAKER] = "wakers" };

	for (enum breakdown_kind kind = 0; kind < ARRAY_SIZE(keys) && !view_is_of_cpus(report->view); kind++) {
		breakdowns of_threads = breakdown_rows_list(rows, report, row, kind);
		breakdowns list = breakdowns_sum(&of_threads, GROUP_BY_WHAT);

		if (list.n && kind < BREAKDOWN_PREEMPTOR)
			put_histogram(json, keys[kind], &list);
		else if (list.n)
			put_named(json, keys[kind], report->frame, &list);
		if (list.n && kind == BREAKDOWN_WAKER)
			put_objects(json, report->frame, &of_threads);
		vec_free(&list);
		vec_free(&of_threads);
	}
}
