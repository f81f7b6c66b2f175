"""What happens in a scenario, and how it is watched. Any part of its steps is a scenario too, so it can be shrunk."""
import random
from dataclasses import dataclass, replace

# How it is watched: the source, or the profile with and without inheritance, and the scope. Seeds take them in turn.
SCOPES = ("all", "pid", "tid", "user", "cgroup", "threaded", "cpus", "command", "pid+cpus")
WAYS = [*((source, scope) for source in ("bpf", "thread", "profile") for scope in SCOPES),
        ("cpu", "all"), ("cpu", "cpus"), ("launch", "command"), ("profile-thread", "command"),
        ("profile-thread", "pid")]
CGROUPS = ("/top/svc", "/top/svc/a", "/top/svc/b", "/top/other", "/top/pool")
THREADED = "/top/pool/t"
CPUS, SCOPE_CPUS = (0, 1, 2, 3), (1, 2)
VIEWS = ("process", "thread", "cpu", "cgroup")
WEIGHTS = {"work": 30, "sleep": 16, "fork": 8, "thread": 7, "daemon": 3, "exec": 5, "leave": 5, "exit": 6, "reuse": 6,
           "move": 9, "straddle": 3, "remake": 4, "hotplug": 4, "stop": 4, "keys": 7}
# The ways of tests/workloads/block.h, and the member that each adds to. A task that awaits orders is in a futex.
REASONS = {"socket": "input_time", "poll": "input_time", "nanosleep": "sleep_time", "empty-select": "sleep_time",
           "timerfd": "sleep_time", "futex": "futex_time", "disk": "disk_time", "aio": None, "compat": None}
PROFILE_KEY = "p"
KEYS = ("acs\r", PROFILE_KEY, PROFILE_KEY, "1", "2", "3", "4")


@dataclass(frozen=True)
class Step:
    kind: str
    task: int       # which of those that are alive by then
    choices: tuple  # numbers from which the rest is picked


@dataclass(frozen=True)
class Scenario:
    seed: int
    source: str
    scope: str
    view: str
    mode: str       # intervals, summary, record or screen
    namespace: str  # grouptop's own: none, cgroup, mount or pid
    hardware: bool
    controller: bool  # the cgroups have the perf_event controller, as they do once any was enabled above them
    interval: float
    steps: tuple
    waits: bool     # they are counted too
    syscalls: bool = False  # and those, by name
    reasons: bool = False   # and every reason for a wait, and I/O

    def without(self, first, count):
        return replace(self, steps=self.steps[:first] + self.steps[first + count:])

    @property
    def is_profile(self):
        return self.source.startswith("profile")


def _views(source, scope):
    if source == "thread":
        return ("process", "thread", "cgroup") if scope in ("all", "cpus") else VIEWS
    return {"bpf": VIEWS, "cpu": ("cpu",), "launch": ("process", "cpu")}.get(source, ("symbol",))


def _step(draw, kind):
    return Step(kind, draw.randrange(60), tuple(draw.randrange(600) for _ in range(3)))


def generate(seed):
    """With waits of every kind, I/O and cgroups' CPU limits; and some profiles are recorded."""
    scenario, draw = generate_crowded(seed), random.Random(f"waits {seed}")
    steps = list(scenario.steps)
    for kind in ["block"] * draw.randrange(6) + ["limit"] * (scenario.controller and draw.randrange(2)):
        steps.insert(draw.randrange(len(steps)), _step(draw, kind))
    mode = "record" if scenario.is_profile and draw.random() < 0.4 else scenario.mode
    return replace(scenario, steps=tuple(steps), mode=mode, reasons=scenario.waits)


def generate_crowded(seed):
    """With crowds: several busy tasks on one CPU, which preempt each other at any point."""
    scenario, draw = generate_uncrowded(seed), random.Random(f"crowds {seed}")
    steps = list(scenario.steps)
    for _ in range(draw.randrange(3)):
        steps.insert(draw.randrange(len(steps)), _step(draw, "crowd"))
    syscalls = scenario.source == "bpf" and "cpus" not in scenario.scope and draw.random() < 0.6
    return replace(scenario, steps=tuple(steps), syscalls=syscalls)


def generate_uncrowded(seed):
    draw = random.Random(seed)
    source, scope = WAYS[seed % len(WAYS)]
    modes = ("intervals", "summary") if source.startswith("profile") else ("intervals", "summary", "record", "screen")
    namespaces = ["none", "none", "cgroup", "mount"] + ([] if source == "bpf" else ["pid"])
    kinds = draw.choices(list(WEIGHTS), list(WEIGHTS.values()), k=draw.randint(15, 35))
    return Scenario(seed, source, scope, draw.choice(_views(source, scope)), draw.choice(modes),
                    draw.choice(namespaces), draw.random() < 0.4 and not source.startswith("profile"),
                    draw.random() < 0.5, draw.choice((0.1, 0.15, 0.3)),
                    tuple(_step(draw, kind) for kind in kinds),
                    source in ("bpf", "thread") and draw.random() < 0.7)
