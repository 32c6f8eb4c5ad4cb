#include "envs/validation.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "common/error.h"
#include "common/suggestion.h"
#include "models/interface/action_decoder.h"

namespace hogpen {
namespace {

// Without a branch and in blocks of a fixed size, so that the compiler uses vectors.
bool AllFinite(std::span<const float> values) {
  constexpr size_t kBlock = 8;
  // Adding one to an exponent of all ones carries into the sign's place.
  const auto carry = [](float value) {
    return (std::bit_cast<uint32_t>(value) & 0x7F800000U) + 0x00800000U;
  };
  std::array<uint32_t, kBlock> lanes{};
  for (; values.size() >= kBlock; values = values.subspan(kBlock)) {
    for (size_t i = 0; i < kBlock; ++i) lanes[i] |= carry(values[i]);
  }
  uint32_t carries = 0;
  for (const uint32_t lane : lanes) carries |= lane;
  for (const float value : values) carries |= carry(value);
  return carries >> 31 == 0;
}

std::string Naming(const Leaf& leaf) { return leaf.name.empty() ? "" : " in " + Quoted(leaf.name); }

std::string Who(const EnvironmentKind& kind, int64_t slot) {
  std::string environment = fmt::format("environment {}", slot / kind.agents());
  if (kind.agent_names.empty()) return environment;
  return fmt::format("agent {} of {}", Quoted(kind.agent_names[slot % kind.agents()]), environment);
}

void RequireWithinSpace(const EnvironmentKind& kind, const Table& table, int first, int count) {
  int column = 0;
  for (const Leaf& leaf : kind.observations.leaves()) {
    const int64_t width = table.columns()[column].width;
    if (leaf.type == ColumnType::kFloat32) {
      const std::span<const float> values(table.row<float>(column, first), count * width);
      if (!AllFinite(values)) {
        const auto bad =
            std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
        const int64_t index = bad - values.begin();
        throw RunError(fmt::format("{} gave an observation that is not finite: {} at index {}{}",
                                   Who(kind, first + (index / width)), *bad, index % width,
                                   Naming(leaf)));
      }
    }
    for (int env = first; leaf.kind != LeafKind::kBox && env < first + count; ++env) {
      const int64_t* const values = table.row<int64_t>(column, env);
      for (int64_t i = 0; i < width; ++i) {
        const int64_t last = leaf.starts[i] + (leaf.sizes[i] - 1);
        if (values[i] >= leaf.starts[i] && values[i] <= last) continue;
        throw RunError(
            fmt::format("{} gave an observation that is outside its space: {} at index "
                        "{}{}, where it has {} to {}",
                        Who(kind, env), values[i], i, Naming(leaf), leaf.starts[i], last));
      }
    }
    ++column;
  }
}

// An entry of several that has no legal value, such as a cell without a unit, takes its first, as
// in Gymnasium. Being the only choice, that has no gradient.
void RequireLegalAction(const EnvironmentKind& kind, const Table& observations, int slot) {
  auto* mask = observations.row<uint8_t>(static_cast<int>(observations.columns().size()) - 1, slot);
  for (const int64_t size : kind.actions.choices()) {
    if (std::count(mask, mask + size, 0) == size) {
      const std::vector<Leaf>& leaves = kind.actions.leaves();
      if (leaves.size() == 1 && leaves[0].kind == LeafKind::kDiscrete) {
        throw RunError(Who(kind, slot) +
                       " gave an action mask that leaves no legal action in an episode that goes "
                       "on; allow one, or end the episode");
      }
      *mask = 1;
    }
    mask += size;
  }
}

}  // namespace

void RequireValidObservations(const EnvironmentKind& kind, const StepTables& tables, int count) {
  const int slots = count * kind.agents();
  const bool masked = StepTables::Mask(tables.observations, 0) != nullptr;
  if (!kind.sits_out) RequireWithinSpace(kind, tables.observations, 0, slots);
  for (int slot = 0; (masked || kind.sits_out) && slot < slots; ++slot) {
    if (tables.transitions[slot].idle) continue;
    if (kind.sits_out) RequireWithinSpace(kind, tables.observations, slot, 1);
    if (masked) RequireLegalAction(kind, tables.observations, slot);
  }
}

void RequireValidStep(const EnvironmentKind& kind, const StepTables& tables, int count) {
  for (int slot = 0; slot < count * kind.agents(); ++slot) {
    const Outcome& outcome = tables.transitions[slot].outcome;
    const double score = tables.transitions[slot].score.value_or(0);
    if (!std::isfinite(outcome.reward) || !std::isfinite(score)) {
      throw RunError(fmt::format("{} gave a reward that is not finite: {}", Who(kind, slot),
                                 std::isfinite(outcome.reward) ? score : outcome.reward));
    }
    if (outcome.cut_short()) RequireWithinSpace(kind, tables.last_observations, slot, 1);
  }
  RequireValidObservations(kind, tables, count);
}

void DrawLegalActions(const EnvironmentKind& kind, const StepTables& tables) {
  const ActionDecoder decoder(kind.actions, kind.has_masks, /*squashed=*/false);
  const Distribution& policy = decoder.distribution();
  Random random(0);
  std::vector<int32_t> choices(policy.choices);
  std::vector<float> sample(policy.continuous);
  for (int slot = 0; slot < std::ssize(tables.transitions); ++slot) {
    if (tables.transitions[slot].idle) continue;
    policy.DrawAny(StepTables::Mask(tables.observations, slot), random, choices.data(),
                   sample.data());
    decoder.Decode(choices.data(), sample.data(), tables.actions, slot);
  }
}

}  // namespace hogpen
