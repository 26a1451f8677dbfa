#include "reference/text/bpe.hpp"

#include <queue>
#include <utility>

#include "reference/base/errors.hpp"
#include "reference/base/parse.hpp"
#include "reference/text/unicode.hpp"

namespace scissorhands {
namespace {

constexpr Token kNoToken = -1;

std::uint64_t pair_key(Token left, Token right) {
  return std::uint64_t{static_cast<std::uint32_t>(left)} << 32 | static_cast<std::uint32_t>(right);
}

}  // namespace

void Bpe::add_token(const std::string& spelling, Token id) {
  ids_[spelling] = id;
  spellings_[id] = spelling;
}

bool Bpe::add_merge(const std::string& left, const std::string& right) {
  const auto first = find(left);
  const auto second = find(right);
  const auto joined = find(left + right);
  if (!first || !second || !joined) return false;
  merges_[pair_key(*first, *second)] = {next_rank_++, *joined};
  return true;
}

std::optional<Token> Bpe::find(std::string_view spelling) const {
  const auto found = ids_.find(std::string(spelling));
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

std::string_view Bpe::spelling(Token id) const {
  const auto found = spellings_.find(id);
  return found == spellings_.end() ? std::string_view() : found->second;
}

const Bpe::Merge* Bpe::find_merge(Token left, Token right) const {
  const auto found = merges_.find(pair_key(left, right));
  return found == merges_.end() ? nullptr : &found->second;
}

/// Appends a token for each byte, or nothing at all if one of them has no token.
bool Bpe::append_byte_tokens(std::string_view character, std::vector<Token>& ids) const {
  const std::size_t before = ids.size();
  for (const unsigned char byte : character) {
    const auto id = find(fmt::format("<0x{:02X}>", byte));
    if (!id) {
      ids.resize(before);
      return false;
    }
    ids.push_back(*id);
  }
  return true;
}

/// The tokens of a word before any merge.
std::vector<Token> Bpe::character_tokens(std::string_view word) const {
  std::vector<Token> ids;
  // As in the library, an unknown token waits for the next character that has a token of its own,
  // so the tokens of bytes overtake it.
  Token waiting = kNoToken;
  const auto release = [&] {
    if (waiting != kNoToken) ids.push_back(std::exchange(waiting, kNoToken));
  };
  while (!word.empty()) {
    const std::string_view character = first_character(word);
    word.remove_prefix(character.size());
    if (const auto id = find(character)) {
      release();
      ids.push_back(*id);
    } else if (!(options_.byte_fallback && append_byte_tokens(character, ids)) &&
               options_.unknown) {
      if (!options_.fuse_unknown) release();
      waiting = find(*options_.unknown).value_or(kNoToken);
      if (waiting == kNoToken) {
        throw InputError(
            "the tokenizer has no token for {}, and its unk_token {} is no token either",
            quote(character), quote(*options_.unknown));
      }
    }
  }
  release();
  return ids;
}

void Bpe::encode(std::string_view word, std::vector<Token>& ids) const {
  if (const auto whole = options_.whole_words_first ? find(word) : std::nullopt) {
    ids.push_back(*whole);
    return;
  }
  // A linked list of symbols and a queue of (rank, left symbol), so a long word costs n log n.
  struct Symbol {
    Token id;
    Index previous, next;
  };
  std::vector<Symbol> symbols;
  for (const Token id : character_tokens(word)) {
    const Index place = std::ssize(symbols);
    symbols.push_back({id, place - 1, place + 1});
  }
  const Index end = std::ssize(symbols);
  const auto merge_at = [&](Index left) -> const Merge* {
    if (left < 0 || symbols[left].next == end) return nullptr;
    return find_merge(symbols[left].id, symbols[symbols[left].next].id);
  };
  using Candidate = std::pair<Index, Index>;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
  const auto offer = [&](Index left) {
    if (const Merge* merge = merge_at(left)) queue.emplace(merge->rank, left);
  };

  for (Index left = 0; left < end; ++left) offer(left);
  while (!queue.empty()) {
    const auto [rank, left] = queue.top();
    queue.pop();
    const Merge* merge = merge_at(left);
    if (merge == nullptr || merge->rank != rank) continue;  // overtaken by another merge
    Symbol& absorbed = symbols[symbols[left].next];
    symbols[left] = {merge->result, symbols[left].previous, absorbed.next};
    if (absorbed.next != end) symbols[absorbed.next].previous = left;
    absorbed.id = kNoToken;
    offer(symbols[left].previous);
    offer(left);
  }
  for (Index at = 0; at != end; at = symbols[at].next) ids.push_back(symbols[at].id);
}

}  // namespace scissorhands
