"""Escape sequences that are no key of ours."""
import os

import pytest

from harness import lab

pytestmark = pytest.mark.untimed

UNKNOWN = [
    "\x1b[1;5C", "\x1bOq", "\x1bO5C", "\x1b[1;2P", "\x1b[2$", "\x1b[?1;2$y", "\x1b[2 q", "\x1b[113;5u", "\x1b[200~",
    "\x1b[I", "\x1b[[A", "\x1b]11;rgb:0/0/0\x07", "\x1bP>|quit 1\x1b\\", "\x1b[<35;9;9M", "\x1b[M#qq",
]


@pytest.mark.parametrize("kind", ["screen", "linux", "vt100", "xterm-256color"])
def test_they_are_ignored_whole(terminal, kind):
    """A prompt would show any part that was taken as text, and close at an Esc."""
    term = terminal("-e", "task-clock", "-p", os.getpid(), "-d", 3600, env={"TERM": kind})
    term.wait("COMMAND")
    unknown = [each for each in UNKNOWN if (kind, each) != ("linux", "\x1b[[A")]
    term.press("a", *(each + "z" for each in unknown), ".")
    screen = term.wait(lambda screen: screen.lines[-1].endswith("z."))
    assert screen.lines[-1].partition(": ")[2] == "z" * len(unknown) + "."


@pytest.mark.parametrize("kind, sequence", [("screen", "\x1b[1;5C"), ("linux", "\x1bOq"), ("xterm", "\x1b[1;5C")])
def test_they_neither_act_nor_close_a_page(terminal, kind, sequence):
    term = terminal("-e", "task-clock", "-p", os.getpid(), "-d", 3600, env={"TERM": kind})
    term.wait("COMMAND")
    # The q closes the help, unless the sequence did.
    term.press(sequence, "?", sequence, "q", "/", "end")
    assert "PAUSED" not in term.wait(lambda screen: screen.lines[-1].endswith(": end"))


@lab("hybrid", r"""
    drive 80x24 wait:COMMAND keys:/a keys:$'\033[1;' sleep:0.2 keys:5Cb keys:$'\033O' sleep:0.2 keys:qc \
        keys:$'\033[1' sleep:1 keys:d sleep:0.2 snap:typed keys:$'\r' keys:q -- grouptop -e task-clock -p $$""")
def test_one_that_comes_in_pieces_is_ignored_and_one_never_finished_is_forgotten(guest):
    assert guest.check().screens["typed"].lines[-1].endswith(": abcd")
