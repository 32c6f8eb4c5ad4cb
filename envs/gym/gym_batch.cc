#include "envs/gym/gym_batch.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "common/shared_memory.h"

namespace hogpen {
namespace {

// Any other request is the number of environments to step.
constexpr int32_t kReset = -1;
constexpr int32_t kDraw = -2;

// As in worker/exchange.py.
constexpr uint8_t kTerminated = 1;
constexpr uint8_t kTruncated = 2;
constexpr uint8_t kLifeLost = 4;

// The shared memory: five arrays, each with an item for each environment.
class Exchange {
 public:
  Exchange(size_t count, size_t row_bytes)
      : count_(count),
        rows_bytes_(count * row_bytes),
        inputs_(Reserve(count * sizeof(int32_t))),
        rewards_(Reserve(count * sizeof(double))),
        endings_(Reserve(count)),
        observations_(Reserve(rows_bytes_)),
        last_observations_(Reserve(rows_bytes_)),
        file_(MemoryFile("", size_)),
        memory_(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0)) {
    if (memory_ == MAP_FAILED) throw RunError(WithErrno("cannot map a Python worker's memory"));
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() { munmap(memory_, size_); }

  const Descriptor& file() const { return file_; }
  std::string OffsetsAsJson() const {
    return fmt::format(
        R"({{"inputs":{},"rewards":{},"endings":{},"observations":{},"last_observations":{}}})",
        inputs_, rewards_, endings_, observations_, last_observations_);
  }

  std::span<int32_t> inputs() const { return At<int32_t>(inputs_, count_); }  // Seeds or actions.
  std::span<double> rewards() const { return At<double>(rewards_, count_); }
  std::span<uint8_t> endings() const { return At<uint8_t>(endings_, count_); }
  std::span<std::byte> observations() const { return At<std::byte>(observations_, rows_bytes_); }
  std::span<std::byte> last_observations() const {
    return At<std::byte>(last_observations_, rows_bytes_);
  }

 private:
  size_t Reserve(size_t bytes) {
    return std::exchange(size_, size_ + ((bytes + kCacheLine - 1) / kCacheLine * kCacheLine));
  }

  template <typename T>
  std::span<T> At(size_t offset, size_t count) const {
    return {reinterpret_cast<T*>(static_cast<std::byte*>(memory_) + offset), count};
  }

  size_t count_;
  size_t rows_bytes_;
  size_t size_ = 0;
  size_t inputs_;
  size_t rewards_;
  size_t endings_;
  size_t observations_;
  size_t last_observations_;
  Descriptor file_;
  void* memory_;
};

class GymBatch : public EnvironmentBatch {
 public:
  GymBatch(const PythonWorker::Launch& launch, const std::string& setup,
           const InputSpec& observation, const BatchSpec& spec)
      : row_bytes_(observation.row_bytes()),
        floats_(observation.type == InputType::kFloat32),
        scores_(spec.count),
        exchange_(spec.count, row_bytes_),
        worker_(launch,
                fmt::format(R"({{"count":{},"pictures":{},"offsets":{},{})", spec.count,
                            spec.pictures, exchange_.OffsetsAsJson(), setup.substr(1)),
                exchange_.file()) {
    worker_.Finish();
  }

  void Reset(StreamKey key, std::span<std::byte> observations) override {
    for (int32_t& seed : exchange_.inputs()) {
      seed = static_cast<int32_t>(Random(key).Bits() >> 33);  // Atari takes 31 bits.
      ++key.index;
    }
    worker_.Request(kReset, std::exchange(starting_, false));
    worker_.Finish();
    std::ranges::fill(exchange_.inputs(), 0);
    std::ranges::fill(scores_, 0);
    Deliver(exchange_.observations(), observations);
  }

  void Step(std::span<const int32_t> actions, std::span<Transition> transitions,
            std::span<std::byte> observations, std::span<std::byte> last_observations) override {
    if (actions.empty()) return;
    std::ranges::copy(actions, exchange_.inputs().begin());
    std::ranges::fill(exchange_.endings(), 0);
    worker_.Request(static_cast<int32_t>(actions.size()));
    transitions_ = transitions.first(actions.size());
    observations_ = observations;
    last_observations_ = last_observations;
  }

  bool Ready() override {
    if (!worker_.Ready()) return false;
    if (!transitions_.empty()) Collect(std::exchange(transitions_, {}));
    return true;
  }

  void Wait() override { worker_.Wait(); }

  std::optional<Picture> Draw() override {
    worker_.Request(kDraw, /*starting=*/true);  // The first picture loads libraries.
    worker_.Finish();
    const std::string_view reply = worker_.reply();
    if (reply.empty()) return std::nullopt;
    Picture picture{.rgb = {reply.begin() + (2 * sizeof(int)), reply.end()}};
    std::memcpy(&picture.width, reply.data(), sizeof(int));
    std::memcpy(&picture.height, reply.data() + sizeof(int), sizeof(int));
    return picture;
  }

 private:
  void Collect(std::span<Transition> transitions) {
    for (size_t i = 0; i < transitions.size(); ++i) {
      const uint8_t ending = exchange_.endings()[i];
      const double reward = exchange_.rewards()[i];
      const Outcome outcome{.reward = static_cast<float>(reward),
                            .terminated = (ending & (kTerminated | kLifeLost)) != 0,
                            .truncated = (ending & kTruncated) != 0};
      if (!std::isfinite(outcome.reward)) {
        worker_.Fail(fmt::format("it gave the reward {}, which is not a finite float32", reward));
      }
      scores_[i] += reward;
      transitions[i] = {outcome};
      if ((ending & (kTerminated | kTruncated)) != 0) {
        transitions[i].score = std::exchange(scores_[i], 0);
      }
      if (outcome.truncated) {
        Deliver(exchange_.last_observations().subspan(i * row_bytes_, row_bytes_),
                last_observations_.subspan(i * row_bytes_));
      }
    }
    Deliver(exchange_.observations().first(transitions.size() * row_bytes_), observations_);
  }

  void Deliver(std::span<const std::byte> rows, std::span<std::byte> destination) {
    const std::span values(reinterpret_cast<const float*>(rows.data()),
                           floats_ ? rows.size() / sizeof(float) : 0);
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
      worker_.Fail("it gave an observation with a value that is not a finite float32");
    }
    std::memcpy(destination.data(), rows.data(), rows.size());
  }

  size_t row_bytes_;
  bool floats_;
  std::vector<double> scores_;  // Of the games under way.
  Exchange exchange_;
  PythonWorker worker_;
  bool starting_ = true;
  // Where the step under way goes. The first is empty if there is none.
  std::span<Transition> transitions_;
  std::span<std::byte> observations_;
  std::span<std::byte> last_observations_;
};

}  // namespace

std::unique_ptr<EnvironmentBatch> MakeGymBatch(const PythonWorker::Launch& launch,
                                               const std::string& setup,
                                               const InputSpec& observation,
                                               const BatchSpec& spec) {
  return std::make_unique<GymBatch>(launch, setup, observation, spec);
}

}  // namespace hogpen
