"""Recording to a folder: kills, limits, a full disk, other people's files, and the systemd unit."""
import json
import os
import random
import re
import resource
import shlex
import shutil
import signal
import subprocess
import time

import pytest

from harness import GROUPTOP, ROOT, as_root, counts, row, wait_until, workload

EVENTS = ("-e", "{task-clock,page-faults}")
UNIT = ROOT / "contrib/grouptop-recorder.service"


@pytest.fixture
def busy(spawn):
    return ("-p", spawn(workload("fixed"), "memory", "0.1", "2").pid)


def files(folder):
    return sorted(folder.glob("*.rec"), key=lambda path: path.suffixes[0])


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def printed(recorder, more=0):
    """Each of these was recorded before it was printed."""
    lines = [recorder.stdout.readline() for _ in range(more)] if more else recorder.stdout.readlines()
    return [json.loads(line) for line in lines if line.endswith(b"\n")]


def stamps(frames):
    return [frame["unix_ns"] for frame in frames]


def test_it_replays_as_one_and_each_file_by_itself(grouptop, busy, tmp_path):
    live = [frame for _ in range(3) for frame in grouptop.json(*EVENTS, *busy, "-I", 20, "-n", 4, "--record", "all/")]
    replayed = grouptop.json("--replay", "all")
    assert [(frame["unix_ns"], frame["total"]) for frame in replayed] == [
        (frame["unix_ns"], frame["total"]) for frame in live]
    assert [any("the recorder was not running" in notice for notice in frame["notices"])
            for frame in replayed] == [at in (4, 8) for at in range(12)]
    each = [frame for path in files(tmp_path / "all") for frame in grouptop.json("--replay", path)]
    assert stamps(each) == stamps(live)
    [whole] = grouptop.json("--replay", "all", "--summary")
    assert counts(whole["total"])["states"][0] == "partial"
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "all").iterdir()} == {0o600}
    assert (tmp_path / "all").stat().st_mode & 0o777 == 0o700


def test_a_run_that_is_missing_between_two_others_is_reported(grouptop, busy, tmp_path):
    for _ in range(3):
        grouptop("-b", *EVENTS, *busy, "-I", 50, "-n", 2, "--record", "all/").check()
    files(tmp_path / "all")[1].rename(tmp_path / "all/kept.rec")
    assert "s of the recording are missing before" in grouptop("-b", "--replay", "all").check(1).stderr


def test_each_scope_has_its_own_summary(grouptop, busy, spawn):
    for scope in busy, busy, ("-p", spawn("sleep", 60).pid):
        grouptop("-b", *EVENTS, *scope, "-I", 10, "-n", 1, "--record", "all/").check()
    first, second, third = (frame["interval_ns"] for frame in grouptop.json("--replay", "all"))
    assert [frame["interval_ns"] for frame in grouptop.json("--replay", "all", "--summary")] == [first + second, third]


def test_the_interval_is_five_seconds(grouptop, busy, tmp_path):
    (tmp_path / "there").mkdir()
    [frame] = grouptop.json(*busy, "-n", 1, "--record", "there")
    assert frame["interval_ns"] == pytest.approx(5e9, rel=0.05) and len(files(tmp_path / "there")) == 1


@pytest.mark.untimed
def test_killed_a_hundred_times_it_loses_no_interval_and_keeps_its_size(grouptop, busy, tmp_path):
    """Files of 4K, so that about every tenth interval begins one, and deletes one."""
    chance, shown, size = random.Random(30), [], 64 << 10
    for _ in range(100):
        recorder = grouptop.start(*EVENTS, *busy, "--attribution", "thread", "-I", 10, "--format", "json",
                                  "--record", "all/", "--keep-size", "64K")
        shown += printed(recorder, chance.randrange(1, 16))
        time.sleep(chance.uniform(0, 0.012))
        recorder.kill()
        shown += printed(recorder)
        recorder.communicate()
        kept = stamps(grouptop.json("--replay", "all"))
        expected = [stamp for stamp in stamps(shown) if stamp >= kept[0]]
        assert expected and set(expected) <= set(kept) and kept == sorted(set(kept))
        assert size_of(tmp_path / "all") <= 1.1 * size
    assert kept[0] > shown[0]["unix_ns"] and len(files(tmp_path / "all")) >= 8


def test_nothing_but_its_own_is_deleted(grouptop, busy, tmp_path):
    def record(folder, *options):
        grouptop("-b", *EVENTS, *busy, "-I", 10, "--record", folder, *options).check()
    record("all/", "-n", 1)
    record("elsewhere/", "-n", 1)
    record("plain.rec", "-n", 1)
    folder, [own], [foreign] = tmp_path / "all", files(tmp_path / "all"), files(tmp_path / "elsewhere")
    others = [folder / name for name in ("notes.txt", "copy.rec", *(
        f"2020-01-0{day}T000000Z.000001.rec" for day in range(1, 6)), "2020-01-01T000000Z.000002.rec")]
    others[0].write_text("mine")
    shutil.copy(own, others[1])
    others[2].touch()
    shutil.copy(tmp_path / "plain.rec", others[3])
    others[4].symlink_to(own)
    others[5].mkdir()
    shutil.copy(foreign, others[6])
    shutil.copy(own, others[7])
    record("all/", "-n", 150, "--keep", "1s")
    assert not own.exists() and all(os.path.lexists(path) for path in others)
    replayed = grouptop("--replay", "all", "--format", "json").check(1)
    assert len(replayed.frames) > 50 and replayed.stderr.count("was not recorded to this folder") == 4


def test_a_second_recorder_is_refused_until_the_first_is_gone(grouptop, busy):
    first = grouptop.start(*EVENTS, *busy, "-I", 10, "--format", "json", "--record", "all/")
    printed(first, 1)
    second = ("-b", *EVENTS, *busy, "-I", 10, "-n", 1, "--record", "all")
    assert "another grouptop is recording to it" in grouptop(*second).check(1).stderr
    first.kill()
    first.wait()
    grouptop(*second).check()


def test_it_goes_on_when_it_can_write_again(grouptop, busy):
    """A limit on the size of files, of which it meets the end in the middle of an interval."""
    recorder = grouptop.start(*EVENTS, *busy, "-I", 10, "--format", "json", "--record", "all/")
    before = printed(recorder, 3)
    resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (100, -1))
    while b"File too large; trying again" not in recorder.stderr.readline():
        assert recorder.poll() is None
    resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (-1, -1))
    wait_until(lambda: printed(recorder, 1) and "File too large" in grouptop("-b", "--replay", "all").check().stderr)
    recorder.terminate()
    shown = len(before)
    complaint = recorder.communicate()[1].decode()
    replayed = grouptop.json("--replay", "all")
    assert recorder.returncode == 1 and re.search(r"Intervals that were not recorded: \d+", complaint)
    assert stamps(replayed[:shown]) == stamps(before) and len(replayed) > shown


@pytest.mark.parametrize("meddle", [lambda path: shutil.rmtree(path.parent), lambda path: os.truncate(path, 0),
                                    lambda path: path.rename(path.with_name("kept"))],
                         ids=["folder deleted", "emptied", "renamed"])
def test_it_begins_a_new_file_when_its_own_is_taken_away(grouptop, busy, tmp_path, meddle):
    recorder = grouptop.start(*EVENTS, *busy, "-I", 10, "--format", "json", "--record", "all/")
    printed(recorder, 2)
    recorder.send_signal(signal.SIGSTOP)
    os.waitpid(recorder.pid, os.WUNTRACED)
    meddle(*files(tmp_path / "all"))
    recorder.send_signal(signal.SIGCONT)
    began = time.time_ns()
    later = wait_until(lambda: [frame for frame in printed(recorder, 1) if frame["unix_ns"] > began])
    assert set(stamps(later)) <= set(stamps(grouptop("--replay", "all", "--format", "json").frames))


@as_root
def test_a_task_is_the_same_one_after_a_restart(grouptop, spawn):
    def recorder():
        started = grouptop.start(*EVENTS, "-I", 20, "--format", "json", "--record", "all/")
        printed(started, 2)
        return started

    def stop(started):
        printed(started, 3)
        started.terminate()
        started.communicate()
    first = recorder()
    born = spawn(workload("fixed"), "memory", "0.1", "2").pid
    stop(first)
    stop(recorder())
    [whole] = grouptop.json("--replay", "all", "--summary")
    each = [frame["total"]["cpu_ns"] for frame in grouptop.json("--replay", "all", "-p", born)]
    assert row(whole, pid=born)["cpu_ns"] == sum(each) and any(each[-5:])


@pytest.mark.parametrize("options, message", [
    (("--record", "all/", "--keep", "14"), "with its unit"),
    (("--record", "all/", "--keep", "2G"), "with its unit"),
    (("--record", "all/", "--keep", "3M"), "minutes, months or a size"),
    (("--record", "all/", "--keep-size", "500"), "with its unit"),
    (("--record", "all/", "--keep-size", "1e9M"), "with its unit"),
    (("--record", "all", "--keep", "14d"), "without --record FOLDER/"),
    (("--record", "all/", "--overwrite"), "without --record FILE"),
    (("--replay", ROOT / "tests/recordings/version-3.rec", "--record", "all/"), "saved as one file"),
])
def test_mistakes_are_refused_before_anything_is_made(grouptop, tmp_path, options, message):
    assert message in grouptop("-b", *options).check(2).stderr and not any(tmp_path.iterdir())


@pytest.mark.parametrize("keep, size", [("14D", "2g"), ("1.5 hours", "500 MB"), ("2w", "1GiB"), ("90min", "0.5T")])
def test_limits_are_taken_as_people_type_them(grouptop, busy, keep, size):
    grouptop("-b", *busy, "-n", 1, "-I", 10, "--record", "all/", "--keep", keep, "--keep-size", size).check()


def test_no_output_replaces_a_file_of_the_folder(grouptop, busy, tmp_path):
    grouptop("-b", *busy, "-n", 1, "-I", 10, "--record", "all/").check()
    [path] = files(tmp_path / "all")
    for options in ("-b", "-o", path), ("--record", path, "--overwrite"):
        assert "would destroy it" in grouptop("--replay", "all", *options).check(2).stderr


def test_a_folder_with_no_recording_says_so(grouptop, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "nothing has been recorded to it yet" in grouptop("-b", "--replay", "empty").check(1).stderr
    assert "No such file" in grouptop("-b", "--replay", "missing/").check(1).stderr


def test_systemd_accepts_the_unit(processes, tmp_path):
    (tmp_path / UNIT.name).write_text(UNIT.read_text().replace("/usr/local/bin/grouptop", str(GROUPTOP)))
    verified = processes.run("systemd-analyze", "verify", "--man=no", f"./{UNIT.name}").check()
    assert verified.stdout + verified.stderr == ""


@as_root
def test_the_unit_s_command_names_another_user_s_functions_and_lock_with_its_capabilities(grouptop, processes, spawn,
                                                                                          tmp_path):
    unit = dict(re.findall(r"^(\w+)=(.*)", UNIT.read_text(), re.M))
    assert unit["ExecStart"].removeprefix("/usr/local/bin/") in (ROOT / "docs/recorder.md").read_text()
    kept = unit["CapabilityBoundingSet"].lower().replace("cap_", "+").replace(" ", ",")
    options = [word.replace("/var/lib/grouptop", "state") for word in shlex.split(unit["ExecStart"])[1:]]
    with open(workload("incidents"), "rb") as program:
        server = spawn("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", f"/dev/fd/{program.fileno()}",
                       60000, "crunch", stdout=subprocess.PIPE, pass_fds=[program.fileno()])
    assert server.stdout.readline()
    recorder = processes.start("setpriv", f"--bounding-set=-all,{kept}", "--no-new-privs", GROUPTOP, *options, "-d", 2)
    wait_until(lambda: files(tmp_path / "state"))
    recorder.send_signal(signal.SIGTERM)
    assert recorder.wait() == 0
    why = grouptop("--replay", "state", "--why", "-p", server.pid, "-n", 1).check().stdout
    assert "for the lock session_table" in why and "in crunch" in why
