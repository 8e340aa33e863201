"""What only a GPU can show of the reporter and of the lines to paste. Run `pytest python/tests/on_cuda.py` on one."""

import sys
from pathlib import Path

import pytest
import torch
import yaml

sys.path.insert(0, str(Path(__file__).parent / "pastes"))

import with_pytorch
from runner import Paste

RULES = Path(__file__).parents[2] / "rules"
BILLIONS_OF_CYCLES = 4 * 10**9


def paste_of(rule, test):
    fixes = yaml.safe_load((RULES / f"{rule}.yaml").read_text())["fixes"]
    return Paste(next(fix["paste"] for fix in fixes if fix.get("test") == f"pytorch/{test}"), {})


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
