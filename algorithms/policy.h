// Distributions over actions, as formulas of the model's outputs.
#ifndef HOGPEN_ALGORITHMS_POLICY_H_
#define HOGPEN_ALGORITHMS_POLICY_H_

#include <optional>
#include <vector>

#include "objectives/distribution.h"
#include "objectives/formula.h"
#include "objectives/term.h"

namespace hogpen {

// So many independent choices of one size, each from its own logits or action values.
//
// `mask` has a flag for each of those, or is 1 if all are legal. One at least of each choice is
// set. What it rules out has probability 0 and no gradient, and so has a logit of minus infinity.
class Categorical {
 public:
  Categorical(const Term& logits, const Term& mask, int choices = 1);

  // The first of the largest.
  Term Mode() const;
  // `uniform` has a draw for each choice.
  Term Sample(const Term& uniform) const;
  // With a chance of `epsilon` any legal option, and else the mode. For one choice.
  Term EpsilonGreedy(const Term& epsilon) const;

  // These two are sums over the choices.
  Term LogProbability(const Term& chosen) const;
  Term Entropy() const;

 private:
  int choices_;
  Term mask_;
  Term logits_;   // Minus infinity where they are ruled out.
  Term shifted_;  // Less the largest of their choice.
  Term weights_;  // The probabilities, up to `total_`.
  Term total_;
};

// Of each group of `values`, the one at that index.
Term Pick(const Term& values, const Term& indices);
// The same, where one index serves so many groups.
Term Pick(const Term& values, const Term& indices, int groups);

// A column of masks, as Categorical takes it.
Term MaskOf(const Column& column, std::optional<Places> places = std::nullopt);

// All of a Distribution.
class Policy {
 public:
  struct Action {
    std::vector<Term> choices;  // For each run.
    Term sample = 0;
  };

  // The limits of the log standard deviation, if it is squashed.
  static constexpr double kLeastLogStd = -20;
  static constexpr double kMostLogStd = 2;

  explicit Policy(const Distribution& shape);

  Action Mode() const;
  Action Sample() const;
  Action Taken() const;  // From its columns.
  // To those columns.
  std::vector<Assignment> Take(const Action& action) const;

  // These three are not for a squashed one.
  Term LogProbability(const Action& action) const;
  Term Entropy() const;
  Term Value() const { return Term::Outputs(shape_.logits + shape_.continuous); }

 private:
  Distribution shape_;
  std::vector<Categorical> runs_;
  Term means_;
  Term log_stds_;
};

// The log-density of standard normal draws, summed.
Term NormalLogDensity(const Term& z);

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_POLICY_H_
