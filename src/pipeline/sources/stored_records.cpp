#include "pipeline/sources/stored_records.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdint>
#include <span>
#include <utility>

#include "engine/cpu/open.h"
#include "pipeline/records/json.h"
#include "pipeline/sources/clip_inputs.h"
#include "pipeline/sources/inputs.h"
#include "pipeline/sources/list_reader.h"
#include "pipeline/sources/pipes.h"
#include "pipeline/step/clip_frame.h"

namespace facemill::pipeline {

void for_each_record(const std::function<void(Record)>& visit) {
  if (::isatty(STDIN_FILENO) != 0) throw UsageError("records are read from stdin, as in '< found.jsonl'");
  const File input = File::standard_input();
  const Namer namer("");
  read_list([&](std::span<std::uint8_t> buffer) { return input.read(buffer); }, false,
            [&](const ListEntry& entry) {
              const std::string where = fmt::format("line {}", entry.line);
              Record record = entry.is_record ? parse_record(entry.text, where) : Record();
              if (!entry.is_record) record.fail("bad_line", where + ": it is no record");
              record.name = namer.name(record);
              visit(std::move(record));
            });
}

Blob RecordPictures::contents_of(const Record& record) {
  if (is_pipe(record.path)) throw source_is_gone();
  if (record.member.empty()) return Blob::of_file(record.path);
  const TarSample sample = tars_.find(record.path, record.member);
  const auto member = std::ranges::find(sample, record.member, &TarMember::name);
  if (member == sample.end()) throw InputError("not_found", "the tar has no such member");
  return member->contents_in(record.path);
}

Bytes RecordPictures::file_of(const Record& record) {
  const Blob file = contents_of(record);
  if (file.size() > image::max_file_bytes)
    throw InputError("too_large", fmt::format("over {} bytes", image::max_file_bytes));
  return file.read_range(0, file.size());
}

LoadedPicture RecordPictures::load(const Record& record) {
  if (is_clip(record)) return load_frame(record);
  const Bytes file = file_of(record);
  const image::Info info = image::probe(file, image::default_max_pixels, record.frame.value_or(0));
  return {image::decode(file, info), info.metadata.profile};
}

LoadedPicture RecordPictures::load_frame(const Record& record) {
  constexpr int near = 30;  // Frames that are quicker decoded than sought over.
  constexpr std::size_t kept = 8;
  const int number = record.frame.value_or(0);
  const std::string path = join(record.path, record.member);
  const std::scoped_lock lock(clip_mutex_);
  const auto reopen = [&] {
    latest_.clear();
    clip_ = video::open_reader(clip_source(record.path, contents_of(record)), image::default_max_pixels, 2);
  };
  // It stays unset if reading throws, so that the next frame starts afresh.
  if (std::exchange(clip_path_, {}) != path) reopen();
  const auto find = [&] { return std::ranges::find(latest_, number, &video::Frame::number); };
  const int next = latest_.empty() ? 0 : latest_.back()->number() + 1;
  if (find() == latest_.end() && (number < next || number > next + near)) {
    const std::shared_ptr<const video::Frame> sought =
        record.time ? clip_->seek(number, *record.time) : nullptr;
    latest_ = {sought};
    if (!sought) reopen();
  }
  while (find() == latest_.end()) {
    if (!latest_.emplace_back(clip_->next()))
      throw InputError("bad_record", fmt::format("it has no frame {}", number));
    if (latest_.size() > kept) latest_.pop_front();
  }
  clip_path_ = path;
  const picture::StoredFrame frame = stored(**find(), clip_->info(), Hdr::tone_map);
  const std::unique_ptr<Backend> backend = cpu::open_backend();
  return {backend->download(picture::pictures_of(*backend, {&frame, 1})).front(), profile_of(clip_->info())};
}

}  // namespace facemill::pipeline
