// Files that hogpen writes. Every failure throws RunError with the path and the system's reason.
#ifndef HOGPEN_COMMON_FILES_OUTPUT_FILE_H_
#define HOGPEN_COMMON_FILES_OUTPUT_FILE_H_

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

namespace hogpen {

class OutputFile {
 public:
  enum class Existing : uint8_t { kRefuse, kContinue };
  enum class Readers : uint8_t { kByUmask, kOwner };

  explicit OutputFile(std::filesystem::path path, Existing existing = Existing::kRefuse,
                      Readers readers = Readers::kByUmask);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Unbuffered: what has been appended survives the process being killed. If it fails, none of
  // `bytes` is left in the file.
  void Append(std::string_view bytes);
  void Sync();

 private:
  [[noreturn]] void Fail() const;

  std::filesystem::path path_;
  int descriptor_;
};

// Of what WriteAtomically leaves behind if its process is killed.
inline constexpr const char* kPartialExtension = ".partial";

// With its parents, unless it exists.
void MakeFolder(const std::filesystem::path& path);

// Whatever happens, `path` holds either all of `bytes` or what it held before.
void WriteAtomically(const std::filesystem::path& path, std::string_view bytes);
// The same, for bytes in several pieces.
void WriteAtomically(const std::filesystem::path& path,
                     const std::vector<std::string_view>& pieces);
// The same, for a file that may hold credentials: at no time can anyone but its owner read it.
void WritePrivately(const std::filesystem::path& path, std::string_view bytes);

}  // namespace hogpen

#endif  // HOGPEN_COMMON_FILES_OUTPUT_FILE_H_
