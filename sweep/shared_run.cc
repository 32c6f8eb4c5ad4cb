#include "sweep/shared_run.h"

#include <exception>

#include "common/clock.h"
#include "common/process/child_process.h"

namespace hogpen {

std::string DescribeEnding(int status) { return "the run " + DescribeExit(status); }

class SharedRun::Observer : public RunObserver {
 public:
  Observer(Line& line, std::mutex* turn) : line_(line), turn_(turn) {}

  bool WantsStop() override { return line_.cancelled; }
  void Ready() override {
    if (turn_ != nullptr) held_.emplace(*turn_);
    line_.began = Now();
  }
  void Saved(const RunResult& /*so_far*/) override { held_.reset(); }

 private:
  Line& line_;
  std::mutex* turn_;
  std::optional<std::scoped_lock<std::mutex>> held_;
};

double SharedRun::seconds() const {
  const double began = line_[0].began;
  return began > 0 ? Now() - began : 0;
}

void SharedRun::Attempt(const std::function<void()>& work) const {
  try {
    work();
  } catch (const std::exception& error) {
    End(error.what());
  }
}

void SharedRun::Train(const Plan& plan, const RunOptions& options, std::mutex* turn) const {
  Observer observer(line_[0], turn);
  Attempt([&] { Run(plan, folder_, observer, options); });
  End();
}

void SharedRun::End(const std::string& error) const {
  if (over()) return;
  Line& line = line_[0];
  line.error.at(error.copy(line.error.data(), line.error.size() - 1)) = 0;
  line.over = true;
}

}  // namespace hogpen
