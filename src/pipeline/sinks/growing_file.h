#pragma once

#include "codec/tar/compression.h"
#include "pipeline/sinks/output_files.h"

namespace facemill::pipeline {

/// A file that is NAME.partial until it is whole. Nothing is touched until there is something to write, so a
/// refused --resume leaves no trace. It is compressed only when it is whole, so that it can be resumed
/// anywhere.
class GrowingFile {
 public:
  /// Throws UsageError if a file is in the way.
  GrowingFile(std::string path, OutputFiles& files, std::size_t link = 0,
              Compression compression = Compression::none)
      : path_(std::move(path)), files_(files), link_(link), compression_(compression) {
    files.reserve(path_);
  }

  /// Keeps so many bytes of an earlier run's file.
  void resume(std::uint64_t size) { size_ = size; }
  const std::string& earlier_path() const { return exists(partial_) ? partial_ : path_; }

  std::uint64_t size() const { return size_; }
  void append(ByteView bytes) {
    file().write(bytes);
    size_ += bytes.size();
  }

  /// Writes `head` over its start, and gives it its name.
  void finish(ByteView head = {});

 private:
  File& file();
  /// Puts what `rewrite` makes of the partial file in its place.
  void replace_partial(const std::function<void(const File& from, const ByteSink& to)>& rewrite) const;

  std::string path_;
  std::string partial_ = path_ + ".partial";
  OutputFiles& files_;
  std::size_t link_;
  Compression compression_;
  std::optional<File> file_;
  std::uint64_t size_ = 0;
  Replace replace_ = Replace::no;
};

}  // namespace facemill::pipeline
