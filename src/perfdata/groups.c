#include "perfdata/groups.h"

#include "event/generic.h"

#include <errno.h>
#include <inttypes.h>

#define PMU_TYPE_SHIFT 32 /* in the config of a generic event, on a hybrid CPU */
#define WEIGHT_NAME "weight"

typedef VEC(struct member) member_list;

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static bool counts_nothing(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}

static bool reads_group(const struct perf_event_attr *attr)
{
	return (attr->sample_type & PERF_SAMPLE_READ) && (attr->read_format & PERF_FORMAT_GROUP);
}

static bool has_pmu_prefix(const char *name, const char *pmu)
{
	return name && strncmp(name, pmu, strlen(pmu)) == 0 && name[strlen(pmu)] == '/';
}

static int type_of(const struct perf_facts *facts, const struct recorded_event *event)
{
	uint32_t number =
		is_generic(&event->attr) ? (uint32_t)(event->attr.config >> PMU_TYPE_SHIFT) : event->attr.type;
	const struct recorded_pmu *pmu = number ? keyed_find(&facts->pmus, number) : NULL;

	vec_each(type, &facts->core_types)
		if ((pmu && strcmp(pmu->name, type->pmu) == 0) || has_pmu_prefix(event->name, type->pmu))
			return (int)(type - facts->core_types.at);
	return TYPE_ALL;
}

/* NULL unless it means the same everywhere. */
static char *generic_name(const struct perf_event_attr *attr)
{
	uint64_t config = is_generic(attr) ? (uint32_t)attr->config : attr->config;
	const struct generic *generic = generic_of(attr->type, config);
	char name[GENERIC_NAME_SIZE];

	if (generic)
		return mem_strdup(generic->name);
	return attr->type == PERF_TYPE_HW_CACHE && cache_name(config, name) ? mem_strdup(name) : NULL;
}

/* Less its core type: "cycles:u" for cpu_core/cycles/u. */
static char *name_of(const struct perf_facts *facts, const struct recorded_event *event)
{
	int type = type_of(facts, event);

	if (!event->name || !*event->name)
		return generic_name(&event->attr)
		               ?: mem_printf("type=%u,config=%#" PRIx64, event->attr.type,
		                             (uint64_t)event->attr.config);
	if (type == TYPE_ALL || !has_pmu_prefix(event->name, facts->core_types.at[type].pmu))
		return mem_strdup(event->name);

	const char *terms = strchr(event->name, '/') + 1, *end = strchrnul(terms, '/'), *modifiers = end + !!*end;

	return mem_printf("%.*s%s%s", (int)(end - terms), terms, *modifiers && *modifiers != ':' ? ":" : "", modifiers);
}

static char *canonical_name(const struct perf_event_attr *attr, const char *name)
{
	char *plain = mem_strndup(name, attr->type == PERF_TYPE_TRACEPOINT ? strlen(name) : strcspn(name, ":"));
	const struct generic *alias = generic_find(plain);
	char *canonical = generic_name(attr) ?: mem_strdup(alias ? alias->name : plain);

	free(plain);
	return canonical;
}

static struct member member_of(const struct perf_facts *facts, const struct recorded_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	char *name = name_of(facts, event);

	return (struct member){ name, canonical_name(attr, name),  mem_strdup(attr_is_clock(attr) ? "ns" : ""),
		                1,    .user = !attr->exclude_user, .kernel = !attr->exclude_kernel };
}

static char *group_name(const member_list *members)
{
	char *name = NULL;

	vec_each(member, members)
		mem_append(&name, "%s%s", name ? "," : members->n > 1 ? "{" : "", member->name);
	mem_append(&name, "%s", members->n > 1 ? "}" : "");
	return name;
}

/* The group of the layout that has the same members on other core types; or -1. */
static int find_twin(const struct layout *layout, const char *name, const member_list *members, int type)
{
	vec_each(group, &layout->groups)
		if (type != TYPE_ALL && strcmp(group->name, name) == 0 && group->n_members == (int)members->n &&
		    layout->members.at[group->first].support[type] == SUPPORT_NO)
			return (int)(group - layout->groups.at);
	return -1;
}

static void mark_types(struct perf_groups *groups, const struct recorded_group *recorded)
{
	struct layout *layout = groups->header.layout;
	const struct layout_group *group = &layout->groups.at[recorded->config.group];

	for (int i = 0; i < group->n_members; i++) {
		for (int type = 0; type < layout->n_types; type++) {
			if (recorded->type != TYPE_ALL && recorded->type != type)
				continue;
			layout->members.at[group->first + i].support[type] = SUPPORT_YES;
			groups->header.groups[recorded->config.group].members[i].types |= 1U << type;
		}
	}
}

static void describe_sampling(struct perf_groups *groups, struct recorded_group *recorded)
{
	struct sample_config *config = &recorded->config;
	struct group_sampling *sampling = &groups->header.groups[config->group];

	/* Where `slots` must lead, perf samples with the second. */
	while (config->sampler + 1 < recorded->n_events &&
	       (!sample_config_attr(config)->sample_period || config->slots.at[config->sampler].member < 0))
		config->sampler++;

	const struct perf_event_attr *attr = sample_config_attr(config);
	bool is_read = reads_group(attr);

	sampling->is_sampled = true;
	sampling->leader = MAX(config->slots.at[config->sampler].member, 0);
	for (size_t i = 0; i < recorded->n_events; i++) {
		struct sample_slot *slot = &config->slots.at[i];

		sampling->has_branches |= (slot->attr.sample_type & PERF_SAMPLE_BRANCH_STACK) != 0;
		groups->header.marks_stacks |= (slot->attr.sample_type & PERF_SAMPLE_CALLCHAIN) != 0;
		/* Their widths are not among the facts. */
		slot->attr.branch_sample_type &= ~BRANCH_COUNTERS;
		if (slot->member >= 0)
			sampling->members[slot->member].is_estimate = is_read && i != config->sampler;
	}
	groups->reads_groups &= is_read;
	groups->header.layout->lacks_times |=
		!attr_is_clock(attr) || groups->header.layout->groups.at[config->group].kind == GROUP_CORE;
}

static int place_in_layout(struct perf_groups *groups, struct recorded_group *recorded, member_list *members)
{
	struct layout *layout = groups->header.layout;
	char *name = group_name(members);
	enum group_kind kind = GROUP_SOFTWARE;

	recorded->config.group = find_twin(layout, name, members, recorded->type);
	if (recorded->config.group < 0 && layout->groups.n < GROUPS_MAX && members->n <= GROUP_MEMBERS_MAX &&
	    layout->members.n + members->n <= MEMBERS_MAX) {
		for (size_t i = 0; i < recorded->n_events; i++)
			if (recorded->config.slots.at[i].attr.type != PERF_TYPE_SOFTWARE &&
			    recorded->config.slots.at[i].attr.type != PERF_TYPE_TRACEPOINT)
				kind = GROUP_CORE;
		vec_each(member, members) {
			member->names_pmu = recorded->type != TYPE_ALL;
			for (int type = 0; type < layout->n_types; type++)
				member->support[type] = SUPPORT_NO;
		}
		recorded->config.group = (int)layout->groups.n;
		layout_add_group(layout, name, kind, members->at, (int)members->n);
		layout->groups.at[recorded->config.group].origin = GROUP_TYPED;
	}
	free(name);
	if (recorded->config.group < 0)
		return -E2BIG;
	mark_types(groups, recorded);
	describe_sampling(groups, recorded);
	return 0;
}

static int add_group(struct perf_groups *groups, const struct perf_facts *facts, size_t leader)
{
	struct recorded_group *recorded = vec_push(&groups->all);
	member_list members = { 0 };
	bool has_weights = false;

	*recorded = (struct recorded_group){ .config.is_recorded = true, .type = TYPE_ALL, .weight = -1 };
	for (size_t i = leader; i < facts->events.n; i++) {
		const struct recorded_event *event = &facts->events.at[i];
		bool is_member = !counts_nothing(&event->attr);

		if (event->leader != leader)
			continue;
		groups->places.at[i] = (struct event_place){ groups->all.n - 1, recorded->n_events++ };
		*vec_push(&recorded->config.slots) =
			(struct sample_slot){ event->attr, .member = is_member ? (int)members.n : -1 };
		if (is_member)
			*vec_push(&members) = member_of(facts, event);
		has_weights |= is_member && (event->attr.sample_type & (PERF_SAMPLE_WEIGHT | WEIGHT_STRUCT));
		recorded->type = recorded->type == TYPE_ALL ? type_of(facts, event) : recorded->type;
	}
	if (has_weights) {
		recorded->weight = (int)members.n;
		*vec_push(&recorded->config.slots) = (struct sample_slot){ .member = recorded->weight };
		*vec_push(&members) =
			(struct member){ mem_strdup(WEIGHT_NAME),  mem_strdup(WEIGHT_NAME),     mem_strdup(""), 1,
			                 .user = members.at->user, .kernel = members.at->kernel };
	}

	int status = members.n ? place_in_layout(groups, recorded, &members) : 0;

	if (!members.n || status)
		recorded->config.group = -1;
	vec_each(member, &members)
		member_free(member);
	vec_free(&members);
	return status;
}

/* Core types are kept apart where any sample tells its own, by its event or by its CPU. */
static void choose_types(struct perf_groups *groups, const struct perf_facts *facts)
{
	struct layout *layout = groups->header.layout;
	bool any_tells = false, all_tell = true;

	vec_each(event, &facts->events) {
		bool tells = type_of(facts, event) != TYPE_ALL || (event->attr.sample_type & PERF_SAMPLE_CPU) ||
		             type_of(facts, &facts->events.at[event->leader]) != TYPE_ALL;

		any_tells |= tells && !counts_nothing(&event->attr);
		all_tell &= tells || counts_nothing(&event->attr);
	}
	for (size_t i = 0; any_tells && i < facts->core_types.n; i++)
		layout->types[layout->n_types++] = mem_strdup(facts->core_types.at[i].pmu);
	groups->unknown_type = layout->n_types && all_tell ? TYPE_ALL : layout->n_types;
	if (groups->unknown_type != TYPE_ALL)
		layout->types[layout->n_types++] = mem_strdup(groups->unknown_type ? "unknown" : "cpu");
}

int perf_groups_build(struct perf_groups *groups, const struct perf_facts *facts, const char *scope)
{
	struct layout *layout = layout_new();
	int status = 0;

	*groups = (struct perf_groups){ .header = { layout, .kind = &on_cpu_profile,
		                                    .groups = mem_alloc(MIN(facts->events.n, GROUPS_MAX),
		                                                        sizeof(struct group_sampling)) },
		                        .reads_groups = true };
	layout->host = mem_strdup(facts->host ?: "");
	layout->model = mem_strdup(facts->model ?: "");
	layout->scope = mem_strdup(scope);
	choose_types(groups, facts);
	for (size_t i = 0; i < facts->events.n; i++)
		vec_push(&groups->places)->group = INDEX_NONE;
	for (size_t i = 0; i < facts->events.n && !status; i++)
		if (facts->events.at[i].leader == i)
			status = add_group(groups, facts, i);
	return status;
}

int perf_groups_type(const struct perf_groups *groups, const struct perf_facts *facts, int cpu)
{
	for (int type = 0; type < groups->header.layout->n_types && type < (int)facts->core_types.n; type++)
		if (cpuset_has(&facts->core_types.at[type].cpus, cpu))
			return type;
	return groups->unknown_type;
}

void perf_groups_free(struct perf_groups *groups)
{
	vec_each(group, &groups->all)
		sample_config_free(&group->config);
	vec_free(&groups->all);
	vec_free(&groups->places);
	profile_header_free(&groups->header);
}
