/* One object a line. Arrays of costs run through all members of all groups, in the order of "groups". */
#include "output/profile.h"

#include "output/export.h"
#include "output/json.h"

#include <math.h>

/* A function or a source line, with its row in each group's report, or NULL. */
struct joined {
	const struct row *any;
	const struct row **rows;
	size_t first_group;
};

typedef VEC(struct joined) joined_rows;

static void put_number(struct json *json, const char *key, double value)
{
	export_put_real(json_key(json, key), value, "null");
}

static void put_sampling(struct json *json, const struct profile_group *group)
{
	const struct report *report = group->report;
	int n = report->layout->groups.at[PROFILE_SELF].n_members;

	json_open(json, NULL, '{');
	json_open(json, "states", '[');
	for (int i = 0; i < n; i++)
		json_text(json, NULL, count_state_name(report_count(report, &report->total, i, TYPE_ALL)->state));
	json_close(json, ']');
	json_open(json, "estimated", '[');
	for (int i = 0; i < n; i++)
		json_bool(json, NULL, group->estimates[i]);
	json_close(json, ']');
	json_int_or_null(json, "leader", group->leader >= 0, group->leader);
	put_number(json, "coverage",
	           report->layout->lacks_times
	                   ? NAN
	                   : coverage_ratio(report_coverage(report, &report->total, PROFILE_SELF, TYPE_ALL)));
	put_number(json, "truncated", group->truncated_share);
	json_open(json, "logged", '[');
	for (int i = 0; i < group->branches.n_logged; i++)
		json_uint(json, NULL, (uint64_t)group->branches.logged[i]);
	json_close(json, ']');
	json_close(json, '}');
}

static void put_costs(struct json *json, const struct profile_snapshot *snapshot, const struct row *const *rows,
                      enum profile_half half, int type)
{
	json_open(json, half == PROFILE_SELF ? "self" : "children", '[');
	for (size_t g = 0; g < snapshot->layout->groups.n; g++) {
		const struct report *report = snapshot->groups[g].report;
		const struct layout_group *group = &report->layout->groups.at[half];

		for (int m = group->first; m < group->first + group->n_members; m++) {
			struct count count = *report_count(report, rows[g] ?: &report->total, m, type);

			count.value = rows[g] ? count.value : 0;
			export_put_value(json_key(json, NULL), &count, &report->layout->members.at[m], "null");
		}
	}
	json_close(json, ']');
}

/* Of Self. A name that several groups have is taken from the first. */
static void put_metrics(struct json *json, const struct profile_snapshot *snapshot, const struct row *const *rows,
                        int type)
{
	strings done = { 0 };

	json_open(json, "metrics", '{');
	for (size_t g = 0; g < snapshot->layout->groups.n; g++) {
		const struct report *report = snapshot->groups[g].report;

		vec_each(metric, report->metrics) {
			if (metric->group != PROFILE_SELF || strings_has(&done, metric->name))
				continue;
			json_name(json, metric->name);
			put_number(json, NULL, rows[g] ? metric_evaluate(report, rows[g], metric, type).value : NAN);
			strings_add(&done, metric->name);
		}
	}
	json_close(json, '}');
	strings_free(&done);
}

static void put_numbers(struct json *json, const struct profile_snapshot *snapshot, const struct row *const *rows,
                        int type)
{
	put_costs(json, snapshot, rows, PROFILE_SELF, type);
	put_costs(json, snapshot, rows, PROFILE_CHILDREN, type);
	put_metrics(json, snapshot, rows, type);
}

static void put_rows(struct json *json, const struct profile_snapshot *snapshot, const struct row *const *rows)
{
	const struct layout *layout = snapshot->layout;

	put_numbers(json, snapshot, rows, TYPE_ALL);
	if (layout->n_types == 1)
		return;
	json_open(json, "pmus", '[');
	for (int type = 0; type < layout->n_types; type++) {
		json_open(json, NULL, '{');
		json_text(json, "pmu", layout->types[type]);
		put_numbers(json, snapshot, rows, type);
		json_close(json, '}');
	}
	json_close(json, ']');
}

/* Lines stand together by function. */
static int by_time(const void *a, const void *b)
{
	const struct joined *x = a, *y = b;

	return COMPARE(x->any->parent, y->any->parent) ?: COMPARE(x->first_group, y->first_group) ?: COMPARE(y->any->cpu_ns, x->any->cpu_ns) ?: strcmp(x->any->name, y->any->name);
}

static joined_rows join_groups(const struct profile_snapshot *snapshot, bool of_lines)
{
	size_t n_groups = snapshot->layout->groups.n;
	struct index index = { 0 };
	joined_rows all = { 0 };

	for (size_t g = 0; g < n_groups; g++) {
		const struct report *report = of_lines ? snapshot->groups[g].lines.report : snapshot->groups[g].report;

		vec_each(row, &report->rows) {
			size_t at = index_add(&index, &row->key.id, sizeof(row->key.id), all.n);
			struct joined *joined = at < all.n ? &all.at[at] : vec_push(&all);

			if (!joined->rows)
				*joined = (struct joined){ row, mem_alloc(n_groups, sizeof(struct row *)), g };
			joined->rows[g] = row;
		}
	}
	index_free(&index);
	vec_sort(&all, by_time);
	return all;
}

static void joined_free(joined_rows *all)
{
	vec_each(joined, all)
		free(joined->rows);
	vec_free(all);
}

static void put_line(struct json *json, const struct profile_snapshot *snapshot, const struct joined *joined)
{
	const struct line_report *report = &snapshot->groups[joined->first_group].lines;
	const struct source_line *line = &report->lines.at[joined->any - report->report->rows.at];

	json_open(json, NULL, '{');
	json_text(json, "file", line->file);
	json_int_or_null(json, "line", line->file, (int64_t)line->number);
	json_text(json, "function", joined->any->detail);
	if (line->range)
		json_text(json, "range", line->range);
	put_rows(json, snapshot, joined->rows);
	json_close(json, '}');
}

static void put_symbols(struct json *json, const struct profile_snapshot *snapshot)
{
	const struct row *totals[GROUPS_MAX];
	joined_rows functions = join_groups(snapshot, false), lines = join_groups(snapshot, true);
	struct index first_line = { 0 };

	for (size_t i = 0; i < lines.n; i++)
		index_add(&first_line, &lines.at[i].any->parent, sizeof(uint64_t), i);
	for (size_t g = 0; g < snapshot->layout->groups.n; g++)
		totals[g] = &snapshot->groups[g].report->total;
	json_open(json, "total", '{');
	put_rows(json, snapshot, totals);
	json_close(json, '}');
	json_open(json, "symbols", '[');
	vec_each(function, &functions) {
		uint64_t id = function->any->key.id;
		size_t at = index_find(&first_line, &id, sizeof(id));

		json_open(json, NULL, '{');
		json_text(json, "name", function->any->name);
		json_text(json, "object", function->any->detail);
		put_rows(json, snapshot, function->rows);
		if (snapshot->has_all_lines || at != INDEX_NONE) {
			json_open(json, "lines", '[');
			for (; at < lines.n && lines.at[at].any->parent == id; at++)
				put_line(json, snapshot, &lines.at[at]);
			json_close(json, ']');
		}
		json_close(json, '}');
	}
	json_close(json, ']');
	index_free(&first_line);
	joined_free(&functions);
	joined_free(&lines);
}

static void put_branch(struct json *json, size_t group, const struct hot_branch *branch, size_t n_logged)
{
	json_open(json, NULL, '{');
	json_uint(json, "group", group);
	json_text(json, "from", branch->from);
	json_text(json, "to", branch->to);
	json_text(json, "object", branch->object);
	fprintf(json_key(json, "records"), "%.0f", branch->records);
	json_int_or_null(json, "mispredicted", !isnan(branch->mispredicted),
	                 llround(fmin(branch->mispredicted, 0x1p62)));
	json_open(json, "counters", '[');
	for (size_t i = 0; i < n_logged; i++)
		put_number(json, NULL, branch->counters[i].mean);
	json_close(json, ']');
	json_open(json, "saturated", '[');
	for (size_t i = 0; i < n_logged; i++)
		json_bool(json, NULL, branch->counters[i].saturated);
	json_close(json, ']');
	json_close(json, '}');
}

static void put_branches(struct json *json, const struct profile_snapshot *snapshot)
{
	bool recorded = false;

	for (size_t g = 0; g < snapshot->layout->groups.n; g++)
		recorded |= snapshot->groups[g].has_branches;
	if (!recorded)
		return;
	json_open(json, "branches", '[');
	for (size_t g = 0; g < snapshot->layout->groups.n; g++) {
		const struct branch_report *report = &snapshot->groups[g].branches;

		vec_each(branch, &report->branches)
			put_branch(json, g, branch, (size_t)report->n_logged);
	}
	json_close(json, ']');
}

void profile_print_json(FILE *out, const struct profile_snapshot *snapshot)
{
	struct json json = { .out = out };

	json_begin_frame(&json, snapshot->time_ns, snapshot->interval_ns, snapshot->wall_ns, VIEW_SYMBOL);
	json_uint(&json, "skew_ns", snapshot->skew_ns);
	json_put_groups(&json, snapshot->layout, &(metrics){ 0 });
	json_open(&json, "sampling", '[');
	for (size_t g = 0; g < snapshot->layout->groups.n; g++)
		put_sampling(&json, &snapshot->groups[g]);
	json_close(&json, ']');
	json_uint(&json, "samples", snapshot->stats.samples);
	json_uint(&json, "lost", snapshot->stats.lost);
	json_uint(&json, "throttled", snapshot->stats.throttled);
	put_symbols(&json, snapshot);
	put_branches(&json, snapshot);
	json_end_frame(&json, snapshot->notices);
}
