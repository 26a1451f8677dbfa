// Prints the positions that a policy keeps of a prompt, as JSON, for match_kvpress.py.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdio>

#include "oracle/contract/requests.hpp"
#include "reference/hub/hub.hpp"
#include "reference/text/documents.hpp"
#include "reference/transformer/forward.hpp"

int main(int argc, char** argv) {
  using namespace scissorhands;
  try {
    if (argc < 3 || argc % 2 == 0)
      throw std::invalid_argument("usage: write_kept MODEL TOKENS [OPTION VALUE]...");
    const Checkpoint model = load_checkpoint(open_model(argv[1]));
    const Document prompt = read_token_file(argv[2], model.config.vocabulary);
    CacheRequest request{.prompt_tokens = std::ssize(prompt)};
    for (int i = 3; i < argc; i += 2) set_option(request, argv[i], argv[i + 1], "");
    ReferenceAttention attention(model.config, request, std::ssize(prompt));
    forward(model, prompt, 0, attention);
    std::vector<std::vector<std::vector<Index>>> kept(model.config.layers);
    for (Index layer = 0; layer < model.config.layers; ++layer) {
      for (const HeadCache& head : attention.heads(layer)) kept[layer].push_back(head.positions());
    }
    fmt::print("{{\"kept\": {}}}\n", kept);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
