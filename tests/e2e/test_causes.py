"""Who ends each wait, what it is on, and who has the CPU meanwhile: against known answers."""
import re

import pytest

from harness import lab, row
from waiting import check_lists_add_up, thread

OLDEST_AND_NEWEST = ["zen2-5.10", "arrowlake-newest"]
KERNELS = [*OLDEST_AND_NEWEST, "alderlake", "alderlake-6.1", "arm"]
DETAILS = "grouptop --details --format json --view thread -e '{blocked_time,runqueue_time,throttled_time}'"
BYSTANDER = "taskset -c 1 causes bystander >standing & wait-for lines 1 standing"
EVERY_WAY = lab(KERNELS, f"""
    {BYSTANDER}
    [ ! -e /null_blk.ko ] || {{ add-disk; disk=/dev/nullb0; }}
    {DETAILS} --summary -d 0.4 -o $OUT/command -- taskset -c 1 causes 1500 $disk >$OUT/command.ends
    taskset -c 1 causes 60000 $disk >$OUT/attached.ends & wait-for lines 1 $OUT/attached.ends
    {DETAILS} -d 0.5 -n 2 -p $! --record $OUT/recording >$OUT/attached
""")


def share(of_row, field, name):
    return sum(each["time_ns"] for each in of_row[field] if each["name"] == name) / \
        sum(each["time_ns"] for each in of_row[field])


def answers(guest, run):
    """By thread: its waker, and the name and the kind of what it waits on."""
    inode, near, far = guest.text(f"{run}.ends").split()
    return {"mutex": ("locker", "table_lock", "lock"), "condition": ("signaller", "work_ready", "condition"),
            "flock": ("flocker", "/tmp/work/lock-file", "file"), "pipe": ("writer", f"pipe:[{inode}]", "pipe"),
            "tcp": ("sender", f"127.0.0.1:{near}->127.0.0.1:{far}", "socket"), "unix": ("talker", "socket", "socket"),
            "child": ("napper", "(other)", None), "timer": ("(timer)", "[timerfd]", "file"),
            "writer": ("(timer)", "(other)", None),
            **({} if guest.machine == "arm" else {"disk": ("(disk)", "/dev/nullb0", "file")})}


@EVERY_WAY
def test_each_wait_goes_to_its_waker_and_its_object(guest):
    [frame] = guest.check().json("command")
    check_lists_add_up(frame)
    for name, (waker, waited_on, kind) in answers(guest, "command").items():
        # The command may end before the last fork of "child" has taken its own name.
        waiter = row(frame, name=name, pid=row(frame, name="causes")["pid"])
        assert share(waiter, "wakers", waker) >= 0.95, waiter
        assert share(waiter, "waited_on", waited_on) >= 0.95 and waiter["waited_on"][0].get("kind") == kind, waiter
    first, locker = row(frame, name="mutex")["wakers"][0], row(frame, name="locker")
    assert (first["pid"], first["tid"]) == (locker["pid"], locker["tid"]) and 60 < first["count"] <= 77
    assert "bystander" not in {each["name"] for each in frame["total"]["wakers"]}


@EVERY_WAY
def test_a_sum_gives_a_long_wait_to_whoever_ends_it(guest):
    [frame] = guest.json("command")
    assert share(row(frame, name="long"), "wakers", "causes") > 0.99


@EVERY_WAY
def test_a_wait_that_began_before_and_goes_on_has_its_object(guest):
    for frame in guest.json("attached"):
        check_lists_add_up(frame)
        sleeper = row(frame, name="long")
        assert share(sleeper, "wakers", "(waiting)") == 1 and sleeper["waited_on"][0]["name"].startswith("pipe:[")
        for name, (waker, waited_on, _) in answers(guest, "attached").items():
            # A fork of "child" has that name too, until it takes its own.
            waiter = row(frame, name=name, pid=sleeper["pid"])
            assert share(waiter, "wakers", waker) + share(waiter, "wakers", "(waiting)") >= 0.95, waiter
            assert share(waiter, "waited_on", waited_on) >= 0.95, waiter


@EVERY_WAY
def test_a_replay_has_it_all(guest, grouptop, tmp_path):
    (tmp_path / "run.rec").write_bytes(guest.files["recording"])
    frames = guest.json("attached")
    assert grouptop.json("--replay", "run.rec") == frames
    [narrowed] = grouptop.json("--replay", "run.rec", "--summary", "-t", row(frames[0], name="mutex")["tid"])
    assert share(narrowed["total"], "waited_on", "table_lock") >= 0.95
    text = grouptop("--replay", "run.rec", "--summary", "--details").check().stdout
    assert re.search(r" mutex\n.*\n  waits for  locker \(\d+\)  \S+  on lock table_lock .*\n"
                     r" +. which waits for  \(timer\)", text)
    page = grouptop("--replay", "run.rec", "--format", "html", "-t", row(frames[0], name="mutex")["tid"]).check().stdout
    assert "table_lock" in page and "is outside the scope" in page


DEADLOCK = lab(OLDEST_AND_NEWEST, rf"""
    causes deadlock & until [ $(grep -l ') S ' /proc/$!/task/*/stat | wc -l) = 4 ]; do sleep 0.05; done
    {DETAILS} -d 0.2 -n 1 -p $! >$OUT/plain; kill $!
    {DETAILS} -d 0.3 -n 2 -o $OUT/nested -- unshare -pf causes deadlock
    for way in processes files inherited; do {DETAILS} -d 0.3 -n 2 -o $OUT/$way -- causes $way; done
    {DETAILS} --summary -d 0.3 -o $OUT/killed -- timeout 1 causes deadlock
    causes deadlock & until [ $(grep -l ') S ' /proc/$!/task/*/stat | wc -l) = 4 ]; do sleep 0.05; done
    {DETAILS} -d 0.3 -n 2 -p $! -o $OUT/stopped -- sh -c "kill -STOP $!; sleep 5"; kill -KILL $!
""")


@DEADLOCK
@pytest.mark.parametrize("run", ["plain", "nested"])
def test_a_cycle_of_holders_is_a_deadlock_and_one_that_waits_for_it_is_no_part(guest, run):
    frame = guest.json(run)[-1]
    for name, lock, holder, is_part in (("left", "queue_lock", "right", True), ("right", "table_lock", "left", True),
                                        ("third", "table_lock", "left", False)):
        [wait] = row(frame, name=name)["waited_on"]
        assert (wait["name"], wait["holder"]["tid"]) == (lock, row(frame, name=holder)["tid"])
        assert wait.get("deadlock", False) == is_part
    [notice] = [each for each in frame["notices"] if each.startswith("deadlock: ")]
    assert all(word in notice for word in ("left", "right", "table_lock", "queue_lock")) and "third" not in notice


@DEADLOCK
@pytest.mark.parametrize("way", ["processes", "files", "inherited"])
def test_so_is_one_of_processes_unless_another_can_let_a_lock_go(guest, way):
    frame = guest.json(way)[-1]
    [wait] = row(frame, name="left")["waited_on"]
    assert wait["holder"]["pid"] == row(frame, name="right")["pid"]
    assert wait.get("deadlock", False) == any("deadlock" in each for each in frame["notices"]) == (way != "inherited")


@DEADLOCK
def test_whoever_kills_a_deadlocked_process_is_not_blamed(guest):
    [frame] = guest.json("killed")
    [wait] = [each for each in row(frame, name="left")["waited_on"] if each["name"] == "queue_lock"]
    assert wait["holder"]["name"] == "right" and wait["deadlock"]
    assert row(frame, name="left")["wakers"][0]["name"] == "(waiting)"


@DEADLOCK
def test_a_stopped_thread_waits_on_no_lock(guest):
    frame = guest.json("stopped")[-1]
    assert share(row(frame, name="left"), "waited_on", "(other)") == 1
    assert not any("deadlock" in notice for notice in frame["notices"])


@EVERY_WAY
def test_a_lock_that_is_only_held_is_no_deadlock(guest):
    assert not any("deadlock" in notice for frame in guest.json("attached") for notice in frame["notices"])


NEIGHBOURS = lab(OLDEST_AND_NEWEST, f"""
    for name in victim hog idler limited; do cp /lab/workloads/work $name; done
    taskset -c 2 ./victim 100 plain & victim=$!
    taskset -c 2 ./hog 100 plain & hog=$!
    taskset -c 2 ./idler 100 plain & idler=$!; renice -n 19 -p $idler
    taskset -c 2 sh -c 'while :; do usleep 20000; done' & napper=$!
    wait-for program idler; wait-for program victim
    {DETAILS} -d 0.4 -n 3 -p $victim >$OUT/shared
    kill $idler $napper; /lab/bin/chrt -f -p 1 $hog >/dev/null
    taskset -c 0 {DETAILS} -d 0.1 -n 3 -p $victim >$OUT/starved; kill $victim $hog
    cd /sys/fs/cgroup; mkdir svc; echo +cpu >cgroup.subtree_control; echo '20000 100000' >svc/cpu.max; cd - >/dev/null
    taskset -c 3 sh -c 'echo $$ >/sys/fs/cgroup/svc/cgroup.procs; exec ./limited 100 plain' & limited=$!
    wait-for program limited
    {DETAILS} -d 0.45 -n 2 -p $limited >$OUT/limited
    taskset -c 3 ./hog 100 plain & wait-for program hog
    kernel() {{ echo $(sed -n 's/nr_periods //p; s/throttled_usec //p' /sys/fs/cgroup/svc/cpu.stat); }}
    {DETAILS} --summary -d 0.037 -n 110 -p $limited >$OUT/limited-and-shared & wait-for counting $!
    {{ kernel; wait $!; kernel; }} >$OUT/cpu.stat
""", needs=["chrt"])


@NEIGHBOURS
def test_the_hog_is_first_in_every_interval(guest):
    for frame in guest.check().json("shared"):
        check_lists_add_up(frame)
        victim = row(frame, name="victim")
        assert victim["preemptors"][0]["name"] == "hog" and share(victim, "preemptors", "hog") > 0.75
        assert share(victim, "preemptors", "(other)") < 0.05 and thread(frame, "victim")["throttled_time"] == 0


@NEIGHBOURS
def test_so_is_one_that_never_leaves_the_cpu(guest):
    for frame in guest.json("starved"):
        assert share(row(frame, name="victim"), "preemptors", "hog") > 0.95


@NEIGHBOURS
def test_a_limit_is_told_from_a_neighbour(guest):
    for frame in guest.json("limited"):
        check_lists_add_up(frame)
        times = thread(frame, "limited")
        assert share(row(frame, name="limited"), "preemptors", "(throttled)") > 0.95
        assert times["throttled_time"] == pytest.approx(times["runqueue_time"], rel=0.05)
    # Of each 100 ms it waits for 80. How much of that is the hog's turn depends on the scheduler, so cpu.stat is asked.
    [frame] = guest.json("limited-and-shared")
    periods_before, us_before, periods, us = map(int, guest.text("cpu.stat").split())
    throttled = (us - us_before) / (80_000 * (periods - periods_before))
    assert 0.5 < throttled < 0.95
    assert share(row(frame, name="limited"), "preemptors", "(throttled)") == pytest.approx(throttled, abs=0.05)
    assert share(row(frame, name="limited"), "preemptors", "hog") == pytest.approx(1 - throttled, abs=0.05)


@lab(OLDEST_AND_NEWEST, f"""
    cp /lab/workloads/work limited; cp limited hog
    cd /sys/fs/cgroup; mkdir svc; echo +cpu >cgroup.subtree_control; cd - >/dev/null
    taskset -c 3 sh -c 'echo $$ >/sys/fs/cgroup/svc/cgroup.procs; exec ./limited 100 plain' & limited=$!
    taskset -c 3 ./hog 100 plain & wait-for program hog; wait-for program limited
    # It overruns this quota by up to a tick, and takes seconds to pay that back.
    echo '1000 1000000' >/sys/fs/cgroup/svc/cpu.max
    wait-for grep -q 'nr_throttled [1-9]' /sys/fs/cgroup/svc/cpu.stat
    taskset -c 0 {DETAILS} -d 0.2 -n 3 -p $limited >$OUT/run &
    wait-for lines 1 $OUT/run; usleep 100000; echo max >/sys/fs/cgroup/svc/cpu.max; wait $!
""")
def test_so_it_is_in_a_wait_that_began_before(guest):
    throttled, let_go, free = guest.check().json("run")
    assert share(row(throttled, name="limited"), "preemptors", "(throttled)") > 0.95
    assert thread(throttled, "limited")["throttled_time"] == pytest.approx(throttled["interval_ns"], rel=0.05)
    assert 90e6 < thread(let_go, "limited")["throttled_time"] < 190e6
    assert share(row(let_go, name="limited"), "preemptors", "(other)") < 0.05
    assert thread(free, "limited")["throttled_time"] == 0


@lab("alderlake", f"taskset -c 1 {DETAILS} --max-overhead 2 --summary -o $OUT/run -- taskset -c 0 storm 1 1")
def test_past_the_bound_the_lists_are_estimates_and_still_add_up(guest):
    [frame] = guest.check().json("run")
    check_lists_add_up(frame)
    first, second = sorted(frame["rows"], key=lambda each: each["cpu_ns"])[-2:]
    for waiter, other in (first, second), (second, first):
        assert (waiter["wakers"][0]["tid"], waiter["wakers"][0]["state"]) == (other["tid"], "scaled")
        assert (waiter["preemptors"][0]["name"], waiter["preemptors"][0]["state"]) == ("storm", "scaled")
        assert thread({**frame, "rows": [waiter]}, waiter["name"], "states")["throttled_time"] != "counted"


@lab("alderlake", r"""
    export LANG=C.UTF-8; causes 60000 >ends & wait-for lines 1 ends
    drive 80x24 wait:COMMAND keys:/mutex$'\r' keys:d wait:table_lock snap:waiter keys:$'\r' wait:locker snap:holder \
        keys:$'\033' wait:table_lock snap:back keys:q -- grouptop -P waits -p $!
    drive 120x24 wait:asleep snap:awake keys:z sleep:0.3 snap:all keys:q -- grouptop -e blocked_time -p $!
    drive 120x40 wait:COMMAND keys:/mutex$'\r' keys:O wait:want keys:U wait:locker sleep:1 snap:wakers keys:q \
        -- grouptop -P waits -p $!
""")
def test_a_key_goes_to_the_thread_that_is_waited_for_and_esc_comes_back(guest):
    screens = guest.check().screens
    assert re.search(r"── \d+ mutex, .*Enter:go to locker", screens["waiter"].text)
    assert re.search(r"waits for  locker \(\d+\)  \d+%  on lock table_lock", screens["waiter"].text)
    assert re.search(r"── \d+ locker, .*waits for  \(timer\)", screens["holder"].text, re.S)
    assert re.search(r"── \d+ mutex, ", screens["back"].text)
    assert "z:2 asleep" in screens["awake"] and "asleep" not in screens["all"]
    awake, everyone = (float(re.search(r"total .*?([\d.]+)s", screens[name].text)[1]) for name in ("awake", "all"))
    assert everyone - awake == pytest.approx(2, abs=0.3)
    assert all(name in screens["wakers"] for name in ("[woken by locker]", "hold", "want"))


@lab(OLDEST_AND_NEWEST, f"""
    {BYSTANDER}
    grouptop --wakers --format folded -o $OUT/live -d 0.3 -- taskset -c 1 causes 1000
    grouptop --wakers -b -o /dev/null --record run.rec -d 0.3 -- taskset -c 1 causes 1000
    grouptop --replay run.rec --wakers --format folded >$OUT/replayed
""")
@pytest.mark.parametrize("run", ["live", "replayed"])
def test_the_waker_s_stack_goes_on_top_of_the_waiter_s(guest, run):
    stacks = [line.rsplit(" ", 1) for line in guest.check().text(run).splitlines()]

    def time_of(*patterns):
        return sum(int(ns) for stack, ns in stacks if all(re.search(pattern, stack) for pattern in patterns))

    assert time_of(r";want;.*futex.*;\[woken by locker\];.*;hold;") > 0.95 * time_of(r";want;.*futex") > 0
    assert time_of(r"timerfd_read.*;\[woken by an interrupt\]$") > 0.95 * time_of("timerfd_read") > 0
    assert not time_of("bystander")
    # That is "long", whose one wait spans the intervals. Before Linux 6.12 it is followed only from when it is found.
    assert time_of(r";read;.*\[woken by causes\];.*;write") > 0.6e9 and time_of(r"\[waiting\]") < 0.1e9
