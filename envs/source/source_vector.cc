#include "envs/source/source_vector.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

namespace hogpen {
namespace {

class SourceVector : public VectorEnvironment {
 public:
  SourceVector(const EnvironmentKind& kind, const VectorSpec& spec, const BatchFunctions& functions)
      : functions_(functions),
        tables_(kind, spec),
        slots_(spec.count * functions.spec.slot_bytes),
        outcomes_(spec.count),
        scores_(spec.count) {}

  const StepTables& tables() const override { return tables_; }

  void StartReset(StreamKey key) override {
    for (int i = 0; i < std::ssize(scores_); ++i, ++key.index) {
      functions_.reset(slots_.data(), i, Random(key), tables_.observations.row<std::byte>(0));
    }
    std::ranges::fill(scores_, 0);
  }

  void Step(int count) override {
    functions_.step(slots_.data(), count,
                    {tables_.actions.row<std::byte>(0), tables_.observations.row<std::byte>(0),
                     tables_.last_observations.row<std::byte>(0), outcomes_.data()});
    for (int i = 0; i < count; ++i) {
      scores_[i] += outcomes_[i].reward;
      tables_.transitions[i] = {outcomes_[i]};
      if (outcomes_[i].ended()) tables_.transitions[i].score = std::exchange(scores_[i], 0);
    }
  }

  std::optional<Picture> Draw() override {
    if (functions_.draw == nullptr) return std::nullopt;
    const auto [width, height] = functions_.spec.picture;
    Picture picture{width, height, std::vector<uint8_t>(3 * width * height)};
    Canvas canvas{width, height, picture.rgb.data()};
    functions_.draw(slots_.data(), canvas);
    return picture;
  }

 private:
  BatchFunctions functions_;
  StepTables tables_;
  std::vector<std::byte> slots_;
  std::vector<Outcome> outcomes_;
  std::vector<double> scores_;  // Of the episodes under way.
};

}  // namespace

EnvironmentKind SourceKind(const SourceSpec& spec, std::function<BatchFunctions()> find) {
  const Shape shape(spec.shape.begin(), spec.shape.begin() + (spec.shape[1] == 0 ? 1 : 3));
  EnvironmentKind kind{
      .observations =
          spec.bytes ? Space::Box(shape, ColumnType::kUint8, 1.0F / 255) : Space::Box(shape),
      .actions = spec.continuous ? Space::Bounded(std::vector(spec.actions, spec.low),
                                                  std::vector(spec.actions, spec.high))
                                 : Space::Discrete(spec.actions),
      .steps_per_second = spec.steps_per_second,
      .slot_bytes = spec.slot_bytes};
  if (spec.has_goal) kind.solved_at = spec.solved_at;
  kind.make = [spaces = kind, find = std::move(find)](const VectorSpec& vector) {
    return std::make_unique<SourceVector>(spaces, vector, find());
  };
  return kind;
}

}  // namespace hogpen
