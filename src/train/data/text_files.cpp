#include "train/data/text_files.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <regex>

#include "core/error.h"
#include "core/system/file.h"
#include "core/system/messages.h"
#include "core/text.h"
#include "ops/training/augment.h"

namespace facemill::train {

namespace {

constexpr std::string_view spaces = " \t\r";

[[noreturn]] void refuse(const std::string& path, const std::string& cause) {
  throw InputError("damaged", fmt::format("{}: {}", path, cause));
}

std::string trimmed(std::string_view text, std::string_view unwanted) {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(unwanted) + 1));
}

std::vector<std::string> names_in_json(const std::string& path, const std::vector<std::string>& lines) try {
  return nlohmann::json::parse(fmt::format("{}", fmt::join(lines, "\n"))).get<std::vector<std::string>>();
} catch (const nlohmann::json::exception&) {
  refuse(path, "it looks like JSON, but is not an array of names");
}

bool is_header(const std::string& row) {
  static const std::regex header(
      R"(#.*|((id|index|value)[ \t,;]+)?(class|label|category)?[ _]?(name|class|classe|label|category)s?)",
      std::regex::icase);
  return std::regex_match(row, header);
}

/// Takes the numbers off rows such as "1 skin", "1: skin" or "1,skin", if every row has one.
void remove_numbers(const std::string& path, std::vector<std::string>& rows) {
  static const std::regex numbered(R"((\d{1,3})[ \t,;:.=]+(\S.*))");
  const auto has_number = [](const std::string& row) { return std::regex_match(row, numbered); };
  if (!std::all_of(rows.begin(), rows.end(), has_number)) return;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::smatch parts;
    std::regex_match(rows[i], parts, numbered);
    if (std::stoul(parts[1]) != i)
      refuse(path,
             fmt::format("the rows must be numbered from 0, in order, but '{}' is class {}", rows[i], i));
    rows[i] = parts.str(2);
  }
}

}  // namespace

std::vector<std::string> trimmed_lines(const std::string& path, ByteView contents) {
  std::string_view text = text_of(contents);
  if (text.find('\0') != std::string_view::npos || as_utf8(text) != text)
    refuse(path, "it is not in UTF-8; convert it, as with iconv");
  if (text.starts_with("\uFEFF")) text.remove_prefix(3);
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    if (lines.emplace_back(trimmed(line, spaces)).find('\r') != std::string::npos)
      refuse(path, "its lines end in CR alone; convert them, as with tr '\\r' '\\n'");
  }
  return lines;
}

std::vector<std::string> read_classes(const std::string& path) {
  constexpr std::size_t longest_file = 65'536;
  constexpr std::size_t longest_row = 256;
  std::vector<std::string> rows = trimmed_lines(path, read_file(path, longest_file));
  std::erase(rows, "");
  if (!rows.empty() && (rows[0].starts_with('[') || rows[0].starts_with('{')))
    rows = names_in_json(path, rows);
  if (std::any_of(rows.begin(), rows.end(), [](const std::string& row) { return row.size() > longest_row; }))
    refuse(path, fmt::format("a name may have {} bytes at most, and each needs a line", longest_row));
  if (!rows.empty() && is_header(rows[0])) {
    notice(fmt::format("{}: '{}' is taken as a header, not as a class", path, rows[0]));
    rows.erase(rows.begin());
  }
  remove_numbers(path, rows);
  if (rows.size() < 2 || rows.size() > ops::unlabelled)
    refuse(path, fmt::format("expected 2 to 255 names, one a line and the background's first, not {}",
                             rows.size()));
  for (auto name = rows.begin(); name != rows.end(); ++name) {
    *name = trimmed(*name, "\"',; \t");
    if (name->empty()) refuse(path, fmt::format("class {} has an empty name", name - rows.begin()));
    if (name->find_first_of(",;\t") != std::string::npos)
      notice(fmt::format("{}: each whole row is taken as a name; remove any other columns", path));
    if (std::find(rows.begin(), name, *name) != name)
      refuse(path, fmt::format("class {} repeats '{}'", name - rows.begin(), *name));
  }
  return rows;
}

}  // namespace facemill::train
