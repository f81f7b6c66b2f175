"""Recordings with known numbers, for the tests of the screen; and ways to read a table off a screen."""
import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from harness import BUILD, ROOT

MS = 1_000_000
SECOND = 1000 * MS
CORE, SOFTWARE = 0, 1
YES, NO, DENIED = 0, 1, 2
TASK, IDLE = 0, 1
SOURCES = {"cpu": 0, "bpf": 1, "thread": 2}
SCREENS = Path(__file__).with_name("screens")

# Events a microsecond on the first core type, and on any other: those of the lab's PMUs.
RATES = {"cycles": (4000, 2000), "instructions": (8000, 2000), "branches": (1600, 400), "branch-misses": (16, 20),
         "cache-references": (80, 40), "cache-misses": (8, 10), "ref-cycles": (2500, 2500), "task-clock": (1000, 1000)}


@dataclass
class Group:
    members: list
    kind: int = CORE
    support: dict = field(default_factory=dict)  # by member: YES, NO or DENIED for each core type
    user_only: bool = False
    stored_ids: dict = field(default_factory=dict)  # by member, for kinds of a later release; NAME_max is a maximum


@dataclass
class Task:
    pid: int
    name: str | bytes
    ran: dict = field(default_factory=dict)  # milliseconds, by CPU
    tid: int = 0
    ppid: int = 1
    cgroup: str = "/"
    inner: int = 0
    exited: bool = False
    coverage: dict = field(default_factory=dict)  # by CPU, where it is not 1
    faults: int = 0  # on each CPU that it ran on
    denied: bool = False


def _word(value):
    if isinstance(value, (str, bytes)):
        return "x" + (value.encode() if isinstance(value, str) else value).hex()
    return str(int(value))


class Scene:
    """A machine and its groups. add() appends an interval of so many seconds, and write() makes the recording."""

    def __init__(self, *groups, types=(("cpu_core", 2), ("cpu_atom", 2)), source="bpf", metrics=(), seconds=1):
        self.interval = seconds * SECOND
        self.groups, self.source, self.frames, self.lines = groups, SOURCES[source], 0, []
        self.suspended = 0  # seconds, by which the time of day is ahead
        self.cpu_types = [index for index, (_, count) in enumerate(types) for _ in range(count)]
        self._put("machine", "box", "all processes", len(types), *(name for name, _ in types))
        for group in groups:
            words = [word for name in group.members
                     for word in (name, "ns" if name == "task-clock" else "", not group.user_only,
                                  group.stored_ids.get(name, 0), *group.support.get(name, [YES] * len(types)))]
            name = "{" + ",".join(group.members) + "}" if len(group.members) > 1 else group.members[0]
            self._put("group", name, group.kind, len(group.members), *words)
        for metric in metrics:
            self._put("metric", metric)

    def _put(self, kind, *values):
        self.lines.append(" ".join([kind, *map(_word, values)]))

    def _numbers(self, task, cpu):
        ns, times, counts = task.ran[cpu] * MS, [], []
        for group in self.groups:
            running = int(ns * (task.coverage.get(cpu, 1) if group.kind == CORE else 1))
            times += [ns, running]
            counts += [task.faults if name == "page-faults"
                       else RATES.get(name, (1, 1))[min(self.cpu_types[cpu], 1)] * running // 1000
                       for name in group.members]
        return times + counts

    def _add_cgroups(self, tasks, throttled):
        paths = sorted({str(path) for task in tasks for path in (Path(task.cgroup), *Path(task.cgroup).parents)})
        ids = {path: number for number, path in enumerate(paths, 1)}
        for path in paths:
            self._put("cgroup", ids[path], path, path != "/" and ids[str(Path(path).parent)],
                      throttled.get(path, 0) * MS)
        return ids

    def add(self, *tasks, problems=(), infos=(), throttled=None, idle=False):
        self.frames += 1
        end = self.frames * self.interval
        self._put("frame", self.source, end, end + self.suspended * SECOND, self.interval)
        ids = self._add_cgroups(tasks, throttled or {})
        for cpu, kind in enumerate(self.cpu_types):
            busy = sum(task.ran.get(cpu, 0) for task in tasks)
            socket = 2 * cpu // len(self.cpu_types)
            self._put("cpu", cpu, kind, cpu - cpu % 2, 0, 0, socket, busy * MS)
            if idle and busy < 1000:
                self._put("slice", IDLE, 0, 0, 0, cpu, kind, 0, 0, *self._numbers(Task(0, "", {cpu: 1}), cpu))
        for task in tasks:
            tid = task.tid or task.pid
            self._put("task", task.pid, tid, task.ppid, task.inner, task.exited, task.name)
            for cpu, ms in task.ran.items():
                self._put("slice", TASK, task.denied, task.pid, tid, cpu, self.cpu_types[cpu], ids[task.cgroup],
                          ms * MS, *self._numbers(task, cpu))
        for level, texts in enumerate((infos, problems)):
            for text in texts:
                self._put("notice", level, text)
        self._put("end")
        return self

    def write(self, folder):
        path = folder / "scene.rec"
        subprocess.run([BUILD / "scene", path], input="\n".join(self.lines) + "\n", text=True, check=True)
        return path


def header_y(screen):
    """The line of the member headers; None while there is no table."""
    bars = [y for y, line in enumerate(screen.lines) if "│" in line or "|" in line]
    return bars[1] if len(bars) > 1 else None


def headers(screen):
    """The titles of the groups, and the words of the line below them."""
    y = header_y(screen)
    if y is None:
        return [], []
    return [title.strip() for title in screen.lines[y - 1].split("│")[1:]], screen.lines[y].split()


def rows(screen):
    """The words of each line of the table, from the total down."""
    y = header_y(screen)
    return [] if y is None else [line.split() for line in screen.lines[y + 1:] if "│" in line]


def ids(screen):
    """The first word of each row below the total."""
    return [words[0] for words in rows(screen)[1:]]


def row_line(screen, name):
    """The first row that holds the name; or nothing. The finding above the table may hold it too."""
    return next((line for line in screen.lines[header_y(screen) or 0:] if name in line and "│" in line), "")


def cells(screen, name):
    """The words of each group on that row."""
    return [part.split() for part in row_line(screen, name).split("│")[1:]]


def selected(screen):
    """The words of the row that is highlighted from edge to edge."""
    marked = [y for y, line in enumerate(screen.cells) if all(cell.bg == "cyan" for cell in (line[0], line[-1]))]
    return screen.lines[marked[-1]].split() if marked else []


KEY_NAMES = {"PgUp": "PageUp", "PgDn": "PageDown", "Shift-Tab": "BackTab", "Ctrl-L": "Ctrl-l"}
DEFAULT_KEYS = {name: KEY_NAMES.get(key, key)
                for name, key in re.findall(r"^([\w-]+) = (\S+)", (ROOT / "keymaps/default").read_text(), re.M)}


def do(term, action, expected, *then):
    """Presses the action's default key and any more keys, and waits until the screen is as expected."""
    term.press(DEFAULT_KEYS[action], *then)
    return term.wait(expected)


def replay(terminal, path, *args, **options):
    """A terminal that is paused on the first interval of a recording."""
    term = terminal("--replay", path, *args, **options)
    term.wait("replay 0:")
    do(term, "jump-back", lambda screen: "replay 0:01/" in screen and "PAUSED" in screen)
    return term


def expect_screen(name, text):
    """Compares with tests/e2e/screens/NAME.txt, white space included. UPDATE_SCREENS=1 writes that file instead."""
    path = SCREENS / f"{name}.txt"
    if os.environ.get("UPDATE_SCREENS") == "1":
        path.write_text(text + "\n")
    assert text + "\n" == path.read_text()
