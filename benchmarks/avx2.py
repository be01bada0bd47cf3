"""Runs as on a processor that has AVX2 but not AVX-512, as most users' have."""

import os
import sys
from pathlib import Path

import llvmlite.binding
import numba
import numpy as np
import platformdirs


def restart_without_avx512():
    """NumPy and Numba read their settings on import, so the process starts again. Then it checks both."""
    features = llvmlite.binding.get_host_cpu_features().flatten()
    settings = {
        "NPY_DISABLE_CPU_FEATURES": " ".join(_numpy_features()),
        "NUMBA_CPU_NAME": "x86-64-v3",
        "NUMBA_CPU_FEATURES": features.replace("+avx512", "-avx512").replace("+evex512", "-evex512"),
        "NUMBA_CACHE_DIR": str(Path(platformdirs.user_cache_dir("dcopula"), "avx2")),
    }
    if os.environ.get("NUMBA_CPU_NAME") != settings["NUMBA_CPU_NAME"]:
        os.execve(sys.executable, sys.orig_argv, os.environ | settings)

    doubled = numba.njit(lambda values: 2 * values)
    doubled(np.ones(100))
    (code,) = doubled.inspect_asm().values()
    assert "ymm" in code, "Numba does not use AVX2"
    assert "zmm" not in code, "Numba still uses AVX-512"
    assert not _numpy_features(), "NumPy still uses AVX-512"


def _numpy_features():
    found = np.show_config("dicts")["SIMD Extensions"]["found"]
    return [name for name in found if name.startswith(("AVX512", "X86_V4"))]
