// A user's whole module as one operation: TorchScript, or the ATen calls that torch.export found.
#include <ATen/ops/cat.h>

#include <map>
#include <memory>
#include <string>

#include "common/error.h"
#include "engines/torch/aten_program.h"
#include "engines/torch/operation.h"
#include "engines/torch/script_module.h"
#include "models/graph/script.h"

namespace hogpen {
namespace {

at::Tensor Joined(const std::vector<at::Tensor>& parts) {
  return parts.size() == 1 ? parts[0] : at::cat(parts, 1);
}

BoundNode BindScript(const Binding& binding) {
  const Script& script = *binding.node.script;
  const auto module = std::make_shared<ScriptModule>(script.archive, binding.device);
  module->SetTraining(binding.training);
  std::map<std::string, at::Tensor> own;
  for (const ScriptModule::Entry& entry : module->ParametersAndBuffers())
    own[entry.name] = entry.tensor;
  // A buffer that is not float32 cannot be a view. These are each such buffer and its source.
  std::vector<std::pair<at::Tensor, at::Tensor>> converted;
  const std::vector<at::Tensor> views = binding.parameters;
  for (size_t i = 0; i < script.tensors.size(); ++i) {
    const int index = binding.node.tensors[i];
    const at::Tensor& tensor = own.at(script.tensors[i].name);
    tensor.requires_grad_(false);
    if (tensor.scalar_type() != at::kFloat) {
      converted.emplace_back(tensor, views[index]);
      continue;
    }
    // Unlike a new attribute, this reaches every reference: tied layers, an LSTM's list of weights.
    tensor.set_data(views[index]);
    if (script.tensors[i].tied_to < 0) binding.parameters[index] = tensor;
  }
  return [module, converted](const Call& call) {
    for (const auto& [buffer, source] : converted) buffer.copy_(source);
    try {
      return Joined(module->Call(call.x()));
    } catch (const RunError& error) {
      throw RunError(std::string("the model failed: ") + error.what());
    }
  };
}

// Its arguments are the inputs, the state if there is any, and the tensors. It returns a matrix of
// all the outputs, and one of the next state.
BoundNode BindAten(const Binding& binding) {
  const auto program =
      std::make_shared<const AtenProgram>(binding.node.program, binding.training, binding.device);
  return [program, &node = binding.node](const Call& call) {
    const auto run = [&](std::vector<at::Tensor> arguments) {
      arguments.insert(arguments.end(), call.tensors.begin(), call.tensors.end());
      const int64_t rows = arguments[0].size(0);
      std::vector<at::Tensor> results = program->Run(arguments);
      if (results.size() != (node.state > 0 ? 2 : 1) ||
          results[0].sizes() != Shape{rows, node.shape[0]}) {
        throw RunError("the model's outputs are not what its file says; export the module again");
      }
      return std::pair(results.front(), results.back());
    };
    std::vector<std::vector<at::Tensor>> steps(node.state > 0 ? call.recurrence.steps : 1);
    for (const at::Tensor& input : call.inputs) {
      size_t step = 0;
      for (const at::Tensor& rows :
           node.state > 0 ? call.recurrence.ByStep(input) : std::vector{input}) {
        steps[step++].push_back(rows);
      }
    }
    if (node.state == 0) return run(steps[0]).first;
    return call.recurrence.Unroll(node, [&](int64_t step, const at::Tensor& state) {
      steps[step].push_back(state);
      return run(steps[step]);
    });
  };
}

}  // namespace

BoundNode BindForeign(const Binding& binding) {
  return binding.node.operation == Operation::kScript ? BindScript(binding) : BindAten(binding);
}

}  // namespace hogpen
