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

// The actors of a learner that has just been killed hold its lock for a moment longer.
constexpr std::chrono::seconds kMoment(1);
// A GPU's driver cleans up for seconds, and a run whose caller was killed first compiles and saves.
constexpr std::chrono::seconds kLongestEnding(20);
constexpr std::chrono::milliseconds kPause(10);

bool Lock(std::FILE* file, int kind, std::chrono::seconds patience) {
  for (auto tries = patience / kPause; tries > 0; --tries) {
    // A file system without locks is still usable.
    if (flock(fileno(file), kind | LOCK_NB) == 0 || errno != EWOULDBLOCK) return true;
    std::this_thread::sleep_for(kPause);
  }
  return false;
}

[[noreturn]] void RefuseTaken(const std::filesystem::path& folder, const std::string& user) {
  throw UsageError("another " + user + " is running in " + folder.string() + kChooseAnotherFolder);
}

}  // namespace

void AwaitFolder(const std::filesystem::path& folder, const std::string& user) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      std::fopen((folder / ".lock").c_str(), "re"), std::fclose);
  if (!file || Lock(file.get(), LOCK_SH, kMoment)) return;
  std::fprintf(stderr, "waiting for the %s in %s to end\n", user.c_str(), folder.c_str());
  if (!Lock(file.get(), LOCK_SH, kLongestEnding)) RefuseTaken(folder, user);
}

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
  if (!Lock(file_.get(), LOCK_EX, kMoment)) RefuseTaken(folder, user);
}

}  // namespace hogpen
