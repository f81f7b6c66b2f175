/* Rings, the layout of samples, and the changes that are worked out from them. */
#include "sample/attach.h"
#include "sample/cpu_rings.h"
#include "sample/streams.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define RING_BYTES 256
#define SECONDS(n) ((n)*UINT64_C(1000000000))

struct fake_ring {
	struct perf_event_mmap_page control;
	uint64_t data[RING_BYTES / 8];
};

struct seen {
	size_t n;
	uint64_t times[16];
};

static struct ring ring_at(struct fake_ring *fake, uint64_t position)
{
	fake->control.data_head = fake->control.data_tail = position;
	return (struct ring){ &fake->control, (unsigned char *)fake->data, RING_BYTES };
}

/* Every word but the header and the time is the time plus its own position. */
static void make_record(uint64_t *words, uint32_t type, size_t n_words, uint64_t time)
{
	struct perf_event_header header = { type, 0, (uint16_t)(n_words * 8) };

	for (size_t i = 0; i < n_words; i++)
		words[i] = time + i;
	memcpy(words, &header, sizeof(header));
	words[record_time_offset(&header) / 8] = time;
}

static void put(struct fake_ring *fake, uint32_t type, size_t n_words, uint64_t time)
{
	uint64_t words[RING_BYTES / 8];

	make_record(words, type, n_words, time);
	for (size_t i = 0; i < n_words; i++, fake->control.data_head += 8)
		fake->data[fake->control.data_head % RING_BYTES / 8] = words[i];
}

static void check_record(void *context, size_t ring, const struct perf_event_header *record)
{
	struct seen *seen = context;
	uint64_t expected[RING_BYTES / 8], time;

	(void)ring;
	memcpy(&time, (const char *)record + record_time_offset(record), sizeof(time));
	make_record(expected, record->type, record->size / 8, time);
	assert_memory_equal(record, expected, record->size);
	seen->times[seen->n++] = time;
}

static void records_that_wrap_arrive_whole(void **state)
{
	(void)state;
	for (uint64_t start = 0; start < 2 * RING_BYTES; start += 8) {
		struct fake_ring fake;
		struct ring ring = ring_at(&fake, start);
		struct seen seen = { 0 };

		put(&fake, PERF_RECORD_SAMPLE, 11, 100);
		put(&fake, PERF_RECORD_MMAP2, 14, 200);
		put(&fake, PERF_RECORD_SAMPLE, 7, 300);
		assert_true(rings_drain(&ring, 1, UINT64_MAX, (struct ring_visitor){ &seen, NULL, check_record }) == 1);
		assert_int_equal(seen.n, 3);
		assert_memory_equal(seen.times, ((uint64_t[]){ 100, 200, 300 }), 3 * sizeof(uint64_t));
		assert_int_equal(fake.control.data_tail, start + RING_BYTES);
	}
}

static void rings_are_merged_by_time(void **state)
{
	struct fake_ring fakes[2];
	struct ring rings[] = { ring_at(&fakes[0], 0), ring_at(&fakes[1], 200) };
	struct seen seen = { 0 };

	(void)state;
	put(&fakes[0], PERF_RECORD_SAMPLE, 8, 200);
	put(&fakes[0], PERF_RECORD_SAMPLE, 8, 400);
	put(&fakes[1], PERF_RECORD_MMAP2, 8, 100);
	put(&fakes[1], PERF_RECORD_FORK, 8, 300);
	put(&fakes[0], PERF_RECORD_LOST, 7, 501);
	put(&fakes[0], PERF_RECORD_SAMPLE, 8, 500);
	rings_drain(rings, 2, UINT64_MAX, (struct ring_visitor){ &seen, NULL, check_record });
	assert_memory_equal(seen.times, ((uint64_t[]){ 100, 200, 300, 400, 501, 500 }), 6 * sizeof(uint64_t));
}

static void a_sample_cut_short_is_refused(void **state)
{
	struct perf_event_attr attr = { .sample_type = SAMPLE_BASICS | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN |
		                                       PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER |
		                                       PERF_SAMPLE_STACK_USER,
		                        .read_format = READ_BASICS,
		                        .branch_sample_type = BRANCH_COUNTERS,
		                        .sample_regs_user = 3 };
	/* clang-format off */
	uint64_t words[] = {
		0, 1, 2, 3, 4, 5,
		1, 90, 80, 1000, 7,
		2, 0xa, 0xb,
		1, 0xf0, 0x70, 0, 0x35,
		PERF_SAMPLE_REGS_ABI_64, 11, 12,
		16, 0xaa, 0xbb, 8,
	};
	/* clang-format on */
	struct perf_event_header *header = mem_alloc(1, sizeof(words));
	struct sample sample;

	(void)state;
	memcpy(header, words, sizeof(words));
	for (header->size = 0; header->size < sizeof(words); header->size += 8)
		assert_false(sample_parse(&sample, header, &attr));
	assert_true(sample_parse(&sample, header, &attr));
	assert_int_equal(sample.reading.running, 80);
	assert_int_equal(sample.chain[1], 0xb);
	assert_int_equal(sample.branches[0].to, 0x70);
	assert_int_equal(sample.branch_counters[0], 0x35);
	assert_int_equal(sample.registers[1], 12);
	assert_int_equal(sample.stack_size, 8);
	free(header);
}

/* A group typed as {a,b}:2, so b was opened first, with id 20. */
static struct sample_slot slots[] = { { .member = 1 }, { .member = 0 } };
static const struct sample_config config = { .slots = { slots, 2, 2 } };
static const struct sampled_group sampled = { .config = &config, .ids = (uint64_t[]){ 20, 10 } };

static bool charge_with(struct streams *streams, struct charge *charge, uint64_t stream, uint64_t time,
                        const uint64_t values[4], uint64_t lost_at)
{
	struct sample_head head = { .tid = 1, .time = time, .stream = stream };
	struct sample sample = { .head = head, .reading = { time, 2, 2, 1, values } };

	charge->sample = &sample;

	bool whole = streams_charge(streams, charge, &(struct sample_events){ .tid = 1 }, &sampled, lost_at);

	charge->sample = NULL;
	return whole;
}

static void members_are_matched_by_id_and_threads_kept_apart(void **state)
{
	struct streams streams = { 0 };
	struct charge charge;

	(void)state;
	assert_true(charge_with(&streams, &charge, 1, 5, (uint64_t[]){ 100, 20, 7, 10 }, 0));
	assert_true(charge_with(&streams, &charge, 2, 6, (uint64_t[]){ 30, 20, 1, 10 }, 0));
	assert_memory_equal(charge.counts, ((uint64_t[]){ 1, 30 }), 16);
	assert_true(charge_with(&streams, &charge, 1, 9, (uint64_t[]){ 9, 10, 150, 20 }, 0));
	assert_memory_equal(charge.counts, ((uint64_t[]){ 2, 50 }), 16);
	assert_int_equal(charge.ns, 4);
	assert_false(charge_with(&streams, &charge, 3, 9, (uint64_t[]){ 9, 99, 150, 20 }, 0));
	streams_free(&streams);
}

static void the_sample_after_a_gap_is_marked(void **state)
{
	const uint64_t values[] = { 1, 20, 1, 10 };
	struct streams streams = { 0 };
	struct charge charge;

	(void)state;
	charge_with(&streams, &charge, 1, SECONDS(10), values, 0);
	assert_false(charge.spans_gap);
	charge_with(&streams, &charge, 1, SECONDS(20), values, SECONDS(15));
	assert_true(charge.spans_gap);
	charge_with(&streams, &charge, 1, SECONDS(21), values, SECONDS(15));
	assert_false(charge.spans_gap);
	streams_free(&streams);
}

/* The records name the group's leader, stream 9. The sampler counts 2 a nanosecond, and stands still for 700. */
static void a_throttled_stretch_is_estimated_from_the_rate_around_it(void **state)
{
	struct streams streams = { 0 };
	struct charge charge;

	(void)state;
	charge_with(&streams, &charge, 1, 1000, (uint64_t[]){ 2000, 20, 0, 10 }, 0);
	streams_throttle(&streams, &(struct sample_head){ .stream = 1 },
	                 &(struct throttle_record){ .time = 1000, .stream = 9 });
	streams_unthrottle(&streams, &(struct throttle_record){ .time = 1700, .stream = 9 });
	charge_with(&streams, &charge, 1, 2000, (uint64_t[]){ 2600, 20, 0, 10 }, 0);
	assert_true(charge.spans_throttle);
	assert_int_equal(charge.throttled_ns.counted, 700);
	assert_int_equal(charge.throttled[1].missed, 1400);
	charge_with(&streams, &charge, 1, 2300, (uint64_t[]){ 3200, 20, 0, 10 }, 0);
	assert_false(charge.spans_throttle);
	assert_int_equal(charge.throttled[1].missed, 0);
	streams_free(&streams);
}

static void time_off_the_cpu_is_no_part_of_a_throttled_stretch(void **state)
{
	struct throttle asleep_before_restart = { .stopped_at = 1000, .resumed_at = 50000, .period_ns = 300 };
	struct throttle asleep_after_restart = { .stopped_at = 1000, .resumed_at = 1700, .period_ns = 300 };

	(void)state;
	assert_int_equal(throttle_duration(&asleep_before_restart, 50300, 1000), 700);
	assert_int_equal(throttle_duration(&asleep_after_restart, 50000, 1000), 700);
}

static void a_thread_attached_twice_counts_once(void **state)
{
	struct attached_threads attached = { 0 };

	(void)state;
	attached_add(&attached, 1, 5);
	assert_false(attached_accepts(&attached, 1, 4));
	assert_true(attached_accepts(&attached, 1, 5));
	attached_add(&attached, 1, 0);
	assert_true(attached_accepts(&attached, 1, 4));
	attached_free(&attached);
}

static void a_thread_that_leaves_the_scope_stops_counting(void **state)
{
	struct attached_threads attached = { 0 };
	struct scope_thread init = { .tid = 1 };

	(void)state;
	attached_add(&attached, 1, 0);
	attached_review(&attached, &(scope_threads){ 0 }, true);
	assert_true(attached_accepts(&attached, 1, 1));
	attached_review(&attached, &(scope_threads){ 0 }, true);
	assert_false(attached_accepts(&attached, 1, 1));
	attached_review(&attached, &(scope_threads){ &init, 1, 1 }, true);
	assert_true(attached_accepts(&attached, 1, 1));
	attached_free(&attached);
}

static void a_thread_that_left_and_ended_is_known_until_its_samples_are_drained(void **state)
{
	struct attached_threads attached = { 0 };
	pid_t child = fork();

	(void)state;
	if (child == 0)
		_exit(0);
	attached_add(&attached, child, 0);
	attached_review(&attached, &(scope_threads){ 0 }, true);
	attached_review(&attached, &(scope_threads){ 0 }, true);
	assert_int_equal(waitpid(child, NULL, 0), child);
	attached_review(&attached, &(scope_threads){ 0 }, true);
	assert_false(attached_accepts(&attached, child, 1));
	attached_forget_gone(&attached);
	assert_null(attached_find(&attached, child));
	attached_free(&attached);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_that_wrap_arrive_whole),
		cmocka_unit_test(rings_are_merged_by_time),
		cmocka_unit_test(a_sample_cut_short_is_refused),
		cmocka_unit_test(members_are_matched_by_id_and_threads_kept_apart),
		cmocka_unit_test(the_sample_after_a_gap_is_marked),
		cmocka_unit_test(a_throttled_stretch_is_estimated_from_the_rate_around_it),
		cmocka_unit_test(time_off_the_cpu_is_no_part_of_a_throttled_stretch),
		cmocka_unit_test(a_thread_attached_twice_counts_once),
		cmocka_unit_test(a_thread_that_leaves_the_scope_stops_counting),
		cmocka_unit_test(a_thread_that_left_and_ended_is_known_until_its_samples_are_drained),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
