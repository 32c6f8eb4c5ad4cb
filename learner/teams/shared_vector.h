// A vector that one actor of each team steps. A thread of its own runs the environments, since
// those die with the thread that made them, and any actor may end first.
//
// The actors of a team all come to their barriers after the same number of steps. So the team
// that is furthest behind can always go on, and no two wait for each other.
#ifndef HOGPEN_LEARNER_TEAMS_SHARED_VECTOR_H_
#define HOGPEN_LEARNER_TEAMS_SHARED_VECTOR_H_

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include "envs/vector_environment.h"

namespace hogpen {

class TeamGames;

// Any thread may call it.
class SharedVector : public std::enable_shared_from_this<SharedVector> {
 public:
  // Stand-ins play for the teams that have `left`. It closes when all have.
  static std::shared_ptr<SharedVector> Start(std::shared_ptr<TeamGames> games,
                                             const VectorSpec& spec, const std::vector<bool>& left);

  // Blocks until the environments have been made. The team leaves when the result is destroyed.
  std::unique_ptr<VectorEnvironment> Join(int team);
  void Leave(int team);

 private:
  class Part;
  enum class Seat : uint8_t { kChoosing, kWaiting, kLeft };

  void Drive(TeamGames& games, const VectorSpec& spec);
  // Both return false once all teams have left.
  bool AwaitEnvironments();
  bool AwaitActions(std::vector<Seat>& seats);
  bool deserted() const;  // Needs the lock.

  // A team may use it while its seat is kChoosing, when the thread does not.
  std::unique_ptr<TeamVector> vector_;

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable acted_;
  std::condition_variable stepped_;
  std::vector<Seat> seats_;
  std::exception_ptr failure_;
  bool closed_ = false;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_TEAMS_SHARED_VECTOR_H_
