#include "pipeline/resume/tar_parts.h"

#include "codec/tar/tar.h"
#include "core/system/file.h"
#include "core/system/file_system.h"

namespace facemill::pipeline {

std::vector<GrownPart> parts_on_disk(const Destination& destination) {
  const Bytes trailer = TarEncoder::trailer();
  std::vector<GrownPart> parts;
  while (true) {
    const std::string whole = destination.path_of_part(parts.size());
    const bool is_open = exists(whole + ".partial");
    GrownPart& part = parts.emplace_back(GrownPart{is_open ? whole + ".partial" : whole, is_open});
    part.size = status_of(part.path).value_or(FileStatus{}).size;
    if (destination.compression != Compression::none && part.size != 0 &&
        is_compressed(File::to_read(part.path))) {
      part = {part.path};
      const bool is_whole =
          decompress(File::to_read(part.path), [&](ByteView bytes) { part.size += bytes.size(); });
      if (!is_whole || is_open || destination.max_samples == 0 || part.size < trailer.size()) return parts;
      part.size -= trailer.size();
      continue;
    }
    const bool may_go_on =
        destination.max_samples != 0 && !is_open && part.size >= trailer.size() && part.size % 512 == 0;
    if (!may_go_on || File::to_read(whole).read_range(part.size - trailer.size(), trailer.size()) != trailer)
      return parts;
    part.size -= trailer.size();
  }
}

}  // namespace facemill::pipeline
