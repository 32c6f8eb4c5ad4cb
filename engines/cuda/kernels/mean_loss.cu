#include <variant>

#include "engines/cuda/kernels/loss_rows.h"
#include "engines/cuda/kernels/mean_loss.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

template <typename Loss>
__global__ void LossKernel(const MeanLoss __grid_constant__ job) {
  LossRows<Loss> rows(job.inputs);
  if (const int64_t row = ThreadIndex(); row < job.rows) {
    const int64_t first = row * job.columns;
    const int labels = rows.LabelsOf(static_cast<int>(row));
    rows.Add(labels >= 0, job.inputs.labels, labels, job.outputs + first, job.columns,
             job.gradient + first);
    for (int i = 0; job.copy.data != job.gradient && i < job.columns; ++i)
      Store(job.copy, first + i, job.gradient[first + i]);
  }
  rows.Finish();
}

}  // namespace

void TakeLoss(const Objective& kind, const MeanLoss& loss, cudaStream_t stream) {
  auto* const kernel =
      std::visit([](const auto& each) { return &LossKernel<std::decay_t<decltype(each)>>; }, kind);
  gpu::Launch(kernel, {loss.blocks()}, loss, stream);
}

}  // namespace hogpen::fused
