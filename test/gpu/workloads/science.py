"""Statistics, simulation and graphs, in the libraries that scientists use."""

import torch


def gaussian_process(dtype):
    points = torch.rand(30_000, 8, device="cuda", dtype=dtype)
    while True:
        covariance = torch.cdist(points, points).neg_().exp_()
        covariance.diagonal().add_(0.1)
        torch.cholesky_solve(points, torch.linalg.cholesky(covariance))[0, 0].item()
        yield 1


def gaussian_process_fp64():
    return gaussian_process(torch.float64)


def gaussian_process_fp32():
    return gaussian_process(torch.float32)


def gaussian_process_trained():
    import gpytorch

    points, values = torch.rand(16_000, 8, device="cuda"), torch.randn(16_000, device="cuda")
    kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.MaternKernel()).cuda()
    optimizer = torch.optim.Adam(kernel.parameters())
    while True:
        with gpytorch.settings.fast_computations(False, False, False):
            prior = gpytorch.distributions.MultivariateNormal(0 * values, kernel(points).add_jitter(0.1))
            loss = -prior.log_prob(values)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
        yield 1


def least_squares():
    matrix, targets = torch.randn(100_000, 8192, device="cuda"), torch.randn(100_000, 16, device="cuda")
    while True:
        torch.linalg.lstsq(matrix, targets).solution[0, 0].item()
        yield 1


def eigenvalues():
    matrix = torch.randn(8192, 8192, device="cuda", dtype=torch.float64)
    while True:
        torch.linalg.eigh(matrix).eigenvalues[0].item()
        yield 1


def repeat_kernel(body):
    """Runs `body` in 2**24 threads, each of which starts from its own `seed` and leaves a `result`."""
    import cupy

    source = f"""extern "C" __global__ void run(float* results) {{
        unsigned own = blockIdx.x * blockDim.x + threadIdx.x, seed = own;
        float result = 0;
        {body}
        results[own] = result;
    }}"""
    kernel, results = cupy.RawKernel(source, "run"), cupy.empty(2**24, "float32")
    while True:
        kernel((len(results) // 256,), (256,), (results,))
        results.mean().get()
        yield len(results)


def random_walks():
    """Prices an option by Monte Carlo, in fp32 and almost wholly in registers."""
    return repeat_kernel("""float price = 1;
        for (int step = 0; step < 2000; step++) {
            seed = seed * 1664525u + 1013904223u;
            price *= 1 + 0.01f * (seed * 2.3283064e-10f - 0.5f);
            result += fmaxf(price - 1, 0);
        }""")


def integer_hashes():
    return repeat_kernel("""for (int step = 0; step < 5000; step++) seed = (seed ^ seed >> 15) * 2246822519u + step;
        result = seed;""")


def particle_pairs():
    """Lennard-Jones forces over lists of neighbours, written with tensors."""
    places = torch.rand(2_000_000, 3, device="cuda") * 100
    neighbours = (torch.arange(len(places), device="cuda")[:, None] + torch.arange(1, 65, device="cuda")) % len(places)
    while True:
        apart = places[neighbours] - places[:, None]
        near = 1 / (apart.square().sum(2, keepdim=True) + 1)
        places += 1e-6 * (apart * near**4 * (1 - 2 * near**3)).sum(1)
        places[0, 0].item()
        yield len(places)


def graph_convolutions():
    from torch_geometric.nn import GCN

    model = GCN(128, 128, 3, cached=True).cuda()
    features = torch.randn(500_000, 128, device="cuda")
    edges = torch.randint(len(features), (2, 10_000_000), device="cuda")
    optimizer = torch.optim.Adam(model.parameters())
    while True:
        loss = model(features, edges).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
        yield len(features)


def neural_ode():
    """An adaptive solver, which reads each step's error on the host."""
    from torchdiffeq import odeint

    field = torch.nn.Sequential(torch.nn.Linear(16, 64), torch.nn.Tanh(), torch.nn.Linear(64, 16)).cuda()
    start, times = torch.randn(256, 16, device="cuda"), torch.tensor([0.0, 1.0], device="cuda")
    while True:
        odeint(lambda _, state: field(state), start, times).square().mean().backward()
        yield len(start)
