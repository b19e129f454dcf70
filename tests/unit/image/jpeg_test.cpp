// Orientation, which files are plain, and the host's patching.
#include <algorithm>

#include "codec/image/convert.h"
#include "codec/image/exif.h"
#include "codec/image/formats/jpeg_patch.h"
#include "jpegs.h"
#include "support/backends.h"
#include "vision/picture/patches.h"

namespace facemill::image {
namespace {

/// The luma blocks' coefficients, in rows as stored.
std::vector<std::vector<JCOEF>> luma_blocks(ByteView file) {
  JpegReader reader(file);
  jvirt_barray_ptr array = jpeg_read_coefficients(reader.get())[0];
  std::vector<std::vector<JCOEF>> blocks;
  for (unsigned y = 0; y < reader->comp_info[0].height_in_blocks; ++y) {
    JBLOCKROW row =
        reader->mem->access_virt_barray(reinterpret_cast<j_common_ptr>(reader.get()), array, y, 1, FALSE)[0];
    for (unsigned x = 0; x < reader->comp_info[0].width_in_blocks; ++x)
      blocks.emplace_back(row[x], row[x] + DCTSIZE2);
  }
  return blocks;
}

Image as_stored(const Image& image, int orientation) {
  return upright(image, orientation == 6 ? 8 : orientation == 8 ? 6 : orientation);
}

TEST_CASE("each orientation turns the pixels as EXIF defines it") {
  const Image stored = test::image_from({3, 2}, {1}, [](int x, int y, int) { return 'a' + 3 * y + x; });
  const std::array want{"abcdef", "cbafed", "fedcba", "defabc", "adbecf", "daebfc", "fcebda", "cfbead"};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const Image turned = upright(stored, orientation);
    CHECK(text_of({turned.pixels.row(0), 6}) == want[orientation - 1]);
    CHECK(same(as_stored(turned, orientation).pixels, stored.pixels));
  }
}

TEST_CASE("EXIF is found after XMP and after the scan, and a damaged block is passed over") {
  const Bytes plain = jpeg_of(photo(), {});
  const std::string exif =
      std::string(exif_prefix) + std::string(text_of(write_exif({.dpi = {100, 200}}, 6)));
  const Bytes after_xmp =
      with_segment(with_segment(plain, 2, 0xe1, exif), 2, 0xe1, "http://ns.adobe.com/xap/1.0/");
  for (const Bytes& file : {after_xmp, with_segment(plain, plain.size() - 2, 0xe1, exif)}) {
    CHECK(probe(file).size() == Size{75, 109});
    CHECK(probe(file).metadata.dpi == Density{200, 100});
  }
  for (std::size_t size = 0; size < 24; ++size) {
    CHECK(probe(with_segment(plain, 2, 0xe1, exif.substr(0, size))).orientation == 1);
  }
}

TEST_CASE("only ordinary JPEGs are plain") {
  const auto is_plain = [](const Recipe& recipe) {
    return probe(jpeg_of(photo(), recipe)).plain_jpeg.has_value();
  };
  for (const Size sampling : {Size{1, 1}, Size{2, 1}, Size{1, 2}, Size{2, 2}}) {
    for (const int interval : {0, 1, 3, 7})
      CHECK(is_plain({.sampling = sampling, .restart_interval = interval}));
  }
  CHECK(probe(jpeg_of(photo(1), {.sampling = {1, 1}})).plain_jpeg);
  CHECK(!is_plain({.sampling = {4, 1}}));
  CHECK(!is_plain({.progressive = true}));
  CHECK(!is_plain({.sampling = {1, 1}, .rgb = true}));

  Bytes with_video = sample("group.jpg");
  with_video.resize(with_video.size() + 1000, 0xff);
  CHECK(probe(with_video).plain_jpeg);
}

TEST_CASE("a JPEG whose headers libjpeg refuses is not plain") {
  const Bytes sound = jpeg_of(photo(), {});
  Bytes large_dc_symbol = sound;
  large_dc_symbol[text_of(sound).find("\xff\xc4") + 21] = 16;
  Bytes gapped = jpeg_of(photo(), {.restart_interval = 2});
  const auto restart = [&](const char* marker) {
    return gapped.begin() + static_cast<Index>(text_of(gapped).find(marker));
  };
  gapped.erase(restart("\xff\xd2"), restart("\xff\xd3"));
  for (const Bytes& file : {with_segment(sound, 2, 0xf5, "unknown marker"), large_dc_symbol, gapped}) {
    CHECK(!probe(file).plain_jpeg);
    CHECK(error_code([&] { read(file); }) == "damaged");
  }
}

Image changed_pixels(const Pixels& before, const Pixels& after) {
  return test::image_from(before.size, {1}, [&](int x, int y, int /*channel*/) {
    for (int c = 0; c < before.format.channels; ++c) {
      if (before.load(x, y, c) != after.load(x, y, c)) return 255.F;
    }
    return 0.F;
  });
}

/// Every back end must give the same file.
Bytes patched_with(const Bytes& source, const Image& edited, const Image& changed) {
  const Info info = probe(source);
  const auto on = [&](Backend& backend) {
    const picture::Patching patching{backend.upload(edited), backend.upload(changed), mcu_grid(source, info)};
    return patch_jpeg(source, info, picture::cut_patches(backend, {&patching, 1}).front(), {});
  };
  Bytes file = on(test::reference());
  for (Backend& backend : test::backends()) CHECK(on(backend) == file);
  return file;
}

TEST_CASE("patching gives the touched MCUs a fresh encoding's coefficients, and keeps all others") {
  for (const Recipe base :
       {Recipe{}, Recipe{.sampling = {1, 1}}, Recipe{.sampling = {4, 1}},
        Recipe{.sampling = {1, 2}, .progressive = true}, Recipe{.sampling = {1, 1}, .rgb = true}})
    for (const int channels : {1, 3})
      for (int orientation = 1; orientation <= 8 && (channels == 3 || !base.rgb); ++orientation) {
        INFO(base.sampling.width, "x", base.sampling.height, ", ", channels, " channels, orientation ",
             orientation);
        Recipe recipe = base;
        recipe.orientation = orientation;
        const Bytes source = jpeg_of(photo(channels), recipe);
        const Info info = probe(source);
        // A block of the stored picture's lower right corner, where MCUs are incomplete.
        const Image stored = as_stored(read(source), orientation);
        const Image edited = test::image_from(info.stored_size, {channels}, [&](int x, int y, int c) {
          return x >= 70 && y >= 50 ? 40.F * static_cast<float>(c) : stored.pixels.load(x, y, c);
        });
        const Image after = upright(edited, orientation);
        const Bytes patched = patched_with(source, after, changed_pixels(read(source).pixels, after.pixels));

        const Size mcu = channels == 1 ? Size{1, 1} : recipe.sampling;
        const auto fresh = luma_blocks(jpeg_of(edited, recipe));
        auto want = luma_blocks(source);
        for (int y = 50 / 8 / mcu.height * mcu.height; y < 10; ++y) {
          for (int x = 70 / 8 / mcu.width * mcu.width; x < 14; ++x) want[y * 14 + x] = fresh[y * 14 + x];
        }
        CHECK(luma_blocks(patched) == want);
        const Image back = as_stored(read(patched), probe(patched).orientation);
        for (int c = 0; c < channels; ++c) CHECK(std::fabs(back.pixels.load(104, 72, c) - 40.F * c) <= 2);
      }
}

TEST_CASE("patching with an empty mask keeps every pixel, and nothing else of the file") {
  Bytes source =
      with_segment(with_segment(jpeg_of(photo(), {.orientation = 6}), 2, 0xfe, "secret"), 2, 0xed, "secret");
  for (const std::uint8_t byte : bytes_of("secret")) source.push_back(byte);
  const Image image = read(source);
  const Bytes patched = patched_with(source, image, changed_pixels(image.pixels, image.pixels));
  CHECK(same(read(patched).pixels, image.pixels));
  CHECK(text_of(patched).find("secret") == std::string_view::npos);
}

TEST_CASE("a JPEG with a quantisation step of 0 is read but not patched") {
  Bytes file = jpeg_of(photo(), {});
  CHECK(can_patch(file, probe(file)));
  file[text_of(file).find("\xff\xdb") + 68] = 0;
  CHECK(read(file).pixels.size == photo().pixels.size);
  CHECK(!can_patch(file, probe(file)));
}

TEST_CASE("patching every MCU of a large picture equals encoding it afresh") {
  const Image before = read(sample("astronaut.jpg"));
  const Image after = upright(before, 3);
  const Image all = test::image_from(before.pixels.size, {1}, [](int, int, int) { return 255; });
  const Bytes source = jpeg_of(before, {.sampling = {1, 1}});
  const Bytes patched = patched_with(source, after, all);
  CHECK(same(read(patched).pixels, read(jpeg_of(after, {.sampling = {1, 1}})).pixels));
}

}  // namespace
}  // namespace facemill::image
