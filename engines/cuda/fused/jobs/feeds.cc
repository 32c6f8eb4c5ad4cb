#include "engines/cuda/fused/jobs/feeds.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "engines/cuda/fused/jobs/gathers.h"
#include "engines/cuda/fused/jobs/values.h"
#include "models/interface/input_spec.h"

namespace hogpen::fused {
namespace {

// The feed's own kernel has more loads in flight, which pays for longer rows.
constexpr int64_t kMostValuesInRegion = 2048;

// Whether each four are neighbours, and aligned.
bool HasLongRuns(const Offsets& sources) {
  for (size_t i = 0; i < sources.size(); ++i) {
    const int32_t first = sources[i / 4 * 4];
    if (first < 0 ? sources[i] >= 0
                  : first % 4 != 0 || sources[i] != first + static_cast<int>(i % 4))
      return false;
  }
  return sources.size() % 4 == 0;
}

// It starts at the least of the elements, from which they then count.
std::optional<Feed> Locate(const NetworkSpec& spec, Offsets& elements) {
  const int32_t most = std::ranges::max(elements);
  int32_t least = most;
  for (const int32_t element : elements) least = element < 0 ? least : std::min(least, element);
  int64_t first = 0;
  for (const InputRun& run : spec.architecture->input().Runs()) {
    if (most >= first + run.size) {
      first += run.size;
      continue;
    }
    if (least < first) break;
    const bool bytes = run.type == InputType::kUint8;
    Feed feed{.offset = run.offset + ((least - first) * (bytes ? 1 : 4)),
              .bytes = bytes,
              .scaling = {run.scale},
              .size = static_cast<int>(elements.size())};
    if (spec.means != nullptr && !bytes)
      feed.scaling = {1, spec.means + least, spec.factors + least, spec.clips};
    for (int32_t& element : elements) element -= element < 0 ? 0 : least;
    return feed;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Feed> FeedOf(const NetworkSpec& spec, const Offsets& elements,
                           gpu::DeviceArena& arena) {
  Offsets sources = elements;
  std::optional<Feed> feed = Locate(spec, sources);
  if (!feed) return feed;
  if ((feed->offset | spec.architecture->input().row_bytes()) % (feed->bytes ? 4 : 16) == 0 &&
      HasLongRuns(sources)) {
    feed->run = 4;
    for (size_t i = 0; i < sources.size(); i += 4) sources[i / 4] = sources[i];
    sources.resize(sources.size() / 4);
  }
  feed->sources = arena.Copy(sources);
  return feed;
}

std::optional<Job> FeedJob(const NetworkSpec& spec, const Offsets& elements, Array* result,
                           gpu::DeviceArena& arena) {
  Offsets sources = elements;
  const std::optional<Feed> located = Locate(spec, sources);
  if (!located) return std::nullopt;
  if (result->size <= kMostValuesInRegion && sources == Strided(result->size))
    return RunJob(*located, result);
  result->dense = true;
  const auto alone = [feed = *FeedOf(spec, elements, arena)](
                         const Job& job, const ArrayMemory& memory, Launches& stage) mutable {
    feed.result = memory(job.writes[0]);
    feed.result_stride = feed.size;
    stage.all.push_back(
        {[feed](const RowList& rows, cudaStream_t stream) { FeedRows(feed, rows, stream); }, true});
  };
  return Job{.kind = Job::kAlone, .writes = {result}, .alone = alone};
}

Job RunJob(const Feed& feed, Array* result) {
  const Scaling& scaling = feed.scaling;
  const std::string stored =
      fmt::format("ToFloat(reinterpret_cast<const {}*>(rows(row) + {})[place])",
                  feed.bytes ? "uint8_t" : "float", feed.offset);
  const std::string value =
      scaling.means == nullptr
          ? fmt::format("{} * {}", stored, Literal(scaling.scale))
          : fmt::format("Standardized({}, FloatAt({{0}}, place), FloatAt({{1}}, place), {})",
                        stored, scaling.clips);
  Job job =
      ComputedJob("Floats<1>{{" + value + "}}", 1, {}, {scaling.means, scaling.factors}, result, 4);
  job.takes_rows = true;
  return job;
}

}  // namespace hogpen::fused
