#include "sweep/sweep_folder.h"

#include <algorithm>
#include <utility>

#include "common/error.h"
#include "common/files/output_file.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"
#include "sweep/results_csv.h"
#include "sweep/results_json.h"

namespace hogpen {
namespace {

// sweep.json is written again once each new sample's share of that is this many points and samples,
// or once the new samples have taken this long.
constexpr size_t kWrittenPerSample = 256;
constexpr double kLongestJournalSeconds = 60;

// A skipped point has no configuration.
bool SameSettings(const std::string& held, const std::string& planned) {
  if (held == planned || held.empty() || planned.empty()) return held == planned;
  const Config before = ParseConfig(held, "sweep.json");
  Config now = ParseConfig(planned, "the plan");
  now.origins.clear();  // What a newer hogpen writes out, no one has given it.
  return Changes(before, now).empty();
}

// Empty if samples of one are samples of the other.
std::string DescribeDifference(const SweepResults& held, const SweepResults& planned) {
  if (held.machine != planned.machine) return "the machine or its software differs";
  if (held.repeats != planned.repeats) return "sweep.repeats differs";
  if (held.seeds != planned.seeds) return "sweep.seeds differs";
  if (held.warmup_seconds != planned.warmup_seconds) return "sweep.warmup differs";
  if (held.points.size() != planned.points.size()) return "the number of points differs";
  for (size_t i = 0; i < held.points.size(); ++i) {
    const PointResult& one = held.points[i];
    const PointResult& other = planned.points[i];
    if (one.name != other.name || one.settings != other.settings ||
        !SameSettings(one.config, other.config)) {
      return "the settings of point " + std::to_string(i + 1) + " differ";
    }
  }
  return "";
}

}  // namespace

void RequireAbsent(const std::filesystem::path& folder, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::filesystem::exists(folder / name)) {
      throw UsageError(folder.string() + " already holds " + name + kChooseAnotherFolder);
    }
  }
}

std::vector<std::string> HeldConfigs(const std::filesystem::path& folder) {
  std::vector<std::string> configs;
  std::error_code unreadable;
  if (folder.empty() || !std::filesystem::exists(folder / "sweep.json", unreadable)) return configs;
  const SweepResults held = ReadSweepResults(folder);
  for (const PointResult& point : held.points) configs.push_back(point.config);
  return configs;
}

SweepFolder::SweepFolder(std::filesystem::path path)
    : path_(std::move(path)), lock_(path_, "sweep") {}

SweepResults SweepFolder::Resume(SweepResults planned) const {
  if (!std::filesystem::exists(path_ / "sweep.json")) {
    RequireAbsent(path_, {"sweep.csv", "samples", "metrics.jsonl", kJournalFile});
    return planned;
  }
  SweepResults held = ReadSweepResults(path_);
  // Through JSON, as `held` has been, which alters text that is not UTF-8.
  const std::string difference =
      DescribeDifference(held, ParseSweepResults(ToJson(planned), "the plan"));
  if (!difference.empty()) {
    throw UsageError(path_.string() + " holds a different sweep: " + difference +
                     kChooseAnotherFolder);
  }
  planned.parallel = std::max(planned.parallel, held.parallel);
  for (size_t i = 0; i < held.points.size(); ++i) {
    planned.points[i].samples = std::move(held.points[i].samples);
  }
  return planned;
}

void SweepFolder::Write(const SweepResults& results) {
  WritePrivately(path_ / "sweep.json", ToJson(results));
  WriteAtomically(path_ / "sweep.csv", ToCsv(results));
  std::filesystem::remove(path_ / kJournalFile);
  written_ = results.points.size();
  for (const PointResult& point : results.points) written_ += point.samples.size();
  journaled_ = 0;
  journaled_seconds_ = 0;
}

void SweepFolder::Add(const SweepResults& results, size_t point) {
  const SweepSample& sample = results.points[point].samples.back();
  // Always first, since a disk may have room for this and not for a second sweep.json.
  OutputFile journal(path_ / kJournalFile, OutputFile::Existing::kContinue);
  journal.Append(ToJournalLine(point, sample));
  journal.Sync();
  ++journaled_;
  journaled_seconds_ += sample.measurement.wall_seconds;
  if (journaled_ * kWrittenPerSample >= written_ || journaled_seconds_ >= kLongestJournalSeconds) {
    Write(results);
  }
}

}  // namespace hogpen
