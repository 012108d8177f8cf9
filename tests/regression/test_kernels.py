"""The machine code of the kernels that visit every dyad."""

import platform
import re

import pytest
from numba import cfunc, types

from blockfit.regression.density import binary, counts, effects, gaussian, thresholds
from blockfit.regression.sampling.progress import Commentary

KERNELS = [counts.KERNELS["log"], gaussian.gaussian, binary._summed, effects._backward_two, thresholds._thresholds]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="It reads x86 assembly.")
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.__name__)
def test_a_kernel_is_vectorised_and_allocates_nothing(kernel, capsys):
    # The cache keeps no assembly, so it is compiled afresh, as in a first fit.
    with Commentary(None).noting_compilation():
        compiled = cfunc(types.float64(types.int64), error_model="numpy")(kernel)
    assert "Compiling for this machine" in capsys.readouterr().err
    assembly = compiled._library.get_asm_str()
    packed, scalar = (len(re.findall(rf"\b\w*(?:add|mul|sub)\d*{kind}\b", assembly)) for kind in ("pd", "sd"))
    assert packed > scalar
    assert "NRT_MemInfo_alloc" not in assembly
