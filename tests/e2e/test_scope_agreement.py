"""Counts, profiles and replays give one answer to which tasks are in a scope, and whose each event is."""
import os
import pwd
import subprocess
import sys

import pytest

from counting import TASKS, Watching, value
from harness import as_root, counts, lab, row, wait_until
from harness.profiles import symbol

CALL = "syscalls:sys_enter_getppid"


def total(frames):
    [frame] = frames
    return value(frame["total"]), counts(frame["total"])["state"]


def tell(shell):
    shell.stdin.write(b"\n")
    assert shell.stdout.readline() == b"done\n"


@pytest.fixture
def daemon_starter(spawn):
    """For each line, a grandchild makes 1,000 calls after its parent has gone."""
    shell = spawn("sh", "-c", f"echo done; while read -r _; do ({{ {TASKS} late 1000 150; echo done; }} &); done",
                  stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    shell.stdout.readline()
    return shell


# It runs alone: another test's orphan, whose parent was never seen, could be this process's, and makes it partial.
@as_root
def test_a_replay_keeps_a_process_s_orphans_as_counting_does(grouptop, daemon_starter):
    recorder = Watching(grouptop, "-a", "-e", CALL, "--record", "all.rec")
    tell(daemon_starter)
    recorder.settle()
    recorder.stop()
    replay = ("--replay", "all.rec", "-p", daemon_starter.pid, "--summary")
    assert total(grouptop.json(*replay)) == (1000, "counted")
    calling = next(frame for frame in grouptop.json(*replay[:-1]) if value(frame["total"]))
    assert total(grouptop.json(*replay, "--from", (calling["time_ns"] - calling["interval_ns"]) / 1e9))[0] == 1000


@as_root
@pytest.mark.untimed
def test_a_replay_keeps_a_child_from_the_first_moment_of_a_command(grouptop):
    grouptop("-e", CALL, "--record", "a.rec", "-o", "/dev/null", "--", "sh", "-c", f"{TASKS} calls 500; true").check()
    assert total(grouptop.json("--replay", "a.rec", "-p", "sh", "--summary")) == (501, "counted")


@as_root
@pytest.mark.untimed
@pytest.mark.parametrize("source", ["bpf", "thread"])
def test_a_row_has_the_effective_user_and_a_scope_goes_by_the_real_one(grouptop, spawn, source):
    real, effective = pwd.getpwnam("nobody"), pwd.getpwnam("daemon")
    code = f"import os; os.setresuid({real.pw_uid}, {{}}, 0); print(flush=True)\nwhile True: pass"
    changed, plain = (spawn(sys.executable, "-c", code.format(user.pw_uid), stdout=subprocess.PIPE)
                      for user in (effective, real))
    assert changed.stdout.readline() and plain.stdout.readline()
    [frame] = grouptop.json("-n", 1, "-d", 0.1, "-e", "task-clock", "--attribution", source, "--view", "process",
                            "-p", f"{changed.pid},{plain.pid}", "--record", "a.rec")
    assert row(frame, pid=changed.pid)["user"] == "daemon"
    for user in "nobody", real.pw_uid:
        [part] = grouptop.json("--replay", "a.rec", "-u", user)
        assert {each["pid"] for each in part["rows"]} == {changed.pid, plain.pid}
    grouptop("--replay", "a.rec", "-u", "daemon").check(2)


@as_root
@pytest.mark.untimed
@pytest.mark.parametrize("how", [(), ("--attribution", "thread")], ids=["inherited", "found"])
def test_a_profile_of_a_process_has_its_new_children_or_says_that_it_may_not(grouptop, daemon_starter, how):
    sampling = Watching(grouptop, "--profile", "--call-graph", "none", "-e", CALL, "-p", daemon_starter.pid, *how)
    tell(daemon_starter)
    sampling.settle()
    frames = sampling.stop()
    calls = sum(frame["total"]["self"][0] for frame in frames)
    states = {frame["sampling"][0]["states"][0] for frame in frames}
    assert calls == 1000 and "partial" not in states if not how else calls <= 1000 and "partial" in states


@as_root
def test_a_neighbour_s_faults_are_not_charged_across_a_switch(grouptop, spawn):
    cpu = str(min(os.sched_getaffinity(0)))
    quiet = spawn("taskset", "-c", cpu, TASKS, "spin")
    spawn("taskset", "-c", cpu, TASKS, "fault")
    wait_until(lambda: int(open(f"/proc/{quiet.pid}/schedstat").read().split()[0]) > 20e6)
    [whole] = grouptop.json("--profile", "--summary", "-n", 1, "-d", 0.6, "-C", cpu, "-e", "{cpu-clock,page-faults}",
                            "--record", "a.rec")
    [part] = grouptop.json("--replay", "a.rec", "--profile", "--summary", "-p", quiet.pid)
    assert part["total"]["self"][0] > 1e8 and part["total"]["self"][1] == 0 and whole["total"]["self"][1] > 10000
    assert symbol(whole, "[unsampled]")["self"][1] < whole["total"]["self"][1] / 2


@lab("none", """
    add-disk; for run in 1 2 3 4 5 6; do
        grouptop -P io --attribution thread --view thread --summary --format json -- \\
            sh -c 'dd if=/dev/nullb0 of=/dev/null iflag=direct bs=64k count=1 2>/dev/null; sleep 0.15'
    done
""")
def test_the_io_of_a_child_that_is_gone_before_it_is_read_is_not_0(guest):
    for frame in guest.check().frames:
        entry = counts(frame["total"])
        assert entry["value"][0] == 65536 or entry["states"][0] in ("partial", "unsupported")


# The kernel adds up the time for which each CPU's queue was throttled, so the work keeps to one CPU.
@lab("none", """
    cd /sys/fs/cgroup; echo +cpu >cgroup.subtree_control; mkdir -p up/down; echo +cpu >up/cgroup.subtree_control
    echo '10000 100000' >up/down/cpu.max
    taskset -c 1 sh -c 'echo $$ >up/down/cgroup.procs; exec work 60 plain' & wait-for program work
    grouptop --format json --view cgroup -n 1 -e task-clock
    kill $!; wait; rmdir up/down up; echo -cpu >cgroup.subtree_control
    mkdir /tmp/v1; wait-for mount -t cgroup -o cpu none /tmp/v1
    grouptop --format json --view cgroup -n 1 -d 0.1 -e task-clock
""", apart="version 1")
def test_throttling_adds_up_the_tree_and_is_unknown_on_version_1(guest):
    unified, split = guest.check().frames
    throttled = [each["throttled_ns"] for each in (unified["total"], *(row(unified, cgroup=path)
                                                                       for path in ("/", "/up", "/up/down")))]
    assert throttled == [pytest.approx(0.9e9, rel=0.15)] * 4
    assert split["total"]["throttled_ns"] is None and row(split, cgroup="/")["throttled_ns"] is None


ID = "0123456789abcdef" * 4
CONTAINERS = {
    f"kubepods-pod0a1b2c3d_1111_2222_3333_444455556666.slice:cri-containerd:{ID}":
        (f"/var/log/containers/cart_shop_app-{ID}.log", "", "containerd:cart/app"),
    f"libpod-{ID}.scope": ("/var/lib/containers/storage/overlay-containers/volatile-containers.json",
                           f'[{{"id":"{ID}","names":["brief"]}}]', "libpod:brief"),
    f"system.slice:docker:{ID}": (f"/var/lib/docker/1000.1000/containers/{ID}/config.v2.json", '{"Name":"/web"}',
                                  "docker:web"),
    f"nerdctl-{ID}.scope": (f"/var/lib/nerdctl/1935db59/etchosts/default/{ID}/meta.json", '{"Name":"db"}',
                            "nerdctl:db"),
}


@lab("none", "".join(f"""
    mkdir -p $(dirname {path}) '/sys/fs/cgroup/{cgroup}'; echo '{text}' >{path}
    grouptop --format json --view cgroup --summary -G '/{cgroup}' -- \\
        sh -c "echo 0 >'/sys/fs/cgroup/{cgroup}/cgroup.procs'; work 0.01 plain"
    rm {path}
""" for cgroup, (path, text, _) in CONTAINERS.items()))
def test_each_runtime_s_containers_have_their_names(guest):
    names = [row(frame, cgroup=f"/{cgroup}")["name"] for frame, cgroup in zip(guest.check().frames, CONTAINERS)]
    assert names == [name for _, _, name in CONTAINERS.values()]


@lab("none", """
    add-disk; read='dd if=/dev/nullb0 of=/dev/null iflag=direct bs=64k count=1'
    count='grouptop -e read_bytes --summary --format json'
    $count -o $OUT/orphan -- sh -c "($read &); sleep 0.3"
    $count -o $OUT/runs -r 2 -- sh -c "($read &); sleep 0.3"
    $count -o $OUT/unreaped -- tasks ignore $read
""")
def test_a_command_has_the_io_of_its_orphans_and_says_when_that_of_children_is_dropped(guest):
    orphan, unreaped = (counts(guest.check().json(name)[0]["total"]) for name in ("orphan", "unreaped"))
    assert (orphan["states"], orphan["value"]) == (["counted"], [65536])
    assert guest.json("runs")[0]["commands"][0]["results"]["read_bytes"]["values"] == [65536] * 2
    assert unreaped["states"][0] in ("partial", "unsupported")


@as_root
@pytest.mark.untimed
@pytest.mark.parametrize("source", ["bpf", "thread"])
def test_a_replay_gives_neither_user_an_interval_in_which_a_process_had_both(grouptop, spawn, source):
    code = ("import os, time\ndef calls(n): [os.getppid() for _ in range(n)]; time.sleep(0.01)\n"
            "print(flush=True); input(); calls(1000); os.setuid(54321); calls(10); print(flush=True); input()")
    target = spawn(sys.executable, "-c", code, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    target.stdout.readline()
    watching = Watching(grouptop, "-e", CALL, "-p", target.pid, "--attribution", source, "--record", "a.rec")
    os.write(target.stdin.fileno(), b"\n")
    target.stdout.readline()
    watching.settle()
    assert sum(value(frame["total"]) for frame in watching.stop()) == 1010
    for user, truth in (0, 1000), (54321, 10):
        result = grouptop("--replay", "a.rec", "-u", user, "--summary", "--format", "json")
        entry = counts(result.frames[0]["total"])
        assert entry["state"] == "partial" and entry["value"][0] <= truth, result.stderr
