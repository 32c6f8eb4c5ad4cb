#include "keys/section_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "common/error.h"
#include "common/suggestion.h"
#include "keys/config_writer.h"
#include "keys/key_lookup.h"
#include "keys/section_keys.h"

namespace hogpen {
namespace {

std::vector<Setting> ReadValues(const Key& key, const YamlValue& list, const char* instead) {
  std::vector<Setting> values;
  for (const YamlValue& item : list.Items()) {
    const Setting setting = ReadSetting(key, item);
    if (std::ranges::count(values, setting.value, &Setting::value) > 0) {
      item.Refuse(fmt::format("{} lists {} twice; {}", list.path(), setting.value, instead));
    }
    values.push_back(setting);
  }
  if (values.empty()) list.Refuse(list.path() + " lists no values; give one or more");
  return values;
}

template <typename Axis>
void Replace(const Axis& axis, std::vector<Axis>& axes) {
  const auto earlier = std::ranges::find(axes, axis.key, &Axis::key);
  (earlier == axes.end() ? axes.emplace_back() : *earlier) = axis;
}

SearchAxis ReadRange(const Key& key, const YamlValue& value) {
  const std::vector<YamlValue::Entry> entries =
      value.IsMap() ? value.Entries() : std::vector<YamlValue::Entry>();
  const bool named = entries.size() == 1 && (entries[0].key == "log" || entries[0].key == "linear");
  if (!named || !entries[0].value.IsList() || entries[0].value.Items().size() != 2) {
    value.Expected("a list of choices, or {linear: [LOW, HIGH]}, or {log: [LOW, HIGH]}");
  }
  const auto bound = [&](const YamlValue& item) {
    const std::string text = ReadSetting(key, item).value;
    char* end = nullptr;
    const double number = std::strtod(text.c_str(), &end);
    if (*end != 0 || key.schema.find("\"minimum\"") == std::string::npos) {
      item.Refuse(fmt::format(
          "a range is of numbers, which {} of {} is not; list the choices in [brackets]", text,
          key.path));
    }
    return number;
  };
  const std::vector<YamlValue> bounds = entries[0].value.Items();
  SearchAxis axis{.key = key.path,
                  .low = bound(bounds[0]),
                  .high = bound(bounds[1]),
                  .log = entries[0].key == "log",
                  .whole = key.schema.find("\"integer\"") != std::string::npos,
                  .place = value.Place()};
  if (axis.low >= axis.high)
    value.Refuse(value.path() + " needs the lower bound first, and a higher one second");
  if (axis.log && axis.low <= 0)
    value.Refuse(value.path() + " has a log range, which must start above 0");
  return axis;
}

// `path` is that of `value` within the point.
void ReadPointKey(const YamlValue& value, const std::string& path, ListedPoint& point) {
  if (path == "name") {
    point.name = value.Text();
    if (std::ranges::any_of(point.name, [](unsigned char c) { return c < ' '; })) {
      value.Refuse("a point's name must be one line of plain text");
    }
  } else if (const Key* key = FindKey(path)) {
    if (std::ranges::count(point.settings, path, &Setting::key) > 0) {
      value.Refuse(Quoted(path) + " is given twice; keep one");
    }
    point.settings.push_back(ReadSetting(*key, value));
  } else {
    if (NamesUnder(path + ".").empty()) RefuseUnknown(value, path);
    for (const auto& [name, inner] : value.Entries()) ReadPointKey(inner, path + "." + name, point);
  }
}

std::vector<ListedPoint> ReadPoints(const YamlValue& list) {
  std::vector<ListedPoint> points;
  for (const YamlValue& item : list.Items()) {
    if (!item.IsMap()) item.Expected("a list of maps, such as - {name: plain, engine: torch}");
    ListedPoint point;
    for (const auto& [name, value] : item.Entries()) ReadPointKey(value, name, point);
    if (!point.name.empty() && std::ranges::count(points, point.name, &ListedPoint::name) > 0) {
      item.Refuse("two points are named " + Quoted(point.name) + "; rename one");
    }
    points.push_back(point);
  }
  return points;
}

// Reads the options, and calls `read_other` for the rest. That returns false for an unknown path.
template <typename Section>
void ApplySection(const YamlValue& value, const std::vector<SectionKey<Section>>& options,
                  std::vector<std::string> names, Section& section, std::set<std::string>& given,
                  const std::function<bool(const std::string&, const YamlValue&)>& read_other) {
  if (section.place.empty()) section.place = value.Place();
  const size_t dot = value.path().find('.');
  const std::string path = dot == std::string::npos ? "" : value.path().substr(dot + 1);
  if (path.empty() && value.IsNull()) return;
  if (path.empty() || !NamesUnder(path + ".").empty()) {
    for (const YamlValue::Entry& entry : value.Entries()) {
      ApplySection(entry.value, options, names, section, given, read_other);
    }
    return;
  }
  if (!given.insert(value.path()).second) {
    value.Refuse(Quoted(value.path()) + " is given twice; keep one");
  }
  if (read_other(path, value)) return;
  for (const SectionKey<Section>& option : options) {
    if (option.name == path) return option.read(section, value);
    names.push_back(option.name);
  }
  if (!Closest(path, names)) RefuseUnknown(value, path);
  value.Refuse(fmt::format("unknown key {}; {}", Quoted(value.path()), Suggest(path, names)));
}

}  // namespace

Setting ReadSetting(const Key& key, const YamlValue& value) {
  Config scratch;
  key.read(scratch, value);
  return {key.path, ValueOf(scratch, key.path), value.Place()};
}

void ApplySweep(const YamlValue& value, SweepSettings& sweep, std::set<std::string>& given) {
  ApplySection(value, SweepKeys(), {"points"}, sweep, given,
               [&](const std::string& path, const YamlValue& list) {
                 if (path == "points") sweep.points = ReadPoints(list);
                 const Key* const key = FindKey(path);
                 if (key == nullptr) return path == "points";
                 if (!list.IsList()) list.Expected("a list of the values to try, in [brackets]");
                 Replace({path, ReadValues(*key, list, "use sweep.repeats to repeat a point")},
                         sweep.grid);
                 return true;
               });
}

void ApplySearch(const YamlValue& value, SearchSettings& search, std::set<std::string>& given) {
  ApplySection(
      value, SearchKeys(), {}, search, given, [&](const std::string& path, const YamlValue& tried) {
        const Key* const key = FindKey(path);
        if (key == nullptr) return false;
        if (path == "seed")
          tried.Refuse("a search chooses its own seeds, from seed on; search.seeds says how many");
        if (path == "task" || path == "stop.mean_return") {
          tried.Refuse(fmt::format(
              "trials with another {} cannot be compared; set it outside the search", path));
        }
        Replace(tried.IsList() ? SearchAxis{.key = path,
                                            .choices = ReadValues(*key, tried, "keep one"),
                                            .place = tried.Place()}
                               : ReadRange(*key, tried),
                search.axes);
        return true;
      });
}

void RefuseKeysSweptTwice(const SweepSettings& sweep) {
  for (const ListedPoint& point : sweep.points) {
    for (const Setting& setting : point.settings) {
      if (std::ranges::count(sweep.grid, setting.key, &SweepAxis::key) == 0) continue;
      throw UsageError(fmt::format("{}: {} is set by this point and by the sweep's grid; keep one",
                                   setting.place, setting.key));
    }
  }
}

std::vector<std::string> InlineSettings(const std::map<std::string, std::string>& settings) {
  std::vector<std::string> entries;
  entries.reserve(settings.size());
  for (const auto& [key, value] : settings)
    entries.push_back(key + ": " + YamlValue::ParseArgument(value, "", key).Json());
  return entries;
}

}  // namespace hogpen
