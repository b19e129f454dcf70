// Times JPEG coding alone on a GPU, and prints one JSON object with the pictures a second.
//
//   jpeg_rates decode SECONDS FILE...   from files in host memory to RGB on the card, headers included
//   jpeg_rates nvjpeg SECONDS FILE...   the same with nvJPEG, on the card's JPEG engines if it has any
//   jpeg_rates encode SECONDS FILE...   from their RGB on the card to scans in host memory, at quality 95
//   jpeg_rates patch SECONDS FILE...    from the files and their RGB to scans in which a sixteenth is new
#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <future>

#include "codec/image/formats/bare_jpeg.h"
#include "codec/image/formats/jpeg_patch.h"
#include "core/error.h"
#include "core/system/file.h"
#include "engine/devices/devices.h"
#include "engine/jpeg/codec.h"
#include "nvjpeg_peer.h"

namespace facemill {
namespace {

// A run on a large card has as many workers, and as large batches.
constexpr int workers = 8;
constexpr std::size_t batch_photos = 56;
constexpr Index batch_pixels = 128'000'000;

/// Codes one batch, and says how many pictures it has done.
using Work = std::function<Index()>;

/// Each work is repeated on a thread of its own.
double rate_of(const std::vector<Work>& works, double seconds) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  const auto elapsed = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };
  std::atomic<Index> pictures = 0;
  std::vector<std::future<void>> threads;
  for (const Work& work : works) {
    threads.push_back(std::async(std::launch::async, [&] {
      while (elapsed() < seconds) pictures += work();
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
  return static_cast<double>(pictures) / elapsed();
}

template <class T>
Index count_done(const std::vector<std::optional<T>>& results) {
  return std::ranges::count_if(results, [](const std::optional<T>& result) { return result.has_value(); });
}

/// A worker's batch, on a back end of its own.
class CodecWorker {
 public:
  /// It takes files from `next` on, round and round.
  CodecWorker(const std::vector<Bytes>& files, std::size_t& next) {
    for (Index pixels = 0; files_.size() < batch_photos; ++next) {
      const Bytes& file = files[next % files.size()];
      pixels += image::probe(file).stored_size.area();
      if (pixels > batch_pixels && !files_.empty()) break;
      files_.push_back({file});
    }
    for (const std::optional<Picture>& picture : decode()) {
      const Pixels& pixels = pictures_.emplace_back(picture.value()).pixels;
      const Image mask = Image::allocate(pixels.size, {1});
      std::fill_n(mask.pixels.row(0), mask.pixels.bytes(), 0);
      std::fill_n(mask.pixels.row(0), mask.pixels.bytes() / 16, 1);
      masks_.push_back(gpu_->upload(mask));
    }
  }

  std::vector<std::optional<Picture>> decode() {
    scans_.resize(files_.size());
    for (std::size_t i = 0; i < files_.size(); ++i)
      files_[i].scan = &(scans_[i] = image::probe(files_[i].bytes).plain_jpeg.value());
    return jpeg::decode(*gpu_, files_);
  }

  std::vector<CodedScan> encode() {
    std::vector<Pixels> batch;
    for (const Picture& picture : pictures_) batch.push_back(picture.pixels);
    return jpeg::encode(*gpu_, batch, image::jpeg_coding(95));
  }

  std::vector<std::optional<CodedScan>> patch() {
    std::vector<jpeg::Edit> edits;
    for (std::size_t i = 0; i < files_.size(); ++i)
      edits.push_back(
          {files_[i], 1, pictures_[i].pixels, masks_[i].pixels, image::codes_for_patch(scans_[i])});
    return jpeg::patch(*gpu_, edits);
  }

 private:
  std::unique_ptr<Backend> gpu_ = devices::open_gpu({});
  std::vector<jpeg::PlainFile> files_;
  std::vector<JpegScan> scans_;
  std::vector<Picture> pictures_;
  std::vector<Picture> masks_;
};

double own_rate(std::string_view mode, const std::vector<Bytes>& files, double seconds) {
  std::vector<Work> works;
  for (std::size_t next = 0; std::ssize(works) < workers;) {
    works.emplace_back([mode, worker = std::make_shared<CodecWorker>(files, next)] {
      if (mode == "encode") return std::ssize(worker->encode());
      return mode == "decode" ? count_done(worker->decode()) : count_done(worker->patch());
    });
    works.back()();  // Warms up.
  }
  return rate_of(works, seconds);
}

/// Short trials choose the size of a batch. Two threads take turns, so that the engines never wait for the
/// host.
double nvjpeg_rate(const std::vector<Bytes>& files, double seconds) {
  constexpr double trial_seconds = 0.3;
  std::vector<Work> best;
  double best_rate = 0;
  for (const std::size_t batch : {28, 56, 112}) {
    const std::vector<Work> works = bench::nvjpeg_decoders(files, batch, 2);
    for (const Work& warming_up : works) warming_up();
    if (const double rate = rate_of(works, trial_seconds); rate > best_rate) {
      best = works;
      best_rate = rate;
    }
  }
  return rate_of(best, seconds);
}

}  // namespace
}  // namespace facemill

int main(int count, char** words) try {
  using namespace facemill;
  // nvJPEG has many streams, and is slower where they share the driver's eight queues.
  ::setenv("CUDA_DEVICE_MAX_CONNECTIONS", "24", /*replace=*/0);
  const std::span arguments(words, count);
  const std::string_view mode = count > 3 ? arguments[1] : "";
  if (mode != "decode" && mode != "nvjpeg" && mode != "encode" && mode != "patch") {
    std::fputs("usage: jpeg_rates decode|nvjpeg|encode|patch SECONDS FILE...\n", stderr);
    return 2;
  }
  const double seconds = std::stod(arguments[2]);
  std::vector<Bytes> files;
  for (const char* path : arguments.subspan(3)) files.push_back(read_file(path));
  std::erase_if(files, [](const Bytes& file) { return !image::probe(file).plain_jpeg; });
  if (files.empty()) throw UsageError("none of the files is a baseline JPEG");
  fmt::print("{{\"images_per_second\": {:.0f}}}\n",
             mode == "nvjpeg" ? nvjpeg_rate(files, seconds) : own_rate(mode, files, seconds));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "jpeg_rates: %s\n", error.what());
  return 3;
}
