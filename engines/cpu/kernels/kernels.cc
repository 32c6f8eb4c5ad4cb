#include "engines/cpu/kernels/kernels.h"

#include "engines/cpu/kernels/functions.h"
#include "engines/cpu/kernels/simd.h"

namespace hogpen::cpu::HOGPEN_ISA {

constinit const Kernels kKernels = {
    .name = HOGPEN_ISA_NAME,
    .lanes = kLanes,
    .panel = kPanel,
    .rounds = false,
    .multiply = Multiply,
    .dot = Dot,
    .transpose = Transpose,
    .sum_rows = SumRows,
    .sum_runs = SumRuns,
    .fill_runs = FillRuns,
    .normalize = Normalize,
    .normalize_backward = NormalizeBackward,
    .softmax = Softmax,
    .softmax_backward = SoftmaxBackward,
    .activation = ApplyActivation,
    .activation_backward = ActivationBackward,
    .random_mask = FillRandomMask,
    .pool = Pool,
    .pool_backward = PoolBackward,
    .gru = Gru,
    .mingru = MinGru,
    .lstm = Lstm,
    .gru_backward = GruBackward,
    .mingru_backward = MinGruBackward,
    .lstm_backward = LstmBackward,
    .add = Add,
    .times = Times,
    .scale_floats = ScaleFloats,
    .scale_bytes = ScaleBytes,
    .all_finite = AllFinite,
    .sum_squares = SumSquares,
    .update = ApplyUpdate,
    .run_formula = RunFormula,
};

}  // namespace hogpen::cpu::HOGPEN_ISA
