// Messages between ranks: a fixed header, then the counters of some actors. They are in memory's
// own layout, which ranks of one version share.
#ifndef HOGPEN_LEARNER_RANKS_RECORDS_H_
#define HOGPEN_LEARNER_RANKS_RECORDS_H_

#include <cstring>
#include <string>
#include <type_traits>
#include <vector>

#include "actors/telemetry/scoreboard.h"
#include "common/error.h"

namespace hogpen {

template <typename Header>
struct Records {
  static_assert(std::is_trivially_copyable_v<Header>);

  static Records From(const std::string& bytes) {
    if (bytes.size() < sizeof(Header)) throw RunError("a message from another rank is cut short");
    Records records{.actors =
                        std::vector<Totals>((bytes.size() - sizeof(Header)) / sizeof(Totals))};
    std::memcpy(&records.header, bytes.data(), sizeof(Header));
    bytes.copy(reinterpret_cast<char*>(records.actors.data()),
               records.actors.size() * sizeof(Totals), sizeof(Header));
    return records;
  }

  std::string Bytes() const {
    return std::string(reinterpret_cast<const char*>(&header), sizeof header)
        .append(reinterpret_cast<const char*>(actors.data()), actors.size() * sizeof(Totals));
  }

  Header header{};
  std::vector<Totals> actors;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_RANKS_RECORDS_H_
