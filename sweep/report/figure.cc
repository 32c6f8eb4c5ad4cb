#include "sweep/report/figure.h"

#include "common/config/yaml_value.h"
#include "common/files/output_file.h"
#include "sweep/library_worker.h"
#include "sweep/report/run_groups.h"

namespace hogpen {

std::string_view FigureWorkerArchive();  // Generated from worker/.

void WriteFigure(const std::vector<std::filesystem::path>& folders,
                 const std::filesystem::path& file) {
  nlohmann::ordered_json setup = GroupRuns(folders);
  setup["format"] = LowerCase(file.extension().string().substr(1));
  const auto worker = StartLibraryWorker(
      {.archive = FigureWorkerArchive(), .name = "hogpen-matplotlib", .subject = "Matplotlib"},
      "a figure", setup.dump(-1, ' ', true, nlohmann::ordered_json::error_handler_t::replace),
      MemoryFile(""));
  worker->Request(0, /*starting=*/true);
  worker->Finish();
  WriteAtomically(file, worker->reply());
}

}  // namespace hogpen
