// Any line gives a record, whose own line is printable and is read back unchanged.
#include <cstdlib>

#include "batch/record_json.h"
#include "batch/text.h"
#include "core/files.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace batch = facemill::batch;
  const std::string_view given = facemill::text_of({data, size});
  batch::parse_record_head(given);
  const batch::Record record = batch::parse_record(given, "line 1");
  const std::string line = batch::format_record(record);
  const bool sound = batch::as_utf8(line) == line && line.find('\n') == line.size() - 1 &&
                     batch::status_of_line(line) == record.status &&
                     batch::format_record(batch::parse_record(line, "line 2")) == line;
  if (!sound) std::abort();
  return 0;
}
