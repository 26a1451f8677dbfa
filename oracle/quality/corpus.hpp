// The text that a model is run on, cut into windows.
#pragma once

#include <optional>
#include <span>

#include "reference/checkpoint/config.hpp"
#include "reference/checkpoint/model_files.hpp"
#include "reference/text/documents.hpp"

namespace scissorhands {

struct CorpusRequest {
  Path path;
  bool holds_ids = false;  ///< token ids, to which nothing is added; else text or JSON Lines
  TextMode mode = TextMode::kClean;
  std::optional<Index> max_tokens;  ///< over all documents
  std::optional<Index> max_documents;
  std::optional<Index> max_document_tokens;
};

std::vector<Document> read_corpus(const CorpusRequest& request, const ModelFiles& files,
                                  Index vocabulary);

/// A run of tokens with a fresh cache. It views its document.
struct Window {
  std::span<const Token> tokens;
  Index first_scored = 1;  ///< earlier tokens are context only
  Index document = 0;

  Index scored() const { return std::ssize(tokens) - first_scored; }
};

struct Windowing {
  std::optional<Index> context;  ///< by default the model's, and at most 2048
  std::optional<Index> stride;   ///< by default the context, so that windows are disjoint
};

/// The context that was asked for, or the default. Throws InputError if the model cannot take it.
Index context_of(std::optional<Index> asked, const ModelConfig& model);

/// No token is scored twice, nor a window's first. Throws InputError if none is scored at all.
std::vector<Window> cut_windows(const std::vector<Document>& documents, const Windowing& windowing,
                                const ModelConfig& model);

/// Makes the first `prompt` tokens of each window a prompt, so that it scores only what is
/// predicted after them: positions prompt + 1 onward. Erases the windows that have none of those,
/// and throws InputError if none is left.
void set_aside_prompts(std::vector<Window>& windows, Index prompt);

Index total_tokens(std::span<const Window> windows);
Index longest_of(std::span<const Window> windows);

}  // namespace scissorhands
