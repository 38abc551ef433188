"""Dask: a cluster, a stream of orders through it, and one rate limit for all of its workers."""

# mypy: allow-untyped-calls
from __future__ import annotations

import logging
import math
import secrets
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, TypeVar

from gammasmith.bench.extras import require
from gammasmith.errors import GammasmithError
from gammasmith.llm.client import throttle
from gammasmith.llm.providers import resolve_endpoint
from gammasmith.settings import load_settings, public_url
from gammasmith.texts import one_line

CONNECT_SECONDS = 10
WINDOW = 500
"""Orders with the scheduler at once, beyond one a worker. It bounds memory, and lets an adaptive cluster grow."""

Notify = Callable[[str], None]


class Work(Protocol):
    def __call__(self) -> str:
        """Do the work on a worker, keep it on disk, and say in a word how it went."""

    def fail(self, message: str) -> None: ...


W = TypeVar("W", bound=Work)


@dataclass(frozen=True)
class Cluster:
    """`jobs` local workers, or the workers of the scheduler at an address."""

    jobs: int = 1
    scheduler: str | None = None
    rate: float | None = None
    """Calls a minute to one service, from all workers together."""

    def __post_init__(self) -> None:
        require("Running many tasks", "bench", "distributed", "cryptography")
        if self.jobs < 1:
            raise GammasmithError(f"--jobs {self.jobs} would run nothing. Give 1 or more.")
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise GammasmithError(f"--rate {self.rate:g} is no rate. Give the calls a minute, above 0.")

    def run(self, orders: Iterable[W], number: int, shared: Path, notify: Notify) -> Iterator[tuple[W, str]]:
        """Each of the `number` orders with its status, as it ends. Workers must see the folder `shared`."""
        if number:
            with self._client(number) as client:
                if not client.nthreads():
                    notify(f"Waiting for workers to join {self.scheduler}")
                yield from _stream(client, iter(orders), shared)

    @contextmanager
    def _client(self, number: int) -> Iterator[Any]:
        import dask
        from distributed import Client, LocalCluster

        with ExitStack() as stack:
            if self.scheduler:
                where = {"scheduler_file" if self.scheduler.endswith(".json") else "address": self.scheduler}
                if "scheduler_file" in where and not Path(self.scheduler).is_file():
                    raise GammasmithError(f"There is no scheduler file {self.scheduler}. Start the scheduler first.")
                try:
                    client = Client(**where, timeout=CONNECT_SECONDS, set_as_default=False)
                except (OSError, ValueError, TypeError, RuntimeError) as error:
                    raise GammasmithError(
                        f"No Dask scheduler answers at {self.scheduler} ({one_line(str(error), 120)}). "
                        "Start one with `dask scheduler`, or leave out --scheduler."
                    ) from None
            else:
                # Runs are long and uneven, so no worker gets a second one to hold back.
                tuning = {"scheduler.worker-saturation": 1.0, "worker.profile.enabled": False}
                stack.enter_context(dask.config.set({f"distributed.{key}": value for key, value in tuning.items()}))
                # TLS with a throwaway key: without it, any user of this machine could run code on the workers.
                local = LocalCluster(
                    n_workers=min(self.jobs, number), threads_per_worker=1, memory_limit=0,
                    host="127.0.0.1", security=True, protocol="tls://", silence_logs=logging.CRITICAL,
                    dashboard_address="127.0.0.1:0", scheduler_kwargs={"dashboard": False},
                    local_directory=stack.enter_context(tempfile.TemporaryDirectory(prefix="gammasmith-")),
                )  # fmt: skip
                client = Client(stack.enter_context(local), set_as_default=False)
            yield stack.enter_context(client)


def _do(order: Work, shared: Path) -> str:
    if not shared.is_dir():
        raise GammasmithError(f"A worker cannot see {shared}. Put --out on a file system that the workers share.")
    return order()


def _stream(client: Any, orders: Iterator[W], shared: Path) -> Iterator[tuple[W, str]]:
    from distributed import KilledWorker, as_completed

    pending: dict[str, W] = {}
    ended = as_completed(loop=client.loop)

    def submit(number: int) -> None:
        for order in islice(orders, number):
            key = f"gammasmith-{secrets.token_hex(16)}"
            pending[key] = order
            ended.add(client.submit(_do, order, shared, key=key))

    submit(WINDOW + sum(client.nthreads().values()))
    for future in ended:
        order, status = pending.pop(future.key), "error"
        try:
            status = future.result()
        except CancelledError:
            raise GammasmithError("The scheduler is gone. Run the same command again to go on.") from None
        except KilledWorker:
            order.fail("Each worker that took this task died. Give the workers more memory or time.")
        except GammasmithError:
            raise
        except Exception as error:  # one task's crash must not cost the others
            order.fail(f"A worker raised {type(error).__name__}: {one_line(str(error))}. Check its installation.")
        future.release()
        submit(1)
        yield order, status


_next_call: dict[str, float] = {}


def _reserve(service: str, gap: float) -> float:
    """The seconds until the caller's turn. It runs on the scheduler: one clock, and no lock for a kill to strand."""
    now = time.monotonic()
    turn = max(now, _next_call.get(service, now))
    _next_call[service] = turn + gap
    return turn - now


@contextmanager
def rate_limit(flags: Mapping[str, Any], rate: float | None) -> Iterator[None]:
    """On a worker, space the calls to the service that `flags` name."""
    if rate is None or (endpoint := resolve_endpoint(load_settings(**flags))).protocol == "embedded":
        yield
        return
    from importlib import import_module

    from distributed import get_client

    import_module(f"pydantic_ai.models.{endpoint.protocol}")  # now, or it would delay a call into the next turn
    client, service = get_client(), public_url(endpoint.url)
    token = throttle.set(lambda: time.sleep(client.run_on_scheduler(_reserve, service, 60 / rate)))
    try:
        yield
    finally:
        throttle.reset(token)
