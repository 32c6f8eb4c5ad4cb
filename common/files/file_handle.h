// The owner of a C stream.
#ifndef HOGPEN_COMMON_FILES_FILE_HANDLE_H_
#define HOGPEN_COMMON_FILES_FILE_HANDLE_H_

#include <cstdio>
#include <memory>

namespace hogpen {

struct CloseFile {
  void operator()(FILE* file) const { std::fclose(file); }
};
using FileHandle = std::unique_ptr<FILE, CloseFile>;

}  // namespace hogpen

#endif  // HOGPEN_COMMON_FILES_FILE_HANDLE_H_
