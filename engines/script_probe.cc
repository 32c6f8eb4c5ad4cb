#include "engines/script_probe.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdio>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "common/error.h"
#include "common/files/file_handle.h"
#include "common/process/child_process.h"
#include "engines/script_inspector.h"

namespace hogpen {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ScriptTensor, name, shape, constant, tied_to)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ScriptCost, flops, first_flops, conv_flops, activations)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Script, tensors, outputs, ends_in_linear, draws_random_numbers,
                                   draws_in_eval_mode, cost)

namespace {

// The child's exit status, which says what its answer is.
enum Answer : uint8_t { kFindings = 0, kRefusal = 2, kNoLibTorch = 3 };

std::pair<Answer, std::string> Inspect(Script& script, const Shape& input, double seconds) {
  try {
    const ScriptInspector inspect = LoadScriptInspector();
    alarm(static_cast<unsigned>(std::ceil(seconds)));
    TensorFile state = inspect(script, input);
    state.metadata["script"] = nlohmann::json(script).dump();
    return {kFindings, ToSafetensors(state)};
  } catch (const RunError& error) {
    return {kNoLibTorch, error.what()};
  } catch (const std::exception& error) {
    return {kRefusal, error.what()};
  }
}

}  // namespace

TensorFile ProbeScript(Script& script, const Shape& input, double seconds) {
  const FileHandle file(fdopen(memfd_create("script", MFD_CLOEXEC), "w+"));
  if (!file) throw RunError(WithErrno("cannot make a file in memory"));
  const int status = ChildProcess([&]() -> int {
                       // What a module prints must not end up in the YAML of `hogpen check`.
                       dup2(STDERR_FILENO, STDOUT_FILENO);
                       const auto [answer, text] = Inspect(script, input, seconds);
                       std::fwrite(text.data(), 1, text.size(), file.get());
                       return std::fflush(file.get()) == 0 ? answer : 1;
                     }).Join();

  std::string text(lseek(fileno(file.get()), 0, SEEK_END), '\0');
  if (std::fseek(file.get(), 0, SEEK_SET) != 0 ||
      std::fread(text.data(), 1, text.size(), file.get()) != text.size()) {
    throw RunError(WithErrno("cannot read a file in memory"));
  }
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) {
    throw UsageError("it did not load and run within deadlines.startup");
  }
  const int answer = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  if (answer == kRefusal) throw UsageError(text);
  if (answer == kNoLibTorch) throw RunError(text);
  if (answer != kFindings) throw UsageError("the process that tried it " + DescribeExit(status));
  TensorFile state = ParseSafetensors(text, "its state dict");
  from_json(nlohmann::json::parse(state.metadata.at("script")), script);
  return state;
}

}  // namespace hogpen
