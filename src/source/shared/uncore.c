#include "source/shared/uncore.h"

#include "base/clock.h"

#include <errno.h>

static void start(struct uncore_counter *entry)
{
	entry->failure = counter_open(&entry->counter, entry->instance,
	                              (struct perf_target){ .pid = -1, .cpu = entry->cpu }, false);
	perf_group_enable(&entry->counter.fds, true);
}

void uncore_open(uncore_counters *uncore, const struct plan *plan)
{
	vec_each(group, &plan->groups) {
		vec_each(instance, &group->instances) {
			if (group->kind != GROUP_UNCORE || !instance->slots.n)
				continue;
			cpuset_each(cpu, &instance->cpus) {
				struct uncore_counter *entry = vec_push(uncore);

				*entry = (struct uncore_counter){ .instance = instance,
					                          .group = (int)(group - plan->groups.at),
					                          .cpu = cpu };
				start(entry);
			}
		}
	}
}

/* Puts a snapshot's reading in place of its change, weighted so that sums give a mean. False if there is none. */
static bool take_snapshots(const struct uncore_counter *entry, const struct member *members, struct reading *reading)
{
	for (size_t i = 0; i < entry->instance->slots.n; i++) {
		if (!members[entry->instance->slots.at[i].member].snapshot)
			continue;
		/* The msr PMU gives -1 while a sensor is not valid. */
		if (counter_total(&entry->counter, (int)i) > INT64_MAX)
			return false;
		reading->values[i] = counter_total(&entry->counter, (int)i) * (reading->time.running / NS_PER_US);
	}
	return true;
}

void uncore_read(uncore_counters *uncore, struct frame *frame)
{
	struct reading reading;

	vec_each(entry, uncore) {
		int status = counter_read(&entry->counter, &reading),
		    first = frame->layout->groups.at[entry->group].first;
		struct slice_key key = {
			.tid = (int32_t)(entry - uncore->at), .cpu = entry->cpu, .type = TYPE_ALL, .kind = SLICE_UNCORE
		};

		if (!status && !take_snapshots(entry, frame->layout->members.at + first, &reading))
			reading.time.enabled = 0;
		if (status != -EBUSY && !reading.time.enabled)
			key.flags = perf_is_denial(entry->failure) ? SLICE_DENIED : SLICE_MISSED;

		struct slice *slice = frame_add_slice(frame, key);

		slice_times(frame, slice)[entry->group] =
			reading.time.enabled ? reading.time : (struct group_time){ frame->interval_ns, 0 };
		if (!key.flags)
			counter_credit(&entry->counter, &reading, slice_counts(frame, slice) + first);
		if (key.flags || frame->follows_suspend) {
			counter_close(&entry->counter);
			start(entry);
		}
	}
}

void uncore_close(uncore_counters *uncore)
{
	vec_each(entry, uncore)
		counter_close(&entry->counter);
	vec_free(uncore);
}
