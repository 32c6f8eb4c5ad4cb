#include "common/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "common/error.h"

namespace hogpen {

OutputFile::OutputFile(std::filesystem::path path)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) Fail();
}

OutputFile::~OutputFile() { close(descriptor_); }

void OutputFile::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) Fail();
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

void WriteAtomically(const std::filesystem::path& path, std::string_view bytes) {
  const std::filesystem::path partial = path.string() + ".partial";
  unlink(partial.c_str());
  try {
    OutputFile file(partial);
    file.Append(bytes);
    file.Sync();
    if (std::rename(partial.c_str(), path.c_str()) != 0) {
      throw RunError(WithErrno("cannot write " + path.string()));
    }
  } catch (const RunError&) {
    unlink(partial.c_str());
    throw;
  }
}

}  // namespace hogpen
