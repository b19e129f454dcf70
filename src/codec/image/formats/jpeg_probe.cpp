// Walks a JPEG's markers without decoding it. A file that is called plain may never meet libjpeg, so any
// header that libjpeg might refuse or read in its own way makes the file not plain.
#include <algorithm>
#include <array>
#include <bitset>
#include <cstring>
#include <numeric>

#include "codec/image/exif.h"
#include "codec/image/formats/codecs.h"
#include "codec/image/reading.h"
#include "codec/image/xmp.h"

namespace facemill::image {
namespace {

namespace marker {
constexpr int temporary = 0x01;
constexpr int baseline = 0xc0;
constexpr int extended = 0xc1;
constexpr int progressive = 0xc2;
constexpr int huffman_tables = 0xc4;
constexpr int arithmetic = 0xc9;
constexpr int arithmetic_progressive = 0xca;
constexpr int arithmetic_conditioning = 0xcc;
constexpr int last_frame = 0xcf;
constexpr int first_restart = 0xd0;
constexpr int start_of_image = 0xd8;
constexpr int end_of_image = 0xd9;
constexpr int scan = 0xda;
constexpr int quantisation_tables = 0xdb;
constexpr int restart_interval = 0xdd;
constexpr int jfif = 0xe0;
constexpr int exif = 0xe1;
constexpr int profile = 0xe2;
constexpr int photoshop = 0xed;
constexpr int adobe = 0xee;
constexpr int last_application = 0xef;
constexpr int comment = 0xfe;

bool is_restart(int code) { return code >= first_restart && code < first_restart + 8; }
}  // namespace marker

constexpr std::string_view jfif_prefix{"JFIF\0", 5};
constexpr std::string_view profile_prefix{"ICC_PROFILE\0", 12};
/// Encoders write about ten. Each costs a pass over the picture, so thousands would stall the run.
constexpr int max_scans = 500;
/// A plain scan ends within this, so that the back ends can count its bits and words in 32 bits.
constexpr std::size_t most_plain_bytes = std::size_t{256} << 20U;
/// libjpeg does not smooth halved chroma in a narrower picture.
constexpr int least_smoothed_width = 5;

struct Component {
  int id = 0;
  int across = 1;  ///< Blocks in an MCU.
  int down = 1;
  int quantisation_table = 0;
};

/// Takes a table off the front of `data`. Gives nothing unless it is a code that can exist.
std::optional<HuffmanTable> take_huffman_table(ByteView& data, bool is_ac) {
  HuffmanTable table;
  if (data.size() < table.counts.size()) return {};
  std::copy_n(data.begin(), table.counts.size(), table.counts.begin());
  data = data.subspan(table.counts.size());
  int unused = 1;
  for (const int count : table.counts) {
    unused = 2 * unused - count;
    if (unused < 1) return {};  // The code of all ones is reserved.
  }
  const std::size_t symbols = std::accumulate(table.counts.begin(), table.counts.end(), std::size_t{0});
  if (symbols == 0 || symbols > std::min(table.symbols.size(), data.size())) return {};
  std::copy_n(data.begin(), symbols, table.symbols.begin());
  data = data.subspan(symbols);
  if (!is_ac && std::ranges::max(table.symbols) > 15) return {};
  return table;
}

/// Data set 2:120 of the IPTC block among Photoshop's resources; empty if there is none.
std::string_view iptc_caption(ByteView resources) {
  const std::size_t block = text_of(resources).find("8BIM\4\4");
  if (block == std::string_view::npos) return {};
  for (std::size_t at = text_of(resources).find('\x1c', block + 12);
       holds(resources, at, 5) && resources[at] == 0x1c;) {
    const std::size_t length = big_endian(resources, at + 3, 2);
    if (big_endian(resources, at + 1, 2) == 0x0278) return text_of(resources).substr(at + 5, length);
    at += 5 + length;
  }
  return {};
}

class MarkerWalk {
 public:
  explicit MarkerWalk(ByteView file) : file_(file) {}

  Info run() {
    try {
      for (int code = next_marker(); code != marker::end_of_image; code = next_marker()) read_segment(code);
    } catch (const InputError&) {
      // Some phones put data of their own straight after the last scan.
      if (last_scan_end_ == 0) throw;
      regular_ = false;
      info_.unclosed_length = last_scan_end_;
    }
    if (scans_ == 0) throw_damaged("the JPEG has no scan");
    check_length();
    if (jfif_density_.known()) info_.metadata.dpi = jfif_density_;
    join_profile();
    if (!regular_) info_.plain_jpeg.reset();
    return std::move(info_);
  }

 private:
  std::size_t find_ff(std::size_t from) const {
    const void* found = from < file_.size() ? std::memchr(&file_[from], 0xff, file_.size() - from) : nullptr;
    if (found == nullptr || found == &file_.back()) throw_truncated();
    return static_cast<const std::uint8_t*>(found) - file_.data();
  }

  int next_marker() {
    while (true) {
      const std::size_t at = find_ff(position_);
      const int code = file_[at + 1];
      regular_ &= at == position_ && code != 0;
      position_ = at + (code == 0xff ? 1 : 2);  // Any number of FFs may pad a marker.
      if (code != 0 && code != 0xff) return code;
    }
  }

  void read_segment(int code) {
    if (code == marker::start_of_image) throw_damaged("a second JPEG starts inside the first");
    if (code == marker::temporary || marker::is_restart(code)) {
      regular_ = false;
      return;
    }
    const std::size_t length = big_endian(file_, position_, 2);
    if (length < 2 || code < marker::baseline) throw_damaged("the JPEG has a malformed marker");
    const ByteView body = slice(file_, position_ + 2, length - 2);
    position_ += length;

    if (code == marker::huffman_tables) {
      read_huffman_tables(body);
    } else if (code <= marker::last_frame && code != marker::arithmetic_conditioning) {
      read_frame(code, body);
    } else if (code == marker::quantisation_tables) {
      read_quantisation_tables(body);
    } else if (code == marker::restart_interval && body.size() == 2) {
      restart_interval_ = big_endian(body, 0, 2);
    } else if (code == marker::scan) {
      read_scan(body);
    } else if ((code >= marker::jfif && code <= marker::last_application) || code == marker::comment) {
      read_metadata(code, body);
    } else {
      regular_ = false;
    }
  }

  void read_frame(int code, ByteView body) {
    if (frame_ != 0 || body.size() < 6 || body.size() != 6 + 3U * body[5]) {
      throw_damaged("the JPEG's frame header is malformed");
    }
    if (code > marker::progressive && code != marker::arithmetic && code != marker::arithmetic_progressive) {
      throw_unsupported("lossless or hierarchical JPEG");
    }
    if (body[0] != 8) throw_unsupported(std::to_string(body[0]) + "-bit JPEG");
    const int count = body[5];
    if (count != 1 && count != 3 && count != 4) {
      throw_unsupported("JPEG of " + std::to_string(count) + " components");
    }
    frame_ = code;
    info_.stored_size = {static_cast<int>(big_endian(body, 3, 2)), static_cast<int>(big_endian(body, 1, 2))};
    info_.pixel_format.channels = count == 1 ? 1 : 3;
    info_.has_inks = count == 4;
    for (std::size_t at = 6; at < body.size(); at += 3) {
      const Component component{body[at], body[at + 1] >> 4, body[at + 1] & 15, body[at + 2]};
      if (std::min(component.across, component.down) < 1 || std::max(component.across, component.down) > 4) {
        throw_damaged("the JPEG's subsampling is impossible");
      }
      components_.push_back(component);
    }
  }

  void read_quantisation_tables(ByteView body) {
    constexpr std::size_t table_bytes = 1 + jpeg_block_values;  // With 8-bit entries, as baseline demands.
    regular_ &= body.size() % table_bytes == 0;
    for (; !body.empty() && regular_; body = body.subspan(table_bytes)) {
      regular_ = body[0] < steps_.size();
      if (regular_) std::copy_n(&body[1], jpeg_block_values, steps_[body[0]].emplace().begin());
    }
  }

  void read_huffman_tables(ByteView body) {
    while (!body.empty() && regular_) {
      const int is_ac = body[0] >> 4;
      const int number = body[0] & 15;
      body = body.subspan(1);
      const std::optional<HuffmanTable> table = take_huffman_table(body, is_ac != 0);
      // Baseline has tables 0 and 1 of each class.
      regular_ = is_ac < 2 && number < 2 && table;
      if (regular_) codes_[2 * number + is_ac] = table;
    }
  }

  void read_metadata(int code, ByteView body) {
    if (code == marker::jfif && has_text(body, 0, jfif_prefix) && body.size() >= 12) {
      const int unit = body[7];  // None, inch or centimetre.
      if (unit == 1 || unit == 2) {
        jfif_density_ = density_of(big_endian(body, 8, 2), big_endian(body, 10, 2), unit == 1 ? 1 : 2.54);
      }
    } else if (code == marker::exif && has_text(body, 0, exif_prefix)) {
      read_exif(body, info_);
    } else if (code == marker::exif && has_text(body, 0, xmp_prefix)) {
      read_xmp(body.subspan(xmp_prefix.size()), info_);
    } else if (code == marker::photoshop) {
      offer_caption(info_.metadata, iptc_caption(body));
    } else if (code == marker::profile && has_text(body, 0, profile_prefix) && body.size() > 14) {
      profile_parts_.emplace(body[12], body.subspan(14));
    } else if (code == marker::adobe && has_text(body, 0, "Adobe") && body.size() >= 12) {
      adobe_transform_ = body[11];
    }
  }

  void read_scan(ByteView header) {
    if (frame_ == 0) throw_damaged("the JPEG has no frame header");
    if (++scans_ > max_scans) throw_unsupported("JPEG of more than " + std::to_string(max_scans) + " scans");
    const std::size_t start = position_;
    const bool is_last = completes_picture(header);
    if (is_last) last_scan_end_ = file_.size();
    std::vector<JpegScan::Interval> intervals = pass_coded_data();
    if (is_last) last_scan_end_ = position_;
    coded_bytes_ += static_cast<Index>(position_ - start);

    regular_ = regular_ && frame_ == marker::baseline && scans_ == 1 && position_ <= most_plain_bytes;
    if (regular_) info_.plain_jpeg = plain_scan(header, std::move(intervals));
  }

  /// Whether, with this scan, every coefficient of every component is there at full precision.
  bool completes_picture(ByteView header) {
    const std::size_t count = header.empty() ? 0 : header[0];
    if (header.size() != 4 + 2 * count || last_scan_end_ != 0) return false;
    const bool is_progressive = frame_ == marker::progressive || frame_ == marker::arithmetic_progressive;
    const ByteView band = header.last(3);
    for (std::size_t i = 0; i < count; ++i) {
      for (int k = 0; k < 64; ++k) {
        if (!is_progressive || (k >= band[0] && k <= band[1] && (band[2] & 15U) == 0))
          finished_[header[1 + 2 * i]].set(k);
      }
    }
    return std::all_of(components_.begin(), components_.end(),
                       [&](const Component& it) { return finished_[it.id].all(); });
  }

  /// Nothing unless the scan has every coefficient of every component, in order, and all that it needs.
  std::optional<JpegScan> plain_scan(ByteView header, std::vector<JpegScan::Interval> intervals) const {
    constexpr std::uint32_t all_coefficients = 0x003f00;  // 0 to 63, at full precision.
    const std::size_t count = components_.size();
    if (!has_plain_frame() || header.size() != 4 + 2 * count || header[0] != count ||
        big_endian(header, 1 + 2 * count, 3) != all_coefficients) {
      return {};
    }
    // A lone component is coded block by block, whatever factors it declares.
    const Size sampling = count == 1 ? Size{1, 1} : Size{components_[0].across, components_[0].down};
    JpegScan scan{.frame = {info_.stored_size, static_cast<int>(count), sampling},
                  .intervals = std::move(intervals)};
    const Index mcus = scan.frame.mcus().area();
    scan.mcus_per_interval = restart_interval_ > 0 ? restart_interval_ : mcus;
    if (mcus == 0 || std::ssize(scan.intervals) != ceil_div(mcus, scan.mcus_per_interval)) return {};

    for (std::size_t i = 0; i < codes_.size(); ++i) scan.tables.codes[i] = codes_[i].value_or(HuffmanTable{});
    const auto is_defined = [](const auto& tables, std::size_t i) { return i < tables.size() && tables[i]; };
    for (std::size_t i = 0; i < count; ++i) {
      const Component& component = components_[i];
      const int dc = scan.dc_codes[i] = 2 * (header[2 + 2 * i] >> 4);
      const int ac = scan.ac_codes[i] = 2 * (header[2 + 2 * i] & 15) + 1;
      if (header[1 + 2 * i] != component.id || !is_defined(steps_, component.quantisation_table) ||
          !is_defined(codes_, dc) || !is_defined(codes_, ac)) {
        return {};
      }
      scan.tables.steps[i] = steps_[component.quantisation_table].value_or(QuantisationSteps{});
    }
    return scan;
  }

  /// Moves to the marker that ends a scan. It gives the restart intervals as long as the file is regular.
  std::vector<JpegScan::Interval> pass_coded_data() {
    std::vector<JpegScan::Interval> intervals;
    for (std::size_t begin = position_;; position_ += 2) {
      const std::size_t end = position_ = find_ff(position_);
      while (big_endian(file_, position_ + 1, 1) == 0xff) ++position_;
      const int code = file_[position_ + 1];
      if (code == 0) {
        regular_ &= position_ == end;  // Only a marker may be padded.
        continue;
      }
      if (regular_) intervals.push_back({static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end)});
      if (!marker::is_restart(code)) return intervals;
      regular_ &= code - marker::first_restart == (std::ssize(intervals) - 1) % 8;
      begin = position_ + 2;
    }
  }

  Index mcu_count() const {
    int across = 1;
    int down = 1;
    for (const Component& component : components_) {
      across = std::max(across, component.across);
      down = std::max(down, component.down);
    }
    return ceil_div(info_.stored_size.width, Index{8} * across) *
           ceil_div(info_.stored_size.height, Index{8} * down);
  }

  /// A sequential block takes two bits at least. This stops a stub from claiming a huge picture.
  void check_length() const {
    if (info_.unclosed_length == 0 && frame_ <= marker::extended && coded_bytes_ * 4 < mcu_count())
      throw_truncated();
  }

  bool has_plain_frame() const {
    const auto [width, height] = info_.stored_size;
    if (std::max(width, height) > max_side) return false;
    if (components_.size() != 3) return components_.size() == 1;
    const Component &luma = components_[0], &cb = components_[1], &cr = components_[2];
    const bool is_ycbcr = adobe_transform_ < 0 ? luma.id != 'R' : adobe_transform_ == 1;
    const bool has_distinct_ids = luma.id != cb.id && luma.id != cr.id && cb.id != cr.id;
    return is_ycbcr && has_distinct_ids && cb.across * cb.down * cr.across * cr.down == 1 && luma.down <= 2 &&
           luma.across <= (width >= least_smoothed_width ? 2 : 1);
  }

  void join_profile() {
    Bytes& profile = info_.metadata.profile;
    for (const auto& [number, part] : profile_parts_) profile.insert(profile.end(), part.begin(), part.end());
  }

  ByteView file_;
  std::size_t position_ = 2;
  Info info_;
  bool regular_ = true;  ///< Nothing has been seen that only a lenient decoder would accept.

  int frame_ = 0;  ///< Its marker.
  std::vector<Component> components_;
  std::array<std::optional<QuantisationSteps>, 4> steps_;
  std::array<std::optional<HuffmanTable>, 4> codes_;  ///< In the order of `HuffmanTables`.
  Index restart_interval_ = 0;
  int scans_ = 0;
  Index coded_bytes_ = 0;
  std::map<int, std::bitset<64>> finished_;  ///< Coefficients, by component.
  std::size_t last_scan_end_ = 0;

  Density jfif_density_;
  int adobe_transform_ = -1;
  std::map<int, ByteView> profile_parts_;
};

}  // namespace

Info probe_jpeg(ByteView file) { return MarkerWalk(file).run(); }

}  // namespace facemill::image
