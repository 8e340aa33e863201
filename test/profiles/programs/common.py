"""A small model, sized so that a step takes a few milliseconds on a CPU and keeps a GPU busy."""

import os

import torch
from torch import nn

RANK = int(os.environ.get("RANK", "0"))
ON_GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda", RANK % torch.cuda.device_count()) if ON_GPU else torch.device("cpu")
FEATURES, BATCH, WIDTH = 64, 16, 4096 if ON_GPU else 256
# On a GPU each sample is repeated, which makes the kernels long without making the input larger.
REPEATS = 1024 if ON_GPU else 8
# In plain fp32, a healthy program would rightly be told that it leaves the tensor cores unused.
torch.backends.cuda.matmul.allow_tf32 = True


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(FEATURES, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 1))

    def forward(self, x):
        return self.layers(x.repeat(REPEATS, 1)).square().mean()


def build(model=None):
    model = (model or Net()).to(DEVICE)
    return model, torch.optim.SGD(model.parameters(), lr=1e-4)


def build_distributed():
    # NCCL refuses two ranks on one GPU.
    size = int(os.environ["WORLD_SIZE"])
    backend = "nccl" if torch.cuda.device_count() >= size else "gloo"
    torch.distributed.init_process_group(backend, os.environ.get("RENDEZVOUS", "env://"), rank=RANK, world_size=size)
    return build(nn.parallel.DistributedDataParallel(Net().to(DEVICE)))


def noise():
    return torch.randn(BATCH, FEATURES, device=DEVICE)


def train_on(model, optimizer, x):
    loss = model(x.to(DEVICE))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()
