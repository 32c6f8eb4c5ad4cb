// Steps many copies of one of hogpen_env.h's structs, behind plain functions. A library is always
// compiled against the copy of this file that is in the program, so its layout may change freely.
#ifndef HOGPEN_ENVS_SOURCE_BATCH_FUNCTIONS_H_
#define HOGPEN_ENVS_SOURCE_BATCH_FUNCTIONS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <new>
#include <type_traits>

#include "common/any_device.h"
#include "common/chance.h"
#include "envs/canvas.h"
#include "envs/outcome.h"

namespace hogpen {

struct SourceSpec {
  std::array<int, 3> shape{};  // A vector's ends in zeros.
  bool bytes = false;          // Whether observations are pixels, and not floats.
  int actions = 0;             // Choices, or else the size of a continuous action.
  bool continuous = false;
  float low = -1;
  float high = 1;
  std::array<int, 2> picture{};  // Width and height, or zeros if it cannot draw.
  double steps_per_second = 30;
  bool has_goal = false;
  double solved_at = 0;
  size_t slot_bytes = 0;
};

// The rows of one step. Actions are int64_t, or floats if they are continuous.
struct BatchRows {
  const void* actions = nullptr;
  void* observations = nullptr;
  void* last_observations = nullptr;  // Written for the episodes that ended.
  Outcome* outcomes = nullptr;
};

struct BatchFunctions {
  SourceSpec spec;
  // `slots` has spec.slot_bytes for each environment.
  void (*reset)(void* slots, int index, const Chance& chance, void* observations) = nullptr;
  void (*step)(void* slots, int count, const BatchRows& rows) = nullptr;
  void (*draw)(const void* slots, Canvas& canvas) = nullptr;
};

// One environment and its generator. The host calls these in a loop, and a GPU has a thread
// for each.
template <typename Env>
struct SourceSlot {
  static constexpr bool kBytes = requires(const Env env, uint8_t* to) { env.Observe(to); };
  static constexpr bool kContinuous = requires { Env::kContinuousActions; };
  using Value = std::conditional_t<kBytes, uint8_t, float>;
  static constexpr int64_t kValues = [] {
    int64_t values = 1;
    for (const int64_t size : Env::kShape) values *= size;
    return values;
  }();

  static_assert(
      std::is_trivially_copyable_v<Env>,
      "an environment is copied as bytes, so use arrays in place of std::vector and the like");
  static_assert(alignof(Env) <= alignof(std::max_align_t),
                "an environment cannot ask for more alignment than malloc gives");
  static_assert(std::size(Env::kShape) == 1 || std::size(Env::kShape) == 3,
                "kShape is {features} or {channels, height, width}");
  static_assert(
      kContinuous != requires { Env::kActions; }, "give either kActions or kContinuousActions");

  static constexpr int kActions = [] {
    if constexpr (kContinuous) return Env::kContinuousActions;
    if constexpr (!kContinuous) return Env::kActions;
  }();
  static constexpr float kLow = [] {
    if constexpr (requires { Env::kLow; }) return static_cast<float>(Env::kLow);
    return -1.0F;
  }();
  static constexpr float kHigh = [] {
    if constexpr (requires { Env::kHigh; }) return static_cast<float>(Env::kHigh);
    return 1.0F;
  }();

  // An episode that ends is followed by the next at once. `last` is written if it was truncated,
  // which is all that learning needs, or with `any_end` if it ended.
  template <typename Action>
  HOGPEN_ANY_DEVICE Outcome Step(Action action, Value* observation, Value* last,
                                 bool any_end = false) {
    const Outcome outcome = env.Step(action, chance);
    if (any_end ? outcome.ended() : outcome.truncated) env.Observe(last);
    if (outcome.ended()) Reset();
    env.Observe(observation);
    return outcome;
  }

  // Nothing of an earlier episode shows through.
  HOGPEN_ANY_DEVICE void Reset() {
    new (&env) Env{};
    env.Reset(chance);
  }

  Env env{};
  Chance chance;
};

template <typename Env>
SourceSpec SpecOf() {
  using Slot = SourceSlot<Env>;
  SourceSpec spec{.bytes = Slot::kBytes,
                  .actions = Slot::kActions,
                  .continuous = Slot::kContinuous,
                  .low = Slot::kLow,
                  .high = Slot::kHigh,
                  .slot_bytes = sizeof(Slot)};
  for (size_t i = 0; i < std::size(Env::kShape); ++i) spec.shape[i] = Env::kShape[i];
  if constexpr (requires { Env::kPicture; }) spec.picture = {Env::kPicture[0], Env::kPicture[1]};
  if constexpr (requires { Env::kStepsPerSecond; }) spec.steps_per_second = Env::kStepsPerSecond;
  if constexpr (requires { Env::kSolvedAt; }) {
    spec.has_goal = true;
    spec.solved_at = Env::kSolvedAt;
  }
  return spec;
}

template <typename Env>
BatchFunctions FunctionsOf() {
  using Slot = SourceSlot<Env>;
  BatchFunctions functions{.spec = SpecOf<Env>()};
  functions.reset = [](void* slots, int index, const Chance& chance, void* observations) {
    Slot& slot = *new (static_cast<Slot*>(slots) + index) Slot{.chance = chance};
    slot.Reset();
    slot.env.Observe(static_cast<Slot::Value*>(observations) + (index * Slot::kValues));
  };
  functions.step = [](void* slots, int count, const BatchRows& rows) {
    for (int i = 0; i < count; ++i) {
      const auto step = [&](auto action) {
        rows.outcomes[i] = static_cast<Slot*>(slots)[i].Step(
            action, static_cast<Slot::Value*>(rows.observations) + (i * Slot::kValues),
            static_cast<Slot::Value*>(rows.last_observations) + (i * Slot::kValues),
            /*any_end=*/true);
      };
      if constexpr (Slot::kContinuous) {
        step(static_cast<const float*>(rows.actions) + (i * Slot::kActions));
      } else {
        step(static_cast<int>(static_cast<const int64_t*>(rows.actions)[i]));
      }
    }
  };
  if constexpr (requires { Env::kPicture; }) {
    functions.draw = [](const void* slots, Canvas& canvas) {
      static_cast<const Slot*>(slots)->env.Draw(canvas);
    };
  }
  return functions;
}

}  // namespace hogpen

#endif  // HOGPEN_ENVS_SOURCE_BATCH_FUNCTIONS_H_
