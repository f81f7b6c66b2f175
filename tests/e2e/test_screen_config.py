"""Keymaps and the configuration file, as users really write them."""
import os

import pytest

from scenes import Group, Scene, Task, headers, ids, replay, selected

pytestmark = pytest.mark.untimed
SELF = ("-p", os.getpid())
SPELLINGS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
    "loose": lambda text: "\n  \n# a comment\n" + "\n".join(
        "\t" + name.upper() + "=" + value for name, _, value in (line.partition(" = ") for line in text.splitlines())),
}


@pytest.fixture
def recording(tmp_path):
    tasks = [Task(10 + i, f"task{i}", {0: 100 - i}) for i in range(40)]
    return Scene(Group(["cycles", "instructions"])).add(*tasks).write(tmp_path)


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_files_read_the_same_however_they_are_spelled(terminal, config, spell):
    events = "{minor-faults," + ",".join(["context-switches"] * 120) + "}"
    assert len(events) > 2000
    (config / "config").write_bytes(spell(
        f"events = {events}\nmetric = unused=1/cycles\ndelay = 250MS\nunit = Interval\nraw = YES\nkeymap = HTOP\n"
        "theme = light\n").encode())
    (config / "keymap").write_bytes(spell("quit = ctrl-X, F9\nunbind = F10\n").encode())
    term = terminal(*SELF, size=(132, 24))
    screen = term.wait(ids)
    assert "every 0.25s  raw  per interval" in screen.lines[0]
    assert headers(screen)[1][4:6] == ["minor-faults▼", "switch"]
    assert screen.lines[-1].startswith("F1:help") and screen.lines[-1].endswith("Ctrl-X:quit")
    assert screen.cell(*screen.find("{minor")).fg == "blue"
    term.press("F10", "F1")
    term.wait("Keys to start with")
    term.press("End")
    assert term.wait("Quit").line("Quit").split() == ["Ctrl-X", "F9", "q", "quit", "Quit"]
    term.press("q", "F9")
    assert term.wait_exit() == 0


@pytest.mark.parametrize("name, text, message", [
    ("keymap", "up = k\n\nsrot = s\n", ":3: unknown action 'srot'; did you mean 'sort'?"),
    ("keymap", "x = quit\n", ":1: the action comes first: write 'quit = x'"),
    ("keymap", "quit = Ctrl-Shift-x\n", ":1: unknown key 'Ctrl-Shift-x'"),
    ("keymap", "help = Ctrl-C\n", ":1: Ctrl-C cannot be bound"),
    ("keymap", "quit =\n", ":1: 'quit' has no keys"),
    ("keymap", "# keys\nquit q\n", ":2: expected 'name = value'"),
    ("config", "\r\ncolour = red\r\n", ":2: the name of a setting must be events, preset"),
    ("config", "delay = 0,5\n", ":1: '0,5' is no interval"),
    ("keymap", "sort = s # mine\n", ":1: a comment needs a line of its own"),
    ("config", "events = cs ; mine\n", ":1: a comment needs a line of its own"),
    ("config", "events = '{cs,faults}'\n", ":1: write the value of events without quotes"),
    ("config", "tree = maybe\n", ":1: tree must be yes or no"),
    ("config", "view = threads\n", ":1: view must be process, thread"),
    ("config", "raw = no\nevents = {task-clock,page-fault}\n", ":2: unknown event 'page-fault'"),
    ("config", "preset = nothing\n", ":1: "),
    ("config", "metric = x=(1\n", ":1: formula 'x'"),
    ("config", "keymap = nano\n", ":1: no keymap 'nano': give default, emacs, htop, vi, or the path of a file"),
    ("config", "[colours]\ntheme = dark\n", ":2: unknown section [colours]"),
    ("config", "\ufeff[screen] events = cs\n", ":1: a heading needs a line of its own"),
    ("keymap", "[keys] # mine\n  [keys]quit = x\n", ":2: a heading needs a line of its own"),
])
def test_a_mistake_names_the_file_and_line(terminal, config, name, text, message):
    (config / name).write_bytes(text.encode())
    term = terminal(*SELF)
    assert term.wait_exit() == 2
    assert f"grouptop: {config / name}{message}" in term.output.decode()


def test_a_formula_says_which_input_is_no_event_and_waits_for_those_that_are(terminal, config):
    (config / "config").write_text(
        "metric = later = major-faults-cycles\nmetric = named = mine/elapsed\nmetric = slip = page-fault/task-clock\n")
    notice = "metric 'slip' is not shown: unknown event 'page-fault'; did you mean 'page-faults'?"
    screen = terminal("-e", "{task-clock,page-faults/name=mine/}", *SELF, size=(132, 24)).wait(
        lambda screen: notice in screen and "named" in headers(screen)[1])
    assert "later" not in screen and "metric 'named'" not in screen


def test_the_command_line_goes_first_and_batch_mode_reads_no_configuration(terminal, grouptop, config):
    (config / "config").write_text("events = minor-faults\ndelay = 5\nview = cgroup\n")
    screen = terminal("-e", "task-clock", "-d", "2", *SELF).wait(ids)
    assert headers(screen)[0] == ["task-clock"] and "every 2.0s" in screen and "[Thread]" in screen
    frame = grouptop.json("-n", "1", "-d", "0.01", *SELF)[0]
    assert "minor-faults" not in frame["groups"][0]["members"]


def test_the_configuration_sets_how_the_screen_starts(terminal, config, recording):
    (config / "config").write_text("[Screen]\nhybrid = stack\nfold = yes\nmouse = no\nkeymap = mine\n")
    (config / "mine").write_text("filter = F\n")
    term = replay(terminal, recording)
    assert "PMU" in headers(term.screen)[1] and "40x task#" in term.screen and "F:filter" in term.screen
    assert b"1000h" not in term.output


@pytest.mark.parametrize("keymap, down, last, first, bar", [
    ("vi", "j", "G", "g", "v:split/merge"),
    ("emacs", "Ctrl-n", "\x1b>", "\x1b<", "Ctrl-S:filter"),
    ("htop", "Down", "End", "Home", "F6:sort"),
])
def test_the_built_in_keymaps(terminal, recording, keymap, down, last, first, bar):
    term = replay(terminal, recording, "--keymap", keymap, size=(132, 24))
    assert bar in term.screen
    for key, row in (down, "11"), (last, "49"), (first, "total"):
        term.press(key)
        term.wait(lambda screen: selected(screen)[:1] == [row])
    term.press({"vi": "/", "emacs": "Ctrl-s", "htop": "F4"}[keymap], "task39")
    term.wait(lambda screen: ids(screen) == ["49"])


def test_a_keymap_file_on_the_command_line_goes_over_the_users(terminal, config, recording, tmp_path):
    (config / "keymap").write_text("sort = z\nfilter = =\n")
    (tmp_path / "keys").write_text("[keys]\nhelp = z\n")
    bar = replay(terminal, recording, "--keymap", "keys").screen.lines[-1]
    assert bar.startswith("z:help  =:filter") and "s:sort" in bar
