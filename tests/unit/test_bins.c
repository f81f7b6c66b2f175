/* Packing, with a PMU of four counters in place of the kernel. Events 0 and 1 come out of `slots` and take none. */
#include "event/bins.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define COUNTERS 4
#define N_EVENTS 16

static const bool needs_slots[N_EVENTS] = { true, true };

struct group {
	bool has_slots;
	int used;
};

static void start(void *context, bool with_slots)
{
	*(struct group *)context = (struct group){ with_slots, 0 };
}

static bool add(void *context, const event_ids *events)
{
	struct group *group = context;
	int used = group->used;

	vec_each(event, events)
		used += !needs_slots[*event] ? 1 : group->has_slots ? 0 : COUNTERS + 1;
	group->used = used <= COUNTERS ? used : group->used;
	return used <= COUNTERS;
}

/* Sets and bins are masks of events, and end with 0. The first `n_upper` sets are on level 1. */
static size_t pack(const unsigned *masks, size_t n_upper, unsigned *packed, bool *is_pinned)
{
	struct group group;
	event_sets sets = { 0 };

	for (size_t i = 0; masks[i]; i++) {
		struct event_set *set = vec_push(&sets);

		set->level = i < n_upper;
		for (int event = 0; event < N_EVENTS; event++)
			if (masks[i] >> event & 1)
				*vec_push(&set->events) = event;
	}

	bins all = bins_pack(&sets, &(struct bin_judge){ &group, N_EVENTS, needs_slots, start, add }, is_pinned);
	size_t n = all.n;

	for (size_t i = 0; i < n; i++) {
		packed[i] = 0;
		vec_each(event, &all.at[i]) {
			assert_false(packed[i] >> *event & 1);
			packed[i] |= 1U << *event;
		}
	}
	bins_free(&all);
	event_sets_free(&sets);
	return n;
}

static int counters_of(unsigned mask)
{
	return __builtin_popcount(mask >> 2);
}

static void shared_inputs_are_counted_once_unless_that_parts_a_set(void **unused)
{
	unsigned packed[32];
	bool is_pinned;

	(void)unused;
	assert_int_equal(pack((unsigned[]){ 0x0c, 0x14, 0x24, 0x03, 0 }, 0, packed, &is_pinned), 1);
	assert_int_equal(packed[0], 0x3f);
	assert_int_equal(pack((unsigned[]){ 0x01c, 0x304, 0x024, 0x404, 0 }, 0, packed, &is_pinned), 2);
	assert_int_equal(packed[0] & packed[1], 0x4);
}

static void the_upper_levels_are_pinned_only_where_there_is_multiplexing(void **unused)
{
	unsigned packed[32];
	bool is_pinned;

	(void)unused;
	assert_int_equal(pack((unsigned[]){ 0x07, 0x39, 0 }, 1, packed, &is_pinned), 1);
	assert_false(is_pinned);
	assert_int_equal(pack((unsigned[]){ 0x07, 0x39, 0x1c2, 0 }, 1, packed, &is_pinned), 3);
	assert_true(is_pinned);
	assert_memory_equal(packed, ((unsigned[]){ 0x07, 0x38, 0x1c0 }), 3 * sizeof(unsigned));
}

static unsigned next_random(uint64_t *seed, unsigned below)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return (unsigned)(*seed >> 33) % below;
}

static void every_bin_fits_and_every_set_that_can_is_whole_in_one(void **unused)
{
	uint64_t seed = 1;

	(void)unused;
	for (int round = 0; round < 2000; round++) {
		unsigned masks[9] = { 0 }, packed[32], wanted = 0, counted = 0;
		bool is_pinned;

		for (unsigned i = 0, n = 1 + next_random(&seed, 8); i < n; i++)
			for (unsigned size = 1 + next_random(&seed, 7); size > 0; size--)
				wanted |= masks[i] |= 1U << next_random(&seed, N_EVENTS);

		size_t n = pack(masks, 0, packed, &is_pinned);

		for (size_t i = 0; i < n; i++) {
			assert_in_range(counters_of(packed[i]), 0, COUNTERS);
			counted |= packed[i];
			for (size_t other = 0; other < i; other++)
				assert_true(counters_of(packed[i] | packed[other]) > COUNTERS);
		}
		assert_int_equal(counted, wanted);
		for (const unsigned *mask = masks; *mask; mask++) {
			bool is_whole = false;

			for (size_t i = 0; i < n; i++)
				is_whole |= (packed[i] & *mask) == *mask;
			assert_int_equal(is_whole, counters_of(*mask) <= COUNTERS);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shared_inputs_are_counted_once_unless_that_parts_a_set),
		cmocka_unit_test(the_upper_levels_are_pinned_only_where_there_is_multiplexing),
		cmocka_unit_test(every_bin_fits_and_every_set_that_can_is_whole_in_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
