#include "table/cell.h"

#include "table/column_kinds.h"

#include <math.h>

const char *cell_mark(enum count_state state, const struct glyphs *glyphs)
{
	static const char *const marks[] = {
		[COUNT_IDLE] = "-",        [COUNT_COUNTED] = "",        [COUNT_SCALED] = "~",
		[COUNT_PARTIAL] = ">",     [COUNT_STARVED] = "starved", [COUNT_UNSUPPORTED] = "n/a",
		[COUNT_DENIED] = "denied",
	};

	return state == COUNT_ELSEWHERE ? glyphs->dot : marks[state];
}

struct metric_value cell_value(const struct report *report, const struct row *row, struct column_id column,
                               const struct cell_format *format)
{
	const struct column_kind_row *kind = &column_kinds[column.kind];

	if (!kind->value)
		return (struct metric_value){ NAN, COUNT_COUNTED };
	return kind->value(&(struct cell_place){ report, row, column, .format = format });
}

static struct metric_error error_or_guess(const struct report *report, const struct row *row, struct column_id column,
                                          const struct cell_format *format)
{
	if (column.kind == COLUMN_METRIC) {
		const struct metric *metric = &report->metrics->at[column.index];
		struct metric_error result = metric_error_or_guess(report, row, metric, column.type);

		result.error /= fabs(metric_evaluate(report, row, metric, column.type).value);
		return result;
	}

	const struct count *count =
		column.kind == COLUMN_MEMBER ? report_count(report, row, column.index, column.type) : NULL;

	if (!count || count->state != COUNT_SCALED || format->raw)
		return (struct metric_error){ NAN, EVIDENCE_ENOUGH };
	return (struct metric_error){ count->error == COUNT_UNKNOWN ? NAN : (double)count->error / (double)count->value,
		                      count->evidence };
}

struct metric_error cell_error(const struct report *report, const struct row *row, struct column_id column,
                               const struct cell_format *format)
{
	struct metric_error result = error_or_guess(report, row, column, format);

	result.error = result.evidence == EVIDENCE_TOO_LITTLE ? NAN : result.error;
	return result;
}

static struct number number_of(const struct report *report, struct column_id column, double value,
                               const struct cell_format *format, int width, bool is_marked)
{
	const struct column_kind_row *kind = &column_kinds[column.kind];

	if (!kind->number)
		return (struct number){ "" };
	return kind->number(&(struct cell_place){ report, NULL, column, format, width, is_marked }, value);
}

struct number cell_number(const struct report *report, struct column_id column, double value,
                          const struct cell_format *format)
{
	return number_of(report, column, value, format, INT_MAX, false);
}

static enum style threshold_style(const struct metric *metric, double value)
{
	double sign = metric->bad < metric->warn ? -1 : 1;

	if (sign * value >= sign * metric->bad)
		return STYLE_BAD;
	return sign * value >= sign * metric->warn ? STYLE_WARN : STYLE_GOOD;
}

static enum style mux_style(double share)
{
	if (share >= 1)
		return STYLE_DIM;
	return share > 0 ? STYLE_ESTIMATE : STYLE_BAD;
}

static enum style style_of(const struct report *report, const struct row *row, struct column_id column,
                           struct metric_value value)
{
	if (column.kind == COLUMN_METRIC && metric_is_impossible(&report->metrics->at[column.index], value.value))
		return STYLE_BAD;
	if (column.kind == COLUMN_METRIC &&
	    metric_is_over(report, row, &report->metrics->at[column.index], column.type))
		return STYLE_WARN;
	if (column.kind == COLUMN_METRIC && report->metrics->at[column.index].is_time_share && value.value < 0.5)
		return STYLE_DIM;
	if (column.kind == COLUMN_METRIC && report->metrics->at[column.index].has_thresholds)
		return threshold_style(&report->metrics->at[column.index], value.value);
	if (column.kind == COLUMN_MUX)
		return mux_style(value.value);
	if (column.kind == COLUMN_THROTTLED && value.value > 0)
		return STYLE_WARN;
	if (value.state != COUNT_COUNTED)
		return STYLE_ESTIMATE;
	return value.value == 0 && column.kind != COLUMN_ID ? STYLE_DIM : STYLE_PLAIN;
}

/* A package's figure stands once, on the total row. That a task has no share of it is no news. */
static bool is_only_in_total(const struct report *report, const struct row *row, struct column_id column)
{
	return column.kind >= COLUMN_MEMBER &&
	       report->layout->groups.at[column_group(report, column)].kind == GROUP_UNCORE && row != &report->total;
}

/* The count of which the column shows a multiple, if it is of a task's times; or NULL. */
static const struct count *time_behind(const struct report *report, const struct row *row, struct column_id column)
{
	int member = column.kind == COLUMN_MEMBER ? column.index : -1;

	if (column.kind == COLUMN_METRIC && report->metrics->at[column.index].is_time_share)
		member = report->metrics->at[column.index].exprs.at->members[0];
	if (member < 0 || !member_is_task_stat(&report->layout->members.at[member]))
		return NULL;
	return report_count(report, row, member, column.type);
}

/* Whether the cell would read the same wherever the truth lies, so that a mark would tell nothing. */
static bool doubt_moves_no_digit(const struct report *report, const struct row *row, struct column_id column,
                                 const struct cell_format *format, double value, int width)
{
	const struct count *count = time_behind(report, row, column);

	if (!count || !count->error || count->error == COUNT_UNKNOWN || row->is_skewed || format->shares)
		return false;

	double doubt = (double)count->error;

	if (column.kind == COLUMN_METRIC)
		doubt = 100 * doubt / (double)MAX(report->interval_ns, 1);
	else if (!format->totals && member_has_rate(&report->layout->members.at[column.index]))
		doubt = report_per_second(report, doubt);
	/* Less than half a step may tip the rounding, as any noise does. */
	if (column.kind == COLUMN_METRIC && format->whole_shares &&
	    !metric_shows_time(&report->metrics->at[column.index], format))
		return doubt < 0.5;

	double least = count->state == COUNT_SCALED ? fmax(value - doubt, 0) : value;

	return strcmp(number_of(report, column, least, format, width, false).text,
	              number_of(report, column, value + doubt, format, width, false).text) == 0;
}

struct cell cell_text(const struct report *report, const struct row *row, struct column_id column,
                      const struct cell_format *format, int width)
{
	struct metric_value value = cell_value(report, row, column, format);

	if (format->within_error && doubt_moves_no_digit(report, row, column, format, value.value, width))
		value.state = COUNT_COUNTED;

	const char *mark = cell_mark(value.state, format->glyphs);

	if (column.kind == COLUMN_ID && row->key.kind == ROW_FOLDED)
		return (struct cell){ number_printf("%ux", row->folded), STYLE_ACCENT };
	if (value.state < COUNT_COUNTED)
		return (struct cell){ number_printf("%s", mark), STYLE_DIM };
	if (!count_has_value(value.state) && is_only_in_total(report, row, column))
		return (struct cell){ .style = STYLE_PLAIN };
	if (!count_has_value(value.state))
		return (struct cell){
			number_printf("%s", column.kind != COLUMN_TIME && (int)strlen(mark) <= width ? mark : "?"),
			value.state == COUNT_UNSUPPORTED ? STYLE_DIM : STYLE_BAD
		};
	if (!isfinite(value.value))
		return (struct cell){ .style = STYLE_PLAIN };

	struct number number = number_of(report, column, value.value, format, width, *mark);

	if (value.state == COUNT_SCALED && format->within_error) {
		struct metric_error error = error_or_guess(report, row, column, format);

		number = number_within(number, error.error);
		if (error.evidence && (int)strlen(number.text) + 2 <= width && !strchr(number.text, '?'))
			number = number_printf("%s?", number.text);
	}
	return (struct cell){ number_printf("%s%s", mark, number.text), style_of(report, row, column, value) };
}

const char *cell_words(const struct report *report, const struct row *row, enum column_kind kind)
{
	return column_kinds[kind].words(&(struct cell_place){ .report = report, .row = row }) ?: "";
}

bool column_is_text(enum column_kind kind)
{
	return column_kinds[kind].words;
}

int column_group(const struct report *report, struct column_id column)
{
	if (column.kind == COLUMN_MEMBER)
		return layout_group_of(report->layout, column.index);
	return column.kind == COLUMN_METRIC ? report->metrics->at[column.index].group : column.index;
}
