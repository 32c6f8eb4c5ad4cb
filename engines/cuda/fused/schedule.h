// Turns a graph's nodes into launches, forward and backward.
//
// A value's rows may hold its elements in any order. Each operation takes the order that it finds
// if it can, so images stay channels-last from one convolution to the next, and into a linear
// layer.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_SCHEDULE_H_
#define HOGPEN_ENGINES_CUDA_FUSED_SCHEDULE_H_

#include <cuda_runtime_api.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "engines/cuda/fused/launch_list.h"
#include "engines/cuda/fused/network.h"
#include "engines/cuda/kernels/activation.h"
#include "engines/cuda/kernels/feed.h"
#include "engines/cuda/kernels/gathering.h"
#include "engines/cuda/kernels/gemm.h"

namespace hogpen::fused {

struct Value {
  int64_t size() const { return std::ssize(order); }

  Tensor data;    // Null for the observation, which is read anew for each order that is wanted.
  Offsets order;  // For each place in a row, its element's index in PyTorch's layout.
  bool learned = false;
  Activation activation;  // That its own kernel has applied.
  int readers = 0;
  std::vector<Value*> arrangements;

  Tensor gradient;                 // Null until something has given it one.
  bool behind_activation = false;  // Whether that has been taken back through the activation.
};

Offsets ChannelsLast(const Shape& image);

class Schedule {
 public:
  using RowLaunch = std::function<void(const RowList&, cudaStream_t)>;
  // An element of a result, and one of an input that it is made from, in PyTorch's layouts.
  using Links = LaunchList::Links;

  Schedule(const NetworkSpec& spec, gpu::DeviceArena& arena, WeightForms& forms);

  // What the operations build on. They are called in the graph's order.
  const NetworkSpec& spec() const { return spec_; }
  const Graph& graph() const { return spec_.architecture->graph(); }
  gpu::DeviceArena& arena() const { return arena_; }
  WeightForms& forms() const { return forms_; }
  Tensor NewTensor(int64_t size, bool bf16) const;
  GemmWorkspace* workspace();
  // For each row: its flag, and then the model's state.
  const float* StoredState();
  // Of the node: one of its tensors in the flat buffer, or null if it has no such tensor.
  float* Weights(size_t tensor) const;
  bool Trains(size_t tensor) const;

  Value& Input(size_t index = 0) const { return *of_nodes_[node_->inputs[index]]; }
  // These count a reader. The first takes any order.
  Value& Read(Value& value);
  Value& Read(Value& value, const Offsets& order);
  Value& Read(Value& value, const Offsets& order, bool bf16);
  // The node's own. If it `fuses`, it has any activation that follows.
  Value& Result(Offsets order, bool fuses = false);

  // For a kernel that reads the stored rows itself, before all others. Empty if they are not of one
  // type.
  std::optional<Feed> FeedFor(const Offsets& order) const;
  void FromRows(RowLaunch launch) { feeds_.push_back(std::move(launch)); }
  LaunchList& forward() { return forward_; }
  // `plan` is called later, if `result` has a gradient, which is then from before its activation.
  void PlanBackward(Value& result, std::function<void()> plan) {
    plans_.push_back({&result, node_, std::move(plan)});
  }
  LaunchList& backward() { return backward_; }
  // Makes sure that it has a gradient, and returns whether there is something in that to add to.
  bool GivesGradient(Value& value) const;

  // Both passes of a Gathering.
  void Move(Value& from, Value& to, Links links, Gathering::Kind kind = Gathering::kSum,
            float scale = 1);

  // For the network.
  const Value& outputs() const { return *outputs_; }
  const std::vector<RowLaunch>& feeds() const { return feeds_; }
  const LaunchList& forward() const { return forward_; }
  const LaunchList& backward() const { return backward_; }

 private:
  struct Plan {
    Value* result;
    const Node* node;
    std::function<void()> plan;
  };

  void ChooseTypes();
  Value& Arrange(Value& value, const Offsets& order, bool bf16);
  Feed FeedFor(const InputRun& run, int64_t first_feature, Offsets sources) const;
  void AddFeed(Feed feed, Tensor result, int64_t stride);
  // `links` are places in rows. With `all`, each of so many targets has a list, even an empty one.
  Gathering ListsOf(Links links, int64_t all = 0) const;
  void CopyOutputs();
  void FinishBackward();

  const NetworkSpec& spec_;
  gpu::DeviceArena& arena_;
  WeightForms& forms_;
  std::deque<Value> values_;
  std::vector<Value*> of_nodes_;
  std::vector<std::vector<int>> readers_;  // Of each node.
  std::vector<bool> bf16_;
  const Node* node_ = nullptr;
  Value* outputs_ = nullptr;
  float* stored_state_ = nullptr;
  GemmWorkspace* workspace_ = nullptr;
  std::vector<RowLaunch> feeds_;
  LaunchList forward_;
  std::vector<Plan> plans_;
  LaunchList backward_;
};

// Each returns the node's value.
#define HOGPEN_ROW(enumerator, name, family) \
  Value& Schedule##family(Schedule& schedule, const Node& node);
HOGPEN_OPERATIONS(HOGPEN_ROW)
#undef HOGPEN_ROW

// Of kind kNone for a node of another family.
Activation ActivationOf(const Node& node);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_SCHEDULE_H_
