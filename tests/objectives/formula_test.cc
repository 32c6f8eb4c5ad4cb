// Formulas on every instruction set: values against plain C++, and gradients against its finite
// differences in double precision.
#include "objectives/formula.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <stdexcept>
#include <vector>

#include "algorithms/formulas.h"
#include "algorithms/policy.h"
#include "common/random.h"
#include "engines/cpu/cpu_engine.h"
#include "engines/cpu/formula_runner.h"
#include "engines/cpu/kernels/kernels.h"

namespace hogpen {
namespace {

using Row = std::vector<double>;
using Function = std::function<double(const Row&)>;

// More than a chunk, and no multiple of a vector.
constexpr int kRows = 203;

std::vector<const cpu::Kernels*> RunnableKernels() {
  const std::array all = {&cpu::portable::kKernels, &cpu::avx2::kKernels, &cpu::avx512::kKernels};
  std::vector<const cpu::Kernels*> runnable = {&cpu::emulated512::kKernels};
  for (const InstructionSet set : SupportedInstructionSets())
    runnable.push_back(all.at(static_cast<size_t>(set)));
  return runnable;
}

struct Computed {
  Computed(const Term& loss, const std::vector<float>& outputs, int width,
           const cpu::Kernels& kernels)
      : figures(2 * outputs.size() / width), gradient(outputs.size()) {
    const auto rows = static_cast<int>(outputs.size()) / width;
    cpu::FormulaRunner runner(Formula(loss, {}), rows, kernels);
    runner.Bind(kOutputBuffer, outputs.data(), width);
    runner.Bind(kGradientBuffer, gradient.data(), width);
    runner.Bind(kFigureBuffer, figures.data(), 2);
    runner.Run(rows);
  }

  std::vector<float> figures;  // The loss and the priority of each row.
  std::vector<float> gradient;
};

// The gradient is that of `slope`, which is `value` unless something is detached.
void ExpectLike(const Term& loss, int width, const Function& value, const Function& slope) {
  constexpr double kStep = 1e-7;
  Random random(1);
  std::vector<float> outputs(static_cast<size_t>(kRows) * width);
  for (float& output : outputs) output = random.Uniform(-2, 2);
  for (const cpu::Kernels* const kernels : RunnableKernels()) {
    SCOPED_TRACE(kernels->name);
    const Computed computed(loss, outputs, width, *kernels);
    for (int row = 0; row < kRows; ++row) {
      const Row x(outputs.begin() + (row * width), outputs.begin() + ((row + 1) * width));
      ASSERT_NEAR(computed.figures[2 * row], value(x), 1e-5 * (1 + std::abs(value(x)))) << row;
      for (int i = 0; i < width; ++i) {
        Row above = x;
        Row below = x;
        above[i] += kStep;
        below[i] -= kStep;
        const double expected = (slope(above) - slope(below)) / (2 * kStep);
        ASSERT_NEAR(computed.gradient[(row * width) + i], expected, 1e-4 * (1 + std::abs(expected)))
            << "row " << row << ", output " << i;
      }
    }
  }
}

void ExpectLike(const Term& loss, int width, const Function& value) {
  ExpectLike(loss, width, value, value);
}

double Plainly(Scalar scalar, double a, double b, double c) {
  switch (scalar) {
    case Scalar::kCopy:
    case Scalar::kDetach:
      return a;
    case Scalar::kNegate:
      return -a;
    case Scalar::kAbs:
      return std::abs(a);
    case Scalar::kExp:
      return std::exp(a);
    case Scalar::kLog:
      return std::log(a);
    case Scalar::kTanh:
      return std::tanh(a);
    case Scalar::kAdd:
      return a + b;
    case Scalar::kSubtract:
      return a - b;
    case Scalar::kMultiply:
      return a * b;
    case Scalar::kDivide:
      return a / b;
    case Scalar::kMin:
      return std::min(a, b);
    case Scalar::kMax:
      return std::max(a, b);
    case Scalar::kLess:
      return a < b ? 1 : 0;
    case Scalar::kEqual:
      return a == b ? 1 : 0;
    case Scalar::kSelect:
      return a != 0 ? b : c;
  }
  return NAN;
}

void ExpectRowLikeItsFunction(Scalar scalar, const char* name, int count) {
  SCOPED_TRACE(name);
  std::vector<Term> operands;
  operands.reserve(count);
  for (int i = 0; i < count; ++i) operands.push_back(Term::Outputs(i));
  if (scalar == Scalar::kLog) operands[0] = operands[0] + 2.5;
  // So that both outcomes occur.
  const bool flags = scalar == Scalar::kSelect || scalar == Scalar::kEqual;
  if (flags) operands[0] = Less(operands[0], 0);
  if (scalar == Scalar::kEqual) operands[1] = Less(operands[1], 0);
  const auto value = [=](const Row& x) {
    const double a = flags ? Plainly(Scalar::kLess, x[0], 0, 0) : x[0];
    const double b = scalar == Scalar::kEqual ? Plainly(Scalar::kLess, x[1], 0, 0) : x[1];
    return -0.7 * Plainly(scalar, scalar == Scalar::kLog ? a + 2.5 : a, b, x[2]);
  };
  const Term mapped({.node = {.kind = FormulaNode::kMap, .scalar = scalar},
                     .operands = operands,
                     .learned = true});
  // The factor shows that the gradient from above is used.
  ExpectLike(-0.7 * mapped, 3, value,
             [&](const Row& x) { return scalar == Scalar::kDetach ? 0 : value(x); });
}

TEST(ScalarsTest, EveryRowOfTheTableHasItsValueAndItsDerivatives) {
#define HOGPEN_ROW(name, count, ...) ExpectRowLikeItsFunction(Scalar::name, #name, count);
  HOGPEN_SCALARS(HOGPEN_ROW)
#undef HOGPEN_ROW
}

TEST(ScalarsTest, MinAndMaxKeepANanAndGiveATieToTheSecond) {
  const Term a = Term::Outputs(0);
  const Term b = Term::Outputs(1);
  for (const cpu::Kernels* const kernels : RunnableKernels()) {
    for (const Term& term : {Min(a, b), Max(a, b)}) {
      const Computed computed(term, {NAN, 1, 1, NAN, 2, 2}, 2, *kernels);
      EXPECT_TRUE(std::isnan(computed.figures[0]) && std::isnan(computed.figures[2]));
      EXPECT_EQ(computed.gradient[4], 0);
      EXPECT_EQ(computed.gradient[5], 1);
    }
  }
}

TEST(FormulaTest, ANarrowerTermServesConsecutiveValuesAndSumsTheirGradients) {
  const Term products = (Term::Outputs(0, 6) * Term::Outputs(6, 2)) + Term::Outputs(8);
  ExpectLike(Sum(Tanh(Sum(products, 3))), 9, [](const Row& x) {
    std::array<double, 3> sums{};
    for (int i = 0; i < 6; ++i) sums.at(i / 2) += (x[i] * x[6 + (i / 3)]) + x[8];
    return std::tanh(sums[0]) + std::tanh(sums[1]) + std::tanh(sums[2]);
  });
}

TEST(FormulaTest, ATermMayBeSummedInGroupsOfTwoSizes) {
  const Term values = Term::Outputs(0, 6);
  ExpectLike(Sum(Square(Sum(values, 2))) + Sum(Square(Sum(values, 3))), 6, [](const Row& x) {
    return std::pow(x[0] + x[1] + x[2], 2) + std::pow(x[3] + x[4] + x[5], 2) +
           std::pow(x[0] + x[1], 2) + std::pow(x[2] + x[3], 2) + std::pow(x[4] + x[5], 2);
  });
}

TEST(FormulaTest, AConstantGradientIsCountedForEachValueThatATermServes) {
  ExpectLike(Sum(Term::Outputs(0, 4) - Term::Outputs(4)), 5,
             [](const Row& x) { return x[0] + x[1] + x[2] + x[3] - (4 * x[4]); });
}

TEST(FormulaTest, OverlappingAndStridedReadsAddTheirGradients) {
  const Term strided = Term::Read(kOutputBuffer, {.first = 1, .count = 2, .times = 2, .stride = 3});
  ExpectLike(Sum(strided * Term::Outputs(0, 4)) * Term::Outputs(2), 7, [](const Row& x) {
    return ((x[1] * x[0]) + (x[2] * x[1]) + (x[4] * x[2]) + (x[5] * x[3])) * x[2];
  });
}

TEST(FormulaTest, NoGradientPassesThroughTheLargestOrWhatIsDetached) {
  const Term rest = Largest(Term::Outputs(1, 3)) + Detach(Exp(Term::Outputs(1)));
  ExpectLike(
      Square(Term::Outputs(0)) + rest, 4,
      [](const Row& x) { return (x[0] * x[0]) + std::max({x[1], x[2], x[3]}) + std::exp(x[1]); },
      [](const Row& x) { return x[0] * x[0]; });
}

TEST(FormulaTest, SmoothL1BendsAtItsThreshold) {
  ExpectLike(SmoothL1(Term::Outputs(0), 0.75), 1, [](const Row& x) {
    return std::abs(x[0]) < 0.75 ? x[0] * x[0] / 2 : 0.75 * (std::abs(x[0]) - 0.375);
  });
}

// Wide enough for the runner to take smaller chunks.
TEST(FormulaTest, ACategoricalHasTheGradientsOfItsLogProbabilityAndEntropy) {
  constexpr int kSize = 11;
  const Term logits = Term::Outputs(0, 2 * kSize);
  const Categorical choices(logits, Less(IndexIn(logits, 2), kSize - 1), 2);
  const Term chosen = 3 + IndexIn(Term::Outputs(0, 2));
  ExpectLike(choices.LogProbability(chosen) + (2 * choices.Entropy()), 2 * kSize, [](const Row& x) {
    double sum = 0;
    for (const int choice : {0, 1}) {
      const double* const own = &x[choice * kSize];
      double total = 0;
      for (int i = 0; i < kSize - 1; ++i) total += std::exp(own[i]);
      sum += own[3 + choice] - std::log(total);
      for (int i = 0; i < kSize - 1; ++i)
        sum -= 2 * std::exp(own[i]) / total * (own[i] - std::log(total));
    }
    return sum;
  });
}

TEST(FormulaTest, RefusesWidthsThatDoNotFit) {
  EXPECT_THROW(Term::Outputs(0, 3) + Term::Outputs(0, 2), std::logic_error);
  EXPECT_THROW(Sum(Term::Outputs(0, 3), 2), std::logic_error);
  EXPECT_THROW(Formula(Term::Outputs(0, 2), {}), std::logic_error);
}

}  // namespace
}  // namespace hogpen
