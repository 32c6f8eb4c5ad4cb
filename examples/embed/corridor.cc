// Usage: corridor FOLDER [key.path=value ...]
//
// Trains on an environment of its own, then feeds tensors through the prefetcher and the stream
// pool. Those two use a GPU if there is one.
#include <ATen/ops/ones.h>

#include <algorithm>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <exception>
#include <iostream>

#include "api/hogpen.h"
#include "gpu/default_device.h"
#include "gpu/prefetcher.h"
#include "gpu/stream_pool.h"
#include "gpu/stream_work.h"

namespace {

namespace api = hogpen::api;
namespace gpu = hogpen::gpu;

constexpr int kCells = 8;

// Walk left or right. The far end pays 1.
class Corridor : public api::Environment {
 public:
  void Reset(uint64_t seed) override {
    cell_ = static_cast<int>(seed % 3);
    steps_ = 0;
  }
  api::Outcome Step(int action) override {
    cell_ = std::max(0, cell_ + (action == 1 ? 1 : -1));
    const bool arrived = cell_ == kCells - 1;
    return {.reward = arrived ? 1.0F : 0.0F, .terminated = arrived, .truncated = ++steps_ == 50};
  }
  void Observe(std::span<float> observation) const override {
    std::ranges::fill(observation, 0.0F);
    observation[cell_] = 1;
  }

 private:
  int cell_ = 0;
  int steps_ = 0;
};

void Train(const char* folder, std::span<char*> overrides) {
  api::Runner runner;
  runner.Register("corridor", {.shape = {kCells}, .actions = 2, .make = [] {
                                 return std::make_unique<Corridor>();
                               }});
  api::Request request{.overrides = {"task=learn", "env=corridor", "stop.mean_return=1"},
                       .folder = folder};
  for (const char* setting : overrides) request.overrides.emplace_back(setting);
  const api::Result result = runner.Run(request);
  std::cout << "mean return " << result.mean_return.value_or(0) << " after " << result.steps
            << " steps\n";
}

class Ones : public gpu::BatchSource {
 public:
  std::optional<gpu::Batch> Next() override {
    if (given_++ >= 10) return std::nullopt;
    return at::ones({100});
  }
  void Reset() override { given_ = 0; }

 private:
  int given_ = 0;
};

gpu::Awaitable<> AddUp(gpu::TorchDevice& device, gpu::Scheduler& scheduler, gpu::StreamPool& pool) {
  const gpu::StreamPool::Lease lease = co_await pool.Borrow();
  gpu::StreamWork work(scheduler, {&lease.stream()});
  gpu::Prefetcher batches(device, std::make_unique<Ones>());
  at::Tensor total;
  for (const gpu::Batch& batch : batches) {
    total = total.defined() ? total.add(batch.tensor().sum()) : batch.tensor().sum();
  }
  co_await work.Done();
  std::cout << "sum " << total.item<float>() << "\n";
}

void Compute() {
  const auto device = gpu::MakeDefaultDevice();
  gpu::Scheduler scheduler(*device);
  gpu::StreamPool pool(scheduler, 2);
  boost::asio::io_context context;
  for (int i = 0; i < 3; ++i) {
    co_spawn(context, AddUp(*device, scheduler, pool), [](const std::exception_ptr& error) {
      if (error) std::rethrow_exception(error);
    });
  }
  context.run();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw std::invalid_argument("usage: corridor FOLDER [key.path=value ...]");
  Train(argv[1],
        std::span(argv + 2, argc - 2));  // First, as a process that has used CUDA cannot fork.
  Compute();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << "\n";
  return 1;
}
