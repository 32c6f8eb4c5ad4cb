// C++ that is compiled for a GPU while the program runs.
#ifndef HOGPEN_COMMON_KERNEL_SOURCE_H_
#define HOGPEN_COMMON_KERNEL_SOURCE_H_

#include <map>
#include <string>
#include <vector>

namespace hogpen {

struct KernelSource {
  std::string text;
  std::map<std::string, std::string> headers;  // By the name that includes them.
  // Where any others are. The text must change whenever those do.
  std::vector<std::string> folders;
  // Files of LTO IR, which define functions that the text only declares.
  std::vector<std::string> linked;
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_KERNEL_SOURCE_H_
