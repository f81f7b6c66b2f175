"""Where the profile finds names: libraries, debug files, other mount namespaces and JIT maps."""
import http.server
import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from harness import as_root, workload
from harness.profiles import folded, path_share, share, symbol

STEPS = workload("profile_steps")
LIBRARY = """
static __attribute__((noinline)) void NAME(void) { for (volatile int i = 0; i < 1000000; i++); }
void work(void) { NAME(); }
"""


def library(path, name, *flags):
    """One whose work() spends its time in a static function of that name."""
    subprocess.run(["cc", "-shared", "-fPIC", "-g", f"-DNAME={name}", *flags, "-o", path, "-xc", "-"], input=LIBRARY,
                   text=True, check=True)
    return path


def strip(path, debug_file, *flags):
    subprocess.run(["objcopy", "--only-keep-debug", path, debug_file], check=True)
    subprocess.run(["objcopy", "--strip-all", *flags, path], check=True)


def profile(grouptop, *args, **options):
    [frame] = grouptop.json("--profile", "--summary", "-e", "cpu-clock", *args, **options)
    return frame


def test_libraries_loaded_later_at_the_same_address_keep_their_own_names(grouptop, tmp_path):
    first, second = library(tmp_path / "liba.so", "in_first"), library(tmp_path / "libb.so", "_ZN4shop3addEi")
    frame = profile(grouptop, "--", STEPS, f"load:{first}", f"load:{second}")
    assert symbol(frame, "in_first")["object"] == "liba.so"
    assert symbol(frame, "shop::add(int)")["object"] == "libb.so"
    assert share(frame, "in_first") > 25 and share(frame, "shop::add(int)") > 25


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_file_is_used_only_if_it_is_of_the_same_build(grouptop, tmp_path, build_id):
    (tmp_path / ".debug").mkdir()
    debug_file = tmp_path / ".debug/libx.debug"
    path = library(tmp_path / "libx.so", "hidden", f"-Wl,--build-id={build_id}")
    strip(path, debug_file, f"--add-gnu-debuglink={debug_file}")
    assert share(profile(grouptop, "--", STEPS, f"load:{path}"), "hidden") > 50

    strip(library(tmp_path / "other.so", "impostor", f"-Wl,--build-id={build_id}"), debug_file)
    hottest = profile(grouptop, "--", STEPS, f"load:{path}")["symbols"][0]
    assert hottest["name"].startswith("[libx.so+0x") and hottest["object"] == "libx.so"


def test_debuginfod_is_asked_only_on_request(grouptop, tmp_path):
    path = library(tmp_path / "libx.so", "hidden", "-Wl,--build-id=0x1234567890abcdef")
    strip(path, tmp_path / "served")
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            known = self.path == "/buildid/1234567890abcdef/debuginfo"
            self.send_response(200 if known else 404)
            self.end_headers()
            self.wfile.write((tmp_path / "served").read_bytes() if known else b"")

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "DEBUGINFOD_CACHE_PATH": tmp_path / "cache"}
        assert share(profile(grouptop, "--", STEPS, f"load:{path}", env=env), "hidden") == 0
        assert asked == []
        assert share(profile(grouptop, "--debuginfod", "--", STEPS, f"load:{path}", env=env), "hidden") > 50
        server.shutdown()


@as_root
def test_files_are_found_in_the_processs_own_mount_namespace(grouptop, spawn, tmp_path):
    """Here the same path holds another library, and there the debug file is under its build id."""
    place = tmp_path / "place"
    place.mkdir()
    library(place / "libx.so", "outside")
    strip(library(tmp_path / "inner.so", "inside", "-Wl,--build-id=0xabcdef0123456789"), tmp_path / "inner.debug")
    script = f"""mount -t tmpfs none {place} && cp inner.so {place}/libx.so && mkdir -p root/debug/.build-id/ab &&
                 cp inner.debug root/debug/.build-id/ab/cdef0123456789.debug &&
                 mount -t overlay -o lowerdir={tmp_path}/root:/usr/lib none /usr/lib &&
                 exec {STEPS} wait load:{place}/libx.so load:{place}/libx.so wait"""
    target = spawn("unshare", "-m", "sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert target.stdout.readline()
    watching = grouptop.start("--profile", "--format", "json", "-d", "0.05", "-p", target.pid)
    watching.stdout.readline()
    target.stdin.write(b"\n")
    target.stdin.flush()
    names = ({each["name"] for each in json.loads(line)["symbols"] if each["object"] == "libx.so"}
             for line in watching.stdout)
    assert "inside" in next(filter(None, names))


def test_a_program_that_was_replaced_keeps_its_own_names(grouptop, spawn, tmp_path):
    program = Path(shutil.copy(STEPS, tmp_path / "server"))
    target = spawn(program, "wait", "spin:100", "again", stdout=subprocess.PIPE)
    target.stdout.readline()
    library(tmp_path / "new", "newer").rename(program)
    frame = profile(grouptop, "-p", target.pid, "-n", "1", "-d", "0.3")
    assert symbol(frame, "only_spins")["object"] == "server"


def test_a_program_at_a_fixed_address_and_the_vdso(grouptop, tmp_path):
    source = Path(__file__).parents[1] / "workloads/profile_steps.c"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-no-pie", "-o", tmp_path / "fixed", source], check=True)
    stacks = folded(grouptop("--profile", "--format", "folded", "--call-graph", "dwarf", "--", tmp_path / "fixed",
                             "clock:100").check().stdout)
    assert path_share(stacks, "main", "run_step", "reads_clock") > 80
    assert any(each["object"] == "[vdso]" for each in profile(grouptop, "--", STEPS, "clock:50")["symbols"])


def test_jit_names_follow_the_map_and_stay_text(grouptop):
    name = 'Lshop;add "x"\x1b[2J\udcff' + "n" * 100
    for form in ("json", "folded", "text"):
        result = grouptop("--profile", "--summary", "--format", form, "--", STEPS, "jit:" + name, "wait").check()
        Path(f"/tmp/perf-{next(filter(str.isdigit, result.stderr.splitlines()))}.map").unlink()
        assert "\x1b" not in result.stdout and "\udcff" not in result.stdout
        if form == "json":
            assert symbol(result.frames[0], name.replace("\udcff", "\ufffd"))["object"] == "[jit]"
        elif form == "folded":
            assert path_share(folded(result.stdout), 'Lshop:add "x"?[2J?' + "n" * 100) > 50
        else:
            assert 'Lshop;add "x"?[2J?' + "n" * 39 + "... " in result.stdout


def test_templates_keep_their_last_names_in_text(grouptop, tmp_path):
    table = "_ZN3app5TableISt3mapINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt6vectorIiSaIiEESt4lessIS7_" \
            "ESaISt4pairIKS7_SA_EEEE6"
    steps = [f"load:{library(tmp_path / (name + '.so'), table + name + 'Ev')}" for name in ("insert", "lookup")]
    text = grouptop("--profile", "--summary", "--", STEPS, *steps).check().stdout
    assert "\napp::Table<std::map<...> >::insert() " in text and "\napp::Table<std::map<...> >::lookup() " in text


# Runs code of its own making at two addresses, as the steps in its arguments say.
JIT = """
import ctypes, mmap, os, platform, sys, time
loop = bytes.fromhex("000400f1e1ffff54c0035fd6" if platform.machine() == "aarch64" else "48ffcf75fbc3")
memory = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
memory[:len(loop)] = memory[64:64 + len(loop)] = loop
base, path = ctypes.addressof(ctypes.c_char.from_buffer(memory)), f"/tmp/perf-{os.getpid()}.map"
print(path, flush=True)
def run(at):
    end = time.process_time() + 0.25
    while time.process_time() < end:
        ctypes.CFUNCTYPE(None, ctypes.c_long)(base + at)(1000000)
def write(name, at=0, end="\\n", more=""):
    with open(path, "w") as file:
        file.write(f"{more}{base + at:x} {len(loop):x} {name}{end}")
def in_child(work):
    if not os.fork():
        work()
        os._exit(0)
    os.wait()
exec(sys.argv[1])
"""


@pytest.mark.parametrize("steps, names", [
    ("run(0); write('at_exit')", ["at_exit"]),
    ("write('unfinished', end=''); run(0)", ["unfinished"]),
    ("write('first'); run(0); time.sleep(0.2); write('other'); run(0)", ["first", "other"]),
    ("write('first'); run(0); time.sleep(0.2); write('grown', 64, more='1 1 x\\n' * 9); run(64)", ["first", "grown"]),
    ("write('inherited'); in_child(lambda: run(0))", ["inherited"]),
    ("in_child(lambda: in_child(lambda: run(0))); write('inherited_late')", ["inherited_late"]),
])
def test_a_jit_map_is_read_whenever_and_however_it_is_written(grouptop, steps, names):
    result = grouptop("--profile", "--summary", "--format", "json", "-e", "cpu-clock", "--", sys.executable, "-S", "-c",
                      JIT, steps).check()
    Path(next(line for line in result.stderr.splitlines() if line.startswith("/tmp/perf-"))).unlink()
    jit = {each["name"]: each["self"][0] for each in result.frames[0]["symbols"] if each["object"] == "[jit]"}
    assert set(jit) == set(names) and min(jit.values()) > 150e6


def test_a_child_that_was_forked_before_the_start_has_its_parent_s_jit_names(grouptop, spawn):
    target = spawn(sys.executable, "-S", "-c", JIT,
                   "write('old'); in_child(lambda: [print(os.getpid(), flush=True), [run(0) for _ in range(99)]])",
                   stdout=subprocess.PIPE, text=True)
    path, child = (target.stdout.readline().strip() for _ in range(2))
    frame = profile(grouptop, "-p", child, "-n", "1", "-d", "0.2")
    Path(path).unlink()
    assert share(frame, "old", half="self") > 50


def test_unnamed_jit_code_gets_advice(grouptop):
    frame = profile(grouptop, "--", sys.executable, "-S", "-c", JIT, "run(0)")
    assert (frame["symbols"][0]["name"], frame["symbols"][0]["object"]) == ("[unknown]", "[jit]")
    assert any("--perf-basic-prof" in notice for notice in frame["notices"])


@as_root
def test_a_bpf_program_that_is_loaded_later_has_its_name(grouptop):
    frame = profile(grouptop, "--", workload("late_bpf"), "200")
    [name] = [each["name"] for each in frame["symbols"] if each["name"].endswith("_late_prog")]
    assert name.startswith("bpf_prog_") and share(frame, name) > 30


def test_stacks_are_unwound_by_a_debug_frame_that_only_the_debug_file_has(grouptop, tmp_path):
    path = library(tmp_path / "libx.so", "hidden", "-fomit-frame-pointer", "-fno-asynchronous-unwind-tables",
                   "-fno-unwind-tables")
    strip(path, tmp_path / "libx.debug", f"--add-gnu-debuglink={tmp_path}/libx.debug")
    stacks = folded(grouptop("--profile", "--format", "folded", "--call-graph", "dwarf", "--", STEPS,
                             f"load:{path}").check().stdout)
    assert path_share(stacks, "run_step", "run_library", "work", "hidden") > 50


@as_root
def test_an_absolute_link_in_a_chroot_leads_to_the_debug_file_there(grouptop, tmp_path):
    links = tmp_path / "root/usr/lib/debug/.build-id/ab"
    links.mkdir(parents=True)
    subprocess.run(["cc", "-O2", "-g", "-static", "-Wl,--build-id=0xabcdef0123456789", "-o", tmp_path / "root/hot",
                    Path(__file__).parents[1] / "workloads/hot_lines.c"], check=True)
    strip(tmp_path / "root/hot", tmp_path / "root/only-in-there.debug")
    (links / "cdef0123456789.debug").symlink_to("/only-in-there.debug")
    assert share(profile(grouptop, "--", shutil.which("chroot", path="/usr/sbin:/usr/bin"), "root", "/hot", "400"),
                 "two_lines") > 50


def test_folded_stacks_are_utf_8_in_any_locale_and_name_their_programs_on_request(grouptop, tmp_path):
    path = library(tmp_path / "libx.so", "größe")
    command = "; ".join(f"{shutil.copy(STEPS, tmp_path / name)} load:{path}" for name in ("one", "two"))
    for options, programs in ([], set()), (["--comm"], {"one", "two"}):
        stacks = folded(grouptop("--profile", "--format", "folded", *options, "--", "sh", "-c", command,
                                 env={"LC_ALL": "C"}).check().stdout)
        assert path_share(stacks, "größe") > 50
        assert {stack[0] for stack in stacks if "größe" in stack} & {"one", "two"} == programs


def test_debuginfod_without_a_server_says_so(grouptop):
    frame = profile(grouptop, "--debuginfod", "--", STEPS, "spin:10")
    assert any("DEBUGINFOD_URLS" in notice for notice in frame["notices"])
