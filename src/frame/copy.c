#include "frame/copy.h"

#include "frame/breakdown.h"

void frame_copy_head(struct frame *to, const struct frame *from)
{
	to->time_ns = from->time_ns;
	to->interval_ns = from->interval_ns;
	to->skew_ns = from->skew_ns;
	to->grain = from->grain;
	to->wall_ns = from->wall_ns;
	to->boot = from->boot;
	to->boot_ns = from->boot_ns;
	to->breakdown_ns = from->breakdown_ns;
	to->has_causes = from->has_causes;
	to->breakdown_is_short = from->breakdown_is_short;
	to->has_gauges = from->has_gauges;
	memcpy(to->gauges, from->gauges, sizeof(to->gauges));
	to->gaps = from->gaps;
	notices_extend(&to->notices, &from->notices);
	vec_each(cpu, &from->cpus)
		*vec_push(&to->cpus) = *cpu;
}

void frame_copy_cgroup(struct frame *to, const struct frame_cgroup *cgroup)
{
	struct frame_cgroup *copy = frame_add_cgroup(to, cgroup->id, cgroup->path);

	copy->parent = cgroup->parent;
	copy->throttled_ns = cgroup->throttled_ns;
	copy->name = mem_strdup(cgroup->name);
	copy->has_fields = cgroup->has_fields;
	memcpy(copy->fields, cgroup->fields, sizeof(copy->fields));
}

/* A slice or a task, by its new key and its old place. */
struct renamed {
	struct slice_key key;
	size_t place;
};

typedef VEC(struct renamed) renamed_list;

static int by_key(const void *a, const void *b)
{
	const struct slice_key *left = &((const struct renamed *)a)->key, *right = &((const struct renamed *)b)->key;

	return COMPARE(left->cpu < 0, right->cpu < 0) ?: COMPARE(left->flags, right->flags) ?: COMPARE(left->pid, right->pid)
	       ?: COMPARE(left->tid, right->tid) ?: COMPARE(left->cpu, right->cpu)
	       ?: COMPARE(((const struct renamed *)a)->place, ((const struct renamed *)b)->place);
}

static void copy_slices(struct frame *copy, const struct frame *frame, const struct renaming *renaming)
{
	renamed_list slices = { 0 };

	vec_each(slice, &frame->slices) {
		struct slice_key key = slice->key;
		struct task_id id = key.kind == SLICE_UNCORE ? slice_task(&key)
		                                             : renaming->task(renaming->context, slice_task(&key));

		key.pid = id.pid;
		key.tid = id.tid;
		key.pid_start = id.pid_start;
		key.tid_start = id.tid_start;
		*vec_push(&slices) = (struct renamed){ key, (size_t)(slice - frame->slices.at) };
	}
	vec_sort(&slices, by_key);
	vec_each(slice, &slices)
		frame_merge_slice(copy, slice->key, frame, slice->place);
	vec_free(&slices);
}

static void copy_tasks(struct frame *copy, const struct frame *frame, const struct renaming *renaming)
{
	renamed_list tasks = { 0 };

	vec_each(task, &frame->tasks)
		*vec_push(&tasks) = (struct renamed){ task_slice(renaming->task(renaming->context, task->id)),
			                              (size_t)(task - frame->tasks.at) };
	vec_sort(&tasks, by_key);
	vec_each(each, &tasks) {
		struct task task = frame->tasks.at[each->place];

		task.id = slice_task(&each->key);
		frame_put_task(copy, &task);
	}
	vec_free(&tasks);
}

void frame_merge_breakdown(struct frame *frame, const struct breakdown *more)
{
	struct breakdown *into = frame_add_breakdown(frame, more->key);

	breakdown_merge(into, more);
	into->began_earlier |= more->began_earlier;
}

struct frame *frame_copy_as(const struct frame *frame, const struct renaming *renaming)
{
	struct frame *copy = frame_new(frame->layout, frame->source);

	frame_copy_head(copy, frame);
	copy_slices(copy, frame, renaming);
	copy_tasks(copy, frame, renaming);
	vec_each(breakdown, &frame->breakdowns) {
		struct breakdown renamed = *breakdown;

		renamed.key.id = renaming->task(renaming->context, renamed.key.id);
		renamed.key.object = frame_copy_object(copy, frame, renamed.key.object);
		if (renaming->cause && breakdown_is_cause(&renamed))
			renaming->cause(renaming->context, &renamed);
		frame_merge_breakdown(copy, &renamed);
	}
	vec_each(cgroup, &frame->cgroups)
		frame_copy_cgroup(copy, cgroup);
	vec_each(profile, &frame->profiles)
		frame_add_profile(copy, profile->bytes, profile->size);
	return copy;
}
