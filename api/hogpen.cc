#include "api/hogpen.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <thread>
#include <utility>

#include "common/config/yaml_value.h"
#include "common/error.h"
#include "common/files/checked_json.h"
#include "common/process/child_process.h"
#include "common/process/shared_memory.h"
#include "common/suggestion.h"
#include "envs/batch/batch_description.h"
#include "envs/batch/batch_vector.h"
#include "envs/batch/singles.h"
#include "keys/config_reader.h"
#include "learner/interrupts.h"
#include "learner/learner.h"
#include "learner/planning/initial_model.h"
#include "learner/saving/resume.h"
#include "learner/saving/run_files.h"

namespace hogpen::api {
namespace {

constexpr auto kPoll = std::chrono::milliseconds(5);

enum class Ending : uint8_t { kLost, kDone, kRefused, kFailed };

struct Answer {
  Ending ending = Ending::kLost;
  Result result;
  std::array<char, 4096> error{};
};

class Adapter : public SingleEnvironment {
 public:
  explicit Adapter(std::unique_ptr<api::Environment> inner) : inner_(std::move(inner)) {
    if (!inner_) throw RunError("EnvironmentType::make returned null");
  }

  void Reset(uint64_t seed) override { inner_->Reset(seed); }
  SlotStatus Step(int action) override {
    const auto [reward, terminated, truncated] = inner_->Step(action);
    return {reward, terminated, truncated};
  }
  void Observe(std::span<std::byte> bytes) const override {
    inner_->Observe({reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof(float)});
  }

 private:
  std::unique_ptr<api::Environment> inner_;
};

Result StoredResult(const std::filesystem::path& folder) {
  const auto stored = CheckedJson<>::parse(std::ifstream(folder / kResultFile));
  Result result{.steps = stored.at("steps"), .steps_per_second = stored.at("steps_per_second")};
  if (stored.at("eval").is_object())
    result.mean_return = stored["eval"].at("mean_return").get<double>();
  return result;
}

Result RunHere(const Request& request,
               const std::function<std::optional<EnvironmentKind>(Config&)>& find) {
  if (request.folder.empty()) throw UsageError("the request has no folder");
  Config config = request.config.empty() ? ParseConfig("{}", "the request", request.overrides)
                                         : ReadConfig(request.config, request.overrides);
  if (request.resume) PrepareToResume(request.folder, config);
  const std::optional<EnvironmentKind> own = find(config);
  const Plan plan = Resolve(config, UsableMachine(!config.device || config.device->gpu), own);
  if (request.resume && HasFinished(request.folder, KeptConfig(plan))) {
    return StoredResult(request.folder);
  }
  RunObserver silent;
  const RunResult result = hogpen::Run(plan, request.folder, silent, {.resume = request.resume});
  if (result.status == RunStatus::kFailed) throw RunError(result.reason);
  return {.signal = result.signal,
          .steps = result.end.totals.steps,
          .steps_per_second = result.Overall().steps_per_second,
          .mean_return = result.eval ? std::optional(result.eval->mean_return) : std::nullopt};
}

void Record(Answer& answer, const std::function<Result()>& run) {
  try {
    answer.result = run();
    answer.ending = Ending::kDone;
  } catch (const std::exception& error) {
    std::string(error.what()).copy(answer.error.data(), answer.error.size() - 1);
    const bool refused = dynamic_cast<const UsageError*>(&error) != nullptr;
    answer.ending = refused ? Ending::kRefused : Ending::kFailed;
  }
}

}  // namespace

struct Runner::Kind {
  std::function<EnvironmentKind(Config&)> resolve;
};

void Runner::Add(const std::string& name, Kind kind) {
  if (environments_.emplace(LowerCase(name), std::make_shared<Kind>(std::move(kind))).second)
    return;
  throw std::invalid_argument("environment " + Quoted(name) + " needs a name of its own");
}

void Runner::RegisterBatch(const std::string& name, const BatchSpec& spec, BatchFactory make) {
  std::string description;
  try {
    if (!make) throw std::invalid_argument("it must have a function to make it");
    description = DescribeBatch(spec);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument("environment " + Quoted(name) + ": " + error.what());
  }
  Add(name, {[description, make = std::move(make)](Config& config) {
        return BatchKind(description, make, config);
      }});
}

void Runner::Register(const std::string& name, EnvironmentType type) {
  const auto require = [&](bool holds, const char* need) {
    if (!holds) throw std::invalid_argument("environment " + Quoted(name) + " needs " + need);
  };
  require(type.shape.size() == 1 || type.shape.size() == 3, "a shape of 1 or 3 sizes");
  require(type.make != nullptr, "a function to make it");
  const BatchSpec spec = SpecOfSingle({.shape = type.shape}, type.actions);
  RegisterBatch(name, spec, BatchOfSingles(spec, [make = std::move(type.make)] {
                  return std::make_unique<Adapter>(make());
                }));
}

Result Runner::Run(const Request& request) const {
  const SharedArray<Answer> answer(1);
  Interrupts interrupts;
  ChildProcess child([&] {
    // In a group of its own it gets Ctrl-C once, from the caller: a second would end it unsaved.
    setpgid(0, 0);
    // A signal kills a caller that has a thread which does not block it. The run is still saved.
    prctl(PR_SET_PDEATHSIG, kCallerGone);
    for (const int signal : {SIGXFSZ, SIGTTOU}) std::signal(signal, SIG_IGN);
    const auto find = [this](Config& config) -> std::optional<EnvironmentKind> {
      const std::string name = LowerCase(config.env);
      if (!environments_.contains(name)) return std::nullopt;
      return environments_.at(name)->resolve(config);
    };
    Record(answer[0], [&] { return RunHere(request, find); });
    std::fflush(nullptr);
    return 0;
  });
  // Ends when the child does.
  for (bool told = false; !child.Poll(); std::this_thread::sleep_for(kPoll)) {
    if (interrupts.Received() != 0 && !std::exchange(told, true)) {
      kill(child.pid(), interrupts.Received());
    }
  }
  if (answer->ending == Ending::kDone) return answer->result;
  if (answer->ending == Ending::kRefused) throw std::invalid_argument(answer->error.data());
  throw std::runtime_error(answer->ending == Ending::kFailed
                               ? answer->error.data()
                               : "the learner " + DescribeExit(child.Join()));
}

}  // namespace hogpen::api
