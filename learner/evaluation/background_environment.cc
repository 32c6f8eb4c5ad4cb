#include "learner/evaluation/background_environment.h"

#include <chrono>
#include <future>
#include <thread>
#include <utility>

namespace hogpen {
namespace {

constexpr auto kLongestWait = std::chrono::milliseconds(50);

class BackgroundEnvironment : public VectorEnvironment {
 public:
  BackgroundEnvironment(const EnvironmentKind& kind, const VectorSpec& spec) {
    std::packaged_task make([make = kind.make, spec] { return make(spec); });
    coming_ = make.get_future();
    keeper_ = std::thread([make = std::move(make), released = release_.get_future()]() mutable {
      make();
      released.wait();
    });
  }
  BackgroundEnvironment(const BackgroundEnvironment&) = delete;
  BackgroundEnvironment& operator=(const BackgroundEnvironment&) = delete;

  ~BackgroundEnvironment() override {
    batch_.reset();
    release_.set_value();
    // An environment may take minutes to start. The thread then discards it by itself.
    coming_.valid() && !Arrived(kLongestWait) ? keeper_.detach() : keeper_.join();
  }

  bool Ready() override {
    if (!batch_ && Arrived({})) batch_ = coming_.get();
    return batch_ && batch_->Ready();
  }
  void Wait() override { batch_ ? batch_->Wait() : void(Arrived(kLongestWait)); }

  const StepTables& tables() const override { return batch_->tables(); }
  void StartReset(StreamKey key) override { batch_->StartReset(key); }
  void Step(int count) override { batch_->Step(count); }
  std::span<const InfoNumber> info() const override { return batch_->info(); }
  std::optional<Picture> Draw() override { return batch_->Draw(); }

 private:
  bool Arrived(std::chrono::milliseconds within) const {
    return coming_.wait_for(within) == std::future_status::ready;
  }

  std::future<std::unique_ptr<VectorEnvironment>> coming_;
  std::unique_ptr<VectorEnvironment> batch_;
  std::promise<void> release_;
  std::thread keeper_;
};

}  // namespace

std::unique_ptr<VectorEnvironment> MakeInBackground(const EnvironmentKind& kind,
                                                    const VectorSpec& spec) {
  return std::make_unique<BackgroundEnvironment>(kind, spec);
}

}  // namespace hogpen
