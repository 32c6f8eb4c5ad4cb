#include "learner/recorder.h"

#include <utility>

namespace hogpen {

Recorder::Recorder(RunObserver& observer, RunFolder* folder, const RunState& start,
                   double report_seconds)
    : observer_(observer),
      folder_(folder),
      report_seconds_(report_seconds),
      reported_at_(start.seconds),
      history_({start.seconds, start.Sum()}) {}

void Recorder::Restarted(const Restart& restart) {
  observer_.Restarted(unreported_.restarts.emplace_back(restart));
}

void Recorder::Evaluated(const Evaluation& evaluation) {
  observer_.Evaluated(unreported_.evaluations.emplace_back(evaluation));
}

void Recorder::Progressed(const Sample& sample) {
  observer_.Progressed(sample);
  if (history_.Add(sample) && folder_ != nullptr) folder_->AddToCurve(sample);
  if (folder_ == nullptr || sample.seconds < reported_at_ + report_seconds_) return;
  reported_at_ = sample.seconds;
  folder_->AppendMetrics(sample, std::exchange(unreported_, {}));
}

History Recorder::HistoryUpTo(const Sample& end) const {
  History whole = history_;
  whole.Add(end, /*last=*/true);
  return whole;
}

void Recorder::Ended(const RunResult& result) {
  unreported_.final = result.eval;
  folder_->AppendMetrics(result.end, unreported_);
  if (result.eval) folder_->AppendEvaluation(*result.eval);
}

}  // namespace hogpen
