#include "engines/cuda/fused/jobs/gathers.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "engines/cuda/fused/jobs/values.h"

namespace hogpen::fused {
namespace {

// More runs of neighbours than this are looked up in a table.
constexpr size_t kMostSpelledRuns = 12;

// 8 if every eight results come from neighbours that can be read at once, and else 1. Entries count
// in `unit`s.
int RunOf(const std::vector<Array*>& sources, const GatherLists& lists, const Array& result,
          int64_t unit = 1) {
  const auto ragged = [](const Array* array) { return array->width % 8 != 0; };
  if (ragged(&result) || std::ranges::any_of(sources, ragged)) return 1;
  for (int64_t place = 0; place < std::ssize(lists); ++place) {
    const auto follows = [&](int64_t own, int64_t first) {
      return first / unit % 8 == 0 && own == first + (place % 8 * unit);
    };
    if (!std::ranges::equal(lists[place], lists[place / 8 * 8], follows)) return 1;
  }
  return 8;
}

// Of the place `index` among all sources.
std::string SourceAt(const std::vector<Array*>& sources, int run, const char* index) {
  std::string text;
  for (int64_t i = 0, first = 0; const Array *const source : sources) {
    const std::string read = fmt::format("{{{}}}.At<{}>(row, {} - {})", i, run, index, first);
    first += source->size;
    text += ++i < std::ssize(sources) ? fmt::format("{} < {} ? {} : ", index, first, read) : read;
  }
  return text;
}

// Empty unless each result is a copy or zero, in a few runs.
std::string Spelled(const std::vector<Array*>& sources, const GatherLists& lists, int run) {
  if (LongestOf(lists) > 1) return "";
  const auto read = [&](int64_t place) {
    if (lists[place].empty()) return fmt::format("Floats<{}>()", run);
    size_t source = 0;
    int64_t from = lists[place][0];
    for (; from >= sources[source]->size; ++source) from -= sources[source]->size;
    return fmt::format("{{{}}}.At<{}>(row, place + {})", source, run, from - place);
  };
  std::string text;
  std::string last = read(0);
  for (int64_t place = run, runs = 1; place < std::ssize(lists); place += run) {
    std::string own = read(place);
    if (own == last) continue;
    if (std::cmp_greater(++runs, kMostSpelledRuns)) return "";
    text += fmt::format("place < {} ? {} : ", place, std::exchange(last, std::move(own)));
  }
  return text + last;
}

// `call` follows the lists' object.
Job ListedJob(const std::string& call, const std::vector<Array*>& reads, const GatherLists& lists,
              int run, Array* result, gpu::DeviceArena& arena) {
  const int64_t length = LongestOf(lists);
  const int64_t count = std::ssize(lists) / run;
  std::vector<int32_t> table(length * count, -1);
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t k = 0; const int64_t entry : lists[i * run])
      table[(k++ * count) + i] = static_cast<int32_t>(entry);
  }
  return ComputedJob(
      fmt::format("Lists<{}, {}, {}>({{{}}}).{}", lists.size(), run, length, reads.size(), call),
      run, reads, {arena.Copy(table)}, result, static_cast<double>(length) * (run > 1 ? 4 : 14));
}

std::string SourceFunction(const std::vector<Array*>& sources, int run) {
  return fmt::format("[&](int row, int entry) {{{{ return {}; }}}}",
                     SourceAt(sources, run, "entry"));
}

}  // namespace

int64_t LongestOf(const GatherLists& lists) {
  return std::ssize(*std::ranges::max_element(lists, {}, &std::vector<int64_t>::size));
}

Job ComputedJob(std::string value, int run, std::vector<Array*> reads,
                std::vector<const void*> pointers, Array* result, double instructions) {
  const auto source = [value = std::move(value), run, pointers = std::move(pointers),
                       shape = *result](const JobNames& names) -> JobSource {
    fmt::dynamic_format_arg_store<fmt::format_context> words;
    for (const std::string& name : names.in) words.push_back(name);
    for (const void* const pointer : pointers) words.push_back(names.pointer(pointer));
    return {fmt::format("Gather<{}, {}, {}>(block, [&](int row, int place) {{ return {}; }}, {});",
                        shape.each(), shape.width, run, fmt::vformat(value, words), names.sink)};
  };
  return {.kind = Job::kScattered,
          .reads = std::move(reads),
          .writes = {result},
          .source = source,
          .instructions = (1 + instructions) * static_cast<double>(result->size)};
}

Job GatherJob(const std::vector<Array*>& sources, const GatherLists& lists, float scale,
              Array* result, gpu::DeviceArena& arena) {
  const int run = RunOf(sources, lists, *result);
  if (std::string text = Spelled(sources, lists, run); scale == 1 && !text.empty())
    return ComputedJob(std::move(text), run, sources, {}, result, run > 1 ? 2 : 6);
  return ListedJob(
      fmt::format("Sum(row, place, {}, {})", Literal(scale), SourceFunction(sources, run)), sources,
      lists, run, result, arena);
}

Job LargestJob(Array* source, const GatherLists& lists, bool numbers, Array* result,
               gpu::DeviceArena& arena) {
  const int run = RunOf({source}, lists, *result);
  return ListedJob(
      fmt::format("Largest<{}>(row, place, {})", numbers, SourceFunction({source}, run)), {source},
      lists, run, result, arena);
}

Job ChosenJob(Array* gradient, Array* numbers, const GatherLists& lists, Array* result,
              gpu::DeviceArena& arena) {
  const int64_t length = LongestOf(lists);
  GatherLists back(result->size);
  for (int64_t target = 0; target < std::ssize(lists); ++target) {
    for (int64_t number = 0; const int64_t place : lists[target])
      back[place].push_back((target * length) + number++);
  }
  return ListedJob(fmt::format("Chosen<{}>(row, place, {{0}}, {{1}})", length), {gradient, numbers},
                   back, RunOf({gradient}, back, *result, length), result, arena);
}

}  // namespace hogpen::fused
