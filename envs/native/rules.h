// What steps one environment in native code, on the host or on a GPU. A header's struct and a
// compiled Python class each become Rules:
//
//   static constexpr int kAgents;
//   static constexpr bool kTakesTurns;
//   int Reset(void* state, Chance&, const StepRows&) const;
//   int Step(void* state, Chance&, const StepRows&) const;
//   void Observe(const void* state, int agent, const StepRows&) const;
//   bool Acts(const void* state, int agent) const;
//
// The first two return 0, or the code of a fault. Observations and masks are written by the time
// that Observe returns, which may find that done.
#ifndef HOGPEN_ENVS_NATIVE_RULES_H_
#define HOGPEN_ENVS_NATIVE_RULES_H_

#include <cstdint>

#include "common/any_device.h"
#include "common/chance.h"
#include "envs/outcome.h"

namespace hogpen {

struct AgentStatus {
  bool acts_next = true;  // In the next game, if this one is over.
  bool game_over = false;
};

// Where one environment's step reads and writes. Values have the types of their Space's columns.
struct StepRows {
  const void* const* action = nullptr;  // For each leaf, all agents' values end to end.
  void* const* observation = nullptr;   // For each agent, each of its leaves.
  uint8_t* mask = nullptr;              // All agents' end to end.
  double* info = nullptr;               // NaN for a number that the step lacks.
  Outcome* outcomes = nullptr;          // For each agent.
  AgentStatus* statuses = nullptr;      // The same, only with kTakesTurns.
};

// The rules of a compiled class, whose Code has the two functions that docs/architecture.md gives.
template <typename Code>
struct ClassRules {
  static constexpr int kAgents = 1;
  static constexpr bool kTakesTurns = false;

  HOGPEN_ANY_DEVICE int Reset(void* state, Chance& chance, const StepRows& rows) const {
    return code.reset(state, &chance, constants, rows.observation, rows.mask);
  }
  HOGPEN_ANY_DEVICE int Step(void* state, Chance& chance, const StepRows& rows) const {
    return code.step(state, &chance, constants, rows.action, rows.observation, rows.mask, rows.info,
                     rows.outcomes);
  }
  HOGPEN_ANY_DEVICE void Observe(const void* /*state*/, int /*agent*/,
                                 const StepRows& /*rows*/) const {}
  HOGPEN_ANY_DEVICE bool Acts(const void* /*state*/, int /*agent*/) const { return true; }

  const void* constants = nullptr;
  Code code{};
};

// `fresh` says that a game has just started, so the outcomes are not its own.
template <typename Rules>
HOGPEN_ANY_DEVICE void ObserveActingAgents(const Rules& rules, const void* state,
                                           const StepRows& rows, bool fresh) {
  for (int agent = 0; agent < Rules::kAgents; ++agent) {
    if constexpr (Rules::kTakesTurns) {
      const bool acts = rules.Acts(state, agent) && (fresh || !rows.outcomes[agent].ended());
      rows.statuses[agent] = {.acts_next = acts, .game_over = fresh};
      if (!acts) continue;
    }
    rules.Observe(state, agent, rows);
  }
}

template <typename Rules>
HOGPEN_ANY_DEVICE int StartGame(const Rules& rules, void* state, Chance& chance,
                                const StepRows& rows) {
  if (const int fault = rules.Reset(state, chance, rows)) return fault;
  ObserveActingAgents(rules, state, rows, /*fresh=*/true);
  return 0;
}

// A game that no agent goes on with is followed by the next at once. Before that, `keep_last` is
// called with each agent whose episode was cut short, which is all that learning needs, or with
// `any_end` has ended. Its rows then have its last observation.
template <typename Rules, typename KeepLast>
HOGPEN_ANY_DEVICE int StepGame(const Rules& rules, void* state, Chance& chance,
                               const StepRows& rows, bool any_end, const KeepLast& keep_last) {
  if (const int fault = rules.Step(state, chance, rows)) return fault;
  bool over = true;
  for (int agent = 0; agent < Rules::kAgents; ++agent) {
    const Outcome outcome = rows.outcomes[agent];
    over &= outcome.ended() || !rules.Acts(state, agent);
    if (!(any_end ? outcome.ended() : outcome.cut_short())) continue;
    rules.Observe(state, agent, rows);
    keep_last(agent);
  }
  if (const int fault = over ? rules.Reset(state, chance, rows) : 0) return fault;
  ObserveActingAgents(rules, state, rows, over);
  return 0;
}

}  // namespace hogpen

#endif  // HOGPEN_ENVS_NATIVE_RULES_H_
