#include "oracle/quality/corpus.hpp"

#include <algorithm>
#include <limits>

#include "reference/base/errors.hpp"
#include "reference/text/tokenizer.hpp"

namespace scissorhands {

std::vector<Document> read_corpus(const CorpusRequest& request, const ModelFiles& files,
                                  Index vocabulary) {
  std::vector<Document> documents;
  Index room = request.max_tokens.value_or(std::numeric_limits<Index>::max());
  Index longest = 0;
  const auto add = [&](Document document) {
    document.resize(
        std::min({std::ssize(document), room, request.max_document_tokens.value_or(room)}));
    if (const Token id = document.empty() ? 0 : std::ranges::max(document); id >= vocabulary) {
      throw InputError("{}: its tokenizer gives the id {}, outside the model's vocabulary of {}",
                       files.name(), id, vocabulary);
    }
    room -= std::ssize(document);
    longest = std::max(longest, std::ssize(document));
    documents.push_back(std::move(document));
  };
  const auto wants_more = [&] {
    return room > 0 && std::ssize(documents) != request.max_documents;
  };
  if (request.holds_ids) {
    for (Document& document : read_token_documents(request.path, vocabulary)) {
      if (wants_more()) add(std::move(document));
    }
  } else {
    const std::vector<std::string> texts = read_documents(request.path, request.mode);
    const Tokenizer tokenizer = load_tokenizer(files);
    for (const std::string& text : texts) {
      if (wants_more()) add(tokenizer.encode_document(text));
    }
  }
  if (longest < 2) {
    throw InputError("{}: has no document of two tokens or more, so there is nothing to predict",
                     request.path.string());
  }
  return documents;
}

Index context_of(std::optional<Index> asked, const ModelConfig& model) {
  constexpr Index kLongestDefault = 2048;
  const Index context = asked.value_or(std::min(model.context, kLongestDefault));
  if (context > model.context && !model.rope) {
    throw InputError("--context: is {}, but the model has learned only {} positions", context,
                     model.context);
  }
  return context;
}

std::vector<Window> cut_windows(const std::vector<Document>& documents, const Windowing& windowing,
                                const ModelConfig& model) {
  const Index context = context_of(windowing.context, model);
  const Index stride = windowing.stride.value_or(context);
  if (stride > context) {
    throw InputError("--stride: is {}, which would skip tokens; use at most the context, {}",
                     stride, context);
  }
  std::vector<Window> windows;
  for (const Document& document : documents) {
    for (Index start = 0, covered = 0; covered < std::ssize(document); start += stride) {
      const Index end = std::min(start + context, std::ssize(document));
      const Window window{std::span(document).subspan(start, end - start),
                          std::max<Index>(1, covered - start), &document - documents.data()};
      if (window.scored() > 0) windows.push_back(window);
      covered = end;
    }
  }
  if (windows.empty()) throw InputError("the input has no token to predict; give at least two");
  return windows;
}

void set_aside_prompts(std::vector<Window>& windows, Index prompt) {
  const Index longest = longest_of(windows);
  for (Window& window : windows) window.first_scored = std::max(window.first_scored, prompt + 1);
  std::erase_if(windows, [](const Window& window) { return window.scored() <= 0; });
  if (!windows.empty()) return;
  throw InputError(
      "--prompt-tokens: is {}, which leaves nothing to predict in windows of at most {} tokens; "
      "lower it to {} or less, or give longer ones",
      prompt, longest, longest - 2);
}

Index longest_of(std::span<const Window> windows) {
  Index longest = 0;
  for (const Window& window : windows) longest = std::max(longest, std::ssize(window.tokens));
  return longest;
}

Index total_tokens(std::span<const Window> windows) {
  Index total = 0;
  for (const Window& window : windows) total += std::ssize(window.tokens);
  return total;
}

}  // namespace scissorhands
