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
constexpr std::uint64_t version = 2;

[[noreturn]] void refuse(std::string_view cause) {
  throw UsageError(with_cure(fmt::format("cannot resume: {}", cause), Cure::start_afresh));
}

bool is_in_head(std::string_view line) {
  return std::string_view("vim").find(line[0]) != std::string_view::npos;
}

Journal::Head read_head(const File& file, const std::string& path) {
  LineReader reader(bytes_from(file));
  const std::string header = reader.next();
  if (!header.starts_with(magic)) refuse(path + " is damaged");
  const std::vector<std::uint64_t> numbers = Journal::numbers_in(header, path);
  if (!numbers.empty() && numbers[0] > version) refuse(path + " is from a newer facemill");
  if (numbers.size() != 5 || numbers[0] != version) refuse(path + " is damaged");
  Journal::Head head{{numbers[1], numbers[2], numbers[3]}, numbers[4] != 0};
  for (std::string line = reader.next(); Journal::is_whole(line) && is_in_head(line); line = reader.next()) {
    const std::string text = line.size() < 3 ? "" : line.substr(2, line.size() - 3);
    if (line[0] == 'v') head.release = text;
    if (line[0] == 'i') head.installed.insert(text);
    if (line[0] == 'm') head.fingerprint.models.insert(text);
  }
  return head;
}

/// The models of `some` that `others` lacks, without the hashes of their manifests.
std::string models_only_in(const std::set<std::string>& some, const std::set<std::string>& others) {
  std::string names;
  for (const std::string& model : some) {
    if (!others.contains(model)) names += (names.empty() ? "" : ", ") + model.substr(0, model.rfind(':'));
  }
  return names.empty() ? "none" : names;
}

void visit(char kind, std::span<const std::uint64_t> numbers, const Journal::Visitor& visitor) {
  if ((kind == 'w' || kind == 'x') && visitor.output) {
    for (const std::uint64_t key : numbers) visitor.output(key, kind == 'w');
  } else if (kind == 'r' && visitor.entry && numbers.size() >= 3 && numbers[2] <= (numbers.size() - 3) / 2) {
    Journal::Entry entry{numbers[0], numbers[1]};
    for (std::size_t i = 0; i < numbers[2]; ++i)
      entry.growth.push_back({numbers[3 + 2 * i], numbers[4 + 2 * i]});
    entry.keys.assign(numbers.subspan(3 + 2 * numbers[2]).begin(), numbers.end());
    visitor.entry(entry);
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

std::vector<std::uint64_t> Journal::numbers_in(std::string_view line, const std::string& path) {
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

std::string Journal::line_of(char kind, std::span<const std::uint64_t> numbers) {
  std::string line(1, kind);
  for (const std::uint64_t number : numbers) line += fmt::format(" {:x}", number);
  return line + '\n';
}

bool Journal::is_whole(std::string_view line) {
  return line.ends_with('\n') && line.find('\0') == std::string_view::npos;
}

void Journal::Head::require(const Fingerprint& other) const {
  if (fingerprint.inputs != other.inputs) refuse("the first run had other inputs");
  if (fingerprint.steps != other.steps) refuse("the first run had other steps or options");
  if (fingerprint.models != other.models)
    refuse(fmt::format("the first run had other models: {}, where this one has {}",
                       models_only_in(fingerprint.models, other.models),
                       models_only_in(other.models, fingerprint.models)));
  if (fingerprint.files != other.files)
    refuse("a template, background or other file that an option names has changed since the first run");
}

std::string Journal::Head::text() const {
  std::string lines = fmt::format("{} {} {:x} {:x} {:x} {:d}\nv {}\n", magic, version, fingerprint.inputs,
                                  fingerprint.steps, fingerprint.files, takes_turns, release);
  for (const std::string& name : installed) lines += fmt::format("i {}\n", name);
  for (const std::string& model : fingerprint.models) lines += fmt::format("m {}\n", model);
  return lines;
}

Journal::Journal(std::string path) : path_(std::move(path)), file_(File::to_update(path_)) { file_.lock(); }

std::optional<Journal::Head> Journal::peek(const std::string& path) try {
  return read_head(File::to_read(path), path);
} catch (const Error&) {
  return {};
}

bool Journal::has_news() const {
  LineReader reader(bytes_from(file_));
  reader.next();
  for (std::string line = reader.next(); !line.empty(); line = reader.next()) {
    if (std::string_view("wre").find(line[0]) != std::string_view::npos) return true;
  }
  return false;
}

bool Journal::was_begun_with(const Fingerprint& fingerprint) const try {
  return read_head(file_, path_).fingerprint == fingerprint;
} catch (const UsageError&) {
  return false;
}

void Journal::start_afresh(const Plan& plan) {
  file_.cut(0);
  unwritten_ =
      Head{plan.fingerprint, plan.inputs.shard.takes_turns, plan.release, plan.faces.installed}.text();
  flush();
  file_.sync();
}

Journal::Head Journal::go_on(const Fingerprint& fingerprint) {
  Head head = read_head(file_, path_);
  head.require(fingerprint);
  file_.cut(read({.entry = [this](const Entry& /*entry*/) { ++entries_; }}));
  return head;
}

std::uint64_t Journal::read(const Visitor& visitor) const {
  LineReader reader(bytes_from(file_));
  std::uint64_t length = reader.next().size();
  for (std::string line = reader.next(); is_whole(line); line = reader.next()) {
    length += line.size();
    if (!is_in_head(line)) visit(line[0], numbers_in(line, path_), visitor);
  }
  return length;
}

void Journal::append(char kind, std::span<const std::uint64_t> numbers) {
  unwritten_ += line_of(kind, numbers);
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
  for (const auto& [bytes, samples] : entry.growth) numbers.insert(numbers.end(), {bytes, samples});
  numbers.insert(numbers.end(), entry.keys.begin(), entry.keys.end());
  append('r', numbers);
}

void Journal::flush() { file_.write(bytes_of(std::exchange(unwritten_, {}))); }

}  // namespace facemill::pipeline
