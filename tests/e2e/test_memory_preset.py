"""-P memory, and the names of PMUs, on sysfs trees of servers whose uncore the lab does not model."""
import pytest

import sysfs_trees
from harness import counts, row

approx = pytest.approx
GB_A_SECOND = 64 / 1000  # of one line a microsecond


@pytest.fixture
def measure(grouptop):
    def run(tree, rates, *args):
        [frame] = grouptop.json("--sysroot", tree.root, "-n", 1, "-d", 0.5, "--view", "socket", *args,
                                env=tree.fake_pmu(rates))
        return frame
    return run


def metrics(of_row):
    return {name: value for entry in of_row["counts"] for name, value in entry["metrics"].items()
            if name.endswith("gb_per_s")}


@pytest.mark.parametrize("machine", ["graniterapids", "graniterapids-old-kernel", "sierraforest",
                                     "sierraforest-old-kernel", "clearwaterforest"])
def test_both_schedulers_are_summed_and_an_empty_controller_counts_0(measure, tmp_path, machine):
    tree = sysfs_trees.build(machine, tmp_path)
    lines = {0xcf05: 100, 0xcf06: 200, 0xf005: 10, 0xf006: 40}
    frame = measure(tree, {(f"uncore_imc_{box}", config): rate if box < 6 else 0
                           for box in range(8) for config, rate in lines.items()}, "-P", "memory")
    each = {"read_gb_per_s": 6 * 300 * GB_A_SECOND, "write_gb_per_s": 6 * 50 * GB_A_SECOND}
    assert metrics(row(frame, id=1)) == approx(each, rel=0.1)
    assert metrics(frame["total"]) == approx({name: 2 * value for name, value in each.items()}, rel=0.1)
    assert counts(frame["total"])["state"] == "counted"
    assert not any("memory" in notice or "imc" in notice for notice in frame["notices"])


def test_sapphire_rapids_has_one_scheduler(measure, tmp_path):
    rates = {(f"uncore_imc_{box}", config): rate for box in range(8) for config, rate in ((0xcf05, 100), (0xf005, 10))}
    frame = measure(sysfs_trees.build("sapphirerapids", tmp_path), rates, "-P", "memory")
    assert metrics(row(frame, id=0)) == approx({"read_gb_per_s": 800 * GB_A_SECOND, "write_gb_per_s": 80 * GB_A_SECOND},
                                               rel=0.1)


def cmn(node_type, event, to_memory=False):
    return "arm_cmn_0", node_type | event << 16 | to_memory << 27


HN_S_REQUESTS = {cmn(0x200, 0x0d, True): 2500, cmn(0x200, 0x3b, True): 1500}


@pytest.mark.parametrize("machine, rates", [
    ("graviton3", {cmn(5, 0x0d): 4000, cmn(5, 0x0c): 1000}),
    ("neoverse-v3", HN_S_REQUESTS | {cmn(0x200, 0x0c): 400, cmn(0x200, 0x3a): 600}),
    ("neoverse-v3ae", HN_S_REQUESTS | {cmn(0x200, 0x0c, True): 400, cmn(0x200, 0x3a, True): 600})])
def test_arm_s_mesh_gives_requests_less_retries(measure, tmp_path, machine, rates):
    frame = measure(sysfs_trees.build(machine, tmp_path), rates, "-P", "memory")
    assert metrics(frame["total"]) == approx({"memory_gb_per_s": 3000 * GB_A_SECOND}, rel=0.1)


@pytest.mark.parametrize("machine", ["zen2", "zen3"])
def test_the_data_fabric_s_eight_channels_are_in_groups_that_fit(measure, tmp_path, machine):
    codes = 0x007, 0x047, 0x087, 0x0c7, 0x107, 0x147, 0x187, 0x1c7
    frame = measure(sysfs_trees.build(machine, tmp_path),
                    {("amd_df", code >> 8 << 32 | 0x3800 | code & 0xff): 1000 for code in codes}, "-P", "memory")
    assert [len(group["members"]) for group in frame["groups"]] == [4, 4, 1]
    assert metrics(row(frame, id=0)) == approx({"memory_gb_per_s": 8000 * GB_A_SECOND}, rel=0.1)


@pytest.fixture
def pmus_of(grouptop, tmp_path):
    """Those that a name stands for, on a machine with many kinds of suffix; None if it is unknown."""
    tree = sysfs_trees.Tree(tmp_path, "CPU implementer\t: 0x41")
    formats = {"event": "config:0-15"}
    tree.add_pmu("armv8_cortex_a72", formats, cpus=[0, 1])
    tree.add_pmu("armv9_cortex_a710", formats, cpus=[2, 3])
    tree.add_pmu("cpum_cf", formats)
    for name in ("arm_dmc620_10008c000", "arm_dmc620_10008d000", "arm_dmc620_100090000", "dwc_rootport_a00",
                 "dwc_rootport_b8", "smmuv3_pmcg_ffeef", "amd_df", "arm_dmc620_extra"):
        tree.add_pmu(name, formats, cpumask=[0])

    def find(name):
        result = grouptop("--sysroot", tree.root, "--explain", "--format", "json", "-e", f"{name}/event=1/",
                          env=tree.fake_pmu())
        if "unknown PMU" in result.stderr:
            return None
        return sorted(each["pmu"] for each in result.check().frames[0]["groups"][0]["instances"] if each["members"])
    return find


def test_an_address_makes_an_instance(pmus_of):
    assert pmus_of("arm_dmc620") == ["arm_dmc620_10008c000", "arm_dmc620_10008d000", "arm_dmc620_100090000"]
    assert pmus_of("arm_dmc620_10008c000") == ["arm_dmc620_10008c000"]
    assert pmus_of("dwc_rootport") == ["dwc_rootport_a00", "dwc_rootport_b8"]
    assert pmus_of("smmuv3_pmcg") == ["smmuv3_pmcg_ffeef"]


@pytest.mark.parametrize("name", ["armv8_cortex", "armv9_cortex", "cpum", "amd", "arm_dmc620_1000"])
def test_what_only_looks_like_one_does_not(pmus_of, name):
    assert pmus_of(name) is None
