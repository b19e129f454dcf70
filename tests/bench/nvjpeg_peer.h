// nvJPEG, the peer of facemill's own decoder.
#pragma once

#include <functional>
#include <vector>

#include "core/bytes.h"
#include "core/data_type.h"

namespace facemill::bench {

/// One function for each thread. A call decodes a batch of these files to RGB on the card, and returns its
/// size. Throws DeviceError if nvJPEG is missing.
std::vector<std::function<Index()>> nvjpeg_decoders(const std::vector<Bytes>& files, std::size_t batch,
                                                    int threads);

}  // namespace facemill::bench
