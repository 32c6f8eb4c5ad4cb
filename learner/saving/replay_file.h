// A replay on disk, as checkpoints/replay.bin. docs/checkpoints.md gives the format.
//
// It is the table's own entries, each with a checksum. A save rewrites only the new ones, in place,
// while actors go on. So a kill or a damaged block costs the entries that it hits, and no others.
#ifndef HOGPEN_LEARNER_SAVING_REPLAY_FILE_H_
#define HOGPEN_LEARNER_SAVING_REPLAY_FILE_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "engines/replay/replay.h"

namespace hogpen {

class ReplayFile {
 public:
  struct Loaded {
    int64_t steps = 0;
    std::string note;
  };

  // `replay` outlives it. Steps fit another replay only if their `meaning` is the same.
  ReplayFile(const std::filesystem::path& folder, const Replay& replay, const std::string& meaning);

  // Into the replay, which is empty. That may have another size, and other lanes. A file that it
  // cannot take whole goes to the folder `earlier` when it is replaced.
  Loaded Load(const std::filesystem::path& earlier);
  // Throws RunError if it cannot be written.
  void Save();

 private:
  void WriteNewEntries(const std::filesystem::path& path);

  std::filesystem::path path_;
  std::filesystem::path aside_;  // Unless it is empty, where the file goes instead of being lost.
  const Replay& replay_;
  uint32_t meaning_;
  bool in_place_ = false;       // Whether the file is this replay's.
  std::vector<int64_t> saved_;  // The newest entry that it has of each lane.
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_SAVING_REPLAY_FILE_H_
