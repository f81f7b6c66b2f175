"""Errors of scaled values, and the end of lock-step, on real drivers. tests/bench/errors.py has the figures."""
import csv
import re

import pytest

from harness import counts, lab, row
from multiplexing import GROUP, SOURCES, WORK, estimates, events, grouptop

ZEN = GROUP["zen4"]
EVERY_SOURCE = lab("zen4", "".join(f"({grouptop('zen4', 2, source, WORK[work])}) >$OUT/{source}-{work[0]}\n"
                                   for source in SOURCES for work in ("steady", "8 ms")))


@EVERY_SOURCE
@pytest.mark.parametrize("source", SOURCES)
def test_steady_work_has_a_narrow_bar_that_holds_the_truth(guest, source):
    for each in estimates(guest.json(f"{source}-s")[0]):
        assert each.off <= each.error < 0.02 and each.evidence == "enough"


@EVERY_SOURCE
@pytest.mark.parametrize("source", SOURCES)
def test_work_with_the_period_of_the_rotation_is_estimated_well(guest, source):
    assert max(each.off for each in estimates(guest.json(f"{source}-8")[0])) < 0.15


@lab(["zen4-6.1", "zen4-newest"], grouptop("zen4", 2, "launch", WORK["two tasks"]))
def test_two_tasks_on_one_cpu_are_estimated_well_on_other_kernels(guest):
    assert max(each.off for each in estimates(guest.check().frames[0])) < 0.15


# The work changes on the grid of the kernel's rotation, so each group sees one phase alone. Neither has the witness.
UNSEEN = "{cache-misses,branches,branch-misses,cache-references,L1-dcache-loads}"
LOCKED = lab("alderlake", f"""
    ALIGN_MS=4 taskset -c 0 work 9 memory:4 compute:4 & wait-for program work
    count() {{ taskset -c 1 grouptop -b -n 1 -C 0 --rotation kernel "$@"; }}
    count --format json -e '{UNSEEN},{UNSEEN}' >$OUT/hidden
    count --format json -e '{events("alderlake", 2)}' >$OUT/typed
    grouptop -C 0 --explain --format json -e '{UNSEEN},{{cycles}}' >$OUT/fitting
""")


@LOCKED
def test_a_witness_tells_when_the_kernels_rotation_is_in_step(guest):
    for name in "hidden", "typed":
        [frame] = guest.check().json(name)
        assert ["the estimates are biased" in notice for notice in frame["notices"]] == [True]
        assert set(counts(frame["total"], 1)["evidence"]) == {"biased"}
    assert guest.json("hidden")[0]["groups"][0]["members"] == UNSEEN.strip("{}").split(",")
    assert min(each.off for each in estimates(guest.json("typed")[0])) > 0.5
    assert "instructions" not in guest.text("fitting")


@lab("zen4", f"""
    cd /sys/kernel/tracing
    for events in '{ZEN},{{cycles}}' '{ZEN},{ZEN}'; do
        echo >trace; echo 1 >events/syscalls/sys_enter_ioctl/enable
        grouptop --summary -o /dev/null -e "$events" -- work 0.4 plain 2>/dev/null
        echo 0 >events/syscalls/sys_enter_ioctl/enable
        grep -c 'cmd: 240[01],' trace
    done
""")
def test_groups_that_fit_together_are_left_alone(guest):
    fitting, multiplexed = map(int, guest.stdout.split())
    assert fitting == 0 and multiplexed > 10


@lab("zen4", f"""
    taskset -c 0 work 9 plain & work=$!
    taskset -c 1 grouptop --format json -n 1 -d 1.2 -C 0 -e '{events("zen4", 2)}' >$OUT/stopped & stopped=$!
    wait-for counting $stopped; sleep 0.1; kill -STOP $stopped; sleep 0.9; kill -CONT $stopped; wait $stopped
    taskset -c 1 grouptop --format json -d 0.5 -C 0 -e '{ZEN}' >$OUT/first & first=$!
    wait-for counting $first
    taskset -c 2 grouptop --format json -n 1 -d 1.5 -C 0 --rotation kernel -e '{ZEN}' >$OUT/other
    kill -KILL $first
    grouptop --format json -n 1 -d 0.1 -C 0 -e '{ZEN}' >$OUT/after
""")
def test_numbers_stay_honest_through_a_stop_and_others_get_their_share(guest):
    for each in estimates(guest.check().json("stopped")[0]):
        assert each.off < 0.02 and each.evidence == "too_little" and each.error is None
    assert 0.4 < counts(guest.json("other")[0]["total"])["coverage"] < 0.6
    assert counts(guest.json("after")[0]["total"])["state"] == "counted"
    # It finds out from its first interval that another uses the counters.
    first, second = (counts(frame["total"]) for frame in guest.json("first")[:2])
    assert (first["evidence"][0], second["evidence"][0]) == ("too_little", "enough")


@lab("zen4", f"""
    count() {{ taskset -c 1 grouptop --summary --format json -e '{events("zen4", 2)}' "$@"; }}
    count -- taskset -c 0 work 0.03 plain >$OUT/short
    count --view thread -- taskset -c 0 sh -c 'for i in $(seq 60); do work 0.01 plain; done' >$OUT/many
""")
def test_a_short_task_has_too_little_evidence_and_many_together_have_enough(guest):
    for each in estimates(guest.check().json("short")[0]):
        assert each.evidence == "too_little" and each.error is None
    [frame] = guest.json("many")
    for each in estimates(frame):
        assert each.evidence == "enough" and each.off < each.error < 0.1


EXPORTED = lab("zen4", f"""
    taskset -c 0 work 100 memory:70 compute:110 &
    count="grouptop -p $! -e {ZEN},{ZEN} -M missed=cache-misses/instructions -M twice=2*instructions"
    taskset -c 1 $count --format json -n 2 --record $OUT/run.rec >$OUT/live
    drive 80x40 wait:COMMAND sleep:1.3 keys:j keys:$'\\r' wait:raw snap:details keys:q -- taskset -c 1 $count
""")


@EXPORTED
def test_errors_go_through_recordings_summaries_formulas_and_csv(guest, grouptop):
    live, recording = guest.check().json("live"), guest.files["run.rec"]
    replayed = grouptop.json("--replay", "-", input=recording)
    assert [frame["total"] for frame in replayed] == [frame["total"] for frame in live]
    [summary] = grouptop.json("--replay", "-", "--summary", input=recording)
    for entry in counts(summary["total"]), counts(live[0]["total"]), counts(row(live[0], name="work")):
        assert entry["evidence"][0] == entry["metric_evidence"]["twice"] == "enough"
        assert 0.01 < entry["error"][0] / entry["value"][0] < 1
        assert entry["metric_errors"]["twice"] == pytest.approx(2 * entry["error"][0], rel=1e-3)
    lines = grouptop("--replay", "-", "--format", "csv", input=recording).check().stdout.splitlines()
    first = next(csv.DictReader(lines))
    assert int(first["error"]) == counts(live[0]["total"])["error"][0] and first["evidence"] == "enough"
    assert "twice=" in first["metric_errors"]
    text = grouptop("--replay", "-", "--summary", input=recording).check()
    assert re.search(r"the total's errors, 19 times in 20: instructions ±\d", text.stderr)


@EXPORTED
def test_the_screen_drops_digits_that_the_error_moves_and_the_details_have_it(guest):
    screen = guest.screens["details"]
    [(value, percent)] = re.findall(r"instructions +~([\d.]+)G/s +±([\d.]+)%", screen.text)[:1]
    decimals = len(value.partition(".")[2])
    assert decimals < 2 and 10 ** -decimals > float(value) * float(percent) / 100 / 10.5
    assert re.search(r"raw \d+ +scaled \d+ +±\d+", screen.text)
