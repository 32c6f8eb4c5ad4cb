#include "engines/cuda/fused/fused_episodes.h"

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engines/cuda/fused/batch_memory.h"
#include "engines/cuda/fused/device_player.h"
#include "gpu/cuda_completion.h"
#include "gpu/cuda_graph.h"
#include "gpu/cuda_memory.h"
#include "gpu/cuda_stream.h"
#include "models/interface/input_normalizer.h"

namespace hogpen::fused {
namespace {

class FusedEpisodes : public DeviceEpisodes {
 public:
  FusedEpisodes(const CudaEngine& engine, const DeviceEpisodesSpec& wanted)
      : engine_(engine),
        spec_{.program = wanted.program,
              .plan = {.steps = wanted.steps},
              .envs = wanted.envs * wanted.environment->agents,
              .environment = wanted.environment},
        size_(static_cast<size_t>(wanted.steps) * spec_.envs),
        stream_(engine.spec().gpu),
        arena_(stream_.handle()),
        memory_(arena_, spec_, engine.model(), SnapshotNormalizer()),
        player_(spec_, memory_,
                memory_.Normalizing(
                    {.architecture = &engine.model().architecture(),
                     .weights = engine.OnDevice(engine.model().weights(Weights::kSnapshot)),
                     .precision = engine.spec().precision,
                     .set_up = stream_.handle()}),
                arena_.Zeros<ActingIteration>(), engine.spec().wait),
        rewards_(sizeof(float) * size_),
        endings_(sizeof(Ending) * size_),
        done_(engine.spec().wait) {}

  void Prepare() override {
    engine_.SetUp([&] {
      player_.Prepare();
      play_.emplace(stream_.handle(), [this](cudaStream_t stream) { Play(stream); });
    });
  }

  void Reset(StreamKey key) override {
    const gpu::DeviceScope device(engine_.spec().gpu);
    if (const std::vector<float> normalizer = SnapshotNormalizer(); !normalizer.empty()) {
      gpu::CopyAndWait(memory_.normalizer(), normalizer.data(), sizeof(float) * normalizer.size(),
                       stream_.handle());
    }
    player_.Start(key, stream_.handle());
  }

  void Submit() override {
    const gpu::DeviceScope device(engine_.spec().gpu);
    play_->Launch(stream_.handle());
    done_.Record(stream_.handle());
  }

  bool Ready() override { return done_.Ready(); }
  void Wait() override { done_.Wait(); }

  std::span<const float> rewards() const override { return {rewards_.data<float>(), size_}; }
  std::span<const Ending> endings() const override { return {endings_.data<Ending>(), size_}; }
  int fault() const override {
    BatchReport report;
    player_.Report(0, report);
    return report.fault;
  }

 private:
  std::vector<float> SnapshotNormalizer() const {
    return NormalizerOf(engine_.model().observation_moments().Get(SharedMoments::kSnapshot));
  }

  void Play(cudaStream_t stream) const {
    const RolloutView& batch = memory_.view();
    player_.Play(stream);
    player_.StartReport(0, stream);
    gpu::StartCopy(rewards_.data(), batch.floats(RolloutColumns::kReward), sizeof(float) * size_,
                   stream);
    gpu::StartCopy(endings_.data(), batch.endings(), sizeof(Ending) * size_, stream);
    if (player_.needs_carry()) memory_.CarryOver(stream);
  }

  const CudaEngine& engine_;
  DeviceBatchSpec spec_;
  size_t size_;  // Steps of all slots.
  gpu::CudaStream stream_;
  gpu::DeviceArena arena_;
  BatchMemory memory_;
  DevicePlayer player_;
  gpu::PinnedMemory rewards_;
  gpu::PinnedMemory endings_;
  std::optional<gpu::Graph> play_;
  gpu::Completion done_;
};

}  // namespace

std::shared_ptr<DeviceEpisodes> MakeFusedEpisodes(const CudaEngine& engine,
                                                  const DeviceEpisodesSpec& spec) {
  return std::make_shared<FusedEpisodes>(engine, spec);
}

}  // namespace hogpen::fused
