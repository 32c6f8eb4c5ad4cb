// The operations that work value by value, or move values about.
#include <algorithm>
#include <array>

#include "common/error.h"
#include "engines/cuda/fused/schedule.h"
#include "engines/cuda/kernels/norm.h"
#include "engines/cuda/kernels/pointwise.h"

namespace hogpen::fused {
namespace {

using Links = Schedule::Links;

// `job` has all but where the gradient goes.
void GiveBack(Schedule& schedule, Value& x, Pointwise job) {
  if (!x.learned) return;
  job.add = schedule.GivesGradient(x);
  job.result = x.gradient;
  job.size = schedule.spec().rows * x.size();
  schedule.backward().Add(job);
}

int64_t CountAfter(const Shape& shape, int64_t axis) {
  return ElementCount({shape.begin() + axis + 1, shape.end()});
}

// Each element of the result is one of the input's: `first`, plus its index along each axis times
// that stride.
Value& View(Schedule& schedule, const Node& node, const Shape& strides, int64_t first = 0) {
  Value& x = schedule.Read(schedule.Input());
  Value& y = schedule.Result(Strided(ElementCount(node.shape)));
  Links links;
  for (int64_t i = 0; i < y.size(); ++i) {
    int64_t source = first;
    for (int64_t axis = std::ssize(strides) - 1, rest = i; axis >= 0; rest /= node.shape[axis--])
      source += rest % node.shape[axis] * strides[axis];
    links.emplace_back(i, source);
  }
  schedule.Move(x, y, std::move(links));
  return y;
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

Activation ActivationOf(const Node& node) {
  using enum Operation;
  constexpr std::array kOperations = {kInput, kRelu,     kLeakyRelu,  kElu,   kSigmoid,
                                      kTanh,  kExp,      kReciprocal, kScale, kClamp,
                                      kGelu,  kGeluTanh, kSilu};
  static_assert(kOperations.size() == Activation::kSilu + 1);
  const auto* const found = std::ranges::find(kOperations, node.operation);
  if (found == kOperations.end()) return {};
  return {static_cast<Activation::Kind>(found - kOperations.begin()),
          static_cast<float>(node.Real("a", 0)), static_cast<float>(node.Real("b", 0))};
}

Value& ScheduleInput(Schedule& schedule, const Node& node) {
  return schedule.Result(Strided(ElementCount(node.shape)));
}

Value& ScheduleReshape(Schedule& schedule, const Node& /*node*/) { return schedule.Input(); }

Value& ScheduleForeign(Schedule& /*schedule*/, const Node& /*node*/) {
  throw UsageError("only the torch engine runs this model");
}

Value& ScheduleTensor(Schedule& schedule, const Node& node) {
  Value& y = schedule.Result(Strided(ElementCount(node.shape)));
  const int32_t* const places = schedule.arena().Copy(Strided(y.size() + 1));
  const Gathering repeat{.rows = schedule.spec().rows,
                         .source = {schedule.Weights(0)},
                         .result = y.data,
                         .result_stride = y.size(),
                         .lists = static_cast<int>(y.size()),
                         .starts = places,
                         .sources = places,
                         .targets = places};
  Links same;
  for (int64_t i = 0; i < y.size(); ++i) same.emplace_back(i, i);
  schedule.forward().Add(repeat, same);
  schedule.PlanBackward(y, [&] {
    FeatureSums job{
        .dy = y.gradient, .outer = schedule.spec().rows, .features = static_cast<int>(y.size())};
    job.parts = static_cast<int>(job.BestParts());
    job.sums = schedule.forms().Parts(
        node.tensors[0], Strided(1, schedule.graph().slot(node, 0).offset), y.order, job.parts);
    schedule.backward().Add([job](cudaStream_t stream) { SumFeatures(job, stream); });
  });
  return y;
}

Value& ScheduleActivation(Schedule& schedule, const Node& node) {
  Value& x = schedule.Read(schedule.Input());
  Value& y = schedule.Result(x.order);
  schedule.forward().Add(Pointwise{.a = x.data,
                                   .result = y.data,
                                   .size = schedule.spec().rows * y.size(),
                                   .activation = ActivationOf(node)});
  schedule.PlanBackward(y, [&] {
    GiveBack(
        schedule, x,
        {.kind = Pointwise::kBack, .a = y.gradient, .b = x.data, .activation = ActivationOf(node)});
  });
  return y;
}

Value& SchedulePair(Schedule& schedule, const Node& node) {
  const Offsets& order = schedule.Input(schedule.Input(1).data.data != nullptr ? 1 : 0).order;
  Value& a = schedule.Read(schedule.Input(0), order);
  Value& b = schedule.Read(schedule.Input(1), order);
  Value& y = schedule.Result(order);
  const bool adds = node.operation == Operation::kAdd;
  schedule.forward().Add(Pointwise{.kind = adds ? Pointwise::kSum : Pointwise::kGemm,
                                   .a = a.data,
                                   .b = b.data,
                                   .result = y.data,
                                   .size = schedule.spec().rows * y.size()});
  schedule.PlanBackward(y, [&, adds] {
    for (const auto& [own, other] : {std::pair(&a, &b), {&b, &a}}) {
      GiveBack(schedule, *own,
               adds ? Pointwise{.a = y.gradient}
                    : Pointwise{.kind = Pointwise::kGemm, .a = y.gradient, .b = other->data});
    }
  });
  return y;
}

Value& ScheduleConcatenate(Schedule& schedule, const Node& node) {
  const int64_t axis = node.Int("axis");
  const int64_t inner = CountAfter(node.shape, axis);
  Value& y = schedule.Result(Strided(ElementCount(node.shape)));
  int64_t first = 0;
  for (size_t input = 0; input < node.inputs.size(); ++input) {
    Value& x = schedule.Read(schedule.Input(input));
    const int64_t run = schedule.graph().shape(node.inputs[input])[axis] * inner;
    Links links;
    for (int64_t i = 0; i < x.size(); ++i)
      links.emplace_back((i / run * node.shape[axis] * inner) + first + (i % run), i);
    schedule.Move(x, y, std::move(links));
    first += run;
  }
  return y;
}

Value& ScheduleSlice(Schedule& schedule, const Node& node) {
  const Shape strides = StridesOf(schedule, node);
  return View(schedule, node, strides, node.Int("start") * strides[node.Int("axis")]);
}

Value& SchedulePermute(Schedule& schedule, const Node& node) {
  const Shape own = StridesOf(schedule, node);
  Shape strides;
  for (const int64_t axis : node.Ints("order")) strides.push_back(own[axis]);
  return View(schedule, node, strides);
}

Value& ScheduleExpand(Schedule& schedule, const Node& node) {
  return View(schedule, node, StridesOf(schedule, node));
}

Value& ScheduleMean(Schedule& schedule, const Node& node) {
  Value& x = schedule.Read(schedule.Input());
  Value& y = schedule.Result(Strided(ElementCount(node.shape)));
  const int64_t inner =
      CountAfter(schedule.graph().shape(node.inputs[0]), node.Int("axis") + node.Int("axes") - 1);
  const int64_t count = x.size() / y.size();
  Links links;
  for (int64_t i = 0; i < x.size(); ++i)
    links.emplace_back((i / (count * inner) * inner) + (i % inner), i);
  schedule.Move(x, y, std::move(links), Gathering::kSum, 1 / static_cast<float>(count));
  return y;
}

Value& SchedulePool(Schedule& schedule, const Node& node) {
  const Shape& image = schedule.graph().shape(node.inputs[0]);
  const int64_t kernel = node.Int("kernel");
  const int64_t stride = node.Int("stride");
  const int64_t padding = node.Int("padding");
  Value& x = schedule.Read(schedule.Input());
  Value& y = schedule.Result(ChannelsLast(node.shape));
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
  const bool largest = node.operation == Operation::kMaxPool;
  schedule.Move(x, y, std::move(links), largest ? Gathering::kLargest : Gathering::kSum,
                largest ? 1 : 1 / static_cast<float>(kernel * kernel));
  return y;
}

}  // namespace hogpen::fused
