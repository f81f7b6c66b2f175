"""A suspend to RAM, through which the lab's counters run on while the monotonic clock stands still."""
import pytest

from harness import counts, lab
from harness.profiles import symbol

approx = pytest.approx
WATTS, CYCLES_A_SECOND = 25, 4e9
WORK_CYCLES = 0.2 * CYCLES_A_SECOND
# The alarm that wakes the guest goes by the host's time, so it leaves a loaded host enough of that to get to sleep.
PRELUDE = """
    cat >suspend <<'END'
    echo deep >/sys/power/mem_sleep; echo +5 >/sys/class/rtc/rtc0/wakealarm
    echo mem >/sys/power/state
    END
    lines() { [ -e $1 ] && wc -l <$1 || echo 0; }
    await() { until [ $(lines $1) -ge $2 ]; do sleep 0.05; done; }
""".replace("\n    ", "\n")
KERNELS = ["skylake-5.10", "alderlake", "zen4-newest"]


def suspending(script, **options):
    return lab(KERNELS, PRELUDE + script, apart="suspend", timeout=20, **options)


def is_said(frame):
    return any("suspended" in notice for notice in frame["notices"])


# All runs on CPU 0, which is busy from just before the suspend on. The kernel's own threads add a little elsewhere.
INTERVALS = suspending("""
    taskset -p 1 $$ >/dev/null
    watch() { name=$1 && shift && exec grouptop --format json -d 0.1 "$@" >$OUT/$name; }
    (watch power -P power --view socket --record $OUT/run.rec) & watchers=$!
    (watch cpu -e cycles,msr/tsc/ --view cpu -C 0) & watchers="$watchers $!"
    (watch bpf -e cycles --attribution bpf -C 0) & watchers="$watchers $!"
    (watch profile --profile --call-graph none -e '{cycles:u,cycles}' -C 0) & watchers="$watchers $!"
    for name in power cpu bpf profile; do await $OUT/$name 1; done
    work 100 plain &
    sh suspend || exit
    for name in profile power; do await $OUT/$name $(($(lines $OUT/$name) + 2)); done
    kill $watchers; wait $watchers; true
""")


def rate(frame, value):
    return value * 1e9 / frame["interval_ns"]


def own_time(frame, count, truth):
    """A slow reading makes that differ from the interval. A profile says only by how much it can."""
    if "counts" in frame["total"]:
        return counts(frame["total"])["enabled_ns"]
    interval, skew = frame["interval_ns"], frame["skew_ns"]
    return min(max(count * 1e9 / truth, interval - skew, 1), interval + skew)


def watts(frame):
    """After a suspend the kernel has work for the other CPUs too, each of which draws up to 15 W."""
    return WATTS + 15 * max(frame["total"]["cpu_ns"] / frame["interval_ns"] - 1, 0)


def check_intervals(frames, reading, truth, most=None):
    """Each whole interval has the true rate, or is a true lower bound that says why. Counting goes on afterwards."""
    frames = frames[:-1]
    states = [reading(frame)[1] for frame in frames]
    suspended = next(at for at, frame in enumerate(frames) if is_said(frame))
    assert set(states[:suspended]) == {"counted"} and states[suspended] == "partial" and states[-1] == "counted"
    for at, frame in enumerate(frames):
        found = reading(frame)[0] * 1e9 / own_time(frame, reading(frame)[0], truth)
        assert found < 1.25 * truth
        if at > suspended and states[at] != "partial":
            assert states[at] == "counted" and 0.9 * truth <= found <= 1.1 * (most(frame) if most else truth)


def first_of(group):
    return lambda frame: (counts(frame["total"], group)["value"][0], counts(frame["total"], group)["state"])


@INTERVALS
def test_energy_is_right_or_marked_in_every_interval_and_in_a_replay(guest, grouptop):
    check_intervals(guest.check().json("power"), first_of(0), WATTS, watts)
    check_intervals(grouptop.json("--replay", "-", input=guest.files["run.rec"]), first_of(0), WATTS, watts)
    assert 0 not in [counts(frame["total"])["metrics"]["package_watts"] for frame in guest.json("power")[:-1]]
    for frame in guest.json("power")[:-1]:
        if counts(frame["total"])["metric_states"]["package_watts"] == "counted":
            interval = frame["interval_ns"]
            assert counts(frame["total"])["enabled_ns"] == approx(interval, abs=10e6 + interval / 100)
    [summary] = grouptop.json("--replay", "-", "--summary", input=guest.files["run.rec"])
    joules, state = first_of(0)(summary)
    assert state == "partial" and 0 < rate(summary, joules) < WATTS and is_said(summary)


@INTERVALS
def test_so_are_a_cpu_s_counters_on_every_source(guest):
    check_intervals(guest.json("cpu"), first_of(0), CYCLES_A_SECOND)
    check_intervals(guest.json("cpu"), first_of(1), 2.5e9)
    check_intervals(guest.json("bpf"), first_of(0), CYCLES_A_SECOND)
    check_intervals(guest.json("profile"), lambda frame: (frame["total"]["self"][1], frame["sampling"][0]["states"][1]),
                    CYCLES_A_SECOND)


COMMANDS = suspending("""
    mkfifo -m 666 asks answers
    echo 'work 0.1 plain@1; echo >asks; read done <answers; work 0.1 plain@1' >frozen
    as-user grouptop --format json --summary -e cycles:u sh frozen >$OUT/frozen &
    read request <asks
    grouptop --format json -r 1 -e cycles -o $OUT/runs \\
        grouptop --format json --summary -e cycles,page-faults -o $OUT/launch \\
        grouptop --format json --summary -e cycles,page-faults --view thread --attribution thread -o $OUT/thread \\
        grouptop --format json --summary --profile --call-graph none -e cycles:u -o $OUT/profile \\
        taskset -c 0 sh -c 'work 0.1 plain; . ./suspend; work 0.1 plain'
    echo >answers; wait
""", paranoid=2)


@COMMANDS
def test_a_command_that_was_frozen_keeps_its_counts(guest):
    [frame] = guest.check().json("frozen")
    assert first_of(0)(frame) == (approx(WORK_CYCLES, rel=0.05), "counted") and is_said(frame)


@COMMANDS
@pytest.mark.parametrize("source", ["launch", "thread"])
def test_a_command_that_may_have_suspended_the_machine_keeps_only_the_kernel_s_counts(guest, source):
    [frame] = guest.json(source)
    (cycles, state), (faults, state_of_faults) = first_of(0)(frame), first_of(1)(frame)
    assert frame["attribution"] == source and is_said(frame)
    assert state == "partial" and cycles < 2 * CYCLES_A_SECOND * frame["interval_ns"] / 1e9
    # The per-thread source cannot see all of the command's short-lived children, suspend or not.
    assert faults > 0 and (state_of_faults == "counted" or source == "thread")


@COMMANDS
def test_so_does_a_repeated_run_and_a_profile_keeps_the_other_samples(guest):
    [runs], [profile] = guest.json("runs"), guest.json("profile")
    assert runs["commands"][0]["results"]["cycles"]["state"] == "partial"
    assert profile["sampling"][0]["states"] == ["partial"] and is_said(profile)
    assert 0 < symbol(profile, "plain")["self"][0] <= profile["total"]["self"][0] < 1.1 * WORK_CYCLES
