// Runs the kernels of many training runs together, with one launch for all where each would have
// had its own. blockIdx.z is the run. A GPU starts under a million kernels a second, which is far
// too few for small ones to fill it.
//
// Each run is a member, and submits tapes from its own thread. The gang's thread takes every
// member's oldest submission, and launches equal tapes as one. That is a round. A member that has
// submitted nothing, as during an evaluation, misses the round and holds nobody up.
#ifndef HOGPEN_GPU_GANG_H_
#define HOGPEN_GPU_GANG_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "common/process/doorbell.h"
#include "gpu/cuda_completion.h"
#include "gpu/cuda_memory.h"
#include "gpu/cuda_stream.h"
#include "gpu/tape.h"

namespace hogpen::gpu {

class Gang {
 public:
  using Submission = std::vector<std::shared_ptr<const Tape>>;

  // One member's submissions, which run in order.
  class Queue {
   public:
    int64_t finished() const { return finished_.load(); }

   private:
    friend class Gang;

    std::mutex mutex_;
    std::deque<Submission> waiting_;
    std::atomic<int64_t> finished_ = 0;
  };

  // The process's gang for members whose tapes have these launches.
  static std::shared_ptr<Gang> Of(int gpu, const std::vector<Tape::Launch>& launches);

  explicit Gang(int gpu);
  Gang(const Gang&) = delete;
  Gang& operator=(const Gang&) = delete;
  ~Gang();

  // A queue may leave once all of its submissions have finished.
  void Join(Queue& queue);
  void Leave(Queue& queue);
  void Submit(Queue& queue, Submission submission);
  // Returns when the queue has finished `count` submissions, or after a moment.
  void Wait(const Queue& queue, int64_t count);
  // Throws RunError if a round has failed. Its submissions, and all later ones, count as finished.
  void Check() const;

 private:
  struct Round {
    struct Entry {
      Queue* queue;
      Submission tapes;
    };

    std::vector<Entry> entries;
    double began = 0;
    // The addresses of the tapes' arguments, and the arguments that were not on the GPU yet.
    size_t capacity = 0;
    std::optional<PinnedMemory> staged;
    std::optional<DeviceMemory> uploaded;
    std::optional<Completion> done;
  };

  void Serve();
  bool Gather(Round& round);
  void Start(Round& round);
  void Finish(Round& round);
  template <typename Work>
  void Attempt(const Work& work);

  int gpu_;
  CudaStream stream_;
  std::mutex mutex_;  // For `queues_`.
  std::vector<Queue*> queues_;
  std::atomic<int> members_ = 0;
  std::atomic<int> ready_ = 0;   // Queues that have a submission waiting.
  std::atomic<int> wanted_ = 1;  // The next round starts as soon as so many are ready.
  Doorbell submitted_;
  Doorbell finished_;
  double round_seconds_ = 0;
  double finished_at_ = 0;
  std::string failure_;
  std::atomic<bool> failed_ = false;  // Stored after `failure_`.
  std::atomic<bool> closing_ = false;
  std::jthread thread_;
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_GANG_H_
