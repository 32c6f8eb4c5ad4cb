#include "common/worker/python_package.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>

#include "common/error.h"
#include "common/files/file_handle.h"

namespace hogpen {
namespace {

// The caller's folder is not searched: a folder of that name there is not an installation.
constexpr const char* kPrintFolder = R"(
import sys
sys.path = [folder for folder in sys.path if folder]
import importlib.util
spec = importlib.util.find_spec(sys.argv[1].partition(".")[0]) and importlib.util.find_spec(sys.argv[1])
if spec and spec.submodule_search_locations:
    sys.stdout.write(next(iter(spec.submodule_search_locations)))
)";

}  // namespace

std::filesystem::path FindPythonPackage(const std::string& python, const std::string& name) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw RunError(WithErrno("cannot make a pipe"));
  const FileHandle reader(fdopen(ends[0], "r"));
  FileHandle writer(fdopen(ends[1], "w"));
  if (!reader || !writer) throw RunError(WithErrno("cannot open a pipe"));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  const std::array<const char*, 5> arguments = {python.c_str(), "-c", kPrintFolder, name.c_str(),
                                                nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, python.c_str(), &actions, nullptr,
                                 const_cast<char* const*>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return {};
  writer.reset();

  std::string output;
  for (int c = 0; (c = std::fgetc(reader.get())) != EOF;) output.push_back(static_cast<char>(c));
  // Ends when the child has been reaped, here or because SIGCHLD is ignored.
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return output;
}

}  // namespace hogpen
