#include "tests/gpu/emulator/block.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

namespace hogpen::emulator {
namespace {

constexpr unsigned kWarp = 32;
constexpr unsigned kMostThreads = 512;
constexpr size_t kStackBytes = 64 << 10;
constexpr int kSavedRegisters = 6;

// Leaves this stack at `*from`, and goes on from `to`. swapcontext would make a system call each
// time.
[[gnu::naked, gnu::noipa]] void Switch(void** /*from*/, void* /*to*/) {
  asm("push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
      "mov %rsp, (%rdi); mov %rsi, %rsp\n"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret");
}

void Require(bool holds, const char* problem) {
  if (holds) return;
  std::fprintf(stderr, "emulated GPU: %s\n", problem);
  std::abort();
}

struct Fiber {
  Place place;
  void* stack = nullptr;  // Null once it has returned.
  unsigned meetings = 0;  // Of its warp.
  std::deque<std::pair<void*, const void*>> chunks;
};

// Each member is there twice, as a lane may come to the next meeting while another still reads.
struct Warp {
  std::array<std::array<uint64_t, kWarp>, 2> values;
  std::array<std::array<std::array<float, 16>, 16>, 2> a;
  std::array<std::array<std::array<float, 16>, 8>, 2> b;
  unsigned arrivals = 0;
};

struct Block {
  Fiber& own() { return fibers[running]; }
  Warp& warp() { return warps[running / kWarp]; }

  [[gnu::noinline]] void GoTo(unsigned next) {
    Require(++switches_in_vain < 100 * kMostThreads,
            "threads wait for each other in different places");
    while (next >= threads || fibers[next].stack == nullptr) next = next >= threads ? 0 : next + 1;
    void** const from = &fibers[std::exchange(running, next)].stack;
    if (from != &own().stack) Switch(from, own().stack);
  }
  void ReleaseIfAllCame() {
    if (arrivals < alive) return;
    arrivals = 0;
    said = std::exchange(saying, false);
    ++meetings;
  }

  std::unique_ptr<std::byte[]> stacks =
      std::make_unique_for_overwrite<std::byte[]>(kMostThreads * kStackBytes);
  std::array<Fiber, kMostThreads> fibers;
  std::array<Warp, kMostThreads / kWarp> warps;
  Kernel kernel = nullptr;
  const void* argument = nullptr;
  void* caller = nullptr;
  unsigned threads = 0;
  unsigned running = 0;
  unsigned alive = 0;
  unsigned arrivals = 0;
  unsigned meetings = 0;
  unsigned switches_in_vain = 0;
  bool saying = false;
  bool said = false;
};

thread_local Block* running_block = nullptr;

Block& OfThisThread() { return *running_block; }

void Start() {
  Block& block = OfThisThread();
  block.kernel(block.argument);
  block.own().stack = nullptr;
  block.switches_in_vain = 0;
  void* unused = nullptr;
  if (--block.alive == 0) Switch(&unused, block.caller);
  if (block.arrivals > 0) block.ReleaseIfAllCame();
  while (block.own().stack == nullptr) block.running = (block.running + 1) % block.threads;
  Switch(&unused, block.own().stack);
}

void AwaitWarp(Block& block) {
  const unsigned all = kWarp * ++block.own().meetings;
  block.switches_in_vain = 0;
  for (++block.warp().arrivals; block.warp().arrivals < all;)
    block.GoTo((block.running / kWarp * kWarp) + ((block.running + 1) % kWarp));
}

}  // namespace

void RunKernel(Kernel kernel, const void* argument, Index blocks, unsigned threads,
               size_t shared_bytes) {
  Require(threads <= kMostThreads && blocks.x * blocks.y * blocks.z > 0 &&
              std::max(blocks.y, blocks.z) < 1 << 16,
          "a launch is out of range");
  thread_local const std::unique_ptr<Block> own = std::make_unique<Block>();
  Block& block = *(running_block = own.get());
  constexpr size_t kGuard = 4096;
  std::vector<std::byte> shared;
  for (unsigned index = 0; index < blocks.x * blocks.y * blocks.z; ++index) {
    shared.assign(shared_bytes + kGuard, std::byte{0xFF});
    for (unsigned thread = 0; thread < threads; ++thread) {
      Fiber& fiber = block.fibers[thread];
      fiber.place = {{thread},
                     {index % blocks.x, index / blocks.x % blocks.y, index / blocks.x / blocks.y},
                     {threads, 1, 1},
                     blocks,
                     shared.data()};
      // The offset keeps the stacks from sharing a few cache sets.
      void** const top =
          reinterpret_cast<void**>(
              &block.stacks[(thread * kStackBytes) + kStackBytes - (thread % 64 * 64)]) -
          2;
      *top = reinterpret_cast<void*>(Start);
      fiber.stack = static_cast<void*>(top - kSavedRegisters);
      fiber.meetings = block.warps[thread / kWarp].arrivals = 0;
      fiber.chunks.clear();
    }
    block.kernel = kernel;
    block.argument = argument;
    block.alive = block.threads = threads;
    // Every other block starts with its last warp.
    block.running = index % 2 == 0 ? 0 : (threads - 1) / kWarp * kWarp;
    Switch(&block.caller, block.own().stack);
    Require(std::count(shared.end() - kGuard, shared.end(), std::byte{0xFF}) == kGuard,
            "a block wrote beyond its shared memory");
  }
}

const Place& Here() { return OfThisThread().own().place; }

bool MeetBlock(bool any) {
  Block& block = OfThisThread();
  const unsigned meeting = block.meetings;
  block.switches_in_vain = 0;
  block.saying |= any;
  ++block.arrivals;
  for (block.ReleaseIfAllCame(); block.meetings == meeting;) block.GoTo(block.running + 1);
  return block.said;
}

const std::array<uint64_t, 32>& MeetWarp(uint64_t value) {
  Block& block = OfThisThread();
  auto& values = block.warp().values[block.own().meetings % 2];
  values[block.running % kWarp] = value;
  AwaitWarp(block);
  return values;
}

void LoadMatrices(uint32_t* to, const void* row, bool transposed) {
  Require(reinterpret_cast<uintptr_t>(row) % 16 == 0, "a matrix's row is not aligned");
  const auto rows =
      std::bit_cast<std::array<const uint16_t*, kWarp>>(MeetWarp(reinterpret_cast<uintptr_t>(row)));
  const unsigned lane = Here().thread.x % kWarp;
  for (unsigned matrix = 0; matrix < 4; ++matrix) {
    const auto half = [&](unsigned column) -> uint32_t {
      return transposed ? rows[(8 * matrix) + column][lane / 4]
                        : rows[(8 * matrix) + (lane / 4)][column];
    };
    to[matrix] = half(lane % 4 * 2) | (half((lane % 4 * 2) + 1) << 16);
  }
}

void Multiply(float* sums, const uint32_t* a, uint32_t b0, uint32_t b1, bool bfloat16) {
  Block& block = OfThisThread();
  auto& left = block.warp().a[block.own().meetings % 2];
  auto& right = block.warp().b[block.own().meetings % 2];
  const unsigned group = block.running % kWarp / 4;
  const unsigned member = block.running % 4;
  const auto put = [&](std::array<float, 16>& row, unsigned word, uint32_t bits) {
    row[2 * word] = std::bit_cast<float>(bfloat16 ? bits << 16 : bits & 0xFFFFE000U);
    row[(2 * word) + 1] = std::bit_cast<float>(bfloat16 ? bits & 0xFFFF0000U : 0U);
  };
  for (unsigned i = 0; i < 4; ++i) put(left[group + (i % 2 * 8)], member + (i / 2 * 4), a[i]);
  put(right[group], member, b0);
  put(right[group], member + 4, b1);
  AwaitWarp(block);
  for (unsigned i = 0; i < 4; ++i) {
    std::array<float, 4> quarters{};
    for (unsigned k = 0; k < 16; k += 4) {
      for (unsigned j = 0; j < 4; ++j)
        quarters[j] += left[group + (i / 2 * 8)][k + j] * right[(2 * member) + (i % 2)][k + j];
    }
    sums[i] += (quarters[0] + quarters[1]) + (quarters[2] + quarters[3]);
  }
}

void QueueChunk(void* to, const void* from) {
  Require((reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from)) % 16 == 0,
          "a chunk is not aligned");
  if (to != nullptr) std::memset(to, 0xFF, 16);
  OfThisThread().own().chunks.emplace_back(to, from);
}

void AwaitChunkGroups(int later) {
  auto& chunks = OfThisThread().own().chunks;
  for (auto groups = std::ranges::count(chunks, nullptr, &std::pair<void*, const void*>::first);
       groups > later; chunks.pop_front()) {
    const auto [to, from] = chunks.front();
    if (to == nullptr) {
      --groups;
    } else {
      from != nullptr ? std::memcpy(to, from, 16) : std::memset(to, 0, 16);
    }
  }
}

}  // namespace hogpen::emulator
