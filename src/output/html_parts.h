/* What the files of the HTML report share. */
#pragma once

#include "base/keyed.h"
#include "table/series.h"
#include "table/table.h"

#include <stdio.h>

/* html_table.c */
/* Those of the screen, were it wide enough for all. */
struct table_options html_table_options(const struct layout *layout, const char *hybrid);
void html_put_table(FILE *out, const struct table *table, size_t rows_max);
/* As preformatted text; frees them. */
void html_put_lines(FILE *out, lines *text);
void html_put_notices(FILE *out, const notices *list);
/* <TAG>text</TAG> */
void html_put_element(FILE *out, const char *tag, const char *text);

/* A column of one row through time: a series for each core type, or just one. */
struct chart {
	struct column_id column;
	int n_series;
	struct series series[TYPES_MAX];
	enum count_state state; /* the least trusted of its values */
};

struct row_chart {
	struct row_key key;
	char *title;
	uint64_t cpu_ns, seen_ns;
	struct chart chart;
};

/* The time of day moves against a run's own time when it is set, and while the machine is suspended. */
struct clock_setting {
	uint64_t time_ns, wall_ns; /* the same moment on both; it holds until the next */
};

/* Zeroed is empty. */
struct charts {
	uint64_t start_ns, end_ns;
	VEC(struct clock_setting) clock;
	VEC(struct chart) totals, gauges;
	KEYED(struct row_chart, key) rows;
	struct chart absent; /* that of a row which has not turned up yet */
	struct layout *layout;
};

/* html_charts.c */
void charts_add(struct charts *charts, const struct report *report, const char *hybrid, const char *sort);
/* The time of day, from the epoch, at a time of the run; 0 if it is not known. */
uint64_t charts_wall_at(const struct charts *charts, uint64_t time_ns);
/* The report is the sum of the intervals, with its rows in order. */
void charts_put(FILE *out, const struct charts *charts, const struct report *report);
void charts_free(struct charts *charts);

/* html_plot.c */
void chart_put(FILE *out, const struct charts *charts, const struct chart *chart, const struct report *report,
               const char *title);

/* html_profile.c */
struct profiler;
void html_put_profile(FILE *out, struct profiler *profiler, int member, const char *hybrid);
struct diff;
/* The flame graph of a diff's second profile. */
void html_put_change(FILE *out, const struct diff *diff);
