#include "engines/cuda/fused/batch_memory.h"

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/error.h"
#include "gpu/cuda_memory.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

// Row numbers are 32 bits wide.
constexpr int64_t kMostRows = 1 << 30;

size_t RowsBytes(const DeviceBatchSpec& spec, const InputSpec& input) {
  const int64_t rows = RolloutColumns::ObservationRows(spec.envs, spec.plan.steps);
  if (rows <= kMostRows) return gpu::RoundUp(rows * input.row_bytes(), kCacheLine);
  throw RunError(fmt::format(
      "a batch may have about {} steps; use fewer environments or a shorter rollout", kMostRows));
}

}  // namespace

std::vector<Random> StreamsFrom(StreamKey key, int count) {
  std::vector<Random> streams;
  for (int i = 0; i < count; ++i, ++key.index) streams.emplace_back(key);
  return streams;
}

const Random* StreamsOf(gpu::DeviceArena& arena, const DeviceBatchSpec& spec, Purpose purpose) {
  StreamKey key = spec.key;
  key.purpose = purpose;
  return arena.Copy(StreamsFrom(key, spec.envs));
}

BatchMemory::BatchMemory(gpu::DeviceArena& arena, const DeviceBatchSpec& spec,
                         const SharedModel& model, const std::vector<float>& normalizer)
    : features_(std::ssize(normalizer) / 2),
      clips_(model.observation_moments().Sum().clips),
      table_bytes_(Table::Bytes(RolloutColumnsOf(*spec.program),
                                RolloutColumns::TableRows(spec.envs, spec.plan.steps))),
      bytes_(table_bytes_ + RowsBytes(spec, model.architecture().input()) +
             (sizeof(float) * normalizer.size())),
      memory_(arena.Zeros<std::byte>(static_cast<int64_t>(bytes_))),
      table_(RolloutColumnsOf(*spec.program), RolloutColumns::TableRows(spec.envs, spec.plan.steps),
             memory_),
      view_(ViewOfRollout(spec.plan, model.architecture().input(), table_, memory_ + table_bytes_)),
      streams_(StreamsOf(arena, spec, Purpose::kAction)),
      buffer_(arena.Copy(std::vector<const std::byte*>{view_.rows})) {
  // An environment on the GPU shows its next state before the step has gone to the replay.
  if (spec.environment != nullptr) view_.advance = 1;
  if (normalizer.empty()) return;
  normalizer_ = reinterpret_cast<float*>(memory_ + bytes_) - normalizer.size();
  gpu::CopyAndWait(normalizer_, normalizer.data(), sizeof(float) * normalizer.size(),
                   arena.stream());
}

NetworkSpec BatchMemory::Normalizing(NetworkSpec network) const {
  network.means = normalizer_;
  network.factors = normalizer_ + features_;
  network.clips = clips_;
  return network;
}

void BatchMemory::CopyTo(const BatchMemory& other, cudaStream_t stream) const {
  gpu::StartCopy(other.memory_, memory_, bytes_, stream);
}

void BatchMemory::CarryOver(cudaStream_t stream) const {
  gpu::StartCopy(view_.Row(0, 0), view_.Row(view_.steps, 0), view_.envs * view_.row_bytes, stream);
}

}  // namespace hogpen::fused
