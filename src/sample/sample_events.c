#include "sample/sample_events.h"

#include "base/clock.h"
#include "base/file.h"
#include "event/perf.h"
#include "sample/sample.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define READING_WORDS_MAX (3 + 3 * (GROUP_MEMBERS_MAX + 2))

bool tap_can_inherit(void)
{
	struct perf_event_attr attr = recipe_dummy();

	attr.sample_type |= PERF_SAMPLE_READ;
	attr.inherit = attr.inherit_thread = 1;

	int fd = perf_open(&attr, 0, -1, -1);
	bool can = fd >= 0;

	file_close(&fd);
	return can;
}

static int open_event(const struct tap *tap, const struct tap_request *request, struct perf_event_attr attr, int leader)
{
	attr.inherit = request->heirs != HEIRS_NONE;
	attr.inherit_thread = request->heirs == HEIRS_THREADS;
	attr.enable_on_exec = request->on_exec && leader < 0;
	if (request->cgroup >= 0)
		return perf_open_cgroup(&attr, request->cgroup, tap->cpu, leader);
	return perf_open(&attr, tap->tid, tap->cpu, leader);
}

static int channel_open(struct channel *channel, const struct tap *tap, const struct tap_request *request)
{
	const struct recipe *recipe = channel->recipe;

	channel->fds = mem_alloc(recipe->slots.n, sizeof(*channel->fds));
	channel->ids = mem_alloc(recipe->slots.n, sizeof(*channel->ids));
	for (size_t i = 0; i < recipe->slots.n; i++)
		channel->fds[i] = -1;
	for (size_t i = 0; i < recipe->slots.n; i++) {
		channel->fds[i] = open_event(tap, request, recipe->slots.at[i].attr, i ? channel->fds[0] : -1);
		if (channel->fds[i] < 0)
			return channel->fds[i];
		if (ioctl(channel->fds[i], PERF_EVENT_IOC_ID, &channel->ids[i]))
			return -errno;
	}
	return ioctl(channel->fds[recipe->sampler], PERF_EVENT_IOC_SET_OUTPUT, request->ring) ? -errno : 0;
}

static int tracker_open(struct tap *tap, const struct tap_request *request)
{
	struct perf_event_attr attr = recipe_dummy();

	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	tap->tracker = open_event(tap, request, attr, -1);
	if (tap->tracker < 0)
		return tap->tracker;
	return ioctl(tap->tracker, PERF_EVENT_IOC_SET_OUTPUT, request->ring) ? -errno : 0;
}

int tap_open(struct tap *tap, const struct tap_request *request)
{
	int status = 0;

	tap->tracker = -1;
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
		ioctl(channel->fds[0], PERF_EVENT_IOC_ENABLE, 0);
	ioctl(tap->tracker, PERF_EVENT_IOC_ENABLE, 0);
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
	ssize_t size = read(channel->fds[0], words, sizeof(words));
	struct reading reading;

	if (size == 0) {
		/* A pinned group lost its counters. */
		advance(missed, &channel->missed, channel->missed + elapsed);
		ioctl(channel->fds[0], PERF_EVENT_IOC_ENABLE, 0);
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

	if (read(tap->tracker, words, sizeof(words)) == sizeof(words) &&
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
		/* Members that outlive their leader would each go on alone. */
		for (size_t i = channel->recipe->slots.n; i-- > 0;)
			file_close(&channel->fds[i]);
		free(channel->fds);
		free(channel->ids);
	}
	vec_free(&tap->channels);
	file_close(&tap->tracker);
}
