#include "engines/cuda/fused_predictor.h"

#include <optional>
#include <utility>
#include <vector>

#include "engines/cuda/cuda_input_buffer.h"
#include "engines/cuda/input_layout.h"
#include "engines/cuda/packed_network.h"
#include "engines/cuda/row_kernels.h"
#include "gpu/cuda_completion.h"
#include "gpu/cuda_graph.h"

namespace hogpen {
namespace {

class FusedPredictor : public Predictor {
 public:
  // `capture` is the current stream.
  FusedPredictor(const CudaEngine& engine, const PredictorSpec& spec, const InputLayout& layout,
                 std::unique_ptr<gpu::CudaStream> capture)
      : engine_(engine),
        spec_(spec),
        input_(engine.model().architecture().input()),
        columns_(engine.model().architecture().outputs()),
        capture_(std::move(capture)),
        staging_(spec.max_rows * input_.row_bytes()),
        sources_(std::span(layout.sources).size_bytes()),
        outputs_(sizeof(float) * spec.max_rows * columns_),
        network_(engine.model().architecture(), layout,
                 engine.Shared(engine.model().weights(spec.weights)), engine.inference_type(),
                 spec.max_rows),
        packed_{.sources = sources_.data<int32_t>(),
                .run = layout.run,
                .values = ElementCount(layout.shape),
                .precision = engine.spec().precision,
                .data = network_.input().data_ptr()},
        forward_(*capture_, [this] { Forward(); }),
        completion_(engine.spec().wait) {
    if (network_.has_copies()) pack_.emplace(*capture_, [this] { network_.Pack(); });
    gpu::CopyAndWait(sources_.data(), layout.sources.data(), std::span(layout.sources).size_bytes(),
                     capture_->handle());
    parts_.reserve(spec.max_rows);
  }

  void Submit(std::span<const Rows> parts) override {
    engine_.OnGpu([&] {
      cudaStream_t stream = gpu::CurrentStream();
      parts_.clear();
      rows_ = 0;
      for (const Rows& rows : parts) {
        if (rows.count == 0) continue;
        std::byte* const staging = staging_.data() + (rows_ * input_.row_bytes());
        parts_.push_back(
            {CudaInputBuffer::Of(rows.buffer).Fetch(rows.first, rows.count, staging), rows.count});
        rows_ += rows.count;
      }
      PackRows(parts_, {input_.type, ElementCount(input_.shape), input_.scale}, packed_, stream);
      const int64_t version = engine_.model().version(spec_.weights);
      const bool stale = std::exchange(version_, version) != version;
      if (pack_ && (stale || spec_.reread)) pack_->Launch(stream);
      forward_.Launch(stream);
      completion_.Record(stream);
    });
  }
  bool Ready() override { return completion_.Ready(); }
  void Wait() override { completion_.Wait(); }

  std::span<const float> outputs() const override {
    return {outputs_.data<float>(), static_cast<size_t>(rows_ * columns_)};
  }

 private:
  void Forward() const {
    const at::Tensor values = network_.Forward();
    WriteOutputs(values.const_data_ptr(), packed_.precision, spec_.max_rows, columns_,
                 static_cast<int>(values.size(1)), outputs_.data<float>(), gpu::CurrentStream());
  }

  const CudaEngine& engine_;
  PredictorSpec spec_;
  const InputSpec& input_;
  int columns_;
  std::unique_ptr<gpu::CudaStream> capture_;
  gpu::DeviceMemory staging_;  // Rows of buffers that have no copy on the device.
  gpu::DeviceMemory sources_;  // InputLayout::sources.
  gpu::PinnedMemory outputs_;
  PackedNetwork network_;
  PackedRows packed_;
  gpu::Graph forward_;
  std::optional<gpu::Graph> pack_;
  int64_t version_ = -1;  // Of the weights that were last packed.
  std::vector<DeviceRows> parts_;
  int64_t rows_ = 0;
  gpu::Completion completion_;
};

}  // namespace

std::unique_ptr<Predictor> MakeFusedPredictor(const CudaEngine& engine, const PredictorSpec& spec) {
  auto capture = std::make_unique<gpu::CudaStream>(engine.spec().gpu);
  const std::unique_ptr<gpu::Scope> scope = capture->Enter();
  return std::make_unique<FusedPredictor>(
      engine, spec, PlanInputLayout(engine.model().architecture()), std::move(capture));
}

}  // namespace hogpen
