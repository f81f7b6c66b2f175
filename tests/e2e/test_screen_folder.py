"""Last night, in a folder: times of day, the timeline, findings, ranges, and following the recorder."""
import calendar
import re
import subprocess
import time

import pytest

from harness import GROUPTOP, as_root, workload
from harness.recordings import lengthen
from scenes import Group, Scene, Task, do

UTC = {"TZ": "UTC"}
MIDNIGHT = calendar.timegm((2026, 12, 28, 0, 0, 0))
HOUR = 3600


def minute_of(frame):
    return time.strftime("%m-%dT%H:%M", time.gmtime(frame["unix_ns"] // 10**9))


@pytest.fixture
def days(tmp_path):
    """Three days and a half in minutes. At 03:15 on the 30th, `backup` runs for two."""
    def minute(name, *tasks):
        scene = Scene(Group(["cycles", "instructions"]), types=[("cpu", 4)], seconds=60)
        scene.add(Task(10, "steady", {0: 6000}), *tasks)
        return scene.write(tmp_path).rename(tmp_path / name)
    quiet, spike = minute("quiet"), minute("spike", Task(20, "backup", {1: 54000}))
    before = 51 * HOUR + 15 * 60
    return lengthen(tmp_path / "days", MIDNIGHT, (quiet, before), (spike, 120), (quiet, 84 * HOUR - before - 120))


@pytest.mark.parametrize("options, first, last", [
    (("--from", "03:10", "--to", "03:20"), "12-31T03:11", "12-31T03:20"),
    (("--from", "23:50", "--to", "00:10"), "12-30T23:51", "12-31T00:10"),
    (("--from", "11:50", "--to", "12:30"), "12-31T11:51", "12-31T12:00"),
    (("--from", "2026-12-29 03:10", "--to", "03:20:00"), "12-29T03:11", "12-29T03:20"),
    (("--from", "2026-12-31"), "12-31T00:01", "12-31T12:00"),
    (("--from", "120", "--to", "240"), "12-28T00:03", "12-28T00:04"),
])
def test_a_time_of_day_is_the_last_that_there_was(grouptop, days, options, first, last):
    frames = grouptop.json("--replay", days, *options, env=UTC)
    assert [minute_of(frame) for frame in (frames[0], frames[-1])] == [first, last]


@pytest.mark.parametrize("times, message", [(("02:00", "02:10"), "is before the recording"),
                                            (("23:50", "00:10"), "is before the recording"),
                                            (("05:00", "05:10"), "is after the recording"),
                                            (("03:20", "03:10"), "must be later")])
def test_a_range_in_which_nothing_was_recorded_is_refused(grouptop, tmp_path, times, message):
    scene = Scene(Group(["cycles"]), seconds=60)
    scene.add(Task(10, "steady", {0: 6000}))
    hour = lengthen(tmp_path / "hour", MIDNIGHT + 3 * HOUR, (scene.write(tmp_path), HOUR))
    assert message in grouptop("--replay", hour, "--from", times[0], "--to", times[1], "--why", env=UTC).check(2).stderr


def test_two_ranges_are_compared(grouptop, days):
    ranges = ("--from", "2026-12-29 03:15", "--to", "03:17", "--from", "2026-12-30 03:15", "--to", "03:17")
    text = grouptop("-b", "--diff", days, *ranges, env=UTC).check().stdout
    assert re.search(r"backup +│ +- +90.0 +new", text) and "from 2026-12-29 03:15 to 03:17" in text
    assert "once, for both sides, or twice" in grouptop("--diff", days, days, *ranges[:-2]).check(2).stderr


def test_the_report_of_days_has_their_dates(grouptop, days):
    html = grouptop("--replay", days, "--format", "html", env=UTC).check().stdout
    assert "2026-12-28 00:00:00 to 2026-12-31 12:00:00" in html and "at 12-30 03:16:00" in html


def test_the_timeline_has_dates_and_zooms_from_days_to_minutes(terminal, days):
    term = terminal("--replay", days, env=UTC)
    assert re.match(r"12-28 00:00:00 .* at 12-30 03:16:00 +12-31 12:00:00", term.wait("highest").line("highest"))
    do(term, "next-peak", lambda screen: "replay 2026-12-30 03:16:00" in screen and "backup" in screen)
    do(term, "zoom-in", "12-29 16:45:30")
    for _ in range(4):
        term.press("*")
    bars = term.wait("12-30 03:07:30").lines[-3]
    assert len(bars) == 80 and 9 <= bars.count("█") <= 11
    term.press("g", "04:00", "Enter")
    term.wait(lambda screen: "replay 2026-12-30 04:00:00" in screen and "12-30 03:51:30" in screen)
    do(term, "zoom-out", "12-28 00:00:00", *"____")


def test_the_screen_follows_a_recorder_and_rewinds_across_its_restart(grouptop, terminal, spawn):
    watched = ("-p", spawn(workload("fixed"), "memory", "0.1", "2").pid, "-d", 0.1, "--record", "all/")
    first = grouptop.json("-e", "page-faults", "-n", 5, *watched)
    recorder = grouptop.start("-e", "task-clock,page-faults", "--format", "json", *watched)
    recorder.stdout.readline()
    term = terminal("--replay", "all", size=(120, 30), env=UTC)
    then = term.wait(lambda screen: "following" in screen and "task-clock" in screen and "1 gap" in screen).lines[0]
    term.wait(lambda screen: "following" in screen and screen.lines[0] != then)
    term.press("Space", "g", "0", "Enter")
    screen = term.wait(lambda screen: "PAUSED" in screen and "task-clock" not in screen)
    assert time.strftime("%T", time.gmtime(first[0]["unix_ns"] // 10**9)) in screen.lines[0]
    recorder.terminate()
    recorder.communicate()
    term.press("Space", "g", "+999", "Enter")
    term.wait(lambda screen: "END" in screen and "task-clock" in screen)


@as_root
def test_findings_across_a_gap_are_of_what_was_recorded(grouptop, spawn):
    server = spawn(workload("incidents"), 60000, "convoy", stdout=subprocess.PIPE)
    server.stdout.readline()
    for _ in range(2):
        grouptop("-b", "-p", server.pid, "-d", 0.5, "-n", 1, "--record", "all/").check()
    [whole] = grouptop.json("--replay", "all", "--why")
    assert whole["findings"][0]["cause"]["name"] == "flusher" and whole["findings"][0]["share"] > 0.8
    assert whole["total"]["counts"][0]["state"] == "partial"


@pytest.fixture
def night(processes, tmp_path):
    """From 03:00 to 04:00, a server with a light load. For ten seconds at 03:40 it has a lock convoy."""
    for scene in "light", "convoy":
        server = processes.start(workload("incidents"), 60000, scene, stdout=subprocess.PIPE)
        server.stdout.readline()
        processes.run(GROUPTOP, "-b", "-p", server.pid, "-d", 1, "-n", 2, "--record", f"{scene}/").check()
        server.kill()
    light, convoy = tmp_path / "light", tmp_path / "convoy"
    return lengthen(tmp_path / "night", MIDNIGHT + 3 * HOUR, (light, 2400), (convoy, 10), (light, 1190))


@as_root
def test_a_convoy_in_an_hour_is_found_and_explained_in_two_keys(grouptop, terminal, night):
    term = terminal("--replay", night, size=(160, 30), env=UTC)
    assert "session_table" not in term.wait("highest")
    screen = do(term, "timeline-findings", "for the lock session_table. flusher", "^")
    assert re.search(r"replay 2026-12-28 03:40:[01]\d", screen.lines[0]) and "Peak 1 of 1" in screen
    why = grouptop("--replay", night, "--from", "03:40", "--to", "03:41", "--why", env=UTC).check().stdout
    assert re.search(r"^1\. http-1 to http-8 .* the lock session_table\. flusher \(\d+\) releases it", why, re.M)
    assert "session_table" not in grouptop("--replay", night, "--to", "03:39", "--why", env=UTC).check().stdout
