/* What bands and columns are called. */
#include "table/column_kinds.h"
#include "table/internal.h"

#include <strings.h>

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
bool table_is_system_wide(const struct table *table, int group)
{
	return table->report->layout->groups.at[group].kind == GROUP_UNCORE && !view_is_of_cpus(table->report->view);
}

char *table_band_title(const struct table *table, int index, int type)
{
	const struct layout *layout = table->report->layout;
	const struct layout_group *group = &layout->groups.at[index];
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
	if (table_is_system_wide(table, index) && group_is_countable(layout, index, type))
		mem_append(&title, ", system-wide");
	strings_free(&units);
	return title;
}

/* What the columns have in common; or NULL. */
static const char *kind_of_columns(const struct table *table, const struct column *first)
{
	bool totals = table->options.format.totals, shares = true, rates = true, bytes = true, any_time = false;

	for (const struct column *column = first; column < table->columns.at + table->columns.n; column++) {
		const struct member *member =
			column->id.kind == COLUMN_MEMBER ? &table->report->layout->members.at[column->id.index] : NULL;

		shares &=
			column->id.kind == COLUMN_METRIC && table->report->metrics->at[column->id.index].is_time_share;
		rates &= member && member_has_rate(member) && !has_unit_to_show(member);
		any_time |= member && strcmp(member->unit, "ns") == 0;
		bytes &= member && strcmp(member->unit, "B") == 0;
	}
	if (shares)
		return totals ? "time" : "% of time";
	if (bytes)
		return totals ? "I/O bytes" : "I/O bytes/s";
	if (!rates)
		return NULL;
	if (!totals)
		return "per second";
	return any_time ? "total" : "count";
}

char *table_answer_title(const struct table *table, int index, int type, const struct column *first)
{
	const struct layout *layout = table->report->layout;
	const struct layout_group *group = &layout->groups.at[index];
	const char *kind = kind_of_columns(table, first);
	char *title = mem_strdup(type >= 0 ? layout->types[type] : "");

	/* A list of members would only mislead above their metrics. */
	if (kind || (*group->name != '{' && group->origin != GROUP_OF_METRICS))
		mem_append(&title, "%s%s", *title ? " " : "", kind ?: group->name);
	if (group_needs_user_label(layout, group))
		mem_append(&title, *title ? ":u" : "user mode");
	if (table_is_system_wide(table, index))
		mem_append(&title, "%ssystem-wide", *title ? ", " : "");
	return title;
}

static const char *short_name(const char *name)
{
	static const char *const names[][2] = {
		{ "page-faults", "faults" }, { "context-switches", "switch" },     { "cpu-migrations", "migr" },
		{ "instructions", "instr" }, { "cache-references", "cache-refs" }, { "read_bytes", "read" },
		{ "write_bytes", "write" },  { "runqueue_max", "runq_max" },       { "syscall_count", "syscalls" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcasecmp(name, names[i][0]) == 0)
			return names[i][1];
	return name;
}

/* `labelled`: a title above it says that the kernel is left out. */
static char *member_header(const struct layout *layout, int index, int type, bool labelled, bool is_short)
{
	const struct member *member = &layout->members.at[index];
	bool countable = member_is_countable(layout, index, type);
	bool label = countable && !labelled && is_user_only(member) && !says_user_only(member->name);
	char *header = mem_printf("%s%s", is_short ? short_name(member->name) : member->name, label ? ":u" : "");

	if (countable && member->qualifier)
		mem_append(&header, "(%s%s)", member->qualifier, member->hits_only ? " hits" : "");
	return header;
}

char *table_column_label(const struct table *table, const struct column *column)
{
	const struct layout *layout = table->report->layout;
	struct column_id id = column->id;
	char *label = id.kind == COLUMN_MEMBER ? member_header(layout, id.index, id.type, false, false)
	                                       : mem_strdup(column->header);

	if (id.type >= 0)
		mem_append(&label, " on %s", layout->types[id.type]);
	if (id.kind != COLUMN_MEMBER)
		return label;
	if (has_unit_to_show(&layout->members.at[id.index]))
		mem_append(&label, " (%s)", layout->members.at[id.index].unit);
	if (table_is_system_wide(table, layout_group_of(layout, id.index)))
		mem_append(&label, ", system-wide");
	return label;
}

char *table_member_header(const struct table *table, int index, int type, bool is_short)
{
	const struct layout *layout = table->report->layout;
	const struct layout_group *group = &layout->groups.at[layout_group_of(layout, index)];

	return member_header(layout, index, type, group_needs_user_label(layout, group) || says_user_only(group->name),
	                     is_short);
}

const char *table_column_name(const struct report *report, struct column_id id)
{
	if (id.kind == COLUMN_MEMBER)
		return report->layout->members.at[id.index].name;
	if (id.kind == COLUMN_METRIC)
		return report->metrics->at[id.index].name;
	if (id.kind == COLUMN_CGROUP_FIELD)
		return cgroup_fields[id.index].name;
	return id.kind == COLUMN_FIELD ? task_fields[id.index].name : column_kinds[id.kind].name;
}
