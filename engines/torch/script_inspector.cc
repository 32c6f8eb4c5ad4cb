// Tries a TorchScript module on a few rows, as actors will use it, and says what it is like.
#include "engines/script_inspector.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/zeros.h>
#include <torch/csrc/autograd/function.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/error.h"
#include "engines/torch/errors.h"
#include "engines/torch/script_module.h"
#include "engines/torch/tensors.h"

namespace hogpen {
namespace {

using Json = nlohmann::json;
using torch::autograd::Edge;
using BackwardNode = torch::autograd::Node;

constexpr int kRows = 3;

Shape ShapeAt(const BackwardNode& node, size_t index) {
  return C10_AS_INTARRAYREF_SLOW(node.input_metadata(index).shape_as_dim_vector()).vec();
}

// The multiply-adds behind each output of a matrix product or a convolution, else 0.
int64_t FanIn(const BackwardNode& node) {
  const std::string name = node.name();
  const bool conv = name == "ConvolutionBackward0";
  const bool biased = name == "AddmmBackward0" || name == "BaddbmmBackward0";
  if (!conv && !biased && name != "MmBackward0" && name != "BmmBackward0") return 0;
  const Edge& edge = node.next_edge(biased ? 2 : 1);
  if (!edge.is_valid()) return 0;
  const Shape weight = ShapeAt(*edge.function, edge.input_nr);
  return conv ? ElementCount(weight) / weight[0] : weight[weight.size() - 2];
}

ScriptCost Cost(const at::Tensor& output) {
  ScriptCost cost;
  uint64_t earliest = std::numeric_limits<uint64_t>::max();
  std::set<const BackwardNode*> seen = {nullptr};
  for (std::vector<const BackwardNode*> pending = {output.grad_fn().get()}; !pending.empty();) {
    const BackwardNode* const node = pending.back();
    pending.pop_back();
    if (!seen.insert(node).second) continue;
    for (const Edge& edge : node->next_edges()) pending.push_back(edge.function.get());
    const int64_t fan_in = FanIn(*node);
    if (fan_in == 0) continue;
    const int64_t values = ElementCount(ShapeAt(*node, 0)) / kRows;
    const auto flops = static_cast<double>(2 * values * fan_in);
    cost.flops += flops;
    cost.activations += values;
    if (node->name().starts_with("Convolution")) cost.conv_flops += flops;
    if (node->sequence_nr() > earliest) continue;
    earliest = node->sequence_nr();
    cost.first_flops = flops;
  }
  return cost;
}

bool EndsInLinear(const at::Tensor& output) {
  const std::set<std::string> reshapes = {"Alias",      "Clone",     "ReshapeAlias", "Squeeze",
                                          "UnsafeView", "Unsqueeze", "View"};
  for (const BackwardNode* node = output.grad_fn().get(); node != nullptr;
       node = node->next_edge(0).function.get()) {
    const std::string operation = node->name().substr(0, node->name().find("Backward"));
    if (!reshapes.contains(operation)) return operation == "Addmm" || operation == "Mm";
  }
  return false;
}

std::vector<int> Sizes(const std::vector<at::Tensor>& outputs) {
  std::vector<int> sizes;
  sizes.reserve(outputs.size());
  for (const at::Tensor& output : outputs) sizes.push_back(static_cast<int>(output.size(1)));
  return sizes;
}

// Up to rounding, which grows with the largest output.
bool Agree(const at::Tensor& one, const at::Tensor& other) {
  const auto scale = one.nan_to_num(0, 0, 0).abs().max().item<double>();
  return one.allclose(other, 0, (1e-4 * scale) + 1e-6, /*equal_nan=*/true);
}

class Inspection {
 public:
  Inspection(Script& script, const Shape& input)
      : script_(script),
        module_(script.archive, at::kCPU),
        notes_(module_.export_notes().empty() ? Json::object()
                                              : Json::parse(module_.export_notes())),
        shape_(input) {
    if (notes_.value("format", 1) != 1) throw UsageError("its format needs a newer hogpen");
  }

  TensorFile Run() {
    ListTensors();
    const std::vector<at::Tensor> batches = AcceptedBatches();
    const at::Tensor& rows = batches.front();
    const at::Tensor random_state = at::detail::getDefaultCPUGenerator().get_state();
    script_.outputs = Sizes(Try(rows, /*training=*/false));
    script_.draws_in_eval_mode =
        !random_state.equal(at::detail::getDefaultCPUGenerator().get_state());
    const std::vector<at::Tensor> trained = Try(rows, /*training=*/true);
    if (Sizes(trained) != script_.outputs) {
      throw UsageError("its outputs have other sizes in train mode than in eval mode");
    }
    TryBackward(at::cat(trained, 1).sum());
    if (Sizes(Try(rows.slice(0, 0, 1), /*training=*/false)) != script_.outputs) {
      throw UsageError("the size of a row's outputs depends on the number of rows");
    }
    script_.draws_random_numbers =
        !random_state.equal(at::detail::getDefaultCPUGenerator().get_state());
    for (const at::Tensor& batch : batches) RefuseMixing(batch);

    // With every tensor taking a gradient, autograd's graph shows frozen layers too.
    for (const at::Tensor& tensor : tensors_) tensor.requires_grad_(tensor.is_floating_point());
    const std::vector<at::Tensor> outputs = Try(rows.clone().requires_grad_(), /*training=*/false);
    script_.ends_in_linear = EndsInLinear(outputs[0]);
    script_.cost = Cost(at::cat(outputs, 1));
    return state_;
  }

 private:
  // The observations that hogpen.export was given. Without two that differ, also made-up ones.
  std::vector<at::Tensor> Batches() const {
    const Shape shape = BatchShape(kRows, shape_);
    std::vector<at::Tensor> batches;
    auto values = notes_.value("examples", std::vector<float>());
    if (notes_.value("input", shape_) == shape_ && std::ssize(values) == ElementCount(shape)) {
      const at::Tensor examples = at::from_blob(values.data(), shape).clone();
      if (!examples.equal(examples[0].expand(shape))) return {examples};
      batches.push_back(examples);
    }
    batches.insert(batches.end(),
                   {at::rand(shape), at::rand(shape).round(), at::zeros(shape), at::ones(shape)});
    return batches;
  }

  // A made-up batch may lie outside the observation space, so failing on one is no fault.
  std::vector<at::Tensor> AcceptedBatches() {
    std::vector<at::Tensor> accepted;
    std::optional<std::string> first_refusal;
    for (const at::Tensor& batch : Batches()) {
      try {
        Try(batch, /*training=*/false);
        accepted.push_back(batch);
      } catch (const UsageError& error) {
        if (!first_refusal) first_refusal = error.what();
      }
    }
    if (accepted.empty()) throw UsageError(first_refusal.value_or(""));
    return accepted;
  }

  // A row must give the same outputs among copies of itself as among other rows, and alone.
  void RefuseMixing(const at::Tensor& rows) {
    const at::NoGradGuard no_gradients;
    at::Generator random = at::detail::getDefaultCPUGenerator();
    const at::Tensor random_state = random.get_state();
    const auto call = [&](const at::Tensor& batch) {
      random.set_state(random_state);  // So that dropout drops the same values.
      return at::cat(module_.Call(batch), 1);
    };
    for (const bool training : {false, true}) {
      module_.SetTraining(training);
      const at::Tensor together = call(rows);
      const bool draws = !random_state.equal(random.get_state());
      for (int row = 0; row < kRows; ++row) {
        const at::Tensor alone = rows.slice(0, row, row + 1);
        if (Agree(together[row], call(alone.expand_as(rows).contiguous())[row]) &&
            (training || draws || Agree(together[row], call(alone)[0]))) {
          continue;
        }
        throw UsageError(std::string("it mixes the rows of a batch") +
                         (training ? " in train mode" : "") +
                         ", which are unrelated observations; look for an operation over dimension "
                         "0 or over the whole tensor, a missing batch_first=True, or batch norm, "
                         "in place of which use LayerNorm or GroupNorm");
      }
    }
  }

  void ListTensors() {
    // TorchScript forgets which buffers are left out of a state dict.
    const auto unsaved = notes_.value("unsaved_buffers", std::set<std::string>());
    for (const auto& [name, tensor, buffer] : module_.ParametersAndBuffers()) {
      if (unsaved.contains(name)) continue;
      const at::Tensor values = tensor.detach().to(at::kFloat).contiguous();
      const bool fits =
          buffer ? tensor.is_floating_point() || values.to(tensor.scalar_type()).equal(tensor)
                 : tensor.scalar_type() == at::kFloat;
      if (!fits) {
        throw UsageError("its " + name + " has the type " + c10::toString(tensor.scalar_type()) +
                         ", but shared tensors are float32; " +
                         (buffer ? "register it with persistent=False and use hogpen.export"
                                 : "call float() on the module"));
      }
      script_.tensors.push_back({.name = name,
                                 .shape = tensor.sizes().vec(),
                                 .constant = buffer || !tensor.requires_grad(),
                                 .tied_to = FindTie(name, tensor)});
      tensors_.push_back(tensor);
      const auto* const first = values.const_data_ptr<float>();
      state_.tensors[name] = {tensor.sizes().vec(), {first, first + values.numel()}};
    }
  }

  int FindTie(const std::string& name, const at::Tensor& tensor) const {
    for (size_t i = 0; i < tensors_.size(); ++i) {
      if (tensors_[i].is_same(tensor)) return static_cast<int>(i);
      if (tensor.numel() > 0 && tensors_[i].const_data_ptr() == tensor.const_data_ptr()) {
        throw UsageError("its " + name + " shares memory with " + script_.tensors[i].name +
                         "; tie them by using one Parameter for both");
      }
    }
    return -1;
  }

  std::vector<at::Tensor> Try(const at::Tensor& rows, bool training) {
    module_.SetTraining(training);
    const std::map<std::string, at::Tensor> before = module_.CopyState();
    std::vector<at::Tensor> outputs;
    try {
      outputs = module_.Call(rows);
    } catch (const RunError& error) {
      std::string problem = "it fails on the task's input, a batch of " +
                            std::to_string(rows.size(0)) + " with shape " + ToString(shape_) +
                            (training ? ", in train mode: " : ": ") + error.what();
      if (const auto exported = notes_.value("input", shape_); exported != shape_) {
        problem += "; it was exported for " + ToString(exported);
      }
      throw UsageError(problem);
    }
    std::string changed;
    for (const auto& [name, after] : module_.CopyState()) {
      const auto old = before.find(name);
      if (old == before.end() || !old->second.is_same_size(after) ||
          !old->second.allclose(after, 0, 0, /*equal_nan=*/true)) {
        changed = name;
      }
    }
    if (changed.empty()) return outputs;
    throw UsageError("its " + changed +
                     " changes as it runs, but actors share only what the optimizer writes; in "
                     "place of batch norm, use LayerNorm or GroupNorm");
  }

  void TryBackward(const at::Tensor& loss) {
    std::vector<at::Tensor> trained;
    for (size_t i = 0; i < tensors_.size(); ++i) {
      if (!loss.requires_grad()) script_.tensors[i].constant = true;
      if (!script_.tensors[i].constant) trained.push_back(tensors_[i]);
    }
    if (trained.empty()) return;
    try {
      WithShortErrors([&] { return Backward(loss, {}, trained); });
    } catch (const RunError& error) {
      throw UsageError(std::string("its backward pass fails in ") + error.what());
    }
  }

  Script& script_;
  ScriptModule module_;
  Json notes_;
  Shape shape_;
  std::vector<at::Tensor> tensors_;  // One for each of script_.tensors.
  TensorFile state_;
};

TensorFile Inspect(Script& script, const Shape& input) {
  try {
    return WithShortErrors([&] {
      ConfigureLibTorch();
      const TorchScope scope(/*gradients=*/true);
      return Inspection(script, input).Run();
    });
  } catch (const RunError& error) {
    throw UsageError(std::string("it cannot be loaded: ") + error.what());
  }
}

}  // namespace
}  // namespace hogpen

hogpen::ScriptInspector hogpen_script_inspector() { return hogpen::Inspect; }
