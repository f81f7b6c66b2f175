#include "table/wait_lines.h"

#include "frame/breakdown.h"
#include "frame/grain.h"
#include "frame/task_stats.h"
#include "table/cause_lines.h"

#include <stdio.h>

#include <inttypes.h>
#include <math.h>

#define HISTOGRAM_FROM 10 /* the power of two of its first bar, which has all that is shorter too: a microsecond */
#define HISTOGRAM_BARS 22
#define CALL_WIDTH 18

struct sheet {
	const struct cell_format *format;
	int width;
	const struct report *report;
	const struct row *row;
	lines *text;
};

/* Appends ", disk 12%", unless that is not counted. A reason or a maximum is left out where it is next to nothing. */
static void add_share(const struct sheet *sheet, char **text, enum member_kind kind)
{
	const struct layout *layout = sheet->report->layout;
	const struct member_kind_row *row = &member_kinds[kind];
	bool is_maximum = row->quantity == QUANTITY_MAXIMUM, is_aside = is_maximum || row->family == FAMILY_REASON;
	const char *gap = is_aside ? ", " : "  ";

	for (int m = 0; m < (int)layout->members.n; m++) {
		const struct count *count = report_count(sheet->report, sheet->row, m, TYPE_ALL);

		if (layout->members.at[m].kind != kind)
			continue;

		double percent = 100 * (double)count->value / (double)MAX(sheet->report->interval_ns, 1);
		const char *mark = count->state > COUNT_COUNTED ? cell_mark(count->state, sheet->format->glyphs) : "";

		if (!count_has_value(count->state) || (is_aside && !count->value))
			return;
		if (is_maximum || sheet->format->totals)
			mem_append(text, "%s%s %s%s", gap, row->label, mark, number_time((double)count->value).text);
		else if (!is_aside || percent >= 0.5)
			mem_append(text, "%s%s %s%.0f%%", gap, row->label, mark, percent);
		return;
	}
}

static void add_wall_time(const struct sheet *sheet)
{
	char *text = NULL, *reasons = NULL;

	for (enum member_kind kind = 0; kind < MEMBER_KINDS; kind++)
		if (member_kinds[kind].label)
			add_share(sheet, member_kinds[kind].family == FAMILY_REASON ? &reasons : &text, kind);
	if (reasons)
		mem_append(&text, "%s%s", text ? ":" : " ", reasons + 1);
	if (text)
		lines_wrap(sheet->text, STYLE_PLAIN, text, sheet->width, 4);
	free(text);
	free(reasons);
}

/* One bar for each doubling, and a dot where no wait was so long. */
static void add_histogram(const struct sheet *sheet, enum breakdown_kind kind, const char *label)
{
	breakdowns buckets = breakdown_of_row(sheet->report, sheet->row, kind);
	double bars[HISTOGRAM_BARS] = { 0 }, all = 0, highest = 0;

	vec_each(bucket, &buckets) {
		int bar =
			MIN(MAX((int)bucket->key.what / BUCKETS_PER_DOUBLING - HISTOGRAM_FROM, 0), HISTOGRAM_BARS - 1);

		bars[bar] += (double)bucket->count;
		all += (double)bucket->count;
		highest = fmax(highest, bars[bar]);
	}
	if (all > 0) {
		struct line *line = vec_push(sheet->text);

		line_addf(line, STYLE_PLAIN, "  %-13s %5s  p50 ~%-6s  p99 ~%-6s  ", label, number_count(all).text,
		          number_time(breakdown_percentile(&buckets, 0.5)).text,
		          number_time(breakdown_percentile(&buckets, 0.99)).text);
		line_add(line, STYLE_DIM, "1us ");
		for (int bar = 0; bar < HISTOGRAM_BARS; bar++)
			line_add(line, bars[bar] ? STYLE_GOOD : STYLE_DIM,
			         bars[bar] ? glyphs_level(sheet->format->glyphs, bars[bar] / highest)
			                   : sheet->format->glyphs->dot);
		line_add(line, STYLE_DIM, " 4s");
	}
	vec_free(&buckets);
}

static void add_breakdown(const struct sheet *sheet)
{
	const struct frame *frame = sheet->report->frame;
	char *remark = NULL;

	cause_lines_add(sheet->text, sheet->report, sheet->row, sheet->format, sheet->width);
	add_histogram(sheet, BREAKDOWN_RUNQUEUE, "runq waits");
	add_histogram(sheet, BREAKDOWN_BLOCKED, "blocked waits");
	if (frame->source != SOURCE_BPF)
		remark = mem_strdup(
			"  Whom it waits for, who took its CPU, and how long each wait was, are known only with BPF.");
	else if (!frame->breakdown_ns)
		remark = mem_strdup(
			"  Whom it waits for, and who takes its CPU, are noted only while the details are open, or a "
			"recording is made.");
	else if (frame_is_sampled(frame))
		remark = mem_strdup("  Of a task that is sampled, the bars have only the waits that were followed.");
	else if (frame->breakdown_ns < frame->interval_ns)
		remark = mem_printf("  Causes and single waits are those of %s only.",
		                    number_time((double)frame->breakdown_ns).text);
	if (remark)
		lines_wrap(sheet->text, STYLE_DIM, remark, sheet->width, 4);
	free(remark);
}

struct number wait_lines_call_time(const struct report *report, const struct breakdown *call, uint64_t divisor)
{
	struct number marked;

	snprintf(marked.text, sizeof(marked.text), "%s%.16s",
	         grain_error_of_calls(report->frame, call->ns, call->count) ? "~" : "",
	         number_time((double)call->ns / (double)divisor).text);
	return marked;
}

static void add_syscalls(const struct sheet *sheet)
{
	breakdowns calls = breakdown_of_row(sheet->report, sheet->row, BREAKDOWN_SYSCALL);

	if (calls.n)
		line_addf(vec_push(sheet->text), STYLE_ACCENT, "  %-*s %7s %7s %7s", CALL_WIDTH, "system call", "calls",
		          "time", "each");
	vec_each(call, &calls)
		line_addf(vec_push(sheet->text), STYLE_PLAIN, "  %-*s %7s %7s %7s", CALL_WIDTH, call->name,
		          number_count((double)call->count).text, wait_lines_call_time(sheet->report, call, 1).text,
		          call->count ? wait_lines_call_time(sheet->report, call, call->count).text : "");
	vec_free(&calls);
}

void wait_lines_add(lines *text, const struct report *report, const struct row *row, const struct cell_format *format,
                    int width)
{
	struct sheet sheet = { format, width, report, row, text };
	unsigned members = task_stats_wanted(report->layout);

	if (view_is_of_cpus(report->view) || row->key.kind == ROW_IDLE)
		return;
	if (members & MEMBERS_OF_WAITS) {
		add_wall_time(&sheet);
		add_breakdown(&sheet);
	}
	add_syscalls(&sheet);
	if (report->frame->breakdown_is_short)
		line_add(vec_push(text), STYLE_WARN,
		         "  These lists are incomplete: there was no room for more. Raise --bpf-entries.");
}
