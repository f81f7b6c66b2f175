"""What newer CPUs and newer tables need, on sysfs trees and with small tables of our own."""
import pytest

import sysfs_trees
from harness import counts, workload
from own_tables import FAULTS, event, for_this_machine, metric, put, tables

pytestmark = pytest.mark.untimed

approx = pytest.approx
ZEN_5_ROW = "AuthenticAMD-26-([12467][[:xdigit:]]|[[:xdigit:]]),v1,amdzen5,core\n"
MAPS = {"old": "AuthenticAMD-26-[[:xdigit:]]+,v1,amdzen5,core\n",
        "new": ZEN_5_ROW + "AuthenticAMD-26-[[:xdigit:]]+,v1,amdzen6,core\n"}


@pytest.fixture
def on(grouptop, tmp_path):
    """Runs grouptop on a tree. The tables know no CPU until the test says otherwise."""
    put(tmp_path / "tables", {"x86/mapfile.csv": ""})

    def run(tree, *args, rates=None):
        return grouptop("--sysroot", tree.root, "--tables", "tables", "--format", "json", *args,
                        env=tree.fake_pmu(rates))
    return run


def busy():
    return "--summary", "--", workload("fixed"), "memory", "20"


def first_attr(result):
    return result.check().frames[0]["groups"][0]["instances"][0]["members"][0]["attr"]


def of_total(frame, field, pmu="all"):
    return {name: value for entry in frame["total"]["counts"] if entry["pmu"] == pmu
            for name, value in entry.get(field, {}).items()}


def zen_tables(folder, age):
    generations = [5, 6] if age == "new" else [5]
    put(folder / "x86", {"mapfile.csv": MAPS[age]} | {f"amdzen{n}/a.json": [event("WHICH.ONE", hex(n))]
                                                      for n in generations})


@pytest.mark.parametrize("machine, age, generation", [
    ("zen5", "old", 5), ("zen5", "new", 5), ("zen5-d0", "old", 5), ("zen5-d0", "new", 5), ("zen6", "new", 6)])
def test_under_a_catch_all_row_the_cpu_s_generation_picks_the_table(on, tmp_path, machine, age, generation):
    zen_tables(tmp_path / "tables", age)
    tree = sysfs_trees.build(machine, tmp_path / "root")
    assert first_attr(on(tree, "--explain", "-e", "which.one"))["config"] == hex(generation)


@pytest.mark.parametrize("model, age, said", [
    (0x50, "old", "is a zen6: their catch-all row for its family is for amdzen5"),
    (0xF0, "new", "if amdzen6 is right for it, add a row")])
def test_a_catch_all_row_gives_no_cpu_another_generation_s_table(on, tmp_path, model, age, said):
    zen_tables(tmp_path / "tables", age)
    tree = sysfs_trees.epyc(tmp_path / "root", family=26, model=model)
    assert said in on(tree, "--explain", "-e", "which.one").check(2).stderr
    put(tmp_path / "tables/x86", {"mapfile.csv": f"AuthenticAMD-26-{model:X},v1,amdzen5,core\n" + MAPS[age]})
    assert first_attr(on(tree, "--explain", "-e", "which.one"))["config"] == "0x5"


@pytest.mark.parametrize("model", [0x50, 0x80, 0xAF, 0xC0, 0xD8, 0xEF])
def test_zen_6_has_8_slots(on, tmp_path, model):
    tree = sysfs_trees.epyc(tmp_path / "root", family=26, model=model)
    # Cycles, in both forms; retired, dispatched, and the slots that the front and back end left empty.
    rates = {("cpu", 0x76): 1000, ("cpu", 0xc1): 800, ("cpu", 0x7aa): 1120, ("cpu", 0x1000001a0): 480,
             ("cpu", 0x100001ea0): 6400}
    [frame] = on(tree, "-P", "topdown", "-M", "slots=#slots + 0*retired", *busy(), rates=rates).check().frames
    found = of_total(frame, "metrics")
    assert found.pop("slots") == 8
    # The stand-in counts generic cycles at a rate of its own, so the four are known but for a common factor.
    cycles, retired = counts(frame["total"])["value"][:2]
    assert found["retiring"] == approx(100 * retired / (8 * cycles))
    assert [10 * value / found["retiring"] for value in found.values()] == approx([10, 4, 6, 80], rel=0.05)


# topdown-retiring and the seven after it, per microsecond.
BIG_CORE_RATES = {("cpu_core", 0x8000 + 0x100 * n): rate for n, rate in enumerate([100, 40, 60, 800, 25, 32, 36, 600])}
LEVEL_2 = {"tma_heavy_operations": 2.5, "tma_light_operations": 7.5, "tma_branch_mispredicts": 3.2,
           "tma_machine_clears": 0.8, "tma_fetch_latency": 3.6, "tma_fetch_bandwidth": 2.4, "tma_memory_bound": 60,
           "tma_core_bound": 20}


@pytest.mark.parametrize("has_events", [False, True])
def test_with_no_tree_in_the_tables_there_is_that_of_sysfs(on, tmp_path, has_events):
    if has_events:
        tables(tmp_path / "tables", "GenuineIntel-6-CC", metrics=[])
    tree = sysfs_trees.build("pantherlake", tmp_path / "root")
    [frame] = on(tree, "--td-level", 3, *busy(), rates=BIG_CORE_RATES).check().frames
    assert {(node["level"], *node["pmus"]) for node in frame["tree"]} == {(1, "cpu_core", "cpu_atom"), (2, "cpu_core")}
    found = of_total(frame, "metrics", "cpu_core")
    assert {name: found[name] for name in LEVEL_2} == approx(LEVEL_2, abs=1)
    assert any("ends at level 2, which is all that sysfs offers" in notice for notice in frame["notices"])
    assert "all that sysfs offers" not in on(tree, "--explain", "--td-level", 2).check().stdout


def test_where_sysfs_has_one_level_the_tree_has_one(on, tmp_path):
    tree = sysfs_trees.build("clearwaterforest", tmp_path / "root")
    [explained] = on(tree, "--explain", "--td-level", 2).check().frames
    assert explained["groups"][0]["metrics"] == ["retiring", "bad_spec", "fe_bound", "be_bound"]
    assert any("ends at level 1" in line for line in explained["obstacles"])


def test_a_tree_in_the_tables_is_not_mixed_with_that_of_sysfs(on, tmp_path):
    tables(tmp_path / "tables", "GenuineIntel-6-CC")
    said = on(sysfs_trees.build("pantherlake", tmp_path / "root"), "--explain", "--td-level", 2).check().stdout
    assert "tma_deep" in said and "tma_memory_bound" not in said and "tma_retiring" not in said


@pytest.mark.parametrize("term", ["offmodule_rsp", "offcore_rsp"])
def test_the_off_module_registers_under_either_of_their_names(on, tmp_path, term):
    formats = {key: bits for key, bits in sysfs_trees.PERFMON_6_FORMATS.items() if key != "offcore_rsp"}
    tree = sysfs_trees.intel_client(tmp_path / "root", 1, family=18, formats=formats | {term: "config1:0-63"})
    tables(tmp_path / "tables", "GenuineIntel-18-1", more=[
        event("FAR.LOAD", "0xd6", "0x1", "cpu_core", MSRIndex="0x3E0,0x3E1,0x3E2,0x3E3", MSRValue="0xF5020000000001")])
    assert first_attr(on(tree, "--explain", "-e", "far.load")) == {"type": 4, "config": "0x1d6",
                                                                   "config1": "0xf5020000000001"}


def test_a_cpu_term_holds_for_the_metrics_of_that_core_type_only(on, tmp_path):
    formula = r"cpu_core@WIDGET.TURNS@ / msr@tsc\,cpu=%s@"
    tables(tmp_path / "tables", "GenuineIntel-6-BD", more=[metric("own", formula % "cpu_core", Unit="cpu_core"),
                                                           metric("other", formula % "cpu_atom", Unit="cpu_core")])
    tree = sysfs_trees.build("lunarlake", tmp_path / "root")
    [frame] = on(tree, "-M", "own", *busy(), rates={("cpu_core", 0x211): 500, ("msr", 0): 2000}).check().frames
    assert of_total(frame, "metrics", "cpu_core") == approx({"own": 0.25}, rel=0.05)
    assert "unknown term 'cpu'" in on(tree, "--explain", "-M", "other").check(2).stderr


LATENCIES = [
    event("SLOW.LOAD", "0x21", RetirementLatencyMean=12.5), event("UNTIMED.LOAD", "0x22"),
    event("ZERO.LOAD", "0x23", RetirementLatencyMean=0),
    metric("stalls", f"{FAULTS} * SLOW.LOAD:R", "Stalls"), metric("twice", "2 * stalls", "Stalls"),
    metric("capped", f"{FAULTS} * min(cpu@SLOW.LOAD@R, 7)", "Stalls"),
    metric("not_taken", f"{FAULTS} if 1 else SLOW.LOAD:R", "Stalls"),
    metric("untimed", f"{FAULTS} * UNTIMED.LOAD:R", "Stalls"), metric("zero", f"{FAULTS} * ZERO.LOAD:R", "Stalls"),
]


def test_a_retire_latency_from_the_table_makes_an_estimate_live_and_replayed(on, grouptop, tmp_path):
    tables(tmp_path / "tables", "GenuineIntel-6-AD", more=LATENCIES)
    live = on(sysfs_trees.build("graniterapids", tmp_path / "root"), "-M", "Stalls", "-M", "mine=twice/2",
              "--record", "run.rec", *busy()).check()
    for [frame] in live.frames, grouptop.json("--replay", "run.rec", "--summary"):
        faults = counts(frame["total"])["value"][0]
        assert of_total(frame, "metrics") == {"stalls": 12.5 * faults, "twice": 25 * faults, "capped": 7 * faults,
                                              "not_taken": faults, "mine": 12.5 * faults} and faults
        estimates = "stalls", "twice", "capped", "mine"
        assert of_total(frame, "metric_states") == dict.fromkeys(estimates, "scaled") | {"not_taken": "counted"}
        assert of_total(frame, "metric_errors") == dict.fromkeys(estimates)
        assert of_total(frame, "metric_evidence") == dict.fromkeys(estimates, "assumed")
    assert "takes sampling" in live.stderr and "left out untimed, zero" in live.stderr
    assert "rests on an assumed value" in grouptop("--replay", "run.rec", "--summary").check().stderr
    grouptop("--replay", "run.rec", "--summary", "--strict").check(3)


@pytest.mark.parametrize("formula, status", [("2*page-faults", 0), ("estimate(2)*page-faults", 3)])
def test_repeated_runs_are_not_strict_with_an_estimate(grouptop, formula, status):
    grouptop("-r", 2, "--strict", "-M", f"mine={formula}", "--", "true").check(status)


def test_nan_is_no_value(grouptop, tmp_path):
    for_this_machine(tmp_path / "tables", more=[metric("never", f"NaN if {FAULTS} > 0 else 1"),
                                                metric("always", f"1 if {FAULTS} > 0 else NaN")])
    [frame] = grouptop.json("--tables", "tables", "-M", "never,always", *busy())
    assert of_total(frame, "metrics") == {"never": None, "always": 1}


CLOCK = r"(software@cpu\-clock\,name\=cpu\-clock@ if #target_cpu else software@task\-clock\,name\=task\-clock@)"
COMMON = {"common/common/metrics.json": [
    metric("busy_cpus", f"{CLOCK} / (duration_time * 1e9)", "Default"), metric("all_faults", "-1", "Default"),
    metric("idle_share", f"no_such_event / {FAULTS} if has_event(no_such_event) else 0", "Default")],
    "common/common/software.json": [{"Unit": "software", "EventName": "task-clock", "ConfigCode": "1"}]}


@pytest.mark.parametrize("is_known", [False, True])
def test_the_common_metrics_are_for_every_cpu_and_never_a_0_for_a_missing_event(grouptop, tmp_path, is_known):
    put((for_this_machine if is_known else tables)(tmp_path / "tables"), COMMON)
    result = grouptop("--tables", "tables", "--format", "json", "-M", "Default,all_faults", *busy()).check()
    [frame] = result.frames
    found = of_total(frame, "metrics")
    clock = counts(frame["total"])["value"][frame["groups"][0]["members"].index("task-clock")]
    assert found.keys() == {"busy_cpus", "all_faults"} and "left out idle_share" in result.stderr
    assert found["busy_cpus"] == approx(clock / frame["interval_ns"])
    assert (found["all_faults"] > 0) == is_known, "the CPU's own metric of a name wins"
