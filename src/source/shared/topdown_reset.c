#include "source/shared/topdown_reset.h"

#include <math.h>
#include <unistd.h>

#define WINDOW_NS (10 * NS_PER_MS) /* the shortest mean time between resets, each an interrupt */
#define COST_SHARE 200             /* the reads may take this fraction of one CPU */
/* The mean window follows the cost in steps, so that one slow read does not leave the shares to drift for long. */
#define WINDOW_GROWTH 2.0
#define WINDOW_DECAY 0.9
/* Each rounds by half a step at most, of a past that is on average half the window: a point in all. */
#define HARMLESS_SWITCHES 10
/* With so many, a window can keep the shares of its start through any change. */
#define HARMFUL_SWITCHES 350

static bool has_rounded_members(const struct layout *layout)
{
	vec_each(member, &layout->members)
		if (member->rounded_on)
			return true;
	return false;
}

bool topdown_reset_begin(struct topdown_reset *reset, const struct counters_plan *plan)
{
	if (!reset->due && !has_rounded_members(plan->setup->layout))
		reset->due = UINT64_MAX;
	if (reset->due == UINT64_MAX || clock_now() < reset->due)
		return false;
	reset->n_groups = plan->setup->plan->groups.n;

	struct moment now = moment_now();
	double window_ns = reset->due ? (double)(now.ns - reset->began.ns) : 0;

	reset->windows_ns += window_ns;
	reset->squares += window_ns * window_ns;
	reset->began = now;
	return true;
}

static bool has_rounded_slots(const struct plan_instance *instance)
{
	vec_each(slot, &instance->slots)
		if (slot->is_rounded)
			return true;
	return false;
}

void topdown_reset_counters(const struct thread_counters *counters, const struct counters_plan *plan)
{
	uint64_t ignored[3 + 3 * COUNTER_SLOTS_MAX];

	for (size_t i = 0; counters->groups && i < plan->cpumaps.n * plan->setup->plan->groups.n; i++)
		if (counters->groups[i].fds.n && has_rounded_slots(counters->groups[i].instance))
			(void)!read(counters->groups[i].fds.at[0], ignored, sizeof(ignored));
}

void topdown_reset_end(struct topdown_reset *reset)
{
	struct moment now = moment_now();
	/* Waking up on a task's CPU switches its other groups out and in too, which costs about two reads for each. */
	uint64_t cost_ns = (2 * reset->n_groups - 1) * (now.cpu_ns - reset->began.cpu_ns);
	double last_ns = (double)MAX(reset->window_ns, WINDOW_NS);
	double next_ns = fmin(fmax((double)(COST_SHARE * cost_ns), WINDOW_DECAY * last_ns), WINDOW_GROWTH * last_ns);
	uint64_t window_ns = reset->window_ns = MAX((uint64_t)next_ns, WINDOW_NS);

	/* From half of it to one and a half, by the clock's own digits, so as not to fall into step with periodic work.
	 */
	reset->due = now.ns + window_ns / 2 + hash_bytes(&now.ns, sizeof(now.ns)) % window_ns;
}

/* The length of the window that a moment of this interval is in, on average. The last one is still open. */
static uint64_t mean_window(const struct topdown_reset *reset, const struct frame *frame)
{
	double open_ns = (double)(reset->began.ns ? clock_now() - reset->began.ns : frame->interval_ns);

	return (uint64_t)((reset->squares + open_ns * open_ns) / fmax(reset->windows_ns + open_ns, 1));
}

void topdown_reset_judge(const struct topdown_reset *reset, struct frame *frame, uint64_t ran_ns, uint64_t switches)
{
	uint64_t window_ns = MAX(mean_window(reset, frame), WINDOW_NS);

	if (!ran_ns || !has_rounded_members(frame->layout))
		return;

	double per_window = (double)switches / fmax((double)ran_ns / (double)window_ns, 1);
	/* The error goes with the root of the window. */
	double harm = pow(fmin(per_window / HARMFUL_SWITCHES, 1), 2);

	if (per_window > HARMLESS_SWITCHES)
		frame->grain.topdown_window_ns =
			MAX(frame->grain.topdown_window_ns, (uint64_t)(harm * (double)window_ns));
}

void topdown_reset_next_interval(struct topdown_reset *reset)
{
	reset->windows_ns = reset->squares = 0;
}
