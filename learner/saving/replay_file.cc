#include "learner/saving/replay_file.h"

#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>

#include "common/error.h"
#include "common/files/output_file.h"
#include "learner/saving/run_files.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// The second adds a recurrent state to each entry, and the third hindsight. A replay is written in
// the first that can hold it.
constexpr int kReplayFormat = 3;
constexpr int64_t kHeaderBytes = 4096;
constexpr int64_t kChunkBytes = 4 << 20;

uint32_t Checksum(const void* data, size_t size, uint32_t so_far = 0) {
  return crc32_z(so_far, static_cast<const Bytef*>(data), size);
}

// Of all but the checksum's own bytes.
uint32_t EntryChecksum(const std::byte* entry, int64_t size) {
  constexpr size_t kAfter = offsetof(EntryHead, acted_at);
  return Checksum(entry + kAfter, size - kAfter, Checksum(entry, offsetof(EntryHead, checksum)));
}

Json ReplayHeader(const ReplayShape& shape, uint32_t meaning) {
  Json header = {{"format", shape.state_bytes > 0 ? 2 : 1},
                 {"lanes", shape.lanes},
                 {"capacity", shape.capacity},
                 {"stack", shape.stack},
                 {"frame_bytes", shape.frame_bytes},
                 {"action_bytes", shape.action_bytes},
                 {"mask_bytes", shape.mask_bytes},
                 {"meaning", meaning}};
  if (shape.state_bytes > 0) header["state_bytes"] = shape.state_bytes;
  if (shape.hindsight_bytes > 0)
    header.update({{"format", kReplayFormat}, {"hindsight_bytes", shape.hindsight_bytes}});
  return header;
}

int64_t PlaceOf(const ReplayShape& shape, int lane, int64_t number) {
  return kHeaderBytes +
         (((lane * shape.capacity) + (number % shape.capacity)) * shape.entry_bytes());
}

// Calls `each` with the newest `most` sound entries of a lane, oldest first. Returns whether those
// are all.
bool ReadLane(int file, const ReplayShape& shape, int lane, int64_t most,
              const std::function<void(int64_t, const std::byte*)>& each) {
  const int64_t size = shape.entry_bytes();
  const int64_t start = PlaceOf(shape, lane, 0);
  std::vector<std::byte> chunk(std::max<int64_t>(1, kChunkBytes / size) * size);
  const auto visit = [&](int64_t index, int64_t end, const auto& work) {
    while (index < end) {
      // A table that never filled is mostly a hole in the file.
      const int64_t data = lseek(file, start + (index * size), SEEK_DATA);
      if (data < 0) return;
      index = (data - start) / size;
      if (index >= end) return;
      const int64_t count =
          pread(file, chunk.data(), std::min(std::ssize(chunk), (end - index) * size),
                start + (index * size)) /
          size;
      if (count <= 0) return;
      for (int64_t i = 0; i < count; ++i, ++index) {
        const std::byte* const entry = &chunk[i * size];
        EntryHead head;
        std::memcpy(&head, entry, sizeof(head));
        if (head.number > 0 && head.number % shape.capacity == index &&
            head.checksum == EntryChecksum(entry, size))
          work(head.number, entry);
      }
    }
  };
  int64_t newest = 0;
  visit(0, shape.capacity,
        [&](int64_t number, const std::byte* /*entry*/) { newest = std::max(newest, number); });
  const int64_t first = std::max<int64_t>(1, newest - std::min(most, shape.capacity) + 1);
  for (int64_t number = first; number <= newest;) {
    const int64_t index = number % shape.capacity;
    const int64_t count = std::min(newest - number + 1, shape.capacity - index);
    visit(index, index + count, [&](int64_t found, const std::byte* entry) {
      if (found >= number && found < number + count) each(found, entry);
    });
    number += count;
  }
  return most >= std::min(newest, shape.capacity);
}

}  // namespace

ReplayFile::ReplayFile(const fs::path& folder, const Replay& replay, const std::string& meaning)
    : path_(folder / kCheckpointFolder / kReplayFile),
      replay_(replay),
      meaning_(Checksum(meaning.data(), meaning.size())),
      saved_(replay.shape().lanes) {}

ReplayFile::Loaded ReplayFile::Load(const fs::path& earlier) {
  aside_ = earlier / kReplayFile;
  if (fs::exists(aside_)) return {.note = "the saved replay is of other settings"};
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(path_.c_str(), "rbe"),
                                                               &std::fclose);
  if (!stream) return {.note = "no replay was saved"};
  const int file = fileno(stream.get());
  std::string text(kHeaderBytes, ' ');
  if (pread(file, text.data(), kHeaderBytes, 0) < 0)
    return {.note = WithErrno("cannot read " + path_.string())};
  const Json header = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  const auto count = [&](const char* name) {
    return header.is_object() && header.contains(name) && header[name].is_number_integer()
               ? header[name].get<int64_t>()
               : 0;
  };
  if (count("format") > kReplayFormat) throw UsageError(path_.string() + " needs a newer hogpen");
  const ReplayShape& own = replay_.shape();
  ReplayShape old = own;
  old.lanes = static_cast<int>(std::clamp<int64_t>(count("lanes"), 0, 1 << 30));
  old.capacity = count("capacity");
  if (old.lanes == 0 || old.capacity <= 0 || old.bytes() > 0x1p60)
    return {.note = path_.string() + " is damaged"};
  if (count("stack") != own.stack)
    return {.note = fmt::format("the saved replay has learn.replay.stack={}", count("stack"))};
  if ((count("hindsight_bytes") > 0) != (own.hindsight_bytes > 0))
    return {.note = "the saved replay has another learn.replay.hindsight"};
  if (header != ReplayHeader(old, meaning_))
    return {.note = "the saved replay has other observations or actions"};

  in_place_ = old == own;
  // With another number of lanes, the old ones follow each other, with a gap before each, and are
  // cut into new ones.
  const bool same_lanes = old.lanes == own.lanes;
  const int64_t most = same_lanes ? own.capacity : (own.lanes * own.capacity / old.lanes) - 1;
  bool whole = true;
  int64_t steps = 0;
  int64_t next = 0;
  for (int lane = 0; lane < old.lanes; ++lane) {
    std::optional<int64_t> shift;
    whole &= ReadLane(file, old, lane, most, [&](int64_t number, const std::byte* entry) {
      if (reinterpret_cast<const EntryHead*>(entry)->back > 0) ++steps;
      if (same_lanes) return replay_.Restore(lane, saved_[lane] = number, entry);
      if (!shift) shift = next - number;
      const int64_t place = number + *shift;
      replay_.Restore(static_cast<int>(place / own.capacity), (place % own.capacity) + 1, entry);
      next = place + 2;
    });
  }
  if (whole) aside_.clear();
  return {steps, fmt::format("the replay has {} saved steps", steps)};
}

void ReplayFile::Save() {
  if (in_place_ && fs::exists(path_)) return WriteNewEntries(path_);
  std::ranges::fill(saved_, 0);
  const fs::path partial = path_.string() + kPartialExtension;
  fs::remove(partial);
  std::string header = ReplayHeader(replay_.shape(), meaning_).dump();
  header.resize(kHeaderBytes, ' ');
  OutputFile(partial).Append(header);
  WriteNewEntries(partial);
  if (!aside_.empty() && fs::exists(path_)) fs::rename(path_, aside_);
  fs::rename(partial, path_);
  in_place_ = true;
}

void ReplayFile::WriteNewEntries(const fs::path& path) {
  const ReplayShape& shape = replay_.shape();
  const int64_t size = shape.entry_bytes();
  const int64_t most = std::max<int64_t>(1, kChunkBytes / size);
  std::vector<std::byte> chunk(most * size);
  std::fstream file(path, std::ios::binary | std::ios::in | std::ios::out);
  for (int lane = 0; lane < shape.lanes; ++lane) {
    const int64_t newest = replay_.newest(lane);
    for (int64_t first = std::max(saved_[lane] + 1, replay_.oldest(lane)); first <= newest;) {
      const int64_t count =
          std::min({most, newest - first + 1, shape.capacity - (first % shape.capacity)});
      for (int64_t i = 0; i < count; ++i) {
        std::byte* const entry = &chunk[i * size];
        if (!replay_.ReadEntry(lane, first + i, entry)) std::fill_n(entry, size, std::byte{});
        const uint32_t checksum = EntryChecksum(entry, size);
        std::memcpy(entry + offsetof(EntryHead, checksum), &checksum, sizeof(checksum));
      }
      file.seekp(PlaceOf(shape, lane, first))
          .write(reinterpret_cast<const char*>(chunk.data()), count * size);
      first += count;
    }
    if (!file.flush())
      throw RunError(WithErrno("cannot write " + path.string()) +
                     "; learn.replay.save=false would do without it");
    saved_[lane] = newest;
  }
  OutputFile(path, OutputFile::Existing::kContinue).Sync();
}

}  // namespace hogpen
