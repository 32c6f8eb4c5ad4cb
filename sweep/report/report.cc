#include "sweep/report/report.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "common/config/pickled_env.h"
#include "common/credentials.h"
#include "common/error.h"
#include "common/files/input_file.h"
#include "common/files/output_file.h"
#include "keys/choices.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"
#include "sweep/report/page.h"
#include "sweep/report/recommendation.h"
#include "sweep/report/run_groups.h"
#include "sweep/report/search_verdict.h"
#include "sweep/results_json.h"
#include "sweep/run_curves.h"
#include "sweep/search/population.h"
#include "sweep/summary.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;
using OrderedJson = nlohmann::ordered_json;

// More than a plot has pixels for.
constexpr size_t kMostReports = 2000;

// Evenly spaced items, ending with the last.
template <typename Item, typename Convert>
OrderedJson Thinned(const std::vector<Item>& items, Convert convert) {
  const size_t stride = (items.size() / kMostReports) + 1;
  OrderedJson kept = OrderedJson::array();
  for (size_t i = (items.size() + stride - 1) % stride; i < items.size(); i += stride)
    kept.push_back(convert(items[i]));
  return kept;
}

OrderedJson ReadMetrics(const fs::path& file) {
  std::vector<std::string> lines;
  std::istringstream text(ReadText(file));
  for (std::string line; std::getline(text, line) && !text.eof();) lines.push_back(line);
  return Thinned(lines, [](const std::string& line) {
    OrderedJson json = OrderedJson::parse(line);
    json.erase("curve");
    return json;
  });
}

void HideCredentials(OrderedJson& data) {
  if (data.is_string()) data = WithoutCredentials(data.get_ref<const std::string&>());
  if (!data.is_structured()) return;
  for (OrderedJson& part : data) HideCredentials(part);
}

void WritePage(OrderedJson data, const fs::path& file) {
  HideCredentials(data);
  std::string page(PageBeforeData());
  for (const char letter : data.dump(-1, ' ', false, OrderedJson::error_handler_t::replace)) {
    // Without a "<", no text can end the script element that holds it.
    if (letter == '<') {
      page += "\\u003c";
    } else {
      page += letter;
    }
  }
  page += PageAfterData();
  WriteAtomically(file, page);
}

OrderedJson ToJson(const Recommendation& best) {
  return {{"point", best.point ? OrderedJson(*best.point) : OrderedJson()},
          {"order", best.order},
          {"headline", best.headline},
          {"reasons", best.reasons},
          {"command", best.command}};
}

OrderedJson ToJson(const std::vector<CurvePoint>& curve) {
  return Thinned(curve, [](const CurvePoint& at) {
    return OrderedJson{
        {"steps", at.steps}, {"seconds", at.seconds}, {"mean_return", at.mean_return}};
  });
}

OrderedJson SweepData(const SweepResults& results) {
  OrderedJson sweep = OrderedJson::parse(hogpen::ToJson(results));
  for (size_t i = 0; i < results.points.size(); ++i) {
    sweep["points"][i]["label"] = Label(results.points[i], results.label_keys);
  }
  return {{"recommendation", ToJson(Recommend(results))}, {"sweep", sweep}};
}

OrderedJson SearchData(const fs::path& folder) {
  const SearchResults results = ReadSearchResults(folder);
  return {{"recommendation", ToJson(Recommend(results, folder))},
          {"search", OrderedJson::parse(hogpen::ToJson(results))}};
}

OrderedJson RunData(const fs::path& folder) {
  const OrderedJson result = OrderedJson::parse(ReadRunFigures(folder).json);
  const Curves curves = ReadCurves(folder);  // This also checks every line of the metrics.
  OrderedJson data = {{"name", fs::canonical(folder).filename().string()},
                      {"result", result},
                      {"config", ReadText(folder / "config.yaml")},
                      {"metrics", ReadMetrics(folder / "metrics.jsonl")},
                      {"training", ToJson(curves.training)},
                      {"curve", ToJson(curves.evaluation)}};
  if (result.value("task", "") != "learn") return data;
  const Config config = AsLaunched(ReadConfigFile(folder / "config.yaml", {}));
  data["learning"] = {
      {"env", TitleOf(config.env)},
      {"algorithm", ValueOf(config, "learn.algorithm")},
      {"target", config.stop.mean_return ? OrderedJson(*config.stop.mean_return) : OrderedJson()}};
  return data;
}

}  // namespace

void WriteReport(const fs::path& folder, const fs::path& page) {
  std::error_code ignored;
  if (fs::exists(folder / "sweep.json", ignored))
    return WritePage(SweepData(ReadSweepResults(folder)), page);
  if (fs::exists(folder / kSearchFile, ignored)) return WritePage(SearchData(folder), page);
  if (fs::exists(folder / kPopulationFile, ignored) &&
      fs::exists(folder / kBestMemberFolder, ignored))
    return WritePage(RunData(folder / kBestMemberFolder), page);
  if (fs::exists(folder / "result.json", ignored)) return WritePage(RunData(folder), page);
  throw UsageError("found neither sweep.json nor result.json in " + folder.string() +
                   "; name the folder of a sweep, a search or a run that has ended, or add --out "
                   "FILE.html for the curves of the runs in it");
}

void WriteCurvesReport(const std::vector<fs::path>& folders, const fs::path& page) {
  WritePage(GroupRuns(folders), page);
}

std::string ListRuns(const std::vector<fs::path>& folders) {
  return GroupRuns(folders, /*averages=*/false)
      .dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

}  // namespace hogpen
