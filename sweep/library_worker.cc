#include "sweep/library_worker.h"

#include <fmt/format.h>

#include "common/config/yaml_value.h"
#include "common/worker/python_choice.h"

namespace hogpen {

std::unique_ptr<PythonWorker> StartLibraryWorker(PythonWorker::Launch launch,
                                                 const std::string& purpose, std::string_view setup,
                                                 const Descriptor& memory) {
  for (const std::string& python : Pythons()) {
    launch.python = python;
    try {
      auto worker = std::make_unique<PythonWorker>(launch, setup, memory);
      worker->Finish();
      if (worker->reply().empty()) return worker;
    } catch (const PythonNotFound&) {
      continue;
    }
  }
  throw UsageError(fmt::format(
      "{} needs {}; run `{} -m pip install {}`, or set HOGPEN_PYTHON to a Python that has it{}",
      purpose, launch.subject, Pythons().front(), LowerCase(launch.subject), AdviceOfBuild()));
}

}  // namespace hogpen
