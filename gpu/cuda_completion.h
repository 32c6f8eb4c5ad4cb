// Tells when the work on a stream is done. One thread uses an instance at a time.
#ifndef HOGPEN_GPU_CUDA_COMPLETION_H_
#define HOGPEN_GPU_CUDA_COMPLETION_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "common/config/model_settings.h"
#include "common/pending.h"

namespace hogpen::gpu {

class GangMember;

// Its destructor waits, so declare it after the memory that the work uses.
class Completion : public Pending {
 public:
  // For streams of the current GPU.
  explicit Completion(GpuWait wait);
  ~Completion() override;

  // Covers what has been submitted to `stream` so far. kBlocking and kDevice block here.
  void Record(cudaStream_t stream);

  bool Ready() override;
  void Wait() override;

 private:
  GpuWait wait_;
  GangMember* member_;  // If it was made for one, that outlives it, and there is no event.
  int64_t mark_ = 0;
  cudaEvent_t event_ = nullptr;
  bool in_flight_ = false;
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_CUDA_COMPLETION_H_
