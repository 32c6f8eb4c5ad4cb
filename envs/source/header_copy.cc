#include "envs/source/header_copy.h"

#include <algorithm>
#include <cctype>
#include <regex>
#include <sstream>
#include <string_view>

#include "common/config/pickled_env.h"
#include "common/files/cache.h"
#include "common/files/input_file.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;
using Texts = std::map<fs::path, std::string>;

// The compiler would list only the files that the host includes, and a GPU may include others.
// `name` is where the file seems to be, and `path` opens it even through a link.
void Gather(const fs::path& name, const fs::path& path, Texts& texts) {
  static const std::regex kNamesFile(R"re(^\s*#\s*(include|define\s+\w+\s)\s*"([^"]+)")re");
  if (!texts.emplace(name, "").second) return;
  std::istringstream lines(ReadText(path));
  for (std::string line; std::getline(lines, line); texts[name] += line + "\n") {
    std::smatch parts;
    if (!std::regex_search(line, parts, kNamesFile, std::regex_constants::match_continuous))
      continue;
    const fs::path written = parts.str(2);
    const bool includes = parts[1] == "include";
    std::error_code unreadable;
    if (!fs::is_regular_file(path.parent_path() / written, unreadable) ||
        (written.is_absolute() && !includes))
      continue;
    const fs::path other = (name.parent_path() / written).lexically_normal();
    if (written.is_absolute()) {
      line.replace(parts.position(2), parts.length(2),
                   other.lexically_relative(name.parent_path()).string());
    }
    Gather(other, path.parent_path() / written, texts);
  }
}

// Without comments, and with one letter for each run of white space.
std::string CodeOf(std::string_view text) {
  std::string code;
  for (size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    size_t size = 1;
    if (rest.starts_with("//")) {
      size = rest.find('\n');
    } else if (rest.starts_with("/*")) {
      size = std::min(rest.find("*/", 2), rest.size()) + 2;
    } else if (rest.starts_with("R\"(")) {
      size = std::min(rest.find(")\""), rest.size()) + 2;
      code += rest.substr(0, size);
    } else if (rest[0] == '"' || rest[0] == '\'') {
      while (size < rest.size() && rest[size] != rest[0] && rest[size] != '\n') {
        size += rest[size] == '\\' ? 2 : 1;
      }
      code += rest.substr(0, ++size);
    } else if (std::isspace(static_cast<unsigned char>(rest[0])) == 0) {
      code += rest[0];
    } else if (!code.empty() && code.back() != ' ') {
      code += ' ';
    }
    at += std::min(size, rest.size());
  }
  return code;
}

}  // namespace

HeaderCopy CopyOfHeader(const fs::path& header) {
  Texts texts;
  Gather(header, header, texts);
  fs::path root = header.parent_path();
  for (const auto& [name, text] : texts) {
    while (*name.lexically_relative(root).begin() == "..") root = root.parent_path();
  }
  std::string code;
  for (const auto& [name, text] : texts) {
    code += name.lexically_relative(root).string() + "\n" + CodeOf(text) + "\n";
  }
  const fs::path folder = kHeaderCopyPrefix + Fingerprint(code);
  HeaderCopy copy{.header = folder / header.lexically_relative(root)};
  for (const auto& [name, text] : texts) copy.files[folder / name.lexically_relative(root)] = text;
  return copy;
}

}  // namespace hogpen
