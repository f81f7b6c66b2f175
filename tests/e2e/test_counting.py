"""Exact counts on this machine's kernel, from each source."""
import json
import os
import resource
import subprocess

import pytest

from counting import CALLS, TASKS, Obedient, Watching, summed, value
from harness import GROUPTOP, as_root, counts, row

pytestmark = as_root
BOTH = pytest.mark.parametrize("source", ["bpf", "thread"])


@pytest.mark.parametrize("options, source", [
    ([], "bpf"),
    (["--summary"], "launch"),
    (["--attribution", "thread"], "launch"),
    (["--attribution", "thread", "--view", "thread"], "thread"),
    (["--attribution", "thread", "--view", "cpu"], "launch"),
    (["--summary", "--view", "thread"], "bpf"),
])
def test_a_command_is_counted_exactly(grouptop, options, source):
    frames = grouptop.json("-e", CALLS, "-I", "10", *options, "--", TASKS, "calls", 123457)
    assert {frame["attribution"] for frame in frames} == {source}
    assert {counts(frame["total"])["state"] for frame in frames} <= {"counted", "idle"}, frames
    assert sum(value(frame["total"]) for frame in frames) == summed(frames) == 123457, json.dumps(frames)


@pytest.mark.parametrize("source", ["bpf", "thread"])
def test_a_command_is_counted_from_its_exec(grouptop, source):
    frames = grouptop.json("-e", "syscalls:sys_enter_execve", "--attribution", source, "--", "true")
    assert summed(frames) == 0 and frames[0]["total"]["cpu_ns"] > 0


@BOTH
@pytest.mark.parametrize("kind", ["thread", "child"])
def test_a_task_born_after_attach_has_its_own_row(grouptop, spawn, source, kind):
    parent = Obedient(spawn)
    watching = Watching(grouptop, "-e", CALLS, "-p", parent.pid, "--attribution", source)
    born = parent.ask(kind)
    watching.settle()
    parent.ask("go 5000")
    parent.ask("calls 70")
    frames = watching.stop()
    assert summed(frames, tid=born, name="servant", pid=born if kind == "child" else parent.pid) == 5000
    assert summed(frames, tid=parent.pid) == 70
    assert summed(frames) == 5070


@BOTH
def test_only_the_threads_named_are_counted(grouptop, spawn, source):
    parent = Obedient(spawn)
    thread = parent.ask("thread")
    watching = Watching(grouptop, "-e", CALLS, "-t", thread, "--attribution", source)
    parent.ask("calls 70")
    parent.ask("go 900")
    frames = watching.stop()
    assert summed(frames) == summed(frames, tid=thread) == 900


@BOTH
def test_children_from_before_attach_are_not_in_the_scope(grouptop, spawn, source):
    parent = Obedient(spawn)
    parent.ask("child")
    watching = Watching(grouptop, "-e", CALLS, "-p", parent.pid, "--attribution", source)
    parent.ask("go 900")
    parent.ask("calls 70")
    assert summed(watching.stop()) == 70


@BOTH
def test_a_user_is_a_scope(grouptop, spawn, source):
    uid = 60000 + os.getpid() % 2000
    theirs, ours = Obedient(spawn, "setpriv", f"--reuid={uid}"), Obedient(spawn)
    watching = Watching(grouptop, "-e", CALLS, "-u", uid, "--attribution", source)
    theirs.ask("calls 321")
    ours.ask("calls 1000")
    frames = watching.stop()
    assert summed(frames) == summed(frames, pid=theirs.pid) == 321


@BOTH
def test_cpus_narrow_a_process(grouptop, spawn, source):
    first, *_, last = sorted(os.sched_getaffinity(0))
    target = Obedient(spawn)
    watching = Watching(grouptop, "-e", CALLS, "-p", target.pid, "-C", last, "--attribution", source)
    for cpu, calls in (first, 1000), (last, 44):
        os.sched_setaffinity(target.pid, [cpu])
        target.ask(f"calls {calls}")
    assert summed(watching.stop()) == 44


def test_short_lived_processes_all_get_a_row(grouptop):
    frames = grouptop.json("-e", CALLS, "--", TASKS, "brood", 400, 7)
    brief = {each["pid"] for frame in frames for each in frame["rows"] if each["name"] == "brief"}
    assert len(brief) == 400
    assert all(summed(frames, pid=pid) == 7 for pid in brief)
    assert sum(value(frame["total"]) for frame in frames) == 2800


@pytest.mark.untimed
def test_attach_under_thread_churn_is_exact(grouptop, spawn):
    target = Obedient(spawn)
    target.ask("churn")
    for _ in range(20):
        watching = Watching(grouptop, "-e", "raw_syscalls:sys_enter,syscalls:sys_enter_getppid", "-p", target.pid)
        target.ask("open")
        watching.settle()
        truth = target.ask("close")
        assert sum(value(frame["total"], group=1) for frame in watching.stop()) == truth > 0


@pytest.mark.parametrize("order", ["churn", "brief 5"])
def test_the_per_thread_source_owns_up_to_what_it_missed(grouptop, spawn, order):
    target = Obedient(spawn)
    watching = Watching(grouptop, "-e", CALLS, "-p", target.pid, "--attribution", "thread")
    target.ask(order)
    frame = watching.until(lambda frame: counts(frame["total"])["state"] == "partial")
    assert counts(frame["total"])["coverage"] < 1


def test_a_steady_process_is_never_partial(grouptop, spawn):
    target = spawn(TASKS, "pool", 50, 2, stdout=subprocess.PIPE)
    target.stdout.readline()
    frames = grouptop.json("-p", target.pid, "--attribution", "thread", "-I", 20, "-n", 25)
    assert {counts(frame["total"])["state"] for frame in frames} - {"idle"} == {"counted"}


def test_a_full_table_overflows_into_other(grouptop):
    frames = grouptop.json("-e", CALLS, "--bpf-entries", 8, "--", TASKS, "brood", 60, 7)
    assert summed(frames) == 420 and summed(frames, name="(other)") > 0
    assert any("(other)" in notice for frame in frames for notice in frame["notices"])


def test_past_the_descriptor_limit_the_busiest_threads_are_followed(grouptop, spawn):
    target = spawn(TASKS, "pool", 200, 2, stdout=subprocess.PIPE)
    target.stdout.readline()
    watching = Watching(grouptop, "-p", target.pid, "--attribution", "thread",
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 128)))
    frame = watching.until(lambda frame: [counts(each)["state"] for each in frame["rows"]] == ["counted"] * 2)
    notice, = (text for text in frame["notices"] if "monitored" in text)
    assert 8 < int(notice.split()[0]) < 128 / 3 and " of 200 monitored" in notice


def test_the_bpf_source_needs_no_descriptor_per_thread(grouptop, spawn):
    used = []
    for threads in 2, 300:
        target = spawn(TASKS, "pool", threads, 0, stdout=subprocess.PIPE)
        target.stdout.readline()
        watching = Watching(grouptop, "-p", target.pid, "-I", 200)
        used.append(min(len(os.listdir(f"/proc/{watching.process.pid}/fd")) for _ in range(20)))
        watching.stop()
    assert used[0] == used[1]


def test_rows_and_idle_add_up_to_the_cpus(grouptop, spawn):
    spawn(TASKS, "fault")
    grouptop("-b", "-a", "-e", "{cpu-clock,page-faults,context-switches}", "-n", 4, "--record", "all").check()
    by_task, by_cpu = (grouptop.json("--replay", "all", "--view", view) for view in ("thread", "cpu"))
    for member in range(3):
        assert summed(by_task, member) == pytest.approx(summed(by_cpu, member), rel=0.005, abs=10)
    assert summed(by_cpu) == pytest.approx(os.cpu_count() * sum(frame["interval_ns"] for frame in by_cpu), rel=0.02)


def test_inside_a_pid_namespace_bpf_gives_way(processes):
    result = processes.run("unshare", "--pid", "--fork", "--mount-proc", GROUPTOP, "--format", "json", "-e", CALLS,
                           "--", TASKS, "calls", 99).check()
    assert summed(result.frames) == 99 and result.frames[0]["attribution"] == "launch"
    assert "PID namespace" in result.stderr


def test_a_task_in_a_pid_namespace_has_its_inner_id(grouptop):
    watching = Watching(grouptop, "--", "unshare", "--pid", "--fork", "--kill-child", TASKS, "spin")
    frame = watching.until(lambda frame: any(each["name"] == "tasks" for each in frame["rows"]))
    assert row(frame, name="tasks")["inner_id"] == 1


@pytest.mark.parametrize("options", [["--summary"], ["--summary", "--attribution", "bpf"]])
def test_times_come_from_proc(grouptop, options):
    frame, = grouptop.json("-e", "{task-clock,user_time,system_time,duration_time}", *options, "--", TASKS, "spin", 200)
    clock, user, system, duration = counts(frame["total"])["value"]
    assert 170e6 <= user + system <= 230e6 and clock >= 195e6
    assert duration == frame["interval_ns"]


def test_a_commands_living_children_count_though_each_ran_for_less_than_a_tick(grouptop):
    child = "i=0; while [ $i -lt 3000 ]; do i=$((i + 1)); done; exec sleep 5"
    parent = 'for n in $(seq 60); do sh -c "$0" & all="$all $!"; done; sleep 1.5; kill $all'
    frame, *_ = grouptop.json("-e", "{task-clock,user_time,system_time}", "--attribution", "thread", "-d", 1,
                              "--", "sh", "-c", parent, child)
    total = counts(frame["total"])
    clock, user, system = total["value"]
    assert frame["attribution"] == "launch" and set(total["states"][1:]) <= {"counted", "scaled"}
    assert user + system == pytest.approx(clock, rel=0.15)


def test_threads_that_share_a_cpu_wait_for_it(grouptop, spawn):
    target = spawn("taskset", "-c", min(os.sched_getaffinity(0)), TASKS, "pool", 4, 3, stdout=subprocess.PIPE)
    target.stdout.readline()
    frame, = grouptop.json("-e", "{task-clock,runqueue_time}", "-p", target.pid, "-n", 1, "-d", 0.5)
    ran, waited = counts(frame["total"])["value"]
    assert waited > 1.5 * ran > 0


def test_a_sleeper_among_many_is_read_as_soon_as_it_runs(grouptop, spawn):
    target = Obedient(spawn)
    sleepers = {target.ask("thread") for _ in range(600)}
    target.ask("spin")
    watching = Watching(grouptop, "-e", CALLS, "-p", target.pid, "--attribution", "thread")
    for calls in 11, 22:
        for _ in range(4):
            watching.next()
        target.ask(f"go {calls}")
        watching.settle()
        assert any(each["tid"] in sleepers and value(each) == calls
                   for frame in watching.frames for each in frame["rows"])
    assert summed(watching.stop()) == 33


@pytest.mark.parametrize("events", ["{task-clock,syscalls:sys_enter_getppid,cpu-clock}",
                                    "{cpu-clock,syscalls:sys_enter_getppid,task-clock}",
                                    "{task-clock,syscalls:sys_enter_getppid,cpu-clock}:D"])
def test_task_clock_keeps_its_column_and_agrees_with_cpu_clock(grouptop, events):
    frame, = grouptop.json("--summary", "-e", events, "--", TASKS, "calls", 123457)
    first, calls, last = counts(frame["total"])["value"]
    assert calls == 123457 and first == pytest.approx(last, rel=0.02)
