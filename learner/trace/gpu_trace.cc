#include "learner/trace/gpu_trace.h"

#include <cxxabi.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <map>
#include <set>
#include <stop_token>
#include <thread>

#include "common/error.h"

namespace hogpen {
namespace {

constexpr int64_t kMaxNames = 65'536;
constexpr int64_t kMaxRefusals = 64;

// In nanoseconds.
constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kTracePoll = 2 * kMillisecond;
// Recording resumes this long before a late window, so that resuming does not show in it.
constexpr int64_t kLead = 500 * kMillisecond;
// For work that is in flight when recording ends.
constexpr int64_t kDrain = 50 * kMillisecond;
constexpr int64_t kPatience = 5000 * kMillisecond;

// Demangled, and without the return type, the parameters and anonymous namespaces.
std::string ReadableName(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  if (!demangled) return symbol;
  std::string name = demangled.get();
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (size_t at = name.find(kAnonymous); at != std::string::npos; at = name.find(kAnonymous)) {
    name.erase(at, kAnonymous.size());
  }
  if (name.starts_with("void ")) name.erase(0, name.find(' ') + 1);
  int depth = 0;
  for (size_t at = name.size(); name.ends_with(')') && at-- > 0;) {
    depth += static_cast<int>(name[at] == ')') - static_cast<int>(name[at] == '(');
    if (depth == 0) return name.substr(0, at);
  }
  return name;
}

}  // namespace

class GpuTrace::Recorder : public gpu::Scope {
 public:
  // CUPTI starts before the process has a context, so it sees each graph being made, and its own
  // set-up is part of the run's start-up.
  Recorder(const GpuTrace& trace, int process)
      : trace_(trace), timeline_(trace.timeline_), process_(process) {
    Try([this] { feed_ = trace_.profiler_.open_feed([this](const gpu::Work& w) { Add(w); }); });
    thread_ = std::jthread([this](const std::stop_token& stop) {
      ++trace_.shared_->recording;
      Follow(stop);
      --trace_.shared_->recording;
    });
  }

 private:
  void Try(const std::function<void()>& call) const {
    try {
      call();
    } catch (const RunError& error) {
      trace_.refusals_.Add(ToText(error.what()));
    }
  }

  void SetEnabled(bool enabled) {
    if (feed_) Try([&] { feed_->SetEnabled(enabled); });
  }

  // False if the run or the scope ends before `time`, which is asked for again at each poll.
  bool SleepUntil(const std::stop_token& stop, const std::function<int64_t()>& time) const {
    while (!stop.stop_requested() && !timeline_.stopped()) {
      const int64_t left = time() - NowNanoseconds();
      if (left <= 0) return true;
      std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(left, kTracePoll)));
    }
    return false;
  }

  void Follow(const std::stop_token& stop) {
    if (SleepUntil(stop, [&] { return timeline_.run().begin; }) &&
        timeline_.window().begin - NowNanoseconds() > 2 * kLead) {
      SetEnabled(false);
      if (!SleepUntil(stop, [&] { return timeline_.window().begin - kLead; })) return;
      SetEnabled(true);
    }
    if (SleepUntil(stop, [&] { return timeline_.window().begin; })) {
      trace_.profiler_.set_capturing(trace_.gpu_, true);
      SleepUntil(stop, [&] { return timeline_.window().end; });
      trace_.profiler_.set_capturing(trace_.gpu_, false);
    }
    if (!feed_) return;
    SetEnabled(false);
    std::this_thread::sleep_for(std::chrono::nanoseconds(kDrain));
    Try([&] { trace_.shared_->lost += feed_->Flush(); });
  }

  void Add(const gpu::Work& work) {
    // Work too short for the GPU's clock still happened.
    const Period period =
        timeline_.window().Within({work.begin, std::max(work.end, work.begin + 1)});
    if (period.empty()) return;
    auto name = names_.find(work.name);
    if (name == names_.end()) {
      const int64_t place = trace_.names_.Add(ToText(ReadableName(std::string(work.name))));
      name = names_.emplace(work.name, static_cast<int>(place)).first;
    }
    trace_.spans_.Add({period, work.bytes, process_, work.stream, name->second, work.kind});
  }

  const GpuTrace& trace_;
  const Timeline& timeline_;
  int process_;
  std::map<std::string, int, std::less<>> names_;
  std::unique_ptr<gpu::WorkFeed> feed_;  // Null if CUPTI refused.
  std::jthread thread_;
};

GpuTrace::GpuTrace(const Timeline& timeline, const gpu::Profiler& profiler, int gpu)
    : timeline_(timeline),
      profiler_(profiler),
      gpu_(gpu),
      names_(kMaxNames),
      refusals_(kMaxRefusals) {}

GpuTrace::Text GpuTrace::ToText(std::string_view text) {
  Text copy{};
  text.copy(copy.data(), copy.size() - 1);
  return copy;
}

std::unique_ptr<gpu::Scope> GpuTrace::Record(int process) const {
  return std::make_unique<Recorder>(*this, process);
}

void GpuTrace::AwaitRecords() const {
  // A process that was killed never counts itself out.
  const int64_t deadline = NowNanoseconds() + kPatience;
  while (shared_->recording > 0 && NowNanoseconds() < deadline) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(kTracePoll));
  }
}

std::string GpuTrace::Name(const Span& span) const {
  return span.name < 0 ? "unnamed" : names_[span.name].data();
}

std::vector<std::string> GpuTrace::Notes() const {
  std::set<std::string> notes;
  for (const Text& refusal : refusals_.Read()) {
    notes.insert(std::string("GPU tracks are missing. ") + refusal.data() +
                 ". It serves one profiler at a time, so it is not available under Nsight");
  }
  if (shared_->recording > 0) {
    notes.insert("GPU tracks are missing for a process that died or did not answer");
  }
  return {notes.begin(), notes.end()};
}

}  // namespace hogpen
