// Noticing, in microseconds, that a JPEG's coded data was cut short and then closed with an end marker.
#pragma once

#include "codec/image/formats/huffman.h"

namespace facemill::image {

/// True if `table` starts with a code that can exist. Cuts off whatever follows it.
bool take_huffman_table(HuffmanTable& table);

struct ComponentCoding {
  int blocks = 1;  ///< In an MCU.
  HuffmanTable dc;
  HuffmanTable ac;
};

/// True if baseline `coded` data, with no restart marker in it, stops where an MCU does. It is false for some
/// sound files, and true for about one cut in a hundred. Requires: tables from `take_huffman_table`.
bool ends_with_whole_mcu(ByteView coded, std::span<const ComponentCoding> components);

}  // namespace facemill::image
