#include "sweep/report/run_groups.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <string>

#include "common/config/pickled_env.h"
#include "common/credentials.h"
#include "common/error.h"
#include "keys/choices.h"
#include "keys/config_keys.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"
#include "models/files/safetensors.h"
#include "sweep/results_json.h"
#include "sweep/run_curves.h"
#include "sweep/statistics.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;
using OrderedJson = nlohmann::ordered_json;
using Settings = std::map<std::string, std::string>;

constexpr size_t kMostPoints = 200;

struct SeedRun {
  std::string folder;
  int64_t seed = 0;
  Curves curves;
  std::optional<RunFigures> result;  // Empty while it is going, or if it was killed.
};

// By their settings.
using Groups = std::map<Settings, std::vector<SeedRun>>;

bool HoldsRun(const fs::path& folder) {
  std::error_code unreadable;
  return fs::exists(folder / "metrics.jsonl", unreadable) &&
         fs::exists(folder / "config.yaml", unreadable);
}

std::vector<fs::path> RunsIn(const fs::path& folder) {
  if (HoldsRun(folder)) return {folder};
  std::vector<fs::path> runs;
  std::error_code error;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::skip_permission_denied, error),
       end;
       entry != end; entry.increment(error)) {
    if (!HoldsRun(entry->path())) continue;
    runs.push_back(entry->path());
    entry.disable_recursion_pending();
  }
  std::ranges::sort(runs);
  return runs;
}

Settings SettingsOf(const Config& config, const fs::path& folder) {
  constexpr std::array<std::string_view, 9> kIncidental = {
      "format",      "seed",   "gym.path",   "report_seconds", "tensorboard",
      "checkpoint.", "trace.", "deadlines.", "restarts."};
  Settings settings;
  for (const Key& key : Keys()) {
    const auto names = [&](std::string_view start) { return key.path.starts_with(start); };
    if (key.applies(config) && std::ranges::none_of(kIncidental, names))
      settings[key.path] = WithoutCredentials(ValueOf(config, key.path));
  }
  // A module's file is named after its first weights too, which differ from seed to seed.
  if (const fs::path file = config.model ? config.model->file : "";
      file.extension() == ".safetensors" && fs::exists(folder / file)) {
    settings["model"] = "module " + Crc32(ReadSafetensors(folder / file).metadata["hogpen_model"]);
  }
  return settings;
}

SeedRun ReadRun(const fs::path& folder, int64_t seed) {
  SeedRun run{folder.string(), seed, ReadCurves(folder)};
  if (fs::exists(folder / "result.json")) run.result = ReadRunFigures(folder);
  if (run.result && run.result->eval_return) {
    const auto steps = static_cast<int64_t>(run.result->eval_steps.value_or(0));
    std::erase_if(run.curves.evaluation, [&](const CurvePoint& at) { return at.steps >= steps; });
    run.curves.evaluation.push_back({steps, run.result->seconds, *run.result->eval_return});
  }
  return run;
}

using Axis = double (*)(const CurvePoint&);

// A curve that has ended keeps its last value.
double ValueAt(const std::vector<CurvePoint>& curve, Axis axis, double x) {
  const auto after = std::ranges::upper_bound(curve, x, {}, axis);
  if (after == curve.begin()) return after->mean_return;
  const CurvePoint& before = *(after - 1);
  if (after == curve.end()) return before.mean_return;
  return std::lerp(before.mean_return, after->mean_return,
                   (x - axis(before)) / (axis(*after) - axis(before)));
}

// From where all the curves have begun to where the last one ends.
OrderedJson Average(const std::vector<SeedRun>& runs, std::vector<CurvePoint> Curves::* kind,
                    Axis axis) {
  std::vector<const std::vector<CurvePoint>*> curves;
  std::set<double> known;
  double start = 0;
  for (const SeedRun& run : runs) {
    if ((run.curves.*kind).empty()) continue;
    curves.push_back(&(run.curves.*kind));
    start = std::max(start, axis(curves.back()->front()));
    for (const CurvePoint& at : *curves.back()) known.insert(axis(at));
  }
  std::vector<double> grid(known.lower_bound(start), known.end());
  if (grid.size() > kMostPoints) {
    grid.resize(kMostPoints);
    for (size_t i = 0; i < kMostPoints; ++i)
      grid[i] = std::lerp(start, *known.rbegin(), static_cast<double>(i) / (kMostPoints - 1));
  }
  OrderedJson points = OrderedJson::array();
  std::vector<double> values(curves.size());
  for (const double x : grid) {
    std::ranges::transform(curves, values.begin(),
                           [&](auto* curve) { return ValueAt(*curve, axis, x); });
    const Band band = InterquartileMean(values);
    points.push_back({x, band.middle, band.low, band.high});
  }
  return points;
}

OrderedJson Describe(const std::vector<SeedRun>& runs, bool averages) {
  const Axis steps = [](const CurvePoint& at) { return static_cast<double>(at.steps); };
  const Axis seconds = [](const CurvePoint& at) { return at.seconds; };
  OrderedJson group = {{"runs", OrderedJson::array()}, {"final_return", nullptr}};
  for (const auto& [name, kind] :
       {std::pair{"training", &Curves::training}, {"evaluation", &Curves::evaluation}}) {
    if (!averages) break;
    group[name] = {{"steps", Average(runs, kind, steps)},
                   {"seconds", Average(runs, kind, seconds)}};
  }
  std::vector<double> finals;
  for (const SeedRun& run : runs) {
    OrderedJson& row = group["runs"].emplace_back(
        OrderedJson{{"folder", run.folder}, {"seed", run.seed}, {"status", "unfinished"}});
    for (const CurvePoint& at : averages ? std::vector<CurvePoint>() : run.curves.evaluation)
      row["evaluations"].push_back({at.steps, at.seconds, at.mean_return});
    if (!run.result) continue;
    row.update({{"status", run.result->status},
                {"steps", run.result->steps},
                {"seconds", run.result->seconds}});
    if (run.result->eval_return)
      row["final_return"] = finals.emplace_back(*run.result->eval_return);
  }
  if (finals.empty()) return group;
  const Band band = InterquartileMean(finals);
  group["final_return"] = {band.middle, band.low, band.high};
  return group;
}

std::string Lookup(const Settings& settings, const std::string& key) {
  return settings.contains(key) ? settings.at(key) : "";
}

// A key names the groups only if it tells apart some that those before it do not.
OrderedJson DescribeAll(const Groups& groups, bool averages) {
  std::vector<std::string> keys = {"learn.algorithm"};
  for (const Key& key : Keys()) keys.push_back(key.path);
  OrderedJson described = OrderedJson::array();
  for (const auto& [settings, runs] : groups) described.push_back(Describe(runs, averages));
  std::vector<std::string> labels(groups.size());
  for (const std::string& key : keys) {
    std::vector<std::string> longer;
    std::set<std::string> values;
    std::map<std::string, std::string> first_with;
    for (const auto& [settings, runs] : groups) {
      const std::string value = *values.insert(Lookup(settings, key)).first;
      // A fingerprint says nothing to people.
      if (key == "env" && (PickleOf(value) || NamesHeaderCopy(value))) {
        longer.push_back(labels[longer.size()] + " env as in " +
                         first_with.emplace(value, runs[0].folder).first->second);
        continue;
      }
      longer.push_back(labels[longer.size()] +
                       (value.empty() ? "" : fmt::format(" {}={}", key, value)));
    }
    if (values.size() == 1) continue;
    for (size_t i = 0; const auto& [settings, runs] : groups)
      described[i++]["settings"][key] = Lookup(settings, key);
    if (std::set(longer.begin(), longer.end()).size() >
        std::set(labels.begin(), labels.end()).size())
      labels = longer;
  }
  for (size_t i = 0; const auto& [settings, runs] : groups) {
    described[i]["label"] =
        labels[i].empty() ? Lookup(settings, "learn.algorithm") : labels[i].substr(1);
    ++i;
  }
  return described;
}

}  // namespace

OrderedJson GroupRuns(const std::vector<fs::path>& folders, bool averages) {
  std::map<std::string, Groups> by_environment;
  std::set<fs::path> seen;
  for (const fs::path& folder : folders) {
    bool any = false;
    for (const fs::path& run : RunsIn(folder)) {
      const Config config = AsLaunched(ReadConfigFile(run / "config.yaml", {}));
      if (config.task != TaskKind::kLearn) continue;
      any = true;
      if (!seen.insert(fs::canonical(run)).second) continue;
      by_environment[TitleOf(config.env)][SettingsOf(config, run)].push_back(
          ReadRun(run, config.seed));
    }
    if (!any)
      throw UsageError("found no run of task learn in " + folder.string() +
                       ", so it has no learning curve");
  }
  OrderedJson environments = OrderedJson::array();
  for (const auto& [env, groups] : by_environment)
    environments.push_back({{"env", env}, {"groups", DescribeAll(groups, averages)}});
  return {{"environments", environments}};
}

}  // namespace hogpen
