// The shared memory through which actor processes use the learner's engine.
//
// Make it before forking. While it is set up, an actor declares its buffers, predictors and
// trainers in its ActorRequests; the server reads those once every actor is ready. Each predictor
// or trainer then has a line, which belongs to the actor while it is closed and to the server while
// it is open. No one takes a lock, and an actor that dies leaves its lines closed or holding a
// whole request. Its replacement declares the same things in the same order, and so takes them
// over.
#ifndef HOGPEN_LEARNER_SERVER_REQUEST_MEMORY_H_
#define HOGPEN_LEARNER_SERVER_REQUEST_MEMORY_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <variant>

#include "actors/tasks/task.h"
#include "common/process/doorbell.h"
#include "common/process/shared_memory.h"
#include "engines/engine.h"

namespace hogpen {

// Rows, with the buffer as an index into ActorRequests::buffers.
struct RemoteRows {
  int buffer = 0;
  int64_t first = 0;
  int count = 0;
};

// Every span lies in the actor's arena.
struct PredictorCall {
  PredictorSpec spec;
  std::span<RemoteRows> parts;
  int part_count = 0;
  int rows = 0;
  std::span<float> outputs;
};

struct TrainerCall {
  TrainerSpec spec;
  int buffer = 0;
  bool predicted = false;
  Coefficients coefficients{};
  UpdateRates rates;
  std::span<int32_t> rows;
  int row_count = 0;
  std::span<std::byte> labels;
  TrainingResult result;
  std::span<float> priorities;
  std::span<float> gradient;
};

struct OptimizerCall {
  float learning_rate = 0;
  std::span<float> gradient;
};

struct alignas(kCacheLine) Line {
  // Each side stores it last, with release, and loads it first, with acquire.
  std::atomic<bool> open;
  double opened_at = 0;  // By Now().
  std::variant<PredictorCall, TrainerCall, OptimizerCall> call;
};

struct ActorRequests {
  static constexpr int kCapacity = 32;

  int buffer_count = 0;
  int line_count = 0;
  std::array<InputBufferSpec, kCapacity> buffers;
  std::array<Line, kCapacity> lines;
  alignas(kCacheLine) Doorbell answered;
};

class RequestMemory {
 public:
  // `demand` is that of one of an actor's `groups`. With `spin`, every thread has a core to itself,
  // so a waiter polls for a while before it sleeps: being woken takes as long as a whole request.
  RequestMemory(int actors, int groups, const ActorDemand& demand, const Architecture& architecture,
                bool spin);

  std::span<ActorRequests> actors() const { return actors_.items(); }
  // Where the actor keeps its buffers and its calls' arrays. Page-aligned.
  std::span<std::byte> arena(int actor) const {
    return arenas_.bytes().subspan(actor * arena_bytes_, arena_bytes_);
  }

  // Rung when a line of that kind opens.
  Doorbell& predictions() const { return bells_[0].bell; }
  Doorbell& trainings() const { return bells_[1].bell; }

  // Returns once `done()`, or `bell` rings, or `seconds` have passed.
  void Await(Doorbell& bell, const std::function<bool()>& done, double seconds = 0.05) const;

  static constexpr size_t kPage = 4096;

 private:
  struct alignas(kCacheLine) Bell {
    Doorbell bell;
  };

  bool spin_;
  size_t arena_bytes_;
  SharedMemory arenas_;
  SharedArray<ActorRequests> actors_;
  SharedArray<Bell> bells_{2};
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_SERVER_REQUEST_MEMORY_H_
