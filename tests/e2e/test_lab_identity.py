"""A task is its id and its start, a cgroup is its path, and whatever enters a scope is counted from then."""
import re

import pytest

from counting import summed, value
from harness import counts, lab, row
from scenes import cells

approx = pytest.approx
MS = 1_000_000
SOURCES = pytest.mark.parametrize("source", ["bpf", "thread"])
PRELUDE = """
    calls='-e syscalls:sys_enter_getppid' CG=/sys/fs/cgroup
    within() { place=$1; shift; sh -c "echo \\$\\$ >$CG/$place/cgroup.procs; exec $*"; }
"""


def states(frames, group=0):
    return [counts(frame["total"], group)["state"] for frame in frames]


@lab("none", PRELUDE + """
    for source in bpf thread; do
        mkdir $CG/m
        grouptop -e user_time,task-clock -G /m --attribution $source -d 0.2 -n 9 --format json >$OUT/$source &
        watcher=$!; wait-for lines 1 $OUT/$source; tasks spin & wait-for lines 5 $OUT/$source
        echo $! >$CG/m/cgroup.procs
        wait $watcher; kill $!; wait; rmdir $CG/m
    done
""")
@SOURCES
def test_a_busy_task_that_is_moved_in_leaves_its_past_behind(guest, source):
    frames = guest.json(source)
    assert all((value(frame["total"]) or 0) <= frame["interval_ns"] for frame in frames)
    entered = next(frame for frame in frames if frame["rows"])
    assert counts(entered["total"], 1)["state"] == "partial" and entered["notices"]
    last = frames[-1]
    assert states([last]) == ["scaled"] and counts(last["total"])["error"][0] < last["interval_ns"] / 5
    assert value(last["total"]) == approx(value(last["total"], group=1), abs=30 * MS + last["skew_ns"])


@lab("none", """
    reopened='keys:c wait:set-up keys:q sleep:1'  # a key is answered only once the source is open
    for source in bpf thread; do
        sh -c "while [ ! -s $source ]; do sleep 0.1; done; tasks spin; true" &
        drive 132x24 wait:tasks sleep:1 keys:$'aminor-faults\\r' $reopened keys:p wait:Self keys:p $reopened \\
            keys:q -- taskset -c 3 grouptop -p $! -P scheduler -e user_time --attribution $source -d 0.2 \\
            --record $source
        grouptop --replay $source --format json >$OUT/$source
        killall tasks; wait
    done
""")
@SOURCES
def test_a_child_that_ran_before_counting_was_changed_shows_one_interval(guest, source):
    frames = guest.json(source)
    edited = [frame for frame in frames if frame["groups"] != frames[0]["groups"]]
    assert len(edited) >= 10
    assert all(late["time_ns"] - late["interval_ns"] == early["time_ns"] for early, late in zip(edited, edited[1:]))
    for frame in edited:
        times = {member: entry["value"][at] for entry in row(frame, name="tasks")["counts"]
                 for at, member in enumerate(frame["groups"][entry["group"]]["members"])}
        assert 0 < times["user_time"] <= frame["interval_ns"] >= times["runqueue_time"]


@lab("none", """
    for source in bpf thread; do
        sh -c "sleep 1.5; tasks spin; true" &
        back=$(for n in 1 2 3 4 5 6; do echo "keys:[ sleep:0.1 snap:$source$n"; done)
        drive 132x24 wait:tasks sleep:2 keys:p wait:Self sleep:2 keys:p keys:c wait:set-up keys:q sleep:1.2 $back \\
            keys:q -- taskset -c 3 grouptop -p $! -P scheduler -e user_time --attribution $source -d 0.4
        killall tasks; wait
    done
""")
@SOURCES
def test_a_child_that_ran_while_a_profile_stopped_the_counts_shows_one_interval(guest, source):
    screens = [guest.screens[f"{source}{n}"] for n in range(1, 7)]
    seconds = [int(re.search(r"PAUSED at 0:(\d+)", screen.lines[0])[1]) for screen in screens]
    assert any(late - early >= 2 for late, early in zip(seconds, seconds[1:]))
    for screen in screens:
        assert re.fullmatch(r"~?(\d{3}ms|1000ms|1\.00?s)", cells(screen, " tasks ")[1][0])


@lab("none", """
    for source in bpf thread; do
        grouptop --view thread -e task-clock,user_time -d 0.25 --attribution $source --format json -- \\
            tasks usurp 900 tasks spin 900 >$OUT/$source
    done
""")
@SOURCES
def test_an_exec_from_a_busy_thread_loses_no_interval(guest, source):
    frames = guest.json(source)
    assert all((value(each, group=1) or 0) <= frame["interval_ns"] for frame in frames for each in frame["rows"])
    # The thread source has found the thread by then, and the exec is in the fourth.
    whole = frames[2:-1]
    assert set(states(whole)) == {"counted"} and states(whole, 1).count("scaled") >= len(whole) - 1
    assert [value(frame["total"]) for frame in whole] == [
        approx(frame["interval_ns"], abs=10 * MS + frame["skew_ns"]) for frame in whole]


# The service is moved while it sleeps: one that is switched out in the middle of moving itself is rightly marked.
@lab("none", PRELUDE + """
    mkfifo gate
    serve() {
        sh -c "read go <gate; exec $*" & service=$!
        until grep -q '^State:.S' /proc/$service/status; do sleep 0.01; done
        echo $service >$CG/svc/cgroup.procs; echo >gate; wait $service
    }
    for how in bpf:'--attribution bpf --view cgroup' thread:'--attribution thread' profile:--profile; do
        mkdir $CG/svc
        grouptop $calls:u -G /svc -d 0.3 --summary --strict --format json ${how#*:} >$OUT/${how%%:*} &
        watcher=$!
        wait-for counting $watcher
        serve tasks late 100 400
        rmdir $CG/svc; mkdir $CG/svc
        serve tasks late 400 400
        kill -INT $watcher; wait $watcher; echo $?; rmdir $CG/svc
    done
""")
class TestARestartedService:
    def test_bpf_misses_nothing(self, guest):
        [frame] = guest.json("bpf")
        assert (value(frame["total"]), states([frame]), guest.stdout.split()[0]) == (500, ["counted"], "0")
        assert [(each["cgroup"], value(each)) for each in frame["rows"]] == [("/svc", 500)]

    def test_the_others_follow_it_and_say_that_they_were_late(self, guest):
        [frame], [profile] = guest.json("thread"), guest.json("profile")
        assert (value(frame["total"]), states([frame])) == (500, ["partial"])
        assert (profile["total"]["self"], profile["sampling"][0]["states"]) == ([500], ["partial"])
        assert guest.stdout.split()[1:] == ["3", "3"]


# The bystander is stopped when counting starts, and then has its CPU to itself until after the move.
@lab("none", PRELUDE + """
    mkdir $CG/svc; taskset -p 1 $$ >/dev/null
    sleep 100 & sleeper=$!
    taskset -c 3 /lab/bin/chrt -f 1 tasks spin & bystander=$!
    wait-for program tasks; kill -STOP $bystander
    grouptop $calls -G /svc -d 9 --summary --attribution bpf --format json >$OUT/bpf & watcher=$!
    wait-for counting $watcher
    kill -CONT $bystander; sleep 0.05; echo $sleeper >$CG/svc/cgroup.procs
    kill -INT $watcher; wait $watcher; kill $bystander $sleeper
""", needs=["chrt"])
def test_a_task_that_first_runs_while_another_is_moved_was_not_moved_itself(guest):
    [frame] = guest.check().json("bpf")
    assert (value(frame["total"]), frame["notices"]) == (0, []) and states([frame]) != ["partial"]


@lab("none", PRELUDE + """
    for source in bpf thread; do
        for scope in p t a; do
            tasks late 100 700 & first=$!
            tasks late 0 1400 & second=$!
            [ $scope = a ] && ids= || ids=$first,$second
            grouptop $calls -$scope $ids --view process -d 0.1 --summary --attribution $source --format json \\
                >$OUT/$source-$scope & watcher=$!
            wait $first; echo $((first - 1)) >/proc/sys/kernel/ns_last_pid
            tasks late 7777 300 &
            [ $! = $first ] || exit
            echo $first >$OUT/$source-$scope.id
            wait $! $second; kill -INT $watcher; wait
        done
    done
""")
@SOURCES
class TestAnIdThatIsUsedAgain:
    @pytest.mark.parametrize("scope", ["p", "t"])
    def test_does_not_bring_a_stranger_in(self, guest, source, scope):
        [frame] = guest.json(f"{source}-{scope}")
        assert value(frame["total"]) == 100

    def test_has_a_row_for_each_task(self, guest, source):
        [frame], pid = guest.json(f"{source}-a"), int(guest.text(f"{source}-a.id"))
        assert sorted(value(each) for each in frame["rows"] if each["pid"] == pid) == [100, 7777]


# A start is known to a clock tick. Each is done six times, so that some of these births share one.
@lab("none", PRELUDE + """
    last=/proc/sys/kernel/ns_last_pid
    grouptop $calls -a -d 0.2 --attribution bpf --format json --record $OUT/run >log & watcher=$!
    wait-for lines 1 log
    (for i in 1 2 3 4 5 6; do
        echo $((30000 + i)) >$last
        (echo $((20000 + i)) >$last; tasks calls 37 & wait)
    done) &
    echo $! >$OUT/wrapped; wait $!
    for i in 1 2 3 4 5 6; do
        echo $((10000 + 100 * i)) >$last
        (usleep 30000; tasks late 11 100 &) & first=$!
        wait $first; echo $((first - 1)) >$last
        usleep 300000 &
        [ $! = $first ] || exit
        echo $first >>$OUT/replaced; wait $!
    done
    kill -INT $watcher; wait
""")
class TestTheChildrenInAReplay:
    def total(self, guest, grouptop, tmp_path, pid):
        (tmp_path / "run").write_bytes(guest.files["run"])
        [frame] = grouptop.json("--replay", tmp_path / "run", "--summary", "-p", pid)
        return counts(frame["total"])["state"], value(frame["total"])

    def test_are_found_where_ids_wrap_round(self, guest, grouptop, tmp_path):
        assert self.total(guest, grouptop, tmp_path, int(guest.text("wrapped"))) == ("counted", 6 * 37)

    def test_do_not_go_to_one_that_takes_their_parents_id(self, guest, grouptop, tmp_path):
        totals = [self.total(guest, grouptop, tmp_path, pid) for pid in guest.text("replaced").split()]
        assert len(totals) == 6 and set(totals) <= {("counted", 11), ("partial", 0)}


@lab("none", """
    taskset -c 0 tasks spin & taskset -c 0 tasks spin &
    taskset -c 0 tasks spin & wait-for program tasks $!; /lab/bin/chrt -i -p 0 $!; sleep 0.5
    for source in bpf thread; do
        taskset -c 1 grouptop -P scheduler -d 0.5 -n 6 -p $! --attribution $source --format json >$OUT/$source
    done
""", needs=["chrt"])
@SOURCES
def test_a_task_that_hardly_gets_the_cpu_waits_in_every_interval(guest, source):
    entries = [counts(row(frame, name="tasks")) for frame in guest.json(source)]
    assert [entry["metrics"]["wait_pct"] for entry in entries] == approx([100] * 6, abs=5)


@lab("none", PRELUDE + """
    mkdir $CG/a $CG/b $CG/out
    mkfifo orders; within a tasks obey <orders >/dev/null & exec 3>orders; wait-for program tasks
    pid=$(cat $CG/a/cgroup.procs)
    grouptop $calls -G /a --attribution thread -d 1 -n 1 --format json >$OUT/away & wait-for counting $!
    echo $pid >$CG/out/cgroup.procs; echo calls 50 >&3; sleep 0.1; echo $pid >$CG/a/cgroup.procs
    wait $!
    grouptop $calls -a --view cgroup --attribution bpf -d 1 -n 1 --format json >$OUT/brief & wait-for counting $!
    mkdir $CG/a/job; within a/job tasks calls 70; rmdir $CG/a/job; echo calls 5 >&3
    wait $!
""")
class TestBetweenTwoLooks:
    def test_a_task_that_left_and_returned_brings_nothing_back(self, guest):
        frames = guest.json("away")
        assert (summed(frames), states(frames)) == (0, ["partial"])

    def test_a_cgroup_that_came_and_went_leaves_those_above_it_partial(self, guest):
        [frame] = guest.json("brief")
        assert states([frame]) == ["counted"] and value(row(frame, name="(other)")) == 70
        assert (counts(row(frame, cgroup="/a"))["state"], value(row(frame, cgroup="/a"))) == ("partial", 5)


@lab("none", """
    for run in 1 2 3 4; do
        grouptop --view thread -e task-clock -d 0.1 --attribution thread --format json -- \\
            tasks usurp 750 true >$OUT/$run
    done
""")
def test_a_thread_that_was_found_late_leaves_no_later_mark_and_holds_no_reading_up(guest):
    for run in "1234":
        steady = guest.check().json(run)[2:7]
        assert states(steady) == ["counted"] * 5
        assert max(frame["skew_ns"] for frame in steady) < 15 * MS
