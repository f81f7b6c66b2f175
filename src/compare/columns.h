/* A report's members and metrics as one list, under names by which another run or recording can be matched to them. */
#pragma once

#include "metric/metric.h"

#define DURATION_NAME "duration_time"

struct named_column {
	char *name;                  /* the second of one name is "name#2" */
	const struct member *member; /* one of the two is NULL */
	const struct metric *metric;
	int index; /* of the member */
	int depth; /* in the top-down tree */
};

typedef VEC(struct named_column) named_columns;

/* The top-down tree, and then group by group; chosen metrics go before their inputs. duration_time is left out. */
named_columns named_columns_of(const struct report *report);
/* The one that counts the same as another report's; or NULL. */
const struct named_column *named_columns_find_like(const named_columns *columns, const struct named_column *model);
void named_columns_free(named_columns *columns);

/* Over all core types. A member's is in its unit, and not a rate. */
struct metric_value named_column_value(const struct named_column *column, const struct report *report,
                                       const struct row *row);
const char *named_column_unit(const struct named_column *column);
/* 1 where more is worse, -1 where it is better, and 0 where that is not known. */
int named_column_sense(const struct named_column *column);
