/* The profiler as the screen drives it, on a child of this test, and the scopes that rows stand for. */
#include "profile/profiler.h"

#include "base/clock.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define PHASE_NS (150 * NS_PER_MS)
#define MEMORY_SIZE (1 << 20)
#define OWN_FRAME __attribute__((noinline, no_sanitize("address", "undefined")))

enum {
	CLOCK,
	FAULTS
};

struct session {
	pid_t child;
	struct profiler *profiler;
};

static OWN_FRAME void only_spins(void)
{
	for (uint64_t end = clock_read(CLOCK_THREAD_CPUTIME_ID) + PHASE_NS; clock_read(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static OWN_FRAME void only_faults(void)
{
	for (uint64_t end = clock_read(CLOCK_THREAD_CPUTIME_ID) + PHASE_NS;
	     clock_read(CLOCK_THREAD_CPUTIME_ID) < end;) {
		volatile char *memory = mmap(NULL, MEMORY_SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		for (size_t at = 0; at < MEMORY_SIZE; at += 4096) {
			memory[at] = 1;
			for (volatile int pause = 0; pause < 200; pause++)
				;
		}
		munmap((void *)memory, MEMORY_SIZE);
	}
}

static OWN_FRAME void alternate(void)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;) {
		only_spins();
		only_faults();
	}
}

static int set_up(void **state)
{
	struct session *session = *state = mem_alloc(1, sizeof(*session));
	struct selection selection = { 0 };
	struct error error;

	session->child = fork();
	if (session->child == 0)
		alternate();
	strings_add(&selection.events, "{cpu-clock,page-faults,duration_time}");

	struct profile_request request = { &on_cpu_profile, &selection,
		                           &(struct scope){ .pids = { &session->child, 1, 1 } },
		                           .call_graph = "dwarf" };
	int status = profiler_open(&session->profiler, &request, &error);

	strings_free(&selection.events);
	if (status < 0)
		print_error("%s\n", error.text);
	return status;
}

static int tear_down(void **state)
{
	struct session *session = *state;

	kill(session->child, SIGKILL);
	waitpid(session->child, NULL, 0);
	profiler_close(session->profiler);
	free(session);
	return 0;
}

static void sample(struct profiler *profiler, uint64_t samples)
{
	uint64_t patience = clock_now() + 30 * NS_PER_SECOND;

	while (profiler_stats(profiler).samples < samples && !profiler_has_ended(profiler)) {
		assert_true(clock_now() < patience);
		usleep((useconds_t)(since(profiler_deadline(profiler), clock_now()) / 1000));
		profiler_drain(profiler);
	}
	profiler_tick(profiler, AGEING_FADE);
}

static const struct row *find(const struct report *report, uint64_t parent, const char *name)
{
	vec_each(row, &report->rows)
		if (row->parent == parent && strncmp(row->name, name, strlen(name)) == 0)
			return row;
	fail_msg("no row for %s", name);
	return &report->total;
}

static double fault_share(const struct report *report, const struct row *row)
{
	int member = report->layout->groups.at[PROFILE_CHILDREN].first + FAULTS;

	return (double)report_count(report, row, member, TYPE_ALL)->value /
	       (double)report_count(report, &report->total, member, TYPE_ALL)->value;
}

static void the_tree_puts_faults_under_the_function_that_faults(void **state)
{
	struct profiler *profiler = ((struct session *)*state)->profiler;

	/* Without the kernel, a function that faults is sampled too seldom for its faults to stay with it. */
	if (!profiler_layout(profiler)->members.at[CLOCK].kernel)
		skip();
	sample(profiler, 600);

	struct report *table = profiler_report(profiler, 0, NULL);
	uint64_t top = find(table, 0, "alternate")->key.id, leaf = find(table, 0, "only_faults")->key.id;
	struct report *callees =
		profiler_report(profiler, 0, &(struct tree_query){ TREE_CALLEES, 0, &top, 1, 0, false });
	struct report *callers =
		profiler_report(profiler, 0, &(struct tree_query){ TREE_CALLERS, leaf, &leaf, 1, 0, false });

	assert_true(fault_share(table, find(table, 0, "only_faults")) > 0.9);
	assert_true(fault_share(callees, find(callees, top, "only_faults")) > 0.9);
	assert_true(fault_share(callees, find(callees, top, "only_spins")) < 0.03);
	assert_true(fault_share(callers, find(callers, leaf, "alternate")) > 0.9);
	report_free(table);
	report_free(callees);
	report_free(callers);
}

static void the_leader_changes_unless_the_member_cannot_sample(void **state)
{
	struct profiler *profiler = ((struct session *)*state)->profiler;
	struct error error;

	assert_true(profiler_is_estimate(profiler, 0, FAULTS));
	assert_int_equal(profiler_set_leader(profiler, 0, FAULTS, &error), 0);
	assert_int_equal(profiler_set_leader(profiler, 0, 2, &error), -EOPNOTSUPP);
	assert_int_equal(profiler_leader(profiler, 0), FAULTS);
	assert_true(profiler_is_estimate(profiler, 0, CLOCK) && !profiler_is_estimate(profiler, 0, FAULTS));
	sample(profiler, 100);

	struct report *report = profiler_report(profiler, 0, NULL);

	assert_true(fault_share(report, find(report, 0, "only_faults")) > 0.9);
	report_free(report);
}

static void the_last_profile_stays_when_the_target_exits(void **state)
{
	struct session *session = *state;

	sample(session->profiler, 20);
	kill(session->child, SIGKILL);
	sample(session->profiler, UINT64_MAX);

	struct report *before = profiler_report(session->profiler, 0, NULL);

	usleep(10000);
	profiler_tick(session->profiler, AGEING_FADE);

	struct report *after = profiler_report(session->profiler, 0, NULL);

	assert_true(before->total.cpu_ns > 0);
	assert_int_equal(after->total.cpu_ns, before->total.cpu_ns);
	report_free(before);
	report_free(after);
}

static void assert_scope(const struct scope *counted, struct row row, const char *expected)
{
	struct scope target;
	struct error error;

	row.name = "the row";
	if (scope_of_row(&target, counted, &(struct report){ 0 }, &row, &error) < 0) {
		assert_string_equal(error.text, expected);
		return;
	}

	char *text = scope_describe(&target);

	assert_string_equal(text, expected);
	free(text);
	scope_free(&target);
}

static void a_row_narrows_the_scope(void **state)
{
	struct scope counted = { .cgroup = "/a", .has_cpus = true };

	(void)state;
	cpuset_parse(&counted.cpus, "1-2");
	assert_scope(&counted, (struct row){ .key = { 7, VIEW_PROCESS, ROW_PLAIN, 0 } }, "pid 7, CPUs 1-2");
	assert_scope(&counted, (struct row){ .key = { 8, VIEW_THREAD, ROW_PLAIN, 0 } }, "tid 8, CPUs 1-2");
	assert_scope(&counted, (struct row){ .key = { 2, VIEW_CPU, ROW_PLAIN, 0 } }, "cgroup /a, CPU 2");
	assert_scope(&counted, (struct row){ .key = { 0, VIEW_CORE, ROW_PLAIN, 0 }, .detail = "0-1" },
	             "cgroup /a, CPU 1");
	assert_scope(&counted, (struct row){ .key = { 9, VIEW_CGROUP, ROW_PLAIN, 0 }, .detail = "/a/b" },
	             "cgroup /a/b, CPUs 1-2");
	assert_scope(&counted, (struct row){ .key = { 9, VIEW_CGROUP, ROW_PLAIN, 0 }, .detail = "/" },
	             "cgroup /a, CPUs 1-2");
	assert_scope(&counted, (struct row){ .key = { 0, VIEW_PROCESS, ROW_TOTAL, 0 } }, "cgroup /a, CPUs 1-2");
	assert_scope(&counted, (struct row){ .key = { 7, VIEW_PROCESS, ROW_PLAIN, 0 }, .exited = true },
	             "the row has exited");
	assert_scope(&counted, (struct row){ .key = { 0, VIEW_PROCESS, ROW_OTHER, 0 } },
	             "the row is no process, thread, CPU or cgroup");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(the_tree_puts_faults_under_the_function_that_faults, set_up, tear_down),
		cmocka_unit_test_setup_teardown(the_leader_changes_unless_the_member_cannot_sample, set_up, tear_down),
		cmocka_unit_test_setup_teardown(the_last_profile_stays_when_the_target_exits, set_up, tear_down),
		cmocka_unit_test(a_row_narrows_the_scope),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
