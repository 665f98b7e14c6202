"""Apart from frameworks.py, since Triton looks up a kernel's names among its module's globals."""

import triton
import triton.language as tl


@triton.jit
def add_one(values, size: tl.constexpr):
    places = values + tl.arange(0, size)
    tl.store(places, tl.load(places) + 1)
