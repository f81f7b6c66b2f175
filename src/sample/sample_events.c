#include "sample/sample_events.h"

#include "base/clock.h"
#include "event/perf.h"
#include "sample/sample.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define READING_WORDS_MAX (3 + 3 * (GROUP_MEMBERS_MAX + 2))

bool tap_can_inherit(void)
{
	struct perf_event_attr attr = recipe_dummy();
	perf_group group = { 0 };

	attr.sample_type |= PERF_SAMPLE_READ;

	bool can = !perf_group_add(&group, &attr,
	                           (struct perf_target){ .cpu = -1, .inherit = true, .inherit_thread = true });

	perf_group_close(&group);
	return can;
}

static struct perf_target target_of(const struct tap *tap, const struct tap_request *request)
{
	return (struct perf_target){ .pid = request->cgroup >= 0 ? request->cgroup : tap->tid,
		                     .cpu = tap->cpu,
		                     .is_cgroup = request->cgroup >= 0,
		                     .inherit = request->heirs != HEIRS_NONE,
		                     .inherit_thread = request->heirs == HEIRS_THREADS,
		                     .on_exec = request->on_exec };
}

static int channel_open(struct channel *channel, const struct tap *tap, const struct tap_request *request)
{
	const struct recipe *recipe = channel->recipe;

	channel->ids = mem_alloc(recipe->slots.n, sizeof(*channel->ids));
	for (size_t i = 0; i < recipe->slots.n; i++) {
		int status = perf_group_add(&channel->fds, &recipe->slots.at[i].attr, target_of(tap, request));

		if (status || ioctl(channel->fds.at[i], PERF_EVENT_IOC_ID, &channel->ids[i]))
			return status ?: -errno;
	}
	return ioctl(channel->fds.at[recipe->sampler], PERF_EVENT_IOC_SET_OUTPUT, request->ring) ? -errno : 0;
}

static int tracker_open(struct tap *tap, const struct tap_request *request)
{
	struct perf_event_attr attr = recipe_dummy();

	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	return perf_group_add(&tap->tracker, &attr, target_of(tap, request))
	               ?: ioctl(tap->tracker.at[0], PERF_EVENT_IOC_SET_OUTPUT, request->ring) ? -errno
	                                                                                      : 0;
}

int tap_open(struct tap *tap, const struct tap_request *request)
{
	int status = 0;

	for (int group = 0; group < request->recipes->n_groups && status == 0; group++) {
		const struct recipe *recipe = recipes_get(request->recipes, group, tap->type);

		if (recipe->slots.n) {
			struct channel *channel = vec_push(&tap->channels);

			channel->recipe = recipe;
			status = channel_open(channel, tap, request);
		}
	}
	if (status == 0)
		status = tracker_open(tap, request);
	if (status < 0)
		tap_close(tap);
	return status;
}

/* The tracker starts last and is read first, so a group that ran all the time never seems to have missed any. */
void tap_enable(const struct tap *tap)
{
	vec_each(channel, &tap->channels)
		perf_group_enable(&channel->fds, true);
	perf_group_enable(&tap->tracker, true);
}

/* Adds a total's growth, and remembers its highest value. */
static void advance(uint64_t *sum, uint64_t *before, uint64_t now)
{
	*sum += since(now, *before);
	*before = MAX(*before, now);
}

static bool channel_measure(struct channel *channel, const struct tap *tap, uint64_t elapsed, struct tap_times *times)
{
	const struct recipe *recipe = channel->recipe;
	uint64_t words[READING_WORDS_MAX], *missed = &times->missed[recipe->group][tap->type];
	ssize_t size = read(channel->fds.at[0], words, sizeof(words));
	struct reading reading;

	if (size == 0) {
		/* A pinned group lost its counters. */
		advance(missed, &channel->missed, channel->missed + elapsed);
		perf_group_enable(&channel->fds, true);
	}
	/* A read fails now and then while threads come and go; the next makes up for it. */
	if (size <= 0 || !reading_parse(&reading, words, (size_t)size / 8, recipe_attr(recipe)->read_format))
		return true;
	if (reading.n != recipe->slots.n)
		return tap->tid > 0;
	if (recipe->multiplexes)
		advance(missed, &channel->missed, since(tap->resident, reading.running));
	if (reading.stride > 2)
		advance(&times->lost, &channel->lost, reading.values[recipe->sampler * reading.stride + 2]);
	return true;
}

bool tap_measure(struct tap *tap, struct tap_times *times)
{
	uint64_t words[5], before = tap->resident;
	struct reading reading;
	bool whole = true;

	if (read(tap->tracker.at[0], words, sizeof(words)) == sizeof(words) &&
	    reading_parse(&reading, words, ARRAY_SIZE(words), READ_BASICS))
		advance(&times->resident[tap->type], &tap->resident, reading.running);
	/* Most threads sleep, or keep to a few CPUs. */
	if (tap->resident == before && tap->tid > 0)
		return true;
	vec_each(channel, &tap->channels)
		whole &= channel_measure(channel, tap, tap->resident - before, times);
	return whole;
}

void tap_close(struct tap *tap)
{
	vec_each(channel, &tap->channels) {
		perf_group_close(&channel->fds);
		free(channel->ids);
	}
	vec_free(&tap->channels);
	perf_group_close(&tap->tracker);
}
