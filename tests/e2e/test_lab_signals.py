"""How soon a signal ends grouptop. Guest time does not depend on the host's load."""
import pytest

from harness import counts, lab

# finish NAME SIGNAL PID: leaves the exit status, and the hundredths of a second that it took, in $OUT/NAME.
TOOLS = """
    now() { read -r up rest </proc/uptime; now=${up%.*}${up#*.}; }
    finish() { now; start=$now; kill -$2 $3; wait $3; status=$?; now; echo $status $((now - start)) >$OUT/$1; }
    await() { until [ -e $1 ]; do usleep 20000; done; rm $1; }
    stubborn='trap "" TERM INT HUP; sleep 100 & echo $$ $! >>pids; touch ready; wait'
    living() { usleep 100000; for pid in $(cat pids); do [ ! -e /proc/$pid/exe ] || echo $pid; done >$OUT/living; }
"""


def outcome(guest, name):
    status, hundredths = map(int, guest.text(name).split())
    return status, hundredths / 100


@lab("hybrid", TOOLS + """
    mkfifo full unopened
    exec 3<>full
    head -c 65536 /dev/zero >&3
    grouptop -b -I 10 -e cycles -- sh -c "$stubborn" >full & await ready; usleep 100000; finish output TERM $!
    grouptop -I 10 -e cycles --record - -- sh -c "$stubborn" >full & await ready; usleep 100000; finish record INT $!
    grouptop --summary -e cycles -- sh -c "$stubborn" >full & await ready; finish summary HUP $!
    grouptop --summary -e cycles --format json -- sh -c "$stubborn" >$OUT/totals & await ready; finish stubborn TERM $!
    grouptop -b -e cycles -p $$ >full 2>&1 & sleep 1; finish stderr TERM $!
    grouptop -e cycles -o unopened -- true & sleep 1; finish fifo TERM $!
    grouptop -b --replay unopened & sleep 1; finish replay INT $!
    grouptop --summary -e cycles -- sh -c 'trap "usleep 300000; exit 5" TERM; touch ready; sleep 100 & wait' &
    await ready; finish tidy TERM $!
    living
""")
class TestBatch:
    @pytest.mark.parametrize("name, status", [("output", 143), ("record", 130), ("summary", 129), ("stubborn", 137),
                                              ("stderr", 143), ("fifo", 143), ("tidy", 5)])
    def test_it_ends_within_a_second(self, guest, name, status):
        assert outcome(guest, name)[0] == status and outcome(guest, name)[1] < 1

    def test_so_does_a_replay_of_a_fifo_that_nobody_writes(self, guest):
        assert outcome(guest, "replay")[1] < 1

    def test_a_command_that_ignores_sigterm_is_killed_and_still_summed_up(self, guest):
        assert guest.text("living") == "" and guest.stderr.count("'sh' was still running") == 5
        assert counts(guest.json("totals")[0]["total"])["value"][0] > 0


@lab("hybrid", "    cat >tools <<'END'" + TOOLS + r"""    END
    cat >stalled <<'END'
    . ./tools
    stty -g >$OUT/before
    grouptop -d 0.05 -e cycles -- sh -c "$stubborn" & await ready
    stty ixon; echo stall; sleep 1
    finish stalled TERM $! 2>/dev/null
    stty -g >$OUT/after
    living
    END
    drive 80x24 wait:stall keys:$'\023' sleep:3 keys:$'\021' -- sh stalled
    cat >suspended <<'END'
    . ./tools
    set -m
    grouptop -d 0.05 -e cycles -p $$
    [ $1 = stopped ] || { bg; sleep 0.5; }
    now; start=$now; kill %1; kill -CONT %1
    while pidof grouptop >/dev/null; do usleep 20000; done
    now; echo 0 $((now - start)) >$OUT/$1
    END
    for how in stopped background; do drive 80x24 wait:COMMAND keys:$'\032' -- sh suspended $how; done
""")
class TestScreen:
    def test_a_terminal_that_takes_no_output(self, guest):
        status, seconds = outcome(guest, "stalled")
        assert status == 143 and seconds < 1
        assert guest.text("after") == guest.text("before") and guest.text("living") == ""

    @pytest.mark.parametrize("how", ["stopped", "background"])
    def test_after_ctrl_z(self, guest, how):
        assert outcome(guest, how)[1] < 1


@lab("hybrid", TOOLS + """
    mkfifo pipe
    taskset -c 1 cat pipe >$OUT/summary &
    taskset -c 1 grouptop --summary --per-thread --format json -e cycles,instructions -- \\
        sh -c 'tasks brood 300 1; touch ready; sleep 100' >pipe &
    pid=$!
    await ready
    renice -n 19 -p $pid
    taskset -c 1 tasks spin & taskset -c 1 tasks spin &
    finish starved TERM $pid
    usleep 200000
""")
def test_work_after_a_signal_is_not_cut_short_on_a_starved_cpu(guest):
    status, seconds = outcome(guest, "starved")
    assert status == 143 and seconds > 1.5 and "cut short" not in guest.stderr
    assert len(guest.json("summary")[0]["rows"]) > 300


@lab("hybrid", TOOLS + """
    events=$(ls /sys/kernel/tracing/events/syscalls | grep sys_enter | head -n 60 | sed 's/^/syscalls:/' | xargs)
    grouptop --summary --format json -o $OUT/totals -e ${events// /,} -- \\
        sh -c 'trap "exit 5" TERM; touch ready; sleep 100 & wait' &
    await ready; finish closing TERM $!
    while pidof grouptop; do usleep 100000; done
""")
def test_slow_closing_of_tracepoints_changes_neither_the_time_nor_the_status(guest):
    status, seconds = outcome(guest, "closing")
    assert guest.check() and status == 5 and seconds < 1 and len(guest.json("totals")[0]["groups"]) == 60


@lab("hybrid", TOOLS + """
    now; start=$now
    grouptop -b -n 1 -d 0.5 -e cycles -- sh -c "(setsid sleep 100 & echo \\$! >>pids); $stubborn"
    status=$?; now; echo $status $((now - start)) >$OUT/iterations
    living; wc -w <pids >$OUT/started
""")
def test_without_a_signal_the_command_and_its_daemon_get_two_seconds(guest):
    status, seconds = outcome(guest, "iterations")
    assert status == 0 and 2.5 <= seconds < 4
    assert (guest.text("started"), guest.text("living")) == ("3\n", "")
    assert "'sh' was still running, and has been stopped with the processes that it started" in guest.stderr


@lab("hybrid", TOOLS + """
    grouptop --summary -e cycles -- sh -c 'trap "" TERM; while :; do (setsid sleep 100 &); touch ready; done' &
    await ready; finish churn TERM $!
    usleep 200000; pidof sleep >$OUT/living
""")
def test_a_command_that_keeps_starting_daemons_leaves_none(guest):
    assert outcome(guest, "churn")[0] == 137 and guest.text("living") == ""


@lab("hybrid", "/lab/bin/setpriv --bounding-set -kill grouptop -b -n 1 -d 0.5 -e cycles -- as-user sleep 100",
     needs=["setpriv"])
def test_a_command_that_may_not_be_signalled_is_not_waited_for(guest):
    assert "could not be stopped in full" in guest.check().stderr and "has been stopped" not in guest.stderr


@lab("hybrid", """
    mkdir small && mount -t tmpfs -o size=4k small small
    grouptop -d 0.01 -e cycles --record small/run.rec -o /dev/null -- \\
        sh -c 'until grep -q "runs on" $OUT/said; do usleep 1000; done; sleep 0.3; touch $OUT/finished' 2>$OUT/said
""")
def test_a_command_outlives_a_disk_that_fills(guest):
    assert "finished" in guest.check(1).files and "No space left on device" in guest.text("said")
