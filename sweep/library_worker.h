// Starts a Python worker that needs an optional library.
#ifndef HOGPEN_SWEEP_LIBRARY_WORKER_H_
#define HOGPEN_SWEEP_LIBRARY_WORKER_H_

#include <memory>
#include <string>
#include <string_view>

#include "common/worker/python_worker.h"

namespace hogpen {

// In the first Python that has the library, which is the launch's subject. The worker's first reply
// is empty if it has. Otherwise this throws UsageError, and says that `purpose` needs it.
std::unique_ptr<PythonWorker> StartLibraryWorker(PythonWorker::Launch launch,
                                                 const std::string& purpose, std::string_view setup,
                                                 const Descriptor& memory);

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_LIBRARY_WORKER_H_
