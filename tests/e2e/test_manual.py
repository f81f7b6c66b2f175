"""The man pages and the completions keep up with the program."""
import re

import pytest

from harness import BUILD, ROOT, wait_until
from own_tables import for_this_machine

pytestmark = pytest.mark.untimed
COMPLETION = ROOT / "contrib/completion"


def options_in(text):
    return set(re.findall(r"(?<![\w-])(?:--[a-z][a-z-]+|-[A-Za-z](?![\w-]))", text))


def between(text, start, end):
    return text.split(start, 1)[1].split(end, 1)[0]


def test_the_man_page_has_the_options_as_the_program_writes_them(grouptop):
    """`make man` brings it up to date."""
    written = grouptop("--help=man").check().stdout
    assert between((ROOT / "docs/grouptop.1").read_text(), "\n.SH OPTIONS\n", ".SH EVENTS") == written
    known = options_in(" ".join(re.findall(r"^  (-.*)", grouptop("--help").check().stdout, re.M)))
    assert len(known) > 80
    assert options_in(" ".join(re.findall(r"^\.TP\n(.*)", written.replace("\\-", "-"), re.M))) == known


def test_the_brief_help_fits_one_screen_and_has_only_real_options(grouptop):
    brief = grouptop("-h").check().stdout
    assert len(brief.splitlines()) < 24 and max(map(len, brief.splitlines())) < 80
    assert brief.count("\n  grouptop") > 10 and "--help" in brief and "man grouptop" in brief
    assert options_in(brief) < options_in(grouptop("--help").stdout)


@pytest.mark.parametrize("page", ["grouptop.1", "grouptop.5", "grouptop-get-tables.1"])
def test_a_man_page_renders_without_warnings(processes, page):
    shown = processes.run("groff", "-man", "-Tutf8", "-ww", "-P-cbou", ROOT / "docs" / page).check()
    assert shown.stderr == "" and "SEE ALSO" in shown.stdout
    # Whether the pages referred to are installed, and what day it is, depend on the machine.
    remarks = processes.run("mandoc", "-Tlint", "-Wstyle", ROOT / "docs" / page).stdout.splitlines()
    assert [line for line in remarks if not re.search("manual not found|date in the future", line)] == []


def test_the_examples_of_the_files_page_work(terminal, config):
    keymap, preset = re.findall(r"\.EX\n(.*?)\.EE", (ROOT / "docs/grouptop.5").read_text().replace("\\-", "-"), re.S)
    (config / "keymap").write_text(keymap)
    (config / "presets").mkdir()
    (config / "presets/faults.ini").write_text(preset)
    shown = terminal("-P", "faults", size=(132, 24))
    shown.wait("faults_per_ms")
    shown.press("Q")
    assert shown.wait_exit() == 0


@pytest.fixture(params=["bash", "zsh"])
def shell(request, terminal, processes, tmp_path):
    if request.param == "bash":
        (tmp_path / "rc").write_text(f"PS1='ready '; . {COMPLETION}/grouptop.bash")
        args = ("--rcfile", "rc", "-i")
    else:
        (tmp_path / ".zshrc").write_text(f"PS1='ready '; fpath=({COMPLETION} $fpath); autoload compinit; compinit -uD")
        args = ("-d", "-i")
    env = {"PATH": f"{BUILD}:{processes.env['PATH']}", "ZDOTDIR": tmp_path, "XDG_DATA_HOME": tmp_path / "data"}
    shown = terminal(*args, program=request.param, env=env)
    shown.wait("ready")
    return shown


def test_a_real_shell_completes_every_long_option(shell, grouptop):
    known = {name for name in options_in(grouptop("--help=completion").check().stdout) if name.startswith("--")}
    for name in sorted(known):
        if [other for other in known if other.startswith(name[:-1])] == [name]:
            shell.press("Ctrl-u", "grouptop " + name[:-1], "Tab")
            shell.wait("ready grouptop " + name)


def test_a_real_shell_completes(shell, tmp_path):
    (tmp_path / "night.rec").touch()
    for_this_machine(tmp_path / "data/grouptop/pmu-events", more=[{"EventName": "GADGET.SPINS", "EventCode": "0x1"}])
    for typed, completed in [
        ("--attr", "--attribution"), ("--view so", "--view socket"), ("--format=pro", "--format=prometheus"),
        ("--hybrid sp", "--hybrid split"), ("--keymap ema", "--keymap emacs"), ("--keymap ni", "--keymap night.rec"),
        ("--diff a ni", "--diff a night.rec"), ("-u roo", "-u root"),
        ("-P topd", "-P topdown"), ("--replay ni", "--replay night.rec"), ("-e task-cl", "-e task-clock"),
        ("-e cycles,page-f", "-e cycles,page-faults"), ("-e '{cycles,context-s", "-e '{cycles,context-switches"),
        ("--event=cpu-mig", "--event=cpu-migrations"), ("-e '<cs,minor-f", "-e '<cs,minor-faults"),
        ("-e gadget.s", "-e gadget.spins"), ("-M ipc,tma_deepe", "-M ipc,tma_deepest"), ("-M llc_mp", "-M llc_mpki"),
    ]:
        shell.press("Ctrl-u", "grouptop " + typed, "Tab")
        assert "bad option" not in shell.wait("ready grouptop " + completed)


def test_a_completed_cgroup_reaches_the_program_as_it_is_named(shell, tmp_path, request):
    """systemd writes a hyphen as \\x2d. A stand-in for findmnt says where the hierarchy is."""
    parent, child = r"system-a\x2db.slice", r"system-a\x2db.slice/user@1\x2d2.service"
    (tmp_path / "mount" / child).mkdir(parents=True)
    shell.press(f"findmnt() {{ echo {tmp_path}/mount; }}", "Enter")
    shell.press('grouptop() { printf "%s\\n" "$2" >>got; }', "Enter")
    # bash closes a quote by itself.
    closing = "'" if request.node.callspec.id == "zsh" else ""
    for typed in ("sys", "Tab"), ("/sys", "Tab", "u", "Tab"), (f"'{parent}/u", "Tab", closing):
        shell.press("grouptop -G ", *typed, "Enter")
    got = wait_until(lambda: (tmp_path / "got").exists() and (lines := (tmp_path / "got").read_text().split())[2:]
                     and lines)
    assert [line.strip("/") for line in got] == [parent, child, child]
