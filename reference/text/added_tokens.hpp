// The tokens that are found in a text as they are spelt, before anything is split.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reference/base/types.hpp"

namespace scissorhands {

struct AddedToken {
  std::string content;
  bool strips_left = false;  ///< swallows the white space before it
  bool strips_right = false;
  bool single_word = false;  ///< is not found next to a letter, a digit or '_'
  bool normalized = false;   ///< is found after normalisation, and after the other added tokens
  Token id = 0;
};

/// An added token, or a stretch of text between them.
struct Segment {
  std::string_view text;
  std::optional<Token> id;
};

class AddedTokenFinder {
 public:
  explicit AddedTokenFinder(std::vector<AddedToken> tokens = {});

  /// Of tokens that overlap, the first wins, and then the longest. No stretch is empty.
  std::vector<Segment> split(std::string_view text) const;

 private:
  std::array<std::vector<AddedToken>, 256> by_first_byte_;  // each has its longest first
};

}  // namespace scissorhands
