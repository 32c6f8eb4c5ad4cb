// From a `search` section to the configurations of its runs on this machine.
#ifndef HOGPEN_SWEEP_SEARCH_SEARCH_PLAN_H_
#define HOGPEN_SWEEP_SEARCH_SEARCH_PLAN_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/machine/machine.h"
#include "keys/config_reader.h"
#include "sweep/search/search_results.h"

namespace hogpen {

class SearchPlan {
 public:
  // It may fork, so make it before starting any thread. Throws UsageError if there is nothing to
  // search, or the configuration as given cannot run. If a release with other defaults ran
  // `first_trial`, the search keeps to that run's choices.
  SearchPlan(const ConfigFile& file, const std::optional<ConfigFile>& first_trial);

  const SearchSettings& settings() const { return search_; }
  const Config& resolved() const { return resolved_; }  // What a run without any setting is.
  int parallel() const { return parallel_; }
  bool timed() const { return timed_; }
  const Machine& machine() const { return machine_; }
  // Whether runs go to a GpuHost. Timed runs then take turns, whatever parallel() is.
  bool shares_gpu() const { return shares_gpu_; }
  const std::vector<std::string>& notes() const { return notes_; }
  SearchResults EmptyResults() const;
  // Empty if the trials of `held` are trials of this search.
  std::string DescribeDifference(const SearchResults& held) const;
  // In search.storage. Hosts whose trials mean the same find the same name.
  std::string StudyName() const;

  // Trial::settings, from Trial::drawn.
  std::map<std::string, std::string> SettingsOf(const std::map<std::string, double>& drawn) const;
  // As YAML: what the user gave with the trial's settings, and the same for one of its runs.
  std::string Best(const Trial& trial) const;
  std::string Request(const Trial& trial, int64_t seed, double report_seconds) const;

  // For a population, whose rounds count from 1. MemberOf throws UsageError if it cannot run.
  int64_t StepsAfterRound(int round) const;
  Config MemberOf(const std::map<std::string, std::string>& settings, int member, int round) const;

 private:
  void CheckPopulation() const;
  Config With(const Trial& trial) const;
  Config OnChosenDevice(Config config) const;
  Config ForRun(Config config) const;
  void HoldSuitedDefaults(const Config& resolved, const std::optional<ConfigFile>& first_trial);
  bool Searches(const std::string& start) const;

  Config given_;
  std::vector<Setting> suited_;  // The defaults that all trials share, whatever they try.
  std::vector<Setting> on_gpu_;  // If a run alone would be on the CPU: see GpuHost::TakeOver.
  SearchSettings search_;
  Config resolved_;
  std::optional<int> actors_;  // Of each run, if they share the cores.
  int parallel_ = 1;
  bool timed_ = false;
  bool shares_gpu_ = false;
  Machine machine_;
  std::vector<std::string> notes_;
};

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_SEARCH_SEARCH_PLAN_H_
