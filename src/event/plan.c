#include "event/plan.h"

#include "event/group.h"
#include "event/meaning.h"
#include "event/resolve.h"

#include <errno.h>

size_t plan_count_members(const struct plan *plan)
{
	size_t n = 0;

	vec_each(group, &plan->groups)
		n += group->members.n;
	return n;
}

static struct resolved_group *new_origin(const struct resolver *resolver, const struct group_spec *typed)
{
	const struct plan_request *request = resolver->request;
	struct resolved_group *origin = mem_alloc(1, sizeof(*origin));

	origin->braced = typed->braced;
	origin->name = mem_strdup(typed->name);
	origin->suffix = mem_strdup(typed->suffix);
	origin->modifiers = typed->modifiers;
	origin->sampler = typed->leader ? (int)typed->leader - 1 : 0;
	origin->preset = mem_strdup(request->preset);
	origin->weak = request->weak;
	origin->only_type = request->only_type ? machine_find_type(resolver->machine, request->only_type) : TYPE_ALL;
	return origin;
}

/* Takes the events over, whatever happens. */
static int add_group(struct plan *plan, struct resolver *resolver, const struct group_spec *typed,
                     struct resolved *events, size_t n_events)
{
	struct resolved_group *origin = new_origin(resolver, typed);

	for (size_t i = 0; i < n_events; i++) {
		struct resolved *event = vec_push(&origin->events);

		*event = events[i];
		events[i] = (struct resolved){ 0 };
		resolved_apply_modifiers(event, &typed->modifiers, resolver->machine);
		if (origin->only_type != TYPE_ALL)
			resolved_keep_to_types(event, 1U << origin->only_type, resolver->machine);
		meaning_apply(event, resolver->machine);
	}

	struct resolved_group *snapshots = resolved_group_take_snapshots(origin);

	if (group_check(origin, resolver->request->events, resolver->error)) {
		resolved_group_free(origin);
		resolved_group_free(snapshots);
		return -EINVAL;
	}
	group_build(vec_push(&plan->groups), origin, resolver->machine);
	if (snapshots)
		group_build(vec_push(&plan->groups), snapshots, resolver->machine);
	return 0;
}

static int resolve_members(const struct plan *plan, struct resolver *resolver, const struct group_spec *typed,
                           resolved_events *events)
{
	const char *text = resolver->request->events;
	size_t room = MEMBERS_MAX - plan_count_members(plan);

	vec_each(event, &typed->events) {
		if (resolve_event(resolver, event, events))
			return -EINVAL;
		if (typed->braced && events->n > GROUP_MEMBERS_MAX)
			return spec_fail(resolver->error, text, event->span, NULL, "a group has at most %d members",
			                 GROUP_MEMBERS_MAX);
		if (plan->groups.n + (typed->braced ? 1 : events->n) > GROUPS_MAX)
			return spec_fail(resolver->error, text, event->span, NULL,
			                 "at most %d groups can be counted at once", GROUPS_MAX);
		if (events->n > room)
			return spec_fail(resolver->error, text, event->span, NULL,
			                 "at most %d events can be counted at once", MEMBERS_MAX);
	}
	if (typed->leader > events->n)
		return spec_fail(resolver->error, text, typed->span, NULL,
		                 "this group has %zu member%s, too few for '%s'", events->n, events->n == 1 ? "" : "s",
		                 typed->suffix);
	return 0;
}

static int add_typed_group(struct plan *plan, struct resolver *resolver, const struct group_spec *typed)
{
	resolved_events events = { 0 };
	int status = resolve_members(plan, resolver, typed, &events);
	/* Outside braces, each match of a wildcard is a group of one. */
	size_t size = typed->braced ? events.n : 1;

	for (size_t i = 0; !status && i < events.n; i += size)
		status = add_group(plan, resolver, typed, events.at + i, size);
	vec_each(event, &events)
		resolved_free(event);
	vec_free(&events);
	return status;
}

int plan_add(struct plan *plan, const struct machine *machine, const struct plan_request *request, struct error *error)
{
	struct resolver resolver = { .machine = machine, .request = request, .error = error };
	size_t had = plan->groups.n;
	group_specs typed;
	int status = spec_parse(&typed, request->events, request->as_group, error);

	vec_each(group, &typed)
		status = status ? status : add_typed_group(plan, &resolver, group);
	if (status)
		plan_truncate(plan, had);
	resolver_close(&resolver);
	spec_free(&typed);
	return status;
}

bool plan_knows(const struct machine *machine, const char *events)
{
	struct plan plan = { 0 };
	struct error ignored;
	bool known =
		plan_add(&plan, machine, &(struct plan_request){ .events = events, .lenient = true }, &ignored) == 0;

	vec_each(group, &plan.groups)
		vec_each(event, &group->origin->events)
			known = known && (event->on.n || event->member.kind != MEMBER_COUNTER);
	plan_free(&plan);
	return known;
}

const struct plan_instance *plan_instance_on(const struct plan_group *group, int type)
{
	vec_each(instance, &group->instances)
		if (instance->slots.n && !group->is_resting && (instance->type == type || instance->type == TYPE_ALL))
			return instance;
	return NULL;
}

const struct member *plan_find_member(const struct plan *plan, const char *name)
{
	vec_each(group, &plan->groups)
		vec_each(member, &group->members)
			if (strcasecmp(member->name, name) == 0 || strcasecmp(member->canonical, name) == 0)
				return member;
	return NULL;
}

bool plan_needs_perf(const struct plan *plan)
{
	vec_each(group, &plan->groups)
		vec_each(member, &group->members)
			if (member->kind == MEMBER_COUNTER)
				return true;
	return false;
}

bool plan_has_slot(const struct plan *plan)
{
	vec_each(group, &plan->groups)
		vec_each(instance, &group->instances)
			if (instance->slots.n)
				return true;
	return false;
}

bool plan_counts_anything(const struct plan *plan)
{
	vec_each(group, &plan->groups)
		vec_each(member, &group->members)
			if (member->kind != MEMBER_COUNTER)
				return true;
	return plan_has_slot(plan);
}

bool plan_has_uprobe(const struct plan *plan)
{
	vec_each(group, &plan->groups)
		vec_each(instance, &group->instances)
			vec_each(slot, &instance->slots)
				if (perf_is_uprobe(&slot->attr))
					return true;
	return false;
}

void plan_truncate(struct plan *plan, size_t n_groups)
{
	while (plan->groups.n > n_groups)
		plan_group_free(&plan->groups.at[--plan->groups.n]);
}

void plan_free(struct plan *plan)
{
	plan_truncate(plan, 0);
	vec_free(&plan->groups);
	notices_free(&plan->notices);
}

void member_copy(struct member *to, const struct member *from)
{
	*to = *from;
	to->name = mem_strdup(from->name);
	to->canonical = mem_strdup(from->canonical);
	to->unit = mem_strdup(from->unit);
	to->meaning = mem_strdup(from->meaning);
	to->qualifier = mem_strdup(from->qualifier);
}

void member_free(struct member *member)
{
	free(member->name);
	free(member->canonical);
	free(member->unit);
	free(member->meaning);
	free(member->qualifier);
}
