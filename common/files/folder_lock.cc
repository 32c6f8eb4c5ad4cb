#include "common/files/folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "common/error.h"

namespace hogpen {
namespace {

// A run that has just been killed holds its lock until a GPU's driver has cleaned up. One whose
// caller was killed first finishes compiling, and saves.
constexpr int kTriesToResume = 2000;
constexpr int kTries = 100;
constexpr auto kPause = std::chrono::milliseconds(10);

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& folder, const std::string& user, bool resumes) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  // NFS gives an exclusive lock only to a writer.
  if (!error) file_.reset(std::fopen((folder / ".lock").c_str(), "ae"));
  if (!file_ || faccessat(AT_FDCWD, folder.c_str(), W_OK, AT_EACCESS) != 0) {
    const int cause = error ? error.value() : errno;
    throw UsageError(WithErrno("cannot write to the folder " + folder.string(), cause) +
                     kChooseAnotherFolder);
  }
  for (int tries = 0; tries < (resumes ? kTriesToResume : kTries); ++tries) {
    // A file system without locks is still usable.
    if (flock(fileno(file_.get()), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
    std::this_thread::sleep_for(kPause);
  }
  throw UsageError("another " + user + " is running in " + folder.string() + kChooseAnotherFolder);
}

}  // namespace hogpen
