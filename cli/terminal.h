// Writing for people: terminals, colour, and numbers as they are read.
#ifndef HOGPEN_CLI_TERMINAL_H_
#define HOGPEN_CLI_TERMINAL_H_

#include <cstdint>
#include <cstdio>
#include <string>

namespace hogpen {

inline constexpr const char* kClearLine = "\r\033[K";
inline constexpr const char* kDim = "2";
inline constexpr const char* kRed = "1;31";
inline constexpr const char* kGreen = "1;32";
inline constexpr const char* kYellow = "1;33";

bool IsTerminal(std::FILE* stream);
bool WantsColour(std::FILE* stream);
size_t TerminalWidth();
std::string Paint(bool colour, const char* style, const std::string& text);
// Output that cannot be written is dropped.
void Write(const std::string& text, std::FILE* stream = stdout);
// From now on, whether output is dropped too when its reader has stalled, as after Ctrl-S.
void DropStalledOutput(bool drop);
// A line of a summary.
void WriteRow(const std::string& name, const std::string& value);

std::string Grouped(int64_t number);
std::string Rate(double rate);
std::string Duration(double seconds);

}  // namespace hogpen

#endif  // HOGPEN_CLI_TERMINAL_H_
