#include "monitor/monitor.h"

#include "base/clock.h"
#include "frame/check.h"
#include "frame/sum.h"
#include "monitor/state.h"

#include <errno.h>
#include <strings.h>

#define SPEED_LEAST (1.0 / 64)
#define SPEED_MOST 1024.0

int monitor_open(struct monitor **result, struct settings *settings, struct error *error)
{
	struct monitor *monitor = mem_alloc(1, sizeof(*monitor));

	monitor->settings = settings;
	monitor->ops = settings->replay.path ? &replay_ops : &live_ops;
	monitor->timeline.most = settings->needs.is_interactive ? TIMELINE_FRAMES : 1;
	monitor->replay.speed = 1;

	int status = waiter_open(&monitor->waiter, error) ?: monitor->ops->open(monitor, error);

	if (status)
		monitor_close(monitor);
	*result = status ? NULL : monitor;
	return status;
}

int monitor_check_hybrid(const struct settings *settings, const struct layout *layout, struct error *error)
{
	static const char *const layouts[] = { "split", "merge" };
	char *types = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (!settings->hybrid || strcasecmp(settings->hybrid, layouts[i]) == 0)
			return 0;
	for (int type = 0; type < layout->n_types; type++)
		if (strcasecmp(settings->hybrid, layout->types[type]) == 0)
			return 0;
	for (int type = 0; type < layout->n_types; type++)
		mem_append(&types, "%s%s", type ? ", " : "", layout->types[type]);
	error_set(error, EINVAL, "--hybrid takes split, merge or a core type (%s), not '%s'", types, settings->hybrid);
	free(types);
	return -EINVAL;
}

int monitor_start(struct monitor *monitor, struct error *error)
{
	return monitor->ops->start ? monitor->ops->start(monitor, error) : 0;
}

void monitor_take(struct monitor *monitor, struct frame *frame)
{
	frame_check(frame, monitor->replay.excerpt.step_ns > 0);
	if (monitor->settings->needs.is_interactive)
		frame_sum_add(&monitor->total, frame, EXITED_KEPT_ON_SCREEN);
	timeline_push(&monitor->timeline, frame, monitor->paused);
	monitor->pending |= WAKE_FRAME;
}

void monitor_end(struct monitor *monitor)
{
	monitor->pending |= monitor->ended ? 0 : WAKE_ENDED;
	monitor->ended = true;
}

unsigned monitor_wait(struct monitor *monitor, int keyboard, uint64_t deadline_ns)
{
	unsigned wake = 0;

	while (!wake && !monitor->pending) {
		wake = monitor->ops->wait(monitor, keyboard, deadline_ns);
		wake &= ~(unsigned)(WAKE_TIME | WAKE_DATA | WAKE_CHILD);
		wake |= clock_now() >= deadline_ns ? WAKE_TIME : 0;
	}
	wake |= monitor->pending;
	monitor->pending = 0;
	return wake;
}

void monitor_close(struct monitor *monitor)
{
	if (!monitor)
		return;
	monitor_finish(monitor, -1);
	monitor->ops->close(monitor);
	profiler_close(monitor->profiler);
	resolver_free(&monitor->symbols);
	timeline_clear(&monitor->timeline);
	frame_unref(monitor->total);
	bindings_free(&monitor->bindings);
	notices_free(&monitor->command_notices);
	waiter_close(&monitor->waiter);
	free(monitor);
}

bool monitor_is_live(const struct monitor *monitor)
{
	return monitor->ops == &live_ops;
}

struct layout *monitor_layout(const struct monitor *monitor)
{
	return monitor->live.counting.layout;
}

const struct machine *monitor_machine(const struct monitor *monitor)
{
	return monitor->live.counting.machine;
}

const struct setup *monitor_setup(const struct monitor *monitor)
{
	return monitor_is_live(monitor) ? &monitor->live.counting.setup : NULL;
}

const struct scope *monitor_scope(const struct monitor *monitor)
{
	return &monitor->live.counting.scope;
}

double monitor_overhead(const struct monitor *monitor)
{
	return monitor->live.overhead;
}

struct frame *monitor_frame(struct monitor *monitor, size_t back)
{
	return timeline_frame(&monitor->timeline, back);
}

struct frame *monitor_total(struct monitor *monitor)
{
	if (monitor->total)
		frame_check(monitor->total, true);
	return monitor->total;
}

struct frame *monitor_command_total(struct monitor *monitor)
{
	struct frame *total = monitor->settings->command ? monitor_total(monitor) : NULL;

	if (total && total->interval_ns < total->time_ns)
		frame_sum_mark_gap(total);
	return total;
}

struct report *monitor_report(struct monitor *monitor, struct frame *frame, const struct query *query)
{
	return report_build(frame, bindings_find(&monitor->bindings, frame->layout), query);
}

int monitor_select(struct monitor *monitor, const struct selection *selection, struct error *error)
{
	struct selection copy = selection_copy(selection);
	int status = monitor->ops->select(monitor, &copy, error);

	selection_free(status ? &copy : &monitor->settings->selection);
	if (!status)
		monitor->settings->selection = copy;
	return status;
}

void monitor_set_view(struct monitor *monitor, enum view view)
{
	monitor->settings->view = view;
	if (monitor->ops->adjust)
		monitor->ops->adjust(monitor);
}

void monitor_show_details(struct monitor *monitor, bool shown)
{
	monitor->live.shows_details = shown;
	source_want_breakdown(monitor->live.counting.source, shown || monitor->settings->record.path);
}

void monitor_set_interval(struct monitor *monitor, uint64_t interval_ns)
{
	if (!monitor->ops->adjust)
		return;
	monitor->settings->interval_ns = MIN(MAX(interval_ns, INTERVAL_MIN_NS), INTERVAL_MAX_NS);
	monitor->ops->adjust(monitor);
}

struct position monitor_position(const struct monitor *monitor)
{
	const struct frame *newest = timeline_newest(&monitor->timeline);

	return (struct position){
		.paused = monitor->paused,
		.is_file = monitor_is_of_file(monitor),
		.is_folder = monitor_is_of_file(monitor) && record_is_folder(monitor->replay.excerpt.reader),
		.is_being_written = monitor->replay.is_being_written,
		.start_ns = monitor->replay.excerpt.range.from_ns,
		.ended = monitor->ended && (!monitor_is_of_file(monitor) || !monitor->timeline.behind),
		.behind = monitor->timeline.behind,
		.end_ns = MAX(monitor->replay.duration_ns, newest ? newest->time_ns : 0),
		.speed = monitor->replay.speed,
	};
}

void monitor_pause(struct monitor *monitor, bool paused)
{
	monitor->paused = paused;
	if (monitor_is_of_file(monitor))
		monitor->ops->schedule(monitor);
	else if (!paused)
		monitor->timeline.behind = 0;
}

void monitor_step(struct monitor *monitor, int intervals)
{
	struct timeline *timeline = &monitor->timeline;

	monitor->paused = true;
	for (; intervals > 0 && (timeline->behind || (monitor->ops->read_next && monitor->ops->read_next(monitor)));
	     intervals--)
		timeline->behind -= timeline->behind > 0;
	for (; intervals < 0 && timeline->frames.n; intervals++) {
		if (!timeline_frame(timeline, 1) && monitor_is_of_file(monitor))
			monitor->ops->load(monitor, timeline_frame(timeline, 0)->time_ns);
		if (!timeline_frame(timeline, 1))
			break;
		timeline->behind++;
	}
}

void monitor_seek(struct monitor *monitor, uint64_t time_ns)
{
	if (monitor_is_of_file(monitor)) {
		monitor->ops->load(monitor, MIN(time_ns, monitor->replay.duration_ns));
		monitor->ops->schedule(monitor);
	} else {
		timeline_seek(&monitor->timeline, time_ns);
		monitor->paused |= monitor->timeline.behind > 0;
	}
}

void monitor_set_speed(struct monitor *monitor, double speed)
{
	monitor->replay.speed = MIN(MAX(speed, SPEED_LEAST), SPEED_MOST);
	if (monitor_is_of_file(monitor))
		monitor->ops->schedule(monitor);
}

const notices *monitor_command_notices(const struct monitor *monitor)
{
	return &monitor->command_notices;
}

void monitor_finish(struct monitor *monitor, int fd)
{
	if (monitor->ops->finish)
		monitor->ops->finish(monitor, fd);
	if (monitor->writer && record_finish(monitor->writer, &monitor->failure) < 0)
		monitor->status = 1;
	monitor->writer = NULL;
}

int monitor_status(const struct monitor *monitor, struct error *error)
{
	*error = monitor->failure;
	return monitor->status;
}
