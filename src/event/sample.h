/* The layout of the records that the profiler asks the kernel for, and of any sample. */
#pragma once

#include "base/mem.h"

#include <linux/perf_event.h>
#include <sys/types.h>

#define BRANCH_COUNTERS (UINT64_C(1) << 19) /* PERF_SAMPLE_BRANCH_COUNTERS, which headers before Linux 6.8 lack */
#define WEIGHT_STRUCT (UINT64_C(1) << 24)   /* PERF_SAMPLE_WEIGHT_STRUCT, from Linux 5.12 */
#define FORMAT_LOST (UINT64_C(1) << 4)      /* PERF_FORMAT_LOST, from Linux 6.0 */

/*
 * Every event asks for these, so that all records in a ring start and end alike. Not for PERF_SAMPLE_PERIOD, with which
 * a software event ignores period= and samples every occurrence.
 */
#define SAMPLE_BASICS                                                                                                  \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_STREAM_ID)
#define READ_BASICS                                                                                                    \
	(PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* The registers that unwinding needs. */
#if defined(__x86_64__)
#define SAMPLE_REGS_MASK 0xff01ff /* ax bx cx dx si di bp sp ip, r8 to r15 */
#elif defined(__aarch64__)
#define SAMPLE_REGS_MASK 0x1ffffffff /* x0 to x30, sp, pc */
#else
#define SAMPLE_REGS_MASK 0
#endif

/* Ends every record but a sample. */
struct record_trailer {
	int32_t pid, tid;
	uint64_t time, stream, event;
};

#define RECORD_SIZE_MIN (sizeof(struct perf_event_header) + sizeof(struct record_trailer))

struct sample_head {
	struct perf_event_header header;
	uint64_t event; /* the id of the event that we opened */
	uint64_t ip;
	int32_t pid, tid;
	uint64_t time;
	uint64_t stream; /* the id of the inherited copy that fired, which has counts of its own */
};

struct mmap_record {
	struct perf_event_header header;
	int32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

struct fork_record {
	struct perf_event_header header;
	int32_t pid, parent_pid, tid, parent_tid;
};

struct comm_record {
	struct perf_event_header header;
	int32_t pid, tid;
	char name[];
};

struct ksymbol_record {
	struct perf_event_header header;
	uint64_t start;
	uint32_t size;
	uint16_t type, flags;
	char name[];
};

struct lost_record {
	struct perf_event_header header;
	uint64_t event, lost;
};

struct throttle_record {
	struct perf_event_header header;
	uint64_t time, event, stream;
};

/* A group as read() or a sample gives it. Each value is a count, and as the format asks an id and a number of losses.
 */
struct group_reading {
	uint64_t running;
	size_t n, stride;
	size_t id_at; /* within a value; 0 if there are no ids */
	const uint64_t *values;
};

/* It points into its record. */
struct sample {
	struct sample_head head; /* with 0 for what the event did not ask for; -1 for such ids of tasks */
	int cpu;                 /* or -1 */
	uint64_t period, weight;
	struct group_reading reading;
	const uint64_t *chain;
	size_t n_chain;
	const unsigned char *raw;
	size_t raw_size;
	const struct perf_branch_entry *branches;
	const uint64_t *branch_counters; /* a word for each branch, or NULL */
	size_t n_branches;
	const uint64_t *registers; /* of a 64-bit task, or NULL */
	uint64_t register_mask;
	const unsigned char *stack;
	size_t stack_size;
};

/* Records are stamped by the kernel's own monotonic clock, which no time namespace moves. */
uint64_t sample_clock_now(void);

/* Both are false for input that is shorter than it claims. */
bool reading_parse(struct group_reading *reading, const uint64_t *words, size_t n_words, uint64_t read_format);
bool sample_parse(struct sample *sample, const struct perf_event_header *record, const struct perf_event_attr *attr);

/* By perf's number; 0 if it was not sampled. */
uint64_t sample_register(const struct sample *sample, unsigned number);

/* Tasks outside our PID namespace have an id of 0 too. */
bool sample_is_idle(const struct sample_head *head);

static inline size_t record_time_offset(const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return offsetof(struct sample_head, time);
	return record->size - sizeof(struct record_trailer) + offsetof(struct record_trailer, time);
}

static inline const struct record_trailer *record_trailer(const struct perf_event_header *record)
{
	return (const struct record_trailer *)((const char *)record + record->size) - 1;
}
