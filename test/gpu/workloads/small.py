"""Models that are too small for the card."""

import multiprocessing
import time

import numpy as np
import torch
from torch import nn
from torchvision import models


def train(model, batch):
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    while True:
        model(batch).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        yield len(batch)


def narrow_mlp():
    layers = (part for _ in range(24) for part in (nn.Linear(128, 128), nn.LayerNorm(128), nn.GELU()))
    return nn.Sequential(*layers).cuda(), torch.randn(32, 128, device="cuda")


def mlp_eager():
    return train(*narrow_mlp())


def mlp_compiled():
    model, batch = narrow_mlp()
    model = torch.compile(model, mode="reduce-overhead")
    return train(model, batch)


class Recurrent(nn.LSTM):
    def forward(self, batch):
        return super().forward(batch)[0]


def lstm_long_sequence():
    return train(Recurrent(64, 128, batch_first=True).cuda(), torch.randn(4, 4000, 64, device="cuda"))


def tiny_kernels_in_graph():
    state = torch.randn(1024, device="cuda")
    state.sin_().add_(1)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for _ in range(2000):
            state.sin_().add_(1)
    while True:
        graph.replay()
        state[0].item()
        yield 1


def lstm_between_sleeps():
    """It sleeps for twice as long as each step took."""
    steps = lstm_long_sequence()
    while True:
        started = time.monotonic()
        count = next(steps)
        torch.cuda.synchronize()
        time.sleep(2 * (time.monotonic() - started))
        yield count


class ExpertsInTurn(nn.Module):
    def __init__(self):
        super().__init__()
        self.router = nn.Linear(512, 64)
        self.experts = nn.ModuleList(nn.Linear(512, 512) for _ in range(64))

    def forward(self, states):
        choices, output = self.router(states).argmax(1), states.clone()
        for number, expert in enumerate(self.experts):
            output[choices == number] = expert(states[choices == number])
        return output


def experts_in_python_loop():
    return train(nn.Sequential(ExpertsInTurn(), ExpertsInTurn()).cuda(), torch.randn(2048, 512, device="cuda"))


@torch.no_grad()
def policy_with_cpu_environments():
    policy = nn.Sequential(nn.Linear(64, 1024), nn.Tanh(), nn.Linear(1024, 1024), nn.Tanh(), nn.Linear(1024, 64)).cuda()
    states = np.zeros((64, 64), "float32")
    while True:
        actions = policy(torch.from_numpy(states).cuda()).cpu().numpy()
        for state, action in zip(states, actions):
            state[:] = np.clip(0.9 * state + action + np.random.randn(64), -5, 5)
        yield len(states)


def one_long_kernel():
    """One block of threads runs for about half a second at a time. It is slow, but it is not hung."""
    import cupy

    source = """extern "C" __global__ void iterate(float* values) {
        float value = values[threadIdx.x];
        for (int step = 0; step < 100000000; step++) value = 3.9f * value * (1 - value);
        values[threadIdx.x] = value;
    }"""
    iterate, values = cupy.RawKernel(source, "iterate"), cupy.linspace(0.1, 0.9, 256, dtype="float32")
    while True:
        iterate((1,), (256,), (values,))
        values.get()
        yield 1


@torch.no_grad()
def replay_resnet(batch):
    """A graph takes the launches out of the way, so that only the size of the batch is left."""
    model = models.resnet50().to("cuda", torch.float16, memory_format=torch.channels_last).eval()
    images = torch.randn(batch, 3, 224, 224, device="cuda").half().to(memory_format=torch.channels_last)
    model(images)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        scores = model(images)
    while True:
        for _ in range(10):
            graph.replay()
        scores[0, 0].item()
        yield 10 * batch


def resnet_one_image():
    return replay_resnet(1)


def resnet_four_images():
    return replay_resnet(4)


def side_by_side(workload, copies):
    """Counts the items of all the copies, each a process of its own on the same GPU."""
    counts = multiprocessing.SimpleQueue()

    def run(copy):
        for count in workload():
            counts.put((copy, count))

    for copy in range(copies):
        multiprocessing.get_context("fork").Process(target=run, args=(copy,)).start()
    started = set()
    while len(started) < copies:
        started.add(counts.get()[0])
    while True:
        yield counts.get()[1]


def resnet_four_images_thrice():
    return side_by_side(resnet_four_images, 3)


def resnet_four_images_thrice_under_mps():
    """Start MPS first, with the lines that low-sm-activity gives."""
    return resnet_four_images_thrice()


def mlp_eager_thrice():
    return side_by_side(mlp_eager, 3)


def resnet_many_images():
    return replay_resnet(256)
