/* A diff as a sheet: a line for each row, with each column's value before and after, and the change. */
#include "compare/diff.h"
#include "table/change.h"
#include "table/sheet.h"

#include <math.h>

#define DIFF_SCHEMA 1
#define NOTABLE_PERCENT 10 /* one recording of each side cannot tell chance from change, so this is only a guide */

static void add_title(const struct sheet *sheet, struct line *line)
{
	const struct diff *diff = sheet->data;
	const struct diff_side *sides = diff->sides;
	bool needs_folders = strcmp(basename(sides[0].path), basename(sides[1].path)) == 0;

	line_add(line, STYLE_STRONG, "grouptop");
	line_addf(line, STYLE_PLAIN, "  %s view  %s", view_name(diff->view),
	          diff->is_of_totals ? "totals" : "per second");
	for (int at = 0; at < 2; at++)
		line_addf(line, STYLE_PLAIN, "  %s %s (%s)", at ? "after" : "before",
		          needs_folders ? sides[at].path : basename(sides[at].path),
		          number_time((double)sides[at].sum->interval_ns).text);
}

static sheet_cells read_head(const struct sheet *sheet)
{
	const struct diff *diff = sheet->data;
	const struct diff_side *before = &diff->sides[0], *after = &diff->sides[1];
	const struct sheet_cell cells[] = {
		{ sheet_integer(DIFF_SCHEMA), .json = "schema" },
		{ sheet_text(view_name(diff->view)), .json = "view" },
		{ sheet_flag(!diff->is_of_totals), .json = "per_second" },
		{ sheet_text(before->path), .json = "file", .json_group = "before" },
		{ sheet_integer(before->sum->interval_ns), .json = "interval_ns", .json_group = "before" },
		{ sheet_text(after->path), .json = "file", .json_group = "after" },
		{ sheet_integer(after->sum->interval_ns), .json = "interval_ns", .json_group = "after" },
		{ sheet_text(diff->columns.at[diff->sorted].name), .json = "sorted_by" },
	};

	return sheet_cells_copy(cells, ARRAY_SIZE(cells));
}

static struct sheet_subject read_subject(const struct sheet *sheet, size_t subject)
{
	const struct diff *diff = sheet->data;
	const struct diff_row *row = &diff->rows.at[subject];
	const struct sheet_cell cells[] = {
		{ sheet_text(subject ? "row" : "total"), .csv = "kind" },
		{ sheet_text(row->name), .json = "name", .csv = "name" },
		{ sheet_only_if(row->is_in[0] != row->is_in[1], sheet_text(row->is_in[0] ? "before" : "after")),
		  .json = "only" },
	};

	return (struct sheet_subject){ .title = mem_strdup(row->name),
		                       .json_key = subject ? NULL : "total",
		                       .is_total = !subject,
		                       .is_in_csv = true,
		                       .n_results = diff->columns.n,
		                       .cells = sheet_cells_copy(cells, ARRAY_SIZE(cells)) };
}

/* `side` is 0 for before and 1 for after. Column 0 is CPU%. */
static struct sheet_cell side_cell(const struct sheet *sheet, const struct diff_row *row, size_t column, int side)
{
	const struct diff *diff = sheet->data;
	struct metric_value value = row->cells[column].of[side];
	const char *name = side ? "after" : "before";
	bool is_cpu_percent = !column && (row->is_in[side] || value.state != COUNT_IDLE);

	return (struct sheet_cell){
		.value = sheet_real(value.value),
		.json = name,
		.csv = name,
		.heading = name,
		.joint = side ? JOINT_CHANGE : JOINT_NONE,
		.shown = is_cpu_percent ? number_percent(value.value)
		                        : change_value(value, diff->columns.at[column].unit, sheet->glyphs),
		.style = value.state > COUNT_COUNTED ? STYLE_ESTIMATE : STYLE_PLAIN,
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

static struct sheet_result read_result(const struct sheet *sheet, size_t subject, size_t at)
{
	const struct diff *diff = sheet->data;
	const struct diff_row *row = &diff->rows.at[subject];
	const struct diff_column *column = &diff->columns.at[at];
	const struct diff_cell *cell = &row->cells[at];
	enum style style =
		fabs(cell->percent) >= NOTABLE_PERCENT ? change_style(cell->difference, column->sense) : STYLE_DIM;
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

	return (struct sheet_result){ .name = column->name,
		                      .label = mem_strdup(at ? column->name : "CPU%"),
		                      .is_sorted_by = at == diff->sorted,
		                      .cells = sheet_cells_copy(cells, ARRAY_SIZE(cells)) };
}

struct sheet sheet_of_diff(const struct diff *diff, const struct glyphs *glyphs)
{
	return (struct sheet){
		.data = diff,
		.glyphs = glyphs,
		.n_subjects = diff->rows.n,
		.json_list = "rows",
		.csv_columns = "kind name column before after difference percent state_before state_after",
		.has_bands = true,
		.caption = diff->is_of_totals ? "before → after, totals" : "before → after, per second",
		.notices = &diff->notices,
		.add_title = add_title,
		.read_head = read_head,
		.read_subject = read_subject,
		.read_result = read_result,
	};
}
