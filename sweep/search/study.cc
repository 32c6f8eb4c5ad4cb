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

std::string DescribeStorageProblem(const std::string& storage, const char* verb, const json& answer,
                                   const std::string& advice) {
  return WithoutCredentials(fmt::format("search.storage: cannot {} {}: {}{}", verb, storage,
                                        answer.at("problem").get<std::string>(), advice),
                            CredentialsIn(storage));
}

}  // namespace

Study::Study(const SearchPlan& plan, const SearchResults& so_far)
    : storage_(plan.settings().storage), memory_(kMessageBytes) {
  // With the same seed, a launch would draw the first trials of the one before again.
  const auto seed =
      static_cast<uint32_t>((plan.resolved().seed % 100'000 * 10'007) + std::ssize(so_far.trials));
  const json setup = {{"space", json::parse(so_far.space)},
                      {"seed", storage_ ? json() : json(seed)},
                      {"first_report", so_far.target ? 2 : 1}};
  worker_ = StartLibraryWorker(
      {.archive = SearchWorkerArchive(), .name = "hogpen-optuna", .subject = "Optuna"}, "a search",
      setup.dump(), memory_.file());
  if (storage_) {
    const json answer = Exchange({"join", *storage_, plan.StudyName()});
    if (!answer.contains("problem")) return;
    const bool is_url = storage_->find("://") != std::string::npos;
    throw UsageError(
        DescribeStorageProblem(*storage_, "open", answer,
                               is_url ? "" : "; for a SQLite file, write sqlite:///" + *storage_));
  }
  for (const Trial& trial : so_far.trials) {
    last_number_ = std::max(last_number_, trial.number);
    Call({"ask", trial.number, trial.drawn});
    for (const auto& [step, score] : trial.reports) Report(trial, step, score);
    Tell(so_far, trial);
  }
}

json Study::Exchange(const json& message) {
  const size_t size =
      message.dump().copy(reinterpret_cast<char*>(memory_.bytes().data()), kMessageBytes);
  worker_->Request(static_cast<int32_t>(size));
  worker_->Finish();
  return json::parse(worker_->reply());
}

json Study::Call(const json& message) {
  const json answer = Exchange(message);
  if (!answer.contains("problem")) return answer.at("value");
  if (!storage_) throw RunError("Optuna failed: " + answer.at("problem").get<std::string>());
  throw RunError(DescribeStorageProblem(*storage_, "use", answer,
                                        "; repeat the command with the same --out to go on"));
}

Trial Study::Ask() {
  const json asked = Call({"ask", storage_ ? json() : json(++last_number_), json::object()});
  return {.number = asked.at(0), .drawn = asked.at(1)};
}

bool Study::Report(const Trial& trial, int step, double score) {
  return Call({"report", trial.number, step, score});
}

void Study::Tell(const SearchResults& results, const Trial& trial) {
  // Others read the storage, and settings and errors may hold credentials.
  Trial told = trial;
  told.settings.clear();
  for (TrialRun& run : told.runs) run.error = WithoutCredentials(run.error);
  const json score = trial.status == "finished" ? json(results.Score(trial)) : json();
  Call({"tell", trial.number, score, ToJson(results, told)});
}

void Study::Abandon() {
  if (storage_) Call(json::array({"abandon"}));
}

std::optional<Trial> Study::NextOfOthers() {
  const json found = storage_ ? Call(json::array({"next_of_others"})) : json();
  if (found.is_null()) return std::nullopt;
  return ParseTrial(found, "a trial in search.storage");
}

}  // namespace hogpen
