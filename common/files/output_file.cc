#include "common/files/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <tuple>
#include <utility>

#include "common/error.h"

namespace hogpen {
namespace {

void Replace(const std::filesystem::path& path, const std::vector<std::string_view>& pieces,
             OutputFile::Readers readers) {
  const std::filesystem::path partial = path.string() + kPartialExtension;
  unlink(partial.c_str());
  try {
    OutputFile file(partial, OutputFile::Existing::kRefuse, readers);
    for (const std::string_view piece : pieces) file.Append(piece);
    file.Sync();
    if (std::rename(partial.c_str(), path.c_str()) != 0) {
      throw RunError(WithErrno("cannot write " + path.string()));
    }
  } catch (const RunError&) {
    unlink(partial.c_str());
    throw;
  }
  // So that the new name outlasts a power cut, where the file system offers that.
  const int folder = open((path.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

}  // namespace

OutputFile::OutputFile(std::filesystem::path path, Existing existing, Readers readers)
    : path_(std::move(path)),
      descriptor_(open(
          path_.c_str(),
          O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (existing == Existing::kRefuse ? O_EXCL : 0),
          readers == Readers::kOwner ? 0600 : 0666)) {
  if (descriptor_ < 0) Fail();
}

OutputFile::~OutputFile() { close(descriptor_); }

void OutputFile::Append(std::string_view bytes) {
  const off_t end = lseek(descriptor_, 0, SEEK_END);
  constexpr size_t kChunk = 8 << 20;
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), std::min(bytes.size(), kChunk));
    // The disk can start on a large file while the rest is copied, which shortens Sync.
    if (bytes.size() > kChunk) sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
    if (written < 0 && errno != EINTR) {
      const int cause = errno;
      std::ignore = ftruncate(descriptor_, end);
      errno = cause;
      Fail();
    }
    if (written > 0) bytes.remove_prefix(written);
  }
}

void OutputFile::Sync() {
  if (fsync(descriptor_) != 0) Fail();
}

void OutputFile::Fail() const {
  const int error = errno;
  throw RunError(WithErrno("cannot write " + path_.string(), error));
}

void MakeFolder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw RunError("cannot make the folder " + path.string() + ": " + error.message());
}

void WriteAtomically(const std::filesystem::path& path, std::string_view bytes) {
  WriteAtomically(path, std::vector{bytes});
}

void WriteAtomically(const std::filesystem::path& path,
                     const std::vector<std::string_view>& pieces) {
  Replace(path, pieces, OutputFile::Readers::kByUmask);
}

void WritePrivately(const std::filesystem::path& path, std::string_view bytes) {
  Replace(path, {bytes}, OutputFile::Readers::kOwner);
}

}  // namespace hogpen
