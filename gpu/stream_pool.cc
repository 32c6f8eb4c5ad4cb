#include "gpu/stream_pool.h"

#include <boost/asio/async_result.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <stdexcept>
#include <string>
#include <utility>

namespace hogpen::gpu {

namespace asio = boost::asio;

StreamPool::Lease::Lease(Lease&& other) noexcept
    : pool_(other.pool_),
      stream_(std::exchange(other.stream_, nullptr)),
      scope_(std::move(other.scope_)) {}

StreamPool::Lease::~Lease() {
  scope_.reset();
  if (stream_ != nullptr) pool_.Return(*stream_);
}

StreamPool::StreamPool(Scheduler& scheduler, int size) : scheduler_(scheduler) {
  if (size < 1) {
    throw std::invalid_argument("a pool needs 1 stream or more, not " + std::to_string(size));
  }
  for (int i = 0; i < size; ++i) {
    free_.push_back(streams_.emplace_back(scheduler.device().MakeStream()).get());
  }
}

Awaitable<StreamPool::Lease> StreamPool::Borrow() {
  Lease lease(*this);
  if (free_.empty()) {
    co_await scheduler_.Await(Queue(lease));
  } else {
    lease.stream_ = free_.front();
    if (scheduler_.device().asynchronous()) free_.pop_front();
  }
  lease.scope_ = lease.stream_->Enter();
  co_return std::move(lease);
}

Awaitable<> StreamPool::Queue(Lease& lease) {
  return asio::async_initiate<const asio::use_awaitable_t<>&, void()>(
      [this, &lease](auto resume) {
        // Posted, so that it does not run inside the destructor of the lease before it.
        borrowers_.push_back(
            {&lease, [resume = std::move(resume)]() mutable { asio::post(std::move(resume)); }});
      },
      asio::use_awaitable);
}

void StreamPool::Return(Stream& stream) {
  if (!scheduler_.device().asynchronous()) return;
  if (borrowers_.empty()) return free_.push_back(&stream);
  // Straight to the next in line, or a coroutine that borrows in a loop would starve the others.
  Borrower next = std::move(borrowers_.front());
  borrowers_.pop_front();
  next.lease->stream_ = &stream;
  std::move(next.resume)();
}

}  // namespace hogpen::gpu
