"""Repeated runs, comparisons, baselines and budgets."""
import csv
import json
import os
import random
import signal

import pytest
from scipy import stats

from counting import TASKS
from harness import GROUPTOP, ROOT, lab, wait_until
from scenes import Group, Scene, Task

approx = pytest.approx
CALL = "syscalls:sys_enter_getppid"
COUNT = ("-e", CALL)
HALF = ("-M", f'half="{CALL}"/2')
OLD, NEW = f"{TASKS} calls 2000", f"{TASKS} calls 2100"


def results(document, command=-1):
    return document["commands"][command]["results"]


@pytest.fixture
def draws(tmp_path):
    """draws(name, counts) is a command that makes so many calls, run by run, and one more that is its shell's."""
    (tmp_path / "draw").write_text(f'read -r n <"$1"; sed -i 1d "$1"; echo "$1" >>order; exec {TASKS} calls "$n"')

    def command(name, counts):
        (tmp_path / name).write_text("".join(f"{count - 1}\n" for count in counts))
        return f"sh draw {name}"

    return command


def test_five_percent_more_calls_are_reported_as_that(grouptop):
    [document] = grouptop.json(*COUNT, "-M", f'twice=2*"{CALL}"', "-r", 3, "--compare", OLD, NEW)
    assert [(each["command"], each["runs"]) for each in document["commands"]] == [(OLD, 3), (NEW, 3)]
    assert list(results(document)) == ["duration_time", CALL, "twice"] and "change" not in results(document, 0)[CALL]
    assert results(document)[CALL] == {
        "mean": 2100, "stddev": 0, "min": 2100, "max": 2100, "ci95": 0, "state": "counted", "outliers": 0, "unit": "",
        "modes": "uk", "filter": "", "values": [2100] * 3,
        "change": {"percent": 5, "ci95": 0, "significant": True, "difference": 100, "p_value": 0}}
    assert results(document)["twice"]["change"]["percent"] == 5
    text = grouptop("--compare", OLD, NEW, *COUNT, "-r", 3).check().stdout
    assert [line.split()[-4:] for line in text.splitlines() if CALL in line][1] == ["+5.0%", "±", "0.0%", "*"]
    assert max(map(len, text.replace(str(TASKS), "").splitlines())) <= 90 and "\x1b" not in text


@pytest.mark.parametrize("seed, runs, shift", [(1, 2, 0), (2, 7, 30), (3, 25, 400)])
def test_the_statistics_are_scipys(grouptop, draws, tmp_path, seed, runs, shift):
    dice = random.Random(seed)
    old = [round(dice.gauss(2000, 50)) for _ in range(runs - 1)] + [2900]
    new = [round(dice.gauss(2000 + shift, 120)) for _ in range(runs)]
    [document] = grouptop.json(*COUNT, "-r", runs, "--compare", draws("old", old), draws("new", new))
    for found, sample in (results(document, 0)[CALL], old), (results(document)[CALL], new):
        low, high = stats.scoreatpercentile(sample, [25, 75])
        assert found["values"] == sample
        assert found["outliers"] == sum(not 2.5 * low - 1.5 * high <= x <= 2.5 * high - 1.5 * low for x in sample)
        assert [found[key] for key in ("mean", "stddev", "min", "max", "ci95")] == approx(
            [stats.tmean(sample), stats.tstd(sample), min(sample), max(sample),
             stats.t.ppf(0.975, runs - 1) * stats.sem(sample)], rel=1e-7)
    a, b = stats.sem(old) ** 2, stats.sem(new) ** 2
    half = stats.t.ppf(0.975, (a + b) ** 2 / (a ** 2 + b ** 2) * (runs - 1)) * (a + b) ** 0.5
    change = results(document)[CALL]["change"]
    assert [change[key] for key in ("percent", "ci95", "p_value")] == approx(
        [100 * (stats.tmean(new) / stats.tmean(old) - 1), 100 * half / stats.tmean(old),
         stats.ttest_ind(new, old, equal_var=False).pvalue], rel=1e-7)
    assert change["significant"] == (shift == 400)
    order = (tmp_path / "order").read_text().split()
    rounds = set(zip(order[::2], order[1::2]))
    assert rounds <= {("old", "new"), ("new", "old")} and (runs < 25 or len(rounds) == 2)


def test_a_change_that_would_do_alone_is_not_significant_among_many(grouptop, draws):
    old, new = [1000, 1010, 1020, 1030, 1040], [1028, 1038, 1048, 1058, 1068]
    constants = [word for n in range(8) for word in ("-M", f'same{n}=0*"{CALL}"+1')]
    [document] = grouptop.json(*COUNT, *constants, "-r", 5, "--compare", draws("old", old), draws("new", new))
    change = results(document)[CALL]["change"]
    assert 0.02 < change["p_value"] < 0.025 and change["percent"] > change["ci95"] and not change["significant"]


def test_warmup_runs_are_left_out(grouptop, draws):
    [document] = grouptop.json(*COUNT, "--warmup", 2, "-r", 2, "--", *draws("a", [900, 800, 10, 20]).split())
    assert results(document)[CALL]["values"] == [10, 20]


def test_without_a_number_it_runs_until_the_time_is_spent_and_at_least_three_times(grouptop):
    [slow] = grouptop.json(*COUNT, "--max-time", 0.01, "--compare", "sleep 0.05", "sleep 0.06")
    assert [command["runs"] for command in slow["commands"]] == [3, 3]


@lab("none", "grouptop --format json --max-time 600 --compare 'sleep 0.1' 'sleep 0.2'", timeout=700)
def test_and_stops_sooner_once_the_intervals_are_tight(guest):
    [document] = guest.check().frames
    large = [result["values"] for command in document["commands"] for result in command["results"].values()
             if result["mean"] >= 1000]

    def is_tight(runs):
        return all(stats.t.ppf(0.975, runs - 1) * stats.sem(values[:runs]) <= sum(values[:runs]) / runs / 100
                   for values in large)

    first_tight = 10
    while not is_tight(first_tight) and first_tight < len(large[0]):
        first_tight += first_tight // 2
    assert [command["runs"] for command in document["commands"]] == [first_tight] * 2 and is_tight(first_tight)


def test_commands_get_a_shell_only_if_one_needs_it(grouptop, tmp_path):
    [plain] = grouptop.json(*COUNT, "-r", 1, "--compare", f"'{TASKS}' calls \"7\"", "touch 'a b'")
    assert results(plain, 0)[CALL]["mean"] == 7 and (tmp_path / "a b").exists() and plain["notices"] == []
    for needy in "true | true", "A=1 true", "true >out", "echo $(true)":
        [shelled] = grouptop.json(*COUNT, "-r", 1, "--compare", f"{TASKS} calls 7", needy)
        assert results(shelled, 0)[CALL]["mean"] == 8 and "needs a shell" in shelled["notices"][0]


def test_a_run_that_fails_stops_it_and_shows_that_runs_stderr(grouptop, tmp_path):
    script = r"echo out; if [ -e ran ]; then printf 'no \033[2Jway\n' >&2; exit 7; fi; echo fine >&2; touch ran"
    failed = grouptop(*COUNT, "-r", 5, "--", "sh", "-c", script).check(7)
    assert failed.stdout == "" and failed.stderr.startswith("no ?[2Jway\ngrouptop: sh -c ")
    [document] = grouptop.json(*COUNT, "-r", 3, "--ignore-failure", "--", "sh", "-c", script)
    assert document["commands"][0]["failed"] == 3 and "3 of 3 runs" in document["notices"][0]
    assert "command not found" in grouptop("--ignore-failure", "--compare", "true", "no-such-one").check(127).stderr
    assert grouptop(*COUNT, "-r", 2, "--show-output", "-o", "table", "echo", "hello").check().stdout == "hello\n" * 2


def test_ctrl_c_prints_the_whole_runs_so_far(grouptop, tmp_path):
    script = "echo >>runs; [ $(wc -l <runs) -lt 4 ] || exec sleep 100"
    running = grouptop.start(*COUNT, "-r", 9, "--fail-if", f"{CALL}>0", "--format", "json", "--", "sh", "-c", script)
    wait_until(lambda: (tmp_path / "runs").exists() and len((tmp_path / "runs").read_text()) == 4)
    running.send_signal(signal.SIGINT)
    document = json.loads(running.communicate()[0])
    assert (running.returncode, document["interrupted"], document["commands"][0]["runs"]) == (130, True, 3)


def test_a_terminal_gets_a_progress_bar_and_colour_where_a_change_is_significant(terminal):
    term = terminal("-e", f"{CALL},major-faults", "-r", 4, "--compare", f"sh -c 'sleep 0.1; {OLD}'",
                    f"sh -c 'sleep 0.1; {NEW}'", size=(100, 30))
    assert term.wait_exit() == 0
    assert b" left" in term.output and "left" not in term.screen
    assert term.screen.cell(*term.screen.find("+5.0%")).fg == "red"
    screen = term.screen
    assert {cell.fg for line, cells in zip(screen.lines, screen.cells) if "*" not in line for cell in cells} == {
        "default"}


def test_csv_and_markdown_keep_a_commands_text_as_text(grouptop):
    commands = "true", "true '=1|*x*<b>'"
    lines = list(csv.DictReader(grouptop(*COUNT, "-r", 2, "-x,", "--compare", *commands).check().stdout.splitlines()))
    assert [(line["command"], line["name"], line["significant"]) for line in lines[1::2]] == [
        (commands[0], CALL, ""), (commands[1], CALL, "false")]
    text = grouptop(*COUNT, "-r", 2, "--format", "markdown", "--command-lines", "--compare", OLD, NEW,
                    commands[1]).check().stdout
    assert r"### true '=1\|\*x\*\<b\>' (2 runs)" in text
    assert f"| {CALL} | 2.10k ± 0 | 2.10k … 2.10k |  | **+5.0% ± 0.0%** \\* |" in text


@pytest.fixture
def baseline(grouptop, tmp_path):
    grouptop(*COUNT, *HALF, "-r", 3, "--format", "json", "-o", "base.json", "--", *OLD.split()).check()
    return tmp_path / "base.json"


def against(grouptop, *args, command=NEW, file="base.json"):
    return grouptop(*COUNT, "-r", 3, "--baseline", file, *args, "--", *command.split())


@pytest.mark.parametrize("budget, status", [
    ("CALL>+2%", 4), ("CALL>+5%", 0), ("CALL>=+5%", 4), ("CALL<-2%", 0), ("CALL > +99", 4), ("CALL>+100", 0),
    ("CALL>2.05k", 4), ("CALL>2100", 0), ("CALL<2101\r\n", 4), ("half>+4.9 %", 4), ("HALF<1e3", 0),
    ("duration_time>1us", 4), ("duration_time>100s", 0)])
def test_budgets(grouptop, baseline, budget, status):
    budget = budget.replace("CALL", CALL)
    compared = grouptop(*COUNT, *HALF, "-r", 2, "--fail-if", budget, "--compare", OLD, NEW)
    for result in compared, against(grouptop, *HALF, "--fail-if", budget):
        assert ("holds for" in result.check(status).stderr) == (status == 4) and CALL in result.stdout


@pytest.mark.parametrize("budget, message", [
    ("cycles", "expected > or <"), (">2", "expected a member"), ("CALL>", "expected a number"),
    ("CALL>nan", "expected a number"), ("CALL>2x", "^ one of"), ("CALL>2m", "unknown unit"), ("CALL>2%", "has a sign"),
    ("CALL>2ms", "units of time"), ("duration-time>1", "did you mean 'duration_time'?"), ("CALL>+2%", "--baseline")])
def test_a_broken_budget_is_refused_before_anything_runs(grouptop, tmp_path, budget, message):
    result = grouptop(*COUNT, "-r", 2, "--fail-if", budget.replace("CALL", CALL), "touch", "ran").check(2)
    assert message in result.stderr and "^" in result.stderr and not (tmp_path / "ran").exists()


def test_a_budget_that_cannot_be_judged_does_not_pass(grouptop, baseline):
    one = grouptop(*COUNT, "-r", 1, "--baseline", baseline, "--fail-if", f"{CALL}>+2%", "--", *NEW.split()).check(1)
    assert "two runs or more" in one.stderr
    assert "no value" in against(grouptop, "-M", f'x=1/("{CALL}"*0)', "--fail-if", "x>1").check(1).stderr


def test_a_baseline_can_be_replaced_by_the_runs_that_are_compared_with_it(grouptop, baseline):
    against(grouptop, "--format", "json", "-o", baseline, command="false").check(1)
    against(grouptop, "--format", "json", "-o", baseline).check()
    document = json.loads(baseline.read_text())
    assert results(document)[CALL]["change"]["percent"] == 5 and document["baseline"]["results"][CALL]["mean"] == 2000
    against(grouptop, "--fail-if", f"{CALL}>+0%").check()


@pytest.mark.parametrize("stored", sorted((ROOT / "tests/baselines").glob("*.json")), ids=lambda path: path.name)
def test_every_released_baseline_is_read_and_another_cpu_or_other_events_get_a_notice(grouptop, stored):
    [document] = against(grouptop, "-e", "minor-faults", "--format", "json", file=stored).check().frames
    assert results(document)[CALL]["change"]["percent"] == 5 and "change" not in results(document)["minor-faults"]
    assert [notice.partition(".json ")[2].partition(":")[::2] for notice in document["notices"]] == [
        ("is from another CPU model", f" Lab zen4 @ 2.50GHz, where this is {document['cpu']}"),
        ("has other events; not compared, and only there", " cycles, instructions, ipc"),
        ("has other events; not compared, and only here", " minor-faults")]


def test_a_baseline_as_an_editor_leaves_it_reads_the_same(grouptop, baseline):
    text = json.dumps(json.loads(baseline.read_text()), indent=2)
    text = text.replace(CALL, CALL.upper()).replace("counted", "Counted")
    baseline.write_bytes(b"\xef\xbb\xbf\r\n" + text.replace("\n", "\r\n").encode() + b"\r\n\r\n")
    against(grouptop, "--fail-if", f"{CALL}>+4%").check(4)


def of_results(result, runs=3):
    return json.dumps({"schema": 1, "commands": [{"runs": runs, "results": {"x": result}}]})


@pytest.mark.parametrize("text, message", [
    ("", "base.json:1:1: the file is empty"), ('{"schema":1,\n "commands": [', "base.json:2:15: the file is cut short"),
    ('{\n"schema" 1}', "base.json:2:10: "), ("[" * 100000, "nested 16 deep"), (" " * (17 << 20), "16 MiB"),
    ('{"schema":1,"rows":[]}', "is no baseline"), ('{"schema":2}', "a later grouptop"), ("7 ", "is no baseline"),
    (of_results({"mean": 1, "stddev": 0}) * 2, "more follows"), (of_results({}, runs=0), "commands[0].runs must be"),
    (of_results({"mean": "1"}), "commands[0].results.x.mean must be"), (of_results(3), "results.x must be an object"),
    (of_results({"mean": 1, "stddev": -1}), "x.stddev must be"),
    (of_results({"mean": 1, "stddev": 1, "state": "fine"}), "x.state must be")], ids=lambda text: text[:24])
def test_a_broken_baseline_is_refused_with_its_place(grouptop, tmp_path, text, message):
    (tmp_path / "base.json").write_text(text)
    assert message in against(grouptop).check(2).stderr


@pytest.mark.parametrize("args, message", [
    ("--compare true", "two or more"), ("-r 2 --record x true", "cannot go with"), ("-r 2 -n 1 true", "whole runs"),
    ("-r 2 --format prometheus true", "markdown"), ("--format markdown true", "is for -r"), ("-r 0 true", "from 1"),
    ("-r 2 --core-type galaxy true", "this machine's"), ("--core-type cpu", "holds a command")])
def test_what_cannot_be_repeated_is_refused(grouptop, args, message):
    assert message in grouptop(*args.split()).check(2).stderr


HYBRID = lab("alderlake", """
    echo 'if [ -e odd ]; then rm odd; cpu=0; else >odd; cpu=2; fi; exec work 0.05 plain@$cpu' >hop
    grouptop --format json -r 2 -- sh hop >$OUT/hopping
    grouptop --format json -r 2 -e task-clock -- sh hop >$OUT/software
    grouptop --format json -r 3 --core-type CPU_ATOM -- work 0.05 memory >$OUT/held
    grouptop --tables /lab/bin/tables --format json -r 1 --no-multiplex --core-type cpu_core --td-level 3 --strict \\
        -- work 0.1 memory >$OUT/tree
""", needs=["tables"])


@HYBRID
def test_runs_on_different_core_types_get_a_warning_and_can_be_held_on_one(guest):
    for name in "hopping", "software":
        assert ["landed on different core types" in each for each in guest.json(name)[0]["notices"]] == [True]
    [held] = guest.json("held")
    assert held["notices"] == [] and results(held)["ipc"]["mean"] < 0.4


@HYBRID
def test_groups_in_runs_of_their_own_give_a_tree_with_nothing_estimated(guest):
    [tree] = guest.check().json("tree")
    assert "each run is" in tree["notices"][0]
    found = results(tree)
    assert {found[name]["state"] for name in ("tma_backend_bound", "tma_dram_bound", "tma_l1_bound")} == {"counted"}
    assert found["tma_memory_bound"]["mean"] == approx(60, abs=2)


@lab("zen4", "grouptop --format json -r 2 --no-multiplex -e cycles,instructions,r1,r2,r3,r4,r5,r6 -- work 0.05 plain")
def test_groups_that_fit_together_share_a_run(guest):
    [document] = guest.check().frames
    assert "each run is 2 runs" in document["notices"][0]
    assert {result["state"] for result in results(document).values()} == {"counted"}
    assert results(document)["r6"]["mean"] / results(document)["r1"]["mean"] == approx(7 / 2, rel=0.01)


@pytest.mark.untimed
@pytest.mark.parametrize("option", [["--show-output"], ["--ignore-failure"], ["--no-multiplex"], ["--max-time", 5]])
def test_a_stray_option_does_not_repeat_a_command(grouptop, tmp_path, option):
    assert "for repeated runs" in grouptop(*option, "--", "touch", "ran").check(2).stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.untimed
@pytest.mark.parametrize("counts, max_time, status, said", [
    ([10_000, 10_000, 100_000] * 99, 20, 4, "holds for"),
    ([1000, 1000, 100_000] + [1000] * 999, 0.01, 1, "rule out chance"),
    ([1000, 1000, 1200] + [900] * 99, 20, 0, "rounds in place of 3")])
def test_a_mean_past_its_budget_never_passes(grouptop, draws, counts, max_time, status, said):
    done = grouptop(*COUNT, "-r", 3, "--max-time", max_time, "--fail-if", f"{CALL}>+2%", "--compare",
                    draws("old", [1000] * 999), draws("new", counts))
    assert said in done.check(status).stderr


@pytest.mark.untimed
@pytest.mark.parametrize("command, status", [(". ./lib.sh", 0), ("exec true", 0), ("! false", 0), ("command true", 0),
                                             ("exit 7", 7), ('test "$0" = /bin/sh', 0), ('test -z "$1$@"', 0)])
def test_a_command_runs_as_in_a_shell(grouptop, tmp_path, command, status):
    (tmp_path / "lib.sh").write_text("x=1\n")
    grouptop(*COUNT, "-r", 2, "--compare", "true", command).check(status)


@pytest.mark.untimed
@pytest.mark.parametrize("option", [[], ["--show-output"]])
def test_every_run_reads_all_of_a_file_on_stdin_and_a_pipe_gets_a_notice(grouptop, tmp_path, option):
    (tmp_path / "in").write_text("line\n" * 1000)
    runs = (*COUNT, "-r", 3, *option, "--", "sh", "-c", "wc -l >>seen")
    with open(tmp_path / "in") as file:
        assert "pipe" not in grouptop(*runs, stdin=file).check().stderr
        assert file.tell() == 0 and (tmp_path / "seen").read_text().split() == ["1000"] * 3
    reading, writing = os.pipe()
    os.write(writing, b"line\n")
    os.close(writing)
    assert "standard input is a pipe" in grouptop(*runs, stdin=reading).check().stderr
    os.close(reading)


@pytest.mark.untimed
def test_a_run_that_leaves_its_work_going_gets_a_notice(grouptop):
    [document] = grouptop.json(*COUNT, "-r", 2, "--compare", "true | true", "sleep 9 &")
    [left] = [notice for notice in document["notices"] if "still running" in notice]
    assert left.startswith("sleep 9 &")


@pytest.mark.untimed
@pytest.mark.unsanitized
def test_a_baseline_of_many_small_objects_is_refused_unread(processes, tmp_path):
    (tmp_path / "b.json").write_text('{"schema":1,"commands":[' + "{}," * 5_000_000 + "{}]}")
    done = processes.run("prlimit", "--as=200000000", GROUPTOP, "-r", 2, "--baseline", "b.json", "--", "true")
    assert "100000 objects and lists at most" in done.check(2).stderr


@pytest.mark.untimed
def test_strict_fails_where_nothing_was_counted(grouptop):
    done = grouptop(*COUNT, "--summary", "--strict", "-D", 5000, "--", "true")
    assert "--strict: nothing was counted" in done.check(3).stderr


@pytest.mark.untimed
def test_two_recorded_commands_are_compared_by_their_totals(grouptop):
    for name, calls, ms in ("a", 1000, 1), ("b", 1500, 100):
        grouptop(*COUNT, "--record", name, "-o", "/dev/null", "--", TASKS, "late", calls, ms).check()
    [document] = grouptop.json("--diff", "a", "b", "--strict")
    calls = document["total"]["results"][CALL]
    assert (document["per_second"], calls["before"], calls["after"], calls["percent"]) == (False, 1000, 1500, 50)
    assert "totals" in grouptop("--diff", "a", "b").check().stdout


@pytest.mark.untimed
def test_a_strict_diff_fails_on_estimates(grouptop, tmp_path):
    path = Scene(Group(["cycles"])).add(Task(10, "web", {0: 500}, coverage={0: 0.5})).write(tmp_path)
    assert "cycles is scaled in" in grouptop("--diff", path, path, "--strict").check(3).stderr


def test_quoted_marks_need_no_shell(grouptop):
    assert "needs a shell" not in grouptop("-r", 2, "--compare", "true", "true 'a`' \"#\"").check().stderr
    assert "needs a shell" in grouptop("-r", 2, "--compare", "true", "true # a").check().stderr


@pytest.mark.parametrize("args", ["--fail-if page-faults>1 true", "false", "--ignore-failure false"])
def test_a_line_break_in_a_command_starts_no_line_of_a_message(grouptop, args):
    assert "'x?forged'" in grouptop("-r", 2, "-e", "page-faults", *args.split(), "x\nforged").stderr
