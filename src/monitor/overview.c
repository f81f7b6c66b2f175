#include "monitor/overview.h"

#include "base/clock.h"
#include "base/quit.h"
#include "finding/findings.h"
#include "frame/check.h"
#include "record/total.h"
#include "table/table.h"

#include <errno.h>

#define BINS 4096 /* many for each column of a terminal, and the same memory at any length */

static const char *formula_name(const struct report *report, struct column_id column)
{
	return column.kind == COLUMN_METRIC && (size_t)column.index < report->metrics->n
	               ? report->metrics->at[column.index].name
	               : "";
}

static struct column_id find_member(const struct overview *overview, const struct layout *layout)
{
	struct column_id column = overview->subject.column;
	const struct member *wanted = &overview->layout->members.at[column.index];

	column.index = layout_find_member(layout, 0, (int)layout->members.n, wanted->name);
	if (column.index < 0 || layout->members.at[column.index].user != wanted->user ||
	    layout->members.at[column.index].kernel != wanted->kernel)
		return (struct column_id){ 0 };
	return column;
}

struct column_id overview_column(const struct overview *overview, const struct report *report)
{
	struct column_id column = overview->subject.column;

	if (column.kind == COLUMN_CPU || (layout_equal(overview->layout, report->layout) &&
	                                  strcmp(overview->formula, formula_name(report, column)) == 0))
		return column;
	if (overview->layout->n_types != report->layout->n_types)
		return (struct column_id){ 0 };
	if (column.kind == COLUMN_MEMBER)
		return find_member(overview, report->layout);
	vec_each(metric, report->metrics)
		if (strcmp(metric->name, overview->formula) == 0)
			return (struct column_id){ COLUMN_METRIC, (int)(metric - report->metrics->at), column.type };
	return (struct column_id){ 0 };
}

static bool is_of_some_rows(struct overview_rows rows)
{
	return rows.row.kind != ROW_TOTAL || rows.filter;
}

static bool has_rows(const struct overview *overview, const struct report *report, struct overview_rows rows)
{
	struct overview_rows had = overview->subject.rows;

	if (!is_of_some_rows(had) || !is_of_some_rows(rows))
		return is_of_some_rows(had) == is_of_some_rows(rows);
	return overview->query.view == report->view && row_key_equal(had.row, rows.row) &&
	       strcmp(had.filter ?: "", rows.filter ?: "") == 0 && had.fold == rows.fold &&
	       had.inner_ids == rows.inner_ids;
}

static bool is_of(const struct overview *overview, const struct report *report, struct overview_subject subject)
{
	const struct overview_subject *had = &overview->subject;

	if (!overview->layout || had->is_of_findings != subject.is_of_findings ||
	    had->range.from_ns != subject.range.from_ns || had->range.to_ns != subject.range.to_ns)
		return false;
	return subject.is_of_findings ||
	       (column_id_equal(overview_column(overview, report), subject.column) &&
	        row_key_equal(overview->query.within, report->within) && has_rows(overview, report, subject.rows));
}

/* A folder has grown. Its reader stands where it ended. */
static void go_on(struct overview *overview, uint64_t duration_ns)
{
	overview->is_done &= !overview->excerpt.reader || duration_ns <= overview->duration_ns ||
	                     overview->duration_ns >= overview->excerpt.range.to_ns;
	overview->duration_ns = duration_ns;
}

void overview_choose(struct overview *overview, const struct excerpt *whole, const metric_defs *formulas,
                     const struct report *report, struct overview_subject subject)
{
	uint64_t duration_ns = record_duration(whole->reader);
	struct error ignored;

	if (is_of(overview, report, subject)) {
		go_on(overview, duration_ns);
		return;
	}
	overview_free(overview);
	*overview = (struct overview){
		.subject = subject,
		.layout = layout_ref(report->layout),
		.formula = mem_strdup(formula_name(report, subject.column)),
		.query = { .view = report->view,
		           .has_within = report->within.kind != ROW_TOTAL,
		           .within = report->within },
		.duration_ns = duration_ns,
	};
	overview->subject.rows.filter = mem_strdup(subject.rows.filter);
	metric_defs_extend(&overview->formulas, formulas);
	overview->is_done = excerpt_open_part(&overview->excerpt, whole, subject.range, &ignored) < 0;
	overview->excerpt.wants_profiles = false;

	struct time_range range = overview->excerpt.range;
	uint64_t span_ns = since(MIN(duration_ns, range.to_ns), range.from_ns);

	overview->series = overview->gaps =
		(struct series){ range.from_ns, span_ns / BINS + 1, BINS + BINS / 8, { 0 } };
}

/* By row key. */
static struct index choose_rows(const struct overview *overview, struct frame *frame)
{
	struct overview_rows rows = overview->subject.rows;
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

	if (is_of_some_rows(overview->subject.rows)) {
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

	if (!overview->query.has_within && !is_of_some_rows(overview->subject.rows) &&
	    !overview->subject.is_of_findings && !settings_has_scope(overview->excerpt.settings))
		return record_read_total(overview->excerpt.reader, time_ns);
	while ((status = excerpt_read(&overview->excerpt, &frame, &ignored)) == -EBADMSG)
		;
	if (status != 1)
		return NULL;
	frame_check(frame, false);

	struct report *report = overview->subject.is_of_findings ? total_report(frame) : build_total(overview, frame);

	*time_ns = frame->time_ns;
	frame_unref(frame);
	return report;
}

static struct metric_value weigh_findings(const struct overview *overview, const struct report *report)
{
	struct findings findings = findings_make(
		&(struct findings_request){ &overview->excerpt.settings->rules, report->frame, report->metrics, NULL });
	double ns = findings.list.n ? findings.list.at[0].time_ns : 0;

	findings_free(&findings);
	return (struct metric_value){ .value = 100 * ns / (double)MAX(report->interval_ns, 1), .state = COUNT_COUNTED };
}

static struct metric_value value_of(const struct overview *overview, const struct report *report)
{
	if (overview->subject.is_of_findings)
		return weigh_findings(overview, report);

	struct column_id column = overview_column(overview, report);

	return column.kind ? cell_value(report, &report->total, column, &(struct cell_format){ 0 })
	                   : (struct metric_value){ .state = COUNT_UNSUPPORTED };
}

static void add_total(struct overview *overview, struct report *report, uint64_t time_ns)
{
	uint64_t start_ns = since(time_ns, report->interval_ns);

	if (!bindings_find(&overview->bindings, report->layout))
		bindings_set(&overview->bindings, report->layout, &overview->formulas,
		             &record_setup(overview->excerpt.reader)->metrics);
	report->metrics = bindings_find(&overview->bindings, report->layout);

	struct metric_value value = value_of(overview, report);

	if (count_has_value(value.state)) {
		series_add(&overview->series, time_ns, report->interval_ns, value.value);
		overview->state = MAX(overview->state, value.state);
	}
	if (overview->read_until_ns && start_ns > overview->read_until_ns) {
		series_add(&overview->gaps, start_ns, 0, 1);
		overview->n_gaps++;
	}
	overview->read_until_ns = time_ns;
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
	vec_free(&overview->gaps.bins);
	layout_unref(overview->layout);
	free(overview->formula);
	free((char *)overview->subject.rows.filter);
	excerpt_close(&overview->excerpt);
	metric_defs_free(&overview->formulas);
	bindings_free(&overview->bindings);
	*overview = (struct overview){ 0 };
}
