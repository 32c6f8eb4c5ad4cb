// Times both engines alone, on one thread, for each model, batch and instruction set.
//
// Usage: cpu_engine_benchmark [TEXT]. With TEXT, only the cases whose lines contain it are run.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "actors/tasks/backprop.h"
#include "common/machine/machine.h"
#include "common/random.h"
#include "engines/cpu/cpu_engine.h"
#include "engines/registry.h"
#include "models/graph/arithmetic.h"
#include "models/graph/presets.h"

namespace hogpen {
namespace {

enum class Pass : uint8_t {
  kForward,
  kGradient,  // Forward and backward.
  kAdam,      // Forward, backward, clipping and a step, after which the weights are packed anew.
  kBackprop,  // The step of that task: one row forward, then kGradient, both rereading the weights.
};
constexpr const char* kPassNames[] = {"forward", "gradient", "adam", "backprop"};

struct Model {
  std::string name;
  Architecture architecture;
  std::vector<std::pair<Pass, int>> cases;  // With the batch.
};

LayerSpec Conv(int channels, int kernel, int stride, int padding = 0) {
  return {LayerKind::kConv, channels, kernel, stride, padding};
}
LayerSpec Linear(int outputs) { return {LayerKind::kLinear, outputs}; }

std::vector<Model> Models() {
  using enum Pass;
  const LayerSpec relu{LayerKind::kRelu};
  const LayerSpec norm{LayerKind::kLayerNorm};
  const LayerSpec flatten{LayerKind::kFlatten};
  const std::vector small_conv = {Conv(32, 5, 2, 1), relu, Conv(32, 5, 2), relu, flatten,
                                  Linear(32),        relu};
  const std::vector mlp = {Linear(64), norm, relu, Linear(64), norm, relu};
  const std::vector minatar = {Conv(16, 3, 1), relu, flatten, Linear(128), relu};
  const std::vector atari = {Conv(32, 8, 4), relu,    Conv(64, 4, 2), relu, Conv(64, 3, 1),
                             relu,           flatten, Linear(512),    relu};
  const std::vector<std::pair<Pass, int>> usual = {
      {kForward, 1},   {kForward, 16},   {kForward, 256}, {kGradient, 1},
      {kGradient, 16}, {kGradient, 256}, {kAdam, 16},     {kAdam, 256}};
  return {
      {"small_conv",
       Architecture({.shape = {1, 24, 24}}, small_conv, {{.outputs = 3}}),
       {{kBackprop, 5}, {kForward, 1}, {kForward, 8}, {kGradient, 64}, {kAdam, 64}}},
      {"mlp", Architecture({.shape = {4}}, mlp, {{.outputs = 2}}), usual},
      {"minatar", Architecture({.shape = {4, 10, 10}}, minatar, {{.outputs = 6}}), usual},
      {"atari", Architecture({{4, 84, 84}, InputType::kUint8, 1.0F / 255}, atari, {{.outputs = 7}}),
       usual},
      {"impala",
       Architecture({{3, 64, 64}, InputType::kUint8, 1.0F / 255}, Presets().at("impala"),
                    {{.outputs = 15}}),
       {{kForward, 1}, {kForward, 16}, {kGradient, 16}, {kGradient, 256}}},
      {"gru",
       Architecture({.shape = {128}}, std::vector<LayerSpec>{{LayerKind::kGru, 128}},
                    {{.outputs = 4}}),
       {{kForward, 1}, {kForward, 16}, {kGradient, 256}}},
      {"lstm",
       Architecture({.shape = {128}}, std::vector<LayerSpec>{{LayerKind::kLstm, 128}},
                    {{.outputs = 4}}),
       {{kForward, 1}, {kForward, 16}, {kGradient, 256}}},
  };
}

double Flops(const Architecture& architecture, Pass pass, int rows) {
  const Arithmetic row(architecture);
  if (pass == Pass::kForward) return rows * row.predicting;
  return (rows * row.training) + (pass == Pass::kBackprop ? row.predicting : 0);
}

// Time that other programs take from this core does not count.
double ThreadSeconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + (1e-9 * static_cast<double>(now.tv_nsec));
}

double Median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

double MedianSeconds(const std::function<void()>& step) {
  const auto time = [&](int repeats) {
    const double start = ThreadSeconds();
    for (int i = 0; i < repeats; ++i) step();
    return ThreadSeconds() - start;
  };
  int repeats = 1;
  while (time(repeats) < 0.005) repeats *= 2;
  std::vector<double> samples;
  for (const double end = ThreadSeconds() + 0.03; samples.empty() || ThreadSeconds() < end;) {
    samples.push_back(time(repeats) / repeats);
  }
  return Median(samples);
}

double SecondsPerStep(Engine& engine, Pass pass, int rows) {
  Random random(1);
  const auto inputs = engine.MakeInputBuffer({.rows = rows});
  const InputSpec& input = engine.model().architecture().input();
  if (input.type == InputType::kUint8) {
    random.FillBytes(inputs->bytes(0, rows));
  } else {
    random.FillUniform(inputs->floats(0, rows));
  }
  const bool backprop = pass == Pass::kBackprop;
  const Rows acted{.buffer = inputs.get(), .count = backprop ? 1 : rows};
  const auto predictor = engine.MakePredictor({.max_rows = acted.count, .reread = backprop});
  if (pass == Pass::kForward) return MedianSeconds([&] { predictor->Submit(acted); });

  std::vector<int32_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  const Formula loss = BackpropLoss(engine.model().architecture().head_outputs());
  const Table labels(loss.columns(), rows);
  std::ranges::fill(labels.column<int32_t>(labels.Find("choices")), -1);
  random.FillUniform(labels.column<float>(labels.Find("target")));
  const auto trainer =
      engine.MakeTrainer({.rows = rows,
                          .use = pass == Pass::kAdam ? GradientUse::kApply : GradientUse::kDiscard,
                          .max_norm = 10,
                          .reread = backprop,
                          .loss = &loss,
                          .sequence = input.state > 0 ? 32 : 1});
  return MedianSeconds([&] {
    if (backprop) predictor->Submit(acted);
    trainer->Submit({.inputs = inputs.get(), .rows = order, .labels = &labels, .rates = {1e-4F}});
  });
}

// The two sides alternate, as a shared host's speed drifts.
constexpr int kTurns = 7;

struct Contender {
  std::string name;
  std::unique_ptr<Engine> fused;  // Null for the torch engine in bfloat16.
};

void Run(const std::string& filter) {
  fmt::print("{:<11}{:<9}{:>5}  {:<17}{:>12}{:>9}{:>12}{:>10}\n", "model", "pass", "batch",
             "engine", "microseconds", "GFLOP/s", "torch's", "speed-up");
  const EngineFactory make_torch = LoadEngine(EngineKind::kTorch, /*on_gpu=*/false);
  for (const Model& model : Models()) {
    const SharedModel shared(model.architecture, 1);
    std::vector<Contender> contenders;
    for (const InstructionSet set : SupportedInstructionSets()) {
      auto engine = MakeCpuEngine({.model = &shared}, set);
      contenders.push_back({engine->Description(), std::move(engine)});
    }
    if (DescribeMachine(/*probe_gpus=*/false).bfloat16) contenders.push_back({"torch, bfloat16"});
    for (const auto& [name, fused] : contenders) {
      for (const auto& [pass, rows] : model.cases) {
        const std::string label = fmt::format("{:<11}{:<9}{:>5}  {:<17}", model.name,
                                              kPassNames[static_cast<int>(pass)], rows, name);
        if (label.find(filter) == std::string::npos || (!fused && pass != Pass::kForward)) continue;
        // A torch engine sets LibTorch up for the whole process, so each is made for its turn.
        const auto torch_seconds = [&](Precision precision) {
          return SecondsPerStep(*make_torch({.model = &shared, .precision = precision}), pass,
                                rows);
        };
        std::vector<double> own;
        std::vector<double> baselines;
        for (int turn = 0; turn < kTurns; ++turn) {
          own.push_back(fused ? SecondsPerStep(*fused, pass, rows)
                              : torch_seconds(Precision::kBfloat16));
          baselines.push_back(torch_seconds(Precision::kFloat32));
        }
        const double seconds = Median(own);
        const double baseline = Median(baselines);
        fmt::print("{}{:>12.1f}{:>9.1f}{:>12.1f}{:>10.2f}\n", label, seconds * 1e6,
                   Flops(model.architecture, pass, rows) / seconds / 1e9, baseline * 1e6,
                   baseline / seconds);
        std::fflush(stdout);
      }
    }
  }
}

}  // namespace
}  // namespace hogpen

int main(int argc, char** argv) {
  hogpen::Run(argc > 1 ? argv[1] : "");
  return 0;
}
