/* Function tables, call trees, ageing and states, from made-up stacks on a machine with two core types. */
#include "profile/rows.h"
#include "profile/stored.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
	BIG,
	SMALL
};

struct probe_site {
	struct profile profile;
	struct layout *layout;
	struct sample_slot slots[2];
	struct sample_config all[2];
	struct sample_times times;
	metrics none;
};

static int set_up(void **state)
{
	struct probe_site *bench = *state = mem_alloc(1, sizeof(*bench));
	struct member members[] = { { .name = "a", .canonical = "a", .unit = "", .scale = 1 },
		                    { .name = "b", .canonical = "b", .unit = "", .scale = 1 } };

	bench->layout = layout_new();
	bench->layout->n_types = 2;
	layout_add_group(bench->layout, "{a,b}", GROUP_CORE, members, 2);
	bench->profile.layout = bench->layout;
	bench->slots[1].member = 1;
	for (int type = 0; type < 2; type++)
		bench->all[type] = (struct sample_config){ .type = type, .slots = { bench->slots, 2, 2 } };
	return 0;
}

static int tear_down(void **state)
{
	struct probe_site *bench = *state;

	profile_free(&bench->profile);
	layout_unref(bench->layout);
	free(bench);
	return 0;
}

static uint64_t id_of(struct probe_site *bench, char letter)
{
	return functions_add(&bench->profile.resolver.functions, (char[]){ letter, '\0' }, "/bin/x");
}

/* A letter for each function, outermost first. */
static void charge(struct probe_site *bench, int type, const char *stack, double a, double b)
{
	uint64_t words[16];
	size_t n = strlen(stack);

	for (size_t i = 0; i < n; i++)
		words[n - 1 - i] = id_of(bench, stack[i]);

	double *values = hist_account(&bench->profile.stacks, (struct hist_key){ 0, type, words, n }, 4, SIZE_MAX);

	values[STACK_SAMPLES]++;
	values[STACK_NS] += 1000;
	values[STACK_COUNTS] += a;
	values[STACK_COUNTS + 1] += b;
}

static struct report *settle(struct probe_site *bench, double factor, struct tree_query query)
{
	struct group_sampling sampling = group_sampling_of(&(struct sample_configs){ 1, 2, .all = bench->all }, 0, 0);
	struct layout *layout = rows_layout(bench->layout, &sampling, 0);

	profile_settle(&bench->profile, factor, 1000, &bench->times);

	struct report *report = rows_report(&bench->profile, 0, layout, &bench->none, &query);

	layout_unref(layout);
	return report;
}

static const struct row *row_at(const struct report *report, const char *path)
{
	const struct row *found = NULL;

	for (uint64_t parent = 0; *path; path++, parent = found->key.id) {
		found = NULL;
		vec_each(row, &report->rows)
			if (row->parent == parent && row->name[0] == *path)
				found = row;
		if (!found)
			return NULL;
	}
	return found;
}

/* Self a, Self b, Children a, Children b */
#define assert_costs(report, row, ...)                                                                                 \
	for (int m = 0; m < 4; m++)                                                                                    \
	assert_int_equal(report_count(report, row, m, TYPE_ALL)->value, ((uint64_t[]){ __VA_ARGS__ })[m])

static void recursion_is_counted_once(void **state)
{
	charge(*state, BIG, "mrrrf", 10, 1);
	charge(*state, BIG, "mrr", 20, 2);

	struct report *report = settle(*state, 0, (struct tree_query){ 0 });

	assert_int_equal(report->rows.n, 3);
	assert_costs(report, row_at(report, "r"), 20, 2, 30, 3);
	assert_costs(report, row_at(report, "m"), 0, 0, 30, 3);
	assert_costs(report, &report->total, 30, 3, 30, 3);
	assert_true(row_at(report, "r")->has_below);
	assert_false(row_at(report, "f")->has_below);
	report_free(report);
}

static void trees_carry_every_member_on_every_node(void **state)
{
	uint64_t open[] = { id_of(*state, 'm'), id_of(*state, 'f'), 0 };

	charge(*state, BIG, "mxf", 10, 1);
	charge(*state, SMALL, "myf", 20, 2);
	charge(*state, BIG, "mxfg", 40, 4);
	charge(*state, BIG, "mx", 80, 8);

	struct report *report = settle(*state, 0, (struct tree_query){ TREE_CALLEES, 0, open, 1, 0, false });

	assert_costs(report, row_at(report, "mx"), 80, 8, 130, 13);
	assert_null(row_at(report, "mxf"));
	open[2] = row_at(report, "mx")->key.id;
	report_free(report);

	report = settle(*state, 1, (struct tree_query){ TREE_CALLEES, 0, open, 3, 0, false });
	assert_costs(report, row_at(report, "mxf"), 10, 1, 50, 5);
	report_free(report);

	report = settle(*state, 1, (struct tree_query){ TREE_CALLERS, open[1], open, 3, 0, false });
	assert_int_equal(report->rows.n, 3);
	assert_costs(report, row_at(report, "fx"), 10, 1, 50, 5);
	assert_costs(report, row_at(report, "fy"), 20, 2, 20, 2);
	assert_costs(report, &report->total, 150, 15, 150, 15);
	report_free(report);
}

static void members_age_alike_and_fade_away(void **state)
{
	struct probe_site *bench = *state;

	charge(bench, BIG, "f", 8000, 16);
	report_free(settle(bench, 0.5, (struct tree_query){ 0 }));

	struct report *report = settle(bench, 0.25, (struct tree_query){ 0 });

	assert_costs(report, row_at(report, "f"), 2000, 4, 2000, 4);
	report_free(report);
	report_free(settle(bench, 0.01, (struct tree_query){ 0 }));
	assert_int_equal(bench->profile.stacks.entries.n, 0);
}

static void names_of_faded_functions_are_let_go(void **state)
{
	struct probe_site *bench = *state;

	for (int i = 0; i < 5000; i++) {
		char name[16];

		snprintf(name, sizeof(name), "f%d", i);
		functions_add(&bench->profile.resolver.functions, name, "[jit]");
	}
	charge(bench, BIG, "mf", 1, 1);
	report_free(settle(bench, 0, (struct tree_query){ 0 }));
	assert_int_equal(bench->profile.resolver.functions.all.n, 2);
}

#define assert_count(report, name, member, type, expected_value, expected_state)                                       \
	(assert_int_equal(report_count(report, row_at(report, name), member, type)->value, expected_value),            \
	 assert_int_equal(report_count(report, row_at(report, name), member, type)->state, expected_state))

static void each_core_type_is_scaled_by_its_own_coverage(void **state)
{
	struct probe_site *bench = *state;

	bench->times.resident[BIG] = bench->times.resident[SMALL] = 1000;
	bench->times.missed[0][SMALL] = 750;
	charge(bench, BIG, "f", 100, 0);
	charge(bench, SMALL, "f", 10, 0);
	charge(bench, BIG, "g", 7, 0);

	struct report *report = settle(bench, 0, (struct tree_query){ 0 });

	assert_count(report, "f", 0, SMALL, 40, COUNT_SCALED);
	assert_count(report, "f", 0, TYPE_ALL, 140, COUNT_SCALED);
	assert_count(report, "g", 0, SMALL, 0, COUNT_ELSEWHERE);
	assert_count(report, "g", 0, TYPE_ALL, 7, COUNT_COUNTED);
	report_free(report);
}

static void a_type_that_lacks_a_member_or_is_starved_makes_sums_partial(void **state)
{
	struct probe_site *bench = *state;

	bench->times.resident[BIG] = bench->times.resident[SMALL] = 1000;
	bench->all[SMALL].slots.n = 1;
	charge(bench, BIG, "f", 100, 5);
	charge(bench, SMALL, "f", 10, 0);
	charge(bench, BIG, "g", 7, 3);
	charge(bench, SMALL, "h", 7, 0);

	struct report *report = settle(bench, 0, (struct tree_query){ 0 });

	assert_count(report, "f", 1, SMALL, 0, COUNT_UNSUPPORTED);
	assert_count(report, "f", 1, TYPE_ALL, 5, COUNT_PARTIAL);
	assert_count(report, "g", 1, TYPE_ALL, 3, COUNT_COUNTED);
	assert_count(report, "h", 1, TYPE_ALL, 0, COUNT_UNSUPPORTED);
	report_free(report);

	bench->times.missed[0][SMALL] = 1000;
	charge(bench, BIG, "g", 7, 3);
	report = settle(bench, 0, (struct tree_query){ 0 });
	assert_count(report, "g", 0, SMALL, 0, COUNT_STARVED);
	assert_count(report, "g", 0, TYPE_ALL, 7, COUNT_PARTIAL);
	report_free(report);
}

/* The sample after a loss carries 15 that the interval before has had. */
static void what_is_taken_back_from_lost_samples_stays_so_in_a_recording(void **state)
{
	struct probe_site *bench = *state;
	struct profile sampled = { .layout = bench->layout, .by_task = true };
	struct sample sample = { .head = { .pid = 1, .tid = 1 } };
	struct profile_tally tally = { 0 };
	bytes stored = { 0 };

	profile_charge(&sampled, &(struct charge){ &bench->all[BIG], &sample, .spans_gap = true, .counts = { 115 } });
	profile_count(&sampled, &(struct charge){ &bench->all[BIG], .counts = { 100 } });
	profile_settle(&sampled, 0, 1000, &(struct sample_times){ .was_read = true });
	profile_store(&stored, &(struct frame){ 0 }, &sampled, &tally);
	profile_load(&(struct cursor){ stored.at, stored.at + stored.n, false }, &bench->profile, &tally, NULL);

	struct report *report = settle(bench, 0, (struct tree_query){ 0 });

	assert_costs(report, &report->total, 100, 0, 100, 0);
	report_free(report);
	profile_free(&sampled);
	vec_free(&stored);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(recursion_is_counted_once, set_up, tear_down),
		cmocka_unit_test_setup_teardown(trees_carry_every_member_on_every_node, set_up, tear_down),
		cmocka_unit_test_setup_teardown(members_age_alike_and_fade_away, set_up, tear_down),
		cmocka_unit_test_setup_teardown(names_of_faded_functions_are_let_go, set_up, tear_down),
		cmocka_unit_test_setup_teardown(each_core_type_is_scaled_by_its_own_coverage, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_type_that_lacks_a_member_or_is_starved_makes_sums_partial, set_up,
		                                tear_down),
		cmocka_unit_test_setup_teardown(what_is_taken_back_from_lost_samples_stays_so_in_a_recording, set_up,
		                                tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
