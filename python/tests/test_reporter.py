import getpass
import pickle
import socket
import subprocess
import sys
import threading
import types

import pytest
from conftest import eventually


def test_sends_running_totals_with_the_token(gpu_waste, service):
    gpu_waste.configure(workload="sft", parameters=7e9, flops_per_step=1e12)
    for _ in range(3):
        gpu_waste.count(samples=2, tokens=10, padding=30)
        gpu_waste.step(samples=2, tokens=10, padding=30)
    gpu_waste.step(samples=4, tokens=500, padding=0, discarded=True)
    gpu_waste.close()
    expected = {"steps": 3, "discardedSteps": 1, "samples": 12, "realTokens": 60, "paddingTokens": 180}
    expected.update(workload="sft", parameters=7_000_000_000, flopsPerStep=1e12)
    expected.update(path="/v1/progress", authorization="Bearer secret")
    assert {name: service.last_post()[name] for name in expected} == expected


def test_splits_time_into_phases(gpu_waste, service, clock):
    def slow_loader():
        for batch in range(4):
            clock.advance(2)
            yield batch

    for batch in gpu_waste.batches(slow_loader()):
        clock.advance(1)
        with gpu_waste.timing("communication"):
            clock.advance(0.5)
        gpu_waste.step()
        if batch == 1:
            with gpu_waste.timing("checkpoint"):
                clock.advance(10)
            with gpu_waste.timing("evaluation"):
                list(gpu_waste.batches(slow_loader()))
    gpu_waste.close()
    last = service.last_post()
    phases = [last[f"{name}Seconds"] for name in ("input", "communication", "checkpoint", "evaluation", "elapsed")]
    assert phases == [8, 2, 10, 8, 32]
    assert [seconds for post in service.posts for seconds in post["stepSeconds"]] == [3.5] * 3


def test_a_timed_loader_serves_every_epoch(gpu_waste):
    loader = gpu_waste.batches(range(10))
    assert [sum(1 for _ in loader) for _ in range(3)] == [10, 10, 10]
    assert (len(loader), loader[3], loader.stop) == (10, 3, 10)
    assert list(pickle.loads(pickle.dumps(loader))) == list(range(10))


def test_a_timed_loader_passes_on_its_attributes_and_claims_no_length(gpu_waste):
    class Stream:
        epoch = 0

        def __iter__(self):
            return iter([self.epoch])

    loader = gpu_waste.batches(Stream())
    loader.epoch = 3
    assert loader and list(loader) == [3]
    assert not hasattr(loader, "__len__")


def test_a_loop_goes_on_where_next_stopped(gpu_waste):
    loader = gpu_waste.batches([1, 2, 3, 4])
    assert (next(loader), next(loader), list(loader), list(loader)) == (1, 2, [3, 4], [1, 2, 3, 4])
    assert [next(loader, None) for _ in range(6)] == [1, 2, 3, 4, None, None]
    assert list(loader) == [1, 2, 3, 4]


def test_keeps_posting_while_no_step_comes(gpu_waste, service, clock):
    gpu_waste.step()
    with gpu_waste.timing("evaluation"):
        clock.advance(600)
        post = eventually(lambda: next((post for post in service.posts if post["elapsedSeconds"] == 600), None))
    assert (post["steps"], post["evaluationSeconds"], post["done"]) == (1, 600, False)


@pytest.mark.parametrize(
    ("env", "job"),
    [
        ({"SLURM_JOB_ID": "4821"}, "4821"),
        ({"SLURM_JOB_ID": "4829", "SLURM_ARRAY_JOB_ID": "4821", "SLURM_ARRAY_TASK_ID": "7"}, "4821_7"),
        ({"SLURM_JOB_ID": "4821", "KUBERNETES_SERVICE_HOST": "x"}, "4821"),
        ({"KUBERNETES_SERVICE_HOST": "x", "POD_NAMESPACE": "team1", "POD_NAME": "train-0"}, "team1/train-0"),
        ({"SLURM_JOB_ID": "4821", "GPU_WASTE_JOB": "mine"}, "mine"),
        ({}, f"{getpass.getuser()}@{socket.gethostname()}"),
    ],
)
def test_finds_its_job(gpu_waste, service, monkeypatch, env, job):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    gpu_waste.step()
    assert eventually(lambda: service.posts)[0]["job"] == job


@pytest.mark.parametrize(("data_parallel", "samples"), [(0, 32), (2, 8)])
def test_rank_zero_speaks_for_all(gpu_waste, service, monkeypatch, data_parallel, samples):
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "8")
    gpu_waste.configure(data_parallel=data_parallel)
    gpu_waste.step(samples=4)
    gpu_waste.close()
    assert (service.last_post()["steps"], service.last_post()["samples"]) == (1, samples)


def test_other_ranks_send_nothing(gpu_waste, service, monkeypatch):
    monkeypatch.setenv("SLURM_PROCID", "3")
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "8")
    gpu_waste.step(samples=4)
    gpu_waste._reporter().sender.join()
    assert service.posts == []


def test_never_waits_for_a_count_on_a_gpu(gpu_waste, service, monkeypatch):
    copied = threading.Event()

    class OnGpu:
        device = types.SimpleNamespace(type="cuda")

        def detach(self):
            return self

        def to(self, _device, non_blocking):
            assert non_blocking
            return self

        def __float__(self):
            return 7.0 if copied.is_set() else 1e9

    event = types.SimpleNamespace(record=lambda _: None, query=copied.is_set)
    cuda = types.SimpleNamespace(Event=lambda: event, current_stream=lambda _: None)
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(cuda=cuda))
    gpu_waste.step(tokens=OnGpu())
    copied.set()
    gpu_waste.step(tokens=1)
    gpu_waste.close()
    assert service.last_post()["realTokens"] == 8


@pytest.fixture
def queue(clock, monkeypatch):
    """Stands in for the second of two GPUs, which has kernels to run `until` a time."""
    queue = types.SimpleNamespace(until=0.0, is_capturing=False)

    def make_event(enable_timing):
        event = types.SimpleNamespace(query=lambda: event.at <= clock.now)
        event.record = lambda stream: setattr(event, "at", max(clock.now, stream.until))
        event.elapsed_time = lambda end: 1000 * (end.at - event.at)
        return event

    cuda = types.SimpleNamespace(
        Event=make_event,
        is_initialized=lambda: True,
        device_count=lambda: 2,
        memory_reserved=lambda gpu: gpu * 2**30,
        current_stream={1: queue}.get,
        is_current_stream_capturing=lambda: queue.is_capturing,
    )
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(cuda=cuda))
    return queue


@pytest.mark.parametrize(("queued", "is_capturing", "seconds"), [(9, False, 0), (2, False, 3), (9, True, 5)])
def test_a_wait_for_input_counts_once_the_gpu_has_run_out_of_work(
    gpu_waste, service, clock, queue, queued, is_capturing, seconds
):
    gpu_waste.step()
    queue.until, queue.is_capturing = queued, is_capturing
    with gpu_waste.timing("input"):
        clock.advance(5)
    clock.advance(10)
    gpu_waste.step()
    gpu_waste.close()
    assert service.last_post()["inputSeconds"] == seconds


def test_communication_counts_though_its_call_returns_at_once(gpu_waste, service, clock, queue):
    gpu_waste.step()
    with gpu_waste.timing("communication"):
        queue.until = 4
    gpu_waste.step()
    clock.advance(10)
    gpu_waste.step()
    gpu_waste.close()
    assert service.last_post()["communicationSeconds"] == 4


def test_a_long_wait_for_input_is_reported_before_it_ends(gpu_waste, service, clock, queue):
    gpu_waste.step()
    with gpu_waste.timing("input"):
        clock.advance(100)
        eventually(lambda: any(post.get("inputSeconds") == 100 for post in service.posts))
        clock.advance(20)
    gpu_waste.step()
    gpu_waste.close()
    assert service.last_post()["inputSeconds"] == 120


def test_bad_counts_are_left_out_with_a_warning(gpu_waste, service, caplog):
    for wrong in (-1, float("nan"), float("inf"), "many", object()):
        gpu_waste.step(samples=wrong)
    gpu_waste.step(sampels=3)
    gpu_waste.configure(parameters="big")
    with gpu_waste.timing("lunch"):
        gpu_waste.step(samples=2)
    gpu_waste.close()
    assert (service.last_post()["steps"], service.last_post()["samples"]) == (7, 2)
    for words in ("negative or not finite", "sampels", "'lunch' is not a phase"):
        assert caplog.text.count(words) == 1


def test_the_loops_own_errors_pass_through(gpu_waste):
    with pytest.raises(ZeroDivisionError):
        list(gpu_waste.batches(1 / number for number in (1, 0)))


def test_tells_of_a_lasting_refusal_once_and_loses_nothing(gpu_waste, service, caplog):
    service.answer = (403, {"error": "job 7 is not yours"})
    gpu_waste.step(samples=1)
    eventually(lambda: len(service.posts) > 6)
    service.answer = (200, {})
    gpu_waste.step(samples=1)
    gpu_waste.close()
    assert service.last_post()["samples"] == 2
    assert caplog.text.count("job 7 is not yours") == 1


def test_says_what_to_set(gpu_waste, monkeypatch, caplog):
    monkeypatch.delenv("GPU_WASTE_TOKEN")
    gpu_waste.step()
    eventually(lambda: "GPU_WASTE_TOKEN from `/gpu-waste token`" in caplog.text)


def test_reads_a_token_file_as_windows_saves_it(gpu_waste, service, monkeypatch, tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbffrom-file\r\n")
    monkeypatch.setenv("GPU_WASTE_TOKEN_FILE", str(tmp_path / "token"))
    gpu_waste.step()
    assert eventually(lambda: service.posts)[0]["authorization"] == "Bearer from-file"


def test_the_loop_goes_on_while_the_service_hangs(gpu_waste, service):
    service.answering.clear()
    gpu_waste.step()
    eventually(lambda: service.posts)
    for _ in range(5000):
        gpu_waste.step(samples=1)
    gpu_waste.close()
    service.answering.set()
    assert service.last_post()["steps"] == 5001


def test_a_script_sends_its_last_steps_as_it_exits(service, monkeypatch):
    monkeypatch.setenv("GPU_WASTE_EVERY", "3600")
    script = "import gpu_waste\ngpu_waste._EXIT_WAIT = 60\nfor _ in range(9): gpu_waste.step()"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert (service.last_post()["steps"], done.stderr) == (9, b"")
