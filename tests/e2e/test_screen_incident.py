"""From a spike to its source line on the screen: the timeline, peaks, ranges, the source view and the flame graph."""
import os
import re
import select
import shutil
import subprocess

import pytest
from harness import ROOT, as_root, workload
from harness.profiles import line_of
from harness.recordings import FRAMES_PER_KEY, splice
from scenes import Group, Scene, Task, cells, do, replay, selected

KEPT = ROOT / "tests/recordings"
SOURCE = ROOT / "tests/workloads/hot_lines.c"
UTC = {"TZ": "UTC"}


@pytest.fixture
def spiky(tmp_path):
    """Ten minutes, with a spike of `early` at 2:00, a higher one of `late` at 7:00 and 7:01, and a lull at 9:00."""
    scene = Scene(Group(["cycles", "instructions"]), types=[("cpu", 4)])
    for second in range(1, 601):
        scene.add(Task(10, "steady", {0: 0 if second == 540 else 200 + second % 7}),
                  Task(20, "early", {1: 600 * (second == 120)}),
                  Task(30, "late", {2: {420: 800, 421: 900}.get(second, 0)}))
    return scene.write(tmp_path)


def at(time, name=None):
    return lambda screen: f"replay {time}/" in screen and (not name or name in selected(screen))


def bars(screen):
    return screen.lines[-3]


def test_times_of_day_are_right_on_both_sides_of_a_suspend(terminal, grouptop, tmp_path):
    """It starts at 1:00, sleeps for an hour after each half minute, and has a spike in its 50th second."""
    scene = Scene(Group(["cycles"]), types=[("cpu", 4)])
    for second in range(90):
        scene.suspended += 3600 * (second % 30 == 0)
        scene.add(Task(10, "steady", {0: 900 if second == 49 else 200}))
    path = scene.write(tmp_path)
    term = replay(terminal, path, size=(100, 24), env=UTC)
    assert re.findall(r"\d\d:\d\d:\d\d", term.wait("highest").lines[-2]) == ["01:00:00", "02:00:50", "03:01:30"]
    do(term, "seek", at("0:45"), "02:00:45", "Enter")
    for since, until, seconds in ("02:00:40", "03:01:05", range(41, 66)), ("01:30:00", "02:00:33", range(31, 34)):
        frames = grouptop.json("--replay", path, "--from", since, "--to", until, env=UTC)
        assert [frame["time_ns"] // 10**9 for frame in frames] == list(seconds)
    page = grouptop("--replay", path, "--format", "html", env=UTC).check().stdout
    assert set(re.findall('class="axis"><span>(.*?)</span><span>(.*?)</span>', page)) == {("01:00:00", "03:01:30")}
    assert ", at 02:00:50" in page


def test_the_timeline_and_its_peaks(terminal, spiky):
    term = replay(terminal, spiky, size=(100, 24), env=UTC)
    screen = term.wait("highest")
    assert screen.lines[-2].split() == "00:00:00 total cycles highest 4.40G/s at 00:07:01 00:10:00".split()
    assert {x: bar for x, bar in enumerate(bars(screen)) if bar != "▂"} == {19: "▆", 69: "█", 70: "█"}
    do(term, "next-peak", at("2:00", "early"))
    screen = do(term, "next-peak", at("7:01", "late"))
    assert "Peak 2 of 2" in screen and screen.lines[0].endswith("00:07:01")
    assert [x for x in range(100) if screen.cell(x, 21).bg == "cyan"] == [70]
    do(term, "next-peak", at("2:00"))
    do(term, "previous-peak", at("7:01"))
    term.click(19, 21)
    term.wait(at("2:00"))
    do(term, "seek", at("8:20"), "00:08:20", "Enter")

    do(term, "reverse-sort", "lowest 0/s at 00:09:00")
    do(term, "next-peak", lambda screen: at("9:00")(screen) and "Dip 1 of 1" in screen)
    do(term, "sort", "total ipc", "IPC", "Enter")
    do(term, "next-peak", "No interval stands out")


def test_a_flat_line_has_no_peak(terminal, tmp_path):
    scene = Scene(Group(["cycles"]), types=[("cpu", 4)])
    for second in range(30):
        scene.add(Task(10, "steady", {0: 900 + 20 * (second == 17)}))
    do(replay(terminal, scene.write(tmp_path)), "next-peak", "No interval stands out")


def test_the_timeline_is_of_the_part_and_the_row_that_are_on_show(terminal, spiky):
    term = terminal("--replay", spiky, "--from", "1:00", "--to", "5:00", "-d", 10, "-p", "early,late", env=UTC)
    assert term.wait("highest").lines[-2].split() == (
        "00:01:00 total cycles highest 2.40G/s at 00:02:00 00:05:00".split())
    assert cells(do(term, "next-peak", at("2:00", "early")), "total")[0][0] == "240M"
    do(term, "seek", at("1:10"), "0", "Enter")
    term = replay(terminal, spiky, env=UTC)
    do(term, "open", "highest 824M/s")


@pytest.mark.parametrize("name", ["version-1", "screen-topdown-version-1", "screen-hybrid"])
def test_a_recording_with_no_totals_of_its_own_has_the_same_timeline(terminal, grouptop, name):
    grouptop("--replay", KEPT / f"{name}.rec", "--record", "again").check()
    old, new = (terminal("--replay", path, size=(100, 24)).wait("highest") for path in (KEPT / f"{name}.rec", "again"))
    assert old.lines[-3:-1] == new.lines[-3:-1]


def test_a_range_shows_its_totals_and_is_saved(terminal, grouptop, spiky):
    term = replay(terminal, spiky, size=(100, 24))
    do(term, "save-range", "Mark a range first")
    do(term, "seek", at("7:05"), "7:05", "Enter")
    do(term, "mark-range", "range from 7:04")
    do(term, "jump-back", at("6:55"))
    screen = do(term, "mark-range", "totals of 6:54 to 7:05")
    assert cells(screen, "late")[0][:2] == ["6.80G", "13.6G"]
    do(term, "save-range", "exists already", spiky.name, "Enter")
    term.press("Ctrl-u", "part", "Enter")
    term.wait("Saved 6:54 to 7:05")
    [part], [whole] = (grouptop.json("--summary", "--replay", *args)
                       for args in (["part"], [spiky, "--from", "6:54", "--to", "7:05"]))
    assert part["rows"] == whole["rows"] and part["time_ns"] == 11 * 10**9
    do(term, "mark-range", at("6:55"))
    do(term, "profile", "this interval has no profile")


def test_the_keys_for_a_file_say_so_elsewhere(terminal):
    term = terminal("-e", "page-faults", "--", "sleep", 30)
    term.wait("total")
    do(term, "next-peak", "works in the replay of a file")


def test_a_spike_in_an_hour_is_found_and_its_function_named_in_two_keys(terminal, grouptop, spawn, tmp_path):
    target = spawn(workload("profile_steps"), "wait", "deep:2000", "wait", stdin=subprocess.PIPE,
                   stdout=subprocess.PIPE)
    target.stdout.readline()
    recorder = grouptop.start("--profile", "-p", target.pid, "-d", 0.05, "--format", "json", "--record", "short")
    for _ in range(FRAMES_PER_KEY):
        recorder.stdout.readline()
    target.stdin.write(b"\n")
    target.stdin.flush()
    intervals = FRAMES_PER_KEY
    while not select.select([target.stdout], [], [], 0)[0] or intervals % FRAMES_PER_KEY:
        intervals += bool(recorder.stdout.readline())
    recorder.terminate()
    recorder.communicate()
    quiet = list(range(FRAMES_PER_KEY))
    hour = splice(tmp_path / "short", tmp_path / "hour", quiet * 3000 + list(range(intervals)) + quiet * 1500,
                  50_000_000)

    term = terminal("--replay", hour)
    term.wait("/1:00:")
    do(term, "next-peak", "replay 40:0")
    screen = do(term, "profile", "FUNCTION")
    assert "only_spins" in selected(screen)
    do(term, "open", "for (volatile int i")
    do(term, "back", "[Callees]")
    do(term, "next-unit", lambda screen: "totals of 0:00 to 1:00:" in screen and "only_spins" in screen)
    assert "only_spins" not in do(term, "seek", "replay 10:00/", "10:00", "Enter")


def source_rows(screen):
    """The cells beside each line of source, by its number."""
    return {int(line.split()[0]): line.split("│")[1].split() for line in screen.lines if re.match(r" *\d+ .*│", line)}


def test_enter_shows_the_source_with_each_line_s_costs(terminal, tmp_path):
    """From a copy with Windows's line ends and an escape sequence, which is then changed, and then removed."""
    copy = tmp_path / "hot.c"
    copy.write_bytes(SOURCE.read_bytes().replace(b"\n", b"\r\n").replace(b"own line", b"own \x1b[2J line"))
    subprocess.run(["cc", "-O2", "-g", "-o", "hot", "hot.c"], cwd=tmp_path, check=True)
    own, inlined, call = (line_of(SOURCE, each) for each in ("own line", "inlined line", "call line"))
    term = terminal("--profile", "-e", "cpu-clock", "-d", 0.1, "--", "./hot", 30000, size=(120, 30))
    term.wait(lambda screen: "two_lines" in selected(screen))
    screen = do(term, "open", lambda screen: "inlined: helper" in screen and source_rows(screen).get(own))
    lines = source_rows(screen)
    assert "SPIN(8000000); /* own ?[2J line */ " in screen and "changed" not in screen
    assert lines[own][0].endswith("%") and lines[inlined][0].endswith("%")
    assert (lines[call], lines[call + 1]) == (["-"], [])
    do(term, "annotate", "[Callees]")
    os.utime(copy, (2**31, 2**31))
    do(term, "annotate", "changed since the build")
    do(term, "back", "[Callees]")
    copy.unlink()
    assert f"hot.c:{inlined} " in do(term, "open", "source not found")


def test_source_and_flames_by_core_type_from_a_recording(terminal):
    term = terminal("--replay", KEPT / "version-2-profile.rec", "--profile", size=(160, 30))
    term.wait("totals of 0:00 to")
    do(term, "filter", lambda screen: "compute" in selected(screen), "compute", "Enter")
    screen = do(term, "open", "work.c")
    assert [title.strip() for title in screen.line("Self").split("│")[1:3]] == ["cpu_core Self:u", "cpu_atom Self:u"]
    line = next(line for line in screen.lines[screen.find("work.c")[1]:] if "%" in line)
    assert [float(band.split()[-1].lstrip("~")) for band in line.split("│")[1:3]] == pytest.approx([4, 2], rel=0.03)
    do(term, "back", "[Callees]")
    do(term, "back", lambda screen: "filter: " not in screen)

    def box(screen, name):
        """Its colour and its width."""
        x, y = screen.find("│" + name)
        return screen.cell(x + 1, y).bg, len(screen.lines[y].ljust(160)[x + 1:].split("│")[0]) + 1

    screen = do(term, "flame-graph", "width cycles  colour IPC")
    (slow, slow_width), (fast, fast_width) = box(screen, "memory"), box(screen, "compute")
    assert (slow, fast) == ("red", "blue") and slow_width == pytest.approx(fast_width, abs=6)
    screen = do(term, "sort", "width instructions", "instructions", "Enter")
    assert box(screen, "compute")[1] / box(screen, "memory")[1] == pytest.approx(8, rel=0.25)
    screen = do(term, "filter", lambda screen: "1 found" in screen and cells(screen, "memory"), "MEMORY", "Enter")
    assert box(screen, "compute")[0] == "default" and screen.cell(*screen.find("│memory")).reverse
    do(term, "back", lambda screen: "found" not in screen)
    screen = do(term, "open", "zoomed")
    assert "│compute" not in screen and box(screen, "memory")[1] == 160
    do(term, "back", "│compute")
    do(term, "up", lambda screen: screen.cell(*screen.find("│main")).reverse)
    do(term, "down", lambda screen: screen.cell(*screen.find("│compute")).reverse)
    do(term, "right", lambda screen: screen.cell(*screen.find("│memory")).reverse)
    do(term, "off-cpu", "no other can be taken")


@as_root
def test_one_key_leads_from_a_row_that_waits_to_its_stack(terminal, spawn):
    target = spawn(workload("mutex"), 60, stdout=subprocess.PIPE)
    target.stdout.readline()
    term = terminal("-p", target.pid, "-P", "waits", "-d", 0.2, size=(132, 36))
    term.wait(lambda screen: "waiter" in selected(screen) and "O:off-CPU" in screen)
    screen = do(term, "off-cpu", lambda screen: "│waits_for_lock" in screen and "blocked_pct" in screen)
    assert "│never_wakes" not in screen and "[Flame]" in screen
    do(term, "toggle-wakers", "[woken by mutex]")
    do(term, "off-cpu", lambda screen: re.search("(cpu-clock|cycles) samples", screen.lines[1]))
    do(term, "back", "[Thread]")


@pytest.mark.parametrize("attribution", ["auto", "thread"])
def test_a_folded_row_is_profiled_though_some_of_its_tasks_have_gone(terminal, tmp_path, attribution):
    shutil.copy(workload("hot_lines"), tmp_path / "job")
    term = terminal("--attribution", attribution, "--view", "thread", "-e", "cpu-clock", "-d", 0.3, "--", "sh", "-c",
                    "./job 60000 & ./job 60000 & while :; do ./job 60; done", size=(132, 20))
    term.wait("job")
    do(term, "toggle-fold", lambda screen: re.match(r"([3-9]|\d\d)x", selected(screen)[0]))
    do(term, "profile", "two_lines")
    do(term, "back", "[Thread]")
    do(term, "first", lambda screen: selected(screen)[0] == "total")
    do(term, "profile", "two_lines")
    do(term, "quit", lambda screen: term.process.poll() is not None, "y")
    after = term.output.rpartition(b"\x1b[?1049l")[2].decode()
    assert re.search(r"\d+x job", after) and not re.search(r"\dx \?", after) and "these totals cover" in after
