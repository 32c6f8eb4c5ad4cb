#include "common/process/build_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "common/clock.h"
#include "common/error.h"
#include "common/files/cache.h"
#include "common/files/input_file.h"
#include "common/process/child_process.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

constexpr int kNoCompiler = 127;
constexpr int kMostRemovals = 3;
constexpr size_t kMostMessageBytes = 4000;

}  // namespace

BuildFolder::BuildFolder(const fs::path& cache, double seconds) : deadline_(Now() + seconds) {
  std::string name = cache / "building-XXXXXX";
  std::error_code error;
  fs::create_directories(cache, error);
  if (error || mkdtemp(name.data()) == nullptr) {
    throw UsageError(WithErrno("cannot write to " + cache.string(), error ? error.value() : errno) +
                     "; set HOGPEN_CACHE to another folder");
  }
  folder_ = name;
  StartCleaner();
}

BuildFolder::~BuildFolder() {
  lifeline_ = {};
  cleaner_->Join();
}

// In a process of its own, since no code of this one runs after SIGKILL.
void BuildFolder::StartCleaner() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw UsageError(WithErrno("cannot make a pipe"));
  const Descriptor far_lifeline(ends[0]);
  lifeline_ = Descriptor(ends[1]);
  cleaner_.emplace([&] {
    // It has to outlive its parent, also after a signal to the whole group or job.
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
    prctl(PR_SET_PDEATHSIG, 0);
    setpgid(0, 0);
    RenameProcess("hogpen-cleaner");
    lifeline_ = {};
    char unused = 0;
    if (read(far_lifeline.get(), &unused, 1) != 0) return 1;
    if (const pid_t group = compiler_group_[0]; group != 0) kill(-group, SIGKILL);
    // A compiler that is being killed may still add a file.
    std::error_code error;
    for (int tries = 0; tries < kMostRemovals; ++tries) {
      fs::remove_all(folder_, error);
      if (!error) return 0;
    }
    return 1;
  });
}

void BuildFolder::Compile(std::vector<std::string> words) const {
  const std::string compiler = Variable("CXX").empty() ? "c++" : Variable("CXX");
  words.insert(words.begin(), {compiler, "-std=c++20", "-fPIC"});
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  const std::string log = File("messages.txt");
  ChildProcess child([&] {
    // The compiler starts programs of its own, and they make temporary files.
    setpgid(0, 0);
    compiler_group_[0] = getpid();
    setenv("TMPDIR", folder_.c_str(), /*overwrite=*/1);
    const int file = open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file >= 0 && dup2(file, STDOUT_FILENO) >= 0 && dup2(file, STDERR_FILENO) >= 0)
      execvp(arguments[0], arguments.data());
    return kNoCompiler;
  });
  for (; !child.Poll(); std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    if (Now() > deadline_)
      throw UsageError(compiler + " is taking too long; raise deadlines.startup");
  }
  compiler_group_[0] = 0;
  if (child.Join() == 0) return;
  if (child.Join() == W_EXITCODE(kNoCompiler, 0)) {
    throw UsageError(fmt::format(
        "cannot run {}; install g++ 12 or newer, or name a C++20 compiler in CXX", compiler));
  }
  std::string messages = ReadText(log);
  messages.resize(std::min(messages.size(), messages.rfind('\n', kMostMessageBytes)));
  throw UsageError("it does not compile:\n" + messages);
}

}  // namespace hogpen
