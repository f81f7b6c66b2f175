#include "monitor/overview.h"

#include "base/clock.h"
#include "base/quit.h"
#include "frame/check.h"
#include "table/table.h"

#include <errno.h>

#define BINS 4096 /* many for each column of a terminal, and the same memory at any length */

static const char *formula_name(const struct report *report, struct column_id column)
{
	return column.kind == COLUMN_METRIC && (size_t)column.index < report->metrics->n
	               ? report->metrics->at[column.index].name
	               : "";
}

static bool has_column(const struct overview *overview, const struct report *report)
{
	return overview->column.kind == COLUMN_CPU ||
	       (layout_equal(overview->layout, report->layout) &&
	        strcmp(overview->formula, formula_name(report, overview->column)) == 0);
}

static bool is_of_some_rows(struct overview_rows rows)
{
	return rows.row.kind != ROW_TOTAL || rows.filter;
}

static bool has_rows(const struct overview *overview, const struct report *report, struct overview_rows rows)
{
	struct overview_rows had = overview->rows;

	if (!is_of_some_rows(had) || !is_of_some_rows(rows))
		return is_of_some_rows(had) == is_of_some_rows(rows);
	return overview->query.view == report->view && row_key_equal(had.row, rows.row) &&
	       strcmp(had.filter ?: "", rows.filter ?: "") == 0 && had.fold == rows.fold &&
	       had.inner_ids == rows.inner_ids;
}

void overview_choose(struct overview *overview, const struct excerpt *whole, const metric_defs *formulas,
                     const struct report *report, struct column_id column, struct overview_rows rows)
{
	struct error ignored;

	if (overview->layout && column_id_equal(overview->column, column) && has_column(overview, report) &&
	    row_key_equal(overview->query.within, report->within) && has_rows(overview, report, rows))
		return;
	overview_free(overview);

	uint64_t span_ns = since(MIN(record_duration(whole->reader), whole->range.to_ns), whole->range.from_ns);

	*overview = (struct overview){
		.column = column,
		.series = { whole->range.from_ns, span_ns / BINS + 1, BINS + BINS / 8, { 0 } },
		.layout = layout_ref(report->layout),
		.formula = mem_strdup(formula_name(report, column)),
		.query = { .view = report->view,
		           .has_within = report->within.kind != ROW_TOTAL,
		           .within = report->within },
		.rows = rows,
	};
	overview->rows.filter = mem_strdup(rows.filter);
	metric_defs_extend(&overview->formulas, formulas);
	overview->is_done = excerpt_open_part(&overview->excerpt, whole, whole->range, &ignored) < 0;
	overview->excerpt.wants_profiles = false;
}

/* By row key. */
static struct index choose_rows(const struct overview *overview, struct frame *frame)
{
	struct overview_rows rows = overview->rows;
	struct query query = overview->query;
	struct index chosen = { 0 };

	if (rows.row.kind != ROW_TOTAL) {
		index_add(&chosen, &rows.row, sizeof(rows.row), 0);
		return chosen;
	}
	query.only_time = true;
	query.fold = rows.fold;

	struct report *all = report_build(frame, NULL, &query);

	vec_each(row, &all->rows)
		if (table_filter_keeps(all, row, rows.filter, rows.inner_ids))
			index_add(&chosen, &row->key, sizeof(row->key), 0);
	report_free(all);
	return chosen;
}

static struct report *build_total(const struct overview *overview, struct frame *frame)
{
	struct query query = overview->query;
	struct index chosen = { 0 };

	if (is_of_some_rows(overview->rows)) {
		chosen = choose_rows(overview, frame);
		query.only_rows = &chosen;
	}

	struct report *report = report_build(frame, NULL, &query);

	index_free(&chosen);
	return report;
}

/* A part of an interval has to be worked out from its slices. NULL at the end. */
static struct report *read_total(struct overview *overview, uint64_t *time_ns)
{
	struct frame *frame;
	struct error ignored;
	int status;

	if (!overview->query.has_within && !is_of_some_rows(overview->rows) &&
	    !settings_has_scope(overview->excerpt.settings))
		return record_read_total(overview->excerpt.reader, time_ns);
	while ((status = excerpt_read(&overview->excerpt, &frame, &ignored)) == -EBADMSG)
		;
	if (status != 1)
		return NULL;
	frame_check(frame, false);

	struct report *report = build_total(overview, frame);

	*time_ns = frame->time_ns;
	frame_unref(frame);
	return report;
}

static void add_total(struct overview *overview, struct report *report, uint64_t time_ns)
{
	if (!bindings_find(&overview->bindings, report->layout))
		bindings_set(&overview->bindings, report->layout, &overview->formulas,
		             &record_setup(overview->excerpt.reader)->metrics);
	report->metrics = bindings_find(&overview->bindings, report->layout);
	if (!has_column(overview, report))
		return;

	struct metric_value value = cell_value(report, &report->total, overview->column, &(struct cell_format){ 0 });

	if (count_has_value(value.state)) {
		series_add(&overview->series, time_ns, report->interval_ns, value.value);
		overview->state = MAX(overview->state, value.state);
	}
}

static void find_times_of_day(struct overview *overview)
{
	struct excerpt *excerpt = &overview->excerpt;
	struct series_bin all = series_between(&overview->series, 0, UINT64_MAX);

	overview->wall_ns.start = excerpt_wall_at(excerpt, excerpt->range.from_ns);
	overview->wall_ns.end = excerpt_wall_at(excerpt, MIN(record_duration(excerpt->reader), excerpt->range.to_ns));
	overview->wall_ns.lowest = excerpt_wall_at(excerpt, all.low_ns);
	overview->wall_ns.highest = excerpt_wall_at(excerpt, all.high_ns);
}

void overview_work(struct overview *overview, uint64_t deadline_ns)
{
	while (!overview->is_done && !quit_requested_at() && clock_now() < deadline_ns) {
		uint64_t time_ns = 0;
		struct report *report = read_total(overview, &time_ns);
		uint64_t middle = report ? interval_middle(time_ns, report->interval_ns) : 0;

		overview->is_done = !report || middle > overview->excerpt.range.to_ns;
		if (!overview->is_done && middle >= overview->excerpt.range.from_ns)
			add_total(overview, report, time_ns);
		report_free(report);
		if (overview->is_done)
			find_times_of_day(overview);
	}
}

void overview_free(struct overview *overview)
{
	vec_free(&overview->series.bins);
	layout_unref(overview->layout);
	free(overview->formula);
	free((char *)overview->rows.filter);
	excerpt_close(&overview->excerpt);
	metric_defs_free(&overview->formulas);
	bindings_free(&overview->bindings);
	*overview = (struct overview){ 0 };
}
