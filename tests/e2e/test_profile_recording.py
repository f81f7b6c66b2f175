"""Profiles in recordings."""
import json
import shutil
import signal
import subprocess
import sys

import pytest
from harness import ROOT, as_root, row, wait_until, workload
from harness.profiles import folded, line_of, line_share, path_share, share, symbol

KEPT = ROOT / "tests/recordings"
INLINED = line_of(ROOT / "tests/workloads/hot_lines.c", "inlined line")
STEPS = workload("profile_steps")
EVENTS = ("-e", "{cpu-clock,page-faults}")


def costs(frame):
    return {key: frame[key] for key in ("time_ns", "interval_ns", "samples", "sampling", "total", "symbols")}


def names(frame):
    return {each["name"] for each in frame["symbols"]}


@pytest.mark.parametrize("options", [(), ("--summary",)])
def test_a_replay_is_what_was_shown_though_the_program_has_gone(grouptop, tmp_path, options):
    program = shutil.copy(workload("hot_lines"), tmp_path)
    live = grouptop.json("--profile", "--lines", *EVENTS, *options, "-d", 0.1, "--record", "run", "--", program, 250)
    (tmp_path / "hot_lines").unlink()
    replayed = grouptop.json("--replay", "run", "--profile", "--lines", *options)
    assert [costs(frame) for frame in replayed] == [costs(frame) for frame in live]
    [whole] = grouptop.json("--replay", "run", "--profile", "--lines", "--summary")
    assert line_share(whole, "two_lines", INLINED) > 30
    stacks = folded(grouptop("--replay", "run", "--profile", "--format", "folded", "--comm").check().stdout)
    assert path_share(stacks, "main", "two_lines") > 80
    assert {stack[0] for stack in stacks if "two_lines" in stack} == {"hot_lines"}

    # The counts are there too, and are those of the same run. With BPF they start as execve returns, after its faults.
    [counted] = grouptop.json("--replay", "run", "--summary")
    values = row(counted, name="hot_lines")["counts"][0]["value"]
    assert values == pytest.approx(whole["total"]["self"], rel=0.03, abs=4)


def test_a_scope_a_time_and_a_saved_part_narrow_the_profile(grouptop, tmp_path):
    command = f"{workload('hot_lines')} 200; sleep 0.3; {STEPS} spin:200"
    grouptop("--profile", *EVENTS, "-d", 0.05, "--record", "run", "-o", "/dev/null", "--", "sh", "-c", command).check()

    def summary(*options, path="run"):
        [frame] = grouptop.json("--replay", path, "--profile", "--summary", *options)
        return frame

    whole, one = summary(), summary("-p", "hot_lines")
    assert {"two_lines", "only_spins"} <= names(whole)
    assert symbol(one, "two_lines") == symbol(whole, "two_lines") and "only_spins" not in names(one)
    start = next(frame["time_ns"] for frame in grouptop.json("--replay", "run", "--profile")
                 if "only_spins" in names(frame)) / 1e9 - 0.15
    assert names(summary("--from", start)) & {"two_lines", "only_spins"} == {"only_spins"}
    assert names(summary("--to", start)) & {"two_lines", "only_spins"} == {"two_lines"}
    longer = grouptop.json("--replay", "run", "--profile", "-d", 0.2)
    assert sum(frame["total"]["self"][0] for frame in longer) == whole["total"]["self"][0]

    assert grouptop("--replay", "run", "-p", "hot_lines", "--record", "part").check().stdout == ""
    assert symbol(summary(path="part"), "two_lines") == symbol(whole, "two_lines")
    assert "only_spins" not in names(summary(path="part"))


def test_a_stream_carries_the_profile(grouptop):
    source = grouptop.start("--profile", "-d", 0.05, "--record", "-", "--", STEPS, "spin:150")
    [frame] = grouptop.json("--replay", "-", "--profile", "--summary", stdin=source.stdout)
    assert share(frame, "only_spins") > 80 and source.wait() == 0


def test_profiles_taken_on_the_screen_are_recorded_and_counting_goes_on(terminal, grouptop, spawn):
    target = spawn(STEPS, "spin:50", "fault:50", "again")
    term = terminal("-p", target.pid, *EVENTS, "-d", 0.05, "--record", "run", size=(132, 20))
    term.wait("total")
    term.press("p")
    term.wait("only_spins")
    term.press("L", "page", "Enter")
    term.wait(lambda screen: "page-faults samples" in screen and "only_faults" in screen)
    term.press("q")
    assert term.wait_exit() == 0
    assert [frame["sampling"][0]["leader"] for frame in grouptop.json("--replay", "run", "--profile", "--summary")] == [
        0, 1]
    [counted] = grouptop.json("--replay", "run", "--summary")
    assert counted["interval_ns"] == counted["time_ns"]


@pytest.mark.parametrize("options, message", [(["--profile"], "no profile"), (["--off-cpu"], "no off-CPU profile")])
def test_a_recording_without_one_says_how_to_make_it(grouptop, options, message):
    path = KEPT / ("version-2-profile.rec" if "--off-cpu" in options else "version-2.rec")
    result = grouptop("--replay", path, *options).check(1)
    assert message in result.stderr and "--record" in result.stderr and result.stdout == ""


def test_the_kept_profile_replays_for_good(grouptop):
    then = json.loads((KEPT / "version-2-profile.json").read_text())
    [now] = grouptop.json("--replay", KEPT / "version-2-profile.rec", "--profile", "--lines", "--summary")
    assert then and {name: {key: symbol(now, name)[key] for key in kept} for name, kept in then.items()} == then


CHANGES_USER = """
import os
print(flush=True)
input()
for _ in range(37):
    os.getppid()
os.setuid(4324)
print(flush=True)
input()
"""


@as_root
def test_samples_from_before_a_change_of_user_are_not_the_new_users(grouptop, spawn):
    target = spawn(sys.executable, "-c", CHANGES_USER, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    target.stdout.readline()
    watching = grouptop.start("--profile", "-b", "-e", "syscalls:sys_enter_getppid", "--attribution", "thread",
                              "-p", target.pid, "-d", 1000, "--record", "run")
    wait_until(lambda: "poll" in open(f"/proc/{watching.pid}/wchan").read(), "the first interval")
    target.stdin.write(b"\n")
    target.stdin.flush()
    target.stdout.readline()
    watching.send_signal(signal.SIGINT)
    watching.communicate()
    [whole] = grouptop.json("--replay", "run", "--profile", "--summary")
    assert whole["total"]["self"] == [37]
    result = grouptop("--replay", "run", "--profile", "--summary", "--format", "json", "-u", 4324)
    assert [frame["total"]["self"] for frame in result.frames] == [[0]]
