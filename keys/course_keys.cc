#include "keys/course_keys.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string>

#include "algorithms/dials.h"
#include "keys/config_types.h"

namespace hogpen {
namespace {

Course ReadCourse(const Key& plain, const YamlValue& map) {
  Course course;
  for (const auto& [steps, value] : map.Entries(/*keep_case=*/true)) {
    Config one;
    plain.read(one, value);
    const std::string number = plain.write(one);
    if (number == "auto") value.Expected("a number");
    const YamlValue step =
        YamlValue::ParseArgument(steps, value.Place(), "a step of " + plain.path);
    if (!course.emplace(Count(0).read(step), std::stod(number)).second)
      value.Refuse(plain.path + " has the step " + steps + " twice; keep one");
  }
  if (course.empty()) map.Expected("a number, or steps with values, such as {0: 0.01, 1M: 0}");
  return course;
}

}  // namespace

void AllowCourses(std::vector<Key>& keys) {
  for (Key& key : keys) {
    if (std::ranges::count(kDialKeys, key.path) == 0) continue;
    const Key plain = key;
    key.accepts += "; or a map from steps to those";
    key.schema = fmt::format(
        R"({{"anyOf": [{0}, {{"type": "object", "additionalProperties": {0}}}]}})", plain.schema);
    key.read = [plain](Config& config, const YamlValue& value) {
      config.learn.courses.erase(plain.path);
      if (!value.IsMap()) return plain.read(config, value);
      const Course& course = config.learn.courses[plain.path] = ReadCourse(plain, value);
      plain.read(config, YamlValue::ParseArgument(fmt::format("{}", course.begin()->second),
                                                  value.Place(), plain.path));
    };
    key.write = [plain](const Config& config) {
      const auto course = config.learn.courses.find(plain.path);
      if (course == config.learn.courses.end()) return plain.write(config);
      std::vector<std::string> points;
      for (const auto& [step, value] : course->second)
        points.push_back(fmt::format("{}: {}", step, Real(-INFINITY, INFINITY).write(value)));
      return fmt::format("{{{}}}", fmt::join(points, ", "));
    };
  }
}

}  // namespace hogpen
