#include "envs/taught_vector.h"

#include <algorithm>
#include <span>
#include <utility>

namespace hogpen {
namespace {

class TaughtVector : public VectorEnvironment {
 public:
  TaughtVector(const EnvironmentKind& kind, const VectorSpec& spec, int64_t all, int64_t steps)
      : tables_(kind, spec),
        teacher_(kind.make_taught(spec, all)),
        own_(kind.make(spec)),
        left_(steps) {}

  const StepTables& tables() const override { return tables_; }

  void StartReset(StreamKey key) override {
    if (left_ == 0) teacher_.reset();
    if (teacher_) teacher_->StartReset(key);
    own_->StartReset(key);
    under_way_ = true;
  }

  void Step(int count) override {
    if (count == 0) return;
    if (left_ == 0) {
      teacher_.reset();
      std::ranges::copy(tables_.actions.bytes(), own_->tables().actions.bytes().begin());
    } else {
      --left_;
    }
    active().Step(count);
    under_way_ = true;
  }

  bool Ready() override {
    if (!own_->Ready() || !active().Ready()) return false;
    if (!std::exchange(under_way_, false)) return true;
    std::ranges::copy(active().tables().bytes, tables_.bytes.begin());
    if (teacher_ && left_ == 0) HandOver();
    return true;
  }

  void Wait() override { (own_->Ready() ? active() : *own_).Wait(); }

  bool taught() const override { return teacher_ != nullptr; }
  std::span<const InfoNumber> info() const override {
    return taught() ? std::span<const InfoNumber>() : own_->info();
  }
  std::string Call(std::string_view call) override { return own_->Call(call); }
  std::span<const Relabel> relabels() const override { return active().relabels(); }

 private:
  VectorEnvironment& active() const { return teacher_ ? *teacher_ : *own_; }

  void HandOver() const {
    for (int slot = 0; slot < std::ssize(tables_.transitions); ++slot) {
      Outcome& outcome = tables_.transitions[slot].outcome;
      if (outcome.ended()) continue;
      outcome.truncated = true;
      tables_.KeepLast(slot);
    }
    std::ranges::copy(own_->tables().observations.bytes(), tables_.observations.bytes().begin());
  }

  StepTables tables_;
  std::unique_ptr<VectorEnvironment> teacher_;  // Null from the first step that is not its own.
  std::unique_ptr<VectorEnvironment> own_;
  int64_t left_;
  bool under_way_ = false;
};

}  // namespace

std::unique_ptr<VectorEnvironment> MakeTaughtVector(const EnvironmentKind& kind,
                                                    const VectorSpec& spec, int64_t all,
                                                    int64_t steps) {
  return std::make_unique<TaughtVector>(kind, spec, all, steps);
}

}  // namespace hogpen
