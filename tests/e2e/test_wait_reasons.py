"""One rule gives a wait's reason: to BPF, to /proc, and for a wait that began before grouptop did."""
import os

import pytest

from harness import as_root, counts, lab, row, workload
from waiting import by_member, thread

# None: it cannot be told, so it is under other_time and the rest are lower bounds.
REASONS = {"socket": "input_time", "poll": "input_time", "nanosleep": "sleep_time", "empty-select": "sleep_time",
           "timerfd": "sleep_time", "signalfd": "sleep_time", "futex": "futex_time", "fifo": "other_time",
           "aio": None, "uring": None, "compat": None}
PARTS = ("disk_time", "futex_time", "input_time", "sleep_time", "memory_time", "other_time")
BORN_MS = 600
WAYS = " ".join(REASONS)
WATCH = "grouptop --format json -P waits --view thread"


def check_reason(frame, name, reason):
    times, states = thread(frame, name), thread(frame, name, "states")
    assert sum(times[part] or 0 for part in PARTS) == times["blocked_time"], name
    # The last thread of a process to exit then waits for the kernel to close its files.
    waited = min(times["blocked_time"], BORN_MS * 1e6) if row(frame, name=name).get("exited") else times["blocked_time"]
    assert times[reason or "other_time"] > 0.9 * waited > frame["interval_ns"] / 4, (name, times)
    claimed = [part for part in PARTS if states[part] in ("counted", "idle")]
    assert claimed == (list(PARTS) if reason else ["other_time"]), name


def check_reasons(frame):
    for name, reason in REASONS.items():
        check_reason(frame, name, reason)


@as_root
@pytest.mark.untimed
def test_each_way_to_wait_has_its_reason_or_none(grouptop):
    [frame] = grouptop.json("-P", "waits", "--view", "thread", "--summary", "--", workload("blocked"),
                            BORN_MS, *REASONS)
    check_reasons(frame)


EVERY_PATH = f"""
    cd $(mktemp -d); add-disk
    {WATCH} --summary -o $OUT/born -- blocked {BORN_MS} {WAYS} disk; rm fifo
    blocked 60000 {WAYS} & sleep 0.3
    {WATCH} -n 1 -d 0.3 -o $OUT/earlier -p $!
    {WATCH} -n 2 -d 0.3 -o $OUT/proc -p $! --attribution thread
    mkdir /sys/fs/cgroup/ice; echo $! >/sys/fs/cgroup/ice/cgroup.procs
    {WATCH} -n 2 -d 0.5 -o $OUT/freezing -p $! -- sh -c 'echo 1 >/sys/fs/cgroup/ice/cgroup.freeze; sleep 9'
    {WATCH} -n 1 -d 0.3 -o $OUT/frozen -p $!
    kill -9 $!
"""


@lab(["alderlake", "arrowlake-newest"], EVERY_PATH)
def test_every_path_gives_the_same_reason(guest):
    for path in "born", "earlier", "proc":
        check_reasons(guest.check().json(path)[-1])
    check_reason(guest.json("born")[0], "disk", "disk_time")
    for path in "freezing", "frozen":
        check_reason(guest.json(path)[-1], "socket", "sleep_time")


@lab(["alderlake", "arrowlake-newest"], f"""
    cd /sys/fs/cgroup; echo +memory >cgroup.subtree_control; mkdir high; echo 20M >high/memory.high
    sh -c 'echo $$ >high/cgroup.procs; exec blocked 60000 hog' &
    until [ $(cat high/memory.current) -gt 24000000 ]; do sleep 0.1; done
    {WATCH} -n 3 -d 1 -o $OUT/bpf -p $!
    {WATCH} -n 3 -d 0.1 -o $OUT/proc -p $! --attribution thread
    kill -9 $!
""", apart="memory")
def test_a_cgroup_s_memory_limit_is_no_disk(guest):
    for frame in guest.check().json("bpf"):
        check_reason(frame, "hog", "memory_time")
    slept = [frame for frame in guest.json("proc") if not row(frame, name="hog")["cpu_ns"]]
    assert slept and all(thread(frame, "hog")["memory_time"] == frame["interval_ns"] for frame in slept)


@as_root
@pytest.mark.untimed
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the other entry is x86's")
def test_a_32_bit_call_from_64_bit_code_is_not_misnamed(grouptop):
    [frame] = grouptop.json("-P", "syscalls", "--view", "thread", "--summary", "--", workload("blocked"), 100, "compat")
    calls = {each["name"] for each in row(frame, name="compat")["syscalls"]}
    assert "compat_162" in calls and "sync" not in calls


@as_root
@pytest.mark.untimed
def test_the_time_of_short_calls_is_an_estimate_and_that_of_long_ones_is_not(grouptop):
    [frame] = grouptop.json("-P", "syscalls", "--summary", "--", workload("tasks"), "late", 200000, 20)
    calls = {each["name"]: each for each in frame["total"]["syscalls"]}
    assert calls["getppid"]["error_ns"] > calls["getppid"]["time_ns"] / 2 and "error_ns" not in calls["clock_nanosleep"]
    assert by_member(frame, frame["total"], "states") == {"syscall_count": "counted", "syscall_time": "scaled"}
    text = grouptop("-P", "syscalls", "--summary", "--", workload("tasks"), "calls", 20000).check().stdout
    assert [line.split()[1][0] for line in text.splitlines() if line.endswith("getppid")] == ["~"]


@pytest.mark.parametrize("source", ["auto", "thread"])
def test_user_and_system_time_of_short_bursts_are_estimates_with_an_error_that_holds(grouptop, spawn, source):
    bursts = spawn(workload("bursts"))
    frames = grouptop.json("-e", "{user_time,system_time}", "-p", bursts.pid, "--attribution", source,
                           "-n", 8, "-d", 0.1)
    times = [(counts(frame["total"]), frame["total"]["cpu_ns"]) for frame in frames]
    assert {state for entry, _ in times for state in entry["states"]} == {"scaled"}
    assert all(abs(entry["value"][0] - ran / 2) <= entry["error"][0] for entry, ran in times)


@lab(["alderlake", "arrowlake-newest"], """
    taskset -c 0 work 5 plain & taskset -c 1 work 5 plain &
    taskset -c 0 bursts & still=$!
    taskset -c 0 bursts & moved=$!
    echo $still $moved >$OUT/pids; uname -r >$OUT/release
    grouptop --format json -o $OUT/run --summary --attribution thread -e runqueue_time,blocked_time -p $still,$moved \\
        -- sh -c "sleep 0.2; taskset -p 2 $moved; sleep 0.2; taskset -p 1 $moved; sleep 0.2"
""")
def test_proc_s_waits_of_a_moved_sleeper_are_estimates_where_the_kernel_may_mix_them_up(guest):
    (frame,) = guest.check().json("run")
    still, moved = (row(frame, pid=int(pid)) for pid in guest.text("pids").split())
    doubted = "scaled" if guest.text("release").startswith("6.12") else "counted"
    assert [counts(still, group)["states"] for group in (0, 1)] == [["counted"]] * 2
    assert [counts(moved, group)["states"] for group in (0, 1)] == [[doubted]] * 2


@lab(["alderlake", "arrowlake-newest"], """
    taskset -c 1 in_step &
    for source in bpf thread; do
        grouptop --format json -o $OUT/$source -n 1 -d 1.5 -e '{user_time,system_time}' --attribution $source -p $!
    done
    kill $!
    grouptop --format json -o $OUT/launch --summary -n 1 -d 1.5 -e '{user_time,system_time}' -- taskset -c 1 in_step
""")
@pytest.mark.parametrize("source", ["bpf", "thread", "launch"])
def test_work_in_step_with_the_ticks_may_have_been_in_either_mode(guest, source):
    (frame,) = guest.check().json(source)
    entry = counts(frame["total"])
    assert frame["attribution"] == source
    assert entry["states"] == ["scaled"] * 2 and min(entry["error"]) >= sum(entry["value"]) > 0.5e9


@pytest.mark.untimed
def test_every_reason_is_a_time(grouptop):
    [frame] = grouptop.json("--summary", "-P", "waits", "--", "true")
    assert set(PARTS) < set(frame["groups"][0]["members"]) and set(frame["groups"][0]["units"]) == {"ns"}
