// Something an actor may have to wait for: work on a device, a reply from the learner.
//
// Code that needs the result hands its Pending to the layout, which decides how to wait: block the
// thread, or run another actor meanwhile. One thread uses a Pending at a time.
#ifndef HOGPEN_COMMON_PENDING_H_
#define HOGPEN_COMMON_PENDING_H_

namespace hogpen {

class Pending {
 public:
  Pending() = default;
  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;
  virtual ~Pending() = default;

  // Never blocks. True when nothing is in flight, and until more is started.
  virtual bool Ready() { return true; }

  // Blocks until Ready() is worth asking again. A wait on another process or thread returns after
  // a fraction of a second at most, so that the caller can notice a run that has been abandoned.
  virtual void Wait() {}

  // Blocks until Ready().
  void Finish() {
    while (!Ready()) Wait();
  }
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_PENDING_H_
