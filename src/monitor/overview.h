/* One column's total through the whole of a recorded file, read a little at a time so that no key has to wait. */
#pragma once

#include "metric/bindings.h"
#include "monitor/excerpt.h"
#include "table/cell.h"
#include "table/series.h"

/* Whose total it is: that of one row, else of those that a filter keeps, else of all. */
struct overview_rows {
	struct row_key row; /* or a ROW_TOTAL */
	const char *filter; /* or NULL */
	bool fold, inner_ids;
};

/* Zeroed is none. */
struct overview {
	struct column_id column;
	struct series series;
	enum count_state state; /* the least trusted of its values */
	bool is_done;
	/* Times of day, from the epoch, once it is done; or 0. A suspend moves them against the run's own time. */
	struct {
		uint64_t start, end, lowest, highest;
	} wall_ns;

	struct layout *layout; /* that the column is of */
	char *formula;         /* the name of its metric */
	struct query query;
	struct overview_rows rows; /* it owns the filter */
	struct excerpt excerpt;
	metric_defs formulas;
	bindings bindings;
};

/* Starts again, unless it is of this column of such a report already. `formulas` are the user's. */
void overview_choose(struct overview *overview, const struct excerpt *whole, const metric_defs *formulas,
                     const struct report *report, struct column_id column, struct overview_rows rows);
/* Reads on until it is done, or until this time on the monotonic clock. */
void overview_work(struct overview *overview, uint64_t deadline_ns);
void overview_free(struct overview *overview);
