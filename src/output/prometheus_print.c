/* The text exposition format. */
#include "base/clock.h"
#include "output/prometheus_state.h"

#include <inttypes.h>
#include <math.h>

struct family {
	const char *name, *help;
	bool of_group;
	int which; /* of the pair */
};

static const struct family families[] = {
	{ "events_total", "Events, scaled for multiplexing.", false, 0 },
	{ "raw_events_total", "Events as counted, not scaled for multiplexing.", false, 1 },
	{ "enabled_seconds_total", "Time in which the group could have run.", true, 0 },
	{ "running_seconds_total", "Time in which the group held counters.", true, 1 },
};

static void put_seconds(FILE *out, uint64_t ns)
{
	fprintf(out, " %" PRIu64 ".%09" PRIu64 "\n", ns / NS_PER_SECOND, ns % NS_PER_SECOND);
}

/* Up to the value. `labels` may be NULL. */
static void put_series(FILE *out, const char *prefix, const char *name, const char *labels, const char *more)
{
	char *all = mem_printf("%s%s", labels ?: "", more);
	int length = (int)strlen(all);

	fprintf(out, "%s_%s", prefix, name);
	if (length)
		fprintf(out, "{%.*s}", length - 1, all);
	free(all);
}

static void put_row(FILE *out, const struct prometheus *state, const char *prefix, const struct family *family,
                    const struct series_row *row)
{
	if (!family) {
		put_series(out, prefix, "cpu_seconds_total", row->labels, "");
		put_seconds(out, row->cpu_ns);
		return;
	}
	vec_each(at, &state->live) {
		const struct series_pair *pair = &state->pairs.at[*at];
		const struct counters *counters = *at < row->counters.n ? &row->counters.at[*at] : NULL;

		/* A counter that stood still while nothing could be counted would read as a rate of zero. */
		if (pair->of_group != family->of_group || !counters || !counters->known ||
		    counters->blank_at > counters->valued_at)
			continue;

		uint64_t value = counters->values[family->which];

		put_series(out, prefix, family->name, row->labels, pair->labels);
		if (pair->of_group)
			put_seconds(out, value);
		else if (pair->scale == 1)
			fprintf(out, " %" PRIu64 "\n", value);
		else
			fprintf(out, " %.17g\n", (double)value * pair->scale);
	}
}

/* With a NULL family, CPU time. */
static void put_family(FILE *out, const struct prometheus *state, const struct family *family, bool of_rows)
{
	if (state->layout->lacks_times && (!family || family->of_group))
		return;

	char *prefix = of_rows ? mem_printf("grouptop_%s", view_name(state->view)) : mem_strdup("grouptop");
	const char *name = family ? family->name : "cpu_seconds_total";

	fprintf(out, "# HELP %s_%s %s\n", prefix, name, family ? family->help : "Time spent running tasks.");
	fprintf(out, "# TYPE %s_%s counter\n", prefix, name);
	if (!of_rows)
		put_row(out, state, prefix, family, &state->total);
	vec_each(row, &state->rows)
		if (of_rows && (*row)->shown)
			put_row(out, state, prefix, family, *row);
	if (of_rows && state->other.shown)
		put_row(out, state, prefix, family, &state->other);
	free(prefix);
}

void prometheus_print(const struct prometheus *state, FILE *out)
{
	if (!state->layout)
		return;
	fputs(state->gauges, out);
	for (int of_rows = 0; of_rows <= 1; of_rows++) {
		put_family(out, state, NULL, of_rows);
		for (size_t i = 0; i < ARRAY_SIZE(families); i++)
			put_family(out, state, &families[i], of_rows);
	}
}

static void add_gauge_head(char **text, const char *name, const char *help)
{
	mem_append(text, "# HELP grouptop_%s %s\n# TYPE grouptop_%s gauge\n", name, help, name);
}

/* Frees the labels. */
static void add_gauge(char **text, const char *name, char *labels, double value)
{
	mem_append(text, "grouptop_%s{%.*s} %.9g\n", name, (int)strlen(labels) - 1, labels, value);
	free(labels);
}

static void add_states(char **text, const struct report *report)
{
	const struct layout *layout = report->layout;

	add_gauge_head(text, "event_state", "How each event of the whole scope fared in the last interval.");
	for (int member = 0; member < (int)layout->members.n; member++) {
		char *labels = prometheus_pair_labels(layout, layout_group_of(layout, member), member, TYPE_ALL);

		prometheus_label(&labels, "state",
		                 count_state_name(report_count(report, &report->total, member, TYPE_ALL)->state));
		add_gauge(text, "event_state", labels, 1);
	}
}

static void add_snapshots(char **text, const struct report *report)
{
	const struct layout *layout = report->layout;
	bool any = false;

	for (int member = 0; member < (int)layout->members.n; member++) {
		const struct count *count = report_count(report, &report->total, member, TYPE_ALL);

		if (member_adds_up(&layout->members.at[member]) || !count_has_value(count->state))
			continue;
		if (!any)
			add_gauge_head(text, "snapshot",
			               "Events that are readings and not counts: the mean over the CPUs, or the "
			               "longest wait.");
		any = true;
		add_gauge(text, "snapshot",
		          prometheus_pair_labels(layout, layout_group_of(layout, member), member, TYPE_ALL),
		          (double)count->value * layout->members.at[member].scale);
	}
}

static void add_formulas(char **text, const struct report *report)
{
	const struct layout *layout = report->layout;
	char *states = NULL;

	add_gauge_head(text, "formula", "Metrics of the whole scope, over the last interval.");
	add_gauge_head(&states, "formula_state", "How far each value of grouptop_formula can be trusted.");
	vec_each(metric, report->metrics) {
		for (int type = TYPE_ALL; type < (layout->n_types > 1 ? layout->n_types : 0); type++) {
			struct metric_value result = metric_evaluate(report, &report->total, metric, type);

			if (!isfinite(result.value))
				continue;

			char *labels = prometheus_pair_labels(layout, metric->group, -1, type);

			prometheus_label(&labels, "name", metric->name);
			add_gauge(text, "formula", mem_strdup(labels), result.value);
			prometheus_label(&labels, "state", count_state_name(result.state));
			add_gauge(&states, "formula_state", labels, 1);
		}
	}
	mem_append(text, "%s", states);
	free(states);
}

char *prometheus_gauges(const struct prometheus *state, const struct report *report)
{
	char *text = NULL, *labels = NULL;

	prometheus_label(&labels, "version", VERSION);
	prometheus_label(&labels, "model", report->layout->model ?: "");
	prometheus_label(&labels, "scope", report->layout->scope ?: "");
	prometheus_label(&labels, "view", view_name(report->view));
	if (report->frame)
		prometheus_label(&labels, "attribution", source_kind_name(report->frame->source));
	add_gauge_head(&text, "info", "What is counted, and where.");
	add_gauge(&text, "info", labels, 1);
	if (report->frame) {
		add_gauge_head(&text, "last_interval_timestamp_seconds", "When the last interval ended.");
		mem_append(&text, "grouptop_last_interval_timestamp_seconds %.3f\n",
		           (double)report->frame->wall_ns / 1e9);
	}
	add_gauge_head(&text, "rows_left_out", "Rows that ran in the last interval and have no series of their own.");
	mem_append(&text, "grouptop_rows_left_out %zu\n", state->left_out);
	add_states(&text, report);
	add_snapshots(&text, report);
	if (report->metrics)
		add_formulas(&text, report);
	return text;
}
