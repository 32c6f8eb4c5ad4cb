#include "engines/cuda/fused/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "engines/cuda/fused/generated_kernels.h"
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

}  // namespace

Network::Network(const NetworkSpec& spec) : spec_(spec), arena_(spec.set_up), forms_(arena_) {
  const Schedule schedule(spec_, arena_, forms_);
  const Partition partition(schedule.jobs(), spec.rows, gpu::CurrentLimits());
  const ArrayMemory memory(arena_, spec.rows);
  for (const Partition::Wave& wave : partition.waves()) AddWave(wave, memory);
  Compile(schedule.loss_source().text);
  loss_scratch_ = arena_.Zeros<float>(spec.rows * schedule.loss_source().scratch);
}

void Network::AddWave(const Partition::Wave& wave, const ArrayMemory& memory) {
  Launches stage;
  for (std::span<const Region> regions = wave.regions; !regions.empty();)
    stage.all.push_back(AddKernel(regions, memory));
  for (const Job* const job : wave.alone) job->alone(*job, memory, stage);
  AddWeightGemms(stage);
  if (stage.all.size() > 1 && !branches_) branches_.emplace();
  if (std::ranges::any_of(stage.all, &Launch::takes_rows)) tail_first_ = stages_.size() + 1;
  stages_.push_back(std::move(stage.all));
}

Launch Network::AddKernel(std::span<const Region>& regions, const ArrayMemory& memory) {
  const size_t index = kernel_texts_.size();
  const Job& first = *regions[0].steps[1].jobs[0];
  RegionPass pass;
  gpu::LaunchShape shape{.down = 0};
  std::string text;
  std::string cases;
  size_t pointers = 0;
  int resident = regions[0].resident;
  bool takes_rows = false;
  for (; !regions.empty() && shape.down < RegionPass::kMostRegions; regions = regions.subspan(1)) {
    const Region& region = regions[0];
    if (shape.down > 0 && (first.drive || region.steps[1].jobs[0]->drive ||
                           pointers + region.pointers > RegionPass::kMostPointers))
      break;
    const std::string name = fmt::format("Region{}_{}", index, shape.down);
    const RegionSource source = SourceOf(name, region, memory, pointers);
    for (void* const pointer : source.pointers) pass.pointers.at(pointers++) = pointer;
    text += source.text;
    cases += fmt::format("  if (blockIdx.y == {}) return {}::Run(pass);\n", shape.down, name);
    pass.blocks.at(shape.down++) = region.blocks;
    shape.across = std::max<int64_t>(shape.across, region.blocks);
    shape.shared_bytes = std::max<size_t>(shape.shared_bytes, region.shared_bytes);
    resident = std::min(resident, region.resident);
    takes_rows = takes_rows || region.takes_rows();
    for (const Region::Step& step : region.steps) {
      if (!step.jobs.empty() && step.jobs[0]->kind == Job::kLoss && !step.jobs[0]->is_copy)
        loss_blocks_ = region.blocks;
    }
  }
  if (shape.down == 1) cases = fmt::format("  Region{}_0::Run(pass);\n", index);
  const std::string name = fmt::format("pass{}", index);
  kernel_texts_.push_back(fmt::format(
      "{}__device__ __forceinline__ void Pass{}(const RegionPass& pass) {{\n{}}}\n{}", text, index,
      cases, KernelText(name, "RegionPass", fmt::format("Pass{}", index), resident)));
  const auto start = [this, pass, shape, index, name = "hogpen_" + name](
                         int step, const RowList& rows, cudaStream_t stream) {
    RegionPass own = pass;
    own.rows = rows;
    own.loss = loss_;
    own.step = step;
    gpu::LaunchKernel(libraries_[index]->Find(name.c_str()), shape, &own, sizeof(own), stream);
  };
  if (first.drive) return first.drive(first, memory, start);
  return {[start](const RowList& rows, cudaStream_t stream) { start(0, rows, stream); },
          takes_rows};
}

// Each program has a thread, and parses the headers anew.
void Network::Compile(const std::string& definitions) {
  std::vector<std::string> programs(
      std::min<size_t>(kernel_texts_.size(), std::max(1U, std::thread::hardware_concurrency() / 2)),
      definitions);
  std::vector<size_t> places;
  for (const std::string& text : std::exchange(kernel_texts_, {})) {
    const auto shortest = std::ranges::min_element(programs, {}, &std::string::size);
    *shortest += text;
    places.push_back(shortest - programs.begin());
  }
  std::vector<std::shared_ptr<gpu::KernelLibrary>> compiling;
  compiling.reserve(programs.size());
  for (const std::string& program : programs)
    compiling.push_back(std::make_shared<gpu::KernelLibrary>(WithKernelHeaders(program)));
  for (const size_t place : places) libraries_.push_back(compiling[place]);
}

void Network::Start(size_t first, size_t end, std::span<const RowList> rows,
                    cudaStream_t stream) const {
  const RowList all{.count = spec_.rows};
  for (const std::vector<Launch>& stage : std::span(stages_).subspan(first, end - first)) {
    const auto start = [&](size_t index, cudaStream_t own) {
      for (const RowList& list : stage[index].takes_rows ? rows : std::span(&all, 1))
        stage[index].start(list, own);
    };
    stage.size() == 1 ? start(0, stream) : branches_->Run(stage.size(), start, stream);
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
  Start(0, stages_.size(), {&rows, 1}, stream);
}

}  // namespace hogpen::fused
