"""Whole stacks with no option, and a mark on those that are not."""
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness import ROOT, as_root, lab, wait_until, workload
from harness.profiles import compile_c, folded, path_share, share

pytestmark = pytest.mark.untimed
TRUNCATED = "[truncated]"


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    """The workload, by whether it has frame pointers."""
    program = tmp_path_factory.mktemp("frames") / "frames"
    subprocess.run(["cc", "-O2", "-fomit-frame-pointer", "-o", program, ROOT / "tests/workloads/frames.c"], check=True)
    return {False: program, True: workload("frames")}


def stacks_of(grouptop, *args):
    return folded(grouptop("--profile", "--format", "folded", *args).check().stdout)


def at_bottom(stacks):
    """
    What leads to the workload's innermost function. The kernel's copy of a stack ends at a page that is not there, so a
    rare sample, as in a page fault, may have only the inner part of that. It must say so.
    """
    costs = Counter()
    for stack, cost in stacks.items():
        if "bottom" in stack:
            costs[stack[:stack.index("bottom")]] += cost
    whole = max(costs, key=len)
    cut = {each for each in costs if each != whole and each == (TRUNCATED, *whole[len(whole) - len(each) + 1:])}
    assert sum(costs[each] for each in cut) <= 0.05 * costs[whole], costs
    return set(costs) - cut


@pytest.mark.parametrize("has_frame_pointers", [False, True])
@pytest.mark.parametrize("depth, size, name", [(200, "small", "descend"), (3, "large", "descend_large")])
def test_a_stack_reaches_its_entry(grouptop, frames, has_frame_pointers, depth, size, name):
    [callers] = at_bottom(stacks_of(grouptop, "--", frames[has_frame_pointers], depth, size))
    assert callers[0] == "_start" and callers[-depth - 1:] == ("main", *[name] * depth)


@as_root
def test_the_copy_is_as_large_as_the_rings_allow_unless_its_size_is_given(grouptop, frames):
    for how, first in ("auto", "_start"), ("dwarf", TRUNCATED), ("DWARF,20000", "_start"):
        [callers] = at_bottom(stacks_of(grouptop, "--call-graph", how, "--", frames[False], 6, "large"))
        assert callers[0] == first, how


def test_beyond_the_copy_only_sound_frame_pointers_are_followed(grouptop, frames):
    [callers] = at_bottom(stacks_of(grouptop, "--", frames[True], 40, "large"))
    assert callers[-41:] == ("main", *["descend_large"] * 40)
    [callers] = at_bottom(stacks_of(grouptop, "--", frames[False], 40, "large"))
    assert callers[0] == TRUNCATED and set(callers[1:]) == {"descend_large"}


@pytest.mark.parametrize("how, depth", [("auto", 300), ("fp", 200)])
def test_a_stack_that_is_too_deep_says_so_and_the_header_has_its_share(grouptop, frames, how, depth):
    grouptop("--profile", "--call-graph", how, "--record", "a.rec", "-o", "/dev/null", "--", frames[True], depth,
             "small").check()
    [frame] = grouptop.json("--replay", "a.rec", "--profile", "--summary")
    assert share(frame, TRUNCATED) >= share(frame, "descend") > 50
    assert 100 * frame["sampling"][0]["truncated"] == pytest.approx(share(frame, TRUNCATED))
    title = grouptop("--replay", "a.rec", "--profile", "--summary").stdout.splitlines()[0]
    assert float(re.search(r"([\d.]+)% truncated$", title)[1]) == pytest.approx(share(frame, TRUNCATED), abs=0.06)


def test_with_no_stacks_no_share_of_them_is_given(grouptop, frames):
    [frame] = grouptop.json("--profile", "--summary", "--call-graph", "none", "--", frames[True], 3, "small")
    assert frame["sampling"][0]["truncated"] is None and share(frame, TRUNCATED) == 0


def test_a_stripped_program_of_the_system_has_whole_stacks_and_a_row_for_each_function(grouptop):
    code = "import json\nfor _ in range(300): json.loads(json.dumps([{'a': [1.5] * 50}] * 20))"
    stacks = stacks_of(grouptop, "--", sys.executable, "-c", code)
    sampled = {stack: cost for stack, cost in stacks.items() if stack != ("[unsampled]",)}
    assert path_share(sampled, TRUNCATED) < 5 and path_share(sampled, "Py_BytesMain") > 80
    assert len({name for stack in stacks for name in stack if re.fullmatch(r"\[python[\d.]*\+0x\w+]", name)}) > 5


@lab("none", "grouptop --profile -e cpu-clock -a -d 0.2 -n 1 --format folded")
def test_an_idle_cpu_s_stack_is_whole(guest):
    idle = [stack for stack in folded(guest.check().stdout) if "do_idle" in stack]
    assert idle and all(stack[0] != TRUNCATED for stack in idle)


@as_root
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-O2 -fomit-frame-pointer", "-O0", "-O2 -fno-omit-frame-pointer",
                                   "-Os -fno-omit-frame-pointer"])
def test_a_wait_that_began_before_has_its_whole_stack(grouptop, spawn, tmp_path, compiler, flags):
    subprocess.run([compiler, *flags.split(), "-o", tmp_path / "frames", ROOT / "tests/workloads/frames.c"], check=True)
    waiter = spawn(tmp_path / "frames", 5, "large", "wait", stdout=subprocess.PIPE)
    waiter.stdout.readline()
    wait_until(lambda: ") S " in Path(f"/proc/{waiter.pid}/stat").read_text())
    [callers] = at_bottom(stacks_of(grouptop, "--off-cpu", "-p", waiter.pid, "-d", 0.05, "-n", 1))
    assert callers[0] == "_start" and callers[-6:] == ("main", *["descend_large"] * 5)


def test_static_functions_of_one_name_have_a_row_each(grouptop, tmp_path):
    for part in "parse", "print":
        (tmp_path / f"{part}.c").write_text(
            "static __attribute__((noinline)) void step(long n) { for (volatile long i = 0; i < n; i++); }\n"
            f"void {part}(long n) {{ step(n); }}")
    program = compile_c(tmp_path / "both", "void parse(long), print(long); int main(void) { parse(9e7); print(3e7); }",
                        "parse.c", "print.c")
    stacks = stacks_of(grouptop, "--", program)
    assert path_share(stacks, "parse", "step (parse.c)") == pytest.approx(path_share(stacks, "parse"), abs=3)
    assert path_share(stacks, "print", "step (print.c)") == pytest.approx(path_share(stacks, "print"), abs=3)
    assert min(path_share(stacks, "parse"), path_share(stacks, "print")) > 5


@pytest.mark.parametrize("flag, callers", [("-fno-omit-frame-pointer", ("main", "top", "middle")),
                                           ("-fomit-frame-pointer", (TRUNCATED,))])
def test_without_a_table_only_a_function_s_own_frame_pointer_is_followed(grouptop, processes, tmp_path, flag, callers):
    (tmp_path / "bare.c").write_text("static void rest(void) {}\n"
                                     "void leaf(void) { for (volatile int i = 0; i < 5e7; i++); rest(); }\n"
                                     "void middle(void) { leaf(); }")
    processes.run("cc", "-c", "-O0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", flag, "bare.c").check()
    program = compile_c(tmp_path / "mixed", "void middle(void); void top(void) { middle(); } int main(void) { top(); }",
                        "-O0", "bare.o")
    stacks = stacks_of(grouptop, "--", program)
    assert {stack[-1 - len(callers):-1] for stack in stacks if stack[-1] == "leaf"} == {callers}


GO = """package main
//go:noinline
func leaf(x int) int { for i := 0; i < 1000; i++ { x = x*3 + i }; return x }
//go:noinline
func work() (sum int) { for i := 0; i < 300000; i++ { sum += leaf(i) }; return }
func main() { done := make(chan int); go func() { done <- work() }(); <-done }
"""


@pytest.mark.downloads
@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"], ["-ldflags=-s -w", "-buildmode=pie"]])
def test_go_has_names_and_whole_stacks_from_its_own_table(grouptop, processes, tmp_path, flags):
    (tmp_path / "main.go").write_text(GO)
    processes.run("go", "build", *flags, "-o", "program", "main.go", timeout=300).check()
    stacks = stacks_of(grouptop, "--", tmp_path / "program")
    [callers] = {stack[:stack.index("main.leaf")] for stack in stacks if stack[-1] == "main.leaf"}
    assert callers[0].startswith("runtime.goexit") and callers[1:] == ("main.main.func1", "main.work")


JVM = """
import ctypes, mmap, sys
library = ctypes.CDLL(sys.argv[1])
code = mmap.mmap(-1, 4096, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
code.write({"x86_64": b"\\xeb\\xfe", "aarch64": b"\\0\\0\\0\\x14"}[__import__("platform").machine()])
print(flush=True)
ctypes.CFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(code)))()
"""


def test_a_java_that_runs_gets_the_line_that_names_its_code(grouptop, spawn, tmp_path):
    """It is known by its library, and spins in code of its own making."""
    library = compile_c(tmp_path / "libjvm.so", "void nothing(void) {}", "-shared")
    java = spawn(sys.executable, "-c", JVM, library, stdout=subprocess.PIPE)
    java.stdout.readline()
    watching = grouptop.start("--profile", "--format", "json", "-d", 0.2, "-p", java.pid)
    frame = next(frame for frame in map(json.loads, watching.stdout) if frame["samples"] > 40)
    assert any(f"jcmd {java.pid} Compiler.perfmap" in notice for notice in frame["notices"])


def test_the_default_has_only_what_samples(grouptop, frames):
    [frame] = grouptop.json("--profile", "--summary", "--", frames[True], 1, "small")
    assert [group["members"] for group in frame["groups"]] in ([["cpu-clock"]], [["cycles", "instructions"]])


@lab(["alderlake", "zen2-5.10", "arrowlake-newest", "arm"], """
    grouptop --profile --summary --format json --record a.rec -o $OUT/default -- frames 20 small &&
        grouptop --replay a.rec --profile --format folded >$OUT/small &&
        grouptop --profile --format folded -- frames 40 large >$OUT/large
""")
def test_the_same_on_a_pmu(guest):
    [frame] = guest.check().json("default")
    assert [group["members"] for group in frame["groups"]] == [["cycles", "instructions"]]
    assert frame["total"]["metrics"]["ipc"] > 0
    [callers] = at_bottom(folded(guest.text("small")))
    assert callers[0] == "_start" and callers[-21:] == ("main", *["descend"] * 20)
    [callers] = at_bottom(folded(guest.text("large")))
    assert callers[-41:] == ("main", *["descend_large"] * 40)
