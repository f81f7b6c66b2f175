"""Counting part of a run: -D, and perf's --control protocol."""
import fcntl
import json
import os
import sys
import termios

import pytest

from counting import TASKS, value
from harness import counts, wait_until

COUNT = ("-e", "syscalls:sys_enter_getppid")
SOURCES = {"launch": (), "bpf": ("--attribution", "bpf", "--view", "thread"), "cpu": ("-a", "--view", "cpu")}
# perf's answer ends in a NUL.
SCRIPT = f"""
    say() {{ printf "$1" >ctl; head -c 5 ack >>answers; }}
    {TASKS} calls 1000000; say 'enable\\n'; {TASKS} calls 300; say 'enable\\0'; say 'DISABLE\\r\\n'
    {TASKS} calls 1000000; say 'ping\\n'; say 'snapshot\\n'; printf ena >ctl; say 'ble\\n'; {TASKS} calls 40
"""


def unread(pipe):
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


@pytest.fixture
def fifos(tmp_path):
    os.mkfifo(tmp_path / "ctl")
    os.mkfifo(tmp_path / "ack")
    return "--control", "fifo:ctl,ack"


@pytest.mark.parametrize("source", SOURCES)
def test_only_what_is_enabled_is_counted(grouptop, fifos, tmp_path, source):
    result = grouptop("--format", "json", "--summary", *COUNT, *SOURCES[source], "-D", -1, *fifos, "sh", "-c", SCRIPT)
    [frame] = result.check().frames
    assert frame["attribution"] == source and frame["time_ns"] == frame["interval_ns"]
    if source == "cpu":
        assert 340 <= value(frame["total"]) < 1000000
    elif counts(frame["total"])["state"] != "partial" or source == "launch":
        assert (counts(frame["total"])["state"], value(frame["total"])) == ("counted", 340)
    assert (tmp_path / "answers").read_bytes() == b"ack\n\0" * 6 and "'snapshot' is ignored" in result.stderr


def test_each_repeated_run_starts_disabled(grouptop, fifos):
    [document] = grouptop.json("-r", 2, *COUNT, "-D", -1, *fifos, "sh", "-c", SCRIPT)
    assert document["commands"][0]["results"][COUNT[1]]["values"] == [340, 340]


def test_descriptors_do_as_well_and_stop_ends_the_run(grouptop):
    commands, ours = os.pipe()
    os.write(ours, b"stop\n")
    os.close(ours)
    result = grouptop("--summary", "--format", "json", "--control", f"fd:{commands}", "sleep", 100, pass_fds=[commands])
    os.close(commands)
    assert len(result.check().frames) == 1 and "has been stopped" in result.stderr


def test_a_delay_leaves_out_the_start(grouptop):
    [frame] = grouptop.json("--summary", *COUNT, "-D", 1000, "sh", "-c", f"{TASKS} calls 9; sleep 2; {TASKS} calls 70")
    assert value(frame["total"]) == 70 and frame["interval_ns"] < 1.9e9
    early = grouptop("--summary", *COUNT, "-D", 60000, "true").check()
    assert early.stdout == "" and "before counting was enabled" in early.stderr
    grouptop("-r", 2, *COUNT, "-D", 60000, "true").check(1)


@pytest.mark.parametrize("args, message", [
    ("-D -1", "needs --control"), ("-D 1.5", "milliseconds"), ("--control pipe:a", "fifo:CONTROL"),
    ("--control fifo:absent", "cannot open absent"), ("--control fifo:.", "no FIFO"), ("--control fd:99", "no open"),
    ("-D 5 --profile", "live counts")])
def test_a_mistake_is_refused(grouptop, args, message):
    assert message in grouptop("-b", *args.split(), "--", "true").check(2).stderr


# Each is written at once, and then so many answers are read. What follows a command late gets no second answer.
FORMS = {
    "no newline": [("enable", 1)],
    "late newline": [("enable", 1), ("\n", 0)],
    "late CRLF": [("enable\r", 1), ("\n", 0)],
    "newline and NUL": [("enable\n\0", 1)],
    "split": [("en", 0), ("abl", 0), ("e", 1)],
    "several": [("ping\ndisable\0ping\r\nenable", 4)],
    "run together": [("pingdisableenable", 3)],
    "blanks": [("\n \n  Enable \n", 1)],
    "after an unknown one": [("snapshot", 1), ("stopped\n", 1), ("enable", 1)],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_command_is_obeyed_and_answered_once_however_it_ends(grouptop, tmp_path, form):
    (commands, to_commands), (answers, to_answers), (stdin, to_stdin) = os.pipe(), os.pipe(), os.pipe()
    running = grouptop.start("--summary", "--format", "json", *COUNT, "-D", -1, "--control",
                             f"fd:{commands},{to_answers}", "sh", "-c", f": >started; read go; {TASKS} calls 7",
                             pass_fds=[commands, to_answers], stdin=stdin)
    wait_until((tmp_path / "started").exists)
    for text, n_answers in FORMS[form]:
        os.write(to_commands, text.encode())
        wait_until(lambda: unread(commands) == 0 and unread(answers) == 5 * n_answers, f"the answer to {text!r}")
        assert os.read(answers, 5 * n_answers) == b"ack\n\0" * n_answers
    os.write(to_stdin, b"go\n")
    assert value(json.loads(running.communicate()[0])["total"]) == 7 and unread(answers) == 0
    for fd in commands, to_commands, answers, to_answers, stdin, to_stdin:
        os.close(fd)


def test_the_last_command_before_the_end_of_the_input_needs_no_newline(grouptop, tmp_path):
    (tmp_path / "commands").write_text("ping\nstop")
    with open(tmp_path / "commands") as commands, open(tmp_path / "answers", "w") as answers:
        fds = commands.fileno(), answers.fileno()
        result = grouptop("--summary", "--control", "fd:%d,%d" % fds, "sleep", 100, pass_fds=fds).check()
    assert "has been stopped" in result.stderr and (tmp_path / "answers").read_bytes() == b"ack\n\0" * 2
