#include "oracle/cli/flags/prompt_flags.hpp"

#include <algorithm>

#include "oracle/cli/flags/input_flags.hpp"
#include "oracle/quality/chat_template.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/json.hpp"
#include "reference/text/documents.hpp"
#include "reference/text/unicode.hpp"

namespace scissorhands {
namespace {

std::string flag_of_prompt(const Invocation& call) {
  std::string given;
  for (const std::string option : {"prompt", "prompt-file", "messages", "tokens"}) {
    if (!call.has(option)) continue;
    if (!given.empty()) throw InputError("{} and --{}: give one or the other", given, option);
    given = "--" + option;
  }
  if (given.empty())
    throw InputError("--prompt: is missing; give it, or --prompt-file, --messages or --tokens");
  return given;
}

std::string read_prompt_file(const Invocation& call) {
  const std::string& path = call.text("prompt-file");
  std::string text = read_text(path, text_mode(call));
  if (text.empty()) throw InputError("{}: is empty; give some text", path);
  return text;
}

/// A template prints nothing for a key that is missing, so a misspelt one would go unnoticed.
void require_messages(const JsonValue& messages) {
  if (messages.elements().empty()) messages.refuse("has no message");
  for (const JsonValue& message : messages.elements()) {
    message["role"].string();
    if (!message["content"] && !message["tool_calls"]) message.refuse("has no content");
  }
}

}  // namespace

Options prompt_options() {
  return {{"prompt", "TEXT", "the text to continue"},
          {"prompt-file", "FILE", "the same, from a file"},
          {"raw", "", "keep that file's byte-order mark and line ends"},
          {"chat", "", "make the prompt a user's message, in the model's chat template"},
          {"system", "TEXT", "with --chat, a system message before it"},
          {"messages", "FILE", "a whole conversation as JSON, for the chat template"},
          {"tokens", "FILE", "the prompt as token ids, to which nothing is added"}};
}

PromptSource::PromptSource(Invocation& call) : call_(call), flag_(flag_of_prompt(call)) {
  if (call.has("chat") && call.has("tokens"))
    throw InputError("--chat: does not go with --tokens, which are used as they are");
  if (call.has("system") && call.has("messages"))
    throw InputError("--system: does not go with --messages; put it first in that file");
  if (call.has("system") && !call.has("chat")) throw InputError("--system: needs --chat");
  for (const std::string option : {"prompt", "system"}) {
    if (call.has(option)) require_utf8(call.text(option), "--" + option);
  }
  if (call.has("prompt-file")) {
    text_ = read_prompt_file(call);
    return;
  }
  call.warn_if_given("raw", "there is no --prompt-file");
  if (call.has("prompt")) text_ = call.text("prompt");
  if (!call.has("messages")) return;

  const std::string& path = call.text("messages");
  text_ = read_text(path);
  const JsonValue chat = JsonValue::parse(text_, path);
  require_messages(chat.is_array() ? chat : chat["messages"]);
  if (chat.is_array()) {
    text_ = fmt::format(R"({{"messages": {}}})", text_);
    return;
  }
  has_tools_ = static_cast<bool>(chat["tools"]);
  if (const JsonValue asks = chat["add_generation_prompt"]; asks.is_string())
    asks.refuse("must be true or false, without quotes");
  for (const auto& [key, value] : chat.members()) {
    if (std::ranges::count(kChatKeys, key) == 0)
      call.note(fmt::format("warning: {} is not used", value.where()));
  }
}

PromptSource::Encoded PromptSource::encode(const ModelFiles& files, Index vocabulary) const {
  if (call_.has("tokens")) return read_ids(files, vocabulary);
  Tokenizer tokenizer = load_tokenizer(files);
  const std::string text = is_chat() ? apply_template(files) : text_;
  std::vector<Token> ids = is_chat() ? tokenizer.encode(text) : tokenizer.encode_document(text);
  if (is_chat() && ids.empty())
    throw InputError("{}: its chat template makes no text of these messages", files.name());
  return {std::move(ids), text, std::move(tokenizer)};
}

PromptSource::Encoded PromptSource::read_ids(const ModelFiles& files, Index vocabulary) const {
  const std::string& path = call_.text("tokens");
  Encoded prompt{read_token_file(path, vocabulary)};
  if (prompt.ids.empty()) throw InputError("{}: has no token ids", path);
  try {
    prompt.tokenizer = load_tokenizer(files);
  } catch (const InputError& error) {
    call_.note(fmt::format(
        "warning: ids take the place of text, since the model has no usable tokenizer ({})",
        error.what()));
    return prompt;
  }
  TextStream stream;
  prompt.text = stream.push(prompt.tokenizer->decode_from_start(prompt.ids));
  *prompt.text += stream.finish();
  return prompt;
}

std::string PromptSource::apply_template(const ModelFiles& files) const {
  const ChatTemplate chat(files);
  if (call_.has("messages")) return chat.prompt_of_json(text_, has_tools_);
  Conversation conversation;
  if (call_.has("system")) conversation.push_back({"system", call_.text("system")});
  conversation.push_back({"user", text_});
  return chat.prompt(conversation);
}

}  // namespace scissorhands
