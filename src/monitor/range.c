/* A stretch of a recorded file as a whole: its totals, its profile, or a recording of its own. */
#include "base/quit.h"
#include "frame/check.h"
#include "frame/sum.h"
#include "monitor/narrow.h"
#include "monitor/state.h"

#include <errno.h>

/* Damage leaves a gap, which marks a sum as partial. */
static struct frame *next_frame(struct excerpt *part)
{
	struct frame *frame;
	struct error ignored;
	int status;

	while ((status = excerpt_read(part, &frame, &ignored)) == -EBADMSG)
		;
	if (status == 1 && quit_requested_at())
		frame_unref(frame);
	return status == 1 && !quit_requested_at() ? frame : NULL;
}

void monitor_choose_overview(struct monitor *monitor, struct overview *overview, const struct report *report,
                             struct overview_subject subject)
{
	overview_choose(overview, &monitor->replay.excerpt, &monitor->replay.formulas, report, subject);
}

uint64_t monitor_wall_at(const struct monitor *monitor, uint64_t time_ns)
{
	return record_wall_at(monitor->replay.excerpt.reader, time_ns);
}

double monitor_find_time(struct monitor *monitor, const char *text, struct run_span run)
{
	struct excerpt part = { 0 };
	struct error ignored;
	bool is_open = monitor_is_of_file(monitor) &&
	               excerpt_open_part(&part, &monitor->replay.excerpt, monitor->replay.excerpt.range, &ignored) >= 0;
	struct run_span whole = { .wall_ns = run.wall_ns, .end_ns = run.end_ns };
	double ns = is_open ? excerpt_find_time(&part, text, run) : time_spec_parse(text, whole).ns;

	excerpt_close(&part);
	return ns;
}

struct frame *monitor_sum_range(struct monitor *monitor, struct time_range range, struct error *error)
{
	struct frame *sum = NULL;
	struct excerpt part;
	bool is_cut = false;
	int status = excerpt_open_part(&part, &monitor->replay.excerpt, range, error);

	part.wants_profiles = false;
	for (struct frame *frame; !status && (frame = next_frame(&part)); frame_unref(frame)) {
		is_cut |= sum && !frame_sum_continues(sum, frame);
		replay_bind(monitor, &part, frame);
		frame_check(frame, false);
		frame_sum_add(&sum, frame, EXITED_KEPT_ON_SCREEN);
	}
	if (is_cut)
		frame_sum_mark_gap(sum);
	if (sum)
		frame_check(sum, true);
	else if (!status)
		error_set(error, ENOENT, "the range has no intervals");
	excerpt_close(&part);
	return sum;
}

int monitor_save_range(struct monitor *monitor, struct time_range range, const char *path, struct error *error)
{
	struct record_writer *writer = NULL;
	uint64_t start_ns = UINT64_MAX;
	struct excerpt part;
	struct error later;
	int status = excerpt_open_part(&part, &monitor->replay.excerpt, range, error)
	                     ?: record_create(&writer, path, false, error);

	if (status == -EEXIST)
		error_set(error, EEXIST, "'%s' exists already: choose another name", path);

	for (struct frame *frame; !status && (frame = next_frame(&part)); frame_unref(frame))
		status = excerpt_write(&part, writer, frame, &start_ns, error);
	if (writer) {
		int finished = record_finish(writer, status ? &later : error);

		status = status ?: finished;
	}
	excerpt_close(&part);
	return status;
}

int monitor_load_profile(struct monitor *monitor, const struct time_range *range, struct row_key row,
                         struct row_key within)
{
	struct frame *shown = monitor_frame(monitor, 0);
	bool any = false, continues = true;
	struct excerpt part = { 0 };
	struct error ignored;

	profiler_unload(monitor->profiler);
	if (!range && shown) {
		any = shown->profiles.n;
		continues = narrow_load_profiles(monitor->profiler, shown, row, within);
	} else if (range && excerpt_open_part(&part, &monitor->replay.excerpt, *range, &ignored) == 0) {
		for (struct frame *frame; (frame = next_frame(&part)); frame_unref(frame)) {
			any |= frame->profiles.n > 0;
			continues &= narrow_load_profiles(monitor->profiler, frame, row, within);
		}
	}
	excerpt_close(&part);
	profiler_tick(monitor->profiler, AGEING_KEEP);
	if (!any || !profiler_layout(monitor->profiler))
		return -ENOENT;
	return continues ? 0 : -EAGAIN;
}
