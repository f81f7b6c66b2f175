"""Fixtures of the end-to-end tests. Every process starts in the test's tmp_path and is ended with the test."""
import os
import signal

import pytest

pytest.register_assert_rewrite("harness")

from harness import GROUPTOP, ROOT, Terminal  # noqa: E402
from harness.lab import EVERY_COMMIT, Boots, missing_tool  # noqa: E402
from harness.process import Grouptop, Processes  # noqa: E402


def pytest_configure():
    """nohup and a shell's & leave signals ignored, which every process started here would inherit."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def case_of(item):
    mark = item.get_closest_marker("lab")
    return mark and mark.args[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if case_of(item) and case_of(item).machine not in EVERY_COMMIT:
            item.add_marker("matrix")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """In CI a test that cannot run, for want of root, the lab or a program, has failed."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"In CI no test may be skipped. {report.longrepr[2]}"


@pytest.fixture
def config(tmp_path_factory):
    """grouptop's configuration folder for this test: $XDG_CONFIG_HOME/grouptop, empty."""
    folder = tmp_path_factory.mktemp("config") / "grouptop"
    folder.mkdir()
    return folder


@pytest.fixture
def processes(tmp_path, tmp_path_factory, config):
    """processes.run(*argv) and processes.start(*argv). A sanitizer's report from any of them fails the test."""
    reports = tmp_path_factory.mktemp("sanitizer")
    env = {"PATH": os.environ["PATH"], "HOME": config.parent, "XDG_CONFIG_HOME": config.parent, "LANG": "C.UTF-8",
           "ASAN_OPTIONS": f"log_path={reports}/report", "UBSAN_OPTIONS": f"log_path={reports}/report",
           "LSAN_OPTIONS": f"suppressions={ROOT}/tests/library-leaks.txt:print_suppressions=0"}
    started = Processes(env, tmp_path)
    yield started
    started.end()
    found = "".join(report.read_text(errors="replace") for report in reports.iterdir())
    if found:
        pytest.fail(found, pytrace=False)


@pytest.fixture
def grouptop(processes):
    """grouptop(*args) gives a Result, grouptop.json(*args) its frames, grouptop.start(*args) a Popen."""
    return Grouptop(processes)


@pytest.fixture
def spawn(processes):
    """spawn(workload("name"), *args, **popen_options) gives a Popen."""
    return processes.start


@pytest.fixture
def terminal(processes):
    """terminal(*args, size=(80, 24), env={}) starts grouptop, or `program`, on a Terminal."""
    opened = []

    def start(*args, program=GROUPTOP, **options):
        opened.append(Terminal(processes, [program, *args], **options))
        return opened[-1]

    yield start
    processes.end()
    for each in opened:
        each.hang_up()


@pytest.fixture(scope="session")
def boots(request, tmp_path_factory):
    started = Boots(filter(None, map(case_of, request.session.items)), lambda: tmp_path_factory.mktemp("lab"))
    yield started
    started.close()


@pytest.fixture
def guest(request, boots):
    """The outcome of the test's lab(...) mark: a harness.lab.Guest."""
    case = case_of(request.node)
    if tool := missing_tool(case.machine):
        pytest.skip(f"the lab needs {tool}: run contrib/install-deps --all")
    results, console = boots.result(case)
    if case not in results:
        pytest.fail(f"the {case.machine} guest did not finish this case:\n{console[-6000:]}", pytrace=False)
    print(results[case].stderr)
    return results[case]
