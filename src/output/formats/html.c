/* --format html: a report on the whole run. */
#include "output/html.h"
#include "output/format.h"

static void start(struct output *output)
{
	const struct output_options *options = output->options;

	output->state =
		html_new((struct html_options){ options->hybrid, options->sort, options->top, options->command_lines });
	if (output->is_open_ended)
		notices_add(&output->remarks, NOTICE_INFO,
		            "the report is written when the run ends: press Ctrl-C, or give -n");
}

static void add_interval(struct output *output, struct report *report)
{
	html_add_interval(output->state, report);
}

static void add_total(struct output *output, struct report *report)
{
	html_add_findings(output->state, output->findings, report);
	html_add_totals(output->state, report);
}

static void add_profile(struct output *output, struct profiler *profiler, const struct profile_snapshot *snapshot,
                        int member)
{
	(void)snapshot;
	html_add_profile(output->state, profiler, member);
}

static void finish(struct output *output, const struct run_facts *facts)
{
	html_print(output->state, output->out, facts->recorded_by, facts->made_by, facts->problems);
}

static void close_report(struct output *output)
{
	html_free(output->state);
}

static void write_diff(struct output *output, const struct diff *diff, const struct sheet *sheet)
{
	html_print_diff(output->out, diff, sheet);
}

const struct output_format html_format = {
	.name = "html",
	.traits = FORMAT_ADDS_DETAILS | FORMAT_SUMS_UP | FORMAT_NEEDS_DETAILS | FORMAT_IS_HANDED_OVER | FORMAT_IS_UTF8 |
	          FORMAT_RANKS_ROWS | FORMAT_ARRANGES_TYPES | FORMAT_CHOOSES_MEMBER | FORMAT_HAS_FINDINGS |
	          FORMAT_FOLDS_ROWS,
	.start = start,
	.interval = add_interval,
	.total = add_total,
	.profile = add_profile,
	.finish = finish,
	.close = close_report,
	.profile_diff = write_diff,
};
