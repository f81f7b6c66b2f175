"""The tables that `make tables` gets: every one of them on a sysfs tree, and the newest CPUs' in the lab."""
import json
import re
import shutil

import pytest

import sysfs_trees
from harness import lab, workload
from harness.lab import newest_tables
from linux_tables import records
from own_tables import put
from silicon import metrics

approx = pytest.approx
# Every term and alias that any table uses. Where the bits lie does not matter here.
WIDE = {"event": "config:0-15", "umask": "config:16-55", "ch_mask": "config2:0-15", "fc_mask": "config2:16-19",
        "cmask": "config:56-63", "thresh": "config:56-63"} | dict.fromkeys(
    "rdwrmask enallcores enallslices sliceid threadmask occ_sel tid_en".split(),
    "config2:20-27") | dict.fromkeys("edge inv any eq in_tx in_tx_cp".split(), "config2:28") | dict.fromkeys(
    "offcore_rsp offmodule_rsp ldlat frontend filter_opc filter_tid filter_nid filter_state filter_nc filter_band0 "
    "filter_band1 filter_band2 filter_band3".split(), "config1:0-63")
CORE_ALIASES = ("cycles-t cycles-ct tx-start el-start topdown-total-slots topdown-slots-issued topdown-slots-retired "
                "topdown-fetch-bubbles topdown-recovery-bubbles")
UNITS = {"l3pmc": "amd_l3", "dfpmc": "amd_df", "umcpmc": "amd_umc"}


def aliases(names):
    return {name: f"event={0x1000 + number}" for number, name in enumerate(names)}


def tree_with_every_pmu(root, folder, entries):
    """Gives it with its id for mapfile.csv."""
    if "arm64" in folder.parts:
        tree, cpuid = sysfs_trees.neoverse(root, 0x410FD000, slots=8), "0x00000000410fd000"
        # The driver names the architecture's common events, and HiSilicon's formulas rely on that.
        tree.write(aliases(["inst_spec", "l2i_tlb", "l2i_cache", "l2i_tlb_refill", "l2i_cache_refill"]),
                   f"{sysfs_trees.DEVICES}/armv8_pmuv3_0/events")
    else:
        tree = sysfs_trees.Tree(root, sysfs_trees.x86_cpuinfo("GenuineIntel", 6, 1, "Any @ 2.00GHz"), cores=3)
        cpuid = "GenuineIntel-6-1"
        types = sorted({entry["Unit"] for entry in entries if entry.get("Unit", "").startswith("cpu_")})
        events = sysfs_trees.BIG_CORE | aliases(CORE_ALIASES.split())
        for cpu, name in enumerate(types):
            tree.add_pmu(name, WIDE, events, cpus=tree.cpus[cpu:] if name == types[-1] else [cpu])
        if not types:
            tree.add_pmu("cpu", WIDE, events, type=sysfs_trees.PERF_TYPE_RAW)
        sysfs_trees.add_msr(tree)
        sysfs_trees.add_energy(tree)
        for name in "cstate_core", "cstate_pkg":
            tree.add_pmu(name, WIDE, aliases(f"c{n}-residency" for n in range(1, 11)), cpumask=[0])
    for unit in {entry.get("Unit", "cpu").lower() for entry in entries if "EventName" in entry}:
        if not unit.startswith("cpu"):
            name = UNITS.get(unit) or (unit.replace(",", "1_") + "0" if "," in unit else f"uncore_{unit}")
            name += "_0" if name.startswith("uncore") and not name[-1].isdigit() else ""
            tree.add_pmu(name, WIDE, cpumask=[0])
    return tree, cpuid


def needing_a_latency(entries):
    """The metrics that need a retire latency which the table does not give, be it through other metrics."""
    timed = {entry["EventName"] for entry in entries if entry.get("RetirementLatencyMean")}
    formulas = [(entry["MetricName"], entry["MetricExpr"]) for entry in entries if "MetricExpr" in entry
                and "MetricName" in entry]
    found = {name for name, formula in formulas if set(re.findall(r"([\w.]+)[@:]R\b", formula)) - timed}
    while more := {name for name, formula in formulas if found & set(re.findall(r"\w+", formula))} - found:
        found |= more
    return found


def load_whole(grouptop, scratch, folder):
    """Asks for all metrics of one CPU's folder. Gives what went wrong."""
    arch = next(each for each in folder.parents if each.name in ("x86", "arm64"))
    entries = records(folder)
    tree, cpuid = tree_with_every_pmu(scratch / "root", folder, entries)
    own = put(scratch / "tables" / arch.name, {"mapfile.csv": f"{cpuid},v1,cpu,core\n"})
    shutil.copytree(arch.parent / "common", own.parent / "common")
    shutil.copytree(folder, own / "cpu")
    for standard in arch.glob("*.json"):
        shutil.copy(standard, own)
    standard_metrics = {entry["MetricName"].lower() for entry in records(arch) if "MetricName" in entry}

    def name_of(entry):
        inherited = entry.get("ArchStdEvent", "").lower()
        name = entry.get("MetricName", inherited if inherited in standard_metrics else "")
        return name.replace(" ", "").rpartition(";")[2].lower()

    names = set()
    for path in own.parent.glob("*/c*/*.json"):
        listed = json.loads(path.read_text())
        if isinstance(listed, list) and any(map(name_of, listed)):
            names |= set(map(name_of, listed)) - {""}
            path.write_text(json.dumps([entry | {"MetricGroup": "Every"} for entry in listed]))
    result = grouptop("--sysroot", tree.root, "--tables", own.parent, "--explain", "--format", "json", "-M", "Every",
                      env=tree.fake_pmu())
    if not result.stdout:
        return [result.stderr]
    [explained] = result.frames
    loaded = {name.lower() for group in explained["groups"] for name in group["metrics"]}
    faults = [line for line in explained["obstacles"] if "left out" in line and "retire latency" not in line]
    return faults + sorted(names - loaded - {name.lower() for name in needing_a_latency(entries)})


@pytest.mark.downloads
@pytest.mark.parametrize("arch", ["x86", "arm64"])
def test_every_metric_of_every_table_loads(grouptop, tmp_path, arch):
    rows = (line.split(",") for line in (newest_tables() / arch / "mapfile.csv").read_text().splitlines())
    folders = {newest_tables() / arch / row[2] for row in rows if row[-1] == "core"}
    assert len(folders) > 20
    faults = {folder.name: load_whole(grouptop, tmp_path / folder.name, folder) for folder in sorted(folders)}
    assert not any(faults.values()), "\n".join(f"{name}: {fault}" for name in faults for fault in faults[name])


@pytest.mark.downloads
@pytest.mark.parametrize("machine, node", [("graniterapids", "tma_memory_bound"), ("arrowlake", "tma_memory_bound"),
                                           ("pantherlake", "tma_memory_bound"), ("novalake", "tma_memory_bound"),
                                           ("zen6", "backend_bound_by_memory")])
def test_the_newest_cpus_have_a_second_level(grouptop, tmp_path, machine, node):
    tree = sysfs_trees.build(machine, tmp_path)
    [explained] = grouptop.json("--sysroot", tmp_path, "--tables", newest_tables(), "--explain", "--td-level", 2,
                                env=tree.fake_pmu())
    assert node in {name for group in explained["groups"] for name in group["metrics"]}
    assert not any("left out" in line for line in explained["obstacles"])


@pytest.mark.downloads
def test_granite_rapids_nodes_with_a_retire_latency_are_estimates(grouptop, tmp_path):
    tree = sysfs_trees.build("graniterapids", tmp_path)
    [frame] = grouptop.json("--sysroot", tmp_path, "--tables", newest_tables(), "-M", "tma_l2_hit_latency,tma_l2_bound",
                            "--summary", "--", workload("fixed"), "memory", "20", env=tree.fake_pmu())
    [entry] = frame["total"]["counts"]
    assert entry["metric_states"] == {"tma_l2_hit_latency": "scaled", "tma_l2_bound": "counted"}
    assert entry["metric_evidence"] == {"tma_l2_hit_latency": "assumed"} and entry["metrics"]["tma_l2_hit_latency"] > 0


# A second, since a program's start counts as `plain`.
LEVEL_2 = lab(["lunarlake-newest", "arrowlake-newest"], """
    g() { taskset -c 1 grouptop --format json --summary --td-level 2 "$@" -- work 1 memory@0; }
    g --tables /lab/bin/tables-newest >$OUT/tables
    g >$OUT/sysfs
    taskset -c 1 grouptop --format json --summary --tables /lab/bin/tables-newest \\
        -M insn_per_cycle,cycles_frequency,CPUs_utilized \\
        -M tma_info_system_cpus_utilized,tma_info_system_cpu_utilization -- \\
        work 0.2 plain@0:100 plain@2:100 >$OUT/others
""", needs=["tables-newest"])


@LEVEL_2
@pytest.mark.parametrize("tree", ["tables", "sysfs"])
def test_work_memory_is_60_percent_memory_bound(guest, tree):
    [frame] = guest.check().json(tree)
    known = {"tma_retiring": 10, "tma_bad_speculation": 4, "tma_frontend_bound": 6, "tma_backend_bound": 80,
             "tma_memory_bound": 60, "tma_core_bound": 20}
    assert frame["notices"] == []
    assert metrics(frame["total"], "cpu_core", known) == approx(known, abs=1)
    assert any(node["level"] == 2 and "cpu_atom" in node["pmus"] for node in frame["tree"]) == (tree == "tables")


@LEVEL_2
def test_the_common_metrics_and_those_with_a_cpu_term_are_right_on_each_core_type(guest):
    [frame] = guest.check().json("others")
    # The table has a name for each core type's reference cycles over its part of the TSC.
    for pmu, ipc, ghz, share in (("cpu_core", 2, 4, "tma_info_system_cpus_utilized"),
                                 ("cpu_atom", 1, 2, "tma_info_system_cpu_utilization")):
        known = {"insn_per_cycle": ipc, "cycles_frequency": ghz, share: 1}
        assert metrics(frame["total"], pmu, known) == approx(known, rel=0.03)
    assert metrics(frame["total"], "cpu", ["CPUs_utilized"]) == approx({"CPUs_utilized": 1}, rel=0.1)


@lab("arrowlake-newest", """
    work 100 memory@0 &
    drive 80x30 wait:COMMAND keys:D wait:Memory snap:tree keys:q keys:q -- taskset -c 1 grouptop -d 0.2 -p $!
""")
def test_with_no_tables_the_screen_opens_the_tree_of_sysfs(guest):
    assert re.search(r"\n▾ Back end +(79|80)\.\d █.*\n.*Core .*\n +Memory +(59|60)\.\d █",
                     "\n".join(guest.check().screens["tree"].lines))
    assert re.search(r"cpu_core 100% +cpu_atom 0% +lowpower 0%", "\n".join(guest.screens["tree"].lines))
