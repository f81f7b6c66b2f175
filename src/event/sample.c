#include "event/sample.h"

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

static uint64_t take_word_if(struct cursor *cursor, uint64_t is_there)
{
	return is_there ? take_word(cursor) : 0;
}

static void take_reading(struct cursor *cursor, struct group_reading *reading, uint64_t format)
{
	const uint64_t *first = cursor->at;
	uint64_t n_or_count = take_word(cursor);
	size_t after_count = !!(format & PERF_FORMAT_ID) + !!(format & FORMAT_LOST);

	/* Time enabled goes on while the task is on other CPUs. */
	take_word_if(cursor, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	reading->running = take_word_if(cursor, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	if (format & PERF_FORMAT_GROUP) {
		reading->n = n_or_count;
		reading->stride = 1 + after_count;
		reading->id_at = format & PERF_FORMAT_ID ? 1 : 0;
		reading->values = take(cursor, reading->n, reading->stride);
		return;
	}
	reading->id_at = format & PERF_FORMAT_ID ? (size_t)(cursor->at - first) : 0;
	take(cursor, after_count, 1);
	reading->n = 1;
	reading->stride = (size_t)(cursor->at - first);
	reading->values = first;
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
	take_word_if(cursor, filter & PERF_SAMPLE_BRANCH_HW_INDEX);
	sample->branches = (const void *)take(cursor, sample->n_branches, sizeof(struct perf_branch_entry) / 8);
	if (filter & BRANCH_COUNTERS)
		sample->branch_counters = take(cursor, sample->n_branches, 1);
}

static void take_registers(struct cursor *cursor, struct sample *sample, uint64_t mask)
{
	uint64_t abi = take_word(cursor);
	const uint64_t *registers =
		take(cursor, abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : (uint64_t)__builtin_popcountll(mask), 1);

	sample->registers = abi == PERF_SAMPLE_REGS_ABI_64 ? registers : NULL;
	sample->register_mask = mask;
}

static void take_stack(struct cursor *cursor, struct sample *sample)
{
	uint64_t room = take_word(cursor) / 8 * 8;

	if (room) {
		sample->stack = (const void *)take(cursor, room / 8, 1);

		uint64_t copied = take_word(cursor);

		sample->stack_size = MIN(copied, room);
	}
}

static void take_head(struct cursor *cursor, struct sample *sample, uint64_t type)
{
	struct sample_head *head = &sample->head;

	head->event = take_word_if(cursor, type & PERF_SAMPLE_IDENTIFIER);
	head->ip = take_word_if(cursor, type & PERF_SAMPLE_IP);

	uint64_t ids = type & PERF_SAMPLE_TID ? take_word(cursor) : UINT64_MAX;

	memcpy(&head->pid, &ids, sizeof(head->pid));
	memcpy(&head->tid, (const char *)&ids + sizeof(head->pid), sizeof(head->tid));
	head->time = take_word_if(cursor, type & PERF_SAMPLE_TIME);
	take_word_if(cursor, type & PERF_SAMPLE_ADDR);
	head->event = take_word_if(cursor, type & PERF_SAMPLE_ID) ?: head->event;
	head->stream = take_word_if(cursor, type & PERF_SAMPLE_STREAM_ID);
	sample->cpu = type & PERF_SAMPLE_CPU ? (int32_t)take_word(cursor) : -1;
	sample->period = take_word_if(cursor, type & PERF_SAMPLE_PERIOD);
}

/* It starts with its size, in half a word. */
static void take_raw_data(struct cursor *cursor, struct sample *sample)
{
	const unsigned char *start = (const unsigned char *)cursor->at;
	uint64_t size = (uint32_t)take_word(cursor);

	take(cursor, (size + sizeof(uint32_t) + 7) / 8 - 1, 1);
	sample->raw = start + sizeof(uint32_t);
	sample->raw_size = size;
}

bool sample_parse(struct sample *sample, const struct perf_event_header *record, const struct perf_event_attr *attr)
{
	struct cursor cursor = { (const uint64_t *)record, record->size / 8, false };
	uint64_t type = attr->sample_type;

	*sample = (struct sample){ .head.header = *record };
	take_word(&cursor);
	take_head(&cursor, sample, type);
	if (type & PERF_SAMPLE_READ)
		take_reading(&cursor, &sample->reading, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		sample->n_chain = take_word(&cursor);
		sample->chain = take(&cursor, sample->n_chain, 1);
	}
	if (type & PERF_SAMPLE_RAW)
		take_raw_data(&cursor, sample);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		take_branches(&cursor, sample, attr->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		take_registers(&cursor, sample, attr->sample_regs_user);
	if (type & PERF_SAMPLE_STACK_USER)
		take_stack(&cursor, sample);
	sample->weight = take_word_if(&cursor, type & (PERF_SAMPLE_WEIGHT | WEIGHT_STRUCT));
	/* The upper half then has other latencies. */
	if (type & WEIGHT_STRUCT)
		sample->weight &= UINT32_MAX;
	return !cursor.overrun;
}

uint64_t sample_register(const struct sample *sample, unsigned number)
{
	uint64_t bit = UINT64_C(1) << number;

	return sample->register_mask & bit ? sample->registers[__builtin_popcountll(sample->register_mask & (bit - 1))]
	                                   : 0;
}
