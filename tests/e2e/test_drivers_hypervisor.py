"""In a guest whose hypervisor accepts events and never counts them."""
import json

import pytest

from harness import counts, lab
from scenes import cells

approx = pytest.approx
C7I = ["c7i", "c7i-5.10", "c7i-newest"]
WITHHELD = "the hypervisor withholds events"
NO_COUNTERS = "the hypervisor offers a PMU that does not count"


def says(frame, *words):
    return any(all(each in notice for each in words) for notice in frame["notices"])


@lab(C7I, """
    run() { name=$1; shift; "$@" --format json --summary -- work 0.1 memory >$OUT/$name; }
    run launch grouptop
    run bpf grouptop --attribution bpf
    run cpu grouptop -a --view cpu
    run user as-user grouptop
    work 100 memory &
    grouptop --format json -n 1 -d 0.1 --attribution thread -p $! >$OUT/thread
""", paranoid=2)
def test_a_withheld_member_has_no_value_and_the_rest_of_its_group_counts(guest):
    for name in "launch", "bpf", "cpu", "user", "thread":
        [frame] = guest.check().json(name)
        total = counts(frame["total"])
        assert frame["attribution"] == name.replace("user", "launch")
        assert total["states"] == ["counted", "counted", "unsupported", "counted"], name
        assert total["value"][2] is None and total["value"][0] > 3e8
        assert total["metrics"]["cache_mpki"] is None and total["metric_states"]["cache_mpki"] == "unsupported"
        assert says(frame, WITHHELD, "cannot count cache-misses.")
    assert counts(guest.json("user")[0]["total"])["metrics"]["ipc"] == approx(0.5, rel=0.1)


@lab("c7i", "grouptop --format json --summary -e cycles:G -- work 0.05 plain")
def test_cycles_in_guests_are_0_where_none_ran(guest):
    [frame] = guest.check().frames
    assert counts(frame["total"])["value"] == [0] and not says(frame, "hypervisor")


SPELLINGS = ["cache-references", "cache-misses:k", "cpu/cache-misses/", "r412e", "cpu/event=0x2e,umask=0x4f,cmask=2/",
             "longest_lat_cache.miss", "cycle_activity.stalls_l3_miss", "r60006a3", "offcore_requests.demand_data_rd",
             "OFFCORE_REQUESTS_OUTSTANDING:DATA_RD"]
WORKING = "{cycles,instructions,L1-dcache-load-misses,dTLB-load-misses,branch-misses,r81d0}"


@lab("c7i", f"""
    grouptop --format json --summary --tables /lab/bin/tables -e '{",".join(SPELLINGS)},LLC-loads,{WORKING}' \\
        -- work 0.05 memory
    grouptop --format json --summary -e r60006a3,r121,cycles -- true >$OUT/no-tables
""", needs=["tables"])
def test_every_spelling_of_a_withheld_event_is_unsupported(guest):
    [frame] = guest.check().frames
    *withheld, refused, working = (counts(frame["total"], group) for group in range(len(SPELLINGS) + 2))
    assert [each["states"] for each in withheld] == [["unsupported"]] * len(SPELLINGS)
    assert says(frame, WITHHELD, f"and {len(SPELLINGS) - 3} more")
    assert refused["states"] == ["unsupported"] and says(frame, "no such event", "LLC-loads")
    assert working["states"] == ["counted"] * 6 and all(working["value"])
    assert says(guest.json("no-tables")[0], WITHHELD, "cannot count r60006a3, r121.")


# The lab's hypervisor withholds the first, and the second rightly reads 0. The known work tells nothing of either.
UNPROVEN = "-e '{cycles,r421,r10ad}' -M 'per_second=r421/elapsed'"


@lab("c7i", f"""
    grouptop --format json --summary {UNPROVEN} -- work 0.05 memory
    grouptop --record run.rec {UNPROVEN} -- work 0.05 memory >/dev/null
    grouptop --replay run.rec --format json --summary >$OUT/replay
    grouptop --profile --format json --summary {UNPROVEN} -- work 0.05 memory >$OUT/profile
""")
def test_a_zero_that_may_be_the_hypervisor_s_is_a_lower_bound(guest):
    for frame in *guest.check().frames, *guest.json("replay"):
        total = counts(frame["total"])
        assert total["states"] == ["counted", "partial", "partial"] and total["value"][1:] == [0, 0]
        assert total["metrics"]["per_second"] is None
        assert says(frame, "no test shows that it counts r421, r10ad")
    assert guest.json("profile")[0]["sampling"][0]["states"] == ["counted", "partial", "partial"]


@lab("c7i", """
    grouptop --explain --format json
    grouptop --profile --format json --summary -e '{cache-misses,cycles}' -- work 0.05 memory >$OUT/profile
    grouptop --list hardware --format json >$OUT/list
    drive 132x24 wait:total snap:first keys:q -- grouptop -d 0.1 -P overview
""")
def test_explain_the_list_the_profile_and_the_screen_say_so(guest):
    [instance] = json.loads(guest.check().stdout)["groups"][0]["instances"]
    assert [each["modes"] for each in instance["members"]] == ["uk", "uk", None, "uk"]
    assert WITHHELD in instance["reason"]
    opens = {entry["name"]: entry["opens"] for entry in map(json.loads, guest.text("list").splitlines())}
    assert opens["cycles"] and not opens["cache-misses"]
    [profile] = guest.json("profile")
    assert profile["sampling"][0]["states"] == ["unsupported", "counted"] and profile["samples"] > 20
    screen = guest.screens["first"]
    assert cells(screen, " total ")[0] == ["2.00", "n/a", "2.00"] and WITHHELD in screen


@lab("nocounters", """
    grouptop --format json --summary -- work 0.05 plain
    as-user grouptop --format json --summary -e '{instructions,task-clock},rc0' -- work 0.05 plain >$OUT/named
    grouptop --profile --format json --summary -- work 0.05 plain >$OUT/profile
    grouptop --explain --format json >$OUT/explain
""", paranoid=2)
def test_a_pmu_with_no_counters_behind_it_is_no_pmu(guest):
    [default], [named], [profile] = guest.check().frames, guest.json("named"), guest.json("profile")
    assert default["groups"][0]["members"][0] == "task-clock" and says(default, NO_COUNTERS)
    assert [counts(named["total"], group)["states"] for group in (0, 1)] == [["unsupported", "counted"],
                                                                             ["unsupported"]]
    assert says(named, NO_COUNTERS, "cannot count instructions, rc0")
    assert profile["groups"][0]["members"][0] == "cpu-clock" and profile["samples"] > 20
    assert not json.loads(guest.text("explain"))["machine"]["has_pmu"]
