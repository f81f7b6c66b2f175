#include "record/total.h"

#include "frame/aggr.h"
#include "frame/check.h"
#include "frame/sum.h"

struct report *total_report(struct frame *frame)
{
	enum view view = aggr_can_show(frame, VIEW_PROCESS) ? VIEW_PROCESS : VIEW_SOCKET;

	return report_build(frame, NULL, &(struct query){ .view = view, .only_time = true });
}

/* A core type's number is often that of all types, so it is stored as the bits in which the two differ. */
static void put_part(bytes *out, const struct report *report, int type)
{
	const struct row *row = &report->total;
	uint64_t of_all = type == TYPE_ALL ? 0 : UINT64_MAX;

	wire_put(out, type == TYPE_ALL ? row->cpu_ns : row->type_ns[type] ^ row->cpu_ns);
	for (int g = 0; g < (int)report->layout->groups.n; g++)
		wire_put(out, report_coverage(report, row, g, type)->time.enabled ^
		                      (report_coverage(report, row, g, TYPE_ALL)->time.enabled & of_all));
	for (int m = 0; m < (int)report->layout->members.n; m++) {
		const struct count *count = report_count(report, row, m, type);

		wire_put(out, count->state);
		if (count_has_value(count->state))
			wire_put(out, count->value ^ (report_count(report, row, m, TYPE_ALL)->value & of_all));
	}
}

void total_put(bytes *out, const struct frame *frame, uint32_t description)
{
	struct frame counts = *frame, *checked = NULL;

	counts.breakdowns.n = 0;
	frame_sum_add(&checked, &counts, SIZE_MAX);
	frame_check(checked, false);

	struct report *report = total_report(checked);

	for (int m = 0; m < (int)report->layout->members.n; m++) {
		struct count *all = report_count(report, &report->total, m, TYPE_ALL);

		all->value = count_has_value(all->state) ? all->value : 0;
	}
	wire_put(out, description);
	wire_put(out, report->interval_ns);
	wire_put(out, report->total.is_skewed);
	for (int type = TYPE_ALL; type < report->layout->n_types; type++)
		put_part(out, report, type);
	report_free(report);
	frame_unref(checked);
}

uint32_t total_get_description(struct cursor *in)
{
	return (uint32_t)wire_get(in, UINT32_MAX);
}

/* The numbers of all types come first, and are 0 until then. */
static void get_part(struct cursor *in, struct report *report, int type)
{
	struct row *row = &report->total;

	*(type == TYPE_ALL ? &row->cpu_ns : &row->type_ns[type]) = wire_get(in, UINT64_MAX) ^ row->cpu_ns;
	for (int g = 0; g < (int)report->layout->groups.n; g++)
		report_coverage(report, row, g, type)->time.enabled =
			wire_get(in, UINT64_MAX) ^ report_coverage(report, row, g, TYPE_ALL)->time.enabled;
	for (int m = 0; m < (int)report->layout->members.n; m++) {
		struct count *count = report_count(report, row, m, type);

		count->state = (enum count_state)wire_get(in, COUNT_DENIED);
		count->error = COUNT_UNKNOWN;
		if (count_has_value(count->state))
			count->raw = count->value =
				wire_get(in, UINT64_MAX) ^ report_count(report, row, m, TYPE_ALL)->value;
	}
}

struct report *total_get(struct cursor *in, struct layout *layout)
{
	struct report *report = report_new(layout, NULL, VIEW_PROCESS, wire_get(in, INT64_MAX));

	report->total.is_skewed = wire_get(in, 1);
	for (int type = TYPE_ALL; type < layout->n_types; type++)
		get_part(in, report, type);
	if (!in->failed)
		return report;
	report_free(report);
	return NULL;
}
