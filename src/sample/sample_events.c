#include "sample/sample_events.h"

#include "base/clock.h"
#include "event/perf.h"
#include "sample/sample.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define READING_WORDS_MAX (3 + 3 * (GROUP_MEMBERS_MAX + 2))

bool sample_events_can_inherit(void)
{
	struct perf_event_attr attr = sample_dummy_attr();
	perf_group group = { 0 };

	attr.sample_type |= PERF_SAMPLE_READ;

	bool can = !perf_group_add(&group, &attr,
	                           (struct perf_target){ .cpu = -1, .inherit = true, .inherit_thread = true });

	perf_group_close(&group);
	return can;
}

static struct perf_target target_of(const struct sample_events *events, const struct sample_events_request *request)
{
	return (struct perf_target){ .pid = request->cgroup >= 0 ? request->cgroup : events->tid,
		                     .cpu = events->cpu,
		                     .is_cgroup = request->cgroup >= 0,
		                     .inherit = request->inherit != INHERIT_NONE,
		                     .inherit_thread = request->inherit == INHERIT_THREADS,
		                     .on_exec = request->on_exec };
}

static int sampled_open(struct sampled_group *sampled, const struct sample_events *events,
                        const struct sample_events_request *request)
{
	const struct sample_config *config = sampled->config;

	sampled->ids = mem_alloc(config->slots.n, sizeof(*sampled->ids));
	for (size_t i = 0; i < config->slots.n; i++) {
		int status = perf_group_add(&sampled->fds, &config->slots.at[i].attr, target_of(events, request));

		if (status || ioctl(sampled->fds.at[i], PERF_EVENT_IOC_ID, &sampled->ids[i]))
			return status ?: -errno;
	}
	return ioctl(sampled->fds.at[config->sampler], PERF_EVENT_IOC_SET_OUTPUT, request->ring) ? -errno : 0;
}

static int tracker_open(struct sample_events *events, const struct sample_events_request *request)
{
	struct perf_event_attr attr = sample_dummy_attr();

	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	return perf_group_add(&events->tracker, &attr, target_of(events, request))
	               ?: ioctl(events->tracker.at[0], PERF_EVENT_IOC_SET_OUTPUT, request->ring) ? -errno
	                                                                                         : 0;
}

int sample_events_open(struct sample_events *events, const struct sample_events_request *request)
{
	int status = 0;

	for (int group = 0; group < request->configs->n_groups && status == 0; group++) {
		const struct sample_config *config = sample_configs_get(request->configs, group, events->type);

		if (config->slots.n) {
			struct sampled_group *sampled = vec_push(&events->groups);

			sampled->config = config;
			status = sampled_open(sampled, events, request);
		}
	}
	if (status == 0)
		status = tracker_open(events, request);
	if (status < 0)
		sample_events_close(events);
	return status;
}

/* The tracker starts last and is read first, so a group that ran all the time never seems to have missed any. */
void sample_events_enable(const struct sample_events *events)
{
	vec_each(sampled, &events->groups)
		perf_group_enable(&sampled->fds, true);
	perf_group_enable(&events->tracker, true);
}

/* Adds a total's growth, and remembers its highest value. */
static void advance(uint64_t *sum, uint64_t *before, uint64_t now)
{
	*sum += since(now, *before);
	*before = MAX(*before, now);
}

static bool sampled_measure(struct sampled_group *sampled, const struct sample_events *events, uint64_t elapsed,
                            struct sample_times *times)
{
	const struct sample_config *config = sampled->config;
	uint64_t words[READING_WORDS_MAX], *missed = &times->missed[config->group][events->type];
	ssize_t size = read(sampled->fds.at[0], words, sizeof(words));
	struct reading reading;

	if (size == 0) {
		/* A pinned group lost its counters. */
		advance(missed, &sampled->missed, sampled->missed + elapsed);
		perf_group_enable(&sampled->fds, true);
	}
	/* A read fails now and then while threads come and go; the next makes up for it. */
	if (size <= 0 || !reading_parse(&reading, words, (size_t)size / 8, sample_config_attr(config)->read_format))
		return true;
	if (reading.n != config->slots.n)
		return events->tid > 0;
	if (config->multiplexes)
		advance(missed, &sampled->missed, since(events->resident, reading.running));
	if (reading.stride > 2)
		advance(&times->lost, &sampled->lost, reading.values[config->sampler * reading.stride + 2]);
	return true;
}

bool sample_events_measure(struct sample_events *events, struct sample_times *times)
{
	uint64_t words[5], before = events->resident;
	struct reading reading;
	bool whole = true;

	if (read(events->tracker.at[0], words, sizeof(words)) == sizeof(words) &&
	    reading_parse(&reading, words, ARRAY_SIZE(words), READ_BASICS))
		advance(&times->resident[events->type], &events->resident, reading.running);
	/* Most threads sleep, or keep to a few CPUs. */
	if (events->resident == before && events->tid > 0)
		return true;
	vec_each(sampled, &events->groups)
		whole &= sampled_measure(sampled, events, events->resident - before, times);
	return whole;
}

void sample_events_close(struct sample_events *events)
{
	vec_each(sampled, &events->groups) {
		perf_group_close(&sampled->fds);
		free(sampled->ids);
	}
	vec_free(&events->groups);
	perf_group_close(&events->tracker);
}
