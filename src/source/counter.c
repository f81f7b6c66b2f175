#include "source/counter.h"

#include "base/clock.h"
#include "event/perf.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* Left for the terminal, /proc, output files and the like. */
#define SPARE_DESCRIPTORS 32
#define READ_TRIES 50

enum {
	READ_NR,
	READ_ENABLED,
	READ_RUNNING,
	READ_VALUES
};

/* Its modes do not change what a clock or a dummy reads, and any user may ask for these. */
static struct perf_event_attr helper_attr(uint64_t config)
{
	return (struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
		                         .type = PERF_TYPE_SOFTWARE,
		                         .config = config,
		                         .exclude_kernel = 1,
		                         .exclude_hv = 1 };
}

/*
 * A thread's task-clock is its group's running time, which every read brings anyway. Leaving it out of a software
 * group saves opening an event on each of thousands of threads. A leader with flags for the whole group has to stay.
 */
static int implied_slot(const struct plan_instance *instance)
{
	if (instance->type != TYPE_ALL || instance->slots.n < 2)
		return -1;
	vec_each(slot, &instance->slots)
		if (slot->attr.type == PERF_TYPE_SOFTWARE && slot->attr.config == PERF_COUNT_SW_TASK_CLOCK &&
		    !slot->attr.pinned && !slot->attr.exclusive)
			return (int)(slot - instance->slots.at);
	return -1;
}

int counter_cost(const struct plan_instance *instance)
{
	return (int)instance->slots.n - (implied_slot(instance) >= 0);
}

int counter_open(struct counter *counter, const struct plan_instance *instance, struct counter_target target)
{
	int n_slots = instance ? (int)instance->slots.n : 0, n = instance ? n_slots + target.clock : 1;

	*counter = (struct counter){ .instance = instance };
	counter->implied = instance && target.tid > 0 ? implied_slot(instance) : -1;
	if (n > COUNTER_SLOTS_MAX)
		return -E2BIG;
	counter->fds = mem_alloc((size_t)n, sizeof(int));
	counter->last = mem_alloc((size_t)n + 2, sizeof(uint64_t));
	for (int i = 0; i < n; i++) {
		if (i == counter->implied)
			continue;

		struct perf_event_attr attr =
			i < n_slots ? instance->slots.at[i].attr
				    : helper_attr(instance ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_DUMMY);

		/* Members added to a running leader would read 0. */
		attr.disabled = counter->n == 0;
		attr.enable_on_exec = counter->n == 0 && target.on_exec;
		attr.inherit = target.inherit;
		attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		/* Only the leader is read for the group, which leaves the members for counter_is_idle. */
		if (counter->n && target.tid > 0 && !target.inherit)
			attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;

		int fd = perf_open(&attr, target.tid, target.cpu, counter->n ? counter->fds[0] : -1);

		if (fd < 0) {
			counter_close(counter);
			return fd;
		}
		counter->fds[counter->n++] = fd;
	}
	return 0;
}

void counter_enable(const struct counter *counter)
{
	if (counter->n)
		ioctl(counter->fds[0], PERF_EVENT_IOC_ENABLE, 0);
}

void counter_disable(const struct counter *counter)
{
	if (counter->n)
		ioctl(counter->fds[0], PERF_EVENT_IOC_DISABLE, 0);
}

static int read_change(struct counter *counter, struct reading *reading)
{
	uint64_t now[READ_VALUES + COUNTER_SLOTS_MAX];
	ssize_t got;

	/* An inherited group cannot be read while a child's copy is being built or taken apart. */
	for (int tries = 0;
	     (got = read(counter->fds[0], now, sizeof(now))) < 0 && errno == ECHILD && tries < READ_TRIES; tries++)
		usleep(100);
	if (got <= 0)
		return got ? -errno : -EBUSY;
	if (now[READ_NR] != (uint64_t)counter->n)
		return -ENODEV;
	reading->time.enabled = since(now[READ_ENABLED], counter->last[0]);
	reading->time.running = since(now[READ_RUNNING], counter->last[1]);
	for (int i = 0; i < counter->n; i++)
		reading->values[i + (counter->implied >= 0 && i >= counter->implied)] =
			since(now[READ_VALUES + i], counter->last[2 + i]);
	if (counter->implied >= 0)
		reading->values[counter->implied] = reading->time.running;
	memcpy(counter->last, &now[READ_ENABLED], ((size_t)counter->n + 2) * sizeof(uint64_t));
	return 0;
}

int counter_read(struct counter *counter, struct reading *reading)
{
	int status = counter->n ? read_change(counter, reading) : -EBADF;

	if (status == -EBUSY) {
		/* What it counted before it was thrown off belongs to no later interval. */
		counter_enable(counter);
		read_change(counter, reading);
	}
	if (status)
		reading->time = (struct group_time){ 0 };
	return status;
}

bool counter_is_idle(const struct counter *counter)
{
	struct {
		uint64_t value, enabled;
	} now;

	/* A pinned group's enabled time stands still while it is thrown off. */
	return counter->n > 1 && !counter->instance->slots.at[0].attr.pinned &&
	       read(counter->fds[1], &now, sizeof(now)) == sizeof(now) && now.enabled == counter->last[0];
}

uint64_t counter_total(const struct counter *counter, int slot)
{
	return counter->last[2 + slot];
}

void counter_credit(const struct counter *counter, const struct reading *reading, uint64_t *members)
{
	for (size_t i = 0; reading->time.running && i < counter->instance->slots.n; i++)
		if (counter->instance->slots.at[i].member >= 0)
			members[counter->instance->slots.at[i].member] += reading->values[i];
}

void counter_close(struct counter *counter)
{
	/* The leader last, or its members would go on counting as groups of their own. */
	while (counter->n)
		close(counter->fds[--counter->n]);
	free(counter->fds);
	free(counter->last);
	*counter = (struct counter){ 0 };
}

long counter_budget(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	getrlimit(RLIMIT_NOFILE, &limit);

	/* Descriptors are given out lowest first. */
	int in_use = dup(STDERR_FILENO);

	if (in_use >= 0)
		close(in_use);
	return (long)MIN(limit.rlim_cur, INT_MAX) - MAX(in_use, 0) - SPARE_DESCRIPTORS;
}
