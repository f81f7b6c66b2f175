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

struct frame *frame_copy_as(const struct frame *frame, task_renaming *rename, void *context)
{
	struct frame *copy = frame_new(frame->layout, frame->source);

	frame_copy_head(copy, frame);
	vec_each(slice, &frame->slices) {
		struct slice_key key = slice->key;
		struct task_id id = key.kind == SLICE_UNCORE ? slice_task(&key) : rename(context, slice_task(&key));

		key.pid = id.pid;
		key.tid = id.tid;
		key.pid_start = id.pid_start;
		key.tid_start = id.tid_start;
		frame_merge_slice(copy, key, frame, (size_t)(slice - frame->slices.at));
	}
	vec_each(task, &frame->tasks) {
		struct task renamed = *task;

		renamed.id = rename(context, task->id);
		frame_put_task(copy, &renamed);
	}
	vec_each(breakdown, &frame->breakdowns) {
		struct breakdown_key key = breakdown->key;

		key.id = rename(context, key.id);
		key.object = frame_copy_object(copy, frame, key.object);

		struct breakdown *into = frame_add_breakdown(copy, key);

		breakdown_merge(into, breakdown);
		into->began_earlier |= breakdown->began_earlier;
	}
	vec_each(cgroup, &frame->cgroups)
		frame_copy_cgroup(copy, cgroup);
	vec_each(profile, &frame->profiles)
		frame_add_profile(copy, profile->bytes, profile->size);
	return copy;
}
