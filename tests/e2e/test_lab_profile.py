"""The profile on the lab's PMUs, and with the privileges and cgroups that only a guest can be given."""
import re

import pytest
from harness import counts, lab
from harness.profiles import share, symbol

PROFILE = "grouptop --profile --summary --format json"
# User mode only, since the guest takes long to read the kernel's symbols.
HYBRID = lab("hybrid", f"""
    both='taskset -c 0 profile_steps spin:60; taskset -c 2 profile_steps spin:60'
    spin='taskset -c 0 profile_steps spin:60'
    {PROFILE} -o $OUT/ipc -e '{{cycles,instructions}}:u' -- sh -c "${{both//:60/:240}}"
    {PROFILE} -o $OUT/lacking -e '{{cycles,L1-dcache-load-misses}}:u' -- sh -c "$both"
    {PROFILE} -o $OUT/slots -e '{{slots,topdown-retiring,instructions}}:u' -- sh -c "$both"
    {PROFILE} -o $OUT/topdown -e '{{topdown-retiring,topdown-be-bound}}:u' -- $spin
    {PROFILE} -o $OUT/precise -e '{{cycles:u,instructions/period=8000000/uppp}}:2' -- $spin
    {PROFILE} -o $OUT/logged -e '{{branches,branches,instructions:ppp}}' -j any,counter -- sh -c "$both"
    grouptop --profile --summary -o $OUT/text -e '{{branches:u,branches:u,instructions:uppp}}' -j any,counter -- $spin
    {PROFILE} -o $OUT/led -e '{{branches:u,cycles:u,instructions:u}}:3' -j any,counter -- $spin
    {PROFILE} -o $OUT/turns -e '{{branches,cycles,instructions,branches}}:u' -j any,counter \\
        -e '{{instructions,branches,cycles,cycles}}:u' -- taskset -c 2 profile_steps spin:200
    {PROFILE} -e '{{branches,branches,cycles,cycles,instructions}}' -j any,counter -- true 2>$OUT/five
    echo $? >>$OUT/five
    limit=/proc/sys/kernel/perf_event_max_sample_rate
    before=$(cat $limit)
    echo 500 >$limit
    {PROFILE} -o $OUT/throttled -e '{{cycles/period=1000000/,instructions}}:u' -- $spin
    {PROFILE} -o $OUT/limited -e cycles:u -F 4000 -- $spin
    echo $before >$limit
    echo 7 >/sys/module/labpmu/parameters/stolen
    {PROFILE} -o $OUT/starved -e '{{cycles,instructions}}:u' -- $spin
""")


def on(entry, pmu):
    return next(each for each in entry["pmus"] if each["pmu"] == pmu)


@HYBRID
def test_a_functions_ipc_is_that_of_each_core_type(guest):
    [frame] = guest.json("ipc")
    spins = symbol(frame, "only_spins")
    assert [f"{on(spins, pmu)['metrics']['ipc']:.2f}" for pmu in ("cpu_core", "cpu_atom")] == ["2.00", "1.00"]
    assert spins["children"][0] == pytest.approx(240 * (4e6 + 2e6), rel=0.1)
    assert frame["sampling"][0]["states"] == ["counted", "counted"]


@HYBRID
def test_a_member_that_one_core_type_lacks_is_partial(guest):
    [frame] = guest.json("lacking")
    assert on(symbol(frame, "only_spins"), "cpu_atom")["self"][1] is None
    assert frame["sampling"][0]["states"] == ["counted", "partial"]


@HYBRID
def test_where_slots_must_lead_another_member_samples(guest):
    [frame] = guest.json("slots")
    slots, retiring, instructions = on(symbol(frame, "only_spins"), "cpu_core")["self"]
    assert (retiring / slots, instructions / slots) == pytest.approx((0.4, 1 / 3), rel=0.01)
    assert "slots cannot sample on cpu_core, so instructions does" in " ".join(frame["notices"]).replace(":u", "")
    [frame] = guest.json("topdown")
    retiring, bound = symbol(frame, "only_spins")["self"]
    assert bound / retiring == pytest.approx(0.75, rel=0.01)
    assert frame["sampling"][0]["estimated"] == [True, True]


@HYBRID
def test_a_chosen_leader_keeps_its_period_and_precision(guest):
    [frame] = guest.json("precise")
    assert frame["sampling"][0]["leader"] == 1
    # A period that ends in the kernel has no sample.
    assert 0.99 * 8e6 < frame["total"]["self"][1] / frame["samples"] < 2 * 8e6
    assert not any("dropped" in notice for notice in frame["notices"])


@HYBRID
def test_branch_counters_stand_in_typed_order(guest):
    [frame] = guest.json("logged")
    assert any(branch["from"].startswith("only_spins+0x") for branch in frame["branches"])
    for branch in frame["branches"]:
        assert (branch["counters"], branch["saturated"]) == ([1, 1, 3], [False, False, True])
    assert re.search(r"MISPRED +branches:u +branches:u +instructions:uppp +FROM -> TO\n.* +1 +1 +3\+ only_",
                     guest.text("text"))
    assert guest.json("led")[0]["branches"][0]["counters"] == [1, 2, 3]


@HYBRID
def test_logging_groups_take_turns_each_with_its_own_records(guest):
    [frame] = guest.json("turns")
    assert {(each["group"], *each["counters"]) for each in frame["branches"]} == {(0, 1, 2, 3, 1), (1, 3, 1, 2, 2)}
    assert [group["states"][0] for group in frame["sampling"]] == ["scaled", "scaled"]
    costs = symbol(frame, "only_spins")["children"]
    assert (costs[1], costs[6]) == pytest.approx((200 * 2e6, 200 * 2e6), rel=0.15)


@HYBRID
def test_more_logged_members_than_there_is_room_for_are_refused(guest):
    assert "5 members to log at branches, and cpu_core has room for 4" in guest.text("five")
    assert guest.text("five").endswith("\n2\n")


@HYBRID
def test_throttling_is_counted_and_the_rate_kept_to_the_kernels_limit(guest):
    [frame] = guest.json("throttled")
    assert frame["throttled"] > 0 and share(frame, "[lost]", 1) > 0
    assert any("sampling at 500 Hz" in notice for notice in guest.json("limited")[0]["notices"])


@HYBRID
def test_a_starved_group_says_so(guest):
    [frame] = guest.json("starved")
    assert (frame["symbols"], frame["total"]["self"]) == ([], [None, None])
    assert any("never got the counters on cpu_core" in notice for notice in frame["notices"])


SCOPES = lab("hybrid", f"""
    events='{{cpu-clock,page-faults}}:u'
    mkdir /sys/fs/cgroup/quiet
    taskset -c 1 profile_steps fault:20 again &
    neighbour=$!
    taskset -c 1 as-user profile_steps spin:20 again &
    echo $! >/sys/fs/cgroup/quiet/cgroup.procs
    wait-for program profile_steps $neighbour; wait-for program profile_steps $!
    {PROFILE} -n 1 -d 0.2 -e "$events" -o $OUT/bare-cgroup -G quiet
    # Until some controller is enabled, cgroups lack the perf_event one.
    echo +pids >/sys/fs/cgroup/cgroup.subtree_control
    {PROFILE} -n 1 -d 0.2 -e "$events" -o $OUT/cgroup -G quiet
    echo -pids >/sys/fs/cgroup/cgroup.subtree_control
    {PROFILE} -n 1 -d 0.2 -e "$events" -o $OUT/user -u user
    {PROFILE} -n 1 -d 0.2 -e "$events" -o $OUT/cpu -C 1
    {PROFILE} -n 1 -d 0.1 -e "$events" -o $OUT/other-cpu -C 2
    as-user {PROFILE} -n 1 -d 0.2 -e "$events" >$OUT/own
    as-user {PROFILE} -n 1 -d 0.2 -p $neighbour 2>$OUT/foreign
    kill $neighbour $!
    echo 16 >/proc/sys/kernel/perf_event_mlock_kb
    # At this rate such rings hold a whole step, however long symbols take to load.
    as-user sh -c "ulimit -l 0; {PROFILE} -e cpu-clock -F 79 -- profile_steps thread:300 fork:300" >$OUT/small
    echo 516 >/proc/sys/kernel/perf_event_mlock_kb
""", paranoid=2)


@SCOPES
@pytest.mark.parametrize("scope", ["bare-cgroup", "cgroup", "user", "own"])
def test_a_neighbour_on_the_same_cpu_is_not_charged_to_the_scope(guest, scope):
    [frame] = guest.json(scope)
    assert share(frame, "only_spins") > 30
    assert share(frame, "only_faults") == 0
    assert symbol(frame, "only_spins")["children"][1] < 10


@SCOPES
def test_a_cpu_has_what_runs_on_it(guest):
    [frame] = guest.json("cpu")
    assert share(frame, "only_spins") > 0 and share(frame, "only_faults") > 0
    assert not any(each["object"] == "profile_steps" for each in guest.json("other-cpu")[0]["symbols"])


@SCOPES
def test_a_plain_user_gets_user_mode_and_rings_that_fit(guest):
    [frame] = guest.json("small")
    assert set(frame["groups"][0]["modes"]) == {"u"}
    assert share(frame, "in_thread") > 30 and share(frame, "in_child") > 30
    assert any("ring buffers are 8 KiB" in notice for notice in frame["notices"])
    assert "permission denied" in guest.text("foreign")


@lab("hybrid", f"""
    {PROFILE} -d 0.05 -e '{{cycles,instructions}}:u' -a -- sh -c '
        echo 0 >/sys/devices/system/cpu/cpu3/online; sleep 0.2
        echo 1 >/sys/devices/system/cpu/cpu3/online; sleep 0.2
        taskset -c 3 profile_steps spin:100'
""")
def test_a_cpu_that_comes_back_is_sampled_again(guest):
    assert on(symbol(guest.check().frames[0], "only_spins"), "cpu_atom")["self"][0] > 50 * 2e6


@lab("hybrid", f"{PROFILE} -- true", user=True)
def test_denial_gives_the_remedy(guest):
    assert "perf_event_paranoid is 3" in guest.check(1).stderr


@lab("none", f"{PROFILE} -e '{{cycles,instructions}}' -e '{{cycles,page-faults}}' -- profile_steps fault:800;"
             f"{PROFILE} -e cycles -- profile_steps spin:200", user=True, paranoid=2)
def test_without_a_pmu_cpu_clock_samples(guest):
    mixed, alone = guest.check().frames
    assert symbol(mixed, "only_faults")["self"][:3] == [None] * 3
    assert share(mixed, "only_faults", 3) > 80
    assert [group["members"] for group in alone["groups"]] == [["cycles"], ["cpu-clock"]]
    assert share(alone, "only_spins", 1) > 50


@lab("arm", f"""
    echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
    {PROFILE} --call-graph dwarf -e '{{cycles,instructions}}:u' -- profile_steps deep:100
""")
def test_arm_samples_and_unwinds(guest):
    """The kernel is kept from throttling by how long its interrupts take, which here include other CPUs' turns."""
    [frame] = guest.check().frames
    assert symbol(frame, "only_spins")["metrics"]["ipc"] == pytest.approx(0.25, rel=0.05)
    assert share(frame, "main") > 80


@lab("zen2-5.10", """
    ulimit -l 64
    tasks spin &
    grouptop --attribution thread --profile --call-graph none -e syscalls:sys_enter_getppid:u -d 0.1 -n 3 \\
        --record recording -o live -p $!
    grouptop --replay recording --format json --view thread
""")
def test_counts_beside_a_profile_are_whole_though_its_rings_take_all_locked_memory(guest):
    assert [counts(frame["total"])["state"] for frame in guest.check().frames] == ["counted"] * 3
