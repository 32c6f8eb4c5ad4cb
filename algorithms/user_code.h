// A user's own loss and reward, as the Python package has exported them. docs/graphs.md specifies
// the file.
#ifndef HOGPEN_ALGORITHMS_USER_CODE_H_
#define HOGPEN_ALGORITHMS_USER_CODE_H_

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "engines/program.h"

namespace hogpen {

// Everything here throws UsageError if the file is damaged, or does not fit the run.
class UserCode {
 public:
  explicit UserCode(std::string text);

  const std::string& text() const { return text_; }
  // Before the algorithm builds on it: the model, with all the tensors that the functions use.
  Architecture Prepare(const Architecture& model) const;

  // `module` says that the model is a user's, which may have had a head appended.
  void AddTo(Program& program, bool replays, bool module) const;

 private:
  std::string text_;
  std::shared_ptr<const nlohmann::json> json_;
};

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_USER_CODE_H_
