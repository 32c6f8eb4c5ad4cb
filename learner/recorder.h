// Tells an observer how a run is going, and keeps that for the run's folder.
#ifndef HOGPEN_LEARNER_RECORDER_H_
#define HOGPEN_LEARNER_RECORDER_H_

#include "learner/learner.h"
#include "learner/progress.h"
#include "learner/saving/run_folder.h"

namespace hogpen {

class Recorder {
 public:
  // `folder` is null for a rank that has none. It and `observer` outlive this.
  Recorder(RunObserver& observer, RunFolder* folder, const RunState& start, double report_seconds);

  void Restarted(const Restart& restart);
  void Evaluated(const Evaluation& evaluation);
  // Writes a line of metrics if one is due.
  void Progressed(const Sample& sample);

  // The launch's samples, and then `end`.
  History HistoryUpTo(const Sample& end) const;
  // Writes the last line of metrics. It needs a folder.
  void Ended(const RunResult& result);

 private:
  RunObserver& observer_;
  RunFolder* folder_;
  double report_seconds_;
  double reported_at_;
  History history_;
  Events unreported_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_RECORDER_H_
