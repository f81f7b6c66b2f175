#include "source/shared/sanity_checks.h"

#include "base/clock.h"
#include "event/perf.h"

/* Less than this, and a group may simply not have been rotated in. */
#define MUX_INTERVAL_NS (4 * NS_PER_MS)
#define EVIDENCE_NS (20 * NS_PER_MS)

/* With :G, a 0 says only that no guest ran. */
static bool counts_only_guests(const struct plan_group *group, int member)
{
	vec_each(instance, &group->instances)
		vec_each(slot, &instance->slots)
			if (slot->member == member && slot->attr.exclude_host)
				return true;
	return false;
}

static void check_group(struct frame *frame, const struct machine *machine, const struct plan *plan, size_t g, int type)
{
	const struct layout *layout = frame->layout;
	const struct layout_group *group = &layout->groups.at[g];
	struct group_time time = { 0 };
	uint64_t busy_ns = 0;

	vec_each(slice, &frame->slices) {
		if (slice->key.flags || (slice->key.type != type && slice->key.type != TYPE_ALL))
			continue;
		time.enabled = MAX(time.enabled, slice_times(frame, slice)[g].enabled);
		time.running += slice_times(frame, slice)[g].running;
		busy_ns = MAX(busy_ns, MIN(slice->cpu_ns, slice_times(frame, slice)[g].running));
	}
	if (!time.running && time.enabled > EVIDENCE_NS + MUX_INTERVAL_NS * layout->groups.n) {
		char *advice = perf_advise_starved(machine);

		notices_add(&frame->notices, NOTICE_PROBLEM, "%s is starved on %s: %s", group->name,
		            layout->types[type], advice);
		free(advice);
	}
	for (int m = group->first; m < group->first + group->n_members && busy_ns > EVIDENCE_NS; m++) {
		const struct member *member = &layout->members.at[m];
		bool moved = !member->user || member->support[type] != SUPPORT_YES ||
		             strcmp(member->canonical, "cycles") != 0 ||
		             counts_only_guests(&plan->groups.at[g], m - group->first);

		for (size_t i = 0; i < frame->slices.n && !moved; i++)
			moved = frame->slices.at[i].key.type == type && slice_counts(frame, &frame->slices.at[i])[m];
		if (!moved)
			notices_add(
				&frame->notices, NOTICE_PROBLEM,
				"%s stays 0 on %s while tasks run: a hypervisor may offer a PMU that does not count",
				member->name, layout->types[type]);
	}
}

void sanity_checks_add(struct frame *frame, const struct machine *machine, const struct plan *plan)
{
	for (size_t g = 0; g < frame->layout->groups.n; g++)
		for (int type = 0; type < frame->layout->n_types && frame->layout->groups.at[g].kind == GROUP_CORE;
		     type++)
			check_group(frame, machine, plan, g, type);
}
