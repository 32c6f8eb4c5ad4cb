#include "engines/cpu/kernel_optimizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>

#include "common/error.h"
#include "engines/cpu/flush_denormals.h"

namespace hogpen::cpu {
namespace {

// Weights that are updated at a time.
constexpr int64_t kUpdateBlock = 1024;

// Takes lines from the other cores that have read them. Stores would ask for one after the other.
void ClaimLines(const float* values, int64_t size) {
  for (int64_t i = 0; i < size; i += kCacheLine / sizeof(float))
    asm volatile("prefetchw %0" : : "m"(values[i]));
}

// In blocks of a fixed size, so that the compiler uses vectors. The last may end in a tensor's gap.
[[gnu::noinline]] void MoveTarget(float* __restrict target, const float* __restrict online,
                                  int64_t size, float rate) {
  constexpr int kBlock = 16;
  for (int64_t first = 0; first < size; first += kBlock) {
    for (int i = 0; i < kBlock; ++i)
      target[first + i] = ((1 - rate) * target[first + i]) + (rate * online[first + i]);
  }
}

// Where a slice's border falls in a range. It cuts no cache line, and no row that is held at unit
// length.
int64_t PlaceIn(const WeightRange& range, int64_t border) {
  const int64_t grain = std::lcm(std::max<int64_t>(1, range.unit_columns), kCacheLine / 4);
  const int64_t grains = (border - range.offset + grain - 1) / grain;
  return range.offset + std::clamp<int64_t>(grains * grain, 0, range.size);
}

}  // namespace

KernelOptimizer::KernelOptimizer(const Kernels& kernels, const EngineSpec& spec)
    : kernels_(kernels),
      model_(*spec.model),
      settings_(spec.optimizer),
      ranges_(RangesOf(model_.architecture(), settings_)),
      scaled_(kUpdateBlock) {
  int64_t largest = 0;
  for (const WeightRange& range : ranges_) {
    if (range.matrix_rows == 0) continue;
    largest = std::max(largest, range.size);
    for (Offsets& offsets : offsets_)
      offsets.reserve(std::max(range.matrix_rows, range.size / range.matrix_rows));
  }
  if (largest == 0) return;
  matrices_ = {Buffer(largest), Buffer(largest)};
  squares_ = {Buffer(largest), Buffer(largest)};
}

void KernelOptimizer::Apply(std::span<const float> gradient, UpdateRates rates) {
  const int64_t size = model_.architecture().flat_size();
  if (std::ssize(gradient) != size) {
    throw RunError(fmt::format("the CPU engine got {} as the gradient's size; expected {}",
                               gradient.size(), size));
  }
  Apply(gradient, 1, rates, model_.BeginUpdate(), {.end = size});
}

void KernelOptimizer::Apply(std::span<const float> gradient, float scale, UpdateRates rates,
                            int64_t number, const WeightSlice& slice) {
  const FlushDenormals flush;
  const WeightUpdate update = PlanUpdate(model_.architecture(), settings_, number, rates);
  for (int matrices = 0; const WeightRange& range : ranges_) {
    const bool muon = range.matrix_rows > 0;
    if (muon && matrices++ % slice.count != slice.index) continue;
    const int64_t first = PlaceIn(range, muon ? 0 : slice.first);
    const int64_t end = PlaceIn(range, muon ? std::ssize(gradient) : slice.end);
    if (first >= end) continue;
    OptimizerStep step = update.groups.at(range.group);
    if (!range.decays) step = step.WithoutDecay();
    if (step.taken() && muon) {
      Descend(step.AlongDirection(), first, end, Orthogonalize(range, &gradient[first], scale), 1,
              update.target_rate, slice.count > 1);
    } else {
      Descend(step, first, end, &gradient[first], scale, update.target_rate, slice.count > 1);
    }
    if (!step.taken() || range.unit_columns == 0) continue;
    for (int64_t row = first; row < end; row += range.unit_columns) {
      float* const weights = &model_.weights(Weights::kOnline)[row];
      kernels_.scale_floats(weights, range.unit_columns,
                            UnitFactor(kernels_.sum_squares(weights, range.unit_columns)), weights);
    }
  }
  model_.MarkChanged(Weights::kOnline);
  if (update.target_rate != 0) model_.MarkChanged(Weights::kTarget);
}

void KernelOptimizer::Descend(const OptimizerStep& step, int64_t first, int64_t end,
                              const float* gradient, float scale, float target_rate, bool shared) {
  for (; first < end; first += kUpdateBlock, gradient += kUpdateBlock) {
    const int64_t size = std::min(kUpdateBlock, end - first);
    float* const weights = &model_.weights(Weights::kOnline)[first];
    float* const target = &model_.weights(Weights::kTarget)[first];
    if (shared && step.taken()) ClaimLines(weights, size);
    if (shared && target_rate != 0) ClaimLines(target, size);
    if (step.taken()) {
      if (scale != 1) kernels_.scale_floats(gradient, size, scale, scaled_.data());
      kernels_.update({.step = step,
                       .size = size,
                       .gradient = scale == 1 ? gradient : scaled_.data(),
                       .weights = weights,
                       .first_moment = &model_.first_moment()[first],
                       .second_moment = &model_.second_moment()[first]});
    }
    if (target_rate != 0) MoveTarget(target, weights, size, target_rate);
  }
}

[[gnu::noinline]] const float* KernelOptimizer::Orthogonalize(const WeightRange& range,
                                                              const float* gradient, float scale) {
  float* x = matrices_[0].data();
  float* other = matrices_[1].data();
  float* const moments = &model_.first_moment()[range.offset];
  double squares = 0;
  for (int64_t i = 0; i < range.size; ++i) {
    x[i] = Muon::Momentum(static_cast<float>(settings_.momentum), scale * gradient[i], moments[i]);
    squares += x[i] * x[i];
  }
  const float norm = std::max(static_cast<float>(std::sqrt(squares)), Muon::kLeastNorm);
  kernels_.scale_floats(x, range.size, 1 / norm, x);

  // The steps are taken on the matrix or its transpose, whichever is tall.
  const int64_t columns = range.size / range.matrix_rows;
  const int64_t tall = std::max(range.matrix_rows, columns);
  const int64_t side = range.size / tall;
  const auto transpose = [&](int64_t from_rows, int64_t from_columns) {
    if (tall == range.matrix_rows) return;
    kernels_.transpose({from_rows, from_columns, x, from_columns, other, from_rows});
    std::swap(x, other);
  };
  transpose(side, tall);
  float* const gram = squares_[0].data();
  float* const factor = squares_[1].data();
  for (int step = 0; step < Muon::kSteps; ++step) {
    Multiply(side, side, tall, x, 1, side, x, gram);
    Multiply(side, side, side, gram, side, 1, gram, factor);
    for (int64_t i = 0; i < side * side; ++i)
      factor[i] = (Muon::kB * gram[i]) + (Muon::kC * factor[i]);
    for (int64_t i = 0; i < side; ++i) factor[i * (side + 1)] += Muon::kA;
    Multiply(tall, side, side, x, side, 1, factor, other);
    std::swap(x, other);
  }
  transpose(tall, side);
  kernels_.scale_floats(x, range.size, Muon::Scale(tall), x);
  return x;
}

void KernelOptimizer::Multiply(int64_t rows, int64_t columns, int64_t depth, const float* a,
                               int64_t a_row, int64_t a_depth, const float* b, float* c) {
  const auto ramp = [](Offsets& offsets, int64_t count, int64_t stride) {
    offsets.resize(count);
    for (int64_t i = 0; i < count; ++i) offsets[i] = i * stride;
    return offsets.data();
  };
  kernels_.multiply({.rows = rows,
                     .columns = columns,
                     .depth = depth,
                     .a = a,
                     .a_rows = ramp(offsets_[0], rows, a_row),
                     .a_depth = ramp(offsets_[1], depth, a_depth),
                     .b = b,
                     .b_stride = columns,
                     .b_panel_stride = kernels_.panel,
                     .c = c,
                     .c_rows = ramp(offsets_[2], rows, columns)});
}

}  // namespace hogpen::cpu
