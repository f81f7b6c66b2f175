/* Discovery of CPUs and core PMUs, on trees laid out like real machines. */
#include "faketree.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TEST(name) cmocka_unit_test_setup_teardown(name, faketree_setup, faketree_teardown)
#define CPU "sys/devices/system/cpu/"

/* `expected` is "name=cpus" for each core type in order. */
static void assert_types(const struct machine *machine, const char *expected)
{
	char *found = NULL;

	for (int type = 0; type < machine->n_types; type++) {
		char *cpus = cpuset_format(&machine->types[type].cpus);

		mem_append(&found, "%s%s=%s", type ? " " : "", machine->types[type].name, cpus);
		cpuset_each(cpu, &machine->types[type].cpus)
			assert_int_equal(machine->cpus[cpu].type, type);
		free(cpus);
	}
	assert_string_equal(found, expected);
	free(found);
}

static void alder_lake(void **state)
{
	faketree_alder_lake(*state);

	const struct machine *machine = faketree_open(*state);

	assert_types(machine, "cpu_core=0-15 cpu_atom=16-23");
	assert_int_equal(machine->types[1].pmu_type, 10);
	assert_string_equal(machine->vendor, "intel");
	assert_string_equal(machine->model, "Intel(R) Core(TM)");
	assert_true(machine->has_pmu);
}

static void meteor_lake(void **state)
{
	faketree_cpus(*state, "0-13", "0-13");
	faketree_intel_core(*state, "cpu_core", 4, "0-3", true);
	faketree_intel_core(*state, "cpu_atom", 8, "4-13", false);
	assert_types(faketree_open(*state), "cpu_core=0-3 cpu_atom=4-13");
}

static void arrow_lake_is_ordered_by_frequency(void **state)
{
	faketree_cpus(*state, "0-13", "0-13");
	faketree_intel_core(*state, "cpu_core", 4, "0-3", true);
	faketree_intel_core(*state, "cpu_atom", 11, "4-11", false);
	faketree_intel_core(*state, "cpu_lowpower", 10, "12-13", false);
	faketree_put(*state, "5100000", CPU "cpu0/cpufreq/cpuinfo_max_freq");
	faketree_put(*state, "4400000", CPU "cpu4/cpufreq/cpuinfo_max_freq");
	faketree_put(*state, "2500000", CPU "cpu12/cpufreq/cpuinfo_max_freq");
	assert_types(faketree_open(*state), "cpu_core=0-3 cpu_atom=4-11 cpu_lowpower=12-13");
}

static void three_arm_clusters_and_a_dsu(void **state)
{
	faketree_cpus(*state, "0-11", "0-11");
	faketree_arm_core(*state, "armv8_pmuv3_0", 8, "2-5");
	faketree_arm_core(*state, "armv8_pmuv3_1", 9, "0-1,9-10");
	faketree_arm_core(*state, "armv8_pmuv3_2", 10, "6-8,11");
	faketree_pmu(*state, "arm_dsu_0", 11, "cpumask=0 associated_cpus=0-11");
	faketree_put(*state, "279", CPU "cpu2/cpu_capacity");
	faketree_put(*state, "1024", CPU "cpu0/cpu_capacity");
	faketree_put(*state, "866", CPU "cpu6/cpu_capacity");

	const struct machine *machine = faketree_open(*state);

	assert_types(machine, "armv8_pmuv3_1=0-1,9-10 armv8_pmuv3_2=6-8,11 armv8_pmuv3_0=2-5");
	assert_string_equal(machine->vendor, "arm");
}

static void no_pmu(void **state)
{
	faketree_cpus(*state, "0-1", "0-1");
	faketree_pmu(*state, "software", 1, "");

	const struct machine *machine = faketree_open(*state);

	assert_types(machine, "cpu=0-1");
	assert_false(machine->has_pmu);
}

static void cpus_that_no_pmu_claims(void **state)
{
	faketree_cpus(*state, "0-5", "0-5");
	faketree_arm_core(*state, "armv8_cortex_a53", 8, "0-3");

	const struct machine *machine = faketree_open(*state);

	assert_types(machine, "armv8_cortex_a53=0-3 no_pmu=4-5");
	assert_false(machine->types[1].has_pmu);
}

static void small_cores_off_in_firmware(void **state)
{
	faketree_cpus(*state, "0-15", "0-15");
	faketree_intel_core(*state, "cpu_core", 4, "0-15", true);
	faketree_intel_core(*state, "cpu_atom", 8, "", false);
	assert_types(faketree_open(*state), "cpu_core=0-15");
}

static void holes_and_hotplug(void **state)
{
	faketree_cpus(*state, "0-1,3", "0-31");
	faketree_put(*state, "0-5", CPU "present");
	faketree_intel_core(*state, "cpu_core", 4, "0-1,3", true);
	faketree_intel_core(*state, "cpu_atom", 8, "", false);

	struct machine *machine = faketree_open(*state);

	assert_int_equal(machine->cpu_limit, 32);
	assert_types(machine, "cpu_core=0-1,3 cpu_atom=");
	assert_false(machine_refresh(machine));

	faketree_put(*state, "0,3-5", CPU "online");
	faketree_intel_core(*state, "cpu_core", 4, "0,3", true);
	faketree_intel_core(*state, "cpu_atom", 8, "4-5", false);
	assert_true(machine_refresh(machine));
	assert_false(cpuset_has(&machine->online, 1));
	assert_types(machine, "cpu_core=0-1,3 cpu_atom=4-5");
}

static void topology_of_two_sockets(void **state)
{
	static const char *const threads[] = { "0,4", "1,5", "2,6", "3,7" }, *const sockets[] = { "0-1,4-5",
		                                                                                  "2-3,6-7" };

	faketree_cpus(*state, "0-7", "0-7");
	faketree_intel_core(*state, "cpu", 4, NULL, true);
	for (int cpu = 0; cpu < 8; cpu++) {
		faketree_put(*state, threads[cpu % 4], CPU "cpu%d/topology/thread_siblings_list", cpu);
		faketree_put(*state, cpu & 2 ? "1" : "0", CPU "cpu%d/topology/physical_package_id", cpu);
		faketree_put(*state, threads[cpu % 4], CPU "cpu%d/cache/index2/shared_cpu_list", cpu);
		faketree_put(*state, sockets[cpu >> 1 & 1], CPU "cpu%d/cache/index3/shared_cpu_list", cpu);
	}
	faketree_put(*state, sockets[0], "sys/devices/system/node/node0/cpulist");
	faketree_put(*state, sockets[1], "sys/devices/system/node/node8/cpulist");

	const struct machine *machine = faketree_open(*state);
	struct cpu_place expected = { .cpu = 7, .core = 3, .llc = 2, .node = 8, .socket = 1 };

	assert_types(machine, "cpu=0-7");
	assert_memory_equal(&machine->cpus[7], &expected, sizeof(expected));
}

static void a_root_without_sysfs(void **state)
{
	const struct faketree *tree = *state;
	struct machine *machine;
	struct error error;

	assert_int_equal(machine_open(&machine, tree->root, &error), -ENOENT);
	assert_non_null(strstr(error.text, CPU "online"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(alder_lake),
		TEST(meteor_lake),
		TEST(arrow_lake_is_ordered_by_frequency),
		TEST(three_arm_clusters_and_a_dsu),
		TEST(no_pmu),
		TEST(cpus_that_no_pmu_claims),
		TEST(small_cores_off_in_firmware),
		TEST(holes_and_hotplug),
		TEST(topology_of_two_sockets),
		TEST(a_root_without_sysfs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
