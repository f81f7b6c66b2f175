"""The model test's first seeds: one for each way of watching, and a few more. `make soak` runs thousands."""
import pytest

from harness import lab
from model.run import MACHINES, guest_script, judge_guest, keep_files, shrink
from model.scenario import WAYS, generate, generate_crowded, generate_uncrowded

OLDEST, USUAL, NEWEST = MACHINES
# From before there were crowds, and on the usual kernel.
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
# From before there were waits of every kind.
ONCE_FAILED_ON = {
    63165139: OLDEST,   # a thread that is not sampled yet execs, which ends its leader's events
    63165237: OLDEST,   # a user's new thread goes unsampled into the next interval
    63165248: OLDEST,   # a newborn makes calls, and is moved to another cgroup before it runs again
    63165185: OLDEST,   # a leader ends, and its threads live on
    63165402: OLDEST,   # a thread is born on a CPU outside -C
    63165412: OLDEST,   # a cgroup comes and goes while grouptop is stopped in a reading
    836963236: USUAL,   # a thread execs in the interval in which BPF first sees it
    842495204: NEWEST,  # a thread changes its cgroup while grouptop is stopped in a reading
    842495343: NEWEST,  # a thread is born as another ends, and runs too little to show on any clock
    678952877: USUAL,   # a crowd of threads, each of which runs for less than a step of /proc's times
    765062039: NEWEST,  # a thread leaves the profiled cgroup, and a CPU goes offline before a drain
    674062673: OLDEST,  # a thread that runs on is read twice in one reading
    674062956: OLDEST,  # a setuid exec and an exit in one interval, seen in the thread view
    885904480: OLDEST,  # a thread execs, and then passes through a cgroup
    669503972: USUAL,   # a thread ends outside the scope, and its id goes to a process inside
    483702892: NEWEST,  # an id goes to another process between its listing and the opening of its counters
    74865078: NEWEST,   # a fork between the listing of its parent and the opening of the profile's events
    74865481: NEWEST,   # grouptop is stopped between reading the counters and reading /proc
    781948334: NEWEST,  # a thread enters a threaded cgroup and leaves it again between two looks
    637820602: USUAL,   # an exec and a birth on a CPU outside the profile's scope
    718518468: USUAL,   # a thread lives and ends in a scope's cgroup that has just been made again
}
ONCE_FAILED_WITH_WAITS = {
    444640050: OLDEST,  # a sampled thread changes its cgroup, and the recording is narrowed to one of the two
    296997629: OLDEST,  # a thread execs, changes its cgroup, and goes back to the old one an interval later
    800197206: USUAL,   # a recorded profile is read well after the counts
    355267786: USUAL,   # a thread that has read from the disk execs, and brings its bytes to the leader's id
    357933769: USUAL,   # an orphan is adopted by an ancestor before /proc shows it
    357934216: USUAL,   # a throttled cgroup is removed before it is read
    51803140: NEWEST,   # a thread is moved into the scope in its sleep, and out again in its next time slice
    735288867: NEWEST,  # a throttled cgroup comes and goes between two looks
    735288878: NEWEST,  # a thread is born in the scope, and leaves it before it is found
    582483981: NEWEST,  # /proc is read well after the counters
    582484279: NEWEST,  # a thread that has left the profiled cgroup forks
    555654774: USUAL,   # a thread leaves the scope in its sleep, and is moved back to another cgroup as it runs
    555654637: USUAL,   # a tick within a reading puts the threads ahead of their cgroup by more than a brief child ran
    127245421: NEWEST,  # a process is born outside the scope, and is moved in before it is found
    881370599: OLDEST,  # a command's orphan ends while grouptop is stopped, and stays a zombie
    881370677: OLDEST,  # a user's listed thread ends, and its id goes to a stranger while its events are closed
    413639894: NEWEST,  # a thread that has left the profiled cgroup ends with samples still in a ring
    413639378: NEWEST,  # a stranger with the id of -p is born between the counts and the profile
    413639594: NEWEST,  # a daemon that was never found runs for a moment
    413639879: NEWEST,  # six tasks make system calls on one CPU, and are preempted between the copies of a program
    610525454: USUAL,   # a process that has read from the disk is moved into the scope
    610525458: USUAL,   # a newborn's thread execs before the first reading, and the recording is narrowed to its family
    61004543: OLDEST,   # a sampled child outlives the process of -p, and starts a thread
    859212086: NEWEST,  # a crowd is sampled during the last drain before a reading, in an interval with moves
    456391306: OLDEST,  # the view changes, and a daemon that was never found runs for a moment and ends
    714166939: USUAL,   # a daemon is born while only CPUs are recorded, and the recording is narrowed to its family
    714167076: USUAL,   # a process and its thread end, and both their ids go to strangers outside the scope
    714167376: USUAL,   # a cgroup's throttled time is read late, and it has no row in the next interval
    488750407: OLDEST,  # grouptop is stopped between the counters and the cgroups' throttled times
    488750418: OLDEST,  # a thread that the counts missed has the id of -p
    488750793: OLDEST,  # a new thread is found, and an exec ends it before it is read
    750819442: USUAL,   # a thread is moved in its sleep, and is sampled between the counts and the profile
    100988868: USUAL,   # a thread is born, passes through the scope and ends while grouptop is stopped in a reading
    318863741: NEWEST,  # a command's living children each run for less than a step of /proc's times
    773570614: OLDEST,  # a thread that has a row in the summary passes through the scope unseen in a later interval
    773570628: OLDEST,  # a thread moves itself out of the scope's cgroup, which was made again before it last ran
    773570687: OLDEST,  # a thread execs while a profile's rings have all the locked memory
    433884626: NEWEST,  # a CPU comes online during a profile's long last drain
    720118147: USUAL,   # a task runs on a CPU that has come online, between a reading and the start of its groups
    720118157: USUAL,   # a thread lives and ends unseen in the interval after another thread's exec
    823896188: OLDEST,  # a CPU is offline when the groups are opened anew, and then comes online
    60713825: OLDEST,   # a sleep ends, and its process exits, during a reading
    934005458: OLDEST,  # a stranger that the counts missed takes the id of -p in the interval in which that ends
    300818285: NEWEST,  # a thread reads from the disk and execs, in an interval in which its leader has run
    561753831: NEWEST,  # the screen enters the profile, a CPU goes offline, and a thread is born
}
SCENARIOS = [*map(generate, [*range(len(WAYS) + 4), *ONCE_FAILED_WITH_WAITS]), *map(generate_crowded, ONCE_FAILED_ON),
             *map(generate_uncrowded, ONCE_FAILED)]


def on_each_machine(scenario):
    """Every commit runs it on one of them: those that once failed where they did, and the others in turn."""
    in_turn = MACHINES[scenario.seed % len(MACHINES)]
    failed_on = ONCE_FAILED_ON | ONCE_FAILED_WITH_WAITS
    usual = USUAL if scenario.seed in ONCE_FAILED else failed_on.get(scenario.seed, in_turn)
    for machine in MACHINES:
        marks = [lab(machine, guest_script(machine, scenario), apart="model")]
        marks += [pytest.mark.matrix] * (machine != usual)
        yield pytest.param(scenario, marks=marks, id=f"{machine}-{scenario.seed}-{scenario.source}-{scenario.scope}")


# A controller that was once enabled cannot be taken away again, so these have a boot of their own, and an order.
@pytest.mark.parametrize("scenario", [each for scenario in sorted(SCENARIOS, key=lambda scenario: scenario.controller)
                                      for each in on_each_machine(scenario)])
def test_no_number_is_wrong(guest, scenario):
    try:
        judge_guest(scenario, guest)
    except AssertionError as wrong:
        keep_files(scenario, guest.files)
        pytest.fail(shrink(guest.machine, scenario, str(wrong)), pytrace=False)
