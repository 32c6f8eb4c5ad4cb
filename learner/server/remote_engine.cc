#include "learner/server/remote_engine.h"

#include <algorithm>
#include <stdexcept>

#include "common/clock.h"

namespace hogpen {
namespace {

class RemoteBuffer : public InputBuffer {
 public:
  RemoteBuffer(const InputBufferSpec& spec, const InputSpec& input, int index)
      : InputBuffer(spec, input), index_(index) {}

  static int IndexOf(const InputBuffer* buffer) {
    return static_cast<const RemoteBuffer*>(buffer)->index_;
  }

 private:
  int index_;
};

// What all calls have in common.
template <typename Base, typename Call>
class Caller : public Base {
 public:
  Caller(const RequestMemory& memory, ActorRequests& requests, Line& line)
      : memory_(memory), requests_(requests), line_(line) {}

  bool Ready() override { return !line_.open.load(std::memory_order_acquire); }
  void Wait() override {
    memory_.Await(requests_.answered, [this] { return Ready(); });
  }

 protected:
  Call& call() const { return std::get<Call>(line_.call); }

  void Open() {
    line_.opened_at = Now();
    line_.open.store(true, std::memory_order_release);
    (std::is_same_v<Call, PredictorCall> ? memory_.predictions() : memory_.trainings()).Ring();
  }

 private:
  const RequestMemory& memory_;
  ActorRequests& requests_;
  Line& line_;
};

class RemotePredictor : public Caller<Predictor, PredictorCall> {
 public:
  using Caller::Caller;

  void Submit(std::span<const Rows> parts) override {
    PredictorCall& request = call();
    request.part_count = 0;
    request.rows = 0;
    for (const Rows& rows : parts) {
      if (rows.count == 0) continue;
      request.parts[request.part_count++] = {RemoteBuffer::IndexOf(rows.buffer), rows.first,
                                             rows.count};
      request.rows += rows.count;
    }
    Open();
  }

  std::span<const float> outputs() const override {
    return call().outputs.first(call().outputs.size() / call().spec.max_rows * call().rows);
  }
};

class RemoteTrainer : public Caller<Trainer, TrainerCall> {
 public:
  using Caller::Caller;

  void Submit(const TrainingBatch& batch) override {
    TrainerCall& request = call();
    request.buffer = RemoteBuffer::IndexOf(batch.inputs);
    request.predicted = batch.predicted;
    request.coefficients = batch.coefficients;
    request.rates = batch.rates;
    std::ranges::copy(batch.rows, request.rows.begin());
    request.row_count = static_cast<int>(batch.rows.size());
    std::ranges::copy(batch.labels->bytes(), request.labels.begin());
    Open();
  }

  TrainingResult result() const override { return call().result; }
  std::span<const float> gradient() const override { return call().gradient; }
  std::span<const float> priorities() const override { return call().priorities; }
};

class RemoteOptimizer : public Optimizer, private Caller<Pending, OptimizerCall> {
 public:
  RemoteOptimizer(const RequestMemory& memory, ActorRequests& requests, Line& line)
      : Caller(memory, requests, line) {}

  void Apply(std::span<const float> gradient, float learning_rate) override {
    call().learning_rate = learning_rate;
    std::ranges::copy(gradient, call().gradient.begin());
    Open();
    Finish();
  }
};

class RemoteEngine : public Engine {
 public:
  RemoteEngine(const EngineSpec& spec, const RequestMemory& memory, int actor)
      : Engine(spec),
        memory_(memory),
        requests_(memory.actors()[actor]),
        unused_(memory.arena(actor)) {
    // A predecessor may have died with requests open, whose memory the server still uses.
    const auto closed = [this] {
      return std::ranges::none_of(requests_.lines,
                                  [](const Line& line) { return line.open.load(); });
    };
    while (!closed()) memory.Await(requests_.answered, closed);
    requests_.buffer_count = requests_.line_count = 0;
  }

  std::string Description() const override { return "the learner's engine"; }

  std::unique_ptr<InputBuffer> MakeInputBuffer(const InputBufferSpec& wanted) override {
    const InputSpec& input = wanted.InputOf(model().architecture());
    InputBufferSpec& spec = requests_.buffers.at(requests_.buffer_count) = wanted;
    spec.storage = Allocate<std::byte>(spec.rows * spec.RowBytes(input)).data();
    return std::make_unique<RemoteBuffer>(spec, input, requests_.buffer_count++);
  }

  std::unique_ptr<Predictor> MakePredictor(const PredictorSpec& spec) override {
    Line& line = requests_.lines.at(requests_.line_count++);
    line.call = PredictorCall{
        .spec = spec,
        .parts = Allocate<RemoteRows>(spec.max_rows),
        .outputs = Allocate<float>(int64_t{spec.max_rows} * model().architecture().outputs())};
    return std::make_unique<RemotePredictor>(memory_, requests_, line);
  }

  std::unique_ptr<Trainer> MakeTrainer(const TrainerSpec& spec) override {
    const bool exports = spec.use == GradientUse::kExport;
    Line& line = requests_.lines.at(requests_.line_count++);
    line.call =
        TrainerCall{.spec = spec,
                    .rows = Allocate<int32_t>(spec.rows),
                    .labels = Allocate<std::byte>(Table::Bytes(spec.loss->columns(), spec.rows)),
                    .priorities = Allocate<float>(spec.rows),
                    .gradient = Allocate<float>(exports ? model().architecture().flat_size() : 0)};
    return std::make_unique<RemoteTrainer>(memory_, requests_, line);
  }

  std::unique_ptr<Optimizer> MakeOptimizer() override {
    Line& line = requests_.lines.at(requests_.line_count++);
    line.call = OptimizerCall{.gradient = Allocate<float>(model().architecture().flat_size())};
    return std::make_unique<RemoteOptimizer>(memory_, requests_, line);
  }

  void CopyWeights(Weights /*from*/, Weights /*to*/) override {
    throw std::logic_error("under layout server only the learner copies weights");
  }

 private:
  // Whole pages, since a GPU pins each buffer on its own.
  template <typename T>
  std::span<T> Allocate(size_t count) {
    constexpr size_t kPage = RequestMemory::kPage;
    const size_t bytes = ((count * sizeof(T)) + kPage - 1) / kPage * kPage;
    if (bytes > unused_.size()) throw std::logic_error("the task needs more than its Demand()");
    auto* const first = reinterpret_cast<T*>(unused_.data());
    unused_ = unused_.subspan(bytes);
    return {first, count};
  }

  const RequestMemory& memory_;
  ActorRequests& requests_;
  std::span<std::byte> unused_;
};

}  // namespace

std::unique_ptr<Engine> MakeRemoteEngine(const EngineSpec& spec, const RequestMemory& memory,
                                         int actor) {
  return std::make_unique<RemoteEngine>(spec, memory, actor);
}

}  // namespace hogpen
