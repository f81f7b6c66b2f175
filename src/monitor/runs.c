/* Commands that run one after another under one plan, which is built and probed just once. */
#include "frame/check.h"
#include "frame/sum.h"
#include "monitor/state.h"

int monitor_share_out(struct monitor *monitor)
{
	return plan_share_out(&monitor->live.counting.setup.plan, monitor->live.counting.machine);
}

struct report *monitor_blank_report(struct monitor *monitor)
{
	const struct counting *counting = &monitor->live.counting;
	struct layout *layout = layout_from_plan(&counting->setup.plan, counting->machine, "");

	bindings_set(&monitor->bindings, layout, &(metric_defs){ 0 }, &counting->setup.metrics);

	struct report *report = report_new(layout, bindings_find(&monitor->bindings, layout), VIEW_PROCESS, 0);

	layout_unref(layout);
	return report;
}

/* The kernel rewrites its own code when the first event of a kind opens and the last one closes, so one stays open. */
static void hold_events(struct live *live)
{
	vec_each(group, &live->counting.setup.plan.groups) {
		vec_each(instance, &group->instances) {
			vec_each(slot, &instance->slots) {
				struct perf_event_attr attr = slot->attr;
				int fd;

				attr.disabled = true;
				if ((attr.type == PERF_TYPE_SOFTWARE || attr.type == PERF_TYPE_TRACEPOINT) &&
				    (fd = perf_open(&attr, 0, -1, -1)) >= 0)
					*vec_push(&live->held) = fd;
			}
		}
	}
}

static void forget_run(struct monitor *monitor)
{
	struct live *live = &monitor->live;

	profiler_close(monitor->profiler);
	monitor->profiler = NULL;
	child_close(&live->child);
	live->child = (struct child){ 0 };
	counting_close(&live->counting);
	inherited_clock_close(&live->counting.inherited);
	scope_free(&live->counting.scope);
	targets_free(&live->targets);
	live->counting.time_ns = live->counting.read_at = 0;
	live->has_counted = monitor->ended = false;
	monitor->status = 0;
}

static void add_frame(struct run *run, struct frame *frame)
{
	frame_sum_add(&run->sum, frame, SIZE_MAX);
	vec_each(stored, &frame->profiles)
		frame_add_profile(run->sum, stored->bytes, stored->size);
}

int monitor_run(struct monitor *monitor, char *const *command, int pass, struct run *run, struct error *error)
{
	if (!monitor->live.held.n)
		hold_events(&monitor->live);
	forget_run(monitor);
	monitor->settings->command = command;
	plan_choose_pass(&monitor->live.counting.setup.plan, pass);
	*run = (struct run){ 0 };

	int status = live_begin(monitor, error) ?: monitor_start(monitor, error);

	for (unsigned wake = 0; !status && !(wake & WAKE_ENDED);) {
		wake = monitor_wait(monitor, -1, WAIT_FOREVER);
		if (wake & WAKE_FRAME)
			add_frame(run, monitor_frame(monitor, 0));
		if (wake & WAKE_STOP)
			waiter_suspend();
	}
	if (run->sum)
		frame_check(run->sum, true);
	child_stop(&monitor->live.child);
	run->status = monitor->status;
	run->left_processes = child_left_processes(&monitor->live.child);
	return status;
}

char *monitor_last_output(const struct monitor *monitor)
{
	return child_last_output(&monitor->live.child);
}
