// The copy of a user's header that a run keeps, so that its folder needs no other file.
#ifndef HOGPEN_ENVS_SOURCE_HEADER_COPY_H_
#define HOGPEN_ENVS_SOURCE_HEADER_COPY_H_

#include <filesystem>
#include <map>
#include <string>

namespace hogpen {

// Paths are relative to the run's folder, and start with "source-FINGERPRINT/". The fingerprint is
// of the code without its comments and layout, and a copy of a copy has the same one.
struct HeaderCopy {
  std::filesystem::path header;
  std::map<std::filesystem::path, std::string> files;  // With their text.
};

// Of `header`, whose path is absolute, and of the files that it includes in quotes, directly or
// not. They keep their places relative to each other.
HeaderCopy CopyOfHeader(const std::filesystem::path& header);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_SOURCE_HEADER_COPY_H_
