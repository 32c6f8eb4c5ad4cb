// Lets Boost.Asio coroutines share one thread and one device. Only that thread uses it.
//
// The current stream and grad mode belong to the thread, so a coroutine that simply suspended would
// leave its own to the next and come back to another's. Every wait here, in StreamPool and in
// StreamWork puts them aside meanwhile. Pass any other wait through Await.
#ifndef HOGPEN_GPU_SCHEDULER_H_
#define HOGPEN_GPU_SCHEDULER_H_

#include <boost/asio/awaitable.hpp>
#include <memory>
#include <utility>
#include <vector>

#include "common/pending.h"
#include "gpu/device.h"

namespace hogpen::gpu {

template <typename T = void>
using Awaitable = boost::asio::awaitable<T>;

// It outlives the io_context, which owns the coroutines.
class Scheduler {
 public:
  // Coroutines start with the stream and grad mode that are current now.
  explicit Scheduler(Device& device) : device_(device), initial_(device.SaveThreadState()) {}

  Device& device() const { return device_; }

  // Lets every other coroutine that can run have a turn.
  Awaitable<> Yield();

  // Asks `pending` between the others' turns, which keeps the thread busy: a timer or a callback
  // from CUDA would take longer to arrive than a small batch takes to run. Does not suspend if it
  // is ready.
  Awaitable<> Until(Pending& pending);

  // For a wait that knows nothing of this class, such as a timer's or a socket's.
  template <typename T>
  Awaitable<T> Await(Awaitable<T> wait) {
    const Absence absence(*this);
    co_return co_await std::move(wait);
  }

 private:
  friend class StreamWork;

  // Spans a suspension, however that ends.
  class Absence {
   public:
    explicit Absence(const Scheduler& scheduler) : own_(scheduler.device_.SaveThreadState()) {
      scheduler.initial_->Restore();
    }
    Absence(const Absence&) = delete;
    Absence& operator=(const Absence&) = delete;
    ~Absence() { own_->Restore(); }

   private:
    std::unique_ptr<ThreadState> own_;
  };

  Device& device_;
  std::unique_ptr<ThreadState> initial_;
  std::vector<std::unique_ptr<Event>> spare_events_;  // Untimed; spares StreamWork two CUDA calls.
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_SCHEDULER_H_
