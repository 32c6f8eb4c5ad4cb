// The operations that move values about.
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "engines/cuda/fused/schedule.h"

namespace hogpen::fused {
namespace {

using Links = Schedule::Links;

int64_t CountAfter(const Shape& shape, int64_t axis) {
  return ElementCount({shape.begin() + axis + 1, shape.end()});
}

// Each element of the result is one of the input's: `first`, plus its index along each axis times
// that stride.
Value& StridedView(Schedule& schedule, const Node& node, const Shape& strides, int64_t first = 0) {
  Offsets elements(ElementCount(node.shape));
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    int64_t source = first;
    for (int64_t axis = std::ssize(strides) - 1, rest = i; axis >= 0; rest /= node.shape[axis--])
      source += rest % node.shape[axis] * strides[axis];
    elements[i] = static_cast<int32_t>(source);
  }
  return schedule.View(schedule.Input(), std::move(elements), node.shape.back());
}

// Of the node's input.
Shape StridesOf(const Schedule& schedule, const Node& node) {
  const Shape& shape = schedule.graph().shape(node.inputs[0]);
  Shape strides;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
    strides.push_back(shape[axis] == 1 ? 0 : CountAfter(shape, axis));
  return strides;
}

}  // namespace

Value& ScheduleReshape(Schedule& schedule, const Node& /*node*/) { return schedule.Input(); }

Value& ScheduleConcatenate(Schedule& schedule, const Node& node) {
  const int64_t axis = node.Int("axis");
  const int64_t inner = CountAfter(node.shape, axis);
  std::vector<Schedule::Source> sources;
  int64_t first = 0;
  for (size_t input = 0; input < node.inputs.size(); ++input) {
    Value& x = schedule.Read(schedule.Input(input));
    const int64_t run = schedule.graph().shape(node.inputs[input])[axis] * inner;
    Links links;
    for (int64_t i = 0; i < x.size(); ++i)
      links.emplace_back((i / run * node.shape[axis] * inner) + first + (i % run), i);
    sources.push_back({&x, std::move(links)});
    first += run;
  }
  Value& y = schedule.Result(Strided(ElementCount(node.shape)), node.shape.back());
  schedule.Move(std::move(sources), y);
  return y;
}

Value& ScheduleSlice(Schedule& schedule, const Node& node) {
  const Shape strides = StridesOf(schedule, node);
  return StridedView(schedule, node, strides, node.Int("start") * strides[node.Int("axis")]);
}

Value& SchedulePermute(Schedule& schedule, const Node& node) {
  const Shape own = StridesOf(schedule, node);
  Shape strides;
  for (const int64_t axis : node.Ints("order")) strides.push_back(own[axis]);
  return StridedView(schedule, node, strides);
}

Value& ScheduleExpand(Schedule& schedule, const Node& node) {
  return StridedView(schedule, node, StridesOf(schedule, node));
}

Value& ScheduleMean(Schedule& schedule, const Node& node) {
  Value& x = schedule.Read(schedule.Input());
  Value& y = schedule.Result(Strided(ElementCount(node.shape)),
                             node.shape.empty() ? 1 : node.shape.back());
  const int64_t inner =
      CountAfter(schedule.graph().shape(node.inputs[0]), node.Int("axis") + node.Int("axes") - 1);
  const int64_t count = x.size() / y.size();
  Links links;
  for (int64_t i = 0; i < x.size(); ++i)
    links.emplace_back((i / (count * inner) * inner) + (i % inner), i);
  schedule.Move({{&x, std::move(links)}}, y, 1 / static_cast<float>(count));
  return y;
}

Value& SchedulePool(Schedule& schedule, const Node& node) {
  const Shape& image = schedule.graph().shape(node.inputs[0]);
  const int64_t kernel = node.Int("kernel");
  const int64_t stride = node.Int("stride");
  const int64_t padding = node.Int("padding");
  Value& x = schedule.Read(schedule.Input());
  Value& y = schedule.Result(ChannelsLast(node.shape), ElementCount(node.shape));
  Links links;
  for (int64_t i = 0; i < y.size(); ++i) {
    for (int64_t tap = 0; tap < kernel * kernel; ++tap) {
      const int64_t down = (i / node.shape[2] % node.shape[1] * stride) + (tap / kernel) - padding;
      const int64_t across = (i % node.shape[2] * stride) + (tap % kernel) - padding;
      if (down < 0 || down >= image[1] || across < 0 || across >= image[2]) continue;
      links.emplace_back(i,
                         (((i / CountAfter(node.shape, 0) * image[1]) + down) * image[2]) + across);
    }
  }
  if (node.operation == Operation::kMaxPool) {
    schedule.MoveLargest({&x, std::move(links)}, y);
  } else {
    schedule.Move({{&x, std::move(links)}}, y, 1 / static_cast<float>(kernel * kernel));
  }
  return y;
}

}  // namespace hogpen::fused
