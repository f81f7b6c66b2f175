/* From -e text to attributes, on machines that the lab cannot stage. Nothing is opened. */
#include "event/plan.h"
#include "faketree.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TEST(name) cmocka_unit_test_setup_teardown(name, faketree_setup, faketree_teardown)

/* "pmu[type:config ...]" for each instance, with " | " between groups; D marks a pinned slot. */
static char *describe(const struct plan *plan)
{
	char *text = mem_strdup("");

	vec_each(group, &plan->groups) {
		mem_append(&text, "%s", *text ? " |" : "");
		vec_each(instance, &group->instances) {
			mem_append(&text, "%s%s[", *text ? " " : "", instance->pmu);
			vec_each(slot, &instance->asked)
				mem_append(&text, "%s%u:%llx%s", slot == instance->asked.at ? "" : " ", slot->attr.type,
				           slot->attr.config, slot->attr.pinned ? "D" : "");
			mem_append(&text, "]");
		}
	}
	return text;
}

static struct plan plan_of(const struct machine *machine, const char *events, bool as_group)
{
	struct plan plan = { 0 };
	struct error error;

	if (plan_add(&plan, machine, &(struct plan_request){ .events = events, .as_group = as_group }, &error))
		fail_msg("%s", error.text);
	return plan;
}

static void assert_plan(const struct machine *machine, const char *events, const char *expected)
{
	struct plan plan = plan_of(machine, events, false);
	char *found = describe(&plan);

	assert_string_equal(found, expected);
	free(found);
	plan_free(&plan);
}

static void assert_refused(const struct machine *machine, const char *events, const char *words)
{
	struct plan plan = plan_of(machine, "cs", false);
	struct error error;

	if (plan_add(&plan, machine, &(struct plan_request){ .events = events }, &error) != -EINVAL)
		fail_msg("not refused: %s", events);
	if (!strstr(error.text, words))
		fail_msg("no \"%s\" in: %s", words, error.text);
	assert_int_equal(plan.groups.n, 1);
	plan_free(&plan);
}

static const struct machine *alder_lake(void **state)
{
	faketree_alder_lake(*state);
	return faketree_open(*state);
}

static void unnamed_events_go_to_every_core_pmu(void **state)
{
	const struct machine *machine = alder_lake(state);

	assert_plan(machine, "<cycles,faults>", "cpu_core[0:400000000 1:2] cpu_atom[0:a00000000 1:2]");
	assert_plan(machine, "LLC-load-misses", "cpu_core[3:400010002] cpu_atom[3:a00010002]");
	assert_plan(machine, "r1a8", "cpu_core[4:1a8] cpu_atom[10:1a8]");
	assert_plan(machine, "cpu/event=0xa8/", "cpu_core[4:a8] cpu_atom[10:a8]");
	assert_plan(machine, "mem-loads", "cpu_core[4:1cd]");
	assert_plan(machine, "cpu_atom/cycles/,cpu_atom/branches/", "cpu_atom[10:3c] | cpu_atom[0:a00000004]");
	assert_plan(machine, "cpu_core/L1-dcache-loads/", "cpu_core[3:400000000]");
	assert_plan(machine, "{cpu_core/cycles/,instructions}", "cpu_core[4:3c 0:400000001] cpu_atom[0:a00000001]");
}

static void slots_leads_where_there_is_one(void **state)
{
	const struct machine *machine = alder_lake(state);

	assert_plan(machine, "topdown-retiring", "cpu_core[4:400 4:8000] cpu_atom[10:c2]");
	assert_plan(machine, "{instructions,slots,topdown-retiring}",
	            "cpu_core[4:400 0:400000001 4:8000] cpu_atom[0:a00000001 10:c2]");
	assert_plan(machine, "topdown-retiring:D", "cpu_core[4:400D 4:8000] cpu_atom[10:c2D]");
	assert_plan(machine, "cpu_core/event=0,umask=0x83/", "cpu_core[4:400 4:8300]");
}

static void a_chosen_leader_opens_first_and_columns_keep_their_order(void **state)
{
	const struct machine *machine = alder_lake(state);
	struct plan plan = plan_of(machine, "<cs,faults,task-clock>:2", false);

	assert_int_equal(plan.groups.at[0].sampler, 1);
	assert_string_equal(plan.groups.at[0].members.at[0].name, "cs");
	assert_string_equal(plan.groups.at[0].name, "{cs,faults,task-clock}:2");
	assert_int_equal(plan.groups.at[0].instances.at[0].asked.at[0].member, 1);
	plan_free(&plan);
	assert_plan(machine, "{cs,faults,task-clock}:3D", "software[1:1D 1:3 1:2]");
	assert_plan(machine, "{cs,faults}:D:2", "software[1:2D 1:3]");
	assert_refused(machine, "{cs,faults}:3", "2 members, too few");
	assert_refused(machine, "{cs,faults}:0", "numbered from 1");
	assert_refused(machine, "{cs,faults}:99999999999999999999999", "too few");
}

static void group_reads_gathers_what_is_outside_braces(void **state)
{
	struct plan plan = plan_of(alder_lake(state), "cs,{faults},task-clock:u", true);

	assert_int_equal(plan.groups.n, 2);
	assert_string_equal(plan.groups.at[0].name, "{cs,task-clock:u}");
	assert_string_equal(plan.groups.at[1].name, "{faults}");
	plan_free(&plan);
}

static void uncore_events_keep_their_cpus_scale_and_unit(void **state)
{
	const struct machine *machine = alder_lake(state);
	struct plan plan = plan_of(machine, "energy-cores", false);
	const struct plan_group *group = plan.groups.at;

	assert_int_equal(group->kind, GROUP_UNCORE);
	assert_int_equal(cpuset_count(&group->instances.at[0].cpus), 1);
	assert_string_equal(group->members.at[0].unit, "Joules");
	assert_true(group->members.at[0].scale == 0x1p-32);
	plan_free(&plan);
	assert_plan(machine, "imc/read/", "uncore_imc_0[14:20ff] uncore_imc_1[15:20ff]");
	assert_plan(machine, "uncore_imc_*/event=1/", "uncore_imc_0[14:1] uncore_imc_1[15:1]");
	assert_plan(machine, "uncore_imc_1/read/", "uncore_imc_1[15:20ff]");
}

static void groups_across_pmus_are_refused(void **state)
{
	const struct machine *machine = alder_lake(state);

	assert_refused(machine, "{power/energy-cores/,cycles}", "a group runs on one PMU");
	assert_refused(machine, "{cs,power/energy-cores/}", "a group runs on one PMU");
	assert_refused(machine, "{imc/read/,uncore_imc_0/read/}", "a group runs on one PMU");
	assert_refused(machine, "{cpu_core/cycles/,cpu_atom/instructions/}", "is on cpu_core and");
	assert_plan(machine, "{cpu_core/cycles/,msr/tsc/}", "cpu_core[4:3c 12:0]");
}

static void generic_names_stay_off_a_dsu(void **state)
{
	faketree_cpus(*state, "0-3", "0-3");
	faketree_arm_core(*state, "apple_icestorm_pmu", 8, "0-1");
	faketree_arm_core(*state, "apple_firestorm_pmu", 9, "2-3");
	faketree_pmu(*state, "arm_dsu_0", 11,
	             "cpumask=0 format/event=config:0-31 events/cycles=event=0x11 events/l1d_cache=event=0x4");

	const struct machine *machine = faketree_open(*state);

	assert_plan(machine, "cycles", "apple_icestorm_pmu[0:800000000] apple_firestorm_pmu[0:900000000]");
	assert_plan(machine, "l1d_cache", "apple_icestorm_pmu[8:4] apple_firestorm_pmu[9:4]");
	assert_plan(machine, "arm_dsu_0/cycles/", "arm_dsu_0[11:11]");
}

static void fields_in_two_pieces(void **state)
{
	faketree_cpus(*state, "0-1", "0-1");
	faketree_pmu(*state, "cpu", 4, "format/event=config:0-7,32-35 format/umask=config:8-15,40-47");

	const struct machine *machine = faketree_open(*state);

	assert_plan(machine, "cpu/event=0x1c7/", "cpu[4:1000000c7]");
	assert_plan(machine, "cpu/event=0x28f,umask=3/", "cpu[4:20000038f]");
	assert_plan(machine, "cpu/event=1,umask=0x1234/", "cpu[4:120000003401]");
	assert_refused(machine, "cpu/event=0x1000/", "too big for 'event' on cpu, whose maximum is 0xfff");
	assert_refused(machine, "cpu/umask=0x10000/", "too big for 'umask'");
	assert_refused(machine, "cpu/event=0x10000000000000000/", "at most 64 bits");
}

static void rubbish_in_sysfs_is_passed_over(void **state)
{
	faketree_alder_lake(*state);
	faketree_pmu(*state, "cpu_core", 4,
	             "events/garbled=\x01=,,{ events/alien=colour=3 events/wide=event=0x100 events/loop=loop "
	             "events/odd=event=1 events/odd.scale=lots events/chip=event=2,cmask=? format/bent=config:9-3");

	const struct machine *machine = faketree_open(*state);
	const char *const broken[] = { "garbled", "alien", "wide", "loop", "odd" };

	for (size_t i = 0; i < ARRAY_SIZE(broken); i++)
		assert_refused(machine, broken[i], "makes no sense");
	assert_refused(machine, "cpu_core/bent=1/", "bent");
	assert_refused(machine, "cpu_core/chip/", "needs a parameter: cpu_core/chip,cmask=N/");
	assert_plan(machine, "cpu_core/chip,cmask=1/,slots", "cpu_core[4:1000002] | cpu_core[4:400]");
}

static void formulas_know_an_event_by_its_canonical_name(void **state)
{
	static const char *const cases[][3] = {
		{ "cpu_core/cpu-cycles/u", "cpu_core/cpu-cycles/u", "cycles" },
		{ "cpu_atom/instructions,name=work/", "work", "instructions" },
		{ "l1d-miss : k", "l1d-miss:k", "L1-dcache-load-misses" },
		{ "cs/name='a, b'/", "a, b", "context-switches" },
		{ "cpu_core/instructions,cmask=2/", "cpu_core/instructions,cmask=2/", "instructions,cmask=2" },
	};
	const struct machine *machine = alder_lake(state);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct plan plan = plan_of(machine, cases[i][0], false);

		assert_string_equal(plan.groups.at[0].members.at[0].name, cases[i][1]);
		assert_string_equal(plan.groups.at[0].members.at[0].canonical, cases[i][2]);
		plan_free(&plan);
	}
}

static void errors_point_at_the_place(void **state)
{
	static const char *const cases[][2] = {
		{ "{cycles,instrucions}", "unknown event 'instrucions'\n  {cycles,instrucions}\n          ^~~~~~~~~~~ "
		                          "did you mean 'instructions'?" },
		{ "cycles:ux", "unknown modifier 'x'\n  cycles:ux\n          ^" },
		{ "{cs}:uu", "given too often\n  {cs}:uu\n        ^" },
		{ "cycles:pppp", "given too often" },
		{ "cycles:u:k", "stand together" },
		{ "cs,{cycles,faults", "never closed\n  cs,{cycles,faults\n     ^" },
		{ "<cycles,faults}", "expected ',' or '>'" },
		{ "{cs,{faults}}", "cannot be nested" },
		{ "cs,,faults", "expected an event\n  cs,,faults\n     ^" },
		{ "", "expected an event" },
		{ "{}", "expected an event" },
		{ "cs faults", "expected ','" },
		{ "cs}", "quote the list" },
		{ "cpu_core/event=1", "the '/' that ends the terms" },
		{ "cpu_core/evnt=1/", "^~~~~~ did you mean 'event'?" },
		{ "cpu_core/event/", "needs a value" },
		{ "cpu_core/slots,instructions/", "two events" },
		{ "cpu_atom/slots/", "unknown event or term 'slots' on cpu_atom" },
		{ "cpu_coer/event=1/", "did you mean 'cpu_core'?" },
		{ "topdown-retirng", "did you mean 'topdown-retiring'?" },
		{ "cs/name='x/", "quote is never closed" },
		{ "cs/name=it's/", "the '/' that ends the terms" },
		{ "cs/call-graph=fp/", "--call-graph" },
		{ "iTLB-stores", "does not have" },
		{ "mem:0x10:z", "mem:ADDRESS" },
		{ "../power/", "unknown PMU" },
		{ "cy\x1b[2Jcles", "cy?[2Jcles" },
	};
	const struct machine *machine = alder_lake(state);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_refused(machine, cases[i][0], cases[i][1]);
}

static char *repeated(const char *before, const char *item, int n, const char *after)
{
	char *text = mem_strdup(before);

	for (int i = 0; i < n; i++)
		mem_append(&text, "%s%s", i ? "," : "", item);
	mem_append(&text, "%s", after);
	return text;
}

static void limits_are_stated(void **state)
{
	const struct machine *machine = alder_lake(state);
	char *texts[] = { repeated("{", "cs", GROUP_MEMBERS_MAX, "}"), repeated("{", "cs", GROUP_MEMBERS_MAX + 1, "}"),
		          repeated("", "cs", MEMBERS_MAX, ""), repeated("", "cs", EVENTS_TEXT_MAX, "") };
	struct plan plan = plan_of(machine, texts[0], false);

	assert_int_equal(plan.groups.at[0].members.n, GROUP_MEMBERS_MAX);
	assert_refused(machine, texts[1], "at most 256 members");
	assert_refused(machine, texts[2], "at most 512 groups"); /* the plan holds one already */
	assert_refused(machine, texts[3], "at most 16384 bytes");
	plan_free(&plan);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		free(texts[i]);
}

static void tracepoints_and_wildcards(void **state)
{
	static const char *const names[] = { "sched/sched_switch", "sched/sched_wakeup", "sched/sched_waking",
		                             "irq/entry" };
	static const char *const ids[] = { "1", "2", "3", "4" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		faketree_put(*state, ids[i], "sys/kernel/tracing/events/%s/id", names[i]);
	faketree_put(*state, "0", "sys/kernel/tracing/events/sched/enable");

	const struct machine *machine = alder_lake(state);
	struct plan plan = plan_of(machine, "{sched:*_wak*:k,cs}", false);

	assert_string_equal(plan.groups.at[0].text, "{sched:sched_wakeup:k,sched:sched_waking:k,cs}");
	plan_free(&plan);
	assert_plan(machine, "sched:*", "tracepoint[2:1] | tracepoint[2:2] | tracepoint[2:3]");
	assert_plan(machine, "{*:*t*}", "tracepoint[2:4 2:1]");
	assert_refused(machine, "sched:sched_swich", "did you mean 'sched:sched_switch'?");
	assert_refused(machine, "sched:x*", "no tracepoint matches");
	assert_refused(machine, "sched:enable", "unknown tracepoint");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(unnamed_events_go_to_every_core_pmu),
		TEST(slots_leads_where_there_is_one),
		TEST(a_chosen_leader_opens_first_and_columns_keep_their_order),
		TEST(group_reads_gathers_what_is_outside_braces),
		TEST(uncore_events_keep_their_cpus_scale_and_unit),
		TEST(groups_across_pmus_are_refused),
		TEST(generic_names_stay_off_a_dsu),
		TEST(fields_in_two_pieces),
		TEST(rubbish_in_sysfs_is_passed_over),
		TEST(formulas_know_an_event_by_its_canonical_name),
		TEST(errors_point_at_the_place),
		TEST(limits_are_stated),
		TEST(tracepoints_and_wildcards),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
