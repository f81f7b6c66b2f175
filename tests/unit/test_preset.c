/* Preset files, and the set-up that joins presets, -e and -M. What the kernel here can open does not matter. */
#include "faketree.h"
#include "metric/expr.h"
#include "metric/preset.h"
#include "metric/selection.h"

#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TEST(name) cmocka_unit_test_setup_teardown(name, faketree_setup, faketree_teardown)

#define MINE "grouptop/presets/mine.ini"

struct choice {
	const char *presets[2], *events, *metric;
};

static struct selection select_from(struct choice choice)
{
	struct selection selection = { 0 };
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(choice.presets) && choice.presets[i]; i++)
		strings_add(&selection.presets, choice.presets[i]);
	if (choice.events)
		strings_add(&selection.events, choice.events);
	if (choice.metric)
		assert_int_equal(metric_defs_parse(&selection.metrics, choice.metric, &error), 0);
	return selection;
}

static void selection_drop(struct selection *selection)
{
	strings_free(&selection->presets);
	strings_free(&selection->events);
	metric_defs_free(&selection->metrics);
}

static struct setup build(const struct machine *machine, const struct selection *selection)
{
	struct setup setup;
	struct error error;

	if (setup_build(&setup, selection, machine, 0, &error))
		fail_msg("%s", error.text);
	return setup;
}

/* The groups' texts, then "#name" for each formula, with "@pmu" where it is for one core type. Frees the selection. */
static void assert_selection(const struct machine *machine, struct selection selection, const char *expected)
{
	struct setup setup = build(machine, &selection);
	char *found = NULL;

	vec_each(group, &setup.plan.groups)
		mem_append(&found, "%s%s", found ? " " : "", group->text);
	vec_each(def, &setup.metrics)
		if (def->formula && !def->is_helper)
			mem_append(&found, " #%s%s%s", def->name, def->only_type ? "@" : "", def->only_type ?: "");
	assert_string_equal(found, expected);
	free(found);
	setup_free(&setup);
	selection_drop(&selection);
}

static void assert_setup(const struct machine *machine, struct choice choice, const char *expected)
{
	assert_selection(machine, select_from(choice), expected);
}

static void assert_file(struct faketree *tree, const char *text, const char *expected)
{
	faketree_put(tree, text, MINE);
	assert_setup(tree->machine, (struct choice){ .presets = { "mine" } }, expected);
}

static void assert_mistake(struct faketree *tree, const char *text, const char *words)
{
	struct selection selection = select_from((struct choice){ .presets = { "mine" } });
	struct setup setup;
	struct error error;

	faketree_put(tree, text, MINE);
	assert_int_equal(setup_build(&setup, &selection, tree->machine, 0, &error), -EINVAL);
	if (!strstr(error.text, words))
		fail_msg("no \"%s\" in: %s", words, error.text);
	selection_drop(&selection);
}

static const struct machine *alder_lake(void **state)
{
	faketree_alder_lake(*state);
	return faketree_open(*state);
}

static void every_built_in_preset_loads_and_says_how_to_read_it(void **state)
{
	const struct machine *machine = alder_lake(state);
	strings names = preset_names();

	assert_int_equal(names.n, 16);
	vec_each(name, &names) {
		struct selection selection = select_from((struct choice){ .presets = { *name } });
		struct setup setup = build(machine, &selection);
		struct preset preset;
		struct error error;

		assert_int_equal(preset_load(&preset, *name, &error), 0);

		char *help = preset_help(&preset, NULL);

		assert_non_null(strchr(help, '\n'));
		free(help);
		assert_string_not_equal(preset.title, *name);
		preset_free(&preset);
		setup_free(&setup);
		selection_drop(&selection);
	}
	strings_free(&names);
}

static void files_read_the_same_however_they_were_typed(void **state)
{
	static const char *const texts[] = {
		"events = {cs,faults}\nmetric = r = faults/cs\nthresholds = r 1 2",
		"\357\273\277events = {cs,faults}\r\n\r\nmetric = r = faults/cs\r\nthresholds = r 1 2\r",
		"\n\n# a comment\n[Preset]\n\tEVENTS={ cs, faults }  \n  Metric =r=FAULTS/CS\nTHRESHOLDS = R\t1  2",
		"events = '{cs,faults}'\nmetric = \"r = faults/cs\"",
		"[ OTHERWISE ]\nevents = <cs,faults>\n[Has  cs]\nevents = dummy\n[otherwise]\nmetric = r = faults/cs",
	};

	alder_lake(state);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_file(*state, texts[i], "{cs,faults} #r");
}

static void a_list_of_two_thousand_characters(void **state)
{
	char *list = mem_strdup("{page-faults");

	while (strlen(list) < 2000)
		mem_append(&list, ",page-faults");
	mem_append(&list, ",cs}");

	char *text = mem_printf("events = %s", list);

	alder_lake(state);
	assert_file(*state, text, list);
	free(list);
	free(text);
}

static void each_core_type_takes_the_first_section_that_fits(void **state)
{
	alder_lake(state);
	assert_file(*state,
	            "events = cs\n[vendor amd]\nevents = r1\n[has no_such_thing]\nevents = r2\n"
	            "[core CPU_ATOM]\nevents = {r3:u,cycles/name=c/}\nmetric = m = r3/c\n"
	            "[vendor intel]\nevents = cpu/event=4/\n[otherwise]\nevents = r5",
	            "cs {cpu_atom/r3/u,cpu_atom/cycles,name=c/} cpu_core/event=4/ #m@cpu_atom");
}

static void sections_choose_by_model_and_by_sysfs(void **state)
{
	static const char text[] =
		"[CPU Zen2, zen3]\nevents = r1\n[cpu zen4 zen5]\nevents = r2\nmetric = m = r2/#SLOTS\n"
		"[cpu authenticamd-26-*]\nevents = r3\n[sysfs cpu-cycles]\nevents = r4\n[otherwise]\nevents = r5";
	static const struct {
		int family, model;
		const char *expected;
	} cases[] = {
		{ 0x17, 0x01, "r5" },    { 0x17, 0x18, "r5" },    { 0x17, 0x31, "r1" },    { 0x17, 0x71, "r1" },
		{ 0x19, 0x01, "r1" },    { 0x19, 0x21, "r1" },    { 0x19, 0x44, "r1" },    { 0x19, 0x11, "r2 #m" },
		{ 0x19, 0x18, "r2 #m" }, { 0x19, 0x61, "r2 #m" }, { 0x19, 0x74, "r2 #m" }, { 0x19, 0xa0, "r2 #m" },
		{ 0x1a, 0x02, "r2 #m" }, { 0x1a, 0x44, "r2 #m" }, { 0x1a, 0x50, "r3" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		faketree_amd(*state, cases[i].family, cases[i].model);
		faketree_open(*state);
		assert_file(*state, text, cases[i].expected);
	}
	alder_lake(state);
	assert_file(*state, text, "r4");
}

/* The metrics of -P topdown, from these counts of its members. */
static void assert_topdown(const struct machine *machine, const double *counts, const double expected[4])
{
	static const char *const names[] = { "retiring", "bad_spec", "fe_bound", "be_bound" };
	struct selection selection = select_from((struct choice){ .presets = { "topdown" } });
	struct setup setup = build(machine, &selection);
	const struct plan_group *group = setup.plan.groups.at;

	assert_int_equal(group->instances.at[0].asked.n, group->members.n);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		double values[EXPR_INPUTS_MAX];
		struct expr formula;
		struct error error;
		const char *text = NULL;

		vec_each(def, &setup.metrics)
			text = strcmp(def->name, names[i]) == 0 ? def->formula : text;
		assert_int_equal(expr_parse(&formula, text, false, NULL, NULL, &error), 0);
		for (size_t at = 0; at < formula.inputs.n; at++)
			values[at] =
				expr_is_constant(formula.inputs.at[at].name)
					? strtod(metric_defs_refer(&setup.metrics, "#slots", "", false)->formula, NULL)
					: counts[plan_find_member(&setup.plan, formula.inputs.at[at].name) -
			                         group->members.at];
		assert_true(fabs(expr_evaluate(&formula, values) - expected[i]) < 1e-9);
		expr_free(&formula);
	}
	setup_free(&setup);
	selection_drop(&selection);
}

static void neoverse_has_topdown_through_its_aliases_and_caps(void **state)
{
	static const char midr[] = "sys/devices/system/cpu/cpu0/regs/identification/midr_el1";
	static const double shares[] = { 40, 10, 20, 30 };

	faketree_cpus(*state, "0-3", "0-3");
	faketree_arm_core(*state, "armv8_pmuv3_0", 8, "0-3");
	faketree_pmu(*state, "armv8_pmuv3_0", 8,
	             "caps/slots=0x0000000a events/op_retired=event=0x3a events/op_spec=event=0x3b "
	             "events/stall_slot_backend=event=0x3d events/stall_slot_frontend=event=0x3e "
	             "events/stall_slot=event=0x3f");
	faketree_put(*state, "0x00000000410fd840", midr);
	assert_topdown(faketree_open(*state), (double[]){ 100, 400, 500, 500, 200, 300 }, shares);
	/* N2 r0p0, with a stall too many in each cycle. */
	faketree_put(*state, "0x00000000410fd490", midr);
	faketree_pmu(*state, "armv8_pmuv3_0", 8, "caps/slots=0x00000005");
	assert_topdown(faketree_open(*state), (double[]){ 100, 200, 250, 350, 200, 150 }, shares);
}

/* The level that `warn` is for shows in the member's qualifier. */
static void assert_overview(const struct machine *machine, const char *qualifier, int warn, const char *help_words)
{
	struct selection selection = select_from((struct choice){ .presets = { "overview" } });
	struct setup setup = build(machine, &selection);
	struct preset preset;
	struct error error;
	int found = 0;

	assert_string_equal(plan_find_member(&setup.plan, "cache-misses")->qualifier ?: "", qualifier);
	vec_each(def, &setup.metrics)
		if (def->has_thresholds && strcmp(def->name, "cache_mpki") == 0)
			found += (int)def->warn;
	assert_int_equal(found, warn);
	assert_int_equal(preset_load(&preset, "overview", &error), 0);

	char *help = preset_help(&preset, machine);

	assert_non_null(strstr(help, help_words));
	assert_int_equal(strstr(help, "says memory") != NULL, !*qualifier);
	free(help);
	preset_free(&preset);
	setup_free(&setup);
	selection_drop(&selection);
}

static void names_help_and_thresholds_follow_the_cache_that_is_counted(void **state)
{
	faketree_amd(*state, 0x19, 0x61);
	assert_overview(faketree_open(*state), "L2", 15, "of L2");
	faketree_x86_model(*state, "GenuineIntel", 6, 0x55);
	assert_overview(faketree_open(*state), "", 5, "says memory");
	faketree_arm_core(*state, "armv8_pmuv3_0", 8, "0-3");
	assert_overview(faketree_open(*state), "L1", 30, "of L1");
}

static void a_mistake_names_the_file_and_line(void **state)
{
	static const char *const cases[][2] = {
		{ "title = x\r\n\r\nevnts = cs", "mine.ini:3: unknown key 'evnts'" },
		{ "events = cs\nevents = {cs,", "mine.ini:2: expected an event" },
		{ "\nevents = {cycles,instrucions}", "mine.ini:2: unknown event 'instrucions'" },
		{ "events = {cs,energy-cores}", "mine.ini:1: a group runs on one PMU" },
		{ "events = cs\nmetric = x = cs/(", "mine.ini:2: formula 'x'" },
		{ "events = cs\nmetric = x = 2*fualts", "mine.ini:2: " },
		{ "events = cs\nthresholds = ipc 1", "mine.ini:2: expected 'thresholds = METRIC WARN BAD'" },
		{ "events = cs\nthresholds = ipc 1,5 2", "mine.ini:2: expected 'thresholds" },
		{ "events = cs\nthresholds = icp 1 2", "mine.ini:2: unknown metric 'icp'" },
		{ "[cpu_atom]\nevents = cs", "mine.ini:2: unknown section [cpu_atom]" },
		{ "[vendor via]\nevents = cs", "mine.ini:2: unknown vendor" },
		{ "[cpu zen4 skylack]\nevents = cs", "mine.ini:2: unknown CPU 'skylack'" },
		{ "events = cs\njust words", "mine.ini:2: expected 'name = value'" },
		{ "title = empty", "mine.ini: has no line 'events" },
		{ "[vendor arm]\nevents = cs", "mine.ini: no section with events fits" },
	};

	alder_lake(state);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_mistake(*state, cases[i][0], cases[i][1]);
}

static void the_users_preset_hides_a_built_in_one(void **state)
{
	faketree_put(*state, "events = cs", "grouptop/presets/IPC.INI");
	faketree_put(*state, "no preset", "grouptop/presets/notes.txt");

	strings names = preset_names();

	assert_int_equal(names.n, 16);
	assert_setup(alder_lake(state), (struct choice){ .presets = { "ipc", "ipc" } }, "cs");
	strings_free(&names);
}

static void a_metric_brings_what_it_needs(void **state)
{
	const struct machine *machine = alder_lake(state);

	assert_setup(machine, (struct choice){ .metric = "IPC" }, "{cycles,instructions}");
	assert_setup(machine, (struct choice){ .events = "cs", .metric = "ipc" }, "cs {cycles,instructions}");
	assert_setup(machine, (struct choice){ .events = "{instructions,cpu-cycles}", .metric = "ipc" },
	             "{instructions,cpu-cycles}");
	assert_setup(machine, (struct choice){ .metric = "ghz" }, "{cycles,instructions} #ghz #gips");
}

static void assert_without(const struct machine *machine, struct choice choice, int group, const char *expected)
{
	struct selection selection = select_from(choice);
	struct setup setup = build(machine, &selection);

	assert_selection(machine, setup_without_group(&setup, &selection, group), expected);
	setup_free(&setup);
	selection_drop(&selection);
}

static void removing_a_group_keeps_the_rest(void **state)
{
	const struct machine *machine = alder_lake(state);

	faketree_put(*state,
	             "events = {cs,faults,not_here}\nevents = {r1,r2}\nmetric = a = faults/cs\nmetric = b = r1/r2\n"
	             "[core cpu_atom]\nevents = r3",
	             MINE);
	assert_without(machine, (struct choice){ .presets = { "mine" } }, 1, "{cs,faults} cpu_atom/r3/ #a");
	assert_without(machine, (struct choice){ .presets = { "ipc", "frequency" } }, 0,
	               "{cycles,instructions} #ghz #gips");
	assert_without(machine, (struct choice){ .events = "cs,faults", .metric = "x=2*cs" }, 0, "faults");
	assert_without(machine, (struct choice){ .events = "cs,faults", .metric = "x=2*cs" }, 1, "cs #x");
	assert_without(machine, (struct choice){ .events = "cs", .metric = "ipc" }, 1, "cs");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_built_in_preset_loads_and_says_how_to_read_it),
		TEST(files_read_the_same_however_they_were_typed),
		TEST(a_list_of_two_thousand_characters),
		TEST(each_core_type_takes_the_first_section_that_fits),
		TEST(sections_choose_by_model_and_by_sysfs),
		TEST(neoverse_has_topdown_through_its_aliases_and_caps),
		TEST(names_help_and_thresholds_follow_the_cache_that_is_counted),
		TEST(a_mistake_names_the_file_and_line),
		TEST(the_users_preset_hides_a_built_in_one),
		TEST(a_metric_brings_what_it_needs),
		TEST(removing_a_group_keeps_the_rest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
