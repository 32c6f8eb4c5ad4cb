// The device's memory for one DeviceBatch.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_BATCH_MEMORY_H_
#define HOGPEN_ENGINES_CUDA_FUSED_BATCH_MEMORY_H_

#include <cstddef>
#include <vector>

#include "engines/cuda/fused/network.h"
#include "engines/cuda/kernels/batch_view.h"
#include "engines/device_batch.h"
#include "models/shared_model.h"

namespace hogpen::fused {

// One for each environment.
const Random* StreamsOf(gpu::DeviceArena& arena, const DeviceBatchSpec& spec, Purpose purpose);

class BatchMemory {
 public:
  // `normalizer` is its means and then its factors, or empty.
  BatchMemory(gpu::DeviceArena& arena, const DeviceBatchSpec& spec, const SharedModel& model,
              const std::vector<float>& normalizer);

  const BatchView& view() const { return view_; }
  TableView Labels(const Objective& objective) const;
  // The rows with these indices.
  RowList Rows(const int32_t* indices, int count) const {
    return {.count = count, .row_bytes = view_.row_bytes, .buffer = buffer_, .indices = indices};
  }
  // Has the network apply the normaliser with which this batch was played.
  NetworkSpec Normalizing(NetworkSpec network) const;
  float* normalizer() const { return normalizer_; }

  // These only start their copies.
  void CopyTo(const BatchMemory& other, cudaStream_t stream) const;
  // Makes some environments' rows after the last step of `before` those of this one's first.
  void CarryOver(const BatchMemory& before, int first, int count, cudaStream_t stream) const;

 private:
  int64_t features_;
  bool clips_;
  size_t table_bytes_;
  size_t bytes_;
  std::byte* memory_;  // The table, the observations and the normaliser.
  Table table_;
  float* normalizer_ = nullptr;
  BatchView view_;
  const std::byte* const* buffer_;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_BATCH_MEMORY_H_
