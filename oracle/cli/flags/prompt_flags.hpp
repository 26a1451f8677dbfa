// The flags that give generate its prompt.
#pragma once

#include "oracle/cli/command.hpp"
#include "reference/text/tokenizer.hpp"

namespace scissorhands {

Options prompt_options();

/// A prompt as the user gave it, which is read and checked before any model is opened.
class PromptSource {
 public:
  explicit PromptSource(Invocation& call);

  struct Encoded {
    std::vector<Token> ids;
    std::optional<std::string> text;     ///< with the chat template applied
    std::optional<Tokenizer> tokenizer;  ///< ids can do without one, and then have no text
  };
  Encoded encode(const ModelFiles& files, Index vocabulary) const;

  bool is_chat() const { return call_.has("chat") || call_.has("messages"); }
  /// The flag that gave it, with its dashes.
  const std::string& flag() const { return flag_; }

 private:
  Encoded read_ids(const ModelFiles& files, Index vocabulary) const;
  std::string apply_template(const ModelFiles& files) const;

  Invocation& call_;
  std::string flag_;
  std::string text_;  // or for --messages, the JSON of an object
  bool has_tools_ = false;
};

}  // namespace scissorhands
