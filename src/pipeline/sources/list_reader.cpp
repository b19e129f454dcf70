#include "pipeline/sources/list_reader.h"

#include <fmt/format.h>
#include <utility>

#include "codec/image/format.h"
#include "core/error.h"
#include "core/text.h"
#include "pipeline/records/record.h"
#include "pipeline/sources/pipes.h"

namespace facemill::pipeline {

namespace {

constexpr std::string_view blanks = " \t\r";

/// `start` is what came first.
void refuse_unless_a_list(ByteView start, bool nul_ended) {
  const std::string_view text = text_of(start);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw UsageError("stdin is UTF-16; convert it, as with 'iconv -f utf-16 -t utf-8'");
  // A name may start like a file of some kind, and may have a few control characters.
  const auto controls = std::ranges::count_if(text, [](unsigned char c) { return c != 0 && c < '\t'; });
  const bool is_binary = controls > (nul_ended ? std::ssize(text) / 100 + 2 : 2) ||
                         text.find({"\0\0\0", 3}) != std::string_view::npos;
  if (!is_binary && !text.starts_with("YUV4MPEG2 W") && !text.starts_with("\xff\xd8\xff") &&
      !text.starts_with("\x89PNG\r"))
    return;
  constexpr std::array kinds{"an image", "a tar", "a clip", "binary data"};
  throw UsageError(fmt::format("stdin holds {}, not a list; give - as the input",
                               kinds.at(static_cast<int>(contents_of(start)))));
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// "[2020] trip/a.jpg" is a path.
bool opens_array(std::string_view line) {
  const std::string_view rest = trimmed(line.substr(1));
  return line.starts_with('[') &&
         (rest.empty() || rest == "]" || rest.starts_with('{') || rest.starts_with('"'));
}

/// A line that was cut short must fail alone, so only what a pretty-printer would write is taken to go on.
bool opens_record(std::string_view line) {
  return line.starts_with('{') && (line.ends_with('{') || line.ends_with('[') || line.ends_with(','));
}

/// Cuts JSON that spans lines into its records. It follows only brackets and quotes, and leaves the rest to
/// the parser.
class Splitter {
 public:
  explicit Splitter(const std::function<void(ListEntry)>& visit) : visit_(visit) {}

  bool is_open() const { return in_array_ || depth_ > 0; }
  /// Whether the line is a record of its own, after one that never closed.
  bool is_interrupted_by(std::string_view line) const { return !in_array_ && line.starts_with("{\""); }

  void add(std::string_view line, std::size_t number) {
    bool quoted = false;
    for (std::size_t i = 0; i < line.size(); ++i) {
      const char c = line[i];
      if (entry_.text.empty()) entry_.line = number;
      if (!quoted && depth_ == 0 && takes_as_punctuation(c)) continue;
      const std::size_t length = quoted && c == '\\' ? 2 : 1;
      if (entry_.text.size() <= max_record_bytes) entry_.text += line.substr(i, length);
      i += length - 1;
      if (c == '"') quoted = !quoted;
      if (quoted) continue;
      if (c == '{' || c == '[') ++depth_;
      if ((c == '}' || c == ']') && --depth_ <= 0) finish_entry();
    }
  }

  void close() {
    const bool cut_between_entries = in_array_ && entry_.text.empty();
    if (cut_between_entries) entry_.text = "[";  // Which the parser refuses.
    finish_entry();
    in_array_ = false;
  }

 private:
  bool takes_as_punctuation(char c) {
    if (c == '[' && !in_array_) return in_array_ = true;
    if (c != ',' && c != ']') return blanks.find(c) != std::string_view::npos;
    finish_entry();
    if (c == ']') in_array_ = false;
    return true;
  }

  void finish_entry() {
    depth_ = 0;
    if (entry_.text.empty()) return;
    if (entry_.text.starts_with('"')) entry_.text = "{\"path\":" + entry_.text + "}";
    visit_({std::exchange(entry_.text, {}), true, entry_.line});
  }

  const std::function<void(ListEntry)>& visit_;
  ListEntry entry_;
  int depth_ = 0;  ///< Within the entry.
  bool in_array_ = false;
};

}  // namespace

void read_list(const ByteSource& source, bool nul_ended, const std::function<void(ListEntry)>& visit) {
  const char terminator = nul_ended ? '\0' : '\n';
  Lookahead ahead(source);
  refuse_unless_a_list(ahead.peek(1), nul_ended);
  LineReader reader([&](std::span<std::uint8_t> buffer) { return ahead.read(buffer); }, terminator,
                    max_record_bytes);
  Splitter splitter(visit);
  std::size_t number = 0;
  for (std::string line = reader.next(); !line.empty(); line = reader.next()) {
    ++number;
    if (line.ends_with(terminator)) line.pop_back();
    if (nul_ended) {
      if (!line.empty()) visit({std::move(line), false, number});
      continue;
    }
    // On any line, since lists get concatenated.
    if (line.starts_with("\uFEFF")) line.erase(0, 3);
    line.erase(line.find_last_not_of('\r') + 1);
    const std::string_view text = trimmed(line);
    if (text.empty()) continue;
    if (splitter.is_interrupted_by(line)) splitter.close();
    const bool is_record = text.starts_with('{') || (opens_array(text) && line.size() > max_record_bytes);
    if (splitter.is_open() ||
        (line.size() <= max_record_bytes && (opens_record(text) || opens_array(text)))) {
      splitter.add(text, number);
    } else {
      visit({std::move(line), is_record, number});
    }
  }
  splitter.close();
}

std::string_view oddity_of(std::string_view path) {
  const auto has = [&](std::string_view part) { return path.find(part) != std::string_view::npos; };
  if (has("\r")) return "the list's lines end in CR alone; convert them, as with tr '\\r' '\\n'";
  if (path.starts_with('"') || path.starts_with('\''))
    return "the quotes count as part of its name; jq -r leaves them out";
  if (has("://")) return "it is a URL, and only paths are read";
  if (has("\\")) return "folders are separated by /, not by \\";
  if (trimmed(path) != path) return "the spaces at its start or end count as part of its name";
  if (has("\t") || has(",") || has(";"))
    return "if the list is a table, give only its column of paths, as with cut";
  if (path.starts_with('~')) return "only a shell expands ~";
  if (path.starts_with('#') || path.starts_with("// ") || path.starts_with("```"))
    return "a list has no comments or code fences";
  if (as_utf8(path) != path) return "its name is not UTF-8; convert the list, as with iconv";
  if (!has(".") && !has("/")) return "if it is a header row, remove it";
  return {};
}

}  // namespace facemill::pipeline
