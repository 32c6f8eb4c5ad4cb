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
#include "engines/cuda/fused/dense_network.h"
#include "engines/cuda/kernels/acting.h"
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
  return stack && !spec.fed_on_gpu ? FedBytes(spec, input) / input.shape[0] : 0;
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

class FusedFeeder : public BatchFeeder {
 public:
  FusedFeeder(const EngineSpec& engine, const DeviceBatchSpec& spec,
              const std::deque<Stage>& stages, int first, int count)
      : gpu_(engine.gpu),
        first_(first),
        count_(count),
        stages_(stages),
        input_(stages[0].network.architecture->input()),
        row_bytes_(FedBytes(spec, input_)),
        frame_bytes_(FrameBytes(spec, input_)),
        current_(spec.fed_on_gpu ? 0 : count * row_bytes_),
        previous_(frame_bytes_ > 0 ? current_.size() : 0),
        blocks_(Acting{.count = count}.blocks()),
        arena_(stages[0].network.set_up),
        pinned_(Table::Bytes(RolloutColumns::ColumnsFor(spec.policy), 2 * count) +
                Table::Bytes(OtherColumns(), 1)),
        table_(RolloutColumns::ColumnsFor(spec.policy), 2 * count, pinned_.data()),
        others_(OtherColumns(), 1, pinned_.data() + table_.bytes().size()) {
    if (spec.fed_on_gpu) on_gpu_.emplace(2 * row_bytes_ * count);
    for (const Stage& stage : stages) Record(spec, stage);
    if (engine.wait == GpuWait::kSleep) sleep_.emplace(GpuWait::kSleep);
  }
  ~FusedFeeder() override {
    if (!Answered()) cudaDeviceSynchronize();
  }

  const Table& table() const override { return table_; }
  std::span<std::byte> observations() override { return current_; }
  std::span<std::byte> last_observations() const override {
    return others_.column<std::byte>(kLastObservations);
  }
  std::array<std::byte, 64> ShareObservations() const override {
    const gpu::DeviceScope device(gpu_);
    return std::bit_cast<std::array<std::byte, 64>>(on_gpu_->Share());
  }

  void Submit(const BatchTurn& turn, int step) override {
    Send(step);
    number().turn = {turn.first, turn.recipe.epsilon};
    number().step = step;
    ++number().ticket;
    const gpu::DeviceScope device(gpu_);
    stream_ = gpu::CurrentStream();
    if (step == 0) BeginTurn();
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

 private:
  enum Other : uint8_t { kNumber, kTickets, kContinues, kObservations, kLastObservations };
  Columns OtherColumns() const {
    return {{"number", ColumnType::kUint8, sizeof(StepNumber)},
            {"tickets", ColumnType::kInt32, blocks_},
            {"continues", ColumnType::kUint8, count_},
            {"observations", ColumnType::kUint8, std::ssize(current_)},
            {"last_observations", ColumnType::kUint8, std::ssize(current_)}};
  }
  StepNumber& number() const { return *others_.row<StepNumber>(kNumber); }

  // Makes the graph of a step on that stage.
  void Record(const DeviceBatchSpec& spec, const Stage& stage) {
    using enum RolloutColumns::Field;
    NetworkSpec network = stage.network;
    const int columns = network.architecture->outputs();
    const int mask_bytes = spec.policy.masked ? spec.policy.logits : 0;
    network.rows = 2 * count_;
    network.outputs = arena_.Zeros<float>(int64_t{network.rows} * columns);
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
        .observations = on_gpu_ ? on_gpu_->data() : others_.row<std::byte>(kObservations),
        .last_observations = on_gpu_ ? on_gpu_->data() + (count_ * row_bytes_)
                                     : others_.row<std::byte>(kLastObservations),
        .continues = others_.row<uint8_t>(kContinues),
        .rewards = table_.row<float>(kReward),
        .endings = table_.row<Ending>(kEnding),
        .masks = table_.row<uint8_t>(kMask),
        .own_number = arena_.Zeros<StepNumber>(),
        .rows = arena_.Zeros<int32_t>(network.rows),
        .own_masks = arena_.Zeros<uint8_t>(int64_t{network.rows} * mask_bytes)};
    const Acting acting{.batch = stage.memory.view(),
                        .policy = spec.policy,
                        .first = first_,
                        .count = count_,
                        .number = arrival.own_number,
                        .outputs = network.outputs,
                        .columns = columns,
                        .masks = arrival.own_masks,
                        .scratch = arena_.Zeros<float>(int64_t{count_} * spec.policy.logits),
                        .choices = table_.row<int32_t>(kChoices),
                        .samples = table_.row<float>(kSample),
                        .tickets = others_.row<uint32_t>(kTickets)};
    const Network& made = *networks_.emplace_back(MakeNetwork(network));
    graphs_.emplace_back(network.set_up, [&made, arrival, acting,
                                          rows = stage.memory.Rows(arrival.rows, network.rows)](
                                             cudaStream_t stream) {
      Receive(arrival, stream);
      made.Predict({&rows, 1}, stream);
      Act(acting, stream);
    });
  }

  void BeginTurn() {
    const BatchMemory& before = stages_[stage_].memory;
    stage_ = turns_++ % stages_.size();
    if (input_.state > 0) stages_[stage_].memory.CarryOver(before, first_, count_, stream_);
    networks_[stage_]->Refresh(stream_);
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
  size_t stage_ = 0;  // Of the turn under way.
  size_t turns_ = 0;  // That it has begun.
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
  std::vector<std::unique_ptr<Network>> networks_;
  std::deque<gpu::Graph> graphs_;
  cudaStream_t stream_ = nullptr;
  double ask_at_ = 0;
  std::optional<gpu::Completion> sleep_;
};

}  // namespace

std::unique_ptr<BatchFeeder> MakeFusedFeeder(const EngineSpec& engine, const DeviceBatchSpec& spec,
                                             const std::deque<Stage>& stages, int first,
                                             int count) {
  return std::make_unique<FusedFeeder>(engine, spec, stages, first, count);
}

}  // namespace hogpen::fused
