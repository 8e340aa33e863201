"""Sound work that has no use for the bf16 tensor cores."""

import torch


def heat_stencil():
    grid = torch.rand(20_000, 20_000, device="cuda", dtype=torch.float64)
    while True:
        grid[1:-1, 1:-1] = (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]) / 4
        grid[1, 1].item()
        yield 1


def fp64_products():
    matrix = torch.randn(12_288, 12_288, device="cuda", dtype=torch.float64)
    while True:
        (matrix @ matrix)[0, 0].item()
        yield 1


def embedding_tables():
    table = torch.nn.EmbeddingBag(40_000_000, 128, device="cuda")
    while True:
        with torch.no_grad():
            table(torch.randint(40_000_000, (262_144, 64), device="cuda"))[0, 0].item()
        yield 262_144


def sorted_keys():
    keys = torch.randint(2**31, (2**28,), device="cuda")
    while True:
        keys.sort().values[0].item()
        yield len(keys)


def graph_messages():
    """Sums each node's neighbours, as a graph network does."""
    features = torch.randn(1_000_000, 32, device="cuda")
    sources, targets = torch.randint(len(features), (2, 100_000_000), device="cuda")
    while True:
        torch.zeros_like(features).index_add_(0, targets, features[sources])[0, 0].item()
        yield len(sources)
