/* The screen, and what is printed once the terminal is back: a command's own output, and its totals. */
#include "cli/run.h"

#include "base/clock.h"
#include "base/quit.h"
#include "output/plain.h"
#include "ui/ui.h"

#include <errno.h>
#include <unistd.h>

static void print_totals(struct monitor *monitor, const struct settings *settings)
{
	struct frame *total = monitor_command_total(monitor);

	if (!total)
		return;
	if (total->interval_ns < total->time_ns)
		fprintf(stderr,
		        "grouptop: these totals cover %.3f s of the %.3f s that the command ran: counting was changed "
		        "or interrupted\n",
		        (double)total->interval_ns / NS_PER_SECOND, (double)total->time_ns / NS_PER_SECOND);

	struct query query = { .view = total->source == SOURCE_CPU ? VIEW_CPU : VIEW_PROCESS, .fold = true };
	struct report *report = monitor_report(monitor, total, &query);

	plain_print(stdout, report,
	            &(struct plain_options){ .hybrid = settings->hybrid,
	                                     .td_level = (int)settings->selection.td_level,
	                                     .totals = true });
	report_free(report);
	fflush(stdout);
}

static int show(struct ui *ui, struct monitor *monitor, const struct settings *settings)
{
	struct error error;
	int code = ui_run(ui, monitor, &error), status = code < 0 ? run_fail(code, &error) : 0;
	notices said = { 0 };

	monitor_finish(monitor, STDOUT_FILENO);
	if (code >= 0)
		print_totals(monitor, settings);
	run_say(monitor_command_notices(monitor), &said);
	notices_free(&said);
	status = monitor_status(monitor, &error) ?: status;
	if (error.text[0])
		run_fail(-EIO, &error);
	return quit_settle(status);
}

int run_screen(struct options *options)
{
	struct settings *settings = &options->settings;
	struct monitor *monitor = NULL;
	struct ui *ui = NULL;
	struct error error;
	int code = ui_open(&ui, settings, options->output.fold, &error) ?: monitor_open(&monitor, settings, &error);
	int status = code ? run_fail(code, &error) : show(ui, monitor, settings);

	if (ui)
		ui_close(ui);
	monitor_close(monitor);
	return status;
}
