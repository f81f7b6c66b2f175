"""A part of a recording: --from and --to, a scope, -d, and saving that."""
import subprocess

import pytest
from harness import ROOT, counts, row
from scenes import SECOND, Group, Scene, Task

pytestmark = pytest.mark.untimed
KEPT = ROOT / "tests/recordings"
# A scene starts at the epoch, which is 23:59:50 in this time zone.
ZONE = {"TZ": "XXX+00:00:10"}


@pytest.fixture
def recording(tmp_path):
    """Two minutes. In second N, the web server's main thread runs for N milliseconds."""
    scene = Scene(Group(["cycles", "instructions"]))
    for n in range(1, 121):
        scene.add(Task(10, "web", {0: n}, cgroup="/shop/web"), Task(10, "io", {2: 5}, tid=11, cgroup="/shop/web"),
                  Task(20, "db", {1: 100, 2: 100}, cgroup="/shop/db"), Task(30, "cron", {3: 7}), idle=True)
    return scene.write(tmp_path)


def seconds(frames):
    return [frame["time_ns"] // SECOND for frame in frames]


@pytest.mark.parametrize("options, first, last", [
    ("--from 10 --to 13", 11, 13), ("--from 1:55", 116, 120), ("--to 2", 1, 2), ("--from 9.6 --to 12.4", 11, 12),
    ("--from 23:59:55 --to 00:00:05", 6, 15), ("--from 0:01:58", 119, 120), ("--from 23:00:00 --to 3", 1, 3),
    ("--from 1970-01-01T00:01 --to 1:12", 71, 72), ("--from 118 --to 9999", 119, 120), ("--from .6 --to 2", 2, 2),
])
def test_from_and_to(grouptop, recording, options, first, last):
    assert seconds(grouptop.json("--replay", recording, *options.split(), env=ZONE)) == list(range(first, last + 1))


def test_a_stream_is_cut_and_added_up_as_a_file_is(grouptop, spawn, recording):
    options = "--from 23:59:55 --to 1:00 -d 10 -p web".split()
    piped = spawn("cat", recording, stdout=subprocess.PIPE)
    assert grouptop.json("--replay", "-", *options, stdin=piped.stdout, env=ZONE) == grouptop.json(
        "--replay", recording, *options, env=ZONE)


@pytest.mark.parametrize("options, message", [
    ("--from soon", "--from takes seconds"), ("--to 1:xx", "--to takes seconds"), ("--from -5", "--from takes"),
    ("--from 1e2", "--from takes"), ("--from 2026-13-01T10:00", "--from takes"),
    ("--from 130", "after the recording, which starts at 1969-12-31 23:59:50 and lasts 2:00"),
    ("--to 23:00:00", "before the recording"), ("--from 9 --to 4", "later than"),
    ("--from 9.1 --to 9.2", "no interval"), ("-p nobody", "nothing in the scope"), ("-p 99", "nothing in the scope"),
    ("-u root", "does not tell users apart"), ("--record scene.rec", "would destroy"),
])
def test_mistakes(grouptop, recording, options, message):
    assert message in grouptop("--replay", recording, *options.split(), env=ZONE).check(2).stderr


def test_times_need_a_replay(grouptop):
    assert "needs --replay" in grouptop("--from", 1, "--to", 2).check(2).stderr


@pytest.mark.parametrize("options, ms", [
    ("-p 10", {"web": 6}), ("-p db,30", {"db": 200, "cron": 7}), ("-t 11", {"web": 5}),
    ("-G /shop", {"web": 6, "db": 200}), ("-C 2", {"web": 5, "db": 100}), ("-C 0-2 -G shop/db", {"db": 200}),
    ("-a", {"web": 6, "db": 200, "cron": 7}),
])
def test_a_scope_keeps_its_rows_and_the_total_is_theirs(grouptop, recording, options, ms):
    [frame] = grouptop.json("--replay", recording, "-n", 1, "--view", "process", *options.split())
    assert {each["name"]: each["cpu_ns"] // 10**6 for each in frame["rows"] if each["cpu_ns"]} == ms
    assert frame["total"]["cpu_ns"] == sum(ms.values()) * 10**6
    assert counts(frame["total"])["value"][0] == sum(counts(each)["value"][0] for each in frame["rows"])
    assert counts(frame["total"])["state"] == "counted"


def test_a_user_is_one_of_the_recorded_machine(grouptop):
    [frame] = grouptop.json("--replay", KEPT / "screen-no-pmu.rec", "--summary", "-u", "user")
    assert [each["name"] for each in frame["rows"]] == ["work"]


def test_a_scope_that_the_source_could_not_tell_is_refused(grouptop, tmp_path):
    path = Scene(Group(["cycles"]), source="cpu").add(Task(1, "init", {0: 1})).write(tmp_path)
    assert "does not tell tasks apart" in grouptop("--replay", path, "--view", "cpu", "-p", 1).check(2).stderr


def test_longer_intervals_are_exact_sums(grouptop, recording):
    frames = grouptop.json("--replay", recording, "-d", 50, "--from", 5, "--view", "thread")
    assert [(frame["time_ns"] // SECOND, frame["interval_ns"] // SECOND) for frame in frames] == [
        (55, 50), (105, 50), (120, 15)]
    assert [counts(row(frame, tid=10))["value"][0] for frame in frames] == [
        4_000_000 * sum(range(first, end)) for first, end in ((6, 56), (56, 106), (106, 121))]
    shorter = grouptop("--replay", recording, "-d", 0.1, "--format", "json").check()
    assert len(shorter.frames) == 120 and "cannot cut intervals up" in shorter.stderr


def test_a_part_is_saved_as_a_recording_of_its_own(grouptop, recording, tmp_path):
    options = "--from 30 --to 60 -d 10 -G /shop/web".split()
    grouptop("--replay", recording, *options, "--record", "part").check()
    part, original = grouptop.json("--replay", "part"), grouptop.json("--replay", recording, *options)
    assert seconds(part) == [10, 20, 30]
    assert [{**frame, "time_ns": 0} for frame in part] == [{**frame, "time_ns": 0} for frame in original]
    assert "exists already" in grouptop("--replay", recording, "--record", "part").check(1).stderr
    assert grouptop.json("--replay", "part") == part
