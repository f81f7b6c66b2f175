/* The monitor's profiler: who has the counters meanwhile, and when its intervals end. */
#include "base/clock.h"
#include "monitor/state.h"

#define FIRST_INTERVAL_NS (200 * NS_PER_MS) /* so that the screen soon has a profile, with samples enough */
#define MEMBERS_FITTING_TWICE 2             /* on any PMU */

struct profiler *monitor_profiler(const struct monitor *monitor)
{
	return monitor->profiler;
}

bool monitor_frames_have_profile(const struct monitor *monitor)
{
	return monitor->profiler && (!monitor_is_live(monitor) || settings_stores_profile(monitor->settings));
}

/*
 * Whether counting beside a profile of this target has to be thread by thread. The kernel serves a CPU's groups first,
 * so they would starve the profiler's, which follow threads; a thread's own groups take turns.
 */
static bool needs_threads(const struct monitor *monitor, const struct profile_target *target)
{
	const struct settings *settings = monitor->settings;
	size_t members[TYPES_MAX] = { 0 };

	if (!settings_stores_profile(settings) || target->kind->event ||
	    !(scope_names_tasks(target->scope) || target->scope->has_user))
		return false;
	vec_each(group, &monitor->live.counting.setup.plan.groups)
		vec_each(instance, &group->instances)
			if (group->kind == GROUP_CORE &&
			    (members[instance->type] += instance->slots.n) > MEMBERS_FITTING_TWICE)
				return true;
	return false;
}

static void count_by_thread(struct monitor *monitor, bool by_thread)
{
	struct live *live = &monitor->live;

	if (live->counts_by_thread == by_thread || monitor->settings->live.attribution != ATTRIBUTION_AUTO)
		return;
	live->counts_by_thread = by_thread;
	if (live->counting.source && (!by_thread || live->counting.kind != SOURCE_THREAD))
		counting_close_source(&live->counting);
}

int profiling_open(struct monitor *monitor, const struct profile_target *target, struct error *error)
{
	const struct settings *settings = monitor->settings;
	struct profile_request request = { .kind = target->kind,
		                           .selection = target->selection,
		                           .target = target->scope,
		                           .root = settings->live.root,
		                           .tables = settings->live.tables,
		                           .call_graph = settings->profile.call_graph,
		                           .branch_filter = settings->profile.branch_filter,
		                           .frequency = settings->profile.frequency,
		                           .default_frequency = settings->record.is_folder ? FOLDER_FREQUENCY : 0,
		                           .is_unseen = settings->needs.only_records,
		                           .debuginfod = settings->profile.debuginfod,
		                           .avoid_inheritance = settings->live.attribution == ATTRIBUTION_THREAD,
		                           .adds_comm = settings->profile.comm,
		                           .is_stored = settings_stores_profile(settings),
		                           .skips_lines = settings->needs.repeats || settings->record.is_folder,
		                           .symbols = settings->needs.repeats ? &monitor->symbols : NULL };

	/* Two copies of a group compete for the counters. */
	if (!request.is_stored)
		counting_close_source(&monitor->live.counting);

	int status = profiler_open(&monitor->profiler, &request, error);

	if (!status)
		count_by_thread(monitor, needs_threads(monitor, target));
	if (settings->needs.is_interactive && !monitor->live.counting.source)
		live_adjust(monitor);
	if (!status && settings->needs.is_interactive && request.is_stored) {
		monitor->due = clock_now() + MIN(FIRST_INTERVAL_NS, settings->interval_ns);
		monitor->live.brief = settings->interval_ns > FIRST_INTERVAL_NS;
	}
	return status;
}

int monitor_open_profile(struct monitor *monitor, const struct profile_target *target, struct error *error)
{
	return monitor->ops->open_profile(monitor, target, error);
}

/* The run ends in a profile, and has lasted longer than its totals know. */
static void note_uncounted_end(struct monitor *monitor)
{
	const struct counting *counting = &monitor->live.counting;

	if (monitor->total && !monitor->ended && !monitor_frames_have_profile(monitor))
		monitor->total->time_ns = counting->time_ns + (clock_now() - counting->read_at);
}

void monitor_close_profile(struct monitor *monitor, bool resume_counting)
{
	if (!resume_counting) {
		note_uncounted_end(monitor);
		return;
	}
	profiler_close(monitor->profiler);
	monitor->profiler = NULL;
	if (monitor->ops->after_profile)
		monitor->ops->after_profile(monitor);
}

void profiling_resume_counting(struct monitor *monitor)
{
	count_by_thread(monitor, false);
	live_adjust(monitor);
}

int profiling_begin(struct monitor *monitor, struct error *error)
{
	struct counting *counting = &monitor->live.counting;
	struct scope target = scope_copy(&counting->scope);

	/* As the counts beside it will, it then takes in the children of -p. */
	if (settings_stores_profile(monitor->settings))
		scope_begin(&target);

	int status = profiling_open(
		monitor,
		&(struct profile_target){ monitor->settings->profile.kind, &target, &monitor->settings->selection },
		error);

	scope_free(&target);
	return status ?: monitor_check_hybrid(monitor->settings, profiler_layout(monitor->profiler), error);
}

void profiling_take(struct monitor *monitor, struct frame *frame)
{
	if (frame && monitor_frames_have_profile(monitor))
		profiler_store(monitor->profiler, frame, &monitor->live.counting.scope, monitor->live.counting.read_at);
	if (monitor->profiler && !frame)
		note_uncounted_end(monitor);
	if (!monitor->profiler || monitor->settings->needs.is_interactive)
		return;
	if (!frame)
		monitor->live.counting.read_at = clock_now();
	if (!monitor->settings->needs.only_records)
		profiler_tick(monitor->profiler, monitor->settings->needs.sums_profile ? AGEING_KEEP : AGEING_DROP);
	monitor->pending |= WAKE_FRAME;
}
