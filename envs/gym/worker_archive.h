// What embed_worker.py puts into the program.
#ifndef HOGPEN_ENVS_GYM_WORKER_ARCHIVE_H_
#define HOGPEN_ENVS_GYM_WORKER_ARCHIVE_H_

#include <string_view>

namespace hogpen {

// worker/*.py, as a zip archive that Python can run.
std::string_view WorkerArchive();

// The Python that the build used. It may be gone, or on another machine.
const char* BuildPython();

}  // namespace hogpen

#endif  // HOGPEN_ENVS_GYM_WORKER_ARCHIVE_H_
