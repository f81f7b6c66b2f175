#include "table/life_bar.h"

#include "base/clock.h"

#include <math.h>

/* -1 unless the total has a value. */
static int find_member(const struct report *report, enum member_kind kind)
{
	for (int m = 0; m < (int)report->layout->members.n; m++)
		if (report->layout->members.at[m].kind == kind &&
		    count_has_value(report_count(report, &report->total, m, TYPE_ALL)->state))
			return m;
	return -1;
}

int life_bar_weight(const struct report *report, const struct cell_format *format)
{
	bool has_steps = report->frame && report->view == VIEW_PROCESS && report->rows.n > 1 && format->totals;

	return has_steps ? find_member(report, MEMBER_WEIGHTED_TIME) : -1;
}

char *life_bar_text(const struct report *report, const struct row *row, const struct glyphs *glyphs, int width)
{
	int member = row->key.kind == ROW_PLAIN ? find_member(report, MEMBER_ELAPSED_TIME) : -1;
	const struct count *life = member < 0 ? NULL : report_count(report, row, member, TYPE_ALL);
	char *text = NULL;

	if (!life || life->state != COUNT_COUNTED)
		return mem_printf("%*s", width, "");

	double per_column = (double)MAX(report->interval_ns, 1) / width;
	uint64_t from = since(row->key.start * START_TICK_NS, since(report->frame->time_ns, report->interval_ns));
	double first = fmin(round((double)from / per_column), width - 1);
	double end = fmax(round((double)(from + life->value) / per_column), first + 1);

	for (int column = 0; column < width; column++)
		mem_append(&text, "%s", column >= first && column < end ? glyphs->shades[0] : glyphs->dot);
	return text;
}
