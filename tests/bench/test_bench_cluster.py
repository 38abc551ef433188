import csv
import json
import re
import socket
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

import pytest
from bench_helpers import line, script, write_suite
from distributed import Client

from gammasmith.bench import cluster
from gammasmith.errors import GammasmithError


@pytest.fixture
def dask(tmp_path):
    """A scheduler and two workers, each a process of its own, started as a user would."""
    file, workers = tmp_path / "scheduler.json", {}
    common = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(kind, *arguments):
            command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *common, *arguments]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        for _ in range(2):
            worker = start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path)
            workers[worker.pid] = worker
        client = stack.enter_context(Client(scheduler_file=str(file), timeout=120, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


@pytest.mark.slow
def test_a_killed_worker_costs_no_task(dask, server, cli, tmp_path):
    client, workers = dask
    out, names, asked, killed = tmp_path / "out", list("abcdef"), [], []
    server.scripts(script())

    class Watching(list):
        def append(self, request):
            """Kill the worker that makes the third call, while it waits for the reply."""
            asked.append(name := re.search(r"Sum (\w)", request["messages"][-1]["content"])[1])
            if len(asked) >= 3 and not killed:
                killed.append(name)
                (run,) = out.glob(f"runs/*/{name}/1/run.json")
                workers[json.loads(run.read_text())["process"]["pid"]].kill()

    server.requests = Watching()
    (tmp_path / "data").mkdir()
    done = cli(
        "bench", "run", write_suite(tmp_path, *map(line, names)), "--out", out, "--data", tmp_path / "data",
        "--system", "direct", "--model", "openai:scripted", "--base-url", server.url, "--rate", 6000,
        "--scheduler", client.scheduler.address, "--json",
    )  # fmt: skip
    assert (done.returncode, done.json["tasks"], done.json["solved"], done.json["silently_wrong"]) == (0, 6, 6, 0)
    assert [row["task"] for row in csv.DictReader((out / "scores.csv").open())] == names
    assert Counter(asked) == Counter([*names, *killed]) and len(client.nthreads()) == 1
    # Both workers took their turns from the scheduler's one account.
    assert client.run_on_scheduler(lambda: list(sys.modules["gammasmith.bench.cluster"]._next_call)) == [server.url]


def test_turns_are_spaced_for_each_service(monkeypatch):
    monkeypatch.setattr(cluster.time, "monotonic", lambda: 100.0)
    monkeypatch.setattr(cluster, "_next_call", {"idle": 40.0})
    assert [cluster._reserve(service, 2) for service in ("a", "a", "b", "a", "idle", "idle")] == [0, 2, 0, 4, 0, 2]


def test_an_absent_scheduler_gets_one_line(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{closed.getsockname()[1]}", "nonsense://", str(tmp_path / "no.json")):
            with pytest.raises(GammasmithError, match="scheduler"):
                list(cluster.Cluster(scheduler=address).run([], 1, tmp_path, print))


@pytest.mark.parametrize("fields", [{"jobs": 0}, {"rate": 0}, {"rate": float("nan")}])
def test_bad_numbers(fields):
    with pytest.raises(GammasmithError, match=f"--{next(iter(fields))}"):
        cluster.Cluster(**fields)


@pytest.mark.slow
def test_a_batch_over_sources_on_local_workers(hess, cli, tmp_path):
    (tmp_path / "sources.csv").write_text("Name;Note\r\nCrab Nebula;=1+1\r\nMSH 15-52;\r\nMrk 501;\r\n")
    arguments = [
        "ask",
        "How many observations of {name} are there? Report n_runs.",
        "--batch",
        tmp_path / "sources.csv",
    ]
    arguments += ["--out", tmp_path / "out", "--jobs", 2]
    done = cli(*arguments, "--json")
    assert (done.returncode, done.json["counts"]) == (1, {"passed": 2, "refused": 1})
    with open(done.json["table"]) as table:
        rows = [(row["Name"], row["Note"], row["n_runs"]) for row in csv.DictReader(table)]
    assert rows == [("Crab Nebula", "'=1+1", "4"), ("MSH 15-52", "", "20"), ("Mrk 501", "", "")]
    assert "0 of 3 requests to do" in cli(*arguments).stderr


@pytest.mark.parametrize("kind", ["SLURMCluster", "HTCondorCluster"])
def test_the_recipes_in_the_docs_make_job_scripts(kind, request, tmp_path, monkeypatch):
    import dask_jobqueue

    page = (request.config.rootpath / "docs/clusters.md").read_text()
    call = re.search(rf"{kind}\(.*?\n\)", page, re.DOTALL)[0]
    monkeypatch.chdir(tmp_path)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
    call = call.removesuffix(")") + "scheduler_options=local)"
    with eval(call, {kind: getattr(dask_jobqueue, kind), "local": local}) as queue:
        assert "--nthreads 1" in queue.job_script()
