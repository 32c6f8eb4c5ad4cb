#include "engines/cuda/fused/region_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace hogpen::fused {
namespace {

class RegionWriter {
 public:
  RegionWriter(const Region& region, const ArrayMemory& memory) : region_(region), memory_(memory) {
    for (int i = 0; i < std::ssize(region.slots); ++i) Declare(i);
    for (int index = 0; index < std::ssize(region.steps); ++index) Write(index);
  }

  KernelPart Whole() {
    const bool rows = region_.takes_rows() && region_.steps[1].jobs[0]->kind != Job::kScan;
    if (rows) {
      parts_.before += "    StoredRows<Block> rows(pass.rows, block);\n";
      parts_.each_round += "      rows.Look(block.listed + block.stride);\n";
      parts_.step += "      rows.Publish();\n";
    }
    if (rows || region_.shared_bytes > 0) parts_.step += "      __syncthreads();\n";
    return {fmt::format(R"({{
  using Block = RegionBlock<{}, {}>;
  __device__ static __forceinline__ void Run(const RegionPass& pass, int first) {{
    Block block(pass);
{}#pragma unroll 1
    for (; block.left > 0; block.Advance()) {{
{}{}    }}
{}  }}
}};
)",
                        region_.block_rows, region_.split, parts_.before, parts_.each_round,
                        parts_.step, parts_.after),
            part_.pointers, region_.blocks, region_.shared_bytes};
  }

  KernelPart Model(const Array* outputs) const {
    return {fmt::format(R"(struct Model {{
  using Block = RegionBlock<{}, 1>;
  using Outputs = {};
  static constexpr int kBytes = {};
  template <typename Rows>
  __device__ static __forceinline__ void Forward(const RegionPass& pass, const Block& block,
                                                 const Rows& rows) {{
    constexpr int first = 0;
{}      __syncthreads();
  }}
}};
)",
                        region_.block_rows, SharedType(region_.slots[region_.SlotOf(outputs)]),
                        region_.shared_bytes, parts_.step),
            part_.pointers, region_.blocks, region_.shared_bytes};
  }

 private:
  static const char* TypeOf(const Array& array) { return array.bf16 ? "Bfloat16" : "float"; }

  static std::string SharedType(const Region::Slot& slot) {
    const Array& array = *slot.array;
    return fmt::format("SharedTile<{}, {}, {}, {}, {}, {}>", TypeOf(array), array.each(),
                       array.width, slot.columns(), slot.stride(), slot.offset);
  }

  std::string Global(Array* array) {
    const std::string pointer = part_.AddPointer(memory_(array).data);
    return fmt::format("GlobalTile<{}, {}, {}, {}, {}, {}>({}, block)", TypeOf(*array),
                       array->each(), array->width, array->pitch(), array->aligned(),
                       array->gradient, pointer);
  }

  void Declare(int index) {
    const Region::Slot& slot = region_.slots[index];
    if (!slot.has_tile) return;
    parts_.step += fmt::format("      const auto t{} = {};\n", index,
                               region_.direct ? Global(slot.array) : SharedType(slot) + "()");
  }

  std::string Name(char letter, const Array* array) const {
    return fmt::format("{}{}", letter, region_.SlotOf(array));
  }

  JobSource SourceOfJob(const Job& job, std::string sink) {
    JobNames names{.own = fmt::format("own{}", jobs_++),
                   .sink = std::move(sink),
                   .parts = region_.blocks / region_.split,
                   .most_tiles = region_.most_tiles,
                   .pointer = [this](const void* pointer) { return part_.AddPointer(pointer); }};
    for (const Array* const array : job.reads)
      names.in.push_back(Name(job.kind == Job::kElementwise ? 'v' : 't', array));
    for (const Array* const array : job.writes) names.out.push_back(Name('t', array));
    return job.source(names);
  }

  // All that it reads comes before all that it writes, as a result may take an operand's place.
  std::string Sink(const Array* given, std::span<const Job* const> jobs, bool stores_given) {
    std::vector<const Array*> known = {given};
    std::string reads;
    std::string values;
    std::string writes;
    const auto store = [&](const Array* array) {
      if (!region_.slots[region_.SlotOf(array)].has_tile) return;
      writes += fmt::format(" {}.Set(line, column, {});", Name('t', array), Name('v', array));
    };
    if (stores_given) store(given);
    for (const Job* const job : jobs) {
      for (const Array* const array : job->reads) {
        if (std::ranges::count(known, array) > 0) continue;
        known.push_back(array);
        reads += fmt::format(" const auto {} = {}.Beside({}, line, column);", Name('v', array),
                             Name('t', array), Name('v', given));
      }
      known.push_back(job->writes[0]);
      values += fmt::format(" const auto {} = {};", Name('v', job->writes[0]),
                            SourceOfJob(*job, "").step);
      store(job->writes[0]);
    }
    return fmt::format("[&](int line, int column, const auto& {}) {{{}{}{} }}", Name('v', given),
                       reads, values, writes);
  }

  void Write(int index) {
    const Region::Step& step = region_.steps[index];
    if (step.barrier && std::exchange(loading_, false))
      parts_.step += "      EndChunkGroup();\n      AwaitChunkGroups<0>();\n";
    if (step.barrier) parts_.step += "      __syncthreads();\n";
    for (const Region::Slot& slot : region_.slots) {
      if (region_.direct) break;
      if (slot.loaded && slot.first == index) {
        loading_ = true;
        parts_.step += fmt::format("      LoadTile(block, {}, {});\n", Global(slot.array),
                                   Name('t', slot.array));
      } else if (slot.stored && slot.first + 1 == index) {
        parts_.step += fmt::format("      StoreTile(block, {}, {});\n", Name('t', slot.array),
                                   Global(slot.array));
      }
    }
    if (step.jobs.empty()) return;
    const Job& head = *step.jobs[0];
    if (head.kind == Job::kElementwise) {
      parts_.step += fmt::format("      ReadTile(block, {}, {});\n", Name('t', head.reads[0]),
                                 Sink(head.reads[0], step.jobs, /*stores_given=*/false));
      return;
    }
    const JobSource own = SourceOfJob(
        head, head.writes.empty()
                  ? ""
                  : Sink(head.writes[0], std::span(step.jobs).subspan(1), /*stores_given=*/true));
    for (const auto part :
         {&JobSource::step, &JobSource::before, &JobSource::each_round, &JobSource::after}) {
      if (!(own.*part).empty() && !(head.is_copy && part == &JobSource::after))
        parts_.*part += fmt::format("      {}\n", own.*part);
    }
  }

  const Region& region_;
  const ArrayMemory& memory_;
  KernelPart part_;  // For its pointers.
  JobSource parts_;
  int jobs_ = 0;
  bool loading_ = false;  // Since the last barrier.
};

}  // namespace

KernelPart SourceOf(const Region& region, const ArrayMemory& memory) {
  KernelPart part = RegionWriter(region, memory).Whole();
  part.serves = 0;
  for (const Region::Step& step : region.steps) {
    for (const Job* const job : step.jobs) part.serves |= job->serves;
  }
  return part;
}

KernelPart ModelSourceOf(const Region& region, const Array* outputs, const ArrayMemory& memory) {
  return RegionWriter(region, memory).Model(outputs);
}

}  // namespace hogpen::fused
