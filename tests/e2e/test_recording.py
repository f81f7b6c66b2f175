"""--record and --replay. tests/unit/test_record.c tries damage at every byte."""
import itertools
import json
import resource
import signal
import struct
import subprocess

import pytest

from harness import ROOT, as_root, counts, row, wait_until, workload
from harness.recordings import FRAMES_PER_KEY
from scenes import SOFTWARE, Group, Scene, Task

pytestmark = pytest.mark.untimed

EVENTS = ("-e", "{task-clock,page-faults}")
PREAMBLE, HEADER = 16, 40
KEPT = ROOT / "tests/recordings"
SAMPLE = ROOT / "contrib/emulated-hybrid.rec"


def block_ends(data):
    """Where each whole frame ends, going by docs/recording.md."""
    ends, at = [], PREAMBLE
    while at + HEADER <= len(data) and data[at + 3] in b"KD":
        at += HEADER + struct.unpack_from("<I", data, at + 28)[0]
        ends.append(at)
    return [end for end in ends if end <= len(data)]


@pytest.fixture
def busy(spawn):
    return ("-p", spawn(workload("fixed"), "memory", "0.1", "2").pid)


@pytest.fixture
def recorded(grouptop, busy, tmp_path):
    """A recording of five intervals, and the lines of JSON that its live run gave."""
    live = grouptop(*EVENTS, *busy, "-I", 10, "-n", 5, "--format", "json", "--record", "run.rec").check()
    return tmp_path / "run.rec", live.stdout.splitlines(keepends=True)


@pytest.mark.parametrize("options", [
    ("--attribution", "thread"), ("--view", "cpu"), ("--view", "cgroup"), ("--view", "thread", "-a"),
    ("-P", "scheduler"), ("-M", "rate=page-faults/elapsed"),
], ids=" ".join)
def test_replayed_json_equals_live_json(grouptop, busy, options):
    live = grouptop(*EVENTS, *options, "-I", 10, "-n", 20, "--format", "json", "--record", "run.rec").check()
    assert len(live.frames) == 20 and any(frame["rows"] for frame in live.frames)
    assert grouptop("--replay", "run.rec", "--format", "json").check().stdout == live.stdout


@pytest.mark.parametrize("output", [("--format", "csv"), ("--format", "text"), ("--format", "prometheus"),
                                    ("--format", "json", "--summary")], ids=" ".join)
def test_every_output_replays(grouptop, output):
    live = grouptop(*EVENTS, *output, "-I", 10, "--record", "run.rec", "--", workload("fixed"), "memory", 5).check()
    assert "page-faults" in live.stdout
    assert grouptop("--replay", "run.rec", *output).check().stdout == live.stdout


def test_a_replay_takes_another_view_and_a_new_formula(grouptop, recorded, busy):
    frames = grouptop.json("--replay", recorded[0], "--view", "process", "-M", "twice=2*task-clock")
    entries = [counts(row(frame, pid=busy[1])) for frame in frames if frame["rows"]]
    assert {frame["view"] for frame in frames} == {"process"} and entries
    assert [entry["metrics"]["twice"] for entry in entries] == [pytest.approx(2 * entry["value"][0], rel=1e-4)
                                                                for entry in entries]


def test_a_pipe_carries_a_recording(grouptop, busy, tmp_path):
    recorder = grouptop.start(*EVENTS, *busy, "-I", 10, "-n", 5, "--format", "json", "-o", "live", "--record", "-")
    replayed = grouptop("--replay", "-", "--format", "json", stdin=recorder.stdout).check()
    assert recorder.wait() == 0 and len(replayed.frames) == 5
    assert replayed.stdout == (tmp_path / "live").read_text()


def test_a_stream_is_a_live_screen_with_keys_from_the_terminal(grouptop, terminal, busy):
    recorder = grouptop.start("-b", *EVENTS, *busy, "-I", 50, "--record", "-")
    remote = terminal("--replay", "-", stdin=recorder.stdout)
    recorder.stdout.close()
    first = remote.wait("fixed").line("fixed")
    remote.wait(lambda screen: "fixed" in screen and screen.line("fixed") != first)
    remote.press("q")
    assert remote.wait_exit() == 0
    assert recorder.wait(30) is not None


def test_every_frame_written_before_sigkill_replays(grouptop, busy, tmp_path):
    recorder = grouptop.start(*EVENTS, *busy, "-I", 10, "--format", "json", "--record", "run.rec")
    live = b"".join(itertools.islice(recorder.stdout, 20)).decode()
    recorder.send_signal(signal.SIGKILL)
    recorder.wait()
    replayed = grouptop("--replay", "run.rec", "--format", "json")
    assert len(replayed.frames) == len(block_ends((tmp_path / "run.rec").read_bytes())) >= 20
    assert replayed.stdout.startswith(live) and "cut short" in replayed.stderr


def test_a_file_that_cannot_grow_ends_the_run_and_keeps_its_frames(grouptop, busy, tmp_path):
    live = grouptop(*EVENTS, *busy, "-I", 10, "--format", "json", "--record", "run.rec",
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))).check(1)
    whole = len(block_ends((tmp_path / "run.rec").read_bytes()))
    assert f"Intervals recorded whole: {whole}." in live.stderr
    replayed = grouptop("--replay", "run.rec", "--format", "json")
    assert replayed.frames == live.frames[:whole] != [] and "cut short" in replayed.stderr


def test_a_full_device_is_an_error(grouptop, busy):
    assert "No space left" in grouptop(*EVENTS, *busy, "-I", 10, "--record", "/dev/full").check(1).stderr


@pytest.mark.parametrize("past", [0, 1, HEADER, HEADER + 5])
@pytest.mark.parametrize("piped", [False, True])
def test_a_cut_is_reported_after_every_whole_frame(grouptop, recorded, past, piped):
    path, live = recorded
    path.write_bytes(path.read_bytes()[:block_ends(path.read_bytes())[2] + past])
    replayed = grouptop("--replay", "-" if piped else path, "--format", "json", input=path.read_bytes()).check(1)
    assert replayed.stdout == "".join(live[:3]) and "cut short" in replayed.stderr


def test_damage_costs_the_intervals_up_to_the_next_key_frame_and_is_reported(grouptop, busy, tmp_path):
    live = grouptop.json(*EVENTS, *busy, "-I", 10, "-n", FRAMES_PER_KEY + 2, "--record", "run.rec")
    data = bytearray((tmp_path / "run.rec").read_bytes())
    data[block_ends(data)[2] - 9] ^= 1
    (tmp_path / "run.rec").write_bytes(data)
    replayed = grouptop("--replay", "run.rec", "--format", "json").check(1)
    assert [frame["rows"] for frame in replayed.frames] == [frame["rows"] for frame in live[:2] + live[-2:]]
    assert "14 intervals lost" in replayed.stderr


def test_a_damaged_frame_of_version_2_costs_only_itself(grouptop, tmp_path):
    data = bytearray((KEPT / "version-2.rec").read_bytes())
    whole = grouptop.json("--replay", KEPT / "version-2.rec")
    data[block_ends(data)[1] - 9] ^= 1
    (tmp_path / "run.rec").write_bytes(data)
    replayed = grouptop("--replay", "run.rec", "--format", "json").check(1)
    assert len(whole) > 2 and replayed.frames == whole[:1] + whole[2:] and "1 interval lost" in replayed.stderr


@pytest.mark.parametrize("content, message", [
    (b"", "is empty"), (b"\x7fELF" + bytes(200), "not a grouptop recording"), (b"{}", "not a grouptop recording"),
    (b"\x89grouptop\r\n\x1a\4\0\0\0" + bytes(200), "newer grouptop"), (b"\x89group", "cut short"),
], ids=["empty", "program", "short", "newer", "cut"])
@pytest.mark.parametrize("piped", [False, True])
def test_what_is_no_recording_of_ours_is_refused(grouptop, tmp_path, content, message, piped):
    (tmp_path / "other").write_bytes(content)
    result = grouptop("--replay", "-" if piped else "other", "-b", input=content)
    assert (result.status, result.stdout) == (1, "") and message in result.stderr


def test_an_existing_file_is_replaced_only_when_asked_and_when_there_is_data(grouptop, tmp_path):
    precious = tmp_path / "run.rec"
    precious.write_text("precious" * 1000)
    refused = grouptop(*EVENTS, "--record", precious, "--", "touch", "launched")
    assert refused.status != 0 and "--overwrite" in refused.stderr and not (tmp_path / "launched").exists()
    grouptop("-e", "no-such-event", "--record", precious, "--overwrite", "-n", 1).check(2)
    assert precious.read_text() == "precious" * 1000
    grouptop(*EVENTS, "--record", precious, "--overwrite", "--", "true").check()
    assert "cut short" not in grouptop("--replay", precious).check().stderr


def test_a_recording_is_never_written_to_a_terminal(terminal):
    shown = terminal("-b", "--record", "-", "-n", 1)
    assert shown.wait_exit() != 0 and "is a terminal" in shown.screen


def test_the_screen_records(grouptop, terminal, busy, tmp_path):
    shown = terminal(*EVENTS, *busy, "-I", 20, "--record", "run.rec")
    shown.wait("fixed")
    wait_until(lambda: shown.screen and len(block_ends((tmp_path / "run.rec").read_bytes())) >= 3)
    shown.press("q")
    assert shown.wait_exit() == 0
    assert len(grouptop.json("--replay", "run.rec")) >= 3


def holds(now, then):
    """Later releases may add fields to the JSON, and nothing else."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_recording_of_each_version_replays_for_good(grouptop, version):
    then = [json.loads(line) for line in (KEPT / f"version-{version}.json").read_text().splitlines()]
    assert (KEPT / f"version-{version}.rec").read_bytes()[12] == version
    assert then and holds(grouptop.json("--replay", KEPT / f"version-{version}.rec"), then)


def test_a_folder_of_version_3_replays_for_good(grouptop):
    then = [json.loads(line) for line in (KEPT / "version-3-folder.json").read_text().splitlines()]
    assert any("folded" in row for frame in then for row in frame["rows"])
    assert holds(grouptop.json("--replay", KEPT / "version-3-folder"), then)


def test_with_no_events_it_holds_what_the_screen_counts_after_what_batch_mode_does(grouptop, busy):
    def members(*options):
        [frame] = grouptop.json(*busy, "-n", 1, "-d", 0.05, *options)
        return [member for group in frame["groups"] for member in group["members"]]
    plain, in_file, in_folder = members(), members("--record", "run.rec"), members("--record", "folder/")
    assert in_file == [*plain, "user_time", "system_time", "runqueue_time", "read_bytes", "write_bytes"]
    assert in_folder[:len(plain)] == plain and {*in_file, "futex_time", "disk_time"} <= set(in_folder)
    assert members(*EVENTS, "--record", "other/") == ["task-clock", "page-faults"]


@as_root
def test_a_file_has_causes_only_for_waits_that_were_asked_for(grouptop, busy):
    def has_causes(path, *options):
        grouptop("-b", *busy, "-n", 1, "-d", 0.05, "--record", path, *options).check()
        return "breakdown_ns" in grouptop.json("--replay", path)[0]
    assert [has_causes("a.rec"), has_causes("b.rec", "-P", "times"), has_causes("folder/")] == [False, True, True]


def test_strict_does_not_judge_what_is_counted_only_for_the_replay(grouptop):
    grouptop("--strict", "--summary", "--record", "run.rec", "--", workload("tasks"), "spin", 50).check()
    [frame] = grouptop.json("--strict", "--summary", "--replay", "run.rec")
    assert counts(frame["total"], group=1)["states"][0] != "counted"


def test_the_sample_shows_the_split_view_and_says_that_it_is_emulated(terminal):
    screen = terminal("--replay", SAMPLE, size=(132, 24)).wait("on-small-core")
    assert "emulated" in screen.lines[0]
    assert " 2.00 " in screen.line("on-big-core") and " 1.00 " in screen.line("on-small-core")


def test_a_hidden_metric_is_exported_and_recorded_and_has_no_column(grouptop, tmp_path):
    (tmp_path / "mine.ini").write_text("events = faults\nmetric = twice = 2*faults\nmetric = half = faults/2\n"
                                       "hide = twice\n")
    live = grouptop("-P", "./mine.ini", "--summary", "--record", "run.rec", "--", "true").check().stdout
    for text in live, grouptop("--replay", "run.rec").check().stdout:
        assert "half" in text and "twice" not in text
    entry = counts(grouptop.json("--replay", "run.rec", "--summary")[0]["total"])
    assert entry["metrics"]["twice"] == 2 * entry["value"][0] > 0


def test_members_of_a_later_release_are_shown_by_name_and_kept(grouptop, tmp_path):
    """In a scene each counts one a microsecond."""
    ids = {"later_bytes": 900, "later_max": 901}
    scene = Scene(Group(list(ids), SOFTWARE, stored_ids=ids), types=(("cpu", 2),))
    path = scene.add(Task(10, "a", {0: 3}), Task(20, "b", {1: 5})).add(Task(10, "a", {0: 4})).write(tmp_path)
    grouptop("--replay", path, "--record", "copy.rec").check()
    for recording in path, "copy.rec":
        frame, = grouptop.json("--replay", recording, "--summary")
        assert frame["groups"][0]["members"] == list(ids)
        assert counts(frame["total"])["value"] == [12000, 5000]
        assert counts(row(frame, pid=10))["value"] == [7000, 4000]


def test_the_number_of_threads_is_recorded_and_is_a_column_on_request(grouptop, spawn, terminal, config):
    target = spawn(workload("profile_steps"), "idlers:6", "wait", "spin:60000", stdin=subprocess.PIPE,
                   stdout=subprocess.PIPE)
    target.stdout.readline()
    target.stdin.close()
    live = grouptop.json("-n", 2, "-d", 0.1, "-p", target.pid, "--view", "process", "--record", "run.rec")
    assert [row(frame, pid=target.pid)["threads"] for frame in live] == [7, 7]
    assert grouptop.json("--replay", "run.rec") == live
    assert "THR" not in terminal("--replay", "run.rec", size=(200, 20)).wait("profile_steps")
    (config / "config").write_text("show = threads\n")
    screen = terminal("--replay", "run.rec", size=(200, 20)).wait("THR")
    end = screen.line("THR").index("THR") + len("THR")
    assert screen.line(f" {target.pid} root")[:end].endswith(" 7")
