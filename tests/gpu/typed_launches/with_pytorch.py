"""Launches on PyTorch's streams, through the library that the argument names."""

import ctypes
import sys

import torch

library = ctypes.CDLL(sys.argv[1])
library.add.argtypes = [ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p]
cell = torch.ones(1, dtype=torch.int32, device="cuda")


def add(amount):
    assert library.add(cell.data_ptr(), amount, torch.cuda.current_stream().cuda_stream) == 0


# The first use is inside a capture.
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    add(2)
results = [cell.item()]
graph.replay()
results.append(cell.item())

# A launch on any other stream would come before the product.
with torch.cuda.stream(torch.cuda.Stream()):
    torch.cuda._sleep(50_000_000)
    cell.mul_(10)
    add(4)
    results.append(cell.item())
add(100)
print(*results, cell.item())
