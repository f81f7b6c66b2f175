"""Runs scenarios in the lab and judges them, live and replayed. One that fails is shrunk."""
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from harness import BUILD, GROUPTOP
from harness.lab import Case, boot
from harness.process import parse_frames

from .scenario import PROFILE_KEY, VIEWS
from .script import SECOND_THREAD, compile_script, shown_path
from .truth import Judge

# The oldest kernel, the usual one and the newest.
MACHINES = ("zen2-5.10", "hybrid", "arrowlake-newest")
SHRINKING_BOOTS = 8


def blocks_births(machine, scenario):
    """Intel's hybrid driver fails a fork while a CPU with inherited events is offline, until grouptop has noticed."""
    if not machine.startswith("arrowlake") or not any(step.kind == "hotplug" for step in scenario.steps):
        return False
    is_launch = scenario.scope == "command" and scenario.source in ("launch", "thread")
    names_tasks = scenario.scope not in ("all", "cpus")
    orders = [line.text for line in compile_script(scenario)]
    return (is_launch and scenario.view == "cpu") or (names_tasks and f"keys {PROFILE_KEY}" in orders)


def guest_script(machine, scenario):
    scenario = replace(scenario, hardware=scenario.hardware and not blocks_births(machine, scenario))
    lines = "\n".join(line.text for line in compile_script(scenario))
    start = "unshare -pf --mount-proc " * (scenario.namespace == "pid")
    disk = "add-disk\n" * (" disk " in lines)
    return f"{disk}cd $OUT\ncat >script <<'END'\n{lines}\nEND\n{start}scenario script >log 9</sys/fs/cgroup\n"


def _replay(recording, *args):
    """The frames; none where the recording has no such view."""
    done = subprocess.run([GROUPTOP, "--replay", recording, "--format", "json", *args], capture_output=True, text=True)
    refusals = ("this recording has no", "does not tell", "nothing in the scope")
    assert done.returncode == 0 or any(refusal in done.stderr for refusal in refusals), done.stderr
    return parse_frames(done.stdout)


def _check(judge, frames, where, starts=()):
    for at, frame in enumerate(frames):
        try:
            judge.check_frame(frame, *starts[at:at + 1])
            follows = at and frame["time_ns"] - frame["interval_ns"] == frames[at - 1]["time_ns"]
            judge.check_waits(frames[at - 1] if follows else None, frame)
        except AssertionError as wrong:
            raise AssertionError(f"{where}, {frame['view']} view, by {frame.get('attribution', 'sampling')}, "
                                 f"interval {at} of {frame['interval_ns'] / 1e6:.0f} ms: {wrong}\n"
                                 f"notices: {frame['notices']}") from None
    judge.check_run(frames)


def _check_replays(judge, recording, live):
    scenario = judge.scenario
    if scenario.is_profile:
        frames = _replay(recording, "--profile")
        assert [each["total"] for each in frames] == [each["total"] for each in live], "the profile replays otherwise"
    for view in VIEWS:
        frames = _replay(recording, "--view", view)
        assert not live or view != scenario.view or frames == live, "the replay differs from the live run"
        _check(judge, frames, "replayed")
        # Each summary reaches from the first interval of its groups and source to the last, gaps and all.
        starts = [frame["unix_ns"] - frame["interval_ns"] for before, frame in zip([None, *frames], frames)
                  if not before or any(before[key] != frame[key] for key in ("groups", "attribution"))]
        summaries = _replay(recording, "--view", view, "--summary")
        _check(judge, summaries, "replayed as a summary", starts if len(starts) == len(summaries) else ())


def _check_narrowed_replays(scenario, lines, log, recording):
    """A recording of everything, narrowed to a scope, is held to the truth that a live run with that scope is."""
    its_past = next(at for at, line in enumerate(lines) if line.text.startswith(f"work {SECOND_THREAD} "))
    pid = next(record.split()[1] for record in log.splitlines() if record.startswith(f"{its_past} "))
    for scope, args in ("pid", ("-p", pid)), ("cgroup", ("-G", shown_path(scenario, "/top/svc"))):
        judge = Judge(replace(scenario, scope=scope), lines, log)
        for how in [("--view", "process")] + [("--profile",)] * scenario.is_profile:
            _check(judge, _replay(recording, *how, *args), f"replayed with {args[0]}")


def judge_guest(scenario, guest):
    """Raises AssertionError at the first wrong number. Gives how many counts were checked to the last call."""
    log = guest.check().text("log")
    assert log.splitlines()[-2] in ("status 0", "status 130", "status 143"), f"{log[-300:]}\n{guest.stderr}"
    judge = Judge(scenario, compile_script(scenario), log)
    live = guest.json("live") if scenario.mode != "screen" else None
    if live is not None:
        assert live[0]["unix_ns"] - live[0]["interval_ns"] < judge.times["watch"][1], "the start is missing"
        assert live[-1]["unix_ns"] > judge.times["finish"][0], "the end is missing"
        _check(judge, live, "live")
    if "recording" in guest.files:
        with tempfile.NamedTemporaryFile() as recording:
            recording.write(guest.files["recording"])
            recording.flush()
            _check_replays(judge, recording.name, live)
            if scenario.scope == "all":
                _check_narrowed_replays(scenario, compile_script(scenario), log, recording.name)
    return judge.exact


def keep_files(scenario, files):
    """A race may not come again, so the first failure's script, log, output and recording stay in build/model."""
    folder = BUILD / "model" / str(scenario.seed)
    if not folder.exists():
        folder.mkdir(parents=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)


def run_all(machine, scenarios):
    """In one boot. For each, what judge_guest gives, or why it failed."""
    cases = [Case(machine, guest_script(machine, scenario), timeout=60) for scenario in scenarios]
    with tempfile.TemporaryDirectory() as folder:
        # A controller that was once enabled cannot be taken away again.
        ordered = sorted(dict.fromkeys(cases), key=lambda case: "subtree_control" in case.script)
        guests, console = boot(ordered, Path(folder))
    outcomes = []
    for scenario, case in zip(scenarios, cases):
        try:
            assert case in guests, f"the guest did not finish:\n{console[-2000:]}"
            outcomes.append(judge_guest(scenario, guests[case]))
        except AssertionError as wrong:
            outcomes.append(str(wrong))
            keep_files(scenario, guests[case].files if case in guests else {})
    return outcomes


def shrink(machine, scenario, why):
    """Drops steps for as long as it still fails. Gives what to print."""
    size = len(scenario.steps)
    for _ in range(SHRINKING_BOOTS):
        count = max(size // 4, 1)
        firsts = range(0, len(scenario.steps), count)
        outcomes = run_all(machine, [scenario.without(first, count) for first in firsts]) if firsts else []
        needless = [(first, outcome) for first, outcome in zip(firsts, outcomes) if isinstance(outcome, str)]
        # Each of those can go alone. Try the last one, the last two and so on together.
        smaller = [scenario]
        for first, _ in reversed(needless):
            smaller.append(smaller[-1].without(first, count))
        for candidate, outcome in zip(smaller[1:], run_all(machine, smaller[1:]) if needless else []):
            scenario, why = (candidate, outcome) if isinstance(outcome, str) else (scenario, why)
        if count == 1 and not needless:
            break
        size = min(len(scenario.steps), size // 2)
    lines = [line.text for line in compile_script(scenario)]
    first = next(at for at, text in enumerate(lines) if text.startswith("spawn"))
    return "\n".join([f"seed {scenario.seed}: {why}", f"shrunk to {len(scenario.steps)} steps:",
                      *(f"    {text!r}"[:-1].replace("'", "", 1) for text in lines[first:])])
