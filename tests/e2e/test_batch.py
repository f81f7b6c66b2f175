"""The command line, batch output and exit statuses."""
import csv
import io
import os
import signal
import subprocess

import pytest

from counting import TASKS, Obedient, Watching, value
from harness import GROUPTOP, counts, row, wait_until

pytestmark = pytest.mark.untimed

SOFTWARE = "{task-clock,page-faults}"
NO_SUCH_EVENT = "software/config=99/"


@pytest.mark.parametrize("args, message", [
    (["-d"], "-P cache"),
    (["-d", "ls"], "-P cache"),
    (["-d", "0.001"], "10 ms"),
    (["-d", "nan"], "takes seconds"),
    (["-n", "0"], "whole number"),
    (["-n", "-1"], "whole number"),
    (["-p", "1x"], "no process is called '1x'"),
    (["-p", ""], "at least one"),
    (["-C", "3-1"], "0-3,8"),
    (["-C", "8000"], "not online"),
    (["-u", "no such user"], "no user"),
    (["-r", "5"], "need a command"),
    (["--json-output"], "--format json"),
    (["--no-inherit"], "--view thread"),
    (["--sumary"], "did you mean --summary?"),
    (["--view", "galaxy"], "process, thread"),
    (["--hybrid", "cpu_galaxy"], "split, merge"),
    (["--format", "folded"], "--profile"),
    (["-x", "."], "separator"),
    (["-e", "cycles", "instructions"], "-e '{cycles,instructions}'"),
    (["--replay", "a", "--", "true"], "no command"),
    (["--record", "a", "-o", "a"], "would destroy"),
    (["-e", SOFTWARE, "-M", "x=page-fault/2"], "did you mean 'page-faults'?"),
    (["-M", "x=1+"], "expected a member"),
    (["-M", "x=" + "(" * 40 + "1" + ")" * 40], "32 deep"),
    (["-M", "x=" + "1+" * 3000 + "1"], "4096 bytes"),
    (["-M", "=1"], "cannot name a metric"),
    (["-M", "nonsense"], "nonsense"),
])
def test_bad_usage_is_named(grouptop, args, message):
    result = grouptop(*args).check(2)
    assert message in result.stderr and not result.stdout


@pytest.mark.parametrize("command, status", [
    (["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -9 $$"], 137), (["no-such-command"], 127), (["/dev/null"], 126)])
def test_the_commands_status_is_passed_on(grouptop, command, status):
    grouptop("--", *command).check(status)


@pytest.mark.parametrize("args", [["-e", NO_SUCH_EVENT], ["-p", "4194304"], ["-G", "no/such"], ["-o", "no/such"]])
def test_nothing_is_launched_when_nothing_can_be_counted(grouptop, tmp_path, args):
    assert grouptop(*args, "--", "touch", "ran").check(1).stderr
    assert not (tmp_path / "ran").exists()


def test_the_commands_output_stays_out_of_ours(grouptop, tmp_path):
    result = grouptop("--format", "json", "--", "echo", "spoken").check()
    assert "spoken" in result.stderr and len(result.frames) == 1
    assert grouptop("--format", "json", "-o", "out", "--", "echo", "spoken").check().stdout == "spoken\n"
    assert (tmp_path / "out").read_text().startswith('{"schema":1,')


def test_a_command_inherits_nothing_of_ours(grouptop, processes):
    script = "ls /proc/$$/fd; ulimit -Sn; grep -E '^(Sig[BI]|Cap)' /proc/self/status"
    limited = ["prlimit", "--nofile=100:"]
    direct = processes.run(*limited, "sh", "-c", script).check().stdout
    assert processes.run(*limited, GROUPTOP, "-o", "out", "--", "sh", "-c", script).check().stdout == direct


def test_iterations_are_whole_intervals(grouptop):
    frames = grouptop.json("-I", 30, "-n", 4)
    assert len(frames) == 4 and frames[-1]["time_ns"] == sum(frame["interval_ns"] for frame in frames) >= 120e6


def test_iterations_end_the_command_too(grouptop):
    result = grouptop("--format", "json", "-I", 30, "-n", 2, "--", "sleep", 100).check()
    pid, = {each["pid"] for frame in result.frames for each in frame["rows"]}
    assert not os.path.exists(f"/proc/{pid}") and "'sleep' was still running" in result.stderr


@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_batch_ends_when_every_target_has_exited_unreaped(grouptop, spawn, flag):
    first, second = Obedient(spawn), Obedient(spawn)
    watching = Watching(grouptop, flag, f"{first.pid},{second.pid}")
    first.process.kill()
    watching.settle()
    watching.settle()
    second.process.kill()
    assert watching.finish()


def test_with_a_scope_the_command_only_sets_the_duration(grouptop, spawn):
    target = spawn(TASKS, "spin")
    frame, = grouptop.json("--summary", "-p", target.pid, "--", TASKS, "spin", 100)
    assert [each["pid"] for each in frame["rows"]] == [target.pid]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_gives_the_summary(grouptop, tmp_path, number):
    process = grouptop.start("--summary", "--format", "json", "-o", "out")
    wait_until((tmp_path / "out").exists)
    process.send_signal(number)
    assert process.wait(30) == 0 and (tmp_path / "out").read_text().count("\n") == 1


def test_a_closed_pipe_and_a_full_disk_end_the_run(grouptop):
    process = grouptop.start("-I", 10)
    process.stdout.close()
    assert process.wait(30) == 141
    assert "No space left" in grouptop("-I", 10, "-o", "/dev/full").check(1).stderr


def test_strict_wants_every_total_counted(grouptop):
    grouptop("--strict", "--summary", "-e", SOFTWARE, "--", "true").check()
    result = grouptop("--strict", "--format", "json", "-e", f"{{task-clock,{NO_SUCH_EVENT}}}", "--", "true").check(3)
    assert counts(result.frames[0]["total"])["states"] == ["counted", "unsupported"]


@pytest.mark.parametrize("flag, view, key", [("-A", "cpu", "cpu"), ("--per-thread", "thread", "tid"),
                                             ("--per-core", "core", "id"), ("--per-socket", "socket", "id")])
def test_perfs_aliases_choose_views(grouptop, spawn, flag, view, key):
    frame, = grouptop.json(flag, "-I", 50, "-n", 1, "--", TASKS, "spin")
    assert frame["view"] == view and all(key in each for each in frame["rows"])
    assert sum(value(each) for each in frame["rows"]) == value(frame["total"]) > 0


def test_a_formula_across_groups_is_marked(grouptop):
    frame, = grouptop.json("--summary", "-e", f"{SOFTWARE},minor-faults", "-M", "per_ms=1e6*page-faults/task-clock",
                           "-M", "major=page-faults-minor-faults", "-M", "blank=page-faults/0", "--", "true")
    clock, faults = counts(frame["total"])["value"]
    assert counts(frame["total"])["metrics"] == {"per_ms": pytest.approx(1e6 * faults / clock), "blank": None,
                                                 "major": faults - value(frame["total"], group=1)}
    assert frame["groups"][0]["crossing_metrics"] == ["major"]


NAMES = {b"a) b": ("a) b", "a) b"), b"x\ny\x1b[2J": ("x\ny\x1b[2J", "x?y?[2J"), b'=1+2,"': ('=1+2,"', "'=1+2,\""),
         "x计数器计数".encode(): ("x计数器计\ufffd\ufffd", "x计数器计\ufffd\ufffd"), b"\xc2\x9bc": ("\x9bc", "?c")}


@pytest.mark.parametrize("source", ["auto", "thread"])
def test_names_stay_text_and_csv_holds_what_json_does(grouptop, spawn, source):
    target = spawn(TASKS, "named", *NAMES, stdout=subprocess.PIPE)
    target.stdout.readline()
    frame, = grouptop.json("-p", target.pid, "--attribution", source, "-e", SOFTWARE, "-n", 1, "-d", 0.5,
                           "--record", "run", env={"LANG": "C"})
    text = grouptop("--replay", "run", "-b").check().stdout
    assert all(character.isprintable() for character in text.replace("\n", ""))
    for separator in ",", ";":
        output = grouptop("--replay", "run", "-x", separator).check().stdout
        lines = list(csv.DictReader(io.StringIO(output), delimiter=separator))
        assert len(lines) == 2 * (1 + len(frame["rows"]))
        for in_json, in_csv in NAMES.values():
            found = row(frame, name=in_json)
            own = [line for line in lines if line["tid"] == str(found["tid"])]
            assert [(line["name"], line["member"], int(line["value"])) for line in own] == [
                (in_csv, "task-clock", value(found)), (in_csv, "page-faults", value(found, 1))]


def test_numbers_ignore_the_locale(grouptop, processes, tmp_path):
    processes.run("localedef", "-i", "fr_FR", "-f", "UTF-8", tmp_path / "fr_FR.UTF-8").check()
    french = {"LOCPATH": tmp_path, "LC_ALL": "fr_FR.UTF-8"}
    assert processes.run("locale", "decimal_point", env=french).stdout == ",\n"
    grouptop("--record", "run", "-d", "0.05", "-n", 1, "-M", "x=0.5", env=french).check()
    for form in "csv", "json":
        output = grouptop("--replay", "run", "--format", form, env=french).check().stdout
        assert "0.5" in output and output == grouptop("--replay", "run", "--format", form).stdout
