"""--max-overhead: past the bound, tasks that switch often are sampled, and their numbers say so."""
import json

import pytest

from harness import as_root, counts, lab, row, workload
from waiting import by_member

approx = pytest.approx
CALLS = "syscalls:sys_enter_getppid"
# `storm` prints what each of its processes knows of itself. Its counter is on cpu_core.
PRELUDE = f"""
    watch() {{
        name=$1 && shift
        taskset -c 1 grouptop -e '{{cycles,instructions:u}}' -e {CALLS} -P waits --attribution bpf $bound --summary \\
            --view thread --format json --record $OUT/$name.rec -o $OUT/$name -- taskset -c 0 "$@" >$OUT/$name.truth
    }}
    bound='--max-overhead 2'
"""
KERNELS = ["alderlake", "zen2-5.10", "arrowlake-newest"]
STORMS = lab(KERNELS, PRELUDE + """
    watch steady storm 1 1
    watch hog sh -c 'work 1 memory:4 compute:4 & storm 1 1'
    BATCH=1 watch steady_batch storm 1 1
    BATCH=1 watch hog_batch sh -c 'work 1 memory:4 compute:4 & storm 1 1'
    taskset -c 1 grouptop -e '{cycles,instructions:u}' -e syscalls:sys_enter_getppid -P waits --attribution bpf \\
        $bound --summary --view thread --format json -o $OUT/seldom \\
        -- taskset -c 0 sh -c 'work 1 memory:4 compute:4 & storm 1 1' >/dev/null
    watch periodic storm 1 2 4
    SLEEP_MS=10 watch sleepy storm 1 1
    watch calm sh -c 'storm 0.01 1; NAP_US=2000 work 0.5 plain'
    SLEEP_MS=150 taskset -c 1 grouptop -P waits --attribution bpf --max-overhead 0.1 -d 0.1 --view thread \\
        --format json -o $OUT/pause -- taskset -c 0 storm 1.5 1 >$OUT/pause.truth
    bound=; watch exact storm 0.3 1
""")


def players(frame, truths):
    """Each process of a storm: what it knows, its row, and that row's values, errors and states by member."""
    known = [json.loads(line) for line in truths.splitlines()]
    assert known
    for truth in known:
        own = row(frame, pid=truth["pid"])
        yield truth, own, *(by_member(frame, own, field) for field in ("value", "error", "states"))


def coverage(frame, of_row):
    [group] = [at for at, each in enumerate(frame["groups"]) if "cycles" in each["members"]]
    return counts(of_row, group)["coverage"]


def storm(guest, name):
    [frame] = guest.check().json(name)
    return list(players(frame, guest.text(f"{name}.truth")))


@STORMS
@pytest.mark.parametrize("name", ["steady", "hog"])
def test_a_storm_is_sampled_and_its_counts_are_near_the_truth(guest, name):
    [frame] = guest.json(name)
    assert frame["sampled"] and any("--max-overhead" in notice for notice in frame["notices"])
    # Where a task preempts its waker, the scheduler gives it the time from the wake-up on, though the waker still runs.
    # So it is for the pair that its clock is the truth.
    pair = storm(guest, name)
    assert sum(own["cpu_ns"] for _, own, *_ in pair) == approx(sum(truth["run_ns"] for truth, *_ in pair), rel=0.01)
    for truth, own, value, error, state in pair:
        assert (state[CALLS], state["cycles"]) == ("scaled", "scaled") and coverage(frame, own) < 0.5
        assert value["cycles"] == approx(4 * own["cpu_ns"], rel=0.05)
        assert abs(value[CALLS] - truth["calls"]) <= 2 * error[CALLS] < 0.5 * truth["calls"]


@STORMS
@pytest.mark.parametrize("name", ["steady_batch", "hog_batch"])
def test_each_sampled_task_has_its_own_cpu_time(guest, name):
    [frame] = guest.json(name)
    for truth, own, *_ in storm(guest, name):
        assert coverage(frame, own) < 0.5 and own["cpu_ns"] == approx(truth["run_ns"], rel=0.01)


@STORMS
def test_a_task_that_switches_seldom_stays_exact_beside_it(guest):
    """With no recording: to list the hundreds of time slices that each of its waits spans would pass the bound."""
    [frame] = guest.json("seldom")
    work = row(frame, name="work")
    assert frame["sampled"]
    assert coverage(frame, work) > 0.95 and by_member(frame, work)["cycles"] == approx(4 * work["cpu_ns"], rel=0.01)


@STORMS
@pytest.mark.parametrize("name", ["steady", "hog", "periodic", "sleepy"])
def test_its_waits_add_up_and_are_estimates(guest, name):
    for truth, own, value, error, state in storm(guest, name):
        assert {state[member] for member in ("runqueue_time", "blocked_time", "sleep_time")} <= {"scaled", "partial"}
        assert state["runqueue_time"] == "scaled" and state["runqueue_max"] == "partial"
        assert abs(value["runqueue_time"] - truth["wait_ns"]) <= error["runqueue_time"] + 0.01 * truth["wait_ns"]
        assert own["cpu_ns"] + value["runqueue_time"] + value["blocked_time"] == approx(1e9, rel=0.05)
        reasons = ("disk", "futex", "input", "sleep", "memory", "other")
        assert sum(value[f"{reason}_time"] for reason in reasons) == value["blocked_time"]
        if state["sleep_time"] == "scaled":
            assert abs(value["sleep_time"] - truth["sleep_ns"]) <= 2 * error["sleep_time"]


@STORMS
@pytest.mark.parametrize("name", ["calm", "exact"])
def test_nothing_changes_below_the_bound_or_without_one(guest, name):
    [frame] = guest.json(name)
    assert "sampled" not in frame
    for truth, _, value, _, state in storm(guest, name):
        assert (value[CALLS], state[CALLS], state["runqueue_time"]) == (truth["calls"], "counted", "counted")


@STORMS
def test_a_replay_has_the_same_estimates(guest, grouptop):
    [live] = guest.json("periodic")
    [again] = grouptop.json("--replay", "-", "--summary", "--view", "thread", input=guest.files["periodic.rec"])
    assert again["sampled"] and (again["total"], again["rows"]) == (live["total"], live["rows"])


@STORMS
def test_a_sleep_that_no_sample_met_is_within_the_error(guest):
    frames = guest.json("pause")
    [truth, _] = sorted(map(json.loads, guest.text("pause.truth").splitlines()), key=lambda each: -each["sleep_ns"])
    rows = [(frame, each) for frame in frames for each in frame["rows"] if each["pid"] == truth["pid"]]
    slept, error = (sum(by_member(*each, field)["sleep_time"] or 0 for each in rows) for field in ("value", "error"))
    # Linux 5.10 has no reasons for most waits.
    is_lower_bound = any(by_member(*each, "states")["sleep_time"] not in ("counted", "scaled") for each in rows)
    assert any("sampled" in frame for frame in frames) and is_lower_bound == guest.machine.endswith("5.10")
    assert slept - error <= 1.02 * truth["sleep_ns"] and (is_lower_bound or slept + error >= 0.98 * truth["sleep_ns"])
    assert not any("left out" in notice for frame in frames for notice in frame["notices"])


@lab("trap35", PRELUDE + "watch slow storm 2 1")
def test_slow_readings_do_not_bias_the_estimates(guest):
    for truth, own, value, error, _ in storm(guest, "slow"):
        assert coverage(guest.json("slow")[0], own) < 0.1 and truth["calls"] > 25_000
        assert value["cycles"] == approx(4 * own["cpu_ns"], rel=0.05)
        assert abs(value[CALLS] - truth["calls"]) <= 2 * error[CALLS] < truth["calls"]


@lab("alderlake", """
    mkdir /sys/fs/cgroup/storm
    taskset -c 0 sh -c 'echo $$ >/sys/fs/cgroup/storm/cgroup.procs; exec storm 100 1' & wait-for program storm
    taskset -p 2 $$ >/dev/null
    watch() {
        name=$1 && shift
        grouptop -e cycles --attribution bpf --max-overhead 2 -d 0.5 -n 3 --format json "$@" >$OUT/$name
    }
    watch cpus --view cpu; watch cgroup -G storm; watch user -u root; watch one -C 0 --view process
    drive 80x24 wait:sampled snap:bounded keys:q -- grouptop -d 0.5
    drive 80x24 wait:storm sleep:1 snap:exact keys:q -- grouptop -d 0.5 --max-overhead 0
""")
class TestOnAMachineWithAStorm:
    def test_each_cpu_s_total_is_exact(self, guest):
        for frame in guest.check().json("cpus")[1:]:
            entries = [counts(each) for each in frame["rows"]]
            assert frame["sampled"] and {entry["state"] for entry in entries} == {"counted"}
            assert entries[0]["value"][0] == approx(4 * entries[0]["enabled_ns"], rel=0.002)

    @pytest.mark.parametrize("scope", ["cgroup", "user", "one"])
    def test_every_scope_has_all_its_time(self, guest, scope):
        for frame in guest.json(scope)[1:]:
            own = [each for each in frame["rows"] if each["name"] == "storm" and each["cpu_ns"]]
            assert sum(each["cpu_ns"] for each in own) == approx(frame["interval_ns"], rel=0.02, abs=frame["skew_ns"])
            for each in own:
                assert counts(each)["state"] == "scaled"
                assert counts(each)["value"][0] == approx(4 * each["cpu_ns"], rel=0.05)

    def test_the_screen_is_bounded_unless_told_otherwise(self, guest):
        assert "sampled" in guest.screens["bounded"].lines[0] and "sampled" not in guest.screens["exact"].lines[0]


@as_root
def test_a_storm_on_this_machine(grouptop, tmp_path):
    done = grouptop("-e", CALLS, "--attribution", "bpf", "--max-overhead", "0.5%", "--summary", "--view", "thread",
                    "--format", "json", "-o", tmp_path / "run", "--", "taskset", "-c", "0", workload("storm"), 1, 1)
    frame = json.loads((tmp_path / "run").read_text())
    assert frame["sampled"]
    for truth, _, value, error, state in players(frame, done.stdout):
        assert state[CALLS] in ("scaled", "partial")
        if state[CALLS] == "scaled":
            assert abs(value[CALLS] - truth["calls"]) <= 2 * error[CALLS]


@pytest.mark.untimed
@pytest.mark.parametrize("bound", ["-1", "101", "0.01", "two", "", "nan", "2%%"])
def test_a_bound_that_is_no_percentage_is_refused(grouptop, bound):
    done = grouptop("-b", "-n", 1, f"--max-overhead={bound}")
    assert done.status == 2 and "percentage" in done.stderr


@as_root
@pytest.mark.untimed
def test_with_system_calls_a_notice_says_that_there_is_no_bound(grouptop):
    [frame] = grouptop.json("-e", "syscall_count", "--attribution", "bpf", "--max-overhead", 2, "--summary", "true")
    assert any("--max-overhead does not hold" in notice for notice in frame["notices"])
