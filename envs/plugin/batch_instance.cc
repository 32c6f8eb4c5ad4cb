#include "envs/plugin/batch_instance.h"

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <utility>

#include "envs/batch/batch_description.h"

namespace hogpen {
namespace {

static_assert(sizeof(SlotStatus) == sizeof(hogpen_slot) &&
              offsetof(SlotStatus, idle) == offsetof(hogpen_slot, idle));
static_assert(static_cast<int>(ArraySpec::Kind::kFlags) == HOGPEN_FLAGS);

// Of any list that a spec points to. DescribeBatch has the real limits.
constexpr int64_t kLongestList = 1 << 20;

// Empty if there is no such list.
template <typename T>
std::span<const T> List(const T* first, int64_t count) {
  return {first,
          first != nullptr && count > 0 && count <= kLongestList ? static_cast<size_t>(count) : 0};
}

ArraySpec ToSpec(const hogpen_array& array) {
  if (array.kind < HOGPEN_FLOATS || array.kind > HOGPEN_FLAGS) {
    throw std::invalid_argument(
        "an array's kind must be HOGPEN_FLOATS, HOGPEN_BYTES, HOGPEN_DISCRETE or HOGPEN_FLAGS");
  }
  ArraySpec spec{.name = array.name != nullptr ? array.name : "",
                 .kind = static_cast<ArraySpec::Kind>(array.kind),
                 .shape = {std::begin(array.shape), std::ranges::find(array.shape, 0)},
                 .scale = array.scale != 0 ? array.scale : 1,
                 .critic_only = array.critic_only};
  int64_t count = spec.shape.empty() ? 0 : 1;
  for (const int64_t size : spec.shape)
    count = std::clamp<int64_t>(count * size, 0, kLongestList + 1);
  const auto copy = [count](const auto* first, auto& to) {
    const auto list = List(first, count);
    to.assign(list.begin(), list.end());
  };
  copy(array.sizes, spec.sizes);
  copy(array.low, spec.low);
  copy(array.high, spec.high);
  return spec;
}

BatchSpec ToSpec(const hogpen_batch_spec& given) {
  BatchSpec spec{.masks = given.masks,
                 .takes_turns = given.takes_turns,
                 .picture_width = given.picture_width,
                 .picture_height = given.picture_height};
  if (given.steps_per_second != 0) spec.steps_per_second = given.steps_per_second;
  for (const hogpen_array& array : List(given.observations, given.observation_count))
    spec.observations.push_back(ToSpec(array));
  for (const hogpen_array& array : List(given.actions, given.action_count))
    spec.actions.push_back(ToSpec(array));
  for (const char* name : List(given.agents, given.agent_count))
    spec.agents.emplace_back(name != nullptr ? name : "");
  if (std::ssize(spec.agents) != given.agent_count)
    throw std::invalid_argument("its agents must have names");
  return spec;
}

hogpen_tables ToC(const BatchTables& tables) {
  return {tables.actions.data(), tables.observations.data(), tables.masks,
          reinterpret_cast<hogpen_slot*>(tables.slots.data())};
}

}  // namespace

PluginBatch::PluginBatch(PluginLibrary library, const std::string& options, int count)
    : library_(std::move(library)) {
  decltype(&hogpen_batch_create) create = nullptr;
  library_.Find("hogpen_batch_create", create);
  library_.Find("hogpen_batch_destroy", batch_.get_deleter());
  library_.Find("hogpen_batch_reset", reset_);
  library_.Find("hogpen_batch_step", step_);
  hogpen_batch* batch = nullptr;
  hogpen_batch_spec spec{};
  library_.Check("hogpen_batch_create", create(options.c_str(), count, &batch, &spec));
  if (batch == nullptr)
    library_.Fail("hogpen_batch_create reported no error, but left *batch null");
  batch_.reset(batch);
  library_.Find("hogpen_batch_draw", draw_, /*optional=*/spec.picture_width == 0);
  try {
    description_ = DescribeBatch(ToSpec(spec));
  } catch (const std::invalid_argument& error) {
    library_.Fail(error.what());
  }
}

void PluginBatch::Reset(std::span<const int32_t> envs, std::span<const uint64_t> seeds,
                        const BatchTables& tables) {
  const hogpen_tables shown = ToC(tables);
  library_.Check("hogpen_batch_reset", reset_(batch_.get(), static_cast<int32_t>(envs.size()),
                                              envs.data(), seeds.data(), &shown));
}

void PluginBatch::Step(int count, const BatchTables& tables) {
  const hogpen_tables shown = ToC(tables);
  library_.Check("hogpen_batch_step", step_(batch_.get(), count, &shown));
}

void PluginBatch::Draw(std::span<uint8_t> rgb) const {
  library_.Check("hogpen_batch_draw", draw_(batch_.get(), rgb.data()));
}

}  // namespace hogpen
