// Files that hogpen writes. Every failure throws RunError with the path and the system's reason.
#ifndef HOGPEN_COMMON_OUTPUT_FILE_H_
#define HOGPEN_COMMON_OUTPUT_FILE_H_

#include <filesystem>
#include <string_view>

namespace hogpen {

class OutputFile {
 public:
  // Fails if the file exists, so of two processes that try at once only one succeeds.
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Unbuffered: what has been appended survives the process being killed.
  void Append(std::string_view bytes);
  void Sync();

 private:
  [[noreturn]] void Fail() const;

  std::filesystem::path path_;
  int descriptor_;
};

// Whatever happens, `path` holds either all of `bytes` or what it held before.
void WriteAtomically(const std::filesystem::path& path, std::string_view bytes);

}  // namespace hogpen

#endif  // HOGPEN_COMMON_OUTPUT_FILE_H_
