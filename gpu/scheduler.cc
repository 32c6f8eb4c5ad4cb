#include "gpu/scheduler.h"

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace hogpen::gpu {

namespace asio = boost::asio;

Awaitable<> Scheduler::Yield() {
  const Absence absence(*this);
  co_await asio::post(asio::use_awaitable);
}

Awaitable<> Scheduler::Until(Pending& pending) {
  if (pending.Ready()) co_return;
  const Absence absence(*this);
  do {
    co_await asio::post(asio::use_awaitable);
  } while (!pending.Ready());
}

}  // namespace hogpen::gpu
