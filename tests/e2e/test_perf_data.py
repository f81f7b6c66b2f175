"""--replay on perf's own files: those that perf records, those with known contents, and damaged ones."""
import os
import random
import re
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, as_root, counts, lab, row, workload
from harness.perf_data import (READ, SOFTWARE, USUAL, WRITE_BACKWARD, Event, PerfData, detailed, hybrid, record, seeds,
                               words)
from harness.profiles import folded, path_share, share, symbol

pytestmark = pytest.mark.untimed
STEPS = workload("profile_steps")
REPORT = ["--stdio", "--group", "--no-children", "--no-inline", "-g", "none", "--sort", "symbol", "-F", "period,symbol"]


def replay(grouptop, content, *args, status=0):
    Path(grouptop.processes.cwd, "perf.data").write_bytes(content)
    return grouptop("--replay", "perf.data", "--format", "json", *args).check(status)


def periods_of(report):
    """From `perf report`: each symbol's periods, through all events."""
    periods = {}
    for numbers, name in re.findall(r"^((?: +\d+)+) +\[.\] (\S+)", report, re.M):
        more = list(map(int, numbers.split()))
        periods[name] = [a + b for a, b in zip(periods.get(name, [0] * len(more)), more)]
    return periods


def check_against_perf(frame, report, functions):
    theirs = periods_of(report)
    assert frame["total"]["self"] == [sum(column) for column in zip(*theirs.values())]
    for name in functions:
        assert symbol(frame, name)["self"] == theirs[name], name


@as_root
@pytest.mark.parametrize("options", [
    "-e {cpu-clock,page-faults} -g", "-e {cpu-clock,page-faults}:S --per-thread -T",
    "-e cpu-clock -F 499 --call-graph dwarf -z --buildid-mmap", "-e syscalls:sys_enter_clock_gettime",
])
def test_totals_and_functions_are_those_of_perf_report(grouptop, processes, options):
    processes.run("unshare", "-m", "perf", "record", "-q", "-N", "--no-bpf-event", *options.split(), "-o", "perf.data",
                  STEPS, "spin:60", "fault:400").check()
    [frame] = grouptop.json("--replay", "perf.data")
    check_against_perf(frame, processes.run("perf", "report", "-i", "perf.data", *REPORT).check().stdout,
                       ["only_spins", "only_faults"] if "cpu-clock" in options else [])
    assert frame["sampling"][0]["estimated"][-1] == (":S" in options)
    assert frame["groups"][0]["members"][0].startswith(options.split()[1].strip("{").split(",")[0])


@as_root
def test_a_pipe_with_stack_copies_has_whole_stacks_and_the_kernel_s_names(grouptop, processes, tmp_path):
    program = tmp_path / "steps"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-O1", "-o", program, ROOT / "tests/workloads/profile_steps.c"], check=True)
    perf = processes.start("perf", "record", "-q", "--no-bpf-event", "--buildid-mmap", "-e", "cpu-clock", "-F", 499,
                           "--call-graph", "dwarf", "-o", "-", "--", program, "fault:150", stdout=subprocess.PIPE)
    stacks = folded(grouptop("--replay", "-", "--format", "folded", stdin=perf.stdout).check().stdout)
    faulting = {stack: cost for stack, cost in stacks.items() if "only_faults" in stack}
    assert {stack[0] for stack in faulting} == {"_start"} and path_share(faulting, "main", "run_step") == 100
    assert path_share(faulting, "handle_mm_fault") > 5


@as_root
def test_names_come_only_from_a_file_with_the_same_build_id(grouptop, processes, tmp_path):
    program = tmp_path / "program"
    program.write_bytes(workload("hot_lines").read_bytes())
    program.chmod(0o755)
    for name, option in ("cached", "-q"), ("without", "-B"):
        processes.run("perf", "record", "-q", "--no-bpf-event", "--no-buildid-mmap", option, "-e", "cpu-clock:u",
                      "-o", name, program, 50).check()

    def named(file, **options):
        [frame] = grouptop.json("--replay", file, **options)
        return share(frame, "two_lines") > 50, " ".join(frame["notices"])

    assert named("cached", env={"HOME": "/"})[0]
    has_names, notices = named("without")
    assert not has_names and "--buildid-mmap" in notices
    program.unlink()
    program.write_bytes(STEPS.read_bytes())
    assert named("cached")[0]
    has_names, notices = named("cached", env={"HOME": "/"})
    assert not has_names and "program has no names" in notices


@lab("alderlake", f"""
    for modifier in u uS; do
        perf record -q --no-bpf-event -c 1000003 -e "{{cycles,instructions}}:$modifier" -o $modifier.data -- \\
            work 0.2 memory@0:50 compute@2:50 || exit
        grouptop --replay $modifier.data --format json >$OUT/$modifier
        perf report -i $modifier.data {" ".join(REPORT)} >$OUT/$modifier.report
    done
""", needs=["perf"])
@pytest.mark.parametrize("modifier", ["u", "uS"])
def test_each_core_type_of_a_hybrid_has_perf_s_answer(guest, modifier):
    [frame] = guest.check().json(modifier)
    reports = {name: text for text in guest.text(f"{modifier}.report").split("# Samples:")[1:]
               for name in re.findall("cpu_core|cpu_atom", text)[:1]}
    assert len(frame["groups"]) == 1 and len(reports) == 2
    for at, (pmu, function) in enumerate([("cpu_core", "memory"), ("cpu_atom", "compute")]):
        theirs = periods_of(reports[pmu])
        assert frame["total"]["pmus"][at]["self"] == [sum(column) for column in zip(*theirs.values())]
        assert symbol(frame, function)["pmus"][at]["self"] == theirs[function]


@pytest.mark.parametrize("form, compressed", [("as_file", False), ("as_pipe", False), ("as_file", True),
                                              ("as_pipe", "padded")])
def test_the_groups_of_two_core_types_are_one_again(grouptop, form, compressed):
    [frame] = replay(grouptop, getattr(hybrid(), form)(compressed)).frames
    assert [group["members"] for group in frame["groups"]] == [["cycles", "instructions"]]
    assert [(each["pmu"], each["self"], each["metrics"]["ipc"]) for each in frame["total"]["pmus"]] == [
        ("cpu_core", [30000, 90000], 3), ("cpu_atom", [20000, 10000], 0.5)]
    assert (frame["samples"], frame["interval_ns"]) == (50, 3e9)
    assert {each["object"] for each in frame["symbols"] if each["self"][0]} == {"program"}


@pytest.mark.parametrize("args, cycles", [
    ("-p small", 20000), ("-p 100", 50000), ("-t 100", 30000), ("-C 0", 30000), ("--from 2", 20000),
    ("--to 0.5", 5000), ("--from 2 -p small", 10000),
])
def test_scopes_and_times_narrow_it(grouptop, args, cycles):
    [frame] = replay(grouptop, hybrid().as_file(), *args.split()).frames
    assert (frame["total"]["self"][0], frame["sampling"][0]["states"][0]) == (cycles, "counted")


def test_what_the_file_does_not_say_is_not_0(grouptop, tmp_path):
    assert [frame["total"]["self"][0] for frame in replay(grouptop, hybrid().as_file(), "-d", 1).frames] == [
        10000, 20000, 20000]
    for scope, lack in ("-G/", "cgroups"), ("-uroot", "users"):
        assert f"does not tell {lack} apart" in grouptop("--replay", "perf.data", scope).check(2).stderr
    grouptop("--replay", "perf.data", "--record", "a.rec").check()
    [frame] = grouptop.json("--replay", "a.rec", "--summary")
    small = row(frame, name="small")
    assert counts(small)["value"] == [20000, 10000]
    assert {frame["unix_ns"], small["cpu_ns"], counts(small)["coverage"], counts(small)["running_ns"]} == {None}
    page = grouptop("--replay", "perf.data", "--format", "html").check().stdout
    assert 'class="flame"' in page and "small" in page and "1970" not in page


def test_the_screen_opens_on_the_profile_with_the_processes_behind_it(terminal, tmp_path):
    (tmp_path / "perf.data").write_bytes(hybrid().as_file())
    shown = terminal("--replay", "perf.data", size=(120, 24))
    assert "totals of 0:00 to 0:03" in shown.wait("FUNCTION").lines[0]
    shown.press("Esc")
    assert re.search(r"100 big +n/a", shown.wait("COMMAND").text)


def test_weights_are_a_member_and_empty_branches_are_none(grouptop):
    [frame] = replay(grouptop, detailed().as_file()).frames
    assert (frame["groups"][0]["members"], frame["total"]["self"]) == (["loads", "weight"], [2000, 7])
    assert [(branch["records"], branch["mispredicted"]) for branch in frame["branches"]] == [(3, 1)]


def test_after_a_loss_a_group_s_total_holds_and_a_period_s_is_a_lower_bound(grouptop):
    read, plain, throttled = hybrid(), detailed(), detailed()
    read.lost(450, 2)
    plain.lost(1.5, 2)
    throttled.throttle(1.5)
    [frame] = replay(grouptop, read.as_file()).frames
    assert (frame["lost"], frame["total"]["self"][0], frame["sampling"][0]["states"][0]) == (2, 50000, "counted")
    assert symbol(frame, "[lost]")["self"][0] >= 1000
    for file, mishap in (plain, "lost"), (throttled, "throttled"):
        [frame] = replay(grouptop, file.as_file()).frames
        assert frame[mishap] and (frame["total"]["self"][0], frame["sampling"][0]["states"][0]) == (2000, "partial")


def test_a_loss_is_told_with_a_later_time_than_the_sample_that_spans_it(grouptop):
    faults = Event("page-faults", 2, 1, SOFTWARE, USUAL | READ, period=1)
    file = PerfData([faults])
    file.sample(faults, 1, counts=[(faults, 1)])
    file.lost(50.001, 999)
    file.sample(faults, 50, counts=[(faults, 1001)])
    file.sample(faults, 51, counts=[(faults, 1002)])
    [frame] = replay(grouptop, file.as_file()).frames
    assert (frame["total"]["self"], symbol(frame, "[lost]")["self"]) == ([1002], [1000])


def test_rings_that_were_overwritten_give_a_lower_bound(grouptop):
    file = ticking(3)
    file.events[0].flags = WRITE_BACKWARD
    [frame] = replay(grouptop, file.as_file()).frames
    assert frame["sampling"][0]["states"] == ["partial"] and "--overwrite" in " ".join(frame["notices"])


def ticking(samples):
    clock = Event("cpu-clock", 0, 1, SOFTWARE)
    file = PerfData([clock])
    for n in range(samples):
        file.sample(clock, n)
    return file


@pytest.mark.parametrize("form", ["as_file", "as_pipe"])
def test_a_file_that_is_cut_gives_its_whole_records_and_a_message(grouptop, form):
    file = ticking(10)
    content = getattr(file, form)()
    result = replay(grouptop, content[:content.index(file.records[7]) + 20], status=1)
    [frame] = result.frames
    assert (frame["total"]["self"], frame["sampling"][0]["states"]) == ([7000], ["partial"])
    assert "cut short" in result.stderr


def with_record(content):
    file = ticking(0)
    file.records.append(content)
    return file.as_pipe()


@pytest.mark.parametrize("content, message", [
    (with_record(record(70, words(1)) + record(71, words(16, 0, 0, 0, 0)) + bytes(16)), "a hardware trace"),
    (with_record(record(76, words(0, 0, 0, 0, 0))), "perf stat record"), (ticking(0).as_file(), "has no samples"),
    (b"2ELIFREP" + bytes(200), "big-endian"), (b"PERFILE2" + bytes(200), "damaged in its header"),
    (with_record(record(81, b"no zstd.")), "damaged at byte"),
], ids=["trace", "stat", "empty", "big-endian", "header", "zstd"])
def test_what_cannot_be_shown_is_named(grouptop, content, message):
    result = replay(grouptop, content, status=1)
    assert not result.stdout and message in result.stderr


@pytest.mark.parametrize("name", seeds())
def test_changed_bytes_do_no_harm(grouptop, tmp_path, name):
    draw, statuses = random.Random(name), set()
    for _ in range(25):
        content = bytearray(seeds()[name])
        for _ in range(draw.randint(1, 4)):
            content[draw.randrange(8, len(content))] ^= 1 << draw.randrange(8)
        (tmp_path / "perf.data").write_bytes(content)
        statuses.add(grouptop("--replay", "perf.data", "--format", draw.choice(["json", "html"])).status)
    assert statuses <= {0, 1}


# Other projects' files from physical CPUs, which docs/testing.md lists. The answers are perf's.
REAL = {
    "simpleperf-leader-sampling": {"samples": 12, "total": [2034455, 2048526]},
    "skx-group-pipe": {"samples": 21, "total": [540774, 588431]},
    "raptorlake-hybrid": {"samples": 7, "total": [7048948], "pmus": [[7048948], [0]]},
    "haswell-pebs-group-lost": {"lost": 2, "total": [97 * 20003, 80 * 20003, 14 * 20003]},
    "sandybridge-throttled": {"samples": 9036 + 5944, "throttled": 68},
    "skylake-lbr": {"samples": 13, "records": 416 - 29, "mispredicted": 21},
    "zen4-lbr": {"samples": 8, "records": 128, "mispredicted": 9},
    "skx-pebs-load-latency": {"samples": 14, "total": [140126, 1725]},
    "cortex-a72-zstd": {"samples": 8, "total": [2201546]},
}

if "REAL_PERF_DATA" in os.environ:
    @pytest.mark.parametrize("name", REAL)
    def test_files_from_physical_cpus_give_perf_s_answer(grouptop, name):
        [frame] = grouptop.json("--replay", Path(os.environ["REAL_PERF_DATA"], f"{name}.data").resolve())
        found = {**frame, "total": frame["total"]["self"],
                 "pmus": [each["self"] for each in frame["total"].get("pmus", [])],
                 **{key: sum(each[key] for each in frame.get("branches", [])) for key in ("records", "mispredicted")}}
        assert {key: found[key] for key in REAL[name]} == REAL[name]
