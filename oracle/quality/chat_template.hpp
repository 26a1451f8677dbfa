// A model's own chat template, which Jinja2 renders in a child Python.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "reference/checkpoint/model_files.hpp"

namespace scissorhands {

struct ChatMessage {
  std::string role, content;
};
using Conversation = std::vector<ChatMessage>;

/// Its texts have every special token that the model expects, so they are encoded with none added.
/// Rendering throws InputError if the template fails or refuses, and Unavailable without Jinja2.
class ChatTemplate {
 public:
  /// From chat_template.jinja, or else tokenizer_config.json. Throws InputError if there is none.
  explicit ChatTemplate(const ModelFiles& files);

  /// The prompt that asks for the assistant's next turn.
  std::string prompt(const Conversation& conversation) const;
  /// The same for JSON text: an object with `messages`, and perhaps the other keys of kChatKeys.
  /// It stays text because a template prints a tool's keys in the order in which they were given.
  std::string prompt_of_json(const std::string& chat, bool has_tools) const;

  /// Each conversation and then the assistant's turn, up to where its words begin. Unlike a prompt,
  /// that has whatever the template puts before a reply, such as a space or an empty thought.
  std::vector<std::string> up_to_replies(std::vector<Conversation> conversations) const;

 private:
  std::vector<std::string> render(const std::vector<std::string>& chats,
                                  const std::string& name) const;

  std::string source_;                            // for messages
  std::map<std::string, std::string> templates_;  // by name
  std::map<std::string, std::string> special_tokens_;
};

inline constexpr std::array<std::string_view, 5> kChatKeys{
    "messages", "tools", "documents", "add_generation_prompt", "chat_template_kwargs"};

}  // namespace scissorhands
