#include "cli/video.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <memory>
#include <string_view>
#include <vector>

#include "common/config/yaml_value.h"
#include "common/error.h"
#include "common/files/file_handle.h"
#include "common/process/child_process.h"
#include "common/suggestion.h"
#include "common/worker/python_choice.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

constexpr int kNoPython = 127;
constexpr int kNoEncoder = 3;

// From raw frames on standard input to a file on standard output. Times are in hundredths of a
// second, rounded so that the errors do not add up. The caller's folder is not searched for
// modules.
constexpr const char* kEncodeGif = R"(
import sys
sys.path = [folder for folder in sys.path if folder]
try:
    from PIL import Image
except ImportError:
    sys.exit(3)
width, height, zoom, count, time = map(int, sys.argv[1:])
frames = (
    Image.frombytes("RGB", (width, height), sys.stdin.buffer.read(3 * width * height))
    .quantize()
    .resize((zoom * width, zoom * height), Image.NEAREST)
    for _ in range(count)
)
durations = [10 * ((i + 1) * time // count - i * time // count) for i in range(count)]
next(frames).save(
    sys.stdout.buffer, "GIF", save_all=True, append_images=frames, loop=0, optimize=False,
    duration=durations if count > 1 else durations[0],
)
)";

// H.264 in 4:2:0, which every browser plays, and whose sides must be even.
constexpr const char* kEncodeMp4 = R"(
import sys
from fractions import Fraction
sys.path = [folder for folder in sys.path if folder]
try:
    import av
except ImportError:
    sys.exit(3)
width, height, zoom, count, time = map(int, sys.argv[1:])
with av.open(sys.stdout.buffer, "w", format="mp4") as file:
    stream = file.add_stream("libx264", Fraction(100 * count, max(time, 1)).limit_denominator(1000))
    stream.width, stream.height = (side * zoom + side * zoom % 2 for side in (width, height))
    for _ in range(count):
        frame = av.VideoFrame(width, height, "rgb24")
        plane, row = frame.planes[0], 3 * width
        rows = (sys.stdin.buffer.read(row).ljust(plane.line_size, b"\0") for _ in range(height))
        plane.update(b"".join(rows))
        file.mux(stream.encode(frame.reformat(stream.width, stream.height, "yuv420p", interpolation="POINT")))
    file.mux(stream.encode())
)";

struct Encoder {
  const char* name;  // Of the format.
  const char* package;
  const char* source;
  size_t mark_at;  // Where every file of the format has `mark`.
  std::string_view mark;

  bool Wrote(const std::string& start) const {
    return start.size() >= mark_at && start.substr(mark_at, mark.size()) == mark;
  }
};

// In the order of VideoFormat.
constexpr std::array kEncoders = {Encoder{"a GIF", "pillow", kEncodeGif, 0, "GIF8"},
                                  Encoder{"an MP4", "av", kEncodeMp4, 4, "ftyp"}};

// It has no name, so nothing is left behind.
FileHandle TemporaryFile() {
  FileHandle file(std::tmpfile());
  if (!file) throw RunError(WithErrno("cannot make a temporary file"));
  return file;
}

// Returns a status as waitpid gives it.
int RunEncoder(const std::string& python, const Encoder& encoder, const EpisodeFrames& episode,
               int input, int output) {
  std::vector<std::string> words = {python, "-c", encoder.source};
  const Picture& first = episode.frames().front();
  for (const int64_t number : std::initializer_list<int64_t>{
           first.width, first.height, episode.zoom(), std::ssize(episode.frames()),
           std::lround(100 * episode.seconds())}) {
    words.push_back(std::to_string(number));
  }
  std::vector<char*> arguments(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  // There may be threads by now, so the child takes no lock before it becomes Python.
  ChildProcess child([&] {
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    execvp(arguments.front(), arguments.data());
    return kNoPython;
  });
  return child.Join();
}

bool CouldNotStart(int status) {
  return WIFEXITED(status) &&
         (WEXITSTATUS(status) == kNoPython || WEXITSTATUS(status) == kNoEncoder);
}

}  // namespace

VideoFormat CheckVideoPath(const fs::path& path, bool gif_flag) {
  const std::string flag = gif_flag ? "--gif" : "--video";
  const std::string extension = LowerCase(path.extension());
  const VideoFormat format =
      !gif_flag && extension != ".gif" ? VideoFormat::kMp4 : VideoFormat::kGif;
  const Encoder& encoder = kEncoders.at(static_cast<size_t>(format));
  std::error_code error;
  if (fs::exists(fs::symlink_status(path, error))) {
    std::string start(8, '\0');
    if (fs::is_regular_file(path, error)) std::ifstream(path).read(start.data(), 8);
    if (!encoder.Wrote(start)) {
      throw UsageError(fmt::format("{} exists and is not {}; give {} another name", path.string(),
                                   encoder.name, flag));
    }
  }
  if (!path.has_filename()) throw UsageError(flag + " needs a file's name, such as episode.gif");
  if (gif_flag && !extension.empty() && extension != ".gif") {
    throw UsageError(
        fmt::format("--gif writes only GIF files, not {}; --video writes MP4 too", extension));
  }
  if (!gif_flag && extension != ".gif" && extension != ".mp4") {
    throw UsageError("--video needs a name that ends in .mp4 or .gif, not " +
                     Quoted(path.string()));
  }
  if (access((path.parent_path() / ".").c_str(), W_OK) != 0) {
    throw UsageError(WithErrno("cannot write " + path.string()));
  }
  return format;
}

std::string EncodeVideo(const EpisodeFrames& episode, VideoFormat format) {
  const Encoder& encoder = kEncoders.at(static_cast<size_t>(format));
  const FileHandle frames = TemporaryFile();
  const FileHandle video = TemporaryFile();
  for (const Picture& frame : episode.frames()) {
    std::fwrite(frame.rgb.data(), 1, frame.rgb.size(), frames.get());
  }
  if (std::ferror(frames.get()) != 0 || std::fseek(frames.get(), 0, SEEK_SET) != 0) {
    throw RunError(WithErrno("cannot write the frames to a temporary file"));
  }

  const int output = fileno(video.get());
  const std::vector<std::string> pythons = Pythons();
  const std::string& python = pythons.front();
  int status = RunEncoder(python, encoder, episode, fileno(frames.get()), output);
  if (CouldNotStart(status) && pythons.size() > 1) {
    status = RunEncoder(pythons.back(), encoder, episode, fileno(frames.get()), output);
  }
  if (CouldNotStart(status)) {
    throw RunError(
        fmt::format("{0} needs the package {1}, but {2} {3}; run `pip install {1}`, or set "
                    "HOGPEN_PYTHON to a Python that has it",
                    encoder.name, encoder.package, python,
                    WEXITSTATUS(status) == kNoPython ? "cannot be run" : "lacks it"));
  }
  if (status != 0) throw RunError("the encoder " + DescribeExit(status));

  std::string bytes(lseek(output, 0, SEEK_END), '\0');
  if (pread(output, bytes.data(), bytes.size(), 0) != std::ssize(bytes) || !encoder.Wrote(bytes)) {
    throw RunError(fmt::format("{} wrote no video; set HOGPEN_PYTHON to a Python that has {}",
                               python, encoder.package));
  }
  return bytes;
}

}  // namespace hogpen
