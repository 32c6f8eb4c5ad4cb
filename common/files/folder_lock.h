// Keeps other hogpen processes out of a folder. It ends with its last holder, however that dies.
// Forked processes hold it too.
//
// The lock is on the file `.lock`, since network file systems pass a folder's lock on to no other
// host. That file stays: whoever had it open would go on to lock a file that no one else can find.
#ifndef HOGPEN_COMMON_FILES_FOLDER_LOCK_H_
#define HOGPEN_COMMON_FILES_FOLDER_LOCK_H_

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>

namespace hogpen {

// What to append to a refusal of a folder.
inline constexpr const char* kChooseAnotherFolder = "; choose another folder with --out";

// Before a resume reads the folder: gives a `user` that has it 20 s to end, and says so on standard
// error. Throws UsageError if that is not enough.
void AwaitFolder(const std::filesystem::path& folder, const std::string& user);

class FolderLock {
 public:
  // Makes the folder if need be. Throws UsageError if it cannot be written, or if another `user`
  // ("run", "sweep") has it.
  FolderLock(const std::filesystem::path& folder, const std::string& user);

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::unique_ptr<std::FILE, Close> file_;
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_FILES_FOLDER_LOCK_H_
