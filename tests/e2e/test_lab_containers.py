"""Namespaces, and /proc, /sys and cgroup trees as containers mount them."""
import pytest

from counting import value
from harness import counts, lab, row

UNSHARE = "/lab/bin/unshare"
PRELUDE = f"""
    calls='-e syscalls:sys_enter_getppid' CG=/sys/fs/cgroup unshare={UNSHARE}
    within() {{ place=$1; shift; sh -c "echo \\$\\$ >$CG/$place/cgroup.procs; exec $*"; }}
"""


def container(script, **options):
    return lab("none", PRELUDE + script, needs=["unshare"], **options)


def total(frames):
    [frame] = frames
    return value(frame["total"]), counts(frame["total"])["state"]


# The application makes 100 calls, and a stranger 7, while grouptop runs in /ct.
CGROUP_WAYS = {
    "namespace": ("-C", "", "/ct/app"),
    "fresh-mount": ("-Cm", "umount $CG; mount -t cgroup2 none $CG;", "/"),
    "subtree": ("-m", "mount --bind $CG/ct $CG;", "/app"),
    "subtree-by-its-full-path": ("-m", "mount --bind $CG/ct $CG;", "/ct/app"),
    "second-mount": ("-m", "mkdir -p cg; mount --bind $CG/ct cg;", "$PWD/cg/app"),
    "beside-version-1": ("-m", "umount $CG; mount -t tmpfs none $CG; mkdir $CG/unified; "
                         "mount -t cgroup2 none $CG/unified;", "/ct/app"),
}


@container("mkdir $CG/ct $CG/ct/app $CG/outside\n" + "".join(f"""
    for source in thread bpf; do
        within ct/app tasks late 100 900 & within outside tasks late 7 900 &
        wait-for lines 1 $CG/ct/app/cgroup.procs
        echo "{mounts} exec grouptop $calls -G {path} --attribution $source -d 1 -n 1 --format json" >inner
        within ct $unshare {flags} sh inner >$OUT/{name}-$source; wait
    done
""" for name, (flags, mounts, path) in CGROUP_WAYS.items()))
@pytest.mark.parametrize("source", ["thread", "bpf"])
@pytest.mark.parametrize("way", CGROUP_WAYS)
def test_a_cgroup_holds_what_the_kernel_says(guest, way, source):
    assert total(guest.json(f"{way}-{source}")) == (100, "counted")


@container("""
    mkdir $CG/pool $CG/pool/t; echo threaded >$CG/pool/t/cgroup.type
    mkfifo orders answers; within pool tasks obey <orders >answers & exec 3>orders 4<answers
    echo thread >&3; read -r tid <&4; echo $tid >$CG/pool/t/cgroup.threads
    grouptop $calls -G /pool/t --attribution thread -d 1 -n 1 --format json & wait-for counting $!
    echo go 100 >&3; echo calls 7 >&3; wait $!
""")
def test_a_threaded_cgroup_holds_single_threads(guest):
    assert total(guest.check().frames) == (100, "counted")


@container("""
    mkdir $CG/svc; within svc tasks late 100 700 & wait-for program tasks
    $unshare -pf --mount-proc grouptop $calls -G /svc -d 1 -n 1 --format json >$OUT/cgroup
    $unshare -pf --mount-proc grouptop $calls -a -d 0.1 -n 1 --format json >$OUT/all
    $unshare -pf --mount-proc grouptop $calls --summary --per-thread --format json -- tasks calls 100 >$OUT/own
    $unshare -pf grouptop $calls --summary --per-thread -- tasks calls 100
""")
class TestInAPidNamespace:
    @pytest.mark.parametrize("scope", ["cgroup", "all"])
    def test_what_is_outside_makes_it_partial(self, guest, scope):
        frames = guest.json(scope)
        assert total(frames) == (0, "partial") and "outside this PID namespace" in " ".join(frames[0]["notices"])

    def test_its_own_proc_names_its_tasks(self, guest):
        [frame] = guest.json("own")
        assert value(row(frame, name="tasks", tid=2)) == 100

    def test_the_proc_of_another_is_refused(self, guest):
        assert "/proc is not mounted for this PID namespace" in guest.check(1).stderr and not guest.stdout


@container("""
    taskset -c 0 tasks spin &
    inside() { $unshare -m sh -c "mount -t proc -o subset=pid proc /proc; exec $*"; }
    inside grouptop -e cs --view cpu -d 0.3 -n 1 --format json >$OUT/bpf
    inside drive 80x24 wait:COMMAND sleep:0.5 snap:screen keys:q -- grouptop -e cs -p $!
    inside grouptop -e cs --view cpu -d 0.3 -n 1 --attribution thread
""")
def test_without_proc_stat_a_cpu_is_not_taken_for_idle(guest):
    [frame] = guest.json("bpf")
    assert row(frame, cpu=0)["cpu_ns"] > 0.9 * frame["interval_ns"]
    assert "cpu n/a" in guest.screens["screen"].lines[1]
    assert "subset=pid" in guest.check(1).stderr


@container("""
    tasks spin &
    $unshare -m sh -c "mount -t proc -o hidepid=2 proc /proc
        as-user grouptop -e task-clock -d 0.3 -n 1 --format json >$OUT/own
        as-user grouptop -e task-clock -a --strict -d 0.3 -n 1 --format json"
""", paranoid=2)
def test_hidden_processes_make_the_whole_machine_partial(guest):
    [frame] = guest.check(3).frames
    assert counts(frame["total"])["state"] == "partial" and "hidepid" in " ".join(frame["notices"])
    assert total(guest.json("own"))[1] == "counted"


@container("""
    echo 0-1 >online
    $unshare -m sh -c "mount --bind online /sys/devices/system/cpu/online
        grouptop $calls --attribution bpf --summary --format json -- taskset -c 3 tasks calls 100 >$OUT/bpf
        grouptop $calls --profile --summary --format json -- taskset -c 3 tasks calls 100 >$OUT/profile"
""")
def test_a_cpu_that_lxcfs_leaves_out_is_counted(guest):
    [profile] = guest.json("profile")
    assert total(guest.json("bpf")) == (100, "counted")
    assert (profile["total"]["self"], profile["sampling"][0]["states"]) == ([100], ["counted"])


@container("""
    $unshare -Ur grouptop -e task-clock --summary --per-thread --format json -- tasks spin 100
""", user=True, paranoid=2)
def test_root_of_a_user_namespace_counts_its_own_tasks(guest):
    ns, state = total(guest.check().frames)
    assert state == "counted" and ns >= 100e6


@lab("none", f"""
    /lab/bin/setpriv --groups $(seq -s, 100000 100900) {UNSHARE} -pf tasks spin & wait-for program tasks
    grouptop -e task-clock -a -d 0.2 -n 1 --format json
""", needs=["unshare", "setpriv"])
def test_a_task_in_900_groups_has_its_inner_id(guest):
    [frame] = guest.check().frames
    assert row(frame, name="tasks")["inner_id"] == 1
