/*
 * Which rows have series: the busiest that fit. One that loses its place keeps its counters, and resumes from them.
 * An interval looks at its own rows and at the places, never at all the rows that are remembered.
 */
#include "base/clock.h"
#include "output/prometheus_state.h"

#include <math.h>

/* Long enough for any scraper to see a row's last value. */
#define LINGER_NS (300 * NS_PER_SECOND)
#define REMEMBERED_PER_PLACE 32
/* How many more gather before any is forgotten, so that the cost of forgetting is spread over them. */
#define SURPLUS_PER_PLACE 16
/* What is left of a row's weight after one more interval. */
#define DECAY 0.875

/* A row of the report that has no place. */
struct contender {
	const struct row *row;
	char *labels; /* owned */
	uint64_t key;
	double claim;
};

typedef VEC(struct contender) contenders;

void series_row_free(struct series_row *row)
{
	free(row->labels);
	vec_free(&row->counters);
}

static struct series_row *find(const struct prometheus *state, uint64_t key)
{
	size_t at = index_find(&state->row_index, &key, sizeof(key));

	return at == INDEX_NONE ? NULL : state->rows.at[at];
}

/* The base 2 logarithm of a weight. In place of all old weights decaying, each interval's count for more. */
static double claim_of(const struct prometheus *state, const struct row *row)
{
	return log2((double)row->cpu_ns) - (double)state->intervals * log2(DECAY);
}

static void note_seen(const struct prometheus *state, struct series_row *series, const struct row *row)
{
	series->seen_ns = state->clock_ns;
	series->exited = row->exited;
	series->claim = fmax(series->claim, claim_of(state, row));
}

/* Notes that the row is there, and gives its key. A row that has never run is not worth a series. */
static uint64_t sight(struct prometheus *state, const struct report *report, const struct row *row, contenders *waiting)
{
	char *labels = prometheus_row_labels(row);
	uint64_t key = hash_bytes(labels, strlen(labels)) + report->view;
	struct series_row *series = find(state, key);

	if (series)
		note_seen(state, series, row);
	if (series ? !series->shown : view_is_of_cpus(report->view) || report_row_is_active(report, row))
		*vec_push(waiting) =
			(struct contender){ row, labels, key, series ? series->claim : claim_of(state, row) };
	else
		free(labels);
	return key;
}

static void sift_down(series_rows *heap, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < heap->n; at = child) {
		struct series_row *parent = heap->at[at];

		child += child + 1 < heap->n && heap->at[child + 1]->claim < heap->at[child]->claim;
		if (parent->claim <= heap->at[child]->claim)
			return;
		heap->at[at] = heap->at[child];
		heap->at[child] = parent;
	}
}

static void unseat_weakest(series_rows *heap)
{
	heap->at[0]->shown = false;
	heap->at[0] = heap->at[--heap->n];
	sift_down(heap, 0);
}

static void unseat_departed(struct prometheus *state)
{
	series_rows *placed = &state->placed;

	for (size_t i = placed->n; i-- > 0;) {
		struct series_row *row = placed->at[i];

		if (row->view != state->view || state->clock_ns - row->seen_ns > LINGER_NS) {
			row->shown = false;
			placed->at[i] = placed->at[--placed->n];
		}
	}
}

static struct series_row *seat(struct prometheus *state, const struct contender *contender)
{
	struct series_row *series = find(state, contender->key);

	if (!series) {
		series = mem_alloc(1, sizeof(*series));
		*series = (struct series_row){ .labels = mem_strdup(contender->labels),
			                       .key = contender->key,
			                       .view = state->view,
			                       .claim = contender->claim };
		index_add(&state->row_index, &series->key, sizeof(series->key), state->rows.n);
		*vec_push(&state->rows) = series;
	}
	note_seen(state, series, contender->row);
	series->shown = true;
	return series;
}

static int by_claim(const void *left, const void *right)
{
	const struct contender *a = left, *b = right;

	return COMPARE(b->claim, a->claim) ?: strcmp(a->labels, b->labels);
}

/* A newcomer must be twice as busy to take a place, or rows of like weight would trade places all the time. */
static void award_places(struct prometheus *state, contenders *waiting, size_t places)
{
	series_rows *holders = &state->placed, winners = { 0 };

	unseat_departed(state);
	if (holders->n + waiting->n > places)
		for (size_t i = holders->n / 2; i-- > 0;)
			sift_down(holders, i);
	while (holders->n > places)
		unseat_weakest(holders);
	vec_sort(waiting, by_claim);
	vec_each(contender, waiting) {
		const struct series_row *twin = find(state, contender->key);

		/* Two tasks that had one id and one name in turn share a series. */
		if (twin && twin->shown)
			continue;
		if (holders->n + winners.n == places) {
			if (!holders->n || contender->claim <= holders->at[0]->claim + 1)
				break;
			unseat_weakest(holders);
		}
		*vec_push(&winners) = seat(state, contender);
	}
	vec_each(winner, &winners)
		*vec_push(holders) = *winner;
	vec_free(&winners);
}

static int by_worth_remembering(const void *left, const void *right)
{
	const struct series_row *a = *(struct series_row *const *)left, *b = *(struct series_row *const *)right;

	return COMPARE(b->shown, a->shown)
	               ?: COMPARE(a->exited, b->exited)
	               ?: COMPARE(b->seen_ns, a->seen_ns)
	                  ?: COMPARE(a->key, b->key);
}

static void forget_all_but(struct prometheus *state, size_t kept)
{
	vec_sort(&state->rows, by_worth_remembering);
	while (state->rows.n > kept) {
		series_row_free(state->rows.at[--state->rows.n]);
		free(state->rows.at[state->rows.n]);
	}
	index_free(&state->row_index);
	for (size_t i = 0; i < state->rows.n; i++)
		index_add(&state->row_index, &state->rows.at[i]->key, sizeof(uint64_t), i);
}

void prometheus_forget_rows(struct prometheus *state)
{
	forget_all_but(state, 0);
	vec_free(&state->rows);
	vec_free(&state->placed);
}

struct series_row **prometheus_choose_rows(struct prometheus *state, const struct report *report)
{
	struct series_row **chosen = mem_alloc(report->rows.n, sizeof(*chosen));
	uint64_t *keys = mem_alloc(report->rows.n, sizeof(*keys));
	/* One row's worth is kept for "(other)". */
	size_t places = MAX(PROMETHEUS_ROW_SERIES_MAX / (2 * state->live.n + 1), 1) - 1;
	contenders waiting = { 0 };

	for (size_t i = 0; i < report->rows.n; i++)
		if (report->rows.at[i].key.kind != ROW_OTHER)
			keys[i] = sight(state, report, &report->rows.at[i], &waiting);
	award_places(state, &waiting, places);
	if (state->rows.n > places * (REMEMBERED_PER_PLACE + SURPLUS_PER_PLACE))
		forget_all_but(state, places * REMEMBERED_PER_PLACE);
	for (size_t i = 0; i < report->rows.n; i++) {
		struct series_row *series = find(state, keys[i]);

		chosen[i] = series && series->shown ? series : NULL;
	}
	vec_each(contender, &waiting)
		free(contender->labels);
	vec_free(&waiting);
	free(keys);
	return chosen;
}
