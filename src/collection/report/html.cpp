#include "collection/report/html.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "pipeline/records/base64.h"

namespace facemill::report {
namespace {

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --faint: #8886; --bar: #3b82c4; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid var(--faint); }
table { border-collapse: collapse; margin: 1rem 0; }
th, td { text-align: left; padding: .25rem 1.5rem .25rem 0; border-bottom: 1px solid var(--faint); }
td, figcaption { overflow-wrap: anywhere; }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(20rem, 100%), 1fr)); gap: 1.5rem; }
figure { margin: 0; }
figure div { display: flex; gap: 4px; }
img { min-width: 0; max-width: 100%; max-height: 16rem; object-fit: contain; object-position: left top; }
svg rect { fill: var(--bar); }
svg text { fill: currentColor; font-size: 11px; }
svg line { stroke: var(--faint); }
)";

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  for (const char c : printable(text))
    result += std::string_view("<>&\"'").find(c) == std::string_view::npos ? std::string(1, c)
                                                                           : fmt::format("&#{};", int{c});
  return result;
}

std::string table(const std::vector<std::string>& headings,
                  const std::vector<std::vector<std::string>>& rows) {
  const auto line = [](std::string_view tag, const std::vector<std::string>& cells) {
    std::string text = "<tr>";
    for (const std::string& cell : cells) text += fmt::format("<{0}>{1}</{0}>", tag, escaped(cell));
    return text + "</tr>\n";
  };
  std::string text = "<table>" + line("th", headings);
  for (const std::vector<std::string>& row : rows) text += line("td", row);
  return text + "</table>\n";
}

std::string plot(const Histogram& histogram) {
  constexpr int bar = 12, top = 16, height = 100, left = 16, ticks = 4;
  const std::size_t most = std::ranges::max(histogram.counts);
  if (most == 0) return {};
  const int width = bar * static_cast<int>(histogram.counts.size());
  std::string shapes =
      fmt::format(R"(<line x1="{0}" x2="{1}" y1="{2}" y2="{2}"/><text x="{0}" y="11">{3}</text>)", left,
                  left + width, top, most);
  for (std::size_t i = 0; i < histogram.counts.size(); ++i) {
    const std::size_t count = histogram.counts.at(i);
    const std::size_t tall = (count * height + most - 1) / most;
    shapes += fmt::format(R"(<rect x="{}" y="{}" width="{}" height="{}"><title>{}</title></rect>)",
                          left + i * bar, top + height - tall, bar - 1, tall, count);
  }
  for (int i = 0; i <= ticks; ++i) {
    const float value = std::lerp(histogram.low, histogram.high, static_cast<float>(i) / ticks);
    shapes += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{:g}</text>)", left + i * width / ticks,
                          top + height + 14, histogram.doubles ? std::exp2(value) : value);
  }
  return fmt::format(
      R"(<figure><figcaption>{0}</figcaption><svg viewBox="0 0 {1} {2}" role="img" aria-label="{0}">{3}</svg></figure>)",
      histogram.title, width + 2 * left, top + height + 20, shapes);
}

std::string image(ByteView jpeg, std::string_view description) {
  return fmt::format(R"(<img alt="{}" src="data:image/jpeg;base64,{}">)", escaped(description),
                     to_base64(text_of(jpeg)));
}

std::string page(std::string_view title, std::string_view body, bool is_complete) {
  return fmt::format(R"({3}<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}</style>
<h1>{0}</h1>
{2}</html>
)",
                     escaped(title), style, body, is_complete ? "<!doctype html>\n" : incomplete_page_start);
}

}  // namespace facemill::report
