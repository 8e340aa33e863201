"""Two ranks in NCCL. It puts them on one card only if it takes them for two hosts, so they talk over loopback."""

import os
import tempfile
import time

import torch
import torch.distributed as dist


def connect(channels):
    store = f"file://{tempfile.mkdtemp()}/store"
    rank = int(os.fork() == 0)
    os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1", NCCL_NET="Socket")
    if channels:
        os.environ.update(NCCL_MIN_NCHANNELS=str(channels), NCCL_MAX_NCHANNELS=str(channels))
    dist.init_process_group("nccl", store, rank=rank, world_size=2)
    gradients = torch.zeros(2**26, device="cuda")
    dist.all_reduce(gradients)
    torch.cuda.synchronize()
    return rank, gradients


def nccl_wait(channels=None):
    """One rank waits for another that never comes."""
    rank, gradients = connect(channels)
    if rank == 1:
        time.sleep(3600)
    dist.all_reduce(gradients)
    while True:
        time.sleep(0.2)
        yield 0


def nccl_wait_8_channels():
    return nccl_wait(8)


def nccl_wait_32_channels():
    return nccl_wait(32)


def nccl_wait_in_ll():
    """NCCL uses this protocol for small messages, such as a barrier's."""
    os.environ["NCCL_PROTO"] = "LL"
    return nccl_wait(8)


def nccl_wait_in_ll128():
    os.environ["NCCL_PROTO"] = "LL128"
    return nccl_wait(8)


def nccl_slow_exchange():
    """It does nothing but exchange gradients, and is slow at it because the ranks take turns on the card."""
    rank, gradients = connect(8)
    while True:
        dist.all_reduce(gradients)
        torch.cuda.synchronize()
        if rank == 0:
            yield 1


def nccl_small_exchanges():
    """It adds up one layer's small output between the ranks, as tensor-parallel decoding does."""
    rank, _ = connect(8)
    weight = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
    while True:
        dist.all_reduce(weight[:1] @ weight)
        torch.cuda.synchronize()
        if rank == 0:
            yield 1
