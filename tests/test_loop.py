"""The loop and the run folder, with a scripted model and scripts that need no Gammapy."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import gammasmith
from gammasmith.errors import GammasmithError
from gammasmith.runs import list_runs, open_run

REQUEST = "Add up the sizes of the data files. Report total_size."
GOOD = """import json, os, pathlib
sizes = [len(path.read_bytes()) for path in pathlib.Path(os.environ["PHOTON_STORAGE"]).iterdir()]
json.dump({"total_size": sum(sizes)}, open("results.json", "w"))"""


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a.txt").write_text("1234567")
    return tmp_path / "data"


@pytest.fixture
def ask(server, data):
    def run(*scripts, request=REQUEST, **options):
        if scripts:
            server.scripts(*scripts)
        return gammasmith.ask(request, **{"data": data, **server.options, "without": "grounding", **options})

    return run


def test_a_crash_is_summarised_and_repaired(ask, server):
    result = ask("x = 1\ny = {}['absent']", GOOD)
    assert (result.status, result.route, result.attempts, result.usage.calls) == ("passed", "code", 2, 2)
    assert result.results["total_size"].value == 7
    assert "KeyError at line 2" in server.prompt(1) and "y = {}['absent']" in server.prompt(1)
    assert REQUEST in server.prompt(1)[-300:]  # last, where a short context keeps it
    folder = Path(result.run_dir)
    for name in ("prompt.md", "reply.md", "analysis.py", "log.txt", "attempt.json"):
        assert (folder / "attempts/1" / name).exists() and (folder / "attempts/2" / name).exists()
    provenance = json.loads((folder / "provenance.json").read_text())
    assert list(provenance["checksums"]) == ["a.txt"] and provenance["versions"]["gammapy"]


@pytest.mark.parametrize(
    ("request_text", "entry", "check"),
    [
        (REQUEST, "{'other': n}", "result.missing"),
        (REQUEST, "{'total_size': n * float('nan')}", "result.not-finite"),
        (REQUEST, "{'total_size': 7}", "report.typed-in"),
        (REQUEST, "[n]", "result.missing"),
        ("Do something odd. Report livetime (h).", "{'livetime': {'value': n, 'unit': 'deg'}}", "result.unit"),
        ("Do something odd. Report dec (deg).", "{'dec': 100 * n}", "result.range"),
        ("Do something odd, saved as odd.png. Report total_size.", "{'total_size': n}", "output.missing-file"),
    ],
)
def test_an_objection_feeds_the_repair(ask, server, request_text, entry, check):
    script = f"import json, os\nn = len(os.listdir())\njson.dump({entry}, open('results.json', 'w'))"
    result = ask(script, request=request_text, attempts=2)
    assert (result.status, result.attempts, result.exit_code) == ("suspect", 2, 1)
    assert check in [finding.check for finding in result.findings if finding.severity == "error"]
    assert check in server.prompt(1)


def test_results_come_in_the_requested_unit(ask):
    script = (
        "import json, os\njson.dump({'livetime': {'value': 90 * len(os.listdir()), 'unit': 'min'}}, "
        "open('results.json', 'w'))"
    )
    assert str(ask(script, request="Do something odd. Report livetime (h).").results["livetime"]) == "1.5 h"


def test_a_script_that_ran_is_kept_over_a_later_crash(ask):
    result = ask("print('no results')", "1 / 0", attempts=2)
    assert result.status == "suspect" and "no results" in Path(result.script).read_text()


def test_a_cut_off_reply_is_never_run(ask, server):
    server.replies = [(200, server.completion(f"```python\n{GOOD}\n```", finish="length"))]
    result = ask(attempts=2)
    assert (result.status, result.script, result.seconds.script) == ("failed", None, 0)
    assert "cut off" in result.message


def test_the_model_may_refuse(ask, server):
    server.replies = ["REFUSE: there are no such data."]
    assert ask().status == "refused"


@pytest.mark.parametrize(
    ("script", "cause"), [("\nwhile True: pass", "Timeout"), ("\nwhile True: print('x' * 9999)", "OutputLimit")]
)
def test_a_runaway_script_is_stopped_and_the_run_kept(ask, script, cause):
    result = ask(script, attempts=1, timeout=2 if cause == "Timeout" else 60)
    assert result.status == "failed" and cause in result.message
    assert open_run(result.run_dir).status == "failed"


def test_a_model_that_writes_no_code_ends_failed(ask, server):
    result = ask(GOOD, writes_code=False)
    assert result.status == "failed" and "sizes" in result.message and "--model" in result.message
    assert server.requests == []
    assert ask(GOOD, writes_code=False, route="code").status == "passed"


def test_a_key_reaches_no_file_of_the_run(ask, server):
    key = "decoy-key-0123456789"
    result = ask(f"import os\nprint(os.environ, '{key}')\n{GOOD}", request=f"My key is {key}. {REQUEST}", api_key=key)
    assert result.status == "passed" and server.headers[0]["authorization"] == f"Bearer {key}"
    assert not [
        path for path in Path(result.run_dir).rglob("*") if path.is_file() and key.encode() in path.read_bytes()
    ]


def test_outputs_cannot_replace_the_files_of_the_run(ask):
    result = ask(f"{GOOD}\nopen('result.json', 'w').write('forged')\nos.symlink('/etc/passwd', 'plot.png')")
    assert open_run(result.run_dir).result == result
    assert [finding.check for finding in result.findings] == ["output.ignored"]


def test_markup_stays_text_in_the_report(ask):
    result = ask(f"{GOOD}\n# </pre><script>alert(1)</script>", request=f"<img src=x onerror=alert(1)> {REQUEST}")
    page = Path(result.report).read_text()
    assert "<script" not in page and "<img src=x" not in page and "&lt;script&gt;" in page


def test_replay_needs_no_model_and_notices_changed_data(ask, server, data):
    stored = ask(GOOD)
    assert gammasmith.replay(stored.run_dir).results == stored.results
    (data / "a.txt").write_text("123")
    again = gammasmith.replay(stored.run_dir)
    assert again.status == "suspect" and {f.check for f in again.findings} == {"replay.differs", "replay.data-changed"}
    assert len(server.requests) == 1


def test_a_follow_up_starts_from_the_earlier_script(ask, server):
    first = ask(GOOD)
    assert ask(GOOD, request="now count twice", from_run=first.run_dir, data=None).status == "passed"
    assert all(text in server.prompt(1) for text in (GOOD, REQUEST, "now count twice"))


def test_a_run_folder_is_never_overwritten_and_can_be_moved(ask, tmp_path):
    assert ask(GOOD, out=tmp_path / "run").run_dir == str(tmp_path / "run")
    assert "--out" in ask(GOOD, out=tmp_path / "run").message
    assert [run.path.name for run in list_runs()] == ["run"]
    shutil.move(tmp_path / "run", tmp_path / "moved")
    assert Path(open_run(tmp_path / "moved").result.script).exists()
    (tmp_path / "moved/run.json").write_text('{"format": 99}')
    with pytest.raises(GammasmithError, match="Upgrade"):
        open_run(tmp_path / "moved")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_run_is_whole_after_an_interrupt(server, data, tmp_path, cli, how):
    server.scripts("import time; time.sleep(60)")
    command = [sys.executable, "-m", "gammasmith", "ask", REQUEST, "--data", data, "--out", tmp_path / "run"]
    command += ["--model", "openai:x", "--base-url", server.url, "--without", "grounding"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "run/attempts/1/analysis.py").exists() and process.poll() is None:
            time.sleep(0.05)
        assert open_run(tmp_path / "run").status == "running"
        process.send_signal(how)
        assert "Traceback" not in process.communicate()[1]
    assert cli("runs", "list", "--json").json["runs"][0]["status"] == "interrupted"
    assert "running the script" in cli("runs", "show", "last").stdout
    assert "sleep" in open_run("last").script()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", "  "], "empty"),
        (["ask", "x" * 8001], "limit is 8000"),
        (["ask", "Crab", "--data", "/no/such/folder"], "does not exist"),
        (["ask", "Crab", "--data", "/"], "home folder"),
        (["ask", "Crab", "--route", "scenic"], "route"),
        (["ask", "Crab", "--python", "/bin/true"], "not a working Python"),
        (["ask", "Crab", "--from", "nowhere"], "no run"),
        (["ask", "Crab", "--waive", "fit.at-limt=why"], "fit.at-limit"),
        (["ask", "Crab", "--colour"], "No such option"),
        (["check", "absent.py"], "not a file"),
    ],
)
def test_wrong_usage_is_one_json_object(cli, arguments, cause):
    done = cli(*arguments, "--json")
    assert (done.returncode, done.json["status"], done.json["format"]) == (2, "error", 1)
    assert cause in done.json["message"] and list_runs() == []


def test_doctor_says_what_is_in_force(cli):
    healthy = cli("doctor", "--json")
    assert healthy.returncode == 0 and "no network" in healthy.json["items"]["sandbox"]["message"]
    broken = cli("doctor", "--model", "anthropic:x")
    assert broken.returncode == 2 and "ANTHROPIC_API_KEY" in broken.stdout
