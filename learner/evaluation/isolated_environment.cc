#include "learner/evaluation/isolated_environment.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "actors/telemetry/scoreboard.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/process/child_process.h"
#include "common/process/doorbell.h"
#include "common/process/shared_memory.h"
#include "learner/layouts/nursery.h"

namespace hogpen {
namespace {

// A longer gap between looks at the process means that the learner was not running.
constexpr double kLongestGap = 0.2;

enum class Request : uint8_t { kNone, kReset, kStep, kClose };

// The process owns all of the shared memory while there is a request, and the learner otherwise.
struct Mailbox {
  std::atomic<Request> request;
  Doorbell asked;
  VectorSpec spec;  // Of the next process.
  int count = 0;    // Of this step.
  StreamKey key;
};

// The shared memory, and the nursery that starts the process as often as it is needed.
class Host {
 public:
  Host(const EnvironmentKind& kind, int max_count)
      : spaces(kind),
        tables(StepTables::Bytes(
            kind, {.count = max_count, .masks = kind.has_masks, .numbers = kind.most_numbers()})),
        nursery(board, [&](int /*actor*/, int /*restart*/) { Serve(kind); }) {}
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host() { nursery.Close(0); }

  EnvironmentKind spaces;
  Scoreboard board{1};  // Of the process alone: its error, and news of its answers and its end.
  SharedArray<Mailbox> mailbox{1};
  SharedMemory tables;
  Nursery nursery;

 private:
  void Serve(const EnvironmentKind& kind) const {
    RenameProcess("hogpen-eval-env");
    const std::unique_ptr<VectorEnvironment> batch = kind.make(mailbox->spec);
    const StepTables shared(kind, mailbox->spec, tables.bytes().data());
    mailbox->request = Request::kNone;  // A predecessor may have left one.
    board.Enter(0, ActorPhase::kReady);
    const auto asked = [this] { return mailbox->request != Request::kNone; };
    while (true) {
      while (!asked()) mailbox->asked.Wait(asked);
      const Request request = mailbox->request;
      if (request == Request::kClose) return;
      std::ranges::copy(shared.actions.bytes(), batch->tables().actions.bytes().begin());
      request == Request::kReset ? batch->StartReset(mailbox->key) : batch->Step(mailbox->count);
      batch->Finish();
      std::ranges::copy(batch->tables().bytes, shared.bytes.begin());
      mailbox->request = Request::kNone;
      board.news().Ring();
    }
  }
};

class IsolatedEnvironment : public VectorEnvironment {
 public:
  IsolatedEnvironment(std::shared_ptr<Host> host, const VectorSpec& spec,
                      const DeadlineSettings& deadlines)
      : host_(std::move(host)),
        tables_(host_->spaces, spec, host_->tables.bytes().data()),
        deadlines_(deadlines) {
    host_->mailbox->spec = spec;
    host_->nursery.Respawn(0);
  }
  IsolatedEnvironment(const IsolatedEnvironment&) = delete;
  IsolatedEnvironment& operator=(const IsolatedEnvironment&) = delete;

  // One that does not close in time is killed by the next vector, or with the host.
  ~IsolatedEnvironment() override {
    if (!Answered()) return;
    Ask(Request::kClose, 0);
    const double deadline = Now() + (deadlines_.shutdown / 2);
    const auto ended = [this] { return host_->nursery.Exit(0).has_value(); };
    while (!ended() && Now() < deadline) host_->board.news().Wait(ended);
  }

  const StepTables& tables() const override { return tables_; }

  void StartReset(StreamKey key) override {
    host_->mailbox->key = key;
    Ask(Request::kReset, 0);
  }
  void Step(int count) override { Ask(Request::kStep, count); }

  bool Ready() override {
    if (Answered()) return true;
    Watch();
    return false;
  }

  void Wait() override {
    host_->board.news().Wait([this] { return Answered(); });
  }

 private:
  const ActorRecord& record() const { return host_->board.records()[0]; }
  bool Answered() const {
    return record().phase() == ActorPhase::kReady && host_->mailbox->request == Request::kNone;
  }

  void Ask(Request request, int count) {
    silence_ = 0;
    watched_at_ = Now();
    host_->mailbox->count = count;
    host_->mailbox->request = request;
    host_->mailbox->asked.Ring();
  }

  void Watch() {
    if (const std::optional<std::string> ended = host_->nursery.Ended(0)) {
      throw RunError(record().phase() == ActorPhase::kFailed
                         ? record().error()
                         : "its environments' process " + *ended);
    }
    const double now = Now();
    silence_ += std::min(now - std::exchange(watched_at_, now), kLongestGap);
    const bool starting = record().phase() == ActorPhase::kStarting;
    const double limit = starting ? deadlines_.startup : deadlines_.progress;
    if (silence_ <= limit) return;
    throw RunError(fmt::format(
        "its environments were silent for {:g} s; if they are only slow, raise deadlines.{}", limit,
        starting ? "startup" : "progress"));
  }

  std::shared_ptr<Host> host_;
  StepTables tables_;
  DeadlineSettings deadlines_;
  double silence_ = 0;  // Seconds since the request, while the learner was running.
  double watched_at_ = Now();
};

}  // namespace

EnvironmentKind Isolated(EnvironmentKind kind, int max_count, const DeadlineSettings& deadlines) {
  kind.make = [host = std::make_shared<Host>(kind, max_count), deadlines](const VectorSpec& spec) {
    return std::make_unique<IsolatedEnvironment>(host, spec, deadlines);
  };
  return kind;
}

}  // namespace hogpen
