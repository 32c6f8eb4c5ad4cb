// What the host gets from one of hogpen_env.h's structs. A library is always compiled against the
// copy of this file that is in the program, so its layout may change freely.
#ifndef HOGPEN_ENVS_SOURCE_HEADER_FACTS_H_
#define HOGPEN_ENVS_SOURCE_HEADER_FACTS_H_

#include <array>
#include <cstddef>
#include <iterator>

#include "envs/canvas.h"
#include "envs/native/batch_functions.h"
#include "envs/source/header_rules.h"
#include "envs/source/space_part.h"

namespace hogpen {

// A GPU's compiler sees this file too, and has no std::span.
template <typename T>
struct ConstantList {
  const T* begin() const { return first; }
  const T* end() const { return first + count; }

  const T* first = nullptr;
  int count = 0;
};

struct HeaderFacts {
  ConstantList<SpacePart> observation;
  ConstantList<SpacePart> action;
  ConstantList<const char*> agents;
  ConstantList<const char*> info;
  bool masks = false;
  bool takes_turns = false;
  std::array<int, 2> picture{};  // Width and height, if it can draw.
  double steps_per_second = 30;
  bool has_goal = false;
  double solved_at = 0;
  size_t state_bytes = 0;
  BatchFunctions functions;
};

template <typename Env>
HeaderFacts FactsOf() {
  using Rules = HeaderRules<Env>;
  static constexpr Rules kRules;
  HeaderFacts facts{.observation = {Rules::kObservation.data(), Rules::kObservationLeaves},
                    .action = {Rules::kAction.data(), Rules::kActionLeaves},
                    .masks = Rules::kHasMask,
                    .takes_turns = Rules::kTakesTurns,
                    .state_bytes = sizeof(Env),
                    .functions = BatchFunctionsOf(kRules)};
  if constexpr (Rules::kHasAgents) facts.agents = {&Env::kAgentNames[0], Rules::kAgents};
  if constexpr (Rules::kNumbers > 0) facts.info = {&Env::kInfoNames[0], Rules::kNumbers};
  if constexpr (requires { Env::kPicture; }) {
    facts.picture = {Env::kPicture[0], Env::kPicture[1]};
    facts.functions.draw = [](const void* state, Canvas& canvas) {
      static_cast<const Env*>(state)->Draw(canvas);
    };
  }
  if constexpr (requires { Env::kStepsPerSecond; }) facts.steps_per_second = Env::kStepsPerSecond;
  if constexpr (requires { Env::kSolvedAt; }) {
    facts.has_goal = true;
    facts.solved_at = Env::kSolvedAt;
  }
  return facts;
}

}  // namespace hogpen

#endif  // HOGPEN_ENVS_SOURCE_HEADER_FACTS_H_
