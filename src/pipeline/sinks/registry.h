// The list of sinks. Each is defined in the file of its name.
#pragma once

#include <array>

#include "core/paths.h"
#include "pipeline/plan/destination.h"

namespace facemill::pipeline {

Destination::OpenSink open_file_sink, open_stdout_sink, open_sheet_sink, open_stack_sink, open_tar_sink;

/// A kind of file that takes all of a run's pictures, and is chosen by its name.
struct Container {
  bool (*is_named_so)(std::string_view path);
  Destination::Kind kind;
  Destination::OpenSink* open;
};

inline constexpr std::array containers{
    Container{[](std::string_view path) { return has_extension(path, "npy"); }, Destination::Kind::stack,
              open_stack_sink},
    Container{is_named_like_a_tar, Destination::Kind::tar, open_tar_sink},
};

}  // namespace facemill::pipeline
