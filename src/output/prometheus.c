/* Adding intervals up into counters. */
#include "output/prometheus_state.h"

/* Past so many pairs of groups that are no longer counted, everything starts again, as after a restart. */
#define RETIRED_PAIRS_MAX 1024

struct prometheus *prometheus_new(void)
{
	return mem_alloc(1, sizeof(struct prometheus));
}

static void clear(struct prometheus *state)
{
	layout_unref(state->layout);
	vec_each(pair, &state->pairs)
		free(pair->labels);
	prometheus_forget_rows(state);
	series_row_free(&state->total);
	series_row_free(&state->other);
	vec_free(&state->pairs);
	vec_free(&state->live);
	index_free(&state->pair_index);
	free(state->gauges);
	*state = (struct prometheus){ 0 };
}

void prometheus_free(struct prometheus *state)
{
	if (state)
		clear(state);
	free(state);
}

static void add_pair(struct prometheus *state, int group, int member, int type)
{
	char *labels = prometheus_pair_labels(state->layout, group, member, type);
	uint64_t key = hash_bytes(labels, strlen(labels));
	size_t at = index_add(&state->pair_index, &key, sizeof(key), state->pairs.n);
	double scale = member < 0 ? 1 : state->layout->members.at[member].scale;

	if (at == state->pairs.n)
		*vec_push(&state->pairs) = (struct series_pair){ labels, member < 0, scale };
	else
		free(labels);
	*vec_push(&state->live) = at;
}

static void adopt_layout(struct prometheus *state, struct layout *layout)
{
	if (state->pairs.n > state->live.n + RETIRED_PAIRS_MAX)
		clear(state);
	layout_unref(state->layout);
	state->layout = layout_ref(layout);
	state->live.n = 0;
	for (int type = TYPE_ALL; type < layout->n_types; type++) {
		for (int member = 0; member < (int)layout->members.n; member++)
			add_pair(state, layout_group_of(layout, member), member, type);
		for (int group = 0; group < (int)layout->groups.n; group++)
			add_pair(state, group, -1, type);
	}
}

static void grow(uint64_t *counter, uint64_t more)
{
	*counter += MIN(more, UINT64_MAX - *counter);
}

/* A member's or a group's part in one interval. */
struct step {
	uint64_t values[2];
	enum count_state state;
};

static struct step step_of(const struct report *report, const struct row *row, size_t place, int type)
{
	size_t members = report->layout->members.n;

	if (place < members) {
		const struct count *count = report_count(report, row, (int)place, type);

		return (struct step){ { count->value, count->raw }, count->state };
	}

	const struct coverage *coverage = report_coverage(report, row, (int)(place - members), type);

	/* The times of a starved group are known, and are what shows that it starves. */
	return (struct step){ { coverage->time.enabled, coverage->time.running },
		              coverage->state == COUNT_STARVED ? COUNT_COUNTED : coverage->state };
}

static void advance(const struct prometheus *state, struct counters *counters, struct step step)
{
	if (!count_has_value(step.state)) {
		counters->blank_at = state->intervals;
		return;
	}
	counters->known = true;
	if (step.state != COUNT_IDLE && step.state != COUNT_ELSEWHERE)
		counters->valued_at = state->intervals;
	grow(&counters->values[0], step.values[0]);
	grow(&counters->values[1], step.values[1]);
}

/* A count goes to the core types' series, or else to that of no type, and never to both: sum() must be the whole. */
static void add_place(const struct prometheus *state, struct series_row *series, const struct report *report,
                      const struct row *row, size_t place)
{
	if (place < report->layout->members.n && !member_adds_up(&report->layout->members.at[place]))
		return;

	struct step whole = step_of(report, row, place, TYPE_ALL);
	bool typed = !count_has_value(whole.state);

	for (int type = 0; type < report->layout->n_types; type++)
		typed |= count_has_value(step_of(report, row, place, type).state);
	if (!typed || !count_has_value(whole.state))
		advance(state, &series->counters.at[prometheus_pair(state, TYPE_ALL, place)], whole);
	for (int type = 0; typed && type < report->layout->n_types; type++)
		if (row->type == TYPE_ALL || row->type == type)
			advance(state, &series->counters.at[prometheus_pair(state, type, place)],
			        step_of(report, row, place, type));
}

static void add_row(const struct prometheus *state, struct series_row *series, const struct report *report,
                    const struct row *row)
{
	while (series->counters.n < state->pairs.n)
		(void)vec_push(&series->counters);
	series->shown = true;
	grow(&series->cpu_ns, row->cpu_ns);
	for (size_t place = 0; place < report->layout->members.n + report->layout->groups.n; place++)
		add_place(state, series, report, row, place);
}

void prometheus_add(struct prometheus *state, const struct report *report)
{
	if (report->layout != state->layout)
		adopt_layout(state, report->layout);
	if (!state->other.labels)
		prometheus_label(&state->other.labels, "name", "(other)");
	state->view = state->other.view = report->view;
	state->intervals++;
	grow(&state->clock_ns, report->interval_ns);
	add_row(state, &state->total, report, &report->total);

	struct series_row **series = prometheus_choose_rows(state, report);

	state->left_out = 0;
	for (size_t i = 0; i < report->rows.n; i++) {
		const struct row *row = &report->rows.at[i];
		bool is_other = row->key.kind == ROW_OTHER;

		if (series[i]) {
			add_row(state, series[i], report, row);
		} else if (is_other || report_row_is_active(report, row)) {
			state->left_out += !is_other;
			/* A cgroup's counts are in its parent's series already. */
			if (is_other || report->view != VIEW_CGROUP)
				add_row(state, &state->other, report, row);
		}
	}
	free(series);
	free(state->gauges);
	state->gauges = prometheus_gauges(state, report);
}
