"""The screen on live counters: editing, the interval, rewinding, the profile, and giving the terminal back."""
import os
import random
import re
import resource
import shlex
import signal
import termios

import pytest

from harness import GROUPTOP, SANITIZED, wait_until, workload
from scenes import (DEFAULT_KEYS, SOFTWARE, Group, Scene, Task, cells, do, expect_screen, header_y, headers, ids, rows,
                    selected)

FAST = ("-d", "0.1")
LEAVE_SCREEN, MOUSE_OFF = b"\x1b[?1049l", b"1000l"


def groups(*expected):
    return lambda screen: headers(screen)[0] == list(expected)


@pytest.fixture
def busy(spawn):
    return spawn(workload("profile_steps"), "spin:20", "fault:10", "again")


def test_editing_what_is_counted(terminal, grouptop, busy):
    term = terminal("-e", "task-clock", "-p", busy.pid, *FAST, size=(200, 30))
    term.wait(groups("task-clock"))
    screen = do(term, "add-events", "did you mean 'page-faults'", "{page-fualts,cs}", "Enter")
    assert groups("task-clock")(screen)
    busy.send_signal(signal.SIGSTOP)
    term.wait(lambda later: re.search(r" total +0\.0 ", str(later)) and "did you mean" in later)
    busy.send_signal(signal.SIGCONT)
    term.press("Ctrl-u", "{page-faults,cs}", "Enter")
    term.wait(groups("task-clock", "{page-faults,cs}"))

    do(term, "events", "Add an event")
    term.press("major-faults", "Tab", "minor-f")
    term.wait("Marked: {major-faults}")
    term.press("Enter")
    term.wait(groups("task-clock", "{page-faults,cs}", "{major-faults,minor-faults}"))
    do(term, "add-formula", lambda screen: "one" in headers(screen)[1], "one=minor-faults/minor-faults", "Enter")
    term.wait(lambda screen: "1.00" in cells(screen, "profile_steps")[2])
    do(term, "remove", groups("task-clock", "{major-faults,minor-faults}"), "Down", "Enter")

    command = shlex.split("".join(do(term, "command-line", "This set-up").lines[3:-1]))
    frame = grouptop.json("-n", "1", *command[1:])[0]
    assert [group["members"] for group in frame["groups"]] == [["task-clock"], ["major-faults", "minor-faults"]]
    assert "one" in frame["total"]["counts"][-1]["metrics"]
    term.press("q")

    do(term, "presets", "Many context switches", "software")
    term.press("Enter")
    term.wait(lambda screen: " ".join(headers(screen)[1]).endswith("CPU%▼│ faults switch migr │ task-clock"))
    do(term, "remove", "This is the only group", "Enter")


def test_adding_to_the_default_groups_keeps_them_and_brings_the_new_into_sight(terminal, busy):
    term = terminal("-p", busy.pid, *FAST, size=(300, 24))
    default = headers(term.wait(header_y))[0]
    do(term, "add-events", lambda screen: sorted(headers(screen)[0]) == sorted([*default, "minor-faults"]),
       "minor-faults", "Enter")
    term.resize(60, 24)
    assert "more ▸" in term.wait(lambda screen: "minor-faults" not in screen and header_y(screen))
    do(term, "add-events", lambda screen: "major-faults" in headers(screen)[1], "major-faults", "Enter")


def test_the_first_table_does_not_wait_for_the_interval(terminal, busy):
    term = terminal("-p", busy.pid, "-d", "3600")
    assert ids(term.wait(ids)) == [str(busy.pid)]
    do(term, "shorter-interval", "every 60.0s")
    do(term, "set-interval", "is no interval", "1ms", "Enter")
    term.press("Ctrl-u", "20ms", "Enter")
    term.wait("every 0.02s")
    do(term, "longer-interval", "every 0.05s")

    # Counting goes on behind a pause.
    paused = do(term, "pause", "PAUSED")
    assert rows(term.wait(lambda screen: re.search(r", (\d\d+|[5-9]) back", screen.lines[0]))) == rows(paused)
    do(term, "step-forward", lambda screen: rows(screen) != rows(paused), "]")
    do(term, "step-back", lambda screen: rows(screen) == rows(paused), "[")
    do(term, "faster", "Only a replay has a speed")
    do(term, "pause", lambda screen: "PAUSED" not in screen)


def test_without_a_pmu_the_screen_says_so_and_counts_software_events(terminal, tmp_path, busy):
    cpus = tmp_path / "root/sys/devices/system/cpu"
    cpus.mkdir(parents=True)
    for name in "online", "possible":
        (cpus / name).write_text(open(f"/sys/devices/system/cpu/{name}").read())
    term = terminal("--sysroot", tmp_path / "root", "-e", "<cycles,instructions>", "-p", busy.pid, *FAST,
                    size=(132, 24))
    screen = term.wait(lambda screen: ids(screen) and cells(screen, "profile_steps")[1][0].endswith("k"))
    assert "no hardware PMU" in screen and "paranoid" not in screen
    assert "CPU%▼│ cycles instructions │ faults switch migr" in " ".join(headers(screen)[1])
    assert cells(screen, "profile_steps")[0] == ["n/a", "n/a"]
    screen = do(term, "events", lambda screen: screen.lines[2].startswith("x instructions"), "instructions")
    assert "This cannot be opened here" in screen


def test_a_command_does_not_write_on_the_screen(terminal, tmp_path):
    os.mkfifo(tmp_path / "gate")
    term = terminal("-e", "page-faults", *FAST, "--", "sh", "-c", "echo chat''ter; read line <gate; exit 7")
    with open(tmp_path / "gate", "w"):
        term.wait("COMMAND")
        assert b"chatter" not in term.output
    term.wait("EXITED 7")
    assert b"chatter" not in term.output
    term.press("q")
    assert term.wait_exit() == 7
    assert re.search(rb"chatter.*page-faults.*total", term.output.rpartition(LEAVE_SCREEN)[2], re.S)


def test_the_profile(terminal, busy):
    term = terminal("-e", "{cpu-clock,page-faults},task-clock", "-p", busy.pid, *FAST, size=(132, 30))
    term.wait(ids)
    do(term, "leader", "works in a profile")
    # only_faults may be listed as a caller of the kernel's fault handler before any sample is its own.
    screen = do(term, "profile", lambda screen: "only_spins" in screen and cells(screen, "only_faults") and
                cells(screen, "only_faults")[0][0].endswith("%"))
    assert headers(screen)[0] == ["Self", "Children"] and f"profile of tid {busy.pid}" in screen
    assert "0 lost  0 throttled" in screen and "cpu-clock samples; estimates (~): page-faults" in screen
    assert [share[0] == "~" for share in cells(screen, "only_faults")[0]] == [False, True]

    def names(screen):
        return [re.sub(r" +profile_steps.*", "", line) for line in screen.lines if " profile_steps " in line]

    do(term, "filter", lambda screen: names(screen) == ["+ run_step"], "run_step", "Enter")
    do(term, "toggle-branch", lambda screen: {name[4:] for name in names(screen)[1:]} >= {"only_spins", "only_faults"})
    do(term, "toggle-branch", lambda screen: names(screen) == ["+ run_step"])
    do(term, "next-view", "[Callers]")
    do(term, "toggle-branch", lambda screen: names(screen) == ["- run_step", "└─+ main"])
    do(term, "details", "run_step in profile_steps")
    do(term, "back", lambda screen: "filter: " not in screen)
    do(term, "first", "only_spins")

    do(term, "leader", "page-faults samples; estimates (~): cpu-clock", "page", "Enter")
    term.wait(lambda screen: names(screen)[:1] == ["+ only_faults"] and "page-faults▼" in screen)
    do(term, "toggle-raw", lambda screen: cells(screen, "total") and "%" not in cells(screen, "total")[0][1])
    do(term, "next-group", "task-clock samples")
    do(term, "pause", "PAUSED")
    do(term, "heat-map", "works outside a profile")
    screen = do(term, "back", "[Thread]")
    term.wait(lambda later: rows(later) != rows(screen) and selected(later)[:1] == [str(busy.pid)])


@pytest.mark.parametrize("members", [1, 2, 3, 4])
def test_exact_profile_screens(terminal, busy, members):
    """Shares and tallies come from live samples, so they are masked; their places are not."""
    events = ["cpu-clock", "page-faults", "minor-faults", "page-faults"][:members]
    term = terminal("--profile", "-e", "{" + ",".join(events) + "}", "-p", busy.pid, *FAST, size=(160, 12))
    term.wait("only_spins")
    do(term, "filter", "filter: only_spins", "only_spins", "Enter")
    screen = term.wait(lambda screen: "q:quit" in screen and cells(screen, "only_spins") and
                       cells(screen, "total")[0][-1].endswith("100.0%"))
    masked = re.sub(r"(~?)\d+\.\d%", lambda share: (share[1] + "N%").rjust(len(share[0])), screen.text)
    # Interrupts may or may not have been sampled below the function, and notices depend on the machine.
    masked = re.sub(r" +filter: .*", "", masked.replace("+ only_spins", "  only_spins"))
    expect_screen(f"profile-{members}", re.sub(r"pid \d+|\S+ samples  \d+ lost  \d+", "N", masked))


def test_a_commands_profile_stays_when_it_ends(terminal):
    term = terminal("--profile", "-e", "cpu-clock", *FAST, "--", workload("profile_steps"), "spin:150")
    term.wait(lambda screen: "EXITED" in screen and "only_spins" in screen)
    term.press("q")
    assert term.wait_exit() == 0


def assert_restored(term):
    assert term.modes() == term.initial_modes
    ending = term.output.rpartition(b"COMMAND")[2]
    assert LEAVE_SCREEN in ending and MOUSE_OFF in ending and b"\x1b[?25h" in ending


def watch_self(terminal, **options):
    term = terminal("-e", "task-clock", "-p", os.getpid(), "-d", "60", **options)
    term.wait("COMMAND")
    assert not term.modes()[3] & (termios.ECHO | termios.ICANON)
    return term


@pytest.mark.parametrize("way", ["q", "Ctrl-c", signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.untimed
def test_the_terminal_is_restored(terminal, way):
    term = watch_self(terminal)
    if isinstance(way, str):
        term.press(way)
    else:
        term.process.send_signal(way)
    assert term.wait_exit() == 0
    assert_restored(term)


@pytest.mark.parametrize("crash", [signal.SIGABRT, signal.SIGILL] + ([] if SANITIZED else [signal.SIGSEGV]))
@pytest.mark.untimed
def test_the_terminal_is_restored_after_a_crash(terminal, crash):
    term = watch_self(terminal, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)))
    term.process.send_signal(crash)
    assert term.wait_exit() == -crash
    assert_restored(term)


def test_suspend_and_resume_under_a_shell(terminal):
    command = shlex.join([str(GROUPTOP), "-e", "task-clock", "-p", str(os.getpid()), "-d", "60"])
    term = terminal("-mc", f"{command}; echo stopped; read line; fg; echo status $?", program="sh")
    term.wait("COMMAND")
    term.press("Ctrl-z")
    term.wait("stopped")
    assert_restored(term)
    term.press("Enter")
    term.wait(lambda screen: "stopped" not in screen and "COMMAND" in screen)
    do(term, "help", "Keys to start with")
    term.press("q", "q")
    assert term.wait_exit() == 0 and b"status 0" in term.output
    assert_restored(term)


def test_it_exits_when_the_terminal_is_gone_and_sighup_is_ignored(terminal):
    term = watch_self(terminal, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    term.hang_up()
    wait_until(lambda: term.process.poll() is not None, "grouptop to exit")
    assert term.process.returncode == 0


@pytest.mark.parametrize("kind", ["dumb", "no-such-terminal", None])
def test_a_terminal_that_cannot_be_drawn_on(terminal, tmp_path, kind):
    term = terminal("-e", "task-clock", "--", "touch", "ran", env={"TERM": kind})
    assert term.wait_exit() == 1
    assert b"use -b" in term.output and term.modes() == term.initial_modes and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("source", ["live", "replay"])
@pytest.mark.untimed
def test_random_keys_clicks_and_sizes_never_end_it(terminal, tmp_path, busy, source):
    chance = random.Random(int(os.environ.get("SEED", "1")))
    scene = Scene(Group(["cycles", "instructions"]), Group(["page-faults"], SOFTWARE))
    for second in range(30):
        scene.add(*(Task(10 + i, f"名{i}", {i % 4: second + i}, ppid=10 + i * 7 % 9, cgroup=f"/a/{i % 3}")
                    for i in range(second % 12)), idle=True)
    (tmp_path / "keys").write_text("unbind = q\n")
    what = ("--replay", scene.write(tmp_path)) if source == "replay" else ("-p", busy.pid, "-d", "0.01")
    term = terminal(*what, "--keymap", "./keys")
    term.wait("COMMAND")
    # The event picker is left out: any text may name a tracepoint there, and those are slow to close.
    keys = [key for action, key in DEFAULT_KEYS.items() if action != "events"] + ["Enter", "Down", "Ctrl-g"] * 5
    for _ in range(40):
        term.resize(chance.choice([1, 5, 38, 80, 150]), chance.choice([1, 2, 4, 10, 24, 40]))
        term.press(*chance.choices(keys, k=20))
        term.click(chance.randrange(20), chance.randrange(9), chance.choice([0, 0, 2, 64, 65]))
        assert term.screen and term.process.poll() is None
    term.process.terminate()
    assert term.wait_exit() == 0
