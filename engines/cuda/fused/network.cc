#include "engines/cuda/fused/network.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engines/cuda/fused/region.h"
#include "engines/cuda/fused/region_source.h"
#include "engines/cuda/fused/schedule.h"
#include "engines/cuda/kernels/gemm.h"
#include "engines/cuda/kernels/region_pass.h"
#include "gpu/launch.h"

namespace hogpen::fused {

Network::Network(const NetworkSpec& spec)
    : spec_(spec),
      arena_(spec.set_up),
      gradient_(spec.trains() ? arena_.Zeros<float>(spec.architecture->flat_size()) : nullptr),
      forms_(arena_, gradient_) {
  const Schedule schedule(spec_, arena_, forms_);
  const Partition partition(
      schedule.jobs(), spec.sequence,
      {.rows = spec.rows, .limits = gpu::CurrentLimits(), .rivals = spec.rivals});
  const ArrayMemory memory(arena_, spec.rows);
  for (const Partition::Wave& wave : partition.waves()) AddWave(partition, wave, memory);
  kernels_.Compile(schedule.loss_source().text);
  // The rows beyond the batch share one more.
  loss_scratch_ = arena_.Zeros<float>((spec.rows + 1) * schedule.loss_source().scratch);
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
  AddGemms(stage);
  Launches gradients;
  for (const Job* const job : wave.gradients) job->alone(*job, memory, gradients);
  AddGemms(gradients);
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
      AddGemms(steps[step]);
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
  SharedKernel kernel(kThreads);
  int resident = regions[0].resident;
  bool takes_rows = false;
  for (; !regions.empty(); regions = regions.subspan(1)) {
    const Region& region = regions[0];
    if (!kernel.empty() &&
        (first.drive || region.steps[1].jobs[0]->drive || !kernel.HasRoomFor(region.pointers)))
      break;
    kernel.Add(SourceOf(region, memory));
    resident = std::min(resident, region.resident);
    takes_rows = takes_rows || region.takes_rows();
    for (const Region::Step& step : region.steps) {
      if (step.jobs.empty() || step.jobs[0]->kind != Job::kLoss) continue;
      takes_rows = true;
      if (!step.jobs[0]->is_copy) loss_blocks_ = region.blocks;
    }
  }
  const StepStart start = StartOf(kernel, resident);
  if (!first.drive)
    return {[start](const RowList& rows, cudaStream_t stream) { start(0, rows, stream); },
            takes_rows};
  return first.drive(memory, start, [this](const KernelPart& gemm) {
    Launches alone{.gemms = {gemm}};
    AddGemms(alone);
    return alone.all[0];
  });
}

void Network::AddGemms(Launches& stage) {
  std::ranges::move(TiledGradients(std::exchange(stage.gradients, {})),
                    std::back_inserter(stage.gemms));
  for (std::span<const KernelPart> gemms = stage.gemms; !gemms.empty();) {
    SharedKernel kernel(kGemmThreads);
    for (; !gemms.empty() && kernel.HasRoomFor(gemms[0].pointers.size()); gemms = gemms.subspan(1))
      kernel.Add(gemms[0]);
    stage.all.push_back({[start = StartOf(kernel, 1)](const RowList& rows, cudaStream_t stream) {
      start(0, rows, stream);
    }});
  }
  stage.gemms.clear();
}

StepStart Network::StartOf(const SharedKernel& kernel, int resident) {
  return [this, pass = kernel.pass(), shape = kernel.shape(),
          number = kernels_.Add(kernel.Text(), resident, kernel.shape().threads)](
             int step, const RowList& rows, cudaStream_t stream) {
    RegionPass own = pass;
    own.rows = rows;
    own.loss = loss_;
    own.step = step;
    gpu::LaunchKernel(kernels_.Find(number), shape, &own, sizeof(own), stream);
  };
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
