/* A row's waits by length, by who ended them and by who had its CPU; and its system calls. */
#pragma once

#include "frame/report.h"

typedef VEC(struct breakdown) breakdowns;

/* Which parts of their keys tell the sums apart. */
enum breakdown_grouping {
	GROUP_BY_WHAT = 1,
	GROUP_BY_OBJECT = 2,
};

/* Those of the row's threads, each by itself. */
breakdowns breakdown_of_threads(const struct report *report, const struct row *row, enum breakdown_kind kind);
/* Buckets come in rising order, and others have the most time first. */
breakdowns breakdowns_sum(const breakdowns *list, unsigned grouping);
/* Both steps, by `what`. */
breakdowns breakdown_of_row(const struct report *report, const struct row *row, enum breakdown_kind kind);

/* The first step for many rows: the frame's breakdowns are sorted into the report's rows just once. */
struct breakdown_rows *breakdown_rows_new(const struct report *report);
breakdowns breakdown_rows_list(const struct breakdown_rows *rows, const struct report *report, const struct row *row,
                               enum breakdown_kind kind);
void breakdown_rows_free(struct breakdown_rows *rows);

/* Adds its numbers. The ids stay only while they agree. */
void breakdown_merge(struct breakdown *into, const struct breakdown *more);
/* That of its task or call; or "(timer)" and the like. */
const char *breakdown_name(const struct breakdown *breakdown);

/* For a preemptor or a waker. */
static inline bool breakdown_is_of_task(const struct breakdown *breakdown)
{
	return breakdown->key.what < CAUSE_OTHER || breakdown->key.what >= CAUSES_END;
}

static inline bool breakdown_is_cause(const struct breakdown *breakdown)
{
	return breakdown->key.kind == BREAKDOWN_PREEMPTOR || breakdown->key.kind == BREAKDOWN_WAKER;
}

/* The shortest wait that falls in a bucket. */
uint64_t breakdown_bucket_ns(unsigned bucket);
/* For buckets: the mean wait of that in which this share of all waits is reached. It is within a quarter of the truth.
 */
double breakdown_percentile(const breakdowns *buckets, double share);
