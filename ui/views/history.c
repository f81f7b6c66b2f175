#include "ui/views/history.h"

#include "base/clock.h"

#include <math.h>

#define WORK_NS (15 * NS_PER_MS)

void history_clear(struct history *history)
{
	vec_each(sample, &history->samples)
		free(sample->values);
	vec_free(&history->samples);
	*history = (struct history){ 0 };
}

/* The cheapest query that gives the same row: where it can, one that makes no others. */
static struct query query_for(const struct query *shown, struct row_key key)
{
	struct query query = *shown;
	bool narrowed = shown->has_within && !(key.kind == ROW_PLAIN && shown->within.view <= VIEW_THREAD);

	if (key.kind == ROW_TOTAL && query.view <= VIEW_THREAD) {
		query.view = VIEW_CGROUP;
	} else if (key.kind != ROW_TOTAL && !narrowed) {
		query.has_within = true;
		query.within = key;
	}
	query.fold = key.kind == ROW_FOLDED;
	return query;
}

static double *measure(const struct history *history, struct frame *frame, const metrics *bound)
{
	struct report *report = report_build(frame, bound, &history->query);
	const struct row *row = history->key.kind == ROW_TOTAL ? &report->total : report_find(report, history->key);
	const struct cell_format format = { .raw = history->raw };
	double *values = mem_alloc(history->n_values, sizeof(*values));
	int n_members = (int)frame->layout->members.n;

	for (int i = 0; i < (int)history->n_values; i++) {
		struct column_id column = { COLUMN_CPU, 0, TYPE_ALL };

		if (i > n_members)
			column = (struct column_id){ COLUMN_METRIC, i - 1 - n_members, TYPE_ALL };
		else if (i > 0)
			column = (struct column_id){ COLUMN_MEMBER, i - 1, TYPE_ALL };
		values[i] = row ? cell_value(report, row, column, &format).value : NAN;
	}
	report_free(report);
	return values;
}

static double *take_known(struct history *old, uint64_t time_ns)
{
	vec_each(sample, &old->samples) {
		double *values = sample->values;

		if (sample->time_ns == time_ns && values) {
			sample->values = NULL;
			return values;
		}
	}
	return NULL;
}

static bool is_same_subject(const struct history *a, const struct history *b)
{
	return row_key_equal(a->key, b->key) && a->query.has_within == b->query.has_within &&
	       row_key_equal(a->query.within, b->query.within) && a->raw == b->raw && a->n_values == b->n_values;
}

void history_update(struct history *history, struct monitor *monitor, const struct report *report,
                    const struct query *query, struct row_key key, bool raw)
{
	struct history old = *history;
	uint64_t deadline = clock_now() + WORK_NS;

	*history = (struct history){ .key = key,
		                     .query = query_for(query, key),
		                     .raw = raw,
		                     .n_values = 1 + report->layout->members.n + report->metrics->n };
	if (!is_same_subject(history, &old))
		history_clear(&old);
	for (size_t back = 0; back < HISTORY_MAX; back++) {
		struct frame *frame = monitor_frame(monitor, back);

		if (!frame || !layout_equal(frame->layout, report->layout))
			break;

		double *values = take_known(&old, frame->time_ns);

		if (!values && !history->unfinished) {
			values = measure(history, frame, report->metrics);
			history->unfinished = clock_now() > deadline;
		}
		*vec_push(&history->samples) = (struct history_point){ frame->time_ns, values };
	}
	history_clear(&old);
}

double history_value(const struct history *history, const struct layout *layout, struct column_id column, size_t back)
{
	size_t at = column.kind == COLUMN_CPU ? 0 : 1 + (size_t)column.index;

	at += column.kind == COLUMN_METRIC ? layout->members.n : 0;
	return back < history->samples.n && history->samples.at[back].values ? history->samples.at[back].values[at]
	                                                                     : NAN;
}
