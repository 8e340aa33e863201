"""Models that are too small for the card."""

import torch
from torch import nn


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
