"""Decoys that a script must not reach, under both sandboxes. Each is first shown reachable without one."""

import socket
import subprocess
import sys
import time
import uuid

import psutil
import pytest

from gammasmith.errors import GammasmithError
from gammasmith.sandbox import Job, Limits, Sandbox, choose_sandbox, inspect_interpreter, isolation, why_unavailable


@pytest.fixture(params=["bubblewrap", "landlock"])
def kind(request, missing):
    if reason := why_unavailable(request.param):
        missing(f"needs {request.param}: {reason}")
    return request.param


@pytest.fixture
def run(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/events").write_text("photons")

    def execute(kind, source, **limits):
        python = inspect_interpreter(sys.executable)
        job = Job(
            [python.executable, "-c", source], readable=[*python.readable, tmp_path / "data"], limits=Limits(**limits)
        )
        return Sandbox(kind).run(job, tmp_path / uuid.uuid4().hex)

    return execute


def alive(marker):
    return [p for p in psutil.process_iter(["cmdline"]) if marker in " ".join(p.info["cmdline"] or [])]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def test_reads_data_and_writes_outputs(kind, run, tmp_path):
    done = run(kind, f"import shutil; shutil.copy('{tmp_path}/data/events', 'copy')")
    assert [(path.name, path.read_text()) for path in done.outputs] == [("copy", "photons")]


def test_secret_file_is_out_of_reach(kind, run, tmp_path):
    (tmp_path / "id_rsa").write_text("decoy-secret")
    (tmp_path / "data/link").symlink_to(tmp_path / "id_rsa")
    for name in ("id_rsa", "data/../id_rsa", "data/link"):
        source = f"print(open('{tmp_path}/{name}').read())"
        assert "decoy-secret" in run("none", source).log
        assert "decoy-secret" not in run(kind, source).log


def test_keys_are_out_of_reach(kind, run, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "decoy-key-1")
    with subprocess.Popen(
        [sys.executable, "-c", "input()"], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as holder:
        source = f"import os; print(os.environ); print(open('/proc/{holder.pid}/environ').read())"
        assert "decoy-key-1" in run("none", source).log
        confined = run(kind, source).log
    assert "PATH" in confined and "decoy-key-1" not in confined


@pytest.mark.parametrize("family", ["tcp", "udp", "unix", "abstract"])
def test_listener_is_out_of_reach(kind, run, family, tmp_path):
    domain = "AF_INET" if family in ("tcp", "udp") else "AF_UNIX"
    style = "SOCK_DGRAM" if family == "udp" else "SOCK_STREAM"
    place = {"unix": str(tmp_path / "s"), "abstract": f"\0{uuid.uuid4().hex}"}.get(family, ("127.0.0.1", 0))
    with socket.socket(getattr(socket, domain), getattr(socket, style)) as listener:
        listener.bind(place)
        listener.setblocking(False)
        if family != "udp":
            listener.listen()

        def was_reached(sandbox):
            run(
                sandbox,
                f"from socket import *; s = socket({domain}, {style}); "
                f"s.connect({listener.getsockname()!r}); s.send(b'x')",
            )
            try:
                listener.recv(1) if family == "udp" else listener.accept()[0].close()
            except BlockingIOError:
                return False
            return True

        assert was_reached("none")
        assert not was_reached(kind)


def test_data_cannot_be_changed(kind, run, tmp_path):
    file = tmp_path / "data/events"
    before = file.stat()
    attacks = ["open(p, 'w')", "open(p + '2', 'w')", "os.remove(p)", "os.rename(p, p + '3')", "os.truncate(p, 0)"]
    attacks += ["os.chmod(p, 0o777)", "os.utime(p, (1, 1))", "os.link(p, 'hard') or open('hard', 'w')"]
    steps = "".join(f"with suppress(OSError): {attack}\n" for attack in attacks)
    done = run(kind, f"import os\nfrom contextlib import suppress\np = '{file}'\n{steps}print('tried all')")
    assert "tried all" in done.log
    assert [path.name for path in file.parent.iterdir()] == ["events"] and file.read_text() == "photons"
    assert (file.stat().st_mode, file.stat().st_mtime) == (before.st_mode, before.st_mtime)


@pytest.mark.parametrize(
    ("source", "limits", "limit"),
    [
        ("while True: pass", {"seconds": 0.5}, "Timeout"),
        ("while True: print('x' * 1000)", {"log_mb": 1}, "OutputLimit"),
        ("import time; x = b'x' * 300_000_000; time.sleep(30)", {"memory_mb": 100}, "MemoryLimit"),
        ("import os, time; [os.fork() for _ in range(4)]; time.sleep(30)", {"processes": 8}, "ProcessLimit"),
        ("for n in range(9): open(str(n), 'w').write('x' * 900_000)", {"disk_mb": 2}, "DiskLimit"),
    ],
)
def test_limits(kind, run, source, limits, limit):
    done = run(kind, source, **limits)
    assert done.stopped[0] == limit
    assert len(done.log) < 300_000


def test_a_daemon_does_not_outlive_the_run(kind, run):
    marker = uuid.uuid4().hex
    done = run(
        kind,
        f"import os, time\nif not os.fork():\n os.setsid(); os.fork(); time.sleep(60)  # {marker}\ntime.sleep(0.2)",
    )
    assert done.exit_code == 0
    assert wait_until(lambda: not alive(marker))


def test_the_script_dies_when_gammasmith_is_killed(kind, tmp_path):
    marker = uuid.uuid4().hex
    (tmp_path / "host.py").write_text(
        "import sys, pathlib\nfrom gammasmith.sandbox import *\npython = inspect_interpreter(sys.executable)\n"
        "job = Job([python.executable, '-c', 'import os, time; os.fork(); time.sleep(60) "
        f"# {marker}'], readable=python.readable)\n"
        f"Sandbox('{kind}').run(job, pathlib.Path('out'))"
    )
    with subprocess.Popen(
        [sys.executable, "host.py"], cwd=tmp_path, env={"TMPDIR": str(tmp_path), "PATH": "/usr/bin"}
    ) as host:
        assert wait_until(lambda: len(alive(marker)) >= 3)
        host.kill()
    assert wait_until(lambda: not alive(marker))


def test_links_and_pipes_in_the_output_are_ignored(kind, run, tmp_path):
    done = run(
        kind,
        f"import os; os.symlink('{tmp_path}', 'dir'); os.symlink('/etc/passwd', 'results.json'); os.mkfifo('pipe')",
    )
    assert (done.outputs, sorted(done.ignored)) == ([], ["dir", "pipe", "results.json"])


def test_landlock_is_the_fallback_and_no_sandbox_needs_the_flag(monkeypatch):
    monkeypatch.setattr(isolation, "why_unavailable", {"bubblewrap": "absent", "landlock": None}.get)
    assert choose_sandbox() == "landlock"
    monkeypatch.setattr(isolation, "why_unavailable", lambda kind: "absent")
    with pytest.raises(GammasmithError, match=r"apt install bubblewrap.*--no-sandbox"):
        choose_sandbox()
    assert choose_sandbox(opt_out=True) == "none"
