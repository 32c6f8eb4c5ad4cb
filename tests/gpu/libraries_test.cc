// The prefetcher, the stream pool and completion on a GPU. Every element of a batch holds the
// batch's number, so one that is read too early or too late shows.
#include <ATen/cuda/Sleep.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <ATen/ops/zeros.h>
#include <c10/core/GradMode.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <gtest/gtest.h>

#include <future>
#include <set>
#include <vector>

#include "gpu/cuda_device.h"
#include "gpu/default_device.h"
#include "gpu/prefetcher.h"
#include "gpu/stream_pool.h"
#include "gpu/stream_work.h"
#include "tests/coroutines.h"
#include "tests/scripted_source.h"

namespace hogpen::gpu {
namespace {

constexpr int kValues = 1 << 14;
constexpr int64_t kDelayCycles = 1'000'000;  // About half a millisecond.

enum class Delay : uint8_t { kCopy, kConsumer };
enum class Memory : uint8_t { kPageable, kOnePinnedBuffer };

cudaStream_t Handle(const StreamPool::Lease& lease) {
  return dynamic_cast<CudaStream&>(lease.stream()).handle();
}

// A source is called with the stream of the copies current.
std::unique_ptr<BatchSource> Numbers(int first, int count, Delay delay, Memory memory) {
  const at::Tensor pinned = at::empty({kValues}, at::dtype(at::kInt).pinned_memory(true));
  return ScriptedSource(count, [=](int number) -> Batch {
    if (delay == Delay::kCopy) at::cuda::sleep(kDelayCycles);
    if (memory == Memory::kOnePinnedBuffer) return pinned.fill_(first + number);
    return at::full({kValues}, first + number, at::dtype(at::kInt));
  });
}

// Counts on the current stream, without waiting for it.
void CountWrong(const Batch& batch, int number, Delay delay, const at::Tensor& wrong) {
  if (delay == Delay::kConsumer) at::cuda::sleep(kDelayCycles);
  wrong.add_(batch.tensor().ne(number).sum());
}

class GpuLibrariesTest : public testing::Test {
 public:
  void SetUp() override {
    if (!device->asynchronous()) GTEST_SKIP() << "this machine has no GPU";
    // Loading a kernel can wait for the whole device, which would hide a race.
    const at::Tensor wrong = Zero();
    CountWrong(at::zeros({kValues}, wrong.options().dtype(at::kInt)), 0, Delay::kConsumer, wrong);
    ASSERT_EQ(wrong.item().toLong(), 0);
  }

  at::Tensor Zero() const {
    return at::zeros({}, at::dtype(at::kLong).device(device->tensor_device()));
  }

  int64_t WrongValues(int first, int count, Delay delay, Memory memory,
                      const PrefetchOptions& options) const {
    const std::unique_ptr<Stream> stream = device->MakeStream();
    const std::unique_ptr<Scope> scope = stream->Enter();
    const at::Tensor wrong = Zero();
    Prefetcher prefetcher(*device, Numbers(first, count, delay, memory), options);
    int number = first;
    for (const Batch& batch : prefetcher) CountWrong(batch, number++, delay, wrong);
    EXPECT_EQ(number, first + count);
    return wrong.item().toLong();
  }

  std::unique_ptr<TorchDevice> device = MakeDefaultDevice();
};

TEST_F(GpuLibrariesTest, BatchesSurviveDelaysOnEitherStream) {
  int first = 0;
  for (const Delay delay : {Delay::kCopy, Delay::kConsumer}) {
    for (const Memory memory : {Memory::kPageable, Memory::kOnePinnedBuffer}) {
      for (const PrefetchOptions& options :
           {PrefetchOptions{}, PrefetchOptions{.depth = 3}, PrefetchOptions{.enabled = false}}) {
        first += 100;
        EXPECT_EQ(WrongValues(first, 30, delay, memory, options), 0) << "from batch " << first;
      }
    }
  }
}

TEST_F(GpuLibrariesTest, BatchesSurviveDelaysWithFortyThreads) {
  std::vector<std::future<int64_t>> consumers;
  consumers.reserve(40);
  for (int i = 0; i < 40; ++i) {
    consumers.push_back(std::async(std::launch::async, [this, i] {
      return WrongValues(100 * (i + 1), 12, i % 2 == 0 ? Delay::kCopy : Delay::kConsumer,
                         i % 4 < 2 ? Memory::kPageable : Memory::kOnePinnedBuffer, {});
    }));
  }
  for (std::future<int64_t>& wrong : consumers) EXPECT_EQ(wrong.get(), 0);
}

TEST_F(GpuLibrariesTest, BatchesSurviveDelaysWithFortyCoroutinesOnChangingStreams) {
  Scheduler scheduler(*device);
  StreamPool pool(scheduler, 3);
  RunCoroutines(40, [&](int index) -> Awaitable<> {
    const Delay delay = index % 2 == 0 ? Delay::kCopy : Delay::kConsumer;
    const int first = 100 * (index + 1);
    Prefetcher prefetcher(*device, Numbers(first, 6, delay, Memory::kPageable));
    for (int number = first; number < first + 6; ++number) {
      const StreamPool::Lease lease = co_await pool.Borrow();
      const at::Tensor wrong = Zero();
      CountWrong(prefetcher.Next().value(), number, delay, wrong);
      StreamWork work(scheduler, {&lease.stream()});
      co_await work.Done();
      EXPECT_EQ(wrong.item().toLong(), 0) << "batch " << number;
    }
  });
  EXPECT_EQ(pool.available(), 3);
}

TEST_F(GpuLibrariesTest, BatchesDoNotPileUpBehindASlowConsumer) {
  namespace allocator = c10::cuda::CUDACachingAllocator;
  const c10::DeviceIndex gpu = device->tensor_device().index();
  allocator::emptyCache();
  allocator::resetPeakStats(gpu);
  const int64_t before = allocator::getDeviceStats(gpu).active_bytes[0].current;
  EXPECT_EQ(WrongValues(1, 200, Delay::kConsumer, Memory::kPageable, {}), 0);
  EXPECT_LT(allocator::getDeviceStats(gpu).active_bytes[0].peak - before, 20 * kValues * 4);
}

TEST_F(GpuLibrariesTest, NestedBatchesArriveAndImagesArePermuted) {
  const at::Tensor images = at::arange(120).view({2, 3, 4, 5});
  const at::Tensor strided = at::arange(6).view({2, 3}).t();
  const auto nested = [&](int /*number*/) -> Batch {
    return Batch::Map{{"inputs", Batch::List{images, strided}}};
  };
  Prefetcher prefetcher(*device, ScriptedSource(1, nested), {.upload = {.nhwc_to_nchw = true}});
  const Batch::List inputs = prefetcher.Next().value().map().at("inputs").list();
  EXPECT_TRUE(inputs[0].tensor().is_cuda() && inputs[0].tensor().is_contiguous());
  EXPECT_TRUE(inputs[0].tensor().cpu().equal(images.permute({0, 3, 1, 2})));
  EXPECT_TRUE(inputs[1].tensor().cpu().equal(strided));
  EXPECT_FALSE(prefetcher.Next());
  EXPECT_TRUE(prefetcher.idle());
}

TEST_F(GpuLibrariesTest, StreamAndGradModeAreRightAfterEveryResume) {
  Scheduler scheduler(*device);
  // More than LibTorch's own pool has.
  StreamPool pool(scheduler, 36);
  cudaStream_t initial = CurrentStream();
  std::set<cudaStream_t> seen;
  RunCoroutines(40, [&](int index) -> Awaitable<> {
    EXPECT_TRUE(c10::GradMode::is_enabled());
    const c10::AutoGradMode mode(index % 2 == 0);
    for (int round = 0; round < 3; ++round) {
      EXPECT_EQ(CurrentStream(), initial);
      const StreamPool::Lease lease = co_await pool.Borrow();
      EXPECT_EQ(CurrentStream(), Handle(lease));
      seen.insert(CurrentStream());
      at::cuda::sleep(kDelayCycles);
      StreamWork work(scheduler, {&lease.stream()});
      co_await work.Done();
      EXPECT_EQ(CurrentStream(), Handle(lease));
      EXPECT_EQ(c10::GradMode::is_enabled(), index % 2 == 0);
    }
  });
  EXPECT_EQ(seen.size(), 36);
  EXPECT_EQ(CurrentStream(), initial);
}

TEST_F(GpuLibrariesTest, TimingTellsTheStreamsApart) {
  Scheduler scheduler(*device);
  StreamPool pool(scheduler, 2);
  std::optional<Timing> timing;
  RunCoroutines(1, [&](int /*index*/) -> Awaitable<> {
    const StreamPool::Lease idle = co_await pool.Borrow();
    const StreamPool::Lease busy = co_await pool.Borrow();
    StreamWork work(scheduler, {&idle.stream(), &busy.stream()}, "sleep");
    at::cuda::sleep(200 * kDelayCycles);
    co_await work.Done();
    timing = work.timing();
  });
  ASSERT_TRUE(timing);
  EXPECT_EQ(timing->name, "sleep");
  ASSERT_EQ(timing->gpu_seconds.size(), 2);
  // No GPU's clock reaches 10 GHz.
  EXPECT_GT(timing->gpu_seconds[1], 200 * kDelayCycles / 1e10);
  EXPECT_LT(timing->gpu_seconds[0], timing->gpu_seconds[1]);
  EXPECT_GT(timing->host_seconds, 0.9 * timing->gpu_seconds[1]);
}

}  // namespace
}  // namespace hogpen::gpu
