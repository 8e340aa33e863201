"""Sound work in fp32 by CuPy. Each runs in a new interpreter, since the recorder has PyTorch loaded."""

import functools
import subprocess
import sys


def apart(workload):
    @functools.wraps(workload)
    def steps():
        child = subprocess.Popen([sys.executable, __file__, workload.__name__], stdout=subprocess.PIPE)
        yield from map(int, child.stdout)

    return steps


@apart
def image_filter(cupy):
    from cupyx.scipy import ndimage

    image, weights = (cupy.random.rand(side, side, dtype="float32") for side in (16_384, 9))
    while True:
        ndimage.convolve(image, weights, mode="wrap")[0, 0].get()
        yield 1


@apart
def cupy_cholesky(cupy):
    places = cupy.random.rand(30_000, dtype="float32")
    covariance = cupy.exp(-abs(places[:, None] - places)) + cupy.eye(len(places), dtype="float32")
    while True:
        cupy.linalg.cholesky(covariance)[0, 0].get()
        yield 1


@apart
def fractal(cupy):
    source = """float x = 0, y = 0;
        for (int step = 0; step < 100; step++) {
            float next = x * x - y * y + real;
            y = 2 * x * y + 0.1f, x = next;
        }
        size = x * x + y * y;"""
    iterate = cupy.ElementwiseKernel("float32 real", "float32 size", source, "iterate")
    points = cupy.random.rand(2**30, dtype="float32") * -0.7
    while True:
        iterate(points)[0].get()
        yield len(points)


if __name__ == "__main__":
    import cupy

    for count in globals()[sys.argv[1]].__wrapped__(cupy):
        print(count, flush=True)
