"""From a scenario to the lines that tests/workloads/scenario.c acts out, each with the facts that hold at that time."""
import signal
from dataclasses import dataclass, field, replace

from .scenario import CGROUPS, CPUS, KEYS, REASONS, SCOPE_CPUS, THREADED

MOUNT = "/proc/thread-self/fd/9"  # the same in a command that shares grouptop's mount namespace
CALLS = "syscalls:sys_enter_getppid:u"
NEW_PID_NAMESPACE = 0x20000000
USER = 1000
MS = 1_000_000
DISK_MS, DISK_BYTES = 5, 4096  # for each request
THROTTLED = "throttled_ns"
FIRST, STRANGER, SECOND_THREAD, KEEPER = range(4)


@dataclass(frozen=True)
class Task:
    number: int
    process: int       # the number of its process's first task
    identity: int      # of the task whose id and start it has: its leader's, after an exec
    cgroup: str
    in_family: bool    # it is the first process, or descends from it
    parent: int = -1   # the process that reaps it
    is_init: bool = False


@dataclass
class Line:
    text: str
    task: Task | None = None
    moved_to: str | None = None  # by a straddle
    touched: tuple = ()          # tasks that use CPU time in it, with no record of how much
    exiting: tuple = ()          # tasks that may run all through it, on their way out
    usurper: Task | None = None  # a thread that takes its leader's id
    zombie: Task | None = None   # a leader that ends, and stays for as long as its threads do
    least: tuple = ()            # (member, amount): the task adds so much to it at least, and to a time all the line


@dataclass
class Script:
    scenario: object
    lines: list = field(default_factory=list)
    tasks: dict = field(default_factory=dict)  # those alive, by number
    free_ids: list = field(default_factory=list)
    online: set = field(default_factory=lambda: set(CPUS))
    born: int = KEEPER
    stopped: bool = False

    def add(self, *words, **facts):
        self.lines.append(Line(" ".join(map(str, words)), **facts))

    def threads_of(self, task):
        return [each for each in self.tasks.values() if each.process == task.process]

    def newborn(self, **facts):
        self.born += 1
        self.tasks[self.born] = Task(number=self.born, identity=self.born, **{"process": self.born, **facts})
        return self.tasks[self.born]

    def cpu(self, choice):
        return sorted(self.online)[choice % len(self.online)]

    def work(self, task, cpu, calls, ms):
        self.add("work", task.number, self.cpu(cpu), 1 + calls % 150, (0, 0, 3, 12, 40)[ms % 5], task=task)

    def crowd(self, task, cpu, calls, size):
        """From three to six tasks work on one CPU at once, each for several time slices."""
        size = 3 + size % 4
        for born in range(size - len(self.tasks)):
            (self.thread if born % 2 else self.fork)(task, 1)
        crowd = sorted(self.tasks.values(), key=lambda each: not each.in_family)[:size]
        for each in crowd:
            self.add("meanwhile", each.number, self.cpu(cpu), 1000 + calls, 6, task=each)
        self.add("gather", len(crowd))

    def block(self, task, way, ms, _):
        way, ms = list(REASONS)[way % len(REASONS)], (10, 40, 350)[ms % 3]
        # The lab's timers are good to a tick.
        least = [(REASONS[way], (ms - 5) * MS)] * bool(REASONS[way])
        least += [("read_bytes", ms // DISK_MS * DISK_BYTES)] * (way == "disk")
        self.add("block", task.number, way, ms, task=task, least=tuple(least))

    def limit(self, task, cpu, calls, _):
        """It has a quarter of a CPU for 24 ms of work, and so is held back for 15 ms in at least two periods."""
        file = f"{MOUNT}{'/'.join(task.cgroup.split('/')[:3])}/cpu.max"
        self.add("write", file, "5000_20000")
        self.add("work", task.number, self.cpu(cpu), 1 + calls % 150, 24, task=task, least=((THROTTLED, 20 * MS),))
        self.add("write", file, "max", touched=(task,))

    def sleep(self, _, ms, *__):
        self.add("sleep", (5, 40, 120, 330)[ms % 4])

    def fork(self, task, kind, *_, old=-1):
        if not task.is_init:
            is_init = kind % 6 == 0
            child = self.newborn(cgroup=task.cgroup, in_family=task.in_family, parent=task.process, is_init=is_init)
            self.add("fork", task.number, child.number, old, NEW_PID_NAMESPACE * is_init, touched=(task, child))

    def thread(self, task, *_, old=-1):
        if not task.is_init:
            born = self.newborn(process=task.process, cgroup=task.cgroup, in_family=task.in_family, parent=task.parent)
            self.add("thread", task.number, born.number, old, touched=(task, born))

    def daemon(self, task, *_):
        if not task.is_init:
            child = self.newborn(cgroup=task.cgroup, in_family=task.in_family)
            self.add("daemon", task.number, child.number, touched=(task, child))

    def reuse(self, task, kind, which, calls):
        """Another process ends, often the first; a new task takes its id or a thread's, and works."""
        others = [each for each in self.tasks.values() if each.process != task.process]
        if others and (which % 2 or not self.free_ids):
            self.exit(min(others, key=lambda each: each.process) if which % 2 else others[which % len(others)])
        if self.free_ids and not task.is_init:
            # A start is known to a clock tick.
            self.add("sleep", 12)
            (self.thread if kind % 3 == 0 else self.fork)(task, 1, old=self.free_ids.pop())
            self.work(self.tasks[self.born], kind, calls, which)

    def exec(self, task, *_):
        usurps = task.identity != task.process
        # -t follows such a thread to the end of the interval on one source, and to its exec on another.
        if usurps and self.scenario.scope == "tid" and task.process == FIRST:
            return
        # These tasks' real user is not their effective one, which makes it a setuid exec: see docs/profile.md.
        if self.scenario.is_profile and self.scenario.scope == "user":
            return
        threads = self.threads_of(task)
        for each in threads:
            del self.tasks[each.number]
        self.tasks[task.number] = replace(task, identity=task.process)
        self.add("exec", task.number, touched=(*threads, self.tasks[task.number]), usurper=task if usurps else None)

    def leave(self, task, *_):
        if len(self.threads_of(task)) > 1:
            del self.tasks[task.number]
            self.free_ids += [task.number] if task.identity != task.process else []
            self.add("leave", task.number, touched=(task,), zombie=task if task.identity == task.process else None)

    def exit(self, task, *_):
        is_command = self.scenario.scope == "command"
        threads = self.threads_of(task)
        if len(threads) == len(self.tasks) or (is_command and task.process == FIRST):
            return
        for each in threads:
            del self.tasks[each.number]
        reaper = next((each for each in self.tasks.values() if each.process == task.parent), None)
        # A command's orphans are grouptop's to reap, and stay zombies while it is stopped.
        is_reaped = reaper or not (is_command and task.in_family)
        self.add("exit", task.number, touched=tuple(threads), zombie=None if is_reaped else task)
        if is_reaped:
            self.add("reap", reaper.number if reaper else -1, task.number, touched=(reaper,) if reaper else (),
                     exiting=tuple(threads))
            self.free_ids += [task.number, task.process] if task.identity != task.process else [task.number]

    def _destination(self, task, choice):
        """The file to write to, the cgroup, and the threads that go there."""
        if task.cgroup in ("/top/pool", THREADED) and choice % 3:
            cgroup = THREADED if task.cgroup == "/top/pool" else "/top/pool"
            return f"{MOUNT}{cgroup}/cgroup.threads", cgroup, [task]
        cgroup = CGROUPS[choice % len(CGROUPS)]
        return f"{MOUNT}{cgroup}/cgroup.procs", cgroup, self.threads_of(task)

    def _place(self, threads, cgroup):
        for each in threads:
            self.tasks[each.number] = replace(each, cgroup=cgroup)

    def move(self, task, choice, by_itself, _):
        file, cgroup, threads = self._destination(task, choice)
        self._place(threads, cgroup)
        self.add("move", task.number, file, by_itself % 2, touched=(task, self.tasks[task.number]))

    def straddle(self, task, choice, cpu, calls):
        file, cgroup, threads = self._destination(task, choice)
        self._place(threads, cgroup)
        self.add("straddle", task.number, self.cpu(cpu), 1 + calls % 150, 3, file, task=task, moved_to=cgroup)

    def remake(self, task, which, pause, calls):
        """As a service is restarted: its cgroup is emptied, removed and made again, and a task works there."""
        paths = (CGROUPS[:3], CGROUPS[:3], CGROUPS[1:2])[which % 3]
        for number in list(self.tasks):
            if self.tasks[number].cgroup in paths:
                self._place(self.threads_of(self.tasks[number]), "/top/other")
                self.add("move", number, f"{MOUNT}/top/other/cgroup.procs", 0)
        for path in reversed(paths):
            self.add("rmdir", MOUNT + path)
        self.add("sleep", (0, 0, 200)[pause % 3])
        for path in paths:
            self.add("mkdir", MOUNT + path)
        self.move(self.tasks[task.number], 15 * (which % 2) + 6 * (which % 3 == 2), calls, 0)
        self.work(self.tasks[task.number], pause, calls, which)

    def hotplug(self, task, which, calls, ms):
        cpu = 1 + which % 3
        self.online ^= {cpu}
        self.add("write", f"/sys/devices/system/cpu/cpu{cpu}/online", int(cpu in self.online))
        if cpu in self.online:
            self.work(task, sorted(self.online).index(cpu), calls, ms)

    def stop(self, *_):
        self.stopped ^= True
        self.add("signal", int(signal.SIGSTOP if self.stopped else signal.SIGCONT))

    def keys(self, _, which, *__):
        if self.scenario.mode == "screen" and not self.stopped:
            self.add("keys", KEYS[which % len(KEYS)])


def shown_path(scenario, path):
    """A cgroup's path from the mount that grouptop sees."""
    return path.removeprefix("/top") or "/" if scenario.namespace == "mount" else path


def arguments(scenario):
    cpus = ",".join(map(str, SCOPE_CPUS))
    scope = {"all": "-a", "pid": f"-p @{FIRST} -p @{KEEPER}", "tid": f"-t @{FIRST} -t @{SECOND_THREAD} -t @{KEEPER}",
             "user": f"-u {USER}", "cgroup": f"-G {shown_path(scenario, '/top/svc')}", "cpus": f"-C {cpus}",
             "threaded": f"-G {shown_path(scenario, THREADED)}", "pid+cpus": f"-p @{FIRST} -p @{KEEPER} -C {cpus}",
             "command": f"-- scenario obey {FIRST}"}[scenario.scope]
    how = "--attribution bpf" if scenario.source == "bpf" else "" if scenario.source == "profile" else \
        "--attribution thread"
    if scenario.is_profile:
        how += f" --profile --call-graph none -e {CALLS}"
    else:
        how += f" --view {scenario.view} -e {{{'cycles,' * scenario.hardware}{CALLS},task-clock}},user_time,system_time"
        how += ",{runqueue_time,blocked_time,input_time}" * scenario.waits
        how += ",{sleep_time,disk_time,futex_time,memory_time,other_time,read_bytes}" * scenario.reasons
        how += ",{syscall_count,syscall_time}" * scenario.syscalls
        how += " --details" * (scenario.source == "bpf" and scenario.reasons and scenario.mode != "screen")
    output = {"intervals": "--format json -o live", "summary": "--summary --format json -o live",
              "record": "--format json -o live --record recording", "screen": "--record recording"}[scenario.mode]
    # With waits every kernel thread has a row, and the guest is too slow to print them all more often.
    interval = 0.4 if (scenario.waits or scenario.syscalls) and scenario.scope == "all" else scenario.interval
    return f"{how} -d {interval} {output} {scope}"


def compile_script(scenario):
    script = Script(scenario)
    home = {"threaded": "/top/pool"}.get(scenario.scope, "/top/svc/a")
    is_command = scenario.scope == "command"
    if scenario.controller:
        script.add("write", f"{MOUNT}/cgroup.subtree_control", "+pids")
    for path in ("/watcher", "/top", *CGROUPS, THREADED):
        script.add("mkdir", MOUNT + path)
    script.add("write", f"{MOUNT}{THREADED}/cgroup.type", "threaded")
    if any(step.kind == "limit" for step in scenario.steps):
        for path in ("", "/top"):
            script.add("write", f"{MOUNT}{path}/cgroup.subtree_control", "+cpu")
    script.add("spawn", KEEPER, 0, f"{MOUNT}/top/other/cgroup.procs")
    script.add("spawn", STRANGER, 0, f"{MOUNT}/top/other/cgroup.procs")
    script.tasks[STRANGER] = Task(STRANGER, STRANGER, STRANGER, "/top/other", False)
    first = script.tasks[FIRST] = Task(FIRST, FIRST, FIRST, home, True)
    # A past, which must not show.
    script.add("work", STRANGER, 0, 500, 60)
    if not is_command:
        script.add("spawn", FIRST, USER * (scenario.scope == "user"), f"{MOUNT}{home}/cgroup.procs")
        script.add("thread", FIRST, SECOND_THREAD, -1)
        script.tasks[SECOND_THREAD] = replace(first, number=SECOND_THREAD, identity=SECOND_THREAD)
        script.add("work", SECOND_THREAD, 0, 500, 60)
    if scenario.scope == "threaded":
        script.move(script.tasks[SECOND_THREAD], 1, 0, 0)
    if scenario.seed % 5 == 0:
        script.hotplug(first, scenario.seed, 0, 0)
    script.add("watch", int(scenario.mode == "screen"), scenario.namespace.replace("pid", "none"), "grouptop",
               arguments(scenario))
    if is_command:
        script.add("await", FIRST, touched=(first,))
        script.add("move", FIRST, f"{MOUNT}{home}/cgroup.procs", 0)
    script.add("sleep", 20)
    for step in scenario.steps:
        alive = sorted(script.tasks)
        getattr(script, step.kind)(script.tasks[alive[step.task % len(alive)]], *step.choices)
    script.add("signal", int(signal.SIGCONT))
    script.add("sleep", int(1000 * scenario.interval) + 50)
    script.add("finish")
    return script.lines
