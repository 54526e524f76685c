"""Prints a hash of each result, and the CUDA libraries that were loaded, as JSON."""

import ctypes
import hashlib
import json
import re
from pathlib import Path

import torch
import torchvision

torch.manual_seed(1)
torch.backends.cudnn.deterministic = True
results = {}


def keep(name, tensor):
    data = tensor.detach().contiguous().cpu()
    data = torch.view_as_real(data) if data.is_complex() else data
    assert data.float().isfinite().all() and data.float().abs().sum() > 0, name
    results[name] = hashlib.sha256(data.flatten().view(torch.uint8).numpy().tobytes()).hexdigest()


def random(*shape, dtype=torch.float32):
    return torch.randn(*shape, device="cuda", dtype=dtype)


for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
    keep(f"cuBLAS {dtype}", random(512, 768, dtype=dtype) @ random(768, 384, dtype=dtype))
keep("cuBLASLt", torch.nn.Linear(256, 512).cuda().half()(random(64, 256).half()))
keep("cuFFT", torch.fft.fft2(random(96, 1000)))
keep("cuSOLVER SVD", torch.linalg.svdvals(random(200, 120)))
keep("cuSOLVER solve", torch.linalg.solve(random(300, 300), random(300, 4)))
diagonal = torch.diag(random(400)) + torch.diag(random(399), 1)
keep("cuSPARSE", diagonal.to_sparse_csr() @ random(400, 64))
keep("sort", torch.sort(random(1 << 20)).values)
queries = [random(2, 8, 256, 64, dtype=torch.float16) for _ in range(3)]
keep("attention", torch.nn.functional.scaled_dot_product_attention(*queries))
network = torchvision.models.resnet18().cuda()
output = network(random(4, 3, 96, 96))
output.square().sum().backward()
keep("cuDNN forward", output)
keep("cuDNN backward", network.conv1.weight.grad)
keep("cuDNN LSTM", torch.nn.LSTM(64, 128).cuda()(random(20, 8, 64))[0])
boxes = random(200, 2).abs()
keep("torchvision", torchvision.ops.nms(torch.cat([boxes, boxes + 1], 1), random(200), 0.5))


def curand_numbers():
    """PyTorch has cuRAND's device code from its headers, so the library is called directly."""
    library = ctypes.CDLL(
        str(next(Path(torch.__file__).parents[1].glob("nvidia/**/libcurand.so*")))
    )
    generator, numbers = ctypes.c_void_p(), torch.zeros(4096, device="cuda")
    torch.cuda.synchronize()
    assert library.curandCreateGenerator(ctypes.byref(generator), 100) == 0
    pointer, count = ctypes.c_void_p(numbers.data_ptr()), ctypes.c_size_t(len(numbers))
    assert library.curandGenerateUniform(generator, pointer, count) == 0
    torch.cuda.synchronize()
    return numbers


keep("cuRAND", curand_numbers())
maps = Path("/proc/self/maps").read_text()
names = "torch_cuda|cublas|cudnn|cufft|cusolver|cusparse|curand|nccl"
print(json.dumps([results, sorted(set(re.findall(rf"/\S*/lib(?:{names})[^/\s]*", maps)))]))
