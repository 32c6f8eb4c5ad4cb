// One environment of a plugin that has the interface of hogpen_plugin.h. It fails as its library
// does.
#ifndef HOGPEN_ENVS_PLUGIN_INSTANCE_H_
#define HOGPEN_ENVS_PLUGIN_INSTANCE_H_

#include <memory>
#include <string>

#include "envs/batch/singles.h"
#include "envs/plugin/hogpen_plugin.h"
#include "envs/plugin/library.h"

namespace hogpen {

// What a spec that PluginInstance has accepted means as one of version 2.
BatchSpec BatchSpecOf(const hogpen_spec& spec);

class PluginInstance : public SingleEnvironment {
 public:
  PluginInstance(PluginLibrary library, const std::string& options);

  const hogpen_spec& spec() const { return spec_; }

  void Reset(uint64_t seed) override;
  SlotStatus Step(int action) override;
  void Observe(std::span<std::byte> observation) const override;
  void Draw(std::span<uint8_t> rgb) const override;

  [[noreturn]] void Fail(const std::string& problem) const { library_.Fail(problem); }

 private:
  void CheckSpec() const;

  PluginLibrary library_;
  decltype(&hogpen_reset) reset_ = nullptr;
  decltype(&hogpen_step) step_ = nullptr;
  decltype(&hogpen_observe) observe_ = nullptr;
  decltype(&hogpen_draw) draw_ = nullptr;  // Null if it cannot draw.
  hogpen_spec spec_{.scale = 1, .steps_per_second = 30};
  std::unique_ptr<hogpen_env, decltype(&hogpen_destroy)> env_{nullptr, nullptr};
};

}  // namespace hogpen

#endif  // HOGPEN_ENVS_PLUGIN_INSTANCE_H_
