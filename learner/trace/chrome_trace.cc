#include "learner/trace/chrome_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <tuple>
#include <utility>

#include "learner/trace/gzip_writer.h"

namespace hogpen {
namespace {

constexpr int kFormat = 1;
constexpr std::array kWorkNames = {"kernel", "copy", "fill"};  // Indexed by gpu::WorkKind.

std::string Quote(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// Viewers group tracks by "process" and "thread", which here are only numbers.
struct TrackId {
  int process = 0;
  int thread = 0;
};

class EventWriter {
 public:
  explicit EventWriter(int64_t origin) : origin_(origin) { file_.Append(R"({"traceEvents":[)"); }

  int AddProcess(const std::string& name) {
    const int process = ++last_id_;
    AddName("process_name", {process, process}, name);
    return process;
  }

  TrackId AddTrack(int process, const std::string& name) {
    const TrackId track{process, ++last_id_};
    AddName("thread_name", track, name);
    return track;
  }

  void AddSpan(TrackId track, std::string_view category, std::string_view quoted_name,
               Period period, int64_t bytes = 0) {
    Add(fmt::format(R"({{"ph":"X","pid":{},"tid":{},"cat":"{}","name":{},"ts":{},"dur":{}{}}})",
                    track.process, track.thread, category, quoted_name,
                    Microseconds(period.begin - origin_), Microseconds(period.end - period.begin),
                    bytes > 0 ? fmt::format(R"(,"args":{{"bytes":{}}})", bytes) : ""));
  }

  std::string Finish(const std::vector<std::string>& notes, int64_t dropped) {
    std::string list;
    for (const std::string& note : notes) {
      // Viewers do not show otherData.
      const TrackId track = AddTrack(AddProcess("note: " + note), "note");
      Add(fmt::format(R"({{"ph":"i","s":"t","pid":{},"tid":{},"cat":"note","name":{},"ts":0}})",
                      track.process, track.thread, Quote(note)));
      list += (list.empty() ? "" : ",") + Quote(note);
    }
    file_.Append(fmt::format(
        R"(],"displayTimeUnit":"ns","otherData":{{"format":{},"dropped":{},"notes":[{}]}}}})",
        kFormat, dropped, list));
    return file_.Finish();
  }

 private:
  // Exact, so that rounding cannot make neighbours overlap.
  static std::string Microseconds(int64_t nanoseconds) {
    return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
  }

  void AddName(std::string_view what, TrackId track, const std::string& name) {
    Add(fmt::format(R"({{"ph":"M","pid":{},"tid":{},"name":"{}","args":{{"name":{}}}}})",
                    track.process, track.thread, what, Quote(name)));
  }

  void Add(const std::string& event) {
    file_.Append(std::exchange(separator_, ",\n"));
    file_.Append(event);
  }

  int64_t origin_;
  GzipWriter file_;
  const char* separator_ = "\n";
  int last_id_ = 0;
};

void AddHostTracks(const Timeline& timeline, EventWriter& writer) {
  const int actors = writer.AddProcess("actors");
  const int learner = writer.AddProcess("learner");
  std::vector<TrackId> tracks(timeline.rows());
  for (int row = 0; row < timeline.rows(); ++row) {
    tracks[row] =
        writer.AddTrack(row < timeline.actor_rows() ? actors : learner, timeline.Name(row));
  }
  std::array<std::string, kActivityNames.size()> names;
  std::ranges::transform(kActivityNames, names.begin(), Quote);
  for (const Timeline::Span& span : timeline.Spans()) {
    writer.AddSpan(tracks.at(span.row), "activity", names.at(static_cast<size_t>(span.activity)),
                   span.period);
  }
}

void AddGpuTracks(const GpuTrace& gpu, EventWriter& writer) {
  // A graph's branches, and kernels that launch early, overlap within one stream. Spans on a track
  // must not, so such a stream gets several.
  struct Lane {
    TrackId track;
    int64_t free_at = 0;
  };
  std::map<int, int> processes;
  std::map<std::pair<int, uint32_t>, std::vector<Lane>> streams;
  std::map<int, std::string> names;

  std::vector<GpuTrace::Span> spans = gpu.Spans();
  std::ranges::sort(spans, {}, [](const GpuTrace::Span& span) {
    return std::tuple(span.process, span.stream, span.period.begin);
  });
  for (const GpuTrace::Span& span : spans) {
    if (!processes.contains(span.process)) {
      processes[span.process] = writer.AddProcess(
          span.process == GpuTrace::kLearner ? "GPU"
                                             : fmt::format("GPU of actor {}", span.process));
    }
    std::vector<Lane>& lanes = streams[{span.process, span.stream}];
    auto lane = std::ranges::find_if(
        lanes, [&](const Lane& candidate) { return candidate.free_at <= span.period.begin; });
    if (lane == lanes.end()) {
      const std::string name = fmt::format("stream {}{}", span.stream,
                                           lanes.empty() ? "" : fmt::format(" +{}", lanes.size()));
      lane = lanes.insert(lane, {writer.AddTrack(processes[span.process], name)});
    }
    lane->free_at = span.period.end;
    if (!names.contains(span.name)) names[span.name] = Quote(gpu.Name(span));
    writer.AddSpan(lane->track, kWorkNames.at(static_cast<size_t>(span.kind)), names[span.name],
                   span.period, span.bytes);
  }
}

}  // namespace

ChromeTrace ToChromeTrace(const Timeline& timeline, const GpuTrace* gpu,
                          std::vector<std::string> notes) {
  EventWriter writer(timeline.run().begin);
  AddHostTracks(timeline, writer);
  int64_t dropped = timeline.dropped();
  if (gpu != nullptr) {
    AddGpuTracks(*gpu, writer);
    dropped += gpu->dropped();
    std::ranges::move(gpu->Notes(), std::back_inserter(notes));
  }
  if (timeline.run().empty()) {
    notes.emplace_back("The run ended before its actors started");
  } else if (timeline.window().empty()) {
    notes.emplace_back("The run ended before the trace began; lower trace.after");
  }
  if (dropped > 0) {
    notes.push_back(fmt::format("{} events did not fit; lower trace.seconds", dropped));
  }
  std::string gzipped = writer.Finish(notes, dropped);
  return {std::move(gzipped), std::move(notes)};
}

}  // namespace hogpen
