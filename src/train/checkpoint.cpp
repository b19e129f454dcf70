#include "train/checkpoint.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>

#include "core/cure.h"
#include "core/error.h"
#include "core/system/file.h"
#include "core/system/publish.h"
#include "vision/models/catalog.h"

namespace facemill::train {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view format_name = "facemill checkpoint";

[[noreturn]] void refuse_checkpoint(const std::string& path, std::string_view cause) {
  throw FatalError(with_cure(fmt::format("{}: {}", path, cause), Cure::start_afresh));
}

}  // namespace

void write_checkpoint(const std::string& path, const Checkpoint& checkpoint) {
  const ByteView state{reinterpret_cast<const std::uint8_t*>(checkpoint.state.data()),
                       checkpoint.state.size() * sizeof(float)};
  const nlohmann::json header{{"format", format_name},   {"v", checkpoint_version},
                              {"step", checkpoint.step}, {"steps", checkpoint.steps},
                              {"run", checkpoint.run},   {"sha256", models::sha256(state)}};
  std::string file = header.dump() + '\n';
  file += text_of(state);
  publish_file(path, bytes_of(file), Replace::yes);
}

Checkpoint read_checkpoint(const std::string& path) {
  const Bytes file = read_file(path);
  const auto line_end = std::find(file.begin(), file.end(), '\n');
  try {
    const auto header = nlohmann::json::parse(file.begin(), line_end);
    if (header.at("format").get<std::string>() != format_name) refuse_checkpoint(path, "not a checkpoint");
    if (const int version = header.at("v"); version != checkpoint_version)
      refuse_checkpoint(path, fmt::format("it has version {}, and this facemill reads version {}", version,
                                          checkpoint_version));

    const ByteView state(line_end == file.end() ? line_end : line_end + 1, file.end());
    Checkpoint checkpoint{header.at("step"), header.at("steps"), header.at("run")};
    if (header.at("sha256") != models::sha256(state) || state.size() % sizeof(float) != 0 ||
        checkpoint.step < 0)
      refuse_checkpoint(path, "the checkpoint is damaged or cut short");
    checkpoint.state.resize(state.size() / sizeof(float));
    std::copy(state.begin(), state.end(), reinterpret_cast<std::uint8_t*>(checkpoint.state.data()));
    return checkpoint;
  } catch (const nlohmann::json::exception&) {
    refuse_checkpoint(path, "not a checkpoint, or a damaged one");
  }
}

}  // namespace facemill::train
