/* A live run: the timer, the command and the targets. */
#include "base/clock.h"
#include "base/quit.h"
#include "machine/privilege.h"
#include "monitor/state.h"

#include <errno.h>
#include <strings.h>

static int find_core_type(const struct settings *settings, const struct machine *machine, struct error *error)
{
	char *types = NULL;

	for (int type = 0; type < machine->n_types; type++)
		if (strcasecmp(settings->live.core_type, machine->types[type].name) == 0)
			return type;
	for (int type = 0; type < machine->n_types; type++)
		mem_append(&types, "%s%s", type ? ", " : "", machine->types[type].name);
	error_set(error, EINVAL, "--core-type takes one of this machine's (%s), not '%.40s'", types,
	          settings->live.core_type);
	free(types);
	return -EINVAL;
}

static int fork_command(struct monitor *monitor, struct error *error)
{
	const struct settings *settings = monitor->settings;
	struct live *live = &monitor->live;
	int type = settings->live.core_type ? find_core_type(settings, live->counting.machine, error) : 0;

	if (type < 0)
		return type;

	int status = child_fork(&live->child, settings->command, settings->needs.command_output,
	                        settings->live.core_type ? &live->counting.machine->types[type].cpus : NULL, error);

	if (status == -ENODEV)
		return error_set(error, EIO, "the command may run on none of the CPUs of %s", settings->live.core_type);
	if (status)
		return -EIO;
	if (!settings->needs.repeats)
		privilege_let_go();
	pid_list_extend(&live->counting.scope.strangers, &live->child.strangers);
	privilege_explain_exec(&monitor->command_notices);
	targets_add(&live->targets, live->child.pid, false);
	live->counting.scope.before_exec = !scope_is_given(&settings->scope);
	live->counting.scope.command = live->counting.scope.before_exec ? live->child.pid : 0;
	return 0;
}

static bool only_profiles(const struct settings *settings)
{
	return !settings->needs.is_interactive && settings->profile.kind && !settings_stores_profile(settings);
}

/* On a screen that opens with a profile, the source would be closed again at once; and no task needs following. */
static bool counts_later(const struct settings *settings)
{
	return settings->profile.kind && !settings_stores_profile(settings) && !settings->command &&
	       !scope_names_tasks(&settings->scope) && !settings->hybrid;
}

/* What the rules need is counted, and not sampled by a profile beside it. */
static int prepare_groups(struct counting *counting, const struct settings *settings, struct error *error)
{
	struct selection selection = selection_copy(&settings->selection);
	unsigned flags = live_setup_flags(settings);

	if (settings->needs.why)
		rules_select(&settings->rules, counting->machine, flags & SETUP_COMMAND, &selection);

	int status = counting_prepare(counting, &selection, flags, &counting->setup, error);

	selection_free(&selection);
	return status;
}

static int live_open(struct monitor *monitor, struct error *error)
{
	const struct settings *settings = monitor->settings;
	struct live *live = &monitor->live;
	struct counting *counting = &live->counting;
	int status = settings_open_machine(settings, &counting->machine, error);

	if (!status && !only_profiles(settings))
		status = prepare_groups(counting, settings, error);
	status = status ?: targets_check(&settings->scope, counting->machine, error);
	status = status ?: control_open(&live->control, settings->live.control, error);
	return status || settings->needs.repeats ? status : live_begin(monitor, error);
}

int live_begin(struct monitor *monitor, struct error *error)
{
	const struct settings *settings = monitor->settings;
	struct live *live = &monitor->live;
	struct counting *counting = &live->counting;

	counting->scope = scope_copy(&settings->scope);

	int status = settings->command ? fork_command(monitor, error) : 0;

	if (!status && settings->record.path)
		status = recording_begin(monitor, error);
	if (status)
		return status;
	vec_each(pid, &settings->scope.pids)
		targets_add(&live->targets, *pid, false);
	vec_each(tid, &settings->scope.tids)
		targets_add(&live->targets, *tid, true);
	status = !settings->needs.is_interactive && settings->profile.kind ? profiling_begin(monitor, error) : 0;
	if (!status && (only_profiles(settings) || counts_later(settings))) {
		counting->read_at = clock_now();
		live_schedule(monitor, false);
		return 0;
	}
	status = status ?: live_reopen(monitor, error) ?: monitor_check_hybrid(settings, counting->layout, error);
	if (status || settings->needs.is_interactive)
		return status;
	if (monitor->profiler)
		profiler_discard(monitor->profiler);
	return monitor->profiler ? 0 : counting_check(counting, error);
}

static int live_start(struct monitor *monitor, struct error *error)
{
	struct live *live = &monitor->live;

	live->counting.scope.before_exec = false;
	control_start(&live->control, monitor->settings->live.initial_delay_ms);
	if (!live->child.pid || child_release(&live->child, error) == 0)
		return 0;
	monitor->status = live->child.status;
	return -ECHILD;
}

bool monitor_command_runs(struct monitor *monitor)
{
	struct live *live = &monitor->live;

	return live->child.released && !live->child.ended && !targets_is_gone(&live->targets, 0);
}

bool monitor_spare_command(struct monitor *monitor)
{
	bool runs = !monitor->ended && monitor_command_runs(monitor);

	if (runs)
		notices_add(&monitor->command_notices, NOTICE_INFO, "'%s' runs on", monitor->live.child.name);
	return runs;
}

static void take_frame(struct monitor *monitor)
{
	/* So that the profile can be read straight after the counts, with no symbols left to load in between. */
	if (monitor_frames_have_profile(monitor))
		profiler_drain(monitor->profiler);

	struct frame *frame = monitor->live.counting.source ? counting_read(&monitor->live.counting) : NULL;

	if (frame)
		recording_prepare(monitor, frame);
	profiling_take(monitor, frame);
	if (!frame)
		return;
	/* The groups count on while it is disabled, and that is left out, time and all. */
	if (monitor->live.control.is_disabled) {
		monitor->live.counting.time_ns -= frame->interval_ns;
		frame_unref(frame);
		return;
	}
	monitor->live.has_counted = true;
	recording_take(monitor, frame);
	monitor_take(monitor, frame);
}

static void enable(struct monitor *monitor, bool enabled)
{
	struct control *control = &monitor->live.control;

	control->enable_at = 0;
	if (control->is_disabled != enabled)
		return;
	take_frame(monitor);
	control->is_disabled = !enabled;
	live_schedule(monitor, false);
}

/* One command at a time, since each may give a frame. Returns whether the run is to stop. */
static bool obey_control(struct monitor *monitor, bool *obeyed)
{
	struct control *control = &monitor->live.control;
	bool is_due = control->enable_at && clock_now() >= control->enable_at;
	enum control_command command = is_due ? CONTROL_ENABLE : control_read(control, &monitor->command_notices);

	*obeyed = command == CONTROL_ENABLE || command == CONTROL_DISABLE;
	if (*obeyed)
		enable(monitor, command == CONTROL_ENABLE);
	if (command && !is_due)
		control_acknowledge(control);
	return command == CONTROL_STOP;
}

static unsigned wait_for_targets(struct monitor *monitor, int keyboard, uint64_t deadline_ns)
{
	struct live *live = &monitor->live;
	bool listens = live->control.is_open;

	if (listens)
		*vec_push(&live->targets.fds) = live->control.commands;

	unsigned wake = waiter_wait(&monitor->waiter, deadline_ns, keyboard, live->targets.fds.at,
	                            monitor->ended ? 0 : live->targets.fds.n);

	live->targets.fds.n -= listens;
	return wake;
}

/* Somebody may have lowered perf_event_paranoid meanwhile. */
static void try_again(struct monitor *monitor)
{
	struct error ignored;

	if (monitor->settings->needs.is_interactive && !plan_counts_anything(&monitor->live.counting.setup.plan))
		live_select(monitor, &monitor->settings->selection, &ignored);
}

static void tick(struct monitor *monitor)
{
	struct live *live = &monitor->live;
	uint64_t was_due = monitor->due, interval_ns = monitor->settings->interval_ns;

	take_frame(monitor);
	monitor->intervals += !live->brief && !live->control.is_disabled;
	live_schedule(monitor, false);
	/* Keeps to the beat, unless this reading was so late that the next interval would be a scrap. */
	if (live->counting.read_at < was_due + interval_ns / 2)
		monitor->due = was_due + interval_ns;
	if (monitor->settings->iterations && monitor->intervals >= monitor->settings->iterations)
		monitor_end(monitor);
	else
		try_again(monitor);
}

static bool is_over(struct monitor *monitor, bool batch)
{
	struct live *live = &monitor->live;
	size_t first = live->child.pid ? 1 : 0;
	bool all_gone = live->targets.all.n > first;

	for (size_t at = first; at < live->targets.all.n; at++)
		all_gone &= targets_is_gone(&live->targets, at);
	/* A command that is itself the target lets go of its events early if it execs a setuid program. */
	all_gone |=
		monitor->profiler && profiler_has_ended(monitor->profiler) && !live->counting.scope.command && batch;
	return all_gone || (first && targets_is_gone(&live->targets, 0));
}

/* Over a second at least, since a single reading or key press says little. Starting up is left out. */
static void measure_overhead(struct live *live)
{
	uint64_t now = clock_now();

	if (live->measured_at && now - live->measured_at < NS_PER_SECOND)
		return;

	uint64_t cost_ns =
		clock_read(CLOCK_PROCESS_CPUTIME_ID) + live->counting.cost_ns + source_cost(live->counting.source);

	if (live->measured_at)
		live->overhead = (double)(cost_ns - live->cost_ns) / (double)(now - live->measured_at) /
		                 cpuset_count(&live->counting.machine->online);
	live->measured_at = now;
	live->cost_ns = cost_ns;
}

/* The thread source reads a command's orphans for the last time, and then reaps them itself. */
static void reap_orphans(struct monitor *monitor)
{
	const struct counting *counting = &monitor->live.counting;

	if (monitor->ended || !counting->source || counting->kind != SOURCE_THREAD || !counting->scope.command)
		child_reap_orphans(&monitor->live.child);
}

/* The command is reaped only after the last reading, so that /proc still has its times. */
static void end_run(struct monitor *monitor)
{
	struct live *live = &monitor->live;

	take_frame(monitor);
	if (!live->has_counted && live->control.is_disabled)
		notices_add(&monitor->command_notices, NOTICE_PROBLEM,
		            "nothing was counted: the run ended before counting was enabled");
	if (quit_requested_at())
		child_stop(&live->child);
	if (child_has_ended(&live->child) && !monitor->status)
		monitor->status = live->child.status;
	/* The screen stays for as long as the user likes, and counting must cost nothing meanwhile. */
	if (monitor->settings->needs.is_interactive && !quit_requested_at())
		counting_close_source(&live->counting);
	monitor_end(monitor);
}

static unsigned live_wait(struct monitor *monitor, int keyboard, uint64_t deadline_ns)
{
	struct live *live = &monitor->live;
	bool batch = !monitor->settings->needs.is_interactive,
	     ticks = (live->counting.source || batch) && !monitor->ended;

	if (!live->measured_at)
		measure_overhead(live);
	/* Before each wait, and so straight after SIGCHLD or a change of source. */
	reap_orphans(monitor);
	if (ticks)
		deadline_ns = MIN(MIN(deadline_ns, monitor->due), source_tend(live->counting.source));
	if (monitor->profiler)
		deadline_ns = MIN(deadline_ns, profiler_deadline(monitor->profiler));
	if (!monitor->ended)
		deadline_ns = MIN(deadline_ns, control_deadline(&live->control));

	unsigned wake = wait_for_targets(monitor, keyboard, deadline_ns);
	bool obeyed = false;
	bool quits = ((wake & WAKE_QUIT) && batch) || (!monitor->ended && obey_control(monitor, &obeyed));
	bool due = ticks && clock_now() >= monitor->due;
	bool drains = monitor->profiler && clock_now() >= profiler_deadline(monitor->profiler);

	if (drains)
		profiler_drain(monitor->profiler);
	/* A target that has ended meanwhile wakes the next wait too. */
	if (monitor->ended || obeyed)
		return wake;

	bool may_be_over = due || (drains && batch) || (wake & (WAKE_DATA | WAKE_CHILD));

	if (quits || (may_be_over && is_over(monitor, batch)))
		end_run(monitor);
	else if (due)
		tick(monitor);
	measure_overhead(live);
	return wake;
}

static void live_finish(struct monitor *monitor, int fd)
{
	struct live *live = &monitor->live;

	child_stop(&live->child);
	if (live->child.fate[0])
		notices_add(&monitor->command_notices, NOTICE_INFO, "%s", live->child.fate);
	child_replay_output(&live->child, fd);
}

static void live_close(struct monitor *monitor)
{
	struct live *live = &monitor->live;

	child_close(&live->child);
	perf_group_close(&live->held);
	counting_free(&live->counting);
	targets_free(&live->targets);
	control_close(&live->control);
	machine_close(live->counting.machine);
}

const struct monitor_ops live_ops = {
	.open = live_open,
	.wait = live_wait,
	.select = live_select,
	.open_profile = profiling_open,
	.close = live_close,
	.start = live_start,
	.adjust = live_adjust,
	.after_profile = profiling_resume_counting,
	.finish = live_finish,
};
