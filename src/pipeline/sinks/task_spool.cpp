#include "pipeline/sinks/task_spool.h"

#include <cstring>

#include "pipeline/records/json.h"

namespace facemill::pipeline {
namespace {

/// Lists what is kept of a task beside its record, for both directions. `move(data, bytes)` copies them to or
/// from the file, so a size is always moved before what it measures.
template <class MaybeConstTask>
void transfer_task(MaybeConstTask& task, const auto& move) {
  constexpr bool reads = !std::is_const_v<MaybeConstTask>;
  const auto plain = [&](auto&... values) { (move(&values, sizeof values), ...); };
  const auto count = [&](auto& list) {
    std::size_t size = list.size();
    plain(size);
    if constexpr (reads) list.resize(size);
  };
  const auto bytes = [&](auto&... lists) { ((count(lists), move(lists.data(), lists.size())), ...); };

  plain(task.resumption, task.item.record.error.earlier);
  count(task.drafts);
  for (auto& draft : task.drafts) {
    auto& pixels = draft.image.pixels;
    plain(draft.link, draft.face, draft.listed, draft.part_of, draft.key, draft.obstacle, draft.file_bytes,
          draft.shape, pixels.size, pixels.format);
    bytes(draft.output.step, draft.output.path, draft.output.member, draft.staged, draft.bytes, draft.person);
    if (pixels.bytes() == 0) continue;
    if constexpr (reads) draft.image = Image::allocate(pixels.size, pixels.format);
    move(pixels.row(0), pixels.bytes());
  }
}

/// An entry starts with these, and the record's line follows.
struct EntrySizes {
  std::size_t line = 0;
  std::size_t rest = 0;
};

}  // namespace

void TaskSpool::push(const Task& task) {
  std::string entry(sizeof(EntrySizes), '\0');
  entry += format_record(task.item.record);
  EntrySizes sizes{entry.size() - sizeof sizes};
  transfer_task(task, [&](const void* data, std::size_t bytes) {
    entry.append(static_cast<const char*>(data), bytes);
  });
  sizes.rest = entry.size() - sizeof sizes - sizes.line;
  std::memcpy(entry.data(), &sizes, sizeof sizes);
  file_.write(bytes_of(entry));
  end_ += entry.size();
}

std::unique_ptr<Task> TaskSpool::pop() {
  EntrySizes sizes;
  std::memcpy(&sizes, file_.read_range(start_, sizeof sizes).data(), sizeof sizes);
  const Bytes entry = file_.read_range(start_ + sizeof sizes, sizes.line + sizes.rest);
  start_ += sizeof sizes + entry.size();
  auto task = std::make_unique<Task>();
  task->item.record = parse_record(text_of(entry).substr(0, sizes.line), "a frame");
  const std::uint8_t* next = entry.data() + sizes.line;
  transfer_task(*task, [&](void* data, std::size_t bytes) {
    std::copy_n(std::exchange(next, next + bytes), bytes, static_cast<std::uint8_t*>(data));
  });
  return task;
}

}  // namespace facemill::pipeline
