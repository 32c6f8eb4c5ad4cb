// GPU memory in use, from the driver's NVML library if there is one. It makes no CUDA context.
#ifndef HOGPEN_SWEEP_GPU_MONITOR_H_
#define HOGPEN_SWEEP_GPU_MONITOR_H_

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace hogpen {

// Every answer is empty where the driver gives none. `index` is as in cuda:N.
class GpuMonitor {
 public:
  GpuMonitor();
  GpuMonitor(const GpuMonitor&) = delete;
  GpuMonitor& operator=(const GpuMonitor&) = delete;
  ~GpuMonitor();

  std::string DriverVersion() const;
  std::optional<double> DeviceBytes(int index) const;
  // Often empty in a container or a virtual machine, where the driver knows other process ids.
  std::optional<double> ProcessBytes(int index, const std::vector<pid_t>& processes) const;

 private:
  // Whether the function exists and succeeds.
  template <typename... Arguments>
  bool Call(const char* name, Arguments... arguments) const;
  void* Device(int index) const;

  void* library_;
  bool started_;
};

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_GPU_MONITOR_H_
