/* Scaling, states, roll-ups and metrics, on frames made by hand. */
#include "frame/aggr.h"
#include "frame/check.h"
#include "frame/report.h"
#include "frame/sum.h"
#include "metric/metric.h"
#include "source/shared/residency.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define MS UINT64_C(1000000)
#define BIG 0
#define SMALL 1

/* cmocka's assert_float_equal passes on NaN. */
#define assert_near(found, expected) assert_true(fabs((found) - (expected)) <= 1e-6)

static const metrics no_metrics;

/* {cycles,instructions} on two core types, with CPU 0 big and CPU 1 small. */
static struct frame *new_frame(enum support instructions_on_small)
{
	struct member members[] = {
		{ "cycles", "cycles", "", 1, .user = true, .kernel = true },
		{ "instructions", "instructions", "", 1, .user = true, .kernel = true,
		  .support[SMALL] = instructions_on_small },
	};
	struct layout *layout = layout_new();

	layout->n_types = 2;
	layout->types[BIG] = mem_strdup("big");
	layout->types[SMALL] = mem_strdup("small");
	layout_add_group(layout, "g", GROUP_CORE, members, 2);

	struct frame *frame = frame_new(layout, SOURCE_BPF);

	layout_unref(layout);
	frame->interval_ns = 2000 * MS;
	for (int cpu = 0; cpu < 2; cpu++)
		vec_push(&frame->cpus)->place = (struct cpu_place){ .cpu = cpu, .type = cpu, .core = cpu };
	return frame;
}

static void add_keyed(struct frame *frame, struct slice_key key, uint64_t ran_ms, uint64_t running_ms, uint64_t cycles,
                      uint64_t instructions)
{
	struct slice *slice = frame_add_slice(frame, key);

	slice->cpu_ns += ran_ms * MS;
	slice_times(frame, slice)->enabled += ran_ms * MS;
	slice_times(frame, slice)->running += running_ms * MS;
	slice_counts(frame, slice)[0] += cycles;
	slice_counts(frame, slice)[1] += instructions;
}

static void add(struct frame *frame, int tid, int type, uint64_t ran_ms, uint64_t running_ms, uint64_t cycles,
                uint64_t instructions)
{
	add_keyed(frame, (struct slice_key){ .pid = 1, .tid = tid, .cpu = type, .type = (int8_t)type }, ran_ms,
	          running_ms, cycles, instructions);
}

static void expect(struct frame *frame, int member, int type, enum count_state state, uint64_t value)
{
	struct report *report = report_build(frame, &no_metrics, &(struct query){ .view = VIEW_PROCESS });
	struct count count = *report_count(report, &report->total, member, type);

	report_free(report);
	assert_string_equal(count_state_name(count.state), count_state_name(state));
	assert_int_equal(count.value, value);
}

/* The last metric's value on the total row, with these formulas in force. */
static struct metric_value evaluate(struct frame *frame, int type, const char *formula, const char *alternative)
{
	metric_defs defs = { 0 };
	struct error error;
	metrics bound;

	assert_int_equal(formula ? metric_defs_parse(&defs, formula, &error) : 0, 0);
	assert_int_equal(alternative ? metric_defs_parse(&defs, alternative, &error) : 0, 0);
	assert_int_equal(metrics_bind(&bound, &defs, frame->layout, false, &error), 0);

	struct report *report = report_build(frame, &bound, &(struct query){ .view = VIEW_PROCESS });
	struct metric_value value = metric_evaluate(report, &report->total, &bound.at[bound.n - 1], type);

	report_free(report);
	metrics_free(&bound);
	metric_defs_free(&defs);
	return value;
}

static void each_type_is_scaled_by_itself_and_then_added(void **unused)
{
	struct frame *frame = new_frame(SUPPORT_YES);

	(void)unused;
	expect(frame, 0, TYPE_ALL, COUNT_IDLE, 0);
	add(frame, 1, BIG, 300, 300, 1200, 2400);
	expect(frame, 0, SMALL, COUNT_ELSEWHERE, 0);
	expect(frame, 0, TYPE_ALL, COUNT_COUNTED, 1200);
	add(frame, 1, SMALL, 100, 25, 50, 50);
	expect(frame, 0, BIG, COUNT_COUNTED, 1200);
	expect(frame, 0, SMALL, COUNT_SCALED, 200);
	expect(frame, 0, TYPE_ALL, COUNT_SCALED, 1400);
	assert_near(evaluate(frame, TYPE_ALL, NULL, NULL).value, 2600.0 / 1400);
	frame_unref(frame);
}

static void a_moment_on_the_counters_is_not_scaled_up(void **unused)
{
	struct frame *frame = new_frame(SUPPORT_YES);

	(void)unused;
	add(frame, 1, BIG, 2, 0, 12000, 0);
	slice_times(frame, &frame->slices.at[0])->running = 300;
	expect(frame, 0, TYPE_ALL, COUNT_STARVED, 0);
	add(frame, 2, BIG, 100, 50, 200 * MS, 0);
	expect(frame, 0, TYPE_ALL, COUNT_SCALED, 408 * MS);
	frame_unref(frame);
}

static void a_starved_part_is_estimated_from_its_own_type_only(void **unused)
{
	struct frame *frame = new_frame(SUPPORT_YES);

	(void)unused;
	add(frame, 1, SMALL, 100, 0, 0, 0);
	expect(frame, 0, TYPE_ALL, COUNT_STARVED, 0);
	assert_true(isnan(evaluate(frame, TYPE_ALL, "x=cycles+1", NULL).value));
	add(frame, 2, BIG, 100, 100, 400, 800);
	expect(frame, 0, TYPE_ALL, COUNT_PARTIAL, 400);
	add(frame, 2, SMALL, 100, 100, 200, 200);
	expect(frame, 0, SMALL, COUNT_SCALED, 400);
	frame_unref(frame);
}

static void missed_time_is_never_scaled_over(void **unused)
{
	struct frame *frame = new_frame(SUPPORT_YES);

	(void)unused;
	add(frame, 1, BIG, 100, 100, 400, 800);
	add_keyed(frame, (struct slice_key){ .cpu = -1, .type = TYPE_ALL, .kind = SLICE_OTHER, .flags = SLICE_MISSED },
	          100, 0, 0, 0);
	expect(frame, 0, TYPE_ALL, COUNT_PARTIAL, 400);
	expect(frame, 0, SMALL, COUNT_PARTIAL, 0);
	assert_near(evaluate(frame, TYPE_ALL, NULL, NULL).value, 2);
	assert_true(isnan(evaluate(frame, TYPE_ALL, "ghz=cycles/cpu_time", NULL).value));
	frame_unref(frame);
}

static void a_type_that_lacks_a_member_stays_out_of_its_ratios(void **unused)
{
	struct frame *frame = new_frame(SUPPORT_NO);

	(void)unused;
	add(frame, 1, SMALL, 100, 100, 200, 0);
	expect(frame, 1, TYPE_ALL, COUNT_UNSUPPORTED, 0);
	add(frame, 1, BIG, 100, 100, 400, 800);
	expect(frame, 0, TYPE_ALL, COUNT_COUNTED, 600);
	expect(frame, 1, TYPE_ALL, COUNT_PARTIAL, 800);
	assert_near(evaluate(frame, TYPE_ALL, NULL, NULL).value, 2);
	assert_int_equal(evaluate(frame, TYPE_ALL, NULL, NULL).state, COUNT_PARTIAL);
	/* Two formulas, one for each type, and as long on each: the mean of 2 and 0.2. */
	assert_near(evaluate(frame, SMALL, "x=instructions/cycles", "x=cycles/(5*cycles)").value, 0.2);
	assert_near(evaluate(frame, TYPE_ALL, "x=instructions/cycles", "x=cycles/(5*cycles)").value, 1.1);
	frame_unref(frame);
}

/* The formulas for the big type and for the small one, on the total row. */
static double merged(struct frame *frame, char *big, char *small)
{
	struct metric_def both[] = { { "x", big, .only_type = "big" }, { "x", small, .only_type = "small" } };
	struct error error;
	metrics bound;

	assert_int_equal(metrics_bind(&bound, &(metric_defs){ both, 2, 2 }, frame->layout, false, &error), 0);

	struct report *report = report_build(frame, &bound, &(struct query){ .view = VIEW_PROCESS });
	double value = metric_evaluate(report, &report->total, &bound.at[bound.n - 1], TYPE_ALL).value;

	report_free(report);
	metrics_free(&bound);
	return value;
}

static void one_formula_takes_summed_inputs_and_two_are_weighted_by_time(void **unused)
{
	struct frame *frame = new_frame(SUPPORT_YES);

	(void)unused;
	add(frame, 1, BIG, 300, 300, 1200, 2400);
	assert_near(merged(frame, "instructions/cycles*100", "instructions/cycles*50"), 200);
	add(frame, 1, SMALL, 100, 100, 200, 200);
	assert_near(merged(frame, "instructions/elapsed", "Instructions / elapsed"), 1300);
	assert_near(merged(frame, "instructions/cycles", "instructions/cycles"), 2600.0 / 1400);
	assert_near(merged(frame, "instructions/cycles", "cycles/instructions"), 0.75 * 2 + 0.25 * 1);
	assert_near(merged(frame, "instructions/cycles*100", "instructions/cycles*50"), 0.75 * 200 + 0.25 * 50);
	/* As on idle CPUs, which count though no task runs. */
	vec_each(slice, &frame->slices)
		slice->cpu_ns = 0;
	assert_near(merged(frame, "instructions/cycles*100", "instructions/cycles*50"), 0.75 * 200 + 0.25 * 50);
	frame_unref(frame);
}

static void formulas_are_arithmetic(void **unused)
{
	static const struct {
		const char *text;
		double value;
	} cases[] = {
		{ "x=1+2*3-4/8", 6.5 },
		{ "x=-(1+2)*-2", 6 },
		{ "x=8/4/2", 1 },
		{ "x=instructions-cycles-1", 399 },
		{ " x = \"cycles\" / elapsed ", 200 },
		{ "x=CYCLES/cpu_time/1e3", 4 },
		{ "x=max(min(cycles, 7), round(2.6))", 7 },
		{ "x=1 + 2 if cycles > 399 else 4", 3 },
		{ "x=1 if 0 else 2 if cycles < 1 else 3", 3 },
		{ "x=1 | 1 ^ 1", 1 },
		{ "x=1 ^ 1 & 0", 1 },
		{ "x=0 & 0 < 1", 0 },
		{ "x=3 > 1 + 1", 1 },
		{ "x=2 + 7.9 % 4 * 2", 8 },
		{ "x=d_ratio(cycles, 0) + D_RATIO(6, 3)", 2 },
		{ "x=no.such.event if 0 else cycles", 400 },
		{ "x=cycles/0 if cycles < 1 else 5", 5 },
		{ "x=cycles/0 > 1 | cycles > 1", 1 },
		{ "x=ipc-1", 1 },
		{ "x=cycles; unit=0.5 halves", 200 },
	};
	struct frame *frame = new_frame(SUPPORT_YES);

	(void)unused;
	add(frame, 1, BIG, 100, 100, 400, 800);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_near(evaluate(frame, TYPE_ALL, cases[i].text, NULL).value, cases[i].value);
	assert_true(isnan(evaluate(frame, TYPE_ALL, "x=min(1,cycles/0)", NULL).value));
	frame_unref(frame);
}

static uint64_t next_random(uint64_t *seed, uint64_t below)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return (*seed >> 33) % below;
}

/* Whatever the rotations and the moves, tasks at steady rates come out at rate × time, in every view. */
static void scaling_recovers_steady_rates(void **unused)
{
	static const uint64_t rates[] = { 4000000, 2000000 };
	uint64_t seed = 1;

	(void)unused;
	for (int round = 0; round < 500; round++) {
		struct frame *frame = new_frame(SUPPORT_YES);
		uint64_t truth = 0, slices = 2 + next_random(&seed, 12);

		for (uint64_t i = 0; i < slices; i++) {
			/* Each type has one slice that got the counters; any other may starve. */
			int type = (int)(i < 2 ? i : next_random(&seed, 2));
			uint64_t ran = 1 + next_random(&seed, 100000),
				 running = i < 2 ? 1 + next_random(&seed, ran) : next_random(&seed, 3) * ran / 2;

			add(frame, 1 + (int)i, type, ran, running, running * rates[type], 0);
			truth += ran * rates[type];
		}
		for (enum view view = 0; view < VIEW_SYMBOL; view++) {
			struct report *report = report_build(frame, &no_metrics, &(struct query){ .view = view });
			const struct count *total = report_count(report, &report->total, 0, TYPE_ALL);
			uint64_t raw = 0;

			vec_each(row, &report->rows)
				raw += report_count(report, row, 0, TYPE_ALL)->raw;
			assert_int_equal(raw, total->raw);
			assert_int_equal(total->value, truth);
			assert_int_equal(total->state, total->raw == truth ? COUNT_COUNTED : COUNT_SCALED);
			report_free(report);
		}
		frame_unref(frame);
	}
}

static void skew_between_readings_is_not_multiplexing(void **unused)
{
	struct cpumap_time shared = { .resident = 100 * MS, .skew = 4 * MS };

	(void)unused;
	assert_int_equal(residency_apply((struct group_time){ 400 * MS, 97 * MS }, shared).enabled, 97 * MS);
	assert_int_equal(residency_apply((struct group_time){ 400 * MS, 50 * MS }, shared).enabled, 100 * MS);
	assert_int_equal(residency_apply((struct group_time){ 400 * MS, 0 }, shared).enabled, 100 * MS);
	shared.skew = 80 * MS;
	assert_int_equal(residency_apply((struct group_time){ 400 * MS, 50 * MS }, shared).enabled, 100 * MS);
	shared.sole = true;
	assert_int_equal(residency_apply((struct group_time){ 104 * MS, 102 * MS }, shared).enabled, 104 * MS);
}

static void a_rate_of_an_uncore_group_that_was_read_late_is_an_estimate(void **unused)
{
	struct frame *frame = new_frame(SUPPORT_YES);
	struct slice_key socket = { .type = TYPE_ALL, .kind = SLICE_UNCORE };

	(void)unused;
	frame->layout->groups.at[0].kind = GROUP_UNCORE;
	frame->skew_ns = 200 * MS;
	add_keyed(frame, socket, 1800, 1800, 45, 0);
	frame_check(frame, false);
	expect(frame, 0, TYPE_ALL, COUNT_COUNTED, 45);
	assert_int_equal(evaluate(frame, TYPE_ALL, "watts=cycles/elapsed", NULL).state, COUNT_SCALED);
	add_keyed(frame, socket, 200, 200, 5, 0);
	frame_check(frame, false);
	assert_int_equal(evaluate(frame, TYPE_ALL, "watts=cycles/elapsed", NULL).state, COUNT_COUNTED);
	frame_unref(frame);
}

static void names_fold_and_exited_tasks_are_bounded(void **unused)
{
	struct frame *frame = new_frame(SUPPORT_YES), *sum = NULL;

	(void)unused;
	for (int tid = 1; tid <= 40; tid++) {
		struct task *task = frame_add_task(frame, (struct task_id){ .pid = 1, .tid = tid });

		strcpy(task->name, tid == 1 ? "main" : tid % 2 ? "pool-7" : "pool-120");
		task->exited = tid > 1;
		add(frame, tid, BIG, (uint64_t)tid, (uint64_t)tid, 10, 0);
	}

	struct report *report = report_build(frame, &no_metrics, &(struct query){ .view = VIEW_THREAD, .fold = true });

	assert_int_equal(report->rows.n, 2);
	assert_string_equal(report->rows.at[1].name, "pool-#");
	assert_int_equal(report->rows.at[1].folded, 39);
	assert_int_equal(report_count(report, &report->rows.at[1], 0, TYPE_ALL)->value, 390);
	report_free(report);
	frame_sum_add(&sum, frame, 30);
	assert_int_equal(sum->tasks.n, 20);
	assert_non_null(frame_task(sum, (struct task_id){ .pid = 1, .tid = 40 }));
	expect(sum, 0, TYPE_ALL, COUNT_COUNTED, 400);
	frame_unref(sum);
	frame_unref(frame);
}

#define ID "3f2a9c01b7de3f2a9c01b7de3f2a9c01b7de3f2a9c01b7de3f2a9c01b7de0000"

static void containers_and_pods_get_short_names(void **unused)
{
	static const char *const cases[][2] = {
		{ "/", "/" },
		{ "/system.slice/docker-" ID ".scope", "docker:3f2a9c01b7de" },
		{ "/a/cri-containerd-" ID ".scope", "containerd:3f2a9c01b7de" },
		{ "/a/libpod-" ID ".scope", "libpod:3f2a9c01b7de" },
		{ "/docker/" ID, "container:3f2a9c01b7de" },
		{ "/k/kubepods-burstable-pod8c1d42aa_1111_2222_3333_444455556666.slice", "pod:8c1d42aa" },
		{ "/kubepods/pod8c1d42aa-1111-2222-3333-444455556666", "pod:8c1d42aa" },
		{ "/kubepods.slice", "kubepods.slice" },
		{ "/system-serial\\x2dgetty.slice", "system-serial-getty.slice" },
	};

	(void)unused;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *name = aggr_cgroup_name(cases[i][0]);

		assert_string_equal(name, cases[i][1]);
		free(name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_type_is_scaled_by_itself_and_then_added),
		cmocka_unit_test(a_moment_on_the_counters_is_not_scaled_up),
		cmocka_unit_test(a_starved_part_is_estimated_from_its_own_type_only),
		cmocka_unit_test(missed_time_is_never_scaled_over),
		cmocka_unit_test(a_type_that_lacks_a_member_stays_out_of_its_ratios),
		cmocka_unit_test(one_formula_takes_summed_inputs_and_two_are_weighted_by_time),
		cmocka_unit_test(formulas_are_arithmetic),
		cmocka_unit_test(scaling_recovers_steady_rates),
		cmocka_unit_test(skew_between_readings_is_not_multiplexing),
		cmocka_unit_test(a_rate_of_an_uncore_group_that_was_read_late_is_an_estimate),
		cmocka_unit_test(names_fold_and_exited_tasks_are_bounded),
		cmocka_unit_test(containers_and_pods_get_short_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
