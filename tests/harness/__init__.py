"""What the end-to-end tests are written with. The fixtures are in tests/conftest.py; docs/testing.md has examples."""
from .lab import lab
from .paths import BUILD, GROUPTOP, ROOT, SANITIZED, workload
from .process import Result, as_root, counts, row, wait_until
from .terminal import KEYS, Screen, Terminal

__all__ = ["BUILD", "GROUPTOP", "KEYS", "ROOT", "SANITIZED", "Result", "Screen", "Terminal", "as_root", "counts",
           "lab", "row", "wait_until", "workload"]
