"""Findings on the screen, and the clutter that they take the place of."""
import re
import subprocess

import pytest

from harness import as_root, workload
from scenes import SOFTWARE, Group, Scene, Task, do

INCIDENTS = workload("incidents")
WIDE = (160, 30)
BUSY_RULE = "time = run_time\nwhen = run_time > 0.3e9*elapsed\ntext = {who} is hot.\nevidence = profile\n"


def only_rule(config, text):
    """The host's neighbours and hypervisor must add none."""
    (config / "rules").mkdir()
    (config / "rules/mine.ini").write_text(text)
    for name in "steal", "cpu-contention", "serial":
        (config / f"rules/{name}.ini").write_text("enabled = no\n")


def finding_line(screen):
    return next(line for line in screen.lines if re.search(r"Y:(why|\d+ more) *$", line))


@as_root
def test_the_list_counts_the_waits_and_enter_goes_to_the_details(terminal, spawn):
    server = spawn(INCIDENTS, 60000, "convoy", stdout=subprocess.PIPE)
    assert server.stdout.readline()
    term = terminal("-p", server.pid, "-d", 0.3, size=WIDE)
    term.wait("No finding in what is counted.")
    assert "[Findings]" in do(term, "findings", "1. http-1 to http-8 wait")
    term.press("Enter")
    screen = term.wait("on lock session_table")
    assert re.search(rf"── \d+ http-\d, of process {server.pid}", screen.text) and "from the findings" in screen
    assert "flusher" in finding_line(screen)
    term.press("Esc")
    term.wait(lambda screen: "from the findings" not in screen)


@as_root
def test_enter_goes_to_the_profile_where_a_rule_says_so(terminal, spawn, config):
    only_rule(config, BUSY_RULE)
    spinner = spawn(workload("tasks"), "spin")
    term = terminal("-p", spinner.pid, "-d", 0.2, size=WIDE)
    term.wait(f"tasks ({spinner.pid}) is hot.")
    term.press("Y", "Enter")
    assert str(spinner.pid) in term.wait("FUNCTION").lines[0]


def record_busy_intervals(folder, *is_busy):
    """Intervals of 0.2 s, in which one task runs for most of the time, or hardly at all. Each burst has a new task."""
    scene = Scene(Group(["task-clock"], SOFTWARE), types=[("cpu", 4)], seconds=0.2)
    pid = 10
    for each in is_busy:
        pid += not each
        scene.add(Task(pid, "tasks", {0: 180 if each else 1}))
    return scene.write(folder)


@pytest.mark.untimed
def test_a_finding_that_holds_every_other_interval_stays_on_show(terminal, config, tmp_path):
    only_rule(config, BUSY_RULE)
    path = record_busy_intervals(tmp_path, *[False, True] * 12, *[False] * 15)
    term = terminal("--replay", path, size=WIDE)
    states = []

    def has_ended(screen):
        state = "is hot" in finding_line(screen) if "Y:" in screen else False
        states.extend([state] if states[-1:] != [state] else [])
        return "END" in screen.lines[0]

    term.wait(has_ended, timeout=60)
    assert states == [False, True, False]


@pytest.mark.untimed
def test_a_paused_interval_and_a_range_have_their_own_findings_at_once(terminal, config, tmp_path):
    only_rule(config, BUSY_RULE)
    path = record_busy_intervals(tmp_path, *[False] * 5, *[True] * 3, *[False] * 5)
    term = terminal("--replay", path, size=WIDE)
    term.wait("COMMAND")
    term.press("Space", "g", "1.3", "Enter")
    term.wait("is hot.")
    term.press("g", "0.5", "Enter", "R")
    term.wait(lambda screen: "is hot" not in screen and "range starts here" in screen)
    term.press("g", "1.5", "Enter", "R")
    term.wait(lambda screen: "is hot." in screen and "range starts here" not in screen)


def test_the_configuration_turns_findings_off(terminal, config):
    (config / "config").write_text("findings = no\n")
    term = terminal("-e", "page-faults", size=WIDE)
    assert "Y:why" not in term.wait("total")
    term.press("Y")
    term.wait("Findings are turned off")


def test_raw_times_wait_until_they_are_asked_for(terminal):
    term = terminal("-P", "times", size=(160, 50))
    screen = term.wait("runq")
    assert "user_time" not in screen and " more " not in screen.line("[Process]")
    term.press("d")
    assert not re.search(r"^ +user_time", term.wait("usr_pct").text, re.M)
    term.press("w")
    term.wait(lambda screen: re.search(r"^ +user_time", screen.text, re.M) and "user_time" in screen.line("COMMAND"))
    term.press("w", "d")
    term.wait(lambda screen: "runqueue_time" not in screen)
    term.press("C", "runqueue_time", "Enter", "Esc")
    assert "user_time" not in term.wait(lambda screen: "COMMAND" in screen and "runqueue_time" in screen)


def test_help_starts_with_keys_and_explains_the_columns_in_sight(terminal):
    term = terminal("-P", "times", "-P", "io", "-M", "twice=2*read_bytes", size=(100, 40))
    term.wait("runq")
    term.press("?")
    screen = term.wait("The columns on the screen")
    assert screen.lines[1].startswith("Keys") and "Marks" not in screen
    assert re.search(r"runq Time ready to run[^.]+\. Good below 5, bad above 25\.", " ".join(screen.text.split()))
    assert re.search(r"twice +The formula 2\*read_bytes", screen.text) and "IPC" not in screen


def test_menus_have_the_columns_own_names(terminal):
    term = terminal("-P", "times", "-P", "io", size=WIDE)
    term.wait("runq")
    for key, title in ("s", "Sort by"), ("C", "Columns"):
        term.press(key)
        screen = term.wait(title)
        assert all(re.search(rf"^[ *] {header} +{name} *$", screen.text, re.M)
                   for header, name in (("runq", "runq_pct"), ("write", "write_bytes")))
        term.press("Esc")
        term.wait("[Process]")


def test_the_thread_view_has_each_process_s_title(terminal):
    script = "for title in 'server: writer' 'server: reader'; do (exec -a \"$title\" sleep 60) & done; wait"
    term = terminal("--view", "thread", "-e", "task-clock", "-d", 0.1, "--", "bash", "-c", script, size=WIDE)
    term.wait(lambda screen: all(re.search(rf"\d+ \S+ +sleep \(server: {role} 60\)", screen.text)
                                 for role in ("writer", "reader")))


def test_the_timeline_follows_the_filter_or_the_selected_row(terminal, grouptop, tmp_path):
    for name in "early", "late":
        (tmp_path / name).symlink_to(workload("tasks"))
    grouptop("-b", "-e", "task-clock", "--view", "thread", "-d", 0.1, "--record", "run.rec", "--", "sh", "-c",
             "./early spin 500; sleep 0.5; ./late spin 500").check()
    term = terminal("--replay", "run.rec", size=(90, 24))

    def busy_ends(caption):
        screen = term.wait(lambda screen: re.search(caption + ".*highest", screen.lines[-2]))
        return [any(bar in "▄▅▆▇█" for bar in part) for part in (screen.lines[-3][:15], screen.lines[-3][-15:])]

    assert busy_ends("total task-clock") == [True, True]
    term.press("Space", "/", "late", "Enter")
    assert busy_ends("'late' task-clock") == [False, True]
    term.press("Esc")
    term.wait("total task-clock")
    term.press("g", "0.3", "Enter", "Home", "Down")
    assert busy_ends(r"\d+ early task-clock") == [True, False]
