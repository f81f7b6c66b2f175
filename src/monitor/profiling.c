/* The monitor's profiler: who has the counters meanwhile, and when its intervals end. */
#include "base/clock.h"
#include "monitor/state.h"

#define FIRST_INTERVAL_NS (200 * NS_PER_MS)

struct profiler *monitor_profiler(const struct monitor *monitor)
{
	return monitor->profiler;
}

bool monitor_frames_have_profile(const struct monitor *monitor)
{
	return monitor->profiler && (monitor->settings->replay || settings_stores_profile(monitor->settings));
}

static int open_live(struct monitor *monitor, const struct scope *target, const struct selection *selection,
                     struct error *error)
{
	const struct settings *settings = monitor->settings;
	struct profile_request request = { .selection = selection,
		                           .target = target,
		                           .root = settings->root,
		                           .tables = settings->tables,
		                           .call_graph = settings->call_graph,
		                           .branch_filter = settings->branch_filter,
		                           .frequency = settings->frequency,
		                           .debuginfod = settings->debuginfod,
		                           .avoid_inheritance = settings->attribution == ATTRIBUTION_THREAD,
		                           .off_cpu = settings->off_cpu,
		                           .adds_comm = settings->comm,
		                           .is_stored = settings_stores_profile(settings) };

	/* Two copies of a group compete for the counters. */
	if (!request.is_stored)
		counting_close_source(&monitor->live.counting);

	int status = profiler_open(&monitor->profiler, &request, error);

	if (status && !settings->batch)
		live_adjust(monitor);
	if (!status && !settings->batch && request.is_stored) {
		monitor->due = clock_now() + MIN(FIRST_INTERVAL_NS, settings->interval_ns);
		monitor->live.brief = settings->interval_ns > FIRST_INTERVAL_NS;
	}
	return status;
}

int monitor_open_profile(struct monitor *monitor, const struct scope *target, const struct selection *selection,
                         struct error *error)
{
	if (!monitor->settings->replay)
		return open_live(monitor, target, selection, error);
	monitor->profiler = profiler_new(&monitor->replay.formulas, monitor->settings->comm);
	return 0;
}

void monitor_close_profile(struct monitor *monitor, bool resume_counting)
{
	if (!resume_counting)
		return;
	profiler_close(monitor->profiler);
	monitor->profiler = NULL;
	if (!monitor->settings->replay)
		live_adjust(monitor);
}

int profiling_begin(struct monitor *monitor, struct error *error)
{
	struct counting *counting = &monitor->live.counting;
	int status = open_live(monitor, &counting->scope, &monitor->settings->selection, error);

	if (!counting->source)
		counting->read_at = clock_now();
	live_schedule(monitor, false);
	return status ?: monitor_check_hybrid(monitor->settings, profiler_layout(monitor->profiler), error);
}

void profiling_take(struct monitor *monitor, struct frame *frame)
{
	if (frame && monitor_frames_have_profile(monitor))
		profiler_store(monitor->profiler, frame);
	if (!monitor->profiler || !monitor->settings->batch)
		return;
	if (!frame)
		monitor->live.counting.read_at = clock_now();
	profiler_tick(monitor->profiler, settings_sums_up(monitor->settings) ? AGEING_KEEP : AGEING_DROP);
	monitor->pending |= WAKE_FRAME;
}
