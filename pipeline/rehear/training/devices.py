"""Where torch computes, and in what precision."""

import ctypes
import os
import platform
from contextlib import AbstractContextManager

import torch

from rehear.errors import UserError


def choose_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise UserError(f"the device should be auto, cpu or cuda, not '{name}'")
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("--device cuda: torch finds no usable GPU; use --device cpu")
    if name == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    number, available = int(os.environ.get("LOCAL_RANK", 0)), torch.cuda.device_count()
    if number >= available:
        raise UserError(f"each process needs a GPU of its own, and there are {available}; start fewer")
    return torch.device("cuda", number)


def prepare_device(name: str, threads: int) -> torch.device:
    """Also tunes this whole process for the work ahead."""
    torch.set_num_threads(threads)
    # oneDNN builds a kernel per operation and batch shape, and by default remembers too few.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "8192")
    if platform.libc_ver()[0] == "glibc":
        _keep_freed_memory()
    return choose_device(name)


def prepare_for_emissions(name: str) -> torch.device:
    """The threads are ours. Lengths seldom repeat, and their kept kernels would split up the free memory."""
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "32")
    return prepare_device(name, threads=1)


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware has it. Emulated, bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def mixed_precision(device: torch.device) -> AbstractContextManager:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device))


def _keep_freed_memory() -> None:
    # glibc hands large blocks back to the kernel, so each step would fault all its activations in again.
    trim_threshold, mmap_max = -1, -4  # from malloc.h
    ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
    ctypes.CDLL(None).mallopt(mmap_max, 0)
