#include "engines/cuda/fused/launch_list.h"

#include <algorithm>
#include <ranges>

#include "engines/cuda/kernels/several.h"

namespace hogpen::fused {
namespace {

// A row program has a block for each row. With more, a kernel for each operation is faster.
constexpr int kMostProgramRows = 1024;

Tensor At(const Tensor& tensor, int64_t index) {
  return tensor.data != nullptr ? tensor.From(index) : tensor;
}

// Empty unless it only copies.
std::vector<ValueStep> StepsOf(const Gathering& job, const LaunchList::Links& links) {
  if (job.kind != Gathering::kSum || job.scale != 1) return {};
  std::vector<ValueStep> steps;
  std::vector<bool> written(job.result_stride);
  const auto copy = [&](int64_t target, const Tensor& source) {
    steps.push_back({{.a = source, .result = job.result.From(target), .add = job.add},
                     job.source_stride,
                     job.result_stride});
  };
  for (const auto& [target, source] : links) {
    if (written[target]) return {};
    written[target] = true;
    copy(target, job.source.From(source));
  }
  // If it has more lists than that, it has one for every place.
  for (int64_t target = 0; job.lists > std::ssize(links) && target < job.lists; ++target) {
    if (!written[target] && !job.add) copy(target, {});
  }
  return steps;
}

}  // namespace

bool LaunchList::Short(int64_t values) const {
  return rows_ <= kMostProgramRows && values <= kThreads;
}

void LaunchList::Add(Launch launch) {
  Arrange();
  launches_.push_back(std::move(launch));
}

void LaunchList::Add(const Gemm& gemm) {
  Job job{.alone = [gemm](cudaStream_t stream) { Multiply({&gemm, 1}, stream); },
          .result = gemm.result.data};
  if (gemm.Small()) job.shared = gemm;
  Add(std::move(job), {gemm.left.values.data, gemm.add ? gemm.result.data : nullptr});
}

void LaunchList::Add(const WeightGemm& gemm) {
  Job job{.alone = [gemm](cudaStream_t stream) { MultiplyForWeights({&gemm, 1}, stream); },
          .result = gemm.weights};
  if (gemm.Small()) job.shared = gemm;
  Add(std::move(job), {gemm.inputs.values.data, gemm.gradients.values.data});
}

void LaunchList::Add(const Pointwise& operation) {
  Job job{.alone = [operation](cudaStream_t stream) { Compute(operation, stream); },
          .result = operation.result.data};
  if (const int64_t width = operation.size / rows_; Short(width)) {
    Steps& steps = job.shared.emplace<Steps>(width, ValueStep{operation, width, width});
    for (int64_t i = 0; i < width; ++i) {
      Pointwise& own = steps[i].operation;
      for (Tensor* const tensor : {&own.a, &own.b, &own.result}) *tensor = At(*tensor, i);
    }
  }
  Add(std::move(job),
      {operation.a.data, operation.b.data, operation.add ? operation.result.data : nullptr});
}

void LaunchList::Add(const Gathering& gathering, const Links& links) {
  Job job{.alone = [gathering](cudaStream_t stream) { Gather(gathering, stream); },
          .result = gathering.result.data};
  if (Short(gathering.lists)) {
    if (Steps steps = StepsOf(gathering, links); !steps.empty()) job.shared = std::move(steps);
  }
  Add(std::move(job), {gathering.source.data, gathering.add ? gathering.result.data : nullptr});
}

void LaunchList::Add(Job job, const std::vector<const void*>& reads) {
  for (Job& earlier : jobs_) {
    if (std::ranges::count(reads, earlier.result) == 0) continue;
    earlier.readers.push_back(jobs_.size());
    ++job.awaited;
  }
  jobs_.push_back(std::move(job));
}

void LaunchList::Take(const std::function<bool(const Job&)>& wanted) {
  std::vector<size_t> readers;
  for (Job& job : jobs_) {
    if (job.awaited != 0 || !wanted(job)) continue;
    job.awaited = -1;
    readers.insert(readers.end(), job.readers.begin(), job.readers.end());
  }
  for (const size_t reader : readers) --jobs_[reader].awaited;
}

template <typename Kind>
std::vector<Kind> LaunchList::TakeAll() {
  std::vector<Kind> all;
  Take([&](const Job& job) {
    const Kind* const other = std::get_if<Kind>(&job.shared);
    if (other == nullptr || all.size() == kMostTogether) return false;
    all.push_back(*other);
    return true;
  });
  return all;
}

LaunchList::Launch LaunchList::TakeProgram() {
  Steps all;
  std::vector<const Job*> taken;
  int level = 0;
  for (; all.empty() || all.back().level + 1 == level; ++level) {
    Take([&](const Job& job) {
      const Steps* const steps = std::get_if<Steps>(&job.shared);
      if (steps == nullptr || all.size() + steps->size() > kThreads) return false;
      for (const ValueStep& step : *steps) all.emplace_back(step).level = level;
      taken.push_back(&job);
      return true;
    });
  }
  if (taken.size() == 1) return taken[0]->alone;
  const RowProgram program{arena_.Copy(all), static_cast<int>(all.size()), level - 1, rows_};
  return [program](cudaStream_t stream) { Compute(program, stream); };
}

LaunchList::Launch LaunchList::TakeWith(const Job& job) {
  if (std::holds_alternative<Steps>(job.shared)) return TakeProgram();
  if (std::holds_alternative<Gemm>(job.shared))
    return [all = TakeAll<Gemm>()](cudaStream_t stream) { Multiply(all, stream); };
  if (std::holds_alternative<WeightGemm>(job.shared))
    return [all = TakeAll<WeightGemm>()](cudaStream_t stream) { MultiplyForWeights(all, stream); };
  Take([&](const Job& other) { return &other == &job; });
  return job.alone;
}

// The job that most waits for goes first, and takes along those that can share its launch.
void LaunchList::Arrange() {
  for (Job& job : std::views::reverse(jobs_)) {
    for (const size_t reader : job.readers)
      job.height = std::max(job.height, jobs_[reader].height + 1);
  }
  const auto urgency = [](const Job& job) { return job.awaited == 0 ? job.height : -1; };
  while (std::ranges::count(jobs_, 0, &Job::awaited) > 0)
    launches_.push_back(TakeWith(*std::ranges::max_element(jobs_, {}, urgency)));
  jobs_.clear();
}

void LaunchList::Start(cudaStream_t stream) const {
  for (const Launch& launch : launches_) launch(stream);
}

}  // namespace hogpen::fused
