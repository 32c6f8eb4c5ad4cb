#include "engines/cuda/fused/jobs/tiled_gemm.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engines/cuda/fused/jobs/values.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

constexpr int kGemmWarps = kGemmThreads / kWarp;

// Writes a kernel's argument as an expression, in which only the addresses are not constants.
class GemmWriter {
 public:
  std::string Address(const void* pointer, std::string_view type = "void") {
    if (pointer == nullptr) return "nullptr";
    const auto bits = reinterpret_cast<uintptr_t>(pointer);
    return fmt::format("static_cast<{}*>(Given<{}>({}))", type, bits % 16 == 0 ? 16 : 1,
                       part_.AddPointer(pointer));
  }

  std::string Of(const Tensor& tensor) {
    return fmt::format("{{{}, {}}}", Address(tensor.data), tensor.bf16);
  }

  std::string Of(const Patches& p) {
    return fmt::format(
        "{{{}, {}, {}, {}, {}, {}, Divisor({}), Divisor({}), Divisor({}), Divisor({}), "
        "Divisor({}), {}, {}}}",
        Of(p.values), p.rows, p.columns, p.image_stride, p.height, p.width, p.channels.value(),
        p.kernel.value(), p.across.value(), p.windows.value(), p.step.value(), p.padding,
        p.backwards);
  }

  std::string Of(const Gemm& gemm) {
    const PixelBlocks& b = gemm.blocks;
    return fmt::format("{{{}, {}, {}, {}, {}, {{{}, {}, {}, {}, {}}}, {}, {}, {}, {}, {}, {}}}",
                       Of(gemm.left), Address(gemm.weights), gemm.outputs, Of(gemm.result),
                       gemm.result_stride, b.stride, b.padding, b.height, b.width, b.channels,
                       Address(gemm.bias, "float"), Literal(gemm.activation),
                       Of(gemm.before_activation), Of(gemm.activation_at), Of(gemm.addend),
                       Address(gemm.workspace, "GemmWorkspace"));
  }

  std::string Of(const WeightGemm& gemm) {
    return fmt::format("{{{}, {}, {}, {}, {}}}", Of(gemm.inputs), Of(gemm.gradients), gemm.parts,
                       Address(gemm.weights, "float"), Address(gemm.biases, "float"));
  }

  template <typename Argument>
  KernelPart Call(std::string_view function, const Argument& argument, int64_t blocks,
                  int64_t shared_bytes) {
    part_.text = fmt::format(R"({{
  __device__ static __forceinline__ void Run(const RegionPass& pass, int first) {{
    {}({});
  }}
}};
)",
                             function, Of(argument));
    part_.blocks = blocks;
    part_.shared_bytes = shared_bytes;
    return std::move(part_);
  }

 private:
  KernelPart part_;
};

const char* TypeOf(const Tensor& tensor) { return tensor.bf16 ? "Bfloat16" : "float"; }

// The length of as few equal pieces as are no longer than `most`, in whole tiles.
int64_t EvenPiece(int64_t length, int64_t most) {
  return gpu::RoundUp(gpu::Blocks(length, gpu::Blocks(length, most)), 16);
}

// A block's share of a Gemm's result.
struct GemmTile {
  int64_t CountIn(const Gemm& gemm) const {
    return gpu::Blocks(gemm.left.rows, rows) * gpu::Blocks(gemm.outputs, columns);
  }

  int64_t rows;
  int64_t columns;
  int warps_down;
  int64_t most_stages;
};

// The largest that keeps the GPU busy. A small one has more stages under way, as it waits longer
// for its operands than it multiplies.
GemmTile TileFor(const Gemm& gemm) {
  const int64_t processors = gpu::CurrentLimits().processors;
  const int64_t columns = EvenPiece(gemm.outputs, gemm.left.values.bf16 ? 96 : 64);
  const GemmTile large{128, columns, columns >= 64 && columns % 32 == 0 ? 2 : 4, 2};
  if (large.CountIn(gemm) >= processors) return large;
  const GemmTile middling{64, 64, 2, 4};
  if (gemm.outputs > 32 && 4 * middling.CountIn(gemm) >= 3 * processors) return middling;
  return {GemmWorkspace::kSide, GemmWorkspace::kSide, 2, 8};
}

// How a block's warps share one side of its tile of the weights.
struct TileSide {
  TileSide() = default;
  TileSide(int64_t length, int warps, int most_tiles)
      : warps(warps),
        blocks(gpu::Blocks(length, 16 * warps * most_tiles)),
        tiles(gpu::Blocks(length, 16 * warps * blocks)) {}
  int64_t length() const { return 16 * warps * tiles; }

  int warps = 1;
  int64_t blocks = 1;
  int64_t tiles = 1;  // Of each warp.
};

class WeightTiling {
 public:
  // Takes the sides for which the blocks together read the least, padding included.
  WeightTiling(const GradientGemm& gemm, int most_tiles) : gemm_(&gemm) {
    int64_t least = std::numeric_limits<int64_t>::max();
    for (int warps_down = 1; warps_down <= kGemmWarps; warps_down *= 2) {
      for (int warps = 1; warps * warps_down <= kGemmWarps; warps *= 2) {
        const TileSide down(gemm.gradients.columns, warps_down, most_tiles);
        // Fragments of float32 take twice the registers.
        const TileSide across(gemm.inputs.columns, warps, values().bf16 ? most_tiles : 2);
        const int64_t read = down.blocks * across.blocks * (down.length() + across.length());
        if (read > least) continue;
        least = read;
        down_ = down;
        across_ = across;
      }
    }
  }

  // Of one part.
  int64_t blocks() const { return down_.blocks * across_.blocks; }
  // A part is written and read again, which must not take longer than reading its operands.
  int64_t most_parts() const {
    const int64_t traffic = 2 * sizeof(float) * down_.length() * across_.length();
    return gpu::Blocks(
        gemm_->inputs.rows,
        values().bf16 ? std::max<int64_t>(128, gpu::RoundUp(traffic / row_bytes(), 32)) : 32);
  }
  // Of one tile.
  int64_t work() const { return gemm_->inputs.rows * row_bytes(); }
  // Blocks whose registers fit on a processor.
  int64_t resident() const { return down_.tiles * across_.tiles > 8 ? 2 : 3; }

  KernelPart In(int64_t parts) const {
    constexpr int kStages = 3;
    constexpr int64_t kMostStageBytes = 24 << 10;
    WeightGemm gemm{gemm_->inputs, gemm_->gradients, static_cast<int>(parts)};
    gemm_->place_parts(gemm);
    const int sharers = kGemmWarps / down_.warps / across_.warps;
    const int64_t depth = 32 / values().value_bytes();
    const auto rows =
        std::clamp(static_cast<int64_t>(std::bit_floor<uint64_t>(kMostStageBytes / row_bytes())),
                   depth * std::max(2, sharers), 8 * depth);
    KernelPart part = GemmWriter().Call(
        fmt::format("MultiplyForWeights<{}, {}, {}, {}, {}, {}, {}>", TypeOf(values()), down_.tiles,
                    across_.tiles, down_.warps, across_.warps, rows, kStages),
        gemm, blocks() * parts,
        std::max(kStages * rows * row_bytes(),
                 sharers > 1 ? 4 * down_.length() * across_.length() : 0));
    part.serves = gemm_->serves;
    return part;
  }

 private:
  const Tensor& values() const { return gemm_->inputs.values; }
  // In a stage, where each side has a chunk of padding.
  int64_t row_bytes() const {
    return ((down_.length() + across_.length()) * values().value_bytes()) + 32;
  }

  const GradientGemm* gemm_;
  TileSide down_;
  TileSide across_;
};

}  // namespace

KernelPart TiledGemm(Gemm& gemm, gpu::DeviceArena& arena) {
  // Joining the shares of a sum takes as long as so many stages.
  constexpr int kLeastStages = 8;
  const GemmTile tile = TileFor(gemm);
  const Patches& left = gemm.left;
  const int64_t all_stages = gpu::Blocks(left.columns * left.values.value_bytes(), kStageBytes);
  int64_t shares = 1;
  if (tile.rows == GemmWorkspace::kSide) {
    const int blocks = std::min(2 * gpu::CurrentLimits().processors, +GemmWorkspace::kBlocks);
    shares = std::max<int64_t>(std::min(blocks / tile.CountIn(gemm), all_stages / kLeastStages), 1);
  }
  if (shares > 1 && gemm.workspace == nullptr) gemm.workspace = arena.Zeros<GemmWorkspace>();
  const int64_t stages = std::min(gpu::Blocks(all_stages, shares), tile.most_stages);
  return GemmWriter().Call(
      fmt::format("MultiplyTile<{}, {}, {}, {}, {}, {}, {}>", TypeOf(left.values),
                  MathFor({.bf16 = gemm.result.bf16}), tile.rows, tile.columns, tile.warps_down,
                  std::max<int64_t>(stages, 2), shares),
      gemm, tile.CountIn(gemm) * shares,
      std::max(stages * (tile.rows + tile.columns) * (kStageBytes + 16),
               4 * tile.rows * (tile.columns + 8)));
}

std::vector<KernelPart> TiledGradients(std::span<const GradientGemm> gemms) {
  const int64_t processors = gpu::CurrentLimits().processors;
  std::vector<WeightTiling> tilings;
  // Small tiles, if large ones would leave processors idle.
  for (const int most_tiles : {4, 2}) {
    tilings.clear();
    int64_t most_blocks = 0;
    for (const GradientGemm& gemm : gemms) {
      const WeightTiling& tiling = tilings.emplace_back(gemm, most_tiles);
      most_blocks += tiling.blocks() * tiling.most_parts();
    }
    if (most_blocks >= 2 * processors) break;
  }
  int64_t work = 0;
  int64_t resident = 3;
  for (const WeightTiling& tiling : tilings) {
    work += tiling.blocks() * tiling.work();
    resident = std::min(resident, tiling.resident());
  }
  std::vector<KernelPart> parts;
  parts.reserve(tilings.size());
  for (const WeightTiling& tiling : tilings) {
    parts.push_back(tiling.In(
        std::clamp<int64_t>(resident * processors * tiling.work() / work, 1, tiling.most_parts())));
  }
  return parts;
}

}  // namespace hogpen::fused
