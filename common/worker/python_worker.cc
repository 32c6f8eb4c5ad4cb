#include "common/worker/python_worker.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <sstream>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "common/clock.h"
#include "common/process/child_process.h"

namespace hogpen {
namespace {

constexpr int kFirstInherited = 3;
constexpr const char* kArchivePath = "/proc/self/fd/6";
constexpr timeval kLongestWait = {.tv_usec = 40'000};
constexpr double kWatchSeconds = 0.02;
// A longer gap between looks at the worker means that the owner was not running.
constexpr double kLongestGap = 0.2;

struct Header {
  uint32_t failed;
  uint32_t size;
};

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t Spawn(const PythonWorker::Launch& launch, const std::vector<int>& inherited) {
  const int end = kFirstInherited + static_cast<int>(inherited.size());
  // Above the numbers that they are moved to, so that no move overwrites another's source.
  std::vector<Descriptor> copies;
  copies.reserve(inherited.size());
  for (const int number : inherited) copies.emplace_back(fcntl(number, F_DUPFD_CLOEXEC, end));
  std::vector<std::string> words = {launch.python, "-u", kArchivePath, launch.name, launch.subject};
  std::vector<std::string> variables = launch.variables;
  const std::vector<char*> arguments = Pointers(words);
  const std::vector<char*> environment = Pointers(variables);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // hogpen's own output may be read by a program.
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  int number = kFirstInherited;
  for (const Descriptor& copy : copies) {
    posix_spawn_file_actions_adddup2(&actions, copy.get(), number++);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, end);

  // The first three until the worker has handlers. SIGTTOU could stop a group that prints.
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGTTOU}) sigaddset(&blocked, signal);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  // An inherited SIG_IGN would have the kernel discard exit statuses.
  struct sigaction on_child{};
  sigaction(SIGCHLD, nullptr, &on_child);
  if (on_child.sa_handler == SIG_IGN) std::signal(SIGCHLD, SIG_DFL);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, launch.python.c_str(), &actions, &attributes,
                                 arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw PythonNotFound(WithErrno("cannot run " + launch.python, error));
  return pid;
}

// The end to read, and the end to write.
std::pair<Descriptor, Descriptor> Pipe() {
  std::array<int, 2> ends{};
  Descriptor reader(pipe2(ends.data(), O_CLOEXEC) == 0 ? ends[0] : -1);
  return {std::move(reader), Descriptor(ends[1])};
}

}  // namespace

std::vector<std::string> WorkerVariables() {
  // There is a worker for each core already.
  std::vector<std::string> variables = {"OMP_NUM_THREADS=1",   "OPENBLAS_NUM_THREADS=1",
                                        "MKL_NUM_THREADS=1",   "NUMEXPR_NUM_THREADS=1",
                                        "NUMBA_NUM_THREADS=1", "OPENCV_FOR_THREADS_NUM=1"};
  const auto add_unless_set = [&](std::string_view variable) {
    const std::string_view name = variable.substr(0, variable.find('=') + 1);
    if (std::ranges::none_of(variables, [&](const auto& set) { return set.starts_with(name); })) {
      variables.emplace_back(variable);
    }
  };
  for (char** variable = environ; *variable != nullptr; ++variable) add_unless_set(*variable);
  add_unless_set("PYTHONHASHSEED=0");  // The order of a set would differ from run to run.
  add_unless_set("PYGAME_HIDE_SUPPORT_PROMPT=1");
  add_unless_set("XLA_PYTHON_CLIENT_PREALLOCATE=false");  // JAX would take most of a GPU in each.
  add_unless_set("SDL_AUDIODRIVER=dummy");
  return variables;
}

PythonWorker::PythonWorker(Launch launch, std::string_view setup, const Descriptor& memory)
    : launch_(std::move(launch)), stack_(MemoryFile("")), watched_at_(Now()) {
  std::array<int, 2> ends = {-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  replies_ = Descriptor(ends[0]);
  const Descriptor far_replies(ends[1]);
  setsockopt(replies_.get(), SOL_SOCKET, SO_RCVTIMEO, &kLongestWait, sizeof kLongestWait);
  Descriptor far_lifeline;
  std::tie(far_lifeline, lifeline_) = Pipe();
  std::tie(far_requests_, requests_) = Pipe();
  pid_ = Spawn(launch_, {far_replies.get(), MemoryFile(setup).get(), memory.get(),
                         MemoryFile(launch_.archive).get(), far_lifeline.get(), far_requests_.get(),
                         stack_.get()});
  // If the owner dies before this, the worker ends at its first reply.
  if (fcntl(far_lifeline.get(), F_SETSIG, SIGKILL) != 0 ||
      fcntl(far_lifeline.get(), F_SETOWN, -pid_) != 0 ||
      fcntl(far_lifeline.get(), F_SETFL, O_ASYNC) != 0) {
    const std::string problem = WithErrno("cannot tie a Python worker to this process");
    Kill();
    throw RunError(problem);
  }
}

PythonWorker::~PythonWorker() {
  if (pid_ == 0) return;
  requests_ = {};
  AwaitEnd(launch_.deadlines.shutdown / 2);
  Kill();
}

void PythonWorker::Request(int32_t request, bool starting) {
  if (!failure_.empty()) throw RunError(failure_);
  awaited_ = true;
  starting_ = starting;
  received_.clear();
  silence_ = 0;
  watched_at_ = Now();
  // It cannot block, as the worker has read every earlier request.
  if (write(requests_.get(), &request, sizeof request) < 0) Lost();
}

bool PythonWorker::Ready() {
  if (!failure_.empty()) throw RunError(failure_);
  if (awaited_) Receive(MSG_DONTWAIT);
  if (awaited_) Watch();
  return !awaited_;
}

void PythonWorker::Wait() {
  if (!failure_.empty()) throw RunError(failure_);
  if (awaited_) Receive(0);
}

std::string_view PythonWorker::reply() const {
  return std::string_view(received_).substr(sizeof(Header));
}

template <typename Error>
void PythonWorker::Fail(const std::string& problem) {
  failure_ = launch_.subject + ": " + problem;
  throw Error(failure_);
}

void PythonWorker::Receive(int flags) {
  // Ends when the reply is whole, or nothing more has come.
  for (; awaited_; flags = MSG_DONTWAIT) {
    std::array<char, 16'384> chunk;
    const ssize_t count = recv(replies_.get(), chunk.data(), chunk.size(), flags);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count <= 0) Lost();
    received_.append(chunk.data(), count);
    Header header{};
    if (received_.size() < sizeof header) continue;
    std::memcpy(&header, received_.data(), sizeof header);
    if (reply().size() < header.size) continue;
    if (header.failed != 0) Fail(std::string(reply()));
    awaited_ = false;
  }
}

void PythonWorker::Watch() {
  const double now = Now();
  if (now - watched_at_ < kWatchSeconds) return;
  silence_ += std::min(now - std::exchange(watched_at_, now), kLongestGap);
  // A process that the worker has forked keeps the socket open.
  if (AwaitEnd(0)) {
    Receive(MSG_DONTWAIT);
    if (awaited_) Lost();
    return;
  }
  const double limit = starting_ ? launch_.deadlines.startup : launch_.deadlines.progress;
  if (silence_ <= limit) return;
  // It notes where it is stuck, and dies.
  kill(pid_, SIGUSR2);
  AwaitEnd(kLongestGap);
  Kill();
  Fail<WorkerSilent>(fmt::format(
      "its Python worker was silent for {:g} s and was killed; if it is only slow, raise "
      "deadlines.{}{}",
      limit, starting_ ? "startup" : "progress", LastStack()));
}

std::optional<std::string> PythonWorker::AwaitEnd(double seconds) const {
  for (const double deadline = Now() + seconds;;) {
    siginfo_t info{};
    // Unreaped, it keeps its group's number from being used again.
    if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return "ended";
    if (info.si_pid != 0) {
      const bool exited = info.si_code == CLD_EXITED;
      return DescribeExit(exited ? W_EXITCODE(info.si_status, 0) : info.si_status);
    }
    if (Now() >= deadline) return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void PythonWorker::Lost() {
  const std::string how = AwaitEnd(launch_.deadlines.shutdown / 2).value_or("closed its socket");
  Kill();
  Fail(fmt::format("its Python worker ({}) {}{}", launch_.python, how, LastStack()));
}

std::string PythonWorker::LastStack() const {
  std::string dump(1400, '\0');  // An actor's error holds 2,047 bytes.
  dump.resize(std::max<ssize_t>(0, pread(stack_.get(), dump.data(), dump.size(), 0)));
  std::istringstream lines(dump);
  std::string stack;
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    const bool ours = line.find(kArchivePath) != std::string::npos ||
                      line.find("<frozen runpy>") != std::string::npos;
    if (line.starts_with("  File") && !ours) stack += "\n" + line;
  }
  return stack.empty() ? "" : "\nIt was at (most recent call first):" + stack;
}

void PythonWorker::Kill() {
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);  // It may have left its group.
  // Ends when the worker has been reaped.
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
}

}  // namespace hogpen
