#include "algorithms/estimate.h"

#include <vector>

#include "objectives/scaling.h"

namespace hogpen {
namespace {

double BinWidth(int bins) { return 2 * kBinnedRange / (bins - 1); }

Term MeanOf(const Term& weights, const Term& total) {
  return (Sum(weights * IndexIn(weights)) / total * BinWidth(weights.width())) - kBinnedRange;
}

}  // namespace

Estimate::Estimate(const Term& outputs)
    : outputs_(outputs),
      shifted_(outputs - Largest(outputs)),
      total_(Sum(Exp(shifted_))),
      value_(outputs.width() == 1 ? outputs : MeanOf(Exp(shifted_), total_)) {}

Estimate Estimate::Lower(const Estimate& other) const {
  if (outputs_.width() == 1) return Estimate(Min(other.value_, value_));
  return Estimate(Select(Less(other.value_, value_), other.outputs_, outputs_));
}

Estimate::Target Estimate::BackUp(const Term& bonus, const Term& extra) const {
  const Term discount = Term::Label({"discount"});
  const Term reward = Term::Label({"reward"}) + Detach(extra);
  // After a termination the value means nothing, and a module may give minus infinity.
  const auto after = [&](const Term& later) {
    return reward + Select(discount, discount * Detach(later + bonus), 0);
  };
  const int bins = outputs_.width();
  if (bins == 1) return {after(value_), 0};
  // After a termination any one bin will do, as long as it lands on the reward.
  const Term chances = Select(discount, Exp(shifted_) * (1 / total_), Less(IndexIn(outputs_), 1));
  const Term lowest = (after(-kBinnedRange) + kBinnedRange) / BinWidth(bins);
  return {after(value_), Rebin(chances, lowest, Select(discount, discount, 1))};
}

Term Estimate::Loss(const Target& target) const {
  const Term weight = Term::Label({"weight"});
  if (outputs_.width() == 1) return 0.5 * weight * Square(value_ - target.value);
  return weight * (Log(total_) - Sum(target.chances * shifted_));
}

std::vector<float> BinValues(int bins) {
  std::vector<float> values(bins);
  for (int i = 0; i < bins; ++i)
    values[i] = static_cast<float>((i * BinWidth(bins)) - kBinnedRange);
  return values;
}

}  // namespace hogpen
