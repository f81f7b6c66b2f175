"""Lines, recorded profiles, blocked time and late names, on Linux's own drivers and on older and newer kernels."""
import pytest

from harness import counts, lab
from harness.profiles import symbol
from silicon import MACHINES, rates

approx = pytest.approx
PROFILE = "grouptop --profile --summary --format json"


@lab("alderlake", f"""
    {PROFILE} --lines -e '{{cycles,instructions}}:u' --record run -o /dev/null -- \
        work 1 memory@0:250 compute@0:250 memory@2:250 compute@2:250 && {PROFILE} --lines --replay run
""")
def test_lines_have_their_own_ipc_on_each_core_type(guest):
    [frame] = guest.check().frames
    for workload, on_big_core in ("memory", 0.5), ("compute", 4):
        line = symbol(frame, workload)["lines"][0]
        assert line["file"].endswith("/work.c") and line["function"] == workload
        ipc = {each["pmu"]: each["metrics"]["ipc"] for each in line["pmus"]}
        assert ipc["cpu_core"] == approx(on_big_core, rel=0.05)
        for pmu in MACHINES[guest.machine].cpus:
            assert ipc[pmu] == approx(rates(workload, pmu)["instructions"] / rates(workload, pmu)["cycles"], rel=0.05)


# The work ends by the clock, so its cycles are known only if nothing else has its CPU.
@lab("zen4", f"""
    taskset -c 1 {PROFILE} -e '{{cycles,instructions,branches,branch-misses}}:u' --record run -- \
        taskset -c 0 chrt -f 1 work 0.5 memory >$OUT/profile &&
        grouptop --replay run --summary --format json >$OUT/counts
""", needs=["chrt"])
def test_groups_that_do_not_fit_twice_take_turns_between_the_counts_and_the_profile(guest):
    [profile], [counted] = guest.check().json("profile"), guest.json("counts")
    assert profile["sampling"][0]["coverage"] == approx(0.5, abs=0.1) and counts(counted["total"])["state"] == "scaled"
    assert [profile["total"]["self"][0], counts(counted["total"])["value"][0]] == approx([2e9, 2e9], rel=0.08)


@lab("lunarlake", f"""
    {PROFILE} -e '{{branches,instructions}}:u' -j any,counter --record run -- taskset -c 0 work 0.1 plain &&
        {PROFILE} --replay run
""")
def test_branches_are_recorded_too(guest):
    live, replayed = guest.check().frames
    assert any(branch["from"].startswith("plain+0x") for branch in replayed["branches"])
    assert replayed["branches"] == live["branches"]


@lab(["zen4-6.1", "zen4"], f"""
    mutex 30 >started &
    until [ -s started ]; do sleep 0.05; done; sleep 0.2
    {PROFILE} --off-cpu -p $! -n 1 >$OUT/waits
""")
def test_blocked_time(guest):
    [frame] = guest.json("waits")
    assert [100 * symbol(frame, name)["children"][0] / frame["interval_ns"]
            for name in ("waits_for_lock", "never_wakes")] == approx([70, 100], abs=5)
    assert frame["sampling"][0]["estimated"] == [False, False] and frame["sampling"][0]["states"][0] == "counted"


@lab(["none", "zen4"], "grouptop --off-cpu -- true", user=True, paranoid=2)
def test_blocked_time_is_refused_in_user_mode_and_no_other_event_stands_in(guest):
    assert "needs kernel mode" in guest.check(1).stderr and not guest.stdout


@lab(["zen4-6.1", "zen4"], f"""
    mkdir layers merged && mount -t tmpfs none layers && mkdir layers/low layers/up layers/work
    cp $(which hot_lines) layers/low
    # Copies of stacks would fill the rings while so slow a guest reads the kernel's symbols, and mappings be lost.
    {PROFILE} --call-graph fp -e cpu-clock -a -- sh -ec '
        insmod /overlay.ko
        mount -t overlay -o lowerdir=layers/low,upperdir=layers/up,workdir=layers/work none merged
        touch merged/hot_lines; merged/hot_lines 20; for i in $(seq 60); do ls -l merged >/dev/null; done'
    umount merged layers; rmmod overlay
""")
def test_a_module_that_is_loaded_later_and_a_file_that_was_copied_up_have_names(guest):
    [frame] = guest.check().frames
    assert symbol(frame, "two_lines")["object"] == "hot_lines"
    assert any(each["name"].startswith("ovl_") for each in frame["symbols"])
