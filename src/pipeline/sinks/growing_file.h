#pragma once

#include "pipeline/sinks/output_files.h"

namespace facemill::pipeline {

/// A file that is NAME.partial until it is whole. Nothing is touched until there is something to write, so a
/// refused --resume leaves no trace.
class GrowingFile {
 public:
  /// Throws UsageError if a file is in the way.
  GrowingFile(std::string path, OutputFiles& files) : path_(std::move(path)), files_(files) {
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
  void finish(ByteView head = {}) {
    file().seek(0);
    file().write(head);
    file().close();
    publish(partial_, path_, replace_);
  }

 private:
  File& file() {
    if (file_) return *file_;
    replace_ = files_.reserve(path_);  // It is asked again, now that the inputs are known.
    if (size_ != 0 || (files_.resumes() && exists(earlier_path()))) rename_file(earlier_path(), partial_);
    File& opened = file_.emplace(File::to_write(partial_));
    opened.lock();
    opened.cut(size_);
    return opened;
  }

  std::string path_;
  std::string partial_ = path_ + ".partial";
  OutputFiles& files_;
  std::optional<File> file_;
  std::uint64_t size_ = 0;
  Replace replace_ = Replace::no;
};

}  // namespace facemill::pipeline
