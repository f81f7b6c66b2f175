"""The kernel's throttling of samples. Linux 6.12 and earlier stop the sampler alone, and the newest its whole group."""
import pytest

from harness import BUILD, counts, lab
from harness.profiles import share, symbol

approx = pytest.approx
KERNELS = ["zen2-5.10", "alderlake", "arrowlake-newest"]
SECONDS = 0.25
CYCLES = SECONDS * 4e9
# The command lowers the limit to 2 samples a tick, half of what is being taken.
THROTTLED = f"""
    limit=/proc/sys/kernel/perf_event_max_sample_rate
    throttled() {{
        name=$1 && shift && echo 100000 >$limit
        taskset -c 1 grouptop --profile --summary --call-graph none --format json -o $OUT/$name "$@" -- \\
            taskset -c 0 sh -c "echo 500 >$limit; exec work {SECONDS} plain"
    }}
"""
PROFILES = lab(KERNELS, THROTTLED + f"""
    throttled ipc -e '{{cycles,instructions,task-clock}}'
    throttled cpu -e '{{cycles/period=4000000/,instructions,task-clock}}:u' -C 0
    throttled recorded -e '{{cycles/period=4000000/,instructions}}:u' --record $OUT/run.rec
    throttled clock -e '{{cpu-clock,instructions,branches}}:u'
    grouptop --summary --format json -o $OUT/counts -e '{{cycles/period=100000/,instructions}}:u' -- \\
        work {SECONDS} plain@0
""")


def check_estimate(frame):
    """Throttling is said, and the totals are near the truth and called estimates."""
    assert frame["throttled"] > 20 and any("throttled" in notice for notice in frame["notices"])
    assert set(frame["sampling"][0]["states"]) == {"scaled"}
    assert frame["total"]["self"][0] == approx(CYCLES, rel=0.1)
    assert frame["total"]["metrics"]["ipc"] == approx(2, rel=0.03)
    assert symbol(frame, "plain")["metrics"]["ipc"] == approx(2, rel=0.03)
    assert share(frame, "[lost]") > 30


@PROFILES
@pytest.mark.parametrize("name", ["ipc", "cpu"])
def test_what_was_not_counted_is_estimated(guest, name):
    [frame] = guest.check().json(name)
    check_estimate(frame)
    assert symbol(frame, "plain")["self"][2] + symbol(frame, "[lost]")["self"][2] == approx(SECONDS * 1e9, rel=0.1)


@PROFILES
def test_a_clock_that_samples_keeps_its_time(guest):
    [frame] = guest.json("clock")
    assert frame["throttled"] > 20
    assert frame["total"]["self"] == approx([SECONDS * 1e9, 2 * CYCLES, 0.4 * CYCLES], rel=0.1)


@PROFILES
def test_a_replay_has_the_estimates_and_functions_are_lower_bounds(guest, grouptop):
    recording = guest.files["run.rec"]
    check_estimate(*grouptop.json("--profile", "--summary", "--replay", "-", input=recording))
    text = grouptop("--profile", "--summary", "--hybrid", "merge", "--replay", "-", input=recording).check().stdout
    marks = {line.split()[0]: line.split("│")[1].split()[0][0] for line in text.splitlines() if "│" in line}
    assert (marks["total"], marks["[lost]"], marks["plain"]) == ("~", "~", ">")


@PROFILES
def test_groups_that_only_count_are_never_throttled(guest, grouptop):
    [beside_sampler] = grouptop.json("--summary", "--replay", "-", input=guest.files["run.rec"])
    [with_period] = guest.json("counts")
    for frame in beside_sampler, with_period:
        assert counts(frame["total"])["value"] == approx([CYCLES, 2 * CYCLES], rel=0.05)
        assert counts(frame["total"])["state"] == "counted"


@lab(["icelake-5.10", "alderlake", "arrowlake-newest"], THROTTLED + """
    throttled member -e '{slots,topdown-retiring,instructions/period=8000000/}:u'
    throttled clock -e '{slots,topdown-retiring,topdown-be-bound}:u'
""")
def test_a_sampler_that_does_not_lead_is_throttled_too(guest):
    [by_member], [by_clock] = guest.check().json("member"), guest.json("clock")
    for frame in by_member, by_clock:
        assert frame["throttled"] > 5 and frame["sampling"][0]["states"][0] != "counted"
        slots, retiring, _ = frame["total"]["self"]
        width = {"icelake-5.10": 5, "alderlake": 6, "arrowlake-newest": 8}[guest.machine]
        assert slots == approx(width * CYCLES, rel=0.1) and retiring / slots == approx(0.4, abs=0.02)
    assert by_member["total"]["self"][2] == approx(2 * CYCLES, rel=0.1)


CHILDREN = "for i in 1 2 3 4 5 6 7 8 9 10; do work 0.002 plain; sleep 0.01; done"
SHORT_LIVED = lab(KERNELS, f"""
    echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate
    profile() {{
        name=$1 && shift
        taskset -c 0 grouptop --profile --summary --call-graph none --format json -o $OUT/$name "$@" \\
            -e '{{cycles/period=400000/,instructions}}' -- sh -c '{CHILDREN}'
    }}
    profile inherited
    profile missed --attribution thread
    taskset -c 0 grouptop --summary --format json -e cycles -- sh -c '{CHILDREN}' >$OUT/counts
""")


@SHORT_LIVED
@pytest.mark.parametrize("name", ["inherited", "missed"])
def test_tasks_that_exit_while_throttled_are_estimated_or_leave_a_lower_bound(guest, name):
    """Before Linux 6.12 sampled groups are not inherited, so a child is missed until it is found."""
    [frame], [counted] = guest.check().json(name), guest.json("counts")
    cycles, truth = frame["total"]["self"][0], counts(counted["total"])["value"][0]
    assert frame["throttled"] > 0 and frame["total"]["metrics"]["ipc"] == approx(2, rel=0.03)
    if name == "missed" or guest.machine.endswith("5.10"):
        assert frame["sampling"][0]["states"] == ["partial"] * 2 and 0 < cycles < truth
    else:
        assert frame["sampling"][0]["states"] == ["scaled"] * 2 and cycles == approx(truth, rel=0.1)


# falling_limit.so lowers the limit just before the Nth attempt to open a sampling event.
@lab(KERNELS, """
    for attempt in 1 2 3 4; do
        echo 100000 >/proc/sys/kernel/perf_event_max_sample_rate
        FALLING_LIMIT_AT=$attempt LD_PRELOAD=/lab/bin/falling_limit.so grouptop --profile --summary --format json \\
            --call-graph none -e '{cycles,instructions}:u' -- work 0.1 plain@0 || exit
    done
""", needs=[BUILD / "preload/falling_limit.so"])
def test_a_limit_that_falls_during_start_up_lowers_the_frequency(guest):
    assert len(guest.check().frames) == 4
    for frame in guest.frames:
        assert any("sampling at 250 Hz" in notice for notice in frame["notices"])
        assert symbol(frame, "plain")["self"][0] > 0
