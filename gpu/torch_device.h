// The CPU, for code that links LibTorch. Unlike a plain Device, it knows about grad mode.
#ifndef HOGPEN_GPU_TORCH_DEVICE_H_
#define HOGPEN_GPU_TORCH_DEVICE_H_

#include <c10/core/AutogradState.h>
#include <c10/core/Device.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include <cstddef>
#include <cstring>
#include <memory>

#include "gpu/device.h"

namespace hogpen::gpu {

// The calling thread's, at the time that it is made.
class TorchThreadState : public ThreadState {
 public:
  void Restore() const override {
    c10::AutogradState::set_tls_state(autograd_);
    c10::impl::_force_tls_local_dispatch_key_set(dispatch_keys_);
  }

 private:
  c10::AutogradState autograd_ = c10::AutogradState::get_tls_state();
  // Half of inference mode lies here.
  c10::impl::LocalDispatchKeySet dispatch_keys_ = c10::impl::tls_local_dispatch_key_set();
};

class TorchDevice : public Device {
 public:
  std::unique_ptr<ThreadState> SaveThreadState() override {
    return std::make_unique<TorchThreadState>();
  }

  virtual c10::Device tensor_device() const { return c10::kCPU; }

  // From pinned memory, on the current stream. The caller guards `from` until the copy is done.
  virtual void StartUpload(void* to, const void* from, size_t bytes) {
    std::memcpy(to, from, bytes);
  }
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_TORCH_DEVICE_H_
