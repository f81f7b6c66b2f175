#include "table/flame.h"

#include "compare/profile_diff.h"

#include <math.h>

#define CHILDREN 1       /* the second of the report's groups */
#define SCALE_SHARE 0.01 /* narrower boxes have too few samples to set the scale */
#define KERNEL_HEAT 3

static const struct {
	double up_to; /* percent */
	const char *text;
} change_levels[HEAT_LEVELS] = {
	{ -33, "<-33%" }, { -10, "<-10%" }, { 10, "same" }, { 50, ">+10%" }, { INFINITY, ">+50%" }
};

static double cost_of(const struct report *report, const struct row *row, const struct flame_request *request)
{
	const struct count *count =
		report_count(report, row, report->layout->groups.at[CHILDREN].first + request->member, request->type);

	return count_has_value(count->state) ? (double)count->value : 0;
}

/* By name, as flame graphs are, so that boxes keep their places while costs change. */
static int by_parent(const void *a, const void *b)
{
	const struct row *x = *(const struct row *const *)a, *y = *(const struct row *const *)b;

	return COMPARE(x->parent, y->parent) ?: strcmp(x->name, y->name) ?: COMPARE(x->key.id, y->key.id);
}

static void place_boxes(struct flame *flame, const struct report *report, const struct row *top,
                        const struct flame_request *request)
{
	VEC(const struct row *) rows = { 0 };
	struct index first_child = { 0 };
	double whole = cost_of(report, top, request);

	vec_each(row, &report->rows)
		*vec_push(&rows) = row;
	vec_sort(&rows, by_parent);
	for (size_t i = 0; i < rows.n; i++)
		index_add(&first_child, &rows.at[i]->parent, sizeof(uint64_t), i);
	if (whole > 0)
		*vec_push(&flame->boxes) = (struct flame_box){ .row = top, .width = 1, .change = NAN };
	for (size_t at = 0; at < flame->boxes.n && flame->boxes.n <= rows.n; at++) {
		struct flame_box parent = flame->boxes.at[at];
		uint64_t id = parent.row->key.id;
		double start = parent.start;

		for (size_t i = index_find(&first_child, &id, sizeof(id)); i < rows.n && rows.at[i]->parent == id;
		     i++) {
			double width =
				fmin(cost_of(report, rows.at[i], request) / whole, parent.start + parent.width - start);

			if (width > 0)
				*vec_push(&flame->boxes) =
					(struct flame_box){ rows.at[i], parent.depth + 1, at, start, width, -1, NAN };
			start += width;
		}
	}
	flame->depth = flame->boxes.n ? flame->boxes.at[flame->boxes.n - 1].depth + 1 : 0;
	vec_free(&rows);
	index_free(&first_child);
}

static const struct metric *choose_metric(const struct report *report, const struct flame_request *request)
{
	const struct metric *first = NULL;

	vec_each(metric, report->metrics) {
		if (metric->group != CHILDREN || metric->hidden ||
		    !isfinite(metric_evaluate(report, &report->total, metric, request->type).value))
			continue;
		if (strcmp(metric->name, request->metric ?: "ipc") == 0)
			return metric;
		first = first ?: metric;
	}
	return request->colours_objects ? NULL : first;
}

static int heat_of_object(const char *object)
{
	if (!object)
		return -1;
	return strcmp(object, "[kernel]") == 0 ? KERNEL_HEAT : (int)(hash_bytes(object, strlen(object)) % KERNEL_HEAT);
}

static void colour_by_metric(struct flame *flame, const struct report *report, int type)
{
	const struct metric *metric = flame->metric;
	bool low_is_bad = metric->has_thresholds ? metric->bad < metric->warn : strcmp(metric->name, "ipc") == 0;
	double low = 0, high = 0;

	vec_each(box, &flame->boxes) {
		double value = box->width >= SCALE_SHARE ? metric_evaluate(report, box->row, metric, type).value : NAN;

		low = fmin(low, value);
		high = fmax(high, value);
	}
	high = high > low ? high : low + 1;
	flame->coldest = low_is_bad ? high : low;
	flame->hottest = low_is_bad ? low : high;
	vec_each(box, &flame->boxes) {
		double share = (metric_evaluate(report, box->row, metric, type).value - flame->coldest) /
		               (flame->hottest - flame->coldest);

		box->heat = isnan(share) ? -1 : (int)fmin(fmax(share * HEAT_LEVELS, 0), HEAT_LEVELS - 1);
	}
}

static void colour_by_change(struct flame *flame, const struct report *report, const struct flame_request *request)
{
	const struct report *before = request->before.report;
	int first = before->layout->groups.at[CHILDREN].first + request->before.member;
	struct index by_path = { 0 };

	vec_each(row, &before->rows)
		index_add(&by_path, &row->key.id, sizeof(row->key.id), (size_t)(row - before->rows.at));
	vec_each(box, &flame->boxes) {
		size_t at = index_find(&by_path, &box->row->key.id, sizeof(box->row->key.id));
		bool is_new = at == INDEX_NONE && box->row != &report->total;
		const struct count *was =
			report_count(before, at == INDEX_NONE ? &before->total : &before->rows.at[at], first, TYPE_ALL);
		const struct count *is = report_count(
			report, box->row, report->layout->groups.at[CHILDREN].first + request->member, TYPE_ALL);

		box->heat = -1;
		if (was->state > COUNT_SCALED || is->state > COUNT_SCALED)
			continue;
		box->change = is_new || !was->value
		                      ? INFINITY
		                      : 100 * ((double)is->value / ((double)was->value * request->before.scale) - 1);
		for (box->heat = 0; box->heat + 1 < HEAT_LEVELS && box->change > change_levels[box->heat].up_to;)
			box->heat++;
	}
	index_free(&by_path);
}

struct flame_reference flame_before(const struct diff *diff, const struct diff_column *column, uint64_t zoom)
{
	struct tree_query query = { TREE_FLAME, zoom, .member = column->members[0] };

	return (struct flame_reference){ profiler_report(diff->sides[0].profiler, column->groups[0], &query),
		                         query.member, profile_diff_scale(diff, 0) / profile_diff_scale(diff, 1) };
}

struct flame flame_build(const struct report *report, const struct flame_request *request)
{
	const struct row *top =
		request->zoom ? report_find(report, (struct row_key){ request->zoom, VIEW_SYMBOL, ROW_PLAIN, 0 })
			      : &report->total;
	struct flame flame = { .metric = request->before.report ? NULL : choose_metric(report, request),
		               .is_of_change = request->before.report };

	if (top)
		place_boxes(&flame, report, top, request);
	if (request->before.report)
		colour_by_change(&flame, report, request);
	else if (flame.metric)
		colour_by_metric(&flame, report, request->type);
	else
		vec_each(box, &flame.boxes)
			box->heat = heat_of_object(box->row->detail);
	return flame;
}

const char *flame_colours(const struct flame *flame)
{
	if (flame->is_of_change)
		return "change";
	return flame->metric ? flame->metric->title : "object";
}

struct number flame_level_text(const struct flame *flame, int heat)
{
	if (!flame->metric)
		return number_printf("%s", flame->is_of_change ? change_levels[heat].text : "");
	return number_ratio(flame->coldest + (flame->hottest - flame->coldest) * (heat + 0.5) / HEAT_LEVELS);
}

void flame_free(struct flame *flame)
{
	vec_free(&flame->boxes);
	*flame = (struct flame){ 0 };
}
