"""--off-cpu: blocked time by stack, on the real kernel."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import GROUPTOP, ROOT, as_root, wait_until, workload
from harness.profiles import folded, line_of, symbol

pytestmark = as_root
MUTEX = workload("mutex")
approx = pytest.approx


def blocked_percent(frame, function):
    return 100 * symbol(frame, function)["children"][0] / frame["interval_ns"]


def test_a_thread_that_waits_70_percent_on_a_mutex_shows_that_stack(grouptop):
    result = grouptop("--profile", "--off-cpu", "--format", "folded", "--", MUTEX, 3).check()
    stacks = {stack: ns for stack, ns in folded(result.stdout).items() if "waits_for_lock" in stack}
    stack = max(stacks, key=stacks.get)
    assert stack[stack.index("waiter"):][:2] == ("waiter", "waits_for_lock") and "futex" in stack[-1]
    assert 100 * stacks[stack] / 3e9 == approx(70, abs=5)
    # The thread's own measure has its wait for a CPU as well.
    assert stacks[stack] <= int(re.search(r"^\d+$", result.stderr, re.M)[0])


@pytest.fixture
def target(spawn):
    """The mutex workload, with its thread "stuck" already in its wait."""
    process = spawn(MUTEX, 30, stdout=subprocess.PIPE)
    process.stdout.readline()
    wait_until(lambda: any("futex" in path.read_text() and path.with_name("comm").read_text() == "stuck\n"
                           for path in Path(f"/proc/{process.pid}/task").glob("*/wchan")))
    return process


def test_a_wait_that_lasts_through_an_overflow_keeps_its_time(grouptop, processes, spawn, target):
    profiler = spawn(GROUPTOP, "--off-cpu", "-a", "-n", 4, "-d", 0.3, "--record", "run", "--format", "json",
                     stdout=subprocess.PIPE)
    profiler.stdout.readline()
    profiler.send_signal(signal.SIGSTOP)
    processes.run("perf", "bench", "sched", "pipe", "-l", 5000).check()
    profiler.send_signal(signal.SIGCONT)
    profiler.communicate(timeout=60)
    frames = grouptop.json("--replay", "run", "--off-cpu", "-p", target.pid)[1:]
    assert any(frame["lost"] and frame["sampling"][0]["states"][0] == "partial" for frame in frames)
    assert [blocked_percent(frame, "never_wakes") for frame in frames] == approx([100] * 3, abs=2)


@pytest.mark.parametrize("scope", ["-p", "-a"])
def test_attached_it_has_each_interval_s_share_and_the_waits_that_began_before(grouptop, target, scope):
    if scope == "-p":
        frames = grouptop.json("--off-cpu", "--lines", "-p", target.pid, "-n", 2, "-d", 0.5)
    else:
        grouptop("--off-cpu", "-a", "-n", 3, "-d", 0.5, "--record", "run", "-o", "/dev/null").check()
        frames = grouptop.json("--replay", "run", "--off-cpu", "--lines", "-p", target.pid)[1:]
    for frame in frames:
        assert blocked_percent(frame, "never_wakes") == approx(100, abs=2)
        assert symbol(frame, "never_wakes")["children"][1] == 0
    last = frames[-1]
    # Five turns are too few for a share where a hypervisor steals time: the lab has that, for -p.
    assert symbol(last, "waits_for_lock")["children"][0] > symbol(last, "waiter")["children"][0] / 2
    assert last["groups"][0]["members"] == ["blocked_time", "waits"]
    assert line_of(ROOT / "tests/workloads/mutex.c", "the line that waits") in [
        each["line"] for each in symbol(last, "waits_for_lock")["lines"]]


def test_a_thread_that_is_only_preempted_is_not_blocked(grouptop):
    [frame] = grouptop.json("--off-cpu", "--summary", "--", "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c",
                            f"{workload('hot_lines')} 150 & {workload('hot_lines')} 150; wait")
    assert frame["samples"] > 20
    assert sum(each["children"][0] for each in frame["symbols"] if each["name"] == "two_lines") == 0


def test_where_wake_ups_cannot_be_seen_the_time_is_an_estimate(processes):
    result = processes.run("unshare", "-pf", "--mount-proc", GROUPTOP, "--off-cpu", "--summary", "--", MUTEX, 0.3,
                           env={"ASAN_OPTIONS": "detect_leaks=0"}).check()
    assert re.search(r"^ +~\d+\.\d% .*;waits_for_lock;", result.stdout, re.M)
    assert "includes the wait for a CPU" in result.stderr and "outside a PID namespace" in result.stderr


def test_text_ends_with_the_stacks_that_were_blocked_longest(grouptop):
    result = grouptop("--off-cpu", "--summary", "--", MUTEX, 0.5).check()
    # Some kernels leave out a wake-up now and then, for perf too. The lab's leave out none, and must have no mark.
    mark = "~" if "the kernel left out some wake-ups" in result.stderr else ""
    shares = dict((name, float(percent)) for percent, name in
                  re.findall(rf"^ +{mark}([\d.]+)% .*;(waits_for_lock|never_wakes);", result.stdout, re.M)[::-1])
    assert shares["waits_for_lock"] / shares["never_wakes"] == approx(0.7, abs=0.05)


def test_a_wait_is_on_no_cpu(grouptop):
    assert "on no CPU" in grouptop("--off-cpu", "-C", "0", "-n", 1).check(2).stderr
