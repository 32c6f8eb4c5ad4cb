#include "gpu/gang_member.h"

#include <utility>

#include "gpu/gang_arguments.h"

namespace hogpen::gpu {
namespace {

GangMember*& EnteredMember() {
  thread_local GangMember* member = nullptr;
  return member;
}

// Gives a variable a value for as long as it lives.
template <typename T>
class Setting : public Scope {
 public:
  Setting(T& variable, T value) : variable_(variable), before_(std::exchange(variable, value)) {}
  ~Setting() override { variable_ = before_; }

 private:
  T& variable_;
  T before_;
};

}  // namespace

GangMember* GangMember::Entered() { return EnteredMember(); }

GangMember* GangMember::Recording() {
  GangMember* const member = Entered();
  return member != nullptr && (member->tape_ != nullptr || member->submitting_) ? member : nullptr;
}

GangMember::~GangMember() {
  Drain();
  if (gang_ != nullptr) gang_->Leave(queue_);
}

std::unique_ptr<Scope> GangMember::Enter() {
  return std::make_unique<Setting<GangMember*>>(EnteredMember(), this);
}

void GangMember::Submit(const std::function<void()>& work) {
  if (gang_ == nullptr) {
    gang_ = Gang::Of(gpu_, recorded_);
    gang_->Join(queue_);
  }
  const Setting entered(EnteredMember(), this);
  const Setting submitting(submitting_, true);
  work();
  Flush();
}

void GangMember::Drain() const {
  while (queue_.finished() < submitted_) gang_->Wait(queue_, submitted_);
}

std::shared_ptr<const Tape> GangMember::Record(const std::function<void()>& work,
                                               cudaStream_t stream) {
  const auto tape = std::make_shared<Tape>();
  {
    const Setting recording(tape_, tape.get());
    work();
  }
  const std::vector<std::byte>& arguments = tape->arguments;
  CopyAndWait(tape->uploaded.emplace(arguments.size()).data(), arguments.data(), arguments.size(),
              stream);
  recorded_.insert(recorded_.end(), tape->launches.begin(), tape->launches.end());
  return tape;
}

void GangMember::Play(std::shared_ptr<const Tape> tape) {
  if (tape_ == nullptr) return open_.push_back(std::move(tape));
  for (Tape::Launch launch : tape->launches) {
    launch.offset += std::ssize(tape_->arguments);
    tape_->launches.push_back(launch);
  }
  tape_->arguments.insert(tape_->arguments.end(), tape->arguments.begin(), tape->arguments.end());
}

void GangMember::Launch(const void* kernel, const LaunchShape& shape, const void* argument,
                        size_t bytes) {
  auto tape = std::make_shared<Tape>();
  tape->Add(kernel, shape, argument, bytes);
  Play(std::move(tape));
}

void GangMember::Copy(void* to, const void* from, size_t bytes) {
  const GangCopy copy{static_cast<std::byte*>(to), static_cast<const std::byte*>(from),
                      static_cast<int64_t>(bytes)};
  if (bytes > 0) Launch(copier_, {Blocks(copy.bytes, GangCopy::kBlockBytes)}, &copy, sizeof(copy));
}

void GangMember::Flush() {
  if (open_.empty()) return;
  gang_->Submit(queue_, std::exchange(open_, {}));
  ++submitted_;
}

bool GangMember::Reached(int64_t mark) {
  if (mark > submitted_) Flush();
  const bool reached = queue_.finished() >= mark;
  gang_->Check();
  return reached;
}

void GangMember::Wait(int64_t mark) {
  while (!Reached(mark)) gang_->Wait(queue_, mark);
}

}  // namespace hogpen::gpu
