#include <algorithm>
#include <cmath>

#include "engines/adam_floor.h"
#include "engines/cuda/training_kernels.h"
#include "engines/row_loss.h"
#include "gpu/cuda_error.h"

namespace hogpen {
namespace {

// Each thread of a block reads one partial sum.
constexpr int kThreads = kNormScratchFloats;
constexpr int kWarp = 32;
constexpr int64_t kMaxBlocks = 2048;

unsigned Blocks(int64_t size) {
  return static_cast<unsigned>(std::min((size + kThreads - 1) / kThreads, int64_t{kMaxBlocks}));
}

__device__ int64_t FirstIndex() { return (int64_t{blockIdx.x} * kThreads) + threadIdx.x; }
__device__ int64_t GridSize() { return int64_t{gridDim.x} * kThreads; }

// Every thread of the block calls this, once in a kernel, and gets the same sum.
__device__ float BlockSum(float value) {
  __shared__ float warp_sums[kThreads / kWarp];
  for (int lane = kWarp / 2; lane > 0; lane /= 2) value += __shfl_down_sync(~0U, value, lane);
  if (threadIdx.x % kWarp == 0) warp_sums[threadIdx.x / kWarp] = value;
  __syncthreads();
  float sum = 0;
  for (const float warp_sum : warp_sums) sum += warp_sum;
  return sum;
}

// One block.
__global__ void LossKernel(LossInputs inputs, float* loss, float* output_gradient) {
  const auto rows = static_cast<float>(inputs.rows);
  float sum = 0;
  for (int64_t row = threadIdx.x; row < inputs.rows; row += kThreads) {
    sum += RowLoss(inputs.spec,
                   {.outputs = inputs.outputs + (row * inputs.columns),
                    .columns = inputs.columns,
                    .action = inputs.actions[row],
                    .target = inputs.targets[row],
                    .advantage = inputs.advantages[row]},
                   1 / rows, output_gradient + (row * inputs.columns));
  }
  sum = BlockSum(sum);
  if (threadIdx.x == 0) *loss = sum / rows;
}

// kNormScratchFloats blocks.
__global__ void SumSquaresKernel(Gradient gradient) {
  float sum = 0;
  for (int64_t i = FirstIndex(); i < gradient.size; i += GridSize()) {
    sum += gradient.values[i] * gradient.values[i];
  }
  sum = BlockSum(sum);
  if (threadIdx.x == 0) gradient.scratch[blockIdx.x] = sum;
}

struct Clipping {
  bool finite = true;
  float factor = 1;
};

// Every block finishes the norm for itself, which saves a launch.
__device__ Clipping FinishNorm(const Gradient& gradient) {
  if (gradient.scratch == nullptr) return {};
  const float norm = sqrtf(BlockSum(gradient.scratch[threadIdx.x]));
  if (FirstIndex() == 0) *gradient.norm = norm;
  return {.finite = static_cast<bool>(isfinite(norm)),
          .factor = gradient.max_norm > 0 ? fminf(gradient.max_norm / (norm + 1e-6F), 1) : 1};
}

__global__ void ExportKernel(Gradient gradient, float* clipped) {
  const float factor = FinishNorm(gradient).factor;
  for (int64_t i = FirstIndex(); i < gradient.size; i += GridSize()) {
    clipped[i] = gradient.values[i] * factor;
  }
}

// The complements are taken in double precision, as torch.optim takes them.
struct Decays {
  float first_complement;
  float second;
  float second_complement;
  float epsilon;
  float second_floor;
};

__global__ void ApplyKernel(Gradient gradient, OptimizerState state, Decays decays,
                            const StepScalars* step) {
  const Clipping clipping = FinishNorm(gradient);
  if (!clipping.finite) return;
  const StepScalars scalars = *step;
  for (int64_t i = FirstIndex(); i < gradient.size; i += GridSize()) {
    const float value = gradient.values[i] * clipping.factor;
    float direction = value;
    if (state.settings.kind == OptimizerKind::kAdam) {
      const float first = state.first_moment[i];
      direction = first + (decays.first_complement * (value - first));
      state.first_moment[i] = direction;
    }
    if (state.settings.kind != OptimizerKind::kSgd) {
      const float second = fmaxf(
          (decays.second * state.second_moment[i]) + (decays.second_complement * value * value),
          decays.second_floor * direction * direction);
      state.second_moment[i] = second;
      direction /= (sqrtf(second) / scalars.second_correction) + decays.epsilon;
    }
    // Kernels of different streams sweep the buffer together, so a plain store would lose steps.
    atomicAdd(state.weights + i, -scalars.step_size * direction);
  }
}

void StartNorm(const Gradient& gradient, cudaStream_t stream) {
  if (gradient.scratch == nullptr) return;
  SumSquaresKernel<<<kNormScratchFloats, kThreads, 0, stream>>>(gradient);
}

}  // namespace

void MeanLoss(const LossInputs& inputs, float* loss, float* output_gradient, cudaStream_t stream) {
  LossKernel<<<1, kThreads, 0, stream>>>(inputs, loss, output_gradient);
  gpu::Check(cudaGetLastError(), "launch the loss kernel");
}

StepScalars ScalarsForStep(const OptimizerSettings& settings, int64_t step, float learning_rate) {
  if (settings.kind != OptimizerKind::kAdam) return {.step_size = learning_rate};
  const auto exponent = static_cast<double>(step);
  return {
      .step_size = static_cast<float>(learning_rate / (1 - std::pow(settings.beta1, exponent))),
      .second_correction = static_cast<float>(std::sqrt(1 - std::pow(settings.beta2, exponent)))};
}

void ExportGradient(const Gradient& gradient, float* clipped, cudaStream_t stream) {
  StartNorm(gradient, stream);
  ExportKernel<<<Blocks(gradient.size), kThreads, 0, stream>>>(gradient, clipped);
  gpu::Check(cudaGetLastError(), "launch the clipping kernels");
}

void ApplyGradient(const Gradient& gradient, const OptimizerState& state,
                   const StepScalars* scalars, cudaStream_t stream) {
  const OptimizerSettings& settings = state.settings;
  const double second = settings.kind == OptimizerKind::kAdam ? settings.beta2 : settings.alpha;
  const Decays decays = {.first_complement = static_cast<float>(1 - settings.beta1),
                         .second = static_cast<float>(second),
                         .second_complement = static_cast<float>(1 - second),
                         .epsilon = static_cast<float>(settings.epsilon),
                         .second_floor = AdamFloor(settings)};
  StartNorm(gradient, stream);
  ApplyKernel<<<Blocks(gradient.size), kThreads, 0, stream>>>(gradient, state, decays, scalars);
  gpu::Check(cudaGetLastError(), "launch the optimizer kernels");
}

}  // namespace hogpen
