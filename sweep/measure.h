// Runs one configuration for a sweep or a search, and measures it from outside.
#ifndef HOGPEN_SWEEP_MEASURE_H_
#define HOGPEN_SWEEP_MEASURE_H_

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/config/config.h"
#include "common/process/child_process.h"
#include "sweep/gpu_host.h"
#include "sweep/gpu_monitor.h"
#include "sweep/results.h"

namespace hogpen {

// Where runs share a GPU. Its owner polls the host.
struct SharedGpu {
  SharedGpu(Machine machine, int at_once, bool timed = false)
      : machine(std::move(machine)), host(at_once, timed) {}

  Machine machine;
  GpuHost host;
};

// `hogpen run` of this executable. It dies with this object, and with the thread that made it.
// A run that `shared` can take goes there instead, and its use of the machine is not measured.
class MeasuredRun {
 public:
  // `folder` is replaced by the run's, with a process's output in output.txt. `gpus` and `shared`
  // outlive this.
  MeasuredRun(const std::string& yaml, const DeviceSetting& device,
              const std::filesystem::path& folder, const GpuMonitor& gpus,
              SharedGpu* shared = nullptr);
  MeasuredRun(const MeasuredRun&) = delete;
  MeasuredRun& operator=(const MeasuredRun&) = delete;
  ~MeasuredRun();

  // Call it many times a second, until it returns something. A run that fails gives a Measurement
  // with an error. The run's own deadlines end it if it hangs.
  std::optional<Measurement> Poll();
  // Since its process started, or on a shared GPU since it began to train.
  double seconds() const;

 private:
  class Usage;

  bool AddTo(SharedGpu& shared);

  std::filesystem::path folder_;
  std::unique_ptr<Usage> usage_;
  std::optional<ChildProcess> process_;
  std::shared_ptr<const SharedRun> hosted_;  // In place of those two.
};

// Waits for such a run of `config`, which is resolved. `cancel` is asked about twenty times a
// second; once it says so, the run is killed and nothing is returned.
std::optional<Measurement> Measure(const Config& config, const std::filesystem::path& folder,
                                   const GpuMonitor& gpus, const std::function<bool()>& cancel);

// Of a run that is over. `failure` says how its process failed, and is empty if it did not.
Measurement ReadOutcome(const std::filesystem::path& folder, const std::string& failure);

// Whether it failed for a cause that says nothing of its settings: it could not write its files, it
// was told to stop, or a process that it shared has died.
bool FailedByCircumstance(const Measurement& measurement);
// Ends a search after such a failure, with a RunError that says how to go on.
[[noreturn]] void StopAt(const std::filesystem::path& folder, const Measurement& measurement);

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_MEASURE_H_
