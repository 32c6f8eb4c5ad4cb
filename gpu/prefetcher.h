// Brings a source's batches to a device ahead of their use, so that copying overlaps computing.
//
// A worker thread reads the source, pins each batch and copies it on a stream of its own. Neither
// exists, and the device is not touched, until the first batch is asked for. On a CPU there is no
// worker, and batches pass straight through. One thread at a time calls a Prefetcher.
#ifndef HOGPEN_GPU_PREFETCHER_H_
#define HOGPEN_GPU_PREFETCHER_H_

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>

#include "gpu/batch.h"
#include "gpu/torch_device.h"
#include "gpu/uploader.h"

namespace hogpen::gpu {

struct PrefetchOptions {
  // How many batches are copied ahead of the one that the consumer's stream is working on.
  int depth = 1;
  // If false, Next reads the source itself and copies on the current stream.
  bool enabled = true;
  UploadOptions upload;
};

class Prefetcher {
 public:
  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Prefetcher& owner) : owner_(&owner), batch_(owner.Next()) {}

    const Batch& operator*() const { return *batch_; }
    Iterator& operator++() {
      batch_.reset();  // So that its memory can serve a later batch.
      batch_ = owner_->Next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !batch_; }

   private:
    Prefetcher* owner_;
    std::optional<Batch> batch_;
  };

  // `device` outlives it. Throws std::invalid_argument for a null source or options out of range.
  Prefetcher(TorchDevice& device, std::unique_ptr<BatchSource> source,
             const PrefetchOptions& options = {});
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  // As Reset does, it waits for a call to the source that is under way, and for the copies.
  ~Prefetcher();

  // The next batch, for work on the current stream, which may differ from call to call and outlives
  // the batch. The batch may be dropped as soon as that work has been submitted.
  //
  // Blocks until its copy has been started, not until it is done. Empty at the end of the pass.
  // What the source throws comes out here, after the batches before it, and ends the pass.
  std::optional<Batch> Next();

  // Drops what has been copied ahead, and starts the source over.
  void Reset();

  // Each loop is a whole pass: this resets, unless nothing has been asked for since the last reset.
  Iterator begin();
  std::default_sentinel_t end() const { return {}; }

  // The batches in a pass: the source's, up to the limit. Empty if the source does not know.
  std::optional<int64_t> size() const;

  // Whether nothing is being read or copied, nor will be before the next call to Next.
  bool idle() const;

 private:
  class Worker;

  std::optional<Batch> Take();

  TorchDevice& device_;
  std::unique_ptr<BatchSource> source_;
  PrefetchOptions options_;
  std::optional<int64_t> source_size_;
  bool begun_ = false;
  bool ended_ = false;
  std::unique_ptr<Stream> side_;  // For all passes, since LibTorch caches memory by stream.
  // A pass has one of these two.
  std::unique_ptr<Worker> worker_;
  std::optional<Uploader> direct_;
  std::shared_ptr<Event> direct_copy_;  // The last.
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_PREFETCHER_H_
