/* Which bands and columns a table has, and their headers. */
#include "base/text.h"
#include "table/internal.h"

#define MEMBER_WIDTH 7 /* "starved", "~12.3ms" */
#define METRIC_WIDTH 6 /* "~12.3G" */
#define IPC_WIDTH 5
#define HEADER_WIDTH_MAX 48
#define TITLE_SLACK 24 /* how much wider than its columns a band may be made for its title */

static void add_column(struct table *table, struct column_id id, const char *header, int width)
{
	char *printable = text_printable(header, SIZE_MAX);
	int needed = text_width(printable);

	if (table->options.width != TABLE_ANY_WIDTH)
		needed = MIN(needed, HEADER_WIDTH_MAX);
	*vec_push(&table->columns) = (struct column){
		.id = id, .header = printable, .band = (int)table->bands.n - 1, .width = MAX(width, needed)
	};
}

static void add_identity(struct table *table, enum column_kind kind, const char *header, int width)
{
	add_column(table, (struct column_id){ kind, 0, TYPE_ALL }, header, width);
	table->n_identity++;
}

static int widest_type(const struct layout *layout)
{
	int width = 0;

	for (int type = 0; type < layout->n_types; type++)
		width = MAX(width, (int)strlen(layout->types[type]));
	return MIN(width, HEADER_WIDTH_MAX);
}

static int id_width(const struct table *table, int least)
{
	uint64_t highest = 0;
	int digits = 1;

	vec_each(row, &table->report->rows)
		highest = MAX(highest, row->key.kind == ROW_PLAIN ? MAX(row->key.id, (uint32_t)row->inner_id) : 0);
	while (highest /= 10)
		digits++;
	return MAX(MAX(digits, least), table->options.id_width);
}

static void add_task_identity(struct table *table, int room)
{
	bool threads = table->report->view == VIEW_THREAD, roomy = room >= 120;

	add_identity(table, COLUMN_ID, threads ? "TID" : "PID", id_width(table, 6));
	add_identity(table, COLUMN_NAME, "COMMAND",
	             table->options.tree ? MIN(18, room / 4)
	             : roomy             ? TASK_NAME_SIZE - 1
	                                 : 9);
}

static void add_cpu_identity(struct table *table, int room)
{
	static const char *const headers[] = {
		[VIEW_CPU] = "CPU",   [VIEW_CORE] = "CORE",     [VIEW_LLC] = "LLC",
		[VIEW_NODE] = "NODE", [VIEW_SOCKET] = "SOCKET",
	};
	enum view view = table->report->view;

	add_identity(table, COLUMN_ID, headers[view], id_width(table, 4));
	add_identity(table, COLUMN_NAME, "TYPE", MAX(MIN(widest_type(table->report->layout), room / 4), 7));
	if (view != VIEW_CPU && room >= 90)
		add_identity(table, COLUMN_DETAIL, "CPUS", room >= 120 ? 16 : 8);
}

static void add_identity_columns(struct table *table)
{
	int room = table->options.width == TABLE_ANY_WIDTH ? INT_MAX : table->options.width;
	enum view view = table->report->view;

	if (view == VIEW_SYMBOL) {
		add_identity(table, COLUMN_NAME, "FUNCTION", MIN(20, room / 3));
		if (room >= 60)
			add_identity(table, COLUMN_DETAIL, "OBJECT", room >= 120 ? 18 : 10);
	} else if (view == VIEW_CGROUP) {
		add_identity(table, COLUMN_NAME, "CGROUP", MIN(20, room / 3));
	} else if (view_is_of_cpus(view)) {
		add_cpu_identity(table, room);
	} else {
		add_task_identity(table, room);
	}
	if (view != VIEW_SYMBOL)
		add_identity(table, COLUMN_CPU, "CPU%", 5);
	if (view == VIEW_CGROUP && room >= 60)
		add_identity(table, COLUMN_THROTTLED, "THROTTLED", 0);
	if (table->arrangement == ARRANGE_STACKED)
		add_identity(table, COLUMN_TYPE, "PMU", MIN(widest_type(table->report->layout), room / 4));
}

bool member_is_countable(const struct layout *layout, int member, int type)
{
	for (int each = 0; each < layout->n_types; each++)
		if ((type < 0 || type == each) && layout->members.at[member].support[each] == SUPPORT_YES)
			return true;
	return false;
}

static bool group_is_countable(const struct layout *layout, int group, int type)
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

static bool is_user_only(const struct member *member)
{
	return member->kind == MEMBER_COUNTER && member->user && !member->kernel;
}

/* Whether the name as typed ends in modifiers that include u. */
static bool says_user_only(const char *name)
{
	size_t end = strlen(name), start = end;

	while (start > 0 && strchr("ukhHGIpPDSWe", name[start - 1]))
		start--;
	return start > 0 && strchr(":/", name[start - 1]) && memchr(name + start, 'u', end - start);
}

/* Whether every counter of the group leaves out the kernel, and none of them says so itself. */
static bool group_needs_user_label(const struct layout *layout, const struct layout_group *group)
{
	bool any = false;

	for (int i = 0; i < group->n_members; i++) {
		const struct member *member = &layout->members.at[group->first + i];

		if (member->kind != MEMBER_COUNTER || !member_is_countable(layout, group->first + i, TYPE_ALL))
			continue;
		if (!is_user_only(member) || says_user_only(member->name))
			return false;
		any = true;
	}
	return any;
}

/* Times carry theirs in each cell. */
static bool has_unit_to_show(const struct member *member)
{
	return *member->unit && strcmp(member->unit, "ns") != 0;
}

/* Whatever the scope, the figure on the total row is not its tasks'. */
static bool is_system_wide(const struct table *table, int group)
{
	return table->report->layout->groups.at[group].kind == GROUP_UNCORE && !view_is_of_cpus(table->report->view);
}

static char *band_title(const struct layout *layout, const struct layout_group *group, int type)
{
	char *title = mem_printf("%s%s%s", type >= 0 ? layout->types[type] : "", type >= 0 ? " " : "", group->name);
	strings units = { 0 };

	if (group_needs_user_label(layout, group) && !says_user_only(group->name))
		mem_append(&title, ":u");
	for (int i = 0; i < group->n_members; i++) {
		const char *unit = layout->members.at[group->first + i].unit;

		if (has_unit_to_show(&layout->members.at[group->first + i]) && !strings_has(&units, unit)) {
			strings_add(&units, unit);
			mem_append(&title, " (%s)", unit);
		}
	}
	strings_free(&units);
	return title;
}

/* Takes over the title. */
static void open_band(struct table *table, char *title, bool countable)
{
	*vec_push(&table->bands) = (struct band){ text_printable(title, SIZE_MAX), countable };
	free(title);
}

static void close_band(struct table *table)
{
	size_t first = table->columns.n;
	int missing = text_width(table->bands.at[table->bands.n - 1].title) + 1;

	while (first > 0 && table->columns.at[first - 1].band == (int)table->bands.n - 1)
		missing -= table->columns.at[--first].width + 1;
	if (table->options.width != TABLE_ANY_WIDTH)
		missing = MIN(missing, TITLE_SLACK);
	if (first < table->columns.n)
		table->columns.at[first].width += MAX(missing, 0);
}

static bool has_time_column(const struct table *table, int type)
{
	vec_each(column, &table->columns)
		if (column->id.kind == COLUMN_TIME && column->id.type == type)
			return true;
	return false;
}

static void add_time(struct table *table, int type)
{
	add_column(table, (struct column_id){ COLUMN_TIME, 0, type }, "TIME%", 0);
}

static bool is_ipc(const struct metric *metric)
{
	return strcmp(metric->name, "ipc") == 0;
}

static void add_metric(struct table *table, const struct metric *metric, int type)
{
	if (metric->hidden)
		return;

	char *header = mem_printf("%s%s", metric->title, metric->crosses_groups ? "!" : "");
	struct column_id id = { COLUMN_METRIC, (int)(metric - table->report->metrics->at), type };

	add_column(table, id, header, is_ipc(metric) ? IPC_WIDTH : METRIC_WIDTH);
	free(header);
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

/* `labelled`: a title above it says that the kernel is left out. */
static char *member_header(const struct layout *layout, int index, int type, bool labelled)
{
	const struct member *member = &layout->members.at[index];
	bool countable = member_is_countable(layout, index, type);
	bool label = countable && !labelled && is_user_only(member) && !says_user_only(member->name);
	char *header = mem_printf("%s%s", member->name, label ? ":u" : "");

	if (countable && member->qualifier)
		mem_append(&header, "(%s%s)", member->qualifier, member->hits_only ? " hits" : "");
	return header;
}

char *table_column_label(const struct table *table, const struct column *column)
{
	const struct layout *layout = table->report->layout;
	struct column_id id = column->id;
	char *label =
		id.kind == COLUMN_MEMBER ? member_header(layout, id.index, id.type, false) : mem_strdup(column->header);

	if (id.type >= 0)
		mem_append(&label, " on %s", layout->types[id.type]);
	if (id.kind != COLUMN_MEMBER)
		return label;
	if (has_unit_to_show(&layout->members.at[id.index]))
		mem_append(&label, " (%s)", layout->members.at[id.index].unit);
	if (is_system_wide(table, layout_group_of(layout, id.index)))
		mem_append(&label, ", system-wide");
	return label;
}

static void add_members(struct table *table, const struct layout_group *group, int type)
{
	const struct layout *layout = table->report->layout;
	bool labelled = group_needs_user_label(layout, group) || says_user_only(group->name);

	for (int index = group->first; index < group->first + group->n_members; index++) {
		bool countable = member_is_countable(layout, index, type);
		char *header = member_header(layout, index, type, labelled);

		add_column(table, (struct column_id){ COLUMN_MEMBER, index, type }, header,
		           countable ? MEMBER_WIDTH : (int)strlen("denied"));
		free(header);
	}
}

/* A group that cannot be counted keeps a column for each member, and no others. */
static void add_group_band(struct table *table, int group, int type)
{
	const struct layout *layout = table->report->layout;
	const struct metric *moved = table->arrangement == ARRANGE_COMPACT ? leading_ipc(table) : NULL;
	bool countable = group_is_countable(layout, group, type);
	char *title = band_title(layout, &layout->groups.at[group], type);

	if (countable && is_system_wide(table, group))
		mem_append(&title, ", system-wide");
	open_band(table, title, countable);
	if (type != TYPE_ALL && !has_time_column(table, type))
		add_time(table, type);
	add_members(table, &layout->groups.at[group], type);
	vec_each(metric, table->report->metrics)
		if (countable && metric->group == group && metric != moved)
			add_metric(table, metric, type);
	if (countable && table->report->view != VIEW_SYMBOL)
		add_column(table, (struct column_id){ COLUMN_MUX, group, type }, "MUX", 4);
	close_band(table);
}

/* The share of time on a type, and in the compact arrangement what tells most about it. */
static void add_type_band(struct table *table, int type)
{
	const struct layout *layout = table->report->layout;
	const struct metric *ipc = leading_ipc(table);

	open_band(table, mem_strdup(type >= 0 ? layout->types[type] : ""), true);
	add_time(table, type);
	vec_each(metric, table->report->metrics)
		if (table->arrangement == ARRANGE_COMPACT &&
		    (ipc ? metric == ipc : splits_by_type(layout, metric->group)))
			add_metric(table, metric, type);
	close_band(table);
}

static void add_group_bands(struct table *table, int group)
{
	const struct layout *layout = table->report->layout;

	if (!splits_by_type(layout, group) || table->arrangement == ARRANGE_COMPACT ||
	    table->arrangement == ARRANGE_MERGED) {
		add_group_band(table, group, TYPE_ALL);
	} else if (table->arrangement == ARRANGE_SPLIT) {
		for (int type = 0; type < layout->n_types; type++)
			if (!group_avoids_type(layout, group, type))
				add_group_band(table, group, type);
	} else {
		add_group_band(table, group,
		               table->arrangement == ARRANGE_STACKED ? TYPE_OF_LINE : table->options.type);
	}
}

static bool shows_type(const struct table *table, int type)
{
	if (table->arrangement == ARRANGE_STACKED)
		return type == TYPE_OF_LINE;
	if (table->arrangement == ARRANGE_ONE_TYPE)
		return type == table->options.type;
	return type >= 0 && table->arrangement != ARRANGE_MERGED;
}

void table_choose_columns(struct table *table)
{
	const struct layout *layout = table->report->layout;

	add_identity_columns(table);
	for (size_t group = 0; group < layout->groups.n; group++)
		add_group_bands(table, (int)group);
	for (int type = TYPE_OF_LINE; type < layout->n_types; type++)
		if (shows_type(table, type) && !has_time_column(table, type))
			add_type_band(table, type);
}

void table_drop_columns(struct table *table)
{
	vec_each(column, &table->columns)
		free(column->header);
	vec_each(band, &table->bands)
		free(band->title);
	vec_free(&table->columns);
	vec_free(&table->bands);
	table->n_identity = 0;
}
