#include "cli/starting_config.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "common/error.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"
#include "learner/planning/example_inputs.h"
#include "learner/planning/resolve.h"

namespace hogpen {
namespace {

// From so many values on, an observation takes many steps to learn from.
constexpr int64_t kLargeImage = 64 * 64;

// Leaves out the parts of the observation that the environment's refusals say to.
ExampleInputs Examine(Config& config) {
  const std::regex advice("leave it out with gym\\.omit=(.+)$");
  while (true) {
    try {
      return ExampleInputs(config);
    } catch (const UsageError& error) {
      std::cmatch key;
      if (!std::regex_search(error.what(), key, advice) ||
          std::ranges::count(config.gym.omit, key.str(1)) > 0) {
        throw;
      }
      config.gym.omit.push_back(key.str(1));
    }
  }
}

}  // namespace

std::string StartingConfig(const std::string& env) {
  Config config{.env = env, .source = "init"};
  const ExampleInputs inputs = Examine(config);
  const InputSpec& input = inputs.interface.observations.input();
  const bool large = !input.IsVector() && ElementCount(input.shape) >= kLargeImage;

  std::string text = fmt::format(
      "# PPO on observations of {}. `hogpen check` shows every setting, and `hogpen keys` explains "
      "them.\n"
      "task: learn\nenv: {}\n",
      ToString(input.shape), ValueOf(config, "env"));
  if (!config.gym.omit.empty()) {
    text += fmt::format("gym:\n  omit: {}  # No model takes these.\n", ValueOf(config, "gym.omit"));
  }
  text += "model: auto  # Or layers, such as [linear: 128, relu, lstm: 128].\n";
  text +=
      "learn:\n  algorithm: ppo  # Its batches and its learning rate are suited to the run.\n"
      "  # gamma: 0.99  # Rewards count for about 1 / (1 - gamma) steps ahead.\n";
  if (inputs.environment.agents() == 2)
    text += "  # self_play: {enabled: true}  # If the two agents are opponents.\n";
  text += large || inputs.environment.native ? "stop:\n  steps: 10M\n" : "stop:\n  steps: 1M\n";
  if (const std::optional<double> goal = inputs.environment.solved_at) {
    text += fmt::format("  mean_return: {}  # The environment's own reward_threshold.\n", *goal);
  }
  text +=
      "# For `hogpen search`.\n"
      "search:\n  learn.learning_rate: {log: [1e-4, 1e-2]}\n  learn.gamma: [0.9, 0.98, 0.99, "
      "0.997]\n"
      "  learn.entropy_weight: [0, 0.003, 0.01, 0.03]\n";
  Resolve(ParseConfig(text, "init"));
  return text;
}

}  // namespace hogpen
