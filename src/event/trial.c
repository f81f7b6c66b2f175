#include "event/trial.h"

#include <unistd.h>

/* The kernel leaves offline CPUs out of its answer. A command must not inherit that, since they may come back. */
static struct cpuset whole_affinity(const struct machine *machine)
{
	struct cpuset cpus = cpuset_affinity(0);

	if (cpuset_count(&cpus) == cpuset_count(&machine->online))
		memset(&cpus, 0xff, sizeof(cpus));
	return cpus;
}

bool trial_start(struct trial *trial, struct trial_place place, const struct perf_event_attr *attrs, size_t n)
{
	struct perf_target target = { .pid = place.cpu < 0 ? 0 : -1, .cpu = place.cpu };

	*trial = (struct trial){ .is_moved = place.type != TYPE_ALL && place.machine->n_types > 1 };
	if (trial->is_moved) {
		trial->affinity = whole_affinity(place.machine);
		if (!cpuset_run_on(&place.machine->types[place.type].cpus))
			return false;
	}
	for (size_t i = 0; i < n; i++) {
		struct perf_event_attr attr = attrs[i];

		attr.sample_period = attr.freq = attr.precise_ip = attr.exclusive = 0;
		attr.pinned = i == 0;
		attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
		if (perf_group_add(&trial->group, &attr, target))
			return false;
	}
	perf_group_enable(&trial->group, true);
	return true;
}

/* A pinned group that got no counters reads as nothing. */
bool trial_read(const struct trial *trial, uint64_t *count)
{
	struct {
		uint64_t count, running;
	} reading = { 0 };
	ssize_t size = read(trial->group.at[0], &reading, sizeof(reading));

	*count = reading.count;
	return size == sizeof(reading) && reading.running;
}

void trial_end(struct trial *trial)
{
	perf_group_close(&trial->group);
	if (trial->is_moved)
		cpuset_run_on(&trial->affinity);
}

static bool runs(struct trial_place place, const struct perf_event_attr *attrs, size_t n)
{
	struct trial trial;
	uint64_t ignored;
	bool ran = trial_start(&trial, place, attrs, n) && trial_read(&trial, &ignored);

	trial_end(&trial);
	return ran;
}

size_t trial_count_running(struct trial_place place, const perf_attrs *attrs)
{
	size_t n = 0;

	if (attrs->n < 2 || runs(place, attrs->at, attrs->n))
		return attrs->n;
	while (n + 1 < attrs->n && runs(place, attrs->at, n + 1))
		n++;
	return n ? n : attrs->n;
}
