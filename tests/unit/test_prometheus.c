/* The exposition's promises: counters only grow, sum to the whole, are bounded, and never stand in for "unknown". */
#include "base/clock.h"
#include "output/prometheus.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define ABSENT (-1.0)
#define TOTAL "grouptop_events_total{"
#define ROWS "grouptop_process_events_total{"

struct fixture {
	struct prometheus *exporter;
	struct layout *layout;
	struct frame *frame;
	char *text;
};

static void count_event(struct fixture *fixture, char *event, int copies)
{
	struct member member = { .name = event, .canonical = event, .unit = "", .scale = 1, .user = true };

	frame_unref(fixture->frame);
	layout_unref(fixture->layout);
	fixture->layout = layout_new();
	fixture->layout->n_types = 2;
	fixture->layout->types[0] = mem_strdup("big");
	fixture->layout->types[1] = mem_strdup("small");
	layout_add_group(fixture->layout, "g", GROUP_CORE, (struct member[]){ member, member }, copies);
	fixture->frame = frame_new(fixture->layout, SOURCE_THREAD);
}

static int set_up(void **state)
{
	struct fixture *fixture = *state = mem_alloc(1, sizeof(*fixture));

	fixture->exporter = prometheus_new();
	count_event(fixture, "cycles", 1);
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	prometheus_free(fixture->exporter);
	frame_unref(fixture->frame);
	layout_unref(fixture->layout);
	free(fixture->text);
	free(fixture);
	return 0;
}

/* The process counts one event for each nanosecond that its group runs. */
static struct task *run(struct fixture *fixture, int pid, int type, uint64_t enabled, uint64_t running)
{
	struct frame *frame = fixture->frame;
	struct slice *slice =
		frame_add_slice(frame, (struct slice_key){ 0, pid, pid, -1, (int8_t)type, SLICE_TASK, 0, 0, 0, 0 });

	slice->cpu_ns = enabled;
	*slice_times(frame, slice) = (struct group_time){ enabled, running };
	*slice_counts(frame, slice) = running;
	return frame_add_task(frame, (struct task_id){ .pid = pid, .tid = pid });
}

static void end_interval(struct fixture *fixture, uint64_t seconds)
{
	fixture->frame->interval_ns = seconds * NS_PER_SECOND;

	struct report *report = report_build(fixture->frame, &(metrics){ 0 }, &(struct query){ .view = VIEW_PROCESS });
	size_t size;

	prometheus_add(fixture->exporter, report);
	report_free(report);
	free(fixture->text);

	FILE *out = open_memstream(&fixture->text, &size);

	prometheus_print(fixture->exporter, out);
	fclose(out);
	frame_unref(fixture->frame);
	fixture->frame = frame_new(fixture->layout, SOURCE_THREAD);
}

/* Over the series that start so and hold the label, as sum() would; and how many they are. */
static double sum(const struct fixture *fixture, const char *start, const char *label, size_t *n)
{
	char *copy = mem_strdup(fixture->text), *rest = copy, *line;
	double total = ABSENT;

	while ((line = strsep(&rest, "\n"))) {
		if (strncmp(line, start, strlen(start)) != 0 || !strstr(line, label))
			continue;
		total = MAX(total, 0) + strtod(strrchr(line, ' '), NULL);
		if (n)
			++*n;
	}
	free(copy);
	return total;
}

#define assert_sum(start, label, expected)                                                                             \
	assert_int_equal(llround(1e9 * sum(fixture, start, label, NULL)), llround(1e9 * (expected)))

static void core_types_add_up_to_the_whole(void **state)
{
	struct fixture *fixture = *state;

	run(fixture, 1, 0, 1000, 250);
	run(fixture, 1, 1, 300, 300);
	end_interval(fixture, 1);
	assert_sum(TOTAL, "core_type=\"big\"", 1000);
	assert_sum(TOTAL, "", 1300);
	assert_sum("grouptop_raw_events_total", "", 550);
	assert_sum("grouptop_running_seconds_total", "\"big\"", 250e-9);

	run(fixture, 1, TYPE_ALL, 50, 50);
	end_interval(fixture, 1);
	assert_sum(TOTAL, "core_type=\"any\"", 50);
	assert_sum(TOTAL, "", 1350);
	assert_sum(ROWS, "", 1350);
}

static void a_starved_count_has_no_series_but_its_times_do(void **state)
{
	struct fixture *fixture = *state;

	end_interval(fixture, 1);
	run(fixture, 1, 0, 1000, 0);
	end_interval(fixture, 1);
	assert_sum(TOTAL, "\"big\"", ABSENT);
	assert_sum("grouptop_enabled_seconds_total", "", 1000e-9);
	assert_sum("grouptop_running_seconds_total", "", 0);
	assert_sum("grouptop_event_state", "state=\"starved\"", 1);
	end_interval(fixture, 1);
	assert_sum(TOTAL, "\"big\"", ABSENT);
	run(fixture, 1, 0, 70, 70);
	end_interval(fixture, 1);
	assert_sum(TOTAL, "\"big\"", 70);
}

static void a_row_that_returns_resumes(void **state)
{
	struct fixture *fixture = *state;

	run(fixture, 7, 0, 500, 500);
	end_interval(fixture, 1);
	end_interval(fixture, 200);
	assert_sum(ROWS, "pid=\"7\"", 500);
	end_interval(fixture, 200);
	assert_sum(ROWS, "pid=\"7\"", ABSENT);
	run(fixture, 7, 0, 1, 1);
	end_interval(fixture, 1);
	assert_sum(ROWS, "pid=\"7\"", 501);
}

static void a_group_that_returns_resumes(void **state)
{
	struct fixture *fixture = *state;

	run(fixture, 7, 0, 500, 500);
	end_interval(fixture, 1);
	count_event(fixture, "branches", 1);
	run(fixture, 7, 0, 20, 20);
	end_interval(fixture, 1);
	assert_sum(TOTAL, "event=\"cycles\"", ABSENT);
	count_event(fixture, "cycles", 2);
	run(fixture, 7, 0, 1, 1);
	end_interval(fixture, 1);
	assert_sum(TOTAL, "event=\"cycles\"", 501);
	assert_sum(ROWS, "event=\"cycles\"", 501);
	assert_sum(TOTAL, "event=\"cycles#2\"", 0);
}

static void series_are_bounded_and_the_busiest_have_them(void **state)
{
	struct fixture *fixture = *state;
	size_t n = 0;

	for (int pid = 1; pid <= 3000; pid++)
		run(fixture, pid, pid % 2, 10, 10);
	end_interval(fixture, 1);
	assert_sum(ROWS, "", 30000);
	assert_true(sum(fixture, ROWS, "name=\"(other)\"", NULL) > 0);

	for (int pid = 3001; pid <= 6000; pid++)
		run(fixture, pid, pid % 2, pid == 6000 ? 900 : 100, pid == 6000 ? 900 : 100);
	end_interval(fixture, 1);
	assert_sum(ROWS, "pid=\"6000\"", 900);
	assert_sum(ROWS, "pid=\"1\"", ABSENT);
	sum(fixture, "grouptop_process_", "", &n);
	assert_in_range(n, PROMETHEUS_ROW_SERIES_MAX / 2, PROMETHEUS_ROW_SERIES_MAX);

	run(fixture, 1, 1, 5000, 5000);
	end_interval(fixture, 1);
	assert_sum(ROWS, "pid=\"1\"", 5010);
}

static void a_place_goes_to_a_row_twice_as_busy_or_when_its_holder_fades(void **state)
{
	struct fixture *fixture = *state;

	for (int round = 0; round < 2; round++) {
		for (int pid = 1; pid <= 3000; pid++)
			run(fixture, pid, 0, 100, 100);
		if (round)
			run(fixture, 4000, 0, 190, 190);
		end_interval(fixture, 1);
	}
	assert_sum(ROWS, "pid=\"4000\"", ABSENT);
	run(fixture, 4001, 0, 180, 180);
	end_interval(fixture, 1);
	assert_sum(ROWS, "pid=\"4001\"", 180);
	for (int i = 0; i < 20; i++)
		end_interval(fixture, 1);
	run(fixture, 4002, 0, 20, 20);
	end_interval(fixture, 1);
	assert_sum(ROWS, "pid=\"4002\"", 20);
}

static void exited_tasks_are_forgotten_before_sleeping_ones(void **state)
{
	struct fixture *fixture = *state;

	run(fixture, 1, 0, 500, 500);
	run(fixture, 2, 0, 500, 500)->exited = true;
	end_interval(fixture, 1);
	/* Each interval's tasks fill the places, which those before have left by then. */
	for (int pid = 1000; pid < 61000; pid++) {
		run(fixture, pid, 0, 10, 10)->exited = true;
		if (pid % 1000 == 999)
			end_interval(fixture, 400);
	}
	run(fixture, 1, 0, 1, 1);
	run(fixture, 2, 0, 1, 1);
	end_interval(fixture, 400);
	assert_sum(ROWS, "pid=\"1\"", 501);
	assert_sum(ROWS, "pid=\"2\"", 1);
}

static void names_stay_text(void **state)
{
	struct fixture *fixture = *state;

	snprintf(run(fixture, 1, 0, 5, 5)->name, TASK_NAME_SIZE, "a\"b\\c\nd\033e\xc2\x9b\xe6");
	end_interval(fixture, 1);
	assert_sum(ROWS, "name=\"a\\\"b\\\\c\\nd?e?\xef\xbf\xbd\",", 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(core_types_add_up_to_the_whole, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_starved_count_has_no_series_but_its_times_do, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_row_that_returns_resumes, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_group_that_returns_resumes, set_up, tear_down),
		cmocka_unit_test_setup_teardown(series_are_bounded_and_the_busiest_have_them, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_place_goes_to_a_row_twice_as_busy_or_when_its_holder_fades, set_up,
		                                tear_down),
		cmocka_unit_test_setup_teardown(exited_tasks_are_forgotten_before_sleeping_ones, set_up, tear_down),
		cmocka_unit_test_setup_teardown(names_stay_text, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
