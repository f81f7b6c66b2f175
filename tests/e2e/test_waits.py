"""Where each thread's time went: against the kernel's own clocks, with and without BPF, here and in the lab."""
import os
import re

import pytest

from harness import BUILD, as_root, counts, lab, row, workload
from waiting import ATTACH, by_member, near, thread

WAITS = workload("waits")
REASONS = {"mutex": "futex_time", "poll": "input_time", "sleep": "sleep_time", "child": "sleep_time",
           "disk": "disk_time"}
PARTS = ("user_time", "system_time", "runqueue_time", "blocked_time")
KERNELS = ["alderlake", "alderlake-6.1", "arrowlake-newest", "arm"]


def own_clocks(text):
    """By thread: how long it lived, ran and waited for a CPU, the bytes that it read, and its system time."""
    return {name: list(map(int, rest)) for name, *rest in map(str.split, text.splitlines()) if len(rest) == 5}


def stolen_ns():
    with open("/proc/stat") as stat:
        return int(stat.readline().split()[8]) * 1e9 / os.sysconf("SC_CLK_TCK")


def check_against_own_clocks(frame, clocks, stolen=0):
    """What a hypervisor steals from a running thread is on none of its clocks, and so seems to be blocked time."""
    for name, (life, ran, waited, *_) in clocks.items():
        times = thread(frame, name)
        blocked = life - ran - waited if name in REASONS else 0
        assert row(frame, name=name)["exited"]
        assert sum(times[part] for part in PARTS) == pytest.approx(life, rel=0.02), name
        assert times["runqueue_time"] == pytest.approx(waited, abs=0.05 * life), name
        if name == "disk":
            blocked -= min(max(times["user_time"] + times["system_time"] - ran, 0), stolen)
        for reason in set(REASONS.values()):
            assert times[reason] == pytest.approx(blocked * (REASONS.get(name) == reason), abs=0.05 * life), \
                (name, times, clocks[name], stolen)
        assert 0 < times["runqueue_max"] <= times["runqueue_time"]


@as_root
def test_each_thread_s_time_goes_to_its_reason(grouptop, request):
    # The temporary folder may be in memory.
    data = BUILD / f"waits-{os.getpid()}.data"
    request.addfinalizer(data.unlink)
    with data.open("wb") as file:
        file.write(os.urandom(1 << 20))
        os.fsync(file.fileno())
    stolen_before = stolen_ns()
    result = grouptop("--summary", "--format", "json", "--view", "thread", "-P", "waits", "-P", "io", "--",
                      WAITS, 2000, data).check()
    (frame,), clocks = result.frames, own_clocks(result.stderr)
    assert len(clocks) == 8
    check_against_own_clocks(frame, clocks, stolen_ns() - stolen_before)
    assert thread(frame, "disk")["disk_time"] > 0
    assert thread(frame, "disk")["read_bytes"] == pytest.approx(clocks["disk"][3], rel=0.02)
    # The disk's interrupts may fall on this thread, and the kernel counts them as its system time.
    _, ran, _, _, in_system = clocks["spin"]
    spin = thread(frame, "spin")
    assert spin["system_time"] / (spin["user_time"] + spin["system_time"]) == pytest.approx(in_system / ran, abs=0.02)


@lab(KERNELS, "grouptop --summary --format json -o $OUT/run --view thread -P waits -- waits 1500 >$OUT/clocks")
def test_the_same_on_other_kernels(guest):
    (frame,), clocks = guest.check().json("run"), own_clocks(guest.text("clocks"))
    assert len(clocks) == 7
    check_against_own_clocks(frame, clocks)
    states = by_member(frame, frame["total"], "states")
    assert {states.pop("user_time"), states.pop("system_time")} <= {"counted", "scaled"}
    assert set(states.values()) == {"counted"}


RECORDED = ATTACH.format("-P waits -p $! --record $OUT/recording")


@lab(KERNELS, RECORDED)
def test_waits_that_began_before_and_go_on_fill_every_interval(guest, grouptop, tmp_path):
    frames = guest.check().json("run")
    assert len(frames) == 3
    for frame in frames:
        whole = frame["interval_ns"]
        for name in ("spin", "share-a", "share-b", "mutex", "poll", "sleep", "child"):
            times = thread(frame, name)
            assert sum(times[part] for part in PARTS) == near(frame, whole), name
            states = thread(frame, name, "states")
            assert {states["runqueue_time"], states["blocked_time"]} <= {"counted", "idle"}
            assert {states["user_time"], states["system_time"]} <= {"counted", "scaled", "idle"}
        for name in ("mutex", "poll", "sleep", "child"):
            times = thread(frame, name)
            assert times[REASONS[name]] == times["blocked_time"] > whole / 3, name
            assert times["blocked_time"] + times["runqueue_time"] == near(frame, whole), name
        assert thread(frame, "share-a")["runqueue_time"] == near(frame, whole / 2, 0.05)
        assert thread(frame, "spin")["blocked_time"] == 0
        longest = [thread(frame, each["name"])["runqueue_max"] for each in frame["rows"] if each["name"] != "waits"]
        assert by_member(frame, frame["total"])["runqueue_max"] >= max(longest) > 0
        assert by_member(frame, frame["total"])["runqueue_max"] < sum(longest)
    (tmp_path / "run.rec").write_bytes(guest.files["recording"])
    assert grouptop.json("--replay", "run.rec") == frames


@lab(["alderlake-6.1", "arrowlake-newest"], RECORDED)
def test_who_took_the_cpu_and_how_long_each_wait_was(guest):
    frames = guest.check().json("run")
    assert len(frames) == 3
    for frame in frames:
        whole = frame["interval_ns"]
        sharer = row(frame, name="share-a")
        first, waits = sharer["preemptors"][0], sharer["runqueue_waits"]
        assert (first["name"], first["tid"]) == ("share-b", row(frame, name="share-b")["tid"])
        assert 0.8 * whole / 2 < first["time_ns"] < 1.1 * whole / 2
        assert waits["p50_ns"] <= waits["p99_ns"] <= thread(frame, "share-a")["runqueue_max"]
        assert sum(each["time_ns"] for each in waits["buckets"]) == pytest.approx(whole / 2, rel=0.2)
        assert all(each["from_ns"] <= each["time_ns"] / each["count"] < 1.25 * each["from_ns"]
                   for each in waits["buckets"])
        assert row(frame, name="sleep")["blocked_waits"]["p50_ns"] == pytest.approx(20e6, rel=0.25)


@lab("alderlake", ATTACH.format("-P waits -p $! --attribution thread"))
def test_without_bpf_whole_waits_have_their_reason_and_the_rest_is_marked(guest):
    frame = guest.check().json("run")[-1]
    whole = frame["interval_ns"]
    for name in ("mutex", "poll", "child"):
        assert thread(frame, name)[REASONS[name]] == whole and thread(frame, name, "states")[REASONS[name]] == "counted"
    assert sum(thread(frame, "sleep")[part] for part in PARTS) == near(frame, whole, 0.05)
    assert thread(frame, "sleep", "states")["sleep_time"] == "unsupported"
    assert thread(frame, "share-a")["runqueue_time"] == near(frame, whole / 2, 0.05)
    assert thread(frame, "share-a", "states")["runqueue_max"] == "unsupported"
    assert by_member(frame, frame["total"], "states")["sleep_time"] == "partial"
    assert any("without BPF" in notice for notice in frame["notices"])


@lab("alderlake", ATTACH.format("-P waits -p $!").replace(
    "grouptop", "unshare -m sh -c 'mount -t tmpfs none /sys/kernel/btf; exec \"$@\"' - grouptop"))
def test_a_kernel_without_btf_has_what_proc_gives(guest):
    frame = guest.check().json("run")[-1]
    assert frame["attribution"] == "bpf"
    assert thread(frame, "mutex")["futex_time"] == frame["interval_ns"]
    assert thread(frame, "sleep", "states")["sleep_time"] != "counted"


@lab("none", """
    cd /sys/fs/cgroup; mkdir limited; echo +cpu >cgroup.subtree_control; echo '1000 1000000' >limited/cpu.max; cd -
    sh -c 'echo $$ >/sys/fs/cgroup/limited/cgroup.procs; while :; do :; done' &
    sleep 0.3; grouptop --format json -o $OUT/run -d 0.2 -n 3 -e '{user_time,system_time,runqueue_time}' -G limited
    echo max >/sys/fs/cgroup/limited/cpu.max
""")
def test_a_thread_that_never_gets_a_cpu_has_a_row(guest):
    frames = guest.check().json("run")
    assert any(frame["total"]["cpu_ns"] == 0 for frame in frames)
    for frame in frames:
        assert sum(thread(frame, "sh").values()) == near(frame, frame["interval_ns"])


@lab("none", """
    mkdir /sys/fs/cgroup/svc; sleep 60 & sleeper=$!
    grouptop --format json -o $OUT/run -d 0.3 -n 7 -e blocked_time -G svc & watcher=$!
    until [ -s $OUT/run ]; do sleep 0.05; done; echo $sleeper >/sys/fs/cgroup/svc/cgroup.procs
    until [ $(wc -l <$OUT/run) -ge 4 ]; do sleep 0.05; done; echo $sleeper >/sys/fs/cgroup/cgroup.procs; wait $watcher
""")
def test_a_sleeper_waits_in_a_cgroup_only_while_it_is_there(guest):
    frames = guest.check().json("run")
    assert [counts(frame["total"])["states"][0] for frame in frames] == [
        "idle", "partial", "counted", "counted", "partial", "idle", "idle"]
    assert counts(frames[2]["total"])["value"][0] == near(frames[2], frames[2]["interval_ns"])


@lab("alderlake", ATTACH.format("-P waits -a --bpf-entries 8"))
def test_full_tables_make_waits_partial(guest):
    frame = guest.check().json("run")[-1]
    assert by_member(frame, frame["total"], "states")["blocked_time"] == "partial"
    assert any("--bpf-entries" in notice for notice in frame["notices"])


@lab(KERNELS, ATTACH.format("-P syscalls -p $!") + """
    grouptop --summary --format json -o $OUT/dd -P syscalls -e raw_syscalls:sys_enter -- \\
        dd if=/dev/zero of=/dev/null bs=1 count=700
""")
def test_system_calls_are_counted_and_timed_by_name(guest):
    for frame in guest.check().json("run"):
        (waiting,), (napping,) = row(frame, name="mutex")["syscalls"], row(frame, name="sleep")["syscalls"]
        assert (waiting["name"], waiting["count"]) == ("futex", 0)
        assert waiting["time_ns"] == near(frame, frame["interval_ns"])
        assert napping["name"] == "clock_nanosleep" and 0 < napping["count"] <= 1 + frame["interval_ns"] / 20e6
        assert napping["time_ns"] == near(frame, frame["interval_ns"], 0.05)
        assert "syscalls" not in row(frame, name="spin")
    (frame,) = guest.json("dd")
    calls = {each["name"]: each["count"] for each in frame["total"]["syscalls"]}
    total = by_member(frame, frame["total"])
    assert calls["read"] == 700 and sum(calls.values()) == total["syscall_count"] == total["raw_syscalls:sys_enter"]


@lab("none", "grouptop --summary --format json -o $OUT/run -P syscalls --attribution thread -- true")
def test_system_calls_without_bpf_are_unsupported(guest):
    (frame,) = guest.check().json("run")
    assert counts(frame["total"])["states"] == ["unsupported"] * 2 and counts(frame["total"])["state"] == "unsupported"
    assert "only by the BPF source" in guest.stderr


@lab("alderlake", r"""
    export LANG=C.UTF-8; waits 60000 >/dev/null &
    drive 80x24 wait:COMMAND sleep:1.5 keys:$'\r' sleep:0.2 keys:j keys:d sleep:2.5 snap:whom keys:q -- grouptop
    drive 80x24 wait:COMMAND keys:W wait:futex sleep:1.5 keys:$'\r' sleep:1.5 snap:what keys:q -- grouptop
""")
def test_three_keys_tell_which_thread_suffers_and_from_what_or_whom(guest):
    whom, what = guest.check().screens["whom"], guest.screens["what"]
    sufferer, taker = re.search(r"── \d+ share-(.), .*CPU taken by  share-(.) ", whom.text, re.S).groups()
    assert {sufferer, taker} == {"a", "b"} and re.search(r"runq waits +\d+  p50 ~\S+ms +p99 ~", whom.text)
    columns = what.line("futex").split("│")[1].split()
    assert dict(zip(columns, what.line(" mutex ").split("│")[1].split()))["futex"] == "100"


def test_the_longest_wait_is_a_gauge_for_prometheus(grouptop):
    events = "{runqueue_time,runqueue_max}"
    text = grouptop("--format", "prometheus", "-n", "1", "-d", "0.05", "-e", events).check().stdout
    assert not [line for line in text.splitlines() if "_total{" in line and 'event="runqueue_max"' in line]
    assert [line for line in text.splitlines() if "_total{" in line and 'event="runqueue_time"' in line]
    assert [line for line in text.splitlines() if "_snapshot{" in line and 'event="runqueue_max"' in line]
