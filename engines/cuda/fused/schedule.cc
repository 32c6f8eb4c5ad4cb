#include "engines/cuda/fused/schedule.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "engines/cuda/fused/jobs/feeds.h"
#include "engines/cuda/fused/jobs/gathers.h"
#include "engines/cuda/fused/jobs/values.h"
#include "models/graph/operations/cell.h"

namespace hogpen::fused {
namespace {

#define HOGPEN_ROW(enumerator, name, family) &Schedule##family,
constexpr std::array kSchedulers = {HOGPEN_OPERATIONS(HOGPEN_ROW)};
#undef HOGPEN_ROW

// From elements to their places in a row.
Offsets PlacesOf(const Value& value) {
  Offsets places(std::ranges::max(value.order) + 1);
  for (int32_t place = 0; place < value.size(); ++place) {
    if (value.order[place] >= 0) places[value.order[place]] = place;
  }
  return places;
}

// The elements that these of a value are, in what it is a view of.
Offsets InBase(const Value& value, Offsets elements) {
  for (int32_t& element : elements) {
    if (value.base != nullptr && element >= 0) element = value.elements[element];
  }
  return elements;
}

void ToPlaces(Schedule::Source& source, const Value& to) {
  const Offsets targets = PlacesOf(to);
  const Offsets sources = PlacesOf(*source.value);
  for (auto& [target, from] : source.links) {
    target = targets[target];
    from = sources[from];
  }
}

}  // namespace

Offsets ChannelsLast(const Shape& image) {
  const int64_t pixels = image[1] * image[2];
  Offsets order(image[0] * pixels);
  for (int64_t i = 0; i < std::ssize(order); ++i)
    order[i] = static_cast<int32_t>((i % image[0] * pixels) + (i / image[0]));
  return order;
}

Schedule::Schedule(const NetworkSpec& spec, gpu::DeviceArena& arena, WeightForms& forms)
    : spec_(spec), arena_(arena), forms_(forms), graph_(spec.architecture->graph()) {
  const int result = graph_.last();
  ChooseTypes();
  for (int index = 0; index <= result; ++index) {
    if (graph_.nodes()[index].operation == Operation::kCell) AppendBody(index);
  }
  bf16_.resize(graph_.nodes().size());
  of_nodes_.resize(graph_.nodes().size());
  ScheduleNodes(0, result);
  const int64_t columns = spec.architecture->head_outputs();
  Value& last = Read(*of_nodes_[result], {Strided(columns), columns});
  outputs_ = last.data;
  spec.trains() ? Train(last) : Predict(last);
}

void Schedule::ScheduleNodes(int first, int last) {
  for (int index = first; index <= last; ++index) {
    node_ = &graph_.nodes()[index];
    of_nodes_[index] = &kSchedulers.at(static_cast<size_t>(node_->operation))(*this, *node_);
  }
}

void Schedule::AppendBody(int cell) {
  const Node own = graph_.nodes()[cell];
  const Graph body = BodyOfCell(graph_, own);
  const int state = graph_.Slice(cell, 0, own.state);
  const int first = graph_.Map(Operation::kRelu, own.inputs[0]);
  const int joined = graph_.Join({first, graph_.Map(Operation::kRelu, state)});
  for (Node node : body.nodes() | std::views::drop(1)) {
    for (int& input : node.inputs) input += joined;
    for (int& tensor : node.tensors) tensor = own.tensors[tensor];
    graph_.Add(std::move(node));
  }
  bodies_[cell] = {first, graph_.last()};
}

Value& Schedule::Body(Value& input, Value& state) {
  const Node* const cell = node_;
  const auto [first, last] = bodies_.at(cell - graph_.nodes().data());
  of_nodes_[first] = &input;
  of_nodes_[first + 1] = &state;
  ScheduleNodes(first + 2, last);
  node_ = cell;
  return *of_nodes_[last];
}

void Schedule::EndLoop(bool backwards) {
  const auto first = jobs_.begin() + std::exchange(loop_first_, std::nullopt).value_or(0);
  Job loop{.kind = Job::kAlone, .body = {first, jobs_.end()}, .backwards = backwards};
  jobs_.erase(first, jobs_.end());
  const auto sums =
      std::ranges::stable_partition(loop.body, [](const Job& job) { return !job.writes.empty(); });
  const std::vector<Job> after(sums.begin(), sums.end());
  loop.body.erase(sums.begin(), sums.end());
  for (Job& job : loop.body) {
    job.serves = kEveryUpdate;
    for (Array* const array : job.reads) {
      if (std::ranges::count(loop.writes, array) == 0) loop.reads.push_back(array);
    }
    loop.writes.insert(loop.writes.end(), job.writes.begin(), job.writes.end());
  }
  jobs_.push_back(std::move(loop));
  jobs_.insert(jobs_.end(), after.begin(), after.end());
}

void Schedule::Predict(Value& last) {
  if (spec_.outputs == nullptr) return;
  Array* const outside = OutputColumns(0, last.size());
  if (outputs_->dense) return Add(CopyJob(outputs_, outside));
  *outputs_ = *outside;
}

void Schedule::Train(Value& last) {
  loss_source_ = SourceOf("Loss", *spec_.loss, spec_.loss->columns());
  last.gradient = NewGradient(outputs_);
  Add(LossJob(*spec_.loss, outputs_, last.gradient, NewArray({last.size(), last.size()})));
  const std::vector<Plan> plans = std::exchange(plans_, {});
  for (const auto& [result, node, plan] : std::views::reverse(plans)) {
    node_ = node;
    serving_ = GroupsOf(*node);
    GatherMoved(*result);
    if (result->gradient != nullptr) plan();
  }
  PassGroupsBack();
}

// Of the tensors that it trains.
GroupSet Schedule::GroupsOf(const Node& node) const {
  const std::span<const ParameterGroup> groups = spec_.groups;
  if (groups.empty()) return kEveryUpdate;
  GroupSet own = 0;
  for (const int tensor : node.tensors) {
    if (graph().parameters()[tensor].slot.constant) continue;
    const auto group = std::ranges::upper_bound(groups, tensor, {}, &ParameterGroup::first) - 1;
    own |= group->every > 1 ? 1U << (group - groups.begin()) : kEveryUpdate;
  }
  return own;
}

// A job also serves whatever those do that read its results.
void Schedule::PassGroupsBack() {
  std::map<const Array*, GroupSet> served;
  for (Job& job : std::views::reverse(jobs_)) {
    for (const Array* const array : job.writes) job.serves |= served[array];
    for (const Array* const array : job.reads) served[array] |= job.serves;
  }
}

// Only what goes into a matrix product is rounded, and no index, key or cell's state is.
void Schedule::ChooseTypes() {
  const std::vector<Node>& nodes = graph().nodes();
  bf16_.resize(nodes.size());
  std::vector<bool> exact(nodes.size());
  for (int index = graph().last(); index >= 0; --index) {
    const Node& node = nodes[index];
    for (const int input : node.inputs) {
      bf16_[input] = bf16_[input] || bf16_[index] || node.flops > 0;
      exact[input] = exact[input] || exact[index] || node.operation == Operation::kEmbedding ||
                     node.operation == Operation::kRandomMask;
    }
    bf16_[index] =
        bf16_[index] && spec_.bf16() && !exact[index] && node.operation != Operation::kCell;
  }
}

Array* Schedule::OutputColumns(int64_t first, int64_t count) {
  return NewArray({.size = count,
                   .width = count,
                   .data = spec_.outputs + first,
                   .outside_pitch = spec_.architecture->outputs()});
}

float* Schedule::Weights(size_t tensor) const {
  return tensor < node_->tensors.size()
             ? const_cast<float*>(spec_.weights) + graph().slot(*node_, tensor).offset
             : nullptr;
}

bool Schedule::Trains(size_t tensor) const {
  return tensor < node_->tensors.size() && !graph().slot(*node_, tensor).constant;
}

Value& Schedule::Result(Offsets order, int64_t width) {
  const int64_t index = node_ - graph().nodes().data();
  Value& result = values_.emplace_back(Value{{std::move(order), width, bf16_[index]}});
  result.learned = node_->learned;
  if (index > 0) result.data = NewArray({result.size(), width, result.bf16});
  return result;
}

Value& Schedule::View(Value& of, Offsets elements, int64_t width) {
  const bool bf16 = bf16_[node_ - graph().nodes().data()];
  Value& view = values_.emplace_back(Value{{Strided(std::ssize(elements)), width, bf16}});
  view.learned = of.learned;
  view.base = of.base != nullptr ? of.base : &of;
  view.elements = InBase(of, std::move(elements));
  return view;
}

Value& Schedule::Read(Value& value, const Layout& layout) {
  const auto suits = [&](const Value* other) {
    return other->data != nullptr && other->bf16 == layout.bf16 &&
           (layout.width == 0 || other->width == layout.width) && other->order == layout.order;
  };
  if (suits(&value)) return value;
  if (const auto found = std::ranges::find_if(value.arrangements, suits);
      found != value.arrangements.end())
    return **found;
  Value& copy = values_.emplace_back(Value{layout});
  if (copy.width == 0) copy.width = copy.size();
  copy.data = NewArray({copy.size(), copy.width, copy.bf16});
  copy.learned = value.learned;
  value.arrangements.push_back(&copy);
  const Offsets elements = InBase(value, copy.order);
  if (value.observed()) {
    Observe(elements, copy);
    return copy;
  }
  Value& from = value.base != nullptr ? *value.base : value;
  if (from.width == copy.width && from.order == elements) {
    Add(CopyJob(from.data, copy.data));
    PlanBackward(copy, [&] { GiveGradient(from, copy.gradient); });
    return copy;
  }
  Links links;
  for (size_t place = 0; place < elements.size(); ++place) {
    if (elements[place] >= 0) links.emplace_back(copy.order[place], elements[place]);
  }
  Move({{&from, std::move(links)}}, copy);
  return copy;
}

std::optional<Feed> Schedule::FeedFor(const Value& value, const Offsets& order) const {
  return FeedOf(spec_, InBase(value, order), arena_);
}

void Schedule::Observe(const Offsets& elements, Value& to) {
  if (std::optional<Job> job = FeedJob(spec_, elements, to.data, arena_))
    return Add(std::move(*job));
  // Each type of stored value has a feed of its own.
  std::vector<Source> sources;
  for (int64_t first = 0; const InputRun& run : graph().input().Runs()) {
    Offsets own;
    Links links;
    for (size_t place = 0; place < elements.size(); ++place) {
      if (elements[place] < first || elements[place] >= first + run.size) continue;
      links.emplace_back(to.order[place], own.size());
      own.push_back(elements[place]);
    }
    first += run.size;
    if (own.empty()) continue;
    Value& part = values_.emplace_back(Value{{Strided(std::ssize(own)), std::ssize(own), to.bf16}});
    part.data = NewArray({part.size(), part.size(), part.bf16});
    Observe(own, part);
    sources.push_back({&part, std::move(links)});
  }
  Move(std::move(sources), to);
}

Array* Schedule::Flags() {
  if (flags_ == nullptr) {
    flags_ = NewArray({1, 1});
    Add(RunJob({.offset = graph().input().flag_offset()}, flags_));
  }
  return flags_;
}

void Schedule::GiveGradient(Value& value, Array* gradient) {
  if (!value.learned) return;
  Array* const earlier = std::exchange(value.gradient, gradient);
  if (earlier == nullptr) return;
  value.gradient = NewGradient(value.data);
  Add(SumJob(gradient, earlier, value.gradient));
}

void Schedule::Move(std::vector<Source> sources, Value& to, float scale) {
  std::vector<Array*> arrays;
  GatherLists lists(to.size());
  for (int64_t first = 0; Source& source : sources) {
    ToPlaces(source, to);
    for (const auto& [target, from] : source.links) lists[target].push_back(first + from);
    arrays.push_back(source.value->data);
    first += source.value->size();
  }
  Add(GatherJob(arrays, lists, scale, to.data, arena_));
  if (!spec_.trains()) return;
  PlanBackward(to, [this, &to, scale, sources = std::move(sources)] {
    for (const auto& [from, links] : sources) {
      if (!from->learned) continue;
      if (scale != 1) GatherMoved(*from);
      int64_t first = 0;
      for (const Array* const earlier : from->moved) first += earlier->size;
      from->moved.push_back(to.gradient);
      from->moved_lists.resize(from->size());
      for (const auto& [target, source] : links)
        from->moved_lists[source].push_back(first + target);
      if (scale != 1) GatherMoved(*from, scale);
    }
  });
}

void Schedule::GatherMoved(Value& value, float scale) {
  if (value.moved.empty()) return;
  Array* const gradient = NewGradient(value.data);
  Add(GatherJob(std::exchange(value.moved, {}), std::exchange(value.moved_lists, {}), scale,
                gradient, arena_));
  GiveGradient(value, gradient);
}

void Schedule::MoveLargest(Source source, Value& to) {
  ToPlaces(source, to);
  Value& from = *source.value;
  GatherLists lists(to.size());
  for (const auto& [target, place] : source.links) lists[target].push_back(place);
  Add(LargestJob(from.data, lists, /*numbers=*/false, to.data, arena_));
  if (!spec_.trains() || !from.learned) return;
  PlanBackward(to, [this, &from, &to, lists = std::move(lists)] {
    // Bfloat16 has all whole numbers up to 256.
    Array* const numbers = NewArray({to.size(), to.width, LongestOf(lists) <= 256});
    Add(LargestJob(from.data, lists, /*numbers=*/true, numbers, arena_));
    Array* const gradient = NewGradient(from.data);
    Add(ChosenJob(to.gradient, numbers, lists, gradient, arena_));
    GiveGradient(from, gradient);
  });
}

}  // namespace hogpen::fused
