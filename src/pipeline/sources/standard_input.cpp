#include "pipeline/sources/standard_input.h"

#include "core/system/signals.h"
#include "pipeline/plan/tuning.h"

namespace facemill::pipeline {
namespace {

constexpr std::size_t buffer_bytes = 65'536;

}  // namespace

std::size_t read_unless_stopped(const File& file, std::span<std::uint8_t> buffer,
                                const std::stop_token& stop) {
  while (!file.wait_for_input(tuning::tick)) {
    if (stop.stop_requested()) throw Stopped();
  }
  return file.read(buffer);
}

std::size_t StandardInput::read(std::span<std::uint8_t> buffer) {
  if (ended_) return 0;
  const std::size_t count = read_unless_stopped(file_, buffer, stop_);
  ended_ = count == 0;
  return count;
}

bool StandardInput::has_paused() const { return !ended_ && !file_.wait_for_input(tuning::preview_patience); }

ByteSource StandardInput::bytes() {
  return [this, spooled = spool_ ? bytes_from(*spool_) : nullptr](std::span<std::uint8_t> buffer) {
    const std::size_t count = spooled ? spooled(buffer) : 0;
    return count != 0 ? count : read(buffer);
  };
}

ByteSource StandardInput::preview() {
  if (file_.is_regular()) return bytes_from(file_, start_);
  const File& spool = spool_.emplace(File::temporary());
  Bytes buffer(buffer_bytes);
  for (std::size_t total = 0; total < tuning::preview_bytes && !ended_;) {
    if (total != 0 && !file_.wait_for_input(tuning::preview_patience)) break;
    const std::size_t count = read(buffer);
    spool.write(ByteView(buffer).first(count));
    total += count;
  }
  return bytes_from(spool);
}

}  // namespace facemill::pipeline
