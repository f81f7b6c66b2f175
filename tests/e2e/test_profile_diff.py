"""Which function changed: between two recordings, and between the runs of two commands."""
import csv
import io
import re
import subprocess

import pytest

from harness import GROUPTOP, lab
from harness.perf_data import SOFTWARE, Event, PerfData, hybrid
from harness.profiles import compile_c

approx = pytest.approx
pytestmark = pytest.mark.untimed
# Each function takes so much CPU time, however fast or busy the machine is.
PROGRAM = """
#include <time.h>
#define WORK(name, ms) __attribute__((noinline)) void name(void) { \\
    for (clock_t end = clock() + ms * 1000; clock() < end;) for (volatile int i = 0; i < 100000; i++); }
WORK(parse, 30) WORK(sort, SORT_MS) WORK(print, 10)
int main(void) { parse(); sort(); print(); }
"""


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """`old` and `new`, in which sort takes three times as long, and a recording of each."""
    folder = tmp_path_factory.mktemp("builds")
    for name, ms in ("old", 20), ("new", 60):
        subprocess.run([GROUPTOP, "--profile", "-e", "{cpu-clock,page-faults}", "--record", f"{name}.rec", "--",
                        compile_c(folder / name, PROGRAM, f"-DSORT_MS={ms}")], check=True, cwd=folder,
                       capture_output=True)
    return folder


def diff(grouptop, builds, *args):
    return grouptop("--diff", builds / "old.rec", builds / "new.rec", "--profile", *args).check()


def test_the_function_that_became_slower_is_the_first_row(grouptop, builds):
    [frame] = diff(grouptop, builds, "--format", "json", "-M", "rate=page-faults/cpu-clock").frames
    first = frame["rows"][0]
    assert (frame["view"], frame["per_second"], first["name"], first["object"]) == ("symbol", False, "sort", "new")
    assert list(first["results"]) == ["cpu-clock", "page-faults", "rate"]
    clock = first["results"]["cpu-clock"]
    assert [clock["before"], clock["after"]] == approx([20e6, 60e6], rel=0.25) and "only" not in first
    assert (clock["states"], first["results"]["page-faults"]["states"]) == (["counted"] * 2, ["scaled"] * 2)
    for side in "before", "after":
        assert sum(each["results"]["cpu-clock"][side] for each in frame["rows"]) == approx(
            frame["total"]["results"]["cpu-clock"][side])


def test_every_format_has_it(grouptop, builds):
    assert re.match(r"sort +│ +[\d.]+ms +[\d.]+ms +\+\d+%", diff(grouptop, builds).stdout.splitlines()[4])
    assert diff(grouptop, builds, "--format", "markdown").stdout.splitlines()[3].startswith("| sort | ")
    rows = list(csv.DictReader(io.StringIO(diff(grouptop, builds, "--format", "csv", "--top", 1).stdout)))
    assert [(each["name"], each["object"]) for each in rows] == [("total", "")] * 2 + [("sort", "new")] * 2
    page = diff(grouptop, builds, "--format", "html").stdout
    assert re.search(r'<title>sort in new: [^<]*, \+\d+%</title><rect class="heat4"', page)
    assert re.search(r'<title>parse in new: [^<]*</title><rect class="heat[123]"', page)


def test_the_screen_has_the_table_and_the_flame_graph(terminal, builds):
    shown = terminal("--diff", builds / "old.rec", builds / "new.rec", "--profile")
    assert shown.wait("NAME").lines[4].startswith("sort ")
    shown.press("Tab")
    shown.wait("colour change")
    shown.press("/", *"sort", "Enter")
    assert re.match(r"\+\d{3}% in sort", shown.wait(" in sort").lines[1])
    shown.press("Tab")
    shown.wait("NAME")
    shown.press("q")
    assert shown.wait_exit() == 0


def test_runs_give_intervals_and_a_failed_budget_names_the_function(grouptop, builds):
    result = grouptop("--compare", "--profile", "-r", 8, "-F", 2999, "--fail-if", "duration_time>+10%", "--format",
                      "json", builds / "old", builds / "new").check(4)
    [frame] = result.frames
    significant = [each["name"] for each in frame["rows"]
                   if any(cell["significant"] for cell in each["results"].values())]
    change = frame["rows"][0]["results"][frame["sorted_by"]]
    # A budget asks for more rounds while its change could be chance.
    assert frame["before"]["runs"] == frame["after"]["runs"] >= 8
    assert frame["rows"][0]["name"] == "sort" and "sort" in significant
    assert not {"parse", "print"} & set(significant) and abs(change["percent"] - 200) < 2 * change["ci95"] < 150
    assert re.search(r"changed most in sort \(", result.stderr)


def test_perf_s_files_are_compared_as_profiles_with_their_ipc(grouptop, tmp_path):
    slower = hybrid()
    slower.sample(slower.events[0], 3000, counts=[(slower.events[0], 80000), (slower.events[1], 90000)])
    for name, file in ("a.data", hybrid()), ("b.data", slower):
        (tmp_path / name).write_bytes(file.as_file())
    [frame] = grouptop.json("--diff", "a.data", "b.data")
    results = frame["rows"][0]["results"]
    assert frame["per_second"] and (results["cycles"]["after"], results["cycles"]["percent"]) == approx((1e5 / 3, 100))
    assert (results["ipc"]["before"], results["ipc"]["after"]) == (2, 1)


def test_precision_does_not_make_another_member(grouptop, tmp_path):
    for path, name, period in ("a.data", "cpu-clock:ppp", 1000), ("b.data", "cpu-clock", 3000):
        file = PerfData([Event(name, 0, 1, SOFTWARE, period=period)])
        file.sample(file.events[0], 1)
        (tmp_path / path).write_bytes(file.as_file())
    [frame] = grouptop.json("--diff", "a.data", "b.data", "--summary")
    assert [result["percent"] for result in frame["total"]["results"].values()] == [200]


@pytest.mark.parametrize("before, after, rows", [
    (["a/one.c", "b/two.c"], ["b/two.c", "a/one.c"], {"step (one.c)", "step (two.c)"}),
    (["a/one.c", "b/one.c"], ["b/one.c", "a/one.c"], {"step (one.c)"}),
    (["a/one.c", "b/two.c"], ["a/one.c"], {"step"}),
])
def test_static_functions_of_one_name_share_a_row_unless_both_sides_tell_them_apart(grouptop, tmp_path, before, after,
                                                                                    rows):
    for path in map(tmp_path.joinpath, before):
        path.parent.mkdir()
        path.write_text("static __attribute__((constructor)) void step(void)"
                        "{ for (volatile int i = 0; i < 5e7; i++); }")
    for name, sources in ("old", before), ("new", after):
        program = compile_c(tmp_path / name, "int main(void) {}", *sources)
        grouptop("--profile", "--record", f"{name}.rec", "--", program).check()
    [frame] = grouptop.json("--diff", "old.rec", "new.rec", "--profile")
    steps = [row for row in frame["rows"] if row["name"].startswith("step")]
    assert {row["name"] for row in steps} == rows and not any("only" in row for row in steps)


@pytest.mark.parametrize("flags, before, name", [
    ([], "./old; ./other", "main"),
    (["-s"], "LD_PRELOAD=./libother.so ./old", "[unknown]"),
])
def test_a_namesake_in_a_file_that_one_side_has_does_not_part_two_builds(grouptop, tmp_path, flags, before, name):
    loop = "{ for (volatile int i = 0; i < 2e7; i++); }"
    program = f"__attribute__((noinline)) void own(void) {loop} int main(void) {{ own(); {loop} }}"
    compile_c(tmp_path / "other", f"int main(void) {loop}")
    compile_c(tmp_path / "libother.so", f"static __attribute__((constructor)) void begin(void) {loop}", "-shared", "-s")
    # A shell that only one side samples, by chance, would be a second stripped program that ./new could stand for.
    shell_work = "for ((i = 0; i < 20000; i++)); do :; done; "
    for build, command in ("old", before), ("new", "./new"):
        compile_c(tmp_path / build, program, *flags)
        grouptop("--profile", "-e", "cpu-clock", "--record", f"{build}.rec", "--", "bash", "-c",
                 shell_work + command).check()
    [frame] = grouptop.json("--diff", "old.rec", "new.rec", "--profile")
    sides = {row["object"]: row.get("only") for row in frame["rows"] if row["name"] == name}
    assert sides["new"] is None and "old" not in sides and "before" in (sides.get("other"), sides.get("libother.so"))


@pytest.mark.parametrize("line, status, message", [
    ("--compare --profile true true true", 2, "unless --compare has two commands"),
    ("-r 2 --profile true", 2, "unless --compare has two commands"), ("-r 2 -F 99 true", 2, "without --profile"),
    ("--diff old.rec new.rec --off-cpu", 1, "has no off-CPU profile"),
    ("--diff old.rec new.rec --profile --view cpu", 2, "--view is not used"),
    ("--diff old.rec new.rec --format html", 2, "--format html is not used"),
])
def test_mistakes(grouptop, builds, line, status, message):
    assert message in grouptop(*line.split(), cwd=builds).check(status).stderr


@lab("alderlake", """
    grouptop --compare --profile -r 3 --core-type cpu_core --format json 'work 0.4 compute' 'work 0.4 memory'
""")
def test_each_function_has_its_ipc_before_and_after(guest):
    [frame] = guest.check().frames
    ipc = {each["name"]: each["results"]["ipc"] for each in frame["rows"][:2]}
    assert [ipc["compute"]["before"], ipc["memory"]["after"]] == approx([4, 0.5], rel=0.05)
    assert ipc["compute"]["after"] is None
