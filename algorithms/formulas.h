// The formulas and settings that several algorithms have.
#ifndef HOGPEN_ALGORITHMS_FORMULAS_H_
#define HOGPEN_ALGORITHMS_FORMULAS_H_

#include <cmath>
#include <vector>

#include "algorithms/algorithm.h"
#include "algorithms/policy.h"
#include "objectives/term.h"

namespace hogpen {

inline constexpr Hyperparameter kValueWeight{
    "learn.value_weight", 0.5,
    "The weight of the value loss: smooth-L1 in actor_critic, half the squared error in ppo.", 0,
    1e6};
inline constexpr Hyperparameter kEntropyWeight{"learn.entropy_weight", 0.01,
                                               "The weight of the entropy bonus.", 0, 1e6};
inline constexpr Hyperparameter kEpsilonStart{
    "learn.epsilon.start", 1, "The first chance of a random action, in q_lambda and dqn."};
inline constexpr Hyperparameter kEpsilonEnd{"learn.epsilon.end", 0.05,
                                            "The last chance of a random action."};
inline constexpr Hyperparameter kEpsilonSteps{
    "learn.epsilon.steps",
    100'000,
    "Steps over which the chance moves linearly from start to end.",
    1,
    INFINITY,
    Hyperparameter::kCount};
inline constexpr Hyperparameter kPolicyDelay{
    "learn.policy_delay",
    2,
    "Updates of the critics for each one of the policy and the targets.",
    1,
    1000,
    Hyperparameter::kCount};

// Of a policy and a state's value, and of the values of one choice's options.
std::vector<Head> ActorCriticHeads(const Distribution& policy);
std::vector<Head> ActionValueHeads(const Distribution& policy);

// Half the squared error up to `threshold`, and linear beyond it (Huber, 1964).
Term SmoothL1(const Term& error, const Term& threshold);

// A loss that brings values back into a range, beyond which a clamp or tanh passes no gradient.
Term Overshoot(const Term& values, double low, double high);

// Where a value's smooth-L1 loss turns linear. An error beyond that pulls no harder for being
// larger, so the value would settle below the mean of a rare large reward. With normalised rewards
// it therefore spans every return seen so far, and only a wild estimate is held back.
Term ReturnThreshold();

// These two give a program its `act` and its coefficients. Both act at random for the problem's
// first steps. The first is for outputs that are action values.
void ActEpsilonGreedily(const Problem& problem, Program& program);
void ActWithinBounds(const Problem& problem, const Term& action, Program& program);

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_FORMULAS_H_
