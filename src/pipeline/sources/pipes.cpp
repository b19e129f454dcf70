#include "pipeline/sources/pipes.h"

#include <fmt/format.h>

#include <filesystem>

#include "codec/image/reading.h"
#include "codec/image/series.h"
#include "codec/tar/compression.h"
#include "core/cure.h"
#include "core/paths.h"
#include "pipeline/plan/tuning.h"
#include "pipeline/sources/standard_input.h"

namespace facemill::pipeline {
namespace {

/// Whether an MP4's index comes after its frames. The boxes before either are small.
bool has_index_last(Lookahead& stream) {
  constexpr std::size_t furthest = std::size_t{16} << 20U;
  for (std::size_t at = 0; at < furthest && stream.peek(at + 8).size() >= at + 8;) {
    const ByteView bytes = stream.peek(0);
    if (image::has_text(bytes, at + 4, "moov")) return false;
    if (image::has_text(bytes, at + 4, "mdat")) return true;
    at += std::max<std::size_t>(image::big_endian(bytes, at, 4), 8);
  }
  return false;
}

/// Takes the zeros and line ends after a picture.
Bytes take_padding(Lookahead& stream) {
  constexpr std::string_view padding{"\0\r\n", 3};
  std::size_t length = 0;
  while (stream.peek(length + 1).size() > length &&
         padding.find(static_cast<char>(stream.peek(0)[length])) != std::string_view::npos &&
         length < image::max_file_bytes)
    ++length;
  return stream.take(length);
}

/// Whether the bytes behind a photo hold another file that starts as it does.
bool hides_its_like(ByteView trailer, ByteView photo) {
  constexpr std::size_t after_first_length = 6;
  const auto holds = [&](std::string_view part) {
    return text_of(trailer).find(part) != std::string_view::npos;
  };
  return photo.size() > image::signature_bytes && holds(text_of(photo).substr(0, 4)) &&
         holds(text_of(photo).substr(after_first_length, 16));
}

}  // namespace

bool is_pipe(const std::string& path) {
  std::error_code ignored;
  const std::filesystem::file_type type = std::filesystem::status(path, ignored).type();
  using enum std::filesystem::file_type;
  return path == "-" || type == fifo || (folder_of(path) == "/dev/fd" && type == not_found);
}

InputError source_is_gone() {
  return {"not_found", with_cure("it came through a pipe, and cannot be read again", Cure::chain_the_steps)};
}

ByteSource open_pipe(const std::string& path, bool awaits_writer, std::stop_token stop) {
  const auto file = std::make_shared<const File>(File::to_read_pipe(path));
  file->widen_pipe();
  if (!awaits_writer && !file->wait_for_input(tuning::writer_patience))
    return [](std::span<std::uint8_t> /*buffer*/) { return 0; };
  return [file, stop = std::move(stop)](std::span<std::uint8_t> buffer) {
    return read_unless_stopped(*file, buffer, stop);
  };
}

Contents contents_of(ByteView start) {
  // A tar starts with a name, which may look like anything.
  if (image::has_text(start, 257, "ustar")) return Contents::tar;
  if (image::format_of_content(start)) return Contents::pictures;
  if (compression_of_content(start) != Compression::none) return Contents::tar;
  return video::extension_of_content(start).empty() ? Contents::unknown : Contents::clip;
}

bool is_empty_tar(Lookahead& stream) {
  constexpr std::size_t record_bytes = 20 * tar_block_bytes;
  const auto is_zeros = [](ByteView bytes) {
    return text_of(bytes).find_first_not_of('\0') == std::string_view::npos;
  };
  if (!is_zeros(stream.peek(telling_bytes))) return false;
  const ByteView whole = stream.peek(record_bytes + 1);
  return whole.size() >= tar_block_bytes && whole.size() <= record_bytes && is_zeros(whole);
}

void read_pictures(Lookahead& stream, const Record& record,
                   const std::function<void(std::unique_ptr<Task>)>& visit) {
  const auto task_for = [&](std::optional<std::size_t> number) {
    auto task = std::make_unique<Task>();
    task->item.record = record;
    task->origin.is_in_series = number.has_value();
    if (number) task->item.record.name = fmt::format("{}_{:06}", without_extension(record.name), *number);
    return task;
  };
  const auto starts_picture = [&] {
    return image::format_of_content(stream.peek(image::signature_bytes)).has_value();
  };
  const auto add = [&](Bytes picture, std::optional<std::size_t> number) {
    std::unique_ptr<Task> task = task_for(number);
    task->origin.piped.emplace(std::move(picture));
    visit(std::move(task));
  };

  std::optional<std::size_t> number;
  try {
    if (!stream.peek(1).empty()) image::require_image(stream.peek(image::signature_bytes));
    Bytes first = image::take_picture(stream);
    const Bytes padding = take_padding(stream);
    if (!starts_picture()) {
      // Phones put a clip or notes of their own behind a photo.
      const Bytes trailer = image::take_rest(stream);
      if (hides_its_like(trailer, first))
        throw InputError("unsupported",
                         "other data lies between its pictures; give them as files, or in a tar");
      for (const Bytes* more : {&padding, &trailer}) first.insert(first.end(), more->begin(), more->end());
      return add(std::move(first), {});
    }
    add(std::move(first), 0);
    for (number = 1; !stream.peek(1).empty(); ++*number, take_padding(stream)) {
      if (!starts_picture())
        throw InputError("damaged", fmt::format("what follows picture {} is no picture", *number - 1));
      add(image::take_picture(stream), number);
    }
  } catch (const InputError& error) {
    std::unique_ptr<Task> task = task_for(number);
    task->fail(error);
    visit(std::move(task));
  }
}

video::Source piped_clip(const std::string& path, std::shared_ptr<Lookahead> stream) {
  const std::string_view extension = video::extension_of_content(stream->peek(telling_bytes));
  if ((extension == "mp4" || extension == "mov") && has_index_last(*stream))
    throw InputError("unsupported", with_cure("its index comes last, which a pipe cannot seek to",
                                              Cure::stream_without_seeking));
  const auto bytes = [stream = std::move(stream)](std::span<std::uint8_t> buffer) {
    return stream->read(buffer);
  };
  return {.path = path, .pipe = std::make_shared<video::Pipe>(video::Pipe{bytes})};
}

}  // namespace facemill::pipeline
