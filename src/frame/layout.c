#include "frame/layout.h"

struct layout *layout_new(void)
{
	return layout_ref(mem_alloc(1, sizeof(struct layout)));
}

struct layout *layout_from_plan(const struct plan *plan, const struct machine *machine, const char *scope)
{
	struct layout *layout = layout_new();

	layout->host = mem_strdup(machine->host);
	layout->model = mem_strdup(machine->model);
	layout->scope = mem_strdup(scope);
	layout->n_types = machine->n_types;
	for (int type = 0; type < machine->n_types; type++)
		layout->types[type] = mem_strdup(machine->types[type].name);
	layout->lacks_pmu = plan->lacks_pmu;
	vec_each(group, &plan->groups)
		layout_add_planned(layout, group);
	return layout;
}

struct layout *layout_copy(const struct layout *layout, const char *scope)
{
	struct layout *copy = layout_new();

	copy->host = mem_strdup(layout->host);
	copy->model = mem_strdup(layout->model);
	copy->scope = mem_strdup(scope);
	copy->lacks_pmu = layout->lacks_pmu;
	copy->lacks_times = layout->lacks_times;
	for (; copy->n_types < layout->n_types; copy->n_types++)
		copy->types[copy->n_types] = mem_strdup(layout->types[copy->n_types]);
	vec_each(group, &layout->groups) {
		layout_add_group(copy, group->name, group->kind, &layout->members.at[group->first], group->n_members);
		copy->groups.at[copy->groups.n - 1].origin = group->origin;
	}
	return copy;
}

static enum group_origin origin_of(const struct plan_group *group)
{
	if (group->is_packed)
		return GROUP_OF_METRICS;
	if (group->is_for_recording)
		return GROUP_FOR_RECORDING;
	return group->preset ? GROUP_OF_PRESET : GROUP_TYPED;
}

void layout_add_planned(struct layout *layout, const struct plan_group *group)
{
	layout_add_group(layout, group->name, group->kind, group->members.at, (int)group->members.n);
	layout->groups.at[layout->groups.n - 1].origin = origin_of(group);

	struct member *members = layout->members.at + layout->groups.at[layout->groups.n - 1].first;

	vec_each(instance, &group->instances)
		vec_each(slot, &instance->slots)
			if (slot->is_rounded && slot->member >= 0)
				members[slot->member].rounded_on |= 1U << instance->type;
}

void layout_add_group(struct layout *layout, const char *name, enum group_kind kind, const struct member *members,
                      int n_members)
{
	*vec_push(&layout->groups) = (struct layout_group){ mem_strdup(name), GROUP_ORIGIN_UNKNOWN, kind,
		                                            (int)layout->members.n, n_members };
	for (int i = 0; i < n_members; i++)
		member_copy(vec_push(&layout->members), &members[i]);
}

static bool member_equal(const struct member *a, const struct member *b, int n_types)
{
	return strcmp(a->name, b->name) == 0 && strcmp(a->canonical, b->canonical) == 0 && a->kind == b->kind &&
	       a->user == b->user && a->kernel == b->kernel &&
	       memcmp(a->support, b->support, (size_t)n_types * sizeof(a->support[0])) == 0;
}

bool layout_equal(const struct layout *a, const struct layout *b)
{
	if (a == b)
		return true;
	if (a->n_types != b->n_types || a->groups.n != b->groups.n || a->members.n != b->members.n)
		return false;
	for (size_t i = 0; i < a->groups.n; i++) {
		const struct layout_group *left = &a->groups.at[i], *right = &b->groups.at[i];

		if (left->kind != right->kind || left->n_members != right->n_members ||
		    strcmp(left->name, right->name) != 0)
			return false;
	}
	for (size_t i = 0; i < a->members.n; i++)
		if (!member_equal(&a->members.at[i], &b->members.at[i], a->n_types))
			return false;
	return true;
}

/* The name as typed wins over a canonical one, so that `cycles` is not taken for cycles:k beside it. */
int layout_find_member(const struct layout *layout, int first, int end, const char *name)
{
	for (int by_canonical = 0; by_canonical < 2; by_canonical++)
		for (int m = first; m < end; m++)
			if (strcasecmp(by_canonical ? layout->members.at[m].canonical : layout->members.at[m].name,
			               name) == 0)
				return m;
	return -1;
}

int layout_group_of(const struct layout *layout, int member)
{
	int group = 0;

	while (member >= layout->groups.at[group].first + layout->groups.at[group].n_members)
		group++;
	return group;
}

struct layout *layout_ref(struct layout *layout)
{
	layout->references++;
	return layout;
}

void layout_unref(struct layout *layout)
{
	if (!layout || --layout->references)
		return;
	vec_each(group, &layout->groups)
		free(group->name);
	vec_each(member, &layout->members)
		member_free(member);
	for (int type = 0; type < TYPES_MAX; type++)
		free(layout->types[type]);
	vec_free(&layout->groups);
	vec_free(&layout->members);
	free(layout->host);
	free(layout->model);
	free(layout->scope);
	free(layout);
}

bool layout_is_of_command(const struct layout *layout)
{
	return strncmp(layout->scope, "command ", strlen("command ")) == 0;
}
