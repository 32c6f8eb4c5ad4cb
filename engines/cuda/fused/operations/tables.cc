// Norms and embeddings.
#include <algorithm>

#include "engines/cuda/fused/schedule.h"
#include "engines/cuda/kernels/lookup.h"
#include "engines/cuda/kernels/norm.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

// `features` are the indices of the node's weights, in the order that `norm` reads them.
Value& AddNorm(Schedule& schedule, const Node& node, Value& x, Norm norm, const Offsets& features) {
  Value& y = schedule.Result(x.order, /*fuses=*/true);
  const auto start = [&](size_t tensor) {
    return Strided(1, schedule.graph().slot(node, tensor).offset);
  };
  const auto in_order = [&](size_t tensor) {
    if (tensor >= node.tensors.size() || std::ranges::is_sorted(features))
      return schedule.Weights(tensor);
    return static_cast<float*>(schedule.forms().Copy(start(tensor), features, /*bf16=*/false).data);
  };
  norm.groups_in_row = static_cast<int>(x.size() / norm.group_size);
  norm.groups = int64_t{schedule.spec().rows} * norm.groups_in_row;
  norm.features = Divisor(std::ssize(features));
  norm.epsilon = static_cast<float>(node.Real("epsilon"));
  norm.weight = in_order(0);
  norm.bias = in_order(1);
  norm.activation = y.activation;
  norm.x = x.data;
  norm.y = y.data;
  norm.statistics = schedule.arena().Zeros<GroupStatistics>(norm.groups);
  schedule.forward().Add([norm](cudaStream_t stream) { Normalize(norm, stream); });

  schedule.PlanBackward(y, [&, norm, features] {
    if (schedule.Trains(0) || schedule.Trains(1)) {
      FeatureSums job{
          .dy = y.gradient,
          .outer = schedule.spec().rows * x.size() / std::ssize(features) / norm.inner.value(),
          .features = norm.features.value(),
          .inner = norm.inner.value(),
          .statistics = norm.statistics,
          .group_size = norm.group_size,
          .x = x.data};
      job.parts = static_cast<int>(job.BestParts());
      for (const size_t tensor : {0, 1}) {
        if (!schedule.Trains(tensor)) continue;
        (tensor == 0 ? job.weighted : job.sums) = schedule.forms().Parts(
            node.tensors[tensor], Strided(1, schedule.graph().slot(node, tensor).offset), features,
            job.parts);
      }
      schedule.backward().Add([job](cudaStream_t stream) { SumFeatures(job, stream); });
    }
    if (!x.learned) return;
    const bool add = schedule.GivesGradient(x);
    schedule.backward().Add([job = NormBack{norm, y.gradient, x.gradient, add}](
                                cudaStream_t stream) { NormalizeBack(job, stream); });
  });
  return y;
}

}  // namespace

Value& ScheduleLayerNorm(Schedule& schedule, const Node& node) {
  const int64_t size = ElementCount({node.shape.end() - node.Int("axes"), node.shape.end()});
  const bool whole = size == ElementCount(node.shape);
  Value& x = whole ? schedule.Read(schedule.Input())
                   : schedule.Read(schedule.Input(), Strided(ElementCount(node.shape)));
  return AddNorm(schedule, node, x, {.group_size = static_cast<int>(size)},
                 whole ? x.order : Strided(size));
}

Value& ScheduleGroupNorm(Schedule& schedule, const Node& node) {
  Value& x = schedule.Read(schedule.Input(), Strided(ElementCount(node.shape)));
  return AddNorm(schedule, node, x,
                 {.group_size = static_cast<int>(x.size() / node.Int("groups")),
                  .inner = Divisor(x.size() / node.shape[0])},
                 Strided(node.shape[0]));
}

Value& ScheduleEmbedding(Schedule& schedule, const Node& node) {
  const TensorSlot& table = schedule.graph().slot(node, 0);
  const Value& x =
      schedule.Read(schedule.Input(), Strided(schedule.Input().size()), /*bf16=*/false);
  Value& y = schedule.Result(Strided(ElementCount(node.shape)));
  const Lookup lookup{.indices = static_cast<const float*>(x.data.data),
                      .count = schedule.spec().rows * x.size(),
                      .table = schedule.Weights(0),
                      .entries = static_cast<int>(table.shape[0]),
                      .width = static_cast<int>(table.shape[1]),
                      .padding = static_cast<int>(node.Int("padding")),
                      .values = y.data};
  schedule.forward().Add([lookup](cudaStream_t stream) { LookUp(lookup, stream); });
  schedule.PlanBackward(y, [&, lookup] {
    if (!schedule.Trains(0)) return;
    Lookup back = lookup;
    back.values = y.gradient;
    // Enough warps to fill the GPU.
    back.parts = static_cast<int>(std::clamp<int64_t>(
        32 * gpu::CurrentLimits().processors / back.entries, 1, gpu::Blocks(back.count, kWarp)));
    back.gradient =
        schedule.forms().Parts(node.tensors[0], Strided(back.entries, table.offset, back.width),
                               Strided(back.width), back.parts);
    schedule.backward().Add([back](cudaStream_t stream) { LookUpBack(back, stream); });
  });
  return y;
}

}  // namespace hogpen::fused
