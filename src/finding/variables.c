/* What rules can ask beside members and metrics. Times are in nanoseconds, but for the two that any formula has. */
#include "finding/inputs.h"

#include "base/clock.h"
#include "frame/aggr.h"
#include "frame/task_stats.h"

/* /proc/stat rounds each CPU's times down to this, at both ends of an interval. */
#define CPU_STAT_GRAIN_NS (10 * NS_PER_MS)

static const struct input_value not_counted = { .bounds = BOUNDS_UNKNOWN, .lack = LACK_NOT_COUNTED };
static const struct input_value no_causes = { .bounds = BOUNDS_UNKNOWN, .lack = LACK_CAUSES };

static struct input_value exactly(double value)
{
	return (struct input_value){ .bounds = bounds_exact(value) };
}

static struct input_value within(double value, double error)
{
	return (struct input_value){ .bounds = { value, fmax(value - error, 0), value + error } };
}

/* A part of a member, from the waits that were noted. From a sample of them it is as uncertain as the whole. */
static struct input_value part_of(const struct analysis *analysis, const struct row *row, enum member_kind kind,
                                  uint64_t ns, bool is_estimate)
{
	struct input_value whole = input_of_kind(analysis, row, kind);

	if (!is_estimate)
		return exactly((double)ns);
	if (!bounds_are_known(whole.bounds))
		return whole;
	return within((double)ns, whole.bounds.value - whole.bounds.low);
}

static bool has_wakers(const struct analysis *analysis)
{
	return analysis->by_row && (task_stats_wanted(analysis->frame->layout) & MEMBER_BIT(MEMBER_BLOCKED_TIME));
}

static struct input_value elapsed(const struct analysis *analysis, const struct row *row)
{
	(void)row;
	return exactly((double)analysis->frame->interval_ns / NS_PER_SECOND);
}

static struct input_value run_time(const struct analysis *analysis, const struct row *row)
{
	return analysis->frame->layout->lacks_times ? not_counted : exactly((double)row->cpu_ns);
}

static struct input_value cpu_time(const struct analysis *analysis, const struct row *row)
{
	return analysis->frame->layout->lacks_times ? not_counted : exactly((double)row->cpu_ns / NS_PER_SECOND);
}

static struct input_value life_time(const struct analysis *analysis, const struct row *row)
{
	return (struct input_value){ .bounds = input_life(analysis, row) };
}

static struct input_value total_run_time(const struct analysis *analysis, const struct row *row)
{
	return run_time(analysis, &analysis_report(analysis, row)->total);
}

static struct input_value lock_time(const struct analysis *analysis, const struct row *row)
{
	if (!has_wakers(analysis))
		return no_causes;
	if (!analysis_judges(row) || row->key.view != VIEW_THREAD)
		return exactly(0);

	struct lock_wait wait = analysis->lock_waits[row - analysis->threads->rows.at];

	return part_of(analysis, row, MEMBER_BLOCKED_TIME, wait.ns, wait.is_estimate);
}

/* Where the member of this name is not counted. */
static struct input_value throttled_time(const struct analysis *analysis, const struct row *row)
{
	breakdowns preemptors = analysis_preemptors(analysis, row);
	struct input_value value = analysis->by_row ? exactly(0) : no_causes;

	vec_each(each, &preemptors)
		if (each->key.what == CAUSE_THROTTLED)
			value = part_of(analysis, row, MEMBER_RUNQUEUE_TIME, each->ns, each->is_estimate);
	vec_free(&preemptors);
	return value;
}

/* The same, as on kernels that do not tell why a thread is blocked. */
static struct input_value disk_time(const struct analysis *analysis, const struct row *row)
{
	wait_links links = analysis_links(analysis, row);
	uint64_t ns = wait_links_time(&links, CAUSE_DISK);
	bool is_estimate = links.n && links.at->waits.is_estimate;

	vec_free(&links);
	return has_wakers(analysis) ? part_of(analysis, row, MEMBER_BLOCKED_TIME, ns, is_estimate) : no_causes;
}

/* By the limits of its cgroup and those above, summed over the CPUs. */
static struct input_value cgroup_throttled_time(const struct analysis *analysis, const struct row *row)
{
	const struct frame_cgroup *cgroup = row->cgroup;
	uint64_t ns = 0;

	if (!analysis->frame->cgroups.n || (!cgroup && analysis_judges(row)))
		return not_counted;
	for (int depth = 0; cgroup && depth < CGROUP_DEPTH_MAX; depth++) {
		ns = add_unless_unknown(ns, cgroup->throttled_ns);
		cgroup = frame_cgroup(analysis->frame, cgroup->parent);
	}
	return ns == COUNT_UNKNOWN ? not_counted : exactly((double)ns);
}

/* The first core type is the biggest. */
static struct input_value small_core_time(const struct analysis *analysis, const struct row *row)
{
	uint64_t ns = 0;

	for (int type = 1; type < analysis->frame->layout->n_types; type++)
		ns += row->type_ns[type];
	return analysis->frame->layout->lacks_times ? not_counted : exactly((double)ns);
}

/* NaN where it is not known. With `of_core`, a CPU is busy while any thread of its core may have been. */
static double busy_ns_of(const struct frame *frame, const struct frame_cpu *cpu, bool of_core)
{
	const struct frame_cpu *first = of_core ? frame->cpus.at : cpu;
	const struct frame_cpu *end = of_core ? frame->cpus.at + frame->cpus.n : cpu + 1;
	double ns = 0;

	for (const struct frame_cpu *each = first; each < end; each++) {
		if (each->place.core == cpu->place.core && each->busy_ns == COUNT_UNKNOWN)
			return NAN;
		ns += each->place.core == cpu->place.core ? (double)each->busy_ns : 0;
	}
	return fmin(ns, (double)frame->interval_ns);
}

static struct input_value count_idle(const struct frame *frame, bool of_big_cores)
{
	double idle = 0;

	if (of_big_cores && frame->layout->n_types == 1)
		return exactly(0);
	vec_each(cpu, &frame->cpus)
		if (!of_big_cores || cpu->place.type == 0)
			idle += 1 - busy_ns_of(frame, cpu, of_big_cores) / (double)frame->interval_ns;
	return isnan(idle) || !frame->cpus.n ? not_counted : exactly(idle);
}

static struct input_value idle_cpus(const struct analysis *analysis, const struct row *row)
{
	(void)row;
	return count_idle(analysis->frame, false);
}

static struct input_value idle_big_cpus(const struct analysis *analysis, const struct row *row)
{
	(void)row;
	return count_idle(analysis->frame, true);
}

static struct input_value machine_cpus(const struct analysis *analysis, const struct row *row)
{
	(void)row;
	return analysis->frame->cpus.n ? exactly((double)analysis->frame->cpus.n) : not_counted;
}

/* Of the time in which the machine's CPUs had work. */
static struct input_value steal_share(const struct analysis *analysis, const struct row *row)
{
	const struct frame *frame = analysis->frame;
	double steal_ns = (double)frame->gauges[GAUGE_STEAL], busy_ns = 0;

	(void)row;
	if (!frame->has_gauges || frame->gauges[GAUGE_STEAL] == COUNT_UNKNOWN)
		return not_counted;
	if (steal_ns == 0)
		return exactly(0);
	vec_each(cpu, &frame->cpus)
		busy_ns += busy_ns_of(frame, cpu, false);
	if (isnan(busy_ns))
		return not_counted;
	busy_ns = fmax(busy_ns, steal_ns);
	return within(steal_ns / busy_ns, CPU_STAT_GRAIN_NS / busy_ns);
}

const struct variable rule_variables[] = {
	{ "elapsed", elapsed },
	{ "cpu_time", cpu_time },
	{ "run_time", run_time },
	{ "life_time", life_time },
	{ "total_run_time", total_run_time },
	{ "lock_time", lock_time },
	{ "throttled_time", throttled_time },
	{ "disk_time", disk_time },
	{ "cgroup_throttled_time", cgroup_throttled_time },
	{ "small_core_time", small_core_time },
	{ "machine_cpus", machine_cpus },
	{ "idle_cpus", idle_cpus },
	{ "idle_big_cpus", idle_big_cpus },
	{ "steal_share", steal_share },
	{ 0 },
};
