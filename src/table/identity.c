/* The columns that say which row it is, and stay while the rest scrolls. */
#include "table/internal.h"

#define NAME_WIDTH_LEAST 12
#define LISTING_WIDTH 56
#define NARROWEST 60
#define USUAL 80
#define NARROW 100
#define ROOMY 120
#define FIELD_WIDTH 4
#define LIFE_WIDTH 12

static void add_identity(struct table *table, enum column_kind kind, const char *header, int width)
{
	table->n_identity += table_add_column(table, (struct column_id){ kind, 0, TYPE_ALL }, header, width);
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

/* Batch output has none. Recordings from before there were any have no gauges either. */
static bool has_details(const struct table *table)
{
	return table_is_for_screen(table) && table->report->frame->has_gauges;
}

bool table_shows_commands(const struct table *table)
{
	bool has_use = table->report->view == VIEW_PROCESS || table->has_many_processes;

	return has_details(table) && has_use && !table_hides(table, COLUMN_ARGUMENTS);
}

/* One that is left out for want of room can still be chosen. */
static void add_detail(struct table *table, struct column_id id, const char *header, int width, bool has_room)
{
	const char *name = table_column_name(table->report, id);

	if (!has_details(table))
		return;
	if (has_room || table_lists(table->options.shown, name))
		table->n_identity += table_add_column(table, id, header, width);
	else
		table_offer_column(table, name, header, false);
}

static bool any_row_has(const struct report *report, enum task_field field)
{
	vec_each(row, &report->rows)
		if (row->fields[field])
			return true;
	return false;
}

/* Threads share their process's, so their view has none unless it is chosen. */
static void add_fields(struct table *table)
{
	bool has_room = table->has_room_for_details && table->report->view == VIEW_PROCESS;

	for (enum task_field field = 0; field < TASK_FIELDS; field++)
		if (task_fields[field].is_shown || any_row_has(table->report, field))
			add_detail(table, (struct column_id){ COLUMN_FIELD, (int)field, TYPE_ALL },
			           task_fields[field].header, FIELD_WIDTH, has_room && task_fields[field].is_shown);
}

static bool any_cgroup_has(const struct report *report, enum cgroup_field field)
{
	vec_each(row, &report->rows)
		if (row->cgroup_fields && row->cgroup_fields[field] < CGROUP_NO_LIMIT)
			return true;
	return false;
}

static void add_cgroup_fields(struct table *table, int room)
{
	for (enum cgroup_field field = 0; field < CGROUP_FIELDS; field++) {
		struct column_id id = { COLUMN_CGROUP_FIELD, (int)field, TYPE_ALL };
		int needed = field == CGROUP_MEMORY ? NARROWEST : cgroup_field_is_pressure(field) ? ROOMY : USUAL;

		if (!any_cgroup_has(table->report, field))
			continue;
		if (room >= needed || table_lists(table->options.shown, cgroup_fields[field].name))
			table->n_identity += table_add_column(table, id, cgroup_fields[field].header, FIELD_WIDTH);
		else
			table_offer_column(table, cgroup_fields[field].name, cgroup_fields[field].header, false);
	}
}

static int command_width(const struct table *table, int room)
{
	if (table->options.tree)
		return MIN(18, room / 4);
	return room >= ROOMY ? TASK_NAME_SIZE - 1 : MIN(NAME_WIDTH_LEAST, MAX(room / 6, 9));
}

static void add_task_identity(struct table *table, int room)
{
	bool threads = table->report->view == VIEW_THREAD;

	add_identity(table, COLUMN_ID, threads ? "TID" : "PID", id_width(table, 6));
	add_detail(table, (struct column_id){ COLUMN_USER, 0, TYPE_ALL }, "USER", room >= NARROW ? 8 : 6,
	           table->has_room_for_details);
	add_identity(table, COLUMN_NAME, "COMMAND", command_width(table, room));
	if (has_details(table) && (!threads || table->has_many_processes))
		table_offer_column(table, COLUMN_ARGUMENTS, COLUMN_ARGUMENTS, table_shows_commands(table));
	add_detail(table, (struct column_id){ COLUMN_STATE, 0, TYPE_ALL }, "S", 1,
	           table->has_room_for_details && room >= NARROW);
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
		add_identity(table, COLUMN_DETAIL, "CPUS", room >= ROOMY ? 16 : 8);
}

void table_choose_identity(struct table *table)
{
	int room = table->options.width == TABLE_ANY_WIDTH ? INT_MAX : table->options.width;
	enum view view = table->report->view;

	if (table->options.is_listing) {
		add_identity(table, COLUMN_NAME, "SOURCE", MIN(LISTING_WIDTH, room * 9 / 20));
	} else if (table->report->is_of_lines) {
		add_identity(table, COLUMN_NAME, "LINE", MIN(20, room / 3));
		add_identity(table, COLUMN_DETAIL, "FUNCTION", MIN(18, room / 4));
	} else if (view == VIEW_SYMBOL) {
		add_identity(table, COLUMN_NAME, "FUNCTION", MIN(20, room / 3));
		if (room >= NARROWEST)
			add_identity(table, COLUMN_DETAIL, "OBJECT", room >= ROOMY ? 18 : 10);
	} else if (view == VIEW_CGROUP) {
		add_identity(table, COLUMN_NAME, "CGROUP", MIN(20, room / 3));
	} else if (view_is_of_cpus(view)) {
		add_cpu_identity(table, room);
	} else {
		add_task_identity(table, room);
	}
	if (view != VIEW_SYMBOL)
		add_identity(table, COLUMN_CPU, "CPU%", 5);
	if (view <= VIEW_THREAD)
		add_fields(table);
	if (view == VIEW_CGROUP && room >= NARROWEST)
		add_identity(table, COLUMN_THROTTLED, "THROTTLED", 0);
	if (view == VIEW_CGROUP)
		add_cgroup_fields(table, room);
	if (table->weight >= 0 && room >= USUAL)
		add_identity(table, COLUMN_LIFE, "LIFE", room >= ROOMY ? 2 * LIFE_WIDTH : LIFE_WIDTH);
	if (table->arrangement == ARRANGE_STACKED)
		add_identity(table, COLUMN_TYPE, "PMU", MIN(widest_type(table->report->layout), room / 4));
}
