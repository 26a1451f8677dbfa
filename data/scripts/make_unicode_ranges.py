"""Write reference/text/unicode_ranges.hpp: where `tokenizers` knows another Unicode than we do."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import unicodedata2
from tokenizers import normalizers

OUTPUT = Path(__file__).resolve().parents[2] / "reference" / "text" / "unicode_ranges.hpp"
CHARACTERS = [chr(code) for code in itertools.chain(range(0xD800), range(0xE000, 0x110000))]
RANGES_ON_A_LINE = 4

HEADER = """\
// Where the tokenizers library knows another version of Unicode than utf8proc does.
// Written by data/scripts/make_unicode_ranges.py.
#pragma once

#include <array>

namespace scissorhands {

struct CodeRange {
  char32_t first, last;
};

// clang-format off
"""
FOOTER = """\
// clang-format on

}  // namespace scissorhands
"""


def not_normalised() -> set[str]:
    """What the library neither reorders nor decomposes, and what such characters compose from."""
    decomposer = normalizers.NFD()
    found = set()
    for c in CHARACTERS:
        probe = f"\u0345{c}\u0334"  # the highest and the lowest combining class
        if decomposer.normalize_str(probe) != unicodedata2.normalize("NFD", probe):
            found |= {c, unicodedata2.normalize("NFD", c)[0]}
    assert all(decomposer.normalize_str(c) == c for c in found)
    return found


def table(name: str, comment: str, characters: Iterable[str]) -> str:
    codes = enumerate(sorted(map(ord, characters)))
    runs = [list(run) for _, run in itertools.groupby(codes, lambda pair: pair[1] - pair[0])]
    ranges = [f"{{0x{run[0][1]:05X}, 0x{run[-1][1]:05X}}}," for run in runs]
    starts = range(0, len(ranges), RANGES_ON_A_LINE)
    body = "".join(f"    {' '.join(ranges[i : i + RANGES_ON_A_LINE])}\n" for i in starts)
    declaration = f"inline constexpr std::array<CodeRange, {len(ranges)}> {name}"
    return f"/// {comment}\n{declaration}{{{{\n{body}}}}};\n"


def main() -> None:
    newest = unicodedata2.unidata_version
    comment = f"Its NFC leaves these alone, and that of Unicode {newest} does not."
    ranges = table("kNotNormalised", comment, not_normalised())
    OUTPUT.write_text(HEADER + ranges + FOOTER, encoding="ascii")


if __name__ == "__main__":
    main()
