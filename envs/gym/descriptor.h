// Owns a file descriptor.
#ifndef HOGPEN_ENVS_GYM_DESCRIPTOR_H_
#define HOGPEN_ENVS_GYM_DESCRIPTOR_H_

#include <sys/mman.h>
#include <unistd.h>

#include <string_view>
#include <utility>

#include "common/error.h"

namespace hogpen {

class Descriptor {
 public:
  Descriptor() = default;
  // Takes a system call's result, and throws RunError if that is a failure.
  explicit Descriptor(int number) : number_(number) {
    if (number < 0) throw RunError(WithErrno("cannot open a descriptor for a Python worker"));
  }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }

 private:
  int number_ = -1;
};

// A file in memory, with no name in the file system, that starts with `content` and has zeros up to
// `size`.
inline Descriptor MemoryFile(std::string_view content, size_t size = 0) {
  Descriptor file(memfd_create("hogpen-gym", MFD_CLOEXEC));
  if (ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      pwrite(file.get(), content.data(), content.size(), 0) != std::ssize(content)) {
    throw RunError(WithErrno("cannot make memory to share with a Python worker"));
  }
  return file;
}

}  // namespace hogpen

#endif  // HOGPEN_ENVS_GYM_DESCRIPTOR_H_
