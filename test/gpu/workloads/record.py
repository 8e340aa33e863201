"""Records workloads on an idle GPU with the agent, nvidia-smi and py-spy, each once it has warmed up.

python record.py FOLDER [--seconds 20] [WORKLOAD...]
"""

import argparse
import gzip
import json
import os
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path

# A library that asks whether there is a GPU would otherwise start CUDA, which no fork could then use.
os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"

import assorted
import collective
import encoders
import in_jax
import language
import numerics
import offloading
import saving
import science
import serving
import small
import vision
import without_framework

WORKLOADS = {
    workload.__name__: workload
    for workload in [
        language.gpt_bf16,
        language.gpt_fp32,
        language.gpt_fp32_long,
        language.gpt_tf32,
        language.gpt_one_short_sequence,
        language.gpt_between_sleeps,
        language.gpt_offloaded,
        language.generate_one_prompt,
        language.decode_in_graph,
        language.model_left_loaded,
        language.llama_with_adapters,
        language.llama_long_prompt,
        offloading.llama_streamed_from_host,
        offloading.llama_streamed_large_batch,
        offloading.llama_streamed_ahead,
        offloading.llama_resident,
        offloading.llama_under_accelerate,
        offloading.gpt_activations_on_host,
        offloading.copies_within_the_card,
        vision.resnet_no_workers,
        vision.resnet_one_worker,
        vision.resnet_many_workers,
        vision.resnet_default_precision,
        vision.resnet_fp32,
        vision.resnet_on_large_frames,
        vision.resnet_fp32_few_workers,
        encoders.vit_fp16,
        encoders.vit_fp32,
        encoders.convnext_bf16,
        encoders.mobilenet_bf16,
        encoders.vit_with_prefetched_frames,
        encoders.vit_saved_every_step,
        encoders.bert_fp16,
        encoders.bert_fp32,
        encoders.bert_one_sentence,
        encoders.bert_tokenised_in_loop,
        encoders.bert_left_on_cpu,
        in_jax.jax_compiled,
        in_jax.jax_not_compiled,
        small.mlp_eager,
        small.mlp_compiled,
        small.lstm_long_sequence,
        small.tiny_kernels_in_graph,
        small.lstm_between_sleeps,
        small.experts_in_python_loop,
        small.policy_with_cpu_environments,
        small.one_long_kernel,
        small.resnet_one_image,
        small.resnet_four_images,
        small.resnet_many_images,
        small.resnet_four_images_thrice,
        small.resnet_four_images_thrice_under_mps,
        small.mlp_eager_thrice,
        numerics.heat_stencil,
        numerics.fp64_products,
        numerics.embedding_tables,
        numerics.sorted_keys,
        numerics.graph_messages,
        numerics.spectral_filter,
        numerics.sparse_power_iteration,
        numerics.nearest_neighbours,
        numerics.gravity_in_fp32,
        serving.server_with_few_requests,
        serving.server_with_few_prompts,
        serving.server_that_polls,
        serving.server_with_steady_requests,
        serving.server_under_load,
        serving.server_limited_by_resnet_launches,
        serving.server_limited_by_launches,
        serving.server_limited_by_tokenising,
        serving.trainer_with_metrics_port,
        saving.writing_checkpoint,
        saving.gpt_saved_in_background,
        science.gaussian_process_fp64,
        science.gaussian_process_fp32,
        science.gaussian_process_trained,
        science.least_squares,
        science.eigenvalues,
        science.random_walks,
        science.integer_hashes,
        science.particle_pairs,
        science.graph_convolutions,
        science.neural_ode,
        assorted.t5_bf16,
        assorted.whisper_bf16,
        assorted.segmentation_bf16,
        assorted.wide_mlp_fp32,
        assorted.fp8_products,
        assorted.int8_products,
        assorted.generate_many_prompts,
        without_framework.image_filter,
        without_framework.cupy_cholesky,
        without_framework.fractal,
        collective.nccl_wait,
        collective.nccl_wait_8_channels,
        collective.nccl_wait_32_channels,
        collective.nccl_wait_in_ll,
        collective.nccl_wait_in_ll128,
        collective.nccl_slow_exchange,
        collective.nccl_small_exchanges,
    ]
}
QUERY = "timestamp,index,name,utilization.gpu,memory.used,memory.total,power.draw,power.limit"
SAMPLING = "--nonblocking --idle --subprocesses --threads --full-filenames --rate 20 --format raw"
WARM_UP_SECONDS = 1.5
LONGEST_START_SECONDS = 60


def items_per_second(steps, seconds):
    items, started = 0, time.monotonic()
    while time.monotonic() - started < seconds:
        items += next(steps)
    return items / (time.monotonic() - started)


def work(workload, seconds, pipe):
    """Says when it has warmed up, and later how fast it went. It goes on until it is killed."""
    steps = workload()
    next(steps)
    items_per_second(steps, WARM_UP_SECONDS)
    print("warm", file=pipe, flush=True)
    print(items_per_second(steps, seconds), file=pipe, flush=True)
    items_per_second(steps, LONGEST_START_SECONDS)


def record(name, seconds, folder):
    """A fork starts without importing the frameworks again, and gives all of the GPU's memory back when it ends."""
    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        os.setsid()
        try:
            work(WORKLOADS[name], seconds, os.fdopen(writing, "w"))
        except BaseException:
            traceback.print_exc()
        os.killpg(0, signal.SIGKILL)
    os.close(writing)
    signal.signal(signal.SIGALRM, lambda *_: os.killpg(pid, signal.SIGKILL))
    signal.alarm(seconds + LONGEST_START_SECONDS)
    pipe = os.fdopen(reading)
    reports, log, stacks = files = [folder / f"{name}.{suffix}" for suffix in ("jsonl", "csv", "stacks")]
    pace = ""
    if pipe.readline():
        agent = ["gpu-waste-agent", "record", reports, "--node", "gpu01", "--report-interval", "1s"]
        smi = ["nvidia-smi", f"--query-gpu={QUERY}", "--format=csv", "-lms", "200", "-f", log]
        spy = ["py-spy", "record", "--pid", str(pid), *SAMPLING.split(), "-o", stacks]
        recorders = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in (agent, smi, spy)]
        pace = pipe.readline()
        for recorder in recorders:
            recorder.send_signal(signal.SIGINT)
            recorder.wait()
        for file in filter(Path.exists, files):
            Path(f"{file}.gz").write_bytes(gzip.compress(file.read_bytes(), mtime=0))
            file.unlink()
    signal.alarm(0)
    os.killpg(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    return float(pace) if pace else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--seconds", type=int, default=20)
    options = parser.parse_intermixed_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {', '.join(sorted(unknown))}")
    options.folder.mkdir(parents=True, exist_ok=True)
    file = options.folder / "items-per-second.json"
    paces = json.loads(file.read_text()) if file.exists() else {}
    failed = []
    for name in options.workloads or WORKLOADS:
        pace = record(name, options.seconds, options.folder)
        print(f"{name}: {'failed' if pace is None else f'{pace:.1f} items a second'}", flush=True)
        if pace is None:
            failed.append(name)
        else:
            paces[name] = round(pace, 1)
            file.write_text(json.dumps(paces, indent=2) + "\n")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
