#include "engines/cpu/schedule.h"

#include <algorithm>
#include <array>
#include <utility>

namespace hogpen::cpu {
namespace {

#define HOGPEN_ROW(enumerator, name, family) &Plan##family,
constexpr std::array kPlanners = {HOGPEN_OPERATIONS(HOGPEN_ROW)};
#undef HOGPEN_ROW

class Scheduler {
 public:
  Scheduler(const StageSpec& common, const float* input)
      : common_(common),
        nodes_(common.graph.nodes()),
        places_(nodes_.size(), {kNone, kNone}),
        made_last_(nodes_.size()),
        readers_(nodes_.size()),
        uses_(common.graph.parameters().size()) {
    for (int index = 0; index < std::ssize(nodes_); ++index) {
      for (const int input_node : nodes_[index].inputs) readers_[input_node].push_back(index);
      for (const int tensor : nodes_[index].tensors) ++uses_[tensor];
    }
    values_.push_back({input, ElementCount(nodes_[0].shape), nodes_[0].learned});
    places_[0][0] = 0;
  }

  Schedule Run() {
    for (int index = 1; index < std::ssize(nodes_); ++index) {
      if (places_[index] == std::array{kNone, kNone}) Append(index);
    }
    const int result = Place(common_.graph.last(), /*channels_last=*/false);
    schedule_.outputs = values_[result].data;
    if (common_.gradient != nullptr) PlanBackward(result);
    schedule_.input_gradient = values_[0].gradient;
    return std::move(schedule_);
  }

 private:
  static constexpr int kNone = -1;

  // The input, or else the result of the step before its own index.
  struct Value {
    const float* data;
    int64_t size;
    bool learned = false;
    std::vector<int> sources;
    float* gradient = nullptr;
    bool gated = true;  // Whether all that write the gradient have taken over its ReLU.
  };

  int AddStep(std::unique_ptr<Stage> stage, const Node& node, std::vector<int> sources) {
    Step& step = schedule_.steps.emplace_back();
    step.stage = std::move(stage);
    step.size = ElementCount(node.shape);
    step.y = Buffer(common_.max_rows * step.size);
    for (const int source : sources) step.x.push_back(values_[source].data);
    values_.push_back({step.y.data(), step.size, node.learned, std::move(sources)});
    return static_cast<int>(values_.size()) - 1;
  }

  // The value that has a node's result in that layout.
  int Place(int index, bool channels_last) {
    int& place = places_[index][channels_last ? 1 : 0];
    if (place != kNone) return place;
    const Node& node = nodes_[index];
    return place = AddStep(MakeRelayout(common_.kernels, node.shape, !channels_last), node,
                           {places_[index][channels_last ? 0 : 1]});
  }

  void Append(int index) {
    const Node& node = nodes_[index];
    const int first = node.inputs.empty() ? 0 : node.inputs[0];
    const bool learned = !node.inputs.empty() && nodes_[first].learned;
    const StagePlan plan =
        kPlanners.at(static_cast<size_t>(node.operation))({node, made_last_[first], learned});
    std::vector<int> sources;
    sources.reserve(node.inputs.size());
    for (const int input : node.inputs) sources.push_back(Place(input, plan.takes_channels_last));
    if (plan.make == nullptr) return Publish(index, sources[0], plan);

    const std::vector<int>& readers = readers_[index];
    const bool relu =
        plan.can_rectify && readers.size() == 1 && nodes_[readers[0]].operation == Operation::kRelu;
    const bool backward = common_.gradient != nullptr && node.learned;
    const bool apart =
        backward && std::ranges::any_of(node.tensors, [&](int tensor) {
          return uses_[tensor] > 1 || common_.graph.parameters()[tensor].slot.constant;
        });
    float* const gradient = apart ? SpareGradient() : common_.gradient;
    const int value = AddStep(plan.make({.kernels = common_.kernels,
                                         .graph = common_.graph,
                                         .node = node,
                                         .weights = common_.weights,
                                         .gradient = backward ? gradient : nullptr,
                                         .max_rows = common_.max_rows,
                                         .input_gradient = backward && learned,
                                         .channels_last = plan.takes_channels_last,
                                         .relu = relu,
                                         .sequences = common_.sequences,
                                         .factors = common_.factors}),
                              node, std::move(sources));
    Step& step = schedule_.steps.back();
    step.relu = relu;
    Publish(relu ? readers[0] : index, value, plan);
    for (size_t i = 0; apart && i < node.tensors.size(); ++i) {
      const TensorSlot& slot = common_.graph.slot(node, i);
      if (slot.constant) continue;
      step.tensor_sums.push_back(
          {common_.gradient + slot.offset, gradient + slot.offset, slot.size});
      schedule_.summed.push_back(&slot);
    }
  }

  void Publish(int index, int value, const StagePlan& plan) {
    places_[index][plan.gives_channels_last ? 1 : 0] = value;
    made_last_[index] = plan.gives_channels_last;
  }

  float* SpareGradient() {
    if (spare_ == nullptr) spare_ = schedule_.memory.emplace_back(common_.graph.flat_size()).data();
    return spare_;
  }

  // A gradient's memory serves another as soon as it has been read, which keeps it in the cache.
  void PlanBackward(int result) {
    int64_t widest = values_[result].size;
    for (const Value& value : values_) widest = std::max(widest, value.learned ? value.size : 0);
    std::vector<float*> free;
    const auto take = [&] {
      if (free.empty()) return schedule_.memory.emplace_back(common_.max_rows * widest).data();
      float* const memory = free.back();
      free.pop_back();
      return memory;
    };
    schedule_.output_gradient = values_[result].gradient = take();
    values_[result].gated = false;
    for (size_t i = schedule_.steps.size(); i-- > 0;) {
      const Value& value = values_[i + 1];
      if (!value.learned || value.gradient == nullptr) continue;
      Step& step = schedule_.steps[i];
      step.relu &= !value.gated;
      std::vector<float*> read = {step.dy = value.gradient};
      for (const int index : value.sources) {
        Value& source = values_[index];
        float* const dx = step.dx.emplace_back(source.learned ? take() : nullptr);
        source.gated &= index > 0 && schedule_.steps[index - 1].relu && step.stage->TakeOverRelu();
        if (source.gradient == nullptr) {
          source.gradient = dx;
        } else {
          step.input_sums.push_back({source.gradient, dx, source.size});
          read.push_back(dx);
        }
      }
      free.insert(free.end(), read.begin(), read.end());
    }
  }

  const StageSpec& common_;
  const std::vector<Node>& nodes_;
  std::vector<std::array<int, 2>>
      places_;  // Each node's value in PyTorch's layout, and channels-last.
  std::vector<bool> made_last_;
  std::vector<std::vector<int>> readers_;
  std::vector<int> uses_;  // Of each parameter.
  std::vector<Value> values_;
  float* spare_ = nullptr;
  Schedule schedule_;
};

}  // namespace

void Schedule::Backward(const Kernels& kernels, int64_t rows, float* gradient) const {
  for (const TensorSlot* slot : summed) std::fill_n(gradient + slot->offset, slot->size, 0.0F);
  for (size_t i = steps.size(); i-- > 0;) {
    const Step& step = steps[i];
    if (step.dy == nullptr) continue;
    const float* const y = step.y.data();
    if (step.relu)
      kernels.activation_backward({Operation::kRelu}, y, y, step.dy, rows * step.size, step.dy);
    step.stage->Backward(rows, step.x, y, step.dy, step.dx);
    for (const Step::Sum& sum : step.input_sums)
      kernels.add(sum.to, sum.from, rows * sum.size, sum.to);
    for (const Step::Sum& sum : step.tensor_sums) kernels.add(sum.to, sum.from, sum.size, sum.to);
  }
}

Schedule MakeSchedule(const StageSpec& common, const float* input) {
  return Scheduler(common, input).Run();
}

}  // namespace hogpen::cpu
