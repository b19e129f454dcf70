#include "pipeline/step/task.h"

#include <fmt/format.h>

#include <algorithm>

#include "pipeline/records/json.h"

namespace facemill::pipeline {
namespace {

std::vector<Output>& outputs_for(const Draft& draft, Record& record) {
  FaceRecord* face = draft.face ? record.find_face(*draft.face) : nullptr;
  return face != nullptr ? face->outputs : record.outputs;
}

}  // namespace

std::size_t Task::bytes() const {
  std::size_t total = line.size() + file.size() + decoded.pixels.bytes() + text.size();
  for (const SideFile& side : side_files) total += side.contents.size();
  for (const Product& product : products) {
    total += product.image.pixels.bytes() + product.patch.packed.pixels.bytes() + product.bare_jpeg.size();
    for (const Pixels& plane : product.samples.yuv.planes) total += plane.bytes();
  }
  for (const Draft& draft : drafts) total += draft.bytes.size() + draft.image.pixels.bytes();
  if (frame && frame->decoded) total += frame->decoded->bytes();
  for (const Footage& it : footage) total += it.frame->bytes();
  return total;
}

bool Task::has_draft(Draft::Page page) const {
  return std::any_of(drafts.begin(), drafts.end(), [&](const Draft& draft) { return draft.page == page; });
}

void Task::fail(const InputError& error) {
  Record& record = item.record;
  const std::string_view cause = error.what();
  const bool named = cause.starts_with(record.path + ": ");
  std::string message = named ? std::string(cause) : fmt::format("{}: {}", record.where(), cause);
  // These are faults of the line, not of a file.
  const bool misled =
      error.code() == "not_found" || error.code() == "size_mismatch" || error.code() == "bad_record";
  if (misled && line_number != 0) message = fmt::format("line {}: {}", line_number, message);
  if (error.code() == "max_bytes") {
    record.reject(error.code(), std::move(message));
  } else {
    record.fail(error.code(), std::move(message));
  }
}

void Task::write_record() {
  // A record that comes round again may list these files already.
  for (const Draft& draft : drafts) {
    std::erase_if(outputs_for(draft, item.record), [&](const Output& earlier) {
      return earlier.path == draft.output.path && earlier.member == draft.output.member;
    });
  }
  for (const Draft& draft : drafts) {
    if (draft.listed) outputs_for(draft, item.record).push_back(draft.output);
  }
  text = format_record(item.record);
}

void Task::unwrite_record() {
  if (text.empty()) return;
  for (const Draft& draft : drafts) {
    if (draft.listed) outputs_for(draft, item.record).pop_back();
  }
  text.clear();
}

}  // namespace facemill::pipeline
