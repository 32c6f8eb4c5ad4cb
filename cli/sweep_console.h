// Shows a sweep to a person: its size, its progress and a table of its points.
#ifndef HOGPEN_CLI_SWEEP_CONSOLE_H_
#define HOGPEN_CLI_SWEEP_CONSOLE_H_

#include <filesystem>
#include <string>

#include "sweep/sweep.h"

namespace hogpen {

// A line for each sample. On a terminal, a last line that is redrawn shows the one under way.
class SweepConsole : public SweepObserver {
 public:
  explicit SweepConsole(std::filesystem::path folder);

  void Starting(const SweepResults& results) override;
  void Measuring(const SweepResults& results, const SweepProgress& progress) override;
  void Measured(const SweepResults& results, const SweepProgress& progress) override;
  void Summarise(const SweepOutcome& outcome);

 private:
  std::filesystem::path folder_;
  bool terminal_;
  std::string shown_;
};

}  // namespace hogpen

#endif  // HOGPEN_CLI_SWEEP_CONSOLE_H_
