#include "gpu/uploader.h"

#include <ATen/ops/empty.h>
#include <c10/core/GradMode.h>

#include <exception>
#include <utility>

namespace hogpen::gpu {

Uploader::~Uploader() {
  for (const Flight& flight : flights_) {
    try {
      flight.done->Wait();
    } catch (const std::exception&) {
      return;  // A GPU that has failed copies nothing more, and tells its next user.
    }
  }
}

at::Tensor Uploader::StartCopy(const at::Tensor& from) const {
  at::Tensor to = at::empty(from.sizes(), from.options().device(device_.tensor_device()));
  if (!from.is_cpu()) {
    to.copy_(from, /*non_blocking=*/true);
  } else if (from.numel() > 0) {
    // After a copy_, LibTorch would record an event on this stream when the pinned tensor is freed,
    // and the source's tensors may outlive the stream.
    device_.StartUpload(to.data_ptr(), from.const_data_ptr(), from.nbytes());
  }
  return to;
}

at::Tensor Uploader::Permuted(const at::Tensor& tensor) const {
  if (!options_.nhwc_to_nchw || tensor.dim() != 4) return tensor;
  return tensor.permute({0, 3, 1, 2}).contiguous();
}

void Uploader::Land(size_t flights) {
  for (; flights_.size() > flights; flights_.pop_front()) flights_.front().done->Wait();
}

std::optional<Upload> Uploader::Next() {
  if (options_.limit && count_ >= *options_.limit) return std::nullopt;
  const bool exposed =
      !options_.source_keeps_still && !flights_.empty() && flights_.back().reads_source;
  // With one copy queued behind another, the bus does not wait for the host.
  Land(exposed ? 0 : 1);
  const std::optional<Batch> batch = source_.Next();
  if (!batch) return std::nullopt;
  ++count_;
  if (!device_.asynchronous()) {
    return Upload{batch->Transform([this](const at::Tensor& tensor) { return Permuted(tensor); })};
  }

  const c10::NoGradGuard no_grad;
  const bool pin = device_.tensor_device().is_cuda();
  bool reads_source = false;
  Batch read = batch->Transform([&](const at::Tensor& tensor) {
    const bool plain = tensor.is_contiguous() && !tensor.is_conj() && !tensor.is_neg();
    if (!tensor.is_cpu() || (plain && (!pin || tensor.is_pinned()))) {
      reads_source = true;
      return tensor;
    }
    at::Tensor pinned = at::empty(tensor.sizes(), tensor.options().pinned_memory(pin));
    pinned.copy_(tensor);
    return pinned;
  });
  const Flight& flight =
      flights_.emplace_back(Flight{std::move(read), reads_source, device_.MakeEvent(false)});
  try {
    Batch copy = flight.read.Transform(
        [this](const at::Tensor& tensor) { return Permuted(StartCopy(tensor)); });
    flight.done->RecordOnCurrentStream();
    return Upload{std::move(copy), flight.done};
  } catch (...) {
    flight.done->RecordOnCurrentStream();  // Some of the copies may have started.
    throw;
  }
}

}  // namespace hogpen::gpu
