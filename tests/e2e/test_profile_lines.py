"""Source lines and inlined functions in batch output, on the real kernel."""
import re
import shutil
import subprocess

import pytest
from harness import ROOT, workload
from harness.profiles import line_of, line_share, symbol

SOURCE = ROOT / "tests/workloads/hot_lines.c"
OWN, INLINED, CALL, IN_MAIN = (line_of(SOURCE, each) for each in ("own line", "inlined line", "call line",
                                                                  "line in main"))
approx = pytest.approx


def profile(grouptop, *args):
    [frame] = grouptop.json("--profile", "--lines", "--summary", "-e", "cpu-clock", *args)
    return frame


def build(path, *flags, compiler="cc"):
    subprocess.run([compiler, "-O2", "-fno-omit-frame-pointer", *flags, "-o", path, SOURCE], check=True,
                   cwd=path.parent)
    return path


def test_shares_agree_with_perf_on_the_same_run(grouptop, processes):
    frame = profile(grouptop, "--", "perf", "record", "-q", "-e", "cpu-clock:u", "-F", "997", "--no-buildid",
                    "-o", "perf.data", workload("hot_lines"), "1000")
    report = processes.run("perf", "report", "-i", "perf.data", "--stdio", "--sort", "srcline").check().stdout
    theirs = {int(line): float(percent) for percent, line in re.findall(r"([\d.]+)%\s+hot_lines.c:(\d+)", report)}
    function = symbol(frame, "two_lines")
    ours = {each["line"]: 100 * each["self"][0] / function["self"][0] for each in function["lines"]}
    assert theirs[OWN] > 15 and theirs[INLINED] > 45
    assert [ours[OWN], ours[INLINED]] == approx([theirs[OWN], theirs[INLINED]], abs=5)


@pytest.mark.parametrize("compiler, flags", [("cc", "-g"), ("cc", "-gdwarf-4 -gz -no-pie"), ("cc", "-g -gsplit-dwarf"),
                                             ("cc", "-g -flto"), ("clang", "-g")])
def test_each_line_has_its_file_and_its_innermost_function(grouptop, tmp_path, compiler, flags):
    frame = profile(grouptop, "--", build(tmp_path / "hot", *flags.split(), compiler=compiler), "200")
    function = symbol(frame, "two_lines")
    lines = {each["line"]: each for each in function["lines"]}
    assert [(lines[number]["file"], lines[number]["function"]) for number in (OWN, INLINED, CALL)] == [
        (str(SOURCE), "two_lines"), (str(SOURCE), "helper"), (str(SOURCE), "two_lines")]
    assert sum(each["self"][0] for each in function["lines"]) == approx(function["self"][0], abs=len(lines))
    assert line_share(frame, "two_lines", INLINED) > 30 and line_share(frame, "two_lines", OWN) > 10
    # A call has what it led to, inlined or not, and nothing of its own.
    assert (lines[CALL]["self"], lines[CALL]["children"]) == ([0], approx(lines[INLINED]["children"], abs=1))


def test_a_caller_s_line_has_its_callees_once_however_they_recurse(grouptop):
    frame = profile(grouptop, "--", workload("profile_steps"), "deep:200")
    for name in "recurse", "run_step", "main":
        function = symbol(frame, name)
        assert sum(each["children"][0] for each in function["lines"]) == approx(function["children"][0], abs=10)
    assert symbol(frame, "recurse")["children"][0] > 0.8 * frame["total"]["self"][0]


def test_lines_come_from_a_separate_debug_file_and_outlive_the_program(grouptop, tmp_path):
    program = build(tmp_path / "hot", "-g")
    subprocess.run(["objcopy", "--only-keep-debug", "hot", "hot.debug"], cwd=tmp_path, check=True)
    subprocess.run(["objcopy", "--strip-debug", "--add-gnu-debuglink=hot.debug", "hot"], cwd=tmp_path, check=True)
    frame = profile(grouptop, "--", "sh", "-c", f"{program} 200; rm {program} {program}.debug")
    assert line_share(frame, "two_lines", INLINED) > 30


def test_a_file_that_was_written_over_gives_no_lines_rather_than_another_s(grouptop, tmp_path):
    program, other = shutil.copy(workload("hot_lines"), tmp_path), workload("mutex")
    frame = profile(grouptop, "--", "sh", "-c", f"{program} 300; cat {other} >{program}")
    assert {each["file"] for each in symbol(frame, "two_lines")["lines"]} == {None}


@pytest.mark.parametrize("flags", [[], ["-s"]])
def test_without_debug_data_there_are_the_addresses_that_objdump_has(grouptop, tmp_path, flags):
    symbols = subprocess.run(["nm", "-S", build(tmp_path / "named")], capture_output=True, text=True, check=True)
    start, size = (int(word, 16) for word in re.search(r"(\w+) (\w+) t two_lines", symbols.stdout).groups())
    name = f"[hot+{start:#x}]" if flags else "two_lines"
    frame = profile(grouptop, "--", build(tmp_path / "hot", *flags), "200")
    [function] = [each for each in frame["symbols"] if (each["name"], each["object"]) == (name, "hot")]
    hottest = function["lines"][0]
    first, last = (int(word, 16) for word in hottest["range"].split("-"))
    assert (hottest["file"], hottest["line"], hottest["function"]) == (None, None, name)
    assert first < start + size and last >= start and last - first < 64
    assert any("hot is stripped" in notice and "--debuginfod" in notice for notice in frame["notices"]) == bool(flags)


def test_only_code_without_symbols_has_lines_unasked(grouptop, tmp_path):
    command = ["sh", "-c", f"{workload('hot_lines')} 100; {build(tmp_path / 'bare', '-s')} 200"]
    [frame] = grouptop.json("--profile", "--summary", "--", *command)
    with_lines = [each["name"] for each in frame["symbols"] if "lines" in each]
    assert with_lines and all(re.fullmatch(r"\[(unknown|.+\+0x\w+)]", name) for name in with_lines)
    text = grouptop("--profile", "--summary", "--", *command).check().stdout
    assert re.search(r"Hot addresses.*\n0x\w+-0x\w+ +\[bare\+0x\w+\] ", text, re.S) and "hot_lines.c" not in text


def test_text_lists_the_lines_hottest_first(grouptop):
    text = grouptop("--lines", "--summary", "--", workload("hot_lines"), "200").check().stdout
    lines = [line.split()[:2] for line in text.partition("Source lines\n")[2].splitlines()[3:]]
    assert lines[:2] == [[f"hot_lines.c:{INLINED}", "helper"], [f"hot_lines.c:{OWN}", "two_lines"]]
    assert [f"hot_lines.c:{IN_MAIN}", "main"] in lines
