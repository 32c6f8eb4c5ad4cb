#include "learner/run_folder.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "common/config_names.h"
#include "common/config_writer.h"
#include "common/error.h"
#include "models/state_dict.h"

namespace hogpen {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormat = 1;
constexpr const char* kConfig = "config.yaml";
constexpr const char* kMetrics = "metrics.jsonl";
constexpr const char* kModel = "model.safetensors";
constexpr const char* kResult = "result.json";
constexpr const char* kTrace = "trace.json.gz";

Json OrNull(const std::optional<double>& value) { return value ? Json(*value) : Json(); }

Json ToJson(const Evaluation& evaluation) {
  return {{"episodes", evaluation.episodes},
          {"mean_return", evaluation.mean_return},
          {"steps", evaluation.steps}};
}

Json Shares(const ActivitySeconds& seconds) {
  const double total = std::reduce(seconds.begin(), seconds.end());
  Json shares;
  for (size_t i = 0; total > 0 && i < seconds.size(); ++i) {
    shares[kActivityNames.at(i)] = seconds.at(i) / total;
  }
  return shares;
}

Json ToJson(const Bottleneck& bottleneck) {
  return {{"name", bottleneck.name}, {"share", bottleneck.share}, {"advice", bottleneck.advice}};
}

Json ToJson(const Limit& limit) {
  return {{"kind", limit.bus ? "bus" : "fma"},
          {"achieved", limit.achieved},
          {"peak", limit.peak},
          {"share", limit.share()}};
}

Json ToJson(const Plan& plan) {
  const Machine& machine = plan.machine;
  const DeviceSetting device = *plan.config.device;
  return {{"cpu", machine.cpu},
          {"cores", machine.cores},
          {"memory_bytes", machine.memory_bytes},
          {"kernel", machine.kernel},
          {"gpu", device.gpu ? Json(machine.gpus.at(device.index)) : Json()}};
}

// Error messages can hold paths, which need not be UTF-8.
std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

RunFolder::RunFolder(std::filesystem::path path, const Plan& plan)
    : path_(std::move(path)), plan_(plan) {
  std::error_code error;
  std::filesystem::create_directories(path_, error);
  if (error) {
    throw UsageError(fmt::format("cannot make the folder {}: {}; choose another with --out",
                                 path_.string(), error.message()));
  }
  for (const char* name : {"sweep.json", kConfig, kMetrics, kModel, kResult, kTrace}) {
    if (std::filesystem::exists(path_ / name, error)) {
      throw UsageError(fmt::format("{} already holds {}; choose another folder with --out",
                                   path_.string(), name));
    }
  }
  metrics_.emplace(path_ / kMetrics);
  WriteAtomically(path_ / kConfig, ToYaml(plan.config));
}

void RunFolder::AppendMetrics(const Sample& sample, std::span<const Evaluation> evaluations) {
  const Interval interval(last_sample_, sample);
  Json line = {{"format", kFormat},
               {"seconds", sample.seconds},
               {"steps", sample.totals.steps},
               {"steps_per_second", interval.steps_per_second},
               {"episodes", sample.totals.episodes},
               {"updates", sample.totals.updates},
               {"mean_return", OrNull(interval.mean_return)},
               {"loss", OrNull(interval.loss)},
               {"policy_lag", OrNull(interval.policy_lag)},
               {"evals", Json::array()}};
  for (const Evaluation& evaluation : evaluations) line["evals"].push_back(ToJson(evaluation));
  metrics_->Append(Dump(line, -1));
  last_sample_ = sample;
}

void RunFolder::WriteModel(std::span<const float> weights) const {
  TensorFile file;
  StoreTensors(plan_.architecture, weights, "", file);
  WriteAtomically(path_ / kModel, ToSafetensors(file));
}

void RunFolder::WriteTrace(std::string_view gzipped) const {
  WriteAtomically(path_ / kTrace, gzipped);
}

void RunFolder::WriteResult(const RunResult& result) const {
  const Config& config = plan_.config;
  const Totals& totals = result.end.totals;
  const Interval overall = result.Overall();
  Json actors = Json::array();
  for (const ActorResult& actor : result.actors) {
    actors.push_back({{"steps", actor.steps}, {"restarts", actor.restarts}});
  }
  const Json lag =
      overall.policy_lag ? Json{{"mean", *overall.policy_lag}, {"max", totals.lag_max}} : Json();
  const Json latency = result.latency ? Json{{"p50", result.latency->median * 1e6},
                                             {"p99", result.latency->p99 * 1e6}}
                                      : Json();
  Json learner_time = Json::object();
  for (const auto& [track, seconds] : result.time.learner) learner_time[track] = Shares(seconds);
  const Json json = {{"format", kFormat},
                     {"status", NameOf(result.status)},
                     {"reason", result.reason},
                     {"task", NameOf(config.task)},
                     {"steps", totals.steps},
                     {"seconds", result.end.seconds},
                     {"steps_per_second", overall.steps_per_second},
                     {"startup_seconds", result.startup_seconds},
                     {"engine", NameOf(*config.engine)},
                     {"engine_description", result.engine_description},
                     {"device", NameOf(*config.device)},
                     {"precision", NameOf(*config.precision)},
                     {"layout", NameOf(*config.actors.layout)},
                     {"actors", actors},
                     {"episodes", totals.episodes},
                     {"updates", totals.updates},
                     {"policy_lag", lag},
                     {"latency_us", latency},
                     {"bottleneck", result.bottleneck ? ToJson(*result.bottleneck) : Json()},
                     {"limit", result.limit ? ToJson(*result.limit) : Json()},
                     {"time", Shares(result.time.actors)},
                     {"learner_time", learner_time},
                     {"trace", config.trace.enabled ? Json{{"notes", result.trace_notes}} : Json()},
                     {"eval", result.eval ? ToJson(*result.eval) : Json()},
                     {"machine", ToJson(plan_)}};
  WriteAtomically(path_ / kResult, Dump(json, 2));
}

}  // namespace hogpen
