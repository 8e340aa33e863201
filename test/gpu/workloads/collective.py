"""A rank that waits in NCCL for one that never comes."""

import os
import tempfile
import time

import torch
import torch.distributed as dist


def nccl_wait():
    """NCCL puts two ranks on one card only if it takes them for two hosts, so they talk over loopback."""
    store = f"file://{tempfile.mkdtemp()}/store"
    rank = int(os.fork() == 0)
    os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1", NCCL_NET="Socket")
    dist.init_process_group("nccl", store, rank=rank, world_size=2)
    gradients = torch.ones(2**26, device="cuda")
    dist.all_reduce(gradients)
    torch.cuda.synchronize()
    if rank == 1:
        time.sleep(3600)
    dist.all_reduce(gradients)
    while True:
        time.sleep(0.2)
        yield 0
