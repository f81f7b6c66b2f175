/* Events and groups that open and do not count, against a stand-in for perf_event_open that accepts them all. */
#include "event/probe_run.h"
#include "faketree.h"
#include "machine/policy.h"
#include "metric/selection.h"

#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define TEST(name) cmocka_unit_test_setup_teardown(name, faketree_setup, faketree_teardown)
#define ATOM_PMU 10
#define FIRST_ATOM_CPU 16
#define UNCORE_COUNTERS 2
#define READS_MAX 16

/* What the known work brings an event to. */
typedef uint64_t counting_rule(const struct perf_event_attr *attr);

static counting_rule *hypervisor;
static bool is_on_atom;
static int trials, including_guests, group_size;

/* These take the place of the C library's. */
int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *cpus) // NOLINT(readability-inconsistent-*)
{
	(void)pid;
	is_on_atom = CPU_ISSET_S(FIRST_ATOM_CPU, size, cpus) && !CPU_ISSET_S(0, size, cpus);
	return 0;
}

static bool is_for_atom(const struct perf_event_attr *attr)
{
	return attr->type == ATOM_PMU || attr->config >> PERF_PMU_TYPE_SHIFT == ATOM_PMU;
}

/* An event runs on its own core type only, and an uncore group only while it fits. */
long syscall(long number, ...) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
	va_list args;

	va_start(args, number);
	const struct perf_event_attr *attr = va_arg(args, const struct perf_event_attr *);
	bool is_uncore = va_arg(args, int) < 0;

	(void)va_arg(args, int);
	int leader = va_arg(args, int), fd = memfd_create("event", 0);
	va_end(args);

	const uint64_t reading[] = { hypervisor(attr), is_uncore || is_on_atom == is_for_atom(attr) };

	group_size = leader < 0 ? 1 : group_size + 1;
	trials += attr->pinned;
	including_guests += !is_uncore && attr->type != PERF_TYPE_SOFTWARE && !attr->exclude_guest;
	for (size_t i = 0; i < READS_MAX; i++)
		assert_int_equal(pwrite(fd, reading, sizeof(reading), (off_t)(i * sizeof(reading))), sizeof(reading));
	if (is_uncore && group_size > UNCORE_COUNTERS)
		assert_int_equal(ftruncate(leader, 0), 0);
	return fd;
}

#define RARE_EVENT 0x10ad

static uint64_t counts_all(const struct perf_event_attr *attr)
{
	return attr->config == RARE_EVENT ? 0 : 1000;
}

static uint64_t withholds_misses_on_atom(const struct perf_event_attr *attr)
{
	bool is_miss = attr->type == PERF_TYPE_HARDWARE ? (uint32_t)attr->config == PERF_COUNT_HW_CACHE_MISSES
	                                                : (attr->config & 0xffff) == 0x412e;

	return is_miss && is_for_atom(attr) ? 0 : counts_all(attr);
}

static uint64_t counts_emulated_instructions(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == PERF_COUNT_HW_INSTRUCTIONS ? 3 : 0;
}

static const struct machine *alder_lake(void **state, bool is_virtual)
{
	faketree_alder_lake(*state);
	faketree_pmu(*state, "cpu_atom", ATOM_PMU, "events/cache-misses=event=0x2e,umask=0x41");
	if (is_virtual)
		faketree_put(*state, "xen", "sys/hypervisor/type");
	return faketree_open(*state);
}

static struct plan probed(const struct machine *machine, counting_rule *rule, const char *events)
{
	struct plan plan = { 0 };
	struct error error;

	hypervisor = rule;
	trials = including_guests = 0;
	if (plan_add(&plan, machine, &(struct plan_request){ .events = events }, &error))
		fail_msg("%s", error.text);
	plan_probe(&plan, machine, false);
	return plan;
}

static void assert_notice(const struct plan *plan, size_t place, const char *words)
{
	assert_true(place < plan->notices.n);
	if (!strstr(plan->notices.at[place].text, words))
		fail_msg("no \"%s\" in: %s", words, plan->notices.at[place].text);
}

static void nothing_is_run_on_bare_metal(void **state)
{
	struct plan plan = probed(alder_lake(state, false), counts_emulated_instructions, "{cycles,cache-misses}");

	assert_int_equal(trials, 0);
	assert_int_equal(plan.notices.n, 0);
	plan_free(&plan);
}

static void each_core_type_is_tried_on_its_own_cpus(void **state)
{
	struct plan plan =
		probed(alder_lake(state, true), withholds_misses_on_atom, "{cache-misses:k,r412e,r100412e,cycles}");
	const struct plan_group *group = plan.groups.at;

	for (int m = 0; m < 4; m++) {
		assert_int_equal(group->members.at[m].support[0], SUPPORT_YES);
		assert_int_equal(group->members.at[m].support[1], m == 3 ? SUPPORT_YES : SUPPORT_NO);
	}
	assert_int_equal(plan_instance_on(group, 1)->slots.n, 1);
	assert_int_equal(plan.notices.n, 1);
	assert_notice(&plan, 0, "the hypervisor withholds events of cpu_atom");
	assert_false(is_on_atom);
	plan_free(&plan);
}

static void a_rare_event_is_doubted_only_where_others_are_withheld(void **state)
{
	const struct machine *machine = alder_lake(state, true);
	struct plan plan = probed(machine, counts_all, "r10ad");

	assert_false(plan.groups.at[0].members.at[0].is_unproven);
	assert_int_equal(plan.notices.n, 0);
	plan_free(&plan);
	plan = probed(machine, withholds_misses_on_atom, "r10ad");
	assert_true(plan.groups.at[0].members.at[0].is_unproven);
	assert_int_equal(plan.groups.at[0].members.at[0].support[1], SUPPORT_YES);
	plan_free(&plan);
}

static void a_trickle_of_instructions_is_no_pmu(void **state)
{
	struct plan plan = probed(alder_lake(state, true), counts_emulated_instructions, "instructions,r10ad");

	assert_false(plan_counts_anything(&plan));
	assert_notice(&plan, 0, "the hypervisor offers a PMU that does not count");
	plan_free(&plan);
}

static void an_idle_memory_controller_is_supported(void **state)
{
	struct plan plan = probed(alder_lake(state, true), counts_emulated_instructions, "imc/config=1/");

	assert_int_equal(plan.groups.at[0].members.at[0].support[0], SUPPORT_YES);
	assert_false(plan.groups.at[0].members.at[0].is_unproven);
	assert_int_equal(plan.notices.n, 0);
	plan_free(&plan);
}

static void an_uncore_group_that_opens_must_run_too(void **state)
{
	const struct machine *machine = alder_lake(state, false);
	struct plan plan = probed(machine, counts_all, "{imc/config=1/,imc/config=2/,imc/config=3/}");

	assert_false(plan_counts_anything(&plan));
	assert_notice(&plan, 0, "no counter is left for its 3rd member, 'imc/config=3/'");
	plan_free(&plan);
	plan = probed(machine, counts_all, "{imc/config=1/,imc/config=2/,imc/config=3/}:W");
	assert_int_equal(plan.groups.n, 2);
	assert_int_equal(plan.groups.at[0].instances.at[0].slots.n, UNCORE_COUNTERS);
	plan_free(&plan);
}

static void arm_is_virtual_by_its_firmware(void **state)
{
	faketree_cpus(*state, "0-3", "0-3");
	faketree_arm_core(*state, "armv8_pmuv3_0", 8, "0-3");
	faketree_put(*state, "Amazon EC2", "sys/class/dmi/id/sys_vendor");
	faketree_put(*state, "c7g.large", "sys/class/dmi/id/product_name");
	assert_true(policy_is_virtual(faketree_open(*state)));
	faketree_put(*state, "c7g.metal", "sys/class/dmi/id/product_name");
	assert_false(policy_is_virtual(faketree_open(*state)));
}

/* With the watchdog's stand-in, an added `slots`, the witnesses and the groups of --explain. */
static int count_opens_with_guests(const struct machine *machine)
{
	char *presets[] = { "topdown", "cache", "overview" };
	struct selection selection = { .presets = { presets, ARRAY_SIZE(presets), ARRAY_SIZE(presets) } };
	struct setup setup;
	struct error error;

	hypervisor = counts_all;
	including_guests = 0;
	assert_int_equal(setup_build(&setup, &selection, machine, 0, &error), 0);
	plan_share_out(&setup.plan, machine);
	probe_capacity(machine, 0);
	setup_free(&setup);
	return including_guests;
}

static void no_event_includes_guests_where_the_pmu_is_mediated(void **state)
{
	const struct machine *machine = alder_lake(state, false);

	faketree_put(*state, "1", "proc/sys/kernel/nmi_watchdog");
	faketree_put(*state, "N", "sys/module/kvm_intel/parameters/enable_mediated_pmu");
	assert_true(count_opens_with_guests(machine) > 0);
	faketree_put(*state, "Y", "sys/module/kvm_intel/parameters/enable_mediated_pmu");
	assert_int_equal(count_opens_with_guests(machine), 0);

	struct plan plan = probed(machine, counts_all, "cycles,cycles:GH,msr/tsc/");

	for (int group = 0; group < 3; group++)
		assert_int_equal(plan_instance_on(&plan.groups.at[group], 0)->slots.at[0].attr.exclude_guest,
		                 group == 0);
	assert_notice(&plan, 0, "hardware events count the host only");
	assert_notice(&plan, 1, "while guests are included in cycles:GH.");
	plan_free(&plan);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(nothing_is_run_on_bare_metal),
		TEST(each_core_type_is_tried_on_its_own_cpus),
		TEST(a_rare_event_is_doubted_only_where_others_are_withheld),
		TEST(a_trickle_of_instructions_is_no_pmu),
		TEST(an_idle_memory_controller_is_supported),
		TEST(an_uncore_group_that_opens_must_run_too),
		TEST(arm_is_virtual_by_its_firmware),
		TEST(no_event_includes_guests_where_the_pmu_is_mediated),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
