#include "learner/trace/gzip_writer.h"

#include <array>
#include <utility>

#include "common/error.h"

namespace hogpen {
namespace {

constexpr size_t kGzipChunkBytes = size_t{1} << 16;
constexpr int kGzipWindowBits = MAX_WBITS + 16;  // The 16 asks for gzip's header.

}  // namespace

GzipWriter::GzipWriter() {
  if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, kGzipWindowBits, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw RunError("there is not enough memory to compress the trace");
  }
}

GzipWriter::~GzipWriter() { deflateEnd(&stream_); }

void GzipWriter::Append(std::string_view text) {
  pending_ += text;
  if (pending_.size() >= kGzipChunkBytes) Compress(Z_NO_FLUSH);
}

std::string GzipWriter::Finish() {
  Compress(Z_FINISH);
  return std::move(compressed_);
}

void GzipWriter::Compress(int flush) {
  stream_.next_in = reinterpret_cast<Bytef*>(pending_.data());
  stream_.avail_in = static_cast<uInt>(pending_.size());
  std::array<char, kGzipChunkBytes> chunk{};
  // zlib has said all it can once it leaves room in the chunk.
  for (bool full = true; full; full = stream_.avail_out == 0) {
    stream_.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream_.avail_out = chunk.size();
    deflate(&stream_, flush);
    compressed_.append(chunk.data(), chunk.size() - stream_.avail_out);
  }
  pending_.clear();
}

}  // namespace hogpen
