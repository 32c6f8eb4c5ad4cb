#include "engines/cuda/fused/device_optimizer.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "gpu/launch.h"

namespace hogpen::fused {

DeviceOptimizer::DeviceOptimizer(const CudaEngine& engine, cudaStream_t set_up)
    : engine_(engine), arena_(set_up) {
  const int64_t size = engine.model().architecture().flat_size();
  const std::vector<WeightRange> ranges =
      RangesOf(engine.model().architecture(), engine.spec().optimizer);
  std::vector<WeightLine> lines(size / WeightLine::kFloats);
  std::vector<WeightRange> matrices;
  std::vector<UnitRows::Row> rows;
  for (const WeightRange& range : ranges) {
    for (int64_t i = 0; range.unit_columns > 0 && i < range.size; i += range.unit_columns) {
      rows.push_back({static_cast<int32_t>(range.offset + i),
                      static_cast<int32_t>(range.unit_columns), range.group});
    }
    std::fill_n(lines.begin() + (range.offset / WeightLine::kFloats),
                gpu::Blocks(range.size, WeightLine::kFloats),
                WeightLine{static_cast<uint8_t>(range.group), range.decays, range.matrix_rows > 0});
    if (range.matrix_rows == 0) continue;
    matrices.push_back(range);
    const int64_t side = std::min(range.matrix_rows, range.size / range.matrix_rows);
    muon_.most_rows = std::max(muon_.most_rows, range.size / side);
    muon_.most_columns = std::max(muon_.most_columns, side);
  }
  if (ranges.size() > 1 || !matrices.empty()) lines_ = arena_.Copy(lines);
  if (!rows.empty()) unit_rows_ = {arena_.Copy(rows), static_cast<int>(rows.size())};
  if (matrices.empty()) return;
  muon_.matrices = arena_.Copy(matrices);
  muon_.count = static_cast<int>(matrices.size());
  for (float** const memory : {&muon_.momenta, &muon_.result, &muon_.grams, &muon_.factors})
    *memory = arena_.Zeros<float>(size);
}

GradientStep DeviceOptimizer::Completed(GradientStep job) const {
  const SharedModel& model = engine_.model();
  job.size = model.architecture().flat_size();
  job.lines = lines_;
  job.weights = engine_.OnDevice(model.weights(Weights::kOnline));
  job.target = engine_.OnDevice(model.weights(Weights::kTarget));
  job.first_moment = engine_.OnDevice(model.first_moment());
  job.second_moment = engine_.OnDevice(model.second_moment());
  return job;
}

void DeviceOptimizer::Start(GradientStep job, cudaStream_t stream) const {
  job = Completed(job);
  if (job.update != nullptr && muon_.count > 0) {
    GradientStep momenta = job;
    momenta.direction = muon_.momenta;
    momenta.momentum = static_cast<float>(engine_.spec().optimizer.momentum);
    UseGradient(momenta, stream);
    Orthogonalize(muon_, stream);
    job.direction = muon_.result;
  }
  UseGradient(job, stream);
  if (job.update != nullptr && unit_rows_.count > 0)
    RestoreLengths({unit_rows_.rows, unit_rows_.count, job.weights, job.update}, stream);
}

}  // namespace hogpen::fused
