// What a network says that an action is worth, and how that learns from a replayed step.
#ifndef HOGPEN_ALGORITHMS_ESTIMATE_H_
#define HOGPEN_ALGORITHMS_ESTIMATE_H_

#include <vector>

#include "objectives/term.h"

namespace hogpen {

// One output is the value itself. Several are the logits of a distribution over so many returns,
// evenly spaced from -kBinnedRange to kBinnedRange (Bellemare et al., 2017).
class Estimate {
 public:
  explicit Estimate(const Term& outputs);

  const Term& value() const { return value_; }

  // The one with the lower value.
  Estimate Lower(const Estimate& other) const;

  // What a replayed step is worth, if this is the estimate for the state that followed. `bonus` is
  // added to that state's value, and `extra` to the step's reward. It has no gradient.
  struct Target {
    Term value;
    Term chances;  // Of each bin, if there are any.
  };
  Target BackUp(const Term& bonus = 0, const Term& extra = 0) const;

  // Half the squared error or the cross-entropy, times the step's importance weight.
  Term Loss(const Target& target) const;

 private:
  Term outputs_;
  Term shifted_;  // Less the largest.
  Term total_;    // Of their exponentials.
  Term value_;
};

// The return that each of so many bins stands for.
std::vector<float> BinValues(int bins);

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_ESTIMATE_H_
