#include "sample/sample.h"

#include "base/clock.h"
#include "machine/procfs.h"

uint64_t sample_clock_now(void)
{
	static int64_t offset = INT64_MIN;

	if (offset == INT64_MIN)
		offset = procfs_clock_offset("monotonic");
	return clock_now() - (uint64_t)offset;
}

bool sample_is_idle(const struct sample_head *head)
{
	static int sees_all_tasks = -1;

	if (sees_all_tasks < 0)
		sees_all_tasks = procfs_in_first_pid_namespace();
	return sees_all_tasks && head->tid == 0;
}

struct cursor {
	const uint64_t *at;
	size_t left;
	bool overrun;
};

static const uint64_t *take(struct cursor *cursor, uint64_t items, size_t words_each)
{
	const uint64_t *start = cursor->at;

	if (items > cursor->left / words_each) {
		cursor->overrun = true;
		return NULL;
	}
	cursor->at += items * words_each;
	cursor->left -= items * words_each;
	return start;
}

static uint64_t take_word(struct cursor *cursor)
{
	const uint64_t *word = take(cursor, 1, 1);

	return word ? *word : 0;
}

static void take_reading(struct cursor *cursor, struct group_reading *reading, uint64_t read_format)
{
	reading->n = take_word(cursor);
	take_word(cursor); /* time enabled, which goes on while the task is on other CPUs */
	reading->running = take_word(cursor);
	reading->stride = read_format & FORMAT_LOST ? 3 : 2;
	reading->values = take(cursor, reading->n, reading->stride);
}

bool reading_parse(struct group_reading *reading, const uint64_t *words, size_t n_words, uint64_t read_format)
{
	struct cursor cursor = { words, n_words, false };

	take_reading(&cursor, reading, read_format);
	return !cursor.overrun;
}

static void take_branches(struct cursor *cursor, struct sample *sample, uint64_t filter)
{
	sample->n_branches = take_word(cursor);
	sample->branches = (const void *)take(cursor, sample->n_branches, sizeof(struct perf_branch_entry) / 8);
	if (filter & BRANCH_COUNTERS)
		sample->branch_counters = take(cursor, sample->n_branches, 1);
}

static void take_user_state(struct cursor *cursor, struct sample *sample, uint64_t register_mask)
{
	uint64_t abi = take_word(cursor);

	if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
		const uint64_t *registers = take(cursor, (uint64_t)__builtin_popcountll(register_mask), 1);

		sample->registers = abi == PERF_SAMPLE_REGS_ABI_64 ? registers : NULL;
	}

	uint64_t room = take_word(cursor);

	if (room) {
		sample->stack = (const void *)take(cursor, room / 8, 1);

		uint64_t copied = take_word(cursor);

		sample->stack_size = MIN(copied, room);
	}
}

bool sample_parse(struct sample *sample, const struct perf_event_header *record, const struct perf_event_attr *attr)
{
	struct cursor cursor = { (const uint64_t *)record, record->size / 8, false };

	*sample = (struct sample){ .head = (const void *)take(&cursor, 1, sizeof(struct sample_head) / 8) };
	take_reading(&cursor, &sample->reading, attr->read_format);
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		sample->n_chain = take_word(&cursor);
		sample->chain = take(&cursor, sample->n_chain, 1);
	}
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		take_branches(&cursor, sample, attr->branch_sample_type);
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		take_user_state(&cursor, sample, attr->sample_regs_user);
	return !cursor.overrun;
}
