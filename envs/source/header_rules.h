// One of hogpen_env.h's structs as the Rules of envs/native/rules.h.
#ifndef HOGPEN_ENVS_SOURCE_HEADER_RULES_H_
#define HOGPEN_ENVS_SOURCE_HEADER_RULES_H_

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <new>
#include <type_traits>

#include "common/any_device.h"
#include "common/chance.h"
#include "envs/native/rules.h"
#include "envs/outcome.h"
#include "envs/source/space_part.h"

namespace hogpen {

template <typename Env>
struct HeaderRules {
  static_assert(
      std::is_trivially_copyable_v<Env>,
      "an environment is copied as bytes, so use arrays in place of std::vector and the like");
  static_assert(alignof(Env) <= alignof(std::max_align_t),
                "an environment cannot ask for more alignment than malloc gives");

  static constexpr bool kHasAgents = requires { Env::kAgentNames; };
  static constexpr int kAgents = [] {
    if constexpr (kHasAgents) return static_cast<int>(std::size(Env::kAgentNames));
    return 1;
  }();
  static constexpr bool kTakesTurns = kHasAgents && requires(const Env env) { env.Acts(0); };
  static constexpr int kNumbers = [] {
    if constexpr (requires { Env::kInfoNames; })
      return static_cast<int>(std::size(Env::kInfoNames));
    return 0;
  }();
  static constexpr bool kHasMask = requires { &Env::ActionMask; };

  static constexpr auto kObservation = [] {
    if constexpr (requires { Env::kObservationParts; }) {
      return Env::kObservationParts;
    } else {
      static_assert(std::size(Env::kShape) == 1 || std::size(Env::kShape) == 3,
                    "kShape is {features} or {channels, height, width}");
      std::array<int, 4> shape{};
      for (size_t i = 0; i < std::size(Env::kShape); ++i) shape[i] = Env::kShape[i];
      const bool bytes = requires(const Env env, uint8_t* to) { env.Observe(to); } ||
                         requires(const Env env, uint8_t* to) { env.Observe(0, to); };
      return std::array{bytes ? SpacePart::Pixels("", shape) : SpacePart::Floats("", shape)};
    }
  }();

  static constexpr bool kHasActionParts = requires { Env::kActionParts; };
  static constexpr bool kHasChoice = requires { Env::kActions; };
  static_assert(
      kHasActionParts + kHasChoice + requires { Env::kContinuousActions; } == 1,
      "give one of kActions, kContinuousActions and kActionParts");
  static constexpr auto kAction = [] {
    if constexpr (kHasActionParts) {
      return Env::kActionParts;
    } else if constexpr (kHasChoice) {
      return std::array{SpacePart::Discrete("", Env::kActions)};
    } else {
      SpacePart part = SpacePart::Floats("", {static_cast<int>(Env::kContinuousActions)});
      if constexpr (requires { Env::kLow; }) part.low = static_cast<float>(Env::kLow);
      if constexpr (requires { Env::kHigh; }) part.high = static_cast<float>(Env::kHigh);
      return std::array{part};
    }
  }();
  static constexpr int kObservationLeaves = static_cast<int>(kObservation.size());
  static constexpr int kActionLeaves = static_cast<int>(kAction.size());
  static constexpr int64_t kMaskBytes = [] {
    int64_t flags = 0;
    for (const SpacePart& part : kAction) flags += int64_t{part.size} * part.shape[0];
    return flags;
  }();

  // Nothing of an earlier episode shows through.
  HOGPEN_ANY_DEVICE int Reset(void* state, Chance& chance, const StepRows& /*rows*/) const {
    (new (state) Env{})->Reset(chance);
    return 0;
  }

  HOGPEN_ANY_DEVICE int Step(void* state, Chance& chance, const StepRows& rows) const {
    Env& env = *static_cast<Env*>(state);
    StepWith(env, chance, rows);
    if constexpr (kHasAgents && !kTakesTurns) EndTogether(rows.outcomes);
    if constexpr (kNumbers > 0) {
      for (int i = 0; i < kNumbers; ++i) rows.info[i] = NAN;
      static_cast<const Env&>(env).Info(rows.info);
    }
    return 0;
  }

  HOGPEN_ANY_DEVICE void Observe(const void* state, int agent, const StepRows& rows) const {
    const Env& env = *static_cast<const Env*>(state);
    ObserveWith(env, agent, rows.observation + (agent * kObservationLeaves));
    if constexpr (kHasMask) {
      auto* const legal = reinterpret_cast<bool*>(rows.mask + (agent * kMaskBytes));
      if constexpr (kHasAgents) env.ActionMask(agent, legal);
      if constexpr (!kHasAgents) env.ActionMask(legal);
    }
  }

  HOGPEN_ANY_DEVICE bool Acts([[maybe_unused]] const void* state,
                              [[maybe_unused]] int agent) const {
    if constexpr (kTakesTurns) return static_cast<const Env*>(state)->Acts(agent);
    return true;
  }

  const void* constants = nullptr;  // A header has its tables in its code.

 private:
  template <SpacePart::Kind kKind>
  using ValueOf =
      std::conditional_t<kKind == SpacePart::kFloats, float,
                         std::conditional_t<kKind == SpacePart::kPixels, uint8_t, int64_t>>;

  // These two add a pointer of its own type for each part in turn, and then call the struct.
  template <typename... Parts>
  HOGPEN_ANY_DEVICE static void StepWith(Env& env, Chance& chance, const StepRows& rows,
                                         Parts... parts) {
    if constexpr (constexpr int kNext = sizeof...(Parts); kNext < kActionLeaves) {
      StepWith(env, chance, rows, parts...,
               static_cast<const ValueOf<kAction[kNext].kind>*>(rows.action[kNext]));
    } else if constexpr (kHasAgents) {
      for (int agent = 0; agent < kAgents; ++agent) rows.outcomes[agent] = {};
      env.Step(parts..., chance, rows.outcomes);
    } else if constexpr (kHasChoice) {
      *rows.outcomes = env.Step(static_cast<int>(*parts)..., chance);
    } else {
      *rows.outcomes = env.Step(parts..., chance);
    }
  }

  template <typename... Parts>
  HOGPEN_ANY_DEVICE static void ObserveWith(const Env& env, [[maybe_unused]] int agent,
                                            [[maybe_unused]] void* const* leaves, Parts... parts) {
    if constexpr (constexpr int kNext = sizeof...(Parts); kNext < kObservationLeaves) {
      ObserveWith(env, agent, leaves, parts...,
                  static_cast<ValueOf<kObservation[kNext].kind>*>(leaves[kNext]));
    } else if constexpr (kHasAgents) {
      env.Observe(agent, parts...);
    } else {
      env.Observe(parts...);
    }
  }

  // An end for one is the end for all.
  HOGPEN_ANY_DEVICE static void EndTogether(Outcome* outcomes) {
    Outcome any;
    for (int agent = 0; agent < kAgents; ++agent) {
      any.terminated |= outcomes[agent].terminated;
      any.truncated |= outcomes[agent].truncated;
    }
    for (int agent = 0; agent < kAgents; ++agent) {
      any.reward = outcomes[agent].reward;
      outcomes[agent] = any;
    }
  }
};

}  // namespace hogpen

#endif  // HOGPEN_ENVS_SOURCE_HEADER_RULES_H_
