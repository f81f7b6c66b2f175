"""The model test's first seeds: one for each way of watching, and a few more. `make soak` runs thousands."""
import pytest

from harness import lab
from model.run import MACHINE, guest_script, judge_guest, shrink
from model.scenario import WAYS, generate

SEEDS = (*range(len(WAYS) + 4),
         816628332,  # a setuid exec, and an exit in the same interval
         24970252,   # the same, and it is a zombie at the reading
         816628908,  # a setuid exec in the middle of a thread's work
         24968425,   # a process's id goes to another's thread
         24968481,   # the groups are edited in the interval in which a descendant is orphaned
         818189128,  # an orphan has run only outside -C when counting starts anew
         24969193,   # a new thread runs between the starts of its groups for two core types
         887816362,  # a thread is born and killed between two execs
         887816068,  # grouptop is stopped in a reading, and a CPU that it saw leave returns
         816628823)  # a thread that has left the profiled cgroup execs, and so has another id
# A controller that was once enabled cannot be taken away again, so these have a boot of their own, and an order.
SCENARIOS = sorted(map(generate, SEEDS), key=lambda scenario: scenario.controller)


@pytest.mark.parametrize("scenario", [
    pytest.param(each, marks=lab(MACHINE, guest_script(each), apart="model"),
                 id=f"{each.seed}-{each.source}-{each.scope}")
    for each in SCENARIOS])
def test_no_number_is_wrong(guest, scenario):
    try:
        judge_guest(scenario, guest)
    except AssertionError as wrong:
        pytest.fail(shrink(scenario, str(wrong)), pytrace=False)
