"""A real pseudo-terminal, and the screen that its output draws."""
import copy
import fcntl
import os
import select
import struct
import termios
import time

import pyte

from .process import PATIENCE

# As xterm sends them in keypad mode, which curses turns on.
KEYS = {
    "Up": "\x1bOA", "Down": "\x1bOB", "Right": "\x1bOC", "Left": "\x1bOD", "Home": "\x1bOH", "End": "\x1bOF",
    "PageUp": "\x1b[5~", "PageDown": "\x1b[6~", "Insert": "\x1b[2~", "Delete": "\x1b[3~", "Backspace": "\x7f",
    "Enter": "\r", "Tab": "\t", "BackTab": "\x1b[Z", "Esc": "\x1b", "Space": " ",
    "F1": "\x1bOP", "F2": "\x1bOQ", "F3": "\x1bOR", "F4": "\x1bOS", "F5": "\x1b[15~", "F6": "\x1b[17~",
    "F7": "\x1b[18~", "F8": "\x1b[19~", "F9": "\x1b[20~", "F10": "\x1b[21~",
    **{f"Ctrl-{chr(code + 96)}": chr(code) for code in range(1, 27)},
}
QUIET_SECONDS = 0.02


class _Xterm(pyte.Screen):
    """pyte, with the controls of xterm that curses uses and pyte lacks."""
    last = " "

    def draw(self, data):
        super().draw(data)
        self.last = data[-1:]

    def repeat(self, count=1, **_):
        self.draw(self.last * max(count, 1))

    def _scroll(self, count, edge, step):
        y = self.cursor.y
        self.cursor.y = (self.margins or (0, self.lines - 1))[edge]
        for _ in range(max(count, 1)):
            step()
        self.cursor.y = y

    def scroll_up(self, count=1, **_):
        self._scroll(count, 1, self.index)

    def scroll_down(self, count=1, **_):
        self._scroll(count, 0, self.reverse_index)


class _XtermStream(pyte.ByteStream):
    csi = {**pyte.ByteStream.csi, "b": "repeat", "S": "scroll_up", "T": "scroll_down"}
    events = pyte.ByteStream.events | {"repeat", "scroll_up", "scroll_down"}


class Screen:
    """What a terminal shows at one moment. Positions are (x, y), from 0, in cells."""

    def __init__(self, emulator):
        self.cells = [[emulator.buffer[y][x] for x in range(emulator.columns)] for y in range(emulator.lines)]
        self.cursor = copy.copy(emulator.cursor)
        # Exact, but for blanks at the end. The second cell of a wide character adds nothing.
        self.lines = ["".join(cell.data for cell in line).rstrip(" ") for line in self.cells]
        self.text = "\n".join(self.lines)

    def __contains__(self, text):
        return text in self.text

    def __repr__(self):
        return "\n" + self.text

    def line(self, text):
        """The first line that holds the text."""
        return self.lines[self.find(text)[1]]

    def find(self, text):
        """Where the text first starts."""
        for y, line in enumerate(self.cells):
            columns = [x for x, cell in enumerate(line) for _ in cell.data]
            at = "".join(cell.data for cell in line).find(text)
            if at >= 0:
                return columns[at], y
        raise AssertionError(f"no {text!r} on the screen:{self}")

    def cell(self, x, y):
        """A pyte.Char: data, fg, bg, bold, underscore, reverse."""
        return self.cells[y][x]


def play_back(log):
    """The snapshots, by name, in what tests/workloads/drive.c wrote."""
    emulator = _Xterm(80, 24)
    stream = _XtermStream(emulator)
    screens = {}
    for index, part in enumerate(log.split(b"\0")):
        if index % 2 == 0:
            stream.feed(part)
        elif part.startswith(b"snap:"):
            screens[part[5:].decode()] = Screen(emulator)
        else:
            columns, rows = map(int, part[5:].split(b"x"))
            emulator.resize(rows, columns)
    return screens


class Terminal:
    """A command whose controlling terminal is ours. `stdin` and `stdout` may be redirected, as for Popen."""

    def __init__(self, processes, argv, size=(80, 24), env=None, preexec_fn=None, **options):
        self.master, self.slave = os.openpty()
        self.emulator = _Xterm(*size)
        self.stream = _XtermStream(self.emulator)
        self.output = b""  # every byte so far
        self.resize(*size)
        self.initial_modes = self.modes()

        def take_terminal():
            fcntl.ioctl(self.slave, termios.TIOCSCTTY, 0)
            if preexec_fn:
                preexec_fn()

        options = {"stdin": self.slave, "stdout": self.slave, "stderr": self.slave, **options}
        self.process = processes.start(*argv, env={"TERM": "xterm-256color", **(env or {})},
                                       preexec_fn=take_terminal, **options)

    def modes(self):
        """The terminal's termios settings, to compare with initial_modes."""
        return termios.tcgetattr(self.slave)

    def _read(self, timeout):
        if self.master is None:
            time.sleep(timeout)
            return False
        if not select.select([self.master], [], [], timeout)[0]:
            return False
        data = os.read(self.master, 1 << 16)
        self.output += data
        self.stream.feed(data)
        return True

    def _is_runnable(self):
        """On a loaded machine a pause in the output may only mean that the command waits for a CPU."""
        try:
            with open(f"/proc/{self.process.pid}/stat", "rb") as stat:
                return stat.read().rpartition(b") ")[2][:1] in (b"R", b"D")
        except OSError:
            return False

    @property
    def screen(self):
        """The screen once the output pauses, so not half way through a redraw."""
        deadline = time.monotonic() + 0.5
        while (self._read(QUIET_SECONDS) or self._is_runnable() or self._read(0)) and time.monotonic() < deadline:
            pass
        return Screen(self.emulator)

    def wait(self, condition, timeout=PATIENCE):
        """The first Screen that holds a text, or for which condition(screen) is true."""
        deadline = time.monotonic() + timeout
        while True:
            status = self.process.poll()
            screen = self.screen
            if condition in screen if isinstance(condition, str) else condition(screen):
                return screen
            assert status is None, f"exit status {status} while waiting for {condition!r}:{screen}"
            assert time.monotonic() < deadline, f"timed out waiting for {condition!r}:{screen}"

    def wait_exit(self, timeout=PATIENCE):
        """The exit status."""
        deadline = time.monotonic() + timeout
        while self.process.poll() is None:
            assert time.monotonic() < deadline, f"still running:{self.screen}"
            self._read(QUIET_SECONDS)
        while self._read(0):
            pass
        return self.process.returncode

    def press(self, *keys):
        """Each is a name in KEYS, or text to type."""
        for key in keys:
            os.write(self.master, KEYS.get(key, key).encode())

    def click(self, x, y, button=0):
        """Buttons: 0 left, 1 middle, 2 right, 64 wheel up, 65 wheel down."""
        report = f"\x1b[<{button};{x + 1};{y + 1}"
        self.press(report + "M" if button >= 64 else f"{report}M{report}m")

    def resize(self, columns, rows):
        while self._read(0):
            pass
        self.emulator.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def hang_up(self):
        """Closes the terminal, as a dropped connection does."""
        if self.master is not None:
            os.close(self.master)
            os.close(self.slave)
            self.master = None
