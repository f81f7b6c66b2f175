#include "frame/frame.h"

struct frame *frame_new(struct layout *layout, enum source_kind source)
{
	struct frame *frame = mem_alloc(1, sizeof(*frame));

	frame->layout = layout_ref(layout);
	frame->source = source;
	return frame_ref(frame);
}

struct frame *frame_ref(struct frame *frame)
{
	frame->references++;
	return frame;
}

void frame_unref(struct frame *frame)
{
	if (!frame || --frame->references)
		return;
	vec_each(cgroup, &frame->cgroups) {
		free(cgroup->path);
		free(cgroup->name);
	}
	vec_each(task, &frame->tasks)
		process_info_unref(task->info);
	vec_each(profile, &frame->profiles)
		free(profile->bytes);
	vec_each(object, &frame->objects)
		free(object->name);
	keyed_free(&frame->objects);
	vec_free(&frame->profiles);
	vec_free(&frame->so_far.waiting);
	vec_free(&frame->breakdowns);
	index_free(&frame->breakdown_index);
	vec_free(&frame->slices);
	vec_free(&frame->tasks);
	vec_free(&frame->cgroups);
	vec_free(&frame->cpus);
	notices_free(&frame->notices);
	index_free(&frame->slice_index);
	index_free(&frame->task_index);
	index_free(&frame->cgroup_index);
	layout_unref(frame->layout);
	vec_free(&frame->subintervals);
	free(frame->subinterval_words);
	free(frame->words);
	free(frame);
}

size_t frame_bytes(const struct frame *frame)
{
	size_t bytes = sizeof(*frame) + frame->cpus.room * sizeof(struct frame_cpu) +
	               frame->slices.room * (sizeof(struct slice) + layout_words(frame->layout) * sizeof(uint64_t)) +
	               frame->subintervals.room *
	                       (sizeof(struct subinterval) + layout_words(frame->layout) * sizeof(uint64_t)) +
	               frame->tasks.room * sizeof(struct task) + frame->cgroups.room * sizeof(struct frame_cgroup) +
	               index_bytes(&frame->slice_index, sizeof(struct slice_key)) +
	               index_bytes(&frame->task_index, sizeof(struct task_id)) +
	               index_bytes(&frame->cgroup_index, sizeof(uint64_t)) +
	               frame->breakdowns.room * sizeof(struct breakdown) +
	               index_bytes(&frame->breakdown_index, sizeof(struct breakdown_key));

	/* The command line of a process that lives on is shared with other frames. */
	vec_each(task, &frame->tasks)
		bytes += task->info && task->exited ? strlen(task->info->command) : 0;
	vec_each(cgroup, &frame->cgroups)
		bytes += strlen(cgroup->path) + 1;
	vec_each(object, &frame->objects)
		bytes += sizeof(*object) + strlen(object->name) + 1;
	vec_each(profile, &frame->profiles)
		bytes += profile->size;
	vec_each(notice, &frame->notices)
		bytes += sizeof(*notice) + strlen(notice->text) + 1;
	return bytes;
}

void frame_clear_slices(struct frame *frame)
{
	frame->slices.n = frame->subintervals.n = 0;
	index_free(&frame->slice_index);
}

struct slice *frame_add_slice(struct frame *frame, struct slice_key key)
{
	size_t at = index_add(&frame->slice_index, &key, sizeof(key), frame->slices.n);

	if (at == frame->slices.n) {
		size_t room = frame->slices.room, size = layout_words(frame->layout) * sizeof(uint64_t);

		vec_push(&frame->slices)->key = key;
		if (frame->slices.room != room)
			frame->words = mem_resize(frame->words, frame->slices.room, size);
		memset(slice_times(frame, &frame->slices.at[at]), 0, size);
	}
	return &frame->slices.at[at];
}

struct subinterval *frame_add_subinterval(struct frame *frame, struct slice *slice, unsigned number)
{
	size_t room = frame->subintervals.room, size = layout_words(frame->layout) * sizeof(uint64_t);
	struct subinterval *found = frame_subinterval(frame, slice->subinterval);

	while (found && found->number != number)
		found = frame_subinterval(frame, found->next);
	if (found)
		return found;
	found = vec_push(&frame->subintervals);
	*found = (struct subinterval){ number, slice->subinterval };
	slice->subinterval = (uint32_t)frame->subintervals.n;
	if (frame->subintervals.room != room)
		frame->subinterval_words = mem_resize(frame->subinterval_words, frame->subintervals.room, size);
	memset(subinterval_samples(frame, found), 0, size);
	return found;
}

static void add_words(const struct layout *layout, uint64_t *words, const uint64_t *more)
{
	for (size_t i = 0, first = 2 * layout->groups.n; i < layout_words(layout); i++)
		words[i] = i < first ? words[i] + MIN(more[i], UINT64_MAX - words[i])
		                     : member_combine(&layout->members.at[i - first], words[i], more[i]);
}

void frame_merge_slice(struct frame *frame, struct slice_key key, const struct frame *from, size_t at)
{
	struct slice *into = frame_add_slice(frame, key);
	const struct slice *slice = &from->slices.at[at];

	into->cpu_ns += slice->cpu_ns;
	add_words(frame->layout, (uint64_t *)slice_times(frame, into), (const uint64_t *)slice_times(from, slice));
	for (const struct subinterval *each = frame_subinterval(from, slice->subinterval); each;
	     each = frame_subinterval(from, each->next))
		add_words(frame->layout,
		          (uint64_t *)subinterval_samples(frame, frame_add_subinterval(frame, into, each->number)),
		          (const uint64_t *)subinterval_samples(from, each));
}

struct task *frame_add_task(struct frame *frame, struct task_id id)
{
	size_t at = index_add(&frame->task_index, &id, sizeof(id), frame->tasks.n);

	if (at == frame->tasks.n)
		vec_push(&frame->tasks)->id = id;
	return &frame->tasks.at[at];
}

void frame_add_profile(struct frame *frame, const uint8_t *stored, size_t size)
{
	*vec_push(&frame->profiles) = (struct frame_profile){ memcpy(mem_alloc(size + 1, 1), stored, size), size };
}

void frame_put_task(struct frame *frame, const struct task *task)
{
	struct task *into = frame_add_task(frame, task->id), known = *into;

	*into = *task;
	into->info = process_info_ref(task->info ?: known.info);
	process_info_unref(known.info);
	into->ppid = task->ppid ?: known.ppid;
	into->inner_id = task->inner_id ?: known.inner_id;
	into->origin.creator = task->origin.creator ?: known.origin.creator;
	into->origin.effective_user = task->origin.effective_user ?: known.origin.effective_user;
	into->origin.real_user = task->origin.real_user ?: known.origin.real_user;
	if (known.origin.real_user && known.origin.real_user != into->origin.real_user)
		into->origin.real_user = SEVERAL_USERS;
}

struct breakdown *frame_add_breakdown(struct frame *frame, struct breakdown_key key)
{
	size_t at = index_add(&frame->breakdown_index, &key, sizeof(key), frame->breakdowns.n);

	if (at == frame->breakdowns.n)
		vec_push(&frame->breakdowns)->key = key;
	return &frame->breakdowns.at[at];
}

uint64_t frame_add_object(struct frame *frame, enum object_kind kind, const char *name)
{
	uint64_t id = (hash_bytes(name, strlen(name)) + kind) ?: 1;
	struct frame_object *object = keyed_add(&frame->objects, id);

	object->kind = kind;
	object->name = object->name ?: mem_strdup(name);
	return id;
}

uint64_t frame_copy_object(struct frame *frame, const struct frame *from, uint64_t id)
{
	const struct frame_object *object = frame_object(from, id);

	return object ? frame_add_object(frame, object->kind, object->name) : 0;
}

const struct frame_object *frame_object(const struct frame *frame, uint64_t id)
{
	return id ? keyed_find(&frame->objects, id) : NULL;
}

struct frame_cgroup *frame_add_cgroup(struct frame *frame, uint64_t id, const char *path)
{
	size_t at = index_add(&frame->cgroup_index, &id, sizeof(id), frame->cgroups.n);

	if (at == frame->cgroups.n)
		*vec_push(&frame->cgroups) = (struct frame_cgroup){ .id = id,
			                                            .path = mem_strdup(path),
			                                            .path_hash = hash_bytes(path, strlen(path)) ?: 1 };
	return &frame->cgroups.at[at];
}

const struct task *frame_task(const struct frame *frame, struct task_id id)
{
	size_t at = index_find(&frame->task_index, &id, sizeof(id));

	return at == INDEX_NONE ? NULL : &frame->tasks.at[at];
}

const struct frame_cgroup *frame_cgroup(const struct frame *frame, uint64_t id)
{
	size_t at = index_find(&frame->cgroup_index, &id, sizeof(id));

	return at == INDEX_NONE ? NULL : &frame->cgroups.at[at];
}

static int compare_cpu(const void *number, const void *entry)
{
	return COMPARE(*(const int *)number, ((const struct frame_cpu *)entry)->place.cpu);
}

const struct frame_cpu *frame_cpu(const struct frame *frame, int cpu)
{
	return frame->cpus.n ? bsearch(&cpu, frame->cpus.at, frame->cpus.n, sizeof(struct frame_cpu), compare_cpu)
	                     : NULL;
}

struct process_info *process_info_new(char *user, char *command)
{
	struct process_info *info = mem_alloc(1, sizeof(*info));

	info->user = user;
	info->command = command;
	return process_info_ref(info);
}

struct process_info *process_info_ref(struct process_info *info)
{
	if (info)
		info->references++;
	return info;
}

void process_info_unref(struct process_info *info)
{
	if (!info || --info->references)
		return;
	free(info->user);
	free(info->command);
	free(info);
}

const char *source_kind_name(enum source_kind kind)
{
	static const char *const names[] = { "cpu", "bpf", "thread", "launch", "perf" };

	return names[kind];
}

void frame_add_unwatched(struct frame *frame, struct slice_key key, uint64_t ns)
{
	if (frame->layout->n_types == 1)
		key.type = 0;

	struct slice *slice = frame_add_slice(frame, key);

	slice->cpu_ns += ns;
	for (size_t g = 0; g < frame->layout->groups.n; g++) {
		if (frame->layout->groups.at[g].kind == GROUP_UNCORE)
			continue;
		slice_times(frame, slice)[g].enabled += ns;
		slice_times(frame, slice)[g].running += key.flags ? 0 : ns;
	}
}

bool frame_has_unwatched_time(const struct frame *frame)
{
	vec_each(slice, &frame->slices)
		if (slice->key.flags && slice->cpu_ns)
			return true;
	return false;
}

bool frame_is_sampled(const struct frame *frame)
{
	vec_each(slice, &frame->slices)
		if (slice->key.stratum)
			return true;
	return false;
}

double frame_gauge_percent(const struct frame *frame, enum gauge gauge)
{
	double whole_ns =
		(double)MAX(frame->interval_ns, 1) * (double)(gauge == GAUGE_STEAL ? MAX(frame->cpus.n, 1) : 1);

	return MIN(100 * (double)frame->gauges[gauge] / whole_ns, 100);
}
