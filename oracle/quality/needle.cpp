#include "oracle/quality/needle.hpp"

#include <algorithm>
#include <cmath>

#include "oracle/quality/sweep.hpp"
#include "reference/base/errors.hpp"
#include "reference/base/lists.hpp"
#include "reference/base/parse.hpp"
#include "reference/base/random.hpp"

namespace scissorhands {
namespace {

constexpr std::string_view kDigits = "0123456789";
// Without its last two words, a small model that knows the passkey often goes on to describe it.
constexpr std::string_view kReplyOpening = "The passkey is the number";

/// The words of a story with no digit in it. A longer story begins with a shorter one.
std::vector<std::string> story_of(Index words, std::uint64_t seed) {
  using Phrases = std::array<std::string_view, 8>;
  constexpr std::array kPartsOfSentence{
      Phrases{"The baker", "A neighbour", "The old ferryman", "Her cousin", "The teacher",
              "A tired traveller", "The gardener", "His sister"},
      Phrases{"mended a basket", "read the newspaper", "waited for the rain", "painted a fence",
              "carried some apples", "hummed a tune", "fed the hens", "swept the steps"},
      Phrases{"by the river.", "before breakfast.", "behind the mill.", "in the orchard.",
              "after the market.", "near the bridge.", "all afternoon.", "at the harbour."}};
  Random random{seed};
  std::vector<std::string> story;
  while (std::ssize(story) < words) {
    for (const Phrases& phrases : kPartsOfSentence) {
      std::ranges::move(split(phrases[random.below(std::ssize(phrases))], " "),
                        std::back_inserter(story));
    }
  }
  story.resize(words);
  if (words > 0 && !story.back().ends_with('.')) story.back() += '.';
  return story;
}

/// The passkey stands between the two sentences that are nearest to `depth`.
std::string question_of(std::vector<std::string> story, const std::string& passkey, double depth) {
  const double wanted = depth * static_cast<double>(story.size());
  const auto distance = [&](Index place) { return std::abs(static_cast<double>(place) - wanted); };
  Index nearest = 0;
  for (Index place = 1; place <= std::ssize(story); ++place) {
    if (story[place - 1].ends_with('.') && distance(place) < distance(nearest)) nearest = place;
  }
  story.insert(story.begin() + nearest,
               fmt::format("The passkey is the number {0}. Keep {0} in mind.", passkey));
  std::string text = "Somewhere in this story is a passkey. You will be asked for it.\n\n";
  for (const std::string& word : story) text += word + ' ';
  text.pop_back();
  return text + "\n\nQuestion: Which number is the passkey?";
}

std::vector<Needle> needles_in(Index words, const Tokenizer& tokenizer,
                               const NeedleRequest& request) {
  const std::vector<std::string> story = story_of(words, request.seed);
  std::vector<Needle> needles(request.count);
  std::vector<std::string> texts;
  for (Index i = 0; i < request.count; ++i) {
    Random random{request.seed, static_cast<std::uint64_t>(i)};
    needles[i].passkey = std::to_string(10'000 + random.below(90'000));
    texts.push_back(question_of(story, needles[i].passkey, needle_depth(i, request.count)));
  }
  if (request.chat != nullptr) {
    texts = request.chat->up_to_replies(
        map_each(texts, [](const std::string& text) { return Conversation{{"user", text}}; }));
  }
  for (Index i = 0; i < request.count; ++i) {
    needles[i].prompt =
        request.chat != nullptr
            ? tokenizer.encode(fmt::format("{}{}", texts[i], kReplyOpening))
            : tokenizer.encode_document(fmt::format("{}\nAnswer: {}", texts[i], kReplyOpening));
  }
  return needles;
}

}  // namespace

std::vector<Needle> make_needles(const Tokenizer& tokenizer, const NeedleRequest& request) {
  const Index room = request.context - kReplyRoom;
  // A word is at least a token, so the story starts too long. It is cut in proportion until the
  // longest prompt fits.
  for (Index words = request.context;;) {
    std::vector<Needle> needles = needles_in(words, tokenizer, request);
    Index longest = 0;
    for (const Needle& needle : needles) longest = std::max(longest, std::ssize(needle.prompt));
    if (longest <= room) return needles;
    if (words == 0) {
      throw InputError("--context: is {}, but the passkey, the question and a reply alone take {}",
                       request.context, longest + kReplyRoom);
    }
    words = std::clamp<Index>(words * room / longest, 0, words - 1);
  }
}

std::string_view answer_in(std::string_view reply) {
  reply.remove_prefix(std::min(reply.find_first_of(kDigits), reply.size()));
  return reply.substr(0, reply.find_first_not_of(kDigits));
}

}  // namespace scissorhands
