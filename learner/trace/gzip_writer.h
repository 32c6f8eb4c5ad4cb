// Compresses text as it is made, so that only the compressed form is ever held whole.
#ifndef HOGPEN_LEARNER_TRACE_GZIP_WRITER_H_
#define HOGPEN_LEARNER_TRACE_GZIP_WRITER_H_

#include <zlib.h>

#include <string>
#include <string_view>

namespace hogpen {

class GzipWriter {
 public:
  GzipWriter();
  GzipWriter(const GzipWriter&) = delete;
  GzipWriter& operator=(const GzipWriter&) = delete;
  ~GzipWriter();

  void Append(std::string_view text);
  // The bytes of a .gz file. Call nothing afterwards.
  std::string Finish();

 private:
  void Compress(int flush);

  z_stream stream_{};
  std::string pending_;
  std::string compressed_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_TRACE_GZIP_WRITER_H_
