// Owners of the descriptors and the memory that a Python worker shares.
#ifndef HOGPEN_COMMON_FILES_DESCRIPTOR_H_
#define HOGPEN_COMMON_FILES_DESCRIPTOR_H_

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <span>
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
  Descriptor file(memfd_create("hogpen-worker", MFD_CLOEXEC));
  if (ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      pwrite(file.get(), content.data(), content.size(), 0) != std::ssize(content)) {
    throw RunError(WithErrno("cannot make memory to share with a Python worker"));
  }
  return file;
}

// A memory file of zeros, mapped into this process.
class MappedFile {
 public:
  explicit MappedFile(size_t size) : MappedFile(MemoryFile(""), size) {}
  // It gives the file that size.
  MappedFile(Descriptor file, size_t size)
      : file_(std::move(file)),
        size_(size),
        data_(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0)) {
    if (data_ == MAP_FAILED || ftruncate(file_.get(), static_cast<off_t>(size)) != 0)
      throw RunError(WithErrno("cannot map a Python worker's memory"));
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() { munmap(data_, size_); }

  const Descriptor& file() const { return file_; }
  std::span<std::byte> bytes() const { return {static_cast<std::byte*>(data_), size_}; }

 private:
  Descriptor file_;
  size_t size_;
  void* data_;
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_FILES_DESCRIPTOR_H_
