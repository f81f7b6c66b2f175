"""The top-down tree, packing, and the power and memory presets on real drivers, against the known answers."""
import re

import pytest

from harness import counts, lab, row
from silicon import entry_name, metrics

approx = pytest.approx
GROUPTOP = """
    g() { taskset -c 1 grouptop --tables /lab/bin/tables --format json --summary "$@"; }
"""
LEVEL_1 = ["tma_retiring", "tma_bad_speculation", "tma_frontend_bound", "tma_backend_bound"]
SOURCES = {"launch": "", "bpf": "--attribution bpf --view thread", "thread": "--attribution thread --view thread",
           "cpu": "-C 0,2 --view cpu"}


def states(of_row, pmu):
    return {name: state for entry in of_row["counts"] if entry["pmu"] == entry_name(pmu)
            for name, state in entry["metric_states"].items()}


MOVING = "work 1.2 memory@0:300 memory@2:300"
# An idle CPU's counts are the kernel's, so those of whole CPUs are known only while they are busy.
# grouptop has CPU 1, where its work is in step with the rotation.
BOTH = "sh -c 'work 1 memory@0 & work 1 memory@2; wait'"
TREES = "".join(f"""
    g --topdown --td-level 6 {flags} -- {BOTH if source == "cpu" else MOVING} >$OUT/{source} || exit"""
                for source, flags in SOURCES.items())
# A task's shares are exact only while it is seldom switched out, so nothing may preempt it.
WHOLE = lab("alderlake", GROUPTOP + "chrt -f -p 1 $$" + TREES, needs=["tables", "chrt"], timeout=300)


@WHOLE
@pytest.mark.parametrize("source", SOURCES)
def test_the_whole_tree_fits_on_every_source_and_is_right_on_each_core_type(guest, source):
    [frame] = guest.check().json(source)
    big, small = (row(frame, cpu=cpu) if source == "cpu" else row(frame, name="work") for cpu in (0, 2))
    assert (frame["attribution"], frame["notices"]) == (source, [])
    assert max(node["level"] for node in frame["tree"]) == 6
    names = [*LEVEL_1, "tma_memory_bound"]
    assert list(metrics(big, "cpu_core", names).values()) == approx([10, 4, 6, 80, 60], abs=1.5)
    assert {states(big, "cpu_core")[name] for name in names} == {"counted"}
    assert list(metrics(small, "cpu_atom", LEVEL_1).values()) == approx([5, 4, 6, 85], abs=1.5)
    for pmu, found in ("cpu_core", big), ("cpu_atom", small):
        nodes = [node["name"] for node in frame["tree"] if pmu in node["pmus"]]
        assert len(nodes) > 25 and None not in metrics(found, pmu, nodes).values()


@WHOLE
def test_a_thread_on_both_types_has_their_mean_and_impossible_shares_are_named(guest):
    total = guest.json("bpf")[0]["total"]
    assert metrics(total, "cpu", ["tma_backend_bound"]) == approx({"tma_backend_bound": 82.5}, abs=1.5)
    marked = 0
    for entry in total["counts"]:
        beyond = [name for name, value in entry["metrics"].items() if value and not -0.5 <= value <= 100.5]
        assert entry.get("impossible", []) == beyond
        marked += len(beyond)
    assert marked, "the lab's made-up rates give some"
    assert {"tma_backend_bound", "tma_memory_bound"} <= set(counts(total, 0, "cpu_core")["over_threshold"])
    assert "tma_frontend_bound" not in counts(total, 0, "cpu_core")["over_threshold"]


PACKED = lab(["alderlake", "sapphirerapids", "skylake", "zen4"], GROUPTOP + """
    [ -d /lab/bin/tables/x86/amdzen4 ] && prefix=Pipeline || prefix=Topdown
    g -M ${prefix}L1 -- work 0.4 memory@0 >$OUT/level-1
    g -M ${prefix}L1,${prefix}L2 -- work 0.4 memory@0 >$OUT/level-2
    grouptop --tables /lab/bin/tables --explain --format json --td-level 6 >$OUT/explained
    sysctl -q kernel.perf_event_paranoid=2
    taskset -c 1 as-user grouptop --tables /lab/bin/tables --format json --summary --td-level 2 -- \\
        work 0.4 memory@0 >$OUT/user
""", needs=["tables"])


@PACKED
def test_packed_groups_run_beside_the_watchdog_and_keep_inputs_together(guest):
    [explained] = guest.check().json("explained")
    assert explained["permissions"]["nmi_watchdog"]
    assert {instance["runs"] for group in explained["groups"] for instance in group["instances"]} == {True}
    for name in "level-1", "level-2":
        [frame] = guest.json(name)
        assert frame["notices"] == []
        if guest.machine in ("alderlake", "sapphirerapids"):
            pmu = "cpu_core" if guest.machine == "alderlake" else "cpu"
            assert set(states(frame["total"], pmu).values()) - {"unsupported"} == {"counted"}
            assert not any("crossing_metrics" in group for group in frame["groups"])
        backend = "backend_bound" if guest.machine == "zen4" else "tma_backend_bound"
        assert metrics(frame["total"], "cpu", [backend])[backend] == approx(80, abs=2.5)


@PACKED
def test_a_plain_user_gets_the_tree_in_user_mode(guest):
    [frame] = guest.json("user")
    name = "retiring" if guest.machine == "zen4" else "tma_retiring"
    assert metrics(frame["total"], "cpu", [name])[name] == approx(10, abs=0.5)


TEXT = lab("alderlake", """
    grouptop --tables /lab/bin/tables --summary --topdown --td-level 2 --record $OUT/run.rec -- \\
        work 0.4 memory@0:200 memory@2:200 >$OUT/tree
    grouptop --tables /lab/bin/tables --format json --summary \\
        -M 'share=tma_memory_bound/tma_backend_bound; unit=100%' \\
        -- work 0.2 memory@0 >$OUT/referred
    grouptop --format json --summary --td-level 1 -- work 0.2 memory@0 >$OUT/no-tables
""", needs=["tables"])


@TEXT
def test_batch_mode_prints_the_tree_and_a_recording_has_it_with_no_tables(guest, grouptop):
    text = guest.check().text("tree")
    assert re.search(r"\d+ work +cpu_core (49|5[01])% +cpu_atom (49|5[01])%\n", text)
    assert re.search(r"\n▾ Back end +(79|80)\.\d █+ +~8[45]\.\d █+ +tma_backend_bound\n", text)
    assert re.search(r"\n  ▸ Memory +(59|60)\.\d █+ ◂ +tma_memory_bound\n", text)
    assert "tma_dram_bound" not in text
    replayed = grouptop("--replay", "-", "--summary", "--topdown", "--td-level", 2, input=guest.files["run.rec"])
    assert replayed.check().stdout == text


@TEXT
def test_a_formula_that_refers_to_the_vendors_brings_their_events(guest):
    assert metrics(guest.json("referred")[0]["total"], "cpu_core", ["share"]) == approx({"share": 75}, abs=1)


@TEXT
def test_the_first_level_needs_no_tables(guest):
    assert metrics(guest.json("no-tables")[0]["total"], "cpu_core", ["be_bound"]) == approx({"be_bound": 80}, abs=1.5)


SCREEN = lab("alderlake", r"""
    work 100 memory@0:200 memory@2:100 &
    for size in 80x24 160x40; do
        drive $size wait:COMMAND keys:D wait:DRAM sleep:1.3 snap:$size keys:c sleep:0.1 snap:counted-$size keys:q \
            keys:k keys:k keys:k sleep:0.1 keys:$'\033[H' keys:$'\r' wait:Heavy snap:opened-$size \
            keys:p wait:samples snap:profile-$size keys:p wait:Top-down keys:D wait:cache_mpki \
            snap:back-$size keys:q -- taskset -c 1 grouptop --tables /lab/bin/tables -d 0.6 -p $! || exit
    done
""", needs=["tables"], timeout=200)


@SCREEN
@pytest.mark.parametrize("size", ["80x24", "160x40"])
def test_the_screen_opens_along_the_bottleneck_and_counts_only_that(guest, size):
    text = "\n".join(guest.check().screens[size].lines)
    assert re.search(r"\n▾ Back end +(7[89]|80)\.\d █+ +~?8[345](\.\d)? █", text)
    assert re.search(r"\n  ▾ Memory +(5[89]|60)\.\d █", text)
    assert "▸ Front end" in text and "Fetch latency" not in text and "following the bottleneck" in text
    counted = " ".join(guest.screens[f"counted-{size}"].lines)
    assert "tma_memory_bound_group" in counted and "frontend" not in counted


@SCREEN
@pytest.mark.parametrize("size", ["80x24", "160x40"])
def test_a_node_is_opened_by_hand_and_profiled_on_its_own_event(guest, size):
    opened, profile, back = (guest.screens[f"{name}-{size}"] for name in ("opened", "profile", "back"))
    assert "▾ Retiring" in opened and "following" not in opened and "Memory" in opened
    [event] = re.findall(r"p:profile on (\S+)", "\n".join(opened.lines))
    assert "retir" in event and event in profile
    assert "[Top-down]" in opened and "[Top-down]" not in back and "cache_mpki" in back


POWER = lab(["lunarlake", "zen4", "sapphirerapids"], """
    taskset -c 0 grouptop --format json --summary -a --view socket -P power -P memory -- work 1 memory >$OUT/sockets
    taskset -c 0 grouptop --format json --summary --view thread -P power -P memory -- work 0.5 memory >$OUT/tasks
    taskset -c 0 work 100 memory &
    drive 80x24 wait:COMMAND sleep:1.4 snap:header keys:q -- taskset -c 0 grouptop -P power -P memory
""")
GB_A_SECOND = 80e6 * 64 / 1e9


@POWER
def test_watts_and_bandwidth_are_the_known_ones(guest):
    [sockets], [tasks] = guest.check().json("sockets"), guest.json("tasks")
    known = {"package_watts": 25, "minstr_per_joule": 2000 / 25}
    if guest.machine == "sapphirerapids":
        known = {"package_watts": 25, "dram_watts": 3}
        assert metrics(row(sockets, id=1), "cpu", ["package_watts", "c6_pct"]) == approx(
            {"package_watts": 10, "c6_pct": 100}, rel=0.03)
        assert ["no PMU for this CPU's memory controllers" in notice for notice in sockets["notices"]] == [True]
    else:
        known |= {"read_gb_per_s": GB_A_SECOND, "write_gb_per_s": GB_A_SECOND / 2}
        known |= {"c6_pct": 75} if guest.machine == "lunarlake" else {}
        assert sockets["notices"] == []
    per_joule = known.pop("minstr_per_joule", None)
    assert metrics(row(sockets, id=0), "cpu", known) == approx(known, rel=0.03)
    if per_joule:
        assert metrics(tasks["total"], "cpu", ["minstr_per_joule"])["minstr_per_joule"] == approx(per_joule, rel=0.05)
    assert metrics(row(tasks, name="work"), "cpu", ["llc_misses_per_s"]) == approx({"llc_misses_per_s": 64e6}, rel=0.05)


@POWER
def test_the_header_has_those_that_the_machine_has(guest):
    header = " ".join(guest.screens["header"].lines[:3])
    if guest.machine == "sapphirerapids":
        assert re.search(r"pkg 3[45]\.\d W +dram [56]\.\d+ W", header) and "GB/s" not in header
    else:
        assert re.search(r"pkg 2[45]\.\d W +read [45]\.\d+ GB/s +write 2\.\d+ GB/s", header)


# The change of phase may spoil one window between two reads, of up to 30 ms. That is 1.3 points of this run.
@lab("alderlake", """
    for phases in 'memory:600 compute:600' 'compute:600 memory:600' 'memory:7 compute:7'; do
        for how in '--attribution bpf --sort cpu' '' '--attribution thread --view thread -d 0.1'; do
            NAP_US=150 taskset -c 1 grouptop --topdown --summary --format json $how -- taskset -c 0 work 1.2 $phases
        done
    done
    as-user taskset -c 0 grouptop --topdown --summary --format json --strict -- work 0.2 exact
""", paranoid=2)
def test_the_shares_of_a_task_that_switches_often_do_not_drift(guest):
    *frames, steady = guest.check().frames
    for at in range(0, len(frames), 3):
        exact, launch, by_thread = (counts(frame["total"], pmu="cpu_core") for frame in frames[at:at + 3])
        truth = exact["metrics"]["retiring"]
        assert truth == pytest.approx(44, abs=2) and launch["metric_states"]["retiring"] == "scaled"
        assert abs(launch["metrics"]["retiring"] - truth) < min(launch["metric_errors"]["retiring"], 2) < 10
        assert by_thread["metrics"]["retiring"] == pytest.approx(truth, abs=3)
    assert counts(steady["total"], pmu="cpu_core")["metric_states"]["retiring"] == "counted"
