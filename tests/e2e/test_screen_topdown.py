"""The top-down tree's keys, on a recording of a made-up tree; and the picker's vendor entries."""
import os

import pytest

from own_tables import for_this_machine, sysroot, tables
from scenes import do

pytestmark = pytest.mark.untimed


@pytest.fixture
def term(grouptop, terminal, tmp_path):
    for_this_machine(tmp_path / "tables")
    grouptop("--tables", "tables", "--td-level", 3, "-d", 0.05, "--record", "run.rec", "--",
             "sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done").check()
    term = terminal("--replay", "run.rec")
    term.wait("COMMAND")
    return term


def nodes(screen):
    return [line[:30].rstrip() for line in screen.lines if line[:30].split()[-1:] and line[:30].split()[-1] in
            ("Busy", "Calm", "Deep", "Wild", "Deepest", "Rest")]


def test_it_opens_along_the_bottleneck_and_marks_what_cannot_be(term):
    screen = do(term, "top-down", "What tma_deepest means")
    assert nodes(screen) == ["▾ Busy", "  ▾ Deep", "      Deepest", "    Wild", "▸ Calm"]
    assert [line.split()[1:] for line in screen.lines if "Wild" in line] == [["150?"]]
    assert [line.split()[0] for line in screen.lines if line.rstrip().endswith("◂")] == ["Deepest"]
    assert "no share can be so large" in do(term, "down", "What tma_wild means")


def test_nodes_open_and_close_and_back_leaves(term):
    do(term, "top-down", "following the bottleneck")
    do(term, "last", "What tma_calm means")
    assert "following" not in do(term, "right", "Rest")
    do(term, "first", "What tma_busy means")
    assert nodes(do(term, "open", "▸ Busy")) == ["▸ Busy", "▾ Calm", "    Rest"]
    do(term, "last", "What tma_rest means")
    do(term, "left", "What tma_calm means")
    do(term, "left", "▸ Calm")
    do(term, "sort", "'sort' works outside the top-down tree")
    do(term, "back", "COMMAND")


def test_the_picker_searches_by_core_type_and_adds_a_metric(terminal, tmp_path):
    sysroot(tmp_path / "root")
    tables(tmp_path / "tables")
    term = terminal("--sysroot", "root", "--tables", "tables", "-e", "task-clock", "-p", os.getpid(), "--attribution",
                    "thread", size=(160, 24))
    term.wait("COMMAND")
    screen = do(term, "events", lambda screen: "widget.far" in screen and "widget.jams" not in screen,
                "cpu_atom widget")
    assert "widget.turns" in screen
    term.press("Ctrl-u", "faults_per_s means", "Enter")
    term.wait("faults_per_s(k/s)")
