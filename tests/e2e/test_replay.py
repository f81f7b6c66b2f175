"""What a replay can and cannot show."""
import pytest

from counting import TASKS, value
from harness import counts

pytestmark = pytest.mark.untimed


def table(screen):
    return [line for line in screen.lines if "│" in line]


def test_groups_edited_while_recording_replay_with_formulas_of_their_own(terminal, grouptop, spawn):
    target = spawn(TASKS, "fault")
    shown = terminal("-p", target.pid, "-e", "page-faults", "-I", 30, "--record", "run", size=(132, 20))
    shown.wait("total")
    shown.press("a", "minor-faults", "Enter")
    shown.wait(lambda screen: any("minor-faults" in line for line in table(screen)))
    shown.press("q")
    assert shown.wait_exit() == 0

    before, after = grouptop.json("--replay", "run", "--summary", "-M", "twice=2*minor-faults")
    assert [[group["name"] for group in frame["groups"]] for frame in (before, after)] == [
        ["page-faults"], ["page-faults", "minor-faults"]]
    assert counts(after["total"], 1)["metrics"] == {"twice": 2 * value(after["total"], group=1)}
    assert "major-faults" in grouptop("--replay", "run", "-M", "x=major-faults").check(2).stderr


def test_a_view_that_was_not_recorded_is_refused(grouptop):
    grouptop("--record", "run", "--attribution", "thread", "--", TASKS, "spin", 10).check()
    for view in "thread", "cpu":
        assert f"no {view} view" in grouptop("--replay", "run", "--view", view).check(2).stderr
