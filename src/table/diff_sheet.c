/* A diff as a sheet: a line for each row, with each column's value before and after, and the change. */
#include "compare/diff.h"
#include "symbol/functions.h"
#include "table/change.h"
#include "table/function_name.h"
#include "table/sheet.h"

#include <math.h>

#define DIFF_SCHEMA 1
#define NAME_WIDTH 60
#define CSV_COLUMNS "kind name column before after difference percent state_before state_after"
#define NOTABLE_PERCENT 10 /* one recording of each side cannot tell chance from change, so this is only a guide */

static const char *describe_values(const struct diff *diff)
{
	if (diff->sides->n_runs)
		return "means of the runs";
	return diff->is_of_totals ? "totals" : "per second";
}

static bool is_cpu_column(const struct diff *diff, size_t column)
{
	return !column && diff->view != VIEW_SYMBOL;
}

static void add_title(const struct sheet *sheet, struct line *line)
{
	const struct diff *diff = sheet->data;
	const struct diff_side *sides = diff->sides;
	bool needs_folders = sides->n_runs || strcmp(basename(sides[0].path), basename(sides[1].path)) == 0;

	line_add(line, STYLE_STRONG, "grouptop");
	line_addf(line, STYLE_PLAIN, "  %s%s  %s", diff->view == VIEW_SYMBOL ? "functions" : view_name(diff->view),
	          diff->view == VIEW_SYMBOL ? "" : " view", describe_values(diff));
	for (int at = 0; at < 2; at++)
		line_addf(line, STYLE_PLAIN, "  %s %s (%s)", at ? "after" : "before",
		          needs_folders ? sides[at].path : basename(sides[at].path),
		          sides[at].n_runs
		                  ? number_printf("%zu run%s", sides[at].n_runs, sides[at].n_runs > 1 ? "s" : "").text
		                  : number_time((double)sides[at].interval_ns).text);
}

static sheet_cells read_head(const struct sheet *sheet)
{
	const struct diff *diff = sheet->data;
	const struct diff_side *before = &diff->sides[0], *after = &diff->sides[1];
	const struct sheet_cell cells[] = {
		{ sheet_integer(DIFF_SCHEMA), .json = "schema" },
		{ sheet_text(view_name(diff->view)), .json = "view" },
		{ sheet_flag(!diff->is_of_totals), .json = "per_second" },
		{ sheet_text(before->path), .json = before->n_runs ? "command" : "file", .json_group = "before" },
		{ sheet_only_if(before->n_runs, sheet_integer(before->n_runs)), .json = "runs",
		  .json_group = "before" },
		{ sheet_integer(before->interval_ns), .json = "interval_ns", .json_group = "before" },
		{ sheet_text(after->path), .json = after->n_runs ? "command" : "file", .json_group = "after" },
		{ sheet_only_if(after->n_runs, sheet_integer(after->n_runs)), .json = "runs", .json_group = "after" },
		{ sheet_integer(after->interval_ns), .json = "interval_ns", .json_group = "after" },
		{ sheet_text(diff->columns.at[diff->sorted].name), .json = "sorted_by" },
	};

	return sheet_cells_copy(cells, ARRAY_SIZE(cells));
}

/* [unknown] says nothing without its object, and nor does a name that several have. */
static char *title_of(const struct diff_row *row)
{
	bool needs_object = row->object && (row->shares_name || strcmp(row->name, UNKNOWN_NAME) == 0) &&
	                    strcmp(row->object, row->name) != 0;
	char *title = row->object ? function_name_shorten(row->name, NAME_WIDTH, "...") : mem_strdup(row->name);

	if (needs_object)
		mem_append(&title, " in %s", row->object);
	return title;
}

static struct sheet_subject read_subject(const struct sheet *sheet, size_t subject)
{
	const struct diff *diff = sheet->data;
	const struct diff_row *row = &diff->rows.at[subject];
	const struct sheet_cell cells[] = {
		{ sheet_text(subject ? "row" : "total"), .csv = "kind" },
		{ sheet_text(row->name), .json = "name", .csv = "name" },
		{ sheet_only_if(row->object, sheet_text(row->object)), .json = "object", .csv = "object" },
		{ sheet_only_if(row->is_in[0] != row->is_in[1], sheet_text(row->is_in[0] ? "before" : "after")),
		  .json = "only" },
	};

	return (struct sheet_subject){ .title = title_of(row),
		                       .json_key = subject ? NULL : "total",
		                       .is_total = !subject,
		                       .is_in_csv = true,
		                       .n_results = diff->columns.n,
		                       .cells = sheet_cells_copy(cells, ARRAY_SIZE(cells)) };
}

/* `side` is 0 for before and 1 for after. */
static struct sheet_cell side_cell(const struct sheet *sheet, const struct diff_row *row, size_t column, int side)
{
	const struct diff *diff = sheet->data;
	struct metric_value value = row->cells[column].of[side];
	const char *name = side ? "after" : "before";
	bool is_cpu_percent = is_cpu_column(diff, column) && count_has_value(value.state) &&
	                      (row->is_in[side] || value.state != COUNT_IDLE);

	return (struct sheet_cell){
		.value = sheet_real(value.value),
		.json = name,
		.csv = name,
		.heading = name,
		.joint = side ? JOINT_CHANGE : JOINT_NONE,
		.shown = is_cpu_percent ? number_percent(value.value)
		                        : change_value(value, diff->columns.at[column].unit, sheet->glyphs),
		.style = value.state > COUNT_COUNTED ? STYLE_ESTIMATE : STYLE_PLAIN,
		.is_significant = row->cells[column].change.significant,
	};
}

/* "new" or "gone" where a side lacks the row, and else the percent. */
static struct number change_text(const struct diff_row *row, size_t column)
{
	const struct diff_cell *cell = &row->cells[column];

	if (row->is_in[0] != row->is_in[1] && !isnan(cell->difference))
		return row->is_in[0] ? (struct number){ "gone" } : (struct number){ "new" };
	return cell->of[0].value == 0 && cell->difference == 0 ? (struct number){ "" } : change_percent(cell->percent);
}

static void add_test(sheet_cells *list, const struct diff_cell *cell)
{
	double ci95 = cell->is_tested ? cell->change.ci95_percent : NAN;
	const struct sheet_cell cells[] = {
		{ sheet_real(ci95), .json = "ci95", .csv = "ci95", .heading = "95%", .joint = JOINT_SPREAD,
		  .shown = change_interval(ci95) },
		{ sheet_real(cell->is_tested ? cell->change.p_value : NAN), .json = "p_value", .csv = "p_value" },
		{ sheet_flag(cell->change.significant), .json = "significant", .csv = "significant" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cells); i++)
		*vec_push(list) = cells[i];
}

static struct sheet_result read_result(const struct sheet *sheet, size_t subject, size_t at)
{
	const struct diff *diff = sheet->data;
	const struct diff_row *row = &diff->rows.at[subject];
	const struct diff_column *column = &diff->columns.at[at];
	const struct diff_cell *cell = &row->cells[at];
	bool is_notable = diff->sides->n_runs ? cell->change.significant : fabs(cell->percent) >= NOTABLE_PERCENT;
	enum style style = is_notable ? change_style(cell->difference, column->sense) : STYLE_DIM;
	const struct sheet_cell cells[] = {
		{ sheet_text(column->name), .csv = "column" },
		side_cell(sheet, row, at, 0),
		side_cell(sheet, row, at, 1),
		{ sheet_real(cell->difference), .json = "difference", .csv = "difference" },
		{ sheet_real(cell->percent), .json = "percent", .csv = "percent", .heading = "change",
		  .joint = JOINT_ASIDE, .shown = change_text(row, at), .style = style },
		{ sheet_text(count_state_name(cell->of[0].state)), .json_group = "states", .csv = "state_before" },
		{ sheet_text(count_state_name(cell->of[1].state)), .json_group = "states", .csv = "state_after" },
	};

	sheet_cells list = sheet_cells_copy(cells, ARRAY_SIZE(cells));

	if (diff->sides->n_runs)
		add_test(&list, cell);
	return (struct sheet_result){ .name = column->name,
		                      .label = mem_strdup(is_cpu_column(diff, at) ? "CPU%" : column->name),
		                      .is_sorted_by = at == diff->sorted,
		                      .cells = list };
}

static const char *conclusion(const struct diff *diff)
{
	bool is_tested = false;

	vec_each(row, &diff->rows) {
		for (size_t i = 0; i < diff->columns.n; i++) {
			if (row->cells[i].change.significant)
				return change_conclusion(true, true);
			is_tested |= row->cells[i].is_tested;
		}
	}
	return change_conclusion(is_tested, false);
}

static const char *csv_columns(const struct diff *diff)
{
	if (diff->sides->n_runs)
		return CSV_COLUMNS " object ci95 p_value significant";
	return diff->view == VIEW_SYMBOL ? CSV_COLUMNS " object" : CSV_COLUMNS;
}

struct sheet sheet_of_diff(const struct diff *diff, const struct glyphs *glyphs)
{
	return (struct sheet){
		.data = diff,
		.glyphs = glyphs,
		.n_subjects = diff->rows.n,
		.json_list = "rows",
		.csv_columns = csv_columns(diff),
		.conclusion = diff->sides->n_runs ? conclusion(diff) : NULL,
		.has_bands = true,
		.caption = diff->sides->n_runs  ? "before → after ± 95%, means of the runs"
		           : diff->is_of_totals ? "before → after, totals"
		                                : "before → after, per second",
		.notices = &diff->notices,
		.add_title = add_title,
		.read_head = read_head,
		.read_subject = read_subject,
		.read_result = read_result,
	};
}
