"""What the screen shows with no arguments, at 80 and 160 columns; its details of tasks; and a build's totals."""
import os
import re
import shutil
import subprocess

import pytest

from harness import ROOT, as_root, lab, row
from scenes import SOFTWARE, Group, Scene, Task, cells, do, expect_screen, headers, ids

RECORDINGS = ROOT / "tests/recordings"


def saved(terminal, name, **options):
    """Paused on the last interval. tests/recordings/README.md says how each was recorded."""
    term = terminal("--replay", RECORDINGS / f"screen-{name}.rec", env={"TZ": "UTC"}, **options)
    term.wait("replay 0:")
    do(term, "jump-forward", lambda screen: re.search(r"replay (\S+)/\1  (PAUSED|END)", screen.lines[0]))
    return term


@pytest.mark.parametrize("width", [80, 160])
@pytest.mark.parametrize("name", ["no-pmu", "hybrid", "topdown", "waits"])
def test_saved_screens(terminal, name, width):
    term = saved(terminal, name, size=(width, 24))
    expect_screen(f"first-{name}-{width}", term.screen.text)


def test_threads_that_slept_all_the_time_are_in_the_total_only_on_request(terminal):
    term = saved(terminal, "waits", size=(80, 24))
    assert cells(term.screen, "total")[0][3] == "80" and "z:4 asleep" in term.screen
    do(term, "toggle-sleepers", lambda screen: cells(screen, "total")[0][3] == "480" and "asleep" not in screen)


LOOK = "{} drive 80x24 wait:COMMAND sleep:1.5 snap:it keys:q -- grouptop {}"
BUSY = "taskset 1 work 60 plain & taskset 8 work 60 memory &"


@lab(["hybrid", "alderlake"], LOOK.format(BUSY, ""))
def test_a_hybrid_cpu_shows_ipc_and_time_on_each_type(guest):
    screen = guest.check().screens["it"]
    titles, words = headers(screen)
    assert titles[:2] == ["cpu_core", "cpu_atom"] and " TIME% IPC │ TIME% IPC" in " ".join(words)
    lines = [line.split("│") for line in screen.lines if " work " in line]
    assert sorted((core.split()[0], atom.split()[0]) for _, core, atom, *_ in lines) == [("0", "100"), ("100", "0")]
    assert all(re.search(r"100 +\d\.\d\d", core + atom) for _, core, atom, *_ in lines)


@lab(["alderlake", "icelake", "zen4"], LOOK.format(BUSY, "--topdown"))
def test_topdown_shows_all_four_shares_and_their_bar(guest):
    screen = guest.check().screens["it"]
    assert "█retiring ▓bad_spec ▒fe_bound ░be_bound" in screen
    *shares, bar = cells(screen, " work ")[0]
    assert sum(float(share.lstrip("~")) for share in shares) == pytest.approx(100, abs=2) and len(bar) == 10


# On grouptop's CPU, since each busy CPU beside it would make the guest's readings slow.
@lab("none", LOOK.format("taskset -p 1 $$; work 60 plain &", "").replace("1.5", "2.5"))
def test_with_no_pmu_it_shows_times_and_faults(guest):
    screen = guest.check().screens["it"]
    assert re.fullmatch(r"grouptop  all processes  (4 CPUs  every 1.0s  by BPF  no PMU|"
                        r"every 1.0s  by BPF  no PMU  overhead \S+) +\d\d:\d\d:\d\d", screen.lines[0])
    assert re.search(r"steal 0%  load \d\.\d  mem \S+/1\.\dG  pressure cpu \d+% io 0% mem 0%", screen.text)
    assert headers(screen) == (["% of time", "per second"], "PID USER COMMAND CPU%▼ RSS │ usr sys runq │ faults switch "
                                                            "migr".split())
    assert re.search(r"root +work 60 plain +~?[\d.]+ +\d+K │( +[~>]?\d+){3} │", screen.text), screen
    assert "kthreadd" not in screen and re.search(r"K:\d+ kernel", screen.text)


def test_earlier_recordings_lead_with_their_answers_too(terminal):
    screen = saved(terminal, "topdown-version-1").screen
    assert "█retiring ▓bad_spec ▒fe_bound ░be_bound" in screen and "USER" not in screen


def test_kernel_threads_come_with_a_key_or_a_filter(terminal):
    term = saved(terminal, "no-pmu", size=(100, 120))
    assert "kthreadd" not in term.screen
    do(term, "toggle-kernel-threads", "kthreadd")
    do(term, "toggle-kernel-threads", lambda screen: "kthreadd" not in screen)
    do(term, "filter", lambda screen: ids(screen) == ["2"], "kthreadd", "Enter")


@pytest.mark.parametrize("text", ["USER", "60 memory", "docker:web"])
def test_the_filter_searches_users_command_lines_and_containers(terminal, text):
    term = saved(terminal, "no-pmu", size=(160, 24))
    screen = do(term, "filter", lambda screen: f"filter: {text}" in screen and len(ids(screen)) == 1, text, "Enter")
    assert "work 60 memory" in screen.lines[7]


def test_columns_are_chosen_by_key_and_in_the_configuration(terminal, config):
    term = saved(terminal, "no-pmu")
    do(term, "columns", "* USER")
    term.press("user", "Enter", "Ctrl-u", "state", "Enter", "Ctrl-u", "arguments", "Enter", "Esc")
    screen = term.wait(lambda screen: headers(screen)[1][:4] == ["PID", "COMMAND", "S", "CPU%▼"])
    assert "work 60" not in screen
    (config / "config").write_text("hide = RSS sys_pct\r\nshow = state\r\nkernel-threads = yes\r\n")
    screen = saved(terminal, "no-pmu").screen
    assert headers(screen)[1][:7] == "PID USER COMMAND S CPU%▼│ usr runq".split() and " kernel " not in screen


@as_root
def test_a_key_turns_waits_on_and_off(terminal):
    term = terminal("-p", os.getpid(), "-d", "0.1")
    before = headers(term.wait("runq"))
    do(term, "toggle-waits", lambda screen: "futex" in headers(screen)[1])
    do(term, "toggle-waits", lambda screen: headers(screen) == before)


def test_prompts_remember(terminal):
    term = saved(terminal, "no-pmu")
    for formula in ("a=cs*2", "b=cs*3"):
        do(term, "add-formula", lambda screen: "Add a formula" not in screen and "q:quit" in screen,
           formula.replace("cs", "context-switches"), "Enter")
    do(term, "add-formula", "Add a formula: draft", "draft")
    for key, shown in ("Up", "b=con"), ("Up", "a=con"), ("Up", "a=con"), ("Down", "b=con"), ("Down", "draft"):
        term.press(key)
        term.wait(f"Add a formula: {shown}")


@lab("none", r"drive 80x24 wait:COMMAND keys:P wait:branch snap:it keys:$'\003' -- grouptop; true")
def test_the_preset_menu_marks_what_cannot_work(guest):
    screen = guest.screens["it"]
    assert "x branch" in screen and "  io " in screen and "This cannot work here" in screen


def test_a_time_has_a_fitting_unit_and_a_rate_is_no_time(grouptop, tmp_path):
    scene = Scene(Group(["page-faults", "task-clock"], SOFTWARE))
    path = scene.add(Task(7, "a", {0: 520}, faults=1040)).write(tmp_path)
    lines = grouptop("--replay", path, "--hybrid", "merge", "-M", "both_us=2*task-clock/1000",
                     "-M", "faults_per_ms=1e6*page-faults/task-clock").check().stdout.splitlines()
    assert [line.split()[-2:] for line in lines[2:4]] == [["both", "faults_per_ms"], ["1.04s", "2.00"]]


@pytest.fixture
def build(tmp_path):
    """A make whose compiler is slow on one file, and which then waits, and fails."""
    shutil.copy("/bin/sh", tmp_path / "cc1")
    (tmp_path / "Makefile").write_text(
        "SPIN = -c 'i=0; while [ $$i -lt $$0 ]; do i=$$((i+1)); done'\nall:\n"
        "\t@./cc1 $(SPIN) 2000 -I include src/lex.c\n\t@./cc1 $(SPIN) 200000 -I include src/parse.c\n"
        "\t@./cc1 $(SPIN) 1 -I include src/tiny.c\n\t@sleep 0.4; exit 3\n")


@as_root
def test_a_build_stays_on_the_screen_with_its_slow_steps_first(terminal, build):
    term = terminal("--", "make")
    screen = term.wait("EXITED 2")
    assert "weighted_time▼" in screen and "cc1 …tiny.c" in screen
    assert all(step in "".join(screen.lines[7:9]) for step in ("cc1 …parse.c", "sleep 0.4"))
    assert re.fullmatch(r"4\d\dms", cells(screen, "sleep 0.4")[0][0])
    do(term, "toggle-fold", "3x cc1 ")
    do(term, "presets", "the command has ended")
    term.press("q")
    assert term.wait_exit() == 2


@as_root
def test_a_summary_has_a_row_for_each_program(grouptop, build):
    (frame,) = grouptop("--summary", "--fold", "--format", "json", "-e", "task-clock", "--", "make").check(2).frames
    assert max(frame["rows"], key=lambda each: each["cpu_ns"])["name"] == "cc1"
    assert row(frame, name="cc1")["folded"] == 3
    assert row(frame, name="cc1")["pid"] is None and row(frame, name="make")["pid"]
    assert sum(each["cpu_ns"] for each in frame["rows"]) == frame["total"]["cpu_ns"]


@as_root
def test_a_short_process_has_its_user_and_command_line_as_text(grouptop, terminal):
    odd = b"\x1b[31m\xff=cmd"
    grouptop("--record", "run.rec", "-b", "--", "sh", "-c", 'setpriv --reuid 65534 /bin/true "$0"; true', odd).check()
    (frame,) = grouptop.json("--replay", "run.rec", "--summary")
    short = row(frame, name="true")
    assert (short["user"], short["command"], short["exited"]) == ("nobody", "/bin/true \x1b[31m\ufffd=cmd", True)
    term = terminal("--replay", "run.rec", size=(160, 24))
    term.wait("true ?[31m?=cmd")


def test_state_rss_and_the_machine_are_recorded(grouptop, spawn):
    target = spawn("python3", "-uc", "import time; held = b'x' * (64 << 20); print()\nwhile True: pass",
                   stdout=subprocess.PIPE)
    target.stdout.readline()
    (frame,) = grouptop.json("-n", "1", "-d", "0.1", "-p", target.pid, "--view", "process", "--record", "run.rec")
    assert grouptop.json("--replay", "run.rec") == [frame]
    held = row(frame, pid=target.pid)
    assert held["task_state"] == "R" and 64 << 20 < held["rss_bytes"] < 96 << 20
    total = int(open("/proc/meminfo").read().split()[1]) * 1024
    assert 64 << 20 < frame["machine"]["memory_used_bytes"] < frame["machine"]["memory_total_bytes"] == total


DOCKER, PODMAN, KUBE, NAMELESS = ("a" * 64, "b" * 64, "c" * 64, "d" * 64)
POD = "8c1d42aa-1111-2222-3333-444455556666"


@lab("none", f"""
    mkdir -p /var/lib/docker/containers/{DOCKER} /var/lib/docker/containers/{NAMELESS} /var/log/containers \\
        /var/lib/containers/storage/overlay-containers /var/log/pods/shop_cart-7d9_{POD}
    echo '{{"Config":{{"Name":"no"}},"Name":"/web"}}' >/var/lib/docker/containers/{DOCKER}/config.v2.json
    echo '{{"Name":' >/var/lib/docker/containers/{NAMELESS}/config.v2.json
    echo '[7,{{"id":"x"}},{{"id":"{PODMAN}","names":["db"]}}]' \\
        >/var/lib/containers/storage/overlay-containers/containers.json
    touch /var/log/containers/cart-7d9_shop_my-app-{KUBE}.log
    for group in docker-{DOCKER}.scope docker-{NAMELESS}.scope libpod-{PODMAN}.scope \\
            kubepods-pod{POD.replace("-", "_")}.slice/cri-containerd-{KUBE}.scope; do
        mkdir -p /sys/fs/cgroup/$group; work 60 plain & echo $! >/sys/fs/cgroup/$group/cgroup.procs
    done
    grouptop --view cgroup --format json -n 1 -d 0.3 -o $OUT/run --record $OUT/recording; rm -r /var/lib /var/log
""")
def test_containers_and_pods_have_their_names(guest, grouptop, tmp_path):
    (frame,) = guest.check().json("run")
    assert {each["name"] for each in frame["rows"]} >= {
        "docker:web", "libpod:db", "pod:shop/cart-7d9", "containerd:cart-7d9/my-app", "docker:dddddddddddd"}
    (tmp_path / "run.rec").write_bytes(guest.files["recording"])
    assert grouptop.json("--replay", "run.rec") == [frame]
