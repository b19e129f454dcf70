#include "pipeline/sources/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "codec/tar/compression.h"
#include "codec/tar/scan.h"
#include "core/cure.h"
#include "core/hash.h"
#include "core/paths.h"
#include "core/system/file_system.h"
#include "core/system/messages.h"
#include "core/system/signals.h"
#include "core/text.h"
#include "pipeline/records/json.h"
#include "pipeline/sources/clip_inputs.h"
#include "pipeline/sources/list_reader.h"
#include "pipeline/sources/pipes.h"
#include "pipeline/sources/walk.h"

namespace facemill::pipeline {
namespace {

constexpr std::size_t max_path_bytes = 4096;

std::unique_ptr<Task> task_for(Record record) {
  auto task = std::make_unique<Task>();
  task->item.record = std::move(record);
  return task;
}

std::unique_ptr<Task> failed_task(Record record, const std::string& code, const std::string& message) {
  record.fail(code, message);
  return task_for(std::move(record));
}

/// For the summary: ".cr2".
std::string kind_of(std::string_view path) {
  if (file_of(path).starts_with("._")) return "._*";
  const std::string extension = lower_case(extension_of(path));
  return extension.empty() || extension.size() > 8 ? "of no type" : "." + extension;
}

/// 1 for a file that cannot be read, which its reader will report.
int count_pages(const Task& task) try {
  const std::string& path = task.item.record.path;
  const Blob file = task.origin.piped            ? *task.origin.piped
                    : task.origin.sample.empty() ? Blob::of_file(path)
                                                 : picture_of(task.origin.sample).contents_in(path);
  const std::optional<image::Format> format =
      image::format_of_content(file.read_range(0, image::signature_bytes));
  if (!format || format == image::Format::jpeg || file.size() > image::max_file_bytes) return 1;
  return image::probe(file.read_range(0, file.size()), std::numeric_limits<Index>::max()).frames;
} catch (const InputError&) {
  return 1;
}

/// The pictures that a record says were written, as inputs of their own.
std::vector<Record> written_pictures(const Record& record, bool with_originals) {
  std::vector<Record> inputs;
  for (const Output& output : record.all_outputs()) {
    const std::string& file = output.member.empty() ? output.path : output.member;
    if (has_extension(file, "npy") || output.cell) continue;
    if (record.redacted && !output.is_redacted() && !with_originals) continue;
    inputs.push_back({.path = output.path,
                      .member = output.member,
                      .name = safe_name(join(folder_of(record.name), file_of(file))),
                      .unknown = record.unknown});
  }
  return inputs;
}

class Enumeration {
 public:
  Enumeration(const InputSource& source, const std::function<void(std::unique_ptr<Task>)>& visit)
      : source_(source), settings_(source.settings), visit_(visit), namer_(settings_.root) {}

  PassedOver run() {
    const auto lines = [this](std::span<std::uint8_t> buffer) {
      // A program that has sent all of a clip's records may be waiting for the answer.
      if (given_frames_.is_complete() && source_.has_paused && source_.has_paused()) given_frames_.close();
      return source_.lines(buffer);
    };
    if (settings_.operands.empty())
      read_list(lines, settings_.nul_ended, [this](ListEntry entry) { add_entry(std::move(entry)); });
    given_frames_.close();
    for (const std::string& operand : settings_.operands) add_operand(operand);
    deal_tars();
    return passed_over_;
  }

 private:
  bool is_ours(std::string_view name) const {
    if (source_.stop.stop_requested()) throw Stopped();
    const Shard& shard = settings_.shard;
    return shard.count == 1 || hash_of(name) % shard.count == static_cast<std::uint64_t>(shard.index);
  }

  void add(std::unique_ptr<Task> task) const {
    if (is_ours(task->item.record.name)) add_pages(std::move(task));
  }

  void add_operand(const std::string& path) {
    if (is_pipe(path)) {
      add_pipe({.path = path, .name = path == "-" ? "stdin" : namer_.name(path, file_of(path))});
    } else if (status_of(path).value_or(FileStatus{}).type == FileStatus::Type::folder) {
      add_folder(path);
    } else {
      add_file(path, namer_.name(path, file_of(path)));
    }
  }

  void add_unopened(const Record& record) const {
    std::unique_ptr<Task> task = task_for(record);
    task->origin.is_unopened = true;
    visit_(std::move(task));
  }

  void add_pipe(Record record) try {
    if (source_.is_preview) return add_unopened(record);
    const auto stream = std::make_shared<Lookahead>(
        record.path == "-" ? source_.lines : open_pipe(record.path, true, source_.stop));
    if (is_empty_tar(*stream)) return;
    const ByteView start = stream->peek(telling_bytes);
    const Contents contents = contents_of(start);
    if (contents == Contents::tar) {
      if (is_ours(record.name))
        add_tar(record.path, record.name, [&](auto buffer) { return stream->read(buffer); });
    } else if (contents == Contents::clip) {
      if (!video::is_named_like_a_clip(record.name))
        record.name += fmt::format(".{}", video::extension_of_content(start));
      std::unique_ptr<Task> task = task_for(record);
      task->origin.is_clip = true;
      task->origin.clip = piped_clip(record.path, stream);
      if (is_ours(record.name)) visit_(std::move(task));
    } else {
      read_pictures(*stream, record, [this](std::unique_ptr<Task> task) { add(std::move(task)); });
    }
  } catch (const InputError& error) {
    std::unique_ptr<Task> task = task_for(record);
    task->fail(error);
    add(std::move(task));
  }

  void add_folder(const std::string& root) {
    const auto take = [&](bool wanted, const std::string& path, const std::string& name) {
      if (wanted) return add(task_for({.path = path, .name = namer_.name(path, name)}));
      if (is_ours(path)) pass_over(path);
    };
    const auto image = [&](const std::string& path, const std::string& name) {
      take(settings_.media.images, path, name);
    };
    const auto unreadable = [&](const std::string& path, const std::string& name, const std::string& cause) {
      add(failed_task({.path = path, .name = namer_.name(path, name)}, "unreadable", path + ": " + cause));
    };
    const auto other = [&](const std::string& path, const std::string& name) {
      if (is_named_like_a_tar(path) && !file_of(path).starts_with("._")) {
        if (settings_.media.shards) return add_file(path, namer_.name(path, name));
        notice(with_cure("tar files in a folder are passed over", Cure::take_shards));
      }
      const bool is_video = video::is_named_like_a_clip(path) && !file_of(path).starts_with("._");
      if (is_video && !settings_.media.videos)
        notice(with_cure("videos in a folder are passed over", Cure::take_videos));
      take(is_video && settings_.media.videos, path, name);
    };
    walk_folder(root, {source_.is_output, image, unreadable, other});
  }

  void pass_over(std::string_view path) { ++passed_over_[kind_of(path)]; }

  void add_pages(std::unique_ptr<Task> task) const {
    const Record& record = task->item.record;
    task->origin.is_clip =
        !record.failed() && !task->origin.passes_through && !task->origin.piped && is_clip(record);
    const bool may_have_pages = !task->origin.is_clip && settings_.all_pages && !record.failed() &&
                                !record.frame && !task->origin.passes_through;
    const int pages = may_have_pages ? count_pages(*task) : 1;
    if (pages == 1) return visit_(std::move(task));
    for (int frame = 0; frame < std::min(pages, image::max_frames + 1); ++frame) {
      auto page = std::make_unique<Task>(*task);
      page->item.record.frame = frame;
      page->item.record.frames = pages;
      visit_(std::move(page));
    }
  }

  void add_file(const std::string& path, const std::string& name, std::size_t line_number = 0) {
    const bool is_tar = is_named_like_a_tar(path);
    if (is_tar && settings_.shard.count > 1 && settings_.shard.takes_turns) {
      undealt_tars_.emplace_back(path, name);
    } else if (is_tar && is_ours(name)) {
      add_tar(path, name);
    } else if (!is_tar) {
      std::unique_ptr<Task> task = task_for({.path = path, .name = name});
      task->origin.line_number = line_number;
      add(std::move(task));
    }
  }

  /// In the order of their paths, so that the order of the list does not matter.
  void deal_tars() {
    std::sort(undealt_tars_.begin(), undealt_tars_.end());
    for (std::size_t i = settings_.shard.index; i < undealt_tars_.size(); i += settings_.shard.count)
      add_tar(undealt_tars_[i].first, undealt_tars_[i].second);
  }

  void add_tar(const std::string& path, const std::string& name, const ByteSource& piped = nullptr) {
    if (source_.is_preview && compression_of_tar(path) != Compression::none)
      return add_unopened({.path = path, .name = name});
    std::vector<std::uint64_t> keys;
    // Two tars can have one name, too.
    const std::string prefix(without_tar_extension(tar_names_.insert(name).second ? name : path));
    const auto add_sample = [&](TarSample sample) {
      const std::string member = picture_of(sample).name;
      keys.push_back(hash_of(without_extension(member)));
      // Keys may start again in each tar.
      const std::string_view folder = earlier_keys_.contains(keys.back()) ? std::string_view(prefix) : "";
      std::unique_ptr<Task> task =
          task_for({.path = path, .member = member, .name = safe_name(join(folder, member))});
      for (const TarMember& side : sample) {
        if (side.name == member || !is_named_like_a_picture(side)) continue;
        notice(
            "some pictures in a tar share their name up to the first dot with another, and count as its side "
            "files");
        pass_over(side.name);
      }
      task->origin.sample = std::move(sample);
      task->origin.is_in_series = piped != nullptr;
      if (source_.stop.stop_requested()) throw Stopped();
      add_pages(std::move(task));
    };
    const auto refuse_parted = [&](const TarSample& members) {
      const std::string& member = picture_of(members).name;
      std::unique_ptr<Task> task = task_for({.path = path, .member = member, .name = safe_name(member)});
      task->fail({"incomplete", with_cure("it lies too far from the rest of its sample to be joined to it",
                                          Cure::sort_tar)});
      visit_(std::move(task));
    };
    const TarVisitor visitor{add_sample, [&](const std::string& member) { pass_over(member); },
                             refuse_parted};
    try {
      piped ? scan_tar(path, piped, visitor) : scan_tar(path, visitor);
    } catch (const InputError& error) {
      visit_(failed_task({.path = path, .name = name}, error.code(), error.what()));
    }
    for (const std::uint64_t key : keys) earlier_keys_.insert(key);
  }

  bool add_if_a_clip(const ListEntry& entry) {
    Record record = parse_record(entry.text, fmt::format("line {}", entry.line));
    record.name = namer_.name(record);
    if (!is_clip(record)) return false;
    if (record.frame) {
      if (is_ours(record.name)) given_frames_.add(record);
      return true;
    }
    given_frames_.close();
    // This run will meet the same damage, and report it once.
    if (given_frames_.tells_of_salvage(record)) return true;
    if (record.faces && !record.failed())
      record.fail("bad_record",
                  fmt::format("line {}: {}: a clip's faces need a 'frame'", entry.line, record.path));
    add(task_for(std::move(record)));
    return true;
  }

  void add_entry(ListEntry entry) {
    if (entry.is_record && !settings_.from_outputs && may_name_a_clip(entry.text) && add_if_a_clip(entry))
      return;
    given_frames_.close();
    if (!entry.is_record) return add_path(entry.text, entry.line);
    if (settings_.from_outputs) return add_outputs_of(entry.text, entry.line);
    if (settings_.all_pages) {
      Record record = parse_record(entry.text, fmt::format("line {}", entry.line));
      record.name = namer_.name(record);
      if (record.faces && record.frames > 1 && !record.frame)
        notice("a record that lists faces stands for its first page alone");
      if (!record.faces && record.member.empty()) return add(task_for(std::move(record)));
    }
    const bool sharded = settings_.shard.count > 1;
    if (!is_ours(sharded ? namer_.name(parse_record_head(entry.text)) : "")) return;
    std::unique_ptr<Task> task = task_for({});
    task->origin.line = std::move(entry.text);
    task->origin.line_number = entry.line;
    visit_(std::move(task));
  }

  void add_path(const std::string& path, std::size_t number) {
    const auto refuse = [&](std::string_view cause) {
      add(failed_task({}, "bad_line", fmt::format("line {}: {}", number, cause)));
    };
    if (path.find('\0') != std::string::npos)
      return refuse(with_cure("it has NUL bytes", Cure::end_paths_with_nul));
    if (path.size() > max_path_bytes)
      return refuse(path.find('\r') != std::string::npos ? oddity_of(path)
                                                         : "too long for a path, and a record starts with {");
    if (settings_.from_outputs) return refuse(with_cure("it is no record", Cure::give_records));
    add_file(path, namer_.name(path, path), number);
  }

  void add_outputs_of(const std::string& line, std::size_t number) {
    Record record = parse_record(line, fmt::format("line {}", number));
    record.name = namer_.name(record);
    const std::vector<Record> inputs =
        record.failed() ? std::vector<Record>() : written_pictures(record, settings_.originals);
    for (const Record& input : inputs) add(task_for(input));
    if (!inputs.empty()) return;
    if (record.status == Status::ok) {
      record.fail("no_outputs",
                  fmt::format("line {}: no picture was written for {}", number, record.where()));
    }
    std::unique_ptr<Task> task = task_for(std::move(record));
    task->origin.passes_through = true;
    add(std::move(task));
  }

  const InputSource& source_;
  const InputSettings& settings_;
  const std::function<void(std::unique_ptr<Task>)>& visit_;
  Namer namer_;
  GivenFrames given_frames_{visit_};
  PassedOver passed_over_;
  std::vector<std::pair<std::string, std::string>> undealt_tars_;  ///< Paths and names.
  std::set<std::string> tar_names_;
  HashSet earlier_keys_;  ///< Of the tars before this one.
};

}  // namespace

PassedOver for_each_input(const InputSource& source,
                          const std::function<void(std::unique_ptr<Task>)>& visit) {
  return Enumeration(source, visit).run();
}

Namer::Namer(const std::string& root) {
  if (!root.empty()) roots_ = {absolute_path(root), canonical_path(root)};
}

std::string Namer::name(const std::string& path, std::string_view otherwise) const {
  const std::string absolute = roots_.empty() ? "" : absolute_path(path);
  for (const std::string& root : roots_) {
    if (is_within(absolute, root)) return safe_name(std::string_view(absolute).substr(root.size()));
  }
  if (!roots_.empty()) notice(with_cure("some inputs are not below the root", Cure::widen_root));
  return safe_name(otherwise);
}

std::string Namer::name(const Record& record) const {
  if (std::string given = safe_name(record.name); !given.empty() || record.path.empty()) return given;
  return record.member.empty() ? name(record.path, record.path) : safe_name(record.member);
}

}  // namespace facemill::pipeline
