"""Every option in every mode: it is refused, or it has an effect that the same command line lacks without it."""
import json
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness import GROUPTOP, ROOT, as_root, workload
from harness.process import PATIENCE

pytestmark = [pytest.mark.untimed, as_root]

# Options, and what follows the last of them. OLD is a recording with a profile, and SPIN a command that runs on.
COUNT = "-e task-clock,page-faults"
MODES = {
    "screen": (f"{COUNT} -d 0.05", "SPIN"),
    "batch": (f"-b {COUNT} -d 0.05 -n 1", "SPIN"),
    "profile": (f"-b --profile {COUNT} -d 0.05 -n 1", "SPIN"),
    "runs": (f"{COUNT} -r 2", "true"),
    "replay screen": ("--replay OLD", ""),
    "replay batch": ("-b --replay OLD", ""),
    "replay profile": ("-b --replay OLD --profile", ""),
    "diff screen": ("--diff OLD OLD", ""),
    "diff batch": ("-b --diff OLD OLD", ""),
    "explain": (f"--explain {COUNT}", "true"),
    "list": ("--list task-clock", ""),
}
REFUSAL = re.compile("is not used by|need a command|takes no command|takes two|takes one (pattern|rec)")
ALTERNATE_SCREEN = b"\x1b[?1049h"
NO_RECORDING = b"no recording"
SCREENS = ("screen", "replay screen", "diff screen")
REPLAYS = ("replay screen", "replay batch", "replay profile")
DIFFS = ("diff screen", "diff batch")


@dataclass
class Trial:
    argument: str
    effect: str          # a pattern for what Run.evidence gives
    beside: str = ""     # options that it needs, which the run without it gets too
    command: str = None  # for repeated runs, in place of the usual one
    base: str = None     # and of their usual options
    on_screen: str = None  # a command for the live screen, where the usual one has the effect for a moment only
    implied: tuple = ()  # the modes that do this anyway
    in_mode: dict = field(default_factory=dict)  # other trials, for modes in which this one would show nothing


@dataclass
class Elsewhere:
    """Its effect takes a PMU, a server or a full folder. The file that tests it is named."""
    argument: str
    test_file: str


def unknown(argument, **more):
    """The mode looks the argument up, and so finds that there is no such thing."""
    return Trial(argument, rf"status=[12]\b(?s:.*){re.escape(argument.split(':')[-1])}", **more)


def in_modes(modes, *trial, **more):
    return dict.fromkeys(modes, Trial(*trial, **more))


def scope(argument):
    """A replay has no machine to look it up on, and so has nothing in that scope."""
    return unknown(argument, in_mode=in_modes(["replay screen"], argument, rf"^grouptop .*{argument}"))


def needing_rows(argument):
    """--explain takes some options only because they choose the source."""
    return in_modes(["explain"], argument, "source +bpf", "--summary")


def ending_screen(argument):
    return in_modes(SCREENS, argument, "screen=False")


def view(argument, name, header):
    """A profile has counts beside it only in a recording or a report."""
    return Trial(argument, header, in_mode=needing_rows(argument) | in_modes(DIFFS, argument, f"{name} view")
                 | in_modes(["profile", "replay profile"], argument, f"(?s)replayed=.*{header}", "--record new.rec"))


def interval(argument, whole_recording):
    """The argument comes to 0.4 s."""
    return Trial(argument, r"^grouptop .*(every 0\.4|  0\.[4-9][0-9]*s at)",
                 in_mode=in_modes(["replay batch", "replay profile"], whole_recording, "titles=1$"))


TRIALS = {
    "--event": unknown("absent"),
    "--group-reads": Trial("", "task-clock,page-faults", in_mode=in_modes(
        ["runs"], "", "a group has at most", "-e " + ",".join(["cs"] * 257))),
    "--filter": Trial("fd==1", "status=2(?s:.*)tracepoint"),
    "--preset": unknown("absent"),
    "--metric": unknown("absent"),
    "--td-level": Trial("2", "top-?down"),
    "--tables": unknown("absent"),
    "--rotation": Elsewhere("kernel", "test_drivers_multiplexing.py"),
    "--pid": scope("4194303"),
    "--tid": scope("4194303"),
    "--user": scope("absent"),
    "--cgroup": scope("absent"),
    "--cpu": scope("8000"),
    "--all": Trial("", "all processes", implied=REPLAYS, in_mode=needing_rows("") | in_modes(
        REPLAYS, "", "total", implied=REPLAYS) | in_modes(["runs"], "", "status=4", "--fail-if task-clock>100000000",
                                                          "sleep 0.2")),
    "--attribution": Trial("thread", "by (thread|launch)|source +launch", in_mode=in_modes(
        ["runs"], "bpf", "--bpf-entries", "--bpf-entries 1", "FORK") | in_modes(
        ["profile"], "thread", "(?s)replayed=.*by thread", "--record new.rec")),
    "--max-overhead": Elsewhere("2", "test_lab_overhead.py"),
    "--bpf-entries": Trial("1", "--bpf-entries", "-a",
                           in_mode=in_modes(["explain"], "4000000", r"tables +\d{3,}\.", "-a")),
    "--core-type": unknown("absent"),
    "--initial-delay": Trial("-1", "waits to be enabled"),
    "--control": unknown("fifo:absent"),
    "--view": view("thread", "thread", "TID"),
    "--hybrid": unknown("absent"),
    "--delay": interval("0.4", "60"),
    "--interval-print": interval("400", "60000"),
    "--iterations": Trial("2", "titles=2", in_mode=in_modes(["screen"], "2", "status=0")),
    "--keymap": unknown("absent"),
    "--batch": Trial("", "screen=False", implied=tuple(set(MODES) - set(SCREENS))),
    "--format": Trial("json", r'\{"'),
    "--output": Trial("written", "file=written"),
    "--summary": Trial("", "titles=1", "-n 2", in_mode=ending_screen("") | in_modes(["explain"], "", "source +launch")
                       | in_modes(["screen"], "", "screen=False", "-n 2")
                       | in_modes(["runs", "diff batch"], "", "task-clock", implied=("runs", "diff batch"))),
    "--sort": unknown("absent", in_mode=needing_rows("cpu")),
    "--top": Trial("1", "rows=1$", in_mode=needing_rows("1") | ending_screen("1")),
    "--fold": Trial("", r"\dx ", on_screen="FORKING", in_mode=needing_rows("")),
    "--details": Trial("", "runq", in_mode=needing_rows("") | ending_screen("")
                       | in_modes(["replay batch"], "", "no waits")),
    "--why": Trial("", "(?m)^(No finding|1\\. )", "-n 1"),
    "--strict": Trial("", "status=3", "-e user_time", in_mode=ending_screen("") | in_modes(
        ["replay batch", "replay profile", "diff batch"], "", "status=3")),
    "--command-lines": Trial("", "spin:", "--format html",
                             in_mode=in_modes(["screen"], "", "spin:", "--format html -n 1")),
    "--repeat": Trial("3", "3 runs", in_mode={"explain": Trial("3", "source +launch")}),
    "--warmup": Trial("1", r"(^printed\n){3}", "--show-output", "echo printed"),
    "--compare": Trial("", r"^sync \(2 runs", command="true sync"),
    "--max-time": Trial("0.001", r"\(3 runs", base=f"{COUNT} --warmup 0 --max-time 0.5", command="SLOWER"),
    "--baseline": unknown("absent"),
    "--fail-if": Trial("task-clock>1", "status=4"),
    "--no-multiplex": Elsewhere("", "test_runs.py"),
    "--ignore-failure": Trial("", "2 runs", command="false"),
    "--show-output": Trial("", "^printed", command="echo printed"),
    "--record": Trial("new.rec", "file=new.rec"),
    "--overwrite": Trial("", "replayed=", "--record there.rec"),
    "--keep": Elsewhere("1d", "test_folder.py"),
    "--keep-size": Elsewhere("1G", "test_folder.py"),
    "--replay": unknown("absent"),
    "--from": Trial("1000", "is after the recording"),
    "--to": Trial("0.001", "no interval of the recording"),
    "--diff": Trial("", "before", implied=DIFFS),
    "--profile": Trial("", "FUNCTION", implied=("profile", "replay profile"),
                       in_mode=in_modes(["explain"], "", "user mode only", "-e task-clock:u")
                       | in_modes(DIFFS, "", "^grouptop  functions")),
    "--lines": Trial("", r"profile_steps\.c"),
    "--off-cpu": Trial("", "(?i)off-CPU"),
    "--wakers": Trial("", "(?i)off-CPU"),
    "--freq": Trial("1000000", "sampling at 1|[0-9]k samples", "--profile"),
    "--call-graph": Trial("none", "^stacks=[^;]+$(?!(?s:.*);)", "--profile --record new.rec"),
    "--branch-filter": Trial("any", "(?i)branch", "--profile"),
    "--member": unknown("absent", beside="--format folded"),
    "--comm": Trial("", "^profile_steps;", "--format folded"),
    "--debuginfod": Elsewhere("", "test_profile_symbols.py"),
    "--explain": Trial("", "Permissions", implied=("explain",)),
    "--list": Trial("", "software", implied=("list",)),
    "--sysroot": unknown("absent"),
    "-h": Trial("", "share/doc/grouptop"),
    "--help": Trial("", "same as -P topdown"),
    "--version": Trial("", "built with"),
    "--field-separator": Trial("^", r"\w\^\w"),
    "--no-aggr": view("", "cpu", "CPU▲"),
    "--per-thread": view("", "thread", "TID"),
    "--per-core": view("", "core", "CORE"),
    "--per-node": view("", "node", "NODE"),
    "--per-socket": view("", "socket", "SOCKET"),
    "--topdown": Trial("", "top-?down", in_mode=in_modes(["replay screen", "replay batch"], "", "has its groups")),
}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """It has two programs, and too few ticks for user_time to be counted."""
    path = tmp_path_factory.mktemp("recorded") / "old.rec"
    subprocess.run([GROUPTOP, "--profile", *COUNT.split(), "-e", "user_time", "-d", "0.05", "-n", "5", "--record",
                    path, "--", "sh", "-c", '/bin/true; exec "$0" "$@"', workload("profile_steps"), "idlers:3",
                    "fork:5", "fork:5", "spin:60000"],
                   check=True, capture_output=True)
    return path


class Run:
    """Runs command lines of one mode, each in a folder of its own."""

    def __init__(self, mode, old, grouptop, terminal, tmp_path):
        self.mode, self.grouptop, self.terminal, self.tmp_path = mode, grouptop, terminal, tmp_path
        self.words = {"OLD": [old], "SPIN": [workload("profile_steps"), "idlers:3", "fork:1", "fork:1", "spin:60000"],
                      "SLOWER": ["sh", "-c", "echo >>runs; sleep 0.00$(wc -l <runs)"],
                      "FORK": [workload("profile_steps"), "fork:1", "fork:1"],
                      "FORKING": [workload("profile_steps"), "fork:1", "again"]}

    def _describe(self, status, had_screen, text, folder):
        titles = re.findall(r"^grouptop [ p].* at ", text, re.M)
        rows = re.findall(r"^(?! *(?:total|PID|NAME)) *\w.*│", text.split("\n\n")[0], re.M)
        facts = [f"status={status}", f"titles={len(titles)}", f"rows={len(rows)}", text]
        facts += [f"screen={had_screen}"] * ("task-clock" in text)
        for path in folder.iterdir():
            facts.append(f"file={path.name}")
            if path.suffix == ".rec" and path.read_bytes() not in (b"", NO_RECORDING):
                facts.append("replayed=" + self.grouptop("--replay", path, "-n", 1).stdout)
                facts.append("stacks=" + self.grouptop("--replay", path, "--profile", "--format", "folded").stdout)
        return "\n".join(facts)

    def _on_terminal(self, argv, folder, awaited):
        shown = self.terminal(*argv, size=(200, 30), cwd=folder)

        def describe():
            status, had_screen, screen = shown.process.poll(), ALTERNATE_SCREEN in shown.output, shown.screen
            text = screen.text if had_screen else shown.output.decode(errors="replace").replace("\r", "")
            return self._describe(status, ALTERNATE_SCREEN in shown.output, text, folder)

        deadline = time.monotonic() + PATIENCE
        while not awaited(found := describe()) and found.startswith("status=None") and time.monotonic() < deadline:
            pass
        shown.process.terminate()
        shown.wait_exit()
        return found

    def evidence(self, options, trial, awaited):
        """The status, the output or the screen once it is `awaited`, and what has become of the folder."""
        folder = Path(tempfile.mkdtemp(dir=self.tmp_path))
        (folder / "there.rec").write_bytes(NO_RECORDING)
        base, command = MODES[self.mode]
        if self.mode == "runs":
            base, command = trial.base or base, trial.command or command
        if self.mode == "screen":
            command = trial.on_screen or command
        line = f"{base} {trial.beside} {options} {'--' if command else ''} {command}"
        argv = [each for word in line.split() for each in self.words.get(word, [word])]
        if self.mode in SCREENS:
            return self._on_terminal(argv, folder, awaited)
        result = self.grouptop(*argv, cwd=folder)
        return self._describe(result.status, False, f"{result.stdout}\n{result.stderr}", folder)


def find_fault(run, option, trial, baselines):
    if isinstance(trial, Elsewhere):
        assert option in (ROOT / "tests/e2e" / trial.test_file).read_text()
        return None
    effect = re.compile(trial.effect, re.M)
    found = run.evidence(f"{option} {trial.argument}", trial, effect.search)
    if found.startswith("status=2") and REFUSAL.search(found):
        return None
    if not effect.search(found):
        return f"is taken, and nothing shows {trial.effect!r}:\n{found[:500]}"
    setting = trial.base, trial.beside, trial.command
    if setting not in baselines:
        baselines[setting] = run.evidence("", trial, re.compile("total").search)
    if bool(effect.search(baselines[setting])) != (run.mode in trial.implied):
        return f"makes no difference to {trial.effect!r}"
    return None


def test_every_option_has_a_trial(grouptop):
    rows = grouptop("--help=completion").check().stdout.splitlines()
    forms = [line.split("\t")[0].split(", ") for line in rows]
    assert {next((form for form in each if form.startswith("--")), each[0]) for each in forms} == set(TRIALS)


@pytest.mark.parametrize("mode", MODES)
def test_an_option_takes_effect_or_is_refused(mode, old, grouptop, terminal, tmp_path):
    run, baselines = Run(mode, old, grouptop, terminal, tmp_path), {}
    faults = {option: find_fault(run, option, getattr(trial, "in_mode", {}).get(mode, trial), baselines)
              for option, trial in TRIALS.items()}
    assert not (report := "\n".join(f"@@ {mode} {option} {fault}" for option, fault in faults.items() if fault)), report


@pytest.mark.parametrize("line, option, mode", [
    ("--list --record a", "--record", "--list"), ("--explain --diff a b", "--diff", "--explain"),
    ("--replay a --rotation kernel", "--rotation", "--replay"), ("--diff a b -F 99", "-F", "--diff"),
    ("--overwrite", "--overwrite", "batch mode without --record"),
    ("--replay a --record b --top 1", "--top", "--replay in batch mode when it writes only a recording"),
    ("--record - --fold", "--fold", "batch mode when it writes only a recording"),
    ("--replay a --record b -M x=cs*2", "-M", "--replay in batch mode"),
    ("--replay a --profile --format folded -M x=cs*2", "-M", "--replay --profile in batch mode"),
    ("--group-reads", "--group-reads", "batch mode without -e"),
    ("--attribution thread --bpf-entries 9", "--bpf-entries", "batch mode with --attribution thread"),
])
def test_a_refusal_names_the_option_and_the_mode(grouptop, line, option, mode):
    assert f"{option} is not used by {mode}" in grouptop(*line.split()).check(2).stderr


def test_a_formula_for_a_replayed_profile_goes_by_the_profiles_members(grouptop):
    grouptop("--profile", "--record", "p.rec", "-d", 0.1, "-n", 1, "--", workload("profile_steps"), "spin:9000").check()
    (counted, *_), (sampled, *_) = (grouptop.json("--replay", "p.rec", *how) for how in ((), ("--profile",)))
    members = [frame["groups"][0]["members"][0] for frame in (counted, sampled)]
    explained, = grouptop.json("--explain", "--profile")
    assert members[1] in json.dumps(explained["groups"])
    assert "twice" in grouptop("--replay", "p.rec", "--profile", "-M", f"twice=2*{members[1]}").check().stdout
    assert "is not a member" in grouptop("--replay", "p.rec", "--profile", "-M", "twice=2*user_time").check(2).stderr


def test_options_for_a_flame_graph_are_refused_where_the_recording_has_none(grouptop):
    grouptop("--record", "a.rec", "-d", 0.01, "-n", 1, "--", "sleep", 9).check()
    assert "has no profile" in grouptop("--replay", "a.rec", "--format", "html", "--comm").check(2).stderr
