#include "pipeline/resume/journal.h"

#include <fmt/format.h>

#include <charconv>
#include <utility>

#include "core/cure.h"
#include "core/error.h"
#include "core/system/lines.h"
#include "core/text.h"

namespace facemill::pipeline {
namespace {

constexpr std::string_view magic = "facemill-resume";
constexpr std::uint64_t version = 1;

[[noreturn]] void refuse(std::string_view cause) {
  throw UsageError(with_cure(fmt::format("cannot resume: {}", cause), Cure::start_afresh));
}

/// All that follows the first word of a whole line.
std::vector<std::uint64_t> numbers_in(std::string_view line, const std::string& path) {
  std::vector<std::uint64_t> numbers;
  const std::vector<std::string_view> words = split(line.substr(0, line.size() - 1), ' ');
  for (const std::string_view word : std::span(words).subspan(1)) {
    const char* end = word.data() + word.size();
    if (std::from_chars(word.data(), end, numbers.emplace_back(), 16).ptr != end) {
      refuse(path + " is damaged");
    }
  }
  return numbers;
}

/// A power cut can leave zeros where the last lines were to go.
bool is_whole(std::string_view line) {
  return line.ends_with('\n') && line.find('\0') == std::string_view::npos;
}

Journal::Head read_head(const File& file, const std::string& path) {
  LineReader reader(bytes_from(file));
  const std::string header = reader.next();
  if (!header.starts_with(magic)) refuse(path + " is damaged");
  const std::vector<std::uint64_t> numbers = numbers_in(header, path);
  if (numbers.size() != 4 || numbers[0] != version) refuse(path + " is from a newer facemill");
  Journal::Head head{{numbers[1], numbers[2], numbers[3]}};
  const std::string second = reader.next();
  if (!second.starts_with('f') || !is_whole(second)) return head;
  const std::vector<std::uint64_t> more = numbers_in(second, path);
  if (more.size() < 2) refuse(path + " is damaged");
  head.fingerprint.files = more[0];
  return {head.fingerprint, false, more[1] != 0};
}

void visit(char kind, std::span<const std::uint64_t> numbers, const Journal::Visitor& visitor) {
  if ((kind == 'w' || kind == 'x') && visitor.output) {
    for (const std::uint64_t key : numbers) visitor.output(key, kind == 'w');
  } else if (kind == 'r' && visitor.entry && numbers.size() >= 3 && numbers[2] <= numbers.size() - 3) {
    const auto keys = numbers.subspan(3 + numbers[2]).begin();
    visitor.entry({numbers[0], numbers[1], {numbers.begin() + 3, keys}, {keys, numbers.end()}});
  } else if (kind == 'z' && visitor.size && numbers.size() == 2) {
    visitor.size(numbers[0], numbers[1]);
  } else if (kind == 'c' && visitor.clip_goes_on && numbers.size() == 1) {
    visitor.clip_goes_on(numbers[0]);
  } else if (kind == 's' && visitor.synced && numbers.size() == 1) {
    visitor.synced(numbers[0]);
  } else if (kind == 'e' && visitor.end && numbers.size() == 1) {
    visitor.end(numbers[0]);
  }
}

}  // namespace

Journal::Journal(std::string path) : path_(std::move(path)), file_(File::to_update(path_)) { file_.lock(); }

std::optional<Journal::Head> Journal::peek(const std::string& path) try {
  return read_head(File::to_read(path), path);
} catch (const Error&) {
  return {};
}

bool Journal::has_news() const {
  LineReader reader(bytes_from(file_));
  reader.next();
  const std::string second = reader.next();
  return !(second.starts_with('f') ? reader.next() : second).empty();
}

bool Journal::was_begun_with(const Fingerprint& fingerprint) const try {
  return read_head(file_, path_).fingerprint == fingerprint;
} catch (const UsageError&) {
  return false;
}

void Journal::start_afresh(const Settings& settings) {
  const Fingerprint& print = settings.fingerprint;
  file_.cut(0);
  unwritten_ = fmt::format("{} {} {:x} {:x} {:x}\n", magic, version, print.inputs, print.steps, print.models);
  append('f', std::vector<std::uint64_t>{print.files, settings.inputs.shard.tars_by_hash ? 1U : 0U});
  flush();
  file_.sync();
}

Journal::Head Journal::go_on(const Fingerprint& fingerprint) {
  const Head head = read_head(file_, path_);
  if (head.fingerprint.inputs != fingerprint.inputs) refuse("the first run had other inputs");
  if (head.fingerprint.steps != fingerprint.steps) refuse("the first run had other steps or options");
  if (head.fingerprint.models != fingerprint.models) refuse("the first run had other models");
  if (!head.from_first_release && head.fingerprint.files != fingerprint.files)
    refuse("a template, background or other file that an option names has changed since the first run");
  file_.cut(read({.entry = [this](const Entry& /*entry*/) { ++entries_; }}));
  return head;
}

std::uint64_t Journal::read(const Visitor& visitor) const {
  LineReader reader(bytes_from(file_));
  std::uint64_t length = reader.next().size();
  for (std::string line = reader.next(); is_whole(line); line = reader.next()) {
    length += line.size();
    visit(line[0], numbers_in(line, path_), visitor);
  }
  return length;
}

void Journal::append(char kind, std::span<const std::uint64_t> numbers) {
  unwritten_ += kind;
  for (const std::uint64_t number : numbers) unwritten_ += fmt::format(" {:x}", number);
  unwritten_ += '\n';
}

void Journal::intend(std::span<const std::uint64_t> keys) {
  append('w', keys);
  flush();
}

void Journal::disown(std::uint64_t key) {
  append('x', {&key, 1});
  flush();
}

void Journal::end(std::size_t count) {
  append('e', std::vector<std::uint64_t>{count});
  flush();
}

void Journal::note_synced(std::size_t entries) {
  append('s', std::vector<std::uint64_t>{entries});
  flush();
}

void Journal::add(const Entry& entry) {
  ++entries_;
  if (entry.clip_goes_on) append('c', {&entry.line, 1});
  if (entry.file_bytes != 0) append('z', std::vector{entry.line, entry.file_bytes});
  std::vector<std::uint64_t> numbers{entry.line, entry.input, entry.growth.size()};
  numbers.insert(numbers.end(), entry.growth.begin(), entry.growth.end());
  numbers.insert(numbers.end(), entry.keys.begin(), entry.keys.end());
  append('r', numbers);
}

void Journal::flush() { file_.write(bytes_of(std::exchange(unwritten_, {}))); }

}  // namespace facemill::pipeline
