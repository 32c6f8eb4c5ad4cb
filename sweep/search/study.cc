#include "sweep/search/study.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/credentials.h"
#include "common/error.h"
#include "sweep/library_worker.h"

namespace hogpen {

std::string_view SearchWorkerArchive();  // Generated from worker/.

namespace {

using nlohmann::json;

// A message has one trial at most.
constexpr size_t kMessageBytes = 1 << 22;

}  // namespace

Study::Study(const SearchPlan& plan, const SearchResults& so_far)
    : shared_(plan.settings().storage.has_value()), memory_(kMessageBytes) {
  // With the same seed, a launch would draw the first trials of the one before again.
  const auto seed =
      static_cast<uint32_t>((plan.resolved().seed % 100'000 * 10'007) + std::ssize(so_far.trials));
  const json setup = {{"space", json::parse(so_far.space)},
                      {"seed", shared_ ? json() : json(seed)},
                      {"first_report", so_far.target ? 2 : 1}};
  worker_ = StartLibraryWorker(
      {.archive = SearchWorkerArchive(), .name = "hogpen-optuna", .subject = "Optuna"}, "a search",
      setup.dump(), memory_.file());
  if (shared_) {
    const std::string& storage = *plan.settings().storage;
    const json problem = json::parse(Call(json{"join", storage, plan.StudyName()}.dump()));
    if (problem.is_null()) return;
    throw UsageError(WithoutCredentials(
        fmt::format("search.storage: cannot open {}: {}", storage, problem.get<std::string>()),
        CredentialsIn(storage)));
  }
  for (const Trial& trial : so_far.trials) {
    last_number_ = std::max(last_number_, trial.number);
    Call(json{"ask", trial.number, trial.drawn}.dump());
    for (const auto& [step, score] : trial.reports) Report(trial, step, score);
    Tell(so_far, trial);
  }
}

std::string Study::Call(const std::string& message) {
  const size_t size = message.copy(reinterpret_cast<char*>(memory_.bytes().data()), kMessageBytes);
  worker_->Request(static_cast<int32_t>(size));
  worker_->Finish();
  return std::string(worker_->reply());
}

Trial Study::Ask() {
  const json number = shared_ ? json() : json(++last_number_);
  const json asked = json::parse(Call(json{"ask", number, json::object()}.dump()));
  return {.number = asked.at(0), .drawn = asked.at(1)};
}

bool Study::Report(const Trial& trial, int step, double score) {
  return json::parse(Call(json{"report", trial.number, step, score}.dump()));
}

void Study::Tell(const SearchResults& results, const Trial& trial) {
  // Others read the storage, and settings and errors may hold credentials.
  Trial told = trial;
  told.settings.clear();
  for (TrialRun& run : told.runs) run.error = WithoutCredentials(run.error);
  const json score = trial.status == "finished" ? json(results.Score(trial)) : json();
  Call(json{"tell", trial.number, score, ToJson(results, told)}.dump());
}

void Study::Abandon() {
  if (shared_) Call(json::array({"abandon"}).dump());
}

std::optional<Trial> Study::NextOfOthers() {
  const json found = shared_ ? json::parse(Call(json::array({"next_of_others"}).dump())) : json();
  if (found.is_null()) return std::nullopt;
  return ParseTrial(found, "a trial in search.storage");
}

}  // namespace hogpen
