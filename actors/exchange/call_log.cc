#include "actors/exchange/call_log.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/error.h"

namespace hogpen {

void CallLog::Add(std::string_view call) const {
  const int64_t count = shared_->count.load();
  const int64_t first = count > 0 ? entries_[count - 1].first + entries_[count - 1].size : 0;
  if (call.size() > VectorEnvironment::kMostCallBytes) {
    throw UsageError(fmt::format("a call's arguments may take about {} KiB",
                                 VectorEnvironment::kMostCallBytes * 3 / 4 >> 10));
  }
  if (count == kMostCalls || first + call.size() > texts_.items().size()) {
    throw UsageError(fmt::format("a run may make {} calls, of {} MiB in all", kMostCalls,
                                 texts_.items().size() >> 20));
  }
  std::ranges::copy(call, &texts_[first]);
  entries_[count].first = first;
  entries_[count].size = std::ssize(call);
  shared_->count.store(count + 1, std::memory_order_release);
}

std::optional<std::string> CallLog::Outcome(int64_t slots) const {
  const Entry& entry = entries_[shared_->count.load() - 1];
  if (entry.slots.load() < slots) return std::nullopt;
  return entry.failed.load() ? shared_->failure.data() : "";
}

void CallLog::Make(Entry& entry, VectorEnvironment& environments, int slots) const {
  if (!entry.failed.load()) {
    const std::string failure =
        environments.Call({&texts_[entry.first], static_cast<size_t>(entry.size)});
    if (!failure.empty() && !entry.failed.exchange(true))
      shared_->failure.at(failure.copy(shared_->failure.data(), shared_->failure.size() - 1)) = 0;
  }
  entry.slots += slots;
}

}  // namespace hogpen
