#include "common/files/folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <fstream>
#include <thread>

#include "common/clock.h"
#include "common/error.h"

namespace hogpen {
namespace {

// A process that has been killed holds its lock until its actors have ended and a GPU's driver has
// freed its memory, which can take seconds. One that still runs may be about to end.
constexpr double kSecondsForDead = 30;
constexpr double kSecondsForLiving = 1;
constexpr auto kPause = std::chrono::milliseconds(10);

// False too if it is of another user or host. A process loses its `exe` when it begins to end.
bool HolderLives(int descriptor) {
  struct stat file{};
  fstat(descriptor, &file);
  std::ifstream locks("/proc/locks");
  std::error_code hidden;
  for (std::string number, kind, mode, access, pid, place, range;
       std::getline(locks >> number >> kind >> mode >> access >> pid >> place, range);) {
    if (place.ends_with(":" + std::to_string(file.st_ino)))
      return std::filesystem::exists("/proc/" + pid + "/exe", hidden);
  }
  return false;
}

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& folder, const std::string& user) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  // NFS gives an exclusive lock only to a writer.
  if (!error) file_.reset(std::fopen((folder / ".lock").c_str(), "ae"));
  if (!file_ || faccessat(AT_FDCWD, folder.c_str(), W_OK, AT_EACCESS) != 0) {
    const int cause = error ? error.value() : errno;
    throw UsageError(WithErrno("cannot write to the folder " + folder.string(), cause) +
                     kChooseAnotherFolder);
  }
  const int descriptor = fileno(file_.get());
  // A file system without locks is still usable.
  for (const double began = Now();
       flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;) {
    if (Now() - began > (HolderLives(descriptor) ? kSecondsForLiving : kSecondsForDead)) {
      throw UsageError("another " + user + " is running in " + folder.string() +
                       kChooseAnotherFolder);
    }
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace hogpen
