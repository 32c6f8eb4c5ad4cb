// Takes one pass over a source, and starts each batch's copy to a device on the current stream.
// One thread uses it.
#ifndef HOGPEN_GPU_UPLOADER_H_
#define HOGPEN_GPU_UPLOADER_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "gpu/batch.h"
#include "gpu/torch_device.h"

namespace hogpen::gpu {

struct UploadOptions {
  // The most batches in a pass. The source is not asked for more.
  std::optional<int64_t> limit;
  // Turns every tensor of four dimensions from NHWC into contiguous NCHW, on the device.
  bool nhwc_to_nchw = false;
  // A promise that the source never writes to a tensor that it has given out. Without it, the
  // source is not called while a copy is reading memory that it pinned itself.
  bool source_keeps_still = false;
};

struct Upload {
  Batch batch;
  std::shared_ptr<Event> done;  // Null on a CPU.
};

class Uploader {
 public:
  Uploader(TorchDevice& device, BatchSource& source, const UploadOptions& options)
      : device_(device), source_(source), options_(options) {}
  Uploader(const Uploader&) = delete;
  Uploader& operator=(const Uploader&) = delete;
  // Waits for its copies.
  ~Uploader();

  // Empty at the end of the pass. Blocks while two copies are in flight.
  std::optional<Upload> Next();

 private:
  // Keeps what a copy reads until it is done.
  struct Flight {
    Batch read;  // The source's tensors, or pinned copies of them.
    bool reads_source = false;
    std::shared_ptr<Event> done;
  };

  at::Tensor StartCopy(const at::Tensor& from) const;
  at::Tensor Permuted(const at::Tensor& tensor) const;
  // Waits until at most `flights` are left.
  void Land(size_t flights);

  TorchDevice& device_;
  BatchSource& source_;
  UploadOptions options_;
  int64_t count_ = 0;
  std::deque<Flight> flights_;
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_UPLOADER_H_
