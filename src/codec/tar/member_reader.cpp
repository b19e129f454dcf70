#include "codec/tar/member_reader.h"

#include <archive_entry.h>
#include <fmt/format.h>

#include "codec/image/format.h"
#include "codec/tar/compression.h"
#include "core/error.h"
#include "core/paths.h"

namespace facemill::pipeline {
namespace {

constexpr std::size_t most_bytes_in_memory = std::size_t{16} << 20U;

}  // namespace

MemberReader::MemberReader(std::string path, PassOver pass_over, bool spools)
    : name_(std::move(path)),
      pass_over_(std::move(pass_over)),
      file_(std::make_shared<const File>(File::to_read(name_))),
      brings_contents_(is_compressed(*file_)) {
  if (brings_contents_ && spools) spool_ = std::make_shared<File>(File::temporary());
  open(brings_contents_ ? bytes_from(*file_) : nullptr);
}

MemberReader::MemberReader(std::string name, const ByteSource& bytes, PassOver pass_over)
    : name_(std::move(name)), pass_over_(std::move(pass_over)) {
  open(bytes);
}

void MemberReader::open(const ByteSource& bytes) {
  archive_read_support_format_tar(input_.get());
  archive_read_set_options(input_.get(), "tar:read_concatenated_archives");
  const auto watched = [this, bytes](std::span<std::uint8_t> buffer) {
    const std::size_t count = bytes(buffer);
    source_has_ended_ = count == 0;
    return count;
  };
  if (bytes ? !input_.open(watched)
            : archive_read_open_fd(input_.get(), file_->descriptor(), 8 * tar_block_bytes) != ARCHIVE_OK)
    fail("damaged", "it is no tar, whether plain or compressed with gzip or zstd");
}

std::optional<TarMember> MemberReader::next() {
  for (archive_entry* entry = next_entry(); entry != nullptr; entry = next_entry()) {
    // In the C locale, libarchive leaves names as the bytes that they are.
    const char* name = archive_entry_pathname(entry);
    TarMember member{name != nullptr ? name : "",
                     static_cast<std::uint64_t>(archive_filter_bytes(input_.get(), 0)),
                     static_cast<std::uint64_t>(archive_entry_size(entry))};
    if (archive_entry_sparse_count(entry) != 0) fail("unsupported", "it has a sparse member");
    end_ = member.offset + member.size;
    const bool regular =
        archive_entry_filetype(entry) == AE_IFREG && archive_entry_hardlink(entry) == nullptr;
    if (regular && !member.name.empty() && !file_of(member.name).starts_with("._")) {
      cut_member_ = member.name;
      if (brings_contents_) member.contents = read_contents(member.size);
      cut_member_.clear();
      return member;
    }
    if (archive_entry_filetype(entry) != AE_IFDIR) pass_over_(member.name);
  }
  return {};
}

archive_entry* MemberReader::next_entry() {
  archive_entry* entry = nullptr;
  const int result = archive_read_next_header(input_.get(), &entry);
  input_.rethrow();
  if (result == ARCHIVE_OK || result == ARCHIVE_WARN) return entry;
  // libarchive takes a tar that was cut between two members for a whole one.
  const bool is_cut = !brings_contents_ ? end_ + tar_block_bytes > file_->size()
                      : result == ARCHIVE_EOF
                          ? std::cmp_less(archive_filter_bytes(input_.get(), 0), end_ + tar_block_bytes)
                          : source_has_ended_;
  if (is_cut) fail("truncated", "the tar file is cut short");
  if (result != ARCHIVE_EOF) fail("damaged", cause_in(*input_.get()));
  return nullptr;
}

void MemberReader::fill(std::span<std::uint8_t> buffer) {
  const la_ssize_t count = buffer.empty() ? 0 : archive_read_data(input_.get(), buffer.data(), buffer.size());
  input_.rethrow();
  if (std::cmp_equal(count, buffer.size())) return;
  if (source_has_ended_) fail("truncated", "the tar file is cut short");
  fail("damaged", cause_in(*input_.get()));
}

Blob MemberReader::read_contents(std::uint64_t size) {
  Bytes bytes(std::min<std::uint64_t>(size, most_bytes_in_memory));
  if (!spool_ && bytes.size() == size) {
    fill(bytes);
    return Blob(std::move(bytes));
  }
  const std::shared_ptr<File> spool = spool_ ? spool_ : std::make_shared<File>(File::temporary());
  const std::uint64_t start = spool->position();
  for (std::uint64_t left = size; left > 0; left -= bytes.size()) {
    bytes.resize(std::min<std::uint64_t>(left, bytes.size()));
    fill(bytes);
    spool->write(bytes);
  }
  return {spool, start, size};
}

bool MemberReader::holds_a_picture(const TarMember& member) const {
  const Blob contents = member.contents.value_or(Blob(file_, member.offset, member.size));
  return image::format_of_content(contents.read_range(0, image::signature_bytes)).has_value();
}

void MemberReader::fail(const char* code, std::string_view cause) const {
  throw InputError(code, fmt::format("{}: {}", name_, cause));
}

}  // namespace facemill::pipeline
