# shellcheck shell=sh
# Source this to get the arithmetic of the stored results. AVX-512 rounds sums in another order.
if grep -qs avx512f /proc/cpuinfo; then
    export NUMBA_CPU_NAME=znver3 NUMBA_CPU_FEATURES=
    export OPENBLAS_CORETYPE=Haswell
    export NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR"
fi
