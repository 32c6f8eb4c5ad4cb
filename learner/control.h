// Changes to a run that is under way: takes its caller's requests, records them in the run's
// folder, and makes an earlier launch's again.
//
// The caller has the other end of a socket. A request is a line of JSON: {"set": KEY, "value":
// YAML} or {"call": NAME, "arguments": TEXT}. The reply is a line with {"error": TEXT}, or {}.
#ifndef HOGPEN_LEARNER_CONTROL_H_
#define HOGPEN_LEARNER_CONTROL_H_

#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "learner/planning/resolve.h"

namespace hogpen {

class Control {
 public:
  // Before the fork. It forgets the changes that were made after the run's `steps`. There is a
  // plan for each team that learns, and calls go to the first one's log.
  Control(std::vector<const Plan*> plans, const std::filesystem::path& folder, int64_t steps,
          std::optional<int> socket);
  Control(const Control&) = delete;
  Control& operator=(const Control&) = delete;
  // The caller then knows that no reply will come.
  ~Control();

  // Never blocks.
  void Serve(int64_t steps);

 private:
  // Throws UsageError.
  void Make(const nlohmann::json& change) const;
  void Conclude(const std::string& failure, int64_t steps);

  std::vector<const Plan*> plans_;
  const Plan& plan_;  // The first.
  std::filesystem::path file_;
  std::optional<int> socket_;
  std::string record_;
  std::string received_;
  std::optional<nlohmann::json> open_;  // The request that has yet to be answered.
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_CONTROL_H_
