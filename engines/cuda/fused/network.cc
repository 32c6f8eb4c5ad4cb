#include "engines/cuda/fused/network.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engines/cuda/fused/region.h"
#include "engines/cuda/fused/region_source.h"
#include "engines/cuda/fused/schedule.h"
#include "engines/cuda/kernels/region_pass.h"
#include "engines/cuda/kernels/several.h"
#include "engines/cuda/kernels/weight_gemm.h"
#include "gpu/launch.h"

namespace hogpen::fused {

namespace {

void AddWeightGemms(Launches& stage) {
  std::vector<std::vector<WeightGemm>> groups;
  std::vector<WeightGemm> small;
  for (const WeightGemm& gemm : stage.weight_gemms) {
    if (!gemm.Small()) groups.push_back({gemm});
    if (gemm.Small()) small.push_back(gemm);
    if (small.size() == kMostTogether) groups.push_back(std::exchange(small, {}));
  }
  if (!small.empty()) groups.push_back(small);
  for (const std::vector<WeightGemm>& group : groups) {
    stage.all.push_back(
        {[group](const RowList&, cudaStream_t stream) { MultiplyForWeights(group, stream); }});
  }
}

// `texts` are those of regions, each with its places in the grid.
std::string PassText(const std::map<std::string, std::vector<int64_t>>& texts) {
  std::string structs;
  std::string cases;
  for (int i = 0; const auto& [text, places] : texts) {
    structs += fmt::format("struct Region{} {}", i, text);
    const std::string call =
        fmt::format("return Region{}::Run(pass, {});\n", i,
                    places == std::vector<int64_t>{0} ? "0" : "pass.firsts[blockIdx.y]");
    cases += ++i == std::ssize(texts) ? call
                                      : fmt::format("if (blockIdx.y == {}) {}",
                                                    fmt::join(places, " || blockIdx.y == "), call);
  }
  return fmt::format("{}__device__ __forceinline__ void Run(const RegionPass& pass) {{\n{}}}\n",
                     structs, cases);
}

}  // namespace

Network::Network(const NetworkSpec& spec)
    : spec_(spec),
      arena_(spec.set_up),
      gradient_(spec.trains() ? arena_.Zeros<float>(spec.architecture->flat_size()) : nullptr),
      forms_(arena_, gradient_) {
  const Schedule schedule(spec_, arena_, forms_);
  const Partition partition(schedule.jobs(), spec.rows, spec.sequence, gpu::CurrentLimits());
  const ArrayMemory memory(arena_, spec.rows);
  for (const Partition::Wave& wave : partition.waves()) AddWave(partition, wave, memory);
  kernels_.Compile(schedule.loss_source().text);
  loss_scratch_ = arena_.Zeros<float>(spec.rows * schedule.loss_source().scratch);
}

void Network::AddWave(const Partition& partition, const Partition::Wave& wave,
                      const ArrayMemory& memory) {
  Launches stage;
  for (std::span<const Region> regions = wave.regions; !regions.empty();)
    stage.all.push_back(AddKernel(regions, memory));
  for (const Job* const job : wave.alone) {
    job->body.empty()
        ? job->alone(*job, memory, stage)
        : stage.all.push_back(AddLoop(partition.OfBody(*job), job->backwards, memory));
  }
  Launches gradients;
  for (const Job* const job : wave.gradients) job->alone(*job, memory, gradients);
  AddWeightGemms(gradients);
  if (!gradients.all.empty() && !asides_) asides_.emplace();
  if (stage.all.size() > 1 && !branches_) branches_.emplace();
  if (std::ranges::any_of(stage.all, &Launch::takes_rows)) tail_first_ = stages_.size() + 1;
  stages_.push_back({std::move(stage.all), std::move(gradients.all)});
}

Launch Network::AddLoop(const Partition& body, bool backwards, const ArrayMemory& memory) {
  const int count = spec_.rows / spec_.sequence;
  std::vector<Launches> steps(spec_.sequence);
  for (const Partition::Wave& wave : body.waves()) {
    for (std::span<const Region> regions = wave.regions; !regions.empty();) {
      const Launch kernel = AddKernel(regions, memory);
      for (Launches& step : steps) step.all.push_back(kernel);
    }
    for (int step = 0; step < spec_.sequence; ++step) {
      for (const Job* const job : wave.alone)
        job->alone(*job, memory.Part(step * count, count), steps[step]);
    }
  }
  return {[steps = std::move(steps), backwards, count](const RowList&, cudaStream_t stream) {
    for (int i = 0; i < std::ssize(steps); ++i) {
      const int step = backwards ? static_cast<int>(steps.size()) - 1 - i : i;
      for (const Launch& launch : steps[step].all)
        launch.start({.first = step * count, .count = count}, stream);
    }
  }};
}

Launch Network::AddKernel(std::span<const Region>& regions, const ArrayMemory& memory) {
  const Job& first = *regions[0].steps[1].jobs[0];
  RegionPass pass;
  gpu::LaunchShape shape{.down = 0};
  std::map<std::string, std::vector<int64_t>> texts;  // With the regions that have each.
  size_t pointers = 0;
  int resident = regions[0].resident;
  bool takes_rows = false;
  for (; !regions.empty() && shape.down < RegionPass::kMostRegions; regions = regions.subspan(1)) {
    const Region& region = regions[0];
    if (shape.down > 0 && (first.drive || region.steps[1].jobs[0]->drive ||
                           pointers + region.pointers > RegionPass::kMostPointers))
      break;
    const RegionSource source = SourceOf(region, memory);
    pass.firsts.at(shape.down) = static_cast<int>(pointers);
    for (void* const pointer : source.pointers) pass.pointers.at(pointers++) = pointer;
    texts[source.text].push_back(shape.down);
    pass.blocks.at(shape.down++) = region.blocks;
    shape.across = std::max<int64_t>(shape.across, region.blocks);
    shape.shared_bytes = std::max<size_t>(shape.shared_bytes, region.shared_bytes);
    resident = std::min(resident, region.resident);
    takes_rows = takes_rows || region.takes_rows();
    for (const Region::Step& step : region.steps) {
      if (step.jobs.empty() || step.jobs[0]->kind != Job::kLoss) continue;
      takes_rows = true;
      if (!step.jobs[0]->is_copy) loss_blocks_ = region.blocks;
    }
  }
  const auto start = [this, pass, shape, kernel = kernels_.Add(PassText(texts), resident)](
                         int step, const RowList& rows, cudaStream_t stream) {
    RegionPass own = pass;
    own.rows = rows;
    own.loss = loss_;
    own.step = step;
    gpu::LaunchKernel(kernels_.Find(kernel), shape, &own, sizeof(own), stream);
  };
  if (first.drive) return first.drive(first, memory, start);
  return {[start](const RowList& rows, cudaStream_t stream) { start(0, rows, stream); },
          takes_rows};
}

void Network::Start(size_t first, size_t end, std::span<const RowList> rows,
                    cudaStream_t stream) const {
  const RowList all{.count = spec_.rows};
  for (const Stage& each : std::span(stages_).subspan(first, end - first)) {
    const std::vector<Launch>& stage = each.launches;
    const auto start = [&](size_t index, cudaStream_t own) {
      for (const RowList& list : stage[index].takes_rows ? rows : std::span(&all, 1))
        stage[index].start(list, own);
    };
    stage.size() == 1 ? start(0, stream) : branches_->Run(stage.size(), start, stream);
    for (const Launch& launch : each.gradients) launch.start(all, asides_->Fork(stream));
  }
}

void Network::CaptureTail() {
  if (tail_first_ == stages_.size()) return;
  tail_.emplace(spec_.set_up,
                [this](cudaStream_t stream) { Start(tail_first_, stages_.size(), {}, stream); });
}

void Network::Predict(std::span<const RowList> rows, cudaStream_t stream) const {
  Start(0, tail_ ? tail_first_ : stages_.size(), rows, stream);
  if (tail_) tail_->Launch(stream);
}

void Network::Differentiate(const RowList& rows, const LossInputs& loss,
                            cudaStream_t stream) const {
  loss_ = loss;
  loss_.scratch = loss_scratch_;
  Start(0, tail_first_, {&rows, 1}, stream);
}

void Network::FinishDifferentiating(cudaStream_t stream) const {
  Start(tail_first_, stages_.size(), {}, stream);
  if (asides_) asides_->Join(stream);
}

}  // namespace hogpen::fused
