#include "engines/cuda/fused/fused_feeder.h"

#include <emmintrin.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <optional>
#include <thread>
#include <vector>

#include "common/clock.h"
#include "engines/cuda/fused/network.h"
#include "engines/cuda/kernels/arrival.h"
#include "gpu/cuda_completion.h"
#include "gpu/cuda_error.h"
#include "gpu/cuda_graph.h"
#include "gpu/cuda_stream.h"
#include "objectives/rollout_columns.h"

namespace hogpen::fused {
namespace {

// A step that takes longer may have failed, and would then never write its tickets.
constexpr double kSecondsBeforeAsking = 0.002;
constexpr int kPausesBeforeYielding = 200;

// What a feeder is given of one observation.
int64_t FedBytes(const DeviceBatchSpec& spec, const InputSpec& input) {
  return spec.byte_scale ? ElementCount(input.shape) : input.observation_bytes();
}

// Of an image on the host whose channels may be a stack of frames. Else 0.
int64_t FrameBytes(const DeviceBatchSpec& spec, const InputSpec& input) {
  const bool stack = input.parts.size() < 2 && input.shape.size() == 3 && input.shape[0] > 1;
  // The frames before the newest come from the slot's row of the step before.
  const bool follows = !spec.plan.sits_out && !spec.plan.replay;
  return stack && follows && !spec.fed_on_gpu ? FedBytes(spec, input) / input.shape[0] : 0;
}

// Writes past the caches, as the bus reads memory far faster than it reads a core's cache.
void CopyForBus(std::byte* to, const std::byte* from, int64_t size) {
  constexpr int64_t kWord = sizeof(__m128i);
  int64_t i = std::min<int64_t>(size, -reinterpret_cast<uintptr_t>(to) % kWord);
  std::memcpy(to, from, i);
  for (; i + kWord <= size; i += kWord) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + i),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i)));
  }
  std::memcpy(to + i, from + i, size - i);
}

class FusedFeeder : public Feeder, private Pending {
 public:
  FusedFeeder(const FedBatch& batch, int first, int count)
      : gpu_(batch.engine.spec().gpu),
        first_(first),
        count_(count),
        stages_(batch.stages),
        input_(stages_[0].network.architecture->input()),
        row_bytes_(FedBytes(batch.spec, input_)),
        frame_bytes_(FrameBytes(batch.spec, input_)),
        current_(batch.spec.fed_on_gpu ? 0 : count * row_bytes_),
        previous_(frame_bytes_ > 0 ? current_.size() : 0),
        blocks_(Acting{.count = count}.blocks()),
        arena_(stages_[0].network.set_up),
        pinned_(Table::Bytes(ColumnsFor(batch.spec.program->policy, batch.spec.plan), count) +
                Table::Bytes(OtherColumns(), 1)),
        table_(ColumnsFor(batch.spec.program->policy, batch.spec.plan), count, pinned_.data()),
        others_(OtherColumns(), 1, pinned_.data() + table_.bytes().size()) {
    if (batch.spec.fed_on_gpu) on_gpu_.emplace(2 * row_bytes_ * count);
    for (const Stage& stage : stages_) Record(batch, stage);
    if (batch.engine.spec().wait == GpuWait::kSleep) sleep_.emplace(GpuWait::kSleep);
  }

  ~FusedFeeder() override {
    if (!Answered()) cudaDeviceSynchronize();
  }

  const Table& table() const override { return table_; }
  std::span<std::byte> observations() override { return current_; }
  std::span<std::byte> last_observations() override {
    return others_.column<std::byte>(kLastObservations);
  }
  std::array<std::byte, 64> ShareObservations() const override {
    const gpu::DeviceScope device(gpu_);
    return std::bit_cast<std::array<std::byte, 64>>(on_gpu_->Share());
  }

  Routine Step(StepNumber step) override {
    Submit(step);
    co_yield *this;
  }

 private:
  enum Other : uint8_t { kNumber, kTickets, kContinues, kObservations, kLastObservations };

  // Of the online weights, or of the opponent's.
  struct Pass {
    std::unique_ptr<Network> network;
    RowList rows;
  };

  void Submit(const StepNumber& step) {
    Send(step.step);
    number() = {step, number().ticket + 1};
    const gpu::DeviceScope device(gpu_);
    stream_ = gpu::CurrentStream();
    if (step.step == 0 && stages_[0].memory.view().advance > 0) BeginRollout();
    graphs_[stage_].Launch(stream_);
    if (sleep_) sleep_->Record(stream_);
    ask_at_ = Now() + kSecondsBeforeAsking;
  }

  // Without a call to the driver, for whose lock all feeders would queue.
  bool Ready() override {
    if (Answered()) return true;
    if (Now() < ask_at_) return false;
    const gpu::DeviceScope device(gpu_);
    if (const cudaError_t status = cudaStreamQuery(stream_); status != cudaErrorNotReady)
      gpu::Check(status, "act on the GPU");
    ask_at_ = Now() + kSecondsBeforeAsking;
    return false;
  }
  void Wait() override {
    if (sleep_) return sleep_->Wait();
    // A system call would take more from the core's other hardware thread.
    for (int i = 0; i < kPausesBeforeYielding; ++i, _mm_pause()) {
      if (Answered()) return;
    }
    std::this_thread::yield();
  }

  Columns OtherColumns() const {
    return {{"number", ColumnType::kUint8, sizeof(FedNumber)},
            {"tickets", ColumnType::kInt32, blocks_},
            {"continues", ColumnType::kUint8, count_},
            {"observations", ColumnType::kUint8, std::ssize(current_)},
            {"last_observations", ColumnType::kUint8, std::ssize(current_)}};
  }
  FedNumber& number() const { return *others_.row<FedNumber>(kNumber); }

  // Makes the graph of a step on that stage.
  void Record(const FedBatch& batch, const Stage& stage) {
    const DeviceBatchSpec& spec = batch.spec;
    const auto mask_bytes = static_cast<int>(spec.program->policy.MaskColumn().width);
    const Arrival arrival{
        .batch = stage.memory.view(),
        .first = first_,
        .count = count_,
        .observation_bytes = row_bytes_,
        .frame_bytes = frame_bytes_,
        .mask_bytes = mask_bytes,
        .widens = spec.byte_scale.has_value(),
        .scale = spec.byte_scale.value_or(1),
        .number = &number(),
        .slots = table_.row<SlotStep>(kSlot),
        .observations = on_gpu_ ? on_gpu_->data() : others_.row<std::byte>(kObservations),
        .last_observations = on_gpu_ ? on_gpu_->data() + (count_ * row_bytes_)
                                     : others_.row<std::byte>(kLastObservations),
        .continues = others_.row<uint8_t>(kContinues),
        .masks = table_.row<uint8_t>(kMask),
        .last_masks = table_.row<uint8_t>(kLastMask),
        .actions = table_.View(),
        .own_number = arena_.Zeros<FedNumber>(),
        .own_slots = arena_.Zeros<SlotStep>(count_),
        .rows = arena_.Zeros<int32_t>(int64_t{2} * count_),
        .own_masks = arena_.Zeros<uint8_t>(int64_t{2} * count_ * mask_bytes)};

    const int columns = stage.network.architecture->outputs();
    std::vector<Pass>& passes = passes_.emplace_back();
    const auto add_pass = [&](const float* weights, int rows) {
      NetworkSpec network = stage.network;
      network.weights = weights;
      network.rows = rows;
      network.outputs = arena_.Zeros<float>(int64_t{rows} * columns);
      passes.push_back({std::make_unique<Network>(network), stage.memory.Rows(arrival.rows, rows)});
      return network.outputs;
    };
    const float* const opponent =
        batch.engine.OnDevice(batch.engine.model().weights(Weights::kOpponent));
    // A replay's last observations are valued when they are drawn.
    const Acting acting{
        .batch = arrival.batch,
        .streams = stage.memory.streams(),
        .first = first_,
        .count = count_,
        .number = arrival.own_number,
        .slots = arrival.own_slots,
        .outputs = add_pass(stage.network.weights, batch.replay != nullptr ? count_ : 2 * count_),
        .opponent_outputs = spec.plan.opponent ? add_pass(opponent, count_) : nullptr,
        .columns = columns,
        .masks = arrival.own_masks,
        .scratch = arena_.Zeros<float>(count_ * batch.formulas.scratch),
        .choices = table_.row<int32_t>(kChoices),
        .samples = table_.row<float>(kSample),
        .tickets = others_.row<uint32_t>(kTickets)};
    graphs_.emplace_back(
        arena_.stream(), [this, &passes, batch, arrival, acting](cudaStream_t stream) {
          Receive(arrival, stream);
          if (batch.replay != nullptr) {
            StoreSteps({arrival.batch, *batch.replay, arrival.first, arrival.count,
                        arrival.own_slots, arrival.own_masks, &arrival.own_number->iteration,
                        table_.row<std::byte>(kHindsight)},
                       stream);
          }
          for (const auto& [network, rows] : passes) {
            if (batch.replay != nullptr) network->Refresh(stream);
            network->Predict({&rows, 1}, stream);
          }
          batch.formulas.Act(acting, stream);
        });
  }

  void BeginRollout() {
    const RolloutView& before = stages_[stage_].memory.view();
    stage_ = rollouts_++ % stages_.size();
    if (before.state > 0 || before.sits_out) {
      Carry({stages_[stage_].memory.view(), before, first_, count_, table_.row<SlotStep>(kSlot)},
            stream_);
    }
    for (const Pass& pass : passes_[stage_]) pass.network->Refresh(stream_);
  }

  // The acquire pairs with the fence before a ticket is written.
  bool Answered() const {
    return std::ranges::all_of(others_.column<uint32_t>(kTickets), [&](uint32_t& ticket) {
      return std::atomic_ref(ticket).load(std::memory_order_acquire) == number().ticket;
    });
  }

  void Send(int step) {
    if (on_gpu_) return;
    std::byte* const to = others_.row<std::byte>(kObservations);
    frame_bytes_ > 0 ? SendStacks(to, step) : CopyForBus(to, current_.data(), std::ssize(current_));
    _mm_sfence();
  }

  // Comparing finds them in any environment, however it fills a stack at an episode's start.
  void SendStacks(std::byte* to, int step) {
    const int64_t kept = row_bytes_ - frame_bytes_;
    for (int64_t env = 0, row = 0; env < count_; ++env, row += row_bytes_) {
      const bool continues =
          step > 0 && std::memcmp(&current_[row], &previous_[row + frame_bytes_], kept) == 0;
      others_.row<uint8_t>(kContinues)[env] = continues;
      const int64_t known = continues ? kept : 0;
      CopyForBus(to + row + known, &current_[row + known], row_bytes_ - known);
    }
    current_.swap(previous_);
  }

  int gpu_;
  int first_;
  int count_;
  const std::deque<Stage>& stages_;
  size_t stage_ = 0;     // Of the rollout under way.
  size_t rollouts_ = 0;  // That it has begun.
  const InputSpec& input_;
  int64_t row_bytes_;
  int64_t frame_bytes_;
  std::vector<std::byte> current_;
  std::vector<std::byte> previous_;  // The observations of the last step, if they may be stacks.
  int blocks_;                       // That write tickets.
  gpu::DeviceArena arena_;
  gpu::PinnedMemory pinned_;
  Table table_;
  Table others_;
  std::optional<gpu::DeviceMemory> on_gpu_;  // Observations and the last ones, if they are.
  // For each stage.
  std::deque<std::vector<Pass>> passes_;
  std::deque<gpu::Graph> graphs_;
  cudaStream_t stream_ = nullptr;
  double ask_at_ = 0;
  std::optional<gpu::Completion> sleep_;
};

}  // namespace

std::unique_ptr<Feeder> MakeFusedFeeder(const FedBatch& batch, int first, int count) {
  return std::make_unique<FusedFeeder>(batch, first, count);
}

}  // namespace hogpen::fused
