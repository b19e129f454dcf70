"""Draws the chart of docs/performance.md."""

LEFT, LONGEST, ROW = 150, 420, 30


def bar_chart(title: str, bars: dict[str, float]) -> str:
    """SVG, with facemill's own bars in colour."""
    width, height = LEFT + LONGEST + 70, ROW * (len(bars) + 1) + 12
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"',
        ' font-family="sans-serif">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        f'<text x="{LEFT}" y="21" font-size="14" font-weight="bold">{title}</text>',
    ]
    for row, (label, value) in enumerate(bars.items(), 1):
        top, length = ROW * row + 4, round(LONGEST * value / max(bars.values()))
        colour = "#1f6feb" if label.startswith("facemill") else "#a8b0b9"
        parts += [
            f'<text x="{LEFT - 8}" y="{top + 16}" font-size="13" text-anchor="end">{label}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{length}" height="22" fill="{colour}"/>',
            f'<text x="{LEFT + length + 6}" y="{top + 16}" font-size="13">{value:,.0f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
