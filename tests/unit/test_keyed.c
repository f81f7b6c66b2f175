/* The keyed table, against a plain array of which keys are in. */
#include "base/keyed.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define KEYS 500
#define ROUNDS 40

struct item {
	uint64_t key;
	unsigned additions;
};

typedef KEYED(struct item, key) items;

/* The keys differ only above bit 32. */
static uint64_t key_of(unsigned number)
{
	return (uint64_t)number << 32;
}

static bool is_no_multiple(void *item, void *divisor)
{
	return (((struct item *)item)->key >> 32) % *(unsigned *)divisor;
}

static int by_key_descending(const void *a, const void *b)
{
	const struct item *first = a, *second = b;

	return (first->key < second->key) - (first->key > second->key);
}

static void assert_holds(const items *table, const unsigned *additions)
{
	size_t present = 0;

	for (unsigned number = 0; number < KEYS; number++) {
		const struct item *item = keyed_find(table, key_of(number));

		assert_int_equal(item != NULL, additions[number] > 0);
		if (item)
			assert_int_equal(item->additions, additions[number]);
		present += item != NULL;
	}
	assert_int_equal(table->n, present);
}

static void items_are_found_after_adding_sweeping_and_sorting(void **state)
{
	unsigned additions[KEYS] = { 0 }, seed = 1;
	items table = { 0 };

	(void)state;
	assert_holds(&table, additions);
	for (unsigned round = 0; round < ROUNDS; round++) {
		unsigned divisor = 2 + round % 5;

		for (int i = 0; i < KEYS / 2; i++) {
			unsigned number = (unsigned)rand_r(&seed) % KEYS;

			keyed_add(&table, key_of(number))->additions++;
			additions[number]++;
		}
		assert_holds(&table, additions);
		keyed_sort(&table, by_key_descending);
		assert_holds(&table, additions);
		keyed_sweep(&table, is_no_multiple, &divisor);
		for (unsigned number = 0; number < KEYS; number += divisor)
			additions[number] = 0;
		assert_holds(&table, additions);
		for (size_t i = 1; i < table.n; i++)
			assert_true(table.at[i - 1].key > table.at[i].key);
	}
	keyed_free(&table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(items_are_found_after_adding_sweeping_and_sorting),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
