#include "compare/profile_diff.h"

#include "base/clock.h"
#include "compare/columns.h"
#include "profile/matching.h"

#include <errno.h>
#include <math.h>
#include <strings.h>

#define SAMPLES_TESTED                                                                                                 \
	3 /* in a run, on either side: fewer cannot show a change, and would only weaken the other tests */
#define CULPRITS_MAX 3

struct group_report {
	struct report *report;
	struct index by_function;
};

/* One profile's functions. */
typedef VEC(struct group_report) group_reports;

struct side {
	group_reports groups;
	named_columns columns; /* of Self, through all groups */
	VEC(int) column_groups;
	VEC(size_t) shared; /* for each of the diff's columns, which of those it is */
	VEC(group_reports) runs;
};

struct building {
	struct diff *diff;
	struct side sides[2];
	VEC(uint64_t) functions; /* by row; 0 for the total */
};

static group_reports report_groups(const struct profiler *profiler)
{
	group_reports groups = { 0 };

	for (size_t g = 0; profiler_layout(profiler) && g < profiler_layout(profiler)->groups.n; g++) {
		struct group_report *group = vec_push(&groups);

		group->report = profiler_report(profiler, (int)g, NULL);
		vec_each(row, &group->report->rows)
			index_add(&group->by_function, &row->function, sizeof(row->function),
			          (size_t)(row - group->report->rows.at));
	}
	return groups;
}

static void group_reports_free(group_reports *groups)
{
	vec_each(group, groups) {
		report_free(group->report);
		index_free(&group->by_function);
	}
	vec_free(groups);
}

/* NULL where it is in no stack. */
static const struct row *row_of(const struct group_report *group, uint64_t function)
{
	size_t at = index_find(&group->by_function, &function, sizeof(function));

	return !function ? &group->report->total : at == INDEX_NONE ? NULL : &group->report->rows.at[at];
}

static void list_columns(struct side *side)
{
	vec_each(group, &side->groups) {
		named_columns all = named_columns_of(group->report);

		vec_each(column, &all) {
			struct named_column own = *column;
			int same = 0;

			if ((column->member ? layout_group_of(group->report->layout, column->index)
			                    : column->metric->group) != PROFILE_SELF)
				continue;
			vec_each(other, &side->columns)
				same += strcmp(other->member ? other->member->name : other->metric->name,
				               column->name) == 0;
			own.name = same ? mem_printf("%s#%d", column->name, same + 1) : mem_strdup(column->name);
			*vec_push(&side->columns) = own;
			*vec_push(&side->column_groups) = (int)(group - side->groups.at);
		}
		named_columns_free(&all);
	}
}

static void add_column(struct building *building, const struct named_column *const pair[2])
{
	struct diff_column *column = vec_push(&building->diff->columns);

	*column = (struct diff_column){ mem_strdup(pair[0]->name), mem_strdup(named_column_unit(pair[0])),
		                        .is_amount = pair[0]->member, .sense = named_column_sense(pair[0]),
		                        .is_metric = !pair[0]->member };
	for (int at = 0; at < 2; at++) {
		struct side *side = &building->sides[at];
		size_t place = *vec_push(&side->shared) = (size_t)(pair[at] - side->columns.at);

		column->groups[at] = side->column_groups.at[place];
		column->members[at] = pair[at]->index;
	}
}

static void match_columns(struct building *building)
{
	for (int at = 0; at < 2; at++) {
		vec_each(column, &building->sides[at].columns) {
			const struct named_column *other =
				named_columns_find_like(&building->sides[!at].columns, column);

			if (other && !at)
				add_column(building, (const struct named_column *[]){ column, other });
			if (!other && column->member)
				notices_add(&building->diff->notices, NOTICE_PROBLEM,
				            "%.100s is left out, since only %.200s has it, or has it in those modes",
				            column->name, building->diff->sides[at].path);
		}
	}
}

/* In the sum, or in one run. A function that is absent cost nothing, as far as anything could be sampled. */
static struct metric_value value_of(const struct building *building, int at, const group_reports *groups, size_t column,
                                    uint64_t function)
{
	const struct side *side = &building->sides[at];
	const struct named_column *named = &side->columns.at[side->shared.at[column]];
	int g = building->diff->columns.at[column].groups[at];
	const struct report *report = groups->at[g].report;
	const struct profiler *profiler = building->diff->sides[at].profiler;
	bool is_estimate = named->member && profiler_is_estimate(profiler, g, named->index);

	for (int i = 0; named->metric && i < report->layout->groups.at[PROFILE_SELF].n_members; i++)
		is_estimate |= profiler_is_estimate(profiler, g, i);

	const struct row *row = row_of(&groups->at[g], function);
	struct metric_value value = named_column_value(named, report, row ?: &report->total);

	if (!row)
		return (struct metric_value){ named->member && count_has_value(value.state) ? 0 : NAN,
			                      value.state >= COUNT_PARTIAL ? value.state : COUNT_IDLE };
	if (function && is_estimate && value.state == COUNT_COUNTED)
		value.state = COUNT_SCALED;
	return value;
}

static void add_row(struct building *building, const struct row *named)
{
	struct diff *diff = building->diff;
	struct diff_row *row = vec_push(&diff->rows);
	uint64_t function = *vec_push(&building->functions) = named ? named->function : 0;

	*row = (struct diff_row){ mem_strdup(named ? named->name : "total"), named ? mem_strdup(named->detail) : NULL,
		                  .cells = mem_alloc(diff->columns.n, sizeof(struct diff_cell)) };
	for (int at = 0; at < 2; at++) {
		vec_each(group, &building->sides[at].groups)
			row->is_in[at] |= row_of(group, function) != NULL;
		for (size_t i = 0; i < diff->columns.n; i++) {
			row->cells[i].of[at] = value_of(building, at, &building->sides[at].groups, i, function);
			row->cells[i].of[at].value *= diff->columns.at[i].is_amount ? profile_diff_scale(diff, at) : 1;
		}
	}
}

static void mark_shared_names(struct diff *diff)
{
	struct index by_name = { 0 };

	for (size_t i = 1; i < diff->rows.n; i++) {
		uint64_t name = hash_bytes(diff->rows.at[i].name, strlen(diff->rows.at[i].name));
		size_t first = index_add(&by_name, &name, sizeof(name), i);

		if (first != i)
			diff->rows.at[first].shares_name = diff->rows.at[i].shares_name = true;
	}
	index_free(&by_name);
}

/* Those that only call others have no cost of their own to compare. */
static void add_rows(struct building *building)
{
	struct index added = { 0 };

	add_row(building, NULL);
	for (int at = 0; at < 2; at++)
		vec_each(group, &building->sides[at].groups)
			vec_each(row, &group->report->rows)
				if (row->samples > 0 && index_add(&added, &row->function, sizeof(row->function),
				                                  building->functions.n) == building->functions.n)
					add_row(building, row);
	index_free(&added);
	mark_shared_names(building->diff);
}

static double count_samples(const struct building *building, int at, size_t column, uint64_t function)
{
	const struct row *row =
		row_of(&building->sides[at].groups.at[building->diff->columns.at[column].groups[at]], function);

	return row ? row->samples : 0;
}

/*
 * A few runs may agree by chance, above all where each has a sample or two. So their spread is taken to be at least
 * what the number of samples alone would give.
 */
static struct summary summarise(const struct building *building, int at, size_t column, uint64_t function)
{
	const struct side *side = &building->sides[at];
	VEC(double) values = { 0 };

	vec_each(run, &side->runs) {
		double value = value_of(building, at, run, column, function).value;

		if (!isnan(value))
			*vec_push(&values) = value;
	}

	struct summary summary = summary_of(values.at, values.n);
	double samples = count_samples(building, at, column, function) / (double)side->runs.n;

	if (function && samples > 0 && summary.n > 1)
		summary.stddev = fmax(summary.stddev, fabs(summary.mean) / sqrt(samples));
	vec_free(&values);
	return summary;
}

static void test_cell(const struct building *building, struct diff_cell *cell, size_t column, uint64_t function)
{
	struct summary summaries[2];
	bool has_enough = false;

	for (int at = 0; at < 2; at++)
		has_enough |= count_samples(building, at, column, function) >=
		              SAMPLES_TESTED * (double)building->sides[at].runs.n;
	if (!has_enough || cell->of[0].state > COUNT_SCALED || cell->of[1].state > COUNT_SCALED)
		return;
	for (int at = 0; at < 2; at++)
		summaries[at] = summarise(building, at, column, function);
	cell->change = change_between(&summaries[0], &summaries[1]);
	cell->is_tested = !isnan(cell->change.p_value);
}

static struct profiler *load_run(const struct frame *run, const struct matching *matching, const metric_defs *formulas)
{
	struct profiler *profiler = profiler_new(formulas, false);

	vec_each(stored, &run->profiles)
		profiler_load(profiler, run, stored, NULL);
	profiler_tick(profiler, AGEING_KEEP);
	matching_apply(matching, profiler);
	return profiler;
}

static void test_changes(struct building *building, const struct matching *matching, const metric_defs *formulas)
{
	struct diff *diff = building->diff;
	VEC(struct profiler *) profilers = { 0 };
	VEC(struct change *) tested = { 0 };

	for (int at = 0; at < 2; at++) {
		for (size_t run = 0; run < diff->sides[at].n_runs; run++) {
			const struct profiler *profiler = *vec_push(&profilers) =
				load_run(diff->sides[at].runs[run], matching, formulas);

			if (profiler_layout(profiler) &&
			    layout_equal(profiler_layout(profiler), profiler_layout(diff->sides[at].profiler)))
				*vec_push(&building->sides[at].runs) = report_groups(profiler);
		}
	}
	for (size_t row = 0; row < diff->rows.n; row++) {
		for (size_t column = 0; column < diff->columns.n; column++) {
			struct diff_cell *cell = &diff->rows.at[row].cells[column];

			test_cell(building, cell, column, building->functions.at[row]);
			if (cell->is_tested)
				*vec_push(&tested) = &cell->change;
		}
	}
	changes_judge(tested.at, tested.n);
	for (int at = 0; at < 2; at++) {
		vec_each(run, &building->sides[at].runs)
			group_reports_free(run);
		vec_free(&building->sides[at].runs);
	}
	vec_each(profiler, &profilers)
		profiler_close(*profiler);
	vec_free(&profilers);
	vec_free(&tested);
}

static void add_notices(struct diff *diff)
{
	const char *models[2];

	for (int at = 0; at < 2; at++) {
		models[at] = profiler_layout(diff->sides[at].profiler)->model;
		notices_extend(&diff->notices, profiler_notices(diff->sides[at].profiler));
	}
	if (*models[0] && *models[1] && strcmp(models[0], models[1]) != 0)
		notices_add(&diff->notices, NOTICE_PROBLEM,
		            "the profiles are from different CPU models: %.100s and %.100s", models[0], models[1]);
}

int profile_diff_build(struct diff *diff, const struct diff_side sides[2], bool wants_totals,
                       const metric_defs *formulas, struct error *error)
{
	struct matching *matching = matching_new(sides[0].profiler, sides[1].profiler);
	struct building building = { .diff = diff };
	bool has_member = false;

	*diff = (struct diff){ .sides = sides, .view = VIEW_SYMBOL };
	diff->is_of_totals = wants_totals || !sides[0].interval_ns || !sides[1].interval_ns ||
	                     (layout_is_of_command(profiler_layout(sides[0].profiler)) &&
	                      layout_is_of_command(profiler_layout(sides[1].profiler)));
	for (int at = 0; at < 2; at++) {
		profiler_advise(sides[at].profiler);
		matching_apply(matching, sides[at].profiler);
		building.sides[at].groups = report_groups(sides[at].profiler);
		list_columns(&building.sides[at]);
	}
	match_columns(&building);
	vec_each(column, &diff->columns)
		has_member |= !column->is_metric;
	if (has_member) {
		add_rows(&building);
		if (sides->n_runs)
			test_changes(&building, matching, formulas);
		add_notices(diff);
		diff_settle(diff);
	} else {
		error_set(error, EINVAL, "the profiles have no member in common: one has %.200s, and the other %.200s",
		          profiler_layout(sides[0].profiler)->groups.at->name,
		          profiler_layout(sides[1].profiler)->groups.at->name);
	}
	for (int at = 0; at < 2; at++) {
		group_reports_free(&building.sides[at].groups);
		named_columns_free(&building.sides[at].columns);
		vec_free(&building.sides[at].column_groups);
		vec_free(&building.sides[at].shared);
	}
	vec_free(&building.functions);
	matching_free(matching);
	return has_member ? 0 : -EINVAL;
}

double profile_diff_scale(const struct diff *diff, int side)
{
	const struct diff_side *own = &diff->sides[side];

	return diff->is_of_totals ? 1.0 / (double)MAX(own->n_runs, 1)
	                          : (double)NS_PER_SECOND / (double)own->interval_ns;
}

const struct diff_column *profile_diff_member(const struct diff *diff)
{
	const struct diff_column *column = &diff->columns.at[diff->sorted];

	for (size_t i = 0; column->is_metric; i++)
		column = &diff->columns.at[i];
	return column;
}

char *profile_diff_culprits(const struct diff *diff, const char *column, int sign)
{
	size_t at = (size_t)(profile_diff_member(diff) - diff->columns.at), n = 0;
	double below = INFINITY;
	char *text = NULL;
	bool is_own = false;

	for (size_t i = 0; i < diff->columns.n && !is_own; i++) {
		is_own = strcasecmp(diff->columns.at[i].name, column) == 0;
		at = is_own ? i : at;
	}
	for (const struct diff_row *worst; n < CULPRITS_MAX; n++) {
		worst = NULL;
		for (const struct diff_row *row = diff->rows.at + 1; row < diff->rows.at + diff->rows.n; row++) {
			double change = sign * row->cells[at].difference;

			if (row->cells[at].change.significant && change > 0 && change < below &&
			    (!worst || change > sign * worst->cells[at].difference))
				worst = row;
		}
		if (!worst)
			break;
		below = sign * worst->cells[at].difference;
		mem_append(&text, "%s%s%.120s (from %.4g to %.4g%s)", text ? ", " : diff->columns.at[at].name,
		           text ? "" : " changed most in ", worst->name, worst->cells[at].of[0].value,
		           worst->cells[at].of[1].value, diff->columns.at[at].unit);
	}
	return text;
}
