#include "actors/telemetry/timeline.h"

#include "common/error.h"

namespace hogpen {
namespace {

constexpr int kLearnerRows = 1024;
constexpr double kNanosecondsPerSecond = 1e9;

int64_t Nanoseconds(double seconds) {
  return static_cast<int64_t>(seconds * kNanosecondsPerSecond);
}

double ToSeconds(int64_t nanoseconds) {
  return static_cast<double>(nanoseconds) / kNanosecondsPerSecond;
}

}  // namespace

double Track::Switch(Activity activity) const {
  const int64_t now = NowNanoseconds();
  if (timeline_ != nullptr) timeline_->Switch(row_, activity, now);
  return ToSeconds(now);
}

Timeline::Timeline(int actors, int groups, const TraceSettings& trace,
                   const gpu::Profiler* profiler)
    : groups_(groups),
      actor_rows_(actors * groups),
      trace_(trace),
      profiler_(profiler),
      rows_(actor_rows_ + kLearnerRows),
      spans_(trace.enabled ? kMaxSpans : 0) {
  for (int row = 0; row < actor_rows_; ++row) {
    const std::string group = groups > 1 ? " group " + std::to_string(row % groups) : "";
    AddTrack("actor " + std::to_string(row / groups) + group);
  }
}

Track Timeline::AddTrack(std::string_view name) const {
  const int row = shared_->rows.fetch_add(1);
  if (row >= actor_rows_ + kLearnerRows) {
    throw RunError("the learner has more than " + std::to_string(kLearnerRows) + " tracks");
  }
  name.copy(rows_[row].name.data(), rows_[row].name.size() - 1);
  return {this, row};
}

int Timeline::rows() const { return std::min(shared_->rows.load(), actor_rows_ + kLearnerRows); }

void Timeline::Start() const { shared_->started_at.store(NowNanoseconds()); }
void Timeline::Stop() const { shared_->stopped_at.store(NowNanoseconds()); }

Period Timeline::run() const {
  return {shared_->started_at.load(std::memory_order_relaxed),
          shared_->stopped_at.load(std::memory_order_relaxed)};
}

Period Timeline::window() const {
  const Period whole = run();
  if (whole.begin == kNever) return whole;
  const int64_t begin = whole.begin + Nanoseconds(trace_.after);
  return whole.Within({begin, begin + Nanoseconds(trace_.seconds)});
}

void Timeline::Switch(int index, Activity activity, int64_t now) const {
  Row& row = rows_[index];
  const Activity ended = row.activity.get();
  if (ended == activity) return;
  const Period spent = run().Within({row.since.get(), now});
  if (ended != Activity::kFinished && !spent.empty()) {
    row.totals[static_cast<size_t>(ended)].Add(spent.end - spent.begin);
  }
  if (trace_.enabled) Trace(index, activity, now);
  row.since.Set(now);
  row.activity.Set(activity);
}

void Timeline::Trace(int index, Activity next, int64_t now) const {
  Row& row = rows_[index];
  const Period traced = window();
  const Span span{traced.Within({row.since.get(), now}), index, row.activity.get()};
  if (span.activity != Activity::kFinished && !span.period.empty()) spans_.Add(span);

  if (profiler_ == nullptr) return;
  if (row.in_range) profiler_->end_range(row.range);
  row.in_range = next != Activity::kFinished && traced.begin <= now && now < traced.end;
  if (row.in_range) row.range = profiler_->begin_range(kActivityNames[static_cast<size_t>(next)]);
}

ActivitySeconds Timeline::Seconds(int row) const {
  const Row& state = rows_[row];
  ActivitySeconds seconds{};
  for (size_t i = 0; i < seconds.size(); ++i) seconds[i] = ToSeconds(state.totals[i].get());
  const Activity last = state.activity.get();
  const Period rest = run().Within({state.since.get(), kNever});
  if (last != Activity::kFinished && !rest.empty()) {
    seconds[static_cast<size_t>(last)] += ToSeconds(rest.end - rest.begin);
  }
  return seconds;
}

std::vector<Timeline::Span> Timeline::Spans() const {
  std::vector<Span> spans = spans_.Read();
  for (int row = 0; row < rows(); ++row) {
    const Span last{window().Within({rows_[row].since.get(), kNever}), row,
                    rows_[row].activity.get()};
    if (last.activity != Activity::kFinished && !last.period.empty()) spans.push_back(last);
  }
  return spans;
}

}  // namespace hogpen
