#include "oracle/quality/chat_template.hpp"

#include "oracle/host/filter.hpp"
#include "oracle/host/installation.hpp"
#include "oracle/host/python.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/json.hpp"
#include "reference/base/json_writer.hpp"
#include "reference/base/lists.hpp"
#include "reference/text/tokenizer_classes.hpp"

namespace scissorhands {
namespace {

using TextsByName = std::map<std::string, std::string>;

constexpr std::chrono::seconds kTimeToRender{120};

/// A token is a string, or an object with its `content`. Null takes it away.
void read_named_tokens(const JsonValue& file, TextsByName& tokens) {
  const auto read = [&](const std::string& name, const JsonValue& value) {
    if (!value) tokens.erase(name);
    if (value.is_string()) tokens[name] = value.string();
    if (value.is_object()) tokens[name] = value["content"].string();
  };
  for (const auto& [key, value] : file.members()) {
    if (key.ends_with("_token")) read(key, value);
    if (key != "extra_special_tokens" || !value.is_object()) continue;
    for (const auto& [name, token] : value.members()) read(name, token);
  }
}

TextsByName read_templates(const JsonValue& entry) {
  if (!entry) return {};
  if (!entry.is_array()) return {{"default", entry.string()}};
  TextsByName templates;
  for (const JsonValue& named : entry.elements())
    templates[named["name"].string()] = named["template"].string();
  return templates;
}

std::string chat_of(const Conversation& conversation, bool asks_for_reply) {
  const auto of_message = [](const ChatMessage& message) {
    return JsonMembers{{"role", message.role}, {"content", message.content}};
  };
  return Json::object({{"messages", objects_of(conversation, of_message)},
                       {"add_generation_prompt", asks_for_reply}})
      .compact_text();
}

/// The answer of render_chat.py, from the first Python that has Jinja2.
JsonValue ask_jinja(const Json& request, const std::string& source) {
  std::string reasons;
  for (const std::string& python : pythons_to_try()) {
    Filtered filtered;
    try {
      filtered = run_filter({python, library_file("render_chat.py")}, request.compact_text(),
                            kTimeToRender);
    } catch (const Unavailable& error) {
      reasons += fmt::format("{}; ", error.what());
      continue;
    }
    if (filtered.end.starts_with("was killed")) {
      throw InputError("{}: the chat template ran out of memory, or of its {} seconds", source,
                       kTimeToRender.count());
    }
    if (!filtered.end.empty()) {
      reasons += fmt::format("{} {}; ", python, filtered.end);
      continue;
    }
    JsonValue answer = JsonValue::parse(filtered.output, "the output of " + python);
    if (!answer["missing"]) return answer;
    reasons += fmt::format("{}: {}; ", python, answer["missing"].string());
  }
  throw Unavailable(
      "a chat template needs Python with Jinja2 3.1 or later. {}install it with pip install "
      "jinja2 or apt install python3-jinja2, or name another Python in SCISSORHANDS_PYTHON",
      reasons);
}

}  // namespace

ChatTemplate::ChatTemplate(const ModelFiles& files) {
  const auto config_path = files.find("tokenizer_config.json");
  const JsonValue config =
      config_path ? JsonValue::read(*config_path) : JsonValue::parse("{}", files.name());
  if (const auto file = files.find("chat_template.jinja")) {
    source_ = file->string();
    templates_["default"] = read_text(*file);
    if (trim(templates_["default"]).empty())
      throw InputError("{}: is empty; write or download it again", source_);
  } else {
    source_ = config["chat_template"].where();
    templates_ = read_templates(config["chat_template"]);
  }
  if (templates_.empty()) {
    throw InputError(
        "{}: has no chat template, in chat_template.jinja or tokenizer_config.json; use a model "
        "that was tuned for chat, or a plain prompt",
        files.name());
  }
  const JsonValue model = JsonValue::read(files.require("config.json"));
  read_named_tokens(default_special_tokens(model, config), special_tokens_);
  read_named_tokens(config, special_tokens_);
  // As in transformers, the older file counts only beside a config of the older kind.
  if (config.contains("added_tokens_decoder")) return;
  if (const auto older = files.find("special_tokens_map.json"))
    read_named_tokens(JsonValue::read(*older), special_tokens_);
}

std::string ChatTemplate::prompt(const Conversation& conversation) const {
  return prompt_of_json(chat_of(conversation, true), false);
}

std::string ChatTemplate::prompt_of_json(const std::string& chat, bool has_tools) const {
  return render({chat}, has_tools && templates_.contains("tool_use") ? "tool_use" : "default")[0];
}

std::vector<std::string> ChatTemplate::up_to_replies(
    std::vector<Conversation> conversations) const {
  const std::string mark = "TheReplyBeginsHere";
  std::vector<std::string> chats;
  for (Conversation& conversation : conversations) {
    conversation.push_back({"assistant", mark});
    chats.push_back(chat_of(conversation, false));
  }
  std::vector<std::string> texts = render(chats, "default");
  for (std::string& text : texts) {
    const std::size_t reply = text.rfind(mark);
    if (reply == std::string::npos)
      throw InputError("{}: the chat template leaves out the assistant's reply", source_);
    text.resize(reply);
  }
  return texts;
}

std::vector<std::string> ChatTemplate::render(const std::vector<std::string>& chats,
                                              const std::string& name) const {
  if (!templates_.contains(name))
    throw InputError("{}: none of its templates is named {}", source_, quote(name));
  const JsonValue answer = ask_jinja(
      Json::object({{"template", templates_.at(name)},
                    {"tokens", Json::object({special_tokens_.begin(), special_tokens_.end()})},
                    {"chats", Json::array({chats.begin(), chats.end()})}}),
      source_);
  if (answer["error"])
    throw InputError("{}: the chat template failed: {}", source_, answer["error"].string());
  return map_each(answer["texts"].elements(), &JsonValue::string);
}

}  // namespace scissorhands
