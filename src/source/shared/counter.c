#include "source/shared/counter.h"

#include "base/clock.h"
#include "event/perf.h"
#include "machine/privilege.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#define READ_PAUSE_US 100
#define READ_TRIES 50 /* 5 ms in all, which outlasts the copying of a group at a fork */
/* Mapped pages count against the user's locked memory, which a profile's rings need too. */
#define PAGES_KEPT 16

static int pages_mapped;

enum {
	READ_NR,
	READ_ENABLED,
	READ_RUNNING,
	READ_VALUES
};

struct split {
	unsigned subinterval; /* under way */
	bool is_read;         /* the changes have been handed over with an interval's reading */
	uint64_t words[]; /* as `last` at the latest reading of any kind, and then each subinterval's changes to that */
};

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

int counter_open(struct counter *counter, const struct plan_instance *instance, struct perf_target target, bool clock)
{
	int n_slots = instance ? (int)instance->slots.n : 0, n = instance ? n_slots + clock : 1;

	*counter = (struct counter){ .instance = instance };
	counter->implied = instance && target.pid > 0 ? implied_slot(instance) : -1;
	if (n > COUNTER_SLOTS_MAX)
		return -E2BIG;
	counter->last = mem_alloc((size_t)n + 2, sizeof(uint64_t));
	for (int i = 0; i < n; i++) {
		if (i == counter->implied)
			continue;

		uint64_t helper = instance ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_DUMMY;
		struct perf_event_attr attr = i < n_slots ? instance->slots.at[i].attr : perf_software_attr(helper);

		attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		/* Only the leader is read for the group, which leaves the members for counter_is_idle. */
		if (counter->fds.n && target.pid > 0 && !target.inherit)
			attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;

		int status = perf_group_add(&counter->fds, &attr, target);

		if (status) {
			counter_close(counter);
			return status;
		}
	}
	return 0;
}

static int read_group(const struct counter *counter, uint64_t now[READ_VALUES + COUNTER_SLOTS_MAX])
{
	ssize_t got;

	/* An inherited group cannot be read while a child's copy is being built or taken apart. */
	for (int tries = 0;
	     (got = read(counter->fds.at[0], now, (READ_VALUES + COUNTER_SLOTS_MAX) * sizeof(*now))) < 0 &&
	     errno == ECHILD && tries < READ_TRIES;
	     tries++)
		usleep(READ_PAUSE_US);
	if (got <= 0)
		return got ? -errno : -EBUSY;
	return now[READ_NR] == counter->fds.n ? 0 : -ENODEV;
}

static uint64_t *changes_in(const struct counter *counter, unsigned subinterval)
{
	return counter->split->words + (1 + subinterval) * (counter->fds.n + 2);
}

static struct group_time add_to_subinterval(const struct counter *counter, const uint64_t *now)
{
	struct split *split = counter->split;
	struct group_time change = { since(now[0], split->words[0]), since(now[1], split->words[1]) };
	size_t n = counter->fds.n + 2;

	if (split->is_read)
		memset(changes_in(counter, 0), 0, SUBINTERVALS * n * sizeof(*now));
	split->is_read = false;
	for (size_t i = 0; i < n; i++)
		changes_in(counter, split->subinterval)[i] += since(now[i], split->words[i]);
	memcpy(split->words, now, n * sizeof(*now));
	return change;
}

struct group_time counter_split(struct counter *counter, unsigned subinterval)
{
	uint64_t now[READ_VALUES + COUNTER_SLOTS_MAX];
	size_t size = (counter->fds.n + 2) * sizeof(*now);

	if (!counter->fds.n || counter->instance->type == TYPE_ALL || read_group(counter, now))
		return (struct group_time){ 0 };
	if (!counter->split) {
		counter->split = mem_alloc(1, sizeof(struct split) + (1 + SUBINTERVALS) * size);
		counter->split->subinterval = (subinterval + SUBINTERVALS - 1) % SUBINTERVALS;
		memcpy(counter->split->words, counter->last, size);
	}

	struct group_time change = add_to_subinterval(counter, &now[READ_ENABLED]);

	counter->split->subinterval = subinterval;
	return change;
}

static int read_change(struct counter *counter, struct reading *reading)
{
	uint64_t now[READ_VALUES + COUNTER_SLOTS_MAX];
	int status = read_group(counter, now);

	if (status)
		return status;
	if (counter->split) {
		add_to_subinterval(counter, &now[READ_ENABLED]);
		counter->split->is_read = true;
	}
	reading->time.enabled = since(now[READ_ENABLED], counter->last[0]);
	reading->time.running = since(now[READ_RUNNING], counter->last[1]);
	for (int i = 0; i < (int)counter->fds.n; i++)
		reading->values[i + (counter->implied >= 0 && i >= counter->implied)] =
			since(now[READ_VALUES + i], counter->last[2 + i]);
	if (counter->implied >= 0)
		reading->values[counter->implied] = reading->time.running;
	memcpy(counter->last, &now[READ_ENABLED], (counter->fds.n + 2) * sizeof(uint64_t));
	return 0;
}

int counter_read(struct counter *counter, struct reading *reading)
{
	int status = counter->fds.n ? read_change(counter, reading) : -EBADF;

	if (status == -EBUSY) {
		/* What it counted before it was thrown off belongs to no later interval. */
		perf_group_enable(&counter->fds, true);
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
	return counter->fds.n > 1 && !counter->instance->slots.at[0].attr.pinned &&
	       read(counter->fds.at[1], &now, sizeof(now)) == sizeof(now) && now.enabled == counter->last[0];
}

static void unmap_page(struct counter *counter)
{
	if (!counter->page)
		return;
	munmap(counter->page, (size_t)getpagesize());
	counter->page = NULL;
	pages_mapped--;
}

/*
 * poll says so of any event that is not mapped. To map one again soon after sleeps for an RCU grace period, which
 * holds the reading up for tens of milliseconds, so the page is kept where that can be afforded.
 */
bool counter_has_hung_up(struct counter *counter)
{
	struct pollfd event = { .fd = counter->fds.at[0] };

	if (!counter->page) {
		/* It is locked memory, of which a profile's rings may have taken all. */
		privilege_raise();

		void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, event.fd, 0);

		privilege_lower();
		counter->page = page == MAP_FAILED ? NULL : page;
		pages_mapped += page != MAP_FAILED;
	}
	poll(&event, 1, 0);
	if (pages_mapped > PAGES_KEPT)
		unmap_page(counter);
	return event.revents & (POLLHUP | POLLERR);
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

/* A hardware group has no implied slot. */
void counter_credit_subintervals(const struct counter *counter, struct frame *frame, struct slice *slice, size_t g)
{
	for (unsigned number = 0; counter->split && number < SUBINTERVALS; number++) {
		const uint64_t *change = changes_in(counter, number), *value = change + 2;

		if (!change[1])
			continue;

		const struct subinterval *subinterval = frame_add_subinterval(frame, slice, number);
		struct group_sample *sample = &subinterval_samples(frame, subinterval)[g];

		sample->running += change[1];
		vec_each(slot, &counter->instance->slots) {
			if (slot->member >= 0)
				subinterval_counts(
					frame, subinterval)[frame->layout->groups.at[g].first + slot->member] += *value;
			sample->witness += slot->is_witness ? *value : 0;
			value++;
		}
	}
}

void counter_close(struct counter *counter)
{
	unmap_page(counter);
	free(counter->split);
	perf_group_close(&counter->fds);
	free(counter->last);
	*counter = (struct counter){ 0 };
}
