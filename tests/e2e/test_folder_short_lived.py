"""Short-lived tasks in a folder: one row for each program, and totals that are those of the live run."""
import collections
import shlex

import pytest

from harness import as_root, counts, row, workload

pytestmark = as_root
MANY = "for i in $(seq 40); do /bin/true; sh -c '/bin/echo; /bin/echo' >/dev/null; done"


def record(grouptop, script, *options):
    """One interval, of which the live run has every task."""
    [live] = grouptop.json("-d", 60, "--record", "all/", *options, "--", "sh", "-c", script)
    return live


def by_name(frame):
    sums = collections.defaultdict(lambda: [0, 0, 0])
    for each in frame["rows"]:
        amounts = each.get("folded", 1), each["cpu_ns"], counts(each)["value"][1]
        sums[each["name"]] = [old + new for old, new in zip(sums[each["name"]], amounts)]
    return sums


@pytest.mark.parametrize("view", ["process", "thread"])
def test_they_are_one_row_for_each_program_with_the_same_totals(grouptop, view):
    live = record(grouptop, f"sleep 1; {MANY}; /bin/ls >/dev/null", "--view", view)
    [kept], [folded] = grouptop.json("--replay", "all"), grouptop.json("--replay", "all", "--fold")
    assert kept["total"]["counts"] == live["total"]["counts"] == folded["total"]["counts"]
    assert by_name(kept) == by_name(live) == by_name(folded)
    assert [row(kept, name=name)["folded"] for name in ("true", "echo")] == [40, 80]
    assert len(kept["rows"]) < 10 and row(kept, name="ls")["pid"] == row(live, name="ls")["pid"]


def test_a_sum_counts_those_of_every_interval(grouptop):
    live = grouptop.json("-d", 0.5, "--record", "all/", "--", "sh", "-c", f"for j in 1 2 3; do {MANY}; sleep 0.5; done")
    [whole] = grouptop.json("--replay", "all", "--summary")
    assert by_name(whole)["true"][0] == 120 and len(whole["rows"]) < 40
    assert whole["total"]["cpu_ns"] == sum(frame["total"]["cpu_ns"] for frame in live)


def test_they_stay_in_the_scope_of_their_ancestors(grouptop):
    live = record(grouptop, f"sleep 1; /bin/true; /bin/true; bash -c {shlex.quote(MANY + '; :')}; :")
    bash = row(live, name="bash")["pid"]
    [family], [shells] = (grouptop.json("--replay", "all", "--view", "process", "-p", name) for name in (bash, "echo"))
    assert {name: sums[0] for name, sums in by_name(family).items() if name != "seq"} == {
        "bash": 1, "true": 40, "sh": 40, "echo": 80}
    assert by_name(shells) == {"echo": by_name(live)["echo"]}
    assert counts(family["total"])["states"][1] == "counted"


def test_one_that_worked_or_held_a_lock_stays_itself_with_its_parent(grouptop):
    script = (f"sleep 0.1; for i in 1 2; do timeout 9 {workload('tasks')} spin 300; done; "
              "flock lock sleep 0.5 & sleep 0.1; flock lock true; flock lock true; flock lock true")
    live = record(grouptop, script)
    [kept] = grouptop.json("--replay", "all")
    for name, n in ("tasks", 2), ("timeout", 2), ("flock", 2):
        pids = [sorted(each["pid"] for each in frame["rows"] if each["name"] == name and each["pid"])
                for frame in (kept, live)]
        assert pids[0] == pids[1][:n]


def test_threads_are_folded_within_their_process(grouptop):
    script = ("import threading, time\ntime.sleep(0.5)\n"
              "for _ in range(50): threading.Thread(name='worker').start()\ntime.sleep(0.5)")
    [live] = grouptop.json("-d", 60, "--record", "all/", "--", "/usr/bin/python3", "-c", script)
    [processes], [threads] = (grouptop.json("--replay", "all", "--view", view) for view in ("process", "thread"))
    assert row(processes, name="python3")["counts"] == row(live, name="python3")["counts"]
    assert sorted(each.get("folded", 1) for each in threads["rows"]) == [1, 50]


def test_their_samples_go_with_them(grouptop):
    script = f"for i in $(seq 60); do {workload('tasks')} spin 10; done"
    grouptop("--profile", "-F", 997, "-b", "-d", 60, "--record", "all/", "--", "sh", "-c", script).check()
    [kept] = grouptop.json("--replay", "all")
    [whole], [part] = (grouptop.json("--replay", "all", "--profile", *scope) for scope in ((), ("-p", "tasks")))
    assert by_name(kept)["tasks"][0] == 60 and len(kept["rows"]) < 6
    assert 0.8 * whole["samples"] < part["samples"] <= whole["samples"]


def test_a_thread_s_lists_of_causes_add_up_as_they_did(grouptop):
    live = record(grouptop, f"sleep 1; {MANY}", "--details")
    [kept] = grouptop.json("--replay", "all", "--details")
    for key in "wakers", "preemptors":
        now, then = (sum(each["time_ns"] for each in frame["total"][key]) for frame in (kept, live))
        assert now == then
    buckets = [frame["total"]["blocked_waits"]["buckets"] for frame in (kept, live)]
    assert buckets[0] == [{"from_ns": each["from_ns"], "count": each["count"]} for each in buckets[1]]


def test_one_that_ends_during_a_reading_is_counted_once(grouptop):
    grouptop("-b", "-I", 50, "--record", "all/", "--", "sh", "-c", "for i in $(seq 3000); do /bin/true; done").check()
    [whole] = grouptop.json("--replay", "all", "--summary")
    assert by_name(whole)["true"][0] == 3000 and len(whole["rows"]) < 1500


def test_they_have_the_findings_that_they_had_live(grouptop):
    script = f"for i in $(seq 8); do (for j in $(seq 25); do {workload('tasks')} spin 5; done) & done; wait"
    [live] = grouptop.json("--why", "-d", 60, "--record", "all/", "--", "taskset", "-c", 0, "sh", "-c", script)
    [kept] = grouptop.json("--replay", "all", "--why")
    then, now = live["findings"][0], kept["findings"][0]
    assert now["kind"] == then["kind"] == "cpu-contention" and now["text"].startswith("200 tasks called tasks")
    assert now["tasks"] >= 200 and now["time_ns"] == pytest.approx(then["time_ns"], rel=0.1) and now["tid"] is None


def test_a_finding_counts_one_that_stays_itself_with_the_rest_of_its_name(grouptop):
    spin = f"{workload('tasks')} spin"
    script = f"for i in $(seq 8); do (for j in $(seq 10); do {spin} 5; done) & done; {spin} 300; wait"
    grouptop.json("--why", "-d", 60, "--record", "all/", "--", "taskset", "-c", 0, "sh", "-c", script)
    [kept], [judged] = grouptop.json("--replay", "all"), grouptop.json("--replay", "all", "--why")
    assert any(each["name"] == "tasks" and each["pid"] for each in kept["rows"])
    assert judged["findings"][0]["text"].startswith("81 tasks called tasks")


def test_steps_whose_lives_were_not_counted_have_a_lower_bound_for_a_share(grouptop, config):
    (config / "rules").mkdir()
    (config / "rules/busy.ini").write_text("rows = steps\ntime = run_time\nwhen = run_time > 0\ntext = {share}\n")
    record(grouptop, f"sleep 0.5; {workload('tasks')} spin 300; :")
    [judged] = grouptop.json("--replay", "all", "--why")
    [share] = [each["text"] for each in judged["findings"] if (each["kind"], each["name"]) == ("busy", "tasks")]
    assert share.startswith(">")


def test_short_lived_holders_of_a_lock_are_in_the_scope(grouptop, tmp_path):
    holders = "cp /usr/bin/flock holder; for i in $(seq 60); do ./holder lock sleep 0.015; done"
    waiter = "import fcntl, os, time\nlock = open('lock', 'w')\nwhile not os.path.exists('done'):\n" \
             " fcntl.flock(lock, fcntl.LOCK_EX); fcntl.flock(lock, fcntl.LOCK_UN); time.sleep(0.001)"
    record(grouptop, f"/usr/bin/python3 -c {shlex.quote(waiter)} & {holders}; touch done; wait")
    [kept] = grouptop.json("--replay", "all", "--why")
    [lock] = [each["text"] for each in kept["findings"] if each["kind"] == "lock"]
    assert "holder releases it, and spends" in lock and "waiting for sleep, which" in lock
