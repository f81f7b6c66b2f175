"""Signals end grouptop whatever it waits for, and what becomes of a command. test_lab_signals.py has the times."""
import contextlib
import fcntl
import os
import select
import shlex
import signal
import socket
import subprocess
import termios
from pathlib import Path

import pytest

from harness import GROUPTOP, wait_until, workload
from harness.process import PATIENCE

pytestmark = pytest.mark.untimed
CLOCK = ("-e", "task-clock")
STOPPED = "'sh' was still running, and has been stopped"
# A child, a grandchild that ignores SIGTERM, and a daemon. Then it waits for a line from the FIFO `gate`.
FAMILY = ("sh", "-c", """
    exec >/dev/null 2>&1
    sleep 300 & echo $! >pids
    sh -c 'trap "" TERM; sleep 300 & echo $! >>pids; wait' &
    (setsid sleep 300 & echo $! >daemon; echo $! >>pids)
    echo $$ >>pids
    read line <gate; exit 7""")


def state(pid):
    """The letter in /proc, or None once it has been reaped."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def is_dead(pid):
    return state(pid) in (None, "Z", "X")


class Family:
    """The processes of FAMILY."""

    def __init__(self, folder):
        self.folder = folder
        self.handles = []
        os.mkfifo(folder / "gate")

    def wait(self):
        listed = self.folder / "pids"
        wait_until(lambda: listed.exists() and listed.read_text().count("\n") == 4, "the command's descendants")
        self.handles = [os.pidfd_open(int(pid)) for pid in listed.read_text().split()]

    def living(self):
        return len(self.handles) - len(select.select(self.handles, [], [], 0)[0])

    def wait_dead(self):
        wait_until(lambda: not self.living(), "the command and its descendants to die")

    def let_end(self):
        (self.folder / "gate").write_text("\n")


@pytest.fixture
def family(tmp_path):
    made = Family(tmp_path)
    yield made
    for handle in made.handles:
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(handle, signal.SIGKILL)
        os.close(handle)


@pytest.fixture
def full_pipe():
    """The writing end of a pipe that has no room, and whose reader never reads."""
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    yield writer
    os.close(reader)
    os.close(writer)


def catches_term(pid):
    mask = Path(f"/proc/{pid}/status").read_text().split("SigCgt:")[1].split()[0]
    return int(mask, 16) >> (signal.SIGTERM - 1) & 1


def read_until(pipe, text):
    said = b""
    while text.encode() not in said:
        assert select.select([pipe], [], [], PATIENCE)[0], f"no {text!r} in {said}"
        more = os.read(pipe.fileno(), 4096)
        assert more, f"no {text!r} in {said}"
        said += more
    return said.decode()


@pytest.mark.parametrize("number, args", [
    (signal.SIGTERM, ["-b"]), (signal.SIGINT, ["--record", "-"]), (signal.SIGHUP, ["--profile", "--summary"])])
def test_output_that_nobody_reads_is_given_up_and_the_command_stopped(grouptop, family, full_pipe, number, args):
    process = grouptop.start(*CLOCK, "-I", 10, *args, "--", *FAMILY, stdout=full_pipe)
    family.wait()
    process.send_signal(number)
    assert process.wait(PATIENCE) == -number
    family.wait_dead()
    said = process.stderr.read().decode()
    assert said.count(STOPPED) == 1 and "the output is cut short" in said


def test_it_ends_when_it_cannot_even_say_why(grouptop, full_pipe):
    process = grouptop.start(*CLOCK, "-I", 10, "-b", stdout=full_pipe, stderr=full_pipe)
    wait_until(lambda: catches_term(process.pid))
    process.terminate()
    assert process.wait(PATIENCE) == -signal.SIGTERM


@pytest.mark.parametrize("flag", ["-o", "--record"])
def test_opening_a_fifo_is_given_up_and_the_command_never_runs(grouptop, tmp_path, flag):
    os.mkfifo(tmp_path / "fifo")
    process = grouptop.start(*CLOCK, flag, "fifo", "--", "touch", "ran")
    wait_until(lambda: catches_term(process.pid))
    process.terminate()
    assert process.wait(PATIENCE) == -signal.SIGTERM
    assert b"stopped" not in process.stderr.read() and not (tmp_path / "ran").exists()


def test_a_debuginfod_server_that_never_answers_is_given_up(grouptop, processes, tmp_path):
    processes.run("objcopy", "--strip-all", workload("profile_steps"), "stripped").check()
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}", "DEBUGINFOD_TIMEOUT": 10 * PATIENCE,
               "DEBUGINFOD_CACHE_PATH": tmp_path / "cache"}
        process = grouptop.start("--profile", "--summary", "--debuginfod", "-e", "cpu-clock", "--", "./stripped",
                                 "spin:100", "again", env=env)
        with server.accept()[0]:
            process.terminate()
            assert process.wait(PATIENCE) == -signal.SIGTERM
    assert b"'./stripped' was still running, and has been stopped" in process.stderr.read()


def test_a_terminal_that_takes_no_output_gets_its_modes_back(terminal, family):
    term = terminal(*CLOCK, "-d", 0.05, "--", *FAMILY)
    term.wait("COMMAND")
    family.wait()
    termios.tcflow(term.slave, termios.TCOOFF)
    term.process.terminate()
    assert term.wait_exit() == -signal.SIGTERM and term.modes() == term.initial_modes
    family.wait_dead()


@pytest.mark.parametrize("before", ["", "bg; wait %1;"])
def test_a_suspended_screen_is_killed_and_leaves_the_terminal_alone(terminal, tmp_path, before):
    """bash's `wait` returns when the job stops. The modes are changed meanwhile, as a line editor does."""
    command = shlex.join([str(GROUPTOP), *CLOCK, "-p", str(os.getpid()), "-d", "60"])
    term = terminal("-mc", f"{command}; {before} jobs -p >pid; stty -echo; echo suspended; read line; kill %1; "
                    "read line", program="bash")
    term.wait("COMMAND")
    term.press("Ctrl-z")
    term.wait("suspended")
    pid, modes, start = int((tmp_path / "pid").read_text()), term.modes(), len(term.output)
    term.press("Enter")
    wait_until(lambda: is_dead(pid), "grouptop to exit")
    assert term.modes() == modes
    term.press("Enter")
    term.wait_exit()
    assert b"\x1b" not in term.output[start:]


def test_a_screen_started_in_the_background_is_killed(terminal, tmp_path):
    command = shlex.join([str(GROUPTOP), *CLOCK, "--", "touch", "ran"])
    term = terminal("-mc", f"{command} & wait %1; jobs -p >pid; kill %1; echo signalled; read line", program="bash")
    term.wait("signalled")
    wait_until(lambda: is_dead(int((tmp_path / "pid").read_text())), "grouptop to exit")
    assert term.modes() == term.initial_modes and b"\x1b" not in term.output and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("args", [["--record", "/dev/full", "-o", "out"], ["-o", "/dev/full"],
                                  ["--profile", "-o", "/dev/full"]])
def test_a_full_disk_is_said_at_once_and_the_command_runs_to_its_end(grouptop, family, args):
    process = grouptop.start(*CLOCK, "-I", 10, *args, "--", *FAMILY)
    said = read_until(process.stderr, "'sh' runs on")
    assert "No space left" in said
    family.wait()
    family.let_end()
    assert process.wait(PATIENCE) == 1
    said += process.stderr.read().decode()
    assert said.count("No space left") == 1 and "stopped" not in said and family.living() == 3


def test_the_output_goes_on_when_the_recording_fails(grouptop, family):
    process = grouptop.start(*CLOCK, "-I", 10, "--format", "json", "--record", "/dev/full", "--", *FAMILY)
    assert all(process.stdout.readline() for _ in range(3))
    family.wait()
    family.let_end()
    process.communicate(timeout=PATIENCE)
    assert process.returncode == 1


@pytest.mark.parametrize("args", [["-b"], ["--record", "-"], ["--attribution", "thread", "--view", "thread"],
                                  ["-p", os.getpid()]])
def test_a_closed_pipe_stops_the_command_and_its_descendants(grouptop, family, args):
    process = grouptop.start(*CLOCK, "-I", 10, *args, "--", *FAMILY)
    family.wait()
    process.stdout.close()
    assert process.wait(PATIENCE) == 141
    family.wait_dead()
    assert f"{STOPPED} with the processes that it started" in process.stderr.read().decode()


def test_ctrl_c_stops_what_the_command_leaves_behind(terminal, family):
    term = terminal(*CLOCK, "--summary", "--", *FAMILY)
    family.wait()
    term.press("Ctrl-c")
    term.wait_exit()
    family.wait_dead()
    assert b"been stopped" in term.output


def test_a_command_that_ends_by_itself_keeps_its_daemons(grouptop, family):
    process = grouptop.start(*CLOCK, "--summary", "--", *FAMILY)
    family.wait()
    family.let_end()
    assert process.wait(PATIENCE) == 7 and family.living() == 3 and b"stopped" not in process.stderr.read()


def test_it_keeps_them_even_if_grouptop_is_then_given_up(grouptop, family, full_pipe):
    process = grouptop.start(*CLOCK, "-I", 10, "-b", "--", *FAMILY, stdout=full_pipe)
    family.wait()
    family.let_end()
    wait_until(lambda: family.living() == 3)
    process.terminate()
    assert process.wait(PATIENCE) == -signal.SIGTERM
    assert family.living() == 3 and b"stopped" not in process.stderr.read()


def test_children_that_grouptop_was_started_with_are_not_the_commands(spawn, family, tmp_path):
    process = spawn("sh", "-c", 'sleep 300 >/dev/null & echo $! >stranger; exec "$@"', "sh", GROUPTOP, *CLOCK, "-I", 10,
                    "--", *FAMILY, stdout=subprocess.PIPE)
    family.wait()
    process.stdout.close()
    assert process.wait(PATIENCE) == 141
    family.wait_dead()
    assert not is_dead(int((tmp_path / "stranger").read_text()))


@pytest.mark.parametrize("args", [["--summary"], ["-d", 3600], ["--profile", "--summary"],
                                  ["--attribution", "thread", "--view", "thread", "-I", 20]])
def test_orphans_are_adopted_and_reaped(grouptop, family, args):
    process = grouptop.start(*CLOCK, "-o", "out", *args, "--", *FAMILY)
    family.wait()
    daemon = int((family.folder / "daemon").read_text())
    assert f"PPid:\t{process.pid}\n" in Path(f"/proc/{daemon}/status").read_text()
    os.kill(daemon, signal.SIGKILL)
    wait_until(lambda: state(daemon) is None, "the orphan to be reaped")
    family.let_end()
    assert process.wait(PATIENCE) == 7


def test_q_asks_before_it_stops_a_command(terminal, family):
    term = terminal(*CLOCK, "-d", 0.1, "--", *FAMILY)
    term.wait("COMMAND")
    family.wait()
    for refusal in "n", "q", "Enter":
        term.press("q")
        term.wait("Stop the command and quit? (y/n)")
        term.press(refusal)
        term.wait("q:quit")
    assert family.living() == 4
    term.press("q", "y")
    assert term.wait_exit() == 0 and STOPPED.encode() in term.output
    family.wait_dead()


def test_the_screen_says_both_that_the_recording_failed_and_that_it_stopped_the_command(terminal):
    term = terminal(*CLOCK, "-d", 0.1, "--record", "/dev/full", "--", "sleep", 300)
    term.wait("the recording has stopped")
    term.press("q", "y")
    assert term.wait_exit() == 1
    ending = term.output.rpartition(b"\x1b[?1049l")[2]
    assert b"No space left" in ending and b"'sleep' was still running" in ending
