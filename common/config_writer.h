// A Config as YAML, and the keys as a reference.
#ifndef HOGPEN_COMMON_CONFIG_WRITER_H_
#define HOGPEN_COMMON_CONFIG_WRITER_H_

#include <string>

#include "common/config.h"

namespace hogpen {

// Every key that applies to the run. Reading the text back gives the same run.
std::string ToYaml(const Config& config);

// Every key with its default, values and meaning: for a terminal, and as a Markdown table.
std::string KeysAsText();
std::string KeysAsMarkdown();

}  // namespace hogpen

#endif  // HOGPEN_COMMON_CONFIG_WRITER_H_
