// How much of the copy time the prefetcher hides from a consumer that is as slow as the copy.
//
//   tools/bazel run //benchmarks/kernels_gpu:prefetch_benchmark
//
// The share hidden is (copy + consumer - both) / copy, from the time per batch of each alone and of
// both together. The consumer is a kernel that spins.
#include <ATen/cuda/Sleep.h>
#include <ATen/ops/empty.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <functional>
#include <memory>

#include "common/clock.h"
#include "common/error.h"
#include "gpu/default_device.h"
#include "gpu/prefetcher.h"

namespace hogpen::gpu {
namespace {

constexpr int64_t kFrameBytes = int64_t{4} * 84 * 84;
// Batches rotate through more memory than a CPU caches.
constexpr int64_t kPoolBytes = int64_t{512} << 20;
// In each measurement.
constexpr int64_t kCopiedBytes = int64_t{4} << 30;

class Frames : public BatchSource {
 public:
  Frames(at::Tensor pool, int64_t bytes) : pool_(std::move(pool)), bytes_(bytes) {}

  std::optional<Batch> Next() override {
    return pool_.narrow(0, next_++ % (kPoolBytes / bytes_) * bytes_, bytes_);
  }
  void Reset() override { next_ = 0; }

 private:
  at::Tensor pool_;
  int64_t bytes_;
  int64_t next_ = 0;
};

// For each of `count` steps on the current stream, after a quarter as many to warm up.
double Seconds(Device& device, int64_t count, const std::function<void()>& step) {
  const std::unique_ptr<Event> done = device.MakeEvent(/*timed=*/false);
  const auto run = [&](int64_t steps) {
    for (int64_t i = 0; i < steps; ++i) step();
    done->RecordOnCurrentStream();
    done->Wait();
  };
  run(count / 4);
  const double began = Now();
  run(count);
  return (Now() - began) / count;
}

void Measure(TorchDevice& device, const at::Tensor& pool, int frames) {
  const int64_t bytes = frames * kFrameBytes;
  const int64_t count = kCopiedBytes / bytes;
  Frames source(pool, bytes);
  const at::Tensor target = at::empty({bytes}, at::dtype(at::kByte).device(device.tensor_device()));
  const double copy =
      Seconds(device, count, [&] { target.copy_(source.Next()->tensor(), /*non_blocking=*/true); });

  // A launch has a cost of its own, so it takes a few rounds to match the copy.
  auto cycles = static_cast<int64_t>(copy * 2e9);
  const auto consume = [&] { at::cuda::sleep(cycles); };
  for (int round = 0; round < 2; ++round) {
    cycles = static_cast<int64_t>(cycles * copy / Seconds(device, count / 8, consume));
  }
  const double consumer = Seconds(device, count / 2, consume);

  for (const int depth : {0, 1, 2}) {
    Prefetcher prefetcher(device, std::make_unique<Frames>(pool, bytes),
                          {.depth = std::max(depth, 1),
                           .enabled = depth > 0,
                           .upload = {.source_keeps_still = true}});
    const double both = Seconds(device, count, [&] {
      const std::optional<Batch> batch = prefetcher.Next();
      consume();
    });
    std::printf("%6d %5d %8.1f %8.1f %11.1f %8.1f %7.1f%%\n", frames, depth, bytes / copy / 1e9,
                copy * 1e6, consumer * 1e6, both * 1e6, 100 * (copy + consumer - both) / copy);
  }
}

// With next to nothing to copy or compute, only the host's calls are left.
double HostSeconds(TorchDevice& device, const at::Tensor& pool) {
  Prefetcher prefetcher(device, std::make_unique<Frames>(pool, 64),
                        {.upload = {.source_keeps_still = true}});
  return Seconds(device, 4000, [&] {
    const std::optional<Batch> batch = prefetcher.Next();
    at::cuda::sleep(1);
  });
}

void MeasureAll() {
  const std::unique_ptr<TorchDevice> device = MakeDefaultDevice();
  if (!device->asynchronous()) throw RunError("this machine has no GPU");
  const std::unique_ptr<Stream> stream = device->MakeStream();
  const std::unique_ptr<Scope> scope = stream->Enter();
  const at::Tensor pool = at::empty({kPoolBytes}, at::dtype(at::kByte).pinned_memory(true));
  pool.fill_(1);
  std::puts("frames depth bus GB/s  copy us consumer us  both us   hidden");
  for (const int frames : {60, 256, 1024}) Measure(*device, pool, frames);
  std::printf("The host's calls alone take %.1f us a batch.\n", HostSeconds(*device, pool) * 1e6);
}

}  // namespace
}  // namespace hogpen::gpu

int main() {
  try {
    hogpen::gpu::MeasureAll();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "prefetch_benchmark: %s\n", error.what());
    return 1;
  }
}
