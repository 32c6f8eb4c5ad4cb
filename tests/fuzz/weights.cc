// Any bytes are refused as bad usage, or are weights, a model or a checkpoint that can be used.
#include <cstddef>
#include <cstdint>
#include <functional>

#include "common/error.h"
#include "learner/saving/checkpoint.h"
#include "models/files/safetensors.h"
#include "models/graph/description.h"

namespace hogpen {
namespace {

void Try(const std::function<void()>& read) {
  try {
    read();
  } catch (const UsageError&) {
    return;
  }
}

void Use(TensorFile file) {
  // A fuzzer cannot forge checksums, so a file without them is taken as sound.
  file.metadata["crc32"] = file.metadata["header_crc32"] = "";
  for (const Shape& shape : {Shape{4}, Shape{1, 24, 24}}) {
    Try([&] { ReadDescription(file, {.shape = shape}); });
  }
  Try([&] {
    StateOf(file).Sum();
    RestoreModel(file, {.target_every = 1}, SharedModel({{.shape = {4}}, {}, {{.outputs = 2}}}, 0));
  });
}

}  // namespace
}  // namespace hogpen

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hogpen::Try([&] {
    hogpen::Use(hogpen::ParseSafetensors({reinterpret_cast<const char*>(data), size}, "fuzz"));
  });
  return 0;
}
