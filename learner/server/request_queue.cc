#include "learner/server/request_queue.h"

#include <algorithm>
#include <cmath>

namespace hogpen {

RequestQueue::RequestQueue(const std::vector<Client>& clients, int max_rows, double deadline)
    : max_rows_(max_rows), deadline_(deadline) {
  for (const Client& client : clients) {
    entries_.push_back({client});
    closed_.resize(std::max<size_t>(closed_.size(), client.kind + 1));
  }
}

double RequestQueue::Take(double now, std::vector<const Client*>& batch) {
  const std::scoped_lock lock(mutex_);
  batch.clear();
  waiting_.clear();
  std::ranges::fill(closed_, 0);
  for (Entry& entry : entries_) {
    if (entry.taken) continue;
    if (entry.line->open.load(std::memory_order_acquire)) {
      waiting_.push_back(&entry);
    } else {
      ++closed_[entry.kind];
    }
  }
  std::ranges::sort(waiting_, {}, [](const Entry* entry) { return entry->line->opened_at; });

  for (const Entry* oldest : waiting_) {
    const auto alike = [&](const Entry* entry) { return entry->kind == oldest->kind; };
    const int64_t room = std::max(1, max_rows_ / oldest->max_rows);
    const bool due = closed_[oldest->kind] == 0 || now >= oldest->line->opened_at + deadline_ ||
                     std::ranges::count_if(waiting_, alike) >= room;
    if (!due) continue;
    for (Entry* entry : waiting_) {
      if (!alike(entry) || std::ssize(batch) == room) continue;
      entry->taken = true;
      batch.push_back(entry);
    }
    return now;
  }
  return waiting_.empty() ? INFINITY : waiting_.front()->line->opened_at + deadline_;
}

void RequestQueue::Answer(const std::vector<const Client*>& batch) {
  const std::scoped_lock lock(mutex_);
  for (const Client* client : batch) {
    entries_[static_cast<const Entry*>(client) - entries_.data()].taken = false;
    client->line->open.store(false, std::memory_order_release);
  }
}

}  // namespace hogpen
