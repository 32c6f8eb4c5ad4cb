#include "engines/cuda/fused/batch_memory.h"

#include <fmt/format.h>

#include "common/error.h"
#include "common/process/shared_memory.h"
#include "gpu/launch.h"
#include "objectives/rollout_columns.h"

namespace hogpen::fused {
namespace {

// Row numbers are 32 bits wide.
constexpr int64_t kMostRows = 1 << 30;

size_t RowsBytes(const DeviceBatchSpec& spec, const InputSpec& input) {
  const int64_t rows = RolloutColumns::ObservationRows(spec.envs, spec.steps);
  if (rows <= kMostRows) return gpu::RoundUp(rows * input.row_bytes(), kCacheLine);
  throw RunError(fmt::format(
      "a batch may have about {} steps; use fewer environments or a shorter rollout", kMostRows));
}

}  // namespace

const Random* StreamsOf(gpu::DeviceArena& arena, const DeviceBatchSpec& spec, Purpose purpose) {
  std::vector<Random> streams;
  StreamKey key = spec.key;
  key.purpose = purpose;
  for (int env = 0; env < spec.envs; ++env, ++key.index) streams.emplace_back(key);
  return arena.Copy(streams);
}

BatchMemory::BatchMemory(gpu::DeviceArena& arena, const DeviceBatchSpec& spec,
                         const SharedModel& model, const std::vector<float>& normalizer)
    : features_(std::ssize(normalizer) / 2),
      clips_(model.observation_moments().Sum().clips),
      table_bytes_(
          Table::Bytes(RolloutColumns::ColumnsFor(spec.policy), int64_t{spec.envs} * spec.steps)),
      bytes_(table_bytes_ + RowsBytes(spec, model.architecture().input()) +
             (sizeof(float) * normalizer.size())),
      memory_(arena.Zeros<std::byte>(static_cast<int64_t>(bytes_))),
      table_(RolloutColumns::ColumnsFor(spec.policy), int64_t{spec.envs} * spec.steps, memory_),
      buffer_(arena.Copy(std::vector<const std::byte*>{memory_ + table_bytes_})) {
  using enum RolloutColumns::Field;
  const InputSpec& input = model.architecture().input();
  view_ = {.envs = spec.envs,
           .steps = spec.steps,
           .action_values = std::holds_alternative<ActionValueLoss>(spec.objective),
           .scales_actions = spec.scales_actions,
           .rows = memory_ + table_bytes_,
           .row_bytes = input.row_bytes(),
           .flag_offset = input.flag_offset(),
           .state = static_cast<int>(input.state),
           .streams = StreamsOf(arena, spec, Purpose::kAction),
           .choices = table_.row<int32_t>(kChoices),
           .samples = table_.row<float>(kSample),
           .masks = table_.row<uint8_t>(kMask),
           .rewards = table_.row<float>(kReward),
           .endings = table_.row<Ending>(kEnding),
           .values = table_.row<float>(kValue),
           .next_values = table_.row<float>(kNextValue),
           .log_probabilities = table_.row<float>(kLogProbability),
           .weights = table_.row<float>(kWeight),
           .targets = table_.row<float>(kTarget),
           .advantages = table_.row<float>(kAdvantage)};
  if (normalizer.empty()) return;
  normalizer_ = reinterpret_cast<float*>(memory_ + bytes_) - normalizer.size();
  gpu::CopyAndWait(normalizer_, normalizer.data(), sizeof(float) * normalizer.size(),
                   arena.stream());
}

TableView BatchMemory::Labels(const Objective& objective) const {
  TableView labels;
  for (size_t i = 0; const Column& column : LabelsOf(objective)) {
    labels.starts[i] = table_.row<std::byte>(table_.Find(column.name));
    labels.widths[i++] = column.width;
  }
  return labels;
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

void BatchMemory::CarryOver(const BatchMemory& before, int first, int count,
                            cudaStream_t stream) const {
  gpu::StartCopy(view_.Row(0, first), before.view_.Row(view_.steps, first), count * view_.row_bytes,
                 stream);
}

}  // namespace hogpen::fused
