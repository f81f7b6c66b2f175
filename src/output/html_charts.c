/* Which charts a report has, and their values, in memory that the length of the run does not move. */
#include "output/html_parts.h"

#include "base/clock.h"
#include "frame/aggr.h"
#include "output/ranking.h"

#include <math.h>

#define BINS 400
#define TOTALS_SHOWN 24
#define ROWS_KEPT 1024
#define ROWS_SHOWN 8
#define ROW_SHARE_LEAST 0.01 /* of the highest that a row before it went */
#define SPIKES_SHOWN 4       /* rows that are not among those, but went highest */

static const struct {
	enum gauge gauge;
	const char *title;
} gauges_charted[] = { { GAUGE_CPU_PRESSURE, "CPU pressure, %" },
	               { GAUGE_IO_PRESSURE, "I/O pressure, %" },
	               { GAUGE_MEMORY_PRESSURE, "Memory pressure, %" },
	               { GAUGE_MEMORY_USED, "Memory in use" },
	               { GAUGE_STEAL, "Steal, %" } };

static const struct cell_format rates = { .glyphs = &glyphs_unicode };

static struct chart chart_new(const struct report *report, struct column_id column, bool splits)
{
	const struct layout *layout = report->layout;
	int group = column.kind == COLUMN_MEMBER   ? layout_group_of(layout, column.index)
	            : column.kind == COLUMN_METRIC ? report->metrics->at[column.index].group
	                                           : -1;
	struct chart chart = { column,
		               splits && (group < 0 || layout->groups.at[group].kind == GROUP_CORE) ? layout->n_types
		                                                                                    : 1,
		               .state = COUNT_IDLE };

	for (int i = 0; i < chart.n_series; i++)
		chart.series[i] = (struct series){
			since(report->frame->time_ns, report->interval_ns), MAX(report->interval_ns / 4, 1), BINS, { 0 }
		};
	return chart;
}

static void chart_free(struct chart *chart)
{
	for (int i = 0; i < chart->n_series; i++)
		vec_free(&chart->series[i].bins);
}

static struct metric_value value_on(const struct report *report, const struct row *row, struct column_id column,
                                    int type)
{
	if (!row)
		return (struct metric_value){ column.kind == COLUMN_METRIC ? NAN : 0, COUNT_IDLE };

	struct metric_value value =
		cell_value(report, row, (struct column_id){ column.kind, column.index, type }, &rates);

	if (column.kind == COLUMN_CPU && type != TYPE_ALL && row->cpu_ns) {
		struct metric_value share = cell_value(report, row, (struct column_id){ COLUMN_TIME, 0, type }, &rates);

		value.value *= share.value;
	}
	return value;
}

/* With no row, it did not run. */
static void chart_add(struct chart *chart, const struct report *report, const struct row *row)
{
	for (int i = 0; i < chart->n_series; i++) {
		struct metric_value value = value_on(report, row, chart->column, chart->n_series > 1 ? i : TYPE_ALL);

		if (count_has_value(value.state)) {
			series_add(&chart->series[i], report->frame->time_ns, report->interval_ns, value.value);
			chart->state = MAX(chart->state, value.state);
		}
	}
}

static double gauge_value(const struct frame *frame, enum gauge gauge)
{
	double value = (double)frame->gauges[gauge];

	if (!frame->has_gauges || frame->gauges[gauge] == COUNT_UNKNOWN)
		return NAN;
	return gauge < GAUGE_STEAL ? value : frame_gauge_percent(frame, gauge);
}

static bool is_number(struct column_id column)
{
	return column.kind == COLUMN_CPU || column.kind == COLUMN_MEMBER || column.kind == COLUMN_METRIC;
}

/* The columns that the screen would lead with. */
static void choose_charts(struct charts *charts, const struct report *report, const char *hybrid, const char *sort)
{
	struct table_options options = html_table_options(report->layout, hybrid);
	struct column_id by = ranking_column(report, sort);
	bool splits = options.arrangement != ARRANGE_MERGED;
	struct table table;

	options.arrangement = ARRANGE_MERGED;
	table_build(&table, report, &options);
	for (size_t i = 0; i < table.n_answers && charts->totals.n < TOTALS_SHOWN; i++)
		if (is_number(table.columns.at[i].id))
			*vec_push(&charts->totals) = chart_new(report, table.columns.at[i].id, splits);
	table_free(&table);
	/* Each is written as a column of its unit is. */
	for (size_t i = 0; i < ARRAY_SIZE(gauges_charted); i++) {
		struct column_id bytes = { COLUMN_FIELD, TASK_FIELD_RSS, TYPE_ALL },
				 percent = { COLUMN_CPU, 0, TYPE_ALL };

		*vec_push(&charts->gauges) =
			chart_new(report, gauges_charted[i].gauge < GAUGE_STEAL ? bytes : percent, false);
	}
	charts->absent = chart_new(report, is_number(by) ? by : (struct column_id){ COLUMN_CPU, 0, TYPE_ALL }, splits);
	charts->start_ns = charts->absent.series[0].start_ns;
	charts->layout = layout_ref(report->layout);
}

static int by_cpu_time(const void *a, const void *b)
{
	return COMPARE(((const struct row_chart *)b)->cpu_ns, ((const struct row_chart *)a)->cpu_ns);
}

/* A row that turns up from now on may be one of these, so nothing is known of its past. */
static bool is_among_first(void *item, void *context)
{
	struct row_chart *row = item;
	const struct row_chart *end = context;

	if (row < end)
		return true;
	chart_free(&row->chart);
	free(row->title);
	return false;
}

static void drop_least_busy(struct charts *charts)
{
	keyed_sort(&charts->rows, by_cpu_time);
	keyed_sweep(&charts->rows, is_among_first, charts->rows.at + ROWS_KEPT / 2);
	chart_free(&charts->absent);
}

/* Whether tasks of a name are folded differs from one interval to the next, so they go by that name. */
static struct row_key chart_key(const struct row *row)
{
	if (row->key.view > VIEW_THREAD || row->key.kind > ROW_FOLDED)
		return row->key;
	return (struct row_key){ aggr_fold_id(row->name), row->key.view, ROW_FOLDED, 0 };
}

static void add_row(struct charts *charts, const struct report *report, const struct row *row)
{
	struct row_chart *known = keyed_find(&charts->rows, chart_key(row));

	if (!known && (row->key.kind == ROW_IDLE || !report_row_is_active(report, row)))
		return;
	if (!known) {
		known = keyed_add(&charts->rows, chart_key(row));
		known->title = row_title(row);
		known->chart = charts->absent;
		for (int i = 0; i < known->chart.n_series; i++)
			known->chart.series[i] = series_copy(&charts->absent.series[i]);
	}
	known->cpu_ns += row->cpu_ns;
	known->seen_ns = report->frame->time_ns;
	chart_add(&known->chart, report, row);
}

uint64_t charts_wall_at(const struct charts *charts, uint64_t time_ns)
{
	struct clock_setting latest = { 0 };

	vec_each(setting, &charts->clock)
		if (setting == charts->clock.at || setting->time_ns <= time_ns)
			latest = *setting;
	return latest.wall_ns ? latest.wall_ns + time_ns - latest.time_ns : 0;
}

/* Times of day are shown in whole seconds, so the two clocks' drift need not be followed closely. */
static void follow_clock(struct charts *charts, const struct frame *frame)
{
	uint64_t expected = charts_wall_at(charts, frame->time_ns);

	if (!charts->clock.n || expected / NS_PER_SECOND != frame->wall_ns / NS_PER_SECOND)
		*vec_push(&charts->clock) = (struct clock_setting){ frame->time_ns, frame->wall_ns };
}

void charts_add(struct charts *charts, const struct report *report, const char *hybrid, const char *sort)
{
	if (!charts->layout)
		choose_charts(charts, report, hybrid, sort);
	charts->end_ns = report->frame->time_ns;
	follow_clock(charts, report->frame);
	vec_each(chart, &charts->totals)
		chart_add(chart, report, &report->total);
	for (size_t i = 0; i < charts->gauges.n; i++)
		series_add(charts->gauges.at[i].series, report->frame->time_ns, report->interval_ns,
		           gauge_value(report->frame, gauges_charted[i].gauge));
	vec_each(row, &report->rows)
		add_row(charts, report, row);
	vec_each(row, &charts->rows)
		if (row->seen_ns != report->frame->time_ns)
			chart_add(&row->chart, report, NULL);
	chart_add(&charts->absent, report, NULL);
	if (charts->rows.n > ROWS_KEPT)
		drop_least_busy(charts);
}

static char *title_of(const struct report *report, struct column_id column)
{
	if (column.kind == COLUMN_CPU)
		return mem_strdup("CPU%");
	if (column.kind == COLUMN_METRIC) {
		const struct metric *metric = &report->metrics->at[column.index];

		return mem_printf("%s%s", metric->title, metric->is_time_share ? "%" : "");
	}

	const struct member *member = &report->layout->members.at[column.index];

	return mem_printf("%s%s", member->name, member_has_rate(member) ? " per second" : "");
}

static double highest(const struct chart *chart)
{
	double high = -INFINITY;

	for (int i = 0; i < chart->n_series; i++) {
		struct series_bin all = series_between(&chart->series[i], 0, UINT64_MAX);

		high = all.has_value ? fmax(high, all.high) : high;
	}
	return high;
}

static bool is_all_zero(const struct chart *chart)
{
	for (int i = 0; i < chart->n_series; i++)
		if (series_between(&chart->series[i], 0, UINT64_MAX).low != 0)
			return false;
	return highest(chart) == 0;
}

static void put_rows(FILE *out, const struct charts *charts, const struct report *report)
{
	bool *is_put = mem_alloc(charts->rows.n, sizeof(bool));
	double least = INFINITY, most = 0;

	for (size_t i = 0, n = 0; i < report->rows.n && n < ROWS_SHOWN; i++) {
		const struct row *row = &report->rows.at[i];
		const struct row_chart *known = keyed_find(&charts->rows, chart_key(row));
		char *title = known ? row_title(row) : NULL;

		most = title ? fmax(most, highest(&known->chart)) : most;
		if (title && highest(&known->chart) >= ROW_SHARE_LEAST * most) {
			chart_put(out, charts, &known->chart, report, title);
			least = fmin(least, highest(&known->chart));
			is_put[known - charts->rows.at] = true;
			n++;
		}
		free(title);
	}
	for (int n = 0; n < SPIKES_SHOWN; n++) {
		const struct row_chart *best = NULL;

		vec_each(row, &charts->rows)
			if (!is_put[row - charts->rows.at] &&
			    highest(&row->chart) > (best ? highest(&best->chart) : 2 * least))
				best = row;
		if (best) {
			chart_put(out, charts, &best->chart, report, best->title);
			is_put[best - charts->rows.at] = true;
		}
	}
	free(is_put);
}

static void put_gauges(FILE *out, const struct charts *charts, const struct report *report)
{
	if (!report->frame->has_gauges)
		return;
	fputs("<h2>The whole machine</h2>\n<div class=\"charts\">\n", out);
	for (size_t i = 0; i < charts->gauges.n; i++)
		if (isfinite(highest(&charts->gauges.at[i])))
			chart_put(out, charts, &charts->gauges.at[i], report, gauges_charted[i].title);
	fputs("</div>\n", out);
}

void charts_put(FILE *out, const struct charts *charts, const struct report *report)
{
	char *title = title_of(report, charts->absent.column);

	fputs("<h2>Totals over time</h2>\n<p class=\"dim\">Where a chart has several intervals to a point, it spans "
	      "the "
	      "lowest and the highest of them.",
	      out);
	for (int type = 0; charts->absent.n_series + charts->totals.at->n_series > 2 && type < report->layout->n_types;
	     type++) {
		fprintf(out, " <span class=\"type%d\">&#9632; ", type);
		html_put_element(out, "b", report->layout->types[type]);
		fputs("</span>", out);
	}
	fputs("</p>\n<div class=\"charts\">\n", out);
	vec_each(chart, &charts->totals) {
		char *name = title_of(report, chart->column);

		if (isfinite(highest(chart)) && (chart == charts->totals.at || !is_all_zero(chart)))
			chart_put(out, charts, chart, report, name);
		free(name);
	}
	fputs("</div>\n", out);
	put_gauges(out, charts, report);
	fputs("<h2>Top rows: ", out);
	html_put_element(out, "span", title);
	fputs("</h2>\n<div class=\"charts\">\n", out);
	put_rows(out, charts, report);
	fputs("</div>\n", out);
	free(title);
}

void charts_free(struct charts *charts)
{
	vec_free(&charts->clock);
	vec_each(chart, &charts->totals)
		chart_free(chart);
	vec_each(row, &charts->rows) {
		chart_free(&row->chart);
		free(row->title);
	}
	chart_free(&charts->absent);
	vec_each(chart, &charts->gauges)
		chart_free(chart);
	vec_free(&charts->gauges);
	vec_free(&charts->totals);
	keyed_free(&charts->rows);
	layout_unref(charts->layout);
	*charts = (struct charts){ 0 };
}
