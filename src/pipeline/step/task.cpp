#include "pipeline/step/task.h"

#include <fmt/format.h>

namespace facemill::pipeline {

std::size_t Task::bytes() const {
  std::size_t total = origin.line.size() + file.bytes.size() + file.decoded.pixels.bytes() +
                      file.reduced.pixels.bytes() + text.size();
  if (origin.piped) total += origin.piped->bytes_in_memory();
  for (const TarMember& member : origin.sample)
    total += member.contents ? member.contents->bytes_in_memory() : 0;
  for (const SideFile& side : file.side_files) total += side.contents.size();
  for (const Product& product : products) {
    total += product.image.pixels.bytes() + product.patch.packed.pixels.bytes() + product.scan.bytes.size();
    for (const Pixels& plane : product.samples.yuv.planes) total += plane.bytes();
  }
  for (const Draft& draft : drafts)
    total += draft.bytes.size() + draft.image.pixels.bytes() + (draft.frame ? draft.frame->bytes() : 0);
  if (!item.record.faces) return total;
  for (const FaceRecord& face : *item.record.faces)
    total += sizeof face + std::span(face.landmarks).size_bytes() + std::span(face.embedding).size_bytes();
  return total;
}

void Task::fail(const InputError& error) {
  Record& record = item.record;
  const std::string_view cause = error.what();
  const bool named = cause.starts_with(record.path + ": ");
  std::string message = named ? std::string(cause) : fmt::format("{}: {}", record.where(), cause);
  // These are faults of the line, not of a file.
  const bool misled =
      error.code() == "not_found" || error.code() == "size_mismatch" || error.code() == "bad_record";
  if (misled && origin.line_number != 0) message = fmt::format("line {}: {}", origin.line_number, message);
  if (error.code() == "max_bytes") {
    record.reject(error.code(), std::move(message));
  } else {
    record.fail(error.code(), std::move(message));
  }
}

}  // namespace facemill::pipeline
