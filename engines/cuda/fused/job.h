// A pass of a network as a list of jobs over arrays, before it is decided which share a kernel.
//
// Every array is written by one job, which comes before those that read it.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_JOB_H_
#define HOGPEN_ENGINES_CUDA_FUSED_JOB_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "engines/cuda/fused/jobs/tiled_gemm.h"
#include "engines/cuda/fused/shared_kernel.h"
#include "engines/cuda/kernels/activation.h"
#include "engines/cuda/kernels/row_list.h"
#include "engines/cuda/kernels/tensor.h"
#include "gpu/device_arena.h"
#include "gpu/launch.h"

namespace hogpen::fused {

// A value for each row of the batch, as lines of `width` numbers.
struct Array {
  int64_t each() const { return size / width; }
  int value_bytes() const { return bf16 ? 2 : 4; }
  // From one line to the next in device memory. Any padding is zeros.
  int64_t pitch() const {
    if (outside_pitch > 0) return outside_pitch;
    return dense ? width : gpu::RoundUp(width, 8);
  }
  // Whether its lines can be moved eight values at a time.
  bool aligned() const {
    return pitch() % 8 == 0 && reinterpret_cast<uintptr_t>(data) % 16 == 0 &&
           (outside_pitch == 0 || width % 8 == 0);
  }

  int64_t size = 0;
  int64_t width = 0;
  bool bf16 = false;
  bool gradient = false;
  bool dense = false;  // Set for a kernel that knows of no padding.
  // Null for as long as it needs no device memory. With a pitch it is the caller's memory.
  void* data = nullptr;
  int64_t outside_pitch = 0;
};

// Gives arrays their device memory when it is first asked for.
class ArrayMemory {
 public:
  ArrayMemory(gpu::DeviceArena& arena, int rows) : arena_(arena), rows_(rows), count_(rows) {}

  // For only these rows of each array.
  ArrayMemory Part(int first, int count) const {
    ArrayMemory part = *this;
    part.first_ = first;
    part.count_ = count;
    return part;
  }
  int rows() const { return count_; }

  Tensor operator()(Array* array) const {
    if (array == nullptr) return {};
    const int64_t row = array->each() * array->pitch();
    if (array->data == nullptr)
      array->data = arena_.Zeros<std::byte>(rows_ * row * array->value_bytes());
    return Tensor{array->data, array->bf16}.From(first_ * row);
  }

 private:
  gpu::DeviceArena& arena_;
  int64_t rows_;
  int first_ = 0;
  int count_;
};

struct Launch {
  std::function<void(const RowList&, cudaStream_t)> start;
  bool takes_rows = false;  // If not, it works on the whole batch, whatever list it is given.
};

// Work that may run side by side.
struct Launches {
  std::vector<Launch> all;
  // These will share launches.
  std::vector<KernelPart> gemms;
  std::vector<GradientGemm> gradients;
};

// What a job's source is written with.
struct JobNames {
  // Of tiles, or for an elementwise job of the values that it reads.
  std::vector<std::string> in;
  std::vector<std::string> out;
  std::string own;  // For a variable that lasts over the block's rounds.
  std::string sink;
  int parts = 1;  // Of a sum over the rows: the blocks that each write one.
  int most_tiles = 0;
  // An expression for an address, which goes to the kernel as an argument.
  std::function<std::string(const void*)> pointer;
};

// Calls into engines/cuda/kernels/region*.h.
struct JobSource {
  std::string step;  // For an elementwise job, an expression.
  std::string before;
  std::string each_round;
  std::string after;
};

// What an elementwise job does, if a GEMM's own kernel can do that to its results.
struct Epilogue {
  enum Kind : uint8_t { kNone, kActivation, kActivationBack, kSum };

  Kind kind = kNone;
  Activation activation;
};

inline bool IsRelu(const Epilogue& epilogue) {
  return epilogue.kind == Epilogue::kActivation && epilogue.activation.kind == Activation::kRelu;
}

using StepStart = std::function<void(int step, const RowList&, cudaStream_t)>;
using GemmLauncher = std::function<Launch(const KernelPart&)>;

struct Job {
  // Those from kProduct on are worth running side by side.
  enum Kind : uint8_t {
    kElementwise,  // Its arrays are laid out alike.
    kLinewise,     // A thread reads only the places that it writes.
    kScattered,
    kLoss,
    kSums,          // Over rows. These two write no array.
    kKeptGradient,  // It can also run alone.
    kProduct,
    kScan,  // A region by itself.
    kAlone,
  };

  Kind kind = kElementwise;
  std::vector<Array*> reads;
  std::vector<Array*> writes;  // The first goes to the sink.
  std::function<JobSource(const JobNames&)> source;
  bool takes_rows = false;
  bool is_copy = false;  // Of a job that another region runs too.
  GroupSet serves = kEveryUpdate;

  // For the estimates.
  double instructions = 0;  // For a row.
  int64_t weights = 0;      // Of a product or a kept gradient, padded.
  int registers = 0;        // That a thread keeps over its rounds.

  int lanes = 1;  // Of a loss: the most threads that share a row.
  // Of a scan. If it has a `drive`, that calls the kernel for each step.
  int block_rows = 0;
  int64_t shared_bytes = 0;
  std::function<Launch(const ArrayMemory&, const StepStart&, const GemmLauncher&)> drive;

  // For a job with a kernel of its own. It must take its arrays from the job that it is given.
  std::function<void(const Job&, const ArrayMemory&, Launches&)> alone;
  // The jobs that such a kernel can take over, and what it has taken.
  std::function<bool(const Epilogue&)> absorbs;
  Epilogue epilogue;
  Array* before_activation = nullptr;  // These three are as in a Gemm.
  Array* activation_at = nullptr;
  Array* addend = nullptr;

  // Of a loop, which stands alone: the jobs for one step's rows.
  std::vector<Job> body;
  bool backwards = false;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_JOB_H_
