"""Events, the probe and presets on PMUs with known answers."""
import shlex

import pytest

import perf_encodings
from harness import counts, lab

PRESETS = ["overview", "ipc", "branch", "cache", "tlb", "frequency", "topdown", "software", "scheduler"]
SEVEN = "cycles,instructions,branches,cache-references,cache-misses,ref-cycles,branch-misses"
# The first lines of the file; the host tests take them all.
TYPED_CASES = [case for case in perf_encodings.CASES if not case.get("all_excludes")]
EXPLAIN = "grouptop --explain --format json"
SUMMARY = "grouptop --format json --summary"


def instances(explained, group=0):
    found = {instance["pmu"]: instance for instance in explained["groups"][group]["instances"]}
    assert found
    return found


def counters(explained):
    return {each["pmu"]: (each["cpus"], each["counters"]) for each in explained["machine"]["core_types"]}


def metrics(frame, pmu):
    return {name: value for entry in frame["total"]["counts"] if entry["pmu"] == pmu
            for name, value in entry["metrics"].items()}


@lab("plain", f"{EXPLAIN} {shlex.join(perf_encodings.arguments(TYPED_CASES))}")
def test_strings_resolve_as_perf_resolved_them(guest):
    perf_encodings.assert_same_as_perf(guest.check().frames[0], TYPED_CASES)


@lab("plain", f"{EXPLAIN} -e '{{INST_RETIRED:ANY_P,inst_retired.any_p:u,nhm::L2_RQSTS:MISS,cpu/UOPS_ISSUED.ANY/}}'")
def test_libpfm4_names_of_this_cpu(guest):
    instance = instances(guest.check().frames[0])["cpu"]
    assert [member["attr"]["config"] for member in instance["members"]] == ["0xc0", "0xc0", "0xaa24", "0x10e"]
    assert instance["runs"] and instance["reason"] is None


@lab("hybrid", f"{EXPLAIN} -e '{{{SEVEN}}},{{{SEVEN}}}:W,{{instructions,slots,topdown-retiring}},topdown-retiring'")
class TestHybridGroups:
    def test_counters_that_run_together(self, guest):
        assert counters(guest.check().frames[0]) == {"cpu_core": ("0-1", 8), "cpu_atom": ("2-3", 6)}

    def test_a_group_one_too_large_names_the_member(self, guest):
        on = instances(guest.frames[0])
        assert on["cpu_core"]["runs"] and not on["cpu_atom"]["runs"]
        assert "not fit on cpu_atom: the kernel refused its 7th member, 'branch-misses'" in on["cpu_atom"]["reason"]

    def test_a_weak_group_is_split_visibly(self, guest):
        explained = guest.frames[0]
        assert [group["members"] for group in explained["groups"][1:3]] == [SEVEN.split(",")[:6], ["branch-misses"]]
        assert all(instance["runs"] for group in (1, 2) for instance in instances(explained, group).values())
        assert any("is split" in note for note in explained["notes"])

    @pytest.mark.parametrize("group, big, small", [
        (3, ["slots", "instructions", "topdown-retiring"], ["instructions", "topdown-retiring"]),
        (4, ["slots", "topdown-retiring"], ["topdown-retiring"])])
    def test_slots_leads_on_big_cores_only(self, guest, group, big, small):
        on = instances(guest.frames[0], group)
        assert [[member["event"] for member in on[pmu]["members"]] for pmu in on] == [big, small]
        assert on["cpu_core"]["runs"] and on["cpu_atom"]["runs"]
        assert len(guest.frames[0]["obstacles"]) == 1


@lab("hybrid", f"""
    echo 4 >/sys/module/labpmu/parameters/stolen
    {EXPLAIN} -e '{{cycles,instructions,branches}},{{cycles,instructions,branches}}:D'
    echo 0 >/sys/module/labpmu/parameters/stolen
    {EXPLAIN} -e '{{cycles,cycles,cycles,cycles,cycles,cycles}},instructions:D'
""")
def test_explain_tells_a_group_that_opens_and_never_runs(guest):
    stolen, pinned = guest.check().frames
    assert counters(stolen) == {"cpu_core": ("0-1", 4), "cpu_atom": ("2-3", 2)}
    assert instances(stolen, 1)["cpu_core"]["runs"]
    assert not instances(stolen, 1)["cpu_atom"]["runs"]
    assert "something else holds counters" in instances(stolen, 1)["cpu_atom"]["reason"]
    assert instances(pinned)["cpu_core"]["runs"]
    assert "pinned groups (:D) leave too few" in instances(pinned)["cpu_atom"]["reason"]


@lab("hybrid", f"{SUMMARY} -e '{{L1-dcache-load-misses,cycles:pp,faults}}' -- taskset 4 fixed arithmetic 1")
def test_a_member_that_one_type_lacks_leaves_the_rest_counting(guest):
    frame, = guest.check().frames
    assert counts(frame["total"], pmu="cpu_atom")["states"] == ["unsupported", "counted", "counted"]
    assert "no such event on cpu_atom: cannot count L1-dcache-load-misses" in guest.stderr
    assert ":p is dropped" in guest.stderr


@lab("three", f"{EXPLAIN} -e cycles")
def test_three_core_types(guest):
    explained, = guest.check().frames
    assert list(counters(explained).items()) == [("cpu_core", ("0,3", 8)), ("cpu_atom", ("1,4", 6)),
                                                 ("cpu_lowpower", ("2", 6))]
    assert [instance["runs"] for instance in instances(explained).values()] == [True] * 3


@lab("arm", f"{EXPLAIN} -e '{{{','.join(['cycles'] * 8)}}},{{cycles,inst_retired}}'")
def test_arm_would_open_a_group_one_too_large(guest):
    explained, = guest.check().frames
    assert counters(explained) == {"armv8_cortex_a53": ("0-1", 7), "armv8_cortex_a72": ("2-3", 7)}
    assert all("its 8th member" in instance["reason"] for instance in instances(explained).values())
    assert explained["groups"][1]["metrics"] == ["ipc"]


@lab("none", f"""
    {SUMMARY} -- true >$OUT/default 2>$OUT/notices
    grouptop -b -e '{{cycles,instructions}},branches,r1a8,cpu/event=0x3c/' -- true
""")
def test_no_pmu_is_said_once_without_permission_advice(guest):
    assert guest.json("default")[0]["groups"][0]["name"] == "{task-clock,page-faults,context-switches,cpu-migrations}"
    assert "no hardware PMU" in guest.text("notices")
    assert guest.check(1).stderr.count("no hardware PMU") == 1 and "paranoid" not in guest.stderr


EVERY_PRESET = f"""
    for preset in {' '.join(PRESETS)}; do
        {SUMMARY} -P $preset -- sh -c 'taskset 1 fixed arithmetic 1; taskset 4 fixed arithmetic 1' \\
            >$OUT/$preset 2>$OUT/$preset.notices
        echo $? >$OUT/$preset.status
    done
"""


@lab(["hybrid", "plain", "arm", "none"], EVERY_PRESET)
def test_every_preset_counts_or_says_which_part_it_cannot(guest):
    for preset in PRESETS:
        notices = guest.text(f"{preset}.notices")
        if guest.machine == "none" and preset not in ("software", "scheduler"):
            assert guest.text(f"{preset}.status") == "1\n" and "no hardware PMU" in notices
            continue
        assert guest.text(f"{preset}.status") == "0\n", notices
        frame, = guest.json(preset)
        for number, group in enumerate(frame["groups"]):
            states = counts(frame["total"], number)["states"]
            # runqueue_time is no perf event: whether it is there is the source's matter, not the preset's.
            lacking = [member for member, state in zip(group["members"], states)
                       if state == "unsupported" and member != "runqueue_time"]
            assert "denied" not in states and len(lacking) < len(states)
            assert not lacking or f"preset '{preset}' cannot count" in notices
            assert all(member in notices or " more" in notices for member in lacking)


@lab("hybrid", EVERY_PRESET)
@pytest.mark.parametrize("preset, pmu, expected", [
    ("topdown", "cpu_core", {"retiring": 40, "bad_spec": 10, "fe_bound": 20, "be_bound": 30}),
    ("topdown", "cpu_atom", {"retiring": 25, "bad_spec": 15, "fe_bound": 20, "be_bound": 40}),
    ("branch", "cpu_core", {"branch_miss_pct": 1, "branch_mpki": 2}),
    ("branch", "cpu_atom", {"branch_miss_pct": 5, "branch_mpki": 10}),
    ("overview", "cpu_atom", {"ipc": 1, "cache_mpki": 5, "branch_mpki": 10}),
    ("cache", "cpu_core", {"cache_miss_pct": 10, "cache_mpki": 1, "l1d_mpki": 12.5, "llc_mpki": 0.5}),
    ("frequency", "cpu_core", {"ghz": 4, "gips": 8}),
    ("frequency", "cpu_atom", {"ghz": 2, "gips": 2})])
def test_presets_give_the_known_rates(guest, preset, pmu, expected):
    found = metrics(guest.json(preset)[0], pmu)
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.02)


PER_TYPE = f"""
    cat >per-type.ini <<END
events = {{cycles,instructions}}
[core cpu_atom]
metric = ips = instructions/elapsed
metric = pct = cycles/instructions*100
[otherwise]
metric = ips = instructions/elapsed
metric = pct = instructions/cycles*100
END
    {SUMMARY} -P ./per-type.ini -a --view socket -- sh -c '
        taskset -c 0 tasks spin 300 & taskset -c 2 tasks spin 300; wait'
    {SUMMARY} -P ./per-type.ini -a --view socket -d 0.5 -n 1
"""


@lab("hybrid", PER_TYPE)
def test_formulas_given_for_each_type_merge_on_a_row_that_has_both(guest):
    """Two big CPUs count 8 instructions a nanosecond each and two small ones 2, busy or not."""
    busy, idle = guest.check().frames
    for each in busy["total"], *busy["rows"], idle["total"], *idle["rows"]:
        merged, big, small = (counts(each, pmu=pmu)["metrics"] for pmu in ("all", "cpu_core", "cpu_atom"))
        assert merged["ips"] == pytest.approx(big["ips"] + small["ips"]) == pytest.approx(20e9, rel=0.05)
        assert (big["pct"], small["pct"]) == pytest.approx((200, 100), rel=0.02)
        assert small["pct"] - 1 < merged["pct"] < big["pct"] + 1
    assert 110 < counts(busy["total"])["metrics"]["pct"] < 190


@lab("hybrid", EVERY_PRESET)
def test_merged_topdown_weighs_the_types_by_their_slots(guest):
    frame, = guest.json("topdown")
    big = counts(frame["total"], pmu="cpu_core")["value"][0]
    small = 5 * counts(frame["total"], pmu="cpu_atom")["value"][1]
    assert metrics(frame, "all")["retiring"] == pytest.approx((40 * big + 25 * small) / (big + small), rel=0.005)
