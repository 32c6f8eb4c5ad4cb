// Reads a user's model file, and tells its kind from its content.
#ifndef HOGPEN_MODELS_FILES_MODEL_FILE_H_
#define HOGPEN_MODELS_FILES_MODEL_FILE_H_

#include <filesystem>
#include <string>

namespace hogpen {

struct ModelFile {
  bool script = false;  // TorchScript, else safetensors.
  std::string bytes;
};

// Throws UsageError, saying what it is and what to do, if the file is of neither kind.
ModelFile ReadModelFile(const std::filesystem::path& path);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_FILES_MODEL_FILE_H_
