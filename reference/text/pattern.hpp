// A pattern of a tokenizer, on Oniguruma, which the tokenizers library uses too.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace scissorhands {

/// What becomes of a match when a text is split. The order is that of the names in files.
enum class Delimiter { kRemoved, kIsolated, kMergedWithPrevious, kMergedWithNext, kContiguous };

/// All texts are valid UTF-8.
class Pattern {
 public:
  enum class Syntax { kRegex, kLiteral };

  /// `source` names the pattern in errors.
  Pattern(const std::string& expression, const std::string& source, Syntax syntax = Syntax::kRegex);

  bool occurs_in(std::string_view text) const;
  std::string replace(std::string_view text, std::string_view replacement) const;
  /// No piece is empty. With `invert`, the delimiters are the stretches between the matches.
  std::vector<std::string_view> split(std::string_view text,
                                      Delimiter delimiter = Delimiter::kIsolated,
                                      bool invert = false) const;

 private:
  struct Compiled;
  struct Stretch {
    std::string_view text;
    bool is_match;
  };
  std::vector<Stretch> stretches(std::string_view text) const;

  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace scissorhands
