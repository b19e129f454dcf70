#include "codec/tar/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "codec/image/format.h"
#include "core/error.h"
#include "core/paths.h"
#include "core/system/file.h"
#include "core/text.h"

namespace facemill::pipeline {
namespace {

constexpr std::size_t block_bytes = 512;
constexpr std::size_t max_sample_members = 10'000;

std::string_view cause_in(archive* handle) {
  const char* cause = archive_error_string(handle);
  return cause != nullptr ? cause : "damaged";
}

/// The regular files of a tar, in order.
class MemberReader {
 public:
  MemberReader(const std::string& path, const TarVisitor& visitor)
      : path_(path), visitor_(visitor), file_(File::to_read(path)) {
    archive_read_support_format_tar(archive_.get());
    if (archive_read_open_fd(archive_.get(), file_.descriptor(), 8 * block_bytes) != ARCHIVE_OK) {
      throw InputError("damaged", fmt::format("{}: not an uncompressed tar file", path));
    }
  }

  std::optional<TarMember> next() {
    for (archive_entry* entry = next_entry(); entry != nullptr; entry = next_entry()) {
      // In the C locale, libarchive leaves names as the bytes that they are.
      const char* name = archive_entry_pathname(entry);
      TarMember member{name != nullptr ? name : "",
                       static_cast<std::uint64_t>(archive_filter_bytes(archive_.get(), 0)),
                       static_cast<std::uint64_t>(archive_entry_size(entry))};
      if (archive_entry_sparse_count(entry) != 0) fail("unsupported", "it has a sparse member");
      end_ = member.offset + member.size;
      const bool regular =
          archive_entry_filetype(entry) == AE_IFREG && archive_entry_hardlink(entry) == nullptr;
      if (regular && !member.name.empty() && !file_of(member.name).starts_with("._")) return member;
      if (archive_entry_filetype(entry) != AE_IFDIR) visitor_.passed_over(member.name);
    }
    return {};
  }

  /// Whether the last member's contents are all there.
  bool is_whole() const { return end_ <= size_; }
  bool holds_a_picture(const TarMember& member) const {
    return image::format_of_content(
               file_.read_range(member.offset, std::min<std::uint64_t>(member.size, image::signature_bytes)))
        .has_value();
  }

  [[noreturn]] void fail(const char* code, std::string_view cause) const {
    throw InputError(code, fmt::format("{}: {}", path_, cause));
  }

 private:
  archive_entry* next_entry() {
    archive_entry* entry = nullptr;
    const int result = archive_read_next_header(archive_.get(), &entry);
    if (result == ARCHIVE_OK || result == ARCHIVE_WARN) return entry;
    // libarchive takes a tar that was cut between two members for a whole one.
    if (end_ + block_bytes > size_) fail("truncated", "the tar file is cut short");
    if (result != ARCHIVE_EOF) fail("damaged", cause_in(archive_.get()));
    return nullptr;
  }

  std::string path_;
  const TarVisitor& visitor_;
  File file_;
  std::uint64_t size_ = file_.size();
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
  std::uint64_t end_ = 0;
};

/// Whether it reads like "seg", "depth_map" or "view2", as the fields of WebDataset's samples do.
bool is_field_name(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_last_not_of("0123456789") + 1);
  return !word.empty() && text.size() - word.size() <= 2 &&
         word.find_first_not_of("abcdefghijklmnopqrstuvwxyz_-") == std::string_view::npos;
}

/// Whether the dots are only part of photos' names, as in "Screenshot at 10.15.30.png". In a real sample,
/// some member has a plain extension, or the pictures are told apart by field names.
bool are_separate_photos(const TarSample& members) {
  std::size_t pictures = 0;
  bool all_fields = true;
  for (const TarMember& member : members) {
    const std::string_view suffix = sample_suffix(member.name);
    if (suffix.find('.') == std::string_view::npos) return false;
    if (!is_named_like_a_picture(member)) continue;
    ++pictures;
    all_fields = all_fields && is_field_name(without_extension(suffix));
  }
  return pictures > 1 && !all_fields;
}

/// Each photo with the members that share its whole stem, in the order of their first members.
std::vector<TarSample> by_stem(TarSample members) {
  std::vector<TarSample> samples;
  std::map<std::string, std::size_t> places;
  for (TarMember& member : members) {
    const auto [place, is_new] = places.emplace(without_extension(member.name), samples.size());
    if (is_new) samples.emplace_back();
    samples[place->second].push_back(std::move(member));
  }
  return samples;
}

/// WebDataset skips these.
bool is_bookkeeping(std::string_view member) {
  return sample_suffix(member).empty() ||
         (member.starts_with("__") && member.substr(0, member.find('/')).ends_with("__"));
}

}  // namespace

std::string_view sample_key(std::string_view member) {
  return member.substr(0, member.find('.', member.size() - file_of(member).size() + 1));
}

std::string_view sample_suffix(std::string_view member) {
  return member.substr(std::min(sample_key(member).size() + 1, member.size()));
}

bool is_named_like_a_picture(const TarMember& member) {
  return image::format_of_extension(extension_of(member.name)).has_value();
}

std::string_view side_suffix(const TarMember& side, std::string_view picture) {
  const bool same_stem = without_extension(side.name) == without_extension(picture) &&
                         !is_field_name(without_extension(sample_suffix(picture)));
  return same_stem ? extension_of(side.name) : sample_suffix(side.name);
}

const TarMember& picture_of(const TarSample& sample) {
  const auto rank = [](const TarMember& member) {
    if (image::format_of_extension(sample_suffix(member.name))) return 0;
    if (!is_named_like_a_picture(member)) return 3;
    const std::string field = lower_case(sample_suffix(member.name));
    constexpr std::array annotations{"mask", "seg", "label", "depth", "alpha", "matte", "normal"};
    return std::any_of(annotations.begin(), annotations.end(),
                       [&](const char* word) { return field.find(word) != std::string::npos; })
               ? 2
               : 1;
  };
  return *std::min_element(sample.begin(), sample.end(), [&](auto& a, auto& b) { return rank(a) < rank(b); });
}

void scan_tar(const std::string& path, const TarVisitor& visitor) {
  MemberReader reader(path, visitor);
  const auto visit = [&](TarSample sample) {
    const TarMember& picture = picture_of(sample);
    if (is_named_like_a_picture(picture) || !is_bookkeeping(picture.name) || reader.holds_a_picture(picture))
      return visitor.sample(std::move(sample));
    for (const TarMember& member : sample) visitor.passed_over(member.name);
  };
  TarSample run;  // Neighbours with one key.
  const auto finish_run = [&] {
    if (run.empty()) return;
    if (!are_separate_photos(run)) return visit(std::exchange(run, {}));
    for (TarSample& sample : by_stem(std::exchange(run, {}))) visit(std::move(sample));
  };
  try {
    while (std::optional<TarMember> member = reader.next()) {
      const bool is_long = run.size() == max_sample_members;
      if (!run.empty() &&
          (sample_key(member->name) != sample_key(run.front().name) || (is_long && are_separate_photos(run))))
        finish_run();
      run.push_back(std::move(*member));
      if (run.size() > max_sample_members) reader.fail("too_large", "a sample has over 10000 members");
    }
  } catch (const InputError&) {
    if (!reader.is_whole() && are_separate_photos(run)) {
      run.pop_back();
    } else if (!reader.is_whole() || run.size() > max_sample_members) {
      run.clear();
    }
    finish_run();
    throw;
  }
  finish_run();
}

TarEncoder::TarEncoder() : archive_(archive_write_new(), archive_write_free) {
  const auto collect = [](archive* /*handle*/, void* target, const void* data, std::size_t size) {
    Bytes& encoded = *static_cast<Bytes*>(target);
    const ByteView bytes(static_cast<const std::uint8_t*>(data), size);
    encoded.insert(encoded.end(), bytes.begin(), bytes.end());
    return static_cast<la_ssize_t>(size);
  };
  // GNU's format takes names of any length and any bytes.
  archive_write_set_format_gnutar(archive_.get());
  archive_write_set_bytes_per_block(archive_.get(), 0);
  archive_write_open(archive_.get(), &encoded_, nullptr, collect, nullptr);
}

TarEncoder::~TarEncoder() = default;

ByteView TarEncoder::member(const std::string& name, ByteView contents) {
  encoded_.clear();
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  archive_entry_copy_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  archive_entry_set_size(entry.get(), static_cast<la_int64_t>(contents.size()));
  if (archive_write_header(archive_.get(), entry.get()) < ARCHIVE_WARN ||
      (!contents.empty() && archive_write_data(archive_.get(), contents.data(), contents.size()) < 0) ||
      archive_write_finish_entry(archive_.get()) < ARCHIVE_WARN) {
    throw FatalError(fmt::format("cannot put {} in a tar: {}", name, cause_in(archive_.get())));
  }
  return encoded_;
}

Bytes TarEncoder::trailer() { return Bytes(2 * block_bytes); }

}  // namespace facemill::pipeline
