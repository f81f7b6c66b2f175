/*
 * LD_PRELOAD=fake_pmu.so: every hardware or uncore event opens, so that grouptop can count on a --sysroot tree of a
 * machine that is not here. The kernel is given a software clock in the event's place.
 *
 * read() turns that clock into a count. As in the lab, an event counts 1 + (config + config1) % 997 per microsecond,
 * unless FAKE_PMU_RATES, a list of TYPE:CONFIG=RATE with spaces between, has it. Samples and BPF programs do not pass
 * through read(), and see nanoseconds. The CPUs that this machine lacks are all counted on CPU 0.
 */
#include "perf_open_hook.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define DESCRIPTORS_MAX 65536
#define NS_PER_US 1000
#define DEFAULT_RATES 997

/* These take the place of the C library's. __read_chk is what read() becomes under _FORTIFY_SOURCE. */
ssize_t fake_read(int fd, void *buffer, size_t size) __asm__("read");
ssize_t fake_checked_read(int fd, void *buffer, size_t size, size_t room) __asm__("__read_chk");
int fake_close(int fd) __asm__("close");

/* By descriptor. */
static struct event {
	bool is_open, is_faked;
	uint64_t rate, read_format;
	int previous_member, next_member; /* in its group; 0 for none */
} events[DESCRIPTORS_MAX];

static struct event *find_event(long fd)
{
	return fd >= 0 && fd < DESCRIPTORS_MAX && events[fd].is_open ? &events[fd] : NULL;
}

static uint64_t find_rate(const struct perf_event_attr *attr)
{
	for (char *next = getenv("FAKE_PMU_RATES"); next && *next;) {
		uint64_t type = strtoull(next, &next, 0);
		uint64_t config = strtoull(next + 1, &next, 0);
		uint64_t rate = strtoull(next + 1, &next, 0);

		if (type == attr->type && config == attr->config)
			return rate;
	}
	return 1 + (attr->config + attr->config1) % DEFAULT_RATES;
}

static long open_event(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader, unsigned long flags)
{
	struct perf_event_attr given = *attr;
	bool is_faked = attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
	                attr->type != PERF_TYPE_BREAKPOINT;

	if (is_faked) {
		given.type = PERF_TYPE_SOFTWARE;
		given.config = pid == -1 ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_TASK_CLOCK;
		given.config1 = given.config2 = 0;
		given.precise_ip = 0;
	}
	if (cpu >= sysconf(_SC_NPROCESSORS_ONLN))
		cpu = 0;

	long fd = real_open_event(&given, pid, cpu, leader, flags);
	struct event *last = find_event(leader);

	if (fd < 0)
		return fd;
	if (fd >= DESCRIPTORS_MAX)
		abort();
	events[fd] = (struct event){ true, is_faked, find_rate(attr), attr->read_format, 0, 0 };
	while (last && last->next_member)
		last = &events[last->next_member];
	if (last) {
		last->next_member = (int)fd;
		events[fd].previous_member = (int)(last - events);
	}
	return fd;
}

/* `words` is what the kernel gave for a read of this event, or of the group that it leads. */
static void apply_rates(const struct event *event, uint64_t *words)
{
	uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	int words_per_member = 1 + __builtin_popcountll(event->read_format & ~(times | PERF_FORMAT_GROUP));
	uint64_t n = 1;

	if (event->read_format & PERF_FORMAT_GROUP) {
		n = words[0];
		words += 1 + __builtin_popcountll(event->read_format & times);
	}
	for (; n; n--, words += words_per_member, event = &events[event->next_member])
		if (event->is_faked)
			*words = *words * event->rate / NS_PER_US;
}

ssize_t fake_read(int fd, void *buffer, size_t size)
{
	ssize_t (*real_read)(int, void *, size_t) = dlsym(RTLD_NEXT, "read");
	ssize_t length = real_read(fd, buffer, size);

	if (length > 0 && find_event(fd))
		apply_rates(&events[fd], buffer);
	return length;
}

ssize_t fake_checked_read(int fd, void *buffer, size_t size, size_t room)
{
	if (size > room)
		abort();
	return fake_read(fd, buffer, size);
}

int fake_close(int fd)
{
	int (*real_close)(int) = dlsym(RTLD_NEXT, "close");
	struct event *event = find_event(fd);

	if (event) {
		events[event->previous_member].next_member = event->next_member;
		events[event->next_member].previous_member = event->previous_member;
		*event = (struct event){ 0 };
	}
	return real_close(fd);
}
