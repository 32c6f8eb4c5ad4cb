#include "keys/key_lookup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "common/suggestion.h"

namespace hogpen {
namespace {

struct OtherName {
  std::string_view theirs;
  const char* ours;
};

// PyTorch's, Stable-Baselines3's and CleanRL's.
constexpr auto kOtherNames = std::to_array<OtherName>({
    {"lr", "learn.learning_rate"},
    {"n_envs", "learn.total_envs"},
    {"num_envs", "learn.total_envs"},
    {"n_steps", "learn.rollout, or for dqn and sac learn.replay.n_step"},
    {"num_steps", "learn.rollout"},
    {"batch_size",
     "learn.minibatches, which is their number and not their size, or for dqn and sac "
     "learn.replay.batch"},
    {"num_minibatches", "learn.minibatches"},
    {"n_epochs", "learn.epochs"},
    {"update_epochs", "learn.epochs"},
    {"gae_lambda", "learn.lambda"},
    {"clip_range", "learn.clip"},
    {"clip_coef", "learn.clip"},
    {"ent_coef", "learn.entropy_weight, or for sac learn.temperature"},
    {"vf_coef", "learn.value_weight"},
    {"buffer_size", "learn.replay.size"},
    {"learning_starts", "learn.replay.start"},
    {"train_freq", "learn.replay.updates_per_step, which is gradient_steps / train_freq"},
    {"train_frequency", "learn.replay.updates_per_step, which is 1 / train_frequency"},
    {"gradient_steps", "learn.replay.updates_per_step, which is gradient_steps / train_freq"},
    {"target_update_interval", "learn.target_every, in steps of the environment"},
    {"target_network_frequency", "learn.target_every, in steps of the environment"},
    {"exploration_fraction", "learn.epsilon.steps, which is a count of steps"},
    {"exploration_final_eps", "learn.epsilon.end"},
    {"total_timesteps", "stop.steps"},
});

bool StartsWithDigit(const std::string& text) {
  return !text.empty() && text.front() >= '0' && text.front() <= '9';
}

}  // namespace

const Key* FindKey(const std::string& path) {
  const auto key = std::ranges::find(Keys(), path, &Key::path);
  return key == Keys().end() ? nullptr : &*key;
}

std::vector<std::string> NamesUnder(const std::string& prefix) {
  std::vector<std::string> names;
  for (const Key& key : Keys()) {
    if (!key.path.starts_with(prefix)) continue;
    const std::string rest = key.path.substr(prefix.size());
    const std::string name = rest.substr(0, rest.find('.'));
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  return names;
}

void RefuseUnknown(const YamlValue& value, const std::string& path) {
  // The first part of the path that is not a section is the one that is wrong.
  size_t start = 0;
  size_t dot = path.find('.');
  while (dot != std::string::npos && !NamesUnder(path.substr(0, dot + 1)).empty()) {
    start = dot + 1;
    dot = path.find('.', start);
  }
  const std::string prefix = path.substr(0, start);
  const std::string name = path.substr(start, dot - start);
  const std::vector<std::string> siblings = NamesUnder(prefix);
  std::string advice = Suggest(name, siblings);
  if (FindKey(prefix + name) != nullptr) {
    advice = fmt::format("{}{} takes a value and has no keys under it", prefix, name);
    const std::string inner = path.substr(dot + 1);
    if (const std::string key = prefix + name;
        key == "model" && inner != "file" && inner != "append_head") {
      advice = R"(give the whole list, as in "model=[linear: 32, relu]")";
    } else if (const size_t deeper = inner.find('.');
               HoldsArguments(key) && deeper != std::string::npos) {
      advice = fmt::format("give the whole argument, as in \"{}.{}={{{}: ...}}\"", key,
                           inner.substr(0, deeper), inner.substr(deeper + 1));
    } else if (key == "model" || HoldsArguments(key)) {
      advice = fmt::format("give the whole of it, as in \"{}={{{}: ...}}\"", key, inner);
    }
  } else if (const auto* const known = std::ranges::find(kOtherNames, name, &OtherName::theirs);
             known != kOtherNames.end()) {
    advice = fmt::format("here that is {}", known->ours);
  } else if (StartsWithDigit(name) && value.IsNull()) {
    advice = "within braces a comma ends a value, so write numbers as 1000, 1_000 or 0.5";
  } else if (name.find(':') != std::string::npos) {
    advice = "put a space after the colon";
  } else {
    // It may be the right name in the wrong section.
    std::vector<std::string> elsewhere;
    for (const Key& key : Keys()) {
      if (("." + key.path).ends_with("." + name)) elsewhere.push_back(key.path);
    }
    if (!elsewhere.empty()) {
      advice = Suggest(elsewhere.size() == 1 ? elsewhere.front() : "", elsewhere);
      if (!prefix.empty()) advice += fmt::format(" Here there are: {}", fmt::join(siblings, ", "));
    }
  }
  value.Refuse(fmt::format("unknown key {}; {}", Quoted(path), advice));
}

}  // namespace hogpen
