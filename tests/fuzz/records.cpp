// Any line gives a record, whose own line is printable and is read back unchanged. Any bytes are also taken
// as a list and as a template.
#include <algorithm>
#include <cstdlib>

#include "core/bytes.h"
#include "core/error.h"
#include "core/text.h"
#include "pipeline/plan/path_template.h"
#include "pipeline/records/json.h"
#include "pipeline/sources/list_reader.h"

namespace facemill {
namespace {

void read_as_list(ByteView rest) try {
  const auto source = [&](std::span<std::uint8_t> buffer) {
    const std::size_t count = std::min(buffer.size(), rest.size());
    std::copy_n(rest.begin(), count, buffer.begin());
    rest = rest.subspan(count);
    return count;
  };
  pipeline::read_list(source, false, [](const pipeline::ListEntry& entry) {
    if (entry.text.empty() || entry.line == 0) std::abort();
    pipeline::oddity_of(entry.text);
  });
} catch (const UsageError&) {
  return;
}

void fill_as_template(std::string_view text) try {
  pipeline::PathTemplate(text.substr(0, 200))
      .fill({.name = text.substr(text.size() / 2, 200), .face = 1, .frame = 2});
} catch (const UsageError&) {
  return;
}

}  // namespace
}  // namespace facemill

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace facemill;
  const std::string_view given = text_of({data, size});
  parse_record_head(given);
  const Record record = parse_record(given, "line 1");
  const std::string line = format_record(record);
  const bool sound = as_utf8(line) == line && line.find('\n') == line.size() - 1 &&
                     status_of_line(line) == record.status &&
                     format_record(parse_record(line, "line 2")) == line;
  if (!sound) std::abort();
  read_as_list({data, size});
  fill_as_template(given);
  return 0;
}
