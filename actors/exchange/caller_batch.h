// The memory through which a caller that learns by itself gives weights, and gets batches. It is a
// file that the caller has made. python/hogpen/_actors.py is the other side.
#ifndef HOGPEN_ACTORS_EXCHANGE_CALLER_BATCH_H_
#define HOGPEN_ACTORS_EXCHANGE_CALLER_BATCH_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "common/files/descriptor.h"
#include "common/process/doorbell.h"
#include "common/spaces/table.h"
#include "engines/batch_plan.h"

namespace hogpen {

class CallerBatch {
 public:
  // The columns of its table, which has a row for each slot at each step.
  enum Field : uint8_t {
    kObservation,
    kNextObservation,
    kState,
    kChoices,
    kSample,
    kMask,
    kReward,
    kTerminated,
    kTruncated,
    kEpisodeStart,
    kValid,
    kEpisodeReturn,
    kInfo,
    kValue,
    kTarget,
    kAdvantage,
    kLogProbability,
  };

  // Make it before forking. It sizes the file, and describes it there as JSON.
  CallerBatch(int file, const Program& program, const BatchPlan& batch, int64_t slots);

  const Table& table() const { return *table_; }
  std::span<const float> weights() const { return weights_; }

  // Whether the caller waits for a batch. It touches nothing until that is given.
  bool asked() const { return header_->asked.load() != header_->given.load(); }
  Doorbell& requests() const { return header_->requests; }
  void Give() const;

 private:
  struct Header {
    std::atomic<uint32_t> asked;
    std::atomic<uint32_t> given;
    Doorbell requests;
    Doorbell answers;
    // Of the description, which ends the file. It is stored last.
    std::atomic<uint64_t> described;
  };

  std::optional<MappedFile> memory_;
  Header* header_ = nullptr;
  std::span<const float> weights_;
  std::optional<Table> table_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_EXCHANGE_CALLER_BATCH_H_
