/* --format prometheus: a file that is kept up to date, or expositions on a stream. */
#include "output/prometheus.h"
#include "output/format.h"

/* An exposition has no end mark, so a stream gets just one from a run that ends by itself. */
static bool is_written_once(const struct output *output)
{
	return !output_file_is_replaced(output->file) && !output->is_open_ended;
}

static void start(struct output *output)
{
	output->state = prometheus_new();
	if (!output_file_is_replaced(output->file) && output->is_open_ended)
		notices_add(&output->remarks, NOTICE_INFO,
		            "each interval prints an exposition of its own\n"
		            "  -n 1 gives just one, and -o FILE keeps a file up to date.");
}

static void add_counts(struct output *output, struct report *report)
{
	prometheus_add(output->state, report);
	output->needs_flush = !is_written_once(output);
}

static void flush(struct output *output)
{
	prometheus_print(output->state, output->out);
}

static void finish(struct output *output, const struct run_facts *facts)
{
	(void)facts;
	if (is_written_once(output))
		flush(output);
}

static void close_counters(struct output *output)
{
	prometheus_free(output->state);
}

const struct output_format prometheus_format = {
	.name = "prometheus",
	.traits = FORMAT_IS_POLLED,
	.start = start,
	.interval = add_counts,
	.total = add_counts,
	.flush = flush,
	.finish = finish,
	.close = close_counters,
};
