"""Turns kernels into LLVM IR. Only this folder imports numba, and only if nothing is cached."""
