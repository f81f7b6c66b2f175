"""Habits from other tools, output that may surprise, and limits that grouptop runs into."""
import re
import subprocess

import pytest

from counting import TASKS
from harness import GROUPTOP, ROOT, as_root
from scenes import NO, SOFTWARE, YES, Group, Scene, Task

pytestmark = pytest.mark.untimed
SAMPLE = ROOT / "contrib/emulated-hybrid.rec"
QUICK = ("-e", "page-faults", "--format", "json", "--", "true")


@pytest.mark.parametrize("args, equivalent", [
    ("-b 1 5", "-d SECONDS"),
    ("stat -e cs true", "--summary"),
    ("record -g true", "--record FILE"),
    ("list", "--list"),
    ("--replay a --replay b", "one recording"),
    ("-x e", "--format csv"),
    ("-xe cycles", "--format csv"),
    ("-G no-such-a,no-such-b", "--view cgroup"),
    ("--profile -g", "--call-graph fp"),
    ("-g --profile", "--call-graph fp"),
    ("--profile -c 1000", "period="),
    ("-g", "--group-reads"),
    ("-b --call-graph fp", "It needs --profile"),
    (f"--format json --replay {SAMPLE} --attribution bpf", "it applies when recording"),
    ("--interval 5", "--interval-print or --interval-count"),
    ("-e cs,kretprobe:do_exit", "perf probe FUNCTION"),
    ("-e tracepoint:sched:sched_switch", "leave this out"),
])
def test_what_has_no_meaning_here_is_refused_with_its_equivalent(grouptop, args, equivalent):
    result = grouptop(*args.split()).check(2)
    assert equivalent in result.stderr and not result.stdout


@pytest.mark.parametrize("args, remark", [
    (("--delay", 500, *QUICK), "For milliseconds use -I 500"),
    (("--pre", "software", *QUICK), "--pre is taken as short for --preset"),
    (("--record", "a", "--record", "b", *QUICK), "--record a is ignored"),
    (("-o", "a", "-o", "-", *QUICK), "-o a is ignored"),
])
def test_what_has_another_meaning_here_keeps_it_with_a_remark(grouptop, args, remark):
    result = grouptop(*args).check()
    assert remark in result.stderr and result.frames


@pytest.mark.parametrize("args", ["--delay 0.5", "--delay 2", "--del=2", "-d 500", "-d 5 -d 1", "-o - -o -",
                                  "--sum --group --attr auto", "--view thread --view process"])
def test_abbreviations_and_overrides_pass_in_silence(grouptop, args):
    result = grouptop(*args.split(), *QUICK).check()
    assert result.frames and not re.search("is ignored|is taken as|is an interval", result.stderr)


def test_a_program_may_have_the_name_of_a_subcommand(grouptop):
    for before in ["--"], ["-e", "page-faults"]:
        assert grouptop("-o", "out", *before, "stat", "-c", "%F", ".").check().stdout == "directory\n"
    assert "directory" in grouptop("--", "stat", "-c", "%F", ".").check().stderr


@pytest.mark.parametrize("args, warns", [("", True), ("--summary", True), ("--format text", False), ("-x,", False),
                                         ("-o -", False), ("-o out", False), ("--record -", False)])
def test_a_redirection_meant_for_the_command_gets_a_warning(grouptop, tmp_path, args, warns):
    with open(tmp_path / "redirected", "w") as redirected:
        said = grouptop("-e", "page-faults", *args.split(), "--", "true", stdout=redirected).check().stderr
    assert ("stdout gets the table" in said) == ("-o FILE" in said) == warns


def test_a_table_that_nobody_keeps_gets_no_warning(grouptop, terminal):
    assert "stdout" not in grouptop("-e", "page-faults", "--", "true", stdout=subprocess.DEVNULL).check().stderr
    shown = terminal("-b", "-e", "page-faults", "--", "true")
    assert shown.wait_exit() == 0 and b"page-faults" in shown.output and b"stdout" not in shown.output


def listed(text):
    """For each line of a list of events: the words that name its row, less CPU%, and the words after the bar."""
    return [(left.split()[:-1], right.split()) for left, right in (line.split("│") for line in text.splitlines()[2:])]


@as_root
def test_a_wildcard_s_events_get_a_line_each_unless_they_are_zero(grouptop):
    # Software events make up the number, since each tracepoint takes the kernel long to close.
    events = "syscalls:sys_enter_getp[gp]*," + ",".join(["emulation-faults"] * 24)
    text = grouptop("--summary", "-e", events, "--", TASKS, "calls", 1000).check().stdout
    lines = [(row[-1], words) for row, words in listed(text)]
    assert lines == [(name, ["1000", "100%", "syscalls:sys_enter_getppid"]) for name in ("total", "tasks")]


def test_a_list_keeps_core_types_marks_and_metrics_and_tells_what_is_unknown(grouptop, tmp_path):
    names = [f"event{number}" for number in range(300)]
    scene = Scene(Group(["cycles", "instructions"], user_only=True), Group(["page-faults"], SOFTWARE),
                  *(Group([name], SOFTWARE, {name: [NO if name == "event7" else YES] * 2}) for name in names))
    text = grouptop("--replay", scene.add(Task(10, "job", {2: 500}, coverage={2: 0.5})).write(tmp_path)).check().stdout
    assert max(map(len, text.splitlines())) <= 80 and "page-faults" not in text
    own = [words for row, words in listed(text) if row == ["10", "job"]]
    assert ["~1.00G", "50%", "cycles:u", "on", "cpu_atom"] in own and ["~1.00", "IPC", "on", "cpu_atom"] in own
    assert [words[-1] for words in own if "event" in words[-1]] == [name for name in names if name != "event7"]
    assert [(row, words[0]) for row, words in listed(text) if words[-1] == "event7"] == [(["total"], "n/a")]


@pytest.mark.unsanitized  # the sanitizers reserve terabytes of address space
@pytest.mark.parametrize("on_screen", [False, True])
def test_running_out_of_memory_is_a_failure_with_its_cause(processes, terminal, tmp_path, on_screen):
    """The second interval is too large for the limit, so the screen is up by then."""
    scene = Scene(Group(["cycles"] * 40)).add(Task(1, "small", {0: 1}))
    recording = scene.add(*(Task(pid, "large", {0: 1}) for pid in range(2, 20000))).write(tmp_path)
    limited = (f"--data={8 << 20}", GROUPTOP, "--replay", recording)
    message = "grouptop: out of memory: 'ulimit -d' allows only 8192 KiB"
    if on_screen:
        shown = terminal(*limited, program="prlimit")
        assert shown.wait_exit() == 1
        assert message in shown.output.decode().rpartition("\x1b[?1049l")[2] and b"\x1b[?1049l" in shown.output
    else:
        assert message in processes.run("prlimit", *limited).check(1).stderr


@as_root
def test_locked_memory_is_raised_for_grouptop_and_not_for_its_command(processes):
    show = "grep -h 'locked memory' /proc/$PPID/limits /proc/$$/limits"
    result = processes.run("prlimit", "--memlock=4096:65536", GROUPTOP, "-o", "out", "--attribution", "thread", "--",
                           "sh", "-c", show).check()
    assert re.findall(r"\d+", result.stdout) == ["65536", "65536", "4096", "65536"]
