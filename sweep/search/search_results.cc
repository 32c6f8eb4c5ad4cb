#include "sweep/search/search_results.h"

#include <algorithm>
#include <cmath>

#include "common/files/input_file.h"
#include "sweep/stored_json.h"

namespace hogpen {
namespace {

using Json = StoredJson;

constexpr double kFellShort = -1e9;

Json WriteTrials(const SearchResults& results, const std::vector<Trial>& trials) {
  Json written = Json::array();
  for (const Trial& trial : trials) {
    Json runs = Json::array();
    for (const TrialRun& run : trial.runs) {
      runs.push_back({{"seed", run.seed},
                      {"folder", run.folder},
                      {"error", run.error},
                      {"mean_return", OrNull(run.mean_return)},
                      {"seconds_to_target", OrNull(run.seconds_to_target)},
                      {"wall_seconds", run.wall_seconds}});
    }
    written.push_back({{"number", trial.number},
                       {"status", trial.status},
                       {"settings", trial.settings},
                       {"figure", OrNull(results.Figure(trial))},
                       {"drawn", trial.drawn},
                       {"reports", trial.reports},
                       {"runs", runs}});
  }
  return written;
}

std::vector<Trial> ToTrials(const Json& list) {
  std::vector<Trial> trials;
  for (const Json& json : list) {
    Trial& trial =
        trials.emplace_back(Trial{.number = json.at("number"), .status = json.at("status")});
    json.at("settings").get_to(trial.settings);
    json.at("drawn").get_to(trial.drawn);
    json.at("reports").get_to(trial.reports);
    for (const Json& run : json.at("runs")) {
      trial.runs.push_back({run.at("seed"), run.at("folder"), run.at("error"),
                            NumberAt(run, "/mean_return"), NumberAt(run, "/seconds_to_target"),
                            run.at("wall_seconds")});
    }
  }
  return trials;
}

}  // namespace

double SearchResults::Score(const Trial& trial) const {
  double sum = 0;
  for (const TrialRun& run : trial.runs) {
    if (!run.error.empty()) return -INFINITY;
    if (!target) {
      sum += run.mean_return.value_or(-INFINITY);
    } else if (run.seconds_to_target) {
      sum -= *run.seconds_to_target;
    } else {
      // Between 1 and 2 times that, so that Optuna can find its way while no trial reaches the
      // target.
      const double short_by =
          (*target - run.mean_return.value_or(-INFINITY)) / (1 + std::abs(*target));
      sum += kFellShort * (2 - (1 / (1 + short_by)));
    }
  }
  return trial.runs.empty() ? -INFINITY : sum / static_cast<double>(trial.runs.size());
}

std::optional<double> SearchResults::Figure(const Trial& trial) const {
  const auto has = [&](const TrialRun& run) {
    return target ? run.seconds_to_target : run.mean_return;
  };
  if (!std::ranges::all_of(trial.runs, [&](const TrialRun& run) { return has(run).has_value(); }) ||
      !std::isfinite(Score(trial)))
    return std::nullopt;
  return target ? -Score(trial) : Score(trial);
}

std::vector<const Trial*> SearchResults::Leaders() const {
  std::vector<const Trial*> leaders;
  for (const Trial& trial : trials) {
    if (trial.status == "finished") leaders.push_back(&trial);
  }
  std::ranges::stable_sort(leaders, {}, [&](const Trial* trial) { return -Score(*trial); });
  return leaders;
}

std::string ToJson(const SearchResults& results) {
  const Json json = {{"format", kStoredFormat},
                     {"source", results.source},
                     {"env", results.env},
                     {"config", results.config},
                     {"space", Json::parse(results.space)},
                     {"goal", results.goal},
                     {"target", OrNull(results.target)},
                     {"seeds", results.seeds},
                     {"planned", results.planned},
                     {"winner", results.winner ? Json(*results.winner) : Json()},
                     {"confirmations", WriteTrials(results, results.confirmations)},
                     {"trials", WriteTrials(results, results.trials)}};
  // Paths and error messages need not be UTF-8.
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string ToJson(const SearchResults& results, const Trial& trial) {
  const Json json = {{"format", kStoredFormat}, {"trials", WriteTrials(results, {trial})}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Trial ParseTrial(const std::string& text, const std::string& source) {
  return ParseStored(text, source,
                     [](const Json& json) { return ToTrials(json.at("trials")).at(0); });
}

SearchResults ReadSearchResults(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / kSearchFile;
  return ParseStored(ReadText(file), file, [](const Json& json) {
    SearchResults results{.source = json.at("source"),
                          .env = json.at("env"),
                          .config = json.at("config"),
                          .space = json.at("space").dump(),
                          .goal = json.at("goal"),
                          .target = NumberAt(json, "/target"),
                          .seeds = json.at("seeds"),
                          .planned = json.at("planned"),
                          .trials = ToTrials(json.at("trials")),
                          .confirmations = ToTrials(json.at("confirmations"))};
    if (!json.at("winner").is_null()) results.winner = json.at("winner").get<int>();
    return results;
  });
}

}  // namespace hogpen
