// One instance of a user's TorchScript module. It keeps the JIT's slow headers to one file.
#ifndef HOGPEN_ENGINES_TORCH_SCRIPT_MODULE_H_
#define HOGPEN_ENGINES_TORCH_SCRIPT_MODULE_H_

#include <ATen/core/Tensor.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace torch::jit {
struct Module;
}

namespace hogpen {

// It shares nothing with other instances, and one thread uses it at a time. Every failure throws
// RunError, in one line.
class ScriptModule {
 public:
  struct Entry {
    std::string name;
    at::Tensor tensor;  // The module's own.
    bool buffer = false;
  };

  ScriptModule(const std::string& archive, at::Device device);
  ScriptModule(const ScriptModule&) = delete;
  ScriptModule& operator=(const ScriptModule&) = delete;
  ~ScriptModule();

  // The JSON that hogpen.export added to the archive, or "".
  const std::string& export_notes() const { return export_notes_; }

  void SetTraining(bool training);
  std::vector<Entry> ParametersAndBuffers() const;
  // A copy of every attribute that is a tensor or a number.
  std::map<std::string, at::Tensor> CopyState() const;

  // Each tensor that forward returns, as a float32 matrix with a row for each row of `input`.
  std::vector<at::Tensor> Call(const at::Tensor& input);

 private:
  std::unique_ptr<torch::jit::Module> module_;
  std::string export_notes_;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_TORCH_SCRIPT_MODULE_H_
