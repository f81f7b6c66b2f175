#include "frame/sum.h"

#include "base/clock.h"
#include "frame/breakdown_sum.h"
#include "frame/task_stats.h"

/* Notices that carry a figure differ from one interval to the next. */
#define NOTICES_MAX 32

static void add_cgroup(struct frame *sum, const struct frame_cgroup *cgroup)
{
	bool is_new = !frame_cgroup(sum, cgroup->id);
	struct frame_cgroup *into = frame_add_cgroup(sum, cgroup->id, cgroup->path);

	for (enum cgroup_field field = 0; field < CGROUP_FIELDS; field++) {
		uint64_t before = into->has_fields || is_new ? into->fields[field] : COUNT_UNKNOWN;

		if (cgroup_field_is_pressure(field))
			into->fields[field] =
				cgroup->has_fields ? add_unless_unknown(before, cgroup->fields[field]) : COUNT_UNKNOWN;
		else if (cgroup->has_fields)
			into->fields[field] = cgroup->fields[field];
	}
	into->has_fields |= cgroup->has_fields;
	into->parent = cgroup->parent;
	into->throttled_ns = add_unless_unknown(into->throttled_ns, cgroup->throttled_ns);
	into->name = into->name ?: mem_strdup(cgroup->name);
}

static void add_gauges(struct frame *sum, const struct frame *frame)
{
	for (int gauge = 0; gauge < GAUGES; gauge++) {
		uint64_t before = gauge >= GAUGE_STEAL ? sum->gauges[gauge] : 0;

		sum->gauges[gauge] = before + MIN(frame->gauges[gauge], COUNT_UNKNOWN - before);
	}
	sum->has_gauges = frame->has_gauges;
}

static int compare_cpus(const void *a, const void *b)
{
	return COMPARE(((const struct frame_cpu *)a)->place.cpu, ((const struct frame_cpu *)b)->place.cpu);
}

/* All but slices, tasks, cgroups and breakdowns. */
static void add_head(struct frame *sum, const struct frame *frame)
{
	sum->source = frame->source;
	sum->time_ns = frame->time_ns;
	sum->wall_ns = frame->wall_ns;
	sum->boot = frame->boot;
	sum->boot_ns = frame->boot_ns;
	sum->interval_ns += frame->interval_ns;
	sum->skew_ns = MAX(sum->skew_ns, frame->skew_ns);
	sum->grain = (struct frame_grain){ frame->grain.tick_ns, frame->grain.call_ns,
		                           MAX(sum->grain.topdown_window_ns, frame->grain.topdown_window_ns) };
	sum->gaps |= frame->gaps;
	sum->gaps_within |= frame->leaves_time_out ? frame->gaps_within : frame->gaps;
	sum->leaves_time_out |= frame->leaves_time_out;
	sum->breakdown_ns += frame->breakdown_ns;
	sum->has_causes |= frame->has_causes;
	sum->breakdown_is_short |= frame->breakdown_is_short;
	add_gauges(sum, frame);
	vec_each(cpu, &frame->cpus) {
		const struct frame_cpu *known = frame_cpu(sum, cpu->place.cpu);

		if (known) {
			uint64_t *busy_ns = &sum->cpus.at[known - sum->cpus.at].busy_ns;

			*busy_ns += MIN(cpu->busy_ns, COUNT_UNKNOWN - *busy_ns);
		} else {
			bool is_in_order = !sum->cpus.n || compare_cpus(&sum->cpus.at[sum->cpus.n - 1], cpu) < 0;

			*vec_push(&sum->cpus) = *cpu;
			if (!is_in_order)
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
		const struct task *task = frame_task(sum, slice_task(&slice->key));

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
		const struct task *leader = frame_task(sum, task_leader(sum->tasks.at[i].id));

		if (!dropped[i] && leader)
			dropped[leader - sum->tasks.at] = false;
	}
	vec_free(&exited);
	free(cpu_ns);
	return dropped;
}

static struct slice_key key_among(const struct frame *kept, struct slice_key key)
{
	if (key.kind == SLICE_TASK && !frame_task(kept, slice_task(&key))) {
		key.kind = SLICE_OTHER;
		key.tid = 0;
		key.tid_start = 0;
	}
	if (key.kind == SLICE_OTHER && !frame_task(kept, task_leader(slice_task(&key)))) {
		key.pid = 0;
		key.pid_start = 0;
	}
	return key;
}

/* Under (other), the life of a thread could no longer be told from that of a process. */
static void keep_slice(struct frame *kept, const struct frame *sum, const struct slice *slice)
{
	struct slice_key key = key_among(kept, slice->key);
	bool loses_life = key.kind != slice->key.kind && slice->key.tid != slice->key.pid;

	frame_merge_slice(kept, key, sum, (size_t)(slice - sum->slices.at));
	for (size_t m = 0; loses_life && !key.flags && m < sum->layout->members.n; m++) {
		if (sum->layout->members.at[m].kind != MEMBER_ELAPSED_TIME)
			continue;
		slice_counts(kept, frame_add_slice(kept, key))[m] -= slice_counts(sum, slice)[m];
		frame_add_lacking(kept, key, MEMBER_BIT(MEMBER_ELAPSED_TIME));
	}
}

static struct frame *without_exited(const struct frame *sum)
{
	struct frame *kept = frame_new(sum->layout, sum->source);
	bool *dropped = choose_dropped(sum);

	add_head(kept, sum);
	for (size_t i = 0; i < sum->tasks.n; i++)
		if (!dropped[i])
			frame_put_task(kept, &sum->tasks.at[i]);
	vec_each(slice, &sum->slices)
		keep_slice(kept, sum, slice);
	vec_each(breakdown, &sum->breakdowns) {
		struct slice_key slice = key_among(kept, task_slice(breakdown->key.id));

		breakdown_sum_add(kept, sum, breakdown, slice_task(&slice))->began_earlier |= breakdown->began_earlier;
	}
	vec_each(cgroup, &sum->cgroups)
		add_cgroup(kept, cgroup);
	free(dropped);
	return kept;
}

/*
 * Sources cut slices differently, so theirs cannot be mixed. In a folder, each boot has its own ids, and each run may
 * have its own scope.
 */
bool frame_sum_continues(const struct frame *sum, const struct frame *frame)
{
	return sum->source == frame->source && sum->boot == frame->boot &&
	       (!frame->boot || strcmp(sum->layout->scope, frame->layout->scope) == 0) &&
	       layout_equal(sum->layout, frame->layout);
}

void frame_sum_mark_gap(struct frame *sum)
{
	sum->gaps = GAP_ALL;
	sum->leaves_time_out = true;
	notices_add(&sum->notices, NOTICE_PROBLEM,
	            "these totals leave out part of the run: counting was changed or interrupted");
}

static void take_stock(struct frame *sum)
{
	if (sum->so_far.is_known)
		return;
	vec_each(task, &sum->tasks)
		sum->so_far.exited += task->exited;
	breakdown_sum_list_waiting(sum);
	sum->so_far.is_known = true;
}

static void add_task(struct frame *sum, const struct task *task)
{
	const struct task *known = frame_add_task(sum, task->id);
	struct task added = *task;

	added.folded += known->folded - MIN(task->folded_before, known->folded);
	added.folded_before = known->folded ? known->folded_before : task->folded_before;
	sum->so_far.exited = sum->so_far.exited - known->exited + task->exited;
	frame_put_task(sum, &added);
}

void frame_sum_add(struct frame **sum, const struct frame *frame, size_t exited_max)
{
	if (!*sum || !frame_sum_continues(*sum, frame)) {
		frame_unref(*sum);
		*sum = frame_new(frame->layout, frame->source);
	} else if (since(frame->time_ns, frame->interval_ns) > (*sum)->time_ns) {
		frame_sum_mark_gap(*sum);
	}
	/* It may be a later copy, with other formulas bound to it. */
	layout_ref(frame->layout);
	layout_unref((*sum)->layout);
	(*sum)->layout = frame->layout;
	take_stock(*sum);
	add_head(*sum, frame);
	for (size_t at = 0; at < frame->slices.n; at++)
		frame_merge_slice(*sum, frame->slices.at[at].key, frame, at);
	vec_each(task, &frame->tasks)
		add_task(*sum, task);
	breakdown_sum_extend(*sum, frame);
	vec_each(cgroup, &frame->cgroups)
		add_cgroup(*sum, cgroup);
	if ((*sum)->so_far.exited > exited_max) {
		struct frame *kept = without_exited(*sum);

		frame_unref(*sum);
		*sum = kept;
		if (exited_max)
			notices_add(&kept->notices, NOTICE_INFO,
			            "the least busy of the tasks that exited are summed under (other)");
	}
}
