#ifndef HOGPEN_TESTS_COROUTINES_H_
#define HOGPEN_TESTS_COROUTINES_H_

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <exception>
#include <functional>

#include "gpu/scheduler.h"

namespace hogpen::gpu {

inline void Rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

// Starts body(0) to body(count - 1) in that order, and runs them to their ends on this thread.
inline void RunCoroutines(int count, const std::function<Awaitable<>(int)>& body) {
  boost::asio::io_context context(/*concurrency_hint=*/1);
  for (int index = 0; index < count; ++index) boost::asio::co_spawn(context, body(index), Rethrow);
  context.run();
}

}  // namespace hogpen::gpu

#endif  // HOGPEN_TESTS_COROUTINES_H_
