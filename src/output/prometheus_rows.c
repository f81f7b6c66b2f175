/* Which rows have series: the busiest that fit. One that loses its place keeps its counters, and resumes from them. */
#include "base/clock.h"
#include "output/prometheus_state.h"

/* Long enough for any scraper to see a row's last value. */
#define LINGER_NS (300 * NS_PER_SECOND)
#define REMEMBERED_PER_PLACE 32

void series_row_free(struct series_row *row)
{
	free(row->labels);
	vec_free(&row->counters);
}

bool prometheus_row_ran(const struct report *report, const struct row *row)
{
	for (int group = 0; group < (int)report->layout->groups.n; group++)
		if (report_coverage(report, row, group, TYPE_ALL)->time.enabled)
			return true;
	return row->cpu_ns > 0;
}

static uint64_t identity(enum view view, const char *labels)
{
	return hash_bytes(labels, strlen(labels)) + view;
}

/* Notes that the row is there, and gives its identity. A row that has never run is not worth a series. */
static uint64_t sight(struct prometheus *state, const struct report *report, const struct row *row)
{
	char *labels = prometheus_row_labels(row);
	uint64_t key = identity(report->view, labels);
	size_t at = index_find(&state->row_index, &key, sizeof(key));

	if (at == INDEX_NONE && (view_is_of_cpus(report->view) || prometheus_row_ran(report, row))) {
		at = index_add(&state->row_index, &key, sizeof(key), state->rows.n);
		*vec_push(&state->rows) = (struct series_row){ .labels = mem_strdup(labels), .view = report->view };
	}
	if (at != INDEX_NONE) {
		struct series_row *series = &state->rows.at[at];

		series->seen_ns = state->clock_ns;
		series->exited = row->exited;
		series->weight = MAX(series->weight, MIN(row->cpu_ns, INT64_MAX));
	}
	free(labels);
	return key;
}

/* A newcomer must be twice as busy to take a place, or rows of like weight would trade places all the time. */
static int by_claim(const void *left, const void *right)
{
	const struct series_row *a = left, *b = right;

	if (a->weight << a->shown != b->weight << b->shown)
		return COMPARE(b->weight << b->shown, a->weight << a->shown);
	return a->shown != b->shown ? COMPARE(b->shown, a->shown) : strcmp(a->labels, b->labels);
}

static int by_worth_remembering(const void *left, const void *right)
{
	const struct series_row *a = left, *b = right;

	if (a->shown != b->shown)
		return COMPARE(b->shown, a->shown);
	if (a->exited != b->exited)
		return COMPARE(a->exited, b->exited);
	return a->seen_ns != b->seen_ns ? COMPARE(b->seen_ns, a->seen_ns) : strcmp(a->labels, b->labels);
}

static void award_places(struct prometheus *state)
{
	/* One row's worth is kept for "(other)". */
	size_t places = PROMETHEUS_ROW_SERIES_MAX / (2 * state->live.n + 1), taken = 1, kept = 0;

	vec_sort(&state->rows, by_claim);
	vec_each(row, &state->rows) {
		row->shown = taken < places && row->view == state->view && state->clock_ns - row->seen_ns <= LINGER_NS;
		taken += row->shown;
		row->weight -= row->weight / 8;
	}
	vec_sort(&state->rows, by_worth_remembering);
	index_free(&state->row_index);
	vec_each(row, &state->rows) {
		if (row->shown || (row->counters.n && kept < places * REMEMBERED_PER_PLACE)) {
			uint64_t key = identity(row->view, row->labels);

			index_add(&state->row_index, &key, sizeof(key), kept);
			state->rows.at[kept++] = *row;
		} else {
			series_row_free(row);
		}
	}
	state->rows.n = kept;
}

struct series_row **prometheus_choose_rows(struct prometheus *state, const struct report *report)
{
	struct series_row **chosen = mem_alloc(report->rows.n, sizeof(*chosen));
	uint64_t *keys = mem_alloc(report->rows.n, sizeof(*keys));

	for (size_t i = 0; i < report->rows.n; i++)
		if (report->rows.at[i].key.kind != ROW_OTHER)
			keys[i] = sight(state, report, &report->rows.at[i]);
	award_places(state);
	for (size_t i = 0; i < report->rows.n; i++) {
		size_t at = index_find(&state->row_index, &keys[i], sizeof(*keys));

		if (at != INDEX_NONE && state->rows.at[at].shown)
			chosen[i] = &state->rows.at[at];
	}
	free(keys);
	return chosen;
}
