// LibTorch's settings, and tensors over hogpen's own memory.
#ifndef HOGPEN_ENGINES_TORCH_TENSORS_H_
#define HOGPEN_ENGINES_TORCH_TENSORS_H_

#include <ATen/core/Tensor.h>
#include <c10/core/AutogradState.h>

#include <vector>

#include "models/graph/graph.h"

namespace hogpen {

// One intra-op thread, and float32 that means float32. Call it before any other use of LibTorch.
void ConfigureLibTorch();

// Keeps LibTorch's work on the calling thread, with or without autograd, until it is destroyed.
class TorchScope {
 public:
  explicit TorchScope(bool gradients);
  TorchScope(const TorchScope&) = delete;
  TorchScope& operator=(const TorchScope&) = delete;
  ~TorchScope() { c10::AutogradState::set_tls_state(previous_); }

 private:
  c10::AutogradState previous_;
};

// A tensor over memory that it does not own. It shares no gradient or version counter.
at::Tensor Borrow(const void* data, at::IntArrayRef shape, at::TensorOptions options);

// {rows, the sizes of one sample...}.
Shape BatchShape(int64_t rows, const Shape& sample);

// The type and the shape of rows as an InputBuffer has them. Rows that are not uniform are bytes.
at::ScalarType StoredType(const InputSpec& input);
Shape StoredShape(int64_t rows, const InputSpec& input);

// `flat` is a contiguous vector laid out like the weights.
at::Tensor BorrowSlot(const TensorSlot& slot, const at::Tensor& flat);
// Each parameter that is trained.
std::vector<at::Tensor> BorrowTrained(const Graph& graph, const at::Tensor& flat);

// The gradient of each parameter, which is zeros for an unused one. `output_gradient` is undefined
// where `output` is the loss.
std::vector<at::Tensor> Backward(const at::Tensor& output, const at::Tensor& output_gradient,
                                 const std::vector<at::Tensor>& parameters);

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_TORCH_TENSORS_H_
