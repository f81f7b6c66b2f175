/* What the error of sampled counts has beside the samples' own variation. */
#include "frame/check.h"
#include "source/bpf/state.h"

#if HAVE_BPF

#include <math.h>

/* A task is given what the estimates are off by together, but no more than so many times its own share of that. */
#define SHARES_OF_RESIDUAL 4
/* With other tasks busy for more than this share of the sampled time, a surplus may as well be theirs. */
#define OTHERS_SHARE 20

/*
 * The samples of a stratum should be as long as all its time slices are, on average. What they differ by beyond chance
 * is the doing of the reading itself, and counts are off by as much. So they are by the time that the readings take.
 */
static double bias_of_samples(const struct bpf_source *source, unsigned stratum, const struct task_counts_sum *sum)
{
	double n = sum->samples, mean = (double)sum->read_ns / n, of_all = (double)sum->ns / sum->time_slices;
	double variance = ldexp((double)sum->squares, 2 * TASK_COUNTS_SQUARE_SHIFT) / n - mean * mean;
	double by_chance = n < 2 || (stratum & TASK_COUNTS_LONG) ? INFINITY : 2 * sqrt(fmax(variance, 0) / (n - 1));

	return fmin(fmax(fabs(mean - of_all) - by_chance, 0) / mean, 1) + source->context->setup.max_overhead / 100;
}

void bpf_source_note_sampling(const struct bpf_source *source)
{
	notices_add(&source->frame->notices, NOTICE_INFO,
	            "following every switch would take over %g%% of a CPU, so the tasks that switch most are sampled; "
	            "--max-overhead 0 follows all",
	            source->context->setup.max_overhead);
}

void bpf_source_add_bias(const struct bpf_source *source, struct slice_key key, const struct task_counts_sum *sum)
{
	struct frame *frame = source->frame;

	bpf_source_note_sampling(source);
	if (key.flags || source->percpu.cpus[key.cpu].missed || (int64_t)sum->read_ns <= 0 || !sum->samples)
		return;
	key.type = (int8_t)source->context->setup.machine->cpus[key.cpu].type;
	key.flags = SLICE_ERROR;

	uint64_t *errors = slice_counts(frame, frame_add_slice(frame, key));
	uint64_t *counts = mem_alloc(frame->layout->members.n, sizeof(*counts)), unsure;
	double bias = bias_of_samples(source, key.stratum, sum);

	for (size_t g = 0; g < frame->layout->groups.n; g++) {
		const struct layout_group *group = &frame->layout->groups.at[g];
		struct group_time time = bpf_source_time_of(source, key.cpu, g, sum, &unsure);

		if (group->kind == GROUP_UNCORE || !time.running)
			continue;
		bpf_source_add_counts(source, counts, key.type, g, sum);
		for (int m = group->first; m < group->first + group->n_members; m++)
			errors[m] += (uint64_t)(bias * (double)counts[m] * (double)time.enabled / (double)time.running);
	}
	free(counts);
}

/* One member on one CPU, over all rows. */
struct estimate {
	double all, sampled;
	uint64_t all_ns, sampled_ns, starved_ns, busy_ns;
};

static double scaled_count(const struct frame *frame, const struct slice *slice, int member)
{
	struct group_time time = slice_times(frame, slice)[layout_group_of(frame->layout, member)];

	return time.running ? (double)slice_counts(frame, slice)[member] * (double)time.enabled / (double)time.running
	                    : 0;
}

static bool is_counted_on_cpu(const struct slice *slice)
{
	return slice->key.kind <= SLICE_OTHER && slice->key.cpu >= 0 && !slice->key.flags;
}

static void add_slice(struct estimate *estimate, const struct frame *frame, const struct slice *slice, int member)
{
	struct group_time time = slice_times(frame, slice)[layout_group_of(frame->layout, member)];
	double count = scaled_count(frame, slice, member);

	estimate->all += count;
	estimate->all_ns += time.enabled;
	estimate->busy_ns += slice->cpu_ns;
	estimate->sampled += slice->key.stratum ? count : 0;
	estimate->sampled_ns += slice->key.stratum && time.running ? time.enabled : 0;
	estimate->starved_ns += time.running ? 0 : time.enabled;
}

/* A hardware event has a greatest rate, so a burst of it takes a time that would show. These can come in any number. */
static bool comes_in_bursts(const struct layout *layout, int member)
{
	return layout->groups.at[layout_group_of(layout, member)].kind == GROUP_SOFTWARE &&
	       strcmp(layout->members.at[member].unit, "ns") != 0;
}

/*
 * What the CPU's exact count differs by from the estimates. Time outside the scope may have had any rate up to theirs.
 */
static double residual_of(const struct bpf_source *source, const struct frame_cpu *cpu, const struct estimate *estimate,
                          int member)
{
	const struct layout *layout = source->frame->layout;
	const struct task_counts_sum *all = &source->cpus[cpu->place.cpu].all;
	size_t g = (size_t)layout_group_of(layout, member);
	struct group_time whole = source->percpu.cpus[cpu->place.cpu].times[g];

	if (!estimate->sampled_ns || whole.running < whole.enabled || layout->groups.at[g].kind == GROUP_UNCORE)
		return 0;

	uint64_t *totals = mem_alloc(layout->members.n, sizeof(*totals));

	bpf_source_add_counts(source, totals, cpu->place.type, g, all);

	double rate = estimate->sampled / (double)estimate->sampled_ns;
	double residual = (double)totals[member] - estimate->all - rate * (double)estimate->starved_ns;
	uint64_t others_ns =
		scope_is_whole_cpus(source->context->setup.scope) ? 0 : since(cpu->busy_ns, estimate->busy_ns);

	free(totals);
	if (residual < 0 || comes_in_bursts(layout, member))
		return fabs(residual);
	return others_ns > estimate->sampled_ns / OTHERS_SHARE + frame_check_slack(source->frame->interval_ns)
	               ? 0
	               : fmax(residual - rate * (double)since(all->ns, estimate->all_ns), 0);
}

/* A burst that no sample met is in the CPU's count all the same. */
static void check_member(const struct bpf_source *source, int member)
{
	struct frame *frame = source->frame;
	size_t n_cpus = (size_t)source->context->setup.machine->cpu_limit;
	struct estimate *estimates = mem_alloc(n_cpus, sizeof(*estimates));
	double *residuals = mem_alloc(n_cpus, sizeof(*residuals));
	struct index charged = { 0 };

	vec_each(slice, &frame->slices)
		if (is_counted_on_cpu(slice))
			add_slice(&estimates[slice->key.cpu], frame, slice, member);
	vec_each(cpu, &frame->cpus)
		residuals[cpu->place.cpu] = residual_of(source, cpu, &estimates[cpu->place.cpu], member);
	for (size_t at = 0, n = frame->slices.n; at < n; at++) {
		const struct slice *slice = &frame->slices.at[at];
		struct slice_key key = slice->key;

		if (!is_counted_on_cpu(slice) || !key.stratum || !residuals[key.cpu])
			continue;

		double share = (double)slice_times(frame, slice)[layout_group_of(frame->layout, member)].enabled /
		               (double)estimates[key.cpu].sampled_ns;

		/* Any one task may have had all of a burst. */
		if (comes_in_bursts(frame->layout, member))
			share = index_add(&charged, (int32_t[]){ key.tid, key.cpu }, 2 * sizeof(int32_t), at) == at;
		key.flags = SLICE_ERROR;
		slice_counts(frame, frame_add_slice(frame, key))[member] +=
			(uint64_t)(residuals[key.cpu] * fmin(SHARES_OF_RESIDUAL * share, 1));
	}
	index_free(&charged);
	free(estimates);
	free(residuals);
}

void bpf_source_check_samples(const struct bpf_source *source)
{
	const struct layout *layout = source->frame->layout;

	if (!frame_is_sampled(source->frame))
		return;
	for (int member = 0; member < (int)layout->members.n; member++)
		if (layout->members.at[member].kind == MEMBER_COUNTER)
			check_member(source, member);
}

#endif
