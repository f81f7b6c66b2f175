"""Each way of installing gives a program that runs outside the checkout, with its presets and keymaps."""
import grp
import os
import shutil

import pytest

from harness import BUILD, ROOT, as_root
from own_tables import for_this_machine

pytestmark = [pytest.mark.untimed, pytest.mark.unsanitized]
# The optimiser takes most of a build's time, and is not what is tested here.
QUICK = "CFLAGS=-O0"
# Installs the build under test as it is, whatever flags made it.
AS_BUILT = ("-C", ROOT, "--old-file=all", f"BUILD={BUILD}")


@pytest.fixture
def make(processes):
    return lambda *args: processes.run("make", "-s", "-j2", *args, timeout=600).check()


@pytest.fixture
def works(processes, terminal):
    def check(program):
        [frame] = processes.run(program, "-P", "software", "--summary", "--format", "json", "--", "true").check().frames
        assert "page-faults" in frame["groups"][0]["members"]
        shown = terminal("--keymap", "htop", "-p", os.getpid(), program=program)
        shown.wait("% of time")
        shown.press("F10")
        assert shown.wait_exit() == 0
    return check


def files_below(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def test_from_the_deb(make, works, processes, tmp_path):
    (tmp_path / "out").mkdir()
    shutil.copy(BUILD / "grouptop", tmp_path / "out")
    make(*AS_BUILT, f"BUILD={tmp_path}/out", "tables", f"FROM={for_this_machine(tmp_path / 'arch')}")
    make(*AS_BUILT, f"BUILD={tmp_path}/out", "deb")
    [deb] = (tmp_path / "out").glob("grouptop_*.deb")
    assert "libpfm4" in processes.run("dpkg-deb", "--field", deb, "Depends").check().stdout
    assert processes.run("lintian", deb, timeout=600).check().stdout == ""
    processes.run("dpkg-deb", "--extract", deb, "root").check()
    assert files_below(tmp_path / "root/usr/share") >= {
        "man/man1/grouptop.1.gz", "man/man5/grouptop.5.gz", "bash-completion/completions/grouptop",
        "zsh/vendor-completions/_grouptop", "doc/grouptop/copyright"}
    unit = tmp_path / "root/usr/share/doc/grouptop/examples/grouptop.service"
    assert "ExecStart=/usr/bin/grouptop " in unit.read_text()
    [recorder] = (tmp_path / "root").rglob("grouptop-recorder.service")
    assert recorder.parent.match("lib/systemd/system") and "ExecStart=/usr/bin/grouptop " in recorder.read_text()
    # Nothing enables or starts it.
    processes.run("dpkg-deb", "--control", deb, "control").check()
    assert files_below(tmp_path / "control") == {"control", "md5sums"}
    works(tmp_path / "root/usr/bin/grouptop")
    assert "tma_busy" in processes.run("root/usr/bin/grouptop", "--list", "metric").check().stdout
    assert "usage:" in processes.run("root/usr/bin/grouptop-get-tables", "-h").check().stdout


@pytest.mark.builds
def test_from_the_tarball(make, works, processes, tmp_path):
    make("-C", ROOT, f"BUILD={tmp_path}", "dist")
    [tarball] = tmp_path.glob("grouptop-*.tar.gz")
    processes.run("tar", "-xf", tarball).check()
    source = tmp_path / tarball.name.removesuffix(".tar.gz")
    make("-C", source, QUICK, "install", f"PREFIX={tmp_path}/prefix")
    shutil.rmtree(source)
    works(tmp_path / "prefix/bin/grouptop")


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
@pytest.mark.builds
def test_from_a_git_clone(make, works, processes, tmp_path):
    processes.run("git", "clone", "-q", "--depth=1", ROOT.as_uri(), "clone").check()
    make("-C", "clone", QUICK, "install", f"DESTDIR={tmp_path}/staged")
    assert processes.run("git", "-C", "clone", "status", "--porcelain").check().stdout == ""
    shutil.rmtree(tmp_path / "clone")
    works(tmp_path / "staged/usr/local/bin/grouptop")


def test_uninstall_removes_what_install_put_there_and_no_more(make, tmp_path):
    place = (f"DESTDIR={tmp_path}/with space", "PREFIX=/opt/x")
    make(*AS_BUILT, "install", *place)
    assert "opt/x/bin/grouptop" in files_below(tmp_path / "with space")
    (tmp_path / "with space/opt/x/share/doc/grouptop/notes").touch()
    make(*AS_BUILT, "uninstall", *place)
    assert files_below(tmp_path / "with space") == {"opt/x/share/doc/grouptop/notes"}


@as_root
def test_setcap_limits_the_program_to_a_group(make, processes, tmp_path):
    make(*AS_BUILT, "setcap", f"DESTDIR={tmp_path}", "GROUP=adm")
    program = tmp_path / "usr/local/bin/grouptop"
    assert (program.stat().st_mode & 0o7777, program.stat().st_gid) == (0o750, grp.getgrnam("adm").gr_gid)
    assert processes.run("/sbin/getcap", program).check().stdout.split()[1] == "cap_perfmon,cap_bpf=p"
    refused = processes.run("make", *AS_BUILT, "setcap", f"DESTDIR={tmp_path}", "GROUP=no-such-group").check(2)
    assert "groupadd" in refused.stderr


def test_a_user_s_flags_come_last_and_hardening_stays(processes, tmp_path):
    plan = processes.run("make", "-n", "-C", ROOT, f"BUILD={tmp_path}", "CFLAGS=-O1 -DMINE", "LDFLAGS=-Wl,-O1")
    [link] = [line for line in plan.stdout.splitlines() if f"-o {tmp_path}/grouptop " in line]
    assert link.index("-fstack-protector-strong") < link.index("-DMINE") < link.index("relro") < link.index("-Wl,-O1")
