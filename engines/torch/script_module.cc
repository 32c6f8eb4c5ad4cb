#include "engines/torch/script_module.h"

#include <ATen/ops/scalar_tensor.h>
#include <torch/csrc/jit/runtime/graph_executor.h>
#include <torch/csrc/jit/serialization/import.h>

#include <sstream>

#include "common/error.h"
#include "models/graph/architecture.h"

namespace hogpen {
namespace {

constexpr const char* kExportNotes = "hogpen.json";

std::string FirstLine(std::string text) {
  text.erase(0, text.find_first_not_of('\n'));
  return text.substr(0, text.find('\n'));
}

// The interpreter puts a traceback before the error itself.
std::string AfterTraceback(const std::string& text) {
  const size_t error = text.rfind("Error: ");
  return FirstLine(error == std::string::npos ? text : text.substr(text.rfind('\n', error) + 1));
}

template <typename Work>
auto WithOneLineErrors(const Work& work) {
  try {
    return work();
  } catch (const c10::Error& error) {
    throw RunError(FirstLine(error.what_without_backtrace()));
  } catch (const std::exception& error) {
    throw RunError(AfterTraceback(error.what()));
  }
}

at::Tensor AsRows(const c10::IValue& value, int64_t rows) {
  if (!value.isTensor()) {
    throw RunError("it returns a " + value.tagKind() + ", not a tensor or a tuple of tensors");
  }
  const at::Tensor& tensor = value.toTensor();
  // squeeze() drops the dimension of a single row.
  if (tensor.numel() == 0 || (rows > 1 && (tensor.dim() == 0 || tensor.size(0) != rows))) {
    throw RunError("it returns a tensor of shape [" + ToString(tensor.sizes().vec()) + "] for " +
                   std::to_string(rows) + " rows");
  }
  return tensor.reshape({rows, -1}).to(at::kFloat);
}

}  // namespace

ScriptModule::ScriptModule(const std::string& archive, at::Device device) {
  std::istringstream stream(archive);
  torch::jit::ExtraFilesMap extra = {{kExportNotes, ""}};
  module_ = WithOneLineErrors([&] {
    return std::make_unique<torch::jit::Module>(torch::jit::load(stream, device, extra));
  });
  export_notes_ = extra.at(kExportNotes);
}

ScriptModule::~ScriptModule() = default;

void ScriptModule::SetTraining(bool training) {
  // Module::train would fail on a frozen module, which has no such attribute.
  for (torch::jit::Module part : module_->modules()) {
    if (part.hasattr("training")) part.setattr("training", training);
  }
}

std::vector<ScriptModule::Entry> ScriptModule::ParametersAndBuffers() const {
  std::vector<Entry> entries;
  for (const auto& [name, tensor] : module_->named_parameters()) entries.push_back({name, tensor});
  for (const auto& [name, tensor] : module_->named_buffers()) {
    entries.push_back({name, tensor, /*buffer=*/true});
  }
  return entries;
}

std::map<std::string, at::Tensor> ScriptModule::CopyState() const {
  std::map<std::string, at::Tensor> state;
  for (const auto& [name, value] : module_->named_attributes()) {
    if (value.isTensor() && value.toTensor().defined()) {
      state[name] = value.toTensor().detach().clone();
    } else if (value.isScalar()) {
      state[name] = at::scalar_tensor(value.toScalar(), at::kDouble);
    }
  }
  return state;
}

std::vector<at::Tensor> ScriptModule::Call(const at::Tensor& input) {
  // The optimizer would compile during the first steps, and again for each new batch size.
  const torch::jit::GraphOptimizerEnabledGuard as_written(false);
  return WithOneLineErrors([&] {
    // A module may change its argument in place, and `input` may be a rollout's own memory.
    const c10::IValue result = module_->forward({input.clone()});
    std::vector<c10::IValue> parts = {result};
    if (result.isTuple()) parts = result.toTupleRef().elements().vec();
    if (result.isList()) parts = result.toListRef().vec();
    if (parts.empty()) throw RunError("it returns no tensor");
    std::vector<at::Tensor> outputs;
    outputs.reserve(parts.size());
    for (const c10::IValue& part : parts) outputs.push_back(AsRows(part, input.size(0)));
    return outputs;
  });
}

}  // namespace hogpen
