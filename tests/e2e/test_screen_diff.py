"""--diff, in batch and on the screen."""
import csv
import re
import shutil

import pytest

from counting import TASKS
from harness import ROOT
from scenes import Group, Scene, Task, do

pytestmark = pytest.mark.untimed
CALL = "syscalls:sys_enter_getppid"
AWKWARD = "=a|b\x1b[2J"


@pytest.fixture
def recordings(grouptop, tmp_path):
    """Two tasks of one name are one row; names that differ in a digit are not."""
    runs = {"a.rec": [("grows", 100), ("shrinks", 90000), ("same1", 500), ("same2", 10), ("old", 7)],
            "b.rec": [("grows", 2000), ("grows", 1000), ("shrinks", 100), ("same1", 500), (AWKWARD, 20)]}
    for file, tasks in runs.items():
        for name, _ in tasks:
            shutil.copy(TASKS, tmp_path / name)
        script = "".join(f"'./{name}' calls {calls}; " for name, calls in tasks) + "sleep 0.2"
        events = f"{{{CALL},page-faults{',cs' * (file == 'a.rec')}}}"
        grouptop("--record", file, "-d", 0.05, "-e", events, "-o", "/dev/null", "--", "sh", "-c", script).check()
    return "--diff", *runs


def test_rows_are_matched_by_name_with_the_largest_change_first(grouptop, recordings):
    [diff] = grouptop.json(*recordings)
    rows = {each["name"]: each for each in diff["rows"]}
    assert list(rows)[:2] == ["shrinks", "grows"] and diff["sorted_by"] == CALL
    assert list(diff["total"]["results"]) == ["cpu", CALL, "page-faults"] and "only a.rec has" in diff["notices"][0]
    for name, calls in {"grows": (100, 3000), "same1": (500, 500), "same2": (10, 0), AWKWARD: (0, 20)}.items():
        found = rows[name]["results"][CALL]
        if "partial" in found["states"]:
            assert found["difference"] is None
        else:
            assert (found["before"], found["after"]) == calls
            assert found["difference"] == pytest.approx(found["after"] - found["before"])
    assert (rows["old"]["only"], rows[AWKWARD]["only"]) == ("before", "after") and "only" not in rows["grows"]


@pytest.mark.parametrize("option, after", [((), 4e9), (("--summary",), 8e9)])
def test_what_is_no_command_is_compared_as_rates(grouptop, tmp_path, option, after):
    busy = Task(10, "web", {0: 1000})
    Scene(Group(["cycles"])).add(busy).write(tmp_path).rename(tmp_path / "short")
    [diff] = grouptop.json("--diff", "short", Scene(Group(["cycles"])).add(busy).add(busy).write(tmp_path), *option)
    cycles = diff["total"]["results"]["cycles"]
    assert (cycles["before"], cycles["after"], diff["per_second"]) == (4e9, after, not option)


def test_text_csv_and_markdown(grouptop, recordings):
    text = grouptop(*recordings).check().stdout
    assert re.search(r"\nold +│.* gone\n", text) and "\n=a|b?[2J" in text
    top = grouptop("--top", 1, "--sort", "PAGE-FAULTS", "-x,", *recordings).check().stdout
    assert [line["kind"] for line in csv.DictReader(top.splitlines())] == ["total"] * 3 + ["row"] * 3
    assert "row,'=a|b?[2J," in grouptop(*recordings, "--format", "csv").check().stdout
    assert r"| =a\|b?\[2J | " in grouptop(*recordings, "--format", "markdown").check().stdout


def test_the_screen_sorts_scrolls_and_changes_the_view(terminal, recordings):
    term = terminal(*recordings)
    screen = term.wait("1 more ▸")
    assert [line.split()[0] for line in screen.lines[3:6]] == ["total", "shrinks", "grows"]
    assert "CPU%" not in do(term, "sort-next", "page-faults")
    do(term, "left", "CPU%")
    do(term, "view-cpu", "cpu view")
    do(term, "events", "does not work in a diff")
    term.resize(160, 20)
    term.wait(lambda screen: "page-faults" in screen and "CPU%" in screen)
    term.press("q")
    assert term.wait_exit() == 0 and term.modes() == term.initial_modes


@pytest.mark.parametrize("args, status, message", [
    ("--diff OLD", 2, "two recordings"), ("--diff OLD absent", 1, "absent"), ("--diff OLD OLD --sort x", 2, "cpu, "),
    ("--diff OLD OLD -p 1", 2, "cannot go with"), ("--diff OLD OLD -o OLD", 2, "would destroy")])
def test_a_mistake_is_refused(grouptop, tmp_path, args, status, message):
    shutil.copy(ROOT / "tests/recordings/version-1.rec", tmp_path / "OLD")
    assert message in grouptop(*args.split()).check(status).stderr
