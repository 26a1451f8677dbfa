#include "reference/text/special_tokens.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace scissorhands {
namespace {

/// Tokens that are new to the vocabulary get their ids in this order.
constexpr std::array<std::string_view, 7> kTokenRoles{
    "bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"};

/// A token is given as its text, or as an object with flags.
AddedToken read_added_token(const JsonValue& entry, bool special) {
  if (!entry.is_object()) return {.content = entry.string(), .normalized = !special};
  return {.content = entry["content"].string(),
          .strips_left = entry["lstrip"].boolean_or(false),
          .strips_right = entry["rstrip"].boolean_or(false),
          .single_word = entry["single_word"].boolean_or(false),
          .normalized =
              entry["normalized"].boolean_or(!special && !entry["special"].boolean_or(false))};
}

/// Gives ids as the library does, whatever a file says: the one in the vocabulary, or else the
/// next.
class AddedVocabulary {
 public:
  explicit AddedVocabulary(const Bpe& bpe) : bpe_(bpe), next_(static_cast<Token>(bpe.size())) {}

  bool contains(const std::string& content) const { return places_.contains(content); }
  Token id(const std::string& content) const { return tokens_[places_.at(content)].id; }
  const std::vector<AddedToken>& tokens() const { return tokens_; }

  /// A token that is there already keeps its id and takes the new flags.
  void add(AddedToken token) {
    if (token.content.empty()) return;
    if (contains(token.content)) {
      token.id = id(token.content);
      tokens_[places_.at(token.content)] = token;
      return;
    }
    token.id = bpe_.find(token.content).value_or(next_);
    next_ = std::max(next_, token.id + 1);
    places_[token.content] = tokens_.size();
    tokens_.push_back(std::move(token));
  }

 private:
  const Bpe& bpe_;
  Token next_;
  std::vector<AddedToken> tokens_;
  std::map<std::string, std::size_t> places_;
};

/// The special tokens that the files name. A later file overrules an earlier one.
class NamedTokens {
 public:
  void read(const JsonValue& file) {
    for (const auto& [key, value] : file.members()) {
      const bool is_token = value.is_object() || (value.is_string() && !key.starts_with("add_"));
      if (key.ends_with("_token") && is_token) {
        by_role_.insert_or_assign(key, read_added_token(value, true));
      } else if (!value) {
        by_role_.erase(key);
      }
    }
    const JsonValue extra = file["extra_special_tokens"];
    if (extra.is_object()) {
      for (const auto& [key, value] : extra.members())
        by_role_.insert_or_assign(key, read_added_token(value, true));
    }
    // The older name counts only where the newer one has not been given.
    const bool has_extra = file.contains("extra_special_tokens") || has_list_;
    const JsonValue list = has_extra ? extra : file["additional_special_tokens"];
    if (!list.is_array()) return;
    has_list_ = true;
    for (const JsonValue& entry : list.elements()) listed_.push_back(read_added_token(entry, true));
  }

  const AddedToken* find(std::string_view role) const {
    const auto found = by_role_.find(role);
    return found == by_role_.end() ? nullptr : &found->second;
  }

  /// Those without a role.
  const std::vector<AddedToken>& listed() const { return listed_; }

  std::vector<AddedToken> all() const {
    std::vector<AddedToken> tokens;
    for (const std::string_view role : kTokenRoles) {
      if (const AddedToken* token = find(role)) tokens.push_back(*token);
    }
    for (const auto& [role, token] : by_role_) {
      if (std::ranges::count(kTokenRoles, role) == 0) tokens.push_back(token);
    }
    tokens.insert(tokens.end(), listed_.begin(), listed_.end());
    return tokens;
  }

 private:
  std::map<std::string, AddedToken, std::less<>> by_role_;
  std::vector<AddedToken> listed_;
  bool has_list_ = false;
};

using TokensById = std::map<Index, AddedToken>;

/// Reads the two files from before tokenizer_config.json had added_tokens_decoder.
TokensById read_older_token_files(const ModelFiles& files, NamedTokens& named) {
  // A token that only the list in special_tokens_map.json names is still normalised.
  std::set<std::string> special;
  for (const AddedToken& token : named.listed()) special.insert(token.content);
  if (const auto path = files.find("special_tokens_map.json")) named.read(JsonValue::read(*path));
  for (const std::string_view role : kTokenRoles) {
    if (const AddedToken* token = named.find(role)) special.insert(token->content);
  }
  TokensById added;
  if (const auto path = files.find("added_tokens.json")) {
    for (const auto& [content, id] : JsonValue::read(*path).members())
      added[id.integer(0)] = {.content = content, .normalized = !special.contains(content)};
  }
  return added;
}

}  // namespace

GatheredTokens gather_added_tokens(const ModelFiles& files, const JsonValue& settings,
                                   const std::optional<JsonValue>& whole,
                                   const TokenizerClass& tokenizer_class, const Bpe& bpe) {
  const std::vector<JsonValue> in_whole = whole && (*whole)["added_tokens"]
                                              ? (*whole)["added_tokens"].elements()
                                              : std::vector<JsonValue>{};
  NamedTokens named;
  named.read(tokenizer_class.special_tokens);
  named.read(settings);
  TokensById listed;
  if (const JsonValue by_id = settings["added_tokens_decoder"]) {
    for (const auto& [id, entry] : by_id.members())
      listed[parse_integer(id, entry.where(), 0)] = read_added_token(entry, false);
  } else {
    listed = read_older_token_files(files, named);
    for (const JsonValue& entry : in_whole)
      listed[entry["id"].integer(0)] = read_added_token(entry, false);
  }

  AddedVocabulary vocabulary(bpe);
  if (!tokenizer_class.stages) {
    for (const JsonValue& entry : in_whole) vocabulary.add(read_added_token(entry, false));
  }
  for (const auto& [id, token] : listed) vocabulary.add(token);
  for (const AddedToken& token : named.all()) {
    if (tokenizer_class.resets_special_tokens) {
      vocabulary.add({.content = token.content});
    } else if (!vocabulary.contains(token.content)) {
      vocabulary.add(token);
    }
  }
  const AddedToken* bos = named.find("bos_token");
  const bool has_bos = bos != nullptr && vocabulary.contains(bos->content);
  return {vocabulary.tokens(), has_bos ? std::optional(vocabulary.id(bos->content)) : std::nullopt};
}

}  // namespace scissorhands
