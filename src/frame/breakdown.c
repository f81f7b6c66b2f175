#include "frame/breakdown.h"

#include "frame/aggr.h"

#include <math.h>

static int compare_breakdowns(const void *left, const void *right)
{
	const struct breakdown *a = left, *b = right;
	int order = a->key.kind >= BREAKDOWN_PREEMPTOR ? COMPARE(b->ns, a->ns) ?: COMPARE(b->count, a->count) : 0;

	return order ?: COMPARE(a->key.what, b->key.what);
}

static bool is_in_row(const struct report *report, const struct row *row, const struct breakdown_key *key)
{
	struct slice_key slice = task_slice(key->id);

	/* Spares the look-ups below where every row is asked for. */
	if (row->key.kind == ROW_PLAIN && row->key.view <= VIEW_THREAD &&
	    row->key.id != (uint32_t)(row->key.view == VIEW_THREAD ? key->id.tid : key->id.pid))
		return false;
	slice.cgroup = key->cgroup;
	return aggr_is_within(report->frame, &slice, row->key) && aggr_is_within(report->frame, &slice, report->within);
}

breakdowns breakdown_of_row(const struct report *report, const struct row *row, enum breakdown_kind kind)
{
	breakdowns sums = { 0 };
	struct index by_what = { 0 };

	vec_each(each, &report->frame->breakdowns) {
		if (each->key.kind != kind || !is_in_row(report, row, &each->key))
			continue;

		size_t at = index_add(&by_what, &each->key.what, sizeof(each->key.what), sums.n);

		if (!sums.at || at == sums.n)
			vec_push(&sums)->key = (struct breakdown_key){ .kind = kind, .what = each->key.what };
		sums.at[at].count += each->count;
		sums.at[at].ns += each->ns;
		memcpy(sums.at[at].name, each->name, sizeof(each->name));
	}
	index_free(&by_what);
	vec_sort(&sums, compare_breakdowns);
	return sums;
}

uint64_t breakdown_bucket_ns(unsigned bucket)
{
	return bucket < 3 * BUCKETS_PER_DOUBLING ? 0
	                                         : (uint64_t)(BUCKETS_PER_DOUBLING + bucket % BUCKETS_PER_DOUBLING)
	                                                   << (bucket / BUCKETS_PER_DOUBLING - 2);
}

double breakdown_percentile(const breakdowns *buckets, double share)
{
	double all = 0, so_far = 0;

	vec_each(bucket, buckets)
		all += (double)bucket->count;
	vec_each(bucket, buckets) {
		so_far += (double)bucket->count;
		if (bucket->count && so_far >= share * all)
			return (double)bucket->ns / (double)bucket->count;
	}
	return NAN;
}
