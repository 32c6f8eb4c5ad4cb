#include "learner/ranks/rank_group.h"

#include <fmt/format.h>

#include <charconv>
#include <cstdlib>
#include <cstring>
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/suggestion.h"
#include "common/worker/python_choice.h"

namespace hogpen {

std::string_view RankWorkerArchive();  // Generated from worker/.

namespace {

// As in worker/main.py.
enum RankRequest : uint8_t { kJoin, kGather, kGatherAlike, kSum, kBroadcast, kCheck };

constexpr int kMaxRanks = 4096;
// The shared memory has a message's size, the message, and from here on the floats.
constexpr size_t kFloatsAt = 8 << 20;

std::optional<int> Variable(const char* name, int low, int high) {
  const char* const text = std::getenv(name);
  if (text == nullptr) return std::nullopt;
  int value = 0;
  const char* const last = text + std::strlen(text);
  const auto [end, error] = std::from_chars(text, last, value);
  if (error == std::errc() && end == last && value >= low && value <= high) return value;
  throw UsageError(
      fmt::format("the variable {} is {}; expected {} to {}", name, Quoted(text), low, high));
}

}  // namespace

Rank RankFromEnvironment() {
  const int count = Variable("WORLD_SIZE", 1, kMaxRanks).value_or(1);
  if (count == 1) return {};
  const std::optional<int> index = Variable("RANK", 0, count - 1);
  if (!index) {
    throw UsageError("WORLD_SIZE is set, but RANK is not; start hogpen with torchrun, or unset it");
  }
  const int local_count = Variable("LOCAL_WORLD_SIZE", 1, count).value_or(1);
  const int local_index = Variable("LOCAL_RANK", 0, count - 1).value_or(0);
  if (local_index >= local_count) {
    throw UsageError(fmt::format(
        "LOCAL_RANK is {}; set LOCAL_WORLD_SIZE to the number of ranks on this host", local_index));
  }
  return {.index = *index,
          .count = count,
          .local_index = local_index,
          .local_count = local_count,
          .sharing_index = local_index,
          .sharing_count = local_count};
}

RankGroup::RankGroup(const Config& config, size_t floats) : RankGroup(config, floats, Unjoined{}) {
  Send(kJoin);
}

RankGroup::RankGroup(const Config& config, size_t floats, Unjoined /*tag*/)
    : rank_(config.rank),
      deadlines_(config.deadlines),
      memory_(kFloatsAt + (floats * sizeof(float))) {
  const nlohmann::json setup = {{"rank", rank_.index},
                                {"count", rank_.count},
                                {"one_host", rank_.local_count == rank_.count},
                                {"rendezvous", config.ranks.rendezvous},
                                {"floats_at", kFloatsAt}};
  PythonWorker::Launch launch{.archive = RankWorkerArchive(),
                              .name = "hogpen-gloo",
                              .subject = "torch.distributed",
                              .deadlines = deadlines_};
  launch.deadlines.progress = deadlines_.ranks;
  std::string problem;
  for (const std::string& python : Pythons()) {
    launch.python = python;
    try {
      worker_.emplace(launch, setup.dump(), memory_.file()).Finish();
    } catch (const RunError& error) {
      if (problem.empty()) problem = python + ": " + error.what();
      continue;
    }
    Send(kCheck);
    return;
  }
  throw RunError(
      "ranks need PyTorch; pip install torch, or set HOGPEN_PYTHON to a Python that has it (" +
      problem + ")");
}

std::vector<std::string> RankGroup::Gather(std::string_view mine) { return Send(kGather, mine); }

std::vector<std::string> RankGroup::GatherAlike(std::string_view mine) {
  return Send(kGatherAlike, mine);
}

std::span<float> RankGroup::floats() const {
  const std::span<std::byte> bytes = memory_.bytes().subspan(kFloatsAt);
  return {reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof(float)};
}

void RankGroup::Sum() { Send(kSum); }

void RankGroup::Broadcast() { Send(kBroadcast); }

std::vector<std::string> RankGroup::Send(int32_t request, std::string_view message) {
  const uint64_t size = message.size();
  if (sizeof size + size > kFloatsAt) throw RunError("a message to the other ranks is too long");
  char* const shared = reinterpret_cast<char*>(memory_.bytes().data());
  std::memcpy(shared, &size, sizeof size);
  message.copy(shared + sizeof size, size);
  try {
    worker_->Request(request, starting_);
    worker_->Finish();
  } catch (const WorkerSilent&) {
    throw RunError(
        fmt::format("rank {} waited {:g} s for the others; if one is only slow, raise deadlines.{}",
                    rank_.index, starting_ ? deadlines_.startup : deadlines_.ranks,
                    starting_ ? "startup" : "ranks"));
  } catch (const RunError& error) {
    throw RunError(fmt::format(
        "rank {} {}: {}", rank_.index,
        request == kJoin || request == kCheck ? "cannot join the others" : "lost another rank",
        error.what()));
  }
  std::vector<std::string> parts;
  for (std::string_view rest = worker_->reply(); !rest.empty();) {
    uint32_t length = 0;
    std::memcpy(&length, rest.data(), sizeof length);
    parts.emplace_back(rest.substr(sizeof length, length));
    rest.remove_prefix(sizeof length + length);
  }
  return parts;
}

}  // namespace hogpen
