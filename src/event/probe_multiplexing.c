/* Whether the groups of a core type fit on its PMU together. Those that do not get a witness, or passes of their own.
 */
#include "event/encode.h"
#include "event/probe.h"
#include "machine/privilege.h"

#define COUNTERS_MAX 64

struct occupant {
	struct plan_group *group;
	struct plan_instance *instance;
};

struct occupancy {
	struct probe_fit fit;
	VEC(struct occupant) pinned, flexible;
	bool is_exclusive;
};

static bool is_hardware(const struct occupant *occupant, const struct plan_slot *slot)
{
	return slot->member < 0 || occupant->group->origin->events.at[slot->member].kind == GROUP_CORE;
}

static bool has_slots(const struct occupancy *occupancy, const struct occupant *occupant)
{
	return probe_fit_needs_slots(&occupancy->fit, &occupant->instance->slots.at[0].attr);
}

static bool add_event(struct probe_fit *fit, struct perf_event_attr attr)
{
	attr.pinned = attr.exclusive = 0;
	return probe_fit_add(fit, &(const struct perf_event_attr *){ &attr }, 1);
}

static bool add_group(struct occupancy *occupancy, const struct occupant *occupant)
{
	vec_each(slot, &occupant->instance->slots)
		if (is_hardware(occupant, slot) && !add_event(&occupancy->fit, slot->attr))
			return false;
	return true;
}

/* Beside the pinned ones. They are left in the fit. */
static bool fit_together(struct occupancy *occupancy, const struct occupant *groups, size_t n)
{
	int with_slots = 0;
	bool fit = true;

	vec_each(pinned, &occupancy->pinned)
		with_slots += has_slots(occupancy, pinned);
	for (size_t i = 0; i < n; i++)
		with_slots += has_slots(occupancy, &groups[i]);
	if (with_slots > 1)
		return false;
	probe_fit_start(&occupancy->fit, with_slots);
	vec_each(pinned, &occupancy->pinned)
		fit = fit && add_group(occupancy, pinned);
	for (size_t i = 0; i < n; i++)
		fit = fit && add_group(occupancy, &groups[i]);
	return fit;
}

/* In the modes of the first group. */
static bool encode_like(const struct occupancy *occupancy, const char *alias, struct perf_event_attr *attr)
{
	const struct occupant *first = occupancy->flexible.at;
	const struct perf_event_attr *model = &plan_hardware_slot(first->group, first->instance)->attr;
	struct encoding encoding = { .attr = { .type = occupancy->fit.machine->types[occupancy->fit.type].pmu_type,
		                               .exclude_user = model->exclude_user,
		                               .exclude_kernel = model->exclude_kernel,
		                               .exclude_hv = model->exclude_hv,
		                               .exclude_guest = model->exclude_guest,
		                               .exclude_host = model->exclude_host } };
	bool known = encode_alias(occupancy->fit.machine, occupancy->fit.pmu, alias, &encoding);

	*attr = encoding.attr;
	return known;
}

/* Such an event still fits when all general counters are taken. */
static bool has_fixed_counter(struct occupancy *occupancy, const struct perf_event_attr *attr)
{
	struct perf_event_attr general;
	int taken = 0;

	if (!encode_like(occupancy, "branch-instructions", &general))
		return false;
	probe_fit_start(&occupancy->fit, false);
	while (taken < COUNTERS_MAX && add_event(&occupancy->fit, general))
		taken++;
	return taken < COUNTERS_MAX && add_event(&occupancy->fit, *attr);
}

/* In any modes if `model` is NULL. */
static struct plan_slot *find_member(const struct occupant *occupant, const char *canonical,
                                     const struct perf_event_attr *model)
{
	vec_each(slot, &occupant->instance->slots)
		if (slot->member >= 0 && strcmp(occupant->group->members.at[slot->member].canonical, canonical) == 0 &&
		    (!model || (slot->attr.exclude_user == model->exclude_user &&
		                slot->attr.exclude_kernel == model->exclude_kernel &&
		                slot->attr.exclude_guest == model->exclude_guest &&
		                slot->attr.exclude_host == model->exclude_host)))
			return slot;
	return NULL;
}

/* Two groups that run at once cannot both have the fixed counter, so it is free only to one that runs alone. */
static bool has_room_for(struct occupancy *occupancy, const struct occupant *occupant,
                         const struct perf_event_attr *witness)
{
	struct occupant pair[2] = { *occupant };

	vec_each(other, &occupancy->flexible)
		if (other != occupant && (!pair[1].instance || other->instance->slots.n < pair[1].instance->slots.n))
			pair[1] = *other;
	return occupant->instance->slots.n < GROUP_MEMBERS_MAX && !fit_together(occupancy, pair, 2) &&
	       fit_together(occupancy, occupant, 1) && add_event(&occupancy->fit, *witness);
}

static void add_instructions(struct occupancy *occupancy)
{
	struct perf_event_attr attr;

	vec_each(pinned, &occupancy->pinned)
		if (find_member(pinned, "instructions", NULL))
			return;
	if (!encode_like(occupancy, "instructions", &attr) || !has_fixed_counter(occupancy, &attr))
		return;
	vec_each(occupant, &occupancy->flexible)
		if (!find_member(occupant, "instructions", NULL) && has_room_for(occupancy, occupant, &attr))
			*vec_push(&occupant->instance->slots) =
				(struct plan_slot){ attr, -1, mem_strdup("instructions"), .is_witness = true };
}

/* Returns how many groups have the event, in the modes of the first, or a witness already. */
static int mark_members(const struct occupancy *occupancy, const char *canonical, bool is_witness)
{
	const struct occupant *first = occupancy->flexible.at;
	const struct perf_event_attr *model = &plan_hardware_slot(first->group, first->instance)->attr;
	int n = 0;

	for (size_t i = 0; i < occupancy->pinned.n + occupancy->flexible.n; i++) {
		const struct occupant *occupant =
			i < occupancy->pinned.n ? &occupancy->pinned.at[i] : &first[i - occupancy->pinned.n];
		struct plan_slot *slot = find_member(occupant, canonical, model);

		if (slot)
			slot->is_witness = is_witness;
		vec_each(each, &occupant->instance->slots)
			n += each->is_witness;
	}
	return n;
}

static void choose_witness(struct occupancy *occupancy)
{
	add_instructions(occupancy);
	if (mark_members(occupancy, "instructions", true) < 2 && mark_members(occupancy, "instructions", false) == 0)
		mark_members(occupancy, "cycles", true);
}

static struct occupancy occupancy_of(const struct plan *plan, int type)
{
	struct occupancy occupancy = { 0 };

	vec_each(group, &plan->groups) {
		vec_each(instance, &group->instances) {
			if (group->kind != GROUP_CORE || instance->type != type || !instance->slots.n)
				continue;
			if (instance->slots.at[0].attr.pinned)
				*vec_push(&occupancy.pinned) = (struct occupant){ group, instance };
			else
				*vec_push(&occupancy.flexible) = (struct occupant){ group, instance };
			occupancy.is_exclusive |= instance->slots.at[0].attr.exclusive;
		}
	}
	return occupancy;
}

static void occupancy_free(struct occupancy *occupancy)
{
	probe_fit_free(&occupancy->fit);
	vec_free(&occupancy->pinned);
	vec_free(&occupancy->flexible);
}

static void probe_type(struct probe *probe, int type)
{
	struct occupancy occupancy = occupancy_of(probe->plan, type);

	if (occupancy.flexible.n > 1) {
		occupancy.fit = probe_fit_new(probe->machine, probe->machine->types[type].name);
		if (occupancy.is_exclusive || !fit_together(&occupancy, occupancy.flexible.at, occupancy.flexible.n)) {
			probe->plan->multiplexed[type] = (int)occupancy.flexible.n;
			choose_witness(&occupancy);
		}
	}
	occupancy_free(&occupancy);
}

void probe_multiplexing(struct probe *probe)
{
	for (int type = 0; type < probe->machine->n_types; type++)
		probe_type(probe, type);
}

/* Whether the group, which has its pass on trial, fits beside the others that have that one. */
static bool fits_pass(struct occupancy *occupancy, const struct plan_group *group)
{
	VEC(struct occupant) sharing = { 0 };
	bool is_among = false, is_exclusive = false;

	vec_each(occupant, &occupancy->flexible) {
		if (occupant->group->pass != group->pass)
			continue;
		*vec_push(&sharing) = *occupant;
		is_among |= occupant->group == group;
		is_exclusive |= occupant->instance->slots.at[0].attr.exclusive;
	}

	bool fits = !is_among || sharing.n == 1 || (!is_exclusive && fit_together(occupancy, sharing.at, sharing.n));

	vec_free(&sharing);
	return fits;
}

int plan_share_out(struct plan *plan, const struct machine *machine)
{
	struct occupancy types[TYPES_MAX];
	int latest[TYPES_MAX] = { 0 }, passes = 1;

	privilege_raise();
	for (int type = 0; type < machine->n_types; type++) {
		types[type] = occupancy_of(plan, type);
		types[type].fit = probe_fit_new(machine, machine->types[type].name);
	}
	vec_each(group, &plan->groups) {
		unsigned crowded = 0;
		bool fits = true;

		for (int type = 0; group->kind == GROUP_CORE && type < machine->n_types; type++) {
			const struct plan_instance *instance = plan_instance_on(group, type);

			if (plan->multiplexed[type] && instance && !instance->slots.at[0].attr.pinned) {
				crowded |= 1U << type;
				group->pass = MAX(group->pass, MAX(latest[type], 1));
			}
		}
		for (int type = 0; type < machine->n_types; type++)
			fits = fits && (!(crowded >> type & 1) || fits_pass(&types[type], group));
		group->pass += !fits;
		for (int type = 0; type < machine->n_types; type++)
			latest[type] = crowded >> type & 1 ? group->pass : latest[type];
		passes = MAX(passes, group->pass);
	}
	for (int type = 0; type < machine->n_types; type++)
		occupancy_free(&types[type]);
	privilege_lower();
	memset(plan->multiplexed, 0, sizeof(plan->multiplexed));
	return passes;
}

void plan_choose_pass(struct plan *plan, int pass)
{
	vec_each(group, &plan->groups)
		group->is_resting = group->pass && group->pass != pass;
}
