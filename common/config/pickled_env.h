// The names of environments whose code a run keeps: "gym:FOLDER/TITLE-FINGERPRINT.pkl" for one that
// hogpen.train has pickled, and "source:source-FINGERPRINT/FILE" for the copy of a header.
#ifndef HOGPEN_COMMON_CONFIG_PICKLED_ENV_H_
#define HOGPEN_COMMON_CONFIG_PICKLED_ENV_H_

#include <filesystem>
#include <optional>
#include <string>

#include "common/config/yaml_value.h"

namespace hogpen {

// Empty if `env` is of another kind. "gym:MODULE:NAME" may end in .pkl too, but is no path.
inline std::optional<std::filesystem::path> PickleOf(const std::string& env) {
  if (!LowerCase(env).starts_with("gym:") || !env.ends_with(".pkl")) return std::nullopt;
  std::filesystem::path file = env.substr(4);
  if (file.filename().string().find(':') != std::string::npos) return std::nullopt;
  return file;
}

// The same for learn.demonstrations.source, which is then the file's path.
inline std::optional<std::filesystem::path> PickledTeacher(
    const std::optional<std::string>& source) {
  return source ? PickleOf("gym:" + *source) : std::nullopt;
}

inline constexpr const char* kHeaderCopyPrefix = "source-";

// Empty if `env` is of another kind.
inline std::optional<std::filesystem::path> HeaderOf(const std::string& env) {
  if (!LowerCase(env).starts_with("source:")) return std::nullopt;
  return env.substr(env.find(':') + 1);
}

// As a run's config.yaml does.
inline bool NamesHeaderCopy(const std::string& env) {
  return HeaderOf(env).value_or("").string().starts_with(kHeaderCopyPrefix);
}

// For people: a kept one without its folder and fingerprint, and any other as it is.
inline std::string TitleOf(const std::string& env) {
  if (NamesHeaderCopy(env)) return "source:" + HeaderOf(env)->filename().string();
  const std::optional<std::filesystem::path> file = PickleOf(env);
  if (!file) return env;
  const std::string stem = file->stem();
  return stem.substr(0, stem.rfind('-'));
}

// Whether they are pickles or headers of one name, whose code may differ.
inline bool AreVersionsOfOne(const std::string& a, const std::string& b) {
  if (HeaderOf(a) && HeaderOf(b)) return HeaderOf(a)->filename() == HeaderOf(b)->filename();
  return PickleOf(a) && PickleOf(b) && TitleOf(a) == TitleOf(b);
}

}  // namespace hogpen

#endif  // HOGPEN_COMMON_CONFIG_PICKLED_ENV_H_
