#pragma once

#include <functional>

#include "codec/tar/libarchive.h"
#include "codec/tar/tar.h"

struct archive_entry;

namespace facemill::pipeline {

/// The regular files of a tar, in order. It throws InputError, naming the tar, where that is damaged or cut
/// short.
class MemberReader {
 public:
  using PassOver = std::function<void(const std::string& name)>;

  /// Of a plain file it reads only the headers. A compressed one's members come with their contents, which
  /// wait on disk if they are large or if `spools`.
  MemberReader(std::string path, PassOver pass_over, bool spools);
  /// These members come with their contents too.
  MemberReader(std::string name, const ByteSource& bytes, PassOver pass_over);

  bool brings_contents() const { return brings_contents_; }
  std::optional<TarMember> next();
  /// Whether the contents of the last member that was given are all there.
  bool is_whole() const { return brings_contents_ || end_ <= file_->size(); }
  /// The member within which the tar has broken off, if it was never given.
  const std::string& cut_member() const { return cut_member_; }
  bool holds_a_picture(const TarMember& member) const;

  [[noreturn]] void fail(const char* code, std::string_view cause) const;

 private:
  void open(const ByteSource& bytes);
  archive_entry* next_entry();
  Blob read_contents(std::uint64_t size);
  void fill(std::span<std::uint8_t> buffer);

  std::string name_;
  PassOver pass_over_;
  std::shared_ptr<const File> file_;
  bool brings_contents_ = true;
  std::shared_ptr<File> spool_;  ///< It is set if all contents go there.
  bool source_has_ended_ = false;
  ArchiveInput input_;
  std::uint64_t end_ = 0;  ///< Of the last member's contents.
  std::string cut_member_;
};

}  // namespace facemill::pipeline
