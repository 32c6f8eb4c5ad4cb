#include "envs/source/compiler.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "common/clock.h"
#include "common/error.h"
#include "common/files/cache.h"
#include "common/files/input_file.h"
#include "common/files/output_file.h"
#include "common/process/child_process.h"
#include "envs/source/device_source.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

constexpr int kNoCompiler = 127;
constexpr size_t kMostMessageBytes = 4000;

// A folder of this process's own within `cache`, so that a library can be renamed out of it.
class BuildFolder {
 public:
  BuildFolder(const fs::path& cache, double seconds) : deadline_(Now() + seconds) {
    std::string name = cache / "building-XXXXXX";
    std::error_code error;
    fs::create_directories(cache, error);
    if (error || mkdtemp(name.data()) == nullptr) {
      throw UsageError(
          WithErrno("cannot write to " + cache.string(), error ? error.value() : errno) +
          "; set HOGPEN_CACHE to another folder");
    }
    folder_ = name;
  }
  BuildFolder(const BuildFolder&) = delete;
  BuildFolder& operator=(const BuildFolder&) = delete;
  ~BuildFolder() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  std::string File(const char* name) const { return folder_ / name; }

  void Run(std::vector<std::string> words) const {
    const std::string compiler = Variable("CXX").empty() ? "c++" : Variable("CXX");
    // Without fused multiply-adds, every machine gives the same transitions.
    words.insert(words.begin(), {compiler, "-std=c++20", "-O3", "-fPIC", "-ffp-contract=off",
                                 "-fvisibility=hidden", "-Werror=return-type"});
    std::vector<char*> arguments(words.size() + 1);
    for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
    const std::string log = File("messages.txt");
    ChildProcess child([&] {
      const int file = open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
      if (file >= 0 && dup2(file, STDOUT_FILENO) >= 0 && dup2(file, STDERR_FILENO) >= 0)
        execvp(arguments[0], arguments.data());
      return kNoCompiler;
    });
    for (; !child.Poll(); std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
      if (Now() > deadline_)
        throw UsageError(compiler + " is taking too long; raise deadlines.startup");
    }
    if (child.Join() == 0) return;
    if (child.Join() == W_EXITCODE(kNoCompiler, 0)) {
      throw UsageError(fmt::format(
          "cannot run {}; install g++ 12 or newer, or name a C++20 compiler in CXX", compiler));
    }
    std::string messages = ReadText(log);
    messages.resize(std::min(messages.size(), messages.rfind('\n', kMostMessageBytes)));
    throw UsageError("it does not compile:\n" + messages);
  }

 private:
  fs::path folder_;
  double deadline_;
};

// Under the name that users write, and the one that the built-in environments have.
fs::path WriteHeaders(const fs::path& cache, const BuildFolder& build) {
  const std::string text(JoinedHeaders());
  fs::path folder = cache / ("include-" + Fingerprint(text));
  for (const fs::path& file : {folder / "hogpen_env.h", folder / "envs/source/hogpen_env.h"}) {
    if (fs::exists(file)) continue;
    MakeFolder(file.parent_path());
    // Not in place, as several processes may be at it.
    WriteAtomically(build.File("header"), text);
    fs::rename(build.File("header"), file);
  }
  return folder;
}

}  // namespace

fs::path CompileEnvironment(const fs::path& header, double seconds) {
  const fs::path cache = CacheFolder("environments");
  const BuildFolder build(cache, seconds);
  // The text that is named is the text that is compiled, whatever happens to the files meanwhile.
  const std::string whole = build.File("whole.ii");
  build.Run({"-E", "-DHOGPEN_AS_LIBRARY", "-I", WriteHeaders(cache, build), "-x", "c++", header,
             "-o", whole});
  fs::path library = cache / (Fingerprint(ReadText(whole)) + ".so");
  if (fs::exists(library)) return library;
  build.Run({"-shared", "-Wl,--no-undefined", whole, "-o", build.File("new.so")});
  fs::rename(build.File("new.so"), library);
  return library;
}

}  // namespace hogpen
