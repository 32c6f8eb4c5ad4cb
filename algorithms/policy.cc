#include "algorithms/policy.h"

#include <cmath>
#include <cstddef>
#include <numbers>
#include <optional>
#include <vector>

namespace hogpen {
namespace {

const double kHalfLogTwoPi = std::log(2 * std::numbers::pi) / 2;

// A uniform draw is below 1, so its share of the total leads to an option that has a weight.
Term DrawByWeight(const Term& weights, const Term& uniform) {
  return CountBelow(weights, uniform * Sum(weights, uniform.width()));
}

}  // namespace

Categorical::Categorical(const Term& logits, const Term& mask, int choices)
    : choices_(choices),
      mask_(mask),
      logits_(Select(mask, logits, -INFINITY)),
      shifted_(logits_ - Largest(logits_, choices)),
      weights_(Exp(shifted_)),
      total_(Sum(weights_, choices)) {}

Term Categorical::Mode() const {
  const Term ranks = Select(mask_, -IndexIn(logits_, choices_), -INFINITY);
  return -Largest(Select(Less(logits_, Largest(logits_, choices_)), -INFINITY, ranks), choices_);
}

Term Categorical::Sample(const Term& uniform) const { return DrawByWeight(weights_, uniform); }

Term Categorical::EpsilonGreedy(const Term& epsilon) const {
  const Term legal = mask_ * Less(-1, IndexIn(logits_));
  return Select(Less(Term::Read(kUniformBuffer, {0}), epsilon),
                DrawByWeight(legal, Term::Read(kUniformBuffer, {1})), Mode());
}

Term Categorical::LogProbability(const Term& chosen) const {
  return Sum(Pick(shifted_, chosen) - Log(total_));
}

Term Categorical::Entropy() const {
  const Term weighted = Sum(weights_ * Select(Less(0, weights_), shifted_, 0), choices_);
  return Sum(Log(total_) - (weighted / total_));
}

Term Pick(const Term& values, const Term& indices) {
  return Pick(values, indices, indices.width());
}

Term Pick(const Term& values, const Term& indices, int groups) {
  return Sum(Select(Equal(IndexIn(values, groups), indices), values, 0), groups);
}

Term MaskOf(const Column& column, std::optional<Places> places) {
  return column.width > 0 ? Less(0, Term::Label(column, places)) : 1;
}

Policy::Policy(const Distribution& shape)
    : shape_(shape),
      means_(Term::Outputs(shape.logits, shape.continuous)),
      log_stds_(Term::Outputs(shape.logits + shape.continuous + (shape.squashed ? 0 : 1),
                              shape.continuous)) {
  for (const auto& [logits, choices] : shape.runs) {
    runs_.emplace_back(Term::Read(kOutputBuffer, logits), MaskOf(shape.MaskColumn(), logits),
                       choices.count * choices.times);
  }
}

Policy::Action Policy::Mode() const {
  Action action;
  for (const Categorical& run : runs_) action.choices.push_back(run.Mode());
  if (shape_.continuous > 0) action.sample = shape_.squashed ? Tanh(means_) : means_;
  return action;
}

Policy::Action Policy::Sample() const {
  Action action;
  for (size_t i = 0; i < runs_.size(); ++i)
    action.choices.push_back(runs_[i].Sample(Term::Read(kUniformBuffer, shape_.runs[i].choices)));
  if (shape_.continuous == 0) return action;
  const Term noise = Term::Read(kNormalBuffer, {0, shape_.continuous});
  action.sample = shape_.squashed
                      ? Tanh(means_ + (Exp(Clamp(log_stds_, kLeastLogStd, kMostLogStd)) * noise))
                      : means_ + (Exp(log_stds_) * noise);
  return action;
}

Policy::Action Policy::Taken() const {
  Action action{.sample = Term::Label(shape_.SampleColumn())};
  for (const Distribution::Run& run : shape_.runs)
    action.choices.push_back(Term::Label(shape_.ChoiceColumn(), run.choices));
  return action;
}

std::vector<Assignment> Policy::Take(const Action& action) const {
  std::vector<Assignment> assignments;
  assignments.reserve(runs_.size() + 1);
  for (size_t i = 0; i < runs_.size(); ++i)
    assignments.push_back({shape_.ChoiceColumn(), action.choices[i], shape_.runs[i].choices});
  if (shape_.continuous > 0) assignments.push_back({shape_.SampleColumn(), action.sample});
  return assignments;
}

Term Policy::LogProbability(const Action& action) const {
  Term sum = 0;
  for (size_t i = 0; i < runs_.size(); ++i) sum = sum + runs_[i].LogProbability(action.choices[i]);
  if (shape_.continuous == 0) return sum;
  return sum + (NormalLogDensity((action.sample - means_) * Exp(-log_stds_)) - Sum(log_stds_));
}

Term Policy::Entropy() const {
  Term sum = 0;
  for (const Categorical& run : runs_) sum = sum + run.Entropy();
  if (shape_.continuous == 0) return sum;
  return sum + (Sum(log_stds_) + (shape_.continuous * (0.5 + kHalfLogTwoPi)));
}

Term NormalLogDensity(const Term& z) {
  return (-0.5 * Sum(Square(z))) - (z.width() * kHalfLogTwoPi);
}

}  // namespace hogpen
