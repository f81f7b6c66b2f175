/* The scheduler's clocks fill in an interval in which a switch went unreported, on a child of this test. */
#include "source/bpf/unreported_waits.h"

#include "base/clock.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define INTERVAL_NS (100 * NS_PER_SECOND)
#define TURN_NS (10 * NS_PER_MS)

static void run_in_turns(void)
{
	for (;;) {
		raise(SIGSTOP);
		for (uint64_t end = clock_read(CLOCK_THREAD_CPUTIME_ID) + TURN_NS;
		     clock_read(CLOCK_THREAD_CPUTIME_ID) < end;)
			;
	}
}

/* Of an interval in which the child has one turn, and the programs saw it wait so long for a disk. */
static struct task_stats fill_in(uint64_t disk_ns)
{
	struct unreported_waits last = { 0 };
	struct task_stats stats = { 0 };
	pid_t child = fork();
	struct task_id id = { .pid = child, .tid = child };

	if (!child)
		run_in_turns();
	assert_true(child > 0);
	waitpid(child, NULL, WUNTRACED);
	unreported_waits_read(&last, id, INTERVAL_NS, 2 * INTERVAL_NS, MEMBERS_OF_WAITS, &stats);
	kill(child, SIGCONT);
	waitpid(child, NULL, WUNTRACED);
	task_stats_add_wait(&stats, WAIT_DISK, disk_ns);
	task_stats_add_wait(&stats, WAIT_UNREPORTED, 1);
	unreported_waits_read(&last, id, 2 * INTERVAL_NS, 3 * INTERVAL_NS, MEMBERS_OF_WAITS, &stats);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return stats;
}

static void the_reasons_that_were_seen_are_kept(void **state)
{
	struct task_stats stats = fill_in(INTERVAL_NS / 2);

	(void)state;
	assert_int_equal(stats.of[MEMBER_DISK_TIME], INTERVAL_NS / 2);
	assert_in_range(stats.of[MEMBER_BLOCKED_TIME], INTERVAL_NS * 9 / 10, INTERVAL_NS - TURN_NS);
	assert_int_equal(stats.of[MEMBER_DISK_TIME] + stats.of[MEMBER_OTHER_TIME], stats.of[MEMBER_BLOCKED_TIME]);
	assert_true(stats.lacking & MEMBER_BIT(MEMBER_DISK_TIME));
	assert_false(stats.lacking & MEMBER_BIT(MEMBER_BLOCKED_TIME));
}

static void they_are_never_more_than_the_time_blocked(void **state)
{
	struct task_stats stats = fill_in(INTERVAL_NS);

	(void)state;
	assert_in_range(stats.of[MEMBER_BLOCKED_TIME], INTERVAL_NS * 9 / 10, INTERVAL_NS - TURN_NS);
	assert_int_equal(stats.of[MEMBER_DISK_TIME], stats.of[MEMBER_BLOCKED_TIME]);
	assert_true(stats.lacking & MEMBER_BIT(MEMBER_DISK_TIME));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_reasons_that_were_seen_are_kept),
		cmocka_unit_test(they_are_never_more_than_the_time_blocked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
