#include "frame/sum.h"

/* Notices that carry a figure differ from one interval to the next. */
#define NOTICES_MAX 32

static void add_slice(struct frame *sum, struct slice_key key, const struct frame *frame, const struct slice *slice)
{
	struct slice *into = frame_add_slice(sum, key);
	uint64_t *words = (uint64_t *)slice_times(sum, into);
	const uint64_t *more = (const uint64_t *)slice_times(frame, slice);

	into->cpu_ns += slice->cpu_ns;
	/* Saturating keeps COUNT_UNKNOWN what it is. */
	for (size_t i = 0; i < layout_words(sum->layout); i++)
		if (__builtin_add_overflow(words[i], more[i], &words[i]))
			words[i] = COUNT_UNKNOWN;
}

static void add_cgroup(struct frame *sum, const struct frame_cgroup *cgroup)
{
	struct frame_cgroup *into = frame_add_cgroup(sum, cgroup->id, cgroup->path);

	into->parent = cgroup->parent;
	into->throttled_ns += cgroup->throttled_ns;
}

static int compare_cpus(const void *a, const void *b)
{
	return COMPARE(((const struct frame_cpu *)a)->place.cpu, ((const struct frame_cpu *)b)->place.cpu);
}

/* All but slices, tasks and cgroups. */
static void add_head(struct frame *sum, const struct frame *frame)
{
	sum->source = frame->source;
	sum->time_ns = frame->time_ns;
	sum->wall_ns = frame->wall_ns;
	sum->interval_ns += frame->interval_ns;
	vec_each(cpu, &frame->cpus) {
		const struct frame_cpu *known = frame_cpu(sum, cpu->place.cpu);

		if (known) {
			sum->cpus.at[known - sum->cpus.at].busy_ns += cpu->busy_ns;
		} else {
			*vec_push(&sum->cpus) = *cpu;
			vec_sort(&sum->cpus, compare_cpus);
		}
	}
	if (sum->notices.n < NOTICES_MAX)
		notices_extend(&sum->notices, &frame->notices);
}

struct exited {
	uint64_t cpu_ns;
	size_t task;
};

static int compare_exited(const void *a, const void *b)
{
	return COMPARE(((const struct exited *)a)->cpu_ns, ((const struct exited *)b)->cpu_ns);
}

/* By task: whether it is among the less busy half of those that exited. */
static bool *choose_dropped(const struct frame *sum)
{
	uint64_t *cpu_ns = mem_alloc(sum->tasks.n, sizeof(*cpu_ns));
	bool *dropped = mem_alloc(sum->tasks.n, sizeof(*dropped));
	VEC(struct exited) exited = { 0 };

	vec_each(slice, &sum->slices) {
		const struct task *task = frame_task(sum, slice->key.pid, slice->key.tid);

		if (task)
			cpu_ns[task - sum->tasks.at] += slice->cpu_ns;
	}
	for (size_t i = 0; i < sum->tasks.n; i++)
		if (sum->tasks.at[i].exited)
			*vec_push(&exited) = (struct exited){ cpu_ns[i], i };
	vec_sort(&exited, compare_exited);
	for (size_t i = 0; i < (exited.n + 1) / 2; i++)
		dropped[exited.at[i].task] = true;
	/* A leader names its process, so it stays as long as any of its threads. */
	for (size_t i = 0; i < sum->tasks.n; i++) {
		const struct task *leader = frame_task(sum, sum->tasks.at[i].pid, sum->tasks.at[i].pid);

		if (!dropped[i] && leader)
			dropped[leader - sum->tasks.at] = false;
	}
	vec_free(&exited);
	free(cpu_ns);
	return dropped;
}

static struct frame *without_exited(const struct frame *sum)
{
	struct frame *kept = frame_new(sum->layout, sum->source);
	bool *dropped = choose_dropped(sum);

	add_head(kept, sum);
	for (size_t i = 0; i < sum->tasks.n; i++)
		if (!dropped[i])
			*frame_add_task(kept, sum->tasks.at[i].pid, sum->tasks.at[i].tid) = sum->tasks.at[i];
	vec_each(slice, &sum->slices) {
		struct slice_key key = slice->key;

		if (key.kind == SLICE_TASK && !frame_task(kept, key.pid, key.tid)) {
			key.kind = SLICE_OTHER;
			key.tid = 0;
		}
		if (key.kind == SLICE_OTHER && !frame_task(kept, key.pid, key.pid))
			key.pid = 0;
		add_slice(kept, key, sum, slice);
	}
	vec_each(cgroup, &sum->cgroups)
		add_cgroup(kept, cgroup);
	notices_add(&kept->notices, NOTICE_INFO, "the least busy of the tasks that exited are summed under (other)");
	free(dropped);
	return kept;
}

/* Sources cut slices differently, so theirs cannot be mixed. */
bool frame_sum_continues(const struct frame *sum, const struct frame *frame)
{
	return sum->source == frame->source && layout_equal(sum->layout, frame->layout);
}

void frame_sum_add(struct frame **sum, const struct frame *frame, size_t exited_max)
{
	size_t exited = 0;

	if (!*sum || !frame_sum_continues(*sum, frame)) {
		frame_unref(*sum);
		*sum = frame_new(frame->layout, frame->source);
	}
	add_head(*sum, frame);
	vec_each(slice, &frame->slices)
		add_slice(*sum, slice->key, frame, slice);
	vec_each(task, &frame->tasks)
		*frame_add_task(*sum, task->pid, task->tid) = *task;
	vec_each(cgroup, &frame->cgroups)
		add_cgroup(*sum, cgroup);
	vec_each(task, &(*sum)->tasks)
		exited += task->exited;
	if (exited > exited_max) {
		struct frame *kept = without_exited(*sum);

		frame_unref(*sum);
		*sum = kept;
	}
}
