// Times the engines on a GPU through the Engine interface alone: no task, no layout, no sampling.
//
//   tools/bazel run //benchmarks/kernels_gpu:gpu_engine_benchmark [-- TEXT]
//
// TEXT keeps only the cases whose name holds it.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <future>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "actors/tasks/backprop.h"
#include "common/random.h"
#include "engines/registry.h"
#include "models/graph/presets.h"

namespace hogpen {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr Seconds kWarmUp(0.1);
constexpr Seconds kMeasured(0.4);
// Of all threads together. Frames rotate through more memory than a CPU or a GPU caches.
constexpr int64_t kPoolBytes = int64_t{512} << 20;

struct Case {
  std::string preset = "atari";
  EngineKind engine = EngineKind::kFused;
  bool train = false;
  Residence residence = Residence::kHost;
  int threads = 1;
  int rows = 60;

  std::string Name() const {
    return fmt::format("{} {} {} {} {}x{}", engine == EngineKind::kFused ? "fused" : "torch",
                       train ? "train" : "infer", preset,
                       residence == Residence::kResident ? "resident" : "copied", threads, rows);
  }
};

std::vector<Case> Cases() {
  std::vector<Case> cases = {
      {.engine = EngineKind::kTorch, .threads = 8},
      {},
      {.threads = 8},
      {.threads = 4, .rows = 960},
      {.residence = Residence::kResident},
      {.residence = Residence::kResident, .threads = 8},
      {.residence = Residence::kResident, .threads = 8, .rows = 264},
      {.residence = Residence::kResident, .threads = 4, .rows = 960},
      {.residence = Residence::kResident, .threads = 3, .rows = 4224},
  };
  for (const auto& [preset, rows] :
       {std::pair("small_conv", 5), {"small_conv", 64}, {"atari", 32}}) {
    for (const EngineKind engine : {EngineKind::kTorch, EngineKind::kFused}) {
      cases.push_back({.preset = preset, .engine = engine, .train = true, .rows = rows});
    }
  }
  return cases;
}

Architecture ArchitectureOf(const Case& test) {
  const bool atari = test.preset == "atari";
  return {atari ? InputSpec{{4, 84, 84}, InputType::kUint8, 1.0F / 255} : InputSpec{{1, 24, 24}},
          Presets().at(test.preset),
          {{.outputs = atari ? 7 : 3}}};
}

// One thread's share of a case.
class Worker {
 public:
  Worker(Engine& engine, const Case& test, int index)
      : stream_(engine.device().MakeStream()),
        rows_(test.rows),
        loss_(BackpropLoss(engine.model().architecture().head_outputs())),
        labels_(loss_.columns(), test.rows) {
    std::ranges::fill(labels_.column<int32_t>(labels_.Find("choices")), -1);
    const InputSpec& input = engine.model().architecture().input();
    batches_ = std::max<int64_t>(kPoolBytes / test.threads / test.rows / input.row_bytes(), 1);
    const int64_t rows = batches_ * test.rows;
    inputs_ = engine.MakeInputBuffer({.rows = rows, .residence = test.residence});
    Random random(index);
    if (input.type == InputType::kUint8) {
      random.FillBytes(inputs_->bytes(0, rows));
    } else {
      random.FillUniform(inputs_->floats(0, rows));
    }
    random.FillUniform(labels_.column<float>(labels_.Find("target")));
    inputs_->Upload();
    if (test.train) {
      trainer_ = engine.MakeTrainer(
          {.rows = test.rows, .use = GradientUse::kApply, .max_norm = 10, .loss = &loss_});
    } else {
      predictor_ = engine.MakePredictor({.max_rows = test.rows});
    }
  }

  // The seconds that each round trip took, for those that ended between `start` and `end`.
  std::vector<double> Run(Clock::time_point start, Clock::time_point end) {
    const std::unique_ptr<gpu::Scope> scope = stream_->Enter();
    std::vector<double> trips;
    for (int64_t step = 0;; ++step) {
      const Clock::time_point submitted = Clock::now();
      RoundTrip(step % batches_ * std::ssize(rows_));
      const Clock::time_point done = Clock::now();
      if (done > end) return trips;
      if (done > start) trips.push_back(Seconds(done - submitted).count());
    }
  }

 private:
  void RoundTrip(int64_t first) {
    if (predictor_) {
      predictor_->Submit({inputs_.get(), first, static_cast<int>(rows_.size())});
      predictor_->Finish();
      return;
    }
    std::iota(rows_.begin(), rows_.end(), static_cast<int32_t>(first));
    trainer_->Submit(
        {.inputs = inputs_.get(), .rows = rows_, .labels = &labels_, .rates = {1e-4F}});
    trainer_->Finish();
  }

  std::unique_ptr<gpu::Stream> stream_;
  std::vector<int32_t> rows_;
  Formula loss_;
  Table labels_;
  int64_t batches_ = 0;
  std::unique_ptr<InputBuffer> inputs_;
  std::unique_ptr<Predictor> predictor_;
  std::unique_ptr<Trainer> trainer_;
};

void Measure(const Case& test) {
  const SharedModel model(ArchitectureOf(test), /*seed=*/1);
  const std::unique_ptr<Engine> engine = LoadEngine(
      test.engine, /*on_gpu=*/true)({.model = &model, .precision = Precision::kBfloat16});
  std::vector<std::unique_ptr<Worker>> workers(test.threads);
  for (int i = 0; i < test.threads; ++i) workers[i] = std::make_unique<Worker>(*engine, test, i);

  const auto start = std::chrono::time_point_cast<Clock::duration>(Clock::now() + kWarmUp);
  const auto end = std::chrono::time_point_cast<Clock::duration>(start + kMeasured);
  std::vector<std::future<std::vector<double>>> runs(test.threads);
  for (int i = 0; i < test.threads; ++i) {
    runs[i] = std::async(std::launch::async, &Worker::Run, workers[i].get(), start, end);
  }
  std::vector<double> trips;
  for (auto& run : runs) std::ranges::copy(run.get(), std::back_inserter(trips));
  if (trips.empty()) {
    fmt::print("{:<38} no round trip ended in time\n", test.Name());
    return;
  }
  std::ranges::sort(trips);
  const double rate = static_cast<double>(trips.size()) * test.rows / kMeasured.count();
  const auto row_bytes = static_cast<double>(model.architecture().input().row_bytes());
  fmt::print("{:<38} {:>10.0f} {:>11.1f} {:>10.1f} {:>8.1f}\n", test.Name(), rate,
             rate * row_bytes / 1e9, trips[trips.size() / 2] * 1e6,
             trips[trips.size() * 99 / 100] * 1e6);
  std::fflush(stdout);
}

}  // namespace
}  // namespace hogpen

int main(int argc, char** argv) {
  fmt::print("Inference is bfloat16, training float32 with Adam.\n");
  fmt::print("{:<38} {:>10} {:>11} {:>10} {:>8}\n", "case (threads x rows)", "rows/s", "input GB/s",
             "median us", "p99 us");
  try {
    for (const hogpen::Case& test : hogpen::Cases()) {
      if (argc < 2 || test.Name().find(argv[1]) != std::string::npos) hogpen::Measure(test);
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
  return 0;
}
