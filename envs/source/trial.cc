#include "envs/source/trial.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "common/error.h"
#include "common/suggestion.h"
#include "envs/validation.h"

namespace hogpen {
namespace {

using Bytes = std::vector<std::byte>;

// Each leaf of the first observation of each agent that acts, and last all their masks.
std::vector<Bytes> ObserveOver(std::byte background, const HeaderFacts& facts,
                               const EnvironmentKind& kind) {
  const Columns columns = kind.observations.columns();
  const int64_t mask_bytes = kind.has_masks ? kind.actions.MaskWidth() : 0;
  std::vector<int64_t> sizes;
  for (int agent = 0; agent < kind.agents(); ++agent) {
    for (const Column& column : columns) sizes.push_back(column.row_bytes());
  }
  sizes.push_back(kind.agents() * mask_bytes);
  std::vector<Bytes> arrays;
  arrays.reserve(sizes.size());
  std::vector<void*> leaves(sizes.size());
  std::ranges::transform(sizes, leaves.begin(), [&](int64_t size) {
    return arrays.emplace_back((2 * size) + 4096, background).data();
  });
  Bytes state(facts.state_bytes);
  Chance chance = Random(0);
  std::vector<AgentStatus> statuses(kind.agents());
  facts.functions.start(facts.functions.rules,
                        {.first = {.observation = leaves.data(),
                                   .mask = static_cast<uint8_t*>(leaves.back()),
                                   .statuses = statuses.data()},
                         .states = state.data(),
                         .chances = &chance},
                        1);
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (std::count(arrays[i].begin() + sizes[i], arrays[i].end(), background) < sizes[i] + 4096) {
      if (i + 1 == arrays.size())
        throw RunError("ActionMask wrote more flags than the discrete actions have values");
      const std::string& name = columns[i % columns.size()].name;
      throw RunError("Observe wrote more values than " +
                     (name.empty() ? "kShape" : "its part " + Quoted(name)) + " has");
    }
    arrays[i].resize(sizes[i]);
  }
  for (int agent = 0; agent < kind.agents(); ++agent) {
    if (statuses[agent].acts_next) continue;
    std::fill_n(arrays.begin() + (agent * std::ssize(columns)), columns.size(), Bytes());
    std::fill_n(arrays.back().begin() + (agent * mask_bytes), mask_bytes, std::byte{0});
  }
  return arrays;
}

}  // namespace

void TryHeader(const HeaderFacts& facts, const EnvironmentKind& kind,
               std::atomic<const char*>& stage) {
  stage = "in Reset or Observe";
  // Over two backgrounds: a byte that was written is the same in both.
  const std::vector<Bytes> first = ObserveOver(std::byte{0}, facts, kind);
  const std::vector<Bytes> second = ObserveOver(std::byte{0xFF}, facts, kind);
  if (!std::equal(first.begin(), first.end() - 1, second.begin())) {
    throw RunError(
        "Observe must write every value, zeros too, and all chance must come from its argument");
  }
  if (first.back() != second.back()) throw RunError("ActionMask must write every flag");

  const std::unique_ptr<VectorEnvironment> vector = kind.make({.masks = kind.has_masks});
  vector->Reset({});
  RequireValidObservations(kind, vector->tables(), 1);
  stage = "in Step";
  DrawLegalActions(kind, vector->tables());
  vector->Step(1);
}

}  // namespace hogpen
