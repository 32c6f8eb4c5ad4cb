#include "cli/terminal.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>

#include "common/credentials.h"

namespace hogpen {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool drops_stalled_output = false;

// A stream that has room takes at least PIPE_BUF bytes without blocking.
bool HasRoom(std::FILE* stream) {
  constexpr int kMilliseconds = 10;
  pollfd output{.fd = fileno(stream), .events = POLLOUT};
  return poll(&output, 1, kMilliseconds) != 0;
}

}  // namespace

bool IsTerminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && Variable("TERM") != "dumb";
}

bool WantsColour(std::FILE* stream) { return IsTerminal(stream) && Variable("NO_COLOR").empty(); }

std::string Paint(bool colour, const char* style, const std::string& text) {
  return colour ? fmt::format("\033[{}m{}\033[0m", style, text) : text;
}

void Write(const std::string& text, std::FILE* stream) {
  if (drops_stalled_output && !HasRoom(stream)) return;
  std::fputs(WithoutCredentials(text).c_str(), stream);
  std::fflush(stream);
}

void DropStalledOutput(bool drop) { drops_stalled_output = drop; }

size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void WriteRow(const std::string& name, const std::string& value) {
  Write(Paint(WantsColour(stdout), kDim, fmt::format("{:<9}", name)) + value + "\n");
}

std::string Grouped(int64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string Rate(double rate) {
  return rate < 100 ? fmt::format("{:.3g}", rate) : Grouped(std::llround(rate));
}

std::string Duration(double seconds) {
  if (seconds < 1) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 60) return fmt::format("{:.1f} s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

}  // namespace hogpen
