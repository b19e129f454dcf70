// The back ends' JPEG codec, which must give libjpeg-turbo's bytes or leave the file to it.
#include <algorithm>
#include <filesystem>
#include <random>

#include "codec/image/convert.h"
#include "codec/image/formats/bare_jpeg.h"
#include "codec/image/formats/jpeg_patch.h"
#include "codec/image/profiles.h"
#include "engine/jpeg/codec.h"
#include "jpegs.h"
#include "support/backends.h"
#include "vision/picture/patches.h"

namespace facemill::image {
namespace {

constexpr std::array plain_samplings{Size{1, 1}, Size{2, 1}, Size{1, 2}, Size{2, 2}};

/// The CPU back end, and a GPU's if there is one. Its precision plays no part here.
std::vector<std::reference_wrapper<Backend>> codec_backends() {
  const auto& all = test::backends();
  return {all.begin(), all.begin() + std::min<Index>(2, std::ssize(all))};
}

/// Plain files, with what the host makes of each.
class JpegBatch {
 public:
  /// Passes over a file that the probe keeps from the back ends, and says whether it took it.
  bool add(Bytes file) {
    Info info;
    if (!error_code([&] { info = probe(file); }).empty() || !info.plain_jpeg) return false;
    std::optional<Image> stored;
    error_code([&] { stored = info.decoder.decode(file, info); });
    entries_.push_back({std::move(file), std::move(info), std::move(stored)});
    return true;
  }

  Index size() const { return std::ssize(entries_); }
  Index refused_by_host() const {
    return std::ranges::count_if(entries_, [](const Entry& entry) { return !entry.stored; });
  }

  /// Checks that each picture from the back end is the host's too, and counts the files that it left.
  Index left_by(Backend& backend) const {
    std::vector<jpeg::PlainFile> files;
    for (const Entry& entry : entries_) files.push_back({entry.file, &entry.info.plain_jpeg.value()});
    const std::vector<std::optional<Picture>> pictures = jpeg::decode(backend, files);
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      const std::optional<Picture>& got = pictures[i];
      const std::optional<Image>& want = entries_[i].stored;
      INFO(test::name(backend), ", file ", i);
      if (got) CHECK((want && same(backend.download({&*got, 1}).front().pixels, want->pixels)));
    }
    return std::ranges::count_if(pictures, [](const auto& picture) { return !picture; });
  }

  void check_all_are_decoded() const {
    for (Backend& backend : codec_backends()) {
      CHECK(left_by(backend) == 0);
      check_reduced(backend);
    }
  }

 private:
  void check_reduced(Backend& backend) const {
    std::vector<jpeg::PlainFile> files;
    std::vector<jpeg::Wanted> wanted;
    for (const Entry& entry : entries_) {
      for (const int reduction : {4, 2}) wanted.push_back({files.size(), reduction});
      files.push_back({entry.file, &entry.info.plain_jpeg.value()});
    }
    const std::vector<std::optional<Picture>> pictures = jpeg::decode(backend, files, wanted);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const jpeg::Wanted& one = wanted[i];
      Info as_stored = entries_[one.file].info;
      as_stored.orientation = 1;
      if (!pictures[i] && as_stored.stored_size.width <= 4 * one.reduction) continue;
      INFO(test::name(backend), ", file ", one.file, " reduced by ", one.reduction);
      CHECK(same(backend.download({&pictures[i].value(), 1}).front().pixels,
                 decode_reduced(entries_[one.file].file, as_stored, one.reduction).pixels));
    }
  }

  struct Entry {
    Bytes file;
    Info info;
    std::optional<Image> stored;
  };
  std::vector<Entry> entries_;
};

/// The largest coefficients and the strongest colours that pixels can have.
Image harsh_picture(Size size, int channels) {
  std::mt19937 random(size.width);
  return test::image_from(size, {channels}, [&](int x, int y, int c) {
    return 255 * (y < size.height / 2 ? static_cast<int>(random() % 2) : (x / 8 + y / 8 + c) % 2);
  });
}

std::vector<Bytes> shared_jpegs(const std::string& folder) {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(test::data_path(folder))) {
    if (entry.path().extension() == ".jpg" || entry.path().extension() == ".jpeg") paths.push_back(entry);
  }
  std::ranges::sort(paths);
  std::vector<Bytes> files;
  for (const std::filesystem::path& path : paths) files.push_back(read_file(path));
  return files;
}

/// Replaces bytes at a random place in the scan. Without markers, only decoding can notice.
Bytes overwritten(Bytes file, std::size_t count, std::mt19937& random) {
  const JpegScan scan = probe(file).plain_jpeg.value();
  const std::size_t begin = scan.intervals.front().begin;
  const std::size_t at = begin + random() % (scan.intervals.back().end - begin - count);
  for (std::uint8_t& byte : std::span(file).subspan(at, count)) byte = random() % 0xff;
  return file;
}

TEST_CASE("a batch of JPEGs of every sampling and of odd sizes is decoded to the host's bytes") {
  JpegBatch batch;
  for (const Size size : {Size{5, 1}, Size{6, 2}, Size{8, 8}, Size{16, 16}, Size{17, 9}, Size{18, 34},
                          Size{109, 75}, Size{262, 10}, Size{515, 3}, Size{7, 300}}) {
    for (const Size sampling : plain_samplings) {
      for (const int channels : {1, 3}) {
        CHECK(batch.add(jpeg_of(photo(channels, size), {.sampling = sampling})));
        CHECK(batch.add(jpeg_of(harsh_picture(size, channels), {.sampling = sampling, .quality = 60})));
      }
    }
  }
  // Of these, only the ones without halved chroma are plain.
  for (int width = 1; width < 5; ++width) {
    for (const Size sampling : plain_samplings)
      CHECK(batch.add(jpeg_of(harsh_picture({width, 5}, 3), {.sampling = sampling})) ==
            (sampling.width == 1));
  }
  batch.check_all_are_decoded();
}

TEST_CASE("each JPEG of a batch is decoded with its own tables and restart intervals") {
  JpegBatch batch;
  const Image picture = photo(3, {203, 121});
  for (const int quality : {3, 75, 100}) {
    for (const int interval : {0, 1, 13, 50, 1000}) {
      for (const bool fitted : {false, true}) {
        CHECK(batch.add(jpeg_of(picture, {.sampling = plain_samplings[batch.size() % 4],
                                          .restart_interval = interval,
                                          .quality = quality,
                                          .fitted_codes = fitted})));
      }
    }
  }
  CHECK(batch.add(jpeg_of(harsh_picture({64, 64}, 3), {.quality = 100})));
  batch.check_all_are_decoded();
}

TEST_CASE("a JPEG is decoded in spite of a flat margin, or of spare bytes after its last block") {
  const Image picture = photo(3, {1000, 700});
  std::memset(picture.pixels.row(20), 255, 600 * picture.pixels.row_bytes());
  JpegBatch batch;
  for (const bool fitted : {false, true}) CHECK(batch.add(jpeg_of(picture, {.fitted_codes = fitted})));
  Bytes padded = jpeg_of(photo(), {});
  padded.insert(padded.end() - 2, 1500, 0);
  CHECK(batch.add(padded));
  batch.check_all_are_decoded();
}

TEST_CASE("a scan of many megabytes is decoded") {
  JpegBatch batch;
  const Bytes file = jpeg_of(photo(3, {3500, 2200}), {.sampling = {1, 1}, .quality = 99});
  CHECK(file.size() > 5'000'000);
  CHECK(batch.add(file));
  batch.check_all_are_decoded();
}

TEST_CASE("real JPEGs are decoded to the host's bytes") {
  SKIP_UNLESS(!test::data_path("formats").empty(), "no test data");
  for (const std::string folder : {"detect", "landmarks", "portrait", "identity", "formats", "real"}) {
    INFO(folder);
    JpegBatch batch;
    for (Bytes& file : shared_jpegs(folder)) batch.add(std::move(file));
    CHECK(batch.size() > 0);
    batch.check_all_are_decoded();
  }
}

TEST_CASE(
    "a damaged JPEG is left to the host unless it gives the host's bytes, and costs its batch nothing") {
  std::mt19937 random(1);
  JpegBatch batch;
  for (const int interval : {0, 4}) {
    for (const bool fitted : {false, true}) {
      const Bytes sound = jpeg_of(photo(), {.restart_interval = interval, .fitted_codes = fitted});
      for (int trial = 0; trial < 40; ++trial) {
        for (const std::size_t count : {1, 16, 512}) batch.add(overwritten(sound, count, random));
        Bytes anywhere = sound;
        anywhere[random() % sound.size()] ^= 1U << random() % 8;
        batch.add(anywhere);
      }
      batch.add(sound);
    }
  }
  CHECK(batch.refused_by_host() > 50);
  for (Backend& backend : codec_backends()) CHECK(batch.left_by(backend) < batch.size() - 50);
}

TEST_CASE("real photos with 512 bytes overwritten are left to the host if it reports them") {
  SKIP_UNLESS(!test::data_path("detect").empty(), "no test data");
  std::mt19937 random(2);
  JpegBatch batch;
  for (Bytes& file : shared_jpegs("detect")) {
    if (probe(file).plain_jpeg) batch.add(overwritten(std::move(file), 512, random));
  }
  CHECK(batch.refused_by_host() > 20);
  for (Backend& backend : codec_backends()) CHECK(batch.left_by(backend) >= batch.refused_by_host());
}

TEST_CASE("a JPEG that was cut and closed again, or has lost a sector, is left to the host") {
  const Bytes whole = jpeg_of(photo(), {});
  const std::size_t scan = probe(whole).plain_jpeg.value().intervals.front().begin;
  JpegBatch batch;
  for (std::size_t lost = 1; lost < whole.size() - scan - 2; lost += lost < 20 ? 1 : 37) {
    Bytes file(whole.begin(), whole.end() - 2 - static_cast<Index>(lost));
    file.insert(file.end(), {0xff, 0xd9});
    batch.add(file);
  }
  Bytes holed = whole;
  std::ranges::fill(std::span(holed).last(514).first(512), 0);
  CHECK(batch.add(holed));
  CHECK(batch.size() > 50);
  CHECK(batch.refused_by_host() == batch.size());
  for (Backend& backend : codec_backends()) CHECK(batch.left_by(backend) == batch.size());
}

TEST_CASE("a batch of pictures is encoded to the host's files") {
  std::vector<Image> images;
  for (const Size size : {Size{1, 1}, Size{3, 2}, Size{8, 8}, Size{16, 16}, Size{17, 9}, Size{24, 22},
                          Size{109, 75}, Size{515, 4}, Size{7, 300}, Size{512, 512}}) {
    for (const int channels : {1, 3}) images.push_back(photo(channels, size));
    if (size.width < 512) images.push_back(harsh_picture(size, 3));
  }
  for (Backend& backend : codec_backends()) {
    std::vector<Picture> pictures;
    std::vector<Pixels> batch;
    for (const Image& image : images) batch.push_back(pictures.emplace_back(backend.upload(image)).pixels);
    for (const int quality : {1, 50, 95, 96, 100}) {
      const std::vector<CodedScan> scans = jpeg::encode(backend, batch, jpeg_coding(quality));
      for (std::size_t i = 0; i < images.size(); ++i) {
        INFO(test::name(backend), ", quality ", quality, ", picture ", i);
        CHECK((with_headers(scans[i], quality, {}, {}) ==
               encode(images[i].pixels, {}, {.format = Format::jpeg, .quality = quality})));
      }
    }
  }
}

TEST_CASE("a back end's scan gets the metadata that the host writes") {
  const Image image = photo();
  const Metadata metadata{
      .profile = profile_of_primaries({{{0.3127F, 0.329F}, {0.68F, 0.32F}, {0.265F, 0.69F}, {0.15F, 0.06F}}}),
      .dpi = {300, 150},
      .caption = "Ours"};
  const EncodeOptions options{.format = Format::jpeg, .keep = {.caption = true}};
  const CodedScan scan =
      jpeg::encode(test::reference(), {&image.pixels, 1}, jpeg_coding(options.quality)).front();
  CHECK(with_headers(scan, options.quality, metadata, options.keep) ==
        encode(image.pixels, metadata, options));
}

/// Patches one batch on each back end, and compares each file with the host's. The edit is a picture's
/// negative, in a corner and at scattered points.
void check_patching(const std::vector<Bytes>& sources) {
  struct Case {
    Info info;
    Image edited, changed;
    Bytes want;
  };
  std::vector<Case> cases;
  for (const Bytes& source : sources) {
    Case& one = cases.emplace_back(Case{probe(source), read(source)});
    const Size size = one.info.size();
    for (std::uint8_t& byte : std::span(one.edited.pixels.row(0), one.edited.pixels.bytes())) byte ^= 0xffU;
    one.changed = Image::allocate(size, {1});
    std::memset(one.changed.pixels.data, 0, one.changed.pixels.bytes());
    for (Index at = size.area() - 1; at >= 0; at -= 1009) one.changed.pixels.row(0)[at] = 1;
    Backend& host = test::reference();
    const picture::Patching patching{host.upload(one.edited), host.upload(one.changed),
                                     mcu_grid(source, one.info)};
    one.want = patch_jpeg(source, one.info, picture::cut_patches(host, {&patching, 1}).front(), {});
  }
  for (Backend& backend : codec_backends()) {
    std::vector<Picture> held;
    std::vector<jpeg::Edit> edits;
    for (const Case& one : cases) {
      const JpegScan& scan = one.info.plain_jpeg.value();
      const auto uploaded = [&](const Image& image) {
        return held.emplace_back(backend.upload(image)).pixels;
      };
      edits.push_back({{sources[edits.size()], &scan},
                       one.info.orientation,
                       uploaded(one.edited),
                       uploaded(one.changed),
                       codes_for_patch(scan)});
    }
    const std::vector<std::optional<CodedScan>> scans = jpeg::patch(backend, edits);
    for (std::size_t i = 0; i < cases.size(); ++i) {
      INFO(test::name(backend), ", file ", i);
      CHECK((with_patched_scan(sources[i], cases[i].info, scans[i].value(), {}) == cases[i].want));
    }
  }
}

TEST_CASE("a batch of JPEGs is patched to the host's files") {
  std::vector<Bytes> sources;
  for (const Size size : {Size{109, 75}, Size{66, 38}}) {
    for (const Size sampling : plain_samplings) {
      for (int orientation = 1; orientation <= 8; ++orientation) {
        const auto turn = static_cast<int>(sources.size());
        sources.push_back(jpeg_of(photo(turn % 5 == 0 ? 1 : 3, size), {.sampling = sampling,
                                                                       .orientation = orientation,
                                                                       .restart_interval = turn % 7,
                                                                       .fitted_codes = turn % 3 == 0}));
      }
    }
  }
  check_patching(sources);
}

TEST_CASE("real JPEGs are patched to the host's files") {
  SKIP_UNLESS(!test::data_path("formats").empty(), "no test data");
  for (const std::string folder : {"detect", "formats"}) {
    std::vector<Bytes> sources = shared_jpegs(folder);
    std::erase_if(sources, [](const Bytes& file) { return !probe(file).plain_jpeg; });
    CHECK(sources.size() > 10);
    check_patching(sources);
  }
}

TEST_CASE("a damaged JPEG is not patched, and costs its batch nothing") {
  const Bytes sound = jpeg_of(photo(), {.fitted_codes = true});
  Bytes cut(sound.begin(), sound.end() - 100);
  cut.insert(cut.end(), {0xff, 0xd9});
  const JpegScan sound_scan = probe(sound).plain_jpeg.value();
  const JpegScan cut_scan = probe(cut).plain_jpeg.value();
  for (Backend& backend : codec_backends()) {
    const Picture edited = backend.upload(photo());
    const Picture changed = backend.upload(photo(1));
    const jpeg::Edit good{{sound, &sound_scan}, 1, edited.pixels, changed.pixels};
    const jpeg::Edit bad{{cut, &cut_scan}, 1, edited.pixels, changed.pixels};
    const auto scans = jpeg::patch(backend, std::array{good, bad, good});
    CHECK(!scans[1]);
    CHECK(std::ranges::equal(scans[0].value().bytes, scans[2].value().bytes));
    CHECK(!jpeg::patch(backend, {&bad, 1}).front());
  }
}

}  // namespace
}  // namespace facemill::image
