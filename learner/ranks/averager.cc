#include "learner/ranks/averager.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <functional>
#include <string_view>

#include "common/clock.h"
#include "common/error.h"
#include "learner/ranks/agreement.h"
#include "learner/ranks/records.h"

namespace hogpen {
namespace {

// Between rounds: at most, so that a stop spreads soon; and while actors are told to start or stop.
constexpr double kLongestRest = 0.05;
constexpr double kShortRest = 0.002;

// A constant may be infinite, as in an attention mask.
float Change(float to, float from) { return to == from ? 0 : to - from; }

}  // namespace

struct Averager::Report {
  RankPhase phase;
  bool started;
  bool average_due;  // The first rank's counts, as clocks differ.
  RunStatus status;
  int signal;
  std::array<char, 248> reason;
  SyncExchange::Question question;
};

Averager::Averager(const Config& config, RankGroup& group, Engine& engine,
                   const Scoreboard& scoreboard, BatchReducer* reducer)
    : config_(config),
      group_(group),
      engine_(engine),
      scoreboard_(scoreboard),
      reducer_(reducer),
      sync_(reducer != nullptr ? &reducer->exchange() : nullptr),
      stream_(engine.device().MakeStream()) {
  const std::span<const float> weights = engine.model().weights(Weights::kOnline);
  average_.assign(weights.begin(), weights.end());
  ending_.ranks.emplace();
}

void Averager::Enter(RankPhase phase) {
  const std::scoped_lock lock(mutex_);
  if (phase <= phase_) return;
  phase_ = phase;
  bell().Ring();
}

void Averager::Enter(RankPhase phase, const RunResult& own) {
  {
    const std::scoped_lock lock(mutex_);
    own_ending_ = own;
  }
  Enter(phase);
}

void Averager::Serve() {
  while (true) {
    const std::vector<Report> reports = ExchangeReports();
    const auto [least, most] = std::ranges::minmax(reports, {}, &Report::phase);
    if (least.phase >= RankPhase::kReady && !all_ready_.exchange(true)) {
      group_.EndStartUp();
      scoreboard_.news().Ring();
    }
    signal_ = std::ranges::max(reports, {}, &Report::signal).signal;
    if (most.phase >= RankPhase::kStopping || least.phase >= RankPhase::kIdle) scoreboard_.Stop();

    // Before its start a rank may be capturing graphs, which needs the GPU to itself.
    const bool sound = std::ranges::all_of(reports, [](const Report& report) {
      return report.started && report.status != RunStatus::kFailed;
    });
    if (least.phase == RankPhase::kHalted) {
      if (sound) Average(/*last=*/true);
      // Of equals this is the first, and only a rank that reached a stop key has a reason.
      const auto worst = std::ranges::max_element(reports, {}, [](const Report& report) {
        return std::pair(report.status, report.reason[0] != '\0');
      });
      ending_.status = worst->status;
      ending_.signal = worst->signal;
      ending_.reason.assign(worst->reason.begin(), std::ranges::find(worst->reason, '\0'));
      if (worst->status == RunStatus::kFailed) {
        ending_.reason = fmt::format("rank {}: {}", worst - reports.begin(), ending_.reason);
      }
      return;
    }
    const bool working = sound && most.phase < RankPhase::kStopping;
    double rest = working || !all_ready_ ? kLongestRest : kShortRest;
    if (working && reducer_ != nullptr) {
      Answer(reports);
    } else if (working) {
      if (reports[0].average_due) Average(/*last=*/false);
      rest = std::min(rest, averaged_at_ + config_.ranks.average_seconds - Now());
    }
    Rest(rest, reports[config_.rank.index].phase, working && reducer_ != nullptr);
  }
}

std::vector<Averager::Report> Averager::ExchangeReports() {
  if (scoreboard_.stopping()) Enter(RankPhase::kStopping);
  Records<Report> own;
  {
    const std::scoped_lock lock(mutex_);
    own.header = {.phase = phase_,
                  .started = scoreboard_.started(),
                  .average_due = Now() >= averaged_at_ + config_.ranks.average_seconds,
                  .status = own_ending_.status,
                  .signal = own_ending_.signal};
    own_ending_.reason.copy(own.header.reason.data(), own.header.reason.size());
  }
  // Before the counters, so that those have every step that the question counts.
  if (sync_ != nullptr) own.header.question = sync_->Asked();
  for (const ActorRecord& record : scoreboard_.records()) own.actors.push_back(record.totals());

  std::vector<Report> reports;
  for (const std::string& message : group_.GatherAlike(own.Bytes())) {
    const auto [report, actors] = Records<Report>::From(message);
    const size_t rank = reports.size();
    for (size_t i = 0; std::cmp_not_equal(rank, config_.rank.index) && i < actors.size(); ++i) {
      scoreboard_.all_records()[(rank * actors.size()) + i].SetTotals(actors[i]);
    }
    reports.push_back(report);
  }
  return reports;
}

std::span<const float> Averager::CurrentWeights() {
  const std::span<float> weights = engine_.model().weights(Weights::kOnline);
  engine_.Download(weights);
  sent_.assign(weights.begin(), weights.end());
  return sent_;
}

void Averager::Average(bool last) {
  const std::unique_ptr<gpu::Scope> scope = stream_->Enter();
  const double start = Now();
  const std::span<float> floats = group_.floats();
  // Sending changes keeps what no rank has changed, such as a module's buffers, to the bit.
  std::ranges::transform(CurrentWeights(), average_, floats.begin(), Change);
  group_.Sum();
  if (!std::ranges::all_of(floats, [](float value) { return std::isfinite(value); })) {
    throw RunError("the average of the ranks' weights is not finite");
  }
  const auto count = static_cast<float>(config_.rank.count);
  for (size_t i = 0; i < floats.size(); ++i) {
    average_[i] += floats[i] / count;
    // As a difference, it leaves in place what actors have learned since the weights were sent.
    floats[i] = Change(average_[i], sent_[i]);
  }
  engine_.AddToWeights(floats);
  ShareNormalizers(group_, engine_.model());
  RanksResult& figures = *ending_.ranks;
  ++figures.averages;
  averaged_at_ = Now();
  figures.seconds += averaged_at_ - start;
  if (!last) return;
  // Each sum rounds less than the one before, and soon not at all.
  for (int pass = 0; pass < 8 && !std::ranges::equal(CurrentWeights(), average_); ++pass) {
    std::ranges::transform(average_, sent_, floats.begin(), Change);
    engine_.AddToWeights(floats);
  }
  const std::span<const float> weights = CurrentWeights();
  figures.fingerprint = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(weights.data()), weights.size_bytes()});
}

void Averager::Answer(std::span<const Report> reports) {
  std::vector<SyncExchange::Question> questions;
  for (const Report& report : reports) {
    if (report.question.topic == Topic::kNone && report.phase < RankPhase::kIdle) {
      if (reports[config_.rank.index].question.topic != Topic::kNone) ++beats_;
      return;
    }
    questions.push_back(report.question);
  }
  const std::unique_ptr<gpu::Scope> scope = stream_->Enter();
  reducer_->Settle(questions, *ending_.ranks);
}

void Averager::Rest(double seconds, RankPhase reported, bool answering) {
  const auto done = [&] {
    return phase_ != reported || (answering && sync_->Asked().topic != Topic::kNone);
  };
  for (const double end = Now() + seconds; !done() && Now() < end;) {
    bell().Wait(done, std::chrono::duration_cast<std::chrono::nanoseconds>(
                          std::chrono::duration<double>(std::max(0.0, end - Now()))));
  }
}

void Averager::Conclude(RunResult& result) const {
  result.ranks = ending_.ranks;
  if (result.status >= ending_.status && !result.reason.empty()) return;
  result.status = ending_.status;
  result.reason = ending_.reason;
  result.signal = ending_.signal;
}

}  // namespace hogpen
