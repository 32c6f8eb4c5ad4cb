// A Python process that runs embedded source (defs.bzl), and the turns taken with it. One thread
// uses it at a time, in any process: it is spawned, not forked.
//
// The worker inherits seven descriptors, from 3: a socket for replies, its setup as JSON, the
// shared memory, its own source, the lifeline, a pipe of requests, and a file for its stack as it
// dies. A request is one int32. The worker replies to its setup and to each request with a uint32
// that is 1 for a failure, a uint32 size, and that many bytes. It touches the shared memory only
// between a request and its reply.
//
// The worker leads a process group. The lifeline is a pipe that only the owner can write to, and
// whose closing makes the kernel kill that group, however the owner ends.
#ifndef HOGPEN_COMMON_WORKER_PYTHON_WORKER_H_
#define HOGPEN_COMMON_WORKER_PYTHON_WORKER_H_

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/config/config.h"
#include "common/error.h"
#include "common/files/descriptor.h"
#include "common/pending.h"

namespace hogpen {

class PythonNotFound : public RunError {
 public:
  using RunError::RunError;
};

class WorkerSilent : public RunError {
 public:
  using RunError::RunError;
};

// This process's environment variables, as a worker gets them.
std::vector<std::string> WorkerVariables();

// It is Ready() once it has replied. From its first failure on, every call throws that RunError.
class PythonWorker : public Pending {
 public:
  struct Launch {
    std::string python;
    std::string_view archive;
    std::string name;     // Of the process.
    std::string subject;  // For messages and ps.
    DeadlineSettings deadlines;
    // Taken early, as an actor changes its own: one on a CPU hides the GPUs from itself.
    std::vector<std::string> variables = WorkerVariables();
  };

  PythonWorker(Launch launch, std::string_view setup, const Descriptor& memory);
  // Gives a worker that has not hung half of deadlines.shutdown to close what it has open.
  ~PythonWorker() override;

  // While Ready(). `starting` allows deadlines.startup instead of deadlines.progress.
  void Request(int32_t request, bool starting = false);
  bool Ready() override;
  void Wait() override;
  // The last one, while Ready().
  std::string_view reply() const;

 private:
  template <typename Error = RunError>
  [[noreturn]] void Fail(const std::string& problem);
  // Takes what has come of the reply. `flags` are for the first recv.
  void Receive(int flags);
  void Watch();
  // How the worker ended, if it does within `seconds`.
  std::optional<std::string> AwaitEnd(double seconds) const;
  [[noreturn]] void Lost();
  void Kill();
  std::string LastStack() const;

  Launch launch_;
  Descriptor replies_;
  // Not on the same socket, where taking a reply would wake the worker for nothing.
  Descriptor requests_;
  Descriptor far_requests_;  // Held so that a dead worker raises no SIGPIPE.
  Descriptor stack_;
  Descriptor lifeline_;
  pid_t pid_ = 0;  // 0 once reaped.
  bool awaited_ = true;
  bool starting_ = true;
  std::string received_;
  double silence_ = 0;  // Seconds since the request, while the owner was running.
  double watched_at_;
  std::string failure_;
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_WORKER_PYTHON_WORKER_H_
