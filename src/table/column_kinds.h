/* One row for each kind of column: its name, and how it gets its value and its text. For this folder only. */
#pragma once

#include "table/cell.h"

/* One cell of a table. */
struct cell_place {
	const struct report *report;
	const struct row *row; /* NULL where only a number is to be written */
	struct column_id column;
	const struct cell_format *format;
	int width; /* the room for a number and its mark */
	bool is_marked;
};

struct column_kind_row {
	const char *name; /* NULL where the column has that of its member, metric or field */
	/* For columns of numbers. */
	struct metric_value (*value)(const struct cell_place *place);
	struct number (*number)(const struct cell_place *place, double value);
	/* For columns of text: any bytes, or NULL. */
	const char *(*words)(const struct cell_place *place);
};

extern const struct column_kind_row column_kinds[];

/* Of a value in the report's interval. */
double report_per_second(const struct report *report, double value);
