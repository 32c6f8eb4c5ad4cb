// One team's part of the memory that a vector shares with its Python workers: what
// worker/exchange.py reads and writes.
#ifndef HOGPEN_ENVS_GYM_TEAM_EXCHANGE_H_
#define HOGPEN_ENVS_GYM_TEAM_EXCHANGE_H_

#include <cstddef>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "envs/gym/gym_vector.h"
#include "envs/reward_ledger.h"

namespace hogpen {

class TeamExchange {
 public:
  // Each worker has `share` of the environments.
  static size_t Bytes(const GymTeam& team, int share);
  // Its part lies so many bytes into `memory`, which outlives it.
  TeamExchange(const GymTeam& team, int share, std::byte* memory, size_t offset);

  // A worker sees only the rows of its own environments.
  nlohmann::json Setup(const GymTeam& team, int worker) const;

  const StepTables& tables() const { return tables_; }
  std::span<const InfoNumber> info() const { return numbers_; }
  std::span<const Relabel> relabels() const;

  // Before the workers are asked, and after they have answered.
  void BeginReset(StreamKey key);
  void EndReset();
  void BeginStep();
  void EndStep(int count);
  // Before EndStep: takes the worker's new names of info off the front of its reply. Each is
  // followed by a zero, and so is the list.
  void LearnNames(int worker, std::string_view& reply);

 private:
  // Where each column's `row` is in the shared memory.
  std::vector<int64_t> Offsets(const Table& table, int64_t row) const;
  bool Has(int slot, uint8_t flag) const;
  void CollectInfo(int count);

  int count_;
  int agents_;
  int share_;
  RewardLedger ledger_;
  std::byte* memory_;
  size_t offset_;
  Table extras_;
  StepTables tables_;
  std::vector<InfoNumber> numbers_;
  std::vector<std::vector<size_t>> places_;  // In numbers_, of each name that a worker has given.
};

}  // namespace hogpen

#endif  // HOGPEN_ENVS_GYM_TEAM_EXCHANGE_H_
