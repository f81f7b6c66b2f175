/* libFuzzer: each line is a -M argument; they are parsed, bound, and worked out on a hybrid row. */
#include "frame/report.h"
#include "metric/metric.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct frame *new_frame(void)
{
	struct member members[] = {
		{ "cycles", "cycles", "", 1, .user = true },
		{ "cpu/slots/", "slots", "", 0.5, .user = true, .support[1] = SUPPORT_NO },
		{ "instructions", "instructions", "", 1, .user = true },
		{ "branch-misses", "branch-misses", "", 1, .user = true },
	};
	struct layout *layout = layout_new();

	layout->n_types = 2;
	layout->types[0] = mem_strdup("big");
	layout->types[1] = mem_strdup("small");
	layout_add_group(layout, "first", GROUP_CORE, members, 2);
	layout_add_group(layout, "second", GROUP_CORE, members + 2, 2);

	struct frame *frame = frame_new(layout, SOURCE_BPF);

	for (int8_t type = 0; type < 2; type++) {
		struct slice *slice = frame_add_slice(frame, (struct slice_key){ .pid = 1, .tid = 1, .type = type });

		slice_times(frame, slice)[0] = slice_times(frame, slice)[1] = (struct group_time){ 100, 50 };
		slice_counts(frame, slice)[0] = slice_counts(frame, slice)[1] = 7;
	}
	layout_unref(layout);
	return frame;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = mem_strndup((const char *)data, size), *rest;
	struct frame *frame = new_frame();
	metric_defs defs = { 0 };
	struct error error;
	metrics bound;

	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		metric_defs_parse(&defs, line, &error);
	/* Those with an odd length are read as the vendors' are. */
	vec_each(def, &defs)
		def->is_vendor = def->formula && strlen(def->formula) % 2;
	if (metrics_bind(&bound, &defs, frame->layout, false, &error) < 0)
		metrics_bind(&bound, &defs, frame->layout, true, &error);

	struct report *report = report_build(frame, &bound, &(struct query){ .view = VIEW_PROCESS });

	vec_each(metric, &bound)
		for (int type = TYPE_ALL; type < 2; type++)
			if (isinf(metric_evaluate(report, &report->total, metric, type).value) ||
			    (metric_is_over(report, &report->total, metric, type) &&
			     !metric_on(report, &report->total, metric, type)->def.threshold))
				abort();
	report_free(report);
	metrics_free(&bound);
	metric_defs_free(&defs);
	frame_unref(frame);
	free(text);
	return 0;
}
