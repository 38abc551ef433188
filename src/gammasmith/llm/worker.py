"""Answers chat requests, one JSON object a line: `python worker.py MODEL.gguf CONTEXT FOLDER`."""

import json
import os
import sys
import threading
import time


def _die_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def main() -> None:
    import psutil
    import xllamacpp

    threading.Thread(target=_die_with, args=(os.getppid(),), daemon=True).start()
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # llama.cpp prints to standard output
    cores = psutil.cpu_count(logical=False) or 2
    if hasattr(os, "sched_getaffinity"):
        usable = len(os.sched_getaffinity(0))
        cores = usable if usable <= 4 else min(cores, usable)

    params = xllamacpp.CommonParams()
    params.model.path = sys.argv[1]
    params.n_ctx = int(sys.argv[2])
    params.n_parallel = 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = cores
    params.warmup = params.fit_params = False
    params.cache_ram_mib = 0
    # llama.cpp always serves HTTP. A socket in a private folder keeps other users out.
    params.hostnames = [os.path.join(sys.argv[3], f"{os.getpid()}.sock")]
    server = xllamacpp.Server(params)
    for line in sys.stdin:
        try:
            answer = server.handle_chat_completions(json.loads(line))
        except RuntimeError as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), file=answers, flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
