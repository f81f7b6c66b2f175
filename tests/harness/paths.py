"""Where the checkout and the build under test are."""
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
GROUPTOP = BUILD / "grouptop"
SANITIZED = (BUILD / "flags").exists() and "-fsanitize" in (BUILD / "flags").read_text()


def workload(name):
    """The program built from tests/workloads/NAME.c."""
    return BUILD / "workloads" / name
