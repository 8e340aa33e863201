"""What only a GPU can show of the reporter and of the lines to paste. Run `pytest python/tests/on_cuda.py` on one."""

import subprocess
import sys
import time
from pathlib import Path

import lightning
import pytest
import torch
import transformers
import yaml
from lightning.pytorch.plugins.environments import LightningEnvironment

sys.path.insert(0, str(Path(__file__).parent / "pastes"))

import with_pytorch
from runner import Paste

RULES = Path(__file__).parents[2] / "rules"
BILLIONS_OF_CYCLES = 4 * 10**9


def fixes_of(rule):
    return yaml.safe_load((RULES / f"{rule}.yaml").read_text())["fixes"]


def paste_of(rule, test):
    return Paste(next(fix["paste"] for fix in fixes_of(rule) if fix.get("test") == f"pytorch/{test}"), {})


@pytest.fixture
def model():
    return with_pytorch.Model().cuda()


@pytest.fixture
def batch():
    return torch.ones(3, 4, device="cuda")


def test_the_reporter_counts_tokens_without_waiting_for_queued_kernels(gpu_waste, service):
    padded = {"attention_mask": torch.tensor([[1, 1, 1, 0], [1, 1, 0, 0]], device="cuda")}
    # CUDA waits when it first loads a kernel or pins memory.
    gpu_waste.step(padded)
    torch.cuda.synchronize()
    torch.cuda._sleep(BILLIONS_OF_CYCLES)
    for _ in range(20):
        gpu_waste.step(padded)
    assert not torch.cuda.current_stream().query()
    torch.cuda.synchronize()
    gpu_waste.step(tokens=0)
    gpu_waste.close()
    assert [service.last_post()[name] for name in ("samples", "realTokens", "paddingTokens")] == [42, 105, 63]


ROW = dict.fromkeys(("input_ids", "labels"), torch.arange(1024))
STEPS, BATCH = 25, 16


def gpt():
    """A step takes about 0.16 s on an H100."""
    with torch.device("cuda"):
        return transformers.GPT2LMHeadModel(transformers.GPT2Config(n_embd=1024, n_head=16, use_cache=False))


def train_with_lightning(gpu_waste, collate, _folder):
    class Module(lightning.LightningModule):
        def training_step(self, batch):
            return self.model(**batch).loss

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters(), 1e-5, fused=True)

    module = Module()
    module.model = gpt()
    # Lightning would otherwise start MPI, where that is installed, to see whether it is in use.
    alone = LightningEnvironment()
    quiet = {"plugins": alone, "logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(
        max_epochs=1, precision="bf16-mixed", callbacks=[gpu_waste.LightningCallback()], **quiet
    )
    trainer.fit(module, torch.utils.data.DataLoader([ROW] * STEPS * BATCH, BATCH, collate_fn=collate))


def train_with_transformers(gpu_waste, collate, folder):
    sizes = {"per_device_train_batch_size": BATCH, "num_train_epochs": 1, "bf16": True}
    arguments = transformers.TrainingArguments(folder, report_to=[], save_strategy="no", **sizes)
    callbacks = [gpu_waste.HuggingFaceCallback()]
    transformers.Trainer(gpt(), arguments, collate, [ROW] * STEPS * BATCH, callbacks=callbacks).train()


@pytest.mark.parametrize("train", [train_with_lightning, train_with_transformers])
@pytest.mark.parametrize(("loading", "least", "most"), [(0, 0, 0.05), (0.4, 0.4, 0.8)])
def test_input_time_is_the_time_that_the_gpu_waits(gpu_waste, service, tmp_path, train, loading, least, most):
    """Lightning's copy of a batch that is not pinned blocks until the step before it has ended."""

    def collate(rows):
        time.sleep(loading)
        return torch.utils.data.default_collate(rows)

    train(gpu_waste, collate, tmp_path)
    last = service.last_post()
    share = last["inputSeconds"] / sum(seconds for post in service.posts for seconds in post["stepSeconds"])
    print(f"{train.__name__} with {loading} s of loading waits for input {share:.1%} of the time")
    assert (last["steps"], least <= share <= most) == (STEPS, True)


def test_queued_communication_is_timed(gpu_waste, service):
    gpu_waste.step(torch.ones(1, device="cuda"))
    with gpu_waste.timing("communication"):
        torch.cuda._sleep(BILLIONS_OF_CYCLES)
    assert not torch.cuda.current_stream().query()
    torch.cuda.synchronize()
    gpu_waste.step()
    gpu_waste.close()
    assert service.last_post()["communicationSeconds"] > 1


def test_timing_does_not_spoil_the_capture_of_a_graph(gpu_waste, batch):
    gpu_waste.step(batch)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()), gpu_waste.timing("input"):
        batch += 1
        time.sleep(0.2)
    graph.replay()
    gpu_waste.step(batch)
    assert batch.mean() == 2


@pytest.mark.parametrize(
    ("rule", "shown"),
    [("unowned-use", "MiB"), ("gpu-throttled", "Slowdown"), ("idle-siblings", "UUID"), ("communication-bound", "GPU0")],
)
def test_lines_for_nvidia_smi_show_what_they_should(batch, rule, shown):
    paste = next(fix["paste"] for fix in fixes_of(rule) if "nvidia-smi" in fix.get("paste", ""))
    assert shown in subprocess.check_output(["sh", "-ec", paste], text=True)


def test_bf16_products_keep_fp32_gradients(model, batch):
    paste_of("tensor-cores-unused", "autocast_bf16").run(torch=torch, model=model, batch=batch)
    assert (model.product_type, model.layer.weight.grad.dtype) == (torch.bfloat16, torch.float32)


def test_fp16_products_train(model, batch):
    before, optimizer = model.layer.weight.clone(), torch.optim.SGD(model.parameters(), 0.1)
    paste_of("tensor-cores-unused", "autocast_fp16").run(torch=torch, model=model, batch=batch, optimizer=optimizer)
    assert model.product_type == torch.float16
    assert (model.layer.weight != before).all()


def test_batches_are_pinned_and_reach_the_gpu():
    after = paste_of("input-starvation", "pinned_copies").run(DataLoader=with_pytorch.with_own_arguments, device="cuda")
    assert next(iter(after.loader)).is_pinned()
    assert after.batch.is_cuda


@torch.no_grad()
def test_a_compiled_model_is_launched_as_a_graph(model, batch):
    compiled = paste_of("low-sm-activity", "compile_model").run(torch=torch, model=model).model
    for _ in range(3):
        torch.testing.assert_close(compiled(batch), model(batch))
    assert "cudaGraphLaunch" in with_pytorch.operations_in(lambda: compiled(batch))
