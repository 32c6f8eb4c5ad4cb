// A batch of a plugin that has the interface of hogpen_batch.h. It fails as its library does.
#ifndef HOGPEN_ENVS_PLUGIN_BATCH_INSTANCE_H_
#define HOGPEN_ENVS_PLUGIN_BATCH_INSTANCE_H_

#include <memory>
#include <string>

#include "envs/batch/batch_environment.h"
#include "envs/plugin/hogpen_batch.h"
#include "envs/plugin/library.h"

namespace hogpen {

class PluginBatch : public BatchEnvironment {
 public:
  PluginBatch(PluginLibrary library, const std::string& options, int count);

  // As DescribeBatch gives it.
  const std::string& description() const { return description_; }

  void Reset(std::span<const int32_t> envs, std::span<const uint64_t> seeds,
             const BatchTables& tables) override;
  void Step(int count, const BatchTables& tables) override;
  void Draw(std::span<uint8_t> rgb) const override;

 private:
  PluginLibrary library_;
  decltype(&hogpen_batch_reset) reset_ = nullptr;
  decltype(&hogpen_batch_step) step_ = nullptr;
  decltype(&hogpen_batch_draw) draw_ = nullptr;
  std::unique_ptr<hogpen_batch, decltype(&hogpen_batch_destroy)> batch_{nullptr, nullptr};
  std::string description_;
};

}  // namespace hogpen

#endif  // HOGPEN_ENVS_PLUGIN_BATCH_INSTANCE_H_
