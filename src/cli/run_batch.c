/* Batch mode, of counts or of a profile: one record an interval, or one for the whole run. */
#include "cli/batch.h"

#include "base/quit.h"
#include "frame/check.h"
#include "frame/sum.h"
#include "output/ranking.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* Whether the output has the single intervals and any profile, beside the sum of the counts. */
static bool needs_details(const struct batch *batch)
{
	return batch->options->settings.needs.details &&
	       output_has_trait(&batch->options->output, FORMAT_NEEDS_DETAILS);
}

/* With --why, a profile may serve only to name functions. */
static bool writes_profile(const struct batch *batch)
{
	return needs_details(batch) || (batch->options->settings.profile.kind && !batch->options->output.why);
}

static void say_remarks(struct batch *batch)
{
	vec_each(remark, &batch->output.remarks)
		run_tell(remark->text);
	notices_free(&batch->output.remarks);
}

void batch_after_writing(struct batch *batch)
{
	batch->status = batch->status ?: run_flush_output(batch->output.out, batch->options);
	if (!batch->status)
		say_remarks(batch);
}

static void flush(struct batch *batch)
{
	if (!batch->output.needs_flush)
		return;
	batch->output.needs_flush = false;
	batch->format->flush(&batch->output);
	batch->status = run_commit_output(&batch->output, batch->options) ?: batch->status;
}

static void write_counts(struct batch *batch, struct frame *frame, bool is_total)
{
	if (batch->status || !batch->output.out)
		return;

	const struct output_options *options = &batch->options->output;
	/* Beside a total, the single intervals serve for charts: of the rows' CPU time, unless they are sorted. */
	struct query query = { .view = batch->options->settings.view,
		               .fold = options->fold || (!is_total && output_has_trait(options, FORMAT_FOLDS_ROWS)),
		               .only_time = needs_details(batch) && !is_total && !options->sort };
	struct report *report = monitor_report(batch->monitor, frame, &query);

	if (is_total && batch_wants_findings(batch->options))
		batch_write_with_findings(batch, report);
	else
		(is_total ? batch->format->total : batch->format->interval)(&batch->output, report);
	batch->output.has_written = true;
	report_free(report);
	/* A replay's next frame may be at hand already. */
	if (monitor_is_live(batch->monitor))
		flush(batch);
	batch_after_writing(batch);
}

void batch_judge(struct batch *batch, const struct member *member, enum count_state state)
{
	batch->has_judged = true;
	if (batch->options->strict && state != COUNT_COUNTED)
		notices_add(&batch->inexact, NOTICE_PROBLEM, "--strict: %s is %s (%s)", member->name,
		            count_state_name(state), count_state_meaning(state));
}

/* The user has not asked for what is counted only so that a replay has it. */
static bool is_judged(const struct layout *layout, int group)
{
	return group < 0 || layout->groups.at[group].origin != GROUP_FOR_RECORDING;
}

/* A metric may be an estimate though all its inputs were counted in full. */
static void judge_metrics(struct batch *batch, const struct report *report)
{
	vec_each(metric, report->metrics)
		if (is_judged(report->layout, metric->group) &&
		    metric_error(report, &report->total, metric, TYPE_ALL).evidence == EVIDENCE_ASSUMED)
			notices_add(&batch->inexact, NOTICE_PROBLEM, "--strict: %s is %s (%s)", metric->name,
			            count_state_name(COUNT_SCALED), evidence_meaning(EVIDENCE_ASSUMED));
}

static void judge_sum(struct batch *batch)
{
	struct report *report =
		monitor_report(batch->monitor, batch->sum, &(struct query){ .view = batch->options->settings.view });

	for (int m = 0; m < (int)report->layout->members.n; m++)
		if (is_judged(report->layout, layout_group_of(report->layout, m)))
			batch_judge(batch, &report->layout->members.at[m],
			            report_count(report, &report->total, m, TYPE_ALL)->state);
	judge_metrics(batch, report);
	report_free(report);
}

static void close_sum(struct batch *batch)
{
	if (!batch->sum)
		return;
	frame_check(batch->sum, true);
	run_say(&batch->sum->notices, &batch->said);
	if (output_sums_up(&batch->options->output))
		write_counts(batch, batch->sum, true);
	if (batch->options->strict)
		judge_sum(batch);
	frame_unref(batch->sum);
	hot_functions_free(batch->functions);
	batch->sum = NULL;
	batch->functions = NULL;
}

/* Before a command runs, and on a frame with no rows. A recording's columns are known only from its first frame. */
static int check_sort(struct batch *batch, struct layout *layout, struct error *error)
{
	if (!batch->options->output.sort || !layout)
		return 0;

	struct frame *frame = frame_new(layout, SOURCE_BPF);
	struct report *report =
		monitor_report(batch->monitor, frame, &(struct query){ .view = batch->options->settings.view });
	int status = ranking_check(report, batch->options->output.sort, error);

	report_free(report);
	frame_unref(frame);
	return status;
}

static void take_frame(struct batch *batch, struct frame *frame)
{
	bool sums_up = output_sums_up(&batch->options->output);
	struct error error;

	if (!batch->output.has_written && !batch->sum && check_sort(batch, frame->layout, &error) < 0)
		batch->status = run_fail(-EINVAL, &error);
	run_say(&frame->notices, &batch->said);
	/* A recording whose groups were edited has a summary for each stretch. */
	if (batch->sum &&
	    (!frame_sum_continues(batch->sum, frame) || (needs_details(batch) && batch->sum->layout != frame->layout)))
		close_sum(batch);
	if (sums_up || batch->options->strict)
		frame_sum_add(&batch->sum, frame, sums_up ? EXITED_KEPT : 0);
	if (batch_wants_findings(batch->options))
		hot_functions_add(&batch->functions, frame);
	if (!sums_up || needs_details(batch))
		write_counts(batch, frame, false);
}

static bool ends_by_itself(const struct batch *batch)
{
	const struct settings *settings = &batch->options->settings;

	return settings->iterations || settings->command || !monitor_is_live(batch->monitor) ||
	       batch->options->output.summary || scope_names_tasks(&settings->scope);
}

/* Nobody keeps what goes to a terminal or to /dev/null. */
static bool takes_commands_redirection(const struct options *options)
{
	struct stat file;

	return options->settings.command && !options->output.path && !options->format_given &&
	       fstat(STDOUT_FILENO, &file) == 0 && !S_ISCHR(file.st_mode);
}

static int open_output(struct batch *batch, struct error *error)
{
	if (options_write_only_recording(batch->options) || batch->options->settings.needs.only_records)
		return 0;

	int status = run_open_output(&batch->output, batch->options, output_sums_up(&batch->options->output), error);

	if (status)
		return status;
	batch->output.is_open_ended = !ends_by_itself(batch);
	if (batch->format->start)
		batch->format->start(&batch->output);
	say_remarks(batch);
	if (takes_commands_redirection(batch->options))
		run_tell("stdout gets the table, and the command's output goes to stderr\n"
		         "  -o FILE or -o /dev/stderr gives stdout back to the command.");
	return 0;
}

/* All that can be refused before a command runs. */
static int prepare(struct batch *batch, struct error *error)
{
	const struct setup *setup = monitor_setup(batch->monitor);
	bool is_live = monitor_is_live(batch->monitor);

	if (!is_live && writes_profile(batch))
		monitor_open_profile(batch->monitor, NULL, error);

	struct profiler *profiler = monitor_profiler(batch->monitor);
	int member = profiler && is_live ? profiler_find_member(profiler, batch->options->output.member, error) : 0;
	int status = MIN(member, 0);

	status = status ?: check_sort(batch, monitor_layout(batch->monitor), error);
	status = status ?: open_output(batch, error);
	if (!status && setup)
		run_say(profiler ? profiler_notices(profiler) : &setup->plan.notices, &batch->said);
	return status;
}

/* After a failure to write, only for the command's sake; and not when the reader has gone. */
static bool goes_on(struct batch *batch)
{
	bool wanted = !batch->status || (batch->status == EXIT_FAILED && monitor_spare_command(batch->monitor));

	run_say(monitor_command_notices(batch->monitor), &batch->said);
	return wanted;
}

static void take_intervals(struct batch *batch)
{
	bool has_profiler = monitor_profiler(batch->monitor) && writes_profile(batch);

	for (unsigned wake = 0; !(wake & WAKE_ENDED) && goes_on(batch);) {
		wake = monitor_wait(batch->monitor, -1, batch->output.needs_flush ? 0 : WAIT_FOREVER);
		if ((wake & WAKE_FRAME) && has_profiler)
			batch_take_profile(batch);
		if ((wake & WAKE_FRAME) && (!has_profiler || needs_details(batch)))
			take_frame(batch, monitor_frame(batch->monitor, 0));
		if (!(wake & WAKE_FRAME))
			flush(batch);
		if (wake & WAKE_STOP)
			waiter_suspend();
	}
	close_sum(batch);
	if (has_profiler)
		batch_finish_profile(batch);
}

static void finish_output(struct batch *batch)
{
	notices problems = { 0 };
	struct error error;
	int run_status = monitor_status(batch->monitor, &error);
	bool was_refused = !monitor_is_live(batch->monitor) && run_status == EXIT_USAGE;

	if (!batch->output.out)
		return;
	if (run_status && *error.text)
		notices_add(&problems, NOTICE_PROBLEM, "%.*s", (int)strcspn(error.text, "\n"), error.text);
	if (batch->format->finish && !batch->status) {
		batch->format->finish(&batch->output, &(struct run_facts){ monitor_recorded_command(batch->monitor),
		                                                           batch->options->settings.typed, &problems });
		batch_after_writing(batch);
	}
	flush(batch);
	if (!ferror(batch->output.out) && !was_refused)
		batch->status = run_commit_output(&batch->output, batch->options) ?: batch->status;
	notices_free(&problems);
}

static int run(struct batch *batch)
{
	struct error error;
	int status = prepare(batch, &error);

	if (status)
		return run_fail(status, &error);
	if (monitor_start(batch->monitor, &error) < 0) {
		run_fail(-EIO, &error);
		return monitor_status(batch->monitor, &error);
	}
	take_intervals(batch);
	finish_output(batch);
	if (batch->options->strict && !batch->has_judged)
		notices_add(&batch->inexact, NOTICE_PROBLEM, "--strict: nothing was counted");
	run_say(&batch->inexact, &batch->said);
	monitor_finish(batch->monitor, -1);
	run_say(monitor_command_notices(batch->monitor), &batch->said);
	status = monitor_status(batch->monitor, &error);
	if (error.text[0])
		run_fail(-EIO, &error);
	if (batch->status || status)
		return batch->status ?: status;
	return batch->inexact.n ? EXIT_NOT_STRICT : 0;
}

int run_batch(struct options *options)
{
	struct batch batch = { .options = options, .format = options->output.format };
	struct error error;
	int status = batch_wants_findings(options) ? rules_load(&options->settings.rules, &error) : 0;

	status = status ?: monitor_open(&batch.monitor, &options->settings, &error);
	if (status)
		return run_fail(status, &error);
	status = quit_settle(run(&batch));
	run_close_output(&batch.output);
	notices_free(&batch.said);
	notices_free(&batch.inexact);
	monitor_close(batch.monitor);
	return status;
}
