#include "engines/cuda/fused/partition.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

namespace hogpen::fused {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
// All that is known of a kernel that is not generated.
constexpr double kAloneCycles = 2 * kLaunchCycles;

void CountReaders(std::span<const Job> jobs, std::map<const Array*, int>& readers) {
  for (const Job& job : jobs) {
    for (const Array* const array : job.reads) ++readers[array];
  }
}

// Gives a GEMM's own kernel the elementwise job after it, if nothing else reads what lies between.
// An activation's way back may, if it needs the input.
bool Absorb(Job& gemm, const Job& next, const std::map<const Array*, int>& readers) {
  const Epilogue& epilogue = next.epilogue;
  if (!gemm.absorbs || next.kind != Job::kElementwise || epilogue.kind == Epilogue::kNone ||
      !gemm.absorbs(epilogue) || gemm.addend != nullptr)
    return false;
  Array* const between = gemm.writes[0];
  const bool sums = epilogue.kind == Epilogue::kSum;
  const bool second = sums && next.reads[1] == between;
  const bool shared = readers.at(between) > 1;
  const bool keeps = epilogue.kind == Epilogue::kActivation && !epilogue.activation.can_be_fused();
  if ((next.reads[0] != between && !second) || (shared && !keeps) ||
      next.writes[0]->outside_pitch > 0 || (!sums && gemm.epilogue.kind != Epilogue::kNone))
    return false;
  Array* const other = next.reads.size() > 1 ? next.reads[second ? 0 : 1] : nullptr;
  if (other != nullptr && other->outside_pitch > 0) return false;
  gemm.writes[0] = next.writes[0];
  if (!sums) gemm.epilogue = epilogue;
  if (shared) gemm.writes.push_back(gemm.before_activation = between);
  if (other != nullptr) gemm.reads.push_back((sums ? gemm.addend : gemm.activation_at) = other);
  // The kernel takes them all by one index.
  const bool dense = between->dense || shared || other != nullptr;
  for (Array* const array :
       {gemm.writes[0], gemm.before_activation, gemm.activation_at, gemm.addend}) {
    if (array != nullptr) array->dense = array->dense || dense;
  }
  return true;
}

struct LanePlace {
  static constexpr int kFloating = -1;  // Each lane that needs the job repeats it.

  int level = 0;
  int lane = kFloating;
};

bool StandsAlone(const Job& job) { return job.kind >= Job::kScan; }

// For each job, those that write what it reads.
std::vector<std::vector<int>> WritersOf(const std::vector<Job>& jobs) {
  std::map<const Array*, int> writers;
  std::vector<std::vector<int>> all;
  for (const Job& job : jobs) {
    std::vector<int>& own = all.emplace_back();
    for (const Array* const array : job.reads) {
      if (writers.contains(array)) own.push_back(writers[array]);
    }
    for (const Array* const array : job.writes) writers[array] = static_cast<int>(all.size()) - 1;
  }
  return all;
}

// A lane has one chain of products, and is named after the first. Where a chain forks, each branch
// starts a lane of the next level: returns false after adding such a one to `starts`.
bool PlaceInLanes(const std::vector<Job>& jobs, const std::vector<std::vector<int>>& writers,
                  std::set<int>& starts, std::vector<LanePlace>& places) {
  places.assign(jobs.size(), {});
  std::vector<int> after(jobs.size(), -1);  // The last product of its lane that a job depends on.
  std::map<int, int> next;                  // Of a product, in its lane.
  for (int i = 0; i < std::ssize(jobs); ++i) {
    LanePlace& place = places[i];
    for (const int writer : writers[i]) place.level = std::max(place.level, places[writer].level);
    bool waits = false;
    for (const int writer : writers[i]) {
      if (places[writer].level < place.level) continue;
      waits = waits || StandsAlone(jobs[i]) || StandsAlone(jobs[writer]);
      if (places[writer].lane == LanePlace::kFloating) continue;
      waits = waits || (place.lane != LanePlace::kFloating && place.lane != places[writer].lane);
      place.lane = places[writer].lane;
      after[i] = std::max(after[i], after[writer]);
    }
    if (waits || (starts.contains(i) && place.lane != LanePlace::kFloating)) {
      place = {place.level + 1};
      after[i] = -1;
    }
    // A wide loss costs too much to repeat, so it counts as a product.
    if (jobs[i].kind < Job::kProduct && jobs[i].lanes == 1) continue;
    if (place.lane == LanePlace::kFloating) {
      place.lane = i;
    } else if (const auto [other, is_first] = next.try_emplace(after[i], i); !is_first) {
      starts.insert({other->second, i});
      return false;
    }
    after[i] = i;
  }
  return true;
}

// Removes the jobs whose results nothing reads.
void Prune(std::vector<Job>& lane, std::map<const Array*, int>& readers) {
  for (size_t i = lane.size(); i-- > 0;) {
    const Job& job = lane[i];
    const auto wanted = [&](const Array* array) {
      return readers[array] > 0 || array->outside_pitch > 0;
    };
    if (job.writes.empty() || job.kind == Job::kLoss || std::ranges::any_of(job.writes, wanted))
      continue;
    for (const Array* const array : job.reads) --readers[array];
    lane.erase(lane.begin() + static_cast<int64_t>(i));
  }
}

// The cheapest regions for a lane, from all ways to cut it. One with no steps stands for a job that
// runs alone, which is then its deferred one. Rivals change the regions' blocks but not the cuts,
// since more kernels would make the lane longer.
std::vector<Region> CutLane(std::span<const Job> lane, const RegionSetting& contested) {
  RegionSetting setting = contested;
  setting.rivals = 1;
  std::vector<double> best(lane.size() + 1, kNever);  // For the first so many jobs.
  std::vector<std::pair<size_t, Region>> last(lane.size() + 1);
  best[0] = 0;
  for (size_t end = 1; end <= lane.size(); ++end) {
    if (lane[end - 1].kind == Job::kAlone) {
      best[end] = best[end - 1] + kAloneCycles;
      last[end] = {end - 1, {.deferred = {&lane[end - 1]}, .cycles = kAloneCycles}};
      continue;
    }
    bool fits = true;
    for (size_t first = end; first-- > 0 && fits;) {
      if (first + 1 < end && (StandsAlone(lane[first]) || StandsAlone(lane[end - 1]))) break;
      std::optional<Region> region =
          Region::Plan(lane.subspan(first, end - first), setting, best[end] - best[first], fits);
      if (!region) continue;
      best[end] = best[first] + region->cycles;
      last[end] = {first, std::move(*region)};
    }
    if (best[end] == kNever) throw std::logic_error("a job fits no region");
  }
  std::vector<Region> regions;
  for (size_t end = lane.size(); end > 0; end = last[end].first) {
    auto& [first, region] = last[end];
    if (bool fits = true; contested.rivals > 1 && !region.steps.empty()) {
      const double cycles = region.cycles;
      region = Region::Plan(lane.subspan(first, end - first), contested, kNever, fits).value();
      region.cycles = cycles;
    }
    regions.insert(regions.begin(), std::move(region));
  }
  return regions;
}

// Whether two lanes of the smallest blocks fit on the GPU together.
bool LeavesRoom(const RegionSetting& setting) {
  return setting.rows <= 8 * setting.limits.processors;
}

bool Feeds(const Partition::Wave& wave, const Job& reader) {
  const auto feeds = [&](const Job* job) {
    return std::ranges::find_first_of(job->writes, reader.reads) != job->writes.end();
  };
  for (const Region& region : wave.regions) {
    for (const Region::Step& step : region.steps) {
      if (std::ranges::any_of(step.jobs, feeds)) return true;
    }
  }
  return std::ranges::any_of(wave.alone, feeds);
}

}  // namespace

Partition::Partition(std::vector<Job> all, int steps, const RegionSetting& setting)
    : other_readers_(setting.readers) {
  RegionSetting of_step = setting;
  of_step.rows /= steps;
  std::map<const Array*, int>& readers = of_step.readers;
  CountReaders(all, readers);
  Prune(all, readers);
  std::vector<Job> jobs;
  for (Job& job : all) {
    if (!job.body.empty())
      bodies_[job.writes[0]] = std::make_unique<Partition>(job.body, 1, of_step);
    if (job.kind == Job::kAlone && job.writes.empty()) {
      gradients_.push_back(std::move(job));
    } else if (jobs.empty() || !Absorb(jobs.back(), job, readers)) {
      jobs.push_back(std::move(job));
    }
  }
  plan_.levels = {{jobs}};
  Cut(plan_, setting);
  if (!LeavesRoom(setting)) return;
  Plan in_lanes = InLanes(jobs);
  Cut(in_lanes, setting);
  if (in_lanes.cycles < plan_.cycles) plan_ = std::move(in_lanes);
}

Partition::Plan Partition::InLanes(const std::vector<Job>& jobs) {
  const std::vector<std::vector<int>> writers = WritersOf(jobs);
  std::vector<LanePlace> places;
  for (std::set<int> starts; !PlaceInLanes(jobs, writers, starts, places);) {
  }
  // By level and lane.
  std::map<std::pair<int, int>, std::set<int>> members;
  for (int i = static_cast<int>(jobs.size()); i-- > 0;) {
    members[{places[i].level, places[i].lane}].insert(i);
    for (auto& [place, lane] : members) {
      if (!lane.contains(i)) continue;
      for (const int writer : writers[i]) {
        if (places[writer].level == place.first) lane.insert(writer);
      }
    }
  }
  Plan plan;
  std::map<const Array*, int> readers = other_readers_;
  CountReaders(gradients_, readers);
  for (const auto& [place, indices] : members) {
    plan.levels.resize(place.first + 1);
    Lane& lane = plan.levels.back().emplace_back();
    std::map<const Array*, Array*> copies;
    for (const int index : indices) {
      Job& job = lane.emplace_back(jobs[index]);
      for (Array*& array : job.reads) array = copies.contains(array) ? copies[array] : array;
      job.is_copy = places[index].lane != place.second;
      for (Array*& array : job.writes) {
        if (!job.is_copy) break;
        copies[array] =
            &copies_.emplace_back(Array{array->size, array->width, array->bf16, array->gradient});
        array = &copies_.back();
      }
    }
    CountReaders(lane, readers);
  }
  for (std::vector<Lane>& level : std::views::reverse(plan.levels)) {
    for (Lane& lane : level) Prune(lane, readers);
  }
  return plan;
}

void Partition::Cut(Plan& plan, RegionSetting setting) const {
  CountReaders(gradients_, setting.readers);
  for (const std::vector<Lane>& level : plan.levels) {
    for (const Lane& lane : level) CountReaders(lane, setting.readers);
  }
  std::vector<const Job*> gradients;
  gradients.reserve(gradients_.size());
  for (const Job& job : gradients_) gradients.push_back(&job);
  const int runs = setting.rivals;
  for (const std::vector<Lane>& level : plan.levels) {
    const auto multiplies = [](const Lane& lane) {
      return std::ranges::count(lane, Job::kProduct, &Job::kind) > 0;
    };
    setting.rivals = runs * std::max<int>(1, std::ranges::count_if(level, multiplies));
    const size_t first = plan.waves.size();
    double longest = 0;
    for (const Lane& lane : level) {
      double cycles = 0;
      size_t index = first;
      for (Region& region : CutLane(lane, setting)) {
        cycles += region.cycles;
        if (!region.steps.empty())
          gradients.insert(gradients.end(), region.deferred.begin(), region.deferred.end());
        if (region.empty()) continue;
        Wave& wave =
            index++ < plan.waves.size() ? plan.waves[index - 1] : plan.waves.emplace_back();
        region.steps.empty() ? wave.alone.push_back(region.deferred[0])
                             : wave.regions.push_back(std::move(region));
      }
      longest = std::max(longest, cycles);
    }
    plan.cycles += longest;
  }
  for (const Job* const job : gradients) {
    auto wave = plan.waves.rbegin();
    while (LeavesRoom(setting) && wave + 1 != plan.waves.rend() && !Feeds(*wave, *job)) ++wave;
    wave->gradients.push_back(job);
  }
}

std::optional<Region> WholeRegion(std::span<const Job> jobs, const Array* outputs, int rows,
                                  int64_t extra_bytes, const gpu::GpuLimits& limits) {
  if (std::ranges::any_of(jobs, StandsAlone)) return std::nullopt;
  bool fits = true;
  return Region::Plan(jobs, {rows, limits, {}, outputs, extra_bytes}, kNever, fits);
}

}  // namespace hogpen::fused
