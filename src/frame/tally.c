#include "frame/tally.h"

#include "base/clock.h"
#include "frame/grain.h"
#include "frame/task_stats.h"
#include "frame/variation.h"

#include <math.h>

/*
 * A group's counters and its running time start and stop up to 3 us apart. Scaling multiplies that, so a slice in which
 * the group ran for next to no time is taken as starved.
 */
#define RUNNING_MIN_NS (50 * NS_PER_US)
#define SCALE_OF_ANY_TIME 10

/* Where one group's enabled time went, on one core type. */
struct fate {
	struct group_time watched; /* slices in which it ran at all */
	uint64_t starved, missed, denied;
	bool has_excess;
};

struct amount {
	uint64_t raw, scaled, excess;
	uint64_t lost; /* at most, beside what is unknown */
	bool unknown;
};

/* Arrays have a part for slices of unknown core type, and then one for each type. */
struct tally {
	const struct frame *frame;
	enum view view;
	struct fate *fates;
	struct amount *amounts;
	struct variation **variations; /* as the fates; NULL where there are no subintervals to go by */
	double bias[TYPES_MAX + 1];
	struct member *groups; /* each group as if it were a member, supported wherever any of its members is */
	bool *may_be_withheld; /* by member: it is unproven, and has not moved anywhere in the frame */
	uint64_t cpu_ns[TYPES_MAX + 1];
	bool is_sampled; /* the frame */
	bool ran, gap, is_skewed, has_cpus;
};

/* Counts in the making. `states` has a bit for the state of each part that had any time. */
struct blend {
	uint64_t raw, value, excess;
	unsigned states;
	struct error_bar bar;
	double doubted; /* as much of the value as has too little evidence */
};

static struct member group_as_member(const struct layout *layout, const struct layout_group *group)
{
	struct member whole = { .names_pmu = true };

	for (int type = 0; type < layout->n_types; type++)
		whole.support[type] = SUPPORT_NO;
	for (int i = 0; i < group->n_members; i++) {
		const struct member *member = &layout->members.at[group->first + i];

		whole.names_pmu &= member->names_pmu;
		for (int type = 0; type < layout->n_types; type++)
			if (whole.support[type] != SUPPORT_YES && member->support[type] != SUPPORT_NO)
				whole.support[type] = member->support[type];
	}
	return whole;
}

static bool has_moved(const struct frame *frame, size_t m)
{
	vec_each(slice, &frame->slices)
		if (slice_counts(frame, slice)[m])
			return true;
	return false;
}

struct tally *tally_new(const struct frame *frame, enum view view)
{
	const struct layout *layout = frame->layout;
	struct tally *tally = mem_alloc(1, sizeof(*tally));
	size_t parts = (size_t)layout->n_types + 1;

	tally->frame = frame;
	tally->view = view;
	tally->is_sampled = frame_is_sampled(frame);
	tally->fates = mem_alloc(parts * layout->groups.n, sizeof(struct fate));
	tally->amounts = mem_alloc(parts * layout->members.n, sizeof(struct amount));
	tally->variations = mem_alloc(parts * layout->groups.n, sizeof(struct variation *));
	for (size_t i = 0; frame->subintervals.n && i < parts * layout->groups.n; i++) {
		enum group_kind kind = layout->groups.at[i % layout->groups.n].kind;

		if (kind == GROUP_CORE || (tally->is_sampled && kind != GROUP_UNCORE))
			tally->variations[i] = variation_new(frame, (int)(i % layout->groups.n));
	}
	tally->groups = mem_alloc(layout->groups.n, sizeof(struct member));
	for (size_t i = 0; i < layout->groups.n; i++)
		tally->groups[i] = group_as_member(layout, &layout->groups.at[i]);
	tally->may_be_withheld = mem_alloc(layout->members.n, sizeof(bool));
	for (size_t m = 0; m < layout->members.n; m++)
		tally->may_be_withheld[m] = layout->members.at[m].is_unproven && !has_moved(frame, m);
	return tally;
}

static struct fate *fate_of(const struct tally *tally, int group, int type)
{
	return &tally->fates[(size_t)(type + 1) * tally->frame->layout->groups.n + (size_t)group];
}

static struct variation *variation_of(const struct tally *tally, int group, int type)
{
	return tally->variations[fate_of(tally, group, type) - tally->fates];
}

static struct amount *amount_of(const struct tally *tally, int member, int type)
{
	return &tally->amounts[(size_t)(type + 1) * tally->frame->layout->members.n + (size_t)member];
}

static uint64_t scale(uint64_t count, uint64_t whole, uint64_t part)
{
	if (part >= whole)
		return count;

	long double scaled = roundl((long double)count * (long double)whole / (long double)part);

	return scaled < 0x1p63L ? (uint64_t)scaled : INT64_MAX;
}

/* True if the slice has counts of the group. */
static bool fate_add(struct fate *fate, struct group_time time, const struct slice_key *key)
{
	unsigned flags = key->flags;
	/* A sample's time and counts are read together. */
	bool is_too_brief =
		!key->stratum && time.running < RUNNING_MIN_NS && time.running * SCALE_OF_ANY_TIME < time.enabled;

	if (flags & SLICE_DENIED) {
		fate->denied += time.enabled;
	} else if (flags & (SLICE_MISSED | SLICE_UNSURE)) {
		fate->missed += time.enabled;
	} else if (!time.running || is_too_brief) {
		fate->starved += time.enabled;
	} else {
		fate->watched.enabled += MAX(time.enabled, time.running);
		fate->watched.running += time.running;
		return true;
	}
	return false;
}

/* Of a member that is no counter. */
static uint64_t *sum_for_slice(struct amount *amount, const struct slice *slice)
{
	if (slice->key.flags & SLICE_ERROR)
		return &amount->excess;
	return slice->key.flags & SLICE_UNSURE ? &amount->lost : &amount->raw;
}

/* A leader's life is that of its process, to which the other threads add nothing. */
static bool repeats_leader(const struct tally *tally, const struct slice_key *key, int member)
{
	return tally->frame->layout->members.at[member].kind == MEMBER_ELAPSED_TIME && tally->view != VIEW_THREAD &&
	       key->kind == SLICE_TASK && key->tid != key->pid;
}

void tally_add(struct tally *tally, const struct slice *slice)
{
	tally_add_without(tally, slice, 0);
}

void tally_add_without(struct tally *tally, const struct slice *slice, unsigned members)
{
	const struct layout *layout = tally->frame->layout;
	const struct group_time *times = slice_times(tally->frame, slice);
	const uint64_t *counts = slice_counts(tally->frame, slice);
	int type = (int)slice->key.type;

	tally->cpu_ns[type + 1] += slice->cpu_ns;
	tally->has_cpus |= slice->key.kind == SLICE_CPU;
	tally->is_skewed |= slice->is_skewed || slice->excess > 0;
	for (int g = 0; g < (int)layout->groups.n; g++) {
		const struct layout_group *group = &layout->groups.at[g];
		bool watched = fate_add(fate_of(tally, g, type), times[g], &slice->key);

		tally->ran |= times[g].enabled > 0;
		fate_of(tally, g, type)->has_excess |= watched && slice->excess > 0;
		if (variation_of(tally, g, type) && watched)
			variation_add(variation_of(tally, g, type), slice);
		else if (variation_of(tally, g, type) && !slice->key.flags)
			variation_add_starved(variation_of(tally, g, type), times[g].enabled);
		for (int m = group->first; m < group->first + group->n_members; m++) {
			if (members & MEMBER_BIT(layout->members.at[m].kind))
				continue;
			if (layout->members.at[m].kind != MEMBER_COUNTER) {
				struct amount *amount = amount_of(tally, m, TYPE_ALL);
				uint64_t *sum = sum_for_slice(amount, slice);

				amount->unknown |= counts[m] == COUNT_UNKNOWN;
				if (counts[m] != COUNT_UNKNOWN && !repeats_leader(tally, &slice->key, m))
					*sum = member_combine(&layout->members.at[m], *sum, counts[m]);
			} else if (slice->key.flags & SLICE_ERROR) {
				amount_of(tally, m, type)->excess += counts[m] & INT64_MAX;
			} else if (watched) {
				amount_of(tally, m, type)->raw += counts[m];
				amount_of(tally, m, type)->excess +=
					(uint64_t)ceil(slice->excess * (double)(counts[m] & INT64_MAX));
				amount_of(tally, m, type)->scaled +=
					scale(counts[m], times[g].enabled, times[g].running);
			}
		}
	}
}

/* Over all types: a member is supported if it is on any, and else denied if it is on any. */
static enum support support_of(const struct layout *layout, const struct member *member, int type)
{
	enum support support = SUPPORT_NO;

	if (type != TYPE_ALL)
		return member->support[type];
	for (type = 0; type < layout->n_types && support != SUPPORT_YES; type++)
		if (member->support[type] != SUPPORT_NO)
			support = member->support[type];
	return support;
}

static enum count_state refusal(enum support support)
{
	return support == SUPPORT_DENIED ? COUNT_DENIED : COUNT_UNSUPPORTED;
}

static uint64_t fate_time(const struct fate *fate)
{
	return fate->watched.enabled + fate->starved + fate->missed + fate->denied;
}

static void blend_error(struct blend *blend, const struct tally *tally, int g, int m, int type, uint64_t value)
{
	const struct variation *variation = variation_of(tally, g, type);
	double bias = tally->bias[type + 1];
	struct error_bar bar = { .margin = (double)since(value, amount_of(tally, m, type)->raw),
		                 .evidence = EVIDENCE_TOO_LITTLE };

	if (variation)
		bar = variation_error(variation, m, (double)value);
	for (int i = 0; i < RESIDUALS; i++)
		blend->bar.residuals.of[i] += bar.residuals.of[i];
	blend->bar.margin += fmax(bar.margin, bias * (double)value);
	blend->bar.evidence = MAX(blend->bar.evidence, bias ? EVIDENCE_BIASED : 0);
	blend->doubted += bar.evidence ? (double)value : 0;
}

/* The shares of a task that switches often. Those of the group stand for all its slots. */
static void blend_rounding(struct blend *blend, const struct tally *tally, int g, int type)
{
	const struct layout *layout = tally->frame->layout;
	const struct layout_group *group = &layout->groups.at[g];
	double error = grain_error_of_share(tally->frame, fate_of(tally, g, type)->watched.running), slots = 0;

	for (int m = group->first; error && m < group->first + group->n_members; m++)
		slots += layout->members.at[m].rounded_on ? (double)amount_of(tally, m, type)->scaled : 0;
	blend->bar.margin += error * slots;
	blend->states |= error ? COUNT_BIT(COUNT_SCALED) : 0;
}

static void blend_in(struct blend *blend, const struct tally *tally, int g, int m, int type, enum support support)
{
	static const struct amount nothing;
	const struct fate *fate = fate_of(tally, g, type);
	const struct amount *amount = m < 0 ? &nothing : amount_of(tally, m, type);

	if (support != SUPPORT_YES) {
		blend->states |= fate_time(fate) ? COUNT_BIT(refusal(support)) : 0;
		return;
	}
	if (fate->watched.running) {
		/* Starved slices are estimated from the others of their own core type, never from another's. */
		uint64_t value = scale(amount->scaled, fate->watched.enabled + fate->starved, fate->watched.enabled);
		bool is_multiplexed = fate->starved || fate->watched.running < fate->watched.enabled;

		blend->raw += amount->raw;
		blend->excess += amount->excess;
		blend->value += value;
		blend->states |= COUNT_BIT(is_multiplexed || fate->has_excess ? COUNT_SCALED : COUNT_COUNTED);
		if (is_multiplexed && m >= 0)
			blend_error(blend, tally, g, m, type, value);
		if (m >= 0 && type >= 0 && (tally->frame->layout->members.at[m].rounded_on >> type & 1))
			blend_rounding(blend, tally, g, type);
	} else if (fate->starved) {
		blend->states |= COUNT_BIT(COUNT_STARVED);
	}
	blend->states |= (fate->missed ? COUNT_BIT(COUNT_PARTIAL) : 0) | (fate->denied ? COUNT_BIT(COUNT_DENIED) : 0);
}

/* Events that were never seen may have come in any number while the group was off. */
static struct count with_error(struct count count, const struct blend *blend)
{
	double error = ceil(residuals_size(&blend->bar.residuals) + blend->bar.margin) + (double)blend->excess;

	count.error = count.raw ? (uint64_t)fmin(error, 0x1p62) : COUNT_UNKNOWN;
	count.evidence = blend->bar.evidence ?: 2 * blend->doubted >= (double)count.value ? EVIDENCE_TOO_LITTLE : 0;
	return count;
}

/* With m of -1, the state of the group as a whole. `residuals` may be NULL. */
static struct count counter_count(const struct tally *tally, int g, int m, int type, struct residuals *residuals)
{
	const struct layout *layout = tally->frame->layout;
	const struct member *member = m < 0 ? &tally->groups[g] : &layout->members.at[m];
	const struct fate *untyped = fate_of(tally, g, TYPE_ALL);
	enum support support = support_of(layout, member, type);
	struct blend blend = { .states = COUNT_BIT(tally->ran ? COUNT_ELSEWHERE : COUNT_IDLE) };

	if (support != SUPPORT_YES)
		return (struct count){ .state = refusal(support) };
	/* Counts of unknown core type cannot be shared out, and an uncore PMU follows neither tasks nor core types. */
	if (type != TYPE_ALL && untyped->watched.running)
		return (struct count){ .state = COUNT_UNSUPPORTED };
	if (layout->groups.at[g].kind == GROUP_UNCORE && (type != TYPE_ALL || !fate_time(untyped)))
		return (struct count){ .state = COUNT_UNSUPPORTED };
	/* Metrics' inputs are packed for one core type at a time, and the others have groups of their own. */
	for (int part = TYPE_ALL; part < layout->n_types; part++)
		if ((type == TYPE_ALL || part == TYPE_ALL || part == type) &&
		    !(member->names_pmu && layout->groups.at[g].origin == GROUP_OF_METRICS &&
		      support_of(layout, member, part) == SUPPORT_NO))
			blend_in(&blend, tally, g, m, part, support_of(layout, member, part));

	enum count_state state = count_state_merge(blend.states | (tally->gap ? COUNT_BIT(COUNT_PARTIAL) : 0));

	/* cpu_core/cycles/ is truly 0 for a task on cpu_atom; a generic event that cpu_atom lacks is not known. */
	state = state == COUNT_UNSUPPORTED && member->names_pmu ? COUNT_ELSEWHERE : state;
	if (m >= 0 && tally->may_be_withheld[m] && (state == COUNT_COUNTED || state == COUNT_SCALED))
		state = COUNT_PARTIAL;

	/* An estimate is no lower bound. */
	struct count count = { blend.raw, state == COUNT_PARTIAL ? blend.raw : blend.value, .state = state };

	if (state != COUNT_SCALED)
		return count;
	if (residuals)
		*residuals = blend.bar.residuals;
	return with_error(count, &blend);
}

/* The mean over CPUs and intervals. Of some of them only, it is an estimate and no lower bound. */
static struct count snapshot_count(const struct tally *tally, int g, int m, int type)
{
	struct count count = counter_count(tally, g, m, type, NULL);
	uint64_t us = fate_of(tally, g, TYPE_ALL)->watched.running / NS_PER_US;

	if (count.state < COUNT_COUNTED || !count_has_value(count.state) || !us)
		return (struct count){ .state = count_has_value(count.state) ? COUNT_UNSUPPORTED : count.state };
	count.value = count.raw = (count.raw + us / 2) / us;
	count.state = MIN(count.state, COUNT_SCALED);
	count.error = COUNT_UNKNOWN;
	count.evidence = count.state == COUNT_SCALED ? EVIDENCE_TOO_LITTLE : EVIDENCE_ENOUGH;
	return count;
}

/* The sum of the first member of this kind; COUNT_UNKNOWN if there is none. */
static uint64_t sum_of_kind(const struct tally *tally, enum member_kind kind)
{
	for (int m = 0; m < (int)tally->frame->layout->members.n; m++)
		if (tally->frame->layout->members.at[m].kind == kind)
			return amount_of(tally, m, TYPE_ALL)->raw;
	return COUNT_UNKNOWN;
}

static uint64_t time_run(const struct tally *tally)
{
	uint64_t ran_ns = 0;

	for (int part = 0; part <= tally->frame->layout->n_types; part++)
		ran_ns += tally->cpu_ns[part];
	return ran_ns;
}

static uint64_t time_error(const struct tally *tally, enum member_kind kind, uint64_t value)
{
	if (kind == MEMBER_USER_TIME || kind == MEMBER_SYSTEM_TIME)
		return grain_error_of_mode(tally->frame, value, time_run(tally));
	if (kind == MEMBER_SYSCALL_TIME)
		return grain_error_of_calls(tally->frame, value, sum_of_kind(tally, MEMBER_SYSCALL_COUNT));
	return 0;
}

/* duration_time and the kernel's accounting of tasks, which no core type has a share of. */
static struct count tool_count(const struct tally *tally, int m, int type)
{
	const struct member *member = &tally->frame->layout->members.at[m];
	const struct amount *amount = amount_of(tally, m, TYPE_ALL);
	uint64_t value = member->kind == MEMBER_DURATION ? tally->frame->interval_ns : amount->raw;
	/* BPF lacks a stretch of time here and there, where /proc has nothing at all of a task. */
	bool is_in_proc = MEMBER_BIT(member->kind) & (MEMBERS_OF_MODES | MEMBER_BIT(MEMBER_RUNQUEUE_TIME));
	bool has_nothing =
		amount->unknown && !value && (tally->frame->source != SOURCE_BPF || tally->has_cpus || is_in_proc);

	has_nothing |= amount->lost && !value && amount->lost >= time_run(tally);
	if (type != TYPE_ALL || support_of(tally->frame->layout, member, type) != SUPPORT_YES || has_nothing)
		return (struct count){ .state = COUNT_UNSUPPORTED };

	/* Without sampling, the error of the waits is run-queue time that may be blocked time. */
	unsigned estimates = tally->is_sampled ? MEMBERS_OF_WAITS : MEMBER_BIT(MEMBER_RUNQUEUE_TIME);
	uint64_t least = MEMBER_BIT(member->kind) & estimates ? since(value, amount->excess) : value;

	if (amount->unknown || (tally->gap && member_is_task_stat(member)))
		return (struct count){ value, least, .state = COUNT_PARTIAL };

	uint64_t error = add_unless_unknown(time_error(tally, member->kind, value), amount->excess);

	if (error)
		return (struct count){ value, value, COUNT_SCALED, .error = add_unless_unknown(error, amount->lost) };
	if (amount->lost)
		return (struct count){ value, value, COUNT_PARTIAL, .error = amount->lost };
	return (struct count){ value, value, .state = value || tally->ran ? COUNT_COUNTED : COUNT_IDLE };
}

static struct count member_count(const struct tally *tally, int g, int m, int type, struct residuals *residuals)
{
	const struct member *member = &tally->frame->layout->members.at[m];

	if (member->kind != MEMBER_COUNTER)
		return tool_count(tally, m, type);
	return member->snapshot ? snapshot_count(tally, g, m, type) : counter_count(tally, g, m, type, residuals);
}

static struct coverage group_coverage(const struct tally *tally, int g, int type)
{
	const struct layout *layout = tally->frame->layout;
	struct coverage coverage = { .state = counter_count(tally, g, -1, type, NULL).state };

	if (coverage.state > COUNT_STARVED)
		return coverage;
	coverage.unsure = type != TYPE_ALL && fate_time(fate_of(tally, g, TYPE_ALL));
	for (int part = TYPE_ALL; part < layout->n_types; part++) {
		if ((type != TYPE_ALL && part != type) || support_of(layout, &tally->groups[g], part) != SUPPORT_YES)
			continue;
		coverage.time.enabled += fate_time(fate_of(tally, g, part));
		coverage.time.running += fate_of(tally, g, part)->watched.running;
	}
	return coverage;
}

void tally_finish(struct tally *tally, const struct report *report, struct row *row, bool gap)
{
	const struct layout *layout = tally->frame->layout;
	size_t parts = (size_t)layout->n_types + 1;

	tally->gap = gap;
	row->is_skewed = tally->is_skewed;
	if (tally->frame->subintervals.n && tally->ran && !row->residuals)
		row->residuals = mem_alloc(parts * layout->members.n, sizeof(struct residuals));
	for (size_t part = 0; part < parts; part++)
		tally->bias[part] =
			tally->frame->subintervals.n && tally->ran
				? variation_bias(tally->variations + part * layout->groups.n, layout->groups.n)
				: 0;
	for (int type = TYPE_ALL; type < layout->n_types; type++) {
		row->cpu_ns += tally->cpu_ns[type + 1];
		if (type != TYPE_ALL)
			row->type_ns[type] = tally->cpu_ns[type + 1];
		for (int g = 0; g < (int)layout->groups.n; g++) {
			const struct layout_group *group = &layout->groups.at[g];
			bool has_counters = type != TYPE_ALL;
			unsigned states = 0;

			*report_coverage(report, row, g, type) = group_coverage(tally, g, type);
			for (int m = group->first; m < group->first + group->n_members; m++) {
				*report_count(report, row, m, type) =
					member_count(tally, g, m, type, report_residuals(report, row, m, type));
				states |= COUNT_BIT(report_count(report, row, m, type)->state);
				has_counters |= layout->members.at[m].kind == MEMBER_COUNTER;
			}
			/* How long such a group was enabled says nothing of its members. */
			if (!has_counters)
				report_coverage(report, row, g, type)->state = count_state_merge(states);
		}
	}
	for (size_t i = 0; i < parts * layout->groups.n; i++)
		variation_clear(tally->variations[i]);
	memset(tally->fates, 0, parts * layout->groups.n * sizeof(struct fate));
	memset(tally->amounts, 0, parts * layout->members.n * sizeof(struct amount));
	memset(tally->cpu_ns, 0, sizeof(tally->cpu_ns));
	tally->ran = tally->is_skewed = tally->has_cpus = false;
}

void tally_free(struct tally *tally)
{
	for (size_t i = 0; i < ((size_t)tally->frame->layout->n_types + 1) * tally->frame->layout->groups.n; i++)
		free(tally->variations[i]);
	free(tally->variations);
	free(tally->fates);
	free(tally->amounts);
	free(tally->groups);
	free(tally->may_be_withheld);
	free(tally);
}
