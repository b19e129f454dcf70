// Any file is read, or refused with an Error, as a tar, a journal, a manifest and a list of classes.
#include <fmt/format.h>

#include <cstdlib>

#include "codec/tar/scan.h"
#include "codec/tar/tar.h"
#include "core/error.h"
#include "core/system/messages.h"
#include "pipeline/resume/migration.h"
#include "refusal.h"
#include "train/data/text_files.h"
#include "vision/models/manifest.h"

namespace facemill {
namespace {

void check_sample(const pipeline::TarSample& sample) {
  if (sample.empty()) std::abort();
  for (const pipeline::TarMember& member : sample) side_suffix(member, picture_of(sample).name);
}

void exercise(ByteView contents) {
  static const File file = File::temporary();
  static const std::string path = fmt::format("/proc/self/fd/{}", file.descriptor());
  file.cut(0);
  file.write(contents);
  read_or_refuse<Error>([&] { pipeline::scan_tar(path, {check_sample}); });
  read_or_refuse<Error>([&] { train::read_classes(path); });
  read_or_refuse<Error>([&] { models::parse_manifest(text_of(contents), "fuzz"); });
  read_or_refuse<Error>([&] {
    if (const auto head = pipeline::peek_any_version(path)) pipeline::Journal(path).go_on(head->fingerprint);
  });
}

}  // namespace
}  // namespace facemill

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  facemill::silence_notices();
  facemill::exercise({data, size});
  return 0;
}
