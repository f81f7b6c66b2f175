/* What a column stands for, and its value and text on one row. Headers, sorting and cells all start from here. */
#pragma once

#include "metric/metric.h"
#include "table/line.h"
#include "table/number.h"

/* In place of a core type: that of the line, where types are stacked. */
#define TYPE_OF_LINE (-2)

enum column_kind {
	COLUMN_NONE,
	/* These say which row it is, and stay while the rest scrolls. */
	COLUMN_ID,
	COLUMN_USER,
	COLUMN_NAME,
	COLUMN_DETAIL,
	COLUMN_STATE,
	COLUMN_CPU,
	COLUMN_FIELD, /* of task_fields.h */
	COLUMN_THROTTLED,
	COLUMN_CGROUP_FIELD, /* of cgroup_fields.h */
	COLUMN_LIFE,         /* a bar of when the row's process lived */
	COLUMN_TYPE,
	/* These stand under a group or a core type. */
	COLUMN_BAR,
	COLUMN_TIME,
	COLUMN_MEMBER,
	COLUMN_METRIC,
	COLUMN_MUX,
};

struct column_id {
	enum column_kind kind;
	int index; /* of the member, the metric or the field; or the group for MUX and the bar */
	int type;
};

struct cell_format {
	const struct glyphs *glyphs;
	bool totals;           /* what was counted in the report, rather than per second */
	bool exact;            /* every digit */
	bool within_error;     /* no digit after the first that its error moves; "?" where that is a guess */
	bool raw;              /* not scaled for multiplexing */
	bool inner_ids;        /* ids as a nested PID namespace sees them */
	bool whole_shares;     /* shares of time in whole percent, or with `totals` as times */
	bool shares;           /* members as a share of the total row */
	const bool *estimates; /* by member within its group: those whose costs are estimates; or NULL */
};

struct cell {
	struct number shown;
	enum style style;
};

/* The value is NaN where there is none, and for columns of text. */
struct metric_value cell_value(const struct report *report, const struct row *row, struct column_id column,
                               const struct cell_format *format);
/* The error of that value, as a share of it; NaN where it has none. */
struct metric_error cell_error(const struct report *report, const struct row *row, struct column_id column,
                               const struct cell_format *format);
/* For columns of numbers. A state's word becomes "?" where it is wider than `width`. */
struct cell cell_text(const struct report *report, const struct row *row, struct column_id column,
                      const struct cell_format *format, int width);
/* A value of such a column, with no mark. */
struct number cell_number(const struct report *report, struct column_id column, double value,
                          const struct cell_format *format);
/* For columns of text but COLUMN_TYPE: any bytes. */
const char *cell_words(const struct report *report, const struct row *row, enum column_kind kind);
bool column_is_text(enum column_kind kind);
/* The group that a member, a metric or a MUX stands under. */
int column_group(const struct report *report, struct column_id column);
/* Before a value, or in place of one. Empty for `counted`. */
const char *cell_mark(enum count_state state, const struct glyphs *glyphs);

static inline bool column_id_equal(struct column_id a, struct column_id b)
{
	return a.kind == b.kind && a.index == b.index && a.type == b.type;
}

static inline bool metric_shows_time(const struct metric *metric, const struct cell_format *format)
{
	return metric->is_time_share && format->whole_shares && format->totals;
}
