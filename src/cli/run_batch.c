/* Batch mode, of counts or of a profile: one record an interval, or one for the whole run. */
#include "cli/run.h"

#include "base/quit.h"
#include "frame/check.h"
#include "frame/sum.h"
#include "monitor/monitor.h"
#include "output/csv.h"
#include "output/json.h"
#include "output/plain.h"
#include "output/profile.h"
#include "output/prometheus.h"
#include "output/ranking.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* Rows that a summary keeps for tasks that have exited. */
#define EXITED_KEPT 100000

struct batch {
	struct settings *settings;
	struct monitor *monitor;
	FILE *out; /* NULL when stdout carries the recording, or the file is replaced each time */
	struct prometheus *prometheus;
	bool unpublished; /* the exporter's file is behind its counters */
	struct frame *sum;
	int folded_member;
	unsigned profile_states[MEMBERS_MAX]; /* of all intervals so far */
	notices said;
	notices inexact; /* for --strict */
	bool printed, format_given;
	int status; /* of a failure to write */
};

static void publish(struct batch *batch)
{
	struct error error;

	if (batch->unpublished && prometheus_publish(batch->prometheus, batch->settings->output, &error) < 0)
		batch->status = run_fail(-EIO, &error);
	batch->unpublished = false;
}

static bool ends_by_itself(const struct settings *settings)
{
	return settings->iterations || settings->command || settings->replay || settings->summary ||
	       scope_names_tasks(&settings->scope);
}

/* A replay's file waits until no further frame is at hand. */
static void export(struct batch *batch, const struct report *report)
{
	prometheus_add(batch->prometheus, report);
	batch->unpublished = !batch->out;
	if (!batch->settings->replay)
		publish(batch);
	if (batch->out && !ends_by_itself(batch->settings))
		prometheus_print(batch->prometheus, batch->out);
}

/* An exposition has no end mark, so a stream gets just one from a run that ends by itself. */
static void finish_export(struct batch *batch)
{
	publish(batch);
	if (batch->prometheus && batch->out && ends_by_itself(batch->settings) && !batch->status) {
		prometheus_print(batch->prometheus, batch->out);
		batch->status = run_flush_output(batch->out, batch->settings);
	}
}

/* Says where output goes, if that may come as a surprise. */
static void warn_of_output(const struct batch *batch)
{
	const struct settings *settings = batch->settings;
	struct stat file;

	if (batch->prometheus && batch->out && !ends_by_itself(settings))
		run_tell("each interval prints an exposition of its own\n"
		         "  -n 1 gives just one, and -o FILE keeps a file up to date.");
	/* Nobody keeps what goes to a terminal or to /dev/null. */
	if (settings->command && batch->out && !settings->output && !batch->format_given &&
	    fstat(STDOUT_FILENO, &file) == 0 && !S_ISCHR(file.st_mode))
		run_tell("stdout gets the table, and the command's output goes to stderr\n"
		         "  -o FILE or -o /dev/stderr gives stdout back to the command.");
}

static void print(struct batch *batch, const struct report *report)
{
	const struct settings *settings = batch->settings;
	const char *separator = settings->separator ?: ",";

	if (settings->format == FORMAT_JSON) {
		json_print(batch->out, report);
	} else if (settings->format == FORMAT_CSV) {
		if (!batch->printed)
			csv_print_header(batch->out, separator);
		csv_print(batch->out, report, separator);
	} else {
		fputs(batch->printed ? "\n" : "", batch->out);
		plain_print(batch->out, report,
		            &(struct plain_options){ .hybrid = settings->hybrid,
		                                     .td_level = (int)settings->selection.td_level,
		                                     .totals = settings->summary });

		char *errors = settings->summary ? plain_describe_errors(report) : NULL;

		if (errors && fflush(batch->out) == 0)
			run_tell(errors);
		free(errors);
	}
	batch->printed = true;
}

static void emit(struct batch *batch, struct frame *frame)
{
	if (batch->status || (!batch->out && !batch->prometheus))
		return;

	const struct settings *settings = batch->settings;
	struct report *report = monitor_report(batch->monitor, frame,
	                                       &(struct query){ .view = settings->view, .fold = settings->fold });

	if (settings->sort || settings->top)
		ranking_apply(report, settings->sort, settings->top);
	(batch->prometheus ? export : print)(batch, report);
	report_free(report);
	if (batch->out)
		batch->status = run_flush_output(batch->out, batch->settings);
}

/* For --strict: a member's state over the whole run. */
static void judge(struct batch *batch, const struct member *member, enum count_state state)
{
	if (batch->settings->strict && state != COUNT_COUNTED)
		notices_add(&batch->inexact, NOTICE_PROBLEM, "--strict: %s is %s (%s)", member->name,
		            count_state_name(state), count_state_meaning(state));
}

static void close_sum(struct batch *batch)
{
	if (batch->sum) {
		frame_check(batch->sum, true);
		run_say(&batch->sum->notices, &batch->said);
	}
	if (batch->sum && batch->settings->summary)
		emit(batch, batch->sum);
	if (batch->sum && batch->settings->strict) {
		struct report *report =
			monitor_report(batch->monitor, batch->sum, &(struct query){ .view = batch->settings->view });

		for (int m = 0; m < (int)report->layout->members.n; m++)
			judge(batch, &report->layout->members.at[m],
			      report_count(report, &report->total, m, TYPE_ALL)->state);
		report_free(report);
	}
	frame_unref(batch->sum);
	batch->sum = NULL;
}

/* Before a command runs, and on a frame with no rows. A recording's columns are known only from its first frame. */
static int check_sort(struct batch *batch, struct layout *layout, struct error *error)
{
	if (!batch->settings->sort || !layout)
		return 0;

	struct frame *frame = frame_new(layout, SOURCE_BPF);
	struct report *report = monitor_report(batch->monitor, frame, &(struct query){ .view = batch->settings->view });
	int status = ranking_check(report, batch->settings->sort, error);

	report_free(report);
	frame_unref(frame);
	return status;
}

static void take_frame(struct batch *batch, struct frame *frame)
{
	struct error error;

	if (!batch->printed && !batch->sum && check_sort(batch, frame->layout, &error) < 0)
		batch->status = run_fail(-EINVAL, &error);
	run_say(&frame->notices, &batch->said);
	/* A recording whose groups were edited has a summary for each stretch. */
	if (batch->sum && !frame_sum_continues(batch->sum, frame))
		close_sum(batch);
	if (batch->settings->summary || batch->settings->strict)
		frame_sum_add(&batch->sum, frame, batch->settings->summary ? EXITED_KEPT : 0);
	if (!batch->settings->summary)
		emit(batch, frame);
}

static void take_profile(struct batch *batch, struct profiler *profiler, bool is_last)
{
	run_say(profiler_notices(profiler), &batch->said);
	if (batch->status || (settings_sums_up(batch->settings) && !is_last))
		return;

	struct profile_snapshot snapshot = profiler_snapshot(profiler);
	const struct layout *layout = snapshot.layout;
	int group = layout_group_of(layout, batch->folded_member);
	folded_stacks stacks = { 0 };

	for (int m = 0; m < (int)layout->members.n; m++) {
		int g = layout_group_of(layout, m);
		const struct report *report = snapshot.groups[g].report;

		batch->profile_states[m] |= COUNT_BIT(
			report_count(report, &report->total, m - layout->groups.at[g].first, TYPE_ALL)->state);
		if (is_last)
			judge(batch, &layout->members.at[m], count_state_merge(batch->profile_states[m]));
	}
	if (batch->settings->format == FORMAT_JSON) {
		profile_print_json(batch->out, &snapshot);
	} else if (batch->settings->format == FORMAT_FOLDED) {
		profiler_each_stack(profiler, group, batch->folded_member - layout->groups.at[group].first, folded_add,
		                    &stacks);
		folded_print(batch->out, &stacks);
	} else {
		profile_print_text(batch->out, &snapshot, batch->settings->hybrid);
	}
	profile_snapshot_free(&snapshot);
	batch->status = run_flush_output(batch->out, batch->settings);
}

static int open_output(struct batch *batch, struct error *error)
{
	const struct settings *settings = batch->settings;
	bool stdout_is_taken = settings->record && strcmp(settings->record, "-") == 0;

	if (settings->format == FORMAT_PROMETHEUS)
		batch->prometheus = prometheus_new();
	if (run_writes_file(settings) ? batch->prometheus && prometheus_can_replace(settings->output) : stdout_is_taken)
		return 0;
	batch->out = run_open_output(settings, error);
	return batch->out ? 0 : -EIO;
}

/* After a failure to write, only for the command's sake; and not when the reader has gone. */
static bool goes_on(struct batch *batch)
{
	bool wanted = !batch->status || (batch->status == EXIT_FAILED && monitor_spare_command(batch->monitor));

	run_say(monitor_command_notices(batch->monitor), &batch->said);
	return wanted;
}

static int run(struct batch *batch)
{
	const struct setup *setup = monitor_setup(batch->monitor);
	struct profiler *profiler = monitor_profiler(batch->monitor);
	struct error error;

	batch->folded_member = profiler ? profiler_find_member(profiler, batch->settings->member, &error) : 0;

	int status = MIN(batch->folded_member, 0) ?: check_sort(batch, monitor_layout(batch->monitor), &error) ?: open_output(batch, &error);

	if (status)
		return run_fail(status, &error);
	warn_of_output(batch);
	if (setup)
		run_say(profiler ? profiler_notices(profiler) : &setup->plan.notices, &batch->said);
	if (monitor_start(batch->monitor, &error) < 0) {
		run_fail(-EIO, &error);
		return monitor_status(batch->monitor, &error);
	}
	for (unsigned wake = 0; !(wake & WAKE_ENDED) && goes_on(batch);) {
		wake = monitor_wait(batch->monitor, -1, batch->unpublished ? 0 : WAIT_FOREVER);
		if ((wake & WAKE_FRAME) && profiler)
			take_profile(batch, profiler, wake & WAKE_ENDED);
		else if (wake & WAKE_FRAME)
			take_frame(batch, monitor_frame(batch->monitor, 0));
		else
			publish(batch);
		if (wake & WAKE_STOP)
			waiter_suspend();
	}
	close_sum(batch);
	run_say(&batch->inexact, &batch->said);
	finish_export(batch);
	monitor_finish(batch->monitor, -1);
	run_say(monitor_command_notices(batch->monitor), &batch->said);
	status = monitor_status(batch->monitor, &error);
	if (error.text[0])
		run_fail(-EIO, &error);
	return batch->status ?: status ?: batch->inexact.n ? EXIT_NOT_STRICT : 0;
}

int run_batch(struct settings *settings, bool format_given)
{
	struct batch batch = { .settings = settings, .format_given = format_given };
	struct error error;
	int status = monitor_open(&batch.monitor, settings, &error);

	if (status)
		return run_fail(status, &error);
	status = quit_settle(run(&batch));
	if (batch.out && batch.out != stdout)
		fclose(batch.out);
	if (batch.prometheus)
		prometheus_free(batch.prometheus);
	notices_free(&batch.said);
	notices_free(&batch.inexact);
	monitor_close(batch.monitor);
	return status;
}
