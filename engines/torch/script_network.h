// A user's TorchScript module over views of a flat buffer, and then the appended head, if any.
#ifndef HOGPEN_ENGINES_TORCH_SCRIPT_NETWORK_H_
#define HOGPEN_ENGINES_TORCH_SCRIPT_NETWORK_H_

#include <ATen/core/Tensor.h>

#include <memory>
#include <utility>
#include <vector>

#include "engines/torch/script_module.h"
#include "models/architecture.h"

namespace hogpen {

// One thread uses an instance at a time. It runs on the device of `flat`, in float32.
class ScriptNetwork {
 public:
  // Null for a layer list. `architecture` and the memory of `flat` outlive the result.
  static std::unique_ptr<ScriptNetwork> For(const Architecture& architecture,
                                            const at::Tensor& flat, bool training);
  ScriptNetwork(const Architecture& architecture, const at::Tensor& flat, bool training);

  // The tensors that Forward computes with, in the order of BorrowParameters.
  const std::vector<at::Tensor>& parameters() const { return parameters_; }

  // `input` is already scaled.
  at::Tensor Forward(const at::Tensor& input);

 private:
  const Architecture& architecture_;
  ScriptModule module_;
  std::vector<at::Tensor> parameters_;
  // A buffer that is not float32 cannot be a view. These are each such buffer and its source.
  std::vector<std::pair<at::Tensor, at::Tensor>> converted_;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_TORCH_SCRIPT_NETWORK_H_
