/* The sources' arithmetic: residency, time that parents reaped, which threads are read, and a group's changes. */
#include "base/clock.h"
#include "source/shared/residency.h"
#include "source/thread/idle_skip.h"
#include "source/thread/reaping.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

#define MS ((int64_t)NS_PER_MS)

static void skew_excuses_an_eighth_at_most(void **unused)
{
	(void)unused;
	assert_true(residency_accounts_for(80 * MS - 20000, 80 * MS, 0));
	assert_false(residency_accounts_for(80 * MS - 20001, 80 * MS, 0));
	assert_true(residency_accounts_for(70 * MS, 80 * MS, 40 * MS));
	assert_false(residency_accounts_for(69 * MS, 80 * MS, 40 * MS));
	/* Of a short time, the allowance for enabling is 1%. */
	assert_true(residency_accounts_for(99000, 100000, 0));
	assert_false(residency_accounts_for(98000, 100000, 0));
}

static void no_running_time_is_starvation_only_where_the_task_ran(void **unused)
{
	struct group_time never = { 400 * MS, 0 };

	(void)unused;
	assert_int_equal(residency_apply(never, (struct cpumap_time){ .resident = MS, .skew = 2 * MS }).enabled, 0);
	assert_int_equal(residency_apply(never, (struct cpumap_time){ .resident = 3 * MS, .skew = 2 * MS }).enabled,
	                 3 * MS);
	assert_int_equal(
		residency_apply(never, (struct cpumap_time){ .resident = MS, .skew = 2 * MS, .sole = true }).enabled,
		MS);
}

static void reaped_time_that_was_not_seen_is_missed(void **unused)
{
	struct reaping reaping = { .own_ns = 500 * MS, .reaped = true };

	(void)unused;
	reaping_end(&reaping, &(struct process){ .in_scope = true, .reaped_ns = 50 * MS }, 300 * MS);
	assert_int_equal(reaping_settle(&reaping), 150 * MS);
	assert_int_equal(reaping_settle(&reaping), 0);

	reaping = (struct reaping){ .own_ns = 310 * MS, .reaped = true };
	reaping_end(&reaping, &(struct process){ .in_scope = true }, 300 * MS);
	assert_int_equal(reaping_settle(&reaping), 0);
}

static void a_gap_of_unknown_size_is_one_nanosecond(void **unused)
{
	struct reaping brief_child = { .reaped = true }, foreign = { .foreign_ns = 30 * MS }, parent_ended = { 0 };

	(void)unused;
	assert_int_equal(reaping_settle(&brief_child), 1);
	assert_int_equal(reaping_settle(&foreign), 1);
	reaping_end(&parent_ended, &(struct process){ .in_scope = true, .reaps = true }, 0);
	assert_int_equal(reaping_settle(&parent_ended), 1);
}

static void an_unreaped_process_hides_no_later_gap(void **unused)
{
	struct reaping reaping = { 0 };

	(void)unused;
	reaping_end(&reaping, &(struct process){ .in_scope = true }, 5000 * MS);
	assert_int_equal(reaping_settle(&reaping), 0);
	reaping.own_ns += 100 * MS;
	assert_int_equal(reaping_settle(&reaping), 80 * MS);
}

static void threads_stay_hot_while_they_are_few(void **unused)
{
	struct process process = { .cold_ns = 7 };

	(void)unused;
	for (int i = 0; i < 16; i++)
		*vec_push(&process.threads) = (struct thread){ .recent_ns = i == 0 };
	idle_skip_update(&process);
	assert_int_equal(process.n_hot, 1);
	assert_int_equal(process.cold_ns, 0);
	process.threads.at[0].recent_ns = 0;
	process.threads.at[1].recent_ns = 1;
	idle_skip_update(&process);
	assert_int_equal(process.n_hot, 2);
	assert_false(idle_skip_check(&process));
	idle_skip_update(&process);
	assert_int_equal(process.n_hot, 1);
	assert_true(process.threads.at[1].hot);
	vec_free(&process.threads);
}

static void readings_are_changes_since_the_last(void **unused)
{
	struct plan_slot slots[] = { { .member = -1 }, { .member = 2 }, { .member = 0 } };
	struct plan_instance instance = { .slots = { .at = slots, .n = 3 } };
	struct counter counter = { .instance = &instance, .implied = -1, .last = mem_alloc(2 + 3, sizeof(uint64_t)) };
	/* As the kernel writes them: the number of members, enabled, running and the values. */
	const uint64_t totals[][6] = { { 3, 100, 50, 1, 10, 20 }, { 3, 300, 120, 5, 17, 50 } };
	uint64_t members[3] = { 1000, 0, 0 };
	struct reading reading;
	int ends[2];

	(void)unused;
	assert_int_equal(pipe(ends), 0);
	*vec_push(&counter.fds) = ends[0];
	*vec_push(&counter.fds) = dup(ends[0]);
	*vec_push(&counter.fds) = dup(ends[0]);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(write(ends[1], totals[i], sizeof(totals[i])), sizeof(totals[i]));
		assert_int_equal(counter_read(&counter, &reading), 0);
	}
	assert_int_equal(reading.time.enabled, 200);
	assert_int_equal(reading.time.running, 70);
	counter_credit(&counter, &reading, members);
	assert_memory_equal(members, ((uint64_t[]){ 1030, 0, 7 }), sizeof(members));
	close(ends[1]);
	counter_close(&counter);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(skew_excuses_an_eighth_at_most),
		cmocka_unit_test(no_running_time_is_starvation_only_where_the_task_ran),
		cmocka_unit_test(reaped_time_that_was_not_seen_is_missed),
		cmocka_unit_test(a_gap_of_unknown_size_is_one_nanosecond),
		cmocka_unit_test(an_unreaped_process_hides_no_later_gap),
		cmocka_unit_test(threads_stay_hot_while_they_are_few),
		cmocka_unit_test(readings_are_changes_since_the_last),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
