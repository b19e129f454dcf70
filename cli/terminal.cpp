#include "cli/terminal.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "core/system/file.h"
#include "core/system/messages.h"
#include "core/text.h"

namespace facemill::cli {
namespace {

/// The first few, and how many follow.
std::string some_of(const std::set<std::string>& all, std::size_t shown) {
  const auto end = std::next(all.begin(), static_cast<std::ptrdiff_t>(std::min(shown, all.size())));
  const std::string first = fmt::format("{}", fmt::join(all.begin(), end, ", "));
  return all.size() > shown ? fmt::format("{} and {} more", first, all.size() - shown) : first;
}

std::string line_for(const Record& record) {
  if (record.failed())
    return fmt::format("{}: {}", record.status == Status::error ? "error" : "rejected", record.error.message);
  std::string line = record.where() + (record.page() ? fmt::format(", page {}:", *record.page()) : ":");
  if (record.faces) {
    const std::size_t count = record.faces->size();
    line += count == 0 ? " no face" : count == 1 ? " 1 face" : fmt::format(" {} faces", count);
  }
  if (const std::set<std::string> people = record.people(); !people.empty() && !record.redacted)
    line += fmt::format(" ({})", some_of(people, 3));
  if (!record.dropped.empty()) line += fmt::format(", {} dropped", record.dropped.size());
  std::set<std::string> files;
  for (const Output& output : record.all_outputs()) files.insert(output.path);
  if (!files.empty()) line += fmt::format("{} wrote {}", record.faces ? ";" : "", some_of(files, 1));
  return line.ends_with(':') ? line + " ok" : line;
}

}  // namespace

bool stdout_is_a_terminal() { return ::isatty(STDOUT_FILENO) != 0; }

void show_record(const Record& record) {
  if (record.time && !record.failed()) return;
  show_progress("");
  File::standard_output().write(bytes_of(printable(line_for(record)) + '\n'));
}

}  // namespace facemill::cli
