"""Makes perf.data files with known contents. `python3 -m harness.perf_data FOLDER` writes the fuzzer's seeds."""
import ctypes
import struct
import sys
from dataclasses import dataclass, field
from pathlib import Path

IP, TID, TIME, READ, CALLCHAIN, ID, CPU, PERIOD = 1, 2, 4, 16, 32, 64, 128, 256
RAW, BRANCHES, REGISTERS, STACK, WEIGHT, IDENTIFIER = 1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 14, 1 << 16
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD
HARDWARE, SOFTWARE = 0, 1
GROUP_WITH_IDS = 8 | 4
SAMPLE_ID_ALL, USER = 1 << 18, 2
ATTR_SIZE, START, MS = 128, 10**12, 10**6
CORE_TYPES = {"cpu_core": (4, "0-1"), "cpu_atom": (10, "2-3")}
WRITE_BACKWARD = 1 << 27


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def padded(text):
    data = text.encode() + b"\0"
    return data + bytes(-len(data) % 8)


def sized(text):
    return struct.pack("<I", len(padded(text))) + padded(text)


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def zstd(data):
    library = ctypes.CDLL("libzstd.so.1")
    packed = ctypes.create_string_buffer(len(data) + 1024)
    size = library.ZSTD_compress(packed, ctypes.c_size_t(len(packed)), data, ctypes.c_size_t(len(data)), 1)
    return packed.raw[:size]


@dataclass
class Event:
    name: str
    config: int
    id: int
    type: int = HARDWARE
    sample_type: int = USUAL
    period: int = 1000
    flags: int = 0

    def attr(self):
        attr = struct.pack("<II5Q", self.type, ATTR_SIZE, self.config, self.period, self.sample_type, GROUP_WITH_IDS,
                           SAMPLE_ID_ALL | self.flags)
        return attr.ljust(80, b"\0") + words(0x1c0) + bytes(ATTR_SIZE - 88)


@dataclass
class PerfData:
    events: list
    groups: list = field(default_factory=list)  # the first event of each, and how many it has
    is_hybrid: bool = False
    records: list = field(default_factory=list)

    def add(self, kind, body, ms, pid=100, misc=0):
        trailer = struct.pack("<II", pid, pid) + words(START + int(ms * MS), 0, self.events[0].id)
        self.records.append(record(kind, body + trailer, misc))

    def comm(self, ms, pid, name):
        self.add(3, struct.pack("<II", pid, pid) + padded(name), ms, pid)

    def fork(self, ms, pid, parent):
        self.add(7, struct.pack("<4IQ", pid, parent, pid, parent, 0), ms, pid)

    def mmap(self, ms, pid, start, path):
        self.add(1, struct.pack("<II", pid, pid) + words(start, 0x1000, 0) + padded(path), ms, pid, USER)

    def lost(self, ms, number):
        self.add(2, words(self.events[0].id, number), ms)

    def throttle(self, ms):
        self.add(5, words(0, self.events[0].id, 0), ms)

    def finish_round(self):
        self.records.append(record(68))

    def sample(self, event, ms, pid=100, cpu=0, ip=0x1100, counts=(), branches=(), weight=0):
        """`counts` are pairs of an event and its count so far; `branches`, triples of from, to and flags."""
        parts = {IDENTIFIER: words(event.id), IP: words(ip), TID: struct.pack("<II", pid, pid),
                 TIME: words(START + int(ms * MS)), CPU: words(cpu), PERIOD: words(event.period),
                 READ: words(len(counts), *(word for each, count in counts for word in (count, each.id))),
                 CALLCHAIN: words(3, 2**64 - 512, ip, 0x1200), RAW: struct.pack("<I", 12) + bytes(12),
                 BRANCHES: words(len(branches), *(word for branch in branches for word in branch)),
                 REGISTERS: words(2, 0x7010, 0x7000, ip), STACK: words(32, 0, 0, 0, 0x1200, 32), WEIGHT: words(weight)}
        self.records.append(record(9, b"".join(part for bit, part in parts.items() if event.sample_type & bit), USER))

    def features(self):
        count = struct.Struct("<I").pack
        names = b"".join(each.attr() + count(1) + sized(each.name) + words(each.id) for each in self.events)
        groups = b"".join(sized("{anon_group}") + struct.pack("<II", *group) for group in self.groups)
        features = {3: sized("elsewhere"), 7: struct.pack("<II", 4, 4),
                    12: struct.pack("<II", len(self.events), ATTR_SIZE) + names, 17: count(len(self.groups)) + groups}
        if self.is_hybrid:
            features[16] = count(2) + b"".join(count(kind) + sized(pmu) for pmu, (kind, _) in CORE_TYPES.items())
            features[30] = count(2) + b"".join(sized(pmu) + sized(cpus) for pmu, (_, cpus) in CORE_TYPES.items())
        return dict(sorted(features.items()))

    def data(self, compressed):
        if not compressed:
            return b"".join(self.records)
        packed = zstd(b"".join(self.records))
        pieces = [packed[at:at + 99] for at in range(0, len(packed), 99)]
        if compressed == "padded":
            return b"".join(record(83, words(len(piece)) + piece + bytes(-len(piece) % 8)) for piece in pieces)
        return b"".join(record(81, piece) for piece in pieces)

    def as_pipe(self, compressed=False):
        attrs = b"".join(record(64, each.attr() + words(each.id)) for each in self.events)
        features = b"".join(record(80, words(bit) + content) for bit, content in self.features().items())
        return b"PERFILE2" + words(16) + attrs + features + self.data(compressed)

    def as_file(self, compressed=False):
        ids, features, data = words(*(each.id for each in self.events)), self.features(), self.data(compressed)
        attrs = b"".join(each.attr() + words(104 + 8 * at, 8) for at, each in enumerate(self.events))
        data_at = 104 + len(ids) + len(attrs)
        header = b"PERFILE2" + words(104, ATTR_SIZE + 16, 104 + len(ids), len(attrs), data_at, len(data), 0, 0,
                                     sum(1 << bit for bit in features), 0, 0, 0)
        places, at = b"", data_at + len(data) + 16 * len(features)
        for content in features.values():
            places, at = places + words(at, len(content)), at + len(content)
        return header + ids + attrs + data + places + b"".join(features.values())


def hybrid():
    """Over 3 s, `big` has 30 samples on cpu_core at an IPC of 3, and its child `small` 20 on cpu_atom at 0.5."""
    kind = USUAL | READ | CALLCHAIN
    events = [Event(f"{pmu}/{name}/", number << 32 | config, 10 * number + config, sample_type=kind,
                    period=1000 * (not config))
              for pmu, (number, _) in CORE_TYPES.items() for config, name in enumerate(["cycles", "instructions"])]
    file = PerfData(events, [(0, 2), (2, 2)], is_hybrid=True)
    file.comm(0, 100, "big")
    file.mmap(0, 100, 0x1000, "/absent/program")
    for n in range(1, 21):
        file.sample(events[2], 1000 + 100 * n, pid=101, cpu=2, counts=[(events[2], 1000 * n), (events[3], 500 * n)])
    file.fork(900, 101, 100)
    file.comm(901, 101, "small")
    for n in range(1, 31):
        file.sample(events[0], 100 * n, counts=[(events[0], 1000 * n), (events[1], 3000 * n)])
    file.finish_round()
    return file


def detailed():
    """Two samples with all that one can have: weights of 7 in all, and three branches, of which one is mispredicted."""
    event = Event("loads", 0, 1, sample_type=USUAL | CALLCHAIN | RAW | BRANCHES | REGISTERS | STACK | WEIGHT)
    file = PerfData([event])
    file.mmap(0, 100, 0x1000, "/absent/program")
    file.sample(event, 1, weight=3, branches=[(0x1100, 0x1200, 1), (0, 0, 0), (0x1100, 0x1200, 2)])
    file.sample(event, 2, weight=4, branches=[(0x1100, 0x1200, 2)])
    return file


def seeds():
    troubled = hybrid()
    troubled.lost(1500, 2)
    troubled.throttle(2500)
    return {"hybrid": troubled.as_file(), "detailed": detailed().as_file(), "pipe": detailed().as_pipe(),
            "compressed": troubled.as_pipe(compressed=True)}


if __name__ == "__main__":
    for name, content in seeds().items():
        Path(sys.argv[1], name).write_bytes(content)
