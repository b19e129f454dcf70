#include "pipeline/sinks/growing_file.h"

#include "core/system/lines.h"

namespace facemill::pipeline {

void GrowingFile::finish(ByteView head) {
  file().seek(0);
  file().write(head);
  file().close();
  if (compression_ != Compression::none) {
    replace_partial([this](const File& from, const ByteSink& to) {
      Compressor compressor(compression_, to);
      Bytes buffer(std::size_t{1} << 20U);
      const ByteSource source = bytes_from(from);
      while (const std::size_t count = source(buffer)) compressor.write(ByteView(buffer).first(count));
      compressor.finish();
    });
  }
  publish(partial_, path_, replace_);
}

File& GrowingFile::file() {
  if (file_) return *file_;
  replace_ = files_.reserve(path_);  // It is asked again, now that the inputs are known.
  if (size_ != 0 || (files_.resumes() && exists(earlier_path()))) rename_file(earlier_path(), partial_);
  if (size_ != 0 && compression_ != Compression::none && is_compressed(File::to_read(partial_)))
    replace_partial(decompress);
  File& opened = file_.emplace(File::to_write(partial_));
  opened.lock();
  opened.cut(size_);
  return opened;
}

void GrowingFile::replace_partial(const std::function<void(const File&, const ByteSink&)>& rewrite) const {
  const std::string draft = files_.staged_path(link_);
  File made = File::to_draft(draft, path_);
  rewrite(File::to_read(partial_), [&](ByteView bytes) { made.write(bytes); });
  made.sync();
  made.close();
  rename_file(draft, partial_);
}

}  // namespace facemill::pipeline
