/*
 * Which bands and columns a table has. On the screen the answer comes first: a preset's metrics, and those of its
 * members that stand for themselves. The inputs of its metrics follow after those of all groups.
 */
#include "base/text.h"
#include "frame/task_stats.h"
#include "table/internal.h"

#include <strings.h>

#define MEMBER_WIDTH 7 /* "starved", "~12.3ms" */
#define COUNT_WIDTH 6  /* "denied", "~12.3G" */
#define IPC_WIDTH 5
#define SHARE_WIDTH 4 /* ">100", ">15k" */
#define BAR_WIDTH 10
#define TITLE_SLACK 24 /* how much wider than its columns a band may be made for its title */

/* Which of a group's columns a band has. */
enum portion {
	PORTION_ALL,
	PORTION_ANSWERS,
	PORTION_INPUTS,
};

bool table_lists(const strings *names, const char *name)
{
	for (size_t i = 0; names && i < names->n; i++)
		if (strcasecmp(names->at[i], name) == 0)
			return true;
	return false;
}

bool table_hides(const struct table *table, const char *name)
{
	return table_lists(table->options.hidden, name);
}

void table_offer_column(struct table *table, const char *name, const char *header, bool is_shown)
{
	vec_each(offer, &table->offers)
		if (strcmp(offer->name, name) == 0)
			return;
	*vec_push(&table->offers) =
		(struct column_offer){ name, text_printable(*header ? header : name, SIZE_MAX), is_shown };
}

bool table_add_column(struct table *table, struct column_id id, const char *header, int width)
{
	const char *name = table_column_name(table->report, id);

	if (id.kind != COLUMN_ID && id.kind != COLUMN_NAME && id.kind != COLUMN_CPU && id.kind != COLUMN_TYPE) {
		table_offer_column(table, name, header, !table_hides(table, name));
		if (table_hides(table, name))
			return false;
	}

	char *printable = text_printable(header, SIZE_MAX);
	int needed = text_width(printable);

	if (table->options.width != TABLE_ANY_WIDTH)
		needed = MIN(needed, HEADER_WIDTH_MAX);
	*vec_push(&table->columns) = (struct column){ .id = id,
		                                      .header = printable,
		                                      .band = id.kind < COLUMN_BAR ? -1 : (int)table->bands.n,
		                                      .width = MAX(width, needed) };
	return true;
}

bool member_is_countable(const struct layout *layout, int member, int type)
{
	for (int each = 0; each < layout->n_types; each++)
		if ((type < 0 || type == each) && layout->members.at[member].support[each] == SUPPORT_YES)
			return true;
	return false;
}

bool group_is_countable(const struct layout *layout, int group, int type)
{
	const struct layout_group *members = &layout->groups.at[group];

	for (int i = 0; i < members->n_members; i++)
		if (member_is_countable(layout, members->first + i, type))
			return true;
	return false;
}

/* Whether the group was never meant for this type, as cpu_core/cycles/ is not for cpu_atom. */
static bool group_avoids_type(const struct layout *layout, int group, int type)
{
	const struct layout_group *members = &layout->groups.at[group];

	for (int i = 0; i < members->n_members; i++)
		if (layout->members.at[members->first + i].names_pmu)
			return !group_is_countable(layout, group, type);
	return false;
}

/* The first column of the band that is being made; NULL while it has none. */
static struct column *first_of_band(const struct table *table)
{
	size_t first = table->columns.n;

	while (first > 0 && table->columns.at[first - 1].band == (int)table->bands.n)
		first--;
	return first < table->columns.n ? &table->columns.at[first] : NULL;
}

/* Of the columns that were added since the last, if there are any. Takes over the title. */
static void end_band(struct table *table, char *title, bool countable)
{
	struct column *first = first_of_band(table);
	char *printable = first ? text_printable(title, SIZE_MAX) : NULL;

	free(title);
	if (!first)
		return;

	int missing = text_width(printable) + 1;

	for (const struct column *column = first; column < table->columns.at + table->columns.n; column++)
		missing -= column->width + 1;
	if (table->options.width != TABLE_ANY_WIDTH)
		missing = MIN(missing, TITLE_SLACK);
	first->width += MAX(missing, 0);
	*vec_push(&table->bands) = (struct band){ printable, countable };
}

static bool has_column(const struct table *table, struct column_id id)
{
	vec_each(column, &table->columns)
		if (column_id_equal(column->id, id))
			return true;
	return false;
}

static void add_time(struct table *table, int type)
{
	if (!has_column(table, (struct column_id){ COLUMN_TIME, 0, type }))
		table_add_column(table, (struct column_id){ COLUMN_TIME, 0, type }, "TIME%", 0);
}

static bool is_ipc(const struct metric *metric)
{
	return strcmp(metric->name, "ipc") == 0;
}

/* A wait is on no CPU, and only a source that follows threads can see one. */
static bool has_values(const struct table *table, int member)
{
	const struct report *report = table->report;
	unsigned kind = MEMBER_BIT(report->layout->members.at[member].kind);
	bool of_cpus = view_is_of_cpus(report->view);

	if (kind & MEMBERS_OF_LIFE)
		return !of_cpus && report->frame->source == SOURCE_BPF;
	if (kind & MEMBERS_OF_THREAD_STATES)
		return !of_cpus && report->frame->source != SOURCE_LAUNCH;
	return !(of_cpus && (kind & MEMBERS_OF_IO)) && member_is_countable(report->layout, member, TYPE_ALL);
}

static bool has_inputs(const struct table *table, const struct metric *metric)
{
	const struct bound_expr *bound = metric->exprs.at;

	for (size_t i = 0; i < bound->expr.inputs.n; i++)
		if (bound->members[i] >= 0 &&
		    member_is_task_stat(&table->report->layout->members.at[bound->members[i]]) &&
		    !has_values(table, bound->members[i]))
			return false;
	return true;
}

static bool is_input(const struct table *table, int member)
{
	vec_each(metric, table->report->metrics)
		vec_each(bound, &metric->exprs)
			for (size_t i = 0; i < bound->expr.inputs.n && !metric->hidden; i++)
				if (bound->members[i] == member)
					return true;
	return false;
}

bool member_repeats_share(const struct report *report, int member)
{
	vec_each(metric, report->metrics)
		if (metric->is_time_share && !metric->hidden && metric->exprs.at->members[0] == member)
			return true;
	return false;
}

/* One that is left out can still be chosen. */
static bool leaves_out_raw_time(struct table *table, int member)
{
	const char *name = table->report->layout->members.at[member].name;

	if (!member_repeats_share(table->report, member) || table->options.format.raw ||
	    table_lists(table->options.shown, name))
		return false;
	table_offer_column(table, name, name, false);
	return true;
}

/* Beside metrics, a hardware event is there for their sake. A clock repeats CPU%. */
static bool is_answer(const struct table *table, int group, int member)
{
	const struct layout *layout = table->report->layout;
	const char *name = layout->members.at[member].canonical;

	if (layout->groups.at[group].origin == GROUP_OF_METRICS)
		return false;
	vec_each(metric, table->report->metrics)
		if (metric->group == group && !metric->hidden && layout->groups.at[group].kind == GROUP_CORE)
			return false;
	return has_values(table, member) && !is_input(table, member) && strcmp(name, "task-clock") != 0 &&
	       strcmp(name, "cpu-clock") != 0;
}

/* A recording may be too old to say, and then a preset shows in the metrics that it brought. */
bool table_leads_with_answers(const struct table *table, int group)
{
	const struct layout *layout = table->report->layout;
	enum group_origin origin = layout->groups.at[group].origin;

	if ((!table_is_for_screen(table) && (origin != GROUP_OF_METRICS || !table->report->frame)) ||
	    !group_is_countable(layout, group, TYPE_ALL))
		return false;
	vec_each(metric, table->report->metrics)
		if (origin == GROUP_ORIGIN_UNKNOWN && metric->group == group && metric->is_optional)
			return true;
	return origin == GROUP_OF_PRESET || origin == GROUP_FOR_RECORDING || origin == GROUP_OF_METRICS;
}

/* `beside_others`: its title must say that it is a share, since its band's does not. */
static void add_metric(struct table *table, const struct metric *metric, int type, bool beside_others)
{
	struct column_id id = { COLUMN_METRIC, (int)(metric - table->report->metrics->at), type };
	const struct cell_format *format = &table->options.format;
	int share = table_is_for_screen(table) ? topdown_share_of(table->report->metrics, metric) : -1;
	bool is_time = metric->unit_ns || metric_shows_time(metric, format);
	const struct bound_expr *on_type =
		type >= 0 && metric->by_type[type] >= 0 ? &metric->exprs.at[metric->by_type[type]] : NULL;
	bool is_foreign = type >= 0 && !on_type && metric->exprs.at->def.is_vendor;
	char *header = mem_printf("%s%s%s%s", share >= 0 ? format->glyphs->shades[share] : "", metric->title,
	                          metric->is_time_share && beside_others && !is_time ? "%" : "",
	                          (on_type ? on_type->crosses_groups : metric->crosses_groups) ? "!" : "");
	bool is_whole = metric->is_time_share && format->whole_shares;
	int width = COUNT_WIDTH;

	if (is_time)
		width = MEMBER_WIDTH;
	else if (is_ipc(metric))
		width = IPC_WIDTH;
	else if (is_whole)
		width = SHARE_WIDTH + (table->report->frame->cpus.n > 9);
	if (!metric->hidden && !is_foreign && !has_column(table, id))
		table_add_column(table, id, header, width);
	free(header);
	if (share == TOPDOWN_SHARES - 1)
		table_add_column(table, (struct column_id){ COLUMN_BAR, metric->group, type }, "",
		                 table->options.width >= 120 && type == TYPE_ALL ? 2 * BAR_WIDTH : BAR_WIDTH);
}

static bool splits_by_type(const struct layout *layout, int group)
{
	return layout->groups.at[group].kind == GROUP_CORE && group_is_countable(layout, group, TYPE_ALL);
}

/* The IPC that the compact arrangement gives for each type, or NULL. */
static const struct metric *leading_ipc(const struct table *table)
{
	vec_each(metric, table->report->metrics)
		if (is_ipc(metric) && !metric->hidden && splits_by_type(table->report->layout, metric->group))
			return metric;
	return NULL;
}

static void add_metrics(struct table *table, int group, int type, enum portion portion)
{
	const struct layout_group *members = &table->report->layout->groups.at[group];
	const struct metric *moved = table->arrangement == ARRANGE_COMPACT ? leading_ipc(table) : NULL;
	bool only_shares = portion == PORTION_ANSWERS;

	vec_each(metric, table->report->metrics)
		only_shares &= metric->group != group || metric->hidden || metric->is_time_share;
	for (int m = members->first; only_shares && m < members->first + members->n_members; m++)
		only_shares = !is_answer(table, group, m);
	vec_each(metric, table->report->metrics)
		if (metric->group == group && metric != moved && (portion == PORTION_ALL || has_inputs(table, metric)))
			add_metric(table, metric, type, !only_shares);
}

static void add_members(struct table *table, int group, int type, enum portion portion)
{
	const struct layout *layout = table->report->layout;
	const struct layout_group *members = &layout->groups.at[group];

	for (int index = members->first; index < members->first + members->n_members; index++) {
		const struct member *member = &layout->members.at[index];

		/* A packed group has each core type's members, one after the other. */
		if (members->origin == GROUP_OF_METRICS && member->names_pmu &&
		    !member_is_countable(layout, index, type))
			continue;
		if (portion != PORTION_ALL && (is_answer(table, group, index) != (portion == PORTION_ANSWERS) ||
		                               (member_is_task_stat(member) && !has_values(table, index))))
			continue;
		if (portion == PORTION_INPUTS && leaves_out_raw_time(table, index))
			continue;

		bool is_count = portion == PORTION_ANSWERS && members->kind == GROUP_SOFTWARE &&
		                strcmp(member->unit, "ns") != 0;
		char *header = table_member_header(
			table, index, type, portion == PORTION_ANSWERS || (portion == PORTION_ALL && table->is_tight));

		table_add_column(table, (struct column_id){ COLUMN_MEMBER, index, type }, header,
		                 member_is_countable(layout, index, type) && !is_count ? MEMBER_WIDTH : COUNT_WIDTH);
		free(header);
	}
}

/* A group that cannot be counted keeps a column for each member, and no others. Software events never multiplex. */
static void add_group_band(struct table *table, int group, int type, enum portion portion)
{
	const struct layout *layout = table->report->layout;
	bool countable = group_is_countable(layout, group, type);
	bool metrics_lead = portion == PORTION_ANSWERS || (portion == PORTION_ALL && table->is_tight);

	if (type != TYPE_ALL)
		add_time(table, type);
	if (countable && metrics_lead)
		add_metrics(table, group, type, portion);
	add_members(table, group, type, portion);
	if (countable && portion == PORTION_ALL && !metrics_lead)
		add_metrics(table, group, type, portion);
	if (countable && portion != PORTION_ANSWERS && table->report->view != VIEW_SYMBOL &&
	    layout->groups.at[group].kind != GROUP_SOFTWARE)
		table_add_column(table, (struct column_id){ COLUMN_MUX, group, type }, "MUX", 4);

	const struct column *first = first_of_band(table);
	int n_shown = 0;

	for (const struct column *each = first; each && each < table->columns.at + table->columns.n; each++)
		n_shown += each->id.kind == COLUMN_MEMBER;

	bool is_whole =
		portion == PORTION_ALL || (portion == PORTION_INPUTS && n_shown == layout->groups.at[group].n_members);

	if (first)
		end_band(table,
		         is_whole ? table_band_title(table, group, type)
		                  : table_answer_title(table, group, type, first),
		         countable);
}

static void add_group_bands(struct table *table, int group, enum portion portion)
{
	const struct layout *layout = table->report->layout;

	if (!splits_by_type(layout, group) || table->arrangement == ARRANGE_COMPACT ||
	    table->arrangement == ARRANGE_MERGED) {
		add_group_band(table, group, TYPE_ALL, portion);
	} else if (table->arrangement == ARRANGE_SPLIT) {
		for (int type = 0; type < layout->n_types; type++)
			if (!group_avoids_type(layout, group, type))
				add_group_band(table, group, type, portion);
	} else {
		add_group_band(table, group, table->arrangement == ARRANGE_STACKED ? TYPE_OF_LINE : table->options.type,
		               portion);
	}
}

static void add_leading_bands(struct table *table, int group)
{
	add_group_bands(table, group, table_leads_with_answers(table, group) ? PORTION_ANSWERS : PORTION_ALL);
}

static bool shows_type(const struct table *table, int type)
{
	if (table->arrangement == ARRANGE_STACKED)
		return type == TYPE_OF_LINE;
	if (table->arrangement == ARRANGE_ONE_TYPE)
		return type == table->options.type;
	return type >= 0 && table->arrangement != ARRANGE_MERGED;
}

/* For each type that has none yet: the share of time on it, and in the compact arrangement what tells most about it. */
static void add_type_bands(struct table *table)
{
	const struct layout *layout = table->report->layout;
	const struct metric *ipc = leading_ipc(table);

	for (int type = TYPE_OF_LINE; type < layout->n_types; type++) {
		bool is_compact = table->arrangement == ARRANGE_COMPACT;

		if (!shows_type(table, type) ||
		    (!is_compact && has_column(table, (struct column_id){ COLUMN_TIME, 0, type })))
			continue;
		add_time(table, type);
		vec_each(metric, table->report->metrics)
			if (is_compact && (ipc ? metric == ipc : splits_by_type(layout, metric->group)))
				add_metric(table, metric, type, true);
		end_band(table, mem_strdup(type >= 0 ? layout->types[type] : ""), true);
	}
}

void table_choose_columns(struct table *table)
{
	int n_groups = (int)table->report->layout->groups.n;
	const struct metric *ipc = leading_ipc(table);
	bool preset_leads = n_groups && table_leads_with_answers(table, 0);
	bool types_lead =
		table->arrangement == ARRANGE_COMPACT && ipc && (preset_leads ? ipc->group == 0 : table->is_tight);
	int of_weight = table->weight < 0 ? -1 : layout_group_of(table->report->layout, table->weight);

	table_choose_identity(table);
	if (of_weight > 0)
		add_leading_bands(table, of_weight);
	if (types_lead)
		add_type_bands(table);
	for (int group = 0; group < n_groups; group++) {
		if (!group || group != of_weight)
			add_leading_bands(table, group);
		/* Beside source there is room for Self at the most. */
		if (table->options.is_listing && !group)
			add_type_bands(table);
		table->n_essential = group ? table->n_essential : table->columns.n;
	}
	if (!types_lead && !table->options.is_listing)
		add_type_bands(table);
	table->n_answers = table->columns.n;
	table->n_essential = preset_leads || table->options.is_listing ? table->n_essential : table->n_answers;
	for (int group = 0; group < n_groups; group++)
		if (table_leads_with_answers(table, group))
			add_group_bands(table, group, PORTION_INPUTS);
}

void table_drop_columns(struct table *table)
{
	vec_each(column, &table->columns)
		free(column->header);
	vec_each(band, &table->bands)
		free(band->title);
	vec_each(offer, &table->offers)
		free(offer->header);
	vec_free(&table->columns);
	vec_free(&table->bands);
	vec_free(&table->offers);
	table->n_identity = 0;
}
