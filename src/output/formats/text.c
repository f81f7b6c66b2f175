/* --format text: tables for people. */
#include "base/text.h"
#include "metric/topdown.h"
#include "output/explain.h"
#include "output/findings.h"
#include "output/format.h"
#include "output/plain.h"
#include "output/profile.h"
#include "output/sheet.h"

#include <sys/ioctl.h>
#include <unistd.h>

#define LIST_NAME_WIDTH 44
#define LIST_KIND_WIDTH 10 /* "tracepoint" */

static void write_counts(struct output *output, struct report *report)
{
	const struct output_options *options = output->options;
	topdown_nodes nodes = topdown_list(report->metrics, options->td_level, NULL);

	if (options->td_level && !nodes.n && !output->has_written)
		notices_add(&output->remarks, NOTICE_PROBLEM,
		            "--td-level has no top-down tree to show here: give it when recording too");
	vec_free(&nodes);
	output_rank(output, report);
	fputs(output->has_written ? "\n" : "", output->out);
	plain_print(output->out, report,
	            &(struct plain_options){ .hybrid = options->hybrid,
	                                     .td_level = options->td_level,
	                                     .totals = options->summary,
	                                     .details = options->details });
}

static void write_findings(struct output *output, const struct report *report)
{
	struct winsize terminal = { 0 };

	if (!output->options->path)
		ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
	fputs(output->has_written ? "\n" : "", output->out);
	findings_print(output->out, output->findings, report, terminal.ws_col);
}

static void write_total(struct output *output, struct report *report)
{
	if (output->findings) {
		write_findings(output, report);
		return;
	}
	write_counts(output, report);

	char *errors = plain_describe_errors(report);

	if (errors)
		notices_add(&output->remarks, NOTICE_INFO, "%s", errors);
	free(errors);
}

static const char *mark_of_stacks(const struct profile_snapshot *snapshot)
{
	const struct report *report = snapshot->groups->report;

	if (report_count(report, &report->total, 0, TYPE_ALL)->state == COUNT_PARTIAL)
		return ">";
	return snapshot->groups->estimates[0] ? "~" : "";
}

static void write_profile(struct output *output, struct profiler *profiler, const struct profile_snapshot *snapshot,
                          int member)
{
	(void)member;
	profile_print_text(output->out, snapshot, output->options->hybrid);
	if (!snapshot->kind->leads_with_stacks)
		return;

	folded_stacks stacks = folded_list(profiler, 0, 0);

	folded_print_blocked(output->out, &stacks, snapshot->interval_ns, mark_of_stacks(snapshot));
}

static void write_sheet(struct output *output, const struct sheet *sheet)
{
	sheet_print_text(output->out, sheet);
}

static void write_list_entry(struct output *output, const struct listing_entry *entry, const char *described,
                             bool opens)
{
	char *line = mem_printf("%-*s %s", LIST_NAME_WIDTH, entry->name, entry->kind);

	if (!opens || *described)
		mem_append(&line, "%*s %s%s", MAX(LIST_KIND_WIDTH - (int)strlen(entry->kind), 0), "",
		           opens ? "" : "[cannot be opened] ", described);

	char *printable = text_printable(line, strlen(line));

	fprintf(output->out, "%s\n", printable);
	free(printable);
	free(line);
}

const struct output_format text_format = {
	.name = "text",
	.traits = FORMAT_ADDS_DETAILS | FORMAT_RANKS_ROWS | FORMAT_ARRANGES_TYPES | FORMAT_ADDS_LINES,
	.interval = write_counts,
	.total = write_total,
	.profile = write_profile,
	.sheet = write_sheet,
	.diagnosis = explain_text,
	.list_entry = write_list_entry,
};
