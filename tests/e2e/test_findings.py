"""--why on this kernel: its output, replays, real programs, and the user's own rules."""
import json
import os
import re
import shlex
import subprocess
import sys

import pytest

from harness import GROUPTOP, ROOT, as_root, workload

INCIDENTS = workload("incidents")
BUSY = "time = run_time\nwhen = share > 0.2\n"


def of_kind(frame, kind):
    """The host's hypervisor or neighbours may add findings of their own."""
    return [each for each in frame["findings"] if each["kind"] == kind]


def write_rule(config, name, text):
    (config / "rules").mkdir(exist_ok=True)
    (config / "rules" / name).write_bytes(text.encode())


def start(spawn, *args):
    process = spawn(*args, stdout=subprocess.PIPE)
    assert process.stdout.readline()
    return process


@pytest.fixture
def spinner(grouptop):
    """A recording of one busy thread."""
    grouptop("-b", "-P", "times", "--view", "thread", "--record", "spin.rec",
             "--", workload("tasks"), "spin", 200).check()
    return lambda *args: grouptop("--replay", "spin.rec", "--why", *args)


@as_root
def test_text_names_the_scope_the_cause_and_what_shows_more(grouptop, spawn):
    server = start(spawn, INCIDENTS, 60000, "convoy")
    lines = grouptop("--why", "-n", 2, "-d", 0.4, "-p", server.pid).check().stdout.splitlines()
    assert re.fullmatch(rf"incidents \({server.pid}\), 0\.8 s", lines[0])
    holder = re.fullmatch(r"1\. http-1 to http-8 wait \S+% of the time for the lock session_table\. flusher \((\d+)\) "
                          r"releases it, and spends \S+% of its time asleep\.", lines[1])[1]
    assert open(f"/proc/{server.pid}/task/{holder}/comm").read() == "flusher\n"
    assert lines[2] == f"   grouptop --off-cpu -t {holder}"


def test_it_counts_for_five_seconds_unless_told_otherwise(grouptop, spawn):
    [frame] = grouptop.json("--why", "-p", spawn("sleep", 60).pid)
    assert frame["interval_ns"] == pytest.approx(5e9, rel=0.02) and frame["findings"] == []


@as_root
def test_a_range_of_a_replay_has_its_own_findings_and_next_runs(grouptop, processes):
    script = f"{INCIDENTS} 700 light; {INCIDENTS} 700 crunch"
    [live] = grouptop.json("--why", "--profile", "-d", 0.1, "--record", "run.rec", "--", "sh", "-c", script)
    [replayed] = grouptop.json("--why", "--replay", "run.rec")
    assert [each["text"] for each in live["findings"]] == [each["text"] for each in replayed["findings"]]
    [early] = grouptop.json("--why", "--replay", "run.rec", "--to", 0.6)
    [late] = grouptop.json("--why", "--replay", "run.rec", "--from", 0.9)
    assert of_kind(early, "lock") == []
    [lock] = of_kind(late, "lock")
    assert lock["cause"]["name"] == "flusher" and lock["share"] > 0.8 and "running (mostly in crunch)" in lock["text"]
    assert lock["next"] == f"grouptop --replay run.rec --from 0.9 --profile -t {lock['cause']['tid']}"
    assert "crunch" in processes.run(GROUPTOP, *shlex.split(lock["next"])[1:]).check().stdout


@as_root
def test_an_off_cpu_profile_names_where_the_holder_is_blocked(grouptop):
    [frame] = grouptop.json("--why", "--off-cpu", "--", INCIDENTS, 500, "convoy")
    assert re.search(r"asleep \(mostly in (nap|under|flush)\)", of_kind(frame, "lock")[0]["text"])


@as_root
def test_two_processes_with_locks_of_one_name_make_two_findings(grouptop):
    [frame] = grouptop.json("--why", "--", "sh", "-c", f"{INCIDENTS} 600 convoy & {INCIDENTS} 600 convoy; wait")
    locks = of_kind(frame, "lock")
    assert len({each["pid"] for each in locks}) == 2
    assert all(each["tasks"] == 8 and each["cause"]["pid"] == each["pid"] for each in locks)
    assert all(each["text"].startswith(f"http-1 to http-8 of incidents ({each['pid']}) wait") for each in locks)


@as_root
def test_a_pool_of_processes_with_spare_workers_is_no_finding(grouptop):
    script = ("import multiprocessing, time\nwith multiprocessing.Pool(4) as pool:\n"
              "    for _ in range(40): pool.apply_async(time.sleep, [0.03]); time.sleep(0.025)")
    [frame] = grouptop.json("--why", "--", sys.executable, "-c", script)
    assert of_kind(frame, "lock") == []


# None computes until all are started: the main thread would have to queue for the GIL to start the rest.
PYTHON_THREADS = """
import concurrent.futures, sys, threading, time
end = time.monotonic() + 1
started = threading.Event()
def compute():
    started.wait()
    while time.monotonic() < end:
        pass
if sys.argv[1] == "gil":
    for _ in range(3):
        threading.Thread(target=compute).start()
    started.set()
else:
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(time.sleep, [0.01] * 4))
        while time.monotonic() < end:
            pool.submit(sum, range(1000)).result()
            time.sleep(0.02)
"""


@as_root
def test_python_s_gil_is_a_lock_and_its_idle_pool_is_none(grouptop):
    [gil], [pool] = (grouptop.json("--why", "--", sys.executable, "-c", PYTHON_THREADS, way) for way in ("gil", "pool"))
    [lock] = of_kind(gil, "lock")
    assert lock["tasks"] == 3 and "take turns" in lock["text"] and 0.4 < lock["share"] < 0.72
    assert of_kind(pool, "lock") == []


@as_root
def test_one_of_three_equals_that_has_every_other_turn_is_no_holder(grouptop):
    [frame] = grouptop.json("--why", "--", INCIDENTS, 800, "uneven")
    [lock] = of_kind(frame, "lock")
    assert lock["tasks"] == 3 and "Its users take turns" in lock["text"] and "tid" not in lock["cause"]


@as_root
@pytest.mark.parametrize("scene", ["timeouts", "bystander"])
def test_equals_whose_waits_time_out_take_turns(grouptop, scene):
    [frame] = grouptop.json("--why", "--", INCIDENTS, 800, scene)
    [lock] = of_kind(frame, "lock")
    assert lock["tasks"] == 3 and "Its users take turns. One of them, peer-" in lock["text"]
    assert "tid" not in lock["cause"]


@as_root
def test_waits_that_time_out_have_a_holder_only_where_one_alone_can_be_it(grouptop):
    [impatient], [rivals] = (grouptop.json("--why", "--", INCIDENTS, 800, scene) for scene in ("impatient", "rivals"))
    [held], [shared] = of_kind(impatient, "lock"), of_kind(rivals, "lock")
    assert held["tasks"] == 8 and held["cause"]["name"] == "flusher"
    assert shared["tasks"] == 8 and shared["cause"] == {"name": "session_table"} and "glancer" not in shared["text"]


@as_root
def test_waits_that_time_out_are_shared_among_those_who_end_them(grouptop):
    text = grouptop("--summary", "--details", "-P", "waits", "--view", "thread",
                    "--", INCIDENTS, 800, "bystander").check().stdout
    times = re.findall(r"(?:^  waits for| {11})  peer-\d \(\d+\)  [~>]?(\S+)  on condition timed_turn  with timeouts",
                       text, re.M)
    # Each of three waits for the turns of both others, and each has a third of the 800 ms.
    assert [float(each.removesuffix("ms")) for each in times] == pytest.approx([800 / 3] * 6, rel=0.25), text


@as_root
def test_a_neighbour_outside_the_scope_is_named(grouptop, spawn):
    pin = ["taskset", "-c", min(os.sched_getaffinity(0))]
    with open("/dev/zero") as zeros:
        neighbour = spawn(*pin, "sha256sum", stdin=zeros)
        [frame] = grouptop.json("--why", "--", *pin, workload("tasks"), "spin", 400)
    [finding] = of_kind(frame, "cpu-contention")
    assert finding["cause"] == {"name": "sha256sum", "pid": neighbour.pid, "tid": neighbour.pid}


@as_root
def test_html_opens_with_the_findings_and_then_the_flame_graph(grouptop):
    page = grouptop("--why", "--profile", "--format", "html", "--", "env", "TOKEN=secret", INCIDENTS, 500,
                    "crunch").check().stdout
    headings = re.findall(r"<h2>(\w+)", page)
    assert headings[:2] == ["Findings", "Profile"] and "session_table" in page[:page.index("<h2>Profile")]
    assert "secret" not in page and "grouptop --profile -- COMMAND" in page
    assert all(f"<b>{title}</b>" in page for title in ("Memory in use", "Steal, %"))
    assert ("<b>CPU pressure, %</b>" in page) == os.path.exists("/proc/pressure/cpu")


@as_root
def test_html_folds_rows_by_name_and_keeps_each_below(grouptop):
    page = grouptop("--format", "html", "--view", "thread", "--", INCIDENTS, 300, "convoy").check().stdout
    folded, each = page.split("<details>")
    assert "http-#" in folded and "http-3" not in folded and "http-3" in each


def test_the_manual_s_rule_finds_page_faults(grouptop, config, spawn):
    write_rule(config, "faults.ini", re.search(r"```ini\n(.*?)```", (ROOT / "docs/findings.md").read_text(), re.S)[1])
    [frame] = grouptop.json("--why", "-n", 1, "-d", 0.3, "-p", spawn(workload("tasks"), "fault").pid)
    assert re.search(r"with \S+ page faults a second", of_kind(frame, "faults")[0]["text"])


def test_a_user_s_rule_adds_a_kind_however_its_file_is_typed(spinner, config):
    write_rule(config, "Busy.INI", "\ufeff\r\nKIND = hot\r\n\r\n  Time = run_time\r\nWHEN=share>0.2\r\n"
                                   "text = {WHO} run{s} for {time}.\r\ntext = {cause} is not known.\r\n"
                                   "text = Twice two is {2*2}.; When = 1 < 2\r\ntext = Never.; when=1 > 2\r\n")
    [finding] = of_kind(spinner("--format", "json").check().frames[0], "hot")
    assert re.fullmatch(r"tasks \(\d+\) runs for 2\d\dms\. Twice two is 4\.", finding["text"])
    assert finding["cause"] is None


def test_each_row_takes_the_first_time_that_has_a_value(spinner, config):
    write_rule(config, "mine.ini", "when = share > 0.2\ntext = first\ntime = no_such_thing\n"
                                   "[else]\ntime = nor_this\ntime = run_time\ntext = second\n[last]\ntime = run_time\n")
    assert [each["text"] for each in of_kind(spinner("--format", "json").check().frames[0], "mine")] == ["second"]


def test_at_most_five_are_printed_in_order_of_the_time_at_stake(spinner, config):
    for n in range(1, 8):
        write_rule(config, f"rule{n}.ini", f"time = {n + 10}*run_time\nwhen = share > 0\ntext = Number {n}.\n")
    text = spinner().check().stdout
    assert re.findall(r"^\d\. Number (\d)", text, re.M) == list("76543") and re.search(r"^And \d more", text, re.M)


def test_a_rule_of_a_built_in_name_replaces_it_or_turns_it_off(spinner, config):
    assert "lock" in spinner().check().stdout.splitlines()[-1]
    write_rule(config, "lock.ini", "enabled = no\n")
    write_rule(config, "disk.ini", BUSY + "text = Mine.\n")
    text = spinner().check().stdout
    assert "1. Mine." in text and "lock" not in text


def test_a_mistyped_name_is_not_looked_at_and_gets_a_suggestion(spinner, config):
    write_rule(config, "mine.ini", "time = run_time\nwhen = runq_ptc < 1000\ntext = x\n")
    assert "mine (runq_ptc is not counted; did you mean runq_pct?)" in spinner().check().stdout


def test_a_rule_s_preset_is_counted(grouptop, config):
    write_rule(config, "mine.ini", "preset = software\ntime = run_time\nwhen = page-faults > 10\ntext = x\n")
    [frame] = grouptop.json("--why", "--", workload("tasks"), "spin", 200)
    assert len(of_kind(frame, "mine")) == 1


@pytest.mark.parametrize("text, message", [
    (BUSY, "mine.ini: has no line 'text = ...'"),
    ("text = x\nwhen = 1\n[one]\n# nothing\nwhen = 2\n", "has no line 'time = ...' for the heading one"),
    (BUSY + "text = {who\n", "mine.ini:3: '{who' has no closing brace"),
    (BUSY + "text = {whoo}\n", "mine.ini:3: unknown field {whoo}; did you mean {who}?"),
    (BUSY + "text = {1 +}\n", "mine.ini:3: "),
    (BUSY + "wen = 1\n", "mine.ini:3: unknown key 'wen'"),
    (BUSY + "when = 1\n", "mine.ini:3: when is given twice"),
    ("time = share\n", "mine.ini:1: share follows from time"),
    ("cause = moon\n", "mine.ini:1: cause must be itself, function"),
    ("preset = wait\n", "did you mean 'waits'?"),
    ("td-level = 9\n", "td-level must be from 1 to 8"),
    ("[one]\ncause = lock\n", "cause belongs before the first heading"),
    ("text = x\n" * 17, "mine.ini:17: a text has at most 16 sentences"),
    ("time = 1\n" * 17, "mine.ini:17: a heading has at most 16"),
])
def test_a_mistake_in_a_rule_is_named_before_the_command_runs(grouptop, config, tmp_path, text, message):
    write_rule(config, "mine.ini", text)
    assert message in grouptop("--why", "--", "touch", "ran").check(2).stderr
    assert not (tmp_path / "ran").exists()


def test_a_task_s_name_stays_text(grouptop, config):
    write_rule(config, "mine.ini", BUSY + "text = {who} is busy.\n")
    script = r"printf '<b>\033[2J\n\377' >/proc/$$/comm; i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done"
    grouptop("-b", "--view", "thread", "--record", "run.rec", "--", "sh", "-c", script).check()
    text, page, data = (grouptop("--replay", "run.rec", "--why", "--format", form).check().stdout
                        for form in ("text", "html", "json"))
    assert re.search(r"^\d\. <b>\?\[2J\?\? \(\d+\) is busy\.$", text, re.M)
    assert "<p>&#60;b&#62;?[2J" in page and "\033" not in page + data
    assert of_kind(json.loads(data), "mine")[0]["name"] == "<b>\033[2J\n\ufffd"


@pytest.mark.parametrize("args, message", [
    (["--format", "csv"], "--why is not used by batch mode in this format"),
    (["--top", 3], "--top is not used"),
    (["-r", 3, "--", "true"], "--why is not used by repeated runs"),
    (["-F", 99], "--freq is not used|-F is not used"),
])
def test_what_why_would_ignore_is_refused(grouptop, args, message):
    assert re.search(message, grouptop("--why", *args).check(2).stderr)
