"""Time that a source cannot see is never passed off as counted, and tasks are not lost along the way."""
import os
import shutil
import subprocess

import pytest

from counting import CALLS, TASKS, Obedient, Watching, summed, value
from harness import as_root, counts, row, workload

pytestmark = as_root


def state(frame):
    return counts(frame["total"])["state"]


def test_a_process_of_the_user_between_two_looks_makes_the_total_partial(grouptop, processes):
    uid = 62000 + os.getpid() % 2000
    watching = Watching(grouptop, "-u", uid, "--attribution", "thread", "-e", "task-clock")
    processes.run("setpriv", f"--reuid={uid}", TASKS, "spin", 60).check()
    watching.settle()
    assert "partial" in map(state, watching.stop())


def test_one_brief_child_makes_the_total_partial(grouptop, spawn):
    shell = spawn("sh", "-c", f"while read -r _; do {TASKS} calls 7; echo; done", stdin=subprocess.PIPE,
                  stdout=subprocess.PIPE, bufsize=0)
    watching = Watching(grouptop, "-p", shell.pid, "--attribution", "thread", "-e", CALLS)
    shell.stdin.write(b"\n")
    shell.stdout.readline()
    watching.settle()
    assert "partial" in map(state, watching.stop())


def test_a_setuid_child_of_a_command_makes_it_partial(grouptop, tmp_path):
    if os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    copy = shutil.copy(TASKS, tmp_path)
    os.chown(copy, 65534, -1)
    os.chmod(copy, 0o4755)
    result = grouptop("--summary", "--strict", "--format", "json", "--", "sh", "-c",
                      f"{TASKS} spin 300; {copy} spin 100; true").check(3)
    assert state(result.frames[0]) == "partial" and "setuid" in result.stderr


@pytest.mark.parametrize("script", [f"{TASKS} brood 300 0", f"(echo churn; sleep 0.5) | {TASKS} obey",
                                    "dd if=/dev/zero bs=200M count=1", "dd if=/dev/zero bs=1 count=50000 | dd bs=1"])
def test_exits_and_switches_are_not_taken_for_a_lost_task(grouptop, script):
    grouptop("--summary", "--strict", "--", "sh", "-c", f"{script} >/dev/null").check()


def test_a_commands_orphan_is_followed_thread_by_thread(grouptop):
    watching = Watching(grouptop, "--attribution", "thread", "--view", "thread", "--", "sh", "-c",
                        f"({TASKS} spin &); exec sleep 100")
    watching.until(lambda frame: any(each["name"] == "tasks" and counts(each)["state"] == "counted"
                                     for each in frame["rows"]))


def test_counting_goes_on_after_a_second_thread_execs(grouptop):
    watching = Watching(grouptop, "--attribution", "thread", "--view", "thread", "--", TASKS, "usurp", 50,
                        TASKS, "fault")
    watching.until(lambda frame: any(each["tid"] == each["pid"] and counts(each)["state"] == "counted"
                                     and value(each, 1) > 1000 for each in frame["rows"]))


def test_a_task_has_the_name_it_got_last(grouptop):
    frames = grouptop.json("--summary", "--view", "thread", "-e", CALLS, "--", "sh", "-c",
                           f"for i in $(seq 200); do {TASKS} calls 1000; done")
    assert summed(frames, name="tasks") == 200000


@pytest.mark.parametrize("source", ["bpf", "thread"])
def test_children_stay_in_the_scope_when_groups_are_edited(terminal, spawn, source):
    parent = Obedient(spawn)
    shown = terminal("-p", parent.pid, "-e", "task-clock", "-I", 50, "--attribution", source, size=(132, 20))
    shown.wait("total")
    parent.ask("child")
    shown.wait("servant")
    shown.press("a", "minor-faults", "Enter")
    shown.wait(lambda screen: any("│" in line and "minor-faults" in line for line in screen.lines)
               and "servant" in screen)


def test_totals_that_miss_part_of_a_command_say_so(terminal, tmp_path):
    shown = terminal("-e", "task-clock", "-I", 50, "--", "sh", "-c", "until [ -e stop ]; do :; done", size=(132, 20))
    shown.wait("total")
    shown.press("a", "minor-faults", "Enter")
    shown.wait(lambda screen: any("│" in line and "minor-faults" in line for line in screen.lines))
    (tmp_path / "stop").touch()
    ended = shown.wait(lambda screen: "EXITED 0" in screen and "leave out part of the run" in screen)
    assert ">" in ended.line(" total ")
    shown.press("q")
    assert shown.wait_exit() == 0
    assert ">" in shown.wait("these totals cover").line(" total ")


def with_an_unreported_switch(grouptop, spawn, arrival, whole_machine=False):
    """The frames, and the pid of the task that came on unreported."""
    target = spawn("chrt", "--fifo", 99, workload("unreported"), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                   text=True)
    watching = Watching(grouptop, "-e", CALLS, *(["-a"] if whole_machine else ["-p", target.pid]), "-I", 500)
    print(watching.process.pid, int(arrival), file=target.stdin, flush=True)
    assert target.stdout.readline() == "done\n"
    watching.settle()
    return watching.stop(), target.pid


@pytest.mark.parametrize("whole_machine", [False, True])
def test_a_task_that_comes_on_unreported_is_counted_from_its_arrival(grouptop, spawn, whole_machine):
    frames, pid = with_an_unreported_switch(grouptop, spawn, True, whole_machine)
    assert summed(frames, pid=pid) == 70
    assert summed(frames, name="(other)") == (5 if whole_machine else 0)
    assert "partial" not in map(state, frames)


def test_a_turn_whose_start_is_unknown_is_left_out_and_marked(grouptop, spawn):
    frames, pid = with_an_unreported_switch(grouptop, spawn, False)
    marked, = (frame for frame in frames if state(frame) == "partial")
    assert counts(row(marked, pid=pid))["state"] == "partial" and summed(frames) == 0
    assert any("did not report" in notice for notice in marked["notices"])
