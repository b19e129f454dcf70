#include "vision/segment/palette.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace facemill::face {
namespace {

/// Each hue lies the golden angle beyond the last, so classes with near numbers differ most.
std::array<std::uint8_t, 3> colour_of_class(int number) {
  std::array<std::uint8_t, 3> colour{};
  for (std::size_t channel = 0; channel < colour.size() && number != 0; ++channel) {
    constexpr double golden_angle = 2.39996;
    constexpr double third_of_a_turn = 2.0944;
    const double hue = 0.6 + golden_angle * (number - 1) - third_of_a_turn * static_cast<double>(channel);
    colour.at(channel) = static_cast<std::uint8_t>((number % 2 == 0 ? 125 : 160) + 95 * std::cos(hue));
  }
  return colour;
}

}  // namespace

std::vector<Picture> colour_classes(Backend& backend, std::span<const Picture> masks) {
  std::array<std::array<std::uint8_t, 3>, 256> palette{};
  for (int number = 0; number < std::ssize(palette); ++number) palette.at(number) = colour_of_class(number);
  std::vector<Picture> pictures;
  for (const Image& mask : backend.download(masks)) {
    const Image coloured = Image::allocate(mask.pixels.size, {3});
    for (Index i = 0; i < mask.pixels.size.area(); ++i)
      std::ranges::copy(palette.at(mask.pixels.row(0)[i * mask.pixels.format.bytes()]),
                        coloured.pixels.row(0) + 3 * i);
    pictures.push_back(backend.upload(coloured));
  }
  return pictures;
}

}  // namespace facemill::face
