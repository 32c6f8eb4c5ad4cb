// The operations that work value by value, or make values of their own.
#include "engines/cuda/fused/operations/values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "common/error.h"
#include "engines/cuda/fused/jobs/gathers.h"
#include "engines/cuda/fused/jobs/values.h"
#include "engines/cuda/kernels/activation.h"
#include "engines/cuda/kernels/lookup.h"
#include "gpu/launch.h"
#include "models/graph/operations/random_mask.h"

namespace hogpen::fused {
namespace {

Activation ActivationOf(const Node& node) {
  using enum Operation;
  constexpr std::array kOperations = {kInput, kRelu,     kLeakyRelu,  kElu,   kSigmoid,
                                      kTanh,  kExp,      kReciprocal, kScale, kClamp,
                                      kGelu,  kGeluTanh, kSilu};
  static_assert(kOperations.size() == Activation::kSilu + 1);
  return {static_cast<Activation::Kind>(std::ranges::find(kOperations, node.operation) -
                                        kOperations.begin()),
          static_cast<float>(node.Real("a", 0)), static_cast<float>(node.Real("b", 0))};
}

// Going back it reads the gradient, and then what the slope follows from.
Job ActivationJob(const Activation& activation, const std::vector<Array*>& reads, Array* result) {
  const bool back = reads.size() > 1;
  const bool cheap =
      activation.kind <= Activation::kLeakyRelu || (back && activation.can_be_fused());
  Job job = ElementwiseJob("", reads, result, cheap ? 2 : (result->bf16 ? 8 : 24));
  job.source = [=, math = MathFor(*result)](const JobNames& names) -> JobSource {
    return {fmt::format("{}<{}>({}, {})", back ? "ActivateBack" : "Activate", math,
                        Literal(activation), fmt::join(names.in, ", "))};
  };
  job.epilogue = {back ? Epilogue::kActivationBack : Epilogue::kActivation, activation};
  return job;
}

int64_t LastAxis(const Node& node) { return node.shape.empty() ? 1 : node.shape.back(); }

}  // namespace

Value& RepeatTensor(Schedule& schedule, const Node& node, size_t tensor) {
  const TensorSlot& slot = schedule.graph().slot(node, tensor);
  Value& y = schedule.Result(Strided(slot.size), slot.size);
  y.learned = schedule.Trains(tensor);
  schedule.Add(ComputedJob("Floats<1>{{FloatAt({0}, place)}}", 1, {}, {schedule.Weights(tensor)},
                           y.data, 2));
  schedule.PlanBackward(y, [&, tensor] {
    if (!y.learned) return;
    schedule.Add(ColumnSumsJob(
        {y.gradient}, {node.tensors[tensor], Strided(slot.size, slot.offset)}, schedule.forms()));
  });
  return y;
}

Value& Combine(Schedule& schedule, Value& first, Value& second, bool adds) {
  const Value& model =
      first.data == nullptr || (second.data != nullptr && second.width < first.width) ? second
                                                                                      : first;
  Value& a = schedule.Read(first, {model.order, model.width, first.bf16});
  Value& b = schedule.Read(second, {model.order, model.width, second.bf16});
  Value& y = schedule.Result(model.order, model.width);
  y.learned = a.learned || b.learned;
  schedule.Add(adds ? SumJob(a.data, b.data, y.data)
                    : ElementwiseJob("{0} * {1}", {a.data, b.data}, y.data));
  schedule.PlanBackward(y, [&, adds] {
    for (const auto& [own, other] : {std::pair(&a, &b), {&b, &a}}) {
      if (!own->learned) continue;
      Array* const gradient = adds ? y.gradient : schedule.NewGradient(y.data);
      if (!adds) schedule.Add(ElementwiseJob("{0} * {1}", {y.gradient, other->data}, gradient));
      schedule.GiveGradient(*own, gradient);
    }
  });
  return y;
}

Value& ScheduleInput(Schedule& schedule, const Node& node) {
  return schedule.Result(Strided(ElementCount(node.shape)), LastAxis(node));
}

Value& ScheduleForeign(Schedule& /*schedule*/, const Node& /*node*/) {
  throw UsageError("only the torch engine runs this model");
}

Value& ScheduleTensor(Schedule& schedule, const Node& node) {
  return RepeatTensor(schedule, node, 0);
}

Value& ScheduleActivation(Schedule& schedule, const Node& node) {
  const Activation activation = ActivationOf(node);
  Value& x = schedule.Read(schedule.Input());
  Value& y = schedule.Result(x.order, x.width);
  schedule.Add(ActivationJob(activation, {x.data}, y.data));
  schedule.PlanBackward(y, [&, activation] {
    if (!x.learned) return;
    Array* const gradient = schedule.NewGradient(x.data);
    schedule.Add(ActivationJob(
        activation, {y.gradient, activation.can_be_fused() ? y.data : x.data}, gradient));
    schedule.GiveGradient(x, gradient);
  });
  return y;
}

Value& SchedulePair(Schedule& schedule, const Node& node) {
  return Combine(schedule, schedule.Input(0), schedule.Input(1), node.operation == Operation::kAdd);
}

Value& ScheduleRandomMask(Schedule& schedule, const Node& node) {
  const RandomMask mask = RandomMaskOf(node);
  const Value& key = schedule.Read(schedule.Input(), {Strided(1), 1});
  Value& y = schedule.Result(Strided(mask.size), LastAxis(node));
  schedule.Add(ComputedJob(fmt::format("Floats<1>{{{{IsDropped<{}U, {}U, {}U>({{0}}.At<1>(row, "
                                       "0)[0], {}U, place, {}U) ? 0 : {}}}}}",
                                       kMaskStep, kMaskFirstFactor, kMaskSecondFactor, mask.offset,
                                       mask.threshold, Literal(mask.kept)),
                           1, {key.data}, {}, y.data, 12));
  return y;
}

Value& ScheduleEmbedding(Schedule& schedule, const Node& node) {
  const TensorSlot& table = schedule.graph().slot(node, 0);
  const Value& x = schedule.Read(schedule.Input(), {Strided(schedule.Input().size())});
  Value& y = schedule.Result(Strided(ElementCount(node.shape)), table.shape[1]);
  const Lookup lookup{.count = schedule.spec().rows * x.size(),
                      .table = schedule.Weights(0),
                      .entries = static_cast<int>(table.shape[0]),
                      .width = static_cast<int>(table.shape[1]),
                      .padding = static_cast<int>(node.Int("padding"))};
  const auto add = [&schedule](Lookup job, Array* indices, Array* values, bool back) {
    indices->dense = values->dense = true;
    const auto alone = [job, back](const Job& own, const ArrayMemory& memory,
                                   Launches& stage) mutable {
      job.indices = static_cast<const float*>(memory(own.reads[0]).data);
      job.values = memory(back ? own.reads[1] : own.writes[0]);
      stage.all.push_back({[job, back](const RowList&, cudaStream_t stream) {
        (back ? LookUpBack : LookUp)(job, stream);
      }});
    };
    Job own{.kind = Job::kAlone, .reads = {indices}, .alone = alone};
    (back ? own.reads : own.writes).push_back(values);
    schedule.Add(std::move(own));
  };
  add(lookup, x.data, y.data, /*back=*/false);
  schedule.PlanBackward(y, [&, lookup, add] {
    if (!schedule.Trains(0)) return;
    Lookup back = lookup;
    // Enough warps to fill the GPU.
    back.parts = static_cast<int>(std::clamp<int64_t>(
        32 * gpu::CurrentLimits().processors / back.entries, 1, gpu::Blocks(back.count, kWarp)));
    back.gradient =
        schedule.forms().Parts(node.tensors[0], Strided(back.entries, table.offset, back.width),
                               Strided(back.width), back.parts);
    add(back, x.data, y.gradient, /*back=*/true);
  });
  return y;
}

}  // namespace hogpen::fused
