// The names under which a run's folder keeps the files that the run started from. They depend on
// the content, so a name that is looked up in the wrong folder cannot find another model.
#ifndef HOGPEN_MODELS_SHARED_COPY_NAMES_H_
#define HOGPEN_MODELS_SHARED_COPY_NAMES_H_

#include <string>
#include <string_view>

#include "models/files/safetensors.h"

namespace hogpen {

inline std::string ScriptName(std::string_view bytes) { return "module-" + Crc32(bytes) + ".pt"; }

inline std::string GraphFileName(std::string_view bytes) {
  return "module-" + Crc32(bytes) + ".safetensors";
}

inline std::string CodeName(std::string_view bytes) { return "code-" + Crc32(bytes) + ".json"; }

inline std::string WeightsName(std::string_view bytes) {
  return "initial-" + Crc32(bytes) + ".safetensors";
}

}  // namespace hogpen

#endif  // HOGPEN_MODELS_SHARED_COPY_NAMES_H_
