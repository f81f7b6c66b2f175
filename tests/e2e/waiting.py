"""Shared by the tests of waits."""
import pytest

from harness import counts, row

# For a lab script: watches the threads of tests/workloads/waits.c, with the options given.
ATTACH = """
    waits 60000 >log & until grep -qs ready log; do sleep 0.1; done
    grouptop --format json -o $OUT/run -d 0.5 -n 3 --view thread {}
"""


def by_member(frame, of_row, field="value"):
    return {member: counts(of_row, group)[field][at] for group, each in enumerate(frame["groups"])
            for at, member in enumerate(each["members"])}


def thread(frame, name, field="value"):
    return by_member(frame, row(frame, name=name), field)


def near(frame, ns, share=0.02):
    """A guest's CPUs take turns on one thread of the host, so a reading there takes some tens of milliseconds."""
    return pytest.approx(ns, abs=share * frame["interval_ns"] + frame["skew_ns"])


def check_lists_add_up(frame):
    for each in [frame["total"], *frame["rows"]]:
        times = by_member(frame, each)
        for field, member in ("wakers", "blocked_time"), ("waited_on", "blocked_time"), ("preemptors", "runqueue_time"):
            listed = sum(part["time_ns"] for part in each.get(field, ()))
            assert listed == pytest.approx(times[member], rel=0.001, abs=1000), (field, each)
