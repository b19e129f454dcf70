// The threads of a GPU run, on a stand-in that computes on the CPU and fails on demand.
#include <fmt/format.h>

#include <filesystem>
#include <map>

#include "cli/chain/progress.h"
#include "cli/parse.h"
#include "codec/image/decode.h"
#include "codec/image/encode.h"
#include "core/error.h"
#include "core/system/file.h"
#include "core/system/file_system.h"
#include "core/system/messages.h"
#include "engine/cpu/open.h"
#include "engine/runtime/reference.h"
#include "ops/jpeg/writing.h"
#include "ops/picture/warp.h"
#include "pipeline/run/decoder_balance.h"
#include "pipeline/run/run.h"
#include "support/support.h"

namespace facemill::pipeline {
namespace {

namespace fs = std::filesystem;

constexpr int photo_count = 150;
constexpr int damaged_photo = 70;

std::size_t plenty_of_memory(int /*gpu*/) { return std::size_t{16} << 30U; }

struct Faults {
  std::size_t most_pictures = 1000;  ///< A larger batch runs out of memory.
  int hopeless_width = 0;            ///< So does a photo of this width.
  bool has_no_room_for_jpegs = false;
  std::atomic<bool> has_coded_jpegs = false;
  std::atomic<int> pictures_until_lost = 1'000'000;
  std::atomic<std::size_t> largest_batch = 0;
};

/// It codes JPEGs as a card does, and resizes as the CPU does.
class FaultyGpu : public ReferenceBackend {
 public:
  explicit FaultyGpu(Faults& faults)
      : ReferenceBackend({.name = "stand-in", .codes_jpegs = true}, HostMemory::Reuse::never),
        faults_(faults) {}

 private:
  void run_jobs(ops::JobSpan jobs) override {
    if (!jobs.holds<ops::Warp>()) {
      if (faults_.has_no_room_for_jpegs) throw OutOfDeviceMemory("out of memory");
      if (jobs.holds<ops::WriteMcus>()) faults_.has_coded_jpegs = true;
      return ReferenceBackend::run_jobs(jobs);
    }
    const std::span warps = jobs.as<ops::Warp>();
    const std::size_t count = warps.size();
    const int left = faults_.pictures_until_lost -= static_cast<int>(count);
    if (left < 0) throw DeviceError("lost");
    if (count > faults_.largest_batch) faults_.largest_batch = count;
    for (const ops::Warp& warp : warps) {
      if (count > faults_.most_pictures || warp.source.size.width == faults_.hopeless_width) {
        throw OutOfDeviceMemory("out of memory");
      }
      cpu_->run(warp);
    }
  }

  Faults& faults_;
  std::unique_ptr<Backend> cpu_ = cpu::open_backend();
};

using Words = std::map<std::string_view, std::string>;
using Tree = std::map<std::string, Bytes>;

/// A folder of photos, of which number N is N + 8 pixels wide, to be resized into out/.
class Job {
 public:
  Job() {
    silence_notices();
    for (int i = 0; i < photo_count; ++i) {
      const Image photo = Image::allocate({i + 8, 8}, {});
      std::fill_n(photo.pixels.row(0), photo.pixels.bytes(), i);
      Bytes file = image::encode(photo.pixels, {}, {i % 10 == 9 ? image::Format::png : image::Format::jpeg});
      if (i == damaged_photo) file.resize(file.size() / 2);
      File::to_write(fmt::format("{}/in/{:03}.jpg", folder_, i)).write(file);
    }
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() { remove_tree(folder_); }

  /// On two stand-ins unless `faults` is null.
  void run_with(Faults* faults, const Words& words = {}) const {
    cli::StepCall call = cli::parse_chain(std::array<std::string_view, 2>{"resize", folder_ + "/in"}).front();
    Arguments& arguments = call.arguments;
    const Words usual{{"--size", "6x6"},
                      {"--output", path("pictures")},
                      {"--records", path("records")},
                      {"--threads", "3"}};
    for (const Words& given : {usual, words}) {
      for (const auto& [name, value] : given) arguments.set(*arguments.find(name), value);
    }
    const auto choose = [&](const devices::Choice& /*choice*/, bool worth_a_gpu) {
      return faults != nullptr && worth_a_gpu ? std::vector{0, 0} : std::vector<int>();
    };
    const Plan plan = cli::read_plan({call});
    cli::Progress progress(plan, true);
    run(plan, progress,
        {choose, [&](auto& /*options*/) { return std::make_unique<FaultyGpu>(*faults); }, plenty_of_memory});
  }

  std::string path(std::string_view name) const { return fmt::format("{}/out/{}", folder_, name); }

  /// Everything in out/ but the journal, which it then empties.
  Tree take_results() const {
    Tree tree;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path(""))) {
      if (entry.is_regular_file() && entry.path().extension() != ".resume")
        tree[entry.path()] = read_file(entry.path());
    }
    remove_tree(path(""));
    return tree;
  }

  Tree results_on_cpu(const Words& words = {}) const {
    run_with(nullptr, words);
    return take_results();
  }

 private:
  std::string folder_ = test::temporary_path();
};

TEST_CASE_FIXTURE(Job, "batches on several workers give the CPU's files and records, in order") {
  const Tree expected = results_on_cpu();
  REQUIRE(expected.size() == photo_count);  // The records, in place of the damaged photo.
  Faults none;
  run_with(&none);
  CHECK(take_results() == expected);
  CHECK(none.largest_batch > 0);
  CHECK(none.has_coded_jpegs);
}

TEST_CASE_FIXTURE(Job, "the host codes JPEGs if it is asked to, or if the card has no room for that") {
  const Tree expected = results_on_cpu();
  Faults none;
  run_with(&none, {{"--decoder", "opencv"}});
  CHECK(take_results() == expected);
  CHECK_FALSE(none.has_coded_jpegs);
  Faults cramped{.has_no_room_for_jpegs = true};
  run_with(&cramped);
  CHECK(take_results() == expected);
}

TEST_CASE_FIXTURE(Job, "a card patches a JPEG to the file that the host makes") {
  SKIP_UNLESS(!test::model_path("face_detection_yunet_2023mar.onnx").empty(), "yunet is missing");
  const Bytes sample = read_file(test::source_path("samples/hopper.jpg"));
  const Image whole = image::decode(sample, image::probe(sample));
  const Image small = test::image_from(
      {85, 100}, {}, [&](int x, int y, int c) { return whole.pixels.load(6 * x, 6 * y, c); });
  const std::string photo = path("../a.jpg");
  make_folders(path(""));
  File::to_write(photo).write(image::encode(small.pixels, {}, {image::Format::jpeg}));
  const auto redact_with = [&](std::string_view decoder) {
    const Plan plan = cli::read_plan(cli::parse_chain(
        std::vector<std::string_view>{"redact", photo, "--search", "normal", "--trust-faces", "--decoder",
                                      decoder, "-o", path("b.jpg"), "--records", path("records")}));
    cli::Progress progress(plan, true);
    Faults none;
    run(plan, progress,
        {[](auto& /*choice*/, bool /*worth_a_gpu*/) { return std::vector{0}; },
         [&](auto& /*options*/) { return std::make_unique<FaultyGpu>(none); }, plenty_of_memory});
    CHECK(none.has_coded_jpegs == (decoder == "cuda"));
    return take_results();
  };
  const Tree expected = redact_with("opencv");
  REQUIRE(expected.size() == 2);
  CHECK(text_of(expected.at(path("records"))).find("box") != std::string::npos);
  CHECK(redact_with("cuda") == expected);
}

TEST_CASE("the host helps only a card that is slow, and that spends its time on decoding") {
  const auto helps = [](double pixels_a_second, double decoding_share, double seconds = 10) {
    DecoderBalance balance(8);
    balance.add_workers(5);
    const auto pixels = static_cast<Index>(pixels_a_second * seconds);
    // The host has decoded half of the pixels already.
    balance.add({pixels, pixels / 2, 5 * seconds, 5 * seconds * decoding_share / 2});
    return balance.host_can_help();
  };
  CHECK(helps(1e9, 0.15));
  CHECK_FALSE(helps(1e10, 0.15));
  CHECK_FALSE(helps(1e9, 0.02));
  CHECK_FALSE(helps(1e9, 0.15, 0.1));
}

TEST_CASE_FIXTURE(Job, "with next to no memory, batches shrink and results stay the same") {
  const Tree expected = results_on_cpu();
  for (const char* option : {"--max-memory", "--max-gpu-memory"}) {
    Faults none;
    run_with(&none, {{option, "1"}});
    CHECK(take_results() == expected);
    CHECK(none.largest_batch == 1);
  }
}

TEST_CASE_FIXTURE(Job, "running out of device memory splits the batch") {
  const Tree expected = results_on_cpu();
  Faults faults{.most_pictures = 2};
  run_with(&faults);
  CHECK(take_results() == expected);
  CHECK(faults.largest_batch > 0);
}

TEST_CASE_FIXTURE(Job, "a photo that never fits fails alone, and a resumed run makes up for it") {
  const Tree expected = results_on_cpu();
  Faults faults{.hopeless_width = 20};
  run_with(&faults);
  CHECK(text_of(read_file(path("records"))).find("out_of_memory") != std::string::npos);
  CHECK_FALSE(fs::exists(path("pictures/012.jpg")));
  CHECK(fs::exists(path("pictures/013.jpg")));
  run_with(nullptr, {{"--resume", ""}});
  CHECK(take_results() == expected);
}

TEST_CASE_FIXTURE(Job, "a clip gives the same video through a GPU's threads") {
  SKIP_UNLESS(FACEMILL_VIDEO && !test::model_path("face_detection_yunet_2023mar.onnx").empty(),
              "video or yunet is missing");
  const std::string clip = path("../a.mp4");
  make_folders(path(""));
  const std::string command =
      fmt::format("ffmpeg -v error -nostdin -loop 1 -i '{}' -t 0.8 -vf scale=320:-2 '{}'",
                  test::source_path("samples/group.jpg"), clip);
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  SKIP_UNLESS(status == 0, "ffmpeg is not installed");
  const auto redact_on = [&](const std::vector<int>& gpus) {
    const Plan plan = cli::read_plan(cli::parse_chain(std::vector<std::string_view>{
        "redact", clip, "--codec", "ffv1", "-o", path("b.mkv"), "--records", path("records")}));
    cli::Progress progress(plan, true);
    run(plan, progress,
        {[&](auto& /*choice*/, bool /*worth_a_gpu*/) { return gpus; },
         [](auto& /*options*/) { return cpu::open_backend(); }, plenty_of_memory});
    return take_results();
  };
  const Tree expected = redact_on({});
  REQUIRE(expected.size() == 2);
  CHECK(redact_on({0}) == expected);
}

TEST_CASE_FIXTURE(Job, "a lost device ends the run, which can be resumed") {
  for (const char* output : {"pictures", "pictures.tar"}) {
    const Words words{{"--output", path(output)}, {"--resume", ""}};
    const Tree expected = results_on_cpu(words);
    Faults faults{.pictures_until_lost = 100};
    CHECK_THROWS_AS(run_with(&faults, words), DeviceError);
    CHECK_FALSE(fs::exists(path("pictures.tar")));
    Faults none;
    run_with(&none, words);
    CHECK(take_results() == expected);
  }
}

}  // namespace
}  // namespace facemill::pipeline
