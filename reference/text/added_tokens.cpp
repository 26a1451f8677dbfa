#include "reference/text/added_tokens.hpp"

#include <algorithm>

#include "reference/text/pattern.hpp"
#include "reference/text/unicode.hpp"

namespace scissorhands {
namespace {

bool touches_a_word(std::string_view before, std::string_view after) {
  static const Pattern word(R"([\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}])", "single_word");
  return word.occurs_in(last_character(before)) || word.occurs_in(first_character(after));
}

}  // namespace

AddedTokenFinder::AddedTokenFinder(std::vector<AddedToken> tokens) {
  std::ranges::stable_sort(tokens, std::greater{},
                           [](const AddedToken& token) { return token.content.size(); });
  for (AddedToken& token : tokens) {
    if (token.content.empty()) continue;
    const unsigned char first = token.content.front();
    by_first_byte_[first].push_back(std::move(token));
  }
}

std::vector<Segment> AddedTokenFinder::split(std::string_view text) const {
  std::vector<Segment> segments;
  std::size_t done = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view before = text.substr(0, at);
    const std::string_view rest = text.substr(at);
    const auto& candidates = by_first_byte_[static_cast<unsigned char>(rest.front())];
    const auto token = std::ranges::find_if(
        candidates, [&](const AddedToken& one) { return rest.starts_with(one.content); });
    if (token == candidates.end()) {
      ++at;
      continue;
    }
    // The search goes on right after the token, even within white space that it swallows.
    at += token->content.size();
    const std::string_view after = text.substr(at);
    if (token->single_word && touches_a_word(before, after)) continue;
    std::string_view between = before.substr(std::min(done, before.size()));
    if (token->strips_left) between = strip_trailing_space(between);
    if (!between.empty()) segments.push_back({between, std::nullopt});
    segments.push_back({{}, token->id});
    done = text.size() - (token->strips_right ? strip_leading_space(after) : after).size();
  }
  if (done < text.size()) segments.push_back({text.substr(done), std::nullopt});
  return segments;
}

}  // namespace scissorhands
