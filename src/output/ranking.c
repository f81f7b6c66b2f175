#include "output/ranking.h"

#include "table/life_bar.h"
#include "table/table.h"

#include <errno.h>
#include <strings.h>

struct column_id ranking_default(const struct report *report)
{
	int weight = life_bar_weight(report, &(struct cell_format){ .totals = true });

	return weight < 0 ? (struct column_id){ COLUMN_CPU, 0, TYPE_ALL }
	                  : (struct column_id){ COLUMN_MEMBER, weight, TYPE_ALL };
}

static struct table_options options_for(const struct report *report)
{
	return (struct table_options){ .format = { .glyphs = &glyphs_ascii, .totals = true },
		                       .width = TABLE_ANY_WIDTH,
		                       .arrangement = ARRANGE_MERGED,
		                       .sort.column = ranking_default(report),
		                       .busy_only = !view_is_of_cpus(report->view) };
}

static bool is_called(const struct report *report, const struct column *column, const char *name)
{
	bool is_canonical = column->id.kind == COLUMN_MEMBER &&
	                    strcasecmp(report->layout->members.at[column->id.index].canonical, name) == 0;

	return is_canonical || strcasecmp(column->header, name) == 0;
}

/* By its name, or else by its header. With an error, for the message. */
static struct column_id find_column(const struct report *report, const char *name, struct error *error)
{
	struct table_options options = options_for(report);
	struct column_id found = { 0 };
	char *names = NULL;
	struct table table;

	table_build(&table, report, &options);
	vec_each(column, &table.columns) {
		if (!found.kind && strcasecmp(table_column_name(report, column->id), name) == 0)
			found = column->id;
		mem_append(&names, "%s%s", names ? ", " : "", table_column_name(report, column->id));
	}
	vec_each(column, &table.columns)
		if (!found.kind && is_called(report, column, name))
			found = column->id;
	if (!found.kind && error)
		error_set(error, EINVAL, "--sort: there is no column '%.80s'\n  There are: %.600s", name, names);
	free(names);
	table_free(&table);
	return found;
}

int ranking_check(const struct report *report, const char *name, struct error *error)
{
	return !name || find_column(report, name, error).kind ? 0 : -EINVAL;
}

struct column_id ranking_column(const struct report *report, const char *name)
{
	return name ? find_column(report, name, NULL) : (struct column_id){ 0 };
}

void ranking_apply(struct report *report, const char *name, uint64_t top)
{
	struct table_options options = options_for(report);
	struct column_id by = ranking_column(report, name);
	VEC(size_t) order = { 0 };
	struct table table;

	options.sort.column = by.kind ? by : options.sort.column;
	table_build(&table, report, &options);
	/* The idle row comes before the others, and is none of the top ones. */
	for (size_t i = top ? table.n_leading : 1; i < table.entries.n && (!top || order.n < top); i++)
		*vec_push(&order) = (size_t)(table.entries.at[i].row - report->rows.at);
	report->sorted_by = table_column_name(report, table.sort.column);
	table_free(&table);
	report_keep_rows(report, order.at, order.n);
	vec_free(&order);
}
