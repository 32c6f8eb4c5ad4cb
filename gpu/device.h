// Streams and events, as code that does not link CUDA sees them.
//
// Each class here is the CPU's version, on which work is done by the time it has been submitted, so
// every operation passes straight through. A GPU's versions derive from them.
#ifndef HOGPEN_GPU_DEVICE_H_
#define HOGPEN_GPU_DEVICE_H_

#include <memory>

#include "common/pending.h"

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

// A point in a stream's work, which is ready once all before it is done. Between records, several
// threads may use it.
class Event : public Pending {
 public:
  // After what has been submitted so far to one of its device's streams, or to the current one.
  virtual void Record(const Stream& /*stream*/) {}
  virtual void RecordOnCurrentStream() {}

  // What is submitted to the current stream from now on starts after this point. Does not block.
  virtual void HoldCurrentStream() {}

  // On the device's clock. Both events are timed, and ready.
  virtual double SecondsSince(const Event& /*earlier*/) const { return 0; }
};

// What a thread has set that a coroutine regards as its own: the current stream and grad mode.
class ThreadState {
 public:
  ThreadState() = default;
  ThreadState(const ThreadState&) = delete;
  ThreadState& operator=(const ThreadState&) = delete;
  virtual ~ThreadState() = default;

  // Makes it the calling thread's.
  virtual void Restore() const {}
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
  virtual std::unique_ptr<Event> MakeEvent(bool /*timed*/) { return std::make_unique<Event>(); }

  virtual std::unique_ptr<ThreadState> SaveThreadState() { return std::make_unique<ThreadState>(); }

  // Whether work can still be running when the call that submitted it has returned.
  virtual bool asynchronous() const { return false; }
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_DEVICE_H_
