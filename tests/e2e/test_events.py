"""The -e language, --explain, --list and presets, as far as they need no hardware PMU."""
import csv
import errno
import io
import os
from pathlib import Path

import pytest

import perf_encodings
from harness import GROUPTOP, as_root, counts, workload

pytestmark = pytest.mark.untimed


FORMATS = {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18", "inv": "config:23",
           "cmask": "config:24-31", "ldlat": "config1:0-15", "offcore_rsp": "config1:0-63"}
ALIASES = {"cpu-cycles": 0x3c, "instructions": 0xc0, "cache-misses": 0x412e, "ref-cycles": 0x300, "slots": 0x400,
           "topdown-retiring": 0x8000, "topdown-bad-spec": 0x8100, "topdown-fe-bound": 0x8200,
           "topdown-be-bound": 0x8300}
TRACEPOINTS = ["syscalls/sys_enter_getppid", "sched/sched_switch", "sched/sched_wake_idle_without_ipi",
               "sched/sched_wakeup", "sched/sched_wakeup_new", "sched/sched_waking", "sched/sched_process_exec",
               "sched/sched_process_exit"]


@pytest.fixture
def plain(tmp_path):
    """The sysfs of the lab's `plain` machine, with one alias that holds rubbish."""
    pmus = "sys/bus/event_source/devices"
    files = {"sys/devices/system/cpu/online": "0", f"{pmus}/cpu/type": "4", f"{pmus}/software/type": "1",
             f"{pmus}/cpu/events/rubbish": "event=lots"}
    files |= {f"{pmus}/cpu/format/{name}": bits for name, bits in FORMATS.items()}
    files |= {f"{pmus}/cpu/events/{name}": f"event={code & 255:#x},umask={code >> 8:#x}"
              for name, code in ALIASES.items()}
    files |= {f"sys/kernel/tracing/events/{name}/id": "65000" for name in TRACEPOINTS}
    for name, text in files.items():
        path = tmp_path / "root" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    return tmp_path / "root"


def explain(grouptop, *args, **options):
    return grouptop.json("--explain", *args, **options)[0]


def attrs(explained):
    return [member["attr"] for group in explained["groups"] for member in group["instances"][0]["members"]]


def test_every_string_resolves_as_perf_resolved_it(grouptop, plain):
    explained = explain(grouptop, "--sysroot", plain, *perf_encodings.arguments(perf_encodings.CASES))
    perf_encodings.assert_same_as_perf(explained, perf_encodings.CASES)


def test_a_mistyped_event_is_a_usage_error_that_points_at_it(grouptop):
    result = grouptop("--explain", "-e", "{cycles,instrucions}").check(2)
    assert result.stderr == ("grouptop: unknown event 'instrucions'\n"
                             "  {cycles,instrucions}\n"
                             "          ^~~~~~~~~~~ did you mean 'instructions'?\n")


def test_libpfm4_names_in_every_spelling(grouptop, plain):
    names = ["skx::INST_RETIRED:ANY_P", "skx::inst_retired.any_p:u", "skx::UOPS_ISSUED:ANY:c=1:i",
             "skx::UOPS_ISSUED:ANY:c=1:e", "skx::INST_RETIRED:ANY_P:DI", "nhm::L2_LINES_IN:S_STATE:k"]
    if os.uname().machine != "x86_64":
        pytest.skip("libpfm4 carries Intel's tables on x86 only")
    found = attrs(explain(grouptop, "--sysroot", plain, "-e", ",".join(names), env={"LIBPFM_ENCODE_INACTIVE": 1}))
    assert [int(attr["config"], 16) for attr in found] == [0xc0, 0xc0, 0x180010e, 0x104010e, 0xc0, 0x2f1]
    assert found[1]["exclude_kernel"] and found[5]["exclude_user"] and "exclusive" not in found[3]
    assert found[4]["pinned"] and found[4]["exclude_idle"]


def test_a_cpu_newer_than_libpfm4(grouptop, plain):
    unknown = {"LIBPFM_FORCE_PMU": "perf_raw"}  # leaves it with no table for this CPU
    result = grouptop("--explain", "--sysroot", plain, "-e", "INST_RETIRED.ANY_P", env=unknown).check(2)
    assert "libpfm4 does not know this CPU" in result.stderr
    found = attrs(explain(grouptop, "--sysroot", plain, "-e", "cycles,slots", env=unknown))
    assert [attr["config"] for attr in found] == ["0x0", "0x400"]


def test_explain_runs_what_it_can_and_says_why_not(grouptop):
    explained = explain(grouptop, "-e", "{page-faults,task-clock:D},mem:0x1001/4:w,duration_time")
    partly, unaligned, tool = (group["instances"][0] for group in explained["groups"])
    assert partly["runs"] and "only a group's leader can be pinned" in partly["reason"]
    assert [member["modes"] is None for member in partly["members"]] == [False, True]
    assert not unaligned["runs"] and "aligned" in unaligned["reason"]
    assert tool == {"pmu": "software", "runs": True, "reason": None, "members": []}
    assert len(explained["obstacles"]) == 2


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="x86 has four breakpoints")
def test_the_fifth_breakpoint_is_explained(grouptop):
    explained = explain(grouptop, "-e", ",".join(f"mem:{address}000:w" for address in range(1, 6)))
    assert [group["instances"][0]["runs"] for group in explained["groups"]] == [True] * 4 + [False]
    assert "breakpoint registers are all taken" in explained["obstacles"][0]


def test_explain_as_text_covers_the_whole_diagnosis(grouptop):
    text = grouptop("--explain", "-e", "faults/name='a\x1b[2Jb'/").check().stdout
    for label in ("hypervisor", "other PMUs", "NMI watchdog", "perf_event_paranoid", "capabilities", "seccomp",
                  "descriptors", "locked memory", "source"):
        assert f"\n  {label} " in text
    assert "Group 1: a?[2Jb\n  on software: runs\n" in text and "\x1b" not in text


@pytest.mark.parametrize("code", [errno.EPERM, errno.ENOSYS])
def test_a_seccomp_filter_is_named(processes, code):
    result = processes.run(workload("refuse"), code, GROUPTOP, "-b", "-n", "1", "-e", "faults", "--", "touch", "ran")
    assert "a seccomp filter refuses perf_event_open" in result.check(1).stderr
    assert "paranoid" not in result.stderr and not (processes.cwd / "ran").exists()


def test_switches_without_kernel_mode_are_null_and_not_zero(grouptop):
    frame, = grouptop.json("--summary", "-e", "{page-faults,context-switches}:u", "--", "sleep", "0.01")
    assert counts(frame["total"])["states"] == ["counted", "unsupported"]
    assert counts(frame["total"])["value"][1] is None


def test_a_clock_is_labelled_as_both_modes_whatever_was_asked(grouptop, terminal):
    events = "task-clock:u,task-clock:k,{cpu-clock,page-faults}:u,task-clock"
    headers = ["task-clock:u(u+k)", "task-clock:k(u+k)", "cpu-clock(u+k)", "page-faults", "task-clock"]
    run = grouptop("--summary", "--format", "json", "-e", events, "--record", "run", "--", "true").check()
    assert run.stderr.count("task-clock counts user and kernel mode together") == 1
    groups = run.frames[0]["groups"]
    assert [group["modes"] for group in groups] == [["uk"], ["uk"], ["uk", "u"], ["uk"]]
    assert ["user and kernel" in (group["meanings"][0] or "") for group in groups] == [True, True, True, False]
    lines = csv.DictReader(io.StringIO(grouptop("--replay", "run", "--format", "csv").check().stdout))
    assert {line["modes"] for line in lines if "clock" in line["member"]} == {"uk"}

    def has_headers(text):
        return headers in ([word.rstrip("▼│") for word in line.split() if "-" in word] for line in text)

    assert has_headers(grouptop("--replay", "run").check().stdout.splitlines())
    terminal("-e", events, "-p", os.getpid(), size=(200, 24)).wait(lambda screen: has_headers(screen.lines))


@as_root
def test_tracepoints_leave_the_mounts_alone(grouptop):
    def tracefs_mounts():
        return [line for line in Path("/proc/self/mounts").read_text().splitlines() if " tracefs " in line]

    before = tracefs_mounts()
    assert explain(grouptop, "-e", "syscalls:sys_enter_getppid")["groups"][0]["instances"][0]["runs"]
    assert tracefs_mounts() == before


@as_root
def test_root_keeps_few_capabilities_and_its_command_gets_them_all(grouptop, processes):
    def sets(text):
        return {line.split()[0]: int(line.split()[1], 16) for line in text.splitlines() if line.startswith("Cap")}

    cap_net_admin, cap_sys_module = 1 << 12, 1 << 16
    show = "cat /proc/$PPID/status >parent; cat /proc/self/status >command"
    grouptop("-b", "--summary", "-e", "faults", "--", "sh", "-c", show).check()
    assert sets((processes.cwd / "command").read_text()) == sets(processes.run("cat", "/proc/self/status").stdout)
    assert not sets((processes.cwd / "parent").read_text())["CapPrm:"] & (cap_net_admin | cap_sys_module)


def test_list_gives_names_that_can_be_typed(grouptop, plain):
    listed = list(csv.DictReader(io.StringIO(grouptop("--list", "--format", "csv", "--sysroot", plain).check().stdout)))
    names = [entry["name"] for entry in listed if entry["kind"] != "libpfm4"]
    assert {"cycles", "LLC-load-misses", "slots", "cpu/slots/", "sched:sched_switch", "user_time"} <= set(names)
    assert "rubbish" not in names and len(set(names)) == len(names)
    # Each in braces, or the topdown events would join.
    groups = explain(grouptop, "--sysroot", plain, "-e", ",".join(f"{{{name}}}" for name in names))["groups"]
    assert [group["members"] for group in groups] == [[name] for name in names]


def test_list_takes_a_word_a_kind_or_wildcards(grouptop, plain):
    def names(pattern):
        return [entry["name"] for entry in grouptop.json("--sysroot", plain, "--list", pattern)]

    assert names("SCHED:*_exi?") == ["sched:sched_process_exit"]
    assert names("waited for storage") == ["major-faults"]
    assert "runqueue_time" in names("tool") and "cycles" not in names("tool")
    assert "no event matches 'nonesuch'" in grouptop("--list", "nonesuch").check(1).stderr


def test_a_preset_of_the_users(grouptop, config):
    (config / "presets").mkdir()
    (config / "presets/mine.ini").write_text("title = Mine\nevents = {faults,minor-faults}\n"
                                             "metric = twice = 2*faults/page-faults\n")
    frame, = grouptop.json("--summary", "-P", "Mine", "--", "true")
    assert counts(frame["total"])["metrics"] == {"twice": 2}
    assert {"name": "mine", "kind": "preset", "opens": True, "description": "Mine"} in grouptop.json("--list", "preset")
    assert "did you mean 'mine'?" in grouptop("-b", "-P", "mnie").check(2).stderr


def test_a_setting_on_a_heading_s_line_is_not_dropped(grouptop, tmp_path):
    (tmp_path / "mine.ini").write_text("events = faults\n[otherwise] events = cs\n")
    assert "mine.ini:2: a heading needs a line of its own" in grouptop("-b", "-P", "./mine.ini").check(2).stderr


def test_a_formula_with_no_events_brings_its_inputs(grouptop):
    frame, = grouptop.json("--summary", "-M", "share=minor-faults/(minor-faults + major-faults)", "--", "true")
    assert frame["groups"][-1]["members"] == ["minor-faults", "major-faults"]
    assert 0 < counts(frame["total"], len(frame["groups"]) - 1)["metrics"]["share"] <= 1
