#include "output/findings.h"

#include "base/clock.h"
#include "base/text.h"
#include "metric/topdown.h"
#include "output/export.h"
#include "table/line.h"
#include "table/number.h"

#define INDENT 3

static bool has_second_level(const struct report *report)
{
	topdown_nodes nodes = topdown_list(report->metrics, 2, NULL);
	bool found = false;

	vec_each(node, &nodes)
		found |= node->depth > 0;
	vec_free(&nodes);
	return found;
}

/* A replay has only what was recorded. */
static enum finding_view view_at_hand(const struct findings_output *output, const struct report *report,
                                      const struct finding *finding)
{
	enum finding_view view = finding->next_view;

	if (!output->rerun.replay || view == SEE_DETAILS)
		return view;
	if (view != SEE_TREE)
		return output->functions && hot_functions_has(output->functions, view == SEE_OFF_CPU) ? view
		                                                                                      : SEE_DETAILS;

	topdown_nodes nodes = topdown_list(report->metrics, 1, NULL);

	view = nodes.n ? SEE_TREE : SEE_DETAILS;
	vec_free(&nodes);
	return view;
}

char *findings_next_command(const struct findings_output *output, const struct report *report,
                            const struct finding *finding)
{
	static const char *const options[] = { [SEE_DETAILS] = "--details --summary",
		                               [SEE_TREE] = "--td-level 1",
		                               [SEE_PROFILE] = "--profile",
		                               [SEE_OFF_CPU] = "--off-cpu" };
	enum finding_view view = view_at_hand(output, report, finding);
	struct rerun rerun = output->rerun;
	char *line = mem_printf("grouptop %s%s%s", rerun.replay ?: "", rerun.replay ? " " : "",
	                        view == SEE_TREE && has_second_level(report) ? "--td-level 2" : options[view]);

	if (rerun.command)
		mem_append(&line, "%s -- %s", view == SEE_DETAILS ? " --view thread" : "", rerun.command);
	else if (finding->next_tid)
		mem_append(&line, "%s %s %d", view == SEE_DETAILS && !rerun.replay ? " -n 5" : "",
		           finding->rule->of_steps ? "-p" : "-t", finding->next_tid);
	return line;
}

/* One process goes by its name. To be freed. */
static char *name_scope(const struct frame *frame)
{
	const struct task *leader = NULL;

	vec_each(task, &frame->tasks) {
		if (task->id.pid != frame->tasks.at->id.pid)
			return mem_strdup(frame->layout->scope);
		leader = task->id.pid == task->id.tid ? task : leader;
	}
	if (leader && strncmp(frame->layout->scope, "pid ", strlen("pid ")) == 0 && !strchr(frame->layout->scope, ','))
		return mem_printf("%s (%d)", leader->name, leader->id.pid);
	return mem_strdup(frame->layout->scope);
}

/* Frees the text. */
static void add_paragraph(lines *text, char *paragraph, int width)
{
	char *printable = text_printable(paragraph, SIZE_MAX);

	if (width)
		lines_wrap(text, STYLE_PLAIN, printable, width, INDENT);
	else
		line_add(vec_push(text), STYLE_PLAIN, printable);
	free(printable);
	free(paragraph);
}

void findings_print(FILE *out, const struct findings_output *output, const struct report *report, int width)
{
	const struct findings *findings = output->findings;
	double seconds = (double)report->interval_ns / NS_PER_SECOND;
	char *scope = name_scope(report->frame);
	lines text = { 0 };

	add_paragraph(&text, mem_printf("%s, %.*f s", scope, seconds < 10, seconds), 0);
	for (size_t i = 0; i < MIN(findings->list.n, FINDINGS_PRINTED); i++) {
		char *next = findings_next_command(output, report, &findings->list.at[i]);

		add_paragraph(&text, mem_printf("%zu. %s", i + 1, findings->list.at[i].text), width);
		add_paragraph(&text, mem_printf("%*s%s", INDENT, "", next), 0);
		free(next);
	}
	if (findings->list.n > FINDINGS_PRINTED)
		add_paragraph(&text,
		              mem_printf("And %zu more, with less at stake.", findings->list.n - FINDINGS_PRINTED), 0);
	if (!findings->list.n)
		add_paragraph(&text, mem_strdup("No finding."), 0);
	if (findings->unexamined)
		add_paragraph(&text, mem_printf("Not looked at: %s.", findings->unexamined), 0);
	vec_each(line, &text)
		fprintf(out, "%s\n", line_text(line));
	lines_free(&text);
	free(scope);
}

static void put_cause(struct json *json, const struct finding *finding)
{
	if (!finding->cause_name) {
		json_text(json, "cause", NULL);
		return;
	}
	json_open(json, "cause", '{');
	json_text(json, "name", finding->cause_name);
	if (finding->cause_pid || finding->cause_tid) {
		json_int_or_null(json, "pid", finding->cause_pid, finding->cause_pid);
		json_int_or_null(json, "tid", finding->cause_tid, finding->cause_tid);
	}
	json_close(json, '}');
}

void findings_put_json(struct json *json, const struct findings_output *output, const struct report *report)
{
	const struct findings *findings = output->findings;

	json_open(json, "findings", '[');
	for (size_t i = 0; i < MIN(findings->list.n, FINDINGS_PRINTED); i++) {
		const struct finding *finding = &findings->list.at[i];
		char *next = findings_next_command(output, report, finding);

		json_open(json, NULL, '{');
		json_text(json, "kind", finding->rule->kind);
		json_text(json, "text", finding->text);
		json_int_or_null(json, "pid", !id_is_folded(finding->task.tid), finding->task.pid);
		json_int_or_null(json, "tid", !id_is_folded(finding->task.tid), finding->task.tid);
		json_text(json, "name", finding->name);
		json_uint(json, "tasks", finding->n_tasks);
		json_uint(json, "time_ns", (uint64_t)fmin(finding->time_ns, 0x1p63));
		export_put_real(json_key(json, "share"), finding->share, "null");
		put_cause(json, finding);
		json_text(json, "next", next);
		json_close(json, '}');
		free(next);
	}
	json_close(json, ']');
	json_text(json, "not_looked_at", findings->unexamined);
}
