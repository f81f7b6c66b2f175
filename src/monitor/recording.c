/* The recording of a live run, and what becomes of the run when that fails. */
#include "base/clock.h"
#include "frame/short_lived.h"
#include "machine/procfs.h"
#include "monitor/state.h"
#include "scope/tasks.h"

#include <errno.h>
#include <signal.h>

int recording_begin(struct monitor *monitor, struct error *error)
{
	const struct record_settings *record = &monitor->settings->record;

	if (!record->is_folder)
		return record_create(&monitor->writer, record->path, record->overwrite, error);
	/* Where the boot cannot be told, each run is taken for a new one. */
	monitor->live.boot = procfs_boot() ?: clock_read(CLOCK_REALTIME);
	return record_create_folder(&monitor->writer, record->path, record->keep, error) ? -EIO : 0;
}

static void fail_in_batch(struct monitor *monitor, int status)
{
	/* The end may be hours away, so it is said now. */
	if (status != -EPIPE && monitor_command_runs(monitor)) {
		notices_add(&monitor->command_notices, NOTICE_PROBLEM, "%s", monitor->failure.text);
		monitor->failure.text[0] = '\0';
	}
	if (status == -EPIPE || !monitor_spare_command(monitor))
		monitor_end(monitor);
}

static void record_to_file(struct monitor *monitor, struct frame *frame)
{
	struct error ignored;
	int status = monitor->writer ? record_write(monitor->writer, frame, &monitor->failure) : 0;

	if (status) {
		record_finish(monitor->writer, &ignored);
		monitor->writer = NULL;
		monitor->status = status == -EPIPE ? 128 + SIGPIPE : 1;
		if (status == -EPIPE)
			monitor->failure.text[0] = '\0';
		if (!monitor->settings->needs.is_interactive)
			fail_in_batch(monitor, status);
	}
	if (monitor->failure.text[0] && monitor->settings->needs.is_interactive)
		notices_add(&frame->notices, NOTICE_PROBLEM, "the recording has stopped: %s", monitor->failure.text);
}

static void record_to_folder(struct monitor *monitor, struct frame *frame)
{
	struct error error;

	if (record_write(monitor->writer, frame, &error) < 0)
		notices_add(monitor->settings->needs.is_interactive ? &frame->notices : &monitor->command_notices,
		            NOTICE_PROBLEM, "%.*s; trying again at each interval", (int)strcspn(error.text, "\n"),
		            error.text);
}

void recording_prepare(const struct monitor *monitor, struct frame *frame)
{
	uint64_t began = since(frame->boot_ns, frame->interval_ns) / START_TICK_NS;

	if (!monitor->settings->record.is_folder)
		return;
	frame->boot = monitor->live.boot;
	frame_choose_folds(frame, timeline_newest(&monitor->timeline),
	                   scope_start(&monitor->live.counting.scope, began));
}

void recording_take(struct monitor *monitor, struct frame *frame)
{
	if (monitor->settings->record.is_folder)
		record_to_folder(monitor, frame);
	else
		record_to_file(monitor, frame);
}
