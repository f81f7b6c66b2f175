#include "compare/diff.h"

#include "base/clock.h"
#include "compare/columns.h"
#include "frame/aggr.h"

#include <errno.h>
#include <math.h>
#include <strings.h>

struct side {
	struct report *report;
	named_columns all;
	VEC(const struct named_column *) shared; /* as the diff's, after CPU% */
};

static void match_columns(struct diff *diff, struct side sides[2])
{
	*vec_push(&diff->columns) = (struct diff_column){ mem_strdup(DIFF_CPU_NAME), mem_strdup("%"), .sense = 1 };
	for (int at = 0; at < 2; at++) {
		char *unmatched = NULL;

		vec_each(column, &sides[at].all) {
			const struct named_column *other = named_columns_find_like(&sides[!at].all, column);

			if (!other && column->member)
				mem_append(&unmatched, "%s%s", unmatched ? ", " : "", column->name);
			if (!other || at)
				continue;
			*vec_push(&sides[0].shared) = column;
			*vec_push(&sides[1].shared) = other;
			*vec_push(&diff->columns) =
				(struct diff_column){ mem_strdup(column->name), mem_strdup(named_column_unit(column)),
				                      column->member && member_has_rate(column->member),
				                      named_column_sense(column), .is_metric = !column->member };
		}
		if (unmatched)
			notices_add(&diff->notices, NOTICE_PROBLEM,
			            "left out, since only %s has them, or has them in those modes or with that filter: "
			            "%.400s",
			            diff->sides[at].path, unmatched);
		free(unmatched);
	}
}

static void fill_side(struct diff *diff, struct diff_row *into, int at, const struct side *side, const struct row *row)
{
	double seconds = (double)side->report->interval_ns / NS_PER_SECOND;

	into->is_in[at] = true;
	into->cells[0].of[at] =
		side->report->layout->lacks_times
			? (struct metric_value){ NAN, COUNT_UNSUPPORTED }
			: (struct metric_value){ 100 * (double)row->cpu_ns / NS_PER_SECOND / seconds, COUNT_COUNTED };
	for (size_t i = 0; i < side->shared.n; i++) {
		struct metric_value *value = &into->cells[i + 1].of[at];

		*value = named_column_value(side->shared.at[i], side->report, row);
		value->value /= diff->columns.at[i + 1].is_amount && !diff->is_of_totals ? seconds : 1;
	}
}

static struct diff_row *add_row(struct diff *diff, const struct side sides[2], char *name)
{
	struct diff_row *row = vec_push(&diff->rows);

	*row = (struct diff_row){ name, .cells = mem_alloc(diff->columns.n, sizeof(struct diff_cell)) };
	/* A row that is absent did nothing, as far as that recording could count at all. */
	for (int at = 0; at < 2; at++) {
		for (size_t i = 0; i < sides[at].shared.n; i++) {
			const struct named_column *column = sides[at].shared.at[i];
			enum count_state state =
				named_column_value(column, sides[at].report, &sides[at].report->total).state;

			row->cells[i + 1].of[at] =
				(struct metric_value){ column->member && count_has_value(state) ? 0 : NAN,
				                       state >= COUNT_PARTIAL ? state : COUNT_IDLE };
		}
	}
	return row;
}

static char *name_of(const struct row *row)
{
	return row->key.view <= VIEW_THREAD ? mem_strdup(row->name) : row_title(row);
}

static void match_rows(struct diff *diff, const struct side sides[2])
{
	struct index by_name = { 0 };
	struct diff_row *total = add_row(diff, sides, mem_strdup("total"));

	for (int at = 0; at < 2; at++)
		fill_side(diff, total, at, &sides[at], &sides[at].report->total);
	for (int at = 0; at < 2; at++) {
		vec_each(row, &sides[at].report->rows) {
			if (!report_row_is_active(sides[at].report, row))
				continue;

			char *name = name_of(row);
			uint64_t key[] = { hash_bytes(name, strlen(name)), row->key.kind };
			size_t place = index_add(&by_name, key, sizeof(key), diff->rows.n);

			if (place == diff->rows.n)
				add_row(diff, sides, name);
			else
				free(name);
			fill_side(diff, &diff->rows.at[place], at, &sides[at], row);
		}
	}
	index_free(&by_name);
}

static void subtract(struct diff_cell *cell)
{
	bool is_known = cell->of[0].state <= COUNT_SCALED && cell->of[1].state <= COUNT_SCALED;

	cell->difference = is_known ? cell->of[1].value - cell->of[0].value : NAN;
	cell->percent = cell->difference ? 100 * cell->difference / fabs(cell->of[0].value) : 0;
}

static size_t first_member(const struct diff *diff)
{
	for (size_t i = 0; i < diff->columns.n; i++)
		if (diff->columns.at[i].is_amount && !isnan(diff->rows.at->cells[i].difference))
			return i;
	return 0;
}

void diff_settle(struct diff *diff)
{
	vec_each(row, &diff->rows)
		for (size_t i = 0; i < diff->columns.n; i++)
			subtract(&row->cells[i]);
	diff_sort(diff, first_member(diff));
}

int diff_build(struct diff *diff, const struct diff_side sides[2], enum view view, bool wants_totals,
               struct error *error)
{
	const char *models[2] = { sides[0].sum->layout->model ?: "", sides[1].sum->layout->model ?: "" };
	struct side built[2] = { 0 };

	*diff = (struct diff){ .sides = sides, .view = view };
	diff->is_of_totals = wants_totals ||
	                     (layout_is_of_command(sides[0].sum->layout) && layout_is_of_command(sides[1].sum->layout));
	for (int at = 0; at < 2; at++)
		if (!aggr_can_show(sides[at].sum, view))
			return error_set(error, EINVAL, "%s has no %s view: it was made with the %s source",
			                 sides[at].path, view_name(view), source_kind_name(sides[at].sum->source));
	for (int at = 0; at < 2; at++) {
		built[at].report = report_build(sides[at].sum, sides[at].metrics,
		                                &(struct query){ .view = view, .fold = true, .folds_by_name = true });
		built[at].all = named_columns_of(built[at].report);
	}
	if (*models[0] && *models[1] && strcmp(models[0], models[1]) != 0)
		notices_add(&diff->notices, NOTICE_PROBLEM,
		            "the recordings are from different CPU models: %.100s and %.100s", models[0], models[1]);
	match_columns(diff, built);
	match_rows(diff, built);
	for (int at = 0; at < 2; at++) {
		named_columns_free(&built[at].all);
		vec_free(&built[at].shared);
		report_free(built[at].report);
	}
	diff_settle(diff);
	return 0;
}

static int compare_rows(const void *a, const void *b)
{
	const struct diff_row *left = a, *right = b;

	return COMPARE(right->key, left->key) ?: strcmp(left->name, right->name);
}

void diff_sort(struct diff *diff, size_t column)
{
	diff->sorted = column;
	vec_each(row, &diff->rows) {
		const struct diff_cell *cell = &row->cells[column];

		/* After a loss all of a profile's costs are lower bounds, and these still give the best order there is.
		 */
		row->key = fmax(
			fabs(diff->view == VIEW_SYMBOL ? cell->of[1].value - cell->of[0].value : cell->difference), -1);
	}
	qsort(diff->rows.at + 1, diff->rows.n - 1, sizeof(*diff->rows.at), compare_rows);
}

int diff_sort_by(struct diff *diff, const char *name, struct error *error)
{
	char *names = NULL;

	vec_each(column, &diff->columns) {
		if (strcasecmp(column->name, name) == 0) {
			diff_sort(diff, (size_t)(column - diff->columns.at));
			return 0;
		}
	}
	vec_each(column, &diff->columns)
		mem_append(&names, "%s%s", names ? ", " : "", column->name);
	error_set(error, EINVAL, "--sort takes a column that both recordings have, not '%.80s': %.600s", name, names);
	free(names);
	return -EINVAL;
}

void diff_free(struct diff *diff)
{
	vec_each(column, &diff->columns) {
		free(column->name);
		free(column->unit);
	}
	vec_each(row, &diff->rows) {
		free(row->name);
		free(row->object);
		free(row->cells);
	}
	vec_free(&diff->columns);
	vec_free(&diff->rows);
	notices_free(&diff->notices);
}
