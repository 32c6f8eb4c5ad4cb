#include "sweep/search/study.h"

#include <nlohmann/json.hpp>

#include "sweep/library_worker.h"

namespace hogpen {

std::string_view SearchWorkerArchive();  // Generated from worker/.

namespace {

using nlohmann::json;

// A message has a number for each key at most.
constexpr size_t kMessageBytes = 1 << 16;

}  // namespace

Study::Study(const SearchResults& so_far, int64_t seed) : memory_(kMessageBytes) {
  // With the same seed, a launch would draw the first trials of the one before again.
  const json setup = {
      {"space", json::parse(so_far.space)},
      {"seed", static_cast<uint32_t>((seed % 100'000 * 10'007) + std::ssize(so_far.trials))},
      {"first_report", so_far.target ? 2 : 1}};
  worker_ = StartLibraryWorker(
      {.archive = SearchWorkerArchive(), .name = "hogpen-optuna", .subject = "Optuna"}, "a search",
      setup.dump(), memory_.file());
  for (const Trial& trial : so_far.trials) {
    Ask(trial);
    for (const auto& [step, score] : trial.reports) Report(trial, step, score);
    Tell(trial, trial.status == "finished" ? std::optional(so_far.Score(trial)) : std::nullopt);
  }
}

std::string Study::Call(const std::string& message) {
  const size_t size = message.copy(reinterpret_cast<char*>(memory_.bytes().data()), kMessageBytes);
  worker_->Request(static_cast<int32_t>(size));
  worker_->Finish();
  return std::string(worker_->reply());
}

std::map<std::string, double> Study::Ask(const Trial& trial) {
  return json::parse(Call(json{"ask", trial.number, trial.drawn}.dump()));
}

bool Study::Report(const Trial& trial, int step, double score) {
  return json::parse(Call(json{"report", trial.number, step, score}.dump()));
}

void Study::Tell(const Trial& trial, std::optional<double> score) {
  Call(json{"tell", trial.number, score ? json(*score) : json()}.dump());
}

}  // namespace hogpen
