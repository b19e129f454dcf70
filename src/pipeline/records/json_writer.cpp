// Writes text directly: a GPU gives millions of coordinates a second, too many for a JSON tree.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <initializer_list>

#include "core/text.h"
#include "pipeline/records/base64.h"
#include "pipeline/records/json.h"

namespace facemill {
namespace {

constexpr std::size_t max_number_length = 24;

/// Without trailing zeros. Returns the end.
template <int Decimals>
char* put_fixed(char* out, float value) {
  constexpr auto unit = static_cast<std::int64_t>(power_of_ten(Decimals));
  const std::int64_t places = in_last_places(value, Decimals);
  if (places < 0) *out++ = '-';
  out = std::to_chars(out, out + max_number_length, std::abs(places) / unit).ptr;
  std::int64_t fraction = std::abs(places) % unit;
  if (fraction != 0) *out++ = '.';
  for (; fraction != 0; fraction = fraction * 10 % unit)
    *out++ = static_cast<char>('0' + fraction * 10 / unit);
  return out;
}

class LineWriter {
 public:
  std::string line(const Record& record) && {
    put(record);
    out_ += '\n';
    return std::move(out_);
  }

 private:
  template <HasFields Object>
  void put(const Object& object) {
    UnknownFields unknown;
    if constexpr (requires { object.unknown; }) unknown = object.unknown;
    const auto visit = [&](const Field& field, const auto& value) {
      if (!field.applies || (!field.has(Field::always) && is_absent(value))) return;
      // Our field replaces one that the user has given the same name.
      if (field.has(Field::shared) && unknown.find(field.name) != std::string::npos)
        unknown = without_field(unknown, std::string(field.name));
      key(field.name).put(field, value);
    };
    out_ += '{';
    visit_fields(visit, object);
    out_.append(unknown) += '}';
  }

  void put(const Field& /*field*/, const auto& value) { put(value); }

  template <class T>
  void put(const Field& field, const std::optional<T>& value) {
    put(field, *value);
  }

  void put(const Field& field, const float& value) {
    field.has(Field::degrees) ? fixed<coordinate_decimals>(value) : fixed<ratio_decimals>(value);
  }

  /// Bytes that are not text get a twin, which holds them exactly.
  void put(const Field& field, const std::string& value) {
    text(value);
    if (field.has(Field::bytes) && as_utf8(value) != value)
      key(std::string(field.name) + "_base64").text(to_base64(value));
  }

  void put(KeptAsText /*value*/) {}
  void put(const std::string& value) { text(value); }
  void put(bool value) { out_ += value ? "true" : "false"; }
  void put(std::signed_integral auto value) { out_ += std::to_string(value); }
  void put(double value) { out_ += fmt::format("{}", value); }
  void put(Worded auto value) { text(words_of(value)[static_cast<std::size_t>(value)]); }
  void put(Side<const Record> side) { put(side.get()); }
  void put(Size size) { out_ += fmt::format("[{},{}]", size.width, size.height); }
  void put(const std::vector<float>& numbers) { out_ += fmt::format("[{}]", fmt::join(numbers, ",")); }
  void put(const Box& box) { coordinates({box.x, box.y, box.width, box.height}); }
  void put(Point point) { coordinates({point.x, point.y}); }

  void put(const std::vector<face::Landmark>& landmarks) {
    const bool deep = landmarks.size() == 468 || landmarks.size() == 478;
    for (const face::Landmark& point : landmarks) {
      out_ += &point == landmarks.data() ? '[' : ',';
      deep || point.z != 0 ? coordinates({point.x, point.y, point.z}) : put(point.point());
    }
    out_ += ']';
  }

  void put(const Affine& m) {
    // Every bit of the matrix is kept, since its errors grow with the coordinates. Adding 0 removes "-0".
    const auto exact = [](float value) { return std::isfinite(value) ? value + 0.F : 0.F; };
    out_ += fmt::format("[[{},{},{}],[{},{},{}]]", exact(m.a), exact(m.b), exact(m.c), exact(m.d), exact(m.e),
                        exact(m.f));
  }

  template <class T>
  void put(const std::vector<T>& values) {
    out_ += '[';
    for (const T& value : values) {
      if (&value != values.data()) out_ += ',';
      put(value);
    }
    out_ += ']';
  }

  LineWriter& key(std::string_view name) {
    out_.append(out_.back() == '{' ? "\"" : ",\"").append(name).append("\":");
    return *this;
  }

  template <int Decimals>
  void fixed(float value) {
    std::array<char, 2 * max_number_length> digits;
    out_.append(digits.data(), put_fixed<Decimals>(digits.data(), value));
  }

  /// One to four of them, as an array.
  void coordinates(std::initializer_list<float> values) {
    std::array<char, 5 * max_number_length> digits;
    char* end = digits.data();
    for (const float value : values) {
      *end++ = ',';
      end = put_fixed<coordinate_decimals>(end, value);
    }
    digits[0] = '[';
    *end++ = ']';
    out_.append(digits.data(), end);
  }

  void text(std::string_view value) {
    const std::string utf8 = as_utf8(value);
    out_ += '"';
    for (std::size_t i = 0; i < utf8.size(); ++i) {
      if (starts_with_control(std::string_view(utf8).substr(i))) {
        i += utf8_length(std::string_view(utf8).substr(i)) - 1;  // A control's last byte is its code point.
        out_ += fmt::format("\\u{:04x}", static_cast<std::uint8_t>(utf8[i]));
        continue;
      }
      if (utf8[i] == '"' || utf8[i] == '\\') out_ += '\\';
      out_ += utf8[i];
    }
    out_ += '"';
  }

  std::string out_;
};

}  // namespace

std::string format_record(const Record& record) { return LineWriter().line(record); }

}  // namespace facemill
