#include "engines/cuda/fused/fused_predictor.h"

#include <utility>
#include <vector>

#include "engines/cuda/cuda_input_buffer.h"
#include "engines/cuda/fused/network.h"
#include "gpu/cuda_completion.h"
#include "gpu/cuda_error.h"

namespace hogpen::fused {
namespace {

class FusedPredictor : public Predictor {
 public:
  FusedPredictor(const CudaEngine& engine, const PredictorSpec& spec, cudaStream_t set_up)
      : engine_(engine),
        spec_(spec),
        row_bytes_(spec.GraphOf(engine.model()).input().row_bytes()),
        columns_(spec.GraphOf(engine.model()).outputs()),
        arena_(set_up),
        staging_(arena_.Zeros<std::byte>(spec.max_rows * row_bytes_)),
        outputs_(sizeof(float) * spec.max_rows * columns_),
        network_(std::make_unique<Network>(
            NetworkSpec{.architecture = &spec.GraphOf(engine.model()),
                        .weights = engine.OnDevice(engine.model().weights(spec.weights)),
                        .precision = engine.spec().precision,
                        .rows = spec.max_rows,
                        .set_up = set_up,
                        .outputs = outputs_.data<float>()})),
        completion_(engine.spec().wait) {
    // An evaluation's kernels go on compiling while training starts.
    if (spec.weights != Weights::kSnapshot) WarmUp();
  }

  void Submit(std::span<const Rows> parts) override {
    if (!warm_) engine_.SetUp([this] { WarmUp(); });
    const gpu::DeviceScope device(engine_.spec().gpu);
    cudaStream_t stream = gpu::CurrentStream();
    lists_.clear();
    rows_ = 0;
    for (const Rows& rows : parts) {
      if (rows.count > 0)
        Add(CudaInputBuffer::Of(rows.buffer)
                .Fetch(rows.first, rows.count, staging_ + (rows_ * row_bytes_)),
            rows.count);
    }
    const int64_t version = engine_.model().version(spec_.weights);
    if (std::exchange(version_, version) != version || spec_.reread) network_->Refresh(stream);
    network_->Predict(lists_, stream);
    completion_.Record(stream);
  }
  bool Ready() override { return completion_.Ready(); }
  void Wait() override { completion_.Wait(); }

  std::span<const float> outputs() const override {
    return {outputs_.data<float>(), static_cast<size_t>(rows_) * columns_};
  }

 private:
  // Loads the kernels, so that the first request need not.
  void WarmUp() {
    network_->CaptureTail();
    Add(staging_, spec_.max_rows);
    network_->Refresh(arena_.stream());
    network_->Predict(lists_, arena_.stream());
    gpu::Check(cudaStreamSynchronize(arena_.stream()), "try the model out");
    rows_ = 0;
    warm_ = true;
  }

  void Add(const std::byte* data, int count) {
    if (lists_.empty() || lists_.back().part_count == RowList::kMostParts)
      lists_.push_back({.first = rows_, .row_bytes = row_bytes_});
    RowList& list = lists_.back();
    list.parts[list.part_count++] = {data, list.count};
    list.count += count;
    rows_ += count;
  }

  const CudaEngine& engine_;
  PredictorSpec spec_;
  int64_t row_bytes_;
  int columns_;
  gpu::DeviceArena arena_;
  std::byte* staging_;  // Rows of buffers that have no copy on the device.
  gpu::PinnedMemory outputs_;
  std::unique_ptr<Network> network_;
  int64_t version_ = -1;  // Of the weights that the network has.
  std::vector<RowList> lists_;
  int rows_ = 0;
  bool warm_ = false;
  gpu::Completion completion_;
};

}  // namespace

std::unique_ptr<Predictor> MakeFusedPredictor(const CudaEngine& engine, const PredictorSpec& spec,
                                              cudaStream_t set_up) {
  return std::make_unique<FusedPredictor>(engine, spec, set_up);
}

}  // namespace hogpen::fused
