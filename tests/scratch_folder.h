#ifndef HOGPEN_TESTS_SCRATCH_FOLDER_H_
#define HOGPEN_TESTS_SCRATCH_FOLDER_H_

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace hogpen {

// A new, empty folder that goes away with all that is in it.
class ScratchFolder {
 public:
  ScratchFolder() : path_(testing::TempDir() + "/hogpen-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  std::filesystem::path operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

}  // namespace hogpen

#endif  // HOGPEN_TESTS_SCRATCH_FOLDER_H_
