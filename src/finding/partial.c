#include "finding/partial.h"

#include <strings.h>

/* Beyond what any CPU keeps up. */
#define CYCLES_PER_NS_MAX 8
#define IPC_MAX 12

static double most_per_ns(const struct member *member)
{
	if (strcasecmp(member->canonical, "cycles") == 0)
		return CYCLES_PER_NS_MAX;
	return strcasecmp(member->canonical, "instructions") == 0 ? CYCLES_PER_NS_MAX * IPC_MAX : INFINITY;
}

static struct bounds bounds_on_type(const struct report *report, const struct row *row, int m, int type)
{
	const struct member *member = &report->layout->members.at[m];
	const struct count *count = report_count(report, row, m, type);
	const struct coverage *coverage = report_coverage(report, row, layout_group_of(report->layout, m), type);
	double value = (double)count->value, raw = (double)count->raw, error = (double)count->error;

	if (member->names_pmu && member->support[type] == SUPPORT_NO)
		return bounds_exact(0);
	if (count_has_error(count))
		return (struct bounds){ value, fmax(value - error, raw), value + error };
	if (count->state == COUNT_SCALED || count->state == COUNT_STARVED) {
		double ns = (double)MAX(row->type_ns[type], coverage->time.enabled);

		return (struct bounds){ value, raw, raw + ns * most_per_ns(member) };
	}
	return count->state <= COUNT_COUNTED ? bounds_exact(value) : (struct bounds){ raw, raw, INFINITY };
}

struct bounds partial_count_bounds(const struct report *report, const struct row *row, int member)
{
	double raw = (double)report_count(report, row, member, TYPE_ALL)->raw;
	struct bounds sum = bounds_exact(0);

	for (int type = 0; type < report->layout->n_types; type++)
		sum = bounds_apply('+', sum, bounds_on_type(report, row, member, type));
	/* Counts of no known core type are in the whole alone. */
	return sum.low >= raw ? sum : (struct bounds){ raw, raw, INFINITY };
}
