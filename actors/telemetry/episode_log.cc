#include "actors/telemetry/episode_log.h"

#include <algorithm>
#include <functional>
#include <tuple>
#include <vector>

namespace hogpen {

std::optional<RecentEpisodes> EpisodeLog::Recent(std::span<const EpisodeLog* const> logs) {
  std::vector<std::tuple<int64_t, double, int64_t>> episodes;
  for (const EpisodeLog* log : logs) {
    const int64_t count = std::min<int64_t>(kSize, log->count_.load(std::memory_order_acquire));
    for (const Entry& entry : std::span(log->entries_).first(count)) {
      episodes.emplace_back(entry.step.get(), entry.score.get(), entry.length.get());
    }
  }
  if (episodes.empty()) return std::nullopt;
  const int count = std::min(kSize, static_cast<int>(episodes.size()));
  std::ranges::partial_sort(episodes, episodes.begin() + count, std::greater());
  RecentEpisodes sums;
  for (const auto& [step, score, length] : std::span(episodes).first(count)) {
    sums.mean_return += score;
    sums.mean_length += static_cast<double>(length);
  }
  return RecentEpisodes{sums.mean_return / count, sums.mean_length / count};
}

}  // namespace hogpen
