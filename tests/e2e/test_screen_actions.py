"""Every action, in a real terminal. Those that need no live counters run on recordings with known numbers."""
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import ROOT
from scenes import (DEFAULT_KEYS, SOFTWARE, Group, Scene, Task, cells, do, header_y, headers, ids, replay, rows,
                    selected)

pytestmark = pytest.mark.untimed
WEB = "/system.slice/web.service"
TASKS = [
    Task(1, "init", ppid=0),
    Task(100, "server", {0: 300, 2: 100}, cgroup=WEB, faults=2, inner=7),
    Task(100, "pool-1", {1: 200}, tid=101, cgroup=WEB),
    Task(100, "pool-22", {1: 100}, tid=102, cgroup=WEB),
    Task(200, "backup", {3: 900}, faults=50),
    Task(300, "cc1", {0: 40}, ppid=200, coverage={0: 0.5}),
    Task(301, "cc2", {0: 20}, ppid=200, exited=True),
]
BY_CYCLES = ["100", "200", "300", "301", "1"]


def two_groups(**options):
    return Scene(Group(["cycles", "instructions"]), Group(["page-faults"], SOFTWARE), **options)


@pytest.fixture
def term(terminal, tmp_path):
    return replay(terminal, two_groups().add(*TASKS, throttled={WEB: 30}).write(tmp_path), size=(132, 30))


def listing(*expected):
    return lambda screen: ids(screen) == list(expected)


def on(first_word):
    return lambda screen: selected(screen)[:1] == [first_word]


def test_every_action_is_driven_by_a_test():
    actions = set(re.findall(r'^\tACTION\("([\w-]+)",', (ROOT / "ui/actions/action_list.h").read_text(), re.M))
    driven = {name for path in Path(__file__).parent.glob("test_*screen*.py")
              for name in re.findall(r'do\(term, "([\w-]+)"', path.read_text())}
    assert actions == set(DEFAULT_KEYS) == driven


def test_moving_and_scrolling(terminal, tmp_path):
    tasks = [Task(1000 + i, f"task{i}", {i % 4: 70 - i}) for i in range(60)]
    members = ["cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses"]
    term = replay(terminal, Scene(Group(members), types=(("cpu", 4),)).add(*tasks).write(tmp_path))
    assert selected(term.screen)[0] == "1000"
    do(term, "down", on("1001"))
    do(term, "page-down", on("1017"))
    assert ids(do(term, "last", on("1059")))[0] == "1044"
    do(term, "up", on("1058"))
    do(term, "page-up", on("1042"))
    assert ids(do(term, "first", on("total")))[0] == "1000"
    assert headers(term.screen)[1][:6] == ["PID", "COMMAND", "CPU%", "│", "IPC", "BrMiss%"]
    assert headers(do(term, "right", "◂ 1 more"))[1][:5] == ["PID", "COMMAND", "CPU%", "│", "BrMiss%"]
    term.press(*["Right"] * 20)
    assert "more ▸" not in term.wait("MUX")
    do(term, "left", "◂ 5 more  1 more ▸")


def test_views_and_rollups(term):
    do(term, "next-view", listing("200", "100", "101", "102", "300", "301", "1"))
    assert "[Thread]" in term.screen
    assert [words[1] for words in rows(do(term, "next-view", "[CPU]"))[1:]] == ["cpu_core"] * 2 + ["cpu_atom"] * 2
    assert rows(do(term, "next-rollup", "[Core]"))[1][:4] == ["0", "cpu_core", "0-1", "66.0"]
    assert rows(do(term, "next-rollup", "[LLC]"))[1][:4] == ["0", "mixed", "0-3", "166.0"]
    do(term, "next-rollup", "[Node]")
    assert ids(do(term, "next-rollup", "[Socket]")) == ["0", "1"]
    do(term, "previous-view", "[Thread]")
    screen = do(term, "view-cgroup", "[Cgroup]")
    assert [words[:3] for words in rows(screen)[1:]] == [
        ["/", "166.0", "30.0ms"], ["└─system.slice", "70.0", "30.0ms"], ["└─web.service", "70.0", "30.0ms"]]
    do(term, "toggle-tree", listing("/", "system.slice", "web.service"))
    do(term, "view-cpu", listing("0", "1", "2", "3"))
    assert headers(term.screen)[1].count("cycles") == 1 and cells(term.screen, "cpu_atom")[0][0] == "200M"
    # CPUs stay with their type whatever the order.
    do(term, "sort", listing("0", "1", "3", "2"), "CPU%", "Enter")
    do(term, "view-thread", "TID")
    do(term, "view-process", listing(*BY_CYCLES))


def test_going_down_and_back(term):
    assert "Enter:threads" in term.screen
    assert "in 100 server" in do(term, "open", listing("100", "101", "102"))
    assert "Enter:details" in term.screen
    do(term, "open", "── 100 server, of process 100, inner id 7")
    do(term, "back", lambda screen: "──" not in screen)
    do(term, "back", lambda screen: ids(screen) == BY_CYCLES and on("100")(screen))
    term.press("4", "End")
    do(term, "open", lambda screen: ids(screen) == ["100"] and f"in {WEB}" in screen)
    term.press("3", "o", "Down")
    do(term, "open", listing("2", "3"))
    screen = do(term, "open", "in cpu2")
    assert rows(screen)[1:] == [words for words in rows(screen) if words[:3] == ["100", "server", "10.0"]] != []
    do(term, "back", on("2"))


def test_a_cpu_leads_to_tasks_only_with_bpf(terminal, tmp_path):
    term = replay(terminal, two_groups(source="thread").add(*TASKS).write(tmp_path), "--view", "cpu")
    assert "Enter:details" in term.screen
    do(term, "open", "── cpu0")


def test_sorting(term):
    do(term, "down", on("200"))
    do(term, "reverse-sort", lambda screen: ids(screen) == BY_CYCLES[::-1] and "cycles▲" in screen)
    assert selected(term.screen)[0] == "200"
    assert do(term, "sort-next", lambda screen: screen.text.count("cycles▼") == 1).find("cycles▼")[0] < 60
    assert ids(term.screen) == ["100", "300", "301", "200", "1"]
    do(term, "sort-previous", lambda screen: screen.text.count("cycles▼") == 2)
    do(term, "sort", "Sort by")
    term.press("time% on cpu_atom", "Enter")
    term.wait(listing("200", "100", "300", "301", "1"))
    do(term, "sort", listing("200", "300", "301", "1", "100"), "comm", "Enter")


def test_filter_tree_and_folding(term):
    do(term, "filter", listing("300", "301"), "CC")
    term.press("2", "Enter")
    assert "filter: CC2" in term.wait(lambda screen: ids(screen) == ["301"] and "q:quit" in screen)
    assert [words[1] for words in rows(do(term, "toggle-tree", listing("1", "200", "301")))[1:]] == [
        "init", "└─backup", "└─cc2"]
    do(term, "back", listing("1", "100", "200", "300", "301"))
    term.press("Down", "Down")
    assert "└─+backup" in do(term, "toggle-branch", listing("1", "100", "200"))
    term.press("t")
    assert rows(do(term, "toggle-fold", listing("100", "200", "2x", "1")))[3][:3] == ["2x", "cc#", "6.0"]
    term.press("Down")
    do(term, "open", listing("300", "301"))
    term.press("1", "f")
    do(term, "toggle-inner-ids", listing("7", *BY_CYCLES[1:]))
    do(term, "filter", "No row matches", "nothing")


def test_exited_and_idle_rows_are_dim(terminal, tmp_path):
    term = replay(terminal, two_groups().add(*TASKS, idle=True).write(tmp_path))
    assert ids(term.screen) == ["(idle)", *BY_CYCLES] and selected(term.screen)[0] == "100"
    # The emulator keeps no record of dimness, so this looks at the last attributes that were sent before each name.
    for name, dim in (b"(idle)", True), (b"cc2", True), (b"backup", False):
        sent = re.findall(rb"\x1b\[([\d;]*)m", term.output[:term.output.index(name)])
        assert (sent[-1] in (b"0;2", b"2")) == dim, name


def test_units_and_raw_counts(terminal, tmp_path):
    scene = Scene(Group(["cycles"]), types=(("cpu", 4),)).add(*TASKS).add(*TASKS)
    term = terminal("--replay", scene.write(tmp_path), size=(132, 24))
    term.wait("replay")
    do(term, "jump-forward", "replay 0:02/0:02")
    assert cells(term.screen, "cc1") == [["~160M?", "50%"]] and "per second" in term.screen
    do(term, "next-unit", "per interval")
    assert cells(do(term, "next-unit", "cumulative 0:02"), "cc1") == [["~300M?", "50%"]]  # give or take 160M
    assert cells(do(term, "toggle-raw", " raw "), "cc1") == [[">160M", "50%"]]
    do(term, "toggle-split", "All these CPUs are of one type")


def test_details(terminal, tmp_path):
    scene = two_groups()
    for ms in 100, 200, 400, 800:
        scene.add(Task(5, "growing", {0: ms, 2: 100}, coverage={2: 0.5}), Task(6, "other", {1: 1}))
    term = replay(terminal, scene.write(tmp_path))
    do(term, "jump-forward", "replay 0:04")
    screen = do(term, "details", "── 5 growing")
    assert screen.line("  CPU%  ").split() == ["CPU%", "90.0", "▂▃▅█"]
    assert screen.line("  IPC   ").split() == ["IPC", "~1.94", "±4.5%", "▇███"]
    assert "800ms on cpu_core (89%), 100ms on cpu_atom (11%)" in screen
    assert "cpu_core  enabled 800ms  running 800ms  counted all the time" in screen
    screen = do(term, "page-down", "PgUp:more")
    assert "cpu_atom  enabled 100ms  running 50.0ms" in screen and "scaled: multiplexed" in screen
    assert re.search(r"cycles +raw 100000000 +scaled 200000000", screen.text)
    do(term, "down", "── 6 other")


def test_a_heat_map_of_256_cpus_fits_80_by_24(terminal, tmp_path):
    scene = Scene(Group(["cycles", "instructions"]), types=(("cpu_core", 128), ("cpu_atom", 128)))
    term = replay(terminal, scene.add(*(Task(100 + cpu, "w", {cpu: 1000 if cpu == 17 else 1})
                                        for cpu in range(256))).write(tmp_path))

    def bars(screen):
        return "".join(word[0] for line in screen.lines[5:-1] for word in line.split()[1:])

    assert bars(do(term, "heat-map", "cpu0 0.1")) == "▁" * 17 + "█" + "▁" * 238
    term.press("Down", "Right")
    term.wait("cpu17 100.0")
    assert bars(do(term, "sort", "cpu17 2.00", "IPC", "Enter")) == "█" * 128 + "▅" * 128
    x, y = term.screen.find(" 240 ")
    term.click(x + 5, y)
    term.wait("cpu240 1.00")
    do(term, "heat-map", "TYPE")


def test_stepping_seeking_and_speed(terminal, tmp_path):
    scene = two_groups()
    for second in range(1, 201):
        scene.add(Task(5, f"second-{second}.", {0: 100}))
    term = replay(terminal, scene.write(tmp_path))
    assert "0:02/3:20" in do(term, "step-forward", "second-2.")
    do(term, "jump-forward", "second-12.")
    do(term, "step-back", "second-11.")
    assert "2:30/3:20" in do(term, "seek", "second-150.", "2:30", "Enter")
    do(term, "jump-back", "second-140.")
    do(term, "seek", "second-195.", "+55", "Enter")
    do(term, "seek", "'soon' is no time", "soon", "Enter")
    term.press("Ctrl-g")
    do(term, "slower", "x0.5")
    do(term, "faster", "x32", ")))))")
    assert "second-200." in do(term, "pause", "END")
    do(term, "events", "needs live counters")
    term.press("q")
    assert term.wait_exit() == 0


def test_a_stream_is_shown_as_it_comes_and_keys_come_from_the_terminal(terminal, tmp_path):
    term = terminal("--replay", "-", stdin=subprocess.PIPE)
    term.wait("Waiting for the recording")
    term.press("Down", "Enter", "d", "s", "h", "m", "m", "1", "g", "x", "[", " ")
    do(term, "help", "Keys to start with")
    term.press("q")
    term.process.stdin.write(two_groups().add(*TASKS).write(tmp_path).read_bytes())
    term.process.stdin.flush()
    term.wait(listing(*BY_CYCLES))
    term.process.stdin.close()
    term.wait("END")
    do(term, "next-view", "[Thread]")


def test_formulas_in_a_replay(term):
    screen = do(term, "add-formula", "did you mean 'cycles'", "double=2*cyles", "Enter")
    assert screen.lines[-1] == "Add a formula: double=2*cyles"
    term.press("Left", "Left", "Left", "c", "Enter")
    assert "3.60G" in cells(term.wait(lambda screen: "double" in headers(screen)[1]), "backup")[0]
    assert "-M 'double=2*cycles'" in do(term, "command-line", "This set-up").text.replace("\n", "")
    term.press("q")
    do(term, "remove", lambda screen: ids(screen) and "double" not in screen, "Enter")


def test_the_mouse(terminal, tmp_path):
    tasks = [Task(1000 + i, f"task{i}", {0: 100 - i}, faults=i) for i in range(60)]
    term = replay(terminal, two_groups(types=(("cpu", 4),)).add(*tasks).write(tmp_path), size=(100, 24))
    x, y = term.screen.find("MUX │ page-faults")
    x += len("MUX │ ")
    term.click(x, y)
    term.wait(lambda screen: "page-faults▼" in screen and ids(screen)[0] == "1059")
    term.click(x, y)
    term.wait(lambda screen: "page-faults▲" in screen and ids(screen)[0] == "1000")
    term.click(*term.screen.find("task5 "))
    term.wait(on("1005"))
    term.click(0, y + 3, button=65)
    term.wait(lambda screen: on("1008")(screen) and ids(screen)[0] == "1003")
    term.click(0, y + 3, button=64)
    term.click(*term.wait(on("1005")).find("task5 "))
    term.click(*term.wait("in 1005 task5").find("Cgroup"))
    term.click(*term.wait("[Cgroup]").find("q:quit"))
    assert term.wait_exit() == 0


def test_theme_redraw_and_quit(term):
    def accent(screen):
        return screen.cell(*screen.find("{cycles")).fg

    assert accent(term.screen) == "cyan"
    do(term, "toggle-theme", lambda screen: accent(screen) == "blue")
    os.write(term.slave, b"\x1b[20;1Hrubbish")
    term.wait("rubbish")
    do(term, "redraw", lambda screen: "rubbish" not in screen and header_y(screen))
    do(term, "quit", lambda screen: term.process.poll() == 0)
