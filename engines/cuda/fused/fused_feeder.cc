#include "engines/cuda/fused/fused_feeder.h"

#include <emmintrin.h>

#include <algorithm>
#include <atomic>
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

// Of an image whose channels may be a stack of frames. Else 0.
int64_t FrameBytes(const InputSpec& input) {
  const bool stack = input.parts.size() < 2 && input.shape.size() == 3 && input.shape[0] > 1;
  return stack ? input.observation_bytes() / input.shape[0] : 0;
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
  FusedFeeder(const EngineSpec& engine, const DeviceBatchSpec& spec, const BatchMemory& memory,
              NetworkSpec network, int first, int count)
      : gpu_(engine.gpu),
        count_(count),
        row_bytes_(network.architecture->input().observation_bytes()),
        frame_bytes_(FrameBytes(network.architecture->input())),
        current_(count * row_bytes_),
        previous_(frame_bytes_ > 0 ? count * row_bytes_ : 0),
        blocks_(Acting{.count = count}.blocks()),
        arena_(network.set_up),
        pinned_(Table::Bytes(RolloutColumns::ColumnsFor(spec.policy), 2 * count) +
                Table::Bytes(OtherColumns(), 1)),
        table_(RolloutColumns::ColumnsFor(spec.policy), 2 * count, pinned_.data()),
        others_(OtherColumns(), 1, pinned_.data() + table_.bytes().size()) {
    using enum RolloutColumns::Field;
    const int columns = network.architecture->outputs();
    const int mask_bytes = spec.policy.masked ? spec.policy.logits : 0;
    network.rows = 2 * count;
    network.outputs = arena_.Zeros<float>(int64_t{network.rows} * columns);
    const Arrival arrival{.batch = memory.view(),
                          .first = first,
                          .count = count,
                          .observation_bytes = row_bytes_,
                          .frame_bytes = frame_bytes_,
                          .mask_bytes = mask_bytes,
                          .number = &number(),
                          .observations = others_.row<std::byte>(kObservations),
                          .last_observations = others_.row<std::byte>(kLastObservations),
                          .continues = others_.row<uint8_t>(kContinues),
                          .rewards = table_.row<float>(kReward),
                          .endings = table_.row<Ending>(kEnding),
                          .masks = table_.row<uint8_t>(kMask),
                          .own_number = arena_.Zeros<StepNumber>(),
                          .rows = arena_.Zeros<int32_t>(network.rows),
                          .own_masks = arena_.Zeros<uint8_t>(int64_t{network.rows} * mask_bytes)};
    const Acting acting{.batch = memory.view(),
                        .policy = spec.policy,
                        .first = first,
                        .count = count,
                        .number = arrival.own_number,
                        .outputs = network.outputs,
                        .columns = columns,
                        .masks = arrival.own_masks,
                        .scratch = arena_.Zeros<float>(int64_t{count} * spec.policy.logits),
                        .choices = table_.row<int32_t>(kChoices),
                        .samples = table_.row<float>(kSample),
                        .tickets = others_.row<uint32_t>(kTickets)};
    network_ = MakeNetwork(network);
    graph_.emplace(network.set_up,
                   [this, arrival, acting,
                    rows = memory.Rows(arrival.rows, network.rows)](cudaStream_t stream) {
                     Receive(arrival, stream);
                     network_->Predict({&rows, 1}, stream);
                     Act(acting, stream);
                   });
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

  void Submit(const BatchTurn& turn, int step) override {
    Send(step);
    number().turn = {turn.first, turn.recipe.epsilon};
    number().step = step;
    ++number().ticket;
    const gpu::DeviceScope device(gpu_);
    stream_ = gpu::CurrentStream();
    if (step == 0) network_->Refresh(stream_);
    graph_->Launch(stream_);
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
            {"observations", ColumnType::kUint8, count_ * row_bytes_},
            {"last_observations", ColumnType::kUint8, count_ * row_bytes_}};
  }
  StepNumber& number() const { return *others_.row<StepNumber>(kNumber); }

  // The acquire pairs with the fence before a ticket is written.
  bool Answered() const {
    return std::ranges::all_of(others_.column<uint32_t>(kTickets), [&](uint32_t& ticket) {
      return std::atomic_ref(ticket).load(std::memory_order_acquire) == number().ticket;
    });
  }

  void Send(int step) {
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
  int count_;
  int64_t row_bytes_;
  int64_t frame_bytes_;
  std::vector<std::byte> current_;
  std::vector<std::byte> previous_;  // The observations of the last step, if they may be stacks.
  int blocks_;                       // That write tickets.
  gpu::DeviceArena arena_;
  gpu::PinnedMemory pinned_;
  Table table_;
  Table others_;
  std::unique_ptr<Network> network_;
  std::optional<gpu::Graph> graph_;
  cudaStream_t stream_ = nullptr;
  double ask_at_ = 0;
  std::optional<gpu::Completion> sleep_;
};

}  // namespace

std::unique_ptr<BatchFeeder> MakeFusedFeeder(const EngineSpec& engine, const DeviceBatchSpec& spec,
                                             const BatchMemory& memory, const NetworkSpec& network,
                                             int first, int count) {
  return std::make_unique<FusedFeeder>(engine, spec, memory, network, first, count);
}

}  // namespace hogpen::fused
