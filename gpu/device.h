// Streams and events, as code that does not link CUDA sees them.
//
// Each class here is the CPU's version, on which work is done by the time it has been submitted, so
// every operation passes straight through. A GPU's versions derive from them.
#ifndef HOGPEN_GPU_DEVICE_H_
#define HOGPEN_GPU_DEVICE_H_

#include <memory>

namespace hogpen::gpu {

// Undoes something for the calling thread when it is destroyed.
class Scope {
 public:
  Scope() = default;
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  virtual ~Scope() = default;
};

class Stream {
 public:
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  // Makes this the calling thread's current stream until the scope ends.
  [[nodiscard]] virtual std::unique_ptr<Scope> Enter() { return std::make_unique<Scope>(); }
};

// Any thread may call anything.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  // A stream that nothing else uses, however many are made.
  virtual std::unique_ptr<Stream> MakeStream() { return std::make_unique<Stream>(); }
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_DEVICE_H_
