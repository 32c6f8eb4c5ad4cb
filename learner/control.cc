#include "learner/control.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/socket.h>

#include <array>
#include <sstream>
#include <vector>

#include "actors/exchange/call_log.h"
#include "algorithms/dials.h"
#include "common/error.h"
#include "common/files/input_file.h"
#include "common/files/output_file.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"
#include "keys/key_lookup.h"
#include "learner/saving/run_files.h"

namespace hogpen {

Control::Control(std::vector<const Plan*> plans, const std::filesystem::path& folder, int64_t steps,
                 std::optional<int> socket)
    : plans_(std::move(plans)), plan_(*plans_[0]), file_(folder / kChangesFile), socket_(socket) {
  if (!std::filesystem::exists(file_)) return;
  std::istringstream lines(ReadText(file_));
  for (std::string line; std::getline(lines, line);) {
    try {
      const auto change = nlohmann::json::parse(line);
      if (change.at("format") != 1) throw UsageError("its format needs a newer hogpen");
      // A key that is given again is meant as it is given.
      if (steps == 0 || change.at("steps") > steps ||
          plan_.config.Overridden(change.value("set", "")))
        continue;
      Make(change);
      record_ += line + '\n';
    } catch (const std::exception& error) {
      throw UsageError(fmt::format("{}: {}", file_.string(), error.what()));
    }
  }
  WritePrivately(file_, record_);
}

Control::~Control() {
  if (socket_) shutdown(*socket_, SHUT_RDWR);
}

void Control::Make(const nlohmann::json& change) const {
  if (change.contains("call")) return plan_.loop->calls->Add(change.dump());
  const auto key = change.at("set").get<std::string>();
  std::vector<std::string_view> keys;
  for (const std::string_view each : kDialKeys) {
    const auto has = [&](const Plan* plan) {
      return FindKey(std::string(each))->applies(plan->config);
    };
    if (std::ranges::any_of(plans_, has)) keys.push_back(each);
  }
  if (std::ranges::count(keys, key) == 0) {
    throw UsageError(
        fmt::format("{} cannot change during this run; these can: {}", key, fmt::join(keys, ", ")));
  }
  Config changed = plan_.config;
  ApplySetting({key, change.at("value"), "run.set"}, changed);
  const std::string value = ValueOf(changed, key);
  if (changed.learn.courses.contains(key) || value == "auto")
    throw UsageError("run.set: " + key + " takes a number here");
  for (const Plan* plan : plans_) plan->loop->dials->Turn(key, std::stod(value));
}

void Control::Serve(int64_t steps) {
  if (!socket_) return;
  if (open_) {
    const auto failure = plan_.loop->calls->Outcome(EnvironmentShare(plan_.actors).in_rank);
    if (failure) Conclude(*failure, steps);
    return;
  }
  std::array<char, 1 << 16> bytes{};
  for (ssize_t count = 0; (count = recv(*socket_, bytes.data(), bytes.size(), MSG_DONTWAIT)) > 0;)
    received_.append(bytes.data(), count);
  if (!received_.ends_with('\n')) return;
  open_ = nlohmann::json::parse(std::exchange(received_, {}));
  try {
    Make(*open_);
    if (open_->contains("set")) Conclude("", steps);
  } catch (const UsageError& error) {
    Conclude(error.what(), steps);
  }
}

void Control::Conclude(const std::string& failure, int64_t steps) {
  nlohmann::json change = *std::exchange(open_, std::nullopt);
  nlohmann::json reply = nlohmann::json::object();
  if (failure.empty()) {
    change.update({{"format", 1}, {"steps", steps}});
    WritePrivately(file_, record_ += change.dump() + '\n');
  } else {
    reply["error"] = failure;
  }
  const std::string line =
      reply.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
  send(*socket_, line.data(), line.size(), MSG_NOSIGNAL);
}

}  // namespace hogpen
