#include "event/known_work.h"

#include "event/trial.h"

#include <sys/mman.h>

/* A line in each of so many strides, which are too wide for a prefetcher to gain on loads in random order. */
#define LINES 256
#define STRIDE 256
#define BYTES ((size_t)LINES * STRIDE)
/* One round moves any event that the work is sure to move. The others are a margin. */
#define ROUNDS_MAX 4
/*
 * The work has many times this number of cycles, instructions and branches. A hypervisor with no counters behind its
 * PMU still counts the instructions that it emulates, which have come to a few hundred in a second.
 */
#define STEPS_MIN (LINES / 4)

static void evict(const volatile char *line)
{
#if defined(__x86_64__) || defined(__i386__)
	__asm__ volatile("clflush (%0); mfence" : : "r"(line) : "memory");
#elif defined(__aarch64__)
	__asm__ volatile("dc civac, %0; dsb ish" : : "r"(line) : "memory");
#else
	(void)line;
#endif
}

/* The sequence visits every line once: its multiplier is 1 modulo 4, and its increment is odd. */
static unsigned next_line(unsigned line)
{
	return (line * 37 + 101) % LINES;
}

/* Each load's address hangs on the one before, so the core stalls on it. The memory holds zeros. */
static void walk(volatile char *memory)
{
	unsigned line = 0;

	for (int step = 0; step < LINES; step++) {
		line = next_line(line + (unsigned char)memory[(size_t)line * STRIDE]);
		if (line >= LINES / 2)
			memory[(size_t)line * STRIDE + 1] = 0;
	}
}

/* A new mapping is in no TLB. */
static bool work(void)
{
	char *memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		return false;
	walk(memory);
	for (size_t at = 0; at < BYTES; at += STRIDE)
		evict(memory + at);
	walk(memory);
	munmap(memory, BYTES);
	return true;
}

static uint64_t least_count(const struct perf_event_attr *attr)
{
	uint64_t id = attr->config & PERF_HW_EVENT_MASK;
	bool counts_steps = id == PERF_COUNT_HW_CPU_CYCLES || id == PERF_COUNT_HW_INSTRUCTIONS ||
	                    id == PERF_COUNT_HW_BRANCH_INSTRUCTIONS;

	return attr->type == PERF_TYPE_HARDWARE && counts_steps ? STEPS_MIN : 1;
}

static enum work_result work_until(const struct trial *trial, uint64_t least)
{
	for (int round = 0; round < ROUNDS_MAX; round++) {
		uint64_t count;

		if (!work() || !trial_read(trial, &count))
			return WORK_NOT_TRIED;
		if (count >= least)
			return WORK_COUNTED;
	}
	return WORK_NOT_COUNTED;
}

enum work_result known_work_count(const struct machine *machine, int type, const struct perf_event_attr *event)
{
	struct perf_event_attr attr = *event;
	enum work_result result = WORK_NOT_TRIED;
	struct trial trial;

	attr.exclude_user = attr.exclude_host = attr.exclude_idle = 0;
	attr.exclude_kernel = attr.exclude_hv = attr.exclude_guest = 1;
	if (trial_start(&trial, (struct trial_place){ machine, type, -1 }, &attr, 1))
		result = work_until(&trial, least_count(&attr));
	trial_end(&trial);
	return result;
}
