"""Speed settings that hold for a whole process. The command line makes them; no library call does."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.
_KEPT_BYTES = 1 << 29


def widen_kernel_caches() -> None:
    """Let oneDNN keep a kernel for each shape. Sentences of all lengths overflow its usual 1,024 places.

    It sets two environment variables unless they are set, which torch reads when it first multiplies matrices.
    """
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "16384")


def tune_process() -> None:
    """Make training on a CPU as fast as in `semcom train`. Call it at the start of your program.

    It widens oneDNN's caches, and stops glibc from returning each large tensor to the kernel, only to fault it in
    again a step later. The process then keeps up to 512 MB of freed memory. Neither can be undone.
    """
    widen_kernel_caches()
    if platform.libc_ver()[0] == "glibc":
        for setting in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, _KEPT_BYTES)
