#include "engines/cuda/fused/schedule.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "engines/cuda/kernels/pointwise.h"

namespace hogpen::fused {
namespace {

#define HOGPEN_ROW(enumerator, name, family) &Schedule##family,
constexpr std::array kSchedulers = {HOGPEN_OPERATIONS(HOGPEN_ROW)};
#undef HOGPEN_ROW

// Whether each four are neighbours, and aligned.
bool HasLongRuns(const Offsets& sources) {
  for (size_t i = 0; i < sources.size(); ++i) {
    const int32_t first = sources[i / 4 * 4];
    if (first < 0 ? sources[i] >= 0
                  : first % 4 != 0 || sources[i] != first + static_cast<int>(i % 4))
      return false;
  }
  return sources.size() % 4 == 0;
}

// From elements to their places in a row.
Offsets PlacesOf(const Value& value) {
  Offsets places(value.order.size());
  for (int32_t place = 0; place < value.size(); ++place) {
    if (const int32_t element = value.order[place]; element >= 0) {
      places.resize(std::max<size_t>(places.size(), element + 1));
      places[element] = place;
    }
  }
  return places;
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
    : spec_(spec),
      arena_(arena),
      forms_(forms),
      of_nodes_(graph().nodes().size()),
      forward_(spec.rows, arena),
      backward_(spec.rows, arena) {
  ChooseTypes();
  for (int index = 0; index <= graph().last(); ++index) {
    node_ = &graph().nodes()[index];
    if (of_nodes_[index] == nullptr)
      of_nodes_[index] = &kSchedulers.at(static_cast<size_t>(node_->operation))(*this, *node_);
  }
  outputs_ = &Read(*of_nodes_.back(), Strided(spec.architecture->head_outputs()), /*bf16=*/false);
  spec.trains() ? FinishBackward() : CopyOutputs();
  forward_.Arrange();
  backward_.Arrange();
}

void Schedule::CopyOutputs() {
  if (outputs_->data.data == spec_.outputs) return;
  Links same;
  for (int64_t i = 0; i < outputs_->size(); ++i) same.emplace_back(i, i);
  Gathering copy = ListsOf(same);
  copy.source = outputs_->data;
  copy.source_stride = outputs_->size();
  copy.result = {spec_.outputs};
  copy.result_stride = spec_.architecture->outputs();
  forward_.Add(copy, same);
}

// Only what goes into a matrix product is rounded, and no index is.
void Schedule::ChooseTypes() {
  const std::vector<Node>& nodes = graph().nodes();
  readers_.resize(nodes.size());
  bf16_.resize(nodes.size());
  std::vector<bool> indices(nodes.size());
  for (int index = graph().last(); index >= 0; --index) {
    const Node& node = nodes[index];
    for (const int input : node.inputs) {
      readers_[input].push_back(index);
      bf16_[input] = bf16_[input] || bf16_[index] || node.flops > 0;
      indices[input] = indices[input] || indices[index] || node.operation == Operation::kEmbedding;
    }
    bf16_[index] = bf16_[index] && spec_.bf16() && !indices[index];
  }
}

Tensor Schedule::NewTensor(int64_t size, bool bf16) const {
  return {arena_.Zeros<std::byte>(spec_.rows * size * (bf16 ? 2 : 4)), bf16};
}

GemmWorkspace* Schedule::workspace() {
  if (workspace_ == nullptr) workspace_ = arena_.Zeros<GemmWorkspace>();
  return workspace_;
}

const float* Schedule::StoredState() {
  if (stored_state_ == nullptr) {
    const int64_t size = 1 + graph().input().state;
    stored_state_ = arena_.Zeros<float>(spec_.rows * size);
    AddFeed(FeedFor({.offset = graph().input().flag_offset()}, /*first_feature=*/-1, Strided(size)),
            {stored_state_}, size);
  }
  return stored_state_;
}

float* Schedule::Weights(size_t tensor) const {
  return tensor < node_->tensors.size()
             ? const_cast<float*>(spec_.weights) + graph().slot(*node_, tensor).offset
             : nullptr;
}

bool Schedule::Trains(size_t tensor) const {
  return tensor < node_->tensors.size() && !graph().slot(*node_, tensor).constant;
}

Feed Schedule::FeedFor(const InputRun& run, int64_t first_feature, Offsets sources) const {
  Feed feed{.offset = run.offset,
            .bytes = run.type == InputType::kUint8,
            .scaling = {run.scale},
            .size = static_cast<int>(sources.size())};
  if (spec_.means != nullptr && first_feature >= 0 && !feed.bytes)
    feed.scaling = {1, spec_.means + first_feature, spec_.factors + first_feature, spec_.clips};
  if ((run.offset | graph().input().row_bytes()) % (feed.bytes ? 4 : 16) == 0 &&
      HasLongRuns(sources)) {
    feed.run = 4;
    for (size_t i = 0; i < sources.size(); i += 4) sources[i / 4] = sources[i];
    sources.resize(sources.size() / 4);
  }
  feed.sources = arena_.Copy(sources);
  return feed;
}

std::optional<Feed> Schedule::FeedFor(const Offsets& order) const {
  const std::vector<InputRun> runs = graph().input().Runs();
  return runs.size() == 1 ? std::optional(FeedFor(runs[0], 0, order)) : std::nullopt;
}

void Schedule::AddFeed(Feed feed, Tensor result, int64_t stride) {
  feed.result = result;
  feed.result_stride = stride;
  FromRows([feed](const RowList& rows, cudaStream_t stream) { FeedRows(feed, rows, stream); });
}

Value& Schedule::Arrange(Value& value, const Offsets& order, bool bf16) {
  if (value.data.data != nullptr && value.order == order && value.data.bf16 == bf16) return value;
  for (Value* const other : value.arrangements) {
    if (other->order == order && other->data.bf16 == bf16) return *other;
  }
  Value& copy =
      values_.emplace_back(Value{NewTensor(std::ssize(order), bf16), order, value.learned});
  value.arrangements.push_back(&copy);
  const std::vector<InputRun> runs = graph().input().Runs();
  if (value.data.data == nullptr && runs.size() == 1) {
    AddFeed(*FeedFor(order), copy.data, copy.size());
  } else if (value.data.data == nullptr && order == value.order) {
    for (int64_t first = 0; const InputRun& run : runs) {
      AddFeed(FeedFor(run, first, Strided(run.size)), copy.data.From(first), copy.size());
      first += run.size;
    }
  } else {
    Links same;
    for (const int32_t element : order) {
      if (element >= 0) same.emplace_back(element, element);
    }
    Move(Read(value), copy, std::move(same));
  }
  return copy;
}

Value& Schedule::Read(Value& value) { return Read(value, value.order); }

Value& Schedule::Read(Value& value, const Offsets& order) {
  return Read(value, order, value.data.bf16);
}

Value& Schedule::Read(Value& value, const Offsets& order, bool bf16) {
  Value& arranged = Arrange(value, order, bf16);
  ++arranged.readers;
  return arranged;
}

Value& Schedule::Result(Offsets order, bool fuses) {
  const int64_t index = node_ - graph().nodes().data();
  Value& result =
      values_.emplace_back(Value{{nullptr, bf16_[index]}, std::move(order), node_->learned});
  // Whole rows of outputs are written where they are wanted.
  const bool in_place = index == graph().last() && !spec_.trains() && graph().input().state == 0 &&
                        node_->operation == Operation::kLinear;
  if (index > 0)
    result.data = in_place ? Tensor{spec_.outputs} : NewTensor(result.size(), bf16_[index]);
  if (!fuses || readers_[index].size() != 1) return result;
  if (const Activation activation = ActivationOf(graph().nodes()[readers_[index][0]]);
      activation.kind != Activation::kNone && activation.can_be_fused()) {
    result.activation = activation;
    of_nodes_[readers_[index][0]] = &result;
  }
  return result;
}

bool Schedule::GivesGradient(Value& value) const {
  if (value.gradient.data != nullptr) return true;
  value.gradient = NewTensor(value.size(), spec_.bf16());
  return false;
}

Gathering Schedule::ListsOf(Links links, int64_t all) const {
  std::ranges::stable_sort(links, {}, &Links::value_type::first);
  Offsets targets = Strided(all);
  Offsets starts;
  Offsets sources;
  for (const auto& [target, source] : links) {
    if (all == 0 && (targets.empty() || targets.back() != target))
      targets.push_back(static_cast<int32_t>(target));
    starts.resize(all == 0 ? targets.size() : target + 1, static_cast<int32_t>(sources.size()));
    sources.push_back(static_cast<int32_t>(source));
  }
  starts.resize(targets.size() + 1, static_cast<int32_t>(sources.size()));
  return {.rows = spec_.rows,
          .lists = static_cast<int>(targets.size()),
          .starts = arena_.Copy(starts),
          .sources = arena_.Copy(sources),
          .targets = arena_.Copy(targets)};
}

void Schedule::Move(Value& from, Value& to, Links links, Gathering::Kind kind, float scale) {
  const Offsets targets = PlacesOf(to);
  const Offsets sources = PlacesOf(from);
  for (auto& [target, source] : links) {
    target = targets[target];
    source = sources[source];
  }
  Gathering job = ListsOf(links);
  job.kind = kind;
  job.source = from.data;
  job.source_stride = from.size();
  job.result = to.data;
  job.result_stride = to.size();
  job.scale = scale;
  if (kind == Gathering::kLargest && spec_.trains())
    job.chosen = arena_.Zeros<int32_t>(spec_.rows * to.size());
  forward_.Add(job, links);
  if (!spec_.trains() || !from.learned) return;
  for (auto& [target, source] : links) std::swap(target, source);
  PlanBackward(to, [this, &from, &to, job, links = std::move(links)] {
    Gathering back = ListsOf(links, from.size());
    back.kind = job.chosen != nullptr ? Gathering::kChosen : Gathering::kSum;
    back.source = to.gradient;
    back.source_stride = to.size();
    back.add = GivesGradient(from);
    back.result = from.gradient;
    back.result_stride = from.size();
    back.scale = job.scale;
    back.chosen = job.chosen;
    backward_.Add(back, links);
  });
}

void Schedule::FinishBackward() {
  GivesGradient(*outputs_);
  for (const auto& [result, node, plan] : std::views::reverse(plans_)) {
    if (result->gradient.data == nullptr) continue;
    if (result->activation.kind != Activation::kNone &&
        !std::exchange(result->behind_activation, true)) {
      const Pointwise back{.kind = Pointwise::kFusedBack,
                           .a = result->gradient,
                           .b = result->data,
                           .result = result->gradient,
                           .size = spec_.rows * result->size(),
                           .activation = result->activation};
      backward_.Add(back);
    }
    node_ = node;
    plan();
  }
  plans_.clear();
}

}  // namespace hogpen::fused
