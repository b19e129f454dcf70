
#include <filesystem>

#include "core/bytes.h"
#include "core/error.h"
#include "core/geometry.h"
#include "core/system/file.h"
#include "core/system/publish.h"
#include "support/support.h"

namespace facemill {

TEST_CASE("every half survives a trip through float") {
  int changed = 0;
  for (unsigned bits = 0; bits <= 0xffff; ++bits) {
    const float value = half_to_float(static_cast<std::uint16_t>(bits));
    if (!std::isnan(value) && float_to_half(value) != bits) ++changed;
  }
  CHECK(changed == 0);
  CHECK(half_to_float(0x3c00) == 1.F);
  CHECK(half_to_float(0x0001) == 0x1p-24F);
}

TEST_CASE("floats round to the nearest half, ties to even") {
  CHECK(float_to_half(1 + 0x1p-11F) == 0x3c00);
  CHECK(float_to_half(1 + 0x3p-11F) == 0x3c02);
  CHECK(float_to_half(65519.F) == 0x7bff);
  CHECK(float_to_half(-1e9F) == 0xfc00);
}

TEST_CASE("stretching maps frame onto frame, and an inverse undoes a map") {
  CHECK(Affine::stretching({4, 2}, {8, 6})({-0.5F, 1.5F}) == Point{-0.5F, 5.5F});
  const Affine map = Affine::translation({3, -7}) * Affine::rotation(0.6F) * Affine::scaling(2, 5);
  CHECK(length(map.inverse()(map({11, 13})) - Point{11, 13}) < 1e-4F);
}

TEST_CASE("a shape refuses more axes than it can hold") {
  CHECK(to_string(Shape{1, 3, 4}) == "1x3x4");
  CHECK_THROWS_AS(Shape({1, 1, 1, 1, 1, 1, 1, 1, 1}), ShapeError);
}

TEST_CASE("a file is read back as written, within its size limit") {
  const std::string folder = test::temporary_path();
  const std::string path = folder + "/deep/file";
  publish_file(path, bytes_of("four"), Replace::yes);
  CHECK(text_of(read_file(path)) == "four");
  CHECK_THROWS_AS(read_file(path, 3), InputError);
  CHECK_THROWS_AS(read_file(folder), InputError);
  std::filesystem::remove_all(folder);
}

}  // namespace facemill
