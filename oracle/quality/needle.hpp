// The questions of the task needle: a passkey hidden in a story, and asked for at its end.
#pragma once

#include "oracle/quality/chat_template.hpp"
#include "reference/text/tokenizer.hpp"

namespace scissorhands {

/// Tokens that the context leaves for a reply: a space, five digits, what ends them, and a spare.
inline constexpr Index kReplyRoom = 8;

struct Needle {
  std::vector<Token> prompt;  ///< it ends where the passkey is to be said
  std::string passkey;
};

struct NeedleRequest {
  Index count = 0;
  Index context = 0;  ///< for a prompt and its reply
  std::uint64_t seed = 0;
  const ChatTemplate* chat = nullptr;
};

/// In order of depth, which is needle_depth's. Throws InputError if the context is too short.
std::vector<Needle> make_needles(const Tokenizer& tokenizer, const NeedleRequest& request);

/// A reply's answer is its first run of digits.
std::string_view answer_in(std::string_view reply);

}  // namespace scissorhands
