#include "learner/saving/run_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "common/config/config_names.h"
#include "common/config/pickled_env.h"
#include "common/credentials.h"
#include "common/error.h"
#include "keys/config_writer.h"
#include "learner/planning/initial_model.h"
#include "learner/saving/run_files.h"

namespace hogpen {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr int kFormat = 1;

OrderedJson OrNull(const std::optional<double>& value) {
  return value ? OrderedJson(*value) : OrderedJson();
}

OrderedJson ToJson(const Evaluation& evaluation) {
  OrderedJson json = {{"episodes", evaluation.episodes},
                      {"mean_return", evaluation.mean_return},
                      {"steps", evaluation.steps},
                      {"cut_short", evaluation.cut_short}};
  if (evaluation.periodic_return) json["periodic_return"] = *evaluation.periodic_return;
  if (!evaluation.info.all.empty()) json["info"] = evaluation.info.all;
  if (!evaluation.info.final.empty()) json["final_info"] = evaluation.info.final;
  if (!evaluation.figures.empty()) json["figures"] = evaluation.figures;
  evaluation.agents.AddTo(json);
  return json;
}

OrderedJson ReturnOf(const std::optional<RecentEpisodes>& recent) {
  return recent ? OrderedJson(recent->mean_return) : OrderedJson();
}

OrderedJson LengthOf(const std::optional<RecentEpisodes>& recent) {
  return recent ? OrderedJson(recent->mean_length) : OrderedJson();
}

OrderedJson Shares(const ActivitySeconds& seconds) {
  const double total = std::reduce(seconds.begin(), seconds.end());
  OrderedJson shares;
  for (size_t i = 0; total > 0 && i < seconds.size(); ++i) {
    shares[kActivityNames.at(i)] = seconds.at(i) / total;
  }
  return shares;
}

OrderedJson ToJson(const Bottleneck& bottleneck) {
  return {{"name", bottleneck.name}, {"share", bottleneck.share}, {"advice", bottleneck.advice}};
}

OrderedJson ToJson(const RanksResult& ranks) {
  return {{"count", ranks.averages},
          {"seconds", ranks.seconds},
          {"carrier", ranks.carrier.empty() ? OrderedJson() : OrderedJson(ranks.carrier)}};
}

OrderedJson ToJson(const Limit& limit) {
  return {{"kind", limit.bus ? "bus" : "fma"},
          {"achieved", limit.achieved},
          {"peak", limit.peak},
          {"share", limit.share()}};
}

OrderedJson ToJson(const Plan& plan) {
  const Machine& machine = plan.machine;
  const DeviceSetting device = *plan.config.device;
  return {{"cpu", machine.cpu},
          {"cores", machine.cores},
          {"memory_bytes", machine.memory_bytes},
          {"kernel", machine.kernel},
          {"gpu", device.gpu ? OrderedJson(machine.gpus.at(device.index)) : OrderedJson()}};
}

// Error messages can hold paths, which need not be UTF-8.
std::string Dump(const OrderedJson& json, int indent) {
  return json.dump(indent, ' ', false, OrderedJson::error_handler_t::replace) + "\n";
}

}  // namespace

RunFolder::RunFolder(std::filesystem::path path, const Plan& plan, const SharedModel* model,
                     bool resume)
    : path_(std::move(path)), plan_(plan), lock_(path_, "run") {
  const auto holds = [&](const char* name) { return std::filesystem::exists(path_ / name); };
  if (holds("sweep.json")) {
    throw UsageError(path_.string() + " already holds sweep.json" + kChooseAnotherFolder);
  }
  const bool learns = plan.config.task == TaskKind::kLearn;
  const std::array names = {kConfigFile,       kMetricsFile,    kModelFile,
                            kResultFile,       kTraceFile,      kBestFile,
                            kCheckpointFolder, kOpponentFolder, kTeamFolder};
  if (const auto* const held = std::ranges::find_if(names, holds); held != names.end()) {
    // A folder with only a config.yaml holds a user's own file, not a run.
    const bool resumable = learns && (holds(kMetricsFile) || holds(kCheckpointFolder));
    if (!resume || !resumable) {
      throw UsageError(fmt::format("{} already holds {}{}{}", path_.string(), *held,
                                   kChooseAnotherFolder, resumable ? ", or add --resume" : ""));
    }
    resumption_ = model != nullptr ? Resume(path_, KeptConfig(plan), *model)
                                   : ResumeTeams(path_, KeptConfig(plan));
  }
  last_sample_ = {resumption_.state.seconds, resumption_.state.Sum()};
  metrics_.emplace(path_ / kMetricsFile, OutputFile::Existing::kContinue);
  // Each team's own file has what was chosen for it.
  const Config kept = KeepModelFiles(plan, path_);
  const std::string settings = plan.teams.empty() ? ToRunYaml(kept) : GivenAsYaml(kept);
  WritePrivately(path_ / kConfigFile, settings);
  if (learns) WritePrivately(path_ / kLaunchedFile, settings);
  if (learns && plan.config.tensorboard) {
    tensorboard_.emplace(path_, resumption_.launch, last_sample_.totals.steps);
  }
}

EventFile::Scalars RunFolder::Statistics(const Interval& interval) const {
  EventFile::Scalars named;
  if (!interval.statistics) return named;
  for (const std::string& name : plan_.Statistics()) {
    named.emplace_back(name, interval.statistics->at(named.size()));
  }
  return named;
}

void RunFolder::AppendScalars(const Sample& sample, const Interval& interval,
                              const Events& events) {
  for (const Evaluation& evaluation : events.evaluations) AppendEvaluation(evaluation);
  const int64_t steps = sample.totals.steps;
  EventFile::Scalars scalars = {{"system/steps_per_second", interval.steps_per_second},
                                {"system/restarts", sample.totals.restarts}};
  if (const LoopPlan* const loop = plan_.loop.get(); loop != nullptr && plan_.teams.empty()) {
    // One that adapts is among the statistics.
    if (loop->batch.kl.desired == 0)
      scalars.emplace_back("train/learning_rate", loop->RateAt(steps));
    const Coefficients coefficients = loop->program.coefficients(steps);
    for (size_t i = 0; i < coefficients.size(); ++i) {
      if (const char* const name = loop->program.coefficient_names.at(i); name != nullptr)
        scalars.emplace_back(std::string("train/") + name, coefficients.at(i));
    }
  }
  if (interval.mean_return) scalars.emplace_back("return/train", *interval.mean_return);
  if (sample.recent) {
    scalars.emplace_back("return/train_100", sample.recent->mean_return);
    scalars.emplace_back("length/train_100", sample.recent->mean_length);
  }
  if (interval.loss) scalars.emplace_back("train/loss", *interval.loss);
  if (interval.policy_lag) scalars.emplace_back("train/policy_lag", *interval.policy_lag);
  for (const auto& [name, value] : Statistics(interval))
    scalars.emplace_back("train/" + name, value);
  for (const auto& [name, value] : interval.info) scalars.emplace_back("info/" + name, value);
  for (const auto& [name, value] : interval.final_info) {
    scalars.emplace_back("final_info/" + name, value);
  }
  tensorboard_->Append(steps, scalars);
}

void RunFolder::AddToCurve(const Sample& sample) {
  if (sample.recent)
    curve_.push_back({sample.seconds, {.steps = sample.totals.steps}, sample.recent});
}

void RunFolder::AppendMetrics(const Sample& sample, const Events& events) {
  const Interval interval(last_sample_, sample);
  OrderedJson line = {{"format", kFormat},
                      {"launch", resumption_.launch},
                      {"seconds", sample.seconds},
                      {"steps", sample.totals.steps},
                      {"steps_per_second", interval.steps_per_second},
                      {"episodes", sample.totals.episodes},
                      {"updates", sample.totals.updates},
                      {"mean_return", OrNull(interval.mean_return)},
                      {"mean_return_100", ReturnOf(sample.recent)},
                      {"mean_length_100", LengthOf(sample.recent)},
                      {"loss", OrNull(interval.loss)},
                      {"policy_lag", OrNull(interval.policy_lag)},
                      {"stats", OrderedJson::object()},
                      {"info", interval.info},
                      {"final_info", interval.final_info},
                      {"curve", OrderedJson::array()},
                      {"evals", OrderedJson::array()},
                      {"restarts", OrderedJson::array()}};
  for (const auto& [name, value] : Statistics(interval)) line["stats"][name] = value;
  for (const Sample& at : std::exchange(curve_, {})) {
    line["curve"].push_back({at.totals.steps, at.seconds, at.recent->mean_return});
  }
  for (const Evaluation& each : events.evaluations) line["evals"].push_back(ToJson(each));
  if (events.final) line["final_eval"] = ToJson(*events.final);
  for (const auto& [name, cause] : events.restarts) {
    line["restarts"].push_back({{"name", name}, {"cause", WithoutCredentials(cause)}});
  }
  metrics_->Append(Dump(line, -1));
  if (tensorboard_) AppendScalars(sample, interval, events);
  last_sample_ = sample;
}

void RunFolder::AppendEvaluation(const Evaluation& evaluation) {
  if (!tensorboard_) return;
  EventFile::Scalars scalars = evaluation.agents.Scalars();
  scalars.emplace_back("return/eval", evaluation.mean_return);
  for (const auto& [name, value] :
       evaluation.figures.empty() ? evaluation.info.final : evaluation.figures)
    scalars.emplace_back("eval/" + name, value);
  tensorboard_->Append(evaluation.steps, scalars);
}

void RunFolder::WriteModel(const TensorFile& file) const {
  WriteSafetensors(path_ / kModelFile, file);
}

void RunFolder::WriteTrace(std::string_view gzipped) const {
  WriteAtomically(path_ / kTraceFile, gzipped);
}

void RunFolder::WriteResult(const RunResult& result) const {
  const Config& config = plan_.config;
  const Totals& totals = result.end.totals;
  const Interval overall = result.Overall();
  const bool learns = config.task == TaskKind::kLearn;
  OrderedJson actors = OrderedJson::array();
  for (const ActorResult& actor : result.actors) {
    actors.push_back({{"steps", actor.steps}, {"restarts", actor.restarts}});
  }
  const OrderedJson lag = overall.policy_lag
                              ? OrderedJson{{"mean", *overall.policy_lag}, {"max", totals.lag_max}}
                              : OrderedJson();
  const OrderedJson latency = result.latency ? OrderedJson{{"p50", result.latency->median * 1e6},
                                                           {"p99", result.latency->p99 * 1e6}}
                                             : OrderedJson();
  OrderedJson learner_time = OrderedJson::object();
  for (const auto& [track, seconds] : result.time.learner) learner_time[track] = Shares(seconds);
  OrderedJson path = OrderedJson::object();
  for (const auto& [part, text] : plan_.Path()) path[part] = text;
  const OrderedJson json = {
      {"format", kFormat},
      {"status", NameOf(result.status)},
      {"reason", WithoutCredentials(result.reason)},
      {"task", NameOf(config.task)},
      {"env", learns ? OrderedJson(TitleOf(config.env)) : OrderedJson()},
      {"algorithm", learns ? OrderedJson(*config.learn.algorithm) : OrderedJson()},
      {"seed", config.seed},
      {"steps", totals.steps},
      {"seconds", result.end.seconds},
      {"steps_per_second", overall.steps_per_second},
      {"startup_seconds", result.startup_seconds},
      {"engine", NameOf(*config.engine)},
      {"engine_description", result.engine_description},
      {"device", NameOf(*config.device)},
      {"precision", NameOf(*config.precision)},
      {"layout", NameOf(*config.actors.layout)},
      {"path", path},
      {"actors", actors},
      {"ranks", config.rank.count},
      {"averaging", result.ranks ? ToJson(*result.ranks) : OrderedJson()},
      {"eval_restarts", result.eval_restarts},
      {"resumes", result.resumes},
      {"episodes", totals.episodes},
      {"mean_return_100", ReturnOf(result.end.recent)},
      {"mean_length_100", LengthOf(result.end.recent)},
      {"updates", totals.updates},
      {"policy_lag", lag},
      {"latency_us", latency},
      {"notes", result.cautions},
      {"bottleneck", result.bottleneck ? ToJson(*result.bottleneck) : OrderedJson()},
      {"limit", result.limit ? ToJson(*result.limit) : OrderedJson()},
      {"time", Shares(result.time.actors)},
      {"learner_time", learner_time},
      {"trace", config.trace.enabled ? OrderedJson{{"notes", result.trace_notes}} : OrderedJson()},
      {"eval", result.eval ? ToJson(*result.eval) : OrderedJson()},
      {"machine", ToJson(plan_)}};
  WriteAtomically(path_ / kResultFile, Dump(json, 2));
}

}  // namespace hogpen
