#include "gpu/prefetcher.h"

#include <c10/core/impl/VirtualGuardImpl.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

namespace hogpen::gpu {

// One pass, copied ahead. Events go both ways: the consumer's stream waits for a batch's copy, and
// the copy of batch n + depth waits for the consumer's stream to reach batch n. Without the second,
// a consumer that only queues work would have batches pile up on the device.
class Prefetcher::Worker {
 public:
  Worker(TorchDevice& device, Stream& side, BatchSource& source, const PrefetchOptions& options)
      : device_(device),
        permits_(options.depth),
        thread_([this, &side, &source, upload = options.upload](const std::stop_token& stop) {
          Run(stop, side, source, upload);
        }) {}

  std::optional<Upload> Take() {
    std::unique_ptr<Event> reached = device_.MakeEvent(/*timed=*/false);
    reached->RecordOnCurrentStream();

    std::unique_lock lock(mutex_);
    if (uploads_.empty() && !ended_) Linger(lock);
    changed_.wait(lock, [this] { return !uploads_.empty() || ended_; });
    if (uploads_.empty()) {
      if (error_) std::rethrow_exception(error_);
      return std::nullopt;
    }
    Upload upload = std::move(uploads_.front());
    uploads_.pop_front();
    permits_.push_back(std::move(reached));
    Announce(lock);
    return upload;
  }

  bool idle() {
    const std::scoped_lock lock(mutex_);
    return (ended_ || permits_.empty()) && (!last_copy_ || last_copy_->Ready());
  }

 private:
  void Announce(std::unique_lock<std::mutex>& lock) {
    lock.unlock();
    ++changes_;
    changed_.notify_all();
  }

  // Watches briefly for a change, since waking a thread takes longer than copying a small batch.
  void Linger(std::unique_lock<std::mutex>& lock) const {
    using Clock = std::chrono::steady_clock;
    const uint64_t seen = changes_;
    lock.unlock();
    const Clock::time_point until = Clock::now() + std::chrono::microseconds(100);
    while (changes_ == seen && Clock::now() < until) std::this_thread::yield();
    lock.lock();
  }

  void Run(const std::stop_token& stop, Stream& side, BatchSource& source,
           const UploadOptions& options) {
    std::exception_ptr error;
    std::optional<Uploader> uploader;  // Its destructor waits, which the consumer need not.
    try {
      const std::unique_ptr<Scope> scope = side.Enter();
      uploader.emplace(device_, source, options);
      while (CopyOne(stop, *uploader)) {
      }
    } catch (...) {
      error = std::current_exception();
    }
    std::unique_lock lock(mutex_);
    error_ = error;
    ended_ = true;
    Announce(lock);
  }

  // False at the end of the source, or once the worker is being destroyed.
  bool CopyOne(const std::stop_token& stop, Uploader& uploader) {
    std::unique_lock lock(mutex_);
    if (permits_.empty()) Linger(lock);
    changed_.wait(lock, stop, [this] { return !permits_.empty(); });
    if (stop.stop_requested()) return false;
    const std::unique_ptr<Event> reached = std::move(permits_.front());
    lock.unlock();

    if (reached) reached->HoldCurrentStream();
    std::optional<Upload> upload = uploader.Next();
    if (!upload) return false;

    lock.lock();
    permits_.pop_front();
    last_copy_ = upload->done;
    uploads_.push_back(*std::move(upload));
    Announce(lock);
    return true;
  }

  TorchDevice& device_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::atomic<uint64_t> changes_ = 0;  // A hint for Linger; `mutex_` orders the rest.
  // One for each batch that may be copied or is being copied; null if it need wait for nothing.
  // With `uploads_` they number `depth`.
  std::deque<std::unique_ptr<Event>> permits_;
  std::deque<Upload> uploads_;
  std::shared_ptr<Event> last_copy_;
  bool ended_ = false;
  std::exception_ptr error_;
  std::jthread thread_;  // Last, so that it is joined first.
};

Prefetcher::Prefetcher(TorchDevice& device, std::unique_ptr<BatchSource> source,
                       const PrefetchOptions& options)
    : device_(device), source_(std::move(source)), options_(options) {
  if (!source_) throw std::invalid_argument("a prefetcher needs a source, not null");
  if (options.depth < 1) {
    throw std::invalid_argument("a prefetcher's depth must be 1 or more, not " +
                                std::to_string(options.depth) + "; for none, set enabled to false");
  }
  if (options.upload.limit.value_or(0) < 0) {
    throw std::invalid_argument("a prefetcher's limit must be 0 or more, not " +
                                std::to_string(*options.upload.limit));
  }
  source_size_ = source_->size();
}

Prefetcher::~Prefetcher() = default;

std::optional<Batch> Prefetcher::Next() {
  if (ended_) return std::nullopt;
  begun_ = true;
  ended_ = true;  // Stays so if Take throws.
  std::optional<Batch> batch = Take();
  ended_ = !batch;
  return batch;
}

std::optional<Batch> Prefetcher::Take() {
  if (!options_.enabled || !device_.asynchronous()) {
    if (!direct_) direct_.emplace(device_, *source_, options_.upload);
    std::optional<Upload> upload = direct_->Next();
    if (!upload) return std::nullopt;
    direct_copy_ = upload->done;
    return std::move(upload->batch);
  }

  if (!side_) side_ = device_.MakeStream();
  if (!worker_) worker_ = std::make_unique<Worker>(device_, *side_, *source_, options_);
  std::optional<Upload> upload = worker_->Take();
  if (!upload) return std::nullopt;
  upload->done->HoldCurrentStream();
  if (const c10::Device device = device_.tensor_device(); device.is_cuda()) {
    // The memory is the side stream's, which would otherwise reuse it as soon as it is freed.
    const c10::Stream consumer = c10::impl::VirtualGuardImpl(device.type()).getStream(device);
    upload->batch.ForEach([&](const at::Tensor& tensor) { tensor.record_stream(consumer); });
  }
  return std::move(upload->batch);
}

void Prefetcher::Reset() {
  worker_.reset();
  direct_.reset();
  direct_copy_.reset();
  begun_ = ended_ = true;  // Stay so if the source throws.
  source_->Reset();
  source_size_ = source_->size();
  begun_ = ended_ = false;
}

Prefetcher::Iterator Prefetcher::begin() {
  if (begun_) Reset();
  return Iterator(*this);
}

std::optional<int64_t> Prefetcher::size() const {
  if (!source_size_) return std::nullopt;
  return std::min(*source_size_, options_.upload.limit.value_or(*source_size_));
}

bool Prefetcher::idle() const {
  return worker_ ? worker_->idle() : !direct_copy_ || direct_copy_->Ready();
}

}  // namespace hogpen::gpu
