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


def spectral_filter():
    field = torch.randn(768, 768, 768, device="cuda", dtype=torch.complex64)
    while True:
        field = torch.fft.ifftn(torch.fft.fftn(field))
        field[0, 0, 0].item()
        yield 1


def sparse_power_iteration():
    rows, per_row = 20_000_000, 27
    starts = torch.arange(rows + 1, device="cuda") * per_row
    columns = (torch.arange(rows, device="cuda")[:, None] + 1000 * torch.arange(per_row, device="cuda")) % rows
    values = torch.rand(rows * per_row, device="cuda", dtype=torch.float64)
    matrix = torch.sparse_csr_tensor(starts, columns.sort().values.flatten(), values, (rows, rows))
    vector = torch.rand(rows, device="cuda", dtype=torch.float64)
    while True:
        vector = matrix @ vector
        vector /= vector.norm().item()
        yield 1


def nearest_neighbours():
    corpus = torch.randn(10_000_000, 768, device="cuda", dtype=torch.float16)
    while True:
        (corpus[:512] @ corpus.T).topk(10).indices.cpu()
        yield 512


def gravity_in_fp32():
    """Sums the pull between every two bodies, which keeps the FP32 units full and is no matrix product."""
    import cupy

    source = """extern "C" __global__ void pull(const float4* bodies, float4* forces, int count) {
        int own = blockIdx.x * blockDim.x + threadIdx.x;
        float4 body = bodies[own], force = {};
        for (int other = 0; other < count; other++) {
            float4 far = bodies[other];
            float x = far.x - body.x, y = far.y - body.y, z = far.z - body.z;
            float near = rsqrtf(x * x + y * y + z * z + 1e-4f), scale = far.w * near * near * near;
            force.x += x * scale, force.y += y * scale, force.z += z * scale;
        }
        forces[own] = force;
    }"""
    count = 2**19
    pull, bodies = cupy.RawKernel(source, "pull"), cupy.random.rand(count, 4, dtype="float32")
    forces = cupy.empty_like(bodies)
    while True:
        pull((count // 256,), (256,), (bodies, forces, count))
        forces[0].get()
        yield count
