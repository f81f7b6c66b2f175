/* --sort and --top: which of a report's rows batch output has, and in what order. */
#pragma once

#include "table/cell.h"

/* Fails, with the names that there are, unless `name` is NULL or that of a column. */
int ranking_check(const struct report *report, const char *name, struct error *error);
/* That column; COLUMN_NONE if there is none. */
struct column_id ranking_column(const struct report *report, const char *name);
/* Orders the rows by that column, or else by CPU time, and keeps so many; with 0, all that did anything. */
void ranking_apply(struct report *report, const char *name, uint64_t top);
/* With no --sort: CPU time, or weighted_time where that is counted. */
struct column_id ranking_default(const struct report *report);
