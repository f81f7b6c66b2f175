#include "frame/breakdown.h"

#include "frame/aggr.h"

#include <math.h>

static int compare_breakdowns(const void *left, const void *right)
{
	const struct breakdown *a = left, *b = right;
	int order = a->key.kind >= BREAKDOWN_PREEMPTOR ? COMPARE(b->ns, a->ns) ?: COMPARE(b->count, a->count) : 0;

	return order ?: COMPARE(a->key.what, b->key.what) ?: COMPARE(a->key.object, b->key.object);
}

struct breakdown_rows {
	struct index by_key;
	VEC(VEC(size_t)) places; /* for each row, those of its breakdowns in the frame */
};

/* The view is the same for all, and an index's keys may have no padding. */
struct packed_key {
	uint64_t id, start, kind;
};

static struct packed_key pack(struct row_key key)
{
	return key.kind == ROW_TOTAL ? (struct packed_key){ .kind = ROW_TOTAL }
	                             : (struct packed_key){ key.id, key.start, key.kind };
}

static void add_to_row(struct breakdown_rows *rows, struct row_key key, size_t place)
{
	struct packed_key packed = pack(key);
	size_t at = index_add(&rows->by_key, &packed, sizeof(packed), rows->places.n);

	if (at == rows->places.n)
		(void)vec_push(&rows->places);
	*vec_push(&rows->places.at[at]) = place;
}

struct breakdown_rows *breakdown_rows_new(const struct report *report)
{
	struct breakdown_rows *rows = mem_alloc(1, sizeof(*rows));
	const struct frame *frame = report->frame;
	row_keys keys = { 0 };

	for (size_t place = 0; place < frame->breakdowns.n; place++) {
		struct slice_key slice = task_slice(frame->breakdowns.at[place].key.id);

		slice.cgroup = frame->breakdowns.at[place].key.cgroup;
		if (!aggr_is_within(frame, &slice, report->within))
			continue;
		aggr_list_rows(&keys, frame, &slice, report->view);
		vec_each(key, &keys)
			add_to_row(rows, *key, place);
	}
	vec_free(&keys);
	return rows;
}

void breakdown_rows_free(struct breakdown_rows *rows)
{
	vec_each(places, &rows->places)
		vec_free(places);
	vec_free(&rows->places);
	index_free(&rows->by_key);
	free(rows);
}

breakdowns breakdown_rows_list(const struct breakdown_rows *rows, const struct report *report, const struct row *row,
                               enum breakdown_kind kind)
{
	struct packed_key packed = pack(row->key);
	size_t found = index_find(&rows->by_key, &packed, sizeof(packed));
	breakdowns list = { 0 };

	if (found == INDEX_NONE)
		return list;
	vec_each(place, &rows->places.at[found]) {
		const struct breakdown *each = &report->frame->breakdowns.at[*place];

		if (each->key.kind == kind && (each->count || each->ns))
			*vec_push(&list) = *each;
	}
	return list;
}

breakdowns breakdown_of_threads(const struct report *report, const struct row *row, enum breakdown_kind kind)
{
	struct breakdown_rows *rows = breakdown_rows_new(report);
	breakdowns list = breakdown_rows_list(rows, report, row, kind);

	breakdown_rows_free(rows);
	return list;
}

void breakdown_merge(struct breakdown *into, const struct breakdown *more)
{
	bool is_first = !into->count && !into->ns;

	into->pid = is_first || into->pid == more->pid ? more->pid : 0;
	into->tid = is_first || into->tid == more->tid ? more->tid : 0;
	into->count += more->count;
	into->ns = add_unless_unknown(into->ns, more->ns);
	into->longest_ns = MAX(into->longest_ns, more->longest_ns);
	into->is_estimate |= more->is_estimate;
	into->is_deadlocked |= more->is_deadlocked;
	memcpy(into->name, more->name, sizeof(into->name));
}

breakdowns breakdowns_sum(const breakdowns *list, unsigned grouping)
{
	breakdowns sums = { 0 };
	struct index by_key = { 0 };

	vec_each(each, list) {
		struct breakdown_key key = { .kind = each->key.kind,
			                     .what = grouping & GROUP_BY_WHAT ? each->key.what : 0,
			                     .object = grouping & GROUP_BY_OBJECT ? each->key.object : 0 };
		size_t at = index_add(&by_key, &key, sizeof(key), sums.n);

		if (!sums.at || at == sums.n)
			vec_push(&sums)->key = key;
		breakdown_merge(&sums.at[at], each);
	}
	index_free(&by_key);
	vec_sort(&sums, compare_breakdowns);
	return sums;
}

breakdowns breakdown_of_row(const struct report *report, const struct row *row, enum breakdown_kind kind)
{
	breakdowns list = breakdown_of_threads(report, row, kind), sums = breakdowns_sum(&list, GROUP_BY_WHAT);

	vec_free(&list);
	return sums;
}

const char *breakdown_name(const struct breakdown *breakdown)
{
	static const char *const causes[CAUSES_END - CAUSE_OTHER] = { "(other)",   "(timer)",   "(disk)",
		                                                      "(network)", "(waiting)", "(throttled)" };

	return breakdown_is_of_task(breakdown) ? breakdown->name : causes[breakdown->key.what - CAUSE_OTHER];
}

uint64_t breakdown_bucket_ns(unsigned bucket)
{
	return bucket < 3 * BUCKETS_PER_DOUBLING ? 0
	                                         : (uint64_t)(BUCKETS_PER_DOUBLING + bucket % BUCKETS_PER_DOUBLING)
	                                                   << (bucket / BUCKETS_PER_DOUBLING - 2);
}

/* Where their time is not known, the middle of the bucket. */
static double mean_wait(const struct breakdown *bucket)
{
	unsigned next = MIN(bucket->key.what + 1, BREAKDOWN_BUCKETS - 1);

	if (bucket->ns == COUNT_UNKNOWN)
		return ((double)breakdown_bucket_ns(bucket->key.what) + (double)breakdown_bucket_ns(next)) / 2;
	return (double)bucket->ns / (double)bucket->count;
}

double breakdown_percentile(const breakdowns *buckets, double share)
{
	double all = 0, so_far = 0;

	vec_each(bucket, buckets)
		all += (double)bucket->count;
	vec_each(bucket, buckets) {
		so_far += (double)bucket->count;
		if (bucket->count && so_far >= share * all)
			return mean_wait(bucket);
	}
	return NAN;
}
