// The work that a coroutine puts on one or several streams, whose completion it can await without
// blocking its thread. Only the Scheduler's thread uses it.
#ifndef HOGPEN_GPU_STREAM_WORK_H_
#define HOGPEN_GPU_STREAM_WORK_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gpu/device.h"
#include "gpu/scheduler.h"

namespace hogpen::gpu {

// From the making of a StreamWork, in seconds.
struct Timing {
  std::string name;
  double submit_seconds = 0;        // On the host, until Done was awaited.
  double host_seconds = 0;          // On the host, until the work was seen to be done.
  std::vector<double> gpu_seconds;  // On each stream, until its work was done. Zeros on a CPU.
};

class StreamWork {
 public:
  // The streams are of the scheduler's device. With a name the work is timed, so make this before
  // submitting any.
  StreamWork(Scheduler& scheduler, const std::vector<Stream*>& streams,
             std::optional<std::string> name = std::nullopt);
  StreamWork(const StreamWork&) = delete;
  StreamWork& operator=(const StreamWork&) = delete;
  ~StreamWork();

  // Ends when all that has been submitted to the streams so far is done. On a CPU it never
  // suspends.
  Awaitable<> Done();

  // As of the last Done; empty without a name.
  const std::optional<Timing>& timing() const { return timing_; }

 private:
  struct Lane {
    Stream* stream;
    std::unique_ptr<Event> start;  // Null unless timed.
    std::unique_ptr<Event> end;
  };

  Scheduler& scheduler_;
  std::vector<Lane> lanes_;
  std::optional<Timing> timing_;
  double began_ = 0;
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_STREAM_WORK_H_
