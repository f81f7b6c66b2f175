"""Groups are opened, and CPUs interrupted, only where the scope's tasks can run."""
import pytest

from counting import summed
from harness import counts, lab, row

ISOLATED = {"parameters": "isolcpus=3 nohz_full=3 nmi_watchdog=0"}
# Timer interrupts and calls on CPU 3, while grouptop is counting: attaching any tracepoint interrupts every CPU.
PRELUDE = """
    taskset -c 1 work 100 plain & pid=$!
    taskset -c 3 tasks spin & wait-for program tasks; wait-for program work; sleep 0.3
    interrupts() { awk '/LOC|CAL/ { n += $5 } END { print n }' /proc/interrupts; }
    during() {
        name=$1 && shift
        $under grouptop --format json -d 0.2 "$@" >$OUT/$name & wait-for lines 4 $OUT/$name
        before=$(interrupts); wait-for lines 14 $OUT/$name; echo $(($(interrupts) - before)) >$OUT/$name.interrupts
        ls -l /proc/$!/fd | grep -c perf_event >$OUT/$name.events
        kill $!; wait $!
    }
"""
KERNELS = ["zen4", "zen4-newest"]  # Debian's 5.10 has no tickless CPUs
QUIET = lab(KERNELS, PRELUDE + """
    many='-e {cycles,r1,r2,r3} -e {cycles,r4,r5,r6}'
    mkdir /sys/fs/cgroup/svc; echo $pid >/sys/fs/cgroup/svc/cgroup.procs
    during thread -p $pid --attribution thread $many
    during pid -p $pid $many -P waits; during cgroup -G svc $many; during cpus -C 0-1 --view process $many
    during command $many -- work 100 plain@1
    during fits -a -e cycles; during one -p $pid -e cycles --attribution bpf
    under='taskset -c 1'; during held-up -a -e cycles; under=
    sleep 1.5
    for how in thread auto; do
        before=$(interrupts); grouptop --format json -d 0.2 -n 2 -p $pid --attribution $how >$OUT/whole-$how
        echo $(($(interrupts) - before)) >$OUT/whole-$how.interrupts; sleep 1.5
    done
""", **ISOLATED)


def interrupts(guest, name):
    return int(guest.text(f"{name}.interrupts"))


@QUIET
@pytest.mark.parametrize("scope", ["pid", "cgroup", "cpus", "command"])
def test_an_isolated_cpu_outside_the_scope_is_left_alone(guest, scope):
    frame = guest.check().json(scope)[5]
    assert frame["attribution"] == "bpf" and counts(row(frame, name="work"))["state"] == "scaled"
    # A tickless CPU has an interrupt of its own now and then.
    assert interrupts(guest, scope) <= interrupts(guest, "thread") + 2


@QUIET
def test_a_process_elsewhere_is_not_worth_starting_bpf_for(guest):
    frame = guest.json("whole-auto")[0]
    assert frame["attribution"] == "thread" and any("isolated CPU 3" in notice for notice in frame["notices"])
    assert interrupts(guest, "whole-auto") <= interrupts(guest, "whole-thread") + 3


@QUIET
def test_a_process_that_is_held_on_one_cpu_has_groups_only_there(guest):
    assert int(guest.text("fits.events")) == 4 * int(guest.text("one.events"))


@QUIET
@pytest.mark.parametrize("name", ["fits", "held-up"])
def test_on_the_whole_machine_it_is_read_once_an_interval(guest, name):
    """That takes a flush, and a read of the group."""
    assert 10 <= interrupts(guest, name) <= 3 * 10 + interrupts(guest, "thread")


MOVES = lab(["zen4", "zen2-5.10"], """
    mkfifo orders answers; taskset -c 1 tasks obey <orders >answers & pid=$!
    exec 3>orders 4<answers; ask() { echo "$*" >&3; read _ <&4; }; ask calls 0
    settle() { wait-for lines $(($(wc -l <$OUT/run) + 2)) $OUT/run; }
    grouptop --format json -d 0.2 -e syscalls:sys_enter_getppid -p $pid --attribution bpf >$OUT/run &
    wait-for lines 1 $OUT/run
    ask calls 100; settle
    taskset -p 8 $pid >/dev/null; ask calls 1; settle
    ask calls 20000; settle; kill $!; wait $!
    work 100 plain@1:170 plain@2:30 & wait-for program work
    grouptop --format json -d 0.2 -n 8 -e cycles -p $! --attribution bpf >$OUT/touring; kill $!
    grouptop --format json --summary --view thread -e syscalls:sys_enter_getppid -o $OUT/command \\
        taskset -c 3 tasks calls 7
    for try in 1 2 3; do
        grouptop --format json --summary -d 0.3 -e cycles --view thread -o $OUT/spinning-$try -- \\
            work 0.8 plain:400 plain@3:400
    done
""", **ISOLATED)


@MOVES
def test_a_change_of_affinity_is_followed_and_what_came_before_that_is_marked(guest):
    frames = guest.json("run")
    [late] = [frame for frame in frames if counts(frame["total"])["state"] == "partial"]
    assert any("affinity" in notice for notice in late["notices"]) and summed(frames) == 20100


@MOVES
def test_so_is_a_task_that_is_back_where_it_was_at_each_reading(guest):
    assert {counts(frame["total"])["state"] for frame in guest.json("touring")[3:]} == {"counted"}


@MOVES
def test_a_command_can_choose_an_isolated_cpu_and_lose_nothing(guest):
    [frame] = guest.json("command")
    assert (frame["attribution"], counts(frame["total"])["state"], summed([frame])) == ("bpf", "counted", 7)


@MOVES
def test_one_that_moves_there_later_and_never_switches_keeps_its_cpu_time_and_is_marked(guest):
    """Unless that CPU's groups were open already, and then nothing is missing."""
    frames = [guest.json(f"spinning-{attempt}")[0] for attempt in (1, 2, 3)]
    assert any(counts(frame["total"])["state"] == "partial" for frame in frames)
    for frame in frames:
        cycles = counts(frame["total"])
        assert cycles["state"] == "partial" or cycles["value"][0] == pytest.approx(4 * 0.8e9, rel=0.05)
        assert frame["total"]["cpu_ns"] == pytest.approx(0.8e9, rel=0.05)
