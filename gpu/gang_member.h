// A run's place in a gang: see gpu/gang.h. One thread uses a member at a time.
//
// The run's code is the same as for a stream of its own. While a member is entered, a Graph becomes
// a tape, and CurrentLimits gives the run's share of the GPU. While it records, LaunchKernel,
// StartCopy, Graph::Launch and Completion::Record go to the member, whatever stream they name.
#ifndef HOGPEN_GPU_GANG_MEMBER_H_
#define HOGPEN_GPU_GANG_MEMBER_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "gpu/device.h"
#include "gpu/gang.h"
#include "gpu/tape.h"

namespace hogpen::gpu {

class GangMember {
 public:
  // The calling thread's, or null.
  static GangMember* Entered();
  static GangMember* Recording();

  // `runs` share the GPU. `copier` is a gang's kernel for a GangCopy.
  GangMember(int gpu, int runs, const void* copier) : gpu_(gpu), runs_(runs), copier_(copier) {}
  GangMember(const GangMember&) = delete;
  GangMember& operator=(const GangMember&) = delete;
  ~GangMember();

  int runs() const { return runs_; }

  [[nodiscard]] std::unique_ptr<Scope> Enter();
  // Records `work`, and submits that. The first call joins the gang whose members have recorded the
  // same graphs.
  void Submit(const std::function<void()>& work);
  // Blocks until all that it has submitted has finished.
  void Drain() const;

  // The rest is for the functions that go to it. Record uses `stream` to upload the tape.
  std::shared_ptr<const Tape> Record(const std::function<void()>& work, cudaStream_t stream);
  void Play(std::shared_ptr<const Tape> tape);
  void Launch(const void* kernel, const LaunchShape& shape, const void* argument, size_t bytes);
  void Copy(void* to, const void* from, size_t bytes);
  // The work that it has recorded so far is done once so many submissions are.
  int64_t Mark() const { return submitted_ + (open_.empty() ? 0 : 1); }
  // These two submit what the mark needs. Reached throws RunError if the GPU has failed.
  bool Reached(int64_t mark);
  void Wait(int64_t mark);

 private:
  void Flush();

  int gpu_;
  int runs_;
  const void* copier_;
  std::vector<Tape::Launch> recorded_;  // Of all its graphs.
  Tape* tape_ = nullptr;                // That is being recorded.
  bool submitting_ = false;
  Gang::Submission open_;
  int64_t submitted_ = 0;
  Gang::Queue queue_;
  std::shared_ptr<Gang> gang_;
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_GANG_MEMBER_H_
