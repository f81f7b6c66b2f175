"""The profile in batch mode, on software events: costs, scopes, formats and endings."""
import json
import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, as_root, wait_until, workload
from harness.profiles import folded, path_share, share, symbol

STEPS = workload("profile_steps")
GROUP = "{cpu-clock,page-faults}"
ALTERNATE = ["spin:150", "fault:150"] * 3
# Without the kernel, a function that faults is sampled too seldom for its faults to stay with it.


def profile(grouptop, *args, events=GROUP):
    [frame] = grouptop.json("--profile", "--summary", "-e", events, *args)
    return frame


def start_waiting(spawn, *steps):
    """The workload, once it has reached its first `wait`."""
    process = spawn(STEPS, *steps, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


def attach(grouptop, *args, **options):
    """grouptop, once it samples, which is before it says that page-faults is an estimate."""
    process = grouptop.start("--profile", "--summary", "--format", "json", "-e", GROUP, *args, **options)
    assert any(b"estimates" in line for line in process.stderr)
    return process


def finish(process):
    stdout, _ = process.communicate(timeout=30)
    assert process.returncode == 0
    return json.loads(stdout)


@pytest.fixture(scope="module")
def without_frame_pointers(tmp_path_factory):
    program = tmp_path_factory.mktemp("dwarf") / "steps"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-O2", "-fomit-frame-pointer", "-pthread", "-o", program,
                    ROOT / "tests/workloads/profile_steps.c"], check=True)
    return program


@as_root
@pytest.mark.parametrize("call_graph", ["fp", "dwarf"])
def test_faults_stand_under_the_function_that_faults_as_in_perf(grouptop, processes, without_frame_pointers,
                                                                call_graph):
    """perf and grouptop watch the very same run, so that they differ by their own doing only."""
    program = STEPS if call_graph == "fp" else without_frame_pointers
    perf = ["perf", "record", "-q", "-N", "-B", "--no-bpf-event", "-F", "499", "--call-graph", call_graph,
            "--per-thread", "-e", GROUP + ":S", "-o", "perf.data"]
    script = 'echo $$; read go; exec "$0" "$@"'
    recording = processes.start(*perf, "sh", "-c", script, program, *ALTERNATE, stdin=subprocess.PIPE,
                                stdout=subprocess.PIPE)
    watching = attach(grouptop, "--call-graph", call_graph, "-p", int(recording.stdout.readline()))
    recording.communicate(b"\n", timeout=30)
    frame = finish(watching)
    assert share(frame, "only_faults", 1) > 90
    assert share(frame, "only_spins", 1) < 3
    assert share(frame, "main", 1) > 90

    report = processes.run("perf", "report", "-i", "perf.data", "--stdio", "--group", "--children", "--no-inline",
                           "-g", "none", "--sort", "symbol", timeout=120).check().stdout
    for name in ("only_spins", "only_faults"):
        line = re.search(rf"^((?: +[\d.]+%){{4}}) +\[\.\] {name}\b", report, re.M)
        theirs = [float(each) for each in line[1].replace("%", "").split()]
        ours = [share(frame, name, member, half) for half in ("children", "self") for member in (0, 1)]
        # Two sets of samples divide only_faults between itself and the kernel differently, by chance.
        compared = 2 if name == "only_faults" else 4
        assert ours[:compared] == pytest.approx(theirs[:compared], abs=3), name


@as_root
@pytest.mark.parametrize("call_graph", ["fp", "dwarf"])
def test_folded_stacks_carry_the_chosen_member(grouptop, without_frame_pointers, call_graph):
    program = STEPS if call_graph == "fp" else without_frame_pointers
    stacks = folded(grouptop("--profile", "--format", "folded", "--member", "page-faults", "-d", "0.1", "-e", GROUP,
                             "--call-graph", call_graph, "--", program, "spin:150", "fault:150").check().stdout)
    assert path_share(stacks, "main", "run_step", "only_faults") > 90
    assert path_share(stacks, "only_spins") < 3


def test_dwarf_unwinds_through_recursion_and_signal_frames(grouptop, without_frame_pointers):
    stacks = folded(grouptop("--profile", "--format", "folded", "--call-graph", "dwarf", "--", without_frame_pointers,
                             "deep:100", "signal:100").check().stdout)
    assert path_share(stacks, "main", "run_step", *["recurse"] * 5, "only_spins") > 30
    assert path_share(stacks, "in_handler", "only_spins") > 30
    assert path_share(stacks, "main") > 90


def test_the_json_has_a_number_for_each_member_of_each_group(grouptop):
    frame = profile(grouptop, "-e", "task-clock", "-M", "rate=page-faults/cpu-clock", "--", STEPS, "fault:100")
    assert (frame["schema"], frame["view"]) == (1, "symbol")
    assert [group["members"] for group in frame["groups"]] == [["cpu-clock", "page-faults"], ["task-clock"]]
    assert [group["estimated"] for group in frame["sampling"]] == [[False, True], [False]]
    assert "branches" not in frame
    for each in frame["symbols"]:
        assert len(each["self"]) == len(each["children"]) == 3
        assert all(own <= below for own, below in zip(each["self"], each["children"]))
    assert [sum(each["self"][i] for each in frame["symbols"]) for i in range(3)] == frame["total"]["self"]
    faults = symbol(frame, "only_faults")
    assert faults["object"] == "profile_steps"
    assert faults["metrics"]["rate"] == pytest.approx(faults["self"][1] / faults["self"][0], rel=1e-4)


def test_another_leader_gives_that_members_true_profile(grouptop):
    frame = profile(grouptop, "--", STEPS, *["spin:1", "fault:1"] * 50, events="{cpu-clock,page-faults/period=16/}:2")
    assert (frame["sampling"][0]["leader"], frame["sampling"][0]["estimated"]) == (1, [True, False])
    assert share(frame, "only_faults", 1, "self") > 97
    # Each CPU's counter may end with up to a period that no sample carries.
    assert 0 <= frame["total"]["self"][1] - (frame["samples"] + frame["lost"]) * 16 < 16 * os.cpu_count()
    assert sum(each["self"][1] for each in frame["symbols"]) == frame["total"]["self"][1]


@pytest.mark.parametrize("args, hertz", [(["-e", "cpu-clock/freq=200/"], 200), (["-e", "cpu-clock", "-F", "300"], 300),
                                         (["-e", "cpu-clock/period=10000000/", "-F", "5000"], 100)])
def test_the_rate_is_honoured(grouptop, args, hertz):
    [frame] = grouptop.json("--profile", "--summary", *args, "--", STEPS, "spin:200")
    assert frame["samples"] == pytest.approx(hertz * 0.2, rel=0.3)


def test_text_has_both_halves_and_says_what_is_estimated(grouptop):
    result = grouptop("--profile", "-b", "--summary", "-e", GROUP, "--", STEPS, "spin:100").check()
    assert re.search(r"\d+ samples  0 lost  \d+ throttled", result.stdout)
    assert re.search(r"Self .*Children", result.stdout)
    assert re.search(r"only_spins +profile_steps", result.stdout)
    assert "costs of page-faults are estimates" in result.stderr


def test_a_command_is_followed_into_threads_children_and_exec(grouptop, without_frame_pointers):
    frame = profile(grouptop, "--", STEPS, "thread:100", "fork:100", "exec", without_frame_pointers, "spin:100")
    assert share(frame, "in_thread") > 15 and share(frame, "in_child") > 15
    assert {each["object"] for each in frame["symbols"] if each["name"] == "only_spins"} == {"profile_steps", "steps"}
    assert share(frame, "only_spins") > 90


@pytest.mark.parametrize("attribution", ["auto", "thread"])
def test_a_pid_has_its_later_threads_and_children_and_nobody_elses_faults(grouptop, spawn, attribution):
    neighbour = spawn(STEPS, "fault:100", "again")
    target = start_waiting(spawn, "wait", "thread:200", "fork:100", "spin:100")
    for process in (neighbour, target):
        os.sched_setaffinity(process.pid, [min(os.sched_getaffinity(0))])
    watching = attach(grouptop, "--attribution", attribution, "-p", target.pid)
    target.stdin.close()
    frame = finish(watching)  # the target is a zombie by now
    assert share(frame, "in_thread") > 25
    assert share(frame, "in_child") > 10 and share(frame, "only_faults") == 0
    assert frame["total"]["self"][1] < 500


def test_short_threads_of_a_process_whose_main_thread_has_exited(grouptop, spawn):
    target = spawn(STEPS, "relay:5")
    wait_until(lambda: ") Z " in Path(f"/proc/{target.pid}/stat").read_text(), "the main thread to exit")
    watching = grouptop.start("--profile", "--format", "json", "-d", "0.2", "-p", target.pid)
    frame = next(frame for frame in map(json.loads, watching.stdout) if frame["samples"] > 10)
    assert share(frame, "in_relay") > 50


def test_a_tid_is_that_thread_alone(grouptop, spawn):
    target = start_waiting(spawn, "wait", "thread:100", "spin:100")
    watching = attach(grouptop, "-t", target.pid)
    target.stdin.close()
    frame = finish(watching)
    assert share(frame, "in_thread") == 0
    assert share(frame, "only_spins") > 80


@as_root
def test_the_whole_machine_has_the_kernel_and_short_processes(grouptop):
    frame = profile(grouptop, "-a", "--", STEPS, "fork:100", "fault:100")
    assert share(frame, "in_child") > 0
    assert any(each["object"] == "[kernel]" and "fault" in each["name"] for each in frame["symbols"])


def test_intervals_hold_their_own_costs(grouptop, spawn):
    target = start_waiting(spawn, "wait", "spin:50", "wait")
    watching = grouptop.start("--profile", "--format", "json", "-d", "0.05", "-p", target.pid)
    frames = map(json.loads, watching.stdout)
    assert next(frames)["symbols"] == []
    target.stdin.write(b"\n")
    target.stdin.flush()
    wait_until(lambda: next(frames)["symbols"], "samples")
    wait_until(lambda: not next(frames)["symbols"], "an interval without samples")
    assert len(grouptop.json("--profile", "-d", "0.02", "-n", "3", "-p", target.pid)) == 3


@as_root
def test_samples_from_before_an_exec_are_not_named_after_the_new_program(grouptop, spawn, tmp_path):
    successor = shutil.copy(STEPS, tmp_path / "successor")
    target = start_waiting(spawn, "wait", "spin:200", "exec", successor, "spin:20", "wait")
    watching = attach(grouptop, "-a", "--comm", "-F", "499")
    watching.send_signal(signal.SIGSTOP)
    os.waitpid(watching.pid, os.WUNTRACED)
    target.stdin.write(b"\n")
    target.stdin.flush()
    target.stdout.readline()
    watching.send_signal(signal.SIGCONT)
    watching.send_signal(signal.SIGINT)
    frame = json.loads(watching.stdout.readline())
    assert 0 < symbol(frame, "successor")["children"][0] < 100_000_000


def test_lost_samples_are_counted_and_charged_to_no_function(grouptop, spawn):
    target = start_waiting(spawn, "wait", "fault:300", "wait", "fault:1")
    os.sched_setaffinity(target.pid, [min(os.sched_getaffinity(0))])
    watching = grouptop.start("--profile", "--format", "json", "-d", "0.05", "-p", target.pid, "-e",
                              "{page-faults/period=1/,cpu-clock}")
    watching.stdout.readline()
    watching.send_signal(signal.SIGSTOP)
    os.waitpid(watching.pid, os.WUNTRACED)
    target.stdin.write(b"\n")
    target.stdin.flush()
    target.stdout.readline()
    # As root it loads BPF programs, whose records find the ring full too, and are no samples.
    grouptop("-b", "-n", 1, "-d", 0.01, "-e", "task-clock",
             preexec_fn=lambda: os.sched_setaffinity(0, os.sched_getaffinity(target.pid))).check()
    watching.send_signal(signal.SIGCONT)
    frames = [json.loads(watching.stdout.readline()) for _ in range(2)]
    target.stdin.close()
    frames += map(json.loads, watching.stdout)
    lost = sum(frame["lost"] for frame in frames)
    charged = sum(each["self"][0] for frame in frames for each in frame["symbols"] if each["name"] == "[lost]")
    assert lost > 0
    assert charged == pytest.approx(lost, abs=10)
    assert any("lost" in notice for notice in frames[-1]["notices"])


def test_too_few_descriptors_go_to_the_busiest_threads(grouptop, spawn):
    target = start_waiting(spawn, "idlers:60", "spin:20", "wait", "spin:100")
    limit = 40 + 12 * os.cpu_count()
    watching = attach(grouptop, "-p", target.pid,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
    target.stdin.close()
    assert share(finish(watching), "only_spins") > 50


@as_root
def test_a_setuid_exec_ends_sampling_with_a_notice(grouptop, tmp_path):
    program = shutil.copy(STEPS, tmp_path / "setuid")
    os.chown(program, 1, 1)
    os.chmod(program, 0o4755)
    frame = profile(grouptop, "--", STEPS, "spin:50", "exec", program, "fault:400")
    assert share(frame, "only_faults") == 0
    assert any("setuid" in notice for notice in frame["notices"])


def test_exit_statuses(grouptop, tmp_path):
    assert grouptop("--profile", "-b", "--", "sh", "-c", "exit 7").status == 7
    assert grouptop("--profile", "-b", "--", "no-such-program").status == 127
    result = grouptop("--profile", "--format", "json", "--", "echo", "hello").check()
    assert "hello" in result.stderr and len(result.frames) == 1
    assert grouptop("--profile", "--format", "json", "-o", "out", "--", "echo", "hello").check().stdout == "hello\n"
    assert json.loads((tmp_path / "out").read_text())["view"] == "symbol"


@pytest.mark.parametrize("args, status, message", [
    (["--call-graph", "lbr"], 2, "auto, fp, dwarf, dwarf,SIZE or none"),
    (["--call-graph", "dwarf,65536"], 2, "from 1 to 65528 bytes"),
    (["-j", "any,conter"], 2, "did you mean 'counter'?"),
    (["-j", "stack,counter"], 2, "call-stack mode"),
    (["-j", "any", "-e", "cpu-clock"], 1, "-j needs hardware events"),
    (["--format", "folded", "--member", "nothing", "-e", GROUP], 2, "They are: cpu-clock, page-faults"),
    (["--format", "csv"], 2, "folded"),
    (["-M", "x=nothing/2", "-e", GROUP], 2, "nothing"),
    (["-p", "4194304"], 1, "4194304"),
])
def test_refusals_give_the_reason_and_run_nothing(grouptop, tmp_path, args, status, message):
    result = grouptop("--profile", "-b", *args, "--", shutil.which("touch"), "ran").check(status)
    assert message in result.stderr
    assert not (tmp_path / "ran").exists()


def test_the_profile_of_a_command_that_has_ended_stays_until_quit(terminal):
    shown = terminal("--profile", "-d", 0.1, "--", workload("profile_steps"), "spin:200", size=(120, 24))
    shown.wait("EXITED")
    shown.press("Esc")
    assert "only_spins" in shown.wait("Only the profile is left")
    shown.press("q")
    assert shown.wait_exit() == 0
