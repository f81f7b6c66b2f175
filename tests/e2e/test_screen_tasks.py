"""Moving, renicing and signalling the selected process or thread."""
import os
import signal
import subprocess

import pytest

from harness import as_root, lab, workload
from scenes import do

SIZE = (120, 30)
CPUS = sorted(os.sched_getaffinity(0))
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="a move takes two CPUs")


def threads_of(process):
    return sorted(map(int, os.listdir(f"/proc/{process.pid}/task")))


def nice_values(process):
    return [os.getpriority(os.PRIO_PROCESS, tid) for tid in threads_of(process)]


@pytest.fixture
def server(spawn):
    process = spawn(workload("incidents"), 60000, "convoy", stdout=subprocess.PIPE)
    assert process.stdout.readline()
    return process


@pytest.fixture
def on_row(terminal, server):
    """The screen, with the server's process or one of its threads selected."""
    def start(name, view, *args):
        term = terminal("-p", server.pid, "--view", view, "-P", "times", "-d", 0.1, *args, size=SIZE)
        term.wait(name)
        term.press("/", name, "Enter", "End")
        return term
    return start


@needs_two_cpus
def test_a_process_is_moved_with_all_its_threads_and_each_gets_its_own_cpus_back(on_row, server):
    os.sched_setaffinity(threads_of(server)[1], {CPUS[0]})
    before = [os.sched_getaffinity(tid) for tid in threads_of(server)]
    term = on_row("incidents", "process")
    do(term, "move", f"Move the process {server.pid} incidents to CPU {CPUS[1]}?", str(CPUS[1]), "Enter")
    assert [os.sched_getaffinity(tid) for tid in threads_of(server)] == before
    term.press("y")
    assert f"moved to CPU {CPUS[1]}" in term.wait("after").line("~:undo")
    assert all(os.sched_getaffinity(tid) == {CPUS[1]} for tid in threads_of(server))
    term.press("~", "y")
    term.wait("no longer moved")
    assert [os.sched_getaffinity(tid) for tid in threads_of(server)] == before
    do(term, "undo", "There is no move or renice to undo.")


@as_root
def test_one_thread_is_reniced_and_changes_are_undone_latest_first(on_row, server):
    base = nice_values(server)[0]
    term = on_row("flusher", "thread", "--keymap", "htop")
    for keys, nice in (["F8"], base + 1), (["F7"], base), (["J", "-7", "Enter"], -7), (["~"], base), (["~"], base + 1):
        term.press(*keys)
        assert f"thread {threads_of(server)[1]} flusher" in term.wait("Go ahead?").lines[-2]
        term.press("y")
        term.wait(lambda screen: "Go ahead?" not in screen)
        assert nice_values(server) == [base, nice] + [base] * 8


def test_a_step_keeps_the_differences_between_a_process_s_threads(on_row, server):
    base = nice_values(server)[0]
    os.setpriority(os.PRIO_PROCESS, threads_of(server)[1], base + 5)
    term = on_row("incidents", "process")
    term.press("J", "19", "Enter")
    term.wait(f"from between {base} and {base + 5} to 19?")
    term.press("n", "F8")
    term.wait("by +1 on each thread?")
    term.press("y")
    term.wait("is reniced")
    assert nice_values(server) == [base + 1, base + 6] + [base + 1] * 8


def test_a_signal_is_sent_only_after_yes(on_row, server):
    term = on_row("flusher", "thread", "--keymap", "htop")
    term.press("F9", "Enter")
    term.wait(f"Send SIGTERM to the whole process {server.pid} of the thread")
    term.press("Enter", "F9", "10", "Enter")
    term.wait("Send SIGUSR1")
    assert server.poll() is None
    term.press("y")
    assert server.wait(10) == -signal.SIGUSR1


@pytest.mark.parametrize("keys, message", [
    (["B", "0-", "Enter"], "'0-' is no list of CPUs"), (["B", "8000", "Enter"], "not all of the CPUs 8000 are online"),
    (["J", "20", "Enter"], "'20' is no nice value"), (["J", "low", "Enter"], "'low' is no nice value"),
    (["Home", "!"], "Select one process or thread first."),
])
@pytest.mark.untimed
def test_a_mistake_changes_nothing(on_row, server, keys, message):
    before = nice_values(server), os.sched_getaffinity(server.pid)
    term = on_row("incidents", "process")
    term.press(*keys)
    assert "Go ahead?" not in term.wait(message)
    assert (nice_values(server), os.sched_getaffinity(server.pid)) == before


def test_the_configuration_turns_actions_off(on_row, config):
    (config / "config").write_text("actions = no\n")
    term = on_row("incidents", "process")

    def is_refused(screen):
        term.press("Ctrl-l")
        term.wait(lambda screen: "turned off" not in screen)
        return "Actions on tasks are turned off" in screen

    assert is_refused(do(term, "move", "turned off")) and is_refused(do(term, "renice", "turned off"))
    assert is_refused(do(term, "raise-priority", "turned off")) and is_refused(do(term, "lower-priority", "turned off"))
    assert is_refused(do(term, "signal", "turned off")) and is_refused(do(term, "undo", "turned off"))


def test_a_replay_acts_on_nothing(terminal, grouptop, server):
    grouptop("-b", "-n", 1, "-d", 0.1, "-p", server.pid, "--record", "run.rec").check()
    term = terminal("--replay", "run.rec", size=SIZE)
    term.wait("flusher")
    term.press("!")
    term.wait("'signal' needs live counters, and this is a replay.")


# The target is killed, and a stranger gets its id: during the question, before an undo, or during a pause.
@lab(["none", "zen2-5.10"], r"""
    cp /bin/busybox sleep; cp /lab/workloads/work victim
    scene() {
        name=$1; shift; ./victim 600 plain & pid=$!
        (
            wait-for lines 1 $name.go; kill -9 $pid; while [ -e /proc/$pid ]; do usleep 1000; done
            # Any other fork may get the id first.
            while echo $((pid - 1)) >/proc/sys/kernel/ns_last_pid; ./sleep 600 & [ $! != $pid ]; do kill $!; done
            echo $! >$name.stranger; renice -n 3 -p $!
        ) &
        drive 120x24 wait:victim keys:/victim$'\r' wait:filter "$@" snap:$name keys:q -- grouptop -P times -d 0.2 &
        wait $pid; wait $!
        stranger=$(cat $name.stranger)
        echo $((stranger - pid)) $(cut -d' ' -f2,3,19 /proc/$stranger/stat) \
            $(taskset -p $stranger | cut -d: -f2) >$OUT/$name
        kill $stranger
    }
    swap() { echo "run:echo >$1.go; wait-for lines 1 $1.stranger; usleep 50000"; }
    scene signal 'keys:!' wait:SIGTERM keys:$'\r' 'wait:(y/n)' "$(swap signal)" keys:y 'wait:has exited'
    scene move keys:B1$'\r' 'wait:(y/n)' "$(swap move)" keys:y 'wait:has exited'
    scene renice keys:J9$'\r' 'wait:(y/n)' "$(swap renice)" keys:y 'wait:has exited'
    scene undo keys:J9$'\r' 'wait:(y/n)' keys:y wait:undo "$(swap undo)" 'keys:~' 'wait:(y/n)' keys:y 'wait:has exited'
    scene paused 'keys: ' wait:PAUSED "$(swap paused)" 'keys:!' 'wait:has exited'
""")
@pytest.mark.parametrize("scene", ["signal", "move", "renice", "undo", "paused"])
def test_no_action_reaches_a_task_that_took_over_the_id(guest, scene):
    assert "has exited" in guest.screens[scene]
    assert guest.text(scene) == "0 (sleep) S 3 f\n"


# `capable` is the user's own, but has a capability. Linux lets only those who have it too change its scheduling.
@lab("none", r"""
    cp /lab/bin/grouptop /lab/workloads/work .; cp work capable; cp work roots; cp work own; chmod 777 . $OUT
    setcap cap_perfmon,cap_bpf,cap_sys_admin,cap_sys_nice,cap_kill+ep grouptop; setcap cap_perfmon+p capable
    ./roots 600 plain & as-user ./capable 600 plain & as-user ./own 600 plain &
    try() {
        name=$1; shift
        as-user drive 120x24 wait:$name keys:/$name$'\r' wait:filter "$@" keys:q -- ./grouptop -P times -d 0.2 || exit
    }
    try roots 'keys:!' wait:SIGTERM keys:$'\r' 'wait:(y/n)' keys:y 'wait:your own rights'
    try roots keys:B1$'\r' 'wait:(y/n)' keys:y 'wait:your own rights'
    try capable keys:B1$'\r' 'wait:(y/n)' keys:y 'wait:your own rights'
    try own keys:J-5$'\r' 'wait:(y/n)' keys:y 'wait:your own rights'
    try own keys:J5$'\r' 'wait:Only root could undo that' keys:y 'wait:is reniced' 'keys:~y' 'wait:your own rights'
    for name in roots capable own; do
        echo $(cut -d' ' -f19 /proc/$(pidof $name)/stat) $(taskset -p $(pidof $name) | cut -d: -f2)
    done >$OUT/after
""", needs=["setcap"])
def test_file_capabilities_add_nothing_to_the_user_s_rights(guest):
    assert guest.check().text("after") == "0 f\n0 f\n5 f\n"
