#include "record/description.h"

#include <math.h>

/* Keeps any count times its scale finite. */
#define SCALE_MAX 1e100

static void put_member(bytes *out, const struct member *member, int n_types)
{
	wire_put_text(out, member->name);
	wire_put_text(out, member->canonical);
	wire_put_text(out, member->unit);
	wire_put_double(out, member->scale);
	wire_put(out, member->unknown_kind ?: member_kinds[member->kind].stored_id);
	wire_put(out, member->user);
	wire_put(out, member->kernel);
	wire_put(out, member->names_pmu);
	for (int type = 0; type < n_types; type++)
		wire_put(out, member->support[type]);
}

static void get_member(struct cursor *in, struct member *member, int n_types)
{
	member->name = wire_get_text(in);
	member->canonical = wire_get_text(in);
	member->unit = wire_get_text(in);
	member->scale = wire_get_double(in);
	wire_check(in, member->scale >= 0 && member->scale <= SCALE_MAX);

	uint64_t stored_id = wire_get(in, UINT32_MAX);

	member->kind = member_kind_stored_as(stored_id);
	member->unknown_kind = member->kind == MEMBER_UNKNOWN_AMOUNT ? stored_id : 0;
	member->user = wire_get(in, 1);
	member->kernel = wire_get(in, 1);
	member->names_pmu = wire_get(in, 1);
	for (int type = 0; type < n_types; type++)
		member->support[type] = (enum support)wire_get(in, SUPPORT_DENIED);
}

static void put_group(bytes *out, const struct layout *layout, const struct layout_group *group)
{
	wire_put_text(out, group->name);
	wire_put(out, group->kind);
	wire_put(out, (uint64_t)group->n_members);
	for (int i = 0; i < group->n_members; i++)
		put_member(out, &layout->members.at[group->first + i], layout->n_types);
}

static void get_group(struct cursor *in, struct layout *layout)
{
	struct layout_group *group = vec_push(&layout->groups);

	group->name = wire_get_text(in);
	group->kind = (enum group_kind)wire_get(in, GROUP_UNCORE);
	group->first = (int)layout->members.n;
	group->n_members = (int)wire_get(in, MIN(GROUP_MEMBERS_MAX, MEMBERS_MAX - layout->members.n));
	wire_check(in, group->n_members > 0);
	for (int i = 0; i < group->n_members; i++)
		get_member(in, vec_push(&layout->members), layout->n_types);
}

static void put_metric(bytes *out, const struct metric_def *def)
{
	wire_put_text(out, def->name);
	wire_put_text(out, def->formula);
	wire_put_text(out, def->only_type);
	wire_put(out, def->optional);
	wire_put(out, def->has_thresholds);
	wire_put_double(out, def->warn);
	wire_put_double(out, def->bad);
}

static void get_metric(struct cursor *in, struct metric_def *def)
{
	def->name = wire_get_text(in);
	def->formula = wire_get_optional_text(in);
	def->only_type = wire_get_optional_text(in);
	def->optional = wire_get(in, 1);
	def->has_thresholds = wire_get(in, 1);
	def->warn = wire_get_double(in);
	def->bad = wire_get_double(in);
	wire_check(in, !def->has_thresholds || (isfinite(def->warn) && isfinite(def->bad)));
}

static void put_definition(bytes *out, const struct metric_def *def)
{
	wire_put_text(out, def->threshold);
	wire_put_text(out, def->scale_unit);
	wire_put_text(out, def->description);
	wire_put_text(out, def->parent);
	wire_put_text(out, def->sample_with);
	wire_put(out, def->is_vendor);
	wire_put(out, def->is_helper);
	wire_put(out, def->only_total);
	wire_put(out, def->has_children);
	wire_put(out, (uint64_t)def->level);
}

static void replace_optional_text(char **text, struct cursor *in)
{
	free(*text);
	*text = wire_get_optional_text(in);
}

static void get_definition(struct cursor *in, struct metric_def *def)
{
	replace_optional_text(&def->threshold, in);
	replace_optional_text(&def->scale_unit, in);
	replace_optional_text(&def->description, in);
	replace_optional_text(&def->parent, in);
	replace_optional_text(&def->sample_with, in);
	def->is_vendor = wire_get(in, 1);
	def->is_helper = wire_get(in, 1);
	def->only_total = wire_get(in, 1);
	def->has_children = wire_get(in, 1);
	def->level = (int)wire_get(in, TOPDOWN_LEVELS_MAX);
}

void description_put(bytes *out, const struct layout *layout, const struct record_setup *setup)
{
	wire_put_text(out, layout->host);
	wire_put_text(out, layout->model);
	wire_put_text(out, layout->scope);
	wire_put(out, (uint64_t)layout->n_types);
	for (int type = 0; type < layout->n_types; type++)
		wire_put_text(out, layout->types[type]);
	wire_put(out, layout->groups.n);
	vec_each(group, &layout->groups)
		put_group(out, layout, group);

	wire_put(out, setup->view);
	wire_put(out, setup->interval_ns);
	wire_put(out, setup->metrics.n);
	vec_each(def, &setup->metrics)
		put_metric(out, def);
}

static void replace_text(char **text, struct cursor *in)
{
	free(*text);
	*text = wire_get_text(in);
}

struct layout *description_get(struct cursor *in, struct record_setup *setup)
{
	struct layout *layout = layout_new();

	replace_text(&layout->host, in);
	replace_text(&layout->model, in);
	replace_text(&layout->scope, in);
	layout->n_types = (int)wire_get(in, TYPES_MAX);
	wire_check(in, layout->n_types > 0);
	for (int type = 0; type < layout->n_types; type++)
		replace_text(&layout->types[type], in);
	for (size_t n = wire_get(in, GROUPS_MAX); n > 0; n--)
		get_group(in, layout);

	setup->view = (enum view)wire_get(in, VIEW_SOCKET);
	setup->interval_ns = wire_get(in, INT64_MAX);
	for (size_t n = wire_get(in, METRICS_MAX); n > 0; n--)
		get_metric(in, vec_push(&setup->metrics));
	return layout;
}

/* A number for each member. Few layouts have any but 0, and the part is left out then. */
static void put_rare_part(bytes *out, enum part tag, const struct layout *layout,
                          uint64_t (*number_of)(const struct member *))
{
	bytes part = { 0 };
	bool has_any = false;

	vec_each(member, &layout->members) {
		wire_put(&part, number_of(member));
		has_any |= number_of(member) != 0;
	}
	if (has_any)
		wire_put_part(out, tag, &part);
	vec_free(&part);
}

static uint64_t is_unproven(const struct member *member)
{
	return member->is_unproven;
}

static uint64_t rounded_on(const struct member *member)
{
	return member->rounded_on;
}

static uint64_t is_maximum(const struct member *member)
{
	return member_kinds[member->kind].quantity == QUANTITY_MAXIMUM;
}

void description_put_parts(bytes *out, const struct layout *layout, const struct record_setup *setup)
{
	bytes part = { 0 };

	vec_each(member, &layout->members) {
		wire_put_text(&part, member->meaning);
		wire_put_text(&part, member->qualifier);
		wire_put(&part, member->hits_only);
		wire_put(&part, member->snapshot);
	}
	wire_put_part(out, PART_MEMBERS, &part);
	vec_each(def, &setup->metrics)
		wire_put(&part, def->hidden);
	wire_put_part(out, PART_METRICS, &part);
	wire_put(&part, layout->lacks_pmu);
	vec_each(group, &layout->groups)
		wire_put(&part, group->origin);
	if (layout->lacks_times)
		wire_put(&part, true);
	wire_put_part(out, PART_GROUPS, &part);
	vec_each(def, &setup->metrics)
		put_definition(&part, def);
	wire_put_part(out, PART_DEFINITIONS, &part);
	if (setup->command_line) {
		wire_put_text(&part, setup->command_line);
		wire_put_part(out, PART_COMMAND_LINE, &part);
	}
	put_rare_part(out, PART_UNPROVEN, layout, is_unproven);
	put_rare_part(out, PART_ROUNDED, layout, rounded_on);
	put_rare_part(out, PART_MAXIMA, layout, is_maximum);
}

void description_get_part(struct cursor *in, uint64_t tag, struct layout *layout, struct record_setup *setup)
{
	if (tag == PART_COMMAND_LINE)
		replace_text(&setup->command_line, in);
	if (tag == PART_GROUPS) {
		layout->lacks_pmu = wire_get(in, 1);
		vec_each(group, &layout->groups)
			group->origin = (enum group_origin)wire_get(in, GROUP_FOR_RECORDING);
		layout->lacks_times = in->at < in->end && wire_get(in, 1);
	}
	for (size_t i = 0; tag == PART_METRICS && i < setup->metrics.n; i++)
		setup->metrics.at[i].hidden = wire_get(in, 1);
	for (size_t i = 0; tag == PART_DEFINITIONS && i < setup->metrics.n; i++)
		get_definition(in, &setup->metrics.at[i]);
	for (size_t i = 0; tag == PART_UNPROVEN && i < layout->members.n; i++)
		layout->members.at[i].is_unproven = wire_get(in, 1);
	for (size_t i = 0; tag == PART_ROUNDED && i < layout->members.n; i++)
		layout->members.at[i].rounded_on = (unsigned)wire_get(in, (1U << TYPES_MAX) - 1);
	for (size_t i = 0; tag == PART_MAXIMA && i < layout->members.n; i++)
		if (wire_get(in, 1) && layout->members.at[i].unknown_kind)
			layout->members.at[i].kind = MEMBER_UNKNOWN_MAXIMUM;
	for (size_t i = 0; tag == PART_MEMBERS && i < layout->members.n; i++) {
		struct member *member = &layout->members.at[i];

		replace_optional_text(&member->meaning, in);
		replace_optional_text(&member->qualifier, in);
		member->hits_only = wire_get(in, 1);
		member->snapshot = wire_get(in, 1);
	}
}

void record_setup_free(struct record_setup *setup)
{
	metric_defs_free(&setup->metrics);
	free(setup->command_line);
	*setup = (struct record_setup){ 0 };
}

bool description_same(const struct layout *a, const struct layout *b)
{
	const struct record_setup setup = { 0 };
	bytes first = { 0 }, second = { 0 };

	description_put(&first, a, &setup);
	description_put_parts(&first, a, &setup);
	description_put(&second, b, &setup);
	description_put_parts(&second, b, &setup);

	bool same = first.n == second.n && memcmp(first.at, second.at, first.n) == 0;

	vec_free(&first);
	vec_free(&second);
	return same;
}

uint64_t description_hash_metrics(const struct record_setup *setup)
{
	bytes all = { 0 };

	wire_put(&all, setup->metrics.n);
	vec_each(def, &setup->metrics) {
		put_metric(&all, def);
		wire_put(&all, def->hidden);
		put_definition(&all, def);
	}

	uint64_t hash = hash_bytes(all.at, all.n);

	vec_free(&all);
	return hash;
}

uint64_t description_hash(const struct layout *layout, const struct record_setup *setup)
{
	bytes all = { 0 };

	description_put(&all, layout, setup);
	description_put_parts(&all, layout, setup);

	uint64_t hash = hash_bytes(all.at, all.n);

	vec_free(&all);
	return hash;
}
