"""Whole screens from a real terminal, compared with those in screens/, white space included."""
import re

import pytest

from scenes import DENIED, NO, SOFTWARE, YES, Group, Scene, Task, cells, do, expect_screen, headers, replay, rows

pytestmark = pytest.mark.untimed
GROUPS = {
    1: ["cycles"],
    2: ["cycles", "instructions"],
    4: ["cycles", "instructions", "branches", "branches"],
    9: ["cycles", "instructions", "branches", "branch-misses", "cache-references", "cache-misses", "cycles",
        "ref-cycles", "instructions"],
}
TASKS = [
    Task(4312, "ffmpeg", {0: 300, 2: 100}),
    Task(977, "postgres", {3: 125}),
    Task(20, "日本語の名", {1: 200}, coverage={1: 0.5}),
    Task(21, "a\nb\x1b[2J\x07", {2: 50}, coverage={2: 0}),
    Task(22, "a) b", {0: 10, 2: 10}, coverage={2: 0}),
    Task(23, "é".encode() * 7 + b"\xc3", {1: 40}),
    Task(24, "\u202eevil\u0085", {0: 5}, denied=True),
    Task(123456, "sleeps-all-day-"),
]


def resized(term, columns, lines):
    term.resize(columns, lines)
    start = len(term.output)
    return term.wait(lambda screen: b"\x1b[2J" in term.output[start:] and screen.lines[-1].endswith("q:quit"))


@pytest.mark.parametrize("members", GROUPS)
def test_exact_screens(terminal, tmp_path, members):
    term = replay(terminal, Scene(Group(GROUPS[members])).add(*TASKS).write(tmp_path), size=(100, 30))
    for columns, lines in (80, 24), (132, 40), (200, 50):
        expect_screen(f"counts-{members}-{columns}x{lines}", resized(term, columns, lines).text)


def test_exact_screens_of_each_hybrid_layout(terminal, tmp_path):
    scene = Scene(Group(GROUPS[2], support={"instructions": [YES, YES, NO]}), Group(["page-faults"], SOFTWARE),
                  types=(("cpu_core", 2), ("cpu_atom", 1), ("cpu_lowpower", 1)))
    term = replay(terminal, scene.add(*TASKS[:3]).write(tmp_path), size=(110, 20))
    expect_screen("three-compact", term.screen.text)
    expect_screen("three-stacked", do(term, "toggle-stack", "PMU").text)
    expect_screen("three-merged", do(term, "toggle-split", lambda screen: "TIME%" not in screen).text)
    expect_screen("three-one-type", do(term, "next-type", "│ cpu_core {cycles").text)


def test_tiny_terminals_clip_and_recover(terminal, tmp_path):
    term = replay(terminal, Scene(Group(GROUPS[4])).add(*TASKS).write(tmp_path))
    before = term.screen.lines[:-1]
    expect_screen("counts-4-38x10", resized(term, 38, 10).text)
    for size in (1, 1), (2, 3), (9, 6):
        term.resize(*size)
        start = len(term.output)
        term.press("?", "q", "s", "Ctrl-g", "/", "x", "Ctrl-g", "d", "m", "m", "1", "Home")
        term.wait(lambda screen: len(term.output) > start)
        term.press("d")
    term.resize(80, 24)
    term.wait(lambda screen: screen.lines[:-1] == before)


def test_batch_text_has_the_same_columns(grouptop, tmp_path):
    path = Scene(Group(GROUPS[4])).add(*TASKS).write(tmp_path)
    expect_screen("batch-4", grouptop("-b", "--replay", path).check().stdout.removesuffix("\n"))
    expect_screen("batch-4-summary", grouptop("--summary", "--hybrid", "merge", "--replay", path).check().stdout)


def test_columns_that_cannot_be_counted_shrink_and_the_sort_moves(terminal, tmp_path):
    names = ["cycles", "instructions", "cache-misses", "branch-misses"]
    scene = Scene(Group(names, support=dict.fromkeys(names, [DENIED, DENIED])))
    remedy = "nothing may be counted, " + "and this is a long way of saying why; " * 3 + "run: sudo sysctl something=2"
    term = replay(terminal, scene.add(*TASKS[:2], problems=[remedy], infos=["a choice was made"]).write(tmp_path))
    expect_screen("denied", term.screen.text)
    assert "a choice was made" in do(term, "notices", "Notices")
    term.press("Esc")
    term.wait("COMMAND")
    assert "sysctl" not in do(term, "toggle-banner", lambda screen: screen.lines[5].split()[:1] == ["PID"])


def test_user_mode_and_formulas_across_groups_are_labelled(terminal, tmp_path):
    scene = Scene(Group(["cycles"], user_only=True), Group(["instructions"], user_only=True), types=(("cpu", 4),),
                  metrics=["both=instructions/cycles", "never=cycles/(cycles-cycles)"])
    screen = replay(terminal, scene.add(TASKS[0]).write(tmp_path), size=(110, 24)).screen
    assert "user mode" in screen.lines[0]
    assert headers(screen)[0] == ["cycles:u", "instructions:u"]
    assert "both!" in headers(screen)[1] and "never" in headers(screen)[1]
    assert sorted(sum(cells(screen, "ffmpeg"), [])) == ["1.60G", "100%", "100%", "2.00", "3.20G"]


def test_plain_ascii_outside_a_utf8_locale(terminal, tmp_path):
    path = Scene(Group(GROUPS[2])).add(*TASKS[:5]).write(tmp_path)
    term = replay(terminal, path, env={"LANG": "C"})
    expect_screen("ascii", term.screen.text)
    for action, expected in (("toggle-tree", "1 more >"), ("details", "ran 400ms"), ("heat-map", "cpu0"),
                             ("help", "Keys to start with")):
        do(term, action, expected)
    assert term.output.isascii()


def test_no_color(terminal, tmp_path):
    term = replay(terminal, Scene(Group(GROUPS[2])).add(*TASKS).write(tmp_path), env={"NO_COLOR": "1"})
    screen = term.screen
    assert not re.search(rb"\x1b\[(\d+;)*[34][0-8](;\d+)*m", term.output)
    assert screen.cell(*screen.find("ffmpeg")).reverse and not screen.cell(*screen.find("postgres")).reverse
    assert len(rows(screen)) == len(TASKS) + 1
