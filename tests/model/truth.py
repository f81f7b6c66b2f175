"""Holds grouptop's frames against the log of what the tasks did."""
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import permutations

from .scenario import CPUS, SCOPE_CPUS, THREADED
from .script import CALLS, FIRST, MS, SECOND_THREAD, THROTTLED, shown_path

# CPU time that is not logged: for a line of the script, and for each task that it touches.
UNLOGGED_NS = 12 * MS
# /proc rounds user and system time down to a tick each, and lags by another.
ROUNDING_NS = 35 * MS
TASK_TIME = "user_time+system_time"
CALLS_BY_NAME = "getppid among syscall_count"
# Members that only some deeds add to.
AMOUNTS = ("input_time", "sleep_time", "disk_time", "memory_time", "read_bytes")
PARTS_OF_BLOCKED = ("disk_time", "futex_time", "input_time", "sleep_time", "memory_time", "other_time")
LISTS = {"wakers": "blocked_time", "waited_on": "blocked_time", "preemptors": "runqueue_time"}
WAKERS = {"disk_time": "(disk)", "sleep_time": "(timer)"}


@dataclass(frozen=True)
class Deed:
    """Something that a task did, between two times."""
    task: object
    pid: int
    tid: int
    cpu: int        # -1: unknown
    cgroups: tuple  # it was in one of them
    began: int
    ended: int
    calls: int = 0
    least_ns: int = 0
    most_ns: int = UNLOGGED_NS
    least: tuple = ()  # as a Line's
    may_wait: bool = False  # for a child

    def amount(self, member):
        """The least and the most that it adds to one of AMOUNTS."""
        least, lasted = dict(self.least).get(member), self.ended - self.began
        if least is None:
            return 0, lasted * (self.may_wait and member == "sleep_time")
        return least, least if member == "read_bytes" else lasted


def read_log(lines, log):
    """The deeds; each exec by a thread and each leader's end, with its time; and when grouptop began and ended."""
    records = [tuple(map(int, text.split())) for text in log.splitlines() if text[0].isdigit()]
    deeds, usurpers, zombies, times, nth = [], [], [], {}, Counter()
    for at, pid, tid, cpu, began, ended, calls, ns in records:
        line = lines[at]
        times[line.text.split()[0]] = (began, ended)
        if line.task and pid:
            cgroups = ((line.task.cgroup,), (line.task.cgroup, line.moved_to), (line.moved_to,))[
                nth[at] if line.moved_to else 0]
            # A thread that sleeps may wake on another CPU, and the kernel does some of its work for it.
            sleeps = line.text.startswith("block")
            deeds.append(Deed(line.task, pid, tid, -1 if sleeps else cpu, cgroups, began, ended, calls,
                              ns * (not sleeps), ns + (UNLOGGED_NS if sleeps else MS), () if calls else line.least))
            if not nth[at]:
                deeds.append(Deed(line.task, pid, tid, -1, cgroups, began - 5 * MS, began))
        deeds += [Deed(task, 0, 0, -1, (task.cgroup,), began, ended + 10 * MS, may_wait=True) for task in line.touched]
        deeds += [Deed(task, 0, 0, -1, (task.cgroup,), began, ended, most_ns=ended - began) for task in line.exiting]
        usurpers += [(line.usurper, began, ended)] if line.usurper else []
        zombies += [(line.zombie, began, ended + 10 * MS)] if line.zombie else []
        zombies += [(task, began - 10 * MS, ended) for task in line.exiting]
        nth[at] += 1
    return deeds, usurpers, zombies, times


def _below(top, path):
    return top == "/" or path == top or path.startswith(top + "/")


def _in_cgroup(top, deed):
    """True, False, or None where it may be either."""
    answers = {_below(top, path) for path in deed.cgroups}
    return answers.pop() if len(answers) == 1 else None


def _on_cpus(cpus, deed):
    return None if deed.cpu < 0 else deed.cpu in cpus


def _both(a, b):
    return False if a is False or b is False else a and b


def in_scope(scenario, deed):
    task = deed.task
    of_pid = task.in_family
    return {"all": True, "pid": of_pid, "tid": task.identity in (FIRST, SECOND_THREAD), "user": task.in_family,
            "command": task.in_family, "cgroup": _in_cgroup("/top/svc", deed), "threaded": _in_cgroup(THREADED, deed),
            "cpus": _on_cpus(SCOPE_CPUS, deed), "pid+cpus": _both(of_pid, _on_cpus(SCOPE_CPUS, deed))}[scenario.scope]


@dataclass
class Bounds:
    """What the truth lies between."""
    calls: tuple
    ns: tuple
    amounts: dict = field(default_factory=dict)

    def of(self, member):
        if member in AMOUNTS:
            least, most = self.amounts.get(member, (0, float("inf")))
            return least, most + 2 * MS * member.endswith("_time")
        if member in (CALLS, CALLS_BY_NAME):
            return self.calls
        slack = ROUNDING_NS if member == TASK_TIME else 2 * MS
        return 0.9 * self.ns[0] - slack, 1.1 * self.ns[1] + slack + UNLOGGED_NS


def bounds(deeds, belongs):
    """`deeds` have whether they are in the scope and the interval. Only a deed that may be either leaves room."""
    verdicts = [(deed, _both(verdict, belongs(deed))) for deed, verdict in deeds]
    sure = [deed for deed, verdict in verdicts if verdict]
    maybe = [deed for deed, verdict in verdicts if verdict is not False]
    return Bounds((sum(deed.calls for deed in sure), sum(deed.calls for deed in maybe)),
                  (sum(deed.least_ns for deed in sure), sum(deed.most_ns for deed in maybe)),
                  {member: (sum(deed.amount(member)[0] for deed in sure), sum(deed.amount(member)[1] for deed in maybe))
                   for member in (*AMOUNTS, THROTTLED)})


def skew(frame):
    return frame["skew_ns"] + MS // 10


def members_of(frame, row):
    """An estimate with no error may be off by all that was not counted."""
    def error(entry, at):
        is_guess = entry["states"][at] == "scaled" and entry["error"][at] is None
        return entry["value"][at] - entry["raw"][at] if is_guess else entry["error"][at] or 0
    return {member: (entry["states"][at], entry["value"][at], error(entry, at))
            for entry in row["counts"] if entry["pmu"] == "all"
            for at, member in enumerate(frame["groups"][entry["group"]]["members"])}


def readings(frame, row):
    """(member, state, value, error) for each member whose truth is known."""
    if frame["view"] == "symbol":
        return [(CALLS, frame["sampling"][0]["states"][0], row["self"][0], 0)]
    found = members_of(frame, row)
    if "user_time" in found:
        # Either may be an estimate, but not their sum.
        (state, user, _), (other, system, _) = found["user_time"], found["system_time"]
        state = "counted" if {state, other} <= {"counted", "scaled"} else state if state == other else None
        found[TASK_TIME] = (state, user + system, 0) if state and user is not None else ("unsupported", None, 0)
    if frame["view"] != "cpu" and found.get("syscall_count", ("", None))[1] is not None:
        by_name = {each["name"]: each["count"] for each in row.get("syscalls", ())}
        found[CALLS_BY_NAME] = (found["syscall_count"][0], by_name.get("getppid", 0), 0)
    return [(member, *found[member]) for member in (CALLS, "task-clock", TASK_TIME, CALLS_BY_NAME, *AMOUNTS)
            if member in found]


def wall_time(frame, row):
    """The sum of a thread's four times, and whether all of them claim to be whole."""
    found = members_of(frame, row)
    parts = [found[member] for member in ("user_time", "system_time", "runqueue_time", "blocked_time")]
    return sum(ns or 0 for _, ns, _ in parts), all(state in ("counted", "scaled", "idle") for state, _, _ in parts)


def misfit_of_causes(frame, row, truth):
    """A wait that goes on has no waker yet."""
    found = members_of(frame, row)
    for field_name, member in LISTS.items():
        listed = sum(part["time_ns"] for part in row.get(field_name, ()))
        if abs(listed - (found[member][1] or 0)) > 0.02 * listed:
            return f"{field_name} add up to {listed}, and {member} is {found[member]}"
    for member, waker in WAKERS.items():
        ns = sum(part["time_ns"] for part in row["wakers"] if part["name"] in (waker, "(waiting)"))
        if found["blocked_time"][0] == "counted" and ns < 0.95 * truth.of(member)[0]:
            return f"{waker} has {ns} of {truth.of(member)[0]}: {row['wakers']}"
    return None


def misfit(frame, row, truth, timed):
    """Why the row cannot be right, or None. `timed`: nothing but the scenario's tasks runs in it."""
    found = members_of(frame, row) if frame["view"] != "symbol" else {}
    if "other_time" in found and found["blocked_time"][1] is not None:
        if (parts := sum(found[part][1] or 0 for part in PARTS_OF_BLOCKED)) != found["blocked_time"][1]:
            return f"the parts of {found['blocked_time']} add up to {parts}"
    for member, state, value, error in readings(frame, row):
        least, most = truth.of(member)
        most = most if timed or member in (CALLS, CALLS_BY_NAME) else float("inf")
        if state == "partial" and not frame["notices"]:
            return f"{member} is partial with no notice"
        if member == CALLS and value is None:
            return f"{member} is {state}"
        if value is not None and not ((state == "partial" or least <= value + error) and value - error <= most):
            return f"{member} is {value} and {state}, and the truth is from {least:.0f} to {most:.0f}"
    has_causes = "wakers" in row and frame["breakdown_ns"] == frame["interval_ns"]
    return misfit_of_causes(frame, row, truth) if has_causes else None


class Judge:
    def __init__(self, scenario, lines, log):
        self.scenario, self.lines = scenario, lines
        self.deeds, self.usurpers, self.zombies, self.times = read_log(lines, log)
        self.deeds = [deed for deed in self.deeds if deed.ended > self.times["watch"][0]]
        self.exact = 0  # how many counts of calls were `counted`, not 0, and left no room

    def _during(self, start, end, late):
        """Each deed, and whether it is in the scope and the interval."""
        def when(deed):
            if deed.ended < start or deed.began > end + late:
                return False
            return deed.began > start + late and deed.ended < end or None
        return [(deed, _both(when(deed), in_scope(self.scenario, deed))) for deed in self.deeds]

    def _check(self, frame, row, truth, timed, name):
        why = misfit(frame, row, truth, timed)
        assert not why, f"{name}: {why}"
        self.exact += readings(frame, row)[0][1] == "counted" and truth.calls[0] == truth.calls[1] > 0

    def _identities(self, frame, start, end):
        """For each task or process: its id, and whether a deed is its own."""
        if frame["view"] == "process":
            ids = {deed.task.process: deed.pid for deed in self.deeds if deed.pid}
            return [(ids[own], lambda deed, own=own: deed.task.process == own) for own in ids]
        # A thread that execs may keep its old id to the end of that interval.
        renamed = {(task.identity, task.number) for task, began, ended in self.usurpers
                   if began < end + skew(frame) and ended > start}
        ids = {deed.task.identity: deed.tid for deed in self.deeds if deed.tid}

        def belongs(deed, own):
            old = {identity for identity, number in renamed if number == deed.task.number}
            if old and deed.task.identity == deed.task.process and own in (*old, deed.task.identity):
                return None
            return deed.task.identity == own
        return [(ids[own], lambda deed, own=own: belongs(deed, own)) for own in ids]

    def _check_tasks(self, frame, deeds, start, end):
        key = "pid" if frame["view"] == "process" else "tid"
        identities = [(number, bounds(deeds, belongs)) for number, belongs in self._identities(frame, start, end)]
        renamed_calls = sum(deed.calls for deed, verdict in deeds if verdict is not False
                            and any(task.number == deed.task.number for task, _, _ in self.usurpers))
        nobody = Bounds((0, renamed_calls if key == "tid" else 0), (0, float("inf")))
        excused = readings(frame, frame["total"])[0][1] == "partial" or any(row[key] is None for row in frame["rows"])
        for number in {row[key] for row in frame["rows"]} - {None} | {number for number, _ in identities}:
            rows = [row for row in frame["rows"] if row[key] == number]
            truths = [truth for own, truth in identities if own == number]
            # An id that was used again has a row for each task, in any order.
            fits = [chosen for chosen in permutations(range(len(truths) + len(rows)), len(rows))
                    if not any(misfit(frame, row, [*truths, *[nobody] * len(rows)][at], True)
                               for row, at in zip(rows, chosen))
                    and (excused or all(at in chosen or not truth.calls[0] for at, truth in enumerate(truths)))]
            assert fits, f"{key} {number}: rows {[readings(frame, row) for row in rows]}, and the truth is {truths}"
            for row, at in zip(rows, fits[0]):
                self._check(frame, row, [*truths, *[nobody] * len(rows)][at], True, f"{key} {number}")

    def _check_places(self, frame, deeds, timed):
        for row in frame["rows"]:
            if row.get("cpu") is not None:
                truth = bounds(deeds, lambda deed: _on_cpus((row["cpu"],), deed))
                self._check(frame, row, truth, timed, f"CPU {row['cpu']}")
            elif row.get("cgroup"):
                shown = [(replace(deed, cgroups=tuple(shown_path(self.scenario, path) for path in deed.cgroups)), when)
                         for deed, when in deeds]
                truth = bounds(shown, lambda deed: _in_cgroup(row["cgroup"], deed))
                self._check(frame, row, truth, timed or "svc" in row["cgroup"], row["cgroup"])

    def _check_throttling(self, frame, deeds, end):
        """A limit holds back a whole cgroup, whichever of its tasks are in the scope."""
        found = frame["total"]["throttled_ns"]
        is_whole = frame["attribution"] == "bpf" and readings(frame, frame["total"])[0][1] == "counted"
        # The limit is on the threaded cgroup's parent, which has no row.
        is_whole &= "threaded" not in self.scenario.scope
        least = bounds(deeds, lambda deed: True).amounts[THROTTLED][0] * is_whole
        most = sum(len(CPUS) * (deed.amount(THROTTLED)[1] + 40 * MS) for deed in self.deeds
                   if deed.amount(THROTTLED)[1] and deed.began < end + 1000 * MS)
        assert found is None or least <= found <= most, f"throttled for {found}, and the truth is {least} to {most}"
        was_removed = any(line.text.startswith("rmdir") for line in self.lines)
        is_late = frame["skew_ns"] > 20 * MS
        assert found is not None or not most or was_removed or is_late, "the time throttled is not known"

    def check_frame(self, frame, start=None):
        """A sum that leaves out part of its time has a `start`, and must not pass for the whole."""
        end = frame["unix_ns"]
        start = start or end - frame["interval_ns"]
        deeds = self._during(start, end, skew(frame))
        timed = self.scenario.scope not in ("all", "cpus")
        self._check(frame, frame["total"], bounds(deeds, lambda deed: True), timed, "total")
        if frame["view"] == "cgroup":
            self._check_throttling(frame, deeds, end)
        if frame["view"] in ("cpu", "cgroup"):
            self._check_places(frame, deeds, timed)
        elif frame["view"] != "symbol" and frame["attribution"] not in ("launch", "cpu"):
            self._check_tasks(frame, deeds, start, end)

    def check_waits(self, before, frame):
        """No thread's times are more than the interval, and those of one that lived all through it are no less."""
        if not self.scenario.waits or frame["view"] != "thread" or "cpus" in self.scenario.scope:
            return
        end, interval = frame["unix_ns"], frame["interval_ns"]
        if any(began < end + skew(frame) and ended > end - interval - (before or frame)["interval_ns"]
               for _, began, ended in self.usurpers):
            return
        slack = max(skew(frame), skew(before or frame)) + (2 * MS if frame["attribution"] == "bpf" else ROUNDING_NS)
        lived = {(row["pid"], row["tid"]) for row in before["rows"] if wall_time(before, row)[1]} if before else ()
        ended = {row["tid"] for each in (before or frame, frame) for row in each["rows"] if row.get("exited")}
        # A leader's row is not `exited` while its process lives, but its times end with the thread.
        ended |= {deed.pid for task, began, gone in self.zombies if began < end + skew(frame) and gone > end - interval
                  for deed in self.deeds if deed.task.process == task.process}
        for row in filter(lambda each: each["tid"], frame["rows"]):
            ns, whole = wall_time(frame, row)
            lived_through = (row["pid"], row["tid"]) in lived and row["tid"] not in ended
            least = interval - slack if whole and lived_through else 0
            assert least <= ns <= interval + slack, f"tid {row['tid']}: its times add up to {ns}"

    def check_run(self, frames):
        """What falls between two intervals is in one or the other, so a stretch of whole ones has exact ends only."""
        stretch = []
        for frame in [*frames, None]:
            whole = frame and readings(frame, frame["total"])[0][1] in ("counted", "idle")
            if stretch and not (whole and frame["time_ns"] - frame["interval_ns"] == stretch[-1]["time_ns"]):
                deeds = self._during(stretch[0]["unix_ns"] - stretch[0]["interval_ns"], stretch[-1]["unix_ns"],
                                     max(skew(stretch[0]), skew(stretch[-1])))
                least, most = bounds(deeds, lambda deed: True).calls
                total = sum(readings(each, each["total"])[0][2] for each in stretch)
                assert least <= total <= most, f"{len(stretch)} intervals add up to {total}, not {least} to {most}"
                stretch = []
            stretch += [frame] if whole else []
