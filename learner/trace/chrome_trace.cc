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

constexpr int kTraceFormat = 1;
constexpr std::array kWorkNames = {"kernel", "copy", "fill"};  // Indexed by gpu::WorkKind.

using OrderedJson = nlohmann::ordered_json;

// Names need not be UTF-8.
std::string DumpEvent(const OrderedJson& json) {
  return json.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

// Viewers group tracks by "process" and "thread", which here are only numbers.
struct TrackId {
  int process = 0;
  int thread = 0;
};

// Events are compressed as they come, since a tree of them all would take a hundred times the room.
class EventWriter {
 public:
  explicit EventWriter(int64_t origin) : origin_(origin) { file_.Append(Frame({}, 0).first); }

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

  void AddSpan(TrackId track, std::string_view category, std::string_view name, Period period,
               int64_t bytes = 0) {
    span_["pid"] = track.process;
    span_["tid"] = track.thread;
    span_["name"] = name;
    span_["cat"] = category;
    span_["ts"] = Microseconds(period.begin - origin_);
    span_["dur"] = Microseconds(period.end - period.begin);
    span_.erase("args");
    if (bytes > 0) span_["args"]["bytes"] = bytes;
    Add(span_);
  }

  std::string Finish(const std::vector<std::string>& notes, int64_t dropped) {
    for (const std::string& note : notes) {
      // Viewers do not show otherData.
      OrderedJson event = Event("i", AddTrack(AddProcess("note: " + note), "note"), note);
      event.update({{"s", "t"}, {"cat", "note"}, {"ts", 0}});
      Add(event);
    }
    file_.Append(Frame(notes, dropped).second);
    return file_.Finish();
  }

 private:
  // The document's text before its events, and after them.
  static std::pair<std::string, std::string> Frame(const std::vector<std::string>& notes,
                                                   int64_t dropped) {
    const std::string text = DumpEvent(
        {{"traceEvents", OrderedJson::array()},
         {"displayTimeUnit", "ns"},
         {"otherData", {{"format", kTraceFormat}, {"dropped", dropped}, {"notes", notes}}}});
    const size_t events = text.find(']');
    return {text.substr(0, events), text.substr(events)};
  }

  // A double keeps every nanosecond of the first weeks, so rounding makes no neighbours overlap.
  static double Microseconds(int64_t nanoseconds) {
    return static_cast<double>(nanoseconds) / 1000;
  }

  static OrderedJson Event(const char* phase, TrackId track, std::string_view name) {
    OrderedJson event;
    event["ph"] = phase;
    event["pid"] = track.process;
    event["tid"] = track.thread;
    event["name"] = name;
    return event;
  }

  void AddName(std::string_view what, TrackId track, const std::string& name) {
    OrderedJson event = Event("M", track, what);
    event["args"]["name"] = name;
    Add(event);
  }

  void Add(const OrderedJson& event) {
    file_.Append(std::exchange(separator_, ",\n"));
    file_.Append(DumpEvent(event));
  }

  int64_t origin_;
  GzipWriter file_;
  OrderedJson span_ = {{"ph", "X"}};  // Filled anew for each of up to millions.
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
  for (const Timeline::Span& span : timeline.Spans()) {
    writer.AddSpan(tracks.at(span.row), "activity",
                   kActivityNames.at(static_cast<size_t>(span.activity)), span.period);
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
    if (!names.contains(span.name)) names[span.name] = gpu.Name(span);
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
