/* Which rows a table shows, and in what order. */
#include "table/internal.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define QUIET_SHARE 100 /* of a CPU: a kernel thread that ran less did next to nothing */

struct column_id table_sort_id(const struct column *column)
{
	struct column_id id = column->id;

	if (id.type == TYPE_OF_LINE)
		id.type = TYPE_ALL;
	return id;
}

/* A sort by the sum of the types goes by each type's column, unless the sum has one of its own. */
static void mark_sorted(struct table *table, struct column_id by)
{
	bool found = false;

	vec_each(column, &table->columns) {
		column->sorted = column_id_equal(table_sort_id(column), by);
		found |= column->sorted;
	}
	if (found)
		return;
	vec_each(column, &table->columns)
		column->sorted = column->id.kind == by.kind && column->id.index == by.index;
}

bool table_can_sort(const struct table *table, struct column_id by)
{
	const struct report *report = table->report;

	vec_each(column, &table->columns) {
		if (column->id.kind != by.kind || column->id.index != by.index || by.kind == COLUMN_BAR)
			continue;
		if (column_id_equal(table_sort_id(column), by) || (by.type == TYPE_ALL && by.kind != COLUMN_TIME))
			return by.kind <= COLUMN_TIME ||
			       count_has_value(cell_value(report, &report->total, by, &table->options.format).state);
	}
	return false;
}

static bool try_sort(struct table *table, struct column_id by)
{
	if (!table_can_sort(table, by))
		return false;
	table->sort.column = by;
	mark_sorted(table, by);
	return true;
}

/* A member that a core type lacks would put that type's tasks last, unless it was asked for on one type only. */
static bool ranks_every_row(const struct layout *layout, int member, int only_type)
{
	if (only_type != TYPE_ALL)
		return member_is_countable(layout, member, only_type);
	for (int type = 0; type < layout->n_types; type++)
		if (!member_is_countable(layout, member, type) && !layout->members.at[member].names_pmu)
			return false;
	return true;
}

static struct column_id own_order(const struct table *table)
{
	const struct layout *layout = table->report->layout;
	const struct layout_group *group = layout->groups.at;

	if (view_is_of_cpus(table->report->view))
		return (struct column_id){ COLUMN_ID, 0, TYPE_ALL };
	if (table->weight >= 0)
		return (struct column_id){ COLUMN_MEMBER, table->weight, TYPE_ALL };
	/* A preset's first member is out of sight. */
	if (group && table_leads_with_answers(table, 0))
		group = NULL;
	for (int m = 0; group && group->kind != GROUP_UNCORE && m < group->n_members; m++) {
		int type = table->arrangement == ARRANGE_ONE_TYPE && group->kind == GROUP_CORE ? table->options.type
		                                                                               : TYPE_ALL;

		if (layout->members.at[m].kind == MEMBER_DURATION || !member_is_countable(layout, m, TYPE_ALL))
			break;
		if (ranks_every_row(layout, m, type))
			return (struct column_id){ COLUMN_MEMBER, m, type };
	}
	return (struct column_id){ COLUMN_CPU, 0, TYPE_ALL };
}

void table_choose_sort(struct table *table)
{
	struct column_id asked = table->options.sort.column, merged = { asked.kind, asked.index, TYPE_ALL };

	table->sort.reversed = table->options.sort.reversed;
	if (try_sort(table, asked) || try_sort(table, merged))
		return;
	table->sort.reversed &= asked.kind == COLUMN_NONE;
	if (!try_sort(table, own_order(table)))
		try_sort(table, (struct column_id){ COLUMN_CPU, 0, TYPE_ALL });
}

static bool did_nothing(const struct report *report, const struct row *row)
{
	if (row->cpu_ns || row_was_throttled(row))
		return false;
	for (size_t i = 0; i < report->layout->members.n; i++)
		if (report->layout->members.at[i].kind != MEMBER_DURATION &&
		    report_count(report, row, (int)i, TYPE_ALL)->value)
			return false;
	return true;
}

bool table_filter_keeps(const struct report *report, const struct row *row, const char *filter, bool inner_ids)
{
	char id[24];
	const char *texts[] = { cell_words(report, row, COLUMN_NAME), row->detail, row->user, row->command,
		                row->cgroup ? row->cgroup->name : NULL };
	bool has_id = row->key.kind == ROW_PLAIN && report->view != VIEW_CGROUP && report->view != VIEW_SYMBOL;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (!filter || (texts[i] && strcasestr(texts[i], filter)))
			return true;
	if (!has_id || *filter < '0' || *filter > '9')
		return false;
	snprintf(id, sizeof(id), "%" PRIu64, inner_ids && row->inner_id ? (uint64_t)row->inner_id : row->key.id);
	return strstr(id, filter);
}

static bool is_quiet_kernel(const struct table *table, const struct row *row)
{
	return table->options.hides_kernel && !table->options.filter && row->is_kernel &&
	       row->cpu_ns < table->report->interval_ns / QUIET_SHARE && *row->state != 'D';
}

static bool is_wanted(const struct table *table, const struct row *row)
{
	return table_filter_keeps(table->report, row, table->options.filter, table->options.format.inner_ids) &&
	       !is_quiet_kernel(table, row) && !(table->options.busy_only && did_nothing(table->report, row));
}

static double sort_key(const struct table *table, const struct row *row)
{
	struct column_id by = table->sort.column;

	/* By time on the type, not by its share: else every task that woke there once would lead. */
	if (by.kind == COLUMN_TIME && by.type >= 0)
		return (double)row->type_ns[by.type];

	struct metric_value value = cell_value(table->report, row, by, &table->options.format);

	return count_has_value(value.state) ? value.value : NAN;
}

static int compare_keys(const struct table *table, const struct entry *a, const struct entry *b)
{
	enum column_kind kind = table->sort.column.kind;
	int sign = table->sort.reversed ? -1 : 1;

	if (column_is_text(kind))
		return sign *
		       strverscmp(cell_words(table->report, a->row, kind), cell_words(table->report, b->row, kind));
	if (isnan(a->key) || isnan(b->key))
		return !!isnan(a->key) - !!isnan(b->key);
	return sign * (kind == COLUMN_ID ? COMPARE(a->key, b->key) : COMPARE(b->key, a->key));
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct table *table = context;
	const struct entry *a = left, *b = right;
	int order = 0;

	/* CPUs stand with those of their type, unless the types are merged. Mixed ones come last. */
	if (table->options.arrangement != ARRANGE_MERGED && view_is_of_cpus(table->report->view) &&
	    !table->report->sorted_by)
		order = COMPARE((unsigned)a->row->type, (unsigned)b->row->type);
	if (!order)
		order = compare_keys(table, a, b);
	if (!order)
		order = COMPARE(b->weight, a->weight);
	if (!order)
		order = COMPARE(a->row->key.kind, b->row->key.kind);
	return order ? order : row_compare_ids(a->row, b->row);
}

/* A function's callers or callees are ranked by all that passes through them, whatever ranks the functions. */
static double tree_key(const struct table *table, const struct row *row)
{
	const struct layout *layout = table->report->layout;
	struct column_id by = table->sort.column;

	if (table->report->view != VIEW_SYMBOL || !row->parent || table->report->is_of_lines ||
	    by.kind != COLUMN_MEMBER || layout->groups.n != 2 || by.index >= layout->groups.at[1].first)
		return sort_key(table, row);
	by.index += layout->groups.at[1].first;
	return cell_value(table->report, row, by, &table->options.format).value;
}

/* Most functions have no time of their own, and are told apart by what they call. */
static uint64_t weight_of(const struct report *report, const struct row *row)
{
	if (report->view == VIEW_SYMBOL && report->layout->groups.n == 2)
		return report_count(report, row, report->layout->groups.at[1].first, TYPE_ALL)->value;
	return row->cpu_ns;
}

void table_order_rows(struct table *table)
{
	const struct report *report = table->report;
	/* Beside typed members it shows what the tasks leave of the total. */
	bool idle_leads = !report->layout->groups.n || !table_leads_with_answers(table, 0);

	vec_push(&table->entries)->row = &report->total;
	vec_each(row, &report->rows)
		if (idle_leads && row->key.kind == ROW_IDLE && is_wanted(table, row))
			vec_push(&table->entries)->row = row;
	table->n_leading = table->entries.n;
	vec_each(row, &report->rows)
		table->kernel_rows_hidden += is_quiet_kernel(table, row);
	vec_each(row, &report->rows)
		if (!(idle_leads && row->key.kind == ROW_IDLE) && (table->options.tree || is_wanted(table, row)))
			*vec_push(&table->entries) = (struct entry){ .row = row,
				                                     .key = tree_key(table, row),
				                                     .weight = weight_of(report, row) };

	struct entry *rest = table->entries.at + table->n_leading;
	size_t n_rest = table->entries.n - table->n_leading;

	if (!table->options.is_listing)
		qsort_r(rest, n_rest, sizeof(*rest), compare_entries, table);
	if (!table->options.tree)
		return;

	bool *wanted = mem_alloc(n_rest, sizeof(*wanted));

	for (size_t i = 0; i < n_rest; i++)
		wanted[i] = is_wanted(table, rest[i].row);
	table_nest_rows(table, wanted);
	free(wanted);
}
