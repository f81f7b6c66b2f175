/* One column's total through a recording, read a little at a time so that no key has to wait. */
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

/* What it is of. */
struct overview_subject {
	struct column_id column;
	struct overview_rows rows;
	bool is_of_findings; /* in place of those: the time at stake in each interval's first finding, in percent of it
	                      */
	struct time_range range;
};

/* Zeroed is none. */
struct overview {
	struct overview_subject subject; /* it owns the filter */
	struct series series;
	struct series gaps; /* a value at the end of each stretch that was not recorded */
	size_t n_gaps;
	enum count_state state; /* the least trusted of its values */
	bool is_done;
	/* Times of day, from the epoch, once it is done; or 0. A suspend moves them against the run's own time. */
	struct {
		uint64_t start, end, lowest, highest;
	} wall_ns;

	struct layout *layout; /* that the column is of */
	char *formula;         /* the name of its metric */
	struct query query;
	uint64_t read_until_ns, duration_ns; /* the recording's, which in a folder grows */
	struct excerpt excerpt;
	metric_defs formulas;
	bindings bindings;
};

/* Starts again, unless it is of this, in such a report, already. `formulas` are the user's. */
void overview_choose(struct overview *overview, const struct excerpt *whole, const metric_defs *formulas,
                     const struct report *report, struct overview_subject subject);
/* Its column in a report, by its name where that has other groups. Zeroed if there is none such. */
struct column_id overview_column(const struct overview *overview, const struct report *report);
/* Reads on until it is done, or until this time on the monotonic clock. */
void overview_work(struct overview *overview, uint64_t deadline_ns);
void overview_free(struct overview *overview);
