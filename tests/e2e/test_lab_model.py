"""The model test's first seeds: one for each way of watching, and a few more. `make soak` runs thousands."""
import pytest

from harness import lab
from model.run import MACHINES, guest_script, judge_guest, shrink
from model.scenario import WAYS, generate, generate_uncrowded

ONCE_FAILED = (
    816628332,  # a setuid exec, and an exit in the same interval
    24970252,   # the same, and it is a zombie at the reading
    816628908,  # a setuid exec in the middle of a thread's work
    24968425,   # a process's id goes to another's thread
    24968481,   # the groups are edited in the interval in which a descendant is orphaned
    818189128,  # an orphan has run only outside -C when counting starts anew
    24969193,   # a new thread runs between the starts of its groups for two core types
    887816362,  # a thread is born and killed between two execs
    887816068,  # grouptop is stopped in a reading, and a CPU that it saw leave returns
    816628823,  # a thread that has left the profiled cgroup execs, and so has another id
)
ONCE_FAILED_ON_OLDEST = (
    63165139,   # a thread that is not sampled yet execs, which ends its leader's events
    63165237,   # a user's new thread goes unsampled into the next interval
    63165248,   # a newborn makes calls, and is moved to another cgroup before it runs again
    63165185,   # a leader ends, and its threads live on
    63165402,   # a thread is born on a CPU outside -C
    63165412,   # a cgroup comes and goes while grouptop is stopped in a reading
)
SCENARIOS = [*map(generate, [*range(len(WAYS) + 4), *ONCE_FAILED_ON_OLDEST]), *map(generate_uncrowded, ONCE_FAILED)]


def on_each_machine(scenario):
    """Every commit runs it on one of them: those that once failed where they did, and the others in turn."""
    failed_on = dict.fromkeys(ONCE_FAILED, "hybrid") | dict.fromkeys(ONCE_FAILED_ON_OLDEST, MACHINES[0])
    usual = failed_on.get(scenario.seed, MACHINES[scenario.seed % len(MACHINES)])
    for machine in MACHINES:
        marks = [lab(machine, guest_script(scenario), apart="model")] + [pytest.mark.matrix] * (machine != usual)
        yield pytest.param(scenario, marks=marks, id=f"{machine}-{scenario.seed}-{scenario.source}-{scenario.scope}")


# A controller that was once enabled cannot be taken away again, so these have a boot of their own, and an order.
@pytest.mark.parametrize("scenario", [each for scenario in sorted(SCENARIOS, key=lambda scenario: scenario.controller)
                                      for each in on_each_machine(scenario)])
def test_no_number_is_wrong(guest, scenario):
    try:
        judge_guest(scenario, guest)
    except AssertionError as wrong:
        pytest.fail(shrink(guest.machine, scenario, str(wrong)), pytrace=False)
