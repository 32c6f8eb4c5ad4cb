// hogpen as a library: runs a configuration, with environments of your own. docs/embedding.md
// says how to depend on it. It needs only the standard library's headers.
#ifndef HOGPEN_API_HOGPEN_H_
#define HOGPEN_API_HOGPEN_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "envs/batch/batch_environment.h"

namespace hogpen::api {

using hogpen::ArraySpec;
using hogpen::BatchEnvironment;
using hogpen::BatchFactory;
using hogpen::BatchSpec;
using hogpen::BatchTables;
using hogpen::SlotStatus;

struct Outcome {
  float reward = 0;
  bool terminated = false;  // The world ended. Wins if both are set.
  bool truncated = false;   // A time limit cut the episode short.
};

// One thread uses an instance at a time, in a process that a run has forked. An exception counts
// as a crash of its actor.
class Environment {
 public:
  Environment() = default;
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  virtual ~Environment() = default;

  // Starts an episode, all of whose chance should come from `seed`.
  virtual void Reset(uint64_t seed) = 0;
  virtual Outcome Step(int action) = 0;
  // Writes every value of the current observation.
  virtual void Observe(std::span<float> observation) const = 0;
};

struct EnvironmentType {
  std::vector<int64_t> shape;  // {features} or {channels, height, width}.
  int actions = 0;
  std::function<std::unique_ptr<Environment>()> make;  // Several threads may call it at once.
};

struct Request {
  std::filesystem::path config;        // A YAML file. Empty: the overrides say everything.
  std::vector<std::string> overrides;  // "key.path=value", as on the command line.
  std::filesystem::path folder;
  bool resume = false;
};

// The folder's result.json has the rest.
struct Result {
  int signal = 0;  // That interrupted the run, if one did.
  int64_t steps = 0;
  double steps_per_second = 0;
  std::optional<double> mean_return;  // Of the final evaluation.
};

class Runner {
 public:
  // Makes `env: NAME` mean this type, even if NAME is built in. Throws std::invalid_argument.
  void Register(const std::string& name, EnvironmentType type);
  // The same for environments that step as a batch, with any spaces and several agents.
  void RegisterBatch(const std::string& name, const BatchSpec& spec, BatchFactory make);

  // Runs in a forked child, and prints nothing. So call it before this process uses CUDA, OpenMP or
  // autograd. It uses none of them here, so runs can follow each other.
  //
  // SIGINT, SIGTERM and SIGHUP stop the run in good order, if all other threads block them. If
  // this process dies instead, the run stops and saves by itself.
  //
  // Throws std::invalid_argument if the request cannot run, and std::runtime_error if it fails.
  Result Run(const Request& request) const;

 private:
  struct Kind;

  void Add(const std::string& name, Kind kind);

  std::map<std::string, std::shared_ptr<const Kind>> environments_;
};

}  // namespace hogpen::api

#endif  // HOGPEN_API_HOGPEN_H_
