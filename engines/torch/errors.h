// Keeps LibTorch's exceptions, whose text holds a C++ backtrace, inside the module.
#ifndef HOGPEN_ENGINES_TORCH_ERRORS_H_
#define HOGPEN_ENGINES_TORCH_ERRORS_H_

#include <c10/util/Exception.h>

#include <string>

#include "common/error.h"

namespace hogpen {

// Calls `work`, turning whatever LibTorch throws into a RunError of one line.
template <typename Work>
auto WithShortErrors(const Work& work) {
  try {
    return work();
  } catch (const c10::OutOfMemoryError&) {
    throw RunError(
        "the GPU is out of memory; use fewer actors, smaller batches or a smaller model");
  } catch (const c10::Error& error) {
    const std::string text = error.what_without_backtrace();
    throw RunError("LibTorch: " + text.substr(0, text.find('\n')));
  }
}

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_TORCH_ERRORS_H_
