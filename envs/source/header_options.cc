#include "envs/source/header_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <regex>

#include "common/suggestion.h"

namespace hogpen {

HeaderOptions::HeaderOptions(const Config& config) : config_(config) {
  const auto options = nlohmann::json::parse(config.header.options, nullptr, false);
  const auto refuse = [&](const std::string& problem) {
    config.Refuse("header.options", "header.options " + problem);
  };
  if (options.is_discarded()) refuse("takes only finite numbers");
  for (const auto& [name, value] : options.items()) {
    if (!std::regex_match(name, std::regex(R"(\w{1,200})")))
      refuse("has " + Quoted(name) + ", but a name is letters, digits and _");
    if (!value.is_number() && !value.is_boolean())
      refuse(fmt::format("has {} for {}, but takes a number, true or false", value.dump(), name));
    const double number = value.is_boolean() ? (value == true ? 1 : 0) : value.get<double>();
    names_.push_back(name);
    macro_ += fmt::format("{{\"{}\",{:a}}},", name, number);
  }
}

void HeaderOptions::RequireAskedFor(std::string_view code) const {
  static const std::regex kCall(R"re(Option\s*(?:<[^>]*>)?\s*\(\s*"(\w+)")re");
  std::vector<std::string> known;
  for (size_t at = 0; (at = code.find("Option", at)) != std::string_view::npos; ++at) {
    const std::string call(code.substr(at, 400));
    if (std::smatch parts;
        std::regex_search(call, parts, kCall, std::regex_constants::match_continuous))
      known.push_back(parts.str(1));
  }
  for (const std::string& name : names_) {
    if (std::ranges::count(known, name) > 0) continue;
    config_.Refuse("header.options", fmt::format("the header has no option {}; {}", Quoted(name),
                                                 known.empty() ? "read it with hogpen::Option(\"" +
                                                                     name + "\", DEFAULT)"
                                                               : Suggest(name, known)));
  }
}

}  // namespace hogpen
