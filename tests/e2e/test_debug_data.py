"""Every form in which toolchains keep debug data gives the right lines, or a notice that says why not."""
import subprocess

import pytest

from harness.profiles import compile_c, symbol

pytestmark = pytest.mark.untimed
INLINING = """static inline __attribute__((always_inline)) void stir(long n)
{
    for (volatile long i = 0; i < n; i++);
}
int main(int argc, char **argv)
{
    stir(60000000L * argc);
}
"""
RIGHT = [(3, "stir"), (7, "main")]
DWZ = "cc -O1 -g p.c -o p && cp p q && dwz {} -m shared.debug p q"
SPLIT = "cc -O1 -gdwarf-4 -gsplit-dwarf -c p.c && cc p.o -o p"


def profile_of_main(grouptop, program):
    [frame] = grouptop.json("--profile", "--lines", "--summary", "-e", "cpu-clock", "--", program)
    return symbol(frame, "main"), frame["notices"]


def build_and_profile(grouptop, tmp_path, command):
    (tmp_path / "p.c").write_text(INLINING)
    subprocess.run(command, shell=True, check=True, cwd=tmp_path)
    main, notices = profile_of_main(grouptop, tmp_path / "p")
    hot = [line for line in main["lines"] if line["line"] and line["children"][0] > main["self"][0] / 2]
    return sorted((line["line"], line["function"]) for line in hot), notices


@pytest.mark.parametrize("command", [
    "cc -O1 -gdwarf-2 p.c -o p", "cc -O1 -g -gdwarf64 p.c -o p",
    "cc -O1 -g p.c -Wl,--compress-debug-sections=zlib-gnu -o p", "clang -O1 -g -gsplit-dwarf -c p.c && cc p.o -o p",
    DWZ.format(""), DWZ.format("-5"),
])
def test_lines_are_read(grouptop, tmp_path, command):
    assert build_and_profile(grouptop, tmp_path, command)[0] == RIGHT


@pytest.mark.parametrize("command, cause", [
    ("cc -O1 -g p.c -Wl,--compress-debug-sections=zstd -o p", "zstd"), (f"{SPLIT} && dwp -e p && rm p.dwo", ".dwp"),
])
def test_what_an_older_libdw_cannot_read_is_named(grouptop, tmp_path, command, cause):
    lines, notices = build_and_profile(grouptop, tmp_path, command)
    assert lines == RIGHT or (not lines and any(cause in notice for notice in notices))


@pytest.mark.parametrize("command, cause", [
    (f"{SPLIT} && rm p.dwo", ".dwo"), (DWZ.format("") + " && rm shared.debug", "dwz"),
    (DWZ.format("-5") + " && rm shared.debug", "dwz"),
])
def test_with_a_part_missing_no_line_goes_to_the_wrong_function(grouptop, tmp_path, command, cause):
    lines, notices = build_and_profile(grouptop, tmp_path, command)
    assert not lines and any(cause in notice for notice in notices)


@pytest.mark.parametrize("compiler", ["cc", "clang"])
def test_nothing_stands_on_lines_that_the_linker_dropped(grouptop, tmp_path, compiler):
    """The dropped function is longer than the offset of the program's code, and its lines stay from address 0."""
    dropped = "void never_called(void)\n{\n" + '__asm__ volatile("nop; nop");\n' * 6000 + "}"
    program = compile_c(tmp_path / "p", INLINING + dropped, "-g", "-ffunction-sections", "-Wl,--gc-sections",
                        compiler=compiler)
    main, _ = profile_of_main(grouptop, program)
    assert 3 in (numbers := {line["line"] for line in main["lines"]}) and max(numbers) <= 8
