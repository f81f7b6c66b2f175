"""The vendors' tables, with small ones of our own: finding them, events, metrics, and damage."""
import json
import shutil

import pytest

from harness import GROUPTOP, counts
from own_tables import EVENTS, FAULTS, event, for_this_machine, metric, put, sysroot, tables

pytestmark = pytest.mark.untimed


@pytest.fixture
def explain(grouptop, tmp_path):
    sysroot(tmp_path / "root")
    tables(tmp_path / "tables")
    return lambda *args: grouptop("--sysroot", "root", "--tables", "tables", "--explain", "--format", "json", *args)


def attrs(result):
    return [{instance["pmu"]: {key: int(str(value), 0) for key, value in member["attr"].items()}
             for instance in group["instances"] for member in instance["members"]}
            for group in result.check().frames[0]["groups"]]


def notes(result):
    return "\n".join(result.check().frames[0]["notes"] + result.frames[0]["obstacles"])


def test_each_core_type_has_its_own_encoding(explain):
    both, big, small, named, termed, boxes = attrs(explain(
        "-e", "widget.turns,Widget.Jams,WIDGET.FAR,cpu_atom/widget.turns/,widget.turns/cmask=3/,unc_box.ticks"))
    assert both == {"cpu_core": {"type": 4, "config": 0x211}, "cpu_atom": {"type": 10, "config": 0x412}}
    assert big == {"cpu_core": {"type": 4, "config": 0x2840113}}
    assert small == {"cpu_atom": {"type": 10, "config": 0x12a, "config1": 0x10001}}
    assert named == {"cpu_atom": both["cpu_atom"]}
    assert termed["cpu_core"]["config"] == 0x3000211
    assert boxes == {"uncore_box_0": {"type": 20, "config": 5}, "uncore_box_1": {"type": 21, "config": 5}}


def test_a_mistaken_name_is_told_the_nearest(explain):
    assert "did you mean 'widget.turns'?" in explain("-e", "widget.turn").check(2).stderr
    assert "did you mean 'faults_per_s'?" in explain("-M", "fault_per_s").check(2).stderr
    assert "'widget.jams' on cpu_atom" in explain("-e", "cpu_atom/widget.jams/").check(2).stderr


@pytest.mark.parametrize("args", [("-e", "widget.turns"), ("-e", "cpu_core/widget.turns/"), ("-M", "tma_busy"),
                                  ("--td-level", 2)])
def test_without_tables_the_remedy_is_the_command(grouptop, tmp_path, args):
    """A copy, since the build may have tables beside it."""
    sysroot(tmp_path / "root")
    program = shutil.copy(GROUPTOP, tmp_path)
    assert "run grouptop-get-tables" in grouptop.processes.run(program, "--sysroot", "root", "--explain",
                                                               *args).check(2).stderr


def test_the_folders_are_tried_in_order(processes, tmp_path):
    sysroot(tmp_path / "root")
    (tmp_path / "prefix/bin").mkdir(parents=True)
    program = shutil.copy(GROUPTOP, tmp_path / "prefix/bin")
    folders = ["prefix/bin/pmu-events", "prefix/share/grouptop/pmu-events", "data/grouptop/pmu-events", "given"]
    for code, folder in enumerate(folders, 1):
        tables(tmp_path / folder, more=[event("WHICH.ONE", hex(code))])
        found = processes.run(program, "--sysroot", "root", "--explain", "--format", "json", "-e", "which.one",
                              *(["--tables", folder] if folder == "given" else []),
                              env={"XDG_DATA_HOME": tmp_path / "data"})
        assert attrs(found)[0]["cpu_core"]["config"] == code
    assert "no x86/mapfile.csv" in processes.run(program, "--tables", "root", "--list").check(2).stderr


def test_the_first_row_that_matches_the_whole_id_wins(explain, tmp_path):
    rows = ["GenuineIntel-6-E", "GenuineIntel-6-EE-[01]", "GenuineIntel-6-EE-[23]", "GenuineIntel-6-EE"]
    put(tmp_path / "tables/x86", {f"row{n}/a.json": [event("WHICH.ONE", hex(n + 1))] for n in range(4)} | {
        "mapfile.csv": "\ufeff# made up\r\n\r\n" + "".join(f"{row},v1,row{n},core\r\n" for n, row in enumerate(rows))})
    assert attrs(explain("-e", "which.one"))[0]["cpu_core"]["config"] == 3
    sysroot(tmp_path / "root", stepping=7)
    assert attrs(explain("-e", "which.one"))[0]["cpu_core"]["config"] == 4
    sysroot(tmp_path / "root", model=1)
    assert "nothing for this CPU (GenuineIntel-6-1)" in explain("-e", "which.one").check(2).stderr


def test_each_arm_cluster_has_its_own_table_and_inherits_from_the_architecture(explain, tmp_path):
    shutil.rmtree(tmp_path / "root")
    sysroot(tmp_path / "root", {"armv8_big": (8, "0-1"), "armv8_little": (9, "2-3")},
            midr={0: "0x00000000411fdaa2", 2: "0x00000000410fdbb0"})
    put(tmp_path / "tables/arm64", {
        "mapfile.csv": "0x00000000412fdaa0,v1,later,core\n0x00000000410fdaa0,v1,made/big,core\n"
                       "0x00000000410fdbb0,v1,made/little,core\n",
        "common.json": [event("SHARED_THING", "0x21"), event("UNUSED_THING", "0x22")],
        "made/big/a.json": [{"ArchStdEvent": "shared_thing"}, event("BIG_THING", "0x0")],
        "made/little/a.json": [{"ArchStdEvent": "SHARED_THING", "EventCode": "0x31"}]})
    assert attrs(explain("-e", "shared_thing,big_thing")) == [
        {"armv8_big": {"type": 8, "config": 0x21}, "armv8_little": {"type": 9, "config": 0x31}},
        {"armv8_big": {"type": 8, "config": 0}}]
    explain("-e", "unused_thing").check(2)


def listed(grouptop, pattern):
    found = grouptop("--sysroot", "root", "--tables", "tables", "--format", "json", "--list", pattern).check().frames
    return {entry["name"]: entry for entry in found}


def test_the_list_searches_names_and_descriptions_by_core_type(grouptop, explain):
    vendor = listed(grouptop, "vendor")
    assert {name: entry["pmus"] for name, entry in vendor.items()} == {
        "widget.turns": ["cpu_core", "cpu_atom"], "widget.jams": ["cpu_core"], "widget.far": ["cpu_atom"],
        "unc_box.ticks": ["box"]}
    assert set(listed(grouptop, "sprockets")) == {"widget.jams"}
    assert set(listed(grouptop, "cpu_atom:widget")) == {"widget.turns", "widget.far"}
    assert listed(grouptop, "all_faults means")["all_faults"]["kind"] == "metric"
    assert {"ipc", "retiring", "tma_busy", "TopdownL2"} <= set(listed(grouptop, "metric"))
    assert not any(entry["kind"].startswith("metric") for entry in listed(grouptop, "").values())


WHOLE = json.dumps([event("FIRST.ONE", "0x1"), event("MIDDLE.ONE", "0x2"), event("LAST.ONE", "0x3")], indent=1)
DAMAGE = {
    "cut short": (WHOLE[:WHOLE.index("MIDDLE") + 3], "cut short", ["first"]),
    "cut between records": (WHOLE[:WHOLE.index("}") + 2], "cut short", ["first"]),
    "a lost quote": (WHOLE.replace('"0x2"', '"0x2'), "more.json:7", ["first", "last"]),
    "a lost brace": (WHOLE.replace('MIDDLE.ONE"\n }', 'MIDDLE.ONE"'), "more.json:7", ["first", "last"]),
    "no number": (WHOLE.replace("0x2", "two"), "a code is no number", ["first", "last"]),
    "a new register": (WHOLE.replace('"0x2"', '"0x2", "MSRIndex": "0x999", "MSRValue": "1"'), "MSRIndex",
                       ["first", "last"]),
    "too deep": (WHOLE.replace('"0x2"', "[" * 10000), "nested 8 deep", ["first", "last"]),
    "too long": (WHOLE.replace("About MIDDLE", "x" * 70000), "64 KiB", ["first", "last"]),
    "too large": (WHOLE + " " * 2**24, "16 MiB", []),
    "all braces": ("[" + "{" * 2**22, "256 broken", []),
    "no list": ("<html>Not found</html>", "expected a list", []),
    "empty": ("", "is empty", []),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_costs_only_the_entries_concerned(grouptop, explain, tmp_path, kind):
    text, said, left = DAMAGE[kind]
    tables(tmp_path / "tables", more=text)
    notice = notes(explain("-e", "widget.turns"))
    assert "tables/x86/widget/more.json" in notice and said in notice
    assert {name for name in listed(grouptop, "vendor") if name.endswith(".one")} == {f"{each}.one" for each in left}
    assert said in explain("-e", "middle.one").check(2).stderr


def test_the_slips_in_linux_s_own_tables_are_no_damage(explain, tmp_path):
    tables(tmp_path / "tables", more=[event("INST_RETIRED.ANY", None), metric("Group;its_name", FAULTS)])
    result = explain("-e", "inst_retired.any", "-M", "its_name")
    assert attrs(result)[0]["cpu_core"]["config"] == 0xc0 and ".json" not in notes(result)


def test_new_fields_line_ends_and_a_byte_order_mark_are_no_damage(explain, tmp_path):
    text = json.dumps([EVENTS[0] | {"EventName": "NEW.ONE", "Novelty": {"a": [1]}}, {"Unit": "core"}], indent=1)
    tables(tmp_path / "tables", more="\ufeff\r\n" + text.replace("\n", "\r\n"), metricgroups={"Faults": "Of pages"})
    assert ".json" not in notes(explain("-e", "new.one"))


def test_a_run_that_names_no_vendor_event_does_not_read_the_tables(grouptop, explain, tmp_path):
    """It would tell of the damage."""
    tables(tmp_path / "tables", more="")
    presets = [each["name"] for each in grouptop.json("--list", "preset")]
    for args in [(), ("-e", "{cycles,cpu/event=0x3c,edge/,r1a8,LLC-loads},task-clock"), ("-M", "retiring,ipc"),
                 ("-M", "a=instructions-cycles*#num_cpus", "-M", "b=a+ipc"), *(("-P", name) for name in presets)]:
        assert "more.json" not in notes(explain(*args)), args
    assert "more.json" in notes(explain("-M", "tma_busy"))


@pytest.fixture
def count(grouptop, tmp_path):
    for_this_machine(tmp_path / "tables")
    return lambda *args: grouptop("--tables", "tables", "--format", "json", "--summary", *args, "--", "true")


def values(result):
    [frame] = result.check().frames
    return {name: value for entry in frame["total"]["counts"] if entry["pmu"] == "all"
            for name, value in entry["metrics"].items()}


def test_a_metric_has_perf_s_value_and_what_it_refers_to_has_no_column(count):
    result = count("-M", "FAULTS_PER_S")
    [frame] = result.check().frames
    assert frame["groups"][0]["members"] == ["page-faults"]
    assert frame["groups"][0]["metric_units"] == {"faults_per_s": "k/s"}
    faults = counts(frame["total"])["value"][0]
    assert values(result) == pytest.approx({"faults_per_s": faults / frame["interval_ns"] * 1e6}) and faults > 10


def test_groups_levels_thresholds_and_impossible_shares(count):
    assert values(count("-M", "TopdownL1")) == {"tma_busy": 75, "tma_calm": 25}
    assert values(count("-M", "tma_busy_group,tma_calm")) == {"tma_deep": 50, "tma_wild": 150, "tma_calm": 25}
    [frame] = count("--topdown", "--td-level", 2).check().frames
    assert [(node["name"], node["parent"]) for node in frame["tree"]] == [
        ("tma_busy", None), ("tma_deep", "tma_busy"), ("tma_wild", "tma_busy"), ("tma_calm", None),
        ("tma_rest", "tma_calm")]
    entry = counts(frame["total"])
    assert (set(entry["over_threshold"]), entry["impossible"]) == ({"tma_busy", "tma_deep", "tma_wild"}, ["tma_wild"])


BAD_METRICS = {
    "circular": ([metric("bad", "worse + 1", "Faults"), metric("worse", "bad")],
                 "metrics2.json: 'worse' refers to itself"),
    "newer": ([metric("bad", f"novelty({FAULTS})", "Faults")], "metrics2.json: unknown function"),
    "constant": ([metric("bad", f"{FAULTS} / #novelty", "Faults")], "'#novelty' is not known"),
    "latency": ([metric("bad", "cpu@WIDGET.TURNS@R", "Faults")], "(@R) takes sampling"),
    "deep": ([metric("bad", "m0", "Faults"), *(metric(f"m{n}", f"m{n + 1}") for n in range(99))], "nested 32 deep"),
}


@pytest.mark.parametrize("kind", BAD_METRICS)
def test_a_bad_metric_is_left_out_of_its_group_and_is_an_error_by_name(count, tmp_path, kind):
    records, said = BAD_METRICS[kind]
    for_this_machine(tmp_path / "tables", metrics2=records)
    result = count("-M", "Faults")
    assert list(values(result)) == ["faults_per_s"]
    assert said in result.stderr and "left out bad" in result.stderr
    assert said in count("-M", "bad").check(2).stderr


@pytest.mark.parametrize("size", [6000, 60000])
def test_a_group_of_too_many_metrics_is_refused_before_any_is_worked_out(count, tmp_path, size):
    for_this_machine(tmp_path / "tables", more=[metric(f"m{n}", f"m{n - 1} + 1" if n % 30 else FAULTS, "Many")
                                                for n in range(size)])
    assert "4096 metrics at most" in count("-M", "Many").check(2).stderr


def test_references_that_double_at_each_step_cost_nothing(count, tmp_path):
    for_this_machine(tmp_path / "tables", more=[metric("m30", f"1 + 0 * {FAULTS}"),
                                                *(metric(f"m{n}", f"m{n + 1} + m{n + 1}") for n in range(30))])
    assert values(count("-M", "m0")) == {"m0": 2**30}


def test_users_formulas_have_the_whole_language(count, config):
    formulas = ["a=7 % 4 if has_event(task-clock) & #NUM_CPUS_ONLINE > 0 else no_such.event",
                "b=a + d_ratio(page-faults, 0); unit=100%; threshold=b > 2", "c=tma_deep*4 + 0*page-faults"]
    result = count("-e", "page-faults", *(word for each in formulas for word in ("-M", each)))
    assert values(result) == {"a": 3, "b": 300, "c": 2}
    assert counts(result.frames[0]["total"])["over_threshold"] == ["b"]
    assert "refers to itself" in count("-M", "a=b", "-M", "b=a").check(2).stderr
    assert "did you mean '#smt_on'" in count("-M", "a=#smt_no").check(2).stderr
    assert "unit=UNIT or threshold=FORMULA" in count("-M", "a=1; units=x").check(2).stderr
    put(config, {"presets/mine.ini": "metric = tma_calm, faults_per_s\nmetric = twice = 2*tma_busy\nhide = tma_calm\n"})
    assert values(count("-P", "mine")).keys() == {"tma_calm", "faults_per_s", "twice"}


def test_a_recording_needs_no_tables_and_takes_formulas_that_refer_to_its_metrics(count, grouptop):
    live = count("--td-level", 3, "--record", "run.rec").check()
    replayed = grouptop("--replay", "run.rec", "--format", "json", "--summary", "-M", "half=tma_busy/2")
    assert values(replayed) == values(live) | {"half": 0.375}
    assert replayed.frames[0]["tree"] == live.frames[0]["tree"]


def test_a_preset_whose_references_nest_too_deep_is_refused(grouptop, tmp_path):
    def run(depth):
        chain = "".join(f"metric = m{i + 1} = m{i} + 1\n" for i in range(depth))
        (tmp_path / "chain.ini").write_text(f"events = cs\nmetric = m0 = cs\n{chain}")
        return grouptop("-P", "./chain.ini", "--summary", "--", "true")
    assert "m32" in run(32).check().stdout
    assert "formula 'm33': references may be nested 32 deep at most" in run(33).check(2).stderr
