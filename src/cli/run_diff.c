/* --diff: two recordings, each added up, on the screen or in batch. */
#include "base/quit.h"
#include "cli/diff_output.h"
#include "cli/run.h"
#include "compare/profile_diff.h"
#include "frame/check.h"
#include "frame/sum.h"
#include "perfdata/file.h"
#include "ui/ui.h"

#include <errno.h>

struct input_file {
	struct settings settings;
	struct monitor *monitor;
};

static void keep_longer(struct frame **longest, struct frame **sum)
{
	bool is_longer = !*longest || (*sum && (*sum)->interval_ns > (*longest)->interval_ns);

	frame_unref(is_longer ? *longest : *sum);
	*longest = is_longer ? *sum : *longest;
	*sum = NULL;
}

/* Where the groups were edited, the longest stretch stands for the recording. */
static int add_up(struct input_file *input, struct diff_side *side, notices *remarks, struct error *error)
{
	struct frame *sum = NULL;
	int status = monitor_open(&input->monitor, &input->settings, error);

	for (unsigned wake = 0; !status && !(wake & WAKE_ENDED);) {
		wake = monitor_wait(input->monitor, -1, WAIT_FOREVER);
		if ((wake & WAKE_FRAME) && sum && !frame_sum_continues(sum, monitor_frame(input->monitor, 0))) {
			notices_add(remarks, NOTICE_PROBLEM,
			            "counting was changed or the machine restarted in %s, so only its longest stretch "
			            "is compared",
			            side->path);
			keep_longer(&side->sum, &sum);
		}
		if (wake & WAKE_FRAME)
			frame_sum_add(&sum, monitor_frame(input->monitor, 0), EXITED_KEPT);
	}
	keep_longer(&side->sum, &sum);
	if (status || quit_requested_at())
		return status ?: error_set(error, EINTR, "interrupted");
	if (monitor_status(input->monitor, error) && side->sum)
		notices_add(remarks, NOTICE_PROBLEM, "%s: %s", side->path, error->text);
	if (!side->sum)
		return error_set(error, EIO, "%s: %s", side->path,
		                 *error->text ? error->text : "the recording has no frames");

	struct report *report = monitor_report(input->monitor, side->sum, &(struct query){ .view = VIEW_SOCKET });

	frame_check(side->sum, true);
	side->interval_ns = side->sum->interval_ns;
	side->metrics = report->metrics;
	report_free(report);
	return 0;
}

/* Where the groups were edited, the first stretch stands for the recording. */
static int add_up_profile(struct input_file *input, struct diff_side *side, notices *remarks, struct error *error)
{
	const struct profile_kind *wanted = input->settings.profile.kind;
	int status = monitor_open(&input->monitor, &input->settings, error);
	struct profiler *profiler = side->profiler = profiler_new(&input->settings.selection.metrics, false);

	for (unsigned wake = 0; !status && !(wake & WAKE_ENDED);) {
		wake = monitor_wait(input->monitor, -1, WAIT_FOREVER);

		const struct frame *frame = monitor_frame(input->monitor, 0);

		for (size_t i = 0; (wake & WAKE_FRAME) && i < frame->profiles.n; i++) {
			bool has_wanted =
				profiler_layout(profiler) && profile_kind_answers(profiler_kind(profiler), wanted);

			if (has_wanted && !profiler_continues(profiler, &frame->profiles.at[i]))
				notices_add(remarks, NOTICE_PROBLEM,
				            "%s has several profiles, so only the first is compared", side->path);
			else
				profiler_load(profiler, frame, &frame->profiles.at[i], NULL);
		}
	}
	if (status || quit_requested_at())
		return status ?: error_set(error, EINTR, "interrupted");
	if (monitor_status(input->monitor, error))
		notices_add(remarks, NOTICE_PROBLEM, "%s: %s", side->path, error->text);
	if (!profiler_layout(profiler) || !profile_kind_answers(profiler_kind(profiler), wanted))
		return error_set(error, EIO, "%s has no %s\n  Record with %s --record FILE.", side->path, wanted->noun,
		                 wanted->options);
	profiler_tick(profiler, AGEING_KEEP);
	side->interval_ns = profiler_elapsed(profiler);
	return 0;
}

static int print(const struct diff *diff, const struct options *options)
{
	struct error error;
	struct output output;

	if (run_open_output(&output, options, true, &error))
		return run_fail(-EIO, &error);

	int status = diff_print(diff, &output, options);

	run_close_output(&output);
	return status;
}

static int show(struct diff *diff, struct settings *settings, struct monitor *monitor)
{
	struct ui *ui = NULL;
	struct error error;
	int status = ui_open(&ui, settings, false, &error) ?: ui_run_diff(ui, monitor, diff, &error);

	ui_close(ui);
	return status ? run_fail(status, &error) : 0;
}

/* Returns the side's name, to be freed. */
static char *choose_range(struct replay_settings *replay, bool is_first)
{
	char *name = mem_strdup(replay->path);

	if (is_first) {
		replay->from = replay->earlier_from ?: replay->from;
		replay->to = replay->earlier_to ?: replay->to;
	}
	if (replay->from)
		mem_append(&name, " from %s", replay->from);
	if (replay->to)
		mem_append(&name, " to %s", replay->to);
	return name;
}

int run_diff(struct options *options)
{
	struct settings *settings = &options->settings;
	struct input_file inputs[2] = { 0 };
	struct diff_side sides[2] = { 0 };
	char *names[2] = { 0 };
	struct diff diff = { 0 };
	struct error error;
	notices remarks = { 0 }, said = { 0 };
	int status = 0;

	for (int at = 0; at < 2 && !status; at++) {
		inputs[at].settings = *settings;
		inputs[at].settings.replay.path = sides[at].path = options->operands.at[at];
		inputs[at].settings.replay.is_perf_data = perf_file_recognise(sides[at].path, -1);
		inputs[at].settings.needs.is_interactive = false;
		sides[at].path = names[at] = choose_range(&inputs[at].settings.replay, at == 0);
		status = (settings->profile.kind ? add_up_profile : add_up)(&inputs[at], &sides[at], &remarks, &error);
	}
	if (!status && settings->profile.kind)
		status =
			profile_diff_build(&diff, sides, options->output.summary, &settings->selection.metrics, &error);
	else if (!status)
		status = diff_build(&diff, sides, inputs[0].settings.view, options->output.summary, &error);
	if (!status && options->output.sort)
		status = diff_sort_by(&diff, options->output.sort, &error);
	notices_extend(&diff.notices, &remarks);
	if (status) {
		status = run_fail(status, &error);
	} else {
		status = options->mode == MODE_DIFF_BATCH ? print(&diff, options)
		                                          : show(&diff, settings, inputs[1].monitor);
		run_say(&diff.notices, &said);
	}
	for (int at = 0; at < 2; at++)
		status = status ?: monitor_status(inputs[at].monitor, &error);
	if (!status && options->strict)
		status = diff_judge_strictly(&diff);
	diff_free(&diff);
	for (int at = 0; at < 2; at++) {
		frame_unref(sides[at].sum);
		profiler_close(sides[at].profiler);
		monitor_close(inputs[at].monitor);
		free(names[at]);
	}
	notices_free(&remarks);
	notices_free(&said);
	return quit_settle(status);
}
