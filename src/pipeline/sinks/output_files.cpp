#include "pipeline/sinks/output_files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <system_error>

#include "core/cure.h"
#include "core/hash.h"
#include "core/paths.h"
#include "core/system/file.h"
#include "core/system/file_system.h"
#include "pipeline/resume/intact.h"

namespace facemill::pipeline {
namespace {

using Kind = Destination::Kind;
using Obstacle = Draft::Obstacle;

constexpr std::string_view staging_prefix = ".facemill-";

/// The same for a resumed run, which so clears away what a killed one left.
std::string staging_name(const Plan& plan, bool resumable) {
  std::random_device random;
  const std::uint64_t tag =
      resumable ? hash_of(canonical_path(plan.records)) : std::uint64_t{random()} << 32U | random();
  return fmt::format("{}{:016x}.partial", staging_prefix, tag);
}

std::string name_of(const Output& output) {
  return output.member.empty() ? output.path : fmt::format("{} in {}", output.member, output.path);
}

/// Throws for `errno`: InputError if it is about this one name, FatalError if it would hit the next too.
[[noreturn]] void fail_to_name(const std::string& path) {
  if (errno == EEXIST) throw InputError("exists", with_cure(path + " exists", Cure::skip_or_replace));
  for (const int cause : {ENAMETOOLONG, ENOTDIR, EISDIR, ENOENT, EACCES, EPERM, EINVAL, EILSEQ, ELOOP}) {
    if (errno != cause) continue;
    throw InputError("unwritable",
                     fmt::format("cannot write {}: {}", path, std::generic_category().message(cause)));
  }
  fail_to_write(path);
}

void give_name(const Draft& draft) {
  const std::string& path = draft.output.path;
  const auto replace = Replace{draft.obstacle == Obstacle::replaceable};
  if (try_publish(draft.staged, path, replace)) return;
  if (errno == ENOENT) {
    make_folders(folder_of(path));
    if (try_publish(draft.staged, path, replace)) return;
  }
  if (errno != EXDEV) fail_to_name(path);
  publish_file(path, read_file(draft.staged),
               replace);  // Another file system is mounted below the output folder.
  ::unlink(draft.staged.c_str());
}

}  // namespace

OutputFiles::OutputFiles(const Plan& plan, RecordLog& log, InputGuard& inputs)
    : plan_(plan), log_(log), inputs_(inputs) {
  const std::string staging = staging_name(plan, log.journal() != nullptr);
  for (const Link& link : plan.chain) {
    staging_.emplace_back();
    if (!link.destination || link.destination->kind == Kind::stream) continue;
    const std::string folder = link.destination->path == "-" ? std::filesystem::temp_directory_path().string()
                                                             : link.destination->folder;
    if (const auto status = status_of(folder); status && status->type != FileStatus::Type::folder) {
      throw UsageError(with_cure(folder + " is not a folder, and has no extension that can be written",
                                 Cure::other_output));
    }
    staging_.back() = join(folder, staging);
  }
  tidy_up();
}

void OutputFiles::tidy_up() const {
  for (const std::string& folder : staging_) {
    if (!folder.empty()) remove_tree(folder);
  }
}

bool OutputFiles::guards_inputs() const {
  return plan_.existing == Existing::replace &&
         std::any_of(staging_.begin(), staging_.end(),
                     [](const std::string& folder) { return !folder.empty(); });
}

bool OutputFiles::is_output(const std::string& canonical, bool is_folder) const {
  if (is_folder) {
    for (std::size_t link = 0; link < staging_.size(); ++link) {
      const std::optional<Destination>& destination = plan_.chain[link].destination;
      if (destination && destination->path.empty() && keys_.canonical_folder(link) == canonical) return true;
    }
    return file_of(canonical).starts_with(staging_prefix);
  }
  const std::uint64_t key = keys_.of_canonical(canonical);
  const std::scoped_lock lock(mutex_);
  return claims_.contains(key) || log_.owns(key);
}

bool OutputFiles::look_ahead(Draft& draft, const Record& record) const {
  const std::string& path = draft.output.path;
  const std::optional<std::uint64_t> key = keys_.of(draft.link, path);
  draft.key = key ? *key : keys_.of_canonical(canonical_path(path));
  const std::optional<FileStatus> status = status_of(path);
  if (!status && errno != ENOENT) fail_to_name(path);
  if (!status) return true;

  if (status->type != FileStatus::Type::regular) {
    throw InputError("unwritable", fmt::format("cannot write {}: it is not a regular file", path));
  }
  if (inputs_.protects(*status) || is_same_file(path, record.path)) {
    draft.obstacle = Obstacle::input;
  } else if (plan_.existing == Existing::replace || log_.owns(draft.key) ||
             (resumes() && status->size == 0)) {
    draft.obstacle = Obstacle::replaceable;
  } else {
    draft.obstacle = plan_.existing == Existing::skip ? Obstacle::kept : Obstacle::refused;
  }
  return draft.obstacle == Obstacle::replaceable || (resumes() && draft.obstacle == Obstacle::refused);
}

void OutputFiles::stage(Draft& draft, ByteView contents) {
  if (draft.obstacle == Obstacle::refused) {
    // A power cut can keep a file's name, and lose the journal's word that it is ours.
    if (!is_remnant_of(draft.output.path, contents)) return;
    draft.obstacle = Obstacle::replaceable;
  }
  draft.file_bytes = contents.size();
  remove_replaced();
  draft.staged = staged_path(draft.link);
  File file = File::to_draft(draft.staged, draft.output.path);
  file.write(contents);
  file.close();
}

std::string OutputFiles::staged_path(std::size_t link) {
  // Creating or renaming a file locks its folder, so the encoders and the commit are spread over many.
  constexpr std::size_t subfolders = 64;
  const std::size_t number = staged_++;
  return join(staging_[link], fmt::format("{}/{}", number % subfolders, number));
}

void OutputFiles::remove_replaced() {
  std::unique_lock lock(mutex_);
  if (replaced_.empty()) return;
  const std::string path = std::move(replaced_.back());
  replaced_.pop_back();
  lock.unlock();
  ::unlink(path.c_str());
}

void OutputFiles::discard(const std::vector<Draft>& drafts) {
  for (const Draft& draft : drafts) {
    if (!draft.staged.empty()) ::unlink(draft.staged.c_str());
  }
}

File OutputFiles::scratch_file() {
  const auto folder = std::ranges::find_if(staging_, [](const std::string& path) { return !path.empty(); });
  if (folder == staging_.end()) return File::temporary();
  const std::string path = join(*folder, fmt::format("scratch-{}", staged_++));
  File file = File::to_update(path);
  ::unlink(path.c_str());
  return file;
}

std::vector<std::uint64_t> OutputFiles::check(const std::vector<Draft>& drafts) const {
  HashSet own;
  std::vector<std::uint64_t> keys;
  const std::scoped_lock lock(mutex_);
  for (const Draft& draft : drafts) {
    if (draft.key == 0) continue;
    const auto refuse = [&](const char* code, std::string_view cause, Cure cure) {
      throw InputError(code, with_cure(fmt::format("{} {}", name_of(draft.output), cause), cure));
    };
    if (own.contains(draft.key)) refuse("duplicate", "would hold two of its pictures", Cure::name_by_face);
    if (claims_.contains(draft.key) || claims_.contains(~draft.key)) {
      refuse("duplicate", "is an earlier input's output",
             draft.output.member.empty() ? Cure::tell_files_apart : Cure::tell_members_apart);
    }
    if (draft.obstacle == Obstacle::input) refuse("overwrites_input", "is an input", Cure::other_output);
    if (draft.obstacle == Obstacle::refused) refuse("exists", "exists", Cure::skip_or_replace);
    own.insert(draft.key);
    keys.push_back(draft.obstacle == Obstacle::kept ? ~draft.key : draft.key);
  }
  return keys;
}

void OutputFiles::rename_all(const std::vector<Draft>& drafts) {
  std::vector<std::uint64_t> keys;
  for (const Draft& draft : drafts) {
    if (!draft.staged.empty()) keys.push_back(draft.key);
  }
  Journal* journal = log_.journal();
  if (journal != nullptr && !keys.empty()) journal->intend(keys);
  for (auto draft = drafts.begin(); draft != drafts.end(); ++draft) {
    try {
      if (!draft->staged.empty()) give_name(*draft);
    } catch (const InputError& error) {
      if (journal != nullptr && error.code() == "exists") journal->disown(draft->key);
      for (const Draft& named : std::span(drafts.begin(), draft)) {
        if (!named.staged.empty() && named.obstacle == Obstacle::none) ::unlink(named.output.path.c_str());
      }
      throw;
    }
  }
}

std::vector<std::uint64_t> OutputFiles::publish(const std::vector<Draft>& drafts) {
  if (drafts.empty()) return {};
  std::vector<std::uint64_t> keys = check(drafts);
  {
    // Before the names exist, so that no walk can take them for inputs.
    const std::scoped_lock lock(mutex_);
    for (const std::uint64_t key : keys) claims_.insert(key);
  }
  rename_all(drafts);
  const std::scoped_lock lock(mutex_);
  for (const Draft& draft : drafts) {
    if (draft.obstacle == Obstacle::replaceable) replaced_.push_back(draft.staged);
  }
  return keys;
}

void OutputFiles::set_claims(HashSet claims) {
  const std::scoped_lock lock(mutex_);
  claims_ = std::move(claims);
}

Replace OutputFiles::reserve(const std::string& path) {
  inputs_.check(path, Cure::other_output);
  inputs_.check(path + ".partial", Cure::other_output);
  const bool replaces = plan_.existing == Existing::replace;
  const bool is_there = exists(path);
  // While the earlier run's file is unfinished, one that has its name is somebody else's.
  const bool is_ours = is_there && resumes() && !exists(path + ".partial");
  if (is_there && !is_ours && !replaces) throw UsageError(with_cure(path + " exists", Cure::replace));
  const std::scoped_lock lock(mutex_);
  claims_.insert(keys_.of_canonical(canonical_path(path)));
  return Replace{replaces || is_ours};
}

void withdraw(Task& task, const InputError& error) {
  task.fail(error);
  OutputFiles::discard(std::exchange(task.drafts, {}));
}

}  // namespace facemill::pipeline
