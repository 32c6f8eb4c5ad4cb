// Streams that coroutines borrow, one borrower to a stream. Only the Scheduler's thread uses it.
#ifndef HOGPEN_GPU_STREAM_POOL_H_
#define HOGPEN_GPU_STREAM_POOL_H_

#include <boost/asio/any_completion_handler.hpp>
#include <deque>
#include <memory>
#include <vector>

#include "gpu/device.h"
#include "gpu/scheduler.h"

namespace hogpen::gpu {

// It outlives the io_context, and every tensor that has been used on its streams.
class StreamPool {
 public:
  // A stream, which is its coroutine's current one for as long as this lives. A coroutine's leases
  // end in the reverse order of their borrowing. Work that is still in flight stays in the stream,
  // ahead of the next borrower's.
  class Lease {
   public:
    Lease(Lease&& other) noexcept;
    Lease& operator=(Lease&&) = delete;
    ~Lease();

    Stream& stream() const { return *stream_; }

   private:
    friend class StreamPool;

    explicit Lease(StreamPool& pool) : pool_(pool) {}

    StreamPool& pool_;
    Stream* stream_ = nullptr;
    std::unique_ptr<Scope> scope_;
  };

  // Throws std::invalid_argument unless `size` is positive.
  StreamPool(Scheduler& scheduler, int size);
  StreamPool(const StreamPool&) = delete;
  StreamPool& operator=(const StreamPool&) = delete;

  // Suspends while all the streams are out; first come, first served. On a CPU it never suspends.
  Awaitable<Lease> Borrow();

  int available() const { return static_cast<int>(free_.size()); }

 private:
  struct Borrower {
    Lease* lease;  // In the coroutine that `resume` owns.
    boost::asio::any_completion_handler<void()> resume;
  };

  // Ends when Return has put a stream into `lease`.
  Awaitable<> Queue(Lease& lease);
  void Return(Stream& stream);

  Scheduler& scheduler_;
  std::vector<std::unique_ptr<Stream>> streams_;
  // One of these two is empty.
  std::deque<Stream*> free_;
  std::deque<Borrower> borrowers_;
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_STREAM_POOL_H_
