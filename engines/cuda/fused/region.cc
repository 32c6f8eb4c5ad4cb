#include "engines/cuda/fused/region.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "engines/cuda/kernels/region_pass.h"

namespace hogpen::fused {
namespace {

// The estimates are in cycles of one processor, roughly as on an H100. They only rank plans.
constexpr double kBf16ProductRate = 900;  // Multiply-adds.
constexpr double kFloatProductRate = 200;
constexpr double kIssueRate = 64;  // Threads' instructions.
// Bytes: the most for one processor, and for each if all read the second cache, or device memory.
constexpr double kPortRate = 50;
constexpr double kCacheRate = 28;
constexpr double kMemoryRate = 13;

constexpr int64_t kStaticSharedBytes = 4096;
constexpr int64_t kSumsBytes = 32 * kThreads;  // As ColumnSums::Write needs.
constexpr int kMostBlockRows = 128;
// That a block of a lone step takes.
constexpr int64_t kDirectValues = 16 * kThreads;

bool UsesTensorCores(const Job& job) {
  return job.kind == Job::kProduct || job.kind == Job::kKeptGradient;
}

// For which a block waits, whatever its rows.
double LatencyOf(const Job& job) {
  if (job.kind == Job::kLoss) return 1200;
  return job.kind == Job::kProduct || job.takes_rows ? 700 : 200;
}

class RegionPlanner {
 public:
  RegionPlanner(std::span<const Job> jobs, const RegionSetting& setting) : setting_(setting) {
    ChooseDeferred(jobs);
    region_.steps.emplace_back();
    for (const Job& job : jobs) {
      if (std::ranges::count(region_.deferred, &job) == 0) Append(job);
    }
    region_.steps.emplace_back();
    Export();
  }

  std::optional<Region> Finish(double bound, bool& fits) {
    fits = registers_ <= budget_ && region_.pointers <= RegionPass::kMostPointers;
    const double deferred = DeferredCycles();
    if (region_.empty()) region_.cycles = deferred;
    if (region_.empty()) return deferred < bound ? std::optional(region_) : std::nullopt;
    region_.direct =
        region_.steps.size() == 3 && !UsesTensorCores(head(1)) && setting_.kept == nullptr;
    if (region_.direct) {
      fits = true;
      ShapeDirect();
      region_.cycles += deferred;
      return region_.cycles < bound ? std::optional(region_) : std::nullopt;
    }
    if (!fits) return std::nullopt;
    TakeOverPlaces();
    std::vector<Choice> choices = Choices();
    fits = !choices.empty();
    std::ranges::stable_sort(choices, {}, &Choice::cycles);
    if (!fits || choices[0].cycles + deferred >= bound) return std::nullopt;
    const int64_t row_bytes = PlaceTiles();
    for (const Choice& choice : choices) {
      if (choice.cycles + deferred >= bound || !Fits(choice, row_bytes)) continue;
      Take(choice, row_bytes);
      region_.cycles = choice.cycles + deferred;
      return region_;
    }
    return std::nullopt;
  }

 private:
  using Slot = Region::Slot;

  struct Choice {
    int rows;
    int resident;
    double cycles = 0;
  };

  const Job& head(size_t step) const { return *region_.steps[step].jobs[0]; }
  int now() const { return static_cast<int>(region_.steps.size()) - 1; }

  // The smallest gradients stay, while a thread has registers left for the rest of its work.
  void ChooseDeferred(std::span<const Job> jobs) {
    std::vector<const Job*> gradients;
    for (const Job& job : jobs) {
      if (job.kind == Job::kKeptGradient) gradients.push_back(&job);
      if (job.kind != Job::kKeptGradient) registers_ += job.registers;
      if (UsesTensorCores(job) && !job.reads[0]->bf16) budget_ = 100;
    }
    std::ranges::stable_sort(gradients, {}, &Job::registers);
    for (const Job* const job : gradients) {
      if (registers_ + job->registers > budget_) {
        region_.deferred.push_back(job);
      } else {
        registers_ += job->registers;
      }
    }
  }

  Slot& Touch(Array* array, bool writes) {
    const auto [place, is_new] = places_.try_emplace(array, region_.slots.size());
    if (is_new) {
      region_.slots.push_back(
          {.array = array, .first = now() - (writes ? 0 : 1), .loaded = !writes});
      reads_.push_back(0);
      ++region_.pointers;
    }
    Slot& slot = region_.slots[place->second];
    slot.last = now();
    slot.has_tile = slot.has_tile || slot.first < now();
    if (!writes) ++reads_[place->second];
    return slot;
  }

  // Whether the job can work on the last step's results as they come.
  bool Follows(const Job& job) const {
    const std::vector<const Job*>& step = region_.steps.back().jobs;
    if (job.kind != Job::kElementwise || step.empty() || step[0]->kind == Job::kScan) return false;
    bool any = false;
    for (const Job* const earlier : step) {
      for (const Array* const written : earlier->writes) {
        if (std::ranges::count(job.reads, written) == 0) continue;
        if (written != earlier->writes[0]) return false;
        any = true;
      }
    }
    return any;
  }

  void Append(const Job& job) {
    if (!Follows(job)) region_.steps.emplace_back();
    region_.steps.back().jobs.push_back(&job);
    region_.pointers += 2;
    if (job.lanes > 1) multiple_ = std::max<int64_t>(multiple_, kThreads / job.lanes);
    for (Array* const array : job.reads) {
      Slot& slot = Touch(array, /*writes=*/false);
      slot.operand = slot.operand || UsesTensorCores(job);
      if (UsesTensorCores(job)) multiple_ = std::max(multiple_, 16 / std::gcd(16, array->each()));
    }
    for (Array* const array : job.writes)
      Touch(array, /*writes=*/true).has_tile = array != job.writes[0] || job.kind == Job::kScan;
  }

  void Export() {
    for (size_t i = 0; i < region_.slots.size(); ++i) {
      Slot& slot = region_.slots[i];
      const auto readers = setting_.readers.find(slot.array);
      slot.stored =
          !slot.loaded && (slot.array->outside_pitch > 0 ||
                           (readers != setting_.readers.end() && readers->second > reads_[i]));
      if (slot.stored) slot.last = std::max(slot.last, slot.first + 1);
      if (slot.array == setting_.kept) slot.last = now();
      slot.has_tile = slot.has_tile || slot.last > slot.first;
      if (slot.loaded || slot.stored)
        traffic_ += static_cast<double>(slot.array->size * slot.array->value_bytes());
    }
  }

  // Whether the step reads it only at the places that it writes.
  bool ReadsInPlace(const Region::Step& step, const Array* array) const {
    const Job& first = *step.jobs[0];
    return first.kind <= Job::kLinewise || std::ranges::count(first.reads, array) == 0;
  }

  void TakeOverPlaces() {
    std::vector<Slot>& slots = region_.slots;
    std::vector<bool> taken(slots.size());
    for (int i = 0; i < std::ssize(slots); ++i) {
      Slot& slot = slots[i];
      slot.place_of = i;
      if (!slot.has_tile || slot.loaded) continue;
      const Region::Step& step = region_.steps[slot.first];
      const auto gives = [&](const Job* job) { return job->writes[0] == slot.array; };
      if (std::ranges::none_of(step.jobs, gives)) continue;
      for (int other = 0; other < i && slot.place_of == i; ++other) {
        const Slot& old = slots[other];
        if (taken[other] || !old.has_tile || old.last != slot.first || old.first == old.last ||
            (old.stored && old.first + 1 == old.last) || old.array->size != slot.array->size ||
            old.array->width != slot.array->width || old.array->bf16 != slot.array->bf16 ||
            old.columns() != slot.columns() || !ReadsInPlace(step, old.array))
          continue;
        taken[other] = true;
        slot.place_of = old.place_of;
      }
    }
  }

  static int64_t RowBytes(const Slot& slot) { return slot.array->each() * slot.stride(); }

  // With the memory that it shares with others, as one slot.
  std::vector<Slot> Owners() const {
    std::vector<Slot> owners = region_.slots;
    for (int i = 0; i < std::ssize(owners); ++i) {
      const Slot& slot = region_.slots[i];
      owners[slot.place_of].last = std::max(owners[slot.place_of].last, slot.last);
      owners[i].has_tile = slot.has_tile && slot.place_of == i;
    }
    std::erase_if(owners, [](const Slot& slot) { return !slot.has_tile; });
    return owners;
  }

  // The largest first, each at the lowest offset that is free. It counts in bytes of one row.
  int64_t PlaceTiles() {
    std::vector<Slot> owners = Owners();
    std::ranges::stable_sort(owners, std::greater(), RowBytes);
    std::map<int64_t, std::vector<const Slot*>> placed;
    int64_t end = 0;
    for (Slot& slot : owners) {
      for (const auto& [offset, others] : placed) {
        if (slot.offset + RowBytes(slot) <= offset) break;
        for (const Slot* const other : others) {
          if (other->first <= slot.last && slot.first <= other->last)
            slot.offset = std::max(slot.offset, offset + RowBytes(*other));
        }
      }
      placed[slot.offset].push_back(&slot);
      region_.slots[slot.place_of].offset = slot.offset;
      end = std::max(end, slot.offset + RowBytes(slot));
    }
    return end;
  }

  bool Fits(const Choice& choice, int64_t row_bytes) const {
    return choice.rows * (row_bytes + setting_.extra_bytes) <=
           (setting_.limits.shared_bytes / choice.resident) - kStaticSharedBytes;
  }

  int64_t Processors() const { return setting_.limits.processors; }

  // With two blocks a thread has half the registers.
  int MostTiles(int resident) const { return resident > 1 || 3 * registers_ > 2 * budget_ ? 4 : 8; }

  std::vector<Choice> Choices() const {
    std::vector<int64_t> live(region_.steps.size());
    for (const Slot& slot : Owners()) {
      for (int step = slot.first; step <= slot.last; ++step) live[step] += RowBytes(slot);
    }
    const int64_t peak = std::ranges::max(live);
    std::vector<Choice> choices;
    for (int rows = static_cast<int>(multiple_); rows <= kMostBlockRows; rows *= 2) {
      for (int resident = 1; resident <= (registers_ <= 32 ? 2 : 1); ++resident) {
        Choice choice{rows, resident};
        if (!Fits(choice, peak) || (resident > 1 && rows * Processors() >= setting_.rows)) continue;
        choice.cycles = Cycles(choice);
        choices.push_back(choice);
      }
    }
    return choices;
  }

  static double ProductCycles(const Job& job, double rows) {
    const Array& left = *job.reads[0];
    return rows * static_cast<double>(left.each() * job.weights) /
           (left.bf16 ? kBf16ProductRate : kFloatProductRate);
  }

  double Cycles(const Choice& choice) const {
    const int64_t tiles = gpu::Blocks(setting_.rows, choice.rows) * setting_.rivals;
    const double idle =
        std::max(1.0, static_cast<double>(Processors()) / static_cast<double>(tiles));
    const double slowed = MostTiles(choice.resident) == 4 ? 1.15 : 1;
    double busy = 0;
    double waiting = 0;
    double parts = 0;
    for (const Region::Step& step : region_.steps) {
      if (!step.jobs.empty()) waiting += LatencyOf(*step.jobs[0]);
      for (const Job* const job : step.jobs) {
        busy += job->instructions * choice.rows / kIssueRate;
        if (!UsesTensorCores(*job)) continue;
        const auto bytes = static_cast<double>(job->weights * job->reads[0]->value_bytes());
        const bool streams = job->kind == Job::kProduct;
        busy += std::max(slowed * ProductCycles(*job, choice.rows),
                         streams ? bytes / std::min(kPortRate, idle * kCacheRate) : 0);
        if (!streams) parts += 8 * static_cast<double>(job->weights * choice.resident);
      }
    }
    const double memory_rate = std::min(kPortRate, idle * kMemoryRate);
    const double memory = traffic_ * choice.rows / memory_rate;
    if (traffic_ > 0) waiting += 1000;
    const double round = busy + memory + waiting;
    const double shared = choice.resident == 1 ? round : 1.1 * std::max({busy, memory, round / 2});
    return kLaunchCycles + (parts / memory_rate) +
           std::max(round, static_cast<double>(gpu::Blocks(tiles, Processors())) * shared);
  }

  double DeferredCycles() const {
    double cycles = 0;
    const double rows = static_cast<double>(setting_.rows) / static_cast<double>(Processors());
    for (const Job* const job : region_.deferred) {
      cycles += (kLaunchCycles / 2) + ProductCycles(*job, rows);
      for (const Array* const array : job->reads)
        cycles += rows * static_cast<double>(array->size * array->value_bytes()) / kMemoryRate;
    }
    return cycles;
  }

  // As few blocks as take no more rounds than the most would.
  void CountBlocks(int64_t most) {
    const int64_t tiles = gpu::Blocks(setting_.rows, region_.block_rows);
    const int64_t rounds = gpu::Blocks(tiles, std::max<int64_t>(1, most / region_.split));
    region_.blocks = static_cast<int>(gpu::Blocks(tiles, rounds) * region_.split);
  }

  void Take(const Choice& choice, int64_t row_bytes) {
    region_.block_rows = choice.rows;
    region_.resident = choice.resident;
    region_.most_tiles = MostTiles(choice.resident);
    region_.shared_bytes = choice.rows * row_bytes;
    if (registers_ > 0) region_.shared_bytes = std::max(region_.shared_bytes, kSumsBytes);
    CountBlocks(choice.resident * Processors());
    for (Slot& slot : region_.slots) {
      const Slot& owner = region_.slots[slot.place_of];
      slot.offset = &owner == &slot ? slot.offset * choice.rows : owner.offset;
    }
    PlaceBarriers();
  }

  // A step waits if it touches memory that others have written since the last barrier, or writes
  // what they have read.
  void PlaceBarriers() {
    using Uses = std::vector<std::pair<const Slot*, bool>>;
    const auto clash = [&](const Uses::value_type& a, const Uses::value_type& b) {
      const auto end = [&](const Slot* slot) {
        return slot->offset + (region_.block_rows * RowBytes(*slot));
      };
      return (a.second || b.second) && a.first->offset < end(b.first) &&
             b.first->offset < end(a.first);
    };
    Uses open;
    for (int index = 0; index <= now(); ++index) {
      Region::Step& step = region_.steps[index];
      Uses uses;
      for (const Slot& slot : region_.slots) {
        const auto reads = [&](const Job* job) {
          return std::ranges::count(job->reads, slot.array) > 0;
        };
        if (slot.has_tile && (slot.first == index || std::ranges::any_of(step.jobs, reads) ||
                              (slot.stored && slot.first + 1 == index)))
          uses.emplace_back(&slot, slot.first == index);
      }
      step.barrier = std::ranges::find_first_of(uses, open, clash) != uses.end();
      if (step.barrier) open.clear();
      open.insert(open.end(), uses.begin(), uses.end());
    }
  }

  void ShapeDirect() {
    const Job& job = head(1);
    const Array& array = *(job.writes.empty() ? job.reads[0] : job.writes[0]);
    const int64_t values = array.each() * gpu::RoundUp(array.width, 8);
    int64_t rows = std::clamp<int64_t>(kDirectValues / values, 1, kMostBlockRows);
    int64_t split = gpu::Blocks(values, kDirectValues);
    int64_t most = 8 * Processors();
    if (job.kind == Job::kLinewise) split = std::min(split, array.each());
    if (job.kind == Job::kLoss || job.kind == Job::kScan) {
      rows =
          job.kind == Job::kLoss ? std::min(kThreads / job.lanes, kMostBlockRows) : job.block_rows;
      split = 1;
    } else if (job.kind == Job::kSums) {
      rows = std::min<int64_t>(4 * rows, kMostBlockRows);
      split = gpu::Blocks(array.width, 8 * kThreads);
      most = 2 * Processors();
    }
    region_.block_rows = static_cast<int>(rows);
    region_.split = static_cast<int>(split);
    region_.shared_bytes = job.kind == Job::kSums ? kSumsBytes : job.shared_bytes;
    CountBlocks(most);
    double instructions = 0;
    for (const Job* const each : region_.steps[1].jobs) instructions += each->instructions;
    const double share = static_cast<double>(setting_.rows) /
                         static_cast<double>(std::min<int64_t>(region_.blocks, Processors()));
    region_.cycles = kLaunchCycles + 1000 + LatencyOf(job) +
                     (share * std::max(traffic_ / kMemoryRate, instructions / (1.5 * kIssueRate)));
  }

  const RegionSetting& setting_;
  Region region_;
  std::map<const Array*, size_t> places_;  // Among the slots.
  std::vector<int> reads_;                 // Of each slot.
  int registers_ = 0;
  int budget_ = 160;
  int64_t multiple_ = 1;  // Of rows, which gives products whole tiles, and a loss all threads.
  double traffic_ = 0;    // Bytes of device memory for a row.
};

}  // namespace

std::optional<Region> Region::Plan(std::span<const Job> jobs, const RegionSetting& setting,
                                   double bound, bool& fits) {
  return RegionPlanner(jobs, setting).Finish(bound, fits);
}

int Region::SlotOf(const Array* array) const {
  return static_cast<int>(std::ranges::find(slots, array, &Slot::array) - slots.begin());
}

bool Region::takes_rows() const {
  return std::ranges::any_of(
      steps, [](const Step& step) { return std::ranges::any_of(step.jobs, &Job::takes_rows); });
}

}  // namespace hogpen::fused
