// Usage: bridge_rate CONFIG_YAML BATCHES SECONDS
//
// Steps that many batches of the configuration's environment with random actions, each on a thread.
// They are pinned to cores when actors would be.
// Prints the steps a second, and the CPU seconds that a step takes, its worker's included.
#include <fmt/format.h>
#include <unistd.h>

#include <exception>
#include <future>
#include <string>
#include <vector>

#include "common/clock.h"
#include "common/machine/cpu_affinity.h"
#include "envs/registry.h"
#include "keys/config_reader.h"
#include "models/interface/action_decoder.h"
#include "models/interface/observation_encoder.h"
#include "sweep/process_tree.h"

namespace hogpen {
namespace {

constexpr int kWarmUpSteps = 20;

class RandomPlayer {
 public:
  RandomPlayer(const EnvironmentKind& kind, int envs, int index)
      : envs_(envs),
        encoder_(kind.observations, /*skips_mask=*/false, /*floats=*/false),
        decoder_(kind.actions, /*masked=*/false),
        random_(index),
        batch_(kind.make({.count = envs})),
        choices_(kind.actions.choices().size()),
        sizes_(kind.actions.choices()),
        sample_(decoder_.distribution().continuous),
        seen_(envs * encoder_.input().row_bytes()) {
    batch_->Reset({.actor = index});
    for (int i = 0; i < kWarmUpSteps; ++i) Step();
  }

  int64_t PlayUntil(double end) {
    int64_t steps = 0;
    for (; Now() < end; steps += envs_) Step();
    return steps;
  }

 private:
  void Step() {
    for (int env = 0; env < envs_; ++env) {
      for (size_t i = 0; i < sizes_.size(); ++i)
        choices_[i] = random_.Below(static_cast<int>(sizes_[i]));
      for (float& value : sample_) value = random_.Uniform(-1, 1);
      decoder_.Decode(choices_.data(), sample_.data(), batch_->tables().actions, env);
    }
    batch_->Step(envs_);
    batch_->Finish();
    encoder_.Encode(batch_->tables().observations, 0, seen_);
  }

  int envs_;
  ObservationEncoder encoder_;
  ActionDecoder decoder_;
  Random random_;
  std::unique_ptr<VectorEnvironment> batch_;
  std::vector<int32_t> choices_;
  std::vector<int64_t> sizes_;
  std::vector<float> sample_;
  std::vector<std::byte> seen_;
};

void Measure(Config config, int batches, double seconds) {
  const EnvironmentKind kind = FindEnvironment(config);
  std::vector<RandomPlayer> players;
  players.reserve(batches);
  const bool pin = config.actors.pin.value_or(batches == AllowedCores());
  const auto on_core = [pin](int index, auto work) {
    return std::async(std::launch::async, [=] {
      if (pin) PinToCore(index);
      return work();
    });
  };
  for (int i = 0; i < batches; ++i) {
    on_core(i, [&] { players.emplace_back(kind, config.learn.envs, i); }).get();
  }

  const double cpu_before = ReadProcessTree(getpid()).cpu_seconds;
  const double start = Now();
  std::vector<std::future<int64_t>> counts;
  counts.reserve(batches);
  for (int i = 0; i < batches; ++i) {
    counts.push_back(on_core(i, [&, i] { return players[i].PlayUntil(start + seconds); }));
  }
  double steps = 0;
  for (std::future<int64_t>& count : counts) steps += static_cast<double>(count.get());
  const double rate = steps / (Now() - start);
  fmt::print("{} {}\n", rate, (ReadProcessTree(getpid()).cpu_seconds - cpu_before) / steps);
}

}  // namespace
}  // namespace hogpen

int main(int argc, char** argv) {
  try {
    if (argc != 4) throw std::invalid_argument("usage: bridge_rate CONFIG_YAML BATCHES SECONDS");
    hogpen::Measure(hogpen::ParseConfig(argv[1], "argument"), std::stoi(argv[2]),
                    std::stod(argv[3]));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
