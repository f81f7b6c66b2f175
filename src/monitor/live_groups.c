/* The groups of a live run: opening them, changing them, and when they are next read. */
#include "base/clock.h"
#include "monitor/state.h"

/* So that the screen has a table at once, whatever the interval. */
#define BRIEF_INTERVAL_NS (100 * NS_PER_MS)

static const metric_defs no_defs;

unsigned live_setup_flags(const struct settings *settings)
{
	return (settings->needs.is_interactive ? SETUP_SCREEN : 0) | (settings->needs.breakdown ? SETUP_WAITS : 0) |
	       (settings->record.path ? SETUP_RECORDING : 0) | (settings->record.is_folder ? SETUP_FOLDER : 0) |
	       (settings->command && !scope_is_given(&settings->scope) ? SETUP_COMMAND : 0);
}

/* Groups for single CPUs of a hybrid must be closed when their CPU goes offline: see perf_blocks_births. */
static bool must_watch_hotplug(const struct monitor *monitor)
{
	return monitor_machine(monitor)->n_types > 1 &&
	       (monitor_scope(monitor)->has_cpus || view_is_of_cpus(monitor->settings->view));
}

void live_schedule(struct monitor *monitor, bool brief)
{
	struct live *live = &monitor->live;
	uint64_t interval_ns = monitor->settings->interval_ns;

	live->brief = brief && interval_ns > BRIEF_INTERVAL_NS;
	monitor->due = live->counting.read_at + (live->brief ? BRIEF_INTERVAL_NS : interval_ns);
	/* One reading at the end has no skew between the groups, and costs the command least. */
	if (monitor->settings->needs.only_sum && live->counting.kind == SOURCE_LAUNCH &&
	    !monitor->settings->iterations && !settings_stores_profile(monitor->settings) &&
	    !must_watch_hotplug(monitor))
		monitor->due = WAIT_FOREVER;
}

static void record_setup_changed(const struct monitor *monitor)
{
	struct record_setup setup = { monitor->settings->view, monitor->settings->interval_ns,
		                      monitor->live.counting.setup.metrics, monitor->settings->typed,
		                      monitor->live.counting.scope.origin };

	if (monitor->writer)
		record_set_setup(monitor->writer, &setup);
}

/* Tells the bindings and the recording what is counted now. */
static void announce(struct monitor *monitor)
{
	const struct counting *counting = &monitor->live.counting;

	/* Repeated runs have the same groups. */
	if (counting->layout && !(monitor->settings->needs.repeats && monitor->bindings.n))
		bindings_set(&monitor->bindings, counting->layout, &no_defs, &counting->setup.metrics);
	record_setup_changed(monitor);
}

/* Causes take much time and room, so a file has none for waits that the user has not asked for. */
static bool records_only_times(const struct settings *settings, const struct plan *plan)
{
	bool has_added = false;

	vec_each(group, &plan->groups)
		has_added |= group->is_for_recording;
	return has_added && !settings->record.is_folder && !settings->needs.details && !settings->needs.breakdown;
}

int live_reopen(struct monitor *monitor, struct error *error)
{
	struct counting *counting = &monitor->live.counting;
	struct source_wish wish = settings_source_wish(monitor->settings, counting->machine);

	wish.wants_breakdown &= !records_only_times(monitor->settings, &counting->setup.plan);
	wish.wants_breakdown |= monitor->live.shows_details;
	if (monitor->live.counts_by_thread && wish.attribution == ATTRIBUTION_AUTO)
		wish.attribution = ATTRIBUTION_THREAD;

	int status =
		monitor->profiler && !monitor_frames_have_profile(monitor) ? 0 : counting_open(counting, wish, error);

	announce(monitor);
	live_schedule(monitor, monitor->settings->needs.is_interactive);
	return status;
}

static void swap_setups(struct setup *a, struct setup *b)
{
	struct setup was = *a;

	*a = *b;
	*b = was;
}

int live_select(struct monitor *monitor, const struct selection *selection, struct error *error)
{
	struct counting *counting = &monitor->live.counting;
	struct setup setup;
	int status = counting_prepare(counting, selection, live_setup_flags(monitor->settings), &setup, error);

	if (status)
		return status;
	if (counting_same_groups(&setup, &counting->setup)) {
		metric_defs_free(&counting->setup.metrics);
		metric_defs_extend(&counting->setup.metrics, &setup.metrics);
		if (selection != &monitor->settings->selection)
			announce(monitor);
	} else {
		struct error ignored;

		/* Only one copy of a group can have the counters, so the old ones close first. */
		counting_close(counting);
		swap_setups(&setup, &counting->setup);
		status = live_reopen(monitor, error);
		if (status) {
			swap_setups(&setup, &counting->setup);
			live_reopen(monitor, &ignored);
		}
	}
	setup_free(&setup);
	return status;
}

void live_adjust(struct monitor *monitor)
{
	struct live *live = &monitor->live;
	struct error ignored;

	if ((monitor->profiler && !monitor_frames_have_profile(monitor)) || monitor->ended)
		return;
	if (!live->counting.source || !source_serves(live->counting.source, monitor->settings->view)) {
		live_reopen(monitor, &ignored);
	} else {
		source_set_view(live->counting.source, monitor->settings->view);
		record_setup_changed(monitor);
		live_schedule(monitor, live->brief);
	}
}
