#include "envs/batch/singles.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace hogpen {

namespace {

class Singles : public BatchEnvironment {
 public:
  Singles(size_t row_bytes, int count, const SingleFactory& make) : row_bytes_(row_bytes) {
    for (int env = 0; env < count; ++env) members_.push_back(make());
  }

  void Reset(std::span<const int32_t> envs, std::span<const uint64_t> seeds,
             const BatchTables& tables) override {
    for (size_t i = 0; i < envs.size(); ++i) {
      members_[envs[i]]->Reset(seeds[i]);
      Observe(envs[i], tables);
    }
  }

  void Step(int count, const BatchTables& tables) override {
    const auto* actions = static_cast<const int64_t*>(tables.actions[0]);
    for (int env = 0; env < count; ++env) {
      tables.slots[env] = members_[env]->Step(static_cast<int>(actions[env]));
      Observe(env, tables);
    }
  }

  void Draw(std::span<uint8_t> rgb) const override { members_.front()->Draw(rgb); }

 private:
  void Observe(int env, const BatchTables& tables) const {
    auto* rows = static_cast<std::byte*>(tables.observations[0]);
    members_[env]->Observe({rows + (env * row_bytes_), row_bytes_});
  }

  size_t row_bytes_;
  std::vector<std::unique_ptr<SingleEnvironment>> members_;
};

}  // namespace

BatchSpec SpecOfSingle(ArraySpec observation, int actions) {
  return {.observations = {std::move(observation)},
          .actions = {{.kind = ArraySpec::Kind::kDiscrete, .sizes = {actions}}}};
}

BatchFactory BatchOfSingles(const BatchSpec& spec, SingleFactory make) {
  const ArraySpec& observation = spec.observations.front();
  size_t row_bytes = observation.kind == ArraySpec::Kind::kBytes ? 1 : sizeof(float);
  for (const int64_t size : observation.shape) row_bytes *= size;
  return [row_bytes, make = std::move(make)](int count) {
    return std::make_unique<Singles>(row_bytes, count, make);
  };
}

}  // namespace hogpen
