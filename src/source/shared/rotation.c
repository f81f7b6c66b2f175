#include "source/shared/rotation.h"

#include "base/clock.h"
#include "machine/pmu.h"

/* Between two delays lie a round of all groups, in which the dummy groups come to the front again, and up to this. */
#define PAUSE_NS (30 * NS_PER_MS)
#define SUBINTERVAL_NS (40 * NS_PER_MS) /* at least */
#define COST_SHARE 450                  /* the steps may take this fraction of the machine's time, */
#define CREDIT_NS (300 * NS_PER_MS)     /* over so long */
#define OPENING_NS (2 * NS_PER_MS)      /* Linux 6.1 waits for a grace period in each */
/* Of another's groups, nothing is known but that they cost a slice this much, and more than a fiftieth of its time. */
#define MULTIPLEXED_NS (4 * NS_PER_MS)
#define MULTIPLEXED_SHARE 50

static int most_groups(const struct rotation *rotation)
{
	int most = 0;

	for (int type = 0; type < TYPES_MAX; type++)
		most = MAX(most, rotation->groups[type]);
	return most;
}

static void start(struct rotation *rotation)
{
	const struct machine *machine = rotation->setup->machine;
	uint64_t now = clock_now();

	if (rotation->due != UINT64_MAX || !most_groups(rotation))
		return;
	rotation->tick_ns = pmu_read_mux_interval(machine, machine->types[0].name);
	memcpy(rotation->seed, &now, sizeof(rotation->seed));
	rotation->due = now + (uint64_t)((2 + erand48(rotation->seed)) * (double)rotation->tick_ns);
}

void rotation_init(struct rotation *rotation, const struct source_setup *setup)
{
	*rotation = (struct rotation){ .setup = setup, .due = UINT64_MAX };
	memcpy(rotation->groups, setup->plan->multiplexed, sizeof(rotation->groups));
	start(rotation);
}

void rotation_review(struct rotation *rotation, const struct frame *frame)
{
	int seen[TYPES_MAX] = { 0 };

	vec_each(slice, &frame->slices) {
		bool was_read = slice->key.type >= 0 && !slice->key.flags && !slice->key.stratum;
		int n = 0;

		for (size_t g = 0; was_read && g < frame->layout->groups.n; g++) {
			struct group_time time = slice_times(frame, slice)[g];

			n += frame->layout->groups.at[g].kind == GROUP_CORE && time.running &&
			     since(time.enabled, time.running) > MAX(MULTIPLEXED_NS, time.enabled / MULTIPLEXED_SHARE);
		}
		if (n)
			seen[slice->key.type] = MAX(seen[slice->key.type], n + 1);
	}
	for (int type = 0; type < TYPES_MAX; type++)
		rotation->groups[type] = rotation->setup->plan->multiplexed[type] ?: seen[type];
	start(rotation);
}

static int dummies_for(int groups)
{
	return MAX(MIN(groups - 1, DUMMY_GROUPS_MAX), 0);
}

/* Returns how long it takes. Any place in the round but its own is as likely for each group. */
static uint64_t begin_delay(struct rotation *rotation, uint64_t now)
{
	struct rotation_step *step = &rotation->step;
	double draw = erand48(rotation->seed);
	int ticks = 0;

	step->splits = !rotation->pause_ns && now - rotation->split_at >= SUBINTERVAL_NS;
	if (step->splits) {
		step->subinterval = (step->subinterval + 1) % SUBINTERVALS;
		rotation->split_at = now;
	}
	for (int type = 0; type < TYPES_MAX; type++) {
		step->delay[type] = rotation->groups[type] ? 1 + (int)(draw * dummies_for(rotation->groups[type])) : 0;
		ticks = MAX(ticks, step->delay[type]);
	}
	return (uint64_t)ticks * rotation->tick_ns + rotation->tick_ns / 2;
}

/*
 * Returns how long to pause. Of two groups, a delay gives each the other's place. So pauses come in equal pairs, and
 * work that is in step shows both groups both its halves for equally long.
 */
static uint64_t end_delay(struct rotation *rotation, uint64_t now)
{
	int groups = most_groups(rotation), pauses = groups == 2 ? 2 : 1;
	uint64_t pause_ns = rotation->pause_ns;

	rotation->step = (struct rotation_step){ .subinterval = rotation->step.subinterval };
	rotation->pause_ns = 0;
	if (pause_ns)
		return pause_ns;

	uint64_t owed_ns = since(rotation->paid_until, now) / (uint64_t)pauses;

	pause_ns = (uint64_t)groups * rotation->tick_ns + owed_ns / 2 +
	           (uint64_t)(erand48(rotation->seed) * (double)(PAUSE_NS + owed_ns));
	rotation->pause_ns = pauses == 2 ? pause_ns : 0;
	return pause_ns;
}

uint64_t rotation_tend(struct rotation *rotation, void (*take)(void *state, const struct rotation_step *step),
                       void *state)
{
	if (rotation->due == UINT64_MAX || clock_now() < rotation->due)
		return rotation->due;

	struct moment before = moment_now();
	uint64_t wait_ns = (rotation->is_delaying ? end_delay : begin_delay)(rotation, before.ns);
	struct rotation_step step = rotation->step;

	rotation->is_delaying = !rotation->is_delaying;
	step.opens_until = before.ns + OPENING_NS;
	if (!rotation->setup->delays_rotation)
		memset(step.delay, 0, sizeof(step.delay));
	take(state, &step);
	rotation->paid_until = MAX(rotation->paid_until, since(before.ns, CREDIT_NS)) +
	                       COST_SHARE * (moment_now().cpu_ns - before.cpu_ns) /
	                               (uint64_t)cpuset_count(&rotation->setup->machine->online);
	rotation->due = rotation->is_delaying || most_groups(rotation) ? before.ns + wait_ns : UINT64_MAX;
	return rotation->due;
}

/* One that the type's PMU takes. A top-down metric follows no leader but its own, so that is taken in its place. */
static const struct plan_slot *any_hardware_slot(const struct plan *plan, int type)
{
	vec_each(group, &plan->groups) {
		const struct plan_instance *instance = group->kind == GROUP_CORE ? plan_instance_on(group, type) : NULL;

		if (instance)
			return instance->slots.at[0].member < 0 ? instance->slots.at
			                                        : plan_hardware_slot(group, instance);
	}
	return NULL;
}

static bool open_one(struct dummy_groups *dummies, const struct plan *plan, int type, struct perf_target target)
{
	const struct plan_slot *slot = any_hardware_slot(plan, type);
	struct perf_event_attr leader = perf_software_attr(PERF_COUNT_SW_DUMMY), member = slot ? slot->attr : leader;
	perf_group group = { 0 };

	member.pinned = member.exclusive = 0;
	target.on_exec = false;
	dummies->refused =
		!slot || perf_group_add(&group, &leader, target) || perf_group_add_disabled(&group, &member, target);
	if (dummies->refused)
		perf_group_close(&group);
	else
		*vec_push(&dummies->all) = group;
	return !dummies->refused;
}

void dummy_groups_open(struct dummy_groups *dummies, const struct source_setup *setup, int type,
                       struct perf_target target)
{
	for (int n = setup->delays_rotation ? dummies_for(setup->plan->multiplexed[type]) : 0; n > 0; n--)
		if (!open_one(dummies, setup->plan, type, target))
			return;
}

void dummy_groups_step(struct dummy_groups *dummies, const struct source_setup *setup, int type,
                       struct perf_target target, const struct rotation_step *step)
{
	while (dummies->enabled > step->delay[type])
		perf_group_enable(&dummies->all.at[--dummies->enabled], false);
	while (dummies->enabled < MIN(step->delay[type], (int)dummies->all.n))
		perf_group_enable(&dummies->all.at[dummies->enabled++], true);
	/* A new one is at the back, so it is of use from the next step. */
	while ((int)dummies->all.n < step->delay[type] && !dummies->refused && clock_now() < step->opens_until)
		open_one(dummies, setup->plan, type, target);
}

long dummy_groups_descriptors(const struct dummy_groups *dummies)
{
	return DUMMY_GROUP_DESCRIPTORS * (long)dummies->all.n;
}

void dummy_groups_close(struct dummy_groups *dummies)
{
	vec_each(group, &dummies->all)
		perf_group_close(group);
	vec_free(&dummies->all);
	*dummies = (struct dummy_groups){ 0 };
}
