"""Runs programs under py-spy and saves each rank's stacks: python record.py FOLDER PROGRAM.py[:RANKS]...

The frameworks are imported once, and each program runs in a fork, since importing takes longer than sampling.
Each rank is sampled twice at once: as the agent does it, and into a speedscope file with short file names.
"""

import importlib
import multiprocessing
import os
import re
import runpy
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME="lo", HF_HUB_OFFLINE="1", USE_TF="0")

PY_SPY = [str(Path(sys.executable).with_name("py-spy")), "record", "--nonblocking", "--idle", "--subprocesses"]
FORMS = {"txt": ["--format=raw", "--threads", "--full-filenames"], "json": ["--format=speedscope"]}
HEAVY = {"torch": "torch._dynamo", "lightning": "lightning", "transformers": "transformers.trainer", "jax": "jax.numpy"}


def run_rank(program, output, variables):
    os.setsid()
    os.dup2(output, 1)
    # A prompt must wait, so its input never ends.
    sys.stdin = os.fdopen(os.pipe()[0])
    os.environ.update(variables)
    sys.argv, sys.path[0] = [str(program)], str(program.parent)
    runpy.run_path(str(program), run_name="__main__")


def wait_until_warm(program, output, ranks):
    seen = b""
    while seen.count(b"warmed up") < ranks:
        more = select.select([output], [], [], 240)[0] and os.read(output, 65536)
        if not more:
            sys.exit(f"{program.name} did not start")
        seen += more


def sample(folder, program, jobs):
    samplers = [
        subprocess.Popen(
            [*PY_SPY, *options, "-d2", "-r50", f"-p{job.pid}", f"-o{folder}/{program.stem}.{rank}.{suffix}"],
            stdout=subprocess.DEVNULL,
        )
        for rank, job in enumerate(jobs)
        for suffix, options in FORMS.items()
    ]
    return {sampler.wait() for sampler in samplers} == {0}


def record(folder, program, ranks):
    output, write_end = os.pipe()
    shared = {"WORLD_SIZE": str(ranks), "RENDEZVOUS": f"file://{folder}/{program.stem}.store", "TMPDIR": str(folder)}
    context = multiprocessing.get_context("fork")
    jobs = [
        context.Process(target=run_rank, args=(program, write_end, {**shared, "RANK": str(rank)}))
        for rank in range(ranks)
    ]
    for job in jobs:
        job.start()
    os.close(write_end)
    try:
        wait_until_warm(program, output, ranks)
        time.sleep(0.2)
        # Without pausing a program, py-spy now and then fails to find its interpreter.
        if not any(sample(folder, program, jobs) for _ in range(2)):
            sys.exit(f"py-spy could not sample {program.name}")
    finally:
        for job in jobs:
            if job.is_alive():
                os.killpg(job.pid, signal.SIGKILL)
            job.join()
        os.close(output)


def main(folder, *arguments):
    for path, _, ranks in (argument.partition(":") for argument in arguments):
        program = Path(path).resolve()
        for name in set(re.findall(r"^(?:import|from) (\w+)", program.read_text(), re.MULTILINE)) & set(HEAVY):
            importlib.import_module(HEAVY[name])
        record(Path(folder).resolve(), program, int(ranks or 1))


if __name__ == "__main__":
    main(*sys.argv[1:])
