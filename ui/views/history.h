/* The recent values of one row, for sparklines. Each interval is added up once, and then remembered. */
#pragma once

#include "monitor/monitor.h"
#include "table/cell.h"

#define HISTORY_MAX 60

struct history_point {
	uint64_t time_ns;
	double *values; /* CPU%, then the members, then the metrics; NaN where there is none */
};

/* Zeroed is empty. */
struct history {
	struct row_key key;
	struct query query;
	bool raw;
	size_t n_values;
	VEC(struct history_point) samples; /* the newest first */
	bool unfinished;                   /* it stopped so as not to keep a key waiting: update it again */
};

/* `report` is the one on show, and `query` what it was built with. Values are rates. */
void history_update(struct history *history, struct monitor *monitor, const struct report *report,
                    const struct query *query, struct row_key key, bool raw);
/* A column's value so many intervals ago. */
double history_value(const struct history *history, const struct layout *layout, struct column_id column, size_t back);
void history_clear(struct history *history);
