// The operations that attention is made of.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "engines/cuda/fused/jobs/values.h"
#include "engines/cuda/fused/schedule.h"

namespace hogpen::fused {
namespace {

// One of a matmul's products, going forward or back.
struct PairShape {
  int64_t height;
  int64_t width;
  int64_t depth;
  bool transposes_left = false;
  bool transposes_right = false;
};

Job PairJob(const PairShape& shape, Array* left, Array* right, Array* result) {
  const auto source = [shape, matrices = result->each() /
                                         shape.height](const JobNames& names) -> JobSource {
    return {fmt::format("MultiplyPairs<{}, {}, {}, {}, {}, {}>(block, {}, {}, {});", matrices,
                        shape.height, shape.width, shape.depth, shape.transposes_left,
                        shape.transposes_right, names.in[0], names.in[1], names.sink)};
  };
  return {.kind = Job::kScattered,
          .reads = {left, right},
          .writes = {result},
          .source = source,
          .instructions = static_cast<double>(result->size * (16 + shape.depth)) / 4};
}

}  // namespace

Value& ScheduleSoftmax(Schedule& schedule, const Node& node) {
  Value& given = schedule.Input();
  Value& x = schedule.Read(given, {Strided(given.size()), node.shape.back(), given.bf16});
  Value& y = schedule.Result(x.order, x.width);
  const auto add = [&schedule](std::string function, std::vector<Array*> reads, Array* result) {
    schedule.Add({.kind = Job::kLinewise,
                  .reads = std::move(reads),
                  .writes = {result},
                  .source = [function = std::move(function)](const JobNames& names) -> JobSource {
                    return {fmt::format("{}(block, {}, {});", function, fmt::join(names.in, ", "),
                                        names.sink)};
                  },
                  .instructions = 12 * static_cast<double>(result->size)});
  };
  add(fmt::format("Softmax<{}>", MathFor(*y.data)), {x.data}, y.data);
  schedule.PlanBackward(y, [&, add] {
    if (!x.learned) return;
    Array* const gradient = schedule.NewGradient(x.data);
    add("SoftmaxBack", {y.gradient, y.data}, gradient);
    schedule.GiveGradient(x, gradient);
  });
  return y;
}

Value& ScheduleMatmul(Schedule& schedule, const Node& node) {
  Value& left = schedule.Input(0);
  Value& right = schedule.Input(1);
  const int64_t height = node.shape[node.shape.size() - 2];
  const int64_t width = node.shape.back();
  const int64_t depth = schedule.graph().shape(node.inputs[0]).back();
  // Keys are a view whose neighbours lie along the sum. They are copied faster as they lie.
  const bool transposed =
      right.base != nullptr && depth > 1 && right.elements[width] == right.elements[0] + 1;
  Offsets order = Strided(right.size());
  for (int64_t i = 0; transposed && i < right.size(); ++i)
    order[i] = static_cast<int32_t>((i / (depth * width) * depth * width) + (i % depth * width) +
                                    (i / depth % width));
  Value& a = schedule.Read(left, {Strided(left.size()), depth, left.bf16});
  Value& b = schedule.Read(right, {order, transposed ? depth : width, right.bf16});
  Value& y = schedule.Result(Strided(ElementCount(node.shape)), width);
  schedule.Add(PairJob({height, width, depth, false, transposed}, a.data, b.data, y.data));
  schedule.PlanBackward(y, [&, height, width, depth, transposed] {
    const auto give = [&](Value& value, const PairShape& shape, Array* first, Array* second) {
      if (!value.learned) return;
      Array* const gradient = schedule.NewGradient(value.data);
      schedule.Add(PairJob(shape, first, second, gradient));
      schedule.GiveGradient(value, gradient);
    };
    give(a, {height, depth, width, false, !transposed}, y.gradient, b.data);
    transposed ? give(b, {width, depth, height, true}, y.gradient, a.data)
               : give(b, {depth, width, height, true}, a.data, y.gradient);
  });
  return y;
}

}  // namespace hogpen::fused
