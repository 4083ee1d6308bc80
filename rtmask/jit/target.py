"""The processor that kernels are compiled for, so that they can choose their tile shapes.

It is this machine's, unless numba's `NUMBA_CPU_NAME` and `NUMBA_CPU_FEATURES` name another.
"""

import contextlib
import os

import llvmlite.binding as llvm


def _host_features() -> str:
    # LLVM cannot list them on every system, and then goes by the processor's name.
    with contextlib.suppress(RuntimeError):
        return str(llvm.get_host_cpu_features().flatten())
    return ""


TRIPLE: str = llvm.get_process_triple()
CPU: str = os.environ.get("NUMBA_CPU_NAME", llvm.get_host_cpu_name())
FEATURES: str = os.environ.get("NUMBA_CPU_FEATURES", "" if CPU == "generic" else _host_features())
"""As LLVM writes them, such as `+avx2,-avx512f`. They add to those that `CPU` implies."""
IS_ARM = TRIPLE.startswith(("aarch64", "arm64"))


def new_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(TRIPLE).create_target_machine(CPU, FEATURES, opt=3, jit=True)


def _vector_lanes() -> int:
    """Seen in the registers of a sum, since LLVM does not say what a processor's name implies."""
    probe = """define void @probe(<16 x float>* %at) {
        %value = load <16 x float>, <16 x float>* %at
        %sum = fadd <16 x float> %value, %value
        store <16 x float> %sum, <16 x float>* %at
        ret void
    }"""
    assembly = new_machine().emit_assembly(llvm.parse_assembly(probe))
    return 16 if "zmm" in assembly else 8 if "ymm" in assembly else 4


VECTOR_LANES = _vector_lanes()
"""The float32 values in one vector register: 16 with AVX-512, 8 with AVX2, 4 with NEON or SSE."""
VECTOR_REGISTERS = 32 if IS_ARM or VECTOR_LANES == 16 else 16
