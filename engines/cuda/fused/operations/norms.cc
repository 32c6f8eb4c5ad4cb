// Layer, RMS and group norms.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "engines/cuda/fused/jobs/values.h"
#include "engines/cuda/fused/operations/values.h"
#include "engines/cuda/fused/schedule.h"

namespace hogpen::fused {
namespace {

// Of each line of `x`. With `features`, the indices of a line's weights, it applies the node's
// weight and bias.
Value& Standardize(Schedule& schedule, const Node& node, Value& x, const Offsets& features) {
  const bool centres = node.operation != Operation::kRmsNorm;
  std::vector<TrainedVector> vectors;
  std::array<const void*, 2> tensors{};
  for (size_t i = 0; !features.empty() && i < node.tensors.size(); ++i) {
    Offsets places = features;
    for (int32_t& place : places)
      place += static_cast<int32_t>(schedule.graph().slot(node, i).offset);
    tensors.at(i) = std::ranges::is_sorted(places)
                        ? schedule.Weights(i)
                        : schedule.forms().Copy({0}, Padded(places, 8), /*bf16=*/false).data;
    vectors.push_back({node.tensors[i], std::move(places)});
  }
  Value& y = schedule.Result(x.order, x.width);
  Array* const plain = vectors.empty() ? y.data : schedule.NewArray(*y.data);
  Array* const factors = schedule.NewArray({x.data->each(), 1});
  const auto values = static_cast<double>(x.size());
  schedule.Add({.kind = Job::kLinewise,
                .reads = {x.data},
                .writes = {plain, factors},
                .source = [centres, epsilon = static_cast<float>(node.Real("epsilon"))](
                              const JobNames& names) -> JobSource {
                  return {fmt::format("Standardize<{}>(block, {}, {}, {}, {});", centres,
                                      names.in[0], names.out[1], Literal(epsilon), names.sink)};
                },
                .instructions = 10 * values});
  if (!vectors.empty()) {
    schedule.Add({.reads = {plain},
                  .writes = {y.data},
                  .source = [tensors](const JobNames& names) -> JobSource {
                    const std::string weight = names.pointer(tensors[0]);
                    if (tensors[1] == nullptr)
                      return {fmt::format("{0} * Features({0}, {1}, column)", names.in[0], weight)};
                    return {fmt::format("Affine({}, {}, {}, column)", names.in[0], weight,
                                        names.pointer(tensors[1]))};
                  },
                  .instructions = 3 * values});
  }
  schedule.PlanBackward(y, [&, centres, vectors, tensors, plain, factors, values] {
    for (size_t i = 0; i < vectors.size(); ++i) {
      if (!schedule.Trains(i)) continue;
      schedule.Add(ColumnSumsJob(i == 0 ? std::vector{y.gradient, plain} : std::vector{y.gradient},
                                 vectors[i], schedule.forms()));
    }
    if (!x.learned) return;
    Array* const gradient = schedule.NewGradient(x.data);
    schedule.Add({.kind = Job::kLinewise,
                  .reads = {y.gradient, plain, factors},
                  .writes = {gradient},
                  .source = [centres, weight = tensors[0]](const JobNames& names) -> JobSource {
                    return {fmt::format("StandardizeBack<{}, {}>(block, {}, {}, {});", centres,
                                        weight != nullptr, fmt::join(names.in, ", "),
                                        names.pointer(weight), names.sink)};
                  },
                  .instructions = 12 * values});
    schedule.GiveGradient(x, gradient);
  });
  return y;
}

}  // namespace

Value& ScheduleLayerNorm(Schedule& schedule, const Node& node) {
  const int64_t width = ElementCount({node.shape.end() - node.Int("axes"), node.shape.end()});
  Value& given = schedule.Input();
  const bool whole = width == given.size();
  Value& x = schedule.Read(given, {whole ? given.order : Strided(given.size()), width, given.bf16});
  return Standardize(schedule, node, x, whole ? x.order : Strided(width));
}

Value& ScheduleGroupNorm(Schedule& schedule, const Node& node) {
  Value& given = schedule.Input();
  const int64_t size = given.size();
  const int64_t width = size / node.Int("groups");
  Value* y =
      &Standardize(schedule, node, schedule.Read(given, {Strided(size), width, given.bf16}), {});
  Offsets channels = Strided(size);
  for (int32_t& element : channels) element /= static_cast<int32_t>(size / node.shape[0]);
  for (size_t i = 0; i < node.tensors.size(); ++i)
    y = &Combine(schedule, *y, schedule.View(RepeatTensor(schedule, node, i), channels, width),
                 /*adds=*/i > 0);
  return *y;
}

}  // namespace hogpen::fused
