// The device's memory for one DeviceBatch.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_BATCH_MEMORY_H_
#define HOGPEN_ENGINES_CUDA_FUSED_BATCH_MEMORY_H_

#include <cstddef>
#include <vector>

#include "engines/cuda/fused/network.h"
#include "engines/device_batch.h"
#include "engines/rollout_view.h"
#include "models/shared/shared_model.h"

namespace hogpen::fused {

// `count` of them, from `key` on.
std::vector<Random> StreamsFrom(StreamKey key, int count);
// One for each slot, on the device.
const Random* StreamsOf(gpu::DeviceArena& arena, const DeviceBatchSpec& spec, Purpose purpose);

class BatchMemory {
 public:
  // `normalizer` is its means and then its factors, or empty.
  BatchMemory(gpu::DeviceArena& arena, const DeviceBatchSpec& spec, const SharedModel& model,
              const std::vector<float>& normalizer);

  const RolloutView& view() const { return view_; }
  const Table& table() const { return table_; }
  const Random* streams() const { return streams_; }  // For each slot's actions.
  // The rows with these indices.
  RowList Rows(const int32_t* indices, int count) const {
    return {.count = count, .row_bytes = view_.row_bytes, .buffer = buffer_, .indices = indices};
  }
  // Has the network apply the normaliser with which this batch was played.
  NetworkSpec Normalizing(NetworkSpec network) const;
  float* normalizer() const { return normalizer_; }

  // These only start their copies.
  void CopyTo(const BatchMemory& other, cudaStream_t stream) const;
  // Makes the rows after the last step those of the first.
  void CarryOver(cudaStream_t stream) const;

 private:
  int64_t features_;
  bool clips_;
  size_t table_bytes_;
  size_t bytes_;
  std::byte* memory_;  // The table, the observations and the normaliser.
  Table table_;
  float* normalizer_ = nullptr;
  RolloutView view_;
  const Random* streams_;
  const std::byte* const* buffer_;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_BATCH_MEMORY_H_
