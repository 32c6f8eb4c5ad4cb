// Turns a graph's nodes into jobs: forward, and to train also the loss and backward.
//
// A value's rows may hold its elements in any order. Each operation takes the order that it finds
// if it can, so images stay channels-last from one convolution to the next, and into a linear
// layer. Slices and permutations are views, which cost one copy in all when they are read.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_SCHEDULE_H_
#define HOGPEN_ENGINES_CUDA_FUSED_SCHEDULE_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "engines/cuda/fused/formula_source.h"
#include "engines/cuda/fused/job.h"
#include "engines/cuda/fused/jobs/gathers.h"
#include "engines/cuda/fused/network_spec.h"
#include "engines/cuda/fused/weight_forms.h"
#include "engines/cuda/kernels/feed.h"
#include "gpu/device_arena.h"
#include "models/graph/graph.h"
#include "models/graph/operations/table.h"

namespace hogpen::fused {

struct Layout {
  Offsets order;      // For each place in a row, its element's index in PyTorch's layout.
  int64_t width = 0;  // As in Array. To ask for a layout, 0 is any.
  bool bf16 = false;
};

struct Value : Layout {
  int64_t size() const { return std::ssize(order); }
  bool observed() const { return data == nullptr && (base == nullptr || base->data == nullptr); }

  Array* data = nullptr;  // Null for the observation and for a view.
  bool learned = false;
  // Of a view: for each of its elements, that of `base`, which is no view.
  Value* base = nullptr;
  Offsets elements;
  std::vector<Value*> arrangements;
  Array* gradient = nullptr;  // Null until something has given it one.
  // Gradients of what was moved out of it, which one job will add to that. The lists have, for each
  // of its places, places among those.
  std::vector<Array*> moved;
  GatherLists moved_lists;
};

Offsets ChannelsLast(const Shape& image);

class Schedule {
 public:
  // An element of a result, and one of an input that it is made from, in PyTorch's layouts.
  using Links = std::vector<std::pair<int64_t, int64_t>>;
  struct Source {
    Value* value;
    Links links;
  };

  Schedule(const NetworkSpec& spec, gpu::DeviceArena& arena, WeightForms& forms);
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;

  // For the network. The jobs point into the schedule.
  const std::vector<Job>& jobs() const { return jobs_; }
  const Array* outputs() const { return outputs_; }
  const FormulaSource& loss_source() const { return loss_source_; }

  // What the operations build on. They are called in the graph's order.
  const NetworkSpec& spec() const { return spec_; }
  const Graph& graph() const { return graph_; }
  // Of one launch: all, or in a loop those of one step.
  int rows() const { return loop_first_ ? spec_.rows / spec_.sequence : spec_.rows; }
  gpu::DeviceArena& arena() const { return arena_; }
  WeightForms& forms() const { return forms_; }
  void Add(Job job) { jobs_.emplace_back(std::move(job)).serves = serving_; }
  Array* NewArray(const Array& array) { return &arrays_.emplace_back(array); }
  Array* NewGradient(const Array* of) {
    return NewArray({of->size, of->width, spec_.bf16(), true});
  }
  // Columns of the caller's outputs.
  Array* OutputColumns(int64_t first, int64_t count);

  // Of the node: one of its tensors in the flat buffer, or null if it has no such tensor.
  float* Weights(size_t tensor) const;
  bool Trains(size_t tensor) const;
  Value& Input(size_t index = 0) const { return *of_nodes_[node_->inputs[index]]; }
  // The node's own, or one on the way to it.
  Value& Result(Offsets order, int64_t width);
  Value& View(Value& of, Offsets elements, int64_t width);

  // These return a value that has an array. The first takes any layout.
  Value& Read(Value& value) { return Read(value, value); }
  Value& Read(Value& value, const Layout& layout);

  // For a kernel that reads the stored rows itself. Empty if those elements of the observation, or
  // of a view of it, are not all of one type.
  std::optional<Feed> FeedFor(const Value& value, const Offsets& order) const;
  // For each row of a recurrent model: whether its episode goes on from the row before.
  Array* Flags();

  // Of the node, a cell: schedules one step on these values, and returns its result.
  Value& Body(Value& input, Value& state);
  // The jobs between these run for each step of the sequences in turn. Those that write no array
  // follow, and take all rows.
  void BeginLoop() { loop_first_ = std::ssize(jobs_); }
  void EndLoop(bool backwards);

  // `plan` is called later, if `result` has a gradient by then.
  void PlanBackward(Value& result, std::function<void()> plan) {
    plans_.push_back({&result, node_, std::move(plan)});
  }
  // Adds to what it has.
  void GiveGradient(Value& value, Array* gradient);

  // Both passes of sums over the sources' elements, or of the largest of one source's.
  void Move(std::vector<Source> sources, Value& to, float scale = 1);
  void MoveLargest(Source source, Value& to);

 private:
  struct Plan {
    Value* result;
    const Node* node;
    std::function<void()> plan;
  };

  void AppendBody(int cell);
  void ChooseTypes();
  void ScheduleNodes(int first, int last);
  void Observe(const Offsets& elements, Value& to);
  void GatherMoved(Value& value, float scale = 1);
  void Predict(Value& last);
  void Train(Value& last);
  GroupSet GroupsOf(const Node& node) const;
  void PassGroupsBack();

  const NetworkSpec& spec_;
  gpu::DeviceArena& arena_;
  WeightForms& forms_;
  Graph graph_;  // The model's, and after it the bodies of its cells.
  // For each cell, its body's nodes. The first two stand for the input and the state.
  std::map<int64_t, std::pair<int, int>> bodies_;
  std::optional<int64_t> loop_first_;  // Among the jobs.
  std::deque<Array> arrays_;
  std::deque<Value> values_;
  std::vector<Value*> of_nodes_;
  std::vector<bool> bf16_;
  const Node* node_ = nullptr;
  GroupSet serving_ = kEveryUpdate;  // For the jobs that are added now.
  Array* outputs_ = nullptr;
  Array* flags_ = nullptr;
  std::vector<Job> jobs_;
  std::vector<Plan> plans_;
  FormulaSource loss_source_;
};

// Each returns the node's value.
#define HOGPEN_ROW(enumerator, name, family) \
  Value& Schedule##family(Schedule& schedule, const Node& node);
HOGPEN_OPERATIONS(HOGPEN_ROW)
#undef HOGPEN_ROW

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_SCHEDULE_H_
