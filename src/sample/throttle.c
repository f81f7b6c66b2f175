#include "sample/throttle.h"

#include "base/clock.h"
#include "base/file.h"
#include "machine/kernel.h"
#include "sample/sample_events.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>

#define FIRST_TO_STOP_GROUPS "6.16"
/* How much of its weight a sample keeps at the next, in a rate: work has phases, and one period says little. */
#define RATE_MEMORY 0.75
/* Cycles, instructions and slots are this frequent. Rarer events come in bursts, and say little of the work done. */
#define YARDSTICK_PER_NS_MIN 0.1
#define ESTIMATE_MAX 0x1p62

/*
 * The records' times include any time for which the task was switched out, before the restart or after it. So they only
 * bound the time that the sampler ran, and the bounds meet if there was no switch. Between them it is taken to have run
 * for one period.
 */
uint64_t throttle_duration(const struct throttle *throttle, uint64_t sampled_at, uint64_t running_ns)
{
	uint64_t least = 0, most = running_ns;

	if (throttle->resumed_at) {
		least = since(running_ns, since(throttle->resumed_at, throttle->stopped_at));
		most = MIN(running_ns, since(sampled_at, throttle->resumed_at));
	}

	uint64_t likely = throttle->period_ns ?: running_ns / 2;

	return running_ns - MIN(MAX(likely, least), most);
}

/* Older kernels only hold back the samples of an event that they count themselves. */
bool throttle_stops(const struct sample_config *config, size_t slot)
{
	return kernel_is_at_least(FIRST_TO_STOP_GROUPS) ||
	       (slot == config->sampler && !attr_is_kernel_count(&config->slots.at[slot].attr));
}

/* Something that went on through the stretch, by which to estimate what did not. */
struct yardstick {
	double recent;         /* as in struct throttle */
	double stopped, whole; /* during the stretch, and since the last sample */
};

/*
 * Time will do. But where only the sampler stood still, a member that counts the same work is better: it leaves out
 * idle time and excluded modes as the sampler does, and keeps the ratio of the two.
 */
static struct yardstick choose_yardstick(const struct throttle *throttle, const struct charge *charge,
                                         uint64_t stopped_ns, uint64_t running_ns)
{
	const struct sample_config *config = charge->config;
	struct yardstick best = { throttle->recent_ns, (double)stopped_ns, (double)running_ns };
	double sampler_recent = throttle->recent[config->sampler], least = (double)running_ns * YARDSTICK_PER_NS_MIN;
	int sampler = config->slots.at[config->sampler].member;

	if (sampler_recent <= 0 || attr_is_kernel_count(sample_config_attr(config)))
		return best;
	for (size_t i = 0; i < config->slots.n; i++) {
		const struct sample_slot *slot = &config->slots.at[i];

		if (throttle_stops(config, i) || attr_is_kernel_count(&slot->attr) || throttle->recent[i] <= 0)
			continue;

		double whole = (double)charge->counts[slot->member];
		double while_sampling = (double)charge->counts[sampler] * throttle->recent[i] / sampler_recent;

		if (whole > least)
			best = (struct yardstick){ throttle->recent[i], fmax(whole - while_sampling, 0), whole };
		least = fmax(least, whole);
	}
	return best;
}

/* Time is not estimated. It is in the sample's charge, unless that is capped at a period. */
static struct throttled_cost split_time(uint64_t charged_ns, uint64_t stopped_ns, uint64_t running_ns)
{
	uint64_t counted = since(charged_ns, running_ns - stopped_ns);

	return (struct throttled_cost){ counted, since(stopped_ns, counted) };
}

/*
 * Intel's driver stops a fixed counter only when it next enables the PMU, which it does after its own interrupt but not
 * after a clock's. Only the count tells: it is nearer to what all the time would give than to what the sampler's would.
 */
static bool escaped_stop(const struct throttle *throttle, const struct charge *charge, size_t slot,
                         struct yardstick time)
{
	const struct sample_slot *member = &charge->config->slots.at[slot];

	if (!attr_is_clock(sample_config_attr(charge->config)) || attr_is_kernel_count(&member->attr))
		return false;

	double between = sqrt((time.whole - time.stopped) * time.whole);

	return (double)charge->counts[member->member] * time.recent > throttle->recent[slot] * between;
}

static struct throttled_cost split_count(const struct throttle *throttle, const struct charge *charge, size_t slot,
                                         struct yardstick yardstick)
{
	double change = (double)charge->counts[charge->config->slots.at[slot].member];

	if (yardstick.stopped <= 0)
		return (struct throttled_cost){ 0 };
	if (!throttle_stops(charge->config, slot) || escaped_stop(throttle, charge, slot, yardstick))
		return (struct throttled_cost){ .counted = (uint64_t)(change * yardstick.stopped / yardstick.whole) };

	double around = yardstick.recent + yardstick.whole - yardstick.stopped;
	double rate = around > 0 ? (throttle->recent[slot] + change) / around : 0;

	return (struct throttled_cost){ .missed = (uint64_t)fmin(rate * yardstick.stopped, ESTIMATE_MAX) };
}

void throttle_split(struct throttle *throttle, struct charge *charge, uint64_t running_ns)
{
	const struct sample_config *config = charge->config;
	struct yardstick yardstick = { 0 };
	uint64_t stopped_ns = 0;

	charge->spans_throttle = throttle->stopped_at;
	if (charge->spans_throttle) {
		stopped_ns = throttle_duration(throttle, charge->sample->head.time, running_ns);
		yardstick = choose_yardstick(throttle, charge, stopped_ns, running_ns);
	} else {
		throttle->period_ns = running_ns;
	}
	charge->throttled_ns = split_time(charge->ns, stopped_ns, running_ns);
	for (size_t i = 0; i < config->slots.n; i++) {
		int member = config->slots.at[i].member;

		if (member < 0)
			continue;
		charge->throttled[member] = attr_is_clock(&config->slots.at[i].attr)
		                                    ? charge->throttled_ns
		                                    : split_count(throttle, charge, i, yardstick);
		throttle->recent[i] += (double)since(charge->counts[member], charge->throttled[member].counted);
		throttle->recent[i] *= RATE_MEMORY;
	}
	throttle->recent_ns = (throttle->recent_ns + (double)(running_ns - stopped_ns)) * RATE_MEMORY;
	throttle->stopped_at = throttle->resumed_at = 0;
}

uint64_t throttle_read_limit(void)
{
	long limit;

	if (file_read_long(AT_FDCWD, &limit, "/proc/sys/kernel/perf_event_max_sample_rate") || limit < 1)
		return UINT64_MAX;
	return (uint64_t)limit;
}

/* The limit is enforced tick by tick, and the sample that reaches it is the one that stops the event. */
uint64_t throttle_safe_frequency(uint64_t limit)
{
	return MAX(limit / 2, 1);
}

void throttle_explain_frequency(uint64_t frequency, notices *list)
{
	notices_add(list, NOTICE_INFO, "sampling at %" PRIu64 " Hz, to keep within kernel.perf_event_max_sample_rate",
	            frequency);
}

int throttle_add_to_group(perf_group *group, struct perf_event_attr *attr, struct perf_target target)
{
	for (;;) {
		int status = perf_group_add(group, attr, target);
		uint64_t limit = status == -EINVAL && attr->freq ? throttle_read_limit() : UINT64_MAX;

		if (attr->sample_freq <= limit)
			return status;
		attr->sample_freq = throttle_safe_frequency(limit);
	}
}
